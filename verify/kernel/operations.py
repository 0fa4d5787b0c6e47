"""The arithmetic in which the kernel evaluates formulas: exact rationals and balls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel import entries, scalars, square
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar
from lemmalab.verify.kernel.values import arithmetic, control, matrices, probability
from lemmalab.verify.kernel.work import work

_MOST_ITERATED_BITS = 2048
_VALUES = {**arithmetic.VALUES, **matrices.VALUES, **control.VALUES, **probability.VALUES}


@dataclass(frozen=True)
class Rigorous:
    """Exact arithmetic for as long as it lasts, and then balls. `candidate` proposes Riccati solutions.

    With a `budget`, each operation is paid for before it is done, or raises `OutOfWork`.
    """

    candidate: Callable[[Matrix, Matrix, Matrix, Matrix], Candidate[Matrix]]
    budget: Budget | None = None
    number = staticmethod(scalars.exact)
    identity = staticmethod(Matrix.identity)
    zeros = staticmethod(Matrix.zeros)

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
            state = step(state, scalars.exact(time))
            grown = state if isinstance(state, Matrix) else Matrix.of([[state]])
            if grown.exact and max(entry.height_bits() for entry in entries.of(grown)) > _MOST_ITERATED_BITS:
                state = Matrix(state.balls) if isinstance(state, Matrix) else arb(state)
        return state
