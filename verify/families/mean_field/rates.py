"""The rates of the two fixed-point iterations at the equilibrium. Each is enclosed at every size, however widely.

The derivative of the map on F is dF -> E X, where X = Y dF + H' X F. It has n^2 rows.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import arb

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import observed
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import discs, scalars, series, square
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.discs import Disc
from lemmalab.verify.kernel.doubles import Array, Doubles
from lemmalab.verify.kernel.lq import costate_form, costate_roots
from lemmalab.verify.kernel.matrix import Matrix, kronecker
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided

_groups = Symbol("groups", "", "sets of states whose diagonal blocks have all the eigenvalues")
_MOST_IN_BALLS, _MOST_IN_DOUBLES = 7, 24  # states, up to which the derivative is formed
_MOST_TERMS, _POWER_STEPS = 60, 15
_MOST_WORK = 3 * 10**8  # discs that are bounded, times the states cubed


def _triangular_groups(view: View) -> list[list[int]]:
    """The states of each set of populations that all track one another, if each set alone has one equilibrium.

    F and Y are then block triangular, which their balls cannot show. A chain of like populations has Jordan blocks
    only between these sets.
    """
    A, G, M = view[eq.A_all], view[eq.G_all], view[eq.M]
    n, count = A.shape[0], len(view.data.population)
    m, Pi = n // count, view[eq.P_all] - view[eq.Y_all]
    tracks = np.array([[entry != 0 for entry in row] for row in M.rows]).reshape(count, m, count, m).any(axis=(1, 3))
    groups = [[m * each + row for each in part for row in range(m)] for part in discs.components(np.asarray(tracks))]
    try:
        for rows in groups if len(groups) > 1 else ():
            *own, candidate = (each.picked(rows, rows) for each in (A, G, M, Pi))
            costate_roots.enclose(costate_form.reduced(*own), candidate, unique=True)
    except Undecided:
        return [list(range(n))]
    return groups


def _blocks(view: View, symbol: Symbol) -> list[Matrix]:
    """The diagonal blocks of a matrix. Those of Y and of the map on C are exactly zero where no population tracks."""
    blocks = [(view[symbol].picked(rows, rows), view[eq.CZ_all].picked(rows, rows)) for rows in view[_groups]]
    return [weights if weights.is_zero and symbol in (eq.Y_all, eq.offset_map) else own for own, weights in blocks]


def _radius(view: View, symbol: Symbol) -> Scalar:
    return scalars.maximum(*map(square.sharp_radius, _blocks(view, symbol)))


@dataclass(frozen=True)
class _Derivative:
    """The map dF -> `unit` sum_j E H'^j Y dF F^j, with E and Y scaled to a norm of at most 1."""

    unit: Scalar
    E: Matrix
    H: Matrix
    Y: Matrix

    @staticmethod
    def of(E: Matrix, H: Matrix, Y: Matrix) -> "_Derivative":
        if E.is_zero or Y.is_zero:
            return _Derivative(ZERO, E * 0, H, Y * 0)
        return _Derivative(E.size * Y.size, E * (1 / E.size), H, Y * (1 / Y.size))

    def in_balls(self, F: Matrix) -> Matrix:
        """Its matrix over `unit`, on entries read row by row."""
        one, step = Matrix.identity(F.shape[0]), kronecker(self.H.T, F.T)
        return kronecker(self.E, one) @ (Matrix.identity(step.shape[0]) - step).inverse() @ kronecker(self.Y, one)

    def in_doubles(self, F: Matrix) -> Doubles:
        """The same in double precision."""
        E, H, Y = (Doubles.of(x).arranged(lambda x: np.kron(x, np.eye(F.shape[0]))) for x in (self.E, self.H.T, self.Y))
        step = H @ Doubles.of(-F.T).arranged(lambda x: np.kron(np.eye(self.H.shape[0]), x))
        return E @ (Doubles.point(np.eye(len(step.mid))) + step).inverse() @ Y

    def crude_norm(self, F: Matrix) -> Scalar:
        """An upper bound on the derivative's norm, divided by `unit`."""
        return series.stein_gain(self.H.T, F)


@checker
def _norm_by_series(derivative: _Derivative, F: Matrix) -> Scalar:
    """Encloses the derivative's norm from its series.

    The lower bound is the image of one direction, from power iteration. The upper bound sums the norms of the terms.
    """
    pulled, power = Doubles.of(derivative.E), Doubles.point(np.eye(F.shape[0]))
    back, Y, ahead = map(Doubles.of, (derivative.H.T, derivative.Y, F))
    terms, total, gain = list[tuple[Doubles, Doubles]](), ZERO, derivative.crude_norm(F)
    for _ in range(_MOST_TERMS):
        terms.append((pulled @ Y, power))
        total += discs.norm(terms[-1][0]) * discs.norm(power)
        pulled, power = pulled @ back, power @ ahead
        tail = scalars.finite(arb(pulled.squares) * power.squares).sqrt() * gain
        if tail < total / 10**4:
            break
    X: Array = np.outer(np.linalg.svd(terms[0][0].mid)[2][0], np.linalg.svd(ahead.mid)[0][:, 0])
    for _ in range(_POWER_STEPS):
        image = sum(left.mid @ X @ right.mid for left, right in terms)
        X = np.sum([left.mid.T @ image @ right.mid.T for left, right in terms], axis=0)
        X = X / (np.abs(X).max() or 1)
    first, *others = (left @ Doubles.point(X) @ right for left, right in terms)
    moved = sum(others, first)
    reached = Matrix.point(moved.mid).frobenius - arb(Doubles.point(moved.rad).squares).sqrt()
    low = scalars.lower(reached / arb(Doubles.point(X).squares).sqrt() - tail)
    return scalars.hull(low if low > 0 else ZERO, scalars.upper(total + tail))


