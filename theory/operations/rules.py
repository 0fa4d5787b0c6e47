"""Rules of differentiation, domain and symmetry that several operations share."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero


def total(parts: Sequence[Term], like: Term) -> Term:
    """The sum of the parts, or the zero of the same shape as `like` if there are none."""
    return reduce(add, parts) if parts else Zero(*like.shape)


def linear(term: Call, *changes: Term) -> Term:
    """The derivative of an operation that is linear in all its operands together."""
    return Call(term.operation, *changes)


def leibniz(term: Call, *changes: Term) -> Term:
    """The derivative of an operation that is linear in each operand."""
    parts = [
        Call(term.operation, *term.operands[:place], change, *term.operands[place + 1 :])
        for place, change in enumerate(changes)
        if not isinstance(change, Zero)
    ]
    return total(parts, term)


def corner(term: Call, change: Term) -> Term:
    """The derivative of a power series f in a matrix A: the upper right block of f([[A, dA], [0, A]])."""
    (A, *others), (size, _) = term.operands, term.shape
    one, zero = Identity(size), Zero(size, size)
    doubled = Call(term.operation, fn.above(fn.beside(A, change), fn.beside(zero, A)), *others)
    return fn.beside(one, zero) @ doubled @ fn.above(zero, one)


def each(operation: str, first: Term, *others: Term) -> Term:
    """An operation on scalars, applied to a scalar or to each entry of a vector."""
    if first.shape:
        return Call(f"entrywise_{operation}", first, *others)
    return first * others[0] if operation == "times" else Call(operation, first, *others)


def positive(value: Term) -> list[Proposition]:
    """Every entry is above zero."""
    return [Proposition(Zero(*value.shape), "<", value)]


def nonnegative(value: Term) -> list[Proposition]:
    """No entry is below zero."""
    return [Proposition(Zero(*value.shape), "<=", value)]


def nonzero(value: Term) -> list[Proposition]:
    """No entry is zero."""
    return positive(each("abs", value))


def count_nonnegative(*operands: Term) -> list[Proposition]:
    """The last operand, which counts steps or factors, is not negative. A number was checked when it was read."""
    return [] if isinstance(operands[-1], Number) else nonnegative(operands[-1])


def count_whole(*operands: Term) -> list[Proposition]:
    """The last operand is a whole number."""
    return [] if isinstance(operands[-1], Number) else [Proposition(fn.ceil(operands[-1]), "==", operands[-1])]


def always_symmetric(is_symmetric: Callable[[Term], bool], *operands: Term) -> bool:
    """The value is symmetric wherever it is defined."""
    return True


def keeps_symmetry(is_symmetric: Callable[[Term], bool], *operands: Term) -> bool:
    """The value is symmetric if every operand that is a matrix is."""
    return all(A.shape[0] == A.shape[1] and is_symmetric(A) for A in operands if A.shape)
