"""Enclosing a feedback equilibrium, by Krawczyk's test on the conditions of `lq.coupled`.

If |I - C J| <= q < 1 for every derivative J on a ball, then Z -> Z - C f(Z) contracts there, and the ball holds exactly
one root provided that |C| |f| / (1 - q) at its centre is within its radius. The norm of Z is Frobenius's.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import order, scalars, series
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.doubles import Doubles, frobenius
from lemmalab.verify.kernel.lq import coupled, rescaling
from lemmalab.verify.kernel.lq.coupled import Conditions
from lemmalab.verify.kernel.lq.rescaling import Units, scaled
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, reaction, static_step
from lemmalab.verify.kernel.lyapunov import Gramian
from lemmalab.verify.kernel.matrix import Array, Matrix
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import GaveUp, Scalar, Undecided, Undefined

MOST_UNKNOWNS = 2600
MOST_POWER_ENTRIES = 6 * 10**6
_MOST_BALL_WORK = 2 * 10**6  # the unknowns, times the states cubed
_NEGLIGIBLE = 1e-9  # the squared norm of the first power that is left to the tail
_Groups = Sequence[tuple[Doubles, Sequence[tuple[Doubles, Doubles]]]]  # as `coupled.series_factors` takes them
_PANEL = 50  # columns of a Cholesky factor that are found at once
_LEAST = 1 / 4  # what the symmetric part of a preconditioned derivative is first tried to exceed


@dataclass(frozen=True)
class Equilibrium:
    """Encloses stabilising gains that are an equilibrium of the stage game of their own values, and those values."""

    Z: Matrix
    K: Matrix
    values: Sequence[Matrix]


class _InDoubles:
    """Bounds the inverses of the Lyapunov operator and of the Jacobian on a box, in double precision."""

    def __init__(self, system: Conditions, box: Matrix, negligible: float = _NEGLIGIBLE) -> None:
        player = system.game.players[0]
        self.system, self.box, self.negligible = system, box, negligible
        gramian = Gramian(Rounded(Doubles.of(player.loop(system.gain(box)))), continuous=player.continuous)
        self.gain, self.solved, self._spread = gramian.gain, gramian.solved, gramian.spread

    def around(self, P: Matrix, size: Scalar) -> Matrix:
        """Contains P plus the value of any stage cost of at most this norm."""
        return P + self._spread(size) if isinstance(P, Rounded) else P.widened(self.gain * size)

    def _powers(self, groups: _Groups) -> tuple[Doubles, Scalar]:
        """The first M S^t, and a bound on what the later ones add to the derivative.

        With S^T the first power that is left out, a term adds U S^T' L(dK'E + E'dK) S^T Y.
        """
        M, S = coupled.motion(self.system, self.box)
        powers, n = Doubles.of(M).arranged(lambda first: first[None]), S.shape[0]
        while True:
            if (rest := (power := Doubles.of(S)).squares) < 1:
                squares = (
                    arb((power @ Y).squares) * (power @ U).squares * E.squares for Y, own in groups for U, E in own
                )
                tail = 2 * self.gain * sum(each.sqrt() for each in squares)
                if rest < self.negligible or (isinstance(self.box, Rounded) and 2 * tail < _LEAST):
                    return powers, tail
            if not rest < 1e100 or 2 * powers.mid.size > min(MOST_POWER_ENTRIES, 2**14 * n * n):
                raise Undecided("the closed loop is not shown to be stable in double precision")
            powers, S = powers.joined(powers @ power), S.squared

    def inverse_bound(self, values: Sequence[Matrix]) -> Scalar:
        """The conditions are first multiplied by a point C near the inverse of their curvature."""
        curvature = Doubles.of(self.system.curvature(values))
        C = _near_inverse(curvature.mid)
        return C.stretch * _inverse_norm(*self.derivative(values, curvature, C))

    def derivative(self, values: Sequence[Matrix], curvature: Doubles, C: Doubles) -> tuple[Array, Scalar]:
        """A matrix of floats, and its greatest distance in the spectral norm from C times a derivative on the box."""
        system, slopes = self.system, self.system.slopes(self.box, values)
        by_motion: dict[Matrix, list[tuple[Doubles, Doubles]]] = {}
        for term, Y in zip(system.terms, system.motions(self.box), strict=True):
            pair = (C @ Doubles.of(term.U)).T, Doubles.of(slopes[term.player])
            by_motion.setdefault(Y, []).append(pair)
        groups = [(Doubles.of(Y), own) for Y, own in by_motion.items()]
        W, (powers, slack) = C @ curvature, self._powers(groups)
        factors = coupled.series_factors(powers, groups)
        slack += W.product_error(Doubles.point(np.eye(self.box.shape[1])), 2)
        slack += sum(a.product_error(b, len(a.mid) + 4) for a, b in (factors[:2], factors[2:]))
        return coupled.derivative(W.mid, [x.mid for x in factors]), slack


@checker
@np.errstate(all="ignore")
def jacobian_in_doubles(system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> tuple[Array, Scalar]:
    """A matrix of floats, and its greatest distance from `coupled.jacobian` in the spectral norm."""
    curvature, one = Doubles.of(system.curvature(values)), Doubles.point(np.eye(Z.shape[0]))
    return _InDoubles(system, Z, 1e-16).derivative(values, curvature, one)


def _near_inverse(M: Array) -> Doubles:
    try:
        return Doubles.point(np.linalg.inv(M))
    except np.linalg.LinAlgError:
        raise Undecided("the equilibrium is not shown to be isolated") from None


def _inverse_norm(J: Array, slack: Scalar) -> Scalar:
    """|C| / (1 - q) for the matrices within `slack` of J.

    If their symmetric parts are at least s > 0, it tends to 1 / s for a small multiple C of I. That is cheaper to show
    than an inverse: J + J' - 2 s I is then near some L L'. Failing that, J'J - s^2 I may be, and then s bounds
    the least singular value.
    """
    size = len(J)
    with suppress(np.linalg.LinAlgError):
        if 4 * (least := _LEAST - _distance_to_a_square(J, 2 * _LEAST) / 2 - slack) > _LEAST:
            return scalars.upper(1 / least)
    gram, rounding = J.T @ J, frobenius(J) ** 2 * ((size + 4) * 2.0**-52)
    for s in (s for s in (_LEAST, _LEAST / 4) if 4 * slack < 3 * s):
        with suppress(np.linalg.LinAlgError):
            if 5 * (least := (s * s - _distance_to_a_square(gram, 2 * s * s) / 2 - rounding).sqrt() - slack) > s:
                return scalars.upper(1 / least)
    C = _near_inverse(J)
    miss = frobenius(C.mid @ J - np.eye(size)) * (1 + 2.0**-52) + C.product_error(Doubles.point(J), size + 2)
    return _quotient(C.stretch, miss + C.stretch * slack)


def _distance_to_a_square(J: Array, shift: float) -> Scalar:
    """Bounds the norm of J + J' - shift I - L L', for Cholesky's factor L, from its lower block triangle."""
    size, L, squares = len(J), np.zeros(J.shape), arb(0)
    for start in range(0, size, _PANEL):
        own = slice(start, start + _PANEL)
        panel = J[start:, own] + J[own, start:].T - L[start:, :start] @ L[own, :start].T
        panel[np.diag_indices(width := panel.shape[1])] -= shift
        L[start:, own] = panel @ np.linalg.inv(np.linalg.cholesky(panel[:width])).T
        squares += frobenius(panel - L[start:, own] @ L[own, own].T) ** 2
    rounding = (2 * frobenius(J) + shift * size + frobenius(L) ** 2) * ((size + 4) * 2.0**-52)
    return (squares.sqrt() + rounding) * arb(2).sqrt()


