"""Requiring strict convexity, where a certain failure and an undecided one raise different errors."""

from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined


def require_definite(S: Matrix, failure: str) -> None:
    """Raises `Undefined` if S is not positive definite, and `Undecided` if that cannot be told."""
    answer = definite(S)
    if answer is None:
        raise Undecided(f"cannot rule out that {failure}")
    if not answer:
        raise Undefined(failure)
