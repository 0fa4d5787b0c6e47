"""A follower of a `stackelberg-mfg`, for cvxpy."""

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims.shared import solvable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.families.lq_games.followers import UNIT, follower_quantities, path_distance
from lemmalab.verify.families.lq_games.mean_field.solution import limit
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO

_MOST_STEPS = 12  # after which the follower's value is that of the solution


def _in_a_mean_field(view: View) -> Bracket:
    """One follower against the leader's plan and the mean field, in the state (x, 1)."""
    A, B, Q, R, n = *(view[each] for each in (model.A, model.B, model.Q, model.R)), len(view.data.A)
    drifts = tables.matrix(view.data.leader.B) @ view[model.plan].T
    targets = view[model.Gamma] @ view[model.mean_field].T

    def weight(time: int) -> Matrix:
        miss = beside(Matrix.identity(n), -targets.picked(None, [time]) - view[model.eta])
        return miss.T @ Q @ miss

    def stage(time: int) -> Regulator:
        motion = above(beside(A, drifts.picked(None, [time])), Matrix.of([[ZERO] * n + [ONE]]))
        return Regulator.plain(motion, above(B, B[:1, :] * 0), weight(time), R)

    policy = view[limit].equilibrium.policy
    steps = [(stage(time), K) for time, K in enumerate(policy.gains[:_MOST_STEPS])]
    last = policy.tilted[len(steps) - 1] if policy.gains[_MOST_STEPS:] else weight(len(steps))
    return path_distance(view, steps, last, above(view[model.x0], UNIT))


QUANTITIES = follower_quantities(solvable, lambda _: ["a follower"], _in_a_mean_field)
