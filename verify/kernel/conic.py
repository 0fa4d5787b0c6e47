"""Linear, convex quadratic and semidefinite programs, and what a solver's proposal proves about one.

A program minimises offset + sum <cost_i, X_i>, where each variable X_i lies in its cone, and so does each constraint's
constant + sum term_i(X_i). A feasible point bounds the value from above. Multipliers bound it from below, by weak
duality. Nothing else is assumed: neither a strictly feasible point, nor that the optimum is attained.

The objective may also have a term x'Hx / 2 in the coordinates x of all variables, if no cone is semidefinite. It then
lies above its tangent at the feasible point, and the multipliers bound that tangent.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from flint import fmpq

from lemmalab.verify.kernel import batches, order, scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Matrix, above, kronecker
from lemmalab.verify.kernel.scalars import ZERO, Scalar
from lemmalab.verify.kernel.sparse import Sparse

Kind = Literal["free", "zero", "nonnegative", "semidefinite"]
_DUAL: Mapping[Kind, Kind] = {"free": "zero", "zero": "free"}
_IN_DOUBLES = 8  # rows, from which that is the quicker test


@checker
def _is_semidefinite(S: Matrix) -> bool:
    """A large matrix is tried in doubles first. If D S D - t I - L L' has row sums below t, then S is definite.

    A matrix that is far from semidefinite in doubles is given up.
    """
    if S.shape[0] >= _IN_DOUBLES and not S.floats.diagonal().all():
        kept = [i for i, row in enumerate(S.rows) if not all(map(scalars.is_zero, row))]
        S = S.picked(kept, kept)
    if S.shape[0] >= _IN_DOUBLES and (S.floats.diagonal() > 0).all():
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            D = Doubles.point(np.diag(S.floats.diagonal() ** -0.5))
            scaled = D @ Doubles.of(S) @ D
            least, one = np.linalg.eigvalsh(scaled.mid)[0], np.eye(S.shape[0])
            if least < -1e-9:
                return False
            L = np.linalg.cholesky(scaled.mid - least / 2 * one)
            rest = scaled + Doubles.point(-least / 2 * one) + Doubles.point(-L) @ Doubles.point(L.T)
            if rest.row_sums < least / 2:
                return True
    return not S.shape[0] or order.is_semidefinite(S)


@dataclass(frozen=True)
class Cone:
    """Vectors of a length, or symmetric matrices of a size."""

    kind: Kind
    size: int

    @cached_property
    def shape(self) -> tuple[int, int]:
        """That of a member."""
        return self.size, self.size if self.kind == "semidefinite" else 1

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The entries that are a member's coordinates: all of a vector, and the lower triangle of a matrix."""
        return [(i, j) for i in range(self.size) for j in range(i + 1 if self.kind == "semidefinite" else 1)]

    @property
    def dual(self) -> Cone:
        """All Z with <Z, X> >= 0 for every member X."""
        return Cone(_DUAL.get(self.kind, self.kind), self.size)

    def holds(self, value: Matrix) -> bool:
        """True only if the vector, or the matrix's symmetric part, is a member."""
        if self.kind == "semidefinite" and self.size == 2:
            a, b, c, d = value.raw.entries()
            if a > 0 and 4 * a * d > (b + c) * (b + c):
                return True
        if self.kind == "semidefinite":
            return _is_semidefinite(value if value.exact and value.raw == value.T.raw else order.symmetrised(value))
        if self.kind == "zero":
            return all(map(scalars.is_zero, value.raw.entries()))
        return self.kind == "free" or all(entry >= 0 for entry in value.raw.entries())

    def holds_strictly(self, value: Matrix) -> bool:
        """True only if the matrix's symmetric part is definite, or all entries of the vector are positive."""
        if self.kind == "semidefinite":
            return order.is_definite(order.symmetrised(value))
        return self.holds(value) and all(entry > 0 for entry in value.raw.entries())

    @property
    def centre(self) -> Matrix:
        """The identity matrix, or the vector of ones."""
        return Matrix.identity(self.size) if self.kind == "semidefinite" else self.assembled([fmpq(1)] * self.size)

    def assembled(self, coordinates: Sequence[Scalar]) -> Matrix:
        """The vector or the symmetric matrix with these coordinates."""
        if self.kind != "semidefinite":
            return Matrix.of([[entry] for entry in coordinates])
        span = range(self.size)
        return Matrix.of([[coordinates[max(i, j) * (max(i, j) + 1) // 2 + min(i, j)] for j in span] for i in span])


@dataclass(frozen=True)
class Congruence:
    """X -> sign L X L'."""

    factor: Matrix
    sign: int = 1

    def __call__(self, X: Matrix, shape: tuple[int, int]) -> Matrix:
        return self.factor @ X @ self.factor.T * self.sign

    @property
    def adjoint(self) -> Congruence:
        """The map with <adjoint(Z), X> = <Z, self(X)>."""
        return Congruence(self.factor.T, self.sign)

    @property
    def table(self) -> Matrix:
        """The same map, on entries that are read row by row."""
        return kronecker(self.factor, self.factor) * self.sign


@dataclass(frozen=True)
class Linear:
    """Any linear map, on entries that are read row by row."""

    table: Matrix

    def __call__(self, X: Matrix, shape: tuple[int, int]) -> Matrix:
        return (self.table @ X.reshaped(self.table.shape[1], 1)).reshaped(*shape)

    @property
    def adjoint(self) -> Linear:
        """The map with <adjoint(Z), X> = <Z, self(X)>."""
        return Linear(self.table.T)


Map = Congruence | Linear | Sparse


@dataclass(frozen=True)
class Constraint:
    """The constant, plus each term at the variable of that position, lies in the cone; if `strict`, inside it."""

    cone: Cone
    constant: Matrix
    terms: Mapping[int, Map]
    strict: bool = False

    def slack(self, point: Sequence[Matrix]) -> Matrix:
        """The left side."""
        return sum((term(point[i], self.cone.shape) for i, term in self.terms.items()), self.constant)

    def holds_at(self, point: Sequence[Matrix]) -> bool:
        """True only if the point meets the constraint."""
        return (self.cone.holds_strictly if self.strict else self.cone.holds)(self.slack(point))


def _all_hold(cones: Sequence[Cone], values: Sequence[Matrix], constraints: Sequence[Constraint], sign: int) -> bool:
    """True only if the values lie in the cones, and each constraint holds with its terms multiplied by the sign.

    Semidefinite ones are first tried in batches of doubles, as a constant plus congruences.
    """
    sums: list[batches.Sum] = [(value, ()) for value in values]
    for each in constraints:
        constant, congruences = each.constant, []
        for i, term in each.terms.items():
            if isinstance(term, Congruence):
                congruences.append((sign * term.sign, term.factor, values[i]))
            else:
                image = term(values[i], each.cone.shape)
                constant = constant + image if sign > 0 else constant - image
        sums.append((constant, congruences))
    tests = [*((cone, False) for cone in cones), *((each.cone, each.strict) for each in constraints)]
    semidefinite = [own if cone.kind == "semidefinite" else None for (cone, _), own in zip(tests, sums, strict=True)]
    return all(
        shown
        or (cone.kind == "semidefinite" and batches.is_long_and_definite(own))
        or (cone.holds_strictly if strict else cone.holds)(batches.total(own))
        for (cone, strict), own, shown in zip(tests, sums, batches.clearly_definite(semidefinite), strict=True)
    )


@dataclass(frozen=True)
class Program:
    """Its data may be balls. What is proved then holds for all values within them."""

    variables: Sequence[Cone]
    costs: Sequence[Matrix]
    constraints: Sequence[Constraint]
    offset: Scalar = ZERO
    hessian: Matrix | None = None

    def __post_init__(self) -> None:
        assert self.hessian is None or self.is_polyhedral, "beside a semidefinite cone, write a square as its epigraph"

    @property
    def is_polyhedral(self) -> bool:
        """Whether no cone is semidefinite."""
        return all(cone.kind != "semidefinite" for cone in (*self.variables, *self.multiplier_cones))

    @cached_property
    def curvature(self) -> Matrix | None:
        """The symmetric part of the Hessian."""
        H = self.hessian
        return H if H is None or (H.exact and H.raw == H.T.raw) else order.symmetrised(H)

    @cached_property
    def is_convex(self) -> bool:
        """True only if the objective is convex."""
        if (H := self.curvature) is None:
            return True
        coupled = [i for i, row in enumerate(H.rows) if (row[:i] + row[i + 1 :]).count(ZERO) < len(row) - 1]
        return all(H.raw[i, i] >= 0 for i in range(H.shape[0])) and order.is_semidefinite(H.picked(coupled, coupled))

    @property
    def without_objective(self) -> Program:
        """The problem of finding a feasible point."""
        return Program(self.variables, [Matrix.zeros(*cone.shape) for cone in self.variables], self.constraints)

    @property
    def recession(self) -> Program:
        """The linear part of the objective, over the directions in which a feasible point can move without end."""
        cones = [replace(each, constant=Matrix.zeros(*each.cone.shape), strict=False) for each in self.constraints]
        return Program(self.variables, self.costs, cones)

    def tangent(self, point: Sequence[Matrix]) -> Program:
        """The program whose objective is the tangent of this one's at the point."""
        if self.curvature is None:
            return self
        slope = self.curvature @ above(*point)
        costs = list(map(Matrix.__add__, self.costs, assembled(self.variables, slope.raw.entries())))
        return Program(self.variables, costs, self.constraints, self.offset - slope.inner(above(*point)) / 2)

    def objective_at(self, point: Sequence[Matrix]) -> Scalar:
        """The objective, feasible or not."""
        tangent = self.tangent(point)
        return scalars.finite(sum(map(Matrix.inner, tangent.costs, point), tangent.offset))

    @property
    def multiplier_cones(self) -> list[Cone]:
        """One for each constraint."""
        return [constraint.cone.dual for constraint in self.constraints]

    def reduced_costs(self, multipliers: Sequence[Matrix]) -> list[Matrix]:
        """The Lagrangian's coefficient of each variable."""
        reduced = list(self.costs)
        for constraint, Z in zip(self.constraints, multipliers, strict=True):
            for i, term in constraint.terms.items():
                reduced[i] -= term.adjoint(Z, self.variables[i].shape)
        return reduced

    def value_at(self, point: Sequence[Matrix]) -> Scalar | None:
        """The objective, if the point is certainly feasible."""
        return self.objective_at(point) if _all_hold(self.variables, point, self.constraints, 1) else None

    def dual_value_at(self, multipliers: Sequence[Matrix]) -> Scalar | None:
        """A value that no feasible point is below, if the multipliers are certainly feasible for the dual."""
        adjoints: list[dict[int, Map]] = [{} for _ in self.variables]
        for k, constraint in enumerate(self.constraints):
            for i, term in constraint.terms.items():
                adjoints[i][k] = term.adjoint
        reduced = list(map(Constraint, (cone.dual for cone in self.variables), self.costs, adjoints))
        if self.hessian is None and _all_hold(self.multiplier_cones, multipliers, reduced, -1):
            paid = (each.constant.inner(Z) for each, Z in zip(self.constraints, multipliers, strict=True))
            return scalars.finite(self.offset - sum(paid, ZERO))
        return None


def linear_program(cost: Matrix, *rows: tuple[Kind, Matrix | Sparse, Matrix], signed: bool = True) -> Program:
    """Minimise cost'x, with x >= 0 if `signed`. Each of `rows` says that A x + b is "zero" or "nonnegative"."""
    constraints = [
        Constraint(Cone(kind, A.shape[0]), b, {0: A if isinstance(A, Sparse) else Linear(A)})
        for kind, A, b in rows
        if A.shape[0]
    ]
    return Program([Cone("nonnegative" if signed else "free", cost.shape[0])], [cost], constraints)


@dataclass(frozen=True)
class Proposal:
    """Exact values from a solver. `ray` is a direction of endless descent, and `conflict` a proof of infeasibility.

    `active` is for a program whose data are balls: see `active_sets`.
    """

    point: Sequence[Matrix] | None = None
    multipliers: Sequence[Matrix] | None = None
    ray: Sequence[Matrix] | None = None
    conflict: Sequence[Matrix] | None = None
    active: Sequence[int] | None = None


@dataclass(frozen=True)
class Optimum:
    """What is proved: lower <= the infimum <= upper. `proof` holds the parts of the proposal that passed."""

    lower: Scalar | None
    upper: Scalar | None
    infeasible: bool
    unbounded: bool
    proof: Proposal

    @property
    def value(self) -> Scalar:
        """An enclosure of the infimum. It is exact if the two ends are equal."""
        if self.infeasible or self.unbounded:
            raise scalars.Undefined(f"the program is {'infeasible' if self.infeasible else 'unbounded'}")
        if self.lower is None or self.upper is None:
            side = "feasible point" if self.upper is None else "lower bound"
            raise scalars.GaveUp(f"the solver failed: no {side} that it proposed passed the exact check")
        return self.upper if self.lower == self.upper else scalars.hull(self.lower, self.upper)


def _is_conflict(program: Program, multipliers: Sequence[Matrix]) -> bool:
    """Farkas's and Motzkin's test: at a feasible point, the weighted sum of the slacks would be at most -bound.

    That sum is not negative, and it is positive if a strict constraint has any weight.
    """
    bound = program.without_objective.dual_value_at(multipliers)
    weights = (
        each.cone.centre.inner(Z) for each, Z in zip(program.constraints, multipliers, strict=True) if each.strict
    )
    return bound is not None and (bound > 0 or (bound >= 0 and any(weight > 0 for weight in weights)))


def _is_ray(program: Program, direction: Sequence[Matrix]) -> bool:
    slope, H = program.recession.value_at(direction), program.curvature
    return slope is not None and slope < 0 and (H is None or (H @ above(*direction)).is_zero)


def verified(program: Program, proposal: Proposal) -> Optimum:
    """Checks each part of the proposal against the program's own data."""
    upper = None if proposal.point is None else program.value_at(proposal.point)
    below = program.tangent(proposal.point) if proposal.point is not None and program.is_convex else program
    lower = None if proposal.multipliers is None else below.dual_value_at(proposal.multipliers)
    infeasible = proposal.conflict is not None and _is_conflict(program, proposal.conflict)
    unbounded = proposal.ray is not None and upper is not None and _is_ray(program, proposal.ray)
    proof = Proposal(
        None if upper is None else proposal.point,
        None if lower is None else proposal.multipliers,
        proposal.ray if unbounded else None,
        proposal.conflict if infeasible else None,
    )
    return Optimum(lower, upper, infeasible, unbounded, proof)


def coordinates(cones: Sequence[Cone], values: Sequence[Matrix]) -> list[Scalar]:
    """Those of all the values, in one list."""
    return [value.raw[place] for cone, value in zip(cones, values, strict=True) for place in cone.places]


def assembled(cones: Sequence[Cone], entries: Sequence[Scalar]) -> list[Matrix]:
    """The inverse of `coordinates`."""
    values, start = [], 0
    for cone in cones:
        values.append(cone.assembled(entries[start : start + len(cone.places)]))
        start += len(cone.places)
    return values
