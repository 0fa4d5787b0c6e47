"""The backward recursion over a finite number of stages, with the stage game tested at each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.definiteness import definite, require_definite
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles, static_step
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided

Step = tuple[Matrix, Sequence[Matrix]]  # the joint gain and the players' values, at one time


def backwards(game: DynamicGame, terminal: Sequence[Matrix], horizon: int) -> Iterator[Step]:
    """Encloses the gain and the values at t = T - 1, ..., 0. Raises `Undefined` at a stage with no one equilibrium."""
    if len(game.players) == 1:
        yield from _alone(game.players[0], terminal[0], horizon, game.roles.not_convex(0))
        return
    values = terminal
    for time in reversed(range(horizon)):
        pairs = list(zip(game.players, values, strict=True))
        K = static_step([player.stage(P) for player, P in pairs], game.roles, f" at t = {time}")
        if K.exact:
            values = [shortened(player.backup(P, K)) for player, P in pairs]
        else:
            K, values = _centred(pairs, K.midpoint(), game.roles, f" at t = {time}")
        yield K, values


def _centred(pairs: Sequence[tuple[Regulator, Matrix]], centre: Matrix, roles: Roles, when: str) -> Step:
    """The same step for the control v = u + centre x, whose gain D is nearly zero, so that balls swell far less.

    Let G and H be those of v. The value is that of the centre, less H'D + D'H - D'G D. A Nash player's own rows of H
    nearly vanish, so the error of its own gain does not count to first order.
    """
    shifted = [(replace(x, A=x.A - x.B @ centre, Q=x.weight(centre), N=x.N - centre.T @ x.R), P) for x, P in pairs]
    forms = [player.stage(P) for player, P in shifted]
    D, values = static_step(forms, roles, when), []
    for (player, P), (G, H) in zip(shifted, forms, strict=True):
        half = D.T @ (G @ D * fmpq(1, 2) - H)
        values.append(player.Q + player.A.T @ P @ player.A * player.discount + half + half.T)
    return centre + D, values


def _alone(problem: Regulator, P: Matrix, horizon: int, failure: str) -> Iterator[Step]:
    """With one player the step preserves the semidefinite order wherever G is definite, so balls need not swell."""

    def step(P: Matrix) -> Matrix:
        if not definite(problem.stage(P)[0]):
            raise Undecided("a stage's curvature R + B'PB cannot be told from a singular one")
        return problem.backup(P, problem.gain(P))

    values = order.monotone(P, [step] * horizon)
    for time in reversed(range(horizon)):
        G, H = problem.stage(P)
        require_definite(G, f"{failure} at t = {time}: R + B'PB is not positive definite")
        P = next(values)
        yield G.inverse() @ H, [P]
