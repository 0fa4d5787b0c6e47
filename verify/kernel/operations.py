"""The value of each operation of `theory.core.shapes`, in exact or ball arithmetic."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from flint import arb

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel import control, entries, matrix, riccati, roots, scalars, series, spectrum, square
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, Scalar, Undecided, Undefined
from lemmalab.verify.kernel.work import work

_MOST_ITERATED_BITS = 2048


def _add(*terms: Scalar | Matrix) -> Scalar | Matrix:
    return scalars.signed_like(reduce(operator.add, terms), *terms)


def _times(*factors: Scalar | Matrix) -> Scalar | Matrix:
    number = reduce(scalars.multiply, (factor for factor in factors if not isinstance(factor, Matrix)))
    return next((factor * number for factor in factors if isinstance(factor, Matrix)), number)


def _divide(top: Scalar | Matrix, bottom: Scalar) -> Scalar | Matrix:
    return top * scalars.divide(ONE, bottom) if isinstance(top, Matrix) else scalars.divide(top, bottom)


# `dare` needs an approximate solution, which `Rigorous` is given a source of.
_OPERATIONS: Mapping[str, Callable[..., Any]] = {
    "add": _add,
    "negate": operator.neg,
    "times": _times,
    "divide": _divide,
    "power": scalars.power,
    "matmul": operator.matmul,
    "dot": lambda x, y: (x.T @ y).trace(),
    "outer": lambda x, y: x @ y.T,
    "transpose": lambda A: A.T,
    "inverse": Matrix.inverse,
    "beside": matrix.beside,
    "above": matrix.above,
    "diagonal": matrix.diagonal,
    "abs": scalars.absolute,
    "sqrt": scalars.sqrt,
    "exp": scalars.exp,
    "log": scalars.log,
    "ceil": scalars.ceil,
    "min": scalars.minimum,
    "max": scalars.maximum,
    "trace": Matrix.trace,
    "norm": spectrum.norm,
    "frobenius": lambda A: A.frobenius,
    "lambda_min": spectrum.lambda_min,
    "lambda_max": spectrum.lambda_max,
    "cholesky": spectrum.cholesky,
    "stein": series.stein,
    "dlyap": series.dlyap,
    "power_norms": series.power_norms,
    "series": series.PowerNorms.series,
    "weighted_series": series.PowerNorms.weighted_series,
    **{
        f"entrywise_{name}": entries.entrywise(getattr(scalars, name))
        for name in ("sqrt", "exp", "log", "divide", "power")
    },
    "entrywise_abs": entries.entrywise(scalars.absolute),
    "entrywise_times": entries.entrywise(scalars.multiply),
    "vector": lambda *values: entries.column(values),
    "rows": lambda *rows: matrix.beside(*rows).T,
    "ones": lambda like: Matrix.rational([[1]] * like.shape[0]),
    "seq": lambda like: Matrix.rational([i + 1] for i in range(like.shape[0])),
    "sum": lambda x: _add(*entries.of(x)),
    "min_entry": lambda x: scalars.minimum(*entries.of(x)),
    "max_entry": lambda x: scalars.maximum(*entries.of(x)),
    "norm_one": lambda A: entries.largest_row_sum(A.T),
    "norm_infinity": entries.largest_row_sum,
    "diag": lambda x: matrix.diagonal(*(Matrix.of([row]) for row in x.rows)),
    "kron": matrix.kronecker,
    "kl": entries.divergence,
    "entropy": lambda p: -entries.divergence(p, Matrix.rational([[1]] * p.shape[0])),
    "softmax": entries.softmax,
    "proj_simplex": entries.projection_on_simplex,
    "policy_matrix": lambda policy: matrix.diagonal(*(Matrix.of([row]) for row in policy.rows)),
    "rowmax": entries.row_maxima,
    "det": lambda A: A.tamed().raw.det(),
    "mpow": square.power,
    "spectral_radius": square.spectral_radius,
    "symmetric": square.symmetric,
    "semidefinite": square.semidefinite,
    "definite": square.definite,
    "sqrtm": spectrum.square_root,
    "eigvalsh": lambda S: entries.column(spectrum.eigenvalues(S)),
    "svdvals": lambda A: entries.column(spectrum.singular_values(A)),
    "sigma_min": lambda A: spectrum.singular_values(A)[-1],
    "nuclear": lambda A: _add(*spectrum.singular_values(A)),
    "stabilizable": lambda A, B: scalars.exact(control.is_stabilisable(A, B)),
}


@dataclass(frozen=True)
class Rigorous:
    """Exact arithmetic for as long as it lasts, and then balls. `candidate` proposes Riccati solutions.

    With a `budget`, each operation is paid for before it is done, or raises `OutOfWork`.
    """

    candidate: Callable[[Matrix, Matrix, Matrix, Matrix], Matrix]
    budget: Budget | None = None
    number = staticmethod(scalars.exact)
    identity = staticmethod(Matrix.identity)
    zeros = staticmethod(Matrix.zeros)

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """Encloses the result, or raises `NoValue`."""
        if self.budget:
            self.budget.spend(work(operation, operands))
        return self._riccati(*operands) if operation == "dare" else scalars.finite(_OPERATIONS[operation](*operands))

    def _riccati(self, A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> Matrix:
        try:
            return riccati.enclose_stabilising(A, B, Q, R, self.candidate(A, B, Q, R))
        except Undecided:
            if A.exact and B.exact and not control.is_stabilisable(A, B):
                raise Undefined("a Riccati equation whose input cannot move an unstable mode") from None
            if A.exact and Q.exact and roots.count_roots(control.unreachable_modes(A.T, Q)).on:
                raise Undefined("a Riccati equation whose weight misses a mode on the unit circle") from None
            raise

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
