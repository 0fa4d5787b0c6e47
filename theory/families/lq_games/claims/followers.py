"""The followers of a leader in a dynamic game, solved again in cvxpy."""

import sympy

from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.terms import Index, Number, Symbol
from lemmalab.theory.families.stackelberg import cvxpy_agrees, cvxpy_distance

# With spaces, so that none of a user's `vars` can have these names.
follower = Index("i", Symbol("the followers", "", "the followers"), sympy.Symbol("p", integer=True, positive=True))
is_led = Symbol("the game is led", "", "the case asks for a Stackelberg solution with followers, and has one")
share = Symbol("the share played", "", "1, for the reaction as it was solved")
distance = cvxpy_distance(follower)

CVXPY_AGREES = cvxpy_agrees(
    distance,
    Twin("each follower plays half its reaction", setting={share: Number(1) / 2}),
    (is_led,),
    "cvxpy chooses the controls of at most 10 first stages, and a Riccati equation gives the least cost after them",
    "the start is the case's, or else all ones; noise adds only a constant",
)
