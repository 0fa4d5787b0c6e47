"""Atoms that hold a program of their own: perspectives and support functions."""

from collections.abc import Sequence

import numpy as np

from lemmalab.verify.convex.building import UNIT, Builder
from lemmalab.verify.convex.forms import Forms, joined
from lemmalab.verify.convex.system import Side, System
from lemmalab.verify.kernel.conic import Cone
from lemmalab.verify.kernel.layout import places
from lemmalab.verify.numerics.programs import sparse_programs
from lemmalab.verify.numerics.programs.enclosing import ANY_WIDTH


def has_point(system: System) -> bool:
    """True only if the system is feasible. The forms below would give an empty set the directions of its cones."""
    return sparse_programs.optimum(system.program.without_objective, ANY_WIDTH)[0].upper is not None


def _unknowns(model: Builder, first: Forms, cones: Sequence[Cone]) -> Forms:
    """What stands for the constant 1, and then the entries of a new variable in each cone."""
    return joined([first, *(model.new(cone.shape, cone.kind) for cone in cones)])[0]


def _objective(model: Builder, side: Side, rows: Forms) -> Forms:
    """Requires the side's constraints of these rows, and returns the first row."""
    for cone, own in zip(side.cones, places(side.cones), strict=True):
        if cone.kind != "free":
            model.require(cone.kind, rows.at(1 + own))
    return rows.at(np.array(0))


def perspective(model: Builder, f: System, s: Forms, arguments: Sequence[tuple[Forms, Forms]]) -> Forms:
    """If f(x) is the least c'z + d with A z + b in a cone, s f(x / s) is the least c'z + d s with A z + b s in it.

    `arguments` has each variable of f as forms of z, and what is put for it.
    """
    z = _unknowns(model, s, f.variables)
    for own, given in arguments:
        model.require("zero", z.mapped(own.table, own.errors, own.shape) - given)
    return _objective(model, f.primal, z.mapped(f.table, f.errors, f.table.shape[:1]))


def support(model: Builder, region: System, x: Forms, y: Forms) -> Forms:
    """The greatest y'x over a set, by the dual program. The forms x are in the unknowns of `region`, which has no cost.

    Multipliers of the dual give points of the set, or directions in it. So bounds from both sides hold even if there
    is a duality gap, provided that the set has a point.
    """
    dual = region.dual
    multipliers = _unknowns(model, UNIT, [cone.dual for cone in region.cones])
    rows = multipliers.mapped(dual.table, dual.errors, dual.table.shape[:1])
    gains = y.mapped(x.table.adjoint, x.errors.adjoint, rows.shape)
    return -_objective(model, dual, rows - gains)
