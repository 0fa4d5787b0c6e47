"""Exact affine functions of a program's variables, as the entries of numpy arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

Place = tuple[int, int]  # a variable's position, and an entry of it
CONSTANT: Place = (-1, 0)
Values = Mapping[Place, fmpq]  # what is left out is 0
Sizes = Mapping[Place, arb]


class Affine:
    """constant + sum of coefficient * entry.

    `errors` says how far rounding of the data may have moved each coefficient, and under CONSTANT the constant.
    """

    __slots__ = ("coefficients", "constant", "errors")

    def __init__(
        self,
        constant: fmpq = ZERO,
        coefficients: dict[Place, fmpq] | None = None,
        errors: dict[Place, arb] | None = None,
    ) -> None:
        self.constant, self.coefficients, self.errors = constant, coefficients or {}, errors or {}

    @property
    def terms(self) -> dict[Place, fmpq]:
        """The coefficients, with the constant."""
        return {**self.coefficients, CONSTANT: self.constant} if self.constant else self.coefficients

    def at(self, values: Values) -> fmpq:
        """The exact value. The constant is multiplied by the value of CONSTANT."""
        return sum((entry * values[place] for place, entry in self.terms.items() if place in values), ZERO)

    def error_at(self, sizes: Sizes) -> arb:
        """How far rounding of the data may have moved the value, where the entries have these sizes."""
        return sum((error * sizes[place] for place, error in self.errors.items() if place in sizes), arb(0)).mid()

    def __add__(self, other: Affine) -> Affine:
        return total((self, other))

    def __mul__(self, other: Affine) -> Affine:
        return _dot((self,), (other,))

    def __truediv__(self, other: Affine) -> Affine:
        if other.coefficients or other.constant == 0:
            raise GaveUp("the problem divides by a variable or by zero")
        errors = {place: error / other.constant**2 for place, error in other.errors.items()}
        return self * Affine(1 / other.constant, errors=errors)

    def __neg__(self) -> Affine:
        return Affine(-self.constant, {place: -x for place, x in self.coefficients.items()}, self.errors)

    def __sub__(self, other: Affine) -> Affine:
        return self + -other


def total(forms: Iterable[Affine]) -> Affine:
    """The sum, in time linear in the number of terms."""
    constant, coefficients, errors = ZERO, dict[Place, fmpq](), dict[Place, arb]()
    for form in forms:
        constant += form.constant
        for place, entry in form.coefficients.items():
            coefficients[place] = coefficients[place] + entry if place in coefficients else entry
        for place, error in form.errors.items():
            errors[place] = errors[place] + error if place in errors else error
    return Affine(constant, coefficients, errors)


def _dot(left: Iterable[Affine], right: Iterable[Affine]) -> Affine:
    """The sum of the products, each of which has a constant factor."""
    constant, coefficients, errors = ZERO, dict[Place, fmpq](), dict[Place, arb]()
    for one, other in zip(left, right, strict=True):
        number, form = (other, one) if one.coefficients else (one, other)
        if number.coefficients:
            raise GaveUp("the problem multiplies two variables")
        if factor := number.constant:
            constant += factor * form.constant
            for place, entry in form.coefficients.items():
                coefficients[place] = coefficients[place] + factor * entry if place in coefficients else factor * entry
            for place, error in form.errors.items():
                errors[place] = errors.get(place, 0) + error * abs(factor)
        for error in number.errors.values():
            for place, entry in form.terms.items():
                moved = error if entry == ONE else error * abs(entry)
                errors[place] = errors[place] + moved if place in errors else moved
    return Affine(constant, coefficients, errors)


def summed(forms: Any, axis: Any) -> Any:
    """numpy's `sum`, which would copy each partial sum."""
    axes = np.arange(forms.ndim) if axis is None else np.atleast_1d(axis)
    moved = np.moveaxis(forms, axes, range(-len(axes), 0))
    kept = moved.shape[: forms.ndim - len(axes)]
    return np.array([total(np.ravel(moved[index])) for index in np.ndindex(kept)], dtype=object).reshape(kept)


def product(left: Any, right: Any) -> Any:
    """numpy's `matmul`, likewise. An axis of length 1 stands where a vector has none."""
    rows, columns = np.atleast_2d(left), np.swapaxes(right, -1, -2) if right.ndim > 1 else right[None]
    rows, columns = np.broadcast_arrays(rows[..., :, None, :], columns[..., None, :, :])
    sums = [_dot(rows[index], columns[index]) for index in np.ndindex(rows.shape[:-1])]
    return np.array(sums, dtype=object).reshape(rows.shape[:-1])


def constants(array: Any, errors: Any) -> Any:
    """The array of exactly these floats, with these errors."""
    forms = [
        Affine(scalars.exact(entry), errors={CONSTANT: arb(error)} if error else None)
        for entry, error in zip(array.ravel().tolist(), errors.ravel().tolist(), strict=True)
    ]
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
