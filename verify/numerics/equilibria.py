"""Candidates for `lq.equilibrium.enclose`: the backward recursion in floats, and Newton's method to polish it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.lq import coupled, equilibrium
from lemmalab.verify.kernel.lq.coupled import Conditions
from lemmalab.verify.kernel.lyapunov import Lyapunov
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undecided
from lemmalab.verify.numerics import doubling, units

MOST_STEPS = 3000
_SETTLED = 1e-14
_GAMMA = 1 + 0.5**0.5  # which makes the W-method L-stable
_STEP_ERROR = 0.3  # the most that its estimate of the error may be, relative to the change in the step
_NO_PROOF = "; that does not prove that no equilibrium exists"


class FloatConditions:
    """The conditions in floating point, with the players along the first axis and the discount folded in."""

    def __init__(self, system: Conditions) -> None:
        players, terms = system.game.players, system.terms
        self.roles, self.continuous = system.game.roles, players[0].continuous
        self.root = 1.0 if self.continuous else float(players[0].discount) ** 0.5
        self.A, self.B = players[0].damped(players[0].A).floats, players[0].B.floats * self.root
        self.Q, self.N, self.R = (np.array([getattr(each, key).floats for each in players]) for key in "QNR")
        self.constant, self.target, self.m = system.constant.floats, system.target.floats, self.B.shape[1]
        self.who = [term.player for term in terms]
        self.U = np.array([term.U.floats for term in terms]) / self.root
        n = len(self.A)
        ends = [(t.V.floats, np.zeros((n, n)) if t.A is None else t.A.floats) for t in terms]
        self.VA = np.array([np.hstack(pair) for pair in ends]) * self.root

    def stage(self, P: Array) -> Array:
        """The coefficient of Z and the right side, side by side, less their constant parts."""
        return (self.U @ (P if len(P) == len(self.who) else P[self.who]) @ self.VA).sum(axis=0)

    def weights(self, K: Array) -> Array:
        """Each player's stage cost under the gain."""
        half = K.T @ (self.R @ K / 2 - self.N.mT)
        return self.Q + half + half.mT

    @cached_property
    def instant(self) -> Array:
        """The inverse of the curvature in continuous time, where that is constant."""
        return np.linalg.inv(self.constant)

    def slope(self, P: Array) -> tuple[Array, Array, Array]:
        """In continuous time: the gain, the loop, and how fast the values grow with the horizon."""
        K = self.instant @ (self.target + self.stage(P)[:, len(self.instant) :])
        F = self.A - self.B @ K
        pushed = P @ F
        return K, F, self.weights(K) + pushed + pushed.mT

    def motions(self, Z: Array) -> Array:
        """V Z - A for each term."""
        return self.VA[:, :, : len(Z)] @ Z - self.VA[:, :, len(Z) :]


class Linearised:
    """The derivative of the conditions at stabilising gains, without the powers of a squared norm below `small`."""

    def __init__(self, game: FloatConditions, Z: Array, small: float = 1e-9) -> None:
        self.game, K = game, Z[: game.m]
        F = game.A - game.B @ K
        self.summed = Lyapunov(F, continuous=game.continuous, most_squarings=14)
        powers = self.summed.entry[None]
        for power in self.summed.squares:
            if powers.size > equilibrium.MOST_POWER_ENTRIES:
                raise Undecided("the closed loop is too slow for double precision")
            powers = np.concatenate([powers, powers @ power]) if np.vdot(power, power) > small else powers
        self.values, self.Y = self.summed(game.weights(K)), game.motions(Z)
        self.E = game.R @ K - game.N.mT - game.B.T @ (self.values if game.continuous else self.values @ F)
        both = game.stage(self.values)
        W = game.constant + both[:, : len(Z)]
        self.residual = W @ Z - game.target - both[:, len(Z) :]
        terms = zip(game.who, game.U, self.Y, strict=True)
        factors = coupled.series_factors(powers, ((Y, [(U.T, self.E[i])]) for i, U, Y in terms))
        self.inverse = np.linalg.inv(coupled.derivative(W, factors))

    def correction(self, residual: Array, misses: Array) -> tuple[Array, Array]:
        """Newton's step for the unknown and the values, from the residuals of the conditions and of the values."""
        total = residual + (self.game.U @ self.summed(misses)[self.game.who] @ self.Y).sum(axis=0)
        dZ = -(self.inverse @ total.ravel()).reshape(total.shape)
        half = dZ[: self.game.m].T @ self.E
        return dZ, self.summed(misses + half + half.mT)


