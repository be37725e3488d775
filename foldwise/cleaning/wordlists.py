"""The built-in word lists and character tables behind cleaning. Words are in lower case."""

import unicodedata
from functools import cache

APOSTROPHES = "'’‘‛ʼ´`′"

# Correct words that are one edit away from a more common word, and so are never mined as typos.
_LOOK_ALIKES = """
    causal casual marital martial compliant complaint complement compliment dessert desert diner
    planing county trail trial dairy diary angel angle quite quiet scared sacred untied united
    conservation conversation stationary stationery principle principal discrete discreet
    immortal immoral exiting existing staring starring divorcee franchisee sting string morning
    mourning stripped striped hopping hoping scrapped scraped massage message precede proceed
    personal personnel statue statute stature county bellow below latter later supper super
    forth fourth loose chose choose through thorough though tough contact contract content
    contest context addition addiction descent decent expect except exert expert insure ensure
    affect effect lightening lightning preserve persevere perverse prescribe proscribe reserve
    reverse revere exercise exorcise internet interment internment intentional simulate
    stimulate simulation stimulation simulated stimulated relive relieve relived resign reign
    breaches beaches branches brunches literal liberal lateral politic polite manger manager
    provence province presents prescient precedent president resident breath breathe petition
    partition adaption adoption adapted adopted adapting adopting inhabit inhibit carrier
    carer career collage college crating creating fiend fiends fried pubic polices policies
    starling stalling posing costing casting sliver silver mediation meditation prefect perfect
"""
# Common words that English does not share with its neighbours, and the reverse. A text with more
# of the second kind is not English, whatever the rest of its data set is.
_ENGLISH = """
    the and of to is are that this with for what why how which who when where you your it be
    have has does did can should would from not they there their my we at or if about i well
"""
_FOREIGN = """
    le les une des est et je vous nous pas qui dans pour avec sur ce cette sont il elle du ne
    el los las una es y que por para como pero muy esta se su lo mi yo
    der das und ist nicht ich ein eine sie wir mit auf zu den dem wie sind auch
    che di non sono della gli questo uma um os em voce muito het een niet ik zijn
    och att jag det inte ikke jest nie bir bu ve yang ini itu tidak saya
    hai hain kya nahi ka ki ke mein aur kaise
"""
_TYPOGRAPHY = {
    "'": APOSTROPHES[1:].replace("ʼ", ""),  # that one is a letter in several alphabets
    '"': "“”„‟«»″",
    "-": "‐‑‒–—―−",
    "...": "…",
    " ": "\u00a0\u2002\u2003\u2007\u2009\u200a\u200b\u202f\u3000",
    "": "\u00ad\u200e\u200f\u2060\ufeff",
}
# Latin letters that Unicode does not split into a plain letter and a mark.
_LETTERS = "ß:ss æ:ae Æ:AE œ:oe Œ:OE ø:o Ø:O ł:l Ł:L đ:d Đ:D ð:d Ð:D þ:th Þ:Th ı:i"
# Latin with accents, raised and lowered signs, ligatures, full-width and mathematical letters.
_FOLDED = (
    (0xA1, 0x24F), (0x1E00, 0x1EFF), (0x2070, 0x209F), (0xFB00, 0xFB06), (0xFF01, 0xFF5E),
    (0x1D400, 0x1D7FF),
)  # fmt: skip


def look_alikes() -> list[str]:
    return _LOOK_ALIKES.split()


def language_votes() -> dict[str, int]:
    return dict.fromkeys(_ENGLISH.split(), 1) | dict.fromkeys(_FOREIGN.split(), -1)


@cache
def characters(english: bool) -> dict[str, str]:
    """Plain forms of special characters. Letters of other scripts are never among them."""
    plain = {sign: form for form, signs in _TYPOGRAPHY.items() for sign in signs}
    if not english:
        return plain
    folded = dict(pair.split(":") for pair in _LETTERS.split())
    for sign in (chr(code) for first, last in _FOLDED for code in range(first, last + 1)):
        parts = unicodedata.normalize("NFKD", sign).replace("⁄", "/")
        form = "".join(folded.get(p, p) for p in parts if not unicodedata.combining(p))
        if form.isascii():
            # Spaced, or ten squared would read as a hundred and two.
            folded[sign] = f" {form} " if unicodedata.category(sign) == "No" else form
    return folded | plain
