"""Null vectors with small whole entries, which a witness can show."""

from math import gcd

from lemmalab.verify.kernel.matrix import Matrix


def null_vectors(A: Matrix) -> list[Matrix]:
    """A basis of the solutions of A x = 0, for exact A, with whole entries."""
    denominators_cleared = A.raw.numer_denom()[0]
    vectors, count = denominators_cleared.nullspace()
    columns = [[int(entry) for entry in column] for column in vectors.transpose().tolist()[:count]]
    return [Matrix.rational([entry // gcd(*column)] for entry in column) for column in columns]
