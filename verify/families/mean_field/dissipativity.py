"""Whether some D = diag(w_l I) > 0 and c > 0 give D M + M'D >= c D Q, which repairs Proposition 1.

Weights show that it holds. A semidefinite X shows that it fails, if each population's part of tr(M X) is at most 0 and
either one is negative or X meets Q: the trace of (D M + M'D - c D Q) X is then negative whatever D and c are.
"""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lemmalab.theory.core import functions as fn
from lemmalab.theory.families.mean_field.equilibrium import M
from lemmalab.theory.families.mean_field.model import Q, l
from lemmalab.theory.families.mean_field.observed import balanced
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.mean_field.trusted.null_space import null_vectors
from lemmalab.verify.kernel import spectrum
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, Undecided

Array = NDArray[np.float64]
_HOLDS = Finding(True, "weights were found")
_FAILS = Finding(False, "a dual certificate shows that no weights exist")


def _check_weights(weights: Matrix, coupling: Matrix, costs: Matrix, m: int) -> Finding:
    if weights.shape != (coupling.shape[0] // m, 1) or not all(row[0] > 0 for row in weights.rows):
        raise Undecided("the weights are not positive")
    weighted = diagonal(*(Matrix.identity(m) * row[0] for row in weights.rows)) @ coupling
    form = weighted + weighted.T
    least = spectrum.lambda_min(form)
    # Where the form is singular, a small c will do exactly if Q vanishes on its null space.
    if least > 0 or (form.exact and least == 0 and all((costs @ v).is_zero for v in null_vectors(form))):
        return _HOLDS
    raise Undecided("the weights do not make the coupling dissipative")


def _check_dual(factor: Matrix, coupling: Matrix, costs: Matrix, m: int) -> Finding:
    """Proves that no weights exist, from the dual certificate X = factor factor'."""
    if factor.shape[0] != coupling.shape[0]:
        raise Undecided("the dual certificate has the wrong shape")
    product = coupling @ factor @ factor.T
    parts = [product[i : i + m, i : i + m].trace() for i in range(0, coupling.shape[0], m)]
    if all(part <= 0 for part in parts) and (any(part < 0 for part in parts) or (costs @ factor).frobenius > 0):
        return _FAILS
    raise Undecided("the dual certificate does not rule out all weights")


def _natural_weights(coupling: Matrix, costs: Matrix, m: int) -> Iterator[Matrix]:
    """Exact weights, which can decide a tie: equal ones, a left null vector of the Laplacian, and graded ones."""
    starts = range(0, coupling.shape[0], m)
    yield Matrix.rational([1] for _ in starts)
    graph = coupling - costs
    laplacian = Matrix.of([[graph[i : i + m, j : j + m].trace() for j in starts] for i in starts])
    vectors = [v if (v.T @ Matrix.rational([1] for _ in starts)).trace() > 0 else -v for v in null_vectors(laplacian.T)]
    yield sum(vectors, Matrix.zeros(len(starts)))
    # Where tracking goes one way, the tracked populations need the larger weights.
    tracks = np.array([[entry != 0 for entry in row] for row in laplacian.rows])
    reached = np.linalg.matrix_power(tracks | np.eye(len(starts), dtype=bool), len(starts)).sum(axis=1)
    if len(set(reached)) > 1:
        levels = np.unique(reached, return_inverse=True)[1].tolist()
        yield from (Matrix.rational([Fraction(1, ratio**level)] for level in levels) for ratio in (4, 2**8, 2**24))


def _best_weights(coupling: Array, m: int) -> tuple[Array, Array]:
    """Maximises the least eigenvalue of S = D M + M'D over weights of mean 1. Returns them, and a factor of X.

    The eigenvalue is smoothed to -log tr exp(-b S) / b, for a rising b, and X is exp(-b S) over its trace. A step costs
    one eigendecomposition, where a semidefinite solver would take minutes on the largest games.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    L = len(coupling) // m
    units = np.abs(coupling).reshape(L, -1).max(axis=1)
    units[units == 0] = 1
    scaled = coupling / np.repeat(units, m)[:, None]

    def evaluated(weights: Array, b: float) -> tuple[Array, Array, Array]:
        """The eigenvalues of S, the factor of X, and each population's part of tr(S X) per unit of its weight."""
        weighted = np.repeat(weights, m)[:, None] * scaled
        values, vectors = np.linalg.eigh(weighted + weighted.T)
        shares = softmax(-b * values)
        factor = (vectors * np.sqrt(shares))[:, shares > 1e-16]
        return values, factor, 2 * (factor * (scaled @ factor)).reshape(L, -1).sum(axis=1)

    def objective(weights: Array, b: float) -> tuple[float, Array]:
        values, _, parts = evaluated(weights, b)
        return logsumexp(-b * values) / b, -parts

    weights, simplex = np.ones(L), {"type": "eq", "fun": lambda w: w.sum() - L, "jac": np.ones_like}
    for b in 10.0 ** np.arange(1, 10):
        options = {"bounds": [(0, None)] * L, "constraints": simplex, "tol": 1e-4 / b**2, "options": {"maxiter": 50}}
        weights = minimize(objective, weights, (b,), "SLSQP", jac=True, **options).x
        values, factor, parts = evaluated(weights, b)
        if values[0] > 1e-12 or parts.max() < -1e-12:
            break
    return weights / units, factor


def _propose_dual(coupling: Matrix, m: int) -> Matrix:
    """The condition fails for the whole graph if it fails for a strongly connected part, so each part is tried."""
    from scipy.sparse.csgraph import connected_components

    array, L = coupling.floats, coupling.shape[0] // m
    count, labels = connected_components(np.abs(array).reshape(L, m, L, m).sum(axis=(1, 3)) > 0, connection="strong")
    for part in range(count):
        states = np.repeat(labels == part, m)
        found = _best_weights(array[np.ix_(states, states)], m)[1]
        factor = np.zeros((len(array), found.shape[1]))
        factor[states] = found
        if np.all((factor * (array @ factor)).reshape(L, -1).sum(axis=1)[labels == part] < 0):
            return Matrix.point(factor)
    raise Undecided("no dual certificate was found")


def _attempts(view: View) -> Iterator[Callable[[], Finding]]:
    coupling, costs, m = view[M], view[fn.diagonal_over(l, Q)], len(view.data.population[0].A)
    check_weights = partial(_check_weights, coupling=coupling, costs=costs, m=m)
    check_dual = partial(_check_dual, coupling=coupling, costs=costs, m=m)
    for weights in _natural_weights(coupling, costs, m):
        yield partial(check_weights, weights)
    for vector in null_vectors(coupling):
        yield partial(check_dual, vector)
    yield lambda: view.checked("weights", lambda: Matrix.point(_best_weights(coupling.floats, m)[0]), check_weights)
    yield lambda: view.checked("dual", lambda: _propose_dual(coupling, m), check_dual)


def _balanced(view: View) -> Finding:
    for attempt in _attempts(view):
        with contextlib.suppress(Undecided):
            return attempt()
    raise GaveUp("neither weights nor a proof that there are none was found; the coupling is at the condition's edge")


QUANTITIES = (Quantity(balanced, _balanced, id="balance"),)
