"""A linear or quadratic program whose data may be balls: its centre is solved exactly, and gives the active set."""

from dataclasses import replace

from lemmalab.verify.kernel import entries, subspaces
from lemmalab.verify.kernel.active_sets import Rows, verified_in_balls
from lemmalab.verify.kernel.conic import Linear, Optimum, Program
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.sparse import Sparse
from lemmalab.verify.numerics.programs import vertices


def centre(program: Program) -> Program:
    """The exact program at the midpoints of the data."""
    middle = Matrix.rational_midpoint
    constraints = [
        replace(each, constant=middle(each.constant), terms={i: Linear(middle(T.table)) for i, T in each.terms.items()})
        for each in program.constraints
    ]
    hessian = None if program.hessian is None else middle(program.hessian)
    return Program(program.variables, list(map(middle, program.costs)), constraints, hessian=hessian)


def _is_exact(program: Program) -> bool:
    tables = (
        term.table for each in program.constraints for term in each.terms.values() if not isinstance(term, Sparse)
    )
    data = (*program.costs, *(each.constant for each in program.constraints), *tables, program.hessian)
    return all(matrix is None or matrix.exact for matrix in data)


def optimum(program: Program) -> Optimum:
    """Independent rows are taken as active: equations, then rows with a multiplier, then other rows with no slack."""
    if _is_exact(program):
        return vertices.optimum(program)
    exact = centre(program)
    proof, rows = vertices.optimum(exact).proof, Rows(exact)
    if proof.point is not None and proof.multipliers is not None:
        prices = entries.of(rows.multipliers(proof.point, proof.multipliers))
        tight = [i for i, slack in enumerate(entries.of(rows.A @ above(*proof.point) + rows.b)) if slack == 0]
        tight.sort(key=lambda i: (not rows.is_equation[i], prices[i] == 0))
        proof = replace(proof, active=[tight[k] for k in subspaces.independent_columns(rows.A.picked(rows=tight).T)])
    return verified_in_balls(program, proof)
