"""Entries of vectors and matrices, counted from 1. An index may differ from point to point."""

import numpy as np

from lemmalab.verify.numerics.batched_linear import Batch, T, only
from lemmalab.verify.numerics.values.rule import Rule


def nearest_whole(value: Batch) -> Batch:
    """The whole number that the value is but for rounding, or NaN."""
    nearest = np.round(value)
    return only(np.abs(value - nearest) < 1e-9, nearest)


def _row(A: Batch, index: Batch) -> Batch:
    """One row of each matrix, as a matrix of one row."""
    if len(index) == 1 and (place := index.item()) in range(1, A.shape[1] + 1):
        return A[:, int(place) - 1 : int(place)]
    index = nearest_whole(index)
    within = (index >= 1) & (index <= A.shape[1])
    return only(within, np.take_along_axis(A, np.where(within, index - 1, 0).astype(int), axis=1))


def _least(x: Batch) -> Batch:
    unique = (x == x.min(axis=1, keepdims=True)).sum(axis=1, keepdims=True) == 1
    return only(unique, x.argmin(axis=1, keepdims=True) + 1.0)


RULES = {
    "entry": Rule(_row, "none"),
    "matrix_entry": Rule(lambda A, i, j: _row(T(_row(A, i)), j), "none"),
    "row": Rule(lambda A, i: T(_row(A, i)), "none"),
    "column": Rule(lambda A, j: T(_row(T(A), j)), "none"),
    "argmin_entry": Rule(_least, "none"),
    "argmax_entry": Rule(lambda x: _least(-x), "none"),
}
