"""The value of each operation of `theory.core.shapes`, in exact or ball arithmetic."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from lemmalab.verify.kernel import matrix, scalars, series, spectrum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, Scalar


def _add(*terms: Scalar | Matrix) -> Scalar | Matrix:
    return scalars.signed_like(reduce(operator.add, terms), *terms)


def _times(*factors: Scalar | Matrix) -> Scalar | Matrix:
    return scalars.signed_like(reduce(lambda a, b: b * a if isinstance(b, Matrix) else a * b, factors), *factors)


def _divide(top: Scalar | Matrix, bottom: Scalar) -> Scalar | Matrix:
    return top * scalars.divide(ONE, bottom) if isinstance(top, Matrix) else scalars.divide(top, bottom)


# `dare` needs an approximate solution, so the walker asks its environment for it.
RIGOROUS: Mapping[str, Callable[..., Any]] = {
    "add": _add,
    "negate": operator.neg,
    "times": _times,
    "divide": _divide,
    "power": scalars.power,
    "matmul": operator.matmul,
    "dot": lambda x, y: (x.T @ y).trace(),
    "outer": lambda x, y: x @ y.T,
    "transpose": lambda A: A.T,
    "inverse": Matrix.inverse,
    "beside": matrix.beside,
    "above": matrix.above,
    "diagonal": matrix.diagonal,
    "abs": scalars.absolute,
    "sqrt": scalars.sqrt,
    "exp": scalars.exp,
    "log": scalars.log,
    "ceil": scalars.ceil,
    "min": scalars.minimum,
    "max": scalars.maximum,
    "trace": Matrix.trace,
    "norm": spectrum.norm,
    "frobenius": lambda A: A.frobenius,
    "lambda_min": spectrum.lambda_min,
    "lambda_max": spectrum.lambda_max,
    "cholesky": spectrum.cholesky,
    "stein": series.stein,
    "dlyap": series.dlyap,
    "power_norms": series.power_norms,
    "series": series.PowerNorms.series,
    "weighted_series": series.PowerNorms.weighted_series,
}
