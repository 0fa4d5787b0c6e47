"""Semidefinite programs whose stages form a chain, as arrays of doubles, and their block tridiagonal Newton systems.

The variables are semidefinite X_k and a vector t >= 0. Each S_k = N_k + F_k X_(k-1) F_k' - E_k X_k E_k' is
semidefinite, and a few rows b + sum_k <G_k, X_k> + H t are not negative. A vector is held as matrices of size 1.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from lemmalab.verify.kernel.conic import Cone, Congruence, Program
from lemmalab.verify.kernel.matrix import Array, Arrayed, Matrix

Parts = Sequence[Array]  # the matrices of the stages, and a vector
_SHIFTS = (0, 1e-14, 1e-11)  # of the Newton system's diagonal, relative to it, if rounding has made it indefinite


def symmetric(M: Array) -> Array:
    """The symmetric part of each matrix."""
    return (M + M.mT) / 2


def _earlier(M: Array) -> Array:
    return np.roll(M, 1, axis=0)


def _padded(matrices: Sequence[Array], shape: tuple[int, int]) -> Array:
    stack = np.zeros((len(matrices), *shape))
    for own, matrix in zip(stack, matrices, strict=True):
        own[: matrix.shape[0], : matrix.shape[1]] = matrix
    return stack


def _vector(parts: Sequence[Matrix]) -> Array:
    return np.array([entry for part in parts for entry in part.floats.ravel()]).reshape(-1, 1, 1)


def _banded_factor(band: Array) -> Array:
    diagonal = band[0].copy()
    for shift in _SHIFTS:
        band[0] = diagonal * (1 + shift)
        with suppress(np.linalg.LinAlgError):
            return scipy.linalg.cholesky_banded(band, lower=True, check_finite=False)
    raise np.linalg.LinAlgError


def members(cones: Sequence[Cone], parts: Parts) -> list[Matrix]:
    """A point or multipliers of the program that `Chain.of` has read, from those of the chain."""
    stages, ends = len(parts[0]), np.cumsum([cone.size for cone in cones[len(parts[0]) :]], dtype=int)
    blocks = [M[: cone.size, : cone.size] for M, cone in zip(parts[0], cones[:stages], strict=True)]
    return list(map(Arrayed.point_of, [*blocks, *np.split(parts[1], ends)[:-1]]))


@dataclass(frozen=True)
class Chain:
    """The first F is zero, and each E has independent columns. G has the rows on its first axis."""

    costs: Parts
    constants: Parts
    E: Array
    F: Array
    G: Array
    H: Array

    @staticmethod
    def of(program: Program) -> Chain:
        """The program must list its stages first. A small stage is filled up with a block 0 <= X <= I of no cost."""
        sizes = [cone.size for cone in program.variables if cone.kind == "semidefinite"]
        T, n = len(sizes), max(sizes)
        stages, rows = program.constraints[:T], program.constraints[T:]
        m = n + max(stage.cone.size - size for stage, size in zip(stages, sizes, strict=True))

        def factors(lag: int) -> Array:
            terms = (stage.terms.get(k - lag) for k, stage in enumerate(stages))
            return _padded([own.factor.floats if isinstance(own, Congruence) else np.eye(0) for own in terms], (m, n))

        C = _padded([cost.floats for cost in program.costs[:T]], (n, n))
        N, E = _padded([stage.constant.floats for stage in stages], (m, m)), factors(0)
        for k, (height, width) in enumerate(zip((stage.cone.size for stage in stages), sizes, strict=True)):
            N[k, height:, height:], E[k, height:, width:] = np.eye(m - height), np.eye(m - height, n - width)
        c, b = _vector(program.costs[T:]), _vector([row.constant for row in rows])
        G, H, first = np.zeros((len(b), T, n, n)), np.zeros((len(b), len(c))), 0
        for row in rows:
            own, first = slice(first, first + row.cone.size), first + row.cone.size
            for k, term in row.terms.items():
                if k < T:
                    G[own, k, : sizes[k], : sizes[k]] = term.table.floats.reshape(-1, sizes[k], sizes[k])
                else:
                    H[own] = term.table.floats
        return Chain((symmetric(C), c), (N, b), E, factors(1), symmetric(G), H)

    def image(self, point: Parts) -> Parts:
        """The slacks, without their constants."""
        X, t = point
        rows = np.tensordot(self.G, X, 3) + self.H @ t.ravel()
        return symmetric(self.F @ _earlier(X) @ self.F.mT - self.E @ X @ self.E.mT), rows[:, None, None]

    def adjoint(self, multipliers: Parts) -> Parts:
        """The adjoint of `image`."""
        Z, z = multipliers[0], multipliers[1].ravel()
        stages = np.roll(self.F.mT @ Z @ self.F, -1, axis=0) - self.E.mT @ Z @ self.E + np.tensordot(z, self.G, 1)
        return symmetric(stages), (z @ self.H)[:, None, None]

    def scaled(self, inner: Parts, outer: Parts) -> Chain:
        """The chain in which each variable X stands for R X R', and each slack is U S U', for R inner and U outer."""
        (R, r), (U, u) = inner, outer
        return Chain(
            [symmetric(M.mT @ C @ M) for M, C in zip(inner, self.costs, strict=True)],
            [symmetric(M @ N @ M.mT) for M, N in zip(outer, self.constants, strict=True)],
            U @ self.E @ R,
            U @ self.F @ _earlier(R),
            symmetric(R.mT @ self.G @ R) * u[:, None] ** 2,
            self.H * np.outer(u, r) ** 2,
        )

    def greatest(self) -> tuple[Array, Array]:
        """The greatest X_k that the stages allow, and their bounds N_k + F_k X_(k-1) F_k'."""
        X, bounds = np.zeros_like(self.costs[0]), self.constants[0].copy()
        for k, (E, F) in enumerate(zip(self.E, self.F, strict=True)):
            bounds[k] += F @ X[k - 1] @ F.T
            X[k] = np.linalg.inv(E.T @ np.linalg.solve(bounds[k], E))
        return symmetric(X), symmetric(bounds)

    def _stages_solver(self) -> Callable[[Array], Array]:
        """The `solver` of the stages alone, by a banded Cholesky factorisation in the coordinates of the X_k.

        Each X_k is first rotated so that E'E is diagonal. That puts the system's largest entries on its diagonal,
        where they cost no accuracy.
        """
        (stages, _, size), (left, values, right) = self.E.shape, np.linalg.svd(self.E, full_matrices=False)
        i, j = np.tril_indices(size)
        count, half = len(i), np.where(i == j, 0.5, 1)
        moved = (self.F @ _earlier(right).mT)[1:]
        band = np.zeros((stages, count, 2 * count if stages > 1 else 1))
        own, cross = moved.mT @ moved, moved.mT @ left[1:] * values[1:, None, :]
        own_i, own_j, cross_i, cross_j = own[:, :, i] * half, own[:, :, j], cross[:, :, i] * -half, cross[:, :, j]
        for c, (a, b) in enumerate(zip(i, j, strict=True) if stages > 1 else ()):
            band[:-1, c, : count - c] = own_i[:, a, c:] * own_j[:, b, c:] + own_j[:, a, c:] * own_i[:, b, c:]
            band[:-1, c, count - c : 2 * count - c] = cross_i[:, a] * cross_j[:, b] + cross_j[:, a] * cross_i[:, b]
            if a == b:
                band[:, c] /= 2
        band[:, :, 0] += (1 + (values[:, i] * values[:, j]) ** 2) * half
        factor = _banded_factor(band.reshape(stages * count, -1).T)

        def solve(B: Array) -> Array:
            side, X = ((right @ B @ right.mT)[:, i, j] * half).ravel(), np.empty_like(B)
            found = scipy.linalg.cho_solve_banded((factor, True), side, check_finite=False)
            X[:, i, j] = X[:, j, i] = found.reshape(stages, count)
            return symmetric(right.mT @ X @ right)

        return solve

    def solver(self) -> Callable[[Array, Array, Array], Parts]:
        """Finds x = (X, t) and z with x - adjoint(Z, z) = (B, b) and image(x) + (Z, z) = (0, rows).

        The stages are eliminated first. Eliminating z instead would add products of large rows, and lose the rest.
        """
        stages = self._stages_solver()
        responses = np.array(list(map(stages, self.G))).reshape(self.G.shape)
        schur = np.eye(len(self.H)) + np.tensordot(self.G, responses, ((1, 2, 3),) * 2)
        system = np.block([[schur, self.H], [-self.H.T, np.eye(self.H.shape[1])]])

        def solve(B: Array, b: Array, rows: Array) -> Parts:
            X = stages(B)
            z, t = np.split(
                np.linalg.solve(system, np.append(rows.ravel() - np.tensordot(self.G, X, 3), b)), [len(rows)]
            )
            return X + np.tensordot(z, responses, 1), t[:, None, None], z[:, None, None]

        return solve
