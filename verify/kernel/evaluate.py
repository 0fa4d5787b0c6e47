"""The one walker of formulas."""

from collections.abc import Iterable
from typing import Any, Protocol

import sympy

from lemmalab.theory.core.terms import Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.verify.kernel import riccati, scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.operations import RIGOROUS


class Values(Protocol):
    """Where the walker finds what a formula does not hold."""

    def symbol(self, symbol: Symbol) -> Any:
        """The symbol's value at the current members of its indices."""

    def size(self, size: sympy.Expr) -> int:
        """The value of a size."""

    def each(self, index: Index) -> Iterable["Values"]:
        """The same values, with the index at each of its members in turn."""

    def riccati_candidate(self, A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> Matrix:
        """An approximate solution of a Riccati equation. It is not trusted."""


def evaluate(term: Term, values: Values) -> Any:
    """Encloses the formula's value, or raises `NoValue`."""
    match term:
        case Symbol():
            return values.symbol(term)
        case Number():
            return scalars.exact(term.value)
        case Size():
            return scalars.exact(values.size(term.args[0]))
        case Identity():
            return Matrix.identity(values.size(term.shape[0]))
        case Zero():
            return Matrix.zeros(*map(values.size, term.shape))
        case Over():
            operands = [evaluate(term.body, member) for member in values.each(term.index)]
        case Call():
            operands = [evaluate(operand, values) for operand in term.operands]
        case _:
            raise TypeError(f"{type(term).__name__} is not a formula")
    if term.operation == "dare":
        A, B, Q, R = operands
        return riccati.enclose_stabilising(A, B, Q, R, values.riccati_candidate(A, B, Q, R))
    return scalars.finite(RIGOROUS[term.operation](*operands))
