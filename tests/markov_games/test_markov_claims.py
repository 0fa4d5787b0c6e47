"""Wrong twins, searches, certificates and derivations."""

import json
from collections import Counter
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from flint import fmpq
from markov_oracles import bundled, verdict

import lemmalab
from lemmalab.theory.families.markov_games.derivations.topics import TOPICS
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.judge import AGAINST, FOR, Judge
from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.family import FAMILIES
from lemmalab.verify.families.markov_games.games import load_distributions
from lemmalab.verify.files.certificate_files import recheck_certificate

CLAIMS = {claim.id: claim for family in FAMILIES for claim in family.claims}


_SHORT = {"pmd": {"T": 40}}
_SPANNING = {"features": np.eye(16, 15, dtype=int).tolist()}
_WHERE = {
    "mpg.nash": ("shaped-team", {"epsilon": "0.8"}),
    "marl.coarse-correlated": ("shaped-team", {"epsilon": "0.8"}),
    "mpg.nash-as-printed": ("shapley-irrational", {}),
    "mpg.stage-potential-suffices": ("thousand-volunteers", {}),
    "mpg.step-slopes": ("thousand-volunteers", {}),
    "mpg.structured-equals-dense": ("distancing-eight", {"population": [{"name": "all", "count": 5}]}),
    "marl.shapley-value": ("shapley-irrational", {}),
    "marl.fitted-q": ("shapley-irrational", {}),
    "marl.fitted-q-samples": ("fitted-q-one-batch", {}),
    "marl.no-regret-cce": ("shapley-cycle", {}),
    "marl.no-regret-ce": ("shapley-cycle", {"pmd": {"T": 100, "eta_kl": "0.1"}}),
    "marl.actor-unbiased": ("consensus-critic", _SPANNING),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_wrong_twins_are_caught_where_the_claim_holds(name):
    usual = (
        ("shaped-team", _SHORT)
        if name.startswith("mpg")
        else ("crowd-averse-mfg" if "mfg" in name else "consensus-critic", {})
    )
    where, changes = _WHERE.get(name, usual)
    judge, claim = Judge(bundled(where, **changes)), CLAIMS[name]
    assert judge(claim).verdict.word in FOR
    assert claim.twins
    for twin in claim.twins:
        assert judge(claim.altered(twin)).verdict.word in AGAINST


@pytest.mark.parametrize("name", [name for name, claim in CLAIMS.items() if claim.kind == "false in general"])
def test_falsify_finds_each_false_claim(name, cli, tmp_path):
    ran = cli("falsify", name, "--json", "--out", tmp_path)
    assert (ran.code, ran.verdicts[name]) == (1, "refuted")
    assert lemmalab.check(tmp_path / f"{name}.witness.toml", name)[0].verdict.word == "refuted"


def test_a_changed_certificate_is_rejected():
    case = bundled("shapley-irrational")
    (result,) = check_case(case, Request(("marl.shapley-value",), certify=True)).results
    forged = json.loads(json.dumps(result.certificate))
    forged["witness"]["solver candidates"]["shapley-value/policies"][0][:2] = ["2", "-1"]
    assert "probability laws" in recheck_certificate(forged).reason


@pytest.mark.parametrize("topic", TOPICS)
def test_derivations_have_checked_steps_and_no_rejected_one(topic):
    checks = Counter(step.check for step in TOPICS[topic]().steps)
    assert checks["checked"]
    assert not checks["rejected"]


def test_the_constants_of_the_three_counts():
    table = TOPICS["markov-orders"]().blocks[-2]
    # 9/2 and 2 times phi_span^2, which is 4 phi_max^2
    assert [row[-1].value for row in table.rows] == [18, 8, 8]
    assert verdict(bundled("shaped-team"), "mpg.table-orders").word == "proved"


def test_own_claims_read_the_quantities():
    relation = {"id": "mine", "claim": "nash_regret_kl + gap['row'] <= max(q_avg['row'] @ ones(2)) + L"}
    assert verdict(bundled("shaped-team", claim=[relation]), "mine").word == "certified"
    assert verdict(bundled("shaped-team", claim=[{"id": "mine", "claim": "nash_gap <= 0.7"}]), "mine").word == "refuted"


@pytest.mark.parametrize(("last", "word"), [([0, 1], "refuted"), ([1, 1], "certified")])
def test_a_gap_too_small_for_balls_is_not_taken_for_none(last, word):
    """The only choice that matters comes after 39 steps, at a discount of 1e-10."""
    ahead = np.eye(40, dtype=int)[np.minimum(np.arange(40) + 1, 39)]
    player = {"name": "a", "actions": 2, "reward": [[1, 1]] * 39 + [last]}
    game = {"gamma": "1e-10", "rho": [1] + [0] * 39, "P": np.stack([ahead, ahead], axis=1), "player": [player]}
    assert verdict(lemmalab.case("markov-game", **game), "mpg.nash").word == word


@pytest.mark.parametrize("convert", [np.asarray, arrays.balls, arrays.floats])
def test_the_law_of_a_large_load(convert):
    p, weights = np.array([fmpq(2, 7)]), np.arange(150) % 5
    expected = sum(comb(299, k) * Fraction(2, 7) ** k * Fraction(5, 7) ** (299 - k) * (k % 5) for k in range(150))
    found = load_distributions.of_others(
        convert(1 - p), convert(p), [300], convert(arrays.rationals(weights.astype(object)))
    )
    assert float(found[0]) == pytest.approx(float(expected), rel=1e-12)
