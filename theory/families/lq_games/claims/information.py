"""Asymmetric information and costly sensing. The tutorial gives no formula for either, so the equations are ours."""

from fractions import Fraction

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import ForEach, Relation, all_of, at_most, up_to
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Index, Symbol
from lemmalab.theory.families.claims import claim


def _named(name: str, meaning: str, latex: str = "", **more: object) -> Symbol:
    """Its name has a space, so that none of a user's `vars` can have it."""
    return Symbol(f"the {name}", latex, meaning, **more)  # type: ignore[arg-type]


i = Index("i", _named("observers", "the players"), sympy.Symbol("N", integer=True, positive=True))
has_equilibrium = _named("equilibrium exists", "the game has its equilibrium in the common information")
gains = _named("gains on innovations", "the gains L of all players at all stages")
equivalent_gains = _named("equivalent gains", "the gains K_i J_i, which put each player's estimate in place of x")
saving = _named("saving", "what a player saves by its best deviation", r"\epsilon_{#1}", indices=[i])

COMMON_INFORMATION = claim(
    "nash.common-information",
    "no player gains, with one-step delayed sharing",
    "If each player plays u_i = -K_i m - k_i - L_i (y_i - C_i m), with m the mean of the state given all earlier "
    "observations and controls, then none lowers its cost by any other function of its whole information.",
    ForEach(i, up_to(saving, 0, "saving by the best deviation")),
    Twin("each player puts its own estimate in place of the state", setting={gains: equivalent_gains}),
    source=Source(BASAR_TUTORIAL, "the topic of asymmetric information"),
    hypotheses=given(has_equilibrium),
    reading=(
        "all noise is Gaussian, and observations and controls are shared one step later",
        "the best deviation comes from a Riccati recursion of its own; without `initial`, the first mean is 0",
        "the game may have other Nash equilibria",
    ),
)

has_saddle = _named("saddle exists", "the game has its saddle point")
senses = _named("sensing pays", "some period is better than never sensing")
error_matrix = _named("error matrix", "A - B_2 K_2, by which the error of prediction moves")
state_matrix = _named("state matrix", "A")
period = _named("sensing period", "best period of sensing", r"h^\star")
sensing_cost = _named("sensing cost", "average cost with the best sensing, its price included", r"J(h^\star)")
price = _named("sensing price", "price of a sample", r"\lambda")
played, shorter, longer = (
    _named(f"cost {name}", f"average cost {name}, from the periodic covariance")
    for name in ("at the period", "at a shorter period", "at a longer period")
)
NEARBY = Fraction(1, 10**6)

SENSING_PERIOD = claim(
    "lq.sensing-period",
    "no period of sensing costs less",
    "Against the maximiser's saddle policy, sensing_cost is the cost of the periodic covariance of the state and its "
    "prediction, and periods a millionth shorter and longer than sensing_period cost more.",
    all_of(
        at_most(fn.absolute(played - sensing_cost), price / period / 10**9, "distance from the covariance's cost"),
        Relation(played, "<", fn.minimum(shorter, longer), "cost against that of nearby periods", minor=True),
    ),
    Twin("the error of prediction moves by A alone", setting={error_matrix: state_matrix}),
    source=Source(BASAR_TUTORIAL, "the topic of intermittent, costly sensing"),
    hypotheses=given(has_saddle, senses),
    reading=(
        "the cost falls and then rises with the period, so no period farther away costs less either",
        "it is a best response among periodic schedules, and not an equilibrium: the maximiser could exploit the gaps",
    ),
)