def recursion(game: FloatConditions, P: Array) -> tuple[Array, Array, bool]:
    """Runs the backward recursion. Returns the last unknown, the last values, and whether the values converged."""
    size, start = len(game.constant), np.hstack([game.constant, game.target])
    seen, settled = [], False
    Z: Array = game.target
    try:
        for step in range(MOST_STEPS):
            both = start + game.stage(P)
            seen.append(both[:, :size])
            Z = np.linalg.solve(seen[-1], both[:, size:])
            K = Z[: game.m]
            F, weights = game.A - game.B @ K, game.weights(K)
            before, P = P, weights + F.T @ P @ F
            if step % 4 == 3:
                P = (P + P.mT) / 2
                change, largest = np.abs(P - before), np.abs(P).max(axis=(1, 2), keepdims=True)
                if not largest.max() < 1e300:
                    raise GaveUp(f"the values of the recursion grow without bound{_NO_PROOF}")
                if (change <= _SETTLED * largest).all():
                    # In each entry's own units too, so that a small state is not hidden by a large one.
                    units = np.sqrt(np.abs(np.diagonal(P, axis1=1, axis2=2)))[:, None]
                    scale = units * units.mT + np.abs(weights) + np.abs(F).T @ np.abs(P) @ np.abs(F)
                    if settled := bool((change <= 100 * _SETTLED * scale).all()):
                        break
    except np.linalg.LinAlgError:
        raise GaveUp(
            f"the first-order conditions are singular at step {len(seen)} of the recursion{_NO_PROOF}"
        ) from None
    finally:
        _refuse_nonconvex(game, np.array(seen))
    return Z, P, settled


def flow(game: FloatConditions, P: Array, near: float = 1e-6) -> tuple[Array, Array, bool]:
    """The same in continuous time. The ODE is followed by a Rosenbrock W-method of order 2, as it may be stiff.

    It stops when the values seem to be so `near` their limit, and a step may err by a part of that. Its order does not
    depend on how well the implicit equation is solved.
    """
    inverse, one, slope = game.instant, np.eye(len(game.A)), game.slope
    K, F, rate = slope(P)
    step = max(1e-2, 5 * near) / (
        np.abs(F).max() + np.sqrt(np.abs(game.B @ inverse @ game.B.T).max() * np.abs(rate).max()) or 1
    )
    elapsed = 0.0
    for _ in range(MOST_STEPS):
        if not (np.abs(P).max() < 1e150 and elapsed + step > elapsed):
            raise GaveUp(f"the values grow without bound as the horizon does{_NO_PROOF}")
        try:
            shift = np.sqrt(1 + 2 * _GAMMA * step * np.linalg.norm(F) / len(F) ** 0.5) / 2
            implicit = Lyapunov(F * (_GAMMA * step) - one / 2, continuous=True, small=(30 * near) ** 2, shift=shift)
        except (Undecided, np.linalg.LinAlgError):
            step /= 2
            continue
        first = implicit(rate)
        second = implicit(slope(P + step * first)[2] - 2 * first)
        units = np.sqrt(np.abs(np.diagonal(P, axis1=1, axis2=2)) + step * np.abs(np.diagonal(first, axis1=1, axis2=2)))
        units = np.maximum(units, np.maximum(units.max(axis=1, keepdims=True) * 1e-6, 1e-100))[:, None]
        moved, error = (np.abs(step * each / (units * units.mT)).max() for each in (first, (first + second) / 2))
        if moved < near / 2:
            try:
                left = np.abs(Lyapunov(F, continuous=True, small=near)(rate) / (units * units.mT)).max()
            except (Undecided, np.linalg.LinAlgError):
                left = moved * 1e8
            if left < near:
                return K, P, True
        ratio = error / (_STEP_ERROR * moved + near / 5)
        if ratio <= 1:
            P = P + step * (1.5 * first + 0.5 * second)
            P, elapsed = (P + P.mT) / 2, elapsed + step
            K, F, rate = slope(P)
        step *= min(3, 0.8 / max(ratio, 1e-9)) if ratio < 4 else 0.2
    return K, P, False


