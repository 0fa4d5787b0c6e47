"""The claim that every Stackelberg model has: cvxpy finds the followers' reaction again."""

from fractions import Fraction

from lemmalab.theory.core.claim import Claim, Twin, given
from lemmalab.theory.core.conclusions import ForEach, at_most
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Index, Symbol
from lemmalab.theory.families.claims import claim

STACKELBERG = Source(BASAR_TUTORIAL, "the definition of a Stackelberg equilibrium")


def cvxpy_distance(*follower: Index) -> Symbol:
    """The observed side, for each follower if there are several."""
    return Symbol(
        "cvxpy distance", "", "distance of the reaction's cost from cvxpy's best response's", indices=follower
    )


def cvxpy_agrees(distance: Symbol, twin: Twin, facts: tuple[Symbol, ...], *reading: str) -> Claim:
    """The claim, under the hypotheses that the facts are true."""
    near = at_most(distance, Fraction(1, 10**6), "relative distance from cvxpy's cost")
    return claim(
        "stackelberg.cvxpy-agrees",
        "cvxpy finds the followers' reaction",
        "At the leader's optimum, each follower's best response, solved in cvxpy and enclosed, costs what its "
        "reaction does, to a millionth of the size of its objective.",
        ForEach(distance.indices[0], near) if distance.indices else near,
        twin,
        source=STACKELBERG,
        hypotheses=given(*facts),
        reading=("the least cost lies between that of cvxpy's point and the dual value of its multipliers", *reading),
    )
