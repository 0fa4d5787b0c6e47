"""Matrices from their parts, products and inverses, norms and spectra."""

import operator
from collections.abc import Callable

import numpy as np

from lemmalab.verify.kernel.optima.tables import joined
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import (
    Batch,
    T,
    frobenius,
    inverse,
    is_count,
    only,
    singular_values,
    spectral_radius,
    total,
)
from lemmalab.verify.numerics.values.rule import Rule


def _joined(axis: int) -> Callable[..., Batch]:
    return lambda *parts: joined(parts, axis)


def _largest_sum(axis: int) -> Callable[[Batch], Batch]:
    return lambda A: np.abs(A).sum(axis, keepdims=True).max(axis=(1, 2), keepdims=True)


def _norm(A: Batch) -> Batch:
    return frobenius(A) if 1 in A.shape[1:] else singular_values(A)[:, :1]


def _kronecker(A: Batch, B: Batch) -> Batch:
    product = A[:, :, None, :, None] * B[:, None, :, None, :]
    return product.reshape(len(product), A.shape[1] * B.shape[1], -1)


def _matrix_power(A: Batch, exponent: Batch) -> Batch:
    left = np.where(is_count(exponent), exponent, 0).astype(int)
    result = only(is_count(exponent), 0 * A + np.eye(A.shape[1]))
    while left.any():
        result = np.where(left & 1, result @ A, result)
        A, left = A @ A, left >> 1
    return result


def _norm_p(x: Batch, p: Batch) -> Batch:
    top = np.abs(x).max(axis=1, keepdims=True)
    return only(p > 0, top * total((np.abs(x) / np.where(top > 0, top, 1)) ** p) ** (1 / p))


def _rank(A: Batch) -> Batch:
    values = singular_values(A)
    return total((values > linear.NEGLIGIBLE * values[:, :1]) + 0 * values)


RULES = {
    "ones": Rule(np.ones_like, "none"),
    "seq": Rule(lambda like: np.cumsum(like + 1, axis=1), "none"),
    "vector": Rule(_joined(1), "none"),
    "rows": Rule(lambda *rows: T(_joined(2)(*rows)), "none"),
    "beside": Rule(_joined(2), "none"),
    "above": Rule(_joined(1), "none"),
    "diag": Rule(lambda x: x * np.eye(x.shape[1]), "none"),
    "diagonal_entries": Rule(lambda A: np.einsum("pii->pi", A)[:, :, None] + 0 * total(A), "none"),
    "vec": Rule(lambda A: T(A).reshape(len(A), -1, 1), "none"),
    "matmul": Rule(operator.matmul),
    "dot": Rule(lambda x, y: total(x * y)),
    "outer": Rule(lambda x, y: x * T(y)),
    "kron": Rule(_kronecker),
    "transpose": Rule(T, "none"),
    "trace": Rule(lambda A: np.einsum("pii->p", A)[:, None, None] + 0 * total(A)),
    "det": Rule(linear.determinant, "symmetric normwise"),
    "logdet": Rule(lambda A: np.log(linear.determinant(A)), "symmetric normwise", has_poles=True),
    "cond": Rule(lambda A: _norm(A) / singular_values(A)[:, -1:], "normwise", has_poles=True),
    "norm_p": Rule(_norm_p),
    "inverse": Rule(inverse, "symmetric normwise"),
    "mpow": Rule(_matrix_power),
    "norm": Rule(_norm),
    "frobenius": Rule(frobenius),
    "norm_one": Rule(_largest_sum(1)),
    "norm_infinity": Rule(_largest_sum(2)),
    "nuclear": Rule(lambda A: total(singular_values(A))),
    "eigvalsh": Rule(linear.eigenvalues, "symmetric normwise"),
    "lambda_min": Rule(lambda S: linear.eigenvalues(S)[:, :1], "symmetric normwise"),
    "lambda_max": Rule(lambda S: linear.eigenvalues(S)[:, -1:], "symmetric normwise"),
    "svdvals": Rule(singular_values, "normwise"),
    "sigma_min": Rule(lambda A: singular_values(A)[:, -1:], "normwise"),
    "spectral_radius": Rule(spectral_radius),
    "spectral_abscissa": Rule(linear.spectral_abscissa, "normwise"),
    "rank": Rule(_rank, "none"),
    "pinv": Rule(linear.pseudoinverse, "normwise"),
    "expm": Rule(linear.exponential, "symmetric normwise", has_poles=True),
    "logm": Rule(linear.logarithm, "symmetric normwise", has_poles=True),
    "sqrtm": Rule(linear.square_root, "symmetric normwise"),
    "symmetric": Rule(lambda S: only(frobenius(S - T(S)) <= 1e-9 * frobenius(S), S), "none"),
    "semidefinite": Rule(lambda S: only(linear.eigenvalues(S)[:, :1] >= -1e-12 * frobenius(S), S), "none"),
    "definite": Rule(lambda S: only(linear.eigenvalues(S)[:, :1] > 0, S), "none"),
}
