"""Rows that must stay in one fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.config.competition import Validation
from foldwise.core.dataset import Dataset, Index
from foldwise.data.near_copies import near_copy_codes
from foldwise.data.readers.table import Table, flags, strings, to_numbers

UNSET = -2  # in a `fold` column: a row that `folds.split` is still to place
LEAVE_OUT = "leave_out"  # the training rows' column with the values of `validation.leave_out`
STOCK_PHRASE = 30  # characters, at most, of a text that unrelated writers may both have written


def value_codes(cells: pd.Series) -> Index:
    """A number for each distinct value, and -1 for an empty one."""
    return np.where(flags(cells == ""), -1, pd.factorize(cells)[0])


def text_codes(texts: pd.Series, near_copies: bool = False) -> Index:
    """Texts that differ only in case and spacing are the same text to most models."""
    codes, distinct = pd.factorize(texts)
    plain = pa.array(strings(distinct).str.lower().str.strip(), pa.large_string())
    plain = pc.binary_join(pc.utf8_split_whitespace(plain), pa.scalar(" ", pa.large_string()))
    cells = strings(pd.arrays.ArrowStringArray(plain))
    same = value_codes(cells)
    if near_copies and (same >= 0).any():
        _, first, inverse = np.unique(same[same >= 0], return_index=True, return_inverse=True)
        same[same >= 0] = near_copy_codes(cells[same >= 0].iloc[first])[inverse]
    return same[codes]


def duplicate_codes(texts: Sequence[pd.Series], near_copies: bool = False) -> Index:
    """A number shared by rows with the same text, or the same pair in either order."""
    if len(texts) == 1:
        return text_codes(texts[0], near_copies)
    first, second = texts
    both = pd.concat([first, second.astype(first.dtype)])
    low, high = np.sort(text_codes(both, near_copies).reshape(2, -1), axis=0)
    return np.where(high < 0, -1, pd.factorize(high * (len(both) + 1) + low)[0])


def components(left: Index, right: Index, nodes: int) -> Index:
    """Each node's connected component, given the edges."""
    from scipy.sparse import coo_matrix, csgraph

    edges = coo_matrix((np.ones(len(left), bool), (left, right)), (nodes, nodes))
    return csgraph.connected_components(edges, directed=False)[1].astype(np.int64)


def linked(keys: Sequence[Index]) -> Index:
    """Group numbers for rows that share any key, directly or through others. -1 links nothing."""
    rows = np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key < 0, rows, first[inverse]))
    return components(np.tile(rows, len(keys)), np.concatenate(firsts), len(rows))


def by_value(texts: Sequence[pd.Series], values: Index, near_copies: bool) -> Index:
    """Group numbers for rows with the same value or the same text.

    Phrases such as "thanks" can chain most values into one group, which leaves no balanced folds.
    Test rows will repeat those phrases too, so then they link nothing.
    """
    copies = duplicate_codes(texts, near_copies)
    found = linked([copies, values])
    if np.bincount(found).max() <= len(found) / 3:
        return found
    lengths = sum(np.asarray(field.str.len(), np.int64) for field in texts)
    return linked([np.where((lengths <= STOCK_PHRASE) & (values >= 0), -1, copies), values])


def own_folds(table: Table, column: str | None) -> Index:
    """The user's folds, numbered from 0 in the order of their values."""
    if column is None:
        return np.full(len(table), UNSET)
    cells = table.stripped(column)
    table.refuse(cells == "", column, "but every row needs a fold: write -1 if it only trains")
    numbers = to_numbers(cells)
    values: Any = cells if np.isnan(numbers).any() else numbers
    folds = np.full(len(table), -1)
    folds[numbers != -1] = pd.factorize(values[numbers != -1], sort=True)[0]
    return folds


def assigned(rows: Dataset, tables: Sequence[Table], validation: Validation) -> Dataset:
    """The rows with `group` and `fold`. They are the training table's, then the extra tables'."""
    frame = rows.frame

    def cells(name: str) -> pd.Series:
        each = [t.stripped(name) if t.find(name) else strings([""] * len(t)) for t in tables]
        return pd.concat(each, ignore_index=True)

    if validation.group:
        group = by_value(rows.texts, value_codes(cells(validation.group)), validation.near_copies)
    else:
        group = linked([duplicate_codes(rows.texts, validation.near_copies)])
    if validation.leave_out:
        frame = frame.assign(**{LEAVE_OUT: cells(tables[0].named(validation.leave_out)).array})
    fold = np.full(len(frame), -1)
    fold[: len(tables[0])] = own_folds(tables[0], validation.column)
    return replace(rows, frame=frame.assign(group=group, fold=fold))
