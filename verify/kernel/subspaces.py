"""Ranks, ranges and linear equations, decided exactly."""

from collections.abc import Sequence

from flint import fmpq_mat

from lemmalab.verify.kernel.matrix import Matrix, beside


def echelon(A: Matrix) -> tuple[fmpq_mat, list[int]]:
    """The reduced row echelon form, and its pivot columns."""
    reduced, rank = A.raw.rref()
    pivots, column = [], 0
    for row in range(rank):
        while reduced[row, column] == 0:
            column += 1
        pivots.append(column)
    return reduced, pivots


def rank(A: Matrix) -> int:
    """The rank."""
    return A.raw.rank()


def independent_columns(A: Matrix) -> list[int]:
    """The positions of the columns that are not combinations of earlier ones."""
    return echelon(A)[1]


def range_basis(A: Matrix) -> tuple[Matrix, list[int]]:
    """A basis F of the range, and the rows in which F is the identity. So x = F x[rows] for every x in the range."""
    reduced, pivots = echelon(A.T)
    return Matrix(reduced).T.picked(columns=range(len(pivots))), pivots


def solution(A: Matrix, b: Matrix) -> Matrix | None:
    """The solution of A x = b that uses only the first independent columns, or None if there is no solution."""
    reduced, pivots = echelon(beside(A, b))
    size = A.shape[1]
    if pivots and pivots[-1] >= size:
        return None
    x = fmpq_mat(size, b.shape[1])
    for row, pivot in enumerate(pivots):
        for k in range(b.shape[1]):
            x[pivot, k] = reduced[row, size + k]
    return Matrix(x)


def placed(values: Matrix, rows: Sequence[int], height: int) -> Matrix:
    """The matrix that has these rows at these positions, and zeros elsewhere."""
    whole = fmpq_mat(height, values.shape[1])
    for row, own in zip(rows, values.rows, strict=True):
        for column, entry in enumerate(own):
            whole[row, column] = entry
    return Matrix(whole)
