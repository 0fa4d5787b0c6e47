"""Floating-point solutions, from cvxpy."""

import warnings
from typing import Any

import cvxpy
import numpy as np
import scipy.sparse

from lemmalab.verify.kernel.conic import Cone, Map, Program, Proposal, assembled
from lemmalab.verify.kernel.flat import all_constraints, spreading
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, exact
from lemmalab.verify.kernel.sparse import Sparse
from lemmalab.verify.numerics.programs.conversion import in_floats
from lemmalab.verify.numerics.programs.precisions import Doubles

_CLARABEL = {"tol_feas": 1e-10, "tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "chordal_decomposition_enable": False}


def _centre(cone: Cone) -> Any:
    return np.eye(cone.size).ravel() if cone.kind == "semidefinite" else np.full(cone.size, float(cone.kind != "zero"))


def _table(term: Map, variable: Cone) -> Any:
    if isinstance(term, Sparse) and variable.kind != "semidefinite":
        return in_floats(term)
    return Doubles().table(term, variable)


def solution(program: Program, margin: float = 0) -> Proposal:
    """HiGHS's vertex of a linear program, or Clarabel's solution of any other. The status is not believed.

    With a margin, the slacks and the multipliers are both kept that far inside their cones. They are then still inside
    after the solver's own errors, at a cost to both bounds of about the margin times their traces.
    """
    constraints, starts = all_constraints(program), np.cumsum([0, *(len(cone.places) for cone in program.variables)])
    x, groups = cvxpy.Variable(starts[-1]), dict[Cone, list[int]]()
    cost = np.concatenate(
        [
            each.floats.ravel() @ spreading(cone).floats if cone.kind == "semidefinite" else each.floats.ravel()
            for each, cone in zip(program.costs, program.variables, strict=True)
        ]
    )
    for position, constraint in enumerate(constraints):
        groups.setdefault(constraint.cone, []).append(position)
    batches = []
    for cone, positions in groups.items():
        centre, entries = _centre(cone), [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for k, position in enumerate(positions):
            for i, term in constraints[position].terms.items():
                block = scipy.sparse.coo_array(_table(term, program.variables[i]))
                entries.append((block.data, block.row + k * len(centre), block.col + starts[i]))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        A = scipy.sparse.csr_array((values, (rows, columns)), shape=(len(positions) * len(centre), starts[-1]))
        b = np.concatenate([constraints[position].constant.floats.ravel() - margin * centre for position in positions])
        cost = cost - margin * (np.tile(centre, len(positions)) @ A)
        if not all(np.isfinite(each).all() for each in (values, b, cost)):
            raise GaveUp("the data are beyond the range of floating point")
        # One constraint for all cones of a size: cvxpy takes milliseconds over each constraint.
        slack = A @ x + b
        if cone.kind == "semidefinite":
            batches.append(cvxpy.reshape(slack, (len(positions), *cone.shape), order="C") >> 0)
        else:
            batches.append(cvxpy.Zero(-slack) if cone.kind == "zero" else slack >= 0)
    objective = cost @ x
    if program.curvature is not None:
        H = in_floats(Sparse.dense(program.curvature.rational_midpoint()))
        objective += cvxpy.quad_form(x, H / 2, assume_PSD=True)
    _solve(cvxpy.Problem(cvxpy.Minimize(objective), batches), linear=program.is_polyhedral and program.hessian is None)
    multipliers = {
        position: Matrix.point((Z + margin * _centre(cone)).reshape(cone.shape)).rational_midpoint()
        for (cone, positions), batch in zip(groups.items(), batches, strict=True)
        for position, Z in zip(positions, np.reshape(batch.dual_value, (len(positions), -1)), strict=True)
    }
    own = [multipliers[k].raw[place] for k, each in enumerate(program.constraints) for place in each.cone.places]
    return Proposal(assembled(program.variables, list(map(exact, x.value))), assembled(program.multiplier_cones, own))


def _solve(problem: Any, *, linear: bool) -> None:
    options = {"solver": "HIGHS"} if linear else {"solver": "CLARABEL", "accept_unknown": True, **_CLARABEL}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about accuracy, which the kernel judges
        try:
            problem.solve(canon_backend="SCIPY", **options)
        except BaseException as error:
            # A panic in Clarabel arrives as a class that cannot be imported, and that is no `Exception`.
            if not isinstance(error, cvxpy.SolverError) and type(error).__name__ != "PanicException":
                raise
            raise GaveUp(f"the solver {options['solver']} failed") from None
    values = [problem.variables()[0].value, *(constraint.dual_value for constraint in problem.constraints)]
    if not all(value is not None and np.isfinite(value).all() for value in values):
        raise GaveUp(f"the solver {options['solver']} found no solution")
