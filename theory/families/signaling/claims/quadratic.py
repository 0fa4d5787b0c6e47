"""A quadratic leader and its followers. Player i pays z'H_i z / 2 + h_i'z + c_i, where z stacks all actions."""

from fractions import Fraction

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import Fact, ForEach, Relation, all_of, at_most, below, equal
from lemmalab.theory.core.terms import Index, Number, Symbol, Term, Zero
from lemmalab.theory.families.signaling.claims import finite
from lemmalab.theory.families.signaling.claims.shared import stackelberg_claim
from lemmalab.theory.families.signaling.gaussian import allowance, shortfall
from lemmalab.theory.families.stackelberg import cvxpy_agrees, cvxpy_distance

size, leading, following, total, count = sympy.symbols(
    "size leading following total count", integer=True, positive=True
)
players = Symbol("players", "[N]_0", "the players")
followers = Symbol("followers", "[N]", "the followers")
player, follower = Index("i", players, count + 1), Index("i", followers, count)

H = Symbol("H", "H_{#1}", "a player's weight on all actions", (total, total), [player], symmetric=True)
h = Symbol("h", "h_{#1}", "its linear term", (total,), [player])
c = Symbol("c", "c_{#1}", "its constant", indices=[player])

solvable = Symbol("solvable", "", "the reaction is unique, and the leader's cost has a least value")
reacts = Symbol("reacts", "", "the followers' reaction is unique")
unconstrained = Symbol("unconstrained", "", "there are no constraints")
has_team = Symbol("has_team", "", "the leader's H is positive definite")
steerable = Symbol("steerable", "", "each follower can be made stationary at the team optimum")
curved = Symbol("curved", "", "each follower's cost is strictly convex under the incentive")
has_nash = Symbol("has_nash", "", "a Nash equilibrium was found")
offers_action = Symbol("offers_action", "", "the [candidate] has an action")
offers_reaction = Symbol("offers_reaction", "", "the [candidate] has a reaction")

G = Symbol("G", "G", "the followers' own rows of their weights, on their actions", (following, following))
E = Symbol("E", "E", "the same rows, on the leader's action", (following, leading))
g = Symbol("g", "g", "the same rows of their linear terms", (following,))
gain = Symbol("reaction_gain", "F", "slope of the followers' reaction", (following, leading))
offset = Symbol("reaction_offset", "f", "their reaction to the action 0", (following,))
alpha = Symbol(
    "alpha", r"\alpha_{#1}", "a follower's gradient in the leader's action, at the team optimum", (leading,), [follower]
)
beta = Symbol("beta", r"\beta_{#1}", "its gradient in its own action there", (size,), [follower])
Theta = Symbol(
    "incentive_gain",
    r"\Theta_{#1}",
    "the least incentive that makes a follower stationary",
    (leading, size),
    [follower],
)

FORMULAS: dict[Symbol, Term] = {
    gain: -(fn.inverse(G) @ E),
    offset: -(fn.inverse(G) @ g),
    Theta: -(fn.outer(alpha, beta) / (alpha @ alpha)),
}

least = Symbol("leader_cost", r"J_0^\star", "the leader's least cost")
action = Symbol("action", r"u_{#1}^\star", "a player's action at the optimum", (size,), [player])
cost = Symbol("cost", r"J_{#1}^\star", "a player's cost there", indices=[player])
played = Symbol("played", "", "the leader's cost at its best action, with the reaction solved afresh")
saving = Symbol("saving", "", "what a follower saves there by its best response", indices=[follower])
nash_cost = Symbol("nash_cost", r"J_{#1}^{\mathrm{N}}", "a player's cost when all move at once", indices=[player])
least_nash = Symbol("least_nash", "", "the leader's least cost in the Nash equilibria that were found")
team_cost = Symbol("team_cost", r"J_0^{\mathrm{t}}", "the leader's cost if it chose all actions")
induced_saving = Symbol("induced_saving", "", "what a follower saves by leaving the team optimum", indices=[follower])
induced_alone = Symbol("induced_alone", "", "whether the followers have another equilibrium is decided")
candidate_cost = Symbol("candidate_cost", r"J_{\mathrm{c}}", "the leader's cost at your action, after the reaction")
candidate_saving = Symbol(
    "candidate_saving", r"\epsilon_{#1}", "what a follower saves by leaving your reaction", indices=[follower]
)
best_response = Symbol("best_response", "", "the action that saves it", indices=[follower])

REACTION = stackelberg_claim(
    "stackelberg.reaction",
    "the followers' actions are a Nash reaction",
    "At the leader's best action, no follower lowers its cost by another action that meets its constraints.",
    ForEach(follower, at_most(saving, 0, "saving by a best response")),
    Twin("a best response would cost something", ForEach(follower, below(saving, 0, "saving by a best response"))),
    hypotheses=given(solvable),
)

distance = cvxpy_distance(follower)
CVXPY_AGREES = cvxpy_agrees(
    distance, Twin("the reaction leaves out the followers' linear terms", setting={g: Zero(following)}), (solvable,)
)

LEADER_OPTIMAL = stackelberg_claim(
    "stackelberg.leader-optimal",
    "the leader's action is globally optimal",
    "The leader's cost at its action and the reaction to it is the least on every piece of the reaction.",
    equal(played, least, "cost = least over all pieces"),
    Twin("the least is lower by 0.001", at_most(played, least - Fraction(1, 1000), "the leader's cost")),
    hypotheses=given(solvable),
)

BEATS_NASH = stackelberg_claim(
    finite.BEATS_NASH.id,
    finite.BEATS_NASH.title,
    "The leader's least cost is at most its cost in each Nash equilibrium that was found.",
    at_most(least, least_nash, "the leader's cost"),
    Twin("the inequality is reversed", at_most(least_nash, least, "in an equilibrium")),
    hypotheses=given(solvable, has_nash),
    reading=(
        "one equilibrium is sought for each set of active constraints, if the leader's cost is convex in its action",
    ),
)

INCENTIVE = stackelberg_claim(
    "stackelberg.incentive",
    "an affine incentive induces the team optimum",
    "If the leader announces u_0 = u_0^t + sum_i Theta_i (u_i - u_i^t), no follower gains by leaving the team optimum.",
    all_of(ForEach(follower, at_most(induced_saving, 0, "saving by a best response")), Fact(induced_alone)),
    Twin("Theta has the other sign", setting={Theta: -FORMULAS[Theta]}),
    hypotheses=given(unconstrained, has_team, steerable, curved),
)

CANDIDATE = stackelberg_claim(
    finite.LEADER_CANDIDATE.id,
    finite.LEADER_CANDIDATE.title,
    "The leader's action in [candidate] costs at most its `tolerance`, 0 by default, more than the best one.",
    Relation(shortfall, "<=", allowance, "shortfall", witness=finite.better),
    Twin("it beats the optimum", below(shortfall, 0, "shortfall")),
    hypotheses=given(offers_action, solvable),
    kind="property",
)

CANDIDATE_REACTION = stackelberg_claim(
    "stackelberg.candidate-reaction",
    "your own reaction is a Nash reaction",
    "No follower saves more than the `tolerance` of [candidate], 0 by default, by leaving the reaction given there.",
    ForEach(follower, Relation(candidate_saving, "<=", allowance, "saving by a best response", witness=best_response)),
    Twin("a best response would cost something", ForEach(follower, below(candidate_saving, Number(0), "saving"))),
    hypotheses=given(offers_reaction),
    kind="property",
)
