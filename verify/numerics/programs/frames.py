"""Changes of coordinates that bring a program's solution to the size of 1, where floating point is accurate."""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb, fmpq

from lemmalab.verify.kernel.conic import Cone, Congruence, Constraint, Linear, Map, Program, Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, Scalar


def power_of_four(size: Scalar) -> fmpq:
    """A power of four near the size, or 1 for a size of zero."""
    mantissa, exponent = arb(size).abs_upper().man_exp()
    return fmpq(4) ** int((exponent + mantissa.bit_length()) // 2) if mantissa else ONE


def scaling(cone: Cone, factor: fmpq) -> Map:
    """Multiplication of a cone's members by a power of four."""
    one = Matrix.identity(cone.size)
    return (
        Congruence(one * fmpq(factor.p.isqrt(), factor.q.isqrt()))
        if cone.kind == "semidefinite"
        else Linear(one * factor)
    )


def _multiple(frame: Map) -> fmpq | None:
    """The number that the map multiplies by, if that is all it does. Its table is then not needed."""
    matrix = frame.factor if isinstance(frame, Congruence) else frame.table
    if not matrix.exact or matrix.raw != Matrix.identity(matrix.shape[0]).raw * matrix.raw[0, 0]:
        return None
    return frame.sign * matrix.raw[0, 0] ** 2 if isinstance(frame, Congruence) else matrix.raw[0, 0]


def _composed(outer: Map, term: Map, inner: Map) -> Map:
    if isinstance(outer, Congruence) and isinstance(term, Congruence) and isinstance(inner, Congruence):
        return Congruence(outer.factor @ term.factor @ inner.factor, term.sign)
    if (left := _multiple(outer)) and (right := _multiple(inner)):
        return Linear(term.table * (left * right))
    return Linear(outer.table @ term.table @ inner.table)


@dataclass(frozen=True)
class Frames:
    """Each variable is its map of a new one, and each constraint is mapped by its own. The maps must keep the cones."""

    variables: Sequence[Map]
    constraints: Sequence[Map]

    def applied(self, program: Program) -> tuple[Program, fmpq]:
        """The program in the new variables, and the unit that its objective is counted in."""
        costs = [T.adjoint(cost, cost.shape) for T, cost in zip(self.variables, program.costs, strict=True)]
        unit = power_of_four(max(arb(cost.size) for cost in costs) / 2)
        constraints = [
            Constraint(
                each.cone,
                U(each.constant, each.cone.shape),
                {i: _composed(U, term, self.variables[i]) for i, term in each.terms.items()},
            )
            for U, each in zip(self.constraints, program.constraints, strict=True)
        ]
        return Program(
            program.variables, [cost * (1 / unit) for cost in costs], constraints, program.offset / unit
        ), unit

    def restored(self, proposal: Proposal, unit: fmpq) -> Proposal:
        """A proposal in the old variables."""
        return Proposal(
            [T(X, X.shape) for T, X in zip(self.variables, proposal.point or (), strict=True)],
            [U.adjoint(Z, Z.shape) * unit for U, Z in zip(self.constraints, proposal.multipliers or (), strict=True)],
        )


def plain_frames(program: Program) -> Frames:
    """One factor for each constraint and one for all variables, such that coefficients and constants are near 1."""

    def size(term: Map) -> arb:
        return arb(term.factor.stretch) ** 2 if isinstance(term, Congruence) else arb(term.table.stretch)

    slopes = [
        power_of_four(max((size(term).mid() for term in each.terms.values()), default=arb(1)) / 2)
        for each in program.constraints
    ]
    reaches = (arb(each.constant.size / slope).mid() for each, slope in zip(program.constraints, slopes, strict=True))
    reach = power_of_four(max(reaches, default=arb(1)) / 2)
    return Frames(
        [scaling(cone, reach) for cone in program.variables],
        [scaling(each.cone, 1 / (slope * reach)) for each, slope in zip(program.constraints, slopes, strict=True)],
    )
