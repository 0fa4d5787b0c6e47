"""The one type of hypotheses, conclusions, steps and side conditions."""

from dataclasses import dataclass
from typing import Literal

from lemmalab.theory.core.terms import Term

# "<<" is the semidefinite order, ":=" defines its left side, and "~" says that the left side is of the order of the
# right. The others compare entry by entry.
Sign = Literal["==", "<", "<=", ">=", "<<", ":=", "~"]


@dataclass(frozen=True)
class Proposition:
    """`left sign right`."""

    left: Term
    sign: Sign
    right: Term
