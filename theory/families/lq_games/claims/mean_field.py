"""Mean-field policies among N agents: what a follower and the leader gain by deviating, and its order in N."""

from lemmalab.theory.core.conclusions import Conclusion, Fact, all_of, argued, up_to
from lemmalab.theory.core.terms import Symbol, term
from lemmalab.theory.families.lq_games.claims.shared import identities, observed, ours, solvable
from lemmalab.theory.families.lq_games.model import eps_F, eps_S

# The gains at 1e3, 1e6 and 1e9 agents.
far_F, far_S = ([observed(f"{each.name} at 1e{power}") for power in (3, 6, 9)] for each in (eps_F, eps_S))
on_a_range = observed("on_a_range", "the order was tried on a range of N")
deviator_convex = observed("deviator_convex", "a deviator is below breakdown and strictly convex at every stage")
leader_convex = observed("leader_convex", "the leader of N followers is strictly convex in its plan")

_AGENTS = "without the key agents, N is 10"
_RANGE = (
    "each value is enclosed; the order is only tried, at 1e9 agents against its constant at 1e3 plus twice that at 1e6"
)


def _order(far: list[Symbol], power: int, name: str) -> Conclusion:
    first, second, last = (10 ** (3 * k * power) * each for k, each in enumerate(far, start=1))
    return all_of(up_to(last, first + second + second, f"N^{power} {name} at 1e9 agents"), Fact(on_a_range))


_FOLLOWER = argued(
    up_to(term(0), eps_F, "0 <= eps_F"),
    "by lq-risk-mfg and lq-one-stage, the mean-field policy adds a square to the best response's value at each stage",
    Fact(deviator_convex), *identities("lq-risk-mfg", "lq-one-stage"),
)  # fmt: skip
_LEADER = argued(
    up_to(term(0), eps_S, "0 <= eps_S"),
    "by lq-static-step, the mean-field plan costs a square more than the stationary one",
    Fact(leader_convex), *identities("lq-static-step"),
)  # fmt: skip

RISK_GAIN = ours(
    "nash.risk-mfg-gain", "theorem", "eps_F is enclosed at this N",
    "Among the case's N agents, the best deviation from the mean-field policy saves eps_F >= 0.",
    (solvable,), _FOLLOWER, ("it loses", up_to(eps_F, 0, "eps_F <= 0")), _AGENTS,
)  # fmt: skip

RISK_ORDER = ours(
    "nash.risk-mfg-epsilon", "theorem", "the risk-sensitive policy is O(1/N)-Nash",
    "eps_F >= 0, and N eps_F stays bounded.",
    (solvable,), all_of(_FOLLOWER, _order(far_F, 1, "eps_F")),
    ("the order is 1/N^2", _order(far_F, 2, "eps_F")), _AGENTS, _RANGE,
)  # fmt: skip

LED_GAIN = ours(
    "nash.stackelberg-mfg-gain", "theorem", "eps_F and eps_S are enclosed at this N",
    "Among the case's N followers, the best deviations of a follower and of the leader save eps_F >= 0 and eps_S >= 0.",
    (solvable,), all_of(_FOLLOWER, _LEADER), ("the leader loses", up_to(eps_S, 0, "eps_S <= 0")), _AGENTS,
)  # fmt: skip

LED_ORDER = ours(
    "nash.stackelberg-mfg-epsilon", "theorem", "followers gain O(1/N), the leader O(1/N^2)",
    "eps_F = O(1/N), and eps_S = O(1/N^2) against the exact Nash response of N followers who see their own states.",
    (solvable,), all_of(_FOLLOWER, _LEADER, _order(far_F, 1, "eps_F"), _order(far_S, 2, "eps_S")),
    ("the leader's order is 1/N^3", _order(far_S, 3, "eps_S")), _AGENTS, _RANGE,
)  # fmt: skip
