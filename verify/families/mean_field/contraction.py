"""How the two fixed-point iterations behave: the invariant ball of the map on F, and the rates at the equilibrium."""

from collections.abc import Callable

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import observed
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided, Undefined

Array = NDArray[np.float64]
_least_root = Symbol("least_root", "f_0", "least root of psi(f) = f in [0, 1), or None")
_NO_BALL = "psi(f) > f on all of [0, 1), so the map on F has no invariant ball"
_MOST_DENSE_UNKNOWNS = 400


def _find_least_root(view: View) -> Scalar | None:
    """psi is increasing and convex, so the f with psi(f) <= f form an interval, and we want its left end.

    Newton's method from 0 stays to the left of it: each tangent lies below psi, so where a tangent is above the
    diagonal, psi is too. That proves the lower end, or that there is no root. One value psi(f) <= f proves the upper.
    """

    def excess(f: Scalar) -> tuple[Scalar, Scalar]:
        at = view.given({eq.radius: f})
        return at[eq.psi] - f, at[eq.psi_slope] - 1

    low: Scalar = ZERO
    for _ in range(ctx.prec):
        value, slope = excess(low)
        if scalars.is_zero(value):
            return low
        height, descent = scalars.lower(value), scalars.upper(-slope)
        if not height > 0:
            break
        if height >= descent * (1 - low):
            return None
        low = scalars.lower(low + height / descent)
    width = scalars.upper(abs(value)) + arb(2) ** -ctx.prec
    while (high := scalars.upper(low + width)) < ONE:
        if excess(high)[0] <= 0:
            return scalars.hull(low, high)
        width *= 2
    raise Undecided("psi(f) comes too close to f to tell whether they meet")


def _radius(view: View) -> Scalar:
    if view[_least_root] is None:
        raise Undefined(_NO_BALL)
    return view[_least_root]


def _has_ball(view: View) -> Finding:
    return Finding(False, _NO_BALL) if view[_least_root] is None else Finding(True)


def _spectral_radius(matrix: NDArray[np.generic]) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max())  # type: ignore[arg-type]


def _local_rate(view: View) -> float:
    """The derivative is dF -> E X, where X = Y dF + H' X F. In a Schur basis of F it is block triangular, with one
    block E (I - x H')^-1 Y for each eigenvalue x of F."""
    E, H, Y, F = (view[symbol].floats for symbol in (eq.E_all, eq.H_all, eq.Y_all, eq.F))
    values = [x if x.imag else x.real for x in np.linalg.eigvals(F) if x.imag >= 0]
    return max(_spectral_radius(E @ np.linalg.solve(np.eye(len(F)) - x * H.T, Y)) for x in values)


def _local_norm(view: View) -> float:
    """The norm of that derivative. It has n^2 rows, so for large n it is applied and never formed."""
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

    from lemmalab.verify.numerics.riccati import stein_solver

    E, H, Y, F = (view[symbol].floats for symbol in (eq.E_all, eq.H_all, eq.Y_all, eq.F))
    n, forward, backward = len(F), stein_solver(H.T, F), stein_solver(H, F.T)
    scale = np.abs(E).max() * np.abs(Y).max()
    if not scale:
        return 0.0
    E, Y = E / np.abs(E).max(), Y / np.abs(Y).max()

    def gram(dF: Array) -> Array:
        return (Y.T @ backward(E @ E @ forward(Y @ dF.reshape(n, n)))).ravel()

    start = view.generator().standard_normal(n * n)
    if n * n <= _MOST_DENSE_UNKNOWNS:
        largest = np.linalg.eigvalsh(np.array([gram(unit) for unit in np.eye(n * n)]))[-1]
    elif not gram(start).any():
        largest = 0
    else:
        try:
            operator = LinearOperator((n * n, n * n), gram, dtype=float)
            largest = eigsh(operator, 1, v0=start, ncv=60, tol=1e-9, maxiter=300, return_eigenvectors=False)[0]
        except ArpackNoConvergence:
            raise GaveUp("the Lanczos iteration did not converge") from None
    return float(scale * np.sqrt(max(largest, 0)))


def _rate_of(symbol: Symbol) -> Callable[[View], float]:
    return lambda view: _spectral_radius(view[symbol].floats)


QUANTITIES = (
    Quantity(_least_root, _find_least_root),
    Quantity(eq.F_ball, _radius),
    Quantity(observed.has_ball, _has_ball),
    Quantity(observed.F_spectral_radius, _rate_of(eq.F), floating=True),
    Quantity(observed.T2_rate, _rate_of(eq.offset_map), floating=True),
    Quantity(observed.T1_rate, _local_rate, floating=True),
    Quantity(observed.T1_local, _local_norm, floating=True),
)
