"""The followers of an `lq-game`, for cvxpy."""

from dataclasses import replace

from lemmalab.theory.families.lq_games.claims import followers as claims
from lemmalab.theory.families.lq_games.claims import game as concepts
from lemmalab.theory.families.lq_games.claims.shared import solvable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.followers import UNIT, facing_steps, follower_quantities, path_distance
from lemmalab.verify.families.lq_games.game import feedback
from lemmalab.verify.families.lq_games.game.multiple_equilibria import solutions
from lemmalab.verify.kernel.evidence import Bracket, Finding
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE
from lemmalab.verify.lq.feedback import stabilising


def _beside_state(player: Regulator, motion: Matrix) -> Regulator:
    """The same problem, with further states that move by themselves and cost nothing."""
    idle = Matrix.zeros(motion.shape[0], player.B.shape[1])
    A, Q = diagonal(player.A, motion), diagonal(player.Q, motion * 0)
    return replace(player, A=A, B=above(player.B, idle), Q=Q, N=above(player.N, idle))


def _in_a_game(view: View) -> Bracket:
    """In open loop, the paths are functions of further states: a constant, or the state of the equilibrium."""
    data, i = view.data, view.data.names.index(view.member(claims.follower))
    found, game, last, x0 = view[solutions[data.solution]], data.game(led=True), data.terminal()[i], data.start()
    player, roles, blind = game.players[i], game.roles, game.players[i].B.T * 0
    if data.solution == concepts.FEEDBACK_LED:
        if data.horizon:
            return path_distance(view, facing_steps(player, roles, i, feedback.backwards(data, led=True)[0]), last, x0)
        return path_distance(view, facing_steps(player, roles, i, [found.K]), found.values[i], x0, repeated=True)
    if data.horizon:
        steps = facing_steps(_beside_state(player, UNIT), roles, i, [beside(blind, -u) for u in found.path])
        return path_distance(view, steps, diagonal(last, UNIT * 0), above(x0, UNIT))
    motion, play, start = found.path
    damped = replace(player, A=player.damped(player.A), B=player.damped(player.B), discount=ONE)
    steps = facing_steps(_beside_state(damped, motion), roles, i, [beside(blind, -play)])
    return path_distance(view, steps, stabilising(view, "tail", steps[0][0]).P, above(x0, start), repeated=True)


def _game_is_led(view: View) -> Finding:
    if view.data.solution not in concepts.STACKELBERG_CONCEPTS or len(view.data.player) < 2:
        return Finding(False, "the case's solution is not Stackelberg, or it has one player")
    return view[solvable]


QUANTITIES = follower_quantities(
    _game_is_led, lambda view: [x for x in view.data.names if x != view.data.leader], _in_a_game
)
