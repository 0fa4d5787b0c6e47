"""Wrong twins, certificates, derivations and the commands."""

import numpy as np
import pytest

import lemmalab
from lemmalab.theory.core.plain import plain
from lemmalab.theory.families.lq_games.claims.followers import CVXPY_AGREES
from lemmalab.theory.families.lq_games.derivations import control, games
from lemmalab.theory.families.lq_games.derivations.topics import TOPICS
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.family import family_named
from lemmalab.verify.engine.judge import AGAINST, Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case
from lemmalab.verify.files.certificate_files import recheck_certificate

CASES = BUNDLED / "lq-games"
PAIR = [{"name": "a", "H": [[2, 1], [1, 0]], "h": [1, 0]}, {"name": "b", "H": [[0, 1], [1, 2]], "h": [0, 1]}]
SCALAR = {"A": 1, "player": [{"name": name, "B": 1, "Q": 1, "R": 1, "K": "0.4"} for name in "ab"]}
HOMES = {
    "lqr": {"A": 2, "B": 1, "Q": 1, "R": 1, "K": 2},
    "lq-game": SCALAR,
    "lq-zero-sum": "robust-scalar",
    "quadratic-game": {"player": PAIR},
    "risk-mfg": "risk-averse-crowd",
    "stackelberg-mfg": "led-crowd",
}
by_model = pytest.mark.parametrize("family", list(map(family_named, HOMES)), ids=lambda family: family.model)


@by_model
def test_every_wrong_twin_is_caught(family):
    home = HOMES[family.model]
    judge = Judge(load_case(CASES / f"{home}.toml") if isinstance(home, str) else lemmalab.case(family.model, **home))
    claims = [claim for claim in family.claims if claim is not CVXPY_AGREES]  # which needs a leader
    words = {claim.id: judge(claim.altered(twin)).verdict.word for claim in claims for twin in claim.twins}
    assert len(words) == len(claims)
    assert {claim: word for claim, word in words.items() if word not in AGAINST} == {}


def test_a_certificate_with_another_root_is_rejected():
    case = load_case(CASES / "lqr-two-roots.toml")
    (result,) = check_case(case, Request(("lq.stabilizing-solution",), certify=True)).results
    forged = {label: [["0"]] for label in result.certificate["witness"][certificate.CANDIDATES]}
    assert not recheck_certificate({**result.certificate, "witness": {certificate.CANDIDATES: forged}}).accepted


def test_witnesses_need_no_further_keys():
    robust = lemmalab.case("lq-zero-sum", A=1, B=1, D=1, Q=1, R=1, gamma=2)
    assert lemmalab.check(robust, "lq.plain-gradient-stays-robust")[0].verdict.word == "refuted"
    tables = [
        {"name": "a", "B": [[1], [2]], "Q": np.diag([2, 0])},
        {"name": "b", "B": [[2], [1]], "Q": np.diag([0, 2])},
    ]
    still = lemmalab.case("lq-game", A=np.zeros((2, 2)), player=[{**each, "R": 1} for each in tables])
    for case, growth in ((still, 2), ("gradient-play-escapes", 16.5457), ("three-equilibria", 0.60952)):
        verdict = lemmalab.check(case, "nash.gradient-play-converges")[0].verdict
        assert (verdict.word, float(verdict.headline.observed)) == ("refuted", pytest.approx(growth, rel=1e-5))


@pytest.mark.parametrize("topic", TOPICS)
def test_every_step_is_checked(topic):
    checks = {step.check for step in TOPICS[topic]().steps}
    assert "checked" in checks
    assert checks <= {"checked", "definition"}


def test_the_equations_follow_the_costs():
    full, own = (games.feedback(stage) for stage in (games.STAGE, games.OWN_STAGE))
    assert "R_io" in plain(full.right_side(games.K_i))
    assert "R_io" not in plain(own.right_side(games.K_i))
    doubled = control.regulator(control.STAGE + control.squared(control.u, control.R))
    assert plain(doubled.right_side(control.G)).startswith("2 R")
    assert all(step.check != "rejected" for each in (own, doubled) for step in each.steps)


def test_the_gains_fall_at_their_orders(cli):
    trends = cli("sweep", "led-crowd", "--vary", "N=1e3:1e5:3", "--json").json["trends"]
    assert [trend["rates"]["observed"] for trend in trends] == pytest.approx([-1, -2], abs=0.02)


def test_derivative_free_steps_descend_and_stay_robust(cli):
    (found,) = cli("run", "robust-scalar", "--runs", 2, "--json").json["experiments"]
    assert found["failures"] == ["plain left the robust set at step 1"]
    assert found["summary"]["derivative-free natural (median): last gap"] < 1e-4
    assert found["summary"]["plain: greatest norm"] == pytest.approx(2.738, abs=1e-3)


def test_gradient_play_misses_only_the_symmetric_equilibrium(cli):
    (found,) = cli("run", "three-equilibria", "--runs", 1, "--json").json["experiments"]
    assert [line.split(",")[0] for line in found["failures"]] == ["equilibrium 1"]


def test_an_own_claim_reads_the_solution():
    case = lemmalab.case("lq-game", **SCALAR, claim=[{"id": "mine", "claim": "trace(P['a']) <= 1"}])
    assert lemmalab.check(case, "mine")[0].verdict.word == "refuted"
