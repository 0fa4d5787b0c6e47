"""The leader's problem against the response of N followers or of the mean field, stage by stage."""

from collections.abc import Sequence

from flint import fmpq

from lemmalab.verify.families.lq_games.mean_field.risk_sensitive import Agents
from lemmalab.verify.families.lq_games.mean_field.schema import StackelbergMeanFieldCase
from lemmalab.verify.families.lq_games.tables import matrix
from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.lq import boundary, costate_form
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undefined

_NOT_CONVEX = "the leader's cost is not strictly convex in its plan"


class Leader:
    """Each of N followers accounts for its own weight 1/N in the mean. With no N, in the mean-field limit, it is 0.

    The leader's costs leave out a variance that its plan does not change.
    """

    def __init__(self, data: StackelbergMeanFieldCase, N: int | None) -> None:
        self.data, self.followers, lead = data, Agents(data), data.leader
        self.share, self.who = (fmpq(1, N), f"the {N} followers") if N else (fmpq(0), "the mean field")
        self.B, self.R, Q, n = matrix(lead.B), matrix(lead.R), matrix(lead.Q), self.followers.n
        error = beside(Matrix.identity(n), -matrix(lead.target, n))
        self.Q, self._plainly_convex = error.T @ Q @ error, _is_plainly_convex(Q, self.R)
        if not _is_plainly_convex(self.followers.Q, self.followers.R):
            try:
                self.followers.alone(self.share)
            except Undefined:
                raise Undefined(f"a follower's cost is not strictly convex in its own path, among {self.who}") from None

    def _response(self, plan: Sequence[Matrix] = ()) -> boundary.Eliminated:
        stages, last = Agents(self.data, [self.B @ v for v in plan]).conditions(self.share)
        return boundary.eliminate(
            stages, last, f"the response of {self.who} to a plan does not exist, or is not unique"
        )

    def cost(self, plan: Sequence[Matrix]) -> Scalar:
        """The cost of a plan, against the followers' equilibrium response."""
        states = self._response(plan).path(self.followers.start)[0]
        return sum((x.inner(self.Q @ x) for x in states), ZERO) + sum((v.inner(self.R @ v) for v in plan), ZERO)

    def require_one_response(self) -> None:
        """Raises `Undefined` unless the followers have exactly one response to each plan."""
        self._response()

    def best(self) -> tuple[list[Matrix], Scalar]:
        """The best plan and its cost, provided that each plan has one response.

        They come from the stationary path of the Lagrangian, in the state (z, 1, λ) and the control (v, u, μ). The
        multiplier μ is on the conditions of the followers' control u, and λ+ = A λ + B μ starts at 0.
        """
        own, zeros = self.followers, Matrix.zeros
        (n, m), m0, (each, *_), last = own.B.shape, self.B.shape[1], *own.conditions(self.share)
        Q = above(beside(self.Q, last.T), beside(last, zeros(n, n)))
        R = diagonal(self.R, above(beside(zeros(m, m), own.R), beside(own.R, zeros(m, m))))
        B = diagonal(beside(above(self.B, zeros(1, m0)), each.B), own.B)
        form = costate_form.of_players([Regulator.plain(diagonal(each.A, own.A), B, Q, R)])
        found, start = boundary.eliminate([form] * own.T, Q, _NOT_CONVEX), above(own.start, zeros(n))
        if not self._plainly_convex:
            found.require_minimum(m * own.T, _NOT_CONVEX)
        return [control[:m0, :] for control in found.path(start)[1]], start.inner(found.blocks[0].Pi @ start)


def _is_plainly_convex(Q: Matrix, R: Matrix) -> bool:
    return bool(definite(R)) and order.is_semidefinite(Q)
