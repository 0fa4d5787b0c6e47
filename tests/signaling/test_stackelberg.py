"""Quadratic and finite leaders, against closed forms, grids and scipy."""

from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
import scipy.optimize

import lemmalab
from lemmalab.verify.families.signaling.instances import INSTANCES


def cournot(followers, *, signs=False, **keys):
    """The price is 1 - sum q."""
    players = []
    for i, own in enumerate(np.eye(followers + 1, dtype=int)):
        bound = {"C": [-own], "d": 0} if signs else {}
        players.append({"name": f"f{i}", "H": np.add.outer(own, own), "h": -own, **bound})
    return lemmalab.case("quadratic-stackelberg", player=players, **keys)


def duel(leader, h, **keys):
    """The follower copies the leader's first action."""
    size = len(h) - 1
    copy = np.eye(size + 1)[0] - np.eye(size + 1)[-1]
    first = {"name": "leader", "size": size, "H": leader, "h": h, **keys}
    return lemmalab.case(
        "quadratic-stackelberg", player=[first, {"name": "copier", "H": np.outer(copy, copy), "h": 0 * copy}]
    )


@pytest.mark.parametrize(("N", "signs"), [(1, False), (3, False), (3, True), (40, False)])
def test_cournot(N, signs):
    solved = lemmalab.solve(cournot(N, signs=signs))
    assert (solved["action"]["f0"], solved["action"]["f1"]) == ([0.5], [1 / (2 * N + 2)])
    assert solved["leader_cost"] == -1 / (4 * N + 4)
    assert signs or solved["nash_cost"]["f0"] == -1 / (N + 2) ** 2


def test_the_incentive_example():
    solved = lemmalab.solve("affine-incentive")
    assert (solved["incentive_gain"]["follower"], solved["team_cost"], solved["leader_cost"]) == ([[-1]], 0, 1)


@pytest.mark.parametrize(
    ("H", "h", "cause"),
    [([[0, 0], [0, 2]], [0, -2], "does not move"), ([[-4, 0], [0, 2]], [-2, -2], "strictly convex")],
)
def test_incentives_that_cannot_work(H, h, cause):
    players = [{"name": "a", "H": np.eye(2), "h": [0, 0]}, {"name": "b", "H": H, "h": h}]
    verdict = lemmalab.check(lemmalab.case("quadratic-stackelberg", player=players), "stackelberg.incentive")[0].verdict
    assert (verdict.word, cause in verdict.reason) == ("not-applicable", True)


@pytest.mark.parametrize(
    ("case", "value", "alone"),
    [
        (duel([[2, -3], [-3, 2]], [0, 0], C=[[1, 0], [-1, 0]], d=[1, 1]), -1, False),
        (duel([[2, -3], [-3, 2]], [0, 0], C=[[1, 0], [-1, 0]], d=[2, 1]), -4, True),
        (duel([[0, 0], [0, 0]], [1, 0], C=[[-1, 0]], d=[3]), -3, True),
        (duel([[0, 0], [0, 0]], [1, -1]), 0, False),
        (duel(np.diag([2, 0, 0]), [-2, 0, 0], C=[[0, -1, 0]], d=[0]), -1, False),
        (duel([[2, 4, 0], [4, 2, 0], [0, 0, 0]], [-2, -4, 0], C=[[-1, 0, 0], [0, -1, 0]], d=[0, 0]), -4, True),
    ],
)
def test_leaders_that_are_not_strictly_convex(case, value, alone):
    solved = lemmalab.solve(case)
    assert (solved["leader_cost"], "action" in solved.quantities) == (value, alone)


@pytest.mark.parametrize(
    "case",
    [
        duel([[2, -3], [-3, 2]], [0, 0]),
        duel([[0, 0], [0, 0]], [1, 0]),
        duel([[2, -3], [-3, 2]], [0, 0], C=[[1, 0]], d=[1]),
        duel([[0, 1, 0], [1, 0, 0], [0, 0, 0]], [0, 0, 0], C=[[1, 0, 0], [-1, 0, 0], [0, -1, 0]], d=[1, 1, 0]),
    ],
)
def test_unbounded_leaders(case):
    with pytest.raises(lemmalab.NoSolution, match="unbounded"):
        lemmalab.solve(case)


def test_too_many_active_sets_are_refused():
    with pytest.raises(lemmalab.InvalidInput, match="limit on enumerating"):
        cournot(30, signs=True)


