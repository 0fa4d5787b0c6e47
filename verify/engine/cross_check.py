"""A best response as cvxpy finds it, enclosed, and set against the reaction that a model gives."""

from dataclasses import dataclass

from flint import arb, fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import entries, order, scalars
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Program
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided
from lemmalab.verify.numerics.programs.frames import power_of_four

_INACCURATE = "cvxpy did not solve the best response accurately enough to compare; rescale the data"


@dataclass(frozen=True)
class BestResponse:
    """Minimise x'H x / 2 + g'x subject to the exact constraints C x <= d.

    H is positive definite. If it is None, the constraints must keep each entry of x within [0, 1].
    """

    H: Matrix | None
    g: Matrix
    C: Matrix
    d: Matrix

    @property
    def program(self) -> Program:
        """The same problem, as the solvers take it."""
        rows = [Constraint(Cone("nonnegative", self.C.shape[0]), self.d, {0: Linear(-self.C)})]
        return Program([Cone("free", self.g.shape[0])], [self.g], rows if self.C.shape[0] else [], hessian=self.H)

    def dual_value(self, prices: Matrix) -> Scalar:
        """The least value of the Lagrangian. For prices that are not negative, no feasible point costs less."""
        slope, paid = self.g + self.C.T @ prices, self.d.inner(prices)
        if self.H is None:
            return sum((scalars.minimum(entry, ZERO) for entry in entries.of(slope)), -paid)
        return -paid - slope.inner(self.H.inverse() @ slope) / 2

    def size(self, x: Matrix) -> Scalar:
        """The largest cost of a linear program; or else x'H x + g'H^-1 g, which bounds both terms at x."""
        if self.H is None:
            return scalars.maximum(*map(abs, entries.of(self.g)))
        return x.inner(self.H @ x) + self.g.inner(self.H.inverse() @ self.g)


def _proposal(problem: BestResponse, unit: Scalar) -> Matrix:
    """The point and the multipliers that cvxpy finds for the problem in units of size 1."""
    from lemmalab.verify.numerics.programs import balls, floating

    (rows, size), H = problem.C.shape, problem.H
    reaches = (ONE if H is None else power_of_four(arb(unit / H.raw[j, j]).sqrt()) for j in range(size))
    X, unit = entries.diagonal(reaches), power_of_four(unit)
    C = problem.C @ X
    Y = entries.diagonal(1 / power_of_four(max(map(abs, row))) for row in C.rows) if rows else Matrix.zeros(0, 0)
    scaled = BestResponse(H and X @ H @ X * (1 / unit), X @ problem.g * (1 / unit), Y @ C, Y @ problem.d)
    found = floating.solution(scaled.program)
    assert found.point is not None
    x = found.point[0]
    if not all(each.holds_at([x]) for each in scaled.program.constraints):
        nearest = balls.optimum(BestResponse(Matrix.identity(size), -x, scaled.C, scaled.d).program).proof.point
        if nearest is None:
            raise GaveUp("the follower has no action that meets its constraints")
        x = nearest[0]
    return above(X @ x, *(Y @ prices * unit for prices in found.multipliers or ()))


def disagreement(view: View, problem: BestResponse, reaction: Matrix) -> Bracket:
    """Bounds the distance of the reaction's cost from the least cost, relative to the size of the objective.

    The least cost lies between the cost of cvxpy's point and the dual value of its multipliers. So a small distance
    needs an accurate solution, and a poor one cannot make the distance seem large.
    """
    if problem.H is not None and not order.is_definite(problem.H):
        raise Undecided("the follower's cost is not shown to be strictly convex")
    (rows, size), scale = problem.C.shape, problem.size(reaction)
    unit = scale if scale > 0 else ONE

    def check(found: Matrix) -> Bracket:
        if found.shape != (size + rows, 1) or not found.exact:
            raise Undecided("a stored solution does not fit its program")
        prices = Matrix.of([[max(price, fmpq(0))] for price in entries.of(found)]).picked(range(size, size + rows))
        upper, cost = problem.program.value_at([found.picked(range(size))]), problem.program.objective_at([reaction])
        if upper is None:
            raise Undecided("a stored solution breaks the constraints")
        least, most = (cost - upper) / unit, (cost - problem.dual_value(prices)) / unit
        ends = scalars.maximum(least, -most, ZERO), scalars.maximum(most, -least)
        return Bracket(scalars.lower(ends[0]), scalars.upper(ends[1]), _INACCURATE)

    return view.checked("cvxpy", lambda: _proposal(problem, unit), check)
