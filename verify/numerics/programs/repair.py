"""Moving a solver's values onto the equations that they must meet exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from flint import fmpq

from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.conic import Cone, Program, Proposal, assembled, coordinates
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.flat import spreading, stacked
from lemmalab.verify.kernel.matrix import Matrix, above, diagonal
from lemmalab.verify.kernel.scalars import as_fraction
from lemmalab.verify.numerics.programs.frames import power_of_four

_DENOMINATORS = (10**2, 10**4)


class _Equations:
    """A x + b = 0."""

    def __init__(self, A: Matrix, b: Matrix) -> None:
        self.A, self.b = A, b
        self.sparse_first = np.argsort((A.floats != 0).sum(axis=0), kind="stable").tolist()

    @cached_property
    def _least_change(self) -> Matrix:
        return Matrix.point(np.linalg.pinv(self.A.floats))

    def met(self, x: Matrix) -> Matrix:
        """Small changes of all entries leave a tiny residual, which an exact change of a few then removes."""
        if (self.A @ x + self.b).is_zero:
            return x
        for _ in range(2):
            x -= Matrix.point((self._least_change @ (self.A @ x + self.b)).floats).rational_midpoint()
        change = subspaces.solution(self.A.picked(columns=self.sparse_first), self.A @ x + self.b)
        return x if change is None else x - subspaces.placed(change, self.sparse_first, x.shape[0])


class Repair:
    """A point must meet the program's equations, and multipliers must leave no reduced cost on a free variable."""

    def __init__(self, program: Program) -> None:
        self.program = program
        equations = [each for each in program.constraints if each.cone.kind == "zero"]
        self.primal = _Equations(*stacked(program, equations)) if equations else None
        kinds = [cone.kind for cone in program.variables for _ in cone.places]
        self.dual = None
        if "free" in kinds and program.constraints:
            A = stacked(program, program.constraints)[0].picked(
                columns=[k for k, kind in enumerate(kinds) if kind == "free"]
            )
            cost = above(
                *(cost for cone, cost in zip(program.variables, program.costs, strict=True) if cone.kind == "free")
            )
            self.dual = _Equations(A.T @ diagonal(*map(spreading, program.multiplier_cones)), -cost)

    def __call__(self, proposal: Proposal) -> Proposal:
        def moved(
            equations: _Equations | None, cones: Sequence[Cone], values: Sequence[Matrix] | None
        ) -> Sequence[Matrix] | None:
            if equations is None or values is None:
                return values
            return assembled(cones, equations.met(column(coordinates(cones, values))).raw.entries())

        return replace(
            proposal,
            point=moved(self.primal, self.program.variables, proposal.point),
            multipliers=moved(self.dual, self.program.multiplier_cones, proposal.multipliers),
        )


def roundings(program: Program, proposal: Proposal) -> Iterator[Proposal]:
    """The proposal with nearby simple fractions. Only these can pass where no point is strictly feasible."""

    def rounded(cones: Sequence[Cone], values: Sequence[Matrix] | None, denominator: int) -> list[Matrix]:
        entries = coordinates(cones, values or ())
        unit = min(power_of_four(max(map(abs, entries), default=fmpq(1))), fmpq(1))
        near = (as_fraction(x).limit_denominator(denominator) for x in (entry / unit for entry in entries))
        return assembled(cones, [scalars.exact(entry) * unit for entry in near])

    for denominator in _DENOMINATORS:
        yield Proposal(
            rounded(program.variables, proposal.point, denominator),
            rounded(program.multiplier_cones, proposal.multipliers, denominator),
        )