@pytest.mark.parametrize("seed", range(12))
def test_no_point_of_a_grid_beats_the_leader(seed):
    """The followers' reaction comes from projected gradient play."""
    rng = np.random.default_rng(seed)
    while "C" not in (players := INSTANCES["quadratic-stackelberg"].draw(rng, 0.9)["player"])[0]:
        pass
    first, spans = players[0]["size"], np.cumsum([0, *(one["size"] for one in players)])
    G, g = (
        np.concatenate([np.array(one[key])[a:b] for one, a, b in zip(players, spans, spans[1:], strict=False)])
        for key in "Hh"
    )
    high, low = (np.concatenate([np.split(np.array(one["d"]), 2)[k] for one in players]) for k in (0, 1))
    grid = np.array(list(product(*(np.linspace(-low[i], high[i], 81) for i in range(first)))))
    z = np.hstack([grid, np.zeros((len(grid), len(g) - first))])
    for _ in range(150):
        z[:, first:] = np.clip(z - (z @ G.T + g) / (3 * len(g)), -low, high)[:, first:]
    best = (np.einsum("ki,ij,kj->k", z, players[0]["H"], z) / 2 + z @ players[0]["h"]).min()
    value = lemmalab.solve(lemmalab.case("quadratic-stackelberg", player=players))["leader_cost"]
    assert best - 0.05 <= value <= best + 1e-9


def test_own_action_and_reaction():
    offered = {"action": "1/4", "reaction": {"f1": "1/4", "f2": "1/5"}}
    claims = ["stackelberg.candidate-optimal", "stackelberg.candidate-reaction"]
    action, reaction = lemmalab.check(cournot(2, candidate=offered), claims)
    assert (action.verdict.word, action.witness["action"]) == ("refuted", ["1/2"])
    assert float(action.verdict.headline.observed) == pytest.approx(1 / 12 - 1 / 16)
    assert (reaction.verdict.word, reaction.witness["action"]) == ("refuted", ["11/40"])
    best = {"action": 0.5, "reaction": {"f1": "1/6", "f2": "1/6"}}
    assert [each.verdict.word for each in lemmalab.check(cournot(2, candidate=best), claims)] == ["certified"] * 2
    with pytest.raises(lemmalab.InvalidInput, match="breaks constraint 1 of 'f0'"):
        cournot(2, signs=True, candidate={"action": -1})


def test_an_action_that_leaves_a_follower_no_choice():
    players = [
        {"name": "a", "H": np.eye(2), "h": [0, 0]},
        {"name": "b", "H": np.eye(2), "h": [0, 0], "C": [[1, 1], [0, -1]], "d": [1, 0]},
    ]
    with pytest.raises(lemmalab.InvalidInput, match="leaves 'b' no action"):
        lemmalab.case("quadratic-stackelberg", player=players, candidate={"action": 2})


def bimatrix(leader, follower, **keys):
    return lemmalab.case("bimatrix-stackelberg", leader=leader, follower=follower, **keys)


def test_an_indifferent_follower():
    solved = lemmalab.solve(bimatrix([[0, 1]], [[0, 0]]))
    assert (solved["optimistic_value"], solved["pessimistic_value"], solved["pessimistic_attained"]) == (0, 1, 1)


def on_two_rows(a, b):
    """(optimistic, pessimistic, attained), from every point where two lines cross and a point between each two."""
    lines = [[(Fraction(int(y - x)), Fraction(int(x))) for x, y in each.T] for each in (a, b)]
    cuts = {(d - c) / (s - t) for own in lines for (s, c), (t, d) in product(own, own) if s != t}
    cuts = sorted({0, 1} | {cut for cut in cuts if 0 < cut < 1})

    def outcomes(at, replying):
        costs = [s * replying + c for s, c in lines[1]]
        return [s * at + c for (s, c), cost in zip(lines[0], costs, strict=True) if cost == min(costs)]

    inner = [(Fraction(low + high) / 2, end) for low, high in pairwise(cuts) for end in (low, high)]
    reached = min(max(outcomes(x, x)) for x in (*cuts, *(middle for middle, _ in inner)))
    infimum = min(reached, *(max(outcomes(end, middle)) for middle, end in inner))
    return float(min(min(outcomes(x, x)) for x in cuts)), float(infimum), reached == infimum


@pytest.mark.parametrize("seed", range(8))
def test_games_with_two_rows(seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        a, b = rng.integers(-3, 4, (2, 4)), rng.integers(-1, 2, (2, 4))
        solved = lemmalab.solve(bimatrix(a, b))
        assert tuple(
            solved[key] for key in ("optimistic_value", "pessimistic_value", "pessimistic_attained")
        ) == on_two_rows(a, b)


def test_a_larger_game_against_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 35, 30))
    values = [
        scipy.optimize.linprog(a[:, j], (b[:, [j]] - b).T, np.zeros(30), np.ones((1, 35)), [1]).fun for j in range(30)
    ]
    assert lemmalab.solve(bimatrix(a, b))["optimistic_value"] == pytest.approx(min(filter(None, values)), rel=1e-9)


def test_own_mixture():
    keys = {"leader": [[2, 4], [1, 3]], "follower": [[1, 0], [0, 1]], "sense": "Max"}
    poor = lemmalab.check(bimatrix(**keys, candidate={"mixture": [0, 1]}), "stackelberg.candidate-optimal")[0]
    assert (poor.verdict.headline.observed, poor.witness) == (0.5, {"mixture": ["1/2", "1/2"], "value": "7/2"})


