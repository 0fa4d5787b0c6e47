"""`lemmalab.enclose` against cvxpy's unchecked answer, from the user's arrays, on fresh random data.

Run it with `python benchmarks/programs.py [NAME ...]`. Times are CPU time on one thread, the least of five draws.
"""

import timing  # noqa: F401

import sys
import time
import warnings

import cvxpy as cp
import numpy as np

import lemmalab


def dense_lp(rng, m=100, n=200):
    """Standard form, with a feasible point and feasible multipliers built in."""
    A, x = rng.normal(size=(m, n)), cp.Variable(n)
    b, c = A @ rng.random(n), A.T @ rng.normal(size=m) + rng.random(n)
    return cp.Problem(cp.Minimize(c @ x), [A @ x == b, x >= 0])


def packing_lp(rng, m=100, n=200):
    """Inequalities with positive data."""
    x = cp.Variable(n, nonneg=True)
    return cp.Problem(cp.Maximize(rng.random(n) @ x), [rng.random((m, n)) @ x <= 1 + rng.random(m)])


def lyapunov(rng, n=20):
    """The least trace of a Lyapunov matrix, in continuous time."""
    A, P = rng.normal(size=(n, n)), cp.Variable((n, n), symmetric=True)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)
    return cp.Problem(cp.Minimize(cp.trace(P)), [P >> np.eye(n), A.T @ P + P @ A << -np.eye(n)])


def lyapunov_alone(rng, n=20):
    """With no bound on the matrix, so that its multiplier is fixed by dense equations."""
    problem = lyapunov(rng, n)
    return cp.Problem(problem.objective, problem.constraints[1:])


def stein(rng, n=20):
    """A Lyapunov matrix in discrete time."""
    A, P = rng.normal(size=(n, n)), cp.Variable((n, n), PSD=True)
    A *= 0.9 / np.abs(np.linalg.eigvals(A)).max()
    return cp.Problem(cp.Minimize(cp.trace(P)), [A.T @ P @ A - P << -np.eye(n)])


def _laplacian(rng, n):
    W = np.triu(rng.random((n, n)) < 5.4 / n, 1) * 1.0
    return np.diag((W + W.T).sum(axis=1)) - W - W.T


def cut_bound(rng, n=100):
    """The bound on the largest cut of a sparse graph, as one matrix inequality."""
    y = cp.Variable(n)
    return cp.Problem(cp.Minimize(cp.sum(y)), [cp.diag(y) >> _laplacian(rng, n) / 4])


def cut_matrix(rng, n=50):
    """Its dual, whose unknown is a matrix."""
    X = cp.Variable((n, n), PSD=True)
    return cp.Problem(cp.Maximize(cp.trace(_laplacian(rng, n) / 4 @ X)), [cp.diag(X) == 1])


def least_squares(rng, m=100, n=50):
    """With bounds on the unknowns."""
    x = cp.Variable(n)
    return cp.Problem(cp.Minimize(cp.sum_squares(rng.normal(size=(m, n)) @ x - rng.normal(size=m))), [x >= 0, x <= 1])


def cones(rng, m=100, n=50):
    """A Euclidean norm beside a 1-norm."""
    x = cp.Variable(n)
    return cp.Problem(cp.Minimize(cp.norm(rng.normal(size=(m, n)) @ x - rng.normal(size=m)) + cp.norm1(x)))


PEERS = {
    **dict.fromkeys((dense_lp, packing_lp), "HIGHS"),
    **dict.fromkeys((lyapunov, lyapunov_alone, stein, cut_bound, cut_matrix, least_squares, cones), "CLARABEL"),
}


def timed(work, *arguments, **options):
    """The seconds that a call takes, and its result."""
    start = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - start, result


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for make, solver in PEERS.items():
        if make.__name__ not in (sys.argv[1:] or [make.__name__]):
            continue
        ours, theirs, words = [], [], set()
        for seed in np.random.SeedSequence().spawn(5):
            seconds, found = timed(lemmalab.enclose, make(np.random.default_rng(seed)))
            peer, value = timed(make(np.random.default_rng(seed)).solve, solver=solver)
            assert found.lower - 1e-5 * abs(value) <= value <= found.upper + 1e-5 * abs(value), (found, value)
            ours.append(seconds)
            theirs.append(peer)
            words.add(found.verdict.word)
        print(
            f"{make.__name__}: {min(ours):.3f} s, {solver} {min(theirs):.3f} s, ratio {min(ours) / min(theirs):.2f}, "
            f"{' and '.join(sorted(words))}",
            flush=True,
        )
