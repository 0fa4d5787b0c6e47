"""Linear algebra on stacks of small matrices. A fault at one point gives NaN there, and leaves the others alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[Any]
_MOST_DOUBLINGS = 48


def T(A: Batch) -> Batch:
    """Each matrix transposed."""
    return A.swapaxes(1, 2)


def only(allowed: Any, value: Batch) -> Batch:
    """The value where it is allowed, and NaN elsewhere."""
    return np.where(allowed, value, np.nan)


def _largest(A: Batch) -> Batch:
    return np.abs(A).reshape(len(A), -1).max(axis=1)


def _guarded(function: Callable[[Batch], Batch]) -> Callable[[Batch], Batch]:
    """LAPACK refuses a whole stack for one matrix that is not finite, or on which it fails."""

    def apply(A: Batch) -> Batch:
        good = np.isfinite(A).all(axis=(1, 2), keepdims=True)
        try:
            return function(A) if good.all() else only(good, function(np.where(good, A, np.eye(*A.shape[1:]))))
        except np.linalg.LinAlgError:
            return (
                apply(np.full_like(A, np.nan))
                if len(A) == 1
                else np.concatenate(list(map(apply, np.array_split(A, 2))))
            )

    return apply


def _inverse(A: Batch) -> Batch:
    try:
        return only(A != 0, 1 / A) if A.shape[1] == 1 else np.linalg.inv(A)
    except np.linalg.LinAlgError:
        regular = (np.linalg.slogdet(A).sign != 0)[:, None, None]
        return only(regular, np.linalg.inv(np.where(regular, A, np.eye(A.shape[1]))))


def _square_root(S: Batch) -> Batch:
    values, vectors = np.linalg.eigh(S)
    return vectors * np.sqrt(np.maximum(values, 0))[:, None, :] @ T(vectors)


inverse = _guarded(_inverse)
square_root = _guarded(_square_root)
determinant = _guarded(lambda A: np.linalg.det(A)[:, None, None])
singular_values = _guarded(lambda A: np.linalg.svd(A, compute_uv=False)[:, :, None])
eigenvalues = _guarded(lambda S: S if S.shape[1] == 1 else np.linalg.eigvalsh(S + T(S))[:, :, None] / 2)
spectral_radius = _guarded(
    lambda A: np.abs(A) if A.shape[1] == 1 else np.abs(np.linalg.eigvals(A)).max(axis=1)[:, None, None]
)


def _doubled(step: Callable[..., tuple[Batch, ...]], *state: Batch) -> Batch:
    """Repeats a step until the first part of the state, a power of the dynamics, has died out; returns the last part.

    Points that are finished, or have blown up, leave the stack now and then.
    """
    points = max(map(len, state))
    state = tuple(np.broadcast_to(part, (points, *part.shape[1:])) for part in state)
    result, active = np.full(state[-1].shape, np.nan), np.arange(points)
    for _ in range(_MOST_DOUBLINGS // 2):
        state = step(*step(*state))
        size = _largest(state[0])
        done, going = size < 1e-10, (size >= 1e-10) & (size < 1e60)
        result[active[done]] = state[-1][done]
        if not going.any():
            break
        active, state = active[going], tuple(part[going] for part in state)
    return result


def lyapunov(A: Batch, Q: Batch) -> Batch:
    """X = A X A' + Q, for stable A."""
    if A.shape[1] == 1:
        return only(np.abs(A) < 1, Q / (1 - A * A))
    return _doubled(lambda power, X: (power @ power, X + power @ X @ T(power).copy()), A, Q)


def riccati(A: Batch, B: Batch, Q: Batch, R: Batch) -> Batch:
    """The stabilising solution, as the cost of a horizon that doubles at each step."""
    one = np.eye(A.shape[1])

    def step(A: Batch, G: Batch, P: Batch) -> tuple[Batch, Batch, Batch]:
        through, transposed = inverse(one + G @ P), T(A).copy()
        moved = through @ A
        return A @ moved, G + A @ through @ G @ transposed, P + transposed @ P @ moved

    # A trace of the identity makes the limit stabilise the modes that Q does not see.
    floor = 1e-15 * np.where(_largest(Q) > 0, _largest(Q), 1e-15)[:, None, None] * one
    P = _doubled(step, A, B @ inverse(R) @ T(B), Q + floor)
    return (P + T(P)) / 2


def stabilising_gain(A: Batch, B: Batch, effort: Batch) -> Batch:
    """The best gain for the weights I and `effort` times I."""
    R = effort * np.eye(B.shape[2])
    weighted = T(B) @ riccati(A, B, np.eye(A.shape[1])[None], R)
    return inverse(R + weighted @ B) @ weighted @ A


def stabilisable(A: Batch, B: Batch) -> Batch:
    """1 where the pair is controllable by a clear margin or A is stable, and otherwise 0."""
    reached = [np.broadcast_to(B, (max(len(A), len(B)), *B.shape[1:]))]
    for _ in range(A.shape[1] - 1):
        reached.append(A @ reached[-1])
    blocks = [block / (_largest(block)[:, None, None] + 1e-300) for block in reached]
    values = singular_values(np.concatenate(blocks, axis=2))
    return only(np.isfinite(values[:, :1]), 1.0 * ((values[:, -1:] > 1e-10) | (spectral_radius(A) < 1)))