class _InBalls:
    """The same bounds at the working precision, for slow or badly scaled loops."""

    def __init__(self, system: Conditions, box: Matrix) -> None:
        self.system, self.box, (M, S) = system, box, coupled.motion(system, box)
        self.gain = scalars.upper(series.gramian_gain(S.T, S) * M.stretch * M.stretch)

    def around(self, P: Matrix, size: Scalar) -> Matrix:
        return P.widened(self.gain * size)

    def solved(self, Y: Matrix) -> tuple[Matrix, Scalar]:
        return Matrix.zeros(*Y.shape), Y.size

    def inverse_bound(self, values: Sequence[Matrix]) -> Scalar:
        J = coupled.jacobian(self.system, self.box, values)
        C = J.midpoint().inverse().midpoint()
        return _quotient(C.stretch, (C @ J - Matrix.identity(J.shape[0])).stretch)


def _quotient(size: Scalar, contraction: Scalar) -> Scalar:
    if not contraction < 1:
        raise Undecided("the equilibrium is not shown to be isolated")
    return scalars.upper(scalars.finite(size / (1 - contraction)))


def affordable_in_balls(system: Conditions) -> bool:
    """Whether the Jacobian is small enough to be enclosed at the working precision."""
    size, n = system.target.shape
    return size * n**4 <= _MOST_BALL_WORK and size * n <= 300


def require_affordable(system: Conditions) -> None:
    """Raises `GaveUp` if the gains have too many entries."""
    size, n = system.target.shape
    if size * n > MOST_UNKNOWNS:
        raise GaveUp(f"the gains have {size * n} unknown entries, and the limit is {MOST_UNKNOWNS}")


