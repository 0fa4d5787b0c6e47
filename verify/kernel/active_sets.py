"""What an active set proves about a linear or convex quadratic program whose data are balls.

No one point meets an equation for all data within the balls. So the optimality conditions on the active set are
solved in ball arithmetic: if that succeeds, each choice of data has a solution of its own within the result.
"""

from collections.abc import Sequence
from functools import cached_property

from lemmalab.verify.kernel import entries, order, scalars
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, assembled, verified
from lemmalab.verify.kernel.flat import all_constraints, stacked
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import NoValue


class Rows:
    """A polyhedral program as: minimise c'x + x'Hx / 2, where each row of A x + b is 0 if an equation, or else >= 0."""

    def __init__(self, program: Program) -> None:
        self._program, constraints = program, all_constraints(program)
        self.A, self.b = stacked(program, constraints)
        self.is_equation = [each.cone.kind == "zero" for each in constraints for _ in range(each.cone.size)]
        self.c, self.size = above(*program.costs), self.A.shape[1]
        self.H = Matrix.zeros(self.size, self.size) if program.hessian is None else order.symmetrised(program.hessian)

    def multipliers(self, point: Sequence[Matrix], own: Sequence[Matrix]) -> Matrix:
        """Those of all rows: the constraints' own, and then the reduced costs of the signed variables."""
        reduced = zip(self._program.tangent(point).reduced_costs(own), self._program.variables, strict=True)
        return above(Matrix.zeros(0), *own, *(cost for cost, cone in reduced if cone.kind != "free"))

    def conditions(self, active: Sequence[int]) -> tuple[Matrix, Matrix]:
        """(K, r) such that K (x, y) = r says that H x + c = A'y and A x + b = 0, with the active rows alone."""
        A = self.A.picked(rows=active)
        K = above(beside(self.H, -A.T), beside(A, Matrix.zeros(len(active), len(active)))) if active else self.H
        return K, -above(self.c, self.b.picked(rows=active))


class Stationary:
    """The solution of the conditions on an active set. Raises `NoValue` unless they certainly have exactly one."""

    def __init__(self, program: Program, active: Sequence[int]) -> None:
        self._rows, self._active = Rows(program), active
        K, r = self._rows.conditions(active)
        solution, size = entries.of(K.inverse() @ r), self._rows.size
        self.x, self.point = entries.column(solution[:size]), assembled(program.variables, solution[:size])
        self._prices = [y for i, y in zip(active, solution[size:], strict=True) if not self._rows.is_equation[i]]
        self.is_lower_bound = program.is_convex and all(price >= 0 for price in self._prices)

    @cached_property
    def is_feasible(self) -> bool:
        """True only if the point meets the rows that are not active, too."""
        rows = self._rows
        return all(
            i in self._active or (scalars.is_zero(slack) if rows.is_equation[i] else slack >= 0)
            for i, slack in enumerate(entries.of(rows.A @ self.x + rows.b))
        )

    @property
    def is_only_solution(self) -> bool:
        """With positive multipliers, every solution has the same H x and active rows, and K is regular."""
        return self.is_lower_bound and self.is_feasible and all(price > 0 for price in self._prices)


def verified_in_balls(program: Program, proposal: Proposal) -> Optimum:
    """As `conic.verified`, and then from the proposal's active set. The program has no strict constraint."""
    found = verified(program, proposal)
    if proposal.active is None:
        return found
    try:
        stationary = Stationary(program, proposal.active)
    except NoValue:
        return found
    value = program.objective_at(stationary.point)
    lower, upper = value if stationary.is_lower_bound else found.lower, value if stationary.is_feasible else found.upper
    return Optimum(lower, upper, found.infeasible, found.unbounded, proposal)