@pytest.mark.parametrize("seed", range(6))
def test_persuasion_of_two_states_is_the_convex_envelope(seed):
    a, b = np.random.default_rng(seed).integers(-3, 4, (2, 2, 4))
    beliefs = np.linspace(0, 1, 27721)  # a multiple of every denominator that a tie can have
    own, other = (np.stack([1 - beliefs, beliefs], axis=1) @ each for each in (a, b))
    costs = np.where(other <= other.min(axis=1, keepdims=True) + 1e-12, own, np.inf).min(axis=1)
    expected = scipy.optimize.linprog(costs, A_eq=[beliefs, 0 * beliefs + 1], b_eq=[0.25, 1]).fun
    padded = {"sender": [*a, [9, 9, 9, -9]], "receiver": [*b, [0, 0, 0, -9]]}
    solved = lemmalab.solve(lemmalab.case("finite-persuasion", prior=[0.75, 0.25, 0], **padded))
    assert solved["optimistic_value"] == pytest.approx(expected, abs=1e-9)


def test_ties_against_the_sender():
    """The second action is a best reply only to certainty of the first state, where the first ties with it."""
    case = lemmalab.case("finite-persuasion", prior=[0.5, 0.5], sender=[[1, 0], [1, 0]], receiver=[[0, 0], [0, 1]])
    solved = lemmalab.solve(case)
    assert (solved["optimistic_value"], solved["pessimistic_value"]) == (0.5, 1)


def test_a_prior_must_be_a_law():
    with pytest.raises(lemmalab.InvalidInput, match=r"sums to 0\.999, not to 1; .* write fractions"):
        lemmalab.case("finite-persuasion", prior=["0.333"] * 3, sender=np.eye(3), receiver=np.eye(3))


def test_constrained_followers_with_long_numbers():
    """The reference is a search over the leader's action, with the follower's response by bounded least squares."""
    rng = np.random.default_rng(0)
    (F, L), (f, target) = rng.normal(size=(2, 6, 4)), rng.normal(size=(2, 6))
    signs = {"C": -np.eye(4)[1:], "d": np.zeros(3)}
    players = [
        {"name": "leader", "H": L.T @ L, "h": -L.T @ target, "C": [[1, 0, 0, 0], [-1, 0, 0, 0]], "d": [3, 3]},
        {"name": "follower", "size": 3, "H": F.T @ F, "h": -F.T @ f, **signs},
    ]

    def cost(u):
        z = np.append(u, scipy.optimize.nnls(F[:, 1:], f - u * F[:, 0])[0])
        return (np.sum((L @ z - target) ** 2) - target @ target) / 2

    near = min(np.linspace(-3, 3, 601), key=cost)
    expected = min(map(cost, np.clip(near + np.linspace(-0.01, 0.01, 2001), -3, 3)))
    solved = lemmalab.solve(lemmalab.case("quadratic-stackelberg", player=players))
    assert solved["leader_cost"] == pytest.approx(expected, abs=1e-5)


def test_a_row_that_rounding_hides_still_binds():
    """The two bounds differ by 1e-30, which the rounded data that propose the active rows cannot tell."""
    tiny = Fraction(1, 10**30)
    follower = {"name": "follower", "H": np.eye(2), "h": [0, 0]}
    leader = {"name": "leader", "H": np.eye(2), "h": [-2, 0]}
    for d in ([1, 1 - tiny], [1 - tiny, 1]):
        players = [{**leader, "C": [[1, 0], [1, 0]], "d": d}, follower]
        claim = [{"id": "exact", "claim": f"leader_cost == {(1 - tiny) ** 2 / 2 - 2 * (1 - tiny)}"}]
        case = lemmalab.case("quadratic-stackelberg", player=players, claim=claim)
        assert lemmalab.check(case, "exact")[0].verdict.word == "certified"
    players = [{**leader, "C": [[1, 0], [-1, 0]], "d": [1 - tiny, -1]}, follower]
    with pytest.raises(lemmalab.NoSolution, match="constraints"):
        lemmalab.solve(lemmalab.case("quadratic-stackelberg", player=players))


def test_correlated_equilibria_of_a_large_game():
    """In a zero-sum game each of them has the game's value, which one small linear program gives."""
    costs = np.random.default_rng(0).integers(-3, 4, (60, 8))
    value = scipy.optimize.linprog(-np.ones(60), costs.T + 4, np.ones(8)).fun
    case = lemmalab.case("bimatrix-stackelberg", leader=costs, follower=-costs)
    verdict = lemmalab.check(case, "stackelberg.leader-beats-nash")[0].verdict
    assert (verdict.word, float(verdict.headline.bound)) == ("certified", pytest.approx(-1 / value - 4))
