"""Exact arithmetic on matrices of integers modulo a prime. A scalar is 1 by 1 and a vector is one column."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import Any, TypeAlias

from flint import nmod, nmod_mat

# A nonzero rational function of modest degree vanishes at a random point with probability about degree / PRIME.
PRIME = 2**61 - 1

Matrix: TypeAlias = Any


def matrix(rows: int, columns: int, entries: Sequence[Any] | None = None) -> Matrix:
    return nmod_mat(rows, columns, [0] * (rows * columns) if entries is None else list(entries), PRIME)


def number(top: int, bottom: int = 1) -> Matrix:
    return matrix(1, 1, [nmod(top, PRIME) / bottom])


def identity(size: int) -> Matrix:
    return matrix(size, size, [int(i == j) for i in range(size) for j in range(size)])


def above(*blocks: Matrix) -> Matrix:
    entries = [entry for block in blocks for entry in block.entries()]
    return matrix(sum(block.nrows() for block in blocks), blocks[0].ncols(), entries)


def beside(*blocks: Matrix) -> Matrix:
    return above(*(block.transpose() for block in blocks)).transpose()


def diagonal(*blocks: Matrix) -> Matrix:
    rows = [
        beside(*(block if i == j else matrix(block.nrows(), other.ncols()) for j, other in enumerate(blocks)))
        for i, block in enumerate(blocks)
    ]
    return above(*rows)


def _times(*factors: Matrix) -> Matrix:
    *scalars, last = sorted(factors, key=lambda each: each.nrows() * each.ncols())
    return reduce(mul, (each[0, 0] for each in scalars), last)


OPERATIONS: Mapping[str, Callable[..., Matrix]] = {
    "add": lambda *parts: reduce(add, parts),
    "negate": lambda value: -value,
    "times": _times,
    "divide": lambda top, bottom: top * bottom.inv()[0, 0],
    "matmul": mul,
    "dot": lambda left, right: left.transpose() * right,
    "outer": lambda left, right: left * right.transpose(),
    "transpose": lambda value: value.transpose(),
    "inverse": lambda value: value.inv(),
    "above": above,
    "beside": beside,
    "diagonal": diagonal,
    "trace": lambda value: matrix(1, 1, [sum(value[i, i] for i in range(value.nrows()))]),
}


def solve_affine(residual: Callable[[Matrix], Matrix], rows: int, columns: int, symmetric: bool) -> tuple[Matrix, bool]:
    """A zero of an affine map, if it has one, and whether the map is one-to-one. The caller tests the zero."""
    places = [(i, j) for i in range(rows) for j in range(i if symmetric else 0, columns)]

    def filled(values: Mapping[tuple[int, int], Any]) -> Matrix:
        result = nmod_mat(rows, columns, PRIME)
        for (i, j), value in values.items():
            result[i, j] = value
            if symmetric:
                result[j, i] = value
        return result

    base = residual(filled({}))
    images = [*(residual(filled({place: 1})) - base for place in places), -base]
    entries = [entry for image in images for entry in image.entries()]
    echelon, rank = matrix(len(images), base.nrows() * base.ncols(), entries).transpose().rref()
    solution, column = {}, 0
    for row in range(rank):
        while echelon[row, column] == 0:
            column += 1
        if column < len(places):
            solution[places[column]] = echelon[row, len(places)]
    return filled(solution), len(solution) == len(places)
