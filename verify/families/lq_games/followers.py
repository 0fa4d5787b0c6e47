"""A follower's best path against the others' policies or paths, as a quadratic program for cvxpy."""

from collections.abc import Callable, Sequence
from typing import Any

from lemmalab.theory.families.lq_games.claims import followers as claims
from lemmalab.verify.engine.cross_check import BestResponse, disagreement
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import provided
from lemmalab.verify.families.lq_games.optimal_control import best_against
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE

_MOST_STAGES, _MOST_CONTROLS = 10, 200
_MOST_GROWTH = 100  # of the uncontrolled state over those stages, past which floats solve the program poorly
UNIT = Matrix.identity(1)
Step = tuple[Regulator, Matrix]  # the follower's problem at one stage, and the gain of its reaction


def path_distance(view: View, steps: Sequence[Step], last: Matrix, start: Matrix, *, repeated: bool = False) -> Bracket:
    """`last` is the terminal cost. If the one step is `repeated` for ever, it is the least cost from any stage on."""
    steps, m = list(steps) * (_MOST_STAGES if repeated else 1), steps[0][0].B.shape[1]
    count, growth = 1, steps[0][0].A
    while count < min(len(steps), _MOST_STAGES, _MOST_CONTROLS // m):
        if not (growth := steps[count][0].A @ growth).stretch < _MOST_GROWTH:
            break
        count += 1
    if steps[count:] and not repeated:
        last = best_against([problem for problem, _ in steps[count:]], last, "the follower")[0]
    # The state is a matrix on (all controls, 1), and the cost a form in them.
    one, reached, reaction = Matrix.identity(count * m + 1), start, []
    state, form = start @ one[-1:, :], one * 0
    for time, (problem, K) in enumerate(steps[:count]):
        both = above(state, control := one[time * m : (time + 1) * m, :])
        form += both.T @ problem.weights @ both * problem.discount**time
        reaction.append(-K @ reached)
        state, reached = problem.A @ state + problem.B @ control, problem.A @ reached + problem.B @ reaction[-1]
    form += state.T @ last @ state * steps[0][0].discount ** count
    program = BestResponse(form[:-1, :-1] * 2, form[:-1, -1:] * 2, Matrix.zeros(0, count * m), Matrix.zeros(0))
    return disagreement(view, program, above(*reaction) * view[claims.share])


def facing_steps(player: Regulator, roles: Roles, i: int, gains: Sequence[Matrix]) -> list[Step]:
    """Player i's problem and gain under each joint gain."""
    game = DynamicGame([player] * len(roles.names), roles)
    return [(game.facing(i, K), K.picked(roles.blocks[i])) for K in gains]


def follower_quantities(
    is_led: Any, names: Callable[[View], Any], distance: Callable[[View], Bracket]
) -> tuple[Quantity, ...]:
    """All that the claim reads, from a model's rules for its hypothesis, its followers and its observed side."""
    return (
        Quantity(claims.is_led, is_led),
        Quantity(claims.follower.members, names),
        Quantity(claims.share, lambda _: ONE),
        Quantity(claims.distance, provided(claims.is_led, distance), id="follower"),
    )
