"""Whether a column that looks like classes holds lists of labels, or something not modelled."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.detect.columns import sampled
from foldwise.data.detect.target_values import numeric
from foldwise.data.formats.label_list import flags_in, is_multi_hot, parse
from foldwise.data.formats.labels import bracketed, plain
from foldwise.data.readers.table import Table, folded, shown, strings

FORMS = ("a|b", "a; b", "a;b", "a, b", "a,b", "a b")
AS_CLASSES = "pass --task multiclass if each whole cell is a class"
PER_TOKEN = "a tag for each token, which is not read: give the tagged spans' offsets (--offsets)"


def forms(cells: Sequence[str]) -> list[str]:
    """Those that some cell could have, the likeliest first."""
    if cells and all(map(bracketed, cells)):
        quote = next((cell[1] for cell in cells if cell[1] in "'\""), "")
        return [f"[{quote}a{quote}, {quote}b{quote}]"]
    found = [form for form in FORMS if any(form[1:-1] in cell for cell in cells)]
    return found + ["a b"] * (not found)


def multi_hot_form(table: Table, name: str) -> str | None:
    """The form of a column whose cells hold equally many flags, each 0 or 1."""
    column = table.stripped(name)
    cells = sampled(column[column != ""])
    lists = [parse(cell, "0 1") for cell in cells]
    widths = Counter(map(len, lists)).most_common(1)
    # Two flags without brackets could be a number with a decimal comma.
    if not widths or widths[0][0] < 3 - bracketed(cells[0]) or widths[0][1] < 0.95 * len(cells):
        return None
    flags = flags_in([part for parts in lists for part in parts])
    if (flags >= 0).mean() < 0.99 or len(set(cells)) < 2:
        return None
    return _flags_form(max(cells, key=len))


def _flags_form(cell: str) -> str:
    between = re.findall(r"[\s,;|]+", cell.strip("[( "))
    form = f"0{between[0] if between else ' '}1"
    return f"[{form}]" if bracketed(cell) else form


def _evidence(cells: Sequence[str], form: str) -> int:
    """2 for surely lists, 1 for perhaps, 0 for class names such as "very good".

    Labels also stand alone, or come in far more combinations than there are labels.
    """
    lists = [tuple(parse(cell, form)) for cell in cells]
    several = [parts for parts in lists if len(parts) > 1]
    if not several:
        return 2 * bracketed(form)
    lone = {parts[0] for parts in lists if len(parts) == 1}
    alone = np.mean([part in lone for parts in several for part in parts])
    names = {part for parts in lists for part in parts}
    mixes = len(set(lists)) / len(names)
    if not bracketed(form) and alone > 0.8 and (form != "a b" or len(set(several)) > 2):
        # A rare list may be a slip, and 1,5 a number.
        return 1 + int(len(several) > 0.02 * len(lists) and np.isnan(numeric(strings(cells))).any())
    free = bracketed(form) or (mixes > 2 and len(set(map(len, lists))) > 2)
    if free and (alone > 0.8 or not all(map(str.isdecimal, names))):  # numbers may be offsets
        return 2
    return int(free or alone > 0.5 or mixes > 1.5)


def _per_token(cells: Sequence[str], form: str) -> bool:
    """A few tags, repeated within most cells."""
    lists = [parse(cell, form) for cell in cells]
    repeats = np.mean([len(set(parts)) < len(parts) > 2 for parts in lists])
    return bool(repeats > 0.5) and len({part for parts in lists for part in parts}) < 100


def form_of(table: Table, name: str, inputs: Sequence[str], specified: bool) -> str | None:
    """The form of a column of lists, or None for classes. `told` that the task is multilabel."""
    column = table.stripped(name)
    cells = sampled(column[column != ""])
    found = {form: _evidence(cells, form) for form in forms(cells)}
    best = max(found, key=found.__getitem__)
    if specified:
        return best
    problem, distinct = None, set(cells)
    tagged = {cell[:2] for cell in distinct if re.fullmatch(r"O|[BI]-\w+", cell)}
    if tagged == {"O", "B-", "I-"} or any(_per_token(cells, form) for form in found):
        problem = PER_TOKEN
    elif found[best] == 2:
        return best
    elif found[best]:
        problem = f'perhaps several labels in a cell: pass --label-list "{best}" if so'
    elif len(distinct) > max(20, 0.8 * len(cells)) and column.nunique() > 0.8 * len(column):
        problem = "another value in nearly every row: check --target"
    elif len(distinct) > 2 and set(map(folded, distinct)) <= set(map(folded, inputs)):
        problem = "a choice among columns, which is not modelled: give each option a row and 0 or 1"
    if problem:
        example = shown(max(cells, key=len))
        raise FoldwiseError(f"{table.path}: {name} ({example}) holds {problem}; or {AS_CLASSES}")
    return None


def labels_in(table: Table, name: str, form: str) -> list[str]:
    """The labels that a column lists, each in its commonest spelling. Flags are numbered."""
    if is_multi_hot(form):
        widths = Counter(len(parse(cell, form)) for cell in sampled(table.stripped(name)) if cell)
        return [str(number) for number in range(widths.most_common(1)[0][0])]
    counts = Counter(part for cell in table.stripped(name) for part in parse(cell, form))
    found = sorted({plain(label): label for label, _ in counts.most_common()[::-1]}.values())
    if not 2 <= len(found) <= limits.CLASSES:
        raise FoldwiseError(
            f"{table.path}: {shown(name)} lists {len(found):,} labels, and the limits are 2 and "
            f"{limits.CLASSES:,}: check --target and --label-list, or drop the rarest"
        )
    return found


def as_submitted(sample: Table, name: str, known: Sequence[str], form: str) -> str:
    """The sample's form, where it shows one. Train may have brackets that it has not."""
    cell = max(sampled(sample.stripped(name)), key=len)
    if is_multi_hot(form):
        if cell and len(parse(cell, form)) != len(known):
            raise FoldwiseError(
                f"{sample.path} has answers like {shown(cell)}, and train has {len(known)} flags "
                "in each cell: write train's labels as the sample does"
            )
        return _flags_form(cell) if cell else form
    for theirs in forms([cell]):
        parts = parse(cell, theirs)
        if len(parts) > 1 and set(parts) <= set(known):
            if bracketed(form) or (parts == parse(cell, form) and not bracketed(theirs)):
                return theirs
            raise FoldwiseError(f"{sample.path} lists labels like {theirs}: write train's so too")
    if cell and bracketed(cell) != bracketed(form):
        raise FoldwiseError(
            f"{sample.path} does not list labels like {form}, as train does: "
            'show its way with --label-list, as in --label-list "a b"'
        )
    return form
