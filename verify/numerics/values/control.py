"""Lyapunov and Riccati equations, by doubling."""

from collections.abc import Callable

import numpy as np

from lemmalab.verify.numerics.batched_linear import (
    Batch,
    T,
    frobenius,
    inverse,
    only,
    singular_values,
    spectral_radius,
)
from lemmalab.verify.numerics.values.logic import largest
from lemmalab.verify.numerics.values.rule import Rule

_MOST_DOUBLINGS = 48


def doubled(step: Callable[..., tuple[Batch, ...]], *state: Batch) -> Batch:
    """Repeats a step until the first part of the state, a power of the dynamics, has died out; returns the last part.

    Points that are finished, or have blown up, leave the stack now and then.
    """
    points = max(map(len, state))
    state = tuple(np.broadcast_to(part, (points, *part.shape[1:])) for part in state)
    result, active = np.full(state[-1].shape, np.nan), np.arange(points)
    for _ in range(_MOST_DOUBLINGS // 2):
        state = step(*step(*state))
        size = largest(state[0]).ravel()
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
    return doubled(lambda power, X: (power @ power, X + power @ X @ T(power).copy()), A, Q)


def riccati(A: Batch, B: Batch, Q: Batch, R: Batch) -> Batch:
    """The stabilising solution, as the cost of a horizon that doubles at each step."""
    one = np.eye(A.shape[1])

    def step(A: Batch, G: Batch, P: Batch) -> tuple[Batch, Batch, Batch]:
        through, transposed = inverse(one + G @ P), T(A).copy()
        moved = through @ A
        return A @ moved, G + A @ through @ G @ transposed, P + transposed @ P @ moved

    # A tiny multiple of the identity makes the limit stabilise the modes that Q does not see.
    floor = 1e-15 * np.where(largest(Q) > 0, largest(Q), 1e-15) * one
    P = doubled(step, A, B @ inverse(R) @ T(B), Q + floor)
    return (P + T(P)) / 2


def stabilising_gain(A: Batch, B: Batch, weight: Batch) -> Batch:
    """The LQR gain for Q = I and R = `weight` I."""
    R = weight * np.eye(B.shape[2])
    weighted = T(B) @ riccati(A, B, np.eye(A.shape[1])[None], R)
    return inverse(R + weighted @ B) @ weighted @ A


def stabilisable(A: Batch, B: Batch) -> Batch:
    """1 where the pair is controllable by a clear margin or A is stable, and otherwise 0."""
    reached = [np.broadcast_to(B, (max(len(A), len(B)), *B.shape[1:]))]
    for _ in range(A.shape[1] - 1):
        reached.append(A @ reached[-1])
    blocks = [block / (largest(block) + 1e-300) for block in reached]
    values = singular_values(np.concatenate(blocks, axis=2))
    return only(np.isfinite(values[:, :1]), 1.0 * ((values[:, -1:] > 1e-10) | (spectral_radius(A) < 1)))


def cayley_shift(size: Batch) -> Batch:
    """The parameter of a Cayley transform, for a matrix of this size."""
    return np.where(size > 0, 1.5 * size, 1)


def continuous_lyapunov(A: Batch, Q: Batch) -> Batch:
    """A X + X A' + Q = 0, for Hurwitz A, as a discrete equation in the Cayley transform of A."""
    if A.shape[1] == 1:
        return only(A < 0, Q / (-2 * A))
    shift, one = cayley_shift(frobenius(A)), np.eye(A.shape[1])
    M = inverse(shift * one - A)
    return lyapunov(2 * shift * M - one, 2 * shift * M @ Q @ T(M))


def continuous_riccati(A: Batch, B: Batch, Q: Batch, R: Batch) -> Batch:
    """The stabilising solution, from the discrete equation that the Cayley transform of the Hamiltonian gives."""
    one, G = np.eye(A.shape[1]), B @ inverse(R) @ T(B)
    shift = cayley_shift(frobenius(A) + np.sqrt(frobenius(G) * frobenius(Q)))
    M = inverse(A - shift * one)
    W, moved = 2 * shift * inverse(T(A) - shift * one + Q @ M @ G), M @ B
    return riccati(one + T(W), moved, W @ Q @ M, (R + T(moved) @ Q @ moved) / (2 * shift))


RULES = {
    "dlyap": Rule(lyapunov),
    "dare": Rule(riccati),
    "lyap": Rule(continuous_lyapunov),
    "care": Rule(continuous_riccati),
    "stabilizable": Rule(stabilisable, "none"),
}
