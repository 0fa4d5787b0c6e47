"""Exact solutions of linear and convex quadratic programs: on the face that a solver points to, or else by pivoting."""

from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, assembled, verified
from lemmalab.verify.kernel.flat import stacked
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.numerics.pivoting import lemke

_PIVOT_FIRST = 60  # rows and columns together; up to this, pivoting on short numbers is quicker than HiGHS
_MOST_PIVOTED = 800


def size(program: Program) -> int:
    """The number of variables and constraints together."""
    return sum(cone.size for cone in (*program.variables, *program.multiplier_cones))


@checker
def quick_optimum(program: Program, *, exact_multipliers: bool = True) -> Optimum:
    """As `optimum`, but it gives up where that would turn to pivoting on a program that is not small."""
    tables = (term.table for each in program.constraints for term in each.terms.values())
    if size(program) <= _PIVOT_FIRST // 3 or (
        size(program) <= _PIVOT_FIRST
        and all(entry.height_bits() < 20 for table in tables for entry in table.raw.entries())
    ):
        return verified(program, _pivoted(program))
    if program.hessian is None:
        from lemmalab.verify.numerics.programs import simplex

        found = simplex.optimum(program, exact_multipliers=exact_multipliers)
    else:
        from lemmalab.verify.numerics.programs import quadratic  # it loads cvxpy, which is slow

        found = verified(program, quadratic.solution(program))
    if found.infeasible or found.unbounded or (found.upper is not None and found.lower == found.upper):
        return found
    raise GaveUp("the solver's vertex failed the exact check")


def optimum(program: Program, *, exact_multipliers: bool = True) -> Optimum:
    """The exact value, or a proof that there is none. Multipliers that need not be exact may be near the true ones."""
    try:
        return quick_optimum(program, exact_multipliers=exact_multipliers)
    except GaveUp as error:
        if size(program) > _MOST_PIVOTED:
            raise GaveUp(
                f"{error}, and exact pivoting takes at most {_MOST_PIVOTED} variables and constraints together, "
                f"where there are {size(program)}"
            ) from None
    return verified(program, _pivoted(program))


def _as_differences(kinds: list[str]) -> Matrix:
    """The matrix that makes a vector from nonnegative numbers: a free entry is the difference of two."""
    one = Matrix.identity(len(kinds))
    return beside(one, -one.picked(columns=[i for i, kind in enumerate(kinds) if kind == "free"]))


def _pivoted(program: Program) -> Proposal:
    """The optimality conditions of the primal and the dual are one complementarity problem."""
    cones = program.variables, program.multiplier_cones
    X, Y = (_as_differences([cone.kind for cone in each for _ in cone.places]) for each in cones)
    A, b = stacked(program, program.constraints)
    A, b, cost = Y.T @ A @ X, Y.T @ b, X.T @ above(*program.costs)
    m, n = A.shape

    def conditions(H: Matrix | None) -> Matrix:
        curvature = Matrix.zeros(n, n) if H is None else X.T @ H @ X
        return above(beside(curvature, -A.T), beside(A, Matrix.zeros(m, m)))

    def parts(z: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        x, y = X @ z.picked(rows=range(n)), Y @ z.picked(rows=range(n, n + m))
        return assembled(cones[0], x.raw.entries()), assembled(cones[1], y.raw.entries())

    found = lemke(conditions(program.curvature), above(cost, b))
    if found.solved:
        return Proposal(*parts(found.z))
    feasible = lemke(conditions(None), above(cost * 0, b))
    if feasible.solved:
        return Proposal(point=parts(feasible.z)[0], ray=parts(found.z)[0])
    return Proposal(conflict=parts(feasible.z)[1])
