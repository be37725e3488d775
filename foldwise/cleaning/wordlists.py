"""The maps and word lists behind cleaning. Words are in lower case."""

import unicodedata
from functools import cache

APOSTROPHES = "'’‘‛ʼ´`′"

_NEGATED = "are could did do does had has have is might must need ought should was were would"
_ENDINGS = {
    ("'s", "is"): "he she it that there here what who where when why how",
    ("'re", "are"): "you we they there what who where why how",
    ("'ve", "have"): "i you we they who what could should would might must",
    ("'ll", "will"): "i you he she it we they that there this who what",
    ("'d", "would"): "i you he she it we they that there who",
    ("'d", "did"): "how why where when what",
    ("'m", "am"): "i",
}
_IRREGULAR = (
    "ain't:is not,can't:can not,cannot:can not,won't:will not,shan't:shall not,let's:let us,"
    "y'all:you all,ma'am:madam,c'mon:come on"
)
# Typed without the apostrophe, and no word in their own right (unlike "cant", "well" or "were").
_BARE = (
    "aren't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't "
    "wouldn't that's what's they're they've you're you've could've should've would've"
)
_MISSPELT = """
    qoura:quora quroa:quora quoar:quora accomodate:accommodate accomodation:accommodation
    acheive:achieve acheived:achieved accross:across adress:address agressive:aggressive
    alot:a_lot apparantly:apparently aquire:acquire arguement:argument athiest:atheist
    athiests:atheists basicly:basically becasue:because becuase:because beacuse:because
    begining:beginning beleive:believe belive:believe benifit:benefit benifits:benefits
    buisness:business bussiness:business cemetary:cemetery collegue:colleague comming:coming
    commitee:committee completly:completely concious:conscious definately:definitely
    definetly:definitely diffrence:difference diffrent:different dissapear:disappear
    dissapoint:disappoint embarass:embarrass embarassing:embarrassing enviroment:environment
    existance:existence experiance:experience familar:familiar finaly:finally foriegn:foreign
    freind:friend freinds:friends goverment:government grammer:grammar harrassment:harassment
    happend:happened immediatly:immediately independant:independent intrest:interest
    intrested:interested knowlege:knowledge langauge:language libary:library
    maintainance:maintenance millenium:millennium neccessary:necessary necesary:necessary
    noticable:noticeable occassion:occasion occured:occurred occurence:occurrence
    oppurtunity:opportunity peice:piece peolpe:people poeple:people persue:pursue
    posession:possession prefered:preferred priviledge:privilege probaly:probably
    proffesional:professional pronounciation:pronunciation publically:publicly realy:really
    recieve:receive recieved:received recomend:recommend reccomend:recommend refered:referred
    relevent:relevant religous:religious remeber:remember resturant:restaurant
    seperate:separate seperated:separated sieze:seize similiar:similar speach:speech
    succesful:successful sucessful:successful suprise:surprise suprised:surprised
    thier:their tommorow:tomorrow tounge:tongue truely:truly untill:until usefull:useful
    wierd:weird wich:which writting:writing
"""
# Right words that are one slip away from a commoner one, and so are never mined.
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


def _pairs(text: str, separator: str | None = None) -> dict[str, str]:
    pairs = (pair.split(":") for pair in text.split(separator))
    return {before: after.replace("_", " ") for before, after in pairs}


@cache
def contractions() -> dict[str, str]:
    """Spelt with a plain apostrophe. Possessives ("Ann's") are not here, and stay."""
    full = {f"{verb}n't": f"{verb} not" for verb in _NEGATED.split()} | _pairs(_IRREGULAR, ",")
    for (ending, word), stems in _ENDINGS.items():
        full |= {stem + ending: f"{stem} {word}" for stem in stems.split()}
    doubled = [short for short in full if short.endswith(("n't", "'d", "'ll"))]
    full |= {f"{short}'ve": f"{full[short]} have" for short in doubled}
    return full | {short.replace("'", ""): full[short] for short in _BARE.split()}


def misspellings() -> dict[str, str]:
    return _pairs(_MISSPELT)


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
    folded = _pairs(_LETTERS)
    for sign in (chr(code) for first, last in _FOLDED for code in range(first, last + 1)):
        parts = unicodedata.normalize("NFKD", sign).replace("⁄", "/")
        form = "".join(folded.get(p, p) for p in parts if not unicodedata.combining(p))
        if form.isascii():
            # Spaced, or ten squared would read as a hundred and two.
            folded[sign] = f" {form} " if unicodedata.category(sign) == "No" else form
    return folded | plain
