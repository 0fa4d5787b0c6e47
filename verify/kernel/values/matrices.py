"""Matrices from their parts, products and inverses, norms and spectra."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from lemmalab.verify.kernel import entries, matrix, spectrum, square
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.values.arithmetic import add

VALUES: Mapping[str, Callable[..., Any]] = {
    "ones": lambda like: Matrix.rational([[1]] * like.shape[0]),
    "seq": lambda like: Matrix.rational([i + 1] for i in range(like.shape[0])),
    "vector": lambda *values: column(values),
    "rows": lambda *rows: matrix.beside(*rows).T,
    "beside": matrix.beside,
    "above": matrix.above,
    "diagonal": matrix.diagonal,
    "diag": lambda x: matrix.diagonal(*(Matrix.of([row]) for row in x.rows)),
    "matmul": operator.matmul,
    "dot": lambda x, y: (x.T @ y).trace(),
    "outer": lambda x, y: x @ y.T,
    "kron": matrix.kronecker,
    "transpose": lambda A: A.T,
    "trace": Matrix.trace,
    "det": lambda A: A.tamed().raw.det(),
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
