"""Linear algebra on stacks of small matrices. A fault at one point gives NaN there, and leaves the others alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmalab.theory.language.limits import MOST_STEPS

Batch = NDArray[Any]
NEGLIGIBLE = 1e-12  # a singular value that is this small a part of the largest is taken for zero


def T(A: Batch) -> Batch:
    """Each matrix transposed."""
    return A.swapaxes(1, 2)


def only(allowed: Any, value: Batch) -> Batch:
    """The value where it is allowed, and NaN elsewhere."""
    return np.where(allowed, value, np.nan)


def total(A: Batch) -> Batch:
    """The sum of the entries of each matrix."""
    return A.sum(axis=(1, 2), keepdims=True)


def frobenius(A: Batch) -> Batch:
    """The Frobenius norm of each matrix."""
    return np.sqrt(total(A * A))


def is_count(count: Batch) -> Any:
    """Where the value is a whole number from 0 to the limit on steps."""
    return (count >= 0) & (count <= MOST_STEPS) & (count == np.round(count))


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


def _of_eigenvalues(function: Callable[[Batch], Batch]) -> Callable[[Batch], Batch]:
    def apply(S: Batch) -> Batch:
        values, vectors = np.linalg.eigh(S)
        return vectors * function(values)[:, None, :] @ T(vectors)

    return _guarded(apply)


def exponential(A: Batch) -> Batch:
    """By Taylor's series on A / 2^k, and k squarings."""
    if A.shape[1] == 1:
        return np.exp(A)
    size, one = frobenius(A), np.eye(A.shape[1])
    halvings = np.maximum(np.frexp(only(size < 2.0**60, size))[1] + 2, 0)
    small = change = only(size < 2.0**60, np.ldexp(A, -halvings))
    for k in range(12, 1, -1):
        change = small + small @ change / k
    X = one + change
    for done in range(halvings.max()):
        X = np.where(done < halvings, X @ X, X)
    return X


inverse = _guarded(_inverse)
square_root = _of_eigenvalues(lambda values: np.sqrt(np.maximum(values, 0)))
negative_part = _of_eigenvalues(lambda values: np.minimum(values, 0))
logarithm = _of_eigenvalues(np.log)
pseudoinverse = _guarded(lambda A: np.linalg.pinv(A, NEGLIGIBLE))
spectral_abscissa = _guarded(lambda A: np.linalg.eigvals(A).real.max(axis=1)[:, None, None])
determinant = _guarded(lambda A: np.linalg.det(A)[:, None, None])
singular_values = _guarded(lambda A: np.linalg.svd(A, compute_uv=False)[:, :, None])
eigenvalues = _guarded(lambda S: S if S.shape[1] == 1 else np.linalg.eigvalsh(S + T(S))[:, :, None] / 2)
spectral_radius = _guarded(
    lambda A: np.abs(A) if A.shape[1] == 1 else np.abs(np.linalg.eigvals(A)).max(axis=1)[:, None, None]
)
