"""A lower bound from multipliers that meet the dual's equations only nearly, with no exact solve.

The free variables must have no reduced cost: M z = c. If M M' is regular, z + M'(M M')^-1 (c - M z) meets that exactly.
It is enclosed in doubles, and the bound then holds if every point of the enclosure lies in the cones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import arb, fmpq

from lemmalab.verify.kernel import layout
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.conic import Program
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided
from lemmalab.verify.kernel.sparse import Sparse, objects, rounded

_MOST_ENTRIES = 10**7  # of M


def _enclosed(floats: np.ndarray) -> Doubles:
    """Contains the rationals that were rounded to these floats."""
    return Doubles(floats, np.abs(floats) * 2.0**-50).widened(0)


def _without_free_variables(program: Program) -> Program:
    free = {i for i, cone in enumerate(program.variables) if cone.kind == "free"}
    costs = [cost * 0 if i in free else cost for i, cost in enumerate(program.costs)]
    constraints = [
        replace(each, terms={i: term for i, term in each.terms.items() if i not in free})
        for each in program.constraints
    ]
    return replace(program, costs=costs, constraints=constraints)


@checker
def lower_bound(program: Program, multipliers: Sequence[Matrix]) -> fmpq | None:
    """A value that no feasible point is below, or None. Rows and columns of zeros in the multipliers stay zero."""
    terms = [term for each in program.constraints for term in each.terms.values()]
    if not (all(isinstance(term, Sparse) for term in terms) and all(cost.exact for cost in program.costs)):
        return None
    cones, free = program.multiplier_cones, np.flatnonzero(layout.kinds(program.variables) == "free")
    mirror, M = layout.mirrors(cones), layout.whole(program)[0].adjoint.picked(free)
    z = layout.entries(multipliers)[np.maximum(mirror, np.arange(len(mirror)))]
    residual = layout.entries(program.costs)[free] - M.times(z)
    movable = layout.kinds(cones) == "free"
    for cone, start in zip(cones, layout.starts(cones), strict=False):
        signed = z[start : start + cone.size * cone.shape[1] : cone.shape[1] + (cone.shape[1] > 1)].astype(bool)
        movable[start : start + cone.size * cone.shape[1]] |= (
            np.outer(signed, signed).ravel() if cone.shape[1] > 1 else signed
        )
    # One unknown for each movable entry of a lower triangle, so that the change is symmetric.
    M = M.where(movable[M.columns])
    M = Sparse.of(M.shape, (M.rows, np.maximum(M.columns, mirror[M.columns]), M.values))
    (rows, i), (columns, j) = np.unique(M.rows, return_inverse=True), np.unique(M.columns, return_inverse=True)
    if any(np.delete(residual, rows)) or not 0 < len(rows) * len(columns) <= _MOST_ENTRIES:
        return None
    table = np.zeros((len(rows), len(columns)))
    table[i, j] = rounded(M.values)
    with np.errstate(all="ignore"):
        B = _enclosed(table)
        try:
            weights = (B @ B.arranged(np.transpose)).inverse() @ _enclosed(rounded(residual[rows])[:, None])
        except Undecided:
            return None
        change = B.arranged(np.transpose) @ weights
    if not np.isfinite([change.mid, change.rad]).all():
        return None
    z[columns] += objects(map(arb, change.mid.ravel().tolist(), change.rad.ravel().tolist()))
    z[mirror[columns]] = z[columns]
    bound = _without_free_variables(program).dual_value_at(layout.split(cones, z))
    return None if bound is None else arb(bound).lower().fmpq()
