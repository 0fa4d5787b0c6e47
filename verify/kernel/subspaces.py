"""Ranks, ranges and linear equations, decided exactly."""

from collections.abc import Sequence

from flint import fmpq_mat

from lemmalab.verify.kernel.matrix import Matrix, beside


def _echelon(A: Matrix) -> tuple[fmpq_mat, list[int]]:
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
    return _echelon(A)[1]


def range_basis(A: Matrix) -> tuple[Matrix, list[int]]:
    """A basis F of the range, and the rows in which F is the identity. So x = F x[rows] for every x in the range."""
    reduced, pivots = _echelon(A.T)
    return Matrix(reduced).T.picked(columns=range(len(pivots))), pivots


def null_basis(A: Matrix) -> Matrix:
    """Columns that are a basis of the solutions of A x = 0; there may be none."""
    reduced, pivots = _echelon(A)
    free = [column for column in range(A.shape[1]) if column not in pivots]
    basis = fmpq_mat(A.shape[1], len(free))
    for k, column in enumerate(free):
        basis[column, k] = 1
        for row, pivot in enumerate(pivots):
            basis[pivot, k] = -reduced[row, column]
    return Matrix(basis)


def solution(A: Matrix, b: Matrix) -> Matrix | None:
    """The solution of A x = b that uses only the first independent columns, or None if there is no solution."""
    reduced, pivots = _echelon(beside(A, b))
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
