"""An inner problem as arrays of coefficients. The first axis counts points, and entries are floats or exact objects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lemmalab.verify.kernel.conic import Kind
from lemmalab.verify.kernel.optima.forms import Condition, Reader
from lemmalab.verify.kernel.scalars import OneSided

Array = Any
Factor = Callable[[Array], tuple[Array, Array, Array]]  # from H: where it is semidefinite, and F, W with H = F'W^-1 F


@dataclass(frozen=True)
class Rows:
    """The entries table @ (1, x) lie in a cone. Those of a matrix are read row by row."""

    kind: Kind
    strict: bool
    table: Array


def joined(parts: Sequence[Array], axis: int) -> Array:
    """The arrays end to end, at the same number of points."""
    points = max(map(len, parts))
    return np.concatenate([np.broadcast_to(part, (points, *part.shape[1:])) for part in parts], axis)


def _not_negative(array: Array) -> Array:
    """At each point, whether all entries certainly are, or have no value."""
    return ((array >= 0) | (array != array)).reshape(len(array), -1).all(axis=1)


class Tables:
    """Minimise cost @ (1, x) + x'Hx / 2 over the rows. That is the reader's problem at the points that are `convex`.

    `curvature` is the objective's H. Beside a matrix inequality the objective becomes one too, and `hessian` is None.
    """

    def __init__(
        self,
        reader: Reader,
        objective: Any,
        conditions: Sequence[Condition],
        array: Callable[[Any], Array],
        factor: Factor,
    ) -> None:
        self._reader, self._array, self._factor, self.convex = reader, array, factor, np.ones(1, bool)
        quadratic, conditions = reader.degree(objective) == 2, [*conditions, *reader.definitions]
        self.is_polyhedral = all(each.kind != "semidefinite" and reader.degree(each.form) < 2 for each in conditions)
        own = objective
        if quadratic and not self.is_polyhedral:
            objective = reader.maximum(objective)
            conditions.append(reader.definitions[-1])
        self.cones, self.size = list(reader.cones), reader.count
        reader.pay_for_passes((len(conditions) + 1) * (4 + self.size // 2) + (self.size**2 // 4 if quadratic else 0))
        self._check_sides(Condition("nonnegative", reader("negate", objective)))
        self.cost, self.curvature = self._linear(objective)[:, 0], self._quadratic(own)[:, 0] if quadratic else None
        self.hessian = self.curvature if self.is_polyhedral else None
        if self.hessian is not None:
            self.convex = self.convex & factor(self.hessian)[0]
        self.rows = [rows for condition in conditions for rows in self._rows(condition)]

    def _entries(self, value: Any) -> Array:
        array = self._array(value)
        return array.reshape(len(array), -1, 1)

    def _gathered(self, form: Any, keys: Sequence[tuple[int, ...]]) -> Array:
        terms = self._reader.terms(form)
        zero = self._entries(self._reader.zeros(self._entries(terms[()]).shape[1]))
        return joined([self._entries(terms[key]) if key in terms else zero for key in keys], axis=2)

    def _linear(self, form: Any) -> Array:
        return self._gathered(form, [(), *((k,) for k in range(self.size))])

    def _quadratic(self, form: Any) -> Array:
        upper = self._gathered(form, [(i, j) for i in range(self.size) for j in range(self.size)])
        upper = upper.reshape(*upper.shape[:2], self.size, self.size)
        return upper + upper.swapaxes(2, 3)

    def _check_sides(self, condition: Condition) -> None:
        """Lowering an unknown to the function that it stands for must keep the condition."""
        reader = self._reader
        standing = {k for each in reader.definitions for k in each.bounds} - set(condition.bounds)
        for key, coefficient in reader.terms(condition.form).items():
            if not standing.isdisjoint(key):
                entries = self._entries(coefficient)
                monotone = condition.kind == "nonnegative" and (len(key) == 1 or reader.signed.issuperset(key))
                self.convex = self.convex & _not_negative(-entries if monotone else joined([entries, -entries], 1))

    def _rows(self, condition: Condition) -> Iterator[Rows]:
        """By Schur's complement, g'x + d >= x'F'W^-1 F x / 2 where [[2 (g'x + d), x'F'], [F x, W]] is semidefinite."""
        self._check_sides(condition)
        table = self._linear(condition.form)
        if self._reader.degree(condition.form) < 2:
            yield Rows(condition.kind, condition.strict, table)
            return
        if condition.kind != "nonnegative":
            raise OneSided("an equation or a matrix inequality is not affine")
        for row, H in zip(table.swapaxes(0, 1), self._quadratic(condition.form).swapaxes(0, 1), strict=True):
            convex, F, W = self._factor(-H)
            size, self.convex = W.shape[1] + 1, self.convex & convex
            block = np.zeros((max(len(row), len(F)), size, size, self.size + 1), table.dtype)
            block[:, 0, 0], block[:, 0, 1:, 1:], block[:, 1:, 0, 1:], block[:, 1:, 1:, 0] = 2 * row, F, F, W
            yield Rows("semidefinite", condition.strict, block.reshape(len(block), size * size, -1))
