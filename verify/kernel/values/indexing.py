"""Entries of vectors and matrices, counted from 1."""

from collections.abc import Callable, Mapping
from typing import Any

from flint import arb, fmpq

from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided, Undefined


def whole(value: Any) -> int | None:
    """The number, if it is certainly a whole one."""
    if isinstance(value, arb) and value.is_exact() and value.is_integer() and abs(value) < 2**62:
        return int(value.unique_fmpz())
    return int(value) if isinstance(value, fmpq) and value.q == 1 else None


def index(value: Scalar) -> int:
    """An index, or the end of a range."""
    if (found := whole(value)) is not None:
        return found
    if isinstance(value, arb) and value.contains_integer():
        raise Undecided("an index cannot be told from a whole number")
    raise Undefined("an index or the end of a range is not a whole number")


def _place(value: Scalar, size: int) -> int:
    if not 1 <= (found := index(value)) <= size:
        raise Undefined(f"an index is outside 1..{size}")
    return found - 1


def _row(A: Matrix, i: Scalar) -> list[Scalar]:
    return A.rows[_place(i, A.shape[0])]


def _least(x: Matrix) -> fmpq:
    """The position of the one least entry."""
    values = entries.of(x)
    best = min(range(len(values)), key=lambda i: values[i] if x.exact else values[i].mid())
    others = values[:best] + values[best + 1 :]
    if all(values[best] < other for other in others):
        return fmpq(best + 1)
    if all(values[best] <= other for other in others) and any(values[best] == other for other in others):
        raise Undefined("an argmin or argmax that is not unique")
    raise Undecided("cannot tell whether an argmin or argmax is unique")


VALUES: Mapping[str, Callable[..., Any]] = {
    "entry": lambda x, k: _row(x, k)[0],
    "matrix_entry": lambda A, i, j: _row(A, i)[_place(j, A.shape[1])],
    "row": lambda A, i: entries.column(_row(A, i)),
    "column": lambda A, j: entries.column(_row(A.T, j)),
    "argmin_entry": _least,
    "argmax_entry": lambda x: _least(-x),
}
