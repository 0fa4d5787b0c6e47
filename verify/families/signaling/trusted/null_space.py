"""The null space of an exact matrix."""

from flint import fmpq_mat

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.subspaces import echelon


def null_basis(A: Matrix) -> Matrix:
    """Columns that are a basis of the solutions of A x = 0; there may be none."""
    reduced, pivots = echelon(A)
    free = [column for column in range(A.shape[1]) if column not in pivots]
    basis = fmpq_mat(A.shape[1], len(free))
    for k, column in enumerate(free):
        basis[column, k] = 1
        for row, pivot in enumerate(pivots):
            basis[pivot, k] = -reduced[row, column]
    return Matrix(basis)
