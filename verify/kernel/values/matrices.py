"""Matrices from their parts, products and inverses, norms and spectra."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from lemmalab.verify.kernel import entries, matrix, scalars, spectrum, square, subspaces
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided
from lemmalab.verify.kernel.values.arithmetic import add


def _norm_p(x: Matrix, p: Scalar) -> Scalar:
    scalars.require(scalars.less(0, p), "a norm whose exponent is not positive")
    return scalars.power(add(*(scalars.power(scalars.absolute(entry), p) for entry in entries.of(x))), 1 / p)


def _rank(A: Matrix) -> Scalar:
    """Balls can show only that a rank is full, or that a matrix is zero."""
    if A.exact or A.is_zero:
        return scalars.exact(subspaces.rank(A.rational_midpoint()))
    if not spectrum.singular_values(A)[-1] > 0:
        raise Undecided("the rank of a matrix that is not exact cannot be told")
    return scalars.exact(min(A.shape))


def _pseudoinverse(A: Matrix) -> Matrix:
    """G (F'A G)^-1 F', where the columns of F and G are bases of the ranges of A and A'."""
    rows, columns = A.shape
    if _rank(A) == 0:
        return Matrix.zeros(columns, rows)
    if A.exact:
        F, G = (subspaces.range_basis(each)[0] for each in (A, A.T))
        return G @ (F.T @ A @ G).inverse() @ F.T
    if rows == columns:
        return A.inverse()
    return (A.T @ A).inverse() @ A.T if rows > columns else _pseudoinverse(A.T).T


VALUES: Mapping[str, Callable[..., Any]] = {
    "ones": lambda like: Matrix.rational([[1]] * like.shape[0]),
    "seq": lambda like: Matrix.rational([i + 1] for i in range(like.shape[0])),
    "vector": lambda *values: column(values),
    "rows": lambda *rows: matrix.beside(*rows).T,
    "beside": matrix.beside,
    "above": matrix.above,
    "diagonal": matrix.diagonal,
    "diag": lambda x: entries.diagonal(entries.of(x)),
    "diagonal_entries": lambda A: column(A.raw[i, i] for i in range(A.shape[0])),
    "vec": lambda A: column(entries.of(A.T)),
    "rank": _rank,
    "pinv": _pseudoinverse,
    "matmul": operator.matmul,
    "dot": lambda x, y: (x.T @ y).trace(),
    "outer": lambda x, y: x @ y.T,
    "kron": matrix.kronecker,
    "transpose": lambda A: A.T,
    "trace": Matrix.trace,
    "det": lambda A: A.tamed().raw.det(),
    "logdet": lambda A: scalars.log(A.tamed().raw.det()),
    "cond": lambda A: scalars.divide(spectrum.norm(A), spectrum.singular_values(A)[-1]),
    "norm_p": _norm_p,
    "inverse": Matrix.inverse,
    "mpow": square.power,
    "norm": spectrum.norm,
    "frobenius": lambda A: A.frobenius,
    "norm_one": lambda A: entries.largest_row_sum(A.T),
    "norm_infinity": entries.largest_row_sum,
    "nuclear": lambda A: add(*spectrum.singular_values(A)),
    "eigvalsh": lambda S: column(spectrum.eigenvalues(S)),
    "lambda_min": spectrum.lambda_min,
    "lambda_max": spectrum.lambda_max,
    "svdvals": lambda A: column(spectrum.singular_values(A)),
    "sigma_min": lambda A: spectrum.singular_values(A)[-1],
    "spectral_radius": square.spectral_radius,
    "sqrtm": spectrum.square_root,
    "cholesky": spectrum.cholesky,
    "symmetric": square.symmetric,
    "semidefinite": square.semidefinite,
    "definite": square.definite,
}
