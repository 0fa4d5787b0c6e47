"""Tests of a linear system: which of its modes the input can move."""

from math import gcd

from flint import fmpq_poly

from lemmalab.verify.kernel import roots, series, spectrum
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import Undecided


def unreachable_modes(A: Matrix, B: Matrix) -> fmpq_poly:
    """The characteristic polynomial of the modes of the exact pair (A, B) that the input cannot move.

    It is 1 exactly when the pair is controllable. The modes that C cannot see are those of (A', C').
    """
    size = A.shape[0]
    basis = _row_basis(B.T)
    while basis is not None and basis.shape[0] < size:
        wider = _row_basis(above(basis, basis @ A.T))
        assert wider is not None
        if wider.shape == basis.shape:
            # The rows span an invariant subspace and hold an identity matrix in their leading columns.
            leading = [next(j for j, entry in enumerate(row) if entry != 0) for row in basis.rows]
            restricted = Matrix.of([[row[j] for j in leading] for row in (basis @ A.T).rows])
            return A.raw.charpoly() // restricted.raw.charpoly()
        basis = wider
    return A.raw.charpoly() if basis is None else fmpq_poly([1])


def is_stabilisable(A: Matrix, B: Matrix) -> bool:
    """Whether some K makes A - B K stable. Exact pairs are always decided."""
    if A.exact and B.exact:
        modes = unreachable_modes(A, B)
        return roots.count_roots(modes).inside == modes.degree()
    reached = B
    for _ in range(A.shape[0] - 1):
        reached = beside(B, A @ reached)
    if spectrum.lambda_min(reached @ reached.T) > 0 or series.is_stable(A):
        return True
    raise Undecided("cannot tell whether the input moves every unstable mode")


def _row_basis(rows: Matrix) -> Matrix | None:
    reduced, rank = rows.raw.rref()
    return Matrix(reduced)[:rank, :] if rank else None


def null_vectors(A: Matrix) -> list[Matrix]:
    """A basis of the solutions of A x = 0, for exact A, with whole entries."""
    denominators_cleared = A.raw.numer_denom()[0]
    vectors, count = denominators_cleared.nullspace()
    columns = [[int(entry) for entry in column] for column in vectors.transpose().tolist()[:count]]
    return [Matrix.rational([entry // gcd(*column)] for entry in column) for column in columns]