def _local_norm(view: View) -> Scalar:
    derivative, F = _Derivative.of(view[eq.E_all], view[eq.H_all], view[eq.Y_all]), view[eq.F]
    if view[eq.CZ_all].is_zero or scalars.is_zero(derivative.unit):
        return ZERO
    if F.shape[0] <= _MOST_IN_DOUBLES:
        with suppress(Undecided):
            return scalars.multiply(derivative.unit, discs.norm(derivative.in_doubles(F)))
    with suppress(Undecided, np.linalg.LinAlgError):
        return scalars.multiply(derivative.unit, _norm_by_series(derivative, F))
    return scalars.hull(0, derivative.unit * derivative.crude_norm(F))


def _rate_by_discs(derivative: _Derivative, poles: Sequence[Disc]) -> Scalar:
    """In a Schur basis of F the derivative is block triangular, with a block E (I - x H')^-1 Y for each eigenvalue x.

    Each disc holds such an x. Branch and bound: one bound over a disc around several may rule them all out.
    """
    n = derivative.H.shape[0]
    E, back, Y, one = *map(Doubles.of, (derivative.E, -derivative.H.T, derivative.Y)), Doubles.point(np.eye(n))

    def block(disc: Disc) -> Doubles:
        x = Doubles(np.eye(n) * (disc.centre if disc.centre.imag else disc.centre.real), np.eye(n) * disc.radius)
        return E @ (one + x @ back).inverse() @ Y

    def at(disc: Disc) -> Scalar:
        matrix = block(disc)
        with suppress(Undecided):
            if discs.is_tight(found := discs.largest_modulus(discs.eigenvalues(matrix))):
                return found
            return discs.common_part(found, discs.from_powers(matrix))
        return discs.from_powers(matrix)

    # Conjugate eigenvalues give conjugate blocks. The outermost is tried first.
    upper_half = sorted((x for x in poles if x.centre.imag >= -x.radius), key=lambda x: abs(x.centre))
    rate, waiting, work = at(upper_half[-1]), [upper_half[:-1]], 0
    while waiting:
        group, work = waiting.pop(), work + n**3
        if not group:
            continue
        centres = np.array([each.centre for each in group])
        try:
            cover = block(Disc.around(centres, np.array([each.radius for each in group])))
            most = scalars.upper(discs.from_powers(cover, enough=scalars.upper(rate)))
        except Undecided:
            if len(group) == 1 or work > _MOST_WORK:
                raise
        else:
            if most <= scalars.upper(rate) or work > _MOST_WORK:
                rate = scalars.maximum(rate, scalars.hull(0, most))
                continue
        if len(group) == 1:
            rate = scalars.maximum(rate, at(group[0]))
        else:
            along = centres.real if np.ptp(centres.real) >= np.ptp(centres.imag) else centres.imag
            waiting += [[group[k] for k in half] for half in np.array_split(np.argsort(along), 2)]
    return rate


def _local_rate(view: View) -> Scalar:
    blocks, rates = _blocks(view, eq.F), [ZERO]
    try:
        found = [disc for F in blocks for disc in discs.eigenvalues(Doubles.of(F))]
        poles = discs.merged(np.array([each.centre for each in found]), np.array([each.radius for each in found]))
    except Undecided:
        poles = [Disc(0j, 1.001 * float(scalars.upper(view[observed.F_spectral_radius])) + 1e-300)]
    for parts in zip(*(_blocks(view, each) for each in (eq.E_all, eq.H_all, eq.Y_all)), strict=True):
        derivative = _Derivative.of(*parts)
        if scalars.is_zero(derivative.unit):
            continue
        try:
            rate = scalars.multiply(derivative.unit, _rate_by_discs(derivative, poles))
        except Undecided:
            rate = scalars.hull(0, view[observed.T1_local])
        if not discs.is_tight(rate) and max(F.shape[0] for F in blocks) <= _MOST_IN_BALLS:
            with suppress(Undecided):
                formed = scalars.maximum(*(square.sharp_radius(derivative.in_balls(F)) for F in blocks))
                rate = discs.common_part(rate, scalars.multiply(derivative.unit, formed))
        rates.append(rate)
    return scalars.maximum(*rates)


QUANTITIES = (
    Quantity(_groups, _triangular_groups),
    Quantity(observed.F_spectral_radius, lambda view: _radius(view, eq.F)),
    Quantity(observed.T2_rate, lambda view: _radius(view, eq.offset_map)),
    Quantity(observed.T1_rate, _local_rate),
    Quantity(observed.T1_local, _local_norm),
)
