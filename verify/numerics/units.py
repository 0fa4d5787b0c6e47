"""Units of the states in which a system is well scaled. They only help solvers and searches."""

import numpy as np

from lemmalab.verify.kernel.doubles import Array


def balanced(A: Array, B: Array, Q: Array) -> Array:
    """A power of two for each state, in which it is about as easily moved by B as it is seen by Q."""
    A = A / max(np.abs(np.linalg.eigvals(A)).max(), 1)
    moved, seen = B @ B.T, np.diag(np.abs(np.diag(Q)))
    for _ in range(len(A).bit_length()):
        moved, seen, A = moved + A @ moved @ A.T, seen + A.T @ seen @ A, A @ A
    with np.errstate(all="ignore"):
        exponents = np.ma.masked_invalid([np.log2(np.diag(moved)), -np.log2(np.diag(seen))])
    return 2.0 ** np.round(exponents.mean(axis=0).filled(0) / 2)
