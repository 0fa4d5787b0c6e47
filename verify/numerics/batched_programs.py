"""Many small convex programs at once, in floats. The solution is NaN at a point where none is found."""

from typing import Any

import numpy as np

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel.optima.tables import joined
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch, T, only, total

_MOST_STEPS = 40


def largest(A: Batch, axis: Any = (1, 2)) -> Batch:
    """The largest absolute entry, or 1 in place of 0."""
    size = np.abs(A).max(axis=axis, keepdims=True, initial=0)
    return np.where(size == 0, 1, size)


def _conditions(H: Batch, A: Batch) -> Batch:
    """[[H, -A'], [A, 0]]."""
    return joined([joined([H, -T(A)], 2), joined([A, np.zeros((1, A.shape[1], A.shape[1]))], 2)], 1)


def _balance(M: Batch) -> Batch:
    """Factors d such that diag(d) M diag(d) has rows of about one size."""
    d = np.ones((len(M), M.shape[1], 1))
    for _ in range(3):
        d = d / np.sqrt(largest(d * M * T(d), 2))
    return d


def stationary(H: Batch, c: Batch, A: Batch, b: Batch, budget: Budget) -> Batch:
    """Minimises x'Hx / 2 + c'x where A x + b = 0, if the optimality conditions are well conditioned."""
    d = _balance(K := _conditions(H, A))
    budget.spend(150 + len(K) * (1 + K.shape[1] ** 2 / 12))
    inverse = linear.inverse(d * K * T(d))
    return only(largest(inverse) < 1e11, -d * (inverse @ (d * joined([c, b], 1))))[:, : c.shape[1]]


def _lemke(M: Batch, q: Batch, guide: Batch, cover: Batch, budget: Budget) -> tuple[Batch, Batch]:
    """The z >= 0 that is orthogonal to M z + q >= 0, and where there is none. The pivots are those for `guide` as q."""
    points, n = q.shape[:2]
    z, no_solution = np.where((guide >= 0).all(axis=1), 0.0, np.nan).repeat(2 * n + 1, axis=1), np.zeros(points, bool)
    tableau = np.concatenate([M, cover, guide, q], axis=2)
    left = np.flatnonzero((guide < 0).any(axis=(1, 2)) & np.isfinite(tableau).all(axis=(1, 2)))
    # The slacks are numbered from 0, z from n, and the artificial variable is 2n.
    tableau, basic, resting = tableau[left], *(np.tile(x, (len(left), 1)) for x in (range(n), range(n, 2 * n + 1)))
    row, column = (guide / cover)[left, :, 0].argmin(axis=1), np.full(len(left), n)
    for _ in range(8 * n if len(left) else 0):
        budget.spend(70 + len(left) * (0.3 + n * n / 200))
        each = np.arange(len(left))
        pivot, down = tableau[each, row, column][:, None], tableau[each, :, column]
        across = -tableau[each, row] / pivot
        across[each, column], tableau[each, :, column] = 1 / pivot[:, 0], 0
        tableau += down[:, :, None] * across[:, None, :]
        tableau[each, row] = across
        leaving = basic[each, row]
        basic[each, row], resting[each, column] = resting[each, column], leaving
        column = (resting == ((leaving + n) % (2 * n))[:, None]).argmax(axis=1)
        down = tableau[each, :, column]
        ratios = np.where(down < -1e-13 * largest(down, 1), tableau[:, :, -2] / -down, np.inf)
        row, solved = ratios.argmin(axis=1), leaving == 2 * n
        ended = solved | np.isinf(ratios[each, row])
        if ended.any():
            z[left[solved]], no_solution[left[ended & ~solved]] = 0, True
            z[left[solved, None], basic[solved]] = tableau[solved, :, -1]
            left, tableau, basic, resting, row, column = (
                x[~ended] for x in (left, tableau, basic, resting, row, column)
            )
            if not len(left):
                break
    z = z[:, n : 2 * n, None]
    w, scale = M @ z + q, np.abs(M) @ np.abs(z) + cover
    accurate = (w > -1e-9 * scale).all(axis=(1, 2), keepdims=True) & (
        total(np.abs(z * w)) <= 1e-9 * total(np.abs(z) * scale)
    )
    return only(accurate & (z >= -1e-9 * largest(z)).all(axis=(1, 2), keepdims=True), z), no_solution[:, None, None]


