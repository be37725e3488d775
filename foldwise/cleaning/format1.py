"""The contraction map of cleaners stored in format 1, which did not save their own.

Fold models were trained with it, so it must never change. New cleaners use the workspace's table.
"""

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


def contractions() -> dict[str, str]:
    full = {f"{verb}n't": f"{verb} not" for verb in _NEGATED.split()}
    full |= dict(pair.split(":") for pair in _IRREGULAR.split(","))
    for (ending, word), stems in _ENDINGS.items():
        full |= {stem + ending: f"{stem} {word}" for stem in stems.split()}
    doubled = [short for short in full if short.endswith(("n't", "'d", "'ll"))]
    full |= {f"{short}'ve": f"{full[short]} have" for short in doubled}
    return full | {short.replace("'", ""): full[short] for short in _BARE.split()}
