"""Short English word lists that hint at stance and tone. Other languages simply match none."""


def _words(text: str) -> list[str]:
    return text.split()


# The FNC-1 baseline flags each of these in a headline.
BASELINE_REFUTING = _words(
    "fake fraud hoax false deny denies not despite nope doubt doubts bogus debunk pranks retract"
)

STOP = _words(
    """a an the this that these those some any each every all both other another such own same
    i me my we us our you your he him his she her it its it's they them their who whom whose which
    what when where why how am is are was were be been being have has had having do does did will
    would shall should can could may might must and or but nor so if because as than then while
    of in on at to for from by with about into onto over under up down out off through during
    before after between against again here there now just only also too very more most"""
)

CUES = {
    "stop": STOP,
    "negation": _words(
        """no not never none nothing nobody neither nor without cannot can't won't don't doesn't
        didn't isn't aren't wasn't weren't hasn't haven't hadn't couldn't wouldn't shouldn't"""
    ),
    "refuting": _words(
        """fake faked fakes fraud hoax hoaxes hoaxed false falsely untrue bogus debunk debunks
        debunked debunking deny denies denied denying denial prank pranks satire satirical spoof
        parody fabricated fabrication myth lie lied lies refute refutes refuted retract retracted
        dismiss dismisses dismissed incorrect inaccurate wrong mistaken baseless unfounded nope
        photoshopped doctored fooled duped stunt scam sorry actually turns"""
    ),
    "hedging": _words(
        """allegedly alleged reportedly purportedly purported supposedly apparently apparent
        seemingly seems appears appeared appear rumor rumors rumored rumour rumours rumoured
        unconfirmed unverified verify verified unclear possibly possible perhaps maybe may might
        could likely probably suspected believed suggests suggest speculation whether"""
    ),
    "reporting": _words(
        """said says say saying told according report reports reported reporting claim claims
        claimed claiming source sources statement spokesman spokeswoman spokesperson officials
        cited citing quoted"""
    ),
    "absolute": _words(
        """always never ever all every everyone everything totally utterly completely absolutely
        entirely truly really so very extremely most worst best greatest obviously clearly simply
        nothing even"""
    ),
    "first person": _words("i me my mine myself i'm i've i'll i'd we us our ours we're we've"),
    "second person": _words("you your yours yourself you're you've you'll u ur"),
    "third person": _words("he him his she her they them their they're"),
    "asking": _words("why how what who when where which"),
    "approving": _words(
        """good great love loved loves lovely like happy glad nice best better awesome amazing
        wonderful beautiful excellent fun enjoy enjoyed thanks thank hope cool perfect proud"""
    ),
    "hostile": _words(
        """bad worse worst hate hated hates awful terrible horrible sad sick angry stupid dumb
        idiot idiots evil disgusting ugly corrupt shame shameful disgrace crazy insane ridiculous
        pathetic liar liars traitor vile nonsense outrageous sucks damn hell"""
    ),
}

# Finer kinds, which only pairs' stance features read.
CLAIM_CUES = {
    "alleging": _words(
        """allegedly alleged reportedly purportedly purported supposedly supposed apparently
        unconfirmed unverified"""
    ),
    "sourcing": _words(
        "according report reports reported source sources cited citing familiar unnamed anonymous"
    ),
    "debunking": _words(
        """fake faked fakes hoax hoaxes hoaxed false falsely untrue bogus debunk debunks debunked
        debunking prank satire satirical spoof parody fabricated photoshopped fooled duped"""
    ),
    "confirming": _words(
        """confirm confirms confirmed confirming announce announces announced official officially
        admits admitted reveals revealed"""
    ),
    "spreading": _words("viral internet social twitter facebook online circulating story"),
}
