"""A program in the coordinates of its variables."""

from collections.abc import Sequence
from functools import cache

from flint import fmpq_mat

from lemmalab.verify.kernel.conic import Cone, Congruence, Constraint, Linear, Program
from lemmalab.verify.kernel.matrix import Matrix, above, beside


@cache
def spreading(cone: Cone) -> Matrix:
    """The matrix that takes a member's coordinates to its entries, read row by row."""
    rows, columns = cone.shape
    table = fmpq_mat(rows * columns, len(cone.places))
    for k, (i, j) in enumerate(cone.places):
        table[i * columns + j, k] = 1
        if columns > 1:
            table[j * columns + i, k] = 1
    return Matrix(table)


def all_constraints(program: Program) -> list[Constraint]:
    """The program's own, and then one for each variable that is not free."""
    signs = [
        Constraint(
            cone,
            Matrix.zeros(*cone.shape),
            {i: (Congruence if cone.kind == "semidefinite" else Linear)(Matrix.identity(cone.size))},
        )
        for i, cone in enumerate(program.variables)
        if cone.kind != "free"
    ]
    return [*program.constraints, *signs]


def stacked(program: Program, constraints: Sequence[Constraint]) -> tuple[Matrix, Matrix]:
    """(A, b), such that A x + b lists the entries of these constraints, where x is the coordinates of all variables."""
    heights = [each.cone.shape[0] * each.cone.shape[1] for each in constraints]
    rows = [
        beside(
            *(
                each.terms[i].table @ spreading(cone) if i in each.terms else Matrix.zeros(height, len(cone.places))
                for i, cone in enumerate(program.variables)
            )
        )
        for each, height in zip(constraints, heights, strict=True)
    ]
    if not rows:
        return Matrix.zeros(0, sum(len(cone.places) for cone in program.variables)), Matrix.zeros(0)
    return above(*rows), above(*(each.constant.reshaped(h, 1) for each, h in zip(constraints, heights, strict=True)))