def _refuse_nonconvex(game: FloatConditions, seen: Array) -> None:
    roles, row = game.roles, game.m
    for i in roles.followers:
        own = list(roles.blocks[i])
        rows = own if roles.leader is None else list(range(row, row := row + len(own)))
        blocks = seen[:, rows][:, :, own]
        sizes = np.sqrt(np.abs(np.diagonal(blocks, axis1=1, axis2=2)))[:, None]
        blocks = blocks / np.where(sizes > 0, sizes, 1) / np.where(sizes > 0, sizes, 1).mT
        lowest = np.linalg.eigvalsh(blocks[np.isfinite(blocks).all(axis=(1, 2))])[:, 0]
        if (lowest <= 0).any():
            raise GaveUp(
                f"the cost of player '{roles.names[i]}' is not strictly convex in its own control at step "
                f"{np.argmax(lowest <= 0) + 1} of the recursion{_NO_PROOF}"
            )


def rational_limit(system: Conditions, terminal: Sequence[Matrix]) -> Matrix:
    """The limit in fractions with small denominators. Data in round numbers often make it a multiple root."""
    game = FloatConditions(system)
    Z, P, _ = (flow if game.continuous else recursion)(game, np.array([each.floats for each in terminal]))
    floats = np.vstack([Z, *P])
    short = Matrix.rational([Fraction(x).limit_denominator(200) for x in row] for row in Matrix.point(floats).floats)
    if not np.allclose(short.floats, floats, rtol=1e-5, atol=1e-8):
        raise Undecided("the limit of the recursion is not in round numbers")
    return short


def limit(system: Conditions, terminal: Sequence[Matrix]) -> Matrix:
    """The candidate at the limit of the recursion from the terminal weights."""
    game = FloatConditions(system)
    Z, P, settled = (flow if game.continuous else recursion)(game, np.array([each.floats for each in terminal]))
    if settled:
        with suppress(Undecided, np.linalg.LinAlgError):
            return polished(system, game, Z, P)
    poles = np.linalg.eigvals(game.A - game.B @ Z[: game.m])
    radius = 1 + poles.real.max() / (np.abs(poles).max() or 1) if game.continuous else np.abs(poles).max()
    if settled and radius > 1 + 1e-9:
        raise GaveUp(f"the limit of the recursion does not stabilize the system{_NO_PROOF}")
    wandering = GaveUp(f"the recursion has not settled after {MOST_STEPS} steps{_NO_PROOF}")
    if settled or abs(1 - radius) * MOST_STEPS < 40:
        # A slow pole explains a slow recursion, and Newton's method can finish it.
        with suppress(Undecided):
            return _polished_in_balls(system, Matrix.point(Z))
        raise Undecided(f"the recursion reached no gains that are shown to stabilize{_NO_PROOF}")
    with suppress(Undecided, np.linalg.LinAlgError):
        found = polished(system, game, Z, P)
        if np.abs(found.floats[len(Z) :] - P.reshape(-1, len(game.A))).max() < 1e-4 * np.abs(P).max():
            return found
    raise wandering


def limits_in_doubles(system: Conditions, terminal: Sequence[Matrix]) -> Iterator[Matrix]:
    """For a game in doubles: the limit as floats find it, and then after Newton's steps."""
    game = FloatConditions(system)
    start = np.array([each.floats for each in terminal])
    Z, P, settled = flow(game, start, 3e-2) if game.continuous else recursion(game, start)
    if settled:
        Z, P = _policy_iteration(game, Z, P) if game.continuous else (Z, P)
        yield system.game.players[0].A.alike(Arrayed.point_of(np.vstack([Z, *P])))
        yield polished(system, game, Z, P)


def _policy_iteration(game: FloatConditions, K: Array, P: Array) -> tuple[Array, Array]:
    """Finishes the flow with the Lyapunov operator of its last loop, for as long as the steps shrink."""
    summed, sizes = Lyapunov(game.A - game.B @ K, continuous=True, small=0.3), [np.inf] * 3
    for _ in range(100):
        step = summed(game.slope(P)[2])
        if not _SETTLED * np.abs(P).max() < (size := np.abs(step).max()) < sizes[-3]:
            break
        P, sizes = P + (step + step.mT) / 2, [*sizes, size]
    return game.slope(P)[0], P


