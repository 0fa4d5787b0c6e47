"""A program as affine forms that know their errors, and the two sides of it: the primal and the dual."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from flint import arb, fmpq, fmpq_mat

from lemmalab.verify.convex.forms import CONSTANT, Affine, Place, Sizes, Values, tables
from lemmalab.verify.convex.rounding import DOUBLE, DUST
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Program
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, exact


def values(parts: Sequence[Matrix], *, direction: bool = False) -> Values:
    """The nonzero entries of a point or of multipliers. At a direction, the constants of forms do not count."""
    entries = {(i, k): entry for i, part in enumerate(parts) for k, entry in enumerate(part.raw.entries()) if entry}
    return entries if direction else {**entries, CONSTANT: ONE}


def sizes(entries: Values) -> Sizes:
    """The absolute values of the entries."""
    return {place: abs(arb(entry)).mid() for place, entry in entries.items()}


@dataclass(frozen=True)
class Side:
    """The primal or the dual constraints: affine forms that lie in `cones`, of variables in the cones `unknowns`."""

    forms: Mapping[Place, Affine]
    cones: Sequence[Cone]
    unknowns: Sequence[Cone]

    def errors_at(self, at: Sizes) -> Sizes:
        """The rounding error of each form that has one, where the unknowns have these sizes."""
        errors = ((place, form.error_at(at)) for place, form in self.forms.items() if form.errors)
        return {place: error for place, error in errors if error > 0}

    @cached_property
    def largest_constant(self) -> arb:
        """The largest absolute value of a form's constant term."""
        return arb(max((abs(form.constant) for form in self.forms.values()), default=ZERO)).mid()


@dataclass(frozen=True)
class System:
    """Minimise the objective, with each variable and each list of forms in its cone. Matrices are read row by row."""

    variables: Sequence[Cone]
    constraints: Sequence[tuple[Cone, Sequence[Affine]]]
    objective: Affine
    precision: float = DOUBLE  # of the coarsest constants
    products: Mapping[tuple[Place, Place], Affine] = field(default_factory=dict)  # of two entries, in the objective

    def _hessian(self) -> Matrix:
        starts = list(accumulate((cone.size for cone in self.variables), initial=0))
        H = fmpq_mat(starts[-1], starts[-1])
        for ((i, k), (j, m)), weight in self.products.items():
            H[starts[i] + k, starts[j] + m] = 2 * weight.constant
        return Matrix(H)

    @cached_property
    def program(self) -> Program:
        """The system as a conic program for the kernel."""
        lengths = [math.prod(cone.shape) for cone in self.variables]
        offset, costs = tables(self.objective, lengths)
        return Program(
            self.variables,
            [
                costs[i].reshaped(*cone.shape) if i in costs else Matrix.zeros(*cone.shape)
                for i, cone in enumerate(self.variables)
            ],
            [
                Constraint(cone, constant.reshaped(*cone.shape), {i: Linear(table) for i, table in terms.items()})
                for cone, forms in self.constraints
                for constant, terms in [tables(forms, lengths)]
            ],
            offset.trace(),
            self._hessian() if self.products else None,
        )

    @cached_property
    def is_linear(self) -> bool:
        """Whether no cone is semidefinite."""
        return all(cone.kind != "semidefinite" for cone in (*self.variables, *self.primal.cones))

    @cached_property
    def is_exact(self) -> bool:
        """Whether no constant may have been rounded."""
        return not any(form.errors for form in (self.objective, *self.primal.forms.values(), *self.products.values()))

    @cached_property
    def primal(self) -> Side:
        """The constraints, as forms of the variables."""
        forms = {(i, k): form for i, (_, forms) in enumerate(self.constraints) for k, form in enumerate(forms)}
        return Side(forms, [cone for cone, _ in self.constraints], self.variables)

    @cached_property
    def dual(self) -> Side:
        """The reduced costs, as forms of the multipliers."""
        forms = {
            (i, row * cone.shape[1] + column): Affine()
            for i, cone in enumerate(self.variables)
            for row, column in cone.places
        }
        for place, cost in self.objective.coefficients.items():
            forms[place].constant = cost
        for multiplier, form in (*self.primal.forms.items(), (CONSTANT, Affine(errors=self.objective.errors))):
            for place, entry in form.coefficients.items():
                forms[place].coefficients[multiplier] = -entry
            for place in form.errors.keys() - {CONSTANT}:
                forms[place].errors[multiplier] = form.errors[place]
        curved = {i for (i, _), _ in self.products}  # such a variable puts no constraint on the multipliers
        return Side(
            forms,
            [cone if i in curved else cone.dual for i, cone in enumerate(self.variables)],
            [cone.dual for cone in self.primal.cones],
        )

    def with_dust(self) -> System:
        """The system with an error on each constant or cost that is tiny beside the others, and may be a rounded zero.

        A constant with no other beside it is set against 1. Several that are all tiny are in small units.
        """

        def doubted(form: Affine, entries: Values, largest: fmpq) -> Affine:
            limit = min(ONE, largest) * exact(DUST)
            dust = {place: 2 * abs(arb(entry)) for place, entry in entries.items() if 0 < abs(entry) <= limit}
            return Affine(form.constant, form.coefficients, {**form.errors, **dust}) if dust else form

        constants = {abs(form.constant) for form in self.primal.forms.values()} - {ZERO}
        largest, costs = max(constants) if len(constants) > 1 else ONE, self.objective.coefficients
        return System(
            self.variables,
            [
                (cone, [doubted(form, {CONSTANT: form.constant}, largest) for form in forms])
                for cone, forms in self.constraints
            ],
            doubted(self.objective, costs, max(map(abs, costs.values()), default=ZERO)),
            self.precision,
            self.products,
        )
