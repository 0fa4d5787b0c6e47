"""Exact affine functions of a program's variables, as the entries of numpy arrays."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import scipy.sparse
from flint import fmpq, fmpq_mat

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

Place = tuple[int, int]  # a variable's position, and an entry of it


class Affine:
    """constant + sum of coefficient * entry."""

    __slots__ = ("coefficients", "constant")

    def __init__(self, constant: fmpq = ZERO, coefficients: dict[Place, fmpq] | None = None) -> None:
        self.constant, self.coefficients = constant, coefficients or {}

    def __add__(self, other: Affine) -> Affine:
        total = dict(self.coefficients)
        for place, coefficient in other.coefficients.items():
            total[place] = total.get(place, ZERO) + coefficient
        return Affine(self.constant + other.constant, total)

    def __mul__(self, other: Affine) -> Affine:
        number, form = (other, self) if self.coefficients else (self, other)
        if number.coefficients:
            raise GaveUp("the problem multiplies two variables")
        factor = number.constant
        return Affine(factor * form.constant, {key: factor * x for key, x in form.coefficients.items() if factor != 0})

    def __truediv__(self, other: Affine) -> Affine:
        if other.coefficients or other.constant == 0:
            raise GaveUp("the problem divides by a variable or by zero")
        return self * Affine(1 / other.constant)

    def __neg__(self) -> Affine:
        return self * Affine(-ONE)

    def __sub__(self, other: Affine) -> Affine:
        return self + -other


def constants(value: Any) -> Any:
    """The array of exactly these numbers."""
    array = np.asarray(value.toarray() if scipy.sparse.issparse(value) else value)
    if np.iscomplexobj(array) or not np.isfinite(array).all():
        raise GaveUp("the problem has a constant that is complex, infinite or NaN")
    forms = [Affine(scalars.exact(entry)) for entry in array.ravel().tolist()]
    return np.array(forms, dtype=object).reshape(array.shape)


def tables(forms: Any, lengths: list[int]) -> tuple[Matrix, dict[int, Matrix]]:
    """The column of the constants, and for each variable that occurs, a row of its coefficients for each form."""
    entries = np.ravel(forms)
    found = defaultdict[int, list[tuple[int, int, fmpq]]](list)
    for row, form in enumerate(entries):
        for (variable, column), coefficient in form.coefficients.items():
            found[variable].append((row, column, coefficient))
    blocks = {variable: fmpq_mat(len(entries), lengths[variable]) for variable in sorted(found)}
    for variable, block in blocks.items():
        for row, column, coefficient in found[variable]:
            block[row, column] = coefficient
    return Matrix.of([[form.constant] for form in entries]), {i: Matrix(block) for i, block in blocks.items()}
