"""Tests of a linear system: which of its modes the input can move."""

from contextlib import suppress

from flint import fmpq, fmpq_poly, nmod_mat

from lemmalab.verify.kernel import roots, scalars, series, spectrum, subspaces
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import ONE, Undecided

_PRIME = 2**61 - 1
_MOST_COUNTED_FIRST = 10  # states; past these, stability is the quicker test


def reachable(A: Matrix, B: Matrix) -> tuple[Matrix, list[int]] | None:
    """Rows that span the states that the exact pair can reach, and the columns in which they are the identity.

    It is None if B is zero.
    """
    if _spans_modulo_a_prime(A, B):
        return Matrix.identity(A.shape[0]), list(range(A.shape[0]))
    if B.is_zero:
        return None
    basis, leading = subspaces.range_basis(B)
    while len(leading) < A.shape[0]:
        rank = len(leading)
        basis, leading = subspaces.range_basis(beside(basis, A @ basis))
        if len(leading) == rank:
            break
    return basis.T, leading


def unreachable_modes(A: Matrix, B: Matrix) -> fmpq_poly:
    """The characteristic polynomial of the modes of the exact pair (A, B) that the input cannot move.

    It is 1 exactly when the pair is controllable. The modes that C cannot see are those of (A', C').
    """
    found = reachable(A, B)
    if found is not None and len(found[1]) == A.shape[0]:
        return fmpq_poly([1])
    if found is None:
        return A.raw.charpoly()
    basis, leading = found
    return A.raw.charpoly() // (basis @ A.T).picked(columns=leading).raw.charpoly()


def _spans_modulo_a_prime(A: Matrix, B: Matrix) -> bool:
    """A rank can only fall modulo a prime, so True proves that the pair is controllable, with no long numbers."""
    step, block = (nmod_mat(each.raw.transpose().numer_denom()[0], _PRIME) for each in (A, B))
    entries = []
    for _ in range(A.shape[0]):
        entries += block.entries()
        if len(entries) >= 2 * A.shape[0] ** 2:
            break
        block *= step
    return nmod_mat(len(entries) // A.shape[0], A.shape[0], entries, _PRIME).rank() == A.shape[0]


def is_stabilisable(A: Matrix, B: Matrix, discount: fmpq = ONE) -> bool:
    """Whether some K makes sqrt(discount) (A - B K) stable. Exact pairs are always decided."""
    if A.exact and B.exact:
        with suppress(Undecided):
            if A.shape[0] > _MOST_COUNTED_FIRST and series.is_stable(Matrix(A.balls) * scalars.sqrt(discount)):
                return True
        modes = unreachable_modes(A, B)
        return roots.count_discounted(modes, discount).inside == modes.degree()
    reached = B
    for _ in range(A.shape[0] - 1):
        reached = beside(B, A @ reached)
    if spectrum.lambda_min(reached @ reached.T) > 0 or series.is_stable(A):
        return True
    raise Undecided("cannot tell whether the input moves every unstable mode")
