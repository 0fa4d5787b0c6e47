"""A proof that a Lyapunov inequality is infeasible, from an unstable eigenvector.

Let P and C - T(P) be semidefinite, where T(P) is A'P + P A, or w A'P A - c P. If A v = lambda v, then
v* T(P) v = mu v* P v, with mu = 2 Re lambda, or w |lambda|^2 - c. So mu >= 0 and v* C v < 0 cannot both hold.
The Farkas multipliers v v* are singular and mostly irrational, so that no solver's rational ones can pass.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, fmpq_mat

from lemmalab.verify.convex.blocks import Block, blocks, coefficients, lower_places
from lemmalab.verify.convex.forms import Forms
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel.conic import Congruence, Optimum, Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

Growth = Callable[[acb], arb]  # mu, from lambda


def _exactly(array: Any) -> Forms:
    return Forms.exactly(Matrix.of(array.tolist()))


def _read(T: Forms) -> tuple[Any, Forms, Growth]:
    """The A that the coefficients of T suggest, the T that it makes, and its growth. A may be scaled, and w with it."""
    n = T.shape[0]
    P, one = Forms.unknowns(1 + lower_places(n)), np.where(np.eye(n), ONE, ZERO)
    diagonal = [coefficients(T[k, k].table, n) for k in range(n)]
    k, i = next(((k, i) for k, i in permutations(range(n), 2) if diagonal[k][i, i]), (0, 0))
    if k == i:
        A = np.array([M[j] - one[j] * M[j, j] / 2 for j, M in enumerate(diagonal)]).T
        half = P @ _exactly(A)
        return A, half + half.T, lambda root: 2 * root.real
    # The coefficients of T_kj are the symmetric part of w a_k a_j' - c e_k e_j', for columns a of A with a_ki = 1.
    M, w = diagonal[k], diagonal[k][i, i]
    c = M[i, k] ** 2 / w - M[k, k]
    lines = (coefficients(T[k, j].table, n)[i] + one[k] * one[i, j] * c / 2 for j in range(n))
    A = np.array([(line * 2 - M[i] * line[i] / w) / w for line in lines]).T
    made = _exactly(A.T) @ P @ _exactly(A * w) - P * Forms.number(c)
    return A, made, lambda root: w * abs(root) ** 2 - c


def _eigenvectors(A: fmpq_mat, growth: Growth) -> Iterator[tuple[arb, acb_mat]]:
    """Each mu >= 0, with a v = q(A) u that may be 0. Here (x - lambda) q(x) is the minimal polynomial of A."""
    polynomial, n = A.minpoly(), A.nrows()
    u = acb_mat(n, 1, np.random.default_rng(0).random(n).tolist())
    roots = [root for root, _ in polynomial.complex_roots() if growth(root) >= 0]
    for root in sorted(roots, key=lambda root: -growth(root).mid()):
        v, factor = u * 0, acb(0)
        for coefficient in polynomial.coeffs()[:0:-1]:
            factor = factor * root + coefficient
            v = acb_mat(A) * v + u * factor
        yield growth(root), v


def _compressions(P: Block, S: Block) -> Iterator[Any]:
    """Matrices W for which W'S W may be a Lyapunov inequality: a corner of S, or Schur's complement in a corner."""
    n, one = P.size, np.where(np.eye(S.size), ONE, ZERO)
    corners = np.arange(n), np.arange(S.size - n, S.size)
    for own, other in (corners, corners[::-1])[: 1 + (S.size > n)]:
        yield one[:, own]
        if S.size >= 2 * n:  # the blocks beside `own` are then P A and, on the diagonal, P
            line = P.in_entries(S.matrix[other[0], own].table)[0]
            A = np.array([line.column(1 + i * n) for i in range(n)])
            yield one[:, own] - one[:, other] @ A


def _conflict(P: Block, S: Block, W: Any) -> tuple[arb, Matrix] | None:
    """mu and the real part of v v*, if W'S W is a Lyapunov inequality that is proved infeasible."""
    n, compressed = P.size, _exactly(W.T) @ S.matrix @ _exactly(W)
    table, inside = P.in_entries(compressed.table)
    if not inside.all():
        return None
    T = -Forms(table.where(table.columns > 0), compressed.errors.where(slice(0)), (n, n))
    A, made, growth = _read(T)
    if (T - made).table.rows.size:
        return None
    C = acb_mat(fmpq_mat(n, n, table.column(0).tolist()))
    for mu, v in _eigenvectors(fmpq_mat(A.tolist()), growth):
        if (v.conjugate().transpose() * C * v)[0, 0].real < 0:
            return mu, Matrix(arb_mat((v * v.conjugate().transpose()).real))
    return None


def _candidates(system: System) -> Iterator[tuple[Block, Block, Any]]:
    """Each P, a constraint S that has it, and a W. P may also be the upper left quarter of S."""
    found = blocks(system)
    halves = [(replace(S, matrix=S.matrix[: S.size // 2, : S.size // 2]), S) for S in found if S.size > 2]
    for P, S in (*permutations(found, 2), *halves):
        if S.size >= P.size and not S.is_variable and P.in_entries(S.matrix.table)[0].columns.any():
            yield from ((P, S, W) for W in _compressions(P, S))


def infeasible(system: System) -> Optimum | None:
    """The proof, if two of the system's matrices are such a pair. Its multipliers are near the true ones."""
    with suppress(GaveUp):  # an expression is too large
        for P, S, W in _candidates(system):
            if found := _conflict(P, S, W):
                (mu, Z), multipliers = found, [Matrix.zeros(*cone.shape) for cone in system.cones]
                multipliers[S.position] = Congruence(Matrix.of(W.tolist()))(Z, Z.shape)
                if not P.is_variable:
                    corner = Matrix.identity(system.cones[P.position].size)[:, : P.size]
                    multipliers[P.position] += corner @ Z @ corner.T * mu
                return Optimum(
                    None, None, True, False, Proposal(conflict=list(map(Matrix.rational_midpoint, multipliers)))
                )
    return None
