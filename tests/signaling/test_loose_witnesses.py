"""Certificates whose candidates are valid but poor, and ties that balls cannot show."""

import math
from dataclasses import replace

import numpy as np
import pytest
from persuasion import BIASED

import lemmalab
from lemmalab.verify.engine import certificate, programs
from lemmalab.verify.engine.instance import Stored
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.files.case_files import BUNDLED, load_case
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.matrix import Matrix

SOLUTION = "solution/program"
LOOSE = {SOLUTION: [1, 0, 0, 0, 1, 10, 0, 10, 0, 0]}  # for two states: full disclosure, and the multiplier 10 I


def game(**keys):
    return lemmalab.case("gaussian-signaling", **{**BIASED, "Sigma": np.eye(2), **keys})


def verdict(case, claim):
    return Judge(case)(case.claim(claim)).verdict


def replayed(case, claim, candidates):
    found = Judge(case, stored=Stored({label: rationals.from_json(rows) for label, rows in candidates.items()}, {}))
    judgement = found.at(claim, 128)
    assert judgement.candidates.keys() == candidates.keys()  # each passed its check
    return judgement.verdict.word


def test_a_worse_primal_point_does_not_make_a_noiseless_rule_optimal():
    """The optimum is 7/4, and the rule costs 2. The point is feasible, with the value 7/2."""
    candidates = {
        SOLUTION: [[entry] for entry in ("1", "0", "0", "3/4", "7/2", "1", "0", "0", "0", "1/4", "3/4", "0", "0")],
        "noiseless-cost/rule": [["0", "0", "0", "0"], ["1", "0", "1", "0"]],
    }
    document = {
        "name": "robust-two-types",
        "case": load_case(BUNDLED / "signaling" / "robust-two-types.toml").document(),
        "claim": "sit.linear-noiseless-optimal",
        "verdict": "certified",
        "observed": "2",
        "bound": "3.5000035",
        "bits": 128,
        "witness": {certificate.CANDIDATES: candidates},
    }
    found = recheck_certificate(document)
    assert not found.accepted
    assert "give the verdict inconclusive" in found.reason


def test_a_worse_dual_point_does_not_shrink_the_tolerance():
    """The best slope is 0.618034, and this one falls short by 2.5e-7, where 7.6e-7 is allowed."""
    case = game(candidate={"L": [[1, "0.6185"]]})
    assert verdict(case, "sit.candidate-optimal").word == "certified"
    assert replayed(case, case.claim("sit.candidate-optimal"), LOOSE) == "inconclusive"


def test_a_wide_enclosure_does_not_confirm_a_wrong_formula():
    """V has the eigenvalues 4 and -1. Over silence, the twin adds 1 and full disclosure adds 3."""
    case = game(QS=[["1/4", 1]], RS=2)
    claim = case.claim("sit.static-eigenvalues")
    twin = claim.altered(claim.twins[0])
    assert Judge(case)(twin).verdict.word == "refuted"
    assert replayed(case, twin, LOOSE) == "inconclusive"


def test_an_own_claim_is_not_judged_on_a_poor_rule():
    """The optimal rule leaves the receiver 0.276, and silence leaves it 1."""
    case = game(claim=[{"id": "mine", "claim": "receiver_cost >= 0.9"}])
    assert verdict(case, "mine").word == "refuted"
    assert replayed(case, case.claim("mine"), {"recovered-rule/rule": [[1, 0, 0, 0]]}) == "inconclusive"


def test_solve_shows_no_rule_that_is_far_from_optimal(monkeypatch):
    monkeypatch.setattr(spectral.OneStage, "rule", lambda _: Matrix.rational([[1, 0]]))
    solved = lemmalab.solve(game())
    assert {"L", "N", "P", "receiver_cost"} <= set(solved.absent)
    assert solved["sender_cost"] == pytest.approx((3 - math.sqrt(5)) / 2)


def test_a_sweep_marks_an_optimum_that_is_only_bounded(cli, monkeypatch):
    def kinds():
        ran = cli("sweep", "two-stage-needs-noise", "--vary", "horizon=2,3", "--json")
        return {point["observed_is"] for point in ran.json["trends"][0]["points"]}

    def disclosing_all(*arguments, solve=programs.enclosed):
        found, obstacle = solve(*arguments)
        return replace(found, proof=replace(found.proof, point=[P * 0 for P in found.proof.point])), obstacle

    assert kinds() == {"value"}
    monkeypatch.setattr(programs, "enclosed", disclosing_all)
    assert kinds() == {"upper bound"}


def test_full_disclosure_where_its_cost_is_a_ball():
    """The players agree, so V = -Q'Q. The priors' digits grow too long to stay exact."""
    case = game(QS=[[1, 0]], A=np.array([[0.3, 0.1], [0.2, 0.7]]), W=np.eye(2), horizon=120, RS=2, RR=3)
    assert lemmalab.solve(case).radii["full_information_cost"] > 0
    assert verdict(case, "sit.full-disclosure").word == "certified"


def test_conjugate_eigenvalues_under_a_bound_on_the_rank():
    """V = I - 2 Q has the eigenvalues -4 - sqrt 5, -4 + sqrt 5 and -1, and |Q|^2 = 16."""
    keys = {"QS": [[3, 1, 0], [1, 2, 0], [0, 0, 1]], **dict.fromkeys(("Sigma", "RS", "QR", "RR"), np.eye(3))}
    case = game(**keys, max_rank=2, claim=[{"id": "mine", "claim": "sender_cost == 8"}])
    assert verdict(case, "mine").word == "certified"


def test_the_receiver_pays_the_same_for_any_one_direction():
    """Cooperation discloses an irrational direction, and the equilibrium the first state. Either leaves 1."""
    one = {"R": np.eye(2), "L": [[1, 0]]}
    senders = [{"name": "a", "Q": [[0, 0], [0, 0]], **one}, {"name": "b", "Q": [[2, 1], [1, "1/4"]], **one}]
    case = lemmalab.case("multi-sender-signaling", Sigma=np.eye(2), QR=np.eye(2), RR=np.eye(2), sender=senders)
    found = verdict(case, "sit.competition-helps-receiver")
    assert (found.word, found.headline.observed, found.headline.bound) == ("certified", 1, 1)
