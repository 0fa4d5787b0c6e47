"""A primal-dual interior-point method in doubles, whose work grows with the unknowns and not with a block's entries.

It takes Mehrotra's steps along the direction of Helmberg, Kojima and Monteiro. Its iterates stay strictly inside the
cones, as a proof needs. It works on the program or on its dual, whichever has the smaller Newton system.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from lemmalab.verify.kernel.conic import Cone
from lemmalab.verify.kernel.layout import kinds, mirrors, starts
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.numerics.programs.schur import Newton

_MOST_STEPS, _PATIENCE = 80, 4  # the second of steps in a row that gain little
_FEASIBLE, _DIVERGED = 1e-14, 1e10  # a residual and an entry, in scaled data


def _averaging(cones: Sequence[Cone]) -> Any:
    """The map that takes each matrix to its symmetric part."""
    one = scipy.sparse.eye_array(len(mirror := mirrors(cones)), format="csr")
    return (one + one[mirror]) / 2


def _sizes(cones: Sequence[Cone]) -> Any:
    """The size of each entry's block, which is 1 in a vector."""
    return np.repeat([cone.shape[1] for cone in cones], np.diff(starts(cones))).astype(int)


def _factors(cones: Sequence[Cone], places: Any, entries: Any) -> Any:
    """Powers of two near 1 / sqrt(the largest entry at a place). The places of a matrix share theirs."""
    firsts = starts(cones)
    groups = np.where(_sizes(cones) > 1, firsts[:-1].repeat(np.diff(firsts)), np.arange(firsts[-1]))
    largest = np.zeros(len(groups))
    np.maximum.at(largest, groups[places], np.abs(entries))
    return np.ldexp(1.0, -(np.frexp(largest[groups])[1] // 2))


@dataclass(frozen=True)
class Floats:
    """Minimise offset + c'x, with x in `variables` and A x + b in `cones`."""

    A: Any
    b: Any
    c: Any
    offset: float
    variables: Sequence[Cone]
    cones: Sequence[Cone]

    @property
    def dual(self) -> Floats:
        """The program of the multipliers, whose value is minus this one's."""
        duals = [cone.dual for cone in self.cones], [cone.dual for cone in self.variables]
        return Floats(-self.A.T.tocsr(), self.c, self.b, -self.offset, *duals)

    @property
    def unknowns(self) -> int:
        """The size of the Newton system."""
        coordinates = sum(cone.size * (cone.shape[1] + 1) // 2 for cone in self.variables if cone.kind != "zero")
        return coordinates + sum(cone.size for cone in self.cones if cone.kind == "zero")


class _Method:
    """Minimise c'x with E x + f = 0 and S = G x + h in the cones. S and Z list the blocks in order of size."""

    def __init__(self, program: Floats) -> None:
        mirror, cones = mirrors(program.variables), [*program.cones, *program.variables]
        lower = np.flatnonzero(mirror <= np.arange(len(mirror)))
        self.spreading = (_averaging(program.variables)[:, lower] > 0).astype(float)
        A = scipy.sparse.vstack([program.A @ self.spreading, self.spreading], format="csr")
        b, sizes, kind = np.append(program.b, np.zeros(len(mirror))), _sizes(cones), kinds(cones)
        rows = np.flatnonzero((kind != "zero") & (kind != "free"))
        if not len(rows):
            raise GaveUp("the program has no inequality, and so no interior")
        self.rows, self.equal = rows[np.argsort(sizes[rows], kind="stable")], np.flatnonzero(kind == "zero")
        self.G, self.h, self.E, self.f = A[self.rows], b[self.rows], A[self.equal], b[self.equal]
        self.Gt, self.Et, self.c = self.G.T.tocsr(), self.E.T.tocsr(), self.spreading.T @ program.c
        distinct, firsts, counts = np.unique(sizes[self.rows], return_index=True, return_counts=True)
        self.batches = [(int(n), slice(i, i + k)) for n, i, k in zip(distinct, firsts, counts, strict=True)]
        self.newton = Newton([(n, self.G[own]) for n, own in self.batches], self.E)
        self.one = np.concatenate(
            [np.tile(np.eye(n).ravel(), (own.stop - own.start) // n**2) for n, own in self.batches]
        )
        start = max(10, distinct[-1])
        self.x, self.y, self.S, self.Z = self.c * 0, self.f * 0, self.one * start, self.one * start

    def _blocks(self, entries: Any) -> list[Any]:
        return [entries[own].reshape(-1, n, n) for n, own in self.batches]

    def _product(self, left: Any, right: Any) -> Any:
        return np.concatenate([(a @ b).ravel() for a, b in zip(self._blocks(left), self._blocks(right), strict=True)])

    def _reach(self, roots: Sequence[Any], change: Any) -> float:
        """How far a matrix L L' can move along the change and stay semidefinite, given the inverse of L."""
        pairs = zip(roots, self._blocks(change), strict=True)
        return 1 / max(1e-9, *(-np.linalg.eigvalsh(R @ D @ R.mT).min() for R, D in pairs))

    def _direction(self, solve: Any, inverse: Any, target: Any, passes: int) -> list[Any]:
        """The Newton direction toward feasibility and Z S = target. Each further pass refines it."""
        dx, dy, dS = self.x * 0, self.y * 0, self.h + self.G @ self.x - self.S
        Z = self._product(target - self._product(self.Z, dS), inverse)
        for _ in range(passes):
            sides = self.Gt @ Z + self.Et @ (self.y + dy) - self.c, -self.f - self.E @ (self.x + dx)
            more = solve(np.concatenate(sides))
            dx, dy, change = dx + more[: len(dx)], dy - more[len(dx) :], self.G @ more[: len(dx)]
            dS, Z = dS + change, Z - self._product(self._product(self.Z, change), inverse)
        return [dx, dy, dS, np.concatenate([(D + D.mT).ravel() / 2 for D in self._blocks(Z)]) - self.Z]

    def step(self, floor: float) -> float:
        """Returns the shorter of the primal and the dual length. A gap below the floor would only cost accuracy."""
        roots = [[np.linalg.inv(np.linalg.cholesky(D)) for D in self._blocks(each)] for each in (self.S, self.Z)]
        inverse = np.concatenate([(R.mT @ R).ravel() for R in roots[0]])
        solve, gap = self.newton.solver(self._blocks(self.Z), self._blocks(inverse)), self.S @ self.Z
        _, _, dS, dZ = self._direction(solve, inverse, self.one * 0, 1)
        a, b = min(1, self._reach(roots[0], dS)), min(1, self._reach(roots[1], dZ))
        aim = gap * min(1, max(0.02, (self.S + a * dS) @ (self.Z + b * dZ) / gap)) ** max(1, 2 * min(a, b) ** 2)
        curvature, near = self._product(dZ, dS), 0.9 + 0.08 * min(a, b)
        if aim < floor < 4 * gap:
            aim, curvature = min(floor, gap), curvature * max(0, 1 - floor / gap) ** 2
        dx, dy, dS, dZ = self._direction(solve, inverse, self.one * (aim / self.one.sum()) - curvature, 3)
        a, b = min(1, near * self._reach(roots[0], dS)), min(1, near * self._reach(roots[1], dZ))
        self.x, self.S, self.y, self.Z = self.x + a * dx, self.S + a * dS, self.y + b * dy, self.Z + b * dZ
        return min(a, b)

    def residual(self) -> float:
        """The largest violation of an equation, on either side, beside the size of the iterate."""
        primal = np.append(self.h + self.G @ self.x - self.S, self.f + self.E @ self.x)
        dual = self.c - self.Gt @ self.Z - self.Et @ self.y
        return max(np.abs(primal).max() / (1 + np.abs(self.x).max()), np.abs(dual).max() / (1 + np.abs(self.Z).max()))

    def pair(self, constraints: int) -> tuple[Any, Any]:
        """The entries of the point, and of the multipliers of the program's own constraints."""
        multipliers = np.zeros(constraints + self.spreading.shape[0])
        multipliers[self.rows], multipliers[self.equal] = self.Z, self.y
        return self.spreading @ self.x, multipliers[:constraints]


def _iterates(program: Floats, relative: float, absolute: float) -> Iterator[tuple[Any, Any]]:
    """Once the gap is small enough, a few steps may stay at it and only reduce the residual."""
    method, wanted, tolerance, stalled, waited = _Method(program), 0.7, 0.0, 0, 0
    for _ in range(_MOST_STEPS):
        try:
            with np.errstate(all="ignore"):
                stalled = stalled + 1 if method.step(0.7 * wanted * tolerance) < 0.05 else 0
        except np.linalg.LinAlgError:
            break
        gap, tolerance = method.S @ method.Z, max(relative * abs(program.offset + method.c @ method.x), absolute)
        if not np.isfinite(gap):
            return
        if stalled > _PATIENCE or gap < 1e-14 or max(np.abs(method.x).max(), method.Z.max()) > _DIVERGED:
            break
        waited += gap < wanted * tolerance
        if gap < wanted * tolerance and method.residual() < _FEASIBLE * 10**waited:
            yield method.pair(len(program.b))
            wanted, waited = wanted / 2, 0
    yield method.pair(len(program.b))


def solutions(program: Floats, relative: float, absolute: float) -> Iterator[tuple[Any, Any]]:
    """Points and multipliers with ever smaller gaps, from the first that is within either tolerance; and the last."""
    rows, columns = _averaging(program.cones), _averaging(program.variables)
    A = (rows @ program.A @ columns).tocoo()
    down, across = np.ones(A.shape[0]), np.ones(A.shape[1])
    for _ in range(3):
        entries = A.data * down[A.row] * across[A.col]
        down, across = (
            down * _factors(program.cones, A.row, entries),
            across * _factors(program.variables, A.col, entries),
        )
    A.data, b, c = A.data * down[A.row] * across[A.col], rows @ program.b * down, columns @ program.c * across
    reach, price = (float(np.ldexp(1.0, np.frexp(np.abs(each).max(initial=0))[1])) for each in (b, c))
    scaled = Floats(A.tocsr(), b / reach, c / price, program.offset / reach / price, program.variables, program.cones)
    dual = scaled.dual
    on_dual = 0 < dual.unknowns < scaled.unknowns and len(b) > 0
    for first, second in _iterates(dual if on_dual else scaled, relative, absolute / reach / price):
        x, y = (second, first) if on_dual else (first, second)
        yield x * across * reach, y * down * price
