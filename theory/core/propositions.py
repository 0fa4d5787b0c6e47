"""The one type of hypotheses, conclusions, steps and side conditions."""

from dataclasses import dataclass
from typing import Literal

from lemmalab.theory.core.terms import Term

# "<<" is the semidefinite order, ":=" defines its left side, and "~" says that the left side is of the order of the
# right. The others compare entry by entry.
Sign = Literal["==", "<", "<=", ">=", "<<", ":=", "~"]
FLIPPED = {">": "<", ">=": "<=", ">>": "<<"}  # the sign once the sides have changed places


@dataclass(frozen=True)
class Proposition:
    """`left sign right`."""

    left: Term
    sign: Sign
    right: Term


def sides_of(*propositions: Proposition) -> list[Term]:
    """The left and the right side of each in turn."""
    return [side for each in propositions for side in (each.left, each.right)]
