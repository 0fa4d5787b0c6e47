"""Block diagonal matrices of equal blocks."""

from lemmalab.verify.kernel.matrix import Matrix, diagonal


def repeated(block: Matrix, count: int) -> Matrix:
    """The block diagonal matrix of so many copies."""
    return diagonal(*[block] * count)
