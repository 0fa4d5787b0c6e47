"""The truth of relations. Where balls overlap it is open, and then it says what a tie would give."""

from collections.abc import Callable, Mapping
from typing import Any

from flint import arb, fmpq

from lemmalab.verify.kernel import entries, scalars, spectrum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, OneSided, Scalar, Undecided

TRUE, TRUE_IF_TIED, FALSE_IF_TIED, FALSE = map(fmpq, (-2, -1, 1, 2))
NONE_FOUND = fmpq(1, 2)  # only a point of an inner problem could show it true, and none was found; negated, false
_OPEN = "the sides of a relation cannot be separated"


def truth(answer: bool | None, if_tied: fmpq = FALSE_IF_TIED) -> fmpq:
    """The truth value of an answer that may be "cannot tell"."""
    return if_tied if answer is None else TRUE if answer else FALSE


def certain(value: fmpq) -> bool:
    """Whether the relation is true. Raises `Undecided` if that is open."""
    if abs(value) == NONE_FOUND:
        raise OneSided("neither a point nor a certificate was found that settles it")
    if value not in (TRUE, FALSE):
        raise Undecided(_OPEN)
    return bool(value == TRUE)


def _each_entry(test: Callable[[Scalar, Scalar], bool | None], if_tied: fmpq) -> Callable[..., fmpq]:
    def compare(*sides: Scalar | Matrix) -> fmpq:
        pairs = zip(*(entries.of(side) if isinstance(side, Matrix) else [side] for side in sides), strict=True)
        return max(truth(test(scalars.finite(a), scalars.finite(b)), if_tied) for a, b in pairs)

    return compare


def _semidefinite(first: Matrix, second: Matrix, difference: Matrix) -> fmpq:
    return _at_most(ZERO, spectrum.lambda_min(difference))


def _holds(value: fmpq) -> Scalar:
    """A number that is at most 0 if the relation is true. If only a tie would make it so, it overlaps 0."""
    return arb(0, 1) if value in (TRUE_IF_TIED, -NONE_FOUND) else -ONE if certain(value) else ONE


_less, _at_most = _each_entry(scalars.less, FALSE_IF_TIED), _each_entry(scalars.at_most, TRUE_IF_TIED)
_equals = _each_entry(scalars.equal, TRUE_IF_TIED)
VALUES: Mapping[str, Callable[..., Any]] = {
    "<": _less,
    "<=": _at_most,
    ">": lambda a, b: _less(b, a),
    ">=": lambda a, b: _at_most(b, a),
    "==": _equals,
    "!=": lambda a, b: -_equals(a, b),
    "<<": _semidefinite,
    ">>": _semidefinite,
    "and": lambda *parts: max(parts),
    "or": lambda *parts: min(parts),
    "not": lambda part: -part,
    "holds": _holds,
}
