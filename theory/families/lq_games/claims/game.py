"""N-player games: that the equilibria are equilibria, how many there are, and how the concepts compare."""

from lemmalab.theory.core.conclusions import AllOf, Fact, ForEach, Relation, all_of, argued, below, equal, up_to
from lemmalab.theory.core.terms import Symbol, term
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims.shared import identities, infinite, observed, ours
from lemmalab.theory.families.lq_games.model import epsilon_i, equilibrium_count, i

CONCEPTS = ("feedback-nash", "open-loop-nash", "feedback-stackelberg", "open-loop-stackelberg")
FEEDBACK_NASH, OPEN_NASH, FEEDBACK_LED, OPEN_LED = CONCEPTS
FEEDBACK_CONCEPTS, OPEN_LOOP_CONCEPTS = (FEEDBACK_NASH, FEEDBACK_LED), (OPEN_NASH, OPEN_LED)
STACKELBERG_CONCEPTS = (FEEDBACK_LED, OPEN_LED)
exists = {each: observed(f"has {each}", f"the game has its {each} solution") for each in CONCEPTS}
costs = {each: observed(f"{each} cost", indices=[i]) for each in CONCEPTS}
leader_costs = {each: observed(f"leader's {each} cost") for each in CONCEPTS}

has_feedback = observed("has_feedback", "the game has its feedback solution")
has_open_loop = observed("has_open_loop", "the game has its open-loop solution")
saving = observed("saving", "the most that a player saves by a deviation", indices=[i])
slope = observed("slope", "size of the gradient of a player's cost in its own path", indices=[i])
scalar = observed("scalar", "the game is scalar, with own weights only, q and r positive and b not zero")
listed_saving = observed("listed_saving", "the most that a player saves at a listed equilibrium")
distinct_count = observed("distinct_count", "number of listed equilibria that are shown distinct and stabilizing")
known_count = observed("known_count", "number of distinct equilibria that were certified")
known_gains = observed("known_gains", "their gains")
all_known = observed("all_known", "there are no other equilibria")
growth = observed("growth", "the fastest rate at which gradient play leaves an equilibrium")
repelling = observed("repelling", "that equilibrium")
feedback_root = observed("feedback_root", "the gains are a stabilizing root, and the player is convex", indices=[i])
open_loop_root = observed("open_loop_root", "the paths solve the players' first-order conditions", indices=[i])
listed_roots = observed("listed_roots", "each listed root stabilizes, and every player is strictly convex at it")
costs_coincide = observed("costs_coincide", "the costs are proportional, or the players are decoupled", indices=[i])
leader_costs_coincide = observed("leader_costs_coincide", costs_coincide.meaning)
nash_is_a_plan = observed("nash_is_a_plan", "the Nash paths are feasible for the leader's convex problem")
exactly_best = observed("exactly_best", "the player's given gain is exactly its best response", indices=[i])

_NO_SAVING = argued(
    up_to(saving, 0, "saving by the best deviation"),
    "the enclosed gains solve the first-order conditions, so by lq-deviation a player's value solves the Riccati "
    "equation of its best response, which has one solution at each convex stage and one that stabilizes; by "
    "lq-static-step, a leader's gradient is zero",
    Fact(feedback_root), *identities("lq-static-step", "lq-deviation"),
)  # fmt: skip
_NO_SLOPE = argued(
    equal(slope, 0, "gradient in the own path"),
    "with a finite horizon the paths solve one static game, whose conditions are these gradients by lq-stacked-paths "
    "and lq-static-step; with an infinite one, they come from an enclosed root, which leaves no residual by "
    "lq-costate-root",
    Fact(open_loop_root), *identities("lq-stacked-paths", "lq-static-step", "lq-costate-root"),
)  # fmt: skip
_NO_LISTED_SAVING = argued(
    up_to(listed_saving, 0, "saving by a deviation"),
    "each row is an exact root of the equations of lq-scalar, so by lq-deviation each player's value is the one "
    "stabilizing solution of the Riccati equation of its best response",
    Fact(listed_roots), *identities("lq-scalar", "lq-deviation"),
)  # fmt: skip
_NO_WORSE = argued(
    up_to(leader_costs[OPEN_LED], leader_costs[OPEN_NASH], "cost as leader against Nash cost"),
    "the Nash paths meet the followers' conditions, so by lq-static-step they cost the leader a square more than its "
    "stationary plan, in a curvature that is shown to be definite",
    Fact(nash_is_a_plan), *identities("lq-static-step"),
)  # fmt: skip
_SAME_COST = equal(costs[OPEN_NASH], costs[FEEDBACK_NASH], "open-loop against feedback cost")
_NO_WORSE_IN_FEEDBACK = up_to(
    leader_costs[FEEDBACK_LED], leader_costs[FEEDBACK_NASH], "cost as leader against Nash cost"
)


def _where_concepts_coincide(relation: Relation, premise: Symbol) -> Relation:
    return argued(
        relation,
        "by the exact data, the costs are multiples of one or each player has states of its own, so both concepts "
        "solve the first-order conditions of the same regulators, which have one solution",
        Fact(premise), *identities("lq-static-step", "lq-one-stage"),
    )  # fmt: skip


_START = "without x0, costs are taken from the state of all ones; without a leader, the first player leads"
_LIMIT = "with an infinite horizon, the solution is the root at which the backward recursion settled numerically"