def enclose(system: Conditions, candidate: Matrix) -> Equilibrium:
    """The equilibrium near a candidate of `coupled.packed`."""
    require_affordable(system)
    (Z, values), game = _unpacked(system, candidate.midpoint()), system.game
    values = [each.midpoint() for each in values]
    units = rescaling.natural(game, values)
    return _convex(game, _in_units(units, game, Z, values) if units.needed else _isolated(system, Z, values))


def exactly(system: Conditions, candidate: Matrix) -> Equilibrium:
    """The candidate itself, if it is an equilibrium in exact arithmetic. It may be a multiple root."""
    (Z, values), players = _unpacked(system, candidate), system.game.players
    K = system.gain(Z)
    residuals = [system.residual(Z, values), *(own.residual(P, K) for own, P in zip(players, values, strict=True))]
    if not (all(each.exact and each.is_zero for each in residuals) and players[0].stabilises(K)):
        raise Undecided("the candidate is not exactly a stabilizing root")
    return _convex(system.game, Equilibrium(Z, K, values))


def _unpacked(system: Conditions, candidate: Matrix) -> tuple[Matrix, list[Matrix]]:
    size, n = system.target.shape
    if candidate.shape != (size + n * len(system.game.players), n):
        raise Undecided("the approximate equilibrium has the wrong shape")
    tops = range(size, candidate.shape[0], n)
    return candidate[:size, :], [order.symmetrised(candidate[top : top + n, :]) for top in tops]


def _convex(game: DynamicGame, found: Equilibrium) -> Equilibrium:
    stages = [player.stage(P.coarse) for player, P in zip(game.players, found.values, strict=True)]
    try:
        (reaction if game.roles.leader is None else static_step)(stages, game.roles, " at the limit of the recursion")
    except Undefined as error:  # of this root, which says nothing of the others
        raise GaveUp(str(error)) from None
    return found


def _in_units(units: Units, game: DynamicGame, Z: Matrix, values: Sequence[Matrix]) -> Equilibrium:
    x, rows = units.states, units.unknowns(game)
    found = _isolated(coupled.conditions(units.game(game)), scaled(Z, -rows, x), units.values(values))
    values = [scaled(P, c - x, -x) for P, c in zip(found.values, units.costs, strict=True)]
    return Equilibrium(scaled(found.Z, rows, -x), scaled(found.K, units.controls, -x), values)


@np.errstate(all="ignore")
def _isolated(system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> Equilibrium:
    """A second try has a smaller box, over which the derivative varies less."""
    if isinstance(Z, Rounded):
        return _krawczyk(system, Z, values, _InDoubles, 36)
    with suppress(Undecided):
        return _krawczyk(system, Z, values, _InDoubles, 50)
    return _krawczyk(system, Z, values, _InBalls if affordable_in_balls(system) else _InDoubles, ctx.prec // 2)


def _krawczyk(
    system: Conditions, Z: Matrix, values: Sequence[Matrix], kind: type[_InDoubles | _InBalls], bits: int
) -> Equilibrium:
    players, K = system.game.players, system.gain(Z)
    radius = ((Z.size if Z.size > arb(2) ** -bits else 1) * arb(2) ** -bits).upper()
    bounds = kind(system, Z.widened(radius))
    steps, misses = zip(
        *(bounds.solved(own.residual(P, K)) for own, P in zip(players, values, strict=True)), strict=True
    )
    values = [P + P.alike(step.kept()) for P, step in zip(values, steps, strict=True)]
    stages = [player.stage(P.coarse) for player, P in zip(players, values, strict=True)]
    sizes = [((G @ K - F).size, G.size) for G, F in stages]

    def values_within(distance: Scalar) -> list[Matrix]:
        """A change D of the gain adds D'E + E'D + D'G D to the residual of a value's equation."""
        return [
            bounds.around(P, miss + distance * (2 * E + distance * G))
            for P, miss, (E, G) in zip(values, misses, sizes, strict=True)
        ]

    residual = system.residual(Z, values).size
    for term, Y in zip(system.terms, system.motions(Z.coarse), strict=True):
        residual += term.U.size * Y.size * bounds.gain * misses[term.player]
    # The derivative is first bounded on a box that is only a little larger than Newton's step should be.
    likely = arb(residual * _near_inverse(system.curvature([P.coarse for P in values]).floats).stretch * 64).upper()
    for box in (likely, radius) if isinstance(Z, Rounded) and likely < radius else (radius,):
        bounds.box = Z.widened(box)
        if (distance := scalars.upper(bounds.inverse_bound(values_within(box)) * residual)) <= box:
            break
    else:
        raise Undecided("the approximate equilibrium is not accurate enough to be certified")
    root = Z.widened(distance)
    return Equilibrium(root, system.gain(root), values_within(distance))
