"""The arithmetic in which the kernel evaluates formulas: exact rationals and balls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import entries, scalars, square
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.conic import Program, Proposal
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undefined
from lemmalab.verify.kernel.structure import STRUCTURE
from lemmalab.verify.kernel.values import control, indexing, logic
from lemmalab.verify.kernel.work import work

_MOST_ITERATED_BITS = 2048
_PASS = 15  # the work of one pass of a loop, without its body
_VALUES = gathered("lemmalab.verify.kernel.values", "VALUES")
_LAZY = {**STRUCTURE, **gathered("lemmalab.verify.kernel.values", "LAZY")}


class InnerSolver(Protocol):
    """Proposes for optima and quantifiers over a set."""

    def proposal(self, program: Program, budget: Budget | None) -> Proposal:
        """A solution of a convex program, or a proof that there is none."""

    def points(self, walk: Walker, term: Term) -> Sequence[Mapping[Term, Any]]:
        """Exact values for the variables of any other problem."""


@dataclass(frozen=True)
class Rigorous:
    """Exact arithmetic for as long as it lasts, and then balls. `candidate` proposes Riccati solutions.

    With a `budget`, each operation is paid for before it is done, or raises `OutOfWork`. With a `sampler`, an
    expectation that is not exact is sampled in floats.
    """

    candidate: Callable[[Regulator], Candidate[Matrix]]
    budget: Budget | None = None
    inner: InnerSolver | None = None
    sampler: Callable[..., Any] | None = None
    number = staticmethod(scalars.exact)
    identity = staticmethod(Matrix.identity)
    zeros = staticmethod(Matrix.zeros)
    truth = staticmethod(logic.truth)
    certain = staticmethod(logic.certain)
    whole = staticmethod(indexing.whole)
    lazy = _LAZY

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """Encloses the result, or raises `NoValue`."""
        if self.budget:
            self.budget.spend(work(operation, operands))
        if operation in control.RICCATI:
            return control.RICCATI[operation](*operands, self.candidate)
        return scalars.finite(_VALUES[operation](*operands))

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, count: Scalar) -> Any:
        """The state after so many steps. Each is given the state, and the number of steps before it."""
        for time in range(square.natural(count)):
            if self.budget:
                self.budget.spend(work("iterate", [state]))
            state = self.kept(step(state, scalars.exact(time)))
        return state

    def kept(self, value: Any) -> Any:
        """The value; in balls, if it is exact and has grown long."""
        numbers = entries.of(value) if isinstance(value, Matrix) else [value]
        if any(isinstance(each, fmpq) and each.height_bits() > _MOST_ITERATED_BITS for each in numbers):
            return Matrix(value.balls) if isinstance(value, Matrix) else arb(value)
        return value

    def integers(self, value: Scalar) -> list[tuple[int, Any]]:
        """The one whole number that an index is. Raises `NoValue` if it is none."""
        return [(indexing.index(value), None)]

    def where(self, truth: fmpq, then: Any, otherwise: Any) -> Any:
        """One of two values."""
        return then if logic.certain(truth) else otherwise

    def undefined(self, reason: str, zero: Any) -> NoReturn:
        """Raises `Undefined`."""
        raise Undefined(reason)

    def pay_for_passes(self, count: int) -> None:
        """Charges so many passes of a loop to the budget."""
        if self.budget:
            self.budget.spend(_PASS * count)
