"""Enclosing a feedback equilibrium, by Krawczyk's test on the conditions of `lq.coupled`.

If |I - C J| <= q < 1 for every derivative J on a box, then Z -> Z - C f(Z) contracts there, and the box holds exactly
one root provided that |C| |f| / (1 - q) at its centre is within its radius. Norms are the largest row sum.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import entries, order, scalars, series
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.lq import coupled, rescaling
from lemmalab.verify.kernel.lq.coupled import Conditions
from lemmalab.verify.kernel.lq.rescaling import Units, scaled
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, reaction, static_step
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Scalar, Undecided, Undefined

MOST_UNKNOWNS = 2600
MOST_POWER_ENTRIES = 6 * 10**6
_MOST_BALL_WORK = 2 * 10**6  # the unknowns, times the states cubed
_NEGLIGIBLE = 1e-9  # the squared norm of the first power that is left to the tail


@dataclass(frozen=True)
class Equilibrium:
    """Encloses stabilising gains that are an equilibrium of the stage game of their own values, and those values."""

    Z: Matrix
    K: Matrix
    values: Sequence[Matrix]


class _InDoubles:
    """Bounds the inverses of the Lyapunov operator and of the Jacobian from the first M S^t, in double precision."""

    def __init__(self, M: Matrix, S: Matrix) -> None:
        n, power = S.shape[0], Doubles.of(S)
        self.powers = Doubles.of(M).arranged(lambda first: first[None])
        while not power.squares < _NEGLIGIBLE:
            if not power.squares < 1e100 or 2 * self.powers.mid.size > min(MOST_POWER_ENTRIES, 2**14 * n * n):
                raise Undecided("the closed loop is not shown to be stable in double precision")
            self.powers, power = self.powers.joined(self.powers @ power), power @ power
        self.rest = arb(power.squares)
        self.gain: Scalar = (arb(self.powers.squares) / (1 - self.rest)).upper()

    def inverse_bound(self, system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> Scalar:
        n, slopes, motions = Z.shape[1], system.slopes(Z, values), system.motions(Z)
        J = Doubles.of(system.curvature(values)).arranged(lambda W: np.kron(W, np.eye(n)))
        moved = {Y: self.powers @ Doubles.of(Y) for Y in set(motions)}
        for term, Y in zip(system.terms, motions, strict=True):
            E = slopes[term.player]
            part = coupled.series_part(self.powers, moved[Y], Doubles.of(term.U.T), Doubles.of(E))
            tail = 2 * term.U.size * Y.size * E.size * self.rest * self.gain
            J += part.arranged(coupled.padded).widened(2 * float(tail.upper()))
        try:
            C = Doubles.point(np.linalg.inv(J.mid))
        except np.linalg.LinAlgError:
            raise Undecided("the equilibrium is not shown to be isolated") from None
        return _quotient(arb(C.row_sums), arb((C @ J + Doubles.point(-np.eye(len(J.mid)))).row_sums))


class _InBalls:
    """The same bounds at the working precision, for slow or badly scaled loops."""

    def __init__(self, M: Matrix, S: Matrix) -> None:
        self.gain = scalars.upper(series.gramian_gain(S.T, S) * M.stretch * M.stretch)

    def inverse_bound(self, system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> Scalar:
        J = coupled.jacobian(system, Z, values)
        C = J.midpoint().inverse().midpoint()
        return _quotient(entries.largest_row_sum(C), entries.largest_row_sum(C @ J - Matrix.identity(J.shape[0])))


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
    stages = [player.stage(P) for player, P in zip(game.players, found.values, strict=True)]
    try:
        (reaction if game.roles.leader is None else static_step)(stages, game.roles, " at the limit of the recursion")
    except Undefined as error:  # of this root, which says nothing of the others
        raise GaveUp(str(error)) from None
    return found


def _in_units(units: Units, game: DynamicGame, Z: Matrix, values: Sequence[Matrix]) -> Equilibrium:
    x, rows = units.states, units.unknowns(game)
    values = [scaled(P, x - c, x) for P, c in zip(values, units.costs, strict=True)]
    found = _isolated(coupled.conditions(units.game(game)), scaled(Z, -rows, x), values)
    values = [scaled(P, c - x, -x) for P, c in zip(found.values, units.costs, strict=True)]
    return Equilibrium(scaled(found.Z, rows, -x), scaled(found.K, units.controls, -x), values)


@np.errstate(all="ignore")
def _isolated(system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> Equilibrium:
    """A second try has a smaller box, over which the derivative varies less."""
    with suppress(Undecided):
        return _krawczyk(system, Z, values, _InDoubles, 50)
    return _krawczyk(system, Z, values, _InBalls if affordable_in_balls(system) else _InDoubles, ctx.prec // 2)


def _krawczyk(
    system: Conditions, Z: Matrix, values: Sequence[Matrix], kind: type[_InDoubles | _InBalls], bits: int
) -> Equilibrium:
    players, K = system.game.players, system.gain(Z)
    residual = system.residual(Z, values).size
    radius = ((Z.size if Z.size > arb(2) ** -bits else 1) * arb(2) ** -bits).upper()
    box = Z.widened(radius)
    bounds = kind(*coupled.motion(system, box))
    misses = [player.residual(P, K).size for player, P in zip(players, values, strict=True)]
    stages = [player.stage(P) for player, P in zip(players, values, strict=True)]

    def values_within(distance: Scalar) -> list[Matrix]:
        """A change D of the gain adds D'E + E'D + D'G D to the residual of a value's equation."""
        moved = distance * arb(K.shape[0] * K.shape[1]).sqrt()
        return [
            P.widened(bounds.gain * (miss + moved * (2 * (G @ K - F).size + moved * G.size)))
            for P, miss, (G, F) in zip(values, misses, stages, strict=True)
        ]

    for term, Y in zip(system.terms, system.motions(Z), strict=True):
        residual += term.U.size * Y.size * bounds.gain * misses[term.player]
    distance = scalars.upper(bounds.inverse_bound(system, box, values_within(radius)) * residual)
    if not distance <= radius:
        raise Undecided("the approximate equilibrium is not accurate enough to be certified")
    root = Z.widened(distance)
    return Equilibrium(root, system.gain(root), values_within(distance))
