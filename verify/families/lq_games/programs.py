"""Semidefinite programs with one matrix inequality, as a second route to a Riccati solution."""

from collections.abc import Iterator, Sequence

from flint import fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import entries, scalars
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Program
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import GaveUp, Scalar

MOST_STATES = 10


def symmetric_basis(size: int) -> Iterator[Matrix]:
    """One matrix for each entry of a lower triangle."""
    if size > MOST_STATES:
        raise GaveUp(f"the semidefinite program is only solved for up to {MOST_STATES} states")
    cone = Cone("semidefinite", size)
    return map(cone.assembled, Matrix.identity(len(cone.places)).rows)


def distance(
    view: View, constant: Matrix, unknowns: Sequence[tuple[Matrix, Scalar]], claimed: Scalar, unit: Scalar
) -> Scalar:
    """The distance, over `unit`, of `claimed` from min sum x_j cost_j subject to constant + sum x_j term_j >= 0.

    A small distance needs both the primal and the dual bound. One bound alone can only show that the distance is large.
    """
    from lemmalab.verify.engine.programs import optimum
    from lemmalab.verify.numerics.programs.enclosing import Goal

    size = constant.shape[0]
    table = beside(*(term.reshaped(size * size, 1) for term, _ in unknowns))
    inequality = Constraint(Cone("semidefinite", size), constant, {0: Linear(table)})
    program = Program([Cone("free", len(unknowns))], [entries.column(cost for _, cost in unknowns)], [inequality])
    unit = scalars.upper(unit) if unit > 0 else scalars.ONE
    near = (unit if isinstance(unit, fmpq) else unit.fmpq()) / 10**6
    found = optimum(view, "program", program, Goal(fmpq(0), near))
    if found.lower is not None and found.upper is not None and found.upper - found.lower < 5 * near:
        return abs(scalars.hull(found.lower, found.upper) - claimed) / unit
    if found.lower is not None and found.lower - claimed > 10 * near:
        return (found.lower - claimed) / unit
    if found.upper is not None and claimed - found.upper > 10 * near:
        return (claimed - found.upper) / unit
    raise GaveUp("the semidefinite program was not solved accurately enough to compare; rescale the data")
