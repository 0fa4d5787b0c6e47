"""Rational values of one variable that meet an equation exactly: on a sphere, or where the equation is affine."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import isqrt

import numpy as np

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import as_fraction
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.points import (
    Array,
    exact_identity,
)

_MOST_UNKNOWNS = 150  # entries of a variable that an equation is solved for exactly


def _radius(side: Term, unknown: Symbol, value: Fraction | None) -> Fraction | None:
    """The radius, if `side == value` says that the unknown lies on a sphere of rational radius."""

    def is_length(term: Term) -> bool:
        return term.operands == (unknown,) and is_call(term, "frobenius", "norm")

    if value is None or value <= 0 or is_length(side):
        return value
    squared = side.operands == (unknown, unknown) or (is_call(side, "power") and is_length(side.operands[0]))
    return Fraction(isqrt(value.numerator), isqrt(value.denominator) or 1) if squared else None


def _on_sphere(x: Array) -> Array:
    """A rational point of norm 1 near x / |x|, by stereographic projection."""
    scaled = (x / abs(x).max()).astype(float).ravel()
    unit = scaled / np.linalg.norm(scaled)
    pole = int(np.argmax(np.abs(unit)))
    t = np.array([Fraction(entry).limit_denominator(10**6) for entry in unit / (1 + abs(unit[pole]))])
    t[pole] = Fraction(0)
    point = 2 * t
    point[pole] = (1 - t @ t) * int(np.sign(unit[pole]))
    return (point / (1 + t @ t)).reshape(x.shape)


def on_spheres(link: Link, unknown: Symbol, x: Array) -> Iterator[Array]:
    """Yields a rational point near the direction of x, if the equation fixes the unknown's norm."""
    for side, other in ((link.left, link.right), (link.right, link.left)):
        if (radius := _radius(side, unknown, constant(other))) and x.any():
            yield radius * _on_sphere(x)


def affine_solutions(variable: Variable, x: Array, residual: Callable[[Array], Matrix]) -> Iterator[Array]:
    """Yields the zeros that the residual has if it is affine: first among the multiples of x, then among all arrays."""
    if x.size > _MOST_UNKNOWNS:
        return
    units = exact_identity(x.size).reshape(-1, *x.shape)
    units = units + units.swapaxes(1, 2) if variable.symbol.symmetric else units
    spans = [[x], list(units)]
    if variable.kind in PROBABILITIES:  # these moves keep the sums and the zeros; the largest entries move first
        along = units.sum(axis=1 if variable.kind == "simplex" else 2, keepdims=True)
        spans = [list((units - along * x)[[i for i in np.argsort(-x.ravel()) if x.flat[i]]])]
    base = residual(x)
    for moves in spans:
        system = beside(*(residual(x + move) - base for move in moves), -base)
        if system.exact:
            pivots = [
                (next(j for j, entry in enumerate(row) if entry != 0), row[-1])
                for row in Matrix(system.raw.rref()[0]).rows
                if any(entry != 0 for entry in row)
            ]
            yield x + sum(as_fraction(size) * moves[j] for j, size in pivots if j < len(moves))
