"""The leader's cost as a quadratic in its whole plan, against the response of N followers or of the mean field."""

from dataclasses import dataclass

from flint import fmpq

from lemmalab.verify.families.lq_games import stacking
from lemmalab.verify.families.lq_games.mean_field.risk_sensitive import Agents
from lemmalab.verify.families.lq_games.mean_field.schema import StackelbergMeanFieldCase
from lemmalab.verify.families.lq_games.tables import matrix
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import Scalar, Undefined


@dataclass(frozen=True)
class Objective:
    """The cost (v, 1)' form (v, 1), less a variance that the plan v does not change."""

    form: Matrix

    def __call__(self, plan: Matrix) -> Scalar:
        both = above(plan, Matrix.identity(1))
        return (both.T @ self.form @ both).trace()

    def best(self) -> Matrix:
        """The plan that minimises it."""
        curvature = self.form[:-1, :-1]
        require_definite(curvature, "the leader's cost is not strictly convex in its plan")
        return -(curvature.inverse() @ self.form[:-1, -1:])


def objective(data: StackelbergMeanFieldCase, N: int | None) -> Objective:
    """The leader's cost against the followers' equilibrium response.

    Each of N followers accounts for its own weight 1/N in the mean. In the mean-field limit that weight is 0.
    """
    own, lead, T = Agents(data), data.leader, data.horizon
    one, who = Matrix.identity(own.n), f"the {N} followers" if N else "the mean field"
    free, forced = map(shortened, stacking.stacked(own.A, own.B, own.x0, T))
    uncontrolled = shortened(beside(stacking.stacked(own.A, matrix(lead.B), own.x0, T)[1], free))
    constant = Matrix.identity(uncontrolled.shape[1])[-1:, :]

    def each_time(block: Matrix, path: Matrix) -> Matrix:
        return stacking.blockwise([block] * (T + 1), path)

    own_effect, effort = each_time(one - own.Gamma * (fmpq(1, N) if N else 0), forced), stacking.repeated(own.R, T)
    pull = each_time(own.Q, own_effect).T
    require_definite(
        effort + pull @ own_effect, f"a follower's cost is not strictly convex in its own path, among {who}"
    )
    try:
        inverse = (effort + pull @ each_time(one - own.Gamma, forced)).inverse()
    except Undefined:
        raise Undefined(f"the response of {who} to a plan does not exist, or is not unique") from None
    controls = inverse @ (pull @ (above(*[own.eta] * (T + 1)) @ constant - each_time(one - own.Gamma, uncontrolled)))
    error = shortened(uncontrolled + forced @ controls - above(*[matrix(lead.target, own.n)] * (T + 1)) @ constant)
    plan = Matrix.identity(uncontrolled.shape[1])[:-1, :]
    return Objective(
        shortened(error.T @ each_time(matrix(lead.Q), error) + plan.T @ stacking.repeated(matrix(lead.R), T) @ plan)
    )
