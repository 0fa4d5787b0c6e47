"""Programs over the Gram matrix of some vectors, in floats: the semidefinite relaxation, and a point of low rank.

A quadratic is a row (Q, l, c), flattened, and stands for <Q, V V'> + l'F + c. The rows of V are the vectors, and F
holds scalar unknowns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import clarabel
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from lemmalab.theory.core.budget import Budget

Array = NDArray[np.float64]
_NOISE = 1e-7  # a gain below this is the solver's own error
_TRACE_PRICE = 1e-7  # breaks ties in favour of short vectors
_MOST_STEPS, _MOST_REPAIRS = 60, 200


@dataclass(frozen=True)
class GramProgram:
    """Maximise `gain` over `count` vectors, where each row of `nonnegative` is at least 0 and each of `zero` is 0."""

    count: int
    gain: Array
    nonnegative: Array
    zero: Array

    @cached_property
    def _reach(self) -> float:
        """A bound on the trace and on the scalars. Where no row has a constant, it only fixes the scale."""
        largest = np.abs(np.vstack([self.gain, self.nonnegative, self.zero])[:, -1]).max()
        return 100 * self.count * max(largest, 1) if largest else 1.0

    def relaxed(self, budget: Budget) -> tuple[Array, Array] | None:
        """A solution (V, F) in any dimension, with its longest axes first, if its gain is positive."""
        m, rows = self.count, np.vstack([self.gain, self.zero, self.nonnegative])
        down, across = np.tril_indices(m)  # Clarabel's order, in which entries off the diagonal are scaled by sqrt(2)
        weights, entries = np.where(down == across, 1, np.sqrt(2)), len(down)
        budget.spend(2000 + 30 * len(rows) + 2.5 * entries**2)
        linear = np.hstack([rows[:, down * m + across] * weights, rows[:, m * m : -1]])
        unit = np.eye(linear.shape[1])
        trace = unit[:entries][down == across].sum(axis=0)
        bounded = np.vstack([trace, unit[entries:], -unit[entries:]])
        A = scipy.sparse.csc_matrix(np.vstack([-linear[1:], bounded, -unit[:entries]]))
        b = np.concatenate([rows[1:, -1], np.full(len(bounded), self._reach), np.zeros(entries)])
        cones = [
            clarabel.ZeroConeT(len(self.zero)),
            clarabel.NonnegativeConeT(len(self.nonnegative) + len(bounded)),
            clarabel.PSDTriangleConeT(m),
        ]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_iter, settings.max_threads = False, _MOST_STEPS, 1
        settings.iterative_refinement_enable = False  # the solution is only a starting point
        cost, flat = _TRACE_PRICE * trace - linear[0], scipy.sparse.csc_matrix(unit.shape)
        try:
            found = clarabel.DefaultSolver(flat, cost, A, b, cones, settings).solve()
        except BaseException as error:
            # A panic in Clarabel arrives as a class that cannot be imported, and that is no `Exception`.
            if type(error).__name__ != "PanicException":
                raise
            return None
        x = np.array(found.x)
        if "Infeasible" in str(found.status) or not linear[0] @ x + self.gain[-1] > _NOISE:
            return None
        gram = np.zeros((m, m))
        gram[down, across] = x[:entries] / weights
        lengths, axes = np.linalg.eigh(gram)
        return (axes * np.sqrt(lengths.clip(0)))[:, ::-1], x[entries:]

    def _at(self, rows: Array, V: Array, F: Array) -> Array:
        return rows @ np.concatenate([(V @ V.T).ravel(), F, [1]])

    def flattened(self, V: Array, F: Array, dimension: int, budget: Budget) -> Iterator[tuple[Array, Array]]:
        """Short decimals in this dimension, with a positive gain and every inequality strict.

        They start from the longest axes of a relaxed solution, and aim for a share of its gain and a small margin.
        The gain may lie in the other axes alone, so the last start has those added in.
        """
        best, longest = float(self._at(self.gain, V, F)), np.pad(V, ((0, 0), (0, dimension)))[:, :dimension]
        folded = longest + V[:, dimension:].sum(axis=1, keepdims=True) / dimension
        for share, start in ((0.5, longest), (0.02, longest), (0.02, folded)):
            margin = share * best / (4 * self.count**2)
            found = self._feasible(start, F, share * best, margin, budget)
            for digits in range(2, 12):
                short = found[0].round(digits), found[1].round(digits)
                fits = np.abs(self._at(self.zero, *short)).max(initial=0) < margin / 10
                if fits and self._at(np.vstack([self.gain, self.nonnegative]), *short).min() > 1e-12:
                    yield short

    def _feasible(self, V: Array, F: Array, gain: float, margin: float, budget: Budget) -> tuple[Array, Array]:
        """Levenberg-Marquardt steps on the amounts by which the rows fall short of the gain and the margin."""
        m, rows = self.count, np.vstack([self.zero, self.gain, self.nonnegative])
        wanted = np.concatenate([np.zeros(len(self.zero)), [gain], np.full(len(self.nonnegative), margin)])

        def shortfall(V: Array, F: Array) -> Array:
            excess = self._at(rows, V, F) - wanted
            return np.where(np.arange(len(rows)) < len(self.zero), excess, excess.clip(max=0))

        residual, damping = shortfall(V, F), 1.0
        for _ in range(_MOST_REPAIRS):
            if np.abs(residual).max() < margin / 20 or damping > 1e8:
                break
            budget.spend(80 + rows.size / 1000 + (V.size + m) ** 2 * len(rows) / 20_000)
            short = rows[residual != 0]
            J = np.hstack([2 * (short[:, : m * m].reshape(-1, m) @ V).reshape(len(short), -1), short[:, m * m : -1]])
            normal = J.T @ J + (damping * np.linalg.norm(residual) + 1e-13) * np.eye(J.shape[1])
            step = np.linalg.solve(normal, -J.T @ residual[residual != 0])
            moved = V + step[: V.size].reshape(V.shape), F + step[V.size :]
            if np.linalg.norm(after := shortfall(*moved)) < np.linalg.norm(residual):
                (V, F), residual, damping = moved, after, damping / 3
            else:
                damping *= 5
        return V, F