def pivoted(H: Batch, c: Batch, A: Batch, b: Batch, free: Any, budget: Budget, tilt: Any = 0) -> tuple[Batch, Batch]:
    """Minimises x'Hx / 2 + c'x where A x + b >= 0, and x >= 0 unless `free`. It also says where there is no minimum.

    Ties are broken by loosening the program slightly, and by moving each cost by about its `tilt`.
    """
    size, rng = len(free), np.random.default_rng(0)
    d = _balance(_conditions(H, A))
    budget.spend(400 + len(d) * d.shape[1] ** 2 / 15)
    X = d[:, :size] * np.hstack([np.eye(size), -np.eye(size)[:, free]])
    M, costs, sides = _conditions(T(X) @ H @ X, d[:, size:] * A @ X), T(X) @ c, d[:, size:] * b
    q = joined([costs, sides], 1)
    cover = joined([largest(part) + 0 * part for part in (costs, sides)], 1)
    turn = np.vstack([T(np.sign(X[:1]))[0] @ (tilt * rng.uniform(0.5, 1, (size, 1))), np.zeros(b.shape[1:])])
    guide = q + cover * (1e-12 * rng.uniform(1, 2, turn.shape) + np.nan_to_num(turn))
    z, no_solution = _lemke(np.broadcast_to(M, (len(q), *M.shape[1:])), q, guide, cover, budget)
    return X @ z[:, : X.shape[2]], no_solution


def _inverse_root(S: Batch) -> Batch:
    values, vectors = np.linalg.eigh(np.nan_to_num(S, posinf=0, neginf=0))
    return vectors / np.sqrt(values)[:, None, :]


def _length(root: Batch, change: Batch) -> Batch:
    """The step that goes most of the way to the boundary of the cone, or all of it if that is far."""
    return 0.97 / np.maximum(-linear.eigenvalues(T(root) @ change @ root)[:, :1], 0.97)


def interior(c: Batch, F: Batch, E: Batch, budget: Budget, tolerance: float) -> tuple[Batch, Batch]:
    """Minimises c'x where F_0 + sum x_k F_k is semidefinite and E (1, x) = 0, with the error of that value.

    It takes Mehrotra's steps along the direction of Helmberg, Kojima and Monteiro. The data are of about unit size.
    """
    points, K, N = len(F), F.shape[1] - 1, F.shape[2]
    inverse = linear.pseudoinverse(E[:, :, 1:]) if E.shape[1] else T(E[:, :, 1:])
    start, fixed = -inverse @ E[:, :, :1], inverse @ E[:, :, 1:]
    start = only(np.abs(E[:, :, 1:] @ start + E[:, :, :1]).sum(axis=(1, 2), keepdims=True) < 1e-9, start)
    free, flat = np.eye(K) - fixed, F.reshape(points, K + 1, -1)
    constant, G, cost = (flat[:, :1] + T(start) @ flat[:, 1:]).reshape(-1, N, N), free @ flat[:, 1:], free @ c
    best, error = np.full((points, K, 1), np.nan), np.full((points, 1, 1), 1e-5)
    one = np.broadcast_to(np.eye(N), (points, N, N))
    state: list[Any] = [
        np.arange(points),
        constant,
        G,
        *np.broadcast_arrays(cost, best)[:1],
        fixed + 0 * error,
        np.zeros_like(best),
        one,
        one,
    ]
    for _ in range(_MOST_STEPS):
        left, constant, G, cost, fixed, x, S, Z = state
        budget.spend(500 + len(left) * (8 + N * N * (0.5 + K / 40)))
        miss, gap = constant + (T(x) @ G).reshape(S.shape) - S, total(S * Z)
        now = gap + total(np.abs(miss)) * largest(Z) + total(np.abs(cost - G @ Z.reshape(-1, N * N, 1))) * largest(x)
        now = now + total(np.abs(miss))
        better = (now < error[left] * (1 + np.abs(total(cost * x))))[:, 0, 0]
        best[left[better]], error[left[better]] = x[better], (now / (1 + np.abs(total(cost * x))))[better]
        going = ((error[left] > tolerance) & (gap > tolerance / 1e3) & (gap < 1e14))[:, 0, 0]
        if not going.any():
            break
        left, constant, G, cost, fixed, x, S, Z, miss, gap = (each[going] for each in (*state, miss, gap))
        roots = _inverse_root(S), _inverse_root(Z)
        Si, target, dS, dZ = roots[0] @ T(roots[0]), 0 * S, miss, Z
        schur = G @ T((Z[:, None] @ G.reshape(-1, K, N, N) @ Si[:, None]).reshape(G.shape))
        solver = linear.inverse(schur + largest(schur) * (fixed + 1e-15 * np.eye(K)))
        for _ in range(2):
            dx = solver @ (G @ ((target - Z @ miss) @ Si).reshape(-1, N * N, 1) - cost)
            dS, dZ = (change := miss + (T(dx) @ G).reshape(S.shape)), (target - Z @ change) @ Si
            dZ = (dZ + T(dZ)) / 2 - Z
            length = np.minimum(_length(roots[0], dS), _length(roots[1], dZ))
            target = gap / N * np.maximum(1e-3, (1 - length) ** 2) * np.eye(N) - length**2 * dZ @ dS
        state = [left, constant, G, cost, fixed, x + length * dx, S + length * dS, Z + length * dZ]
    return start + free @ best, error