FEEDBACK = ours(
    "nash.feedback-equilibrium", "theorem", "no player gains by a feedback deviation",
    "At the feedback solution, each player's value is that of its best response to the others' gains. A leader's "
    "gain is the best at each stage, given the followers' reaction.",
    (has_feedback,), ForEach(i, _NO_SAVING),
    ("some player saves", ForEach(i, below(term(1) / 10**9, saving, "saving by the best deviation"))),
    "the solution is Stackelberg if the case asks for feedback-stackelberg, and otherwise Nash", _LIMIT,
)  # fmt: skip

OPEN_LOOP = ours(
    "nash.open-loop-equilibrium", "theorem", "no player gains by another path",
    "At the open-loop solution, each player's cost is stationary and strictly convex in its own path; a leader's is "
    "so with the followers' response put in.",
    (has_open_loop,), ForEach(i, _NO_SLOPE),
    ("some gradient is not zero", ForEach(i, below(term(1) / 10**9, slope, "gradient in the own path"))),
    "the solution is Stackelberg if the case asks for open-loop-stackelberg, and otherwise Nash", _START,
)  # fmt: skip

ENUMERATION = ours(
    "nash.scalar-enumeration", "theorem", "the list of scalar equilibria is complete",
    "The rows of equilibria_K are distinct stabilizing feedback Nash equilibria, and there is no other.",
    (infinite, scalar),
    all_of(equal(distinct_count, equilibrium_count, "equilibria"), _NO_LISTED_SAVING),
    ("there is one more", equal(distinct_count, equilibrium_count + 1, "equilibria")),
)  # fmt: skip

UNIQUE = ours(
    "nash.unique-feedback", "false in general", "the feedback equilibrium is unique",
    "There is at most one stabilizing feedback Nash equilibrium.",
    (infinite,), all_of(up_to(known_count, 1, "number of equilibria", known_gains), Fact(all_known)),
    ("there is none", up_to(known_count, 0, "number of equilibria")),
)  # fmt: skip

SAME_COSTS = ours(
    "nash.open-loop-equals-feedback", "false in general", "open-loop and feedback Nash costs agree",
    "Each player has the same cost in the open-loop and in the feedback Nash equilibrium.",
    (exists[FEEDBACK_NASH], exists[OPEN_NASH]),
    ForEach(i, _where_concepts_coincide(_SAME_COST, costs_coincide)),
    ("one is twice the other", ForEach(i, equal(costs[OPEN_NASH], 2 * costs[FEEDBACK_NASH], "costs"))),
    _START, _LIMIT,
)  # fmt: skip

ADVANTAGE_OPEN_LOOP = ours(
    "nash.leader-advantage-open-loop", "theorem", "an open-loop leader does no worse than in Nash",
    "The leader's open-loop Stackelberg cost is at most its open-loop Nash cost.",
    (exists[OPEN_NASH], exists[OPEN_LED]),
    _NO_WORSE,
    ("it does no better", up_to(leader_costs[OPEN_NASH], leader_costs[OPEN_LED], "Nash cost against cost as leader")),
    _START,
)  # fmt: skip

ADVANTAGE_FEEDBACK = ours(
    "nash.leader-advantage-feedback", "false in general", "a feedback leader does no worse than in Nash",
    "The leader's feedback Stackelberg cost is at most its feedback Nash cost.",
    (exists[FEEDBACK_NASH], exists[FEEDBACK_LED]),
    _where_concepts_coincide(_NO_WORSE_IN_FEEDBACK, leader_costs_coincide),
    ("it does no better", up_to(leader_costs[FEEDBACK_NASH], leader_costs[FEEDBACK_LED], "Nash cost against leader's")),
    _START, _LIMIT,
)  # fmt: skip

GRADIENT_PLAY = ours(
    "nash.gradient-play-converges", "false in general", "gradient play converges near each equilibrium",
    "With small equal steps, gradient play converges locally to each stabilizing feedback Nash equilibrium: every "
    "eigenvalue of the Jacobian of the stacked gradients has a positive real part.",
    (infinite,),
    all_of(Relation(growth, "<", term(0), "minus the least real part", witness=repelling), Fact(all_known)),
    ("it leaves some equilibrium", below(0, growth, "minus the least real part")),
    "each player's cost is tr(P Sigma0), with Sigma0 = I unless the case gives one",
)  # fmt: skip

_WITHIN_TOLERANCE = shared.within_tolerance(epsilon_i, "saving by a deviation", shared.better_gain.at(i), exactly_best)

GIVEN = ours(
    "nash.given-gains", "property", "your gains are an epsilon-equilibrium",
    "The players' gains K stabilize, and no player saves more than `tolerance` from a unit state by deviating.",
    (shared.offered,),
    AllOf((Fact(shared.offer_stabilises), ForEach(i, _WITHIN_TOLERANCE)), in_order=True),
    ("every deviation loses", ForEach(i, below(epsilon_i, -shared.tolerance, "saving by a deviation"))),
    "the gains are judged as a feedback Nash equilibrium: each player deviates with the others' gains held fixed",
)  # fmt: skip

CLAIMS = (
    *(FEEDBACK, OPEN_LOOP, ENUMERATION, UNIQUE, SAME_COSTS),
    *(ADVANTAGE_OPEN_LOOP, ADVANTAGE_FEEDBACK, GRADIENT_PLAY, GIVEN),
)
