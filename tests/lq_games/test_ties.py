"""Ties are certified by an argument, on any instance, and nothing else inherits that argument."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx

import lemmalab
from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import ForEach
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import game as claims
from lemmalab.theory.families.lq_games.claims import regulator
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.families.lq_games.game.multiple_equilibria import listing
from lemmalab.verify.files.case_files import BUNDLED, load_case
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.lq import coupled, equilibrium

TINY = Fraction(1, 10**400)  # far below the width of any ball


def judged(case, identifier):
    return Judge(case)(next(claim for claim in case.claims if claim.id == identifier))


def assert_argued(case, identifier):
    """At the least precision, and again from its own certificate."""
    claim = next(claim for claim in case.claims if claim.id == identifier)
    found = Judge(case)(claim)
    assert (found.verdict.word, found.bits) == ("certified", 128), (identifier, found.verdict.reason)
    again = recheck_certificate(json.loads(json.dumps(certificate.issue(case, claim, found))))
    assert again.accepted
    assert any(line.startswith("argument") for line in again.scope), identifier


def random_game(seed, sizes=(1, 2), **keys):
    rng, n = np.random.default_rng(seed), 3
    players = [
        {"name": name, "B": rng.standard_normal((n, m)) / 2, "Q": np.diag(rng.random(n) + 0.5), "R": np.eye(m)}
        for name, m in zip("abc", sizes, strict=False)
    ]
    A = rng.standard_normal((n, n)) / 3
    return lemmalab.case("lq-game", A=A, x0=rng.standard_normal(n), player=players, leader="a", discount=0.9, **keys)


@pytest.mark.parametrize("horizon", [{}, {"horizon": 14}])
@pytest.mark.parametrize("solution", claims.CONCEPTS)
def test_every_concept_is_an_equilibrium(solution, horizon):
    case = random_game(1, (1, 2, 1), solution=solution, **horizon)
    assert_argued(case, claims.OPEN_LOOP.id if "open" in solution else claims.FEEDBACK.id)


def test_the_regulator():
    rng = np.random.default_rng(2)
    keys = {"A": rng.standard_normal((5, 5)), "B": rng.standard_normal((5, 2)), "N": rng.standard_normal((5, 2)) / 9}
    case = lemmalab.case("lqr", **keys, Q=np.eye(5), R=np.eye(2), discount=0.9)
    for claim in (regulator.STABILISING, regulator.POLICY_ITERATION):
        assert_argued(case, claim.id)


def test_the_scalar_list():
    players = [{"name": name, "B": 1, "Q": q, "R": 1} for name, q in zip("abc", (1, 2, 3), strict=True)]
    assert_argued(lemmalab.case("lq-game", A=9, player=players), claims.ENUMERATION.id)


@pytest.mark.parametrize("claim", [claims.SAME_COSTS, claims.ADVANTAGE_OPEN_LOOP, claims.ADVANTAGE_FEEDBACK])
def test_a_lone_player_has_one_cost_under_every_concept(claim):
    assert_argued(random_game(3, (2,)), claim.id)


@pytest.mark.parametrize("claim", [claims.SAME_COSTS, claims.ADVANTAGE_OPEN_LOOP, claims.ADVANTAGE_FEEDBACK])
def test_players_with_states_of_their_own_have_one_cost(claim):
    def game(link):
        players = [{"name": x, "B": B[:, None], "Q": np.diag(B), "R": 1} for x, B in zip("ab", np.eye(2), strict=True)]
        return lemmalab.case("lq-game", A=[[0.9, link], [link, 0.5]], player=players)

    assert_argued(game(0), claim.id)
    assert judged(game("1e-200"), claims.SAME_COSTS.id).verdict.word != "certified"


def test_a_tie_with_no_argument_is_only_supported():
    """In turned coordinates each player has a state of its own, so the concepts agree."""
    axes = {"a": [1, 1], "b": [1, -1]}
    players = [{"name": name, "B": np.c_[axis], "Q": np.outer(axis, axis), "R": 1} for name, axis in axes.items()]
    verdict = judged(lemmalab.case("lq-game", A=np.eye(2) / 2, player=players), claims.SAME_COSTS.id).verdict
    assert verdict.word == "supported"
    assert "differ by at most" in verdict.tie


def test_agents_who_ignore_the_mean_field_gain_nothing():
    keys = {"A": 0.9, "B": 1, "D": 0.5, "Q": 1, "R": 2, "Gamma": 0, "x0": 1}
    assert_argued(lemmalab.case("risk-mfg", **keys, theta=0.1, horizon=4), "nash.risk-mfg-gain")
    leader = {"B": 0.7, "Q": 1, "R": 1, "target": 1}
    assert_argued(lemmalab.case("stackelberg-mfg", **keys, horizon=9, leader=leader), "nash.stackelberg-mfg-gain")


def test_a_changed_relation_or_formula_has_no_argument():
    judge = Judge(random_game(4))
    relation = claims.FEEDBACK.conclusion.body
    changed = Twin("", ForEach(model.i, replace(relation, left=relation.left + TINY)))
    assert judge(claims.FEEDBACK.altered(changed)).verdict.word in ("supported", "refuted")
    judge = Judge(lemmalab.case("lqr", A=1, B=1, Q=1, R=1))
    assert judge(regulator.STABILISING).verdict.word == "certified"
    heavier = Twin("", setting={model.Q: model.R * (1 + TINY)})
    assert judge(regulator.STABILISING.altered(heavier)).verdict.word == "supported"


@pytest.mark.parametrize(("error", "words"), [(0, ["certified"]), (Fraction(1, 10**200), ["inconclusive", "refuted"])])
def test_a_tolerance_of_zero_is_met_only_by_the_exact_gain(error, words):
    """The weights are made so that P = I and K = (1/2, 0, ...): G = R + 1/2 and F = N' + B'A / 2."""
    n = 6
    A, B = np.eye(n, k=1, dtype=int) * Fraction(1, 3) + np.eye(n, dtype=int) * Fraction(1, 5), np.eye(n, 1, dtype=int)
    K, half = B.T * Fraction(1, 2), Fraction(1, 2)
    N, Q = (3 * half * K - half * B.T @ A).T, np.eye(n, dtype=int) - half * A.T @ A + 3 * half * K.T @ K
    own = {key: value.tolist() for key, value in {"B": B, "Q": Q, "N": N, "K": K + error}.items()} | {"R": 1}
    shared = {"A": A.tolist(), "discount": half, "tolerance": 0}
    assert judged(lemmalab.case("lqr", **shared, **own), "lq.given-gain").verdict.word in words
    game = lemmalab.case("lq-game", **shared, player=[{"name": "a", **own}])
    assert judged(game, "nash.given-gains").verdict.word in words


def test_own_equalities_are_never_certified_from_a_width():
    """The gain is about 7e-301, and saves about 1e-600."""
    own = [{"id": "no-benefit", "claim": "P == dlyap(A.T, Q)"}, {"id": "no-gain", "claim": "K == zeros(1, 1)"}]
    case = lemmalab.case("lqr", A=0.5, B="1e-300", Q=1, R=1, claim=own)
    assert [judged(case, each["id"]).verdict.word for each in own] == ["supported", "refuted"]
    claim = next(claim for claim in case.claims if claim.id == "no-gain")
    document = certificate.issue(case, claim, Judge(case)(claim))
    again = recheck_certificate({**document, "claim": "no-benefit", "verdict": "certified"})
    assert not again.accepted


def test_a_certificate_cannot_choose_another_equilibrium():
    """The recursion settles at the symmetric equilibrium, and the claim is false there and true at another."""
    document = load_case(BUNDLED / "lq-games" / "three-equilibria.toml").document()
    one, two = (each["name"] for each in document["player"])
    own = {"id": "unequal", "claim": f"trace(K['{one}']) + 0.1 < trace(K['{two}'])"}
    case = lemmalab.case("lq-game", A=document["A"], player=document["player"], claim=[own])
    found = judged(case, "unequal")
    assert found.verdict.word == "refuted"
    issued = certificate.issue(case, next(claim for claim in case.claims if claim.id == "unequal"), found)
    with ctx.workprec(128):
        game, K = case.data.game(), Instance(case).view[listing][0]
        other = coupled.packed(K.midpoint(), [player.value(K).midpoint() for player in game.players])
        gains = equilibrium.enclose(coupled.conditions(game), other).K.floats
    assert gains[0, 0] + 0.1 < gains[1, 0]
    witness = {certificate.CANDIDATES: dict.fromkeys(found.candidates, rationals.to_json(other))}
    again = recheck_certificate({**issued, "verdict": "certified", "witness": witness})
    assert not again.accepted
    assert "inconclusive" in again.reason


def test_a_start_of_ours_certifies_no_plain_run():
    keys = {"A": 1, "B": 1, "D": 1, "Q": 1, "R": 1, "gamma": 2}
    words = [
        judged(lemmalab.case("lq-zero-sum", **keys, gradient=run), "lq.plain-gradient-stays-robust").verdict.word
        for run in ({"step": "1e-12"}, {"step": "1e-12", "K0": 0.7})
    ]
    assert words == ["supported", "certified"]
