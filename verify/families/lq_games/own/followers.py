"""The followers of a `dynamic-game`, for cvxpy."""

from dataclasses import replace

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.claims import followers as claims
from lemmalab.verify.engine.family import Family
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.followers import UNIT, facing_steps, follower_quantities, path_distance
from lemmalab.verify.kernel.evidence import Bracket, Finding
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.stage_game import Roles
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO


def _in_a_model(solved: Symbol, view: View) -> Bracket:
    """A follower of a `dynamic-game`, in the state (x, 1)."""
    game, stages, i = view[solved].problem, view[solved].solution.stages, int(view.member(claims.follower)) - 1
    roles = Roles.numbered(game.sizes)
    gains = [above(*(beside(each.K, each.k) for each in stage.policies)) for stage in stages]
    start = above(game.initial or Matrix.of([[ONE]] * game.A.shape[0]), UNIT)
    end, value, endless = game.terminals[i], stages[0].values[i], game.timing.horizon is None
    last = affine.bordered(value.P, value.p, ZERO) if endless else affine.bordered(end.Q, end.q, ZERO)
    return path_distance(view, facing_steps(affine.augmented(game, i), roles, i, gains), last, start, repeated=endless)


def with_followers(family: Family, solved: Symbol) -> Family:
    """The record of a `dynamic-game` with a leader and with data, once it has the claim."""

    def is_led(view: View) -> Finding:
        found = view[family.solvable]  # type: ignore[index]
        return found if not found.holds or view[claims.follower.members] else Finding(False, "there is no follower")

    def names(view: View) -> list[str]:
        return [str(k + 1) for k in range(1, len(view[solved].problem.sizes))]

    quantities = (*family.quantities, *follower_quantities(is_led, names, lambda view: _in_a_model(solved, view)))
    return replace(family, claims=(*family.claims, claims.CVXPY_AGREES), quantities=quantities)
