"""Bounds on a program from enclosures in doubles, where exact sums and solves would be slow.

The free variables must have no reduced cost: M z = c. If M M' is regular, z + M'(M M')^-1 (c - M z) meets that exactly.
It is enclosed in doubles, and the bound then holds if every point of the enclosure lies in the cones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import arb, fmpq

from lemmalab.verify.kernel import layout
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.conic import Cone, Constraint, Optimum, Program, Proposal, verified
from lemmalab.verify.kernel.definiteness import is_clearly_definite
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.kernel.scalars import ZERO, Undecided
from lemmalab.verify.kernel.sparse import Sparse, objects, rationals, rounded

_MOST_ENTRIES = 10**7  # of M
_LEAST_ROWS, _DENSE = 8, 32  # of a matrix inequality that is tried in doubles, and places for each of its entries


def _enclosed(floats: np.ndarray) -> Doubles:
    """Contains the rationals that were rounded to these floats."""
    return Doubles(floats, np.abs(floats) * 2.0**-50).widened(0)


def _is_exact(program: Program) -> bool:
    terms = (term for each in program.constraints for term in each.terms.values())
    data = (*program.costs, *(each.constant for each in program.constraints))
    return all(isinstance(term, Sparse) for term in terms) and all(matrix.exact for matrix in data)


def _without_free_variables(program: Program) -> Program:
    free = {i for i, cone in enumerate(program.variables) if cone.kind == "free"}
    costs = [cost * 0 if i in free else cost for i, cost in enumerate(program.costs)]
    constraints = [
        replace(each, terms={i: term for i, term in each.terms.items() if i not in free})
        for each in program.constraints
    ]
    return replace(program, costs=costs, constraints=constraints)


@np.errstate(all="ignore")
def _holds_clearly(constraint: Constraint, point: Sequence[Matrix]) -> bool:
    """True only if a matrix inequality holds. It is tried only if its rows are long, so that exact sums are slow."""
    if constraint.cone.kind != "semidefinite" or constraint.cone.size < _LEAST_ROWS:
        return False
    S = Doubles.of(constraint.constant)
    for i, term in constraint.terms.items():
        if not (isinstance(term, Sparse) and math.prod(term.shape) <= _DENSE * len(term.rows)):
            return False
        table = np.zeros(term.shape)
        table[term.rows, term.columns] = term.floats
        image = _enclosed(table) @ Doubles.of(point[i].reshaped(term.shape[1], 1))
        S += image.arranged(lambda entries: entries.reshape(constraint.cone.shape))
    S += S.T
    return bool(np.isfinite([S.mid, S.rad]).all()) and is_clearly_definite(Arrayed(S.mid, rad=S.rad))


@checker
def at_point(program: Program, point: Sequence[Matrix] | None) -> Optimum:
    """The upper bound that the point proves, if it is feasible."""
    rest = [each for each in program.constraints if point is None or not _holds_clearly(each, point)]
    return verified(replace(program, constraints=rest), Proposal(point))


@checker
def lower_bound(program: Program, multipliers: Sequence[Matrix]) -> fmpq | None:
    """A value that no feasible point is below, or None. Rows and columns of zeros in the multipliers stay zero."""
    if not _is_exact(program):
        return None
    cones, free = program.multiplier_cones, np.flatnonzero(layout.kinds(program.variables) == "free")
    mirror, M = layout.mirrors(cones), layout.whole(program)[0].adjoint.picked(free)
    z = layout.entries(multipliers)[np.maximum(mirror, np.arange(len(mirror)))]
    # One unknown for each entry of a lower triangle, so that the change is symmetric.
    M = Sparse.of(M.shape, (M.rows, np.maximum(M.columns, mirror[M.columns]), M.values))
    residual = layout.entries(program.costs)[free] - M.times(z)
    movable = layout.kinds(cones) == "free"
    for cone, start in zip(cones, layout.starts(cones), strict=False):
        signed = z[start : start + cone.size * cone.shape[1] : cone.shape[1] + (cone.shape[1] > 1)].astype(bool)
        movable[start : start + cone.size * cone.shape[1]] |= (
            np.outer(signed, signed).ravel() if cone.shape[1] > 1 else signed
        )
    M = M.where(movable[M.columns])
    (rows, i), (columns, j) = np.unique(M.rows, return_inverse=True), np.unique(M.columns, return_inverse=True)
    if any(np.delete(residual, rows)) or not 0 < len(rows) * len(columns) <= _MOST_ENTRIES:
        return None
    table = np.zeros((len(rows), len(columns)))
    table[i, j] = rounded(M.values)
    with np.errstate(all="ignore"):
        B, r = _enclosed(table), _enclosed(rounded(residual[rows])[:, None])
        try:
            change = B.inverse() @ r if len(rows) == len(columns) else B.T @ ((B @ B.T).inverse() @ r)
        except Undecided:
            return None
    if not np.isfinite([change.mid, change.rad]).all():
        return None
    z[columns] += objects(map(arb, change.mid.ravel().tolist(), change.rad.ravel().tolist()))
    z[mirror[columns]] = z[columns]
    bound = _without_free_variables(program).dual_value_at(layout.split(cones, z))
    return None if bound is None else arb(bound).lower().fmpq()


@checker
@np.errstate(all="ignore")
def at_vertex(program: Program, point: Sequence[Matrix]) -> Optimum | None:
    """The exact value of a linear program, if the point is a vertex that is optimal and not degenerate; else None.

    Let B have the rows with no slack, and the columns of the variables that are free or not 0. The multipliers of those
    rows solve B'y = c. If they are feasible for the dual, complementary slackness holds. The result's are only near.
    """
    if not (_is_exact(program) and program.is_polyhedral and program.hessian is None and all(X.exact for X in point)):
        return None
    (A, b), x, cones = layout.whole(program), layout.entries(point), program.multiplier_cones
    slack, kinds = A.times(x) + b, layout.kinds(program.variables)
    tight, basic = ~slack.astype(bool), x.astype(bool) | (kinds == "free")
    slacks = map(Cone.holds, (each.cone for each in program.constraints), layout.split(cones, slack))
    if not (all(map(Cone.holds, program.variables, point)) and all(slacks) and 0 < tight.sum() == basic.sum()):
        return None
    table, A = np.zeros((len(x), tight.sum())), A.picked(np.flatnonzero(tight))
    table[A.columns, A.rows] = A.floats
    c = rounded(layout.entries(program.costs))[:, None]
    try:
        y = _enclosed(table[basic]).inverse() @ _enclosed(c[basic])
    except Undecided:
        return None
    reduced, signed = _enclosed(c[~basic]) + -(_enclosed(table[~basic]) @ y), layout.kinds(cones)[tight] != "free"
    if not (np.isfinite([y.mid, y.rad]).all() and (reduced.mid > reduced.rad).all() and (y.mid > y.rad)[signed].all()):
        return None
    near, value = np.full(len(b), ZERO), program.objective_at(point)
    near[tight] = rationals(y.mid.ravel())
    return Optimum(value, value, False, False, Proposal(point, layout.split(cones, near)))