def polished(system: Conditions, game: FloatConditions, start: Array, P: Array) -> Matrix:
    """Newton steps whose residuals are in balls and whose corrections are in floats."""
    linear, players = Linearised(game, start), system.game.players
    if game.continuous:  # the flow stops at half the digits
        start = start - (linear.inverse @ linear.residual.ravel()).reshape(start.shape)
        P = (linear := Linearised(game, start)).values

    def point(floats: Array) -> Matrix:
        return players[0].A.alike(Arrayed.point_of(floats)).midpoint()

    Z, values = point(start), [point((each + each.T) / 2) for each in P]
    scale, last = max(np.abs(P).max(), 1e-300), np.inf
    for _ in range(ctx.prec // 8):
        K = system.gain(Z)
        misses = np.array([player.residual(V, K).floats for player, V in zip(players, values, strict=True)])
        dZ, dP = linear.correction(system.residual(Z, values).floats, misses)
        Z = (Z + point(dZ)).midpoint()
        values = [(V + point((each + each.T) / 2)).midpoint() for V, each in zip(values, dP, strict=True)]
        size = max(np.abs(dP).max() / scale, np.abs(dZ).max() / (np.abs(start).max() or 1))
        if size <= max(2.0 ** (88 - ctx.prec), 1e-280):
            return coupled.packed(Z, values)
        if not size < last:
            break
        last = size
    raise Undecided("Newton's method did not converge in double precision")


def _polished_in_balls(system: Conditions, Z: Matrix) -> Matrix:
    if not equilibrium.affordable_in_balls(system):
        raise GaveUp("the game is too ill-conditioned for double precision, and too large for more")
    close = False
    for _ in range(60):
        K, (M, S) = system.gain(Z), coupled.motion(system, Z)
        sums = (doubling.stein_sum(S, M.T @ player.weight(K) @ M) for player in system.game.players)
        values = [order.symmetrised(each).midpoint() for each in sums]
        if close:
            return coupled.packed(Z, values)
        inverse = coupled.jacobian(system, Z, values).midpoint().inverse()
        step = (inverse @ system.residual(Z, values).reshaped(inverse.shape[0], 1)).reshaped(*Z.shape).midpoint()
        Z, close = (Z - step).midpoint(), bool(step.size <= Z.size * arb(2) ** (-2 * ctx.prec // 3))
    raise Undecided("Newton's method did not converge")


def search(system: Conditions, rng: np.random.Generator, tries: int) -> list[Matrix]:
    """Candidates at the distinct roots that damped Newton steps reach from random stabilising gains."""
    game, roots = FloatConditions(system), list[Array]()
    effort = np.sqrt(np.abs(np.diagonal(game.R, axis1=1, axis2=2)).max(axis=0))
    effort, found = np.where(effort > 0, effort, 1), []
    unit = units.balanced(game.A, game.B / effort, np.abs(game.Q).sum(axis=0))
    A, B, scale = game.A * unit / unit[:, None], game.B / effort / unit[:, None], np.outer(effort, unit)
    for _ in range(tries):
        with suppress(Undecided, np.linalg.LinAlgError):
            if root := _newton(game, _random_start(A, B, rng) / scale, scale, roots):
                roots.append(root[0] * scale)
                found.append(polished(system, game, *root))
    return found


def _random_start(A: Array, B: Array, rng: np.random.Generator) -> Array:
    """The optimal gain for random weights, with a random perturbation that keeps it stabilising."""
    n, m = B.shape
    root, R = rng.standard_normal((n, n)), np.diag(10 ** rng.uniform(-2, 2, m))
    P = Q = root @ root.T
    for _ in range(30):
        K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
        P = Q + K.T @ R @ K + (A - B @ K).T @ P @ (A - B @ K)
    push = rng.standard_normal((m, n)) * rng.choice([0, 1, 1]) / (np.abs(B).max() or 1)
    for _ in range(8):
        if np.abs(np.linalg.eigvals(A - B @ (K + push))).max() < 0.98:
            return K + push
        push /= 2
    return K


def _newton(game: FloatConditions, Z: Array, scale: Array, roots: Sequence[Array]) -> tuple[Array, Array] | None:
    """A root and its values, or None if the steps lead to one of the known `roots`."""
    linear = Linearised(game, Z, 1e-3)
    for _ in range(30):
        step = (linear.inverse @ linear.residual.ravel()).reshape(Z.shape)
        if any(np.allclose((Z - step) * scale, other, rtol=1e-6, atol=1e-8) for other in roots):
            return None
        if np.abs(step * scale).max() <= 1e-11 * (1 + np.abs(Z * scale).max()):
            return Z, linear.values
        for _ in range(6):
            with suppress(Undecided):
                linear, Z = Linearised(game, Z - step, 1e-3), Z - step
                break
            step = step / 3
        else:
            break
    raise Undecided("Newton's method did not converge")
