"""Induction, sums and moments prove routine lemmas, and none of their false twins."""

import json
import tomllib
from pathlib import Path

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers.claims import attempt
from lemmalab.verify.provers.prover import CHEAP, Prover

FOLDER = Path(__file__).with_name("lemmas")
LEMMAS = {
    each.pop("id"): each
    for name in ("induction", "sums", "moments")
    for each in tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))["claim"]
}
# A lemma, and a change to one of its keys that makes it false.
TWINS = [
    ("contraction", "claim", "b / mu", "0.99 * b / mu"),
    ("gronwall", "assume", "0..T-1", "1..T-1"),
    ("response", "claim", "T - 1 - t", "t"),
    ("decay", "assume", "A.T @ P @ A", "A @ P @ A.T"),
    ("iterate", "claim", "(1 - q^T)", "(1 - q^(T + 1))"),
    ("backward", "claim", "T - t", "T - t - 1"),
    ("best-iterate", "claim", "min(", "max("),
    ("mean-square", "claim", "1..N) / N", "1..N) / N^2"),
    ("abel", "claim", "* b[t+1] for", "* b[t] for"),
    ("series", "claim", "(A - B @ K).T", "(A - B @ K)"),
    ("conjugate", "claim", "max(", "min("),
    ("best-response", "claim", "(2 * b)", "b"),
    ("either", "assume", ">= 2", ">= 1.99"),
    ("from-either", "assume", "<= -1", "<= -0.99"),
    ("isserlis", "claim", "2 *", "3 *"),
    ("ball", "random", "ball", "sphere"),
    ("averaging", "claim", "w[i]", "w[1]"),
    ("covariance", "let", "+ w[t]", "+ w[0]"),
    ("dropout", "claim", "(1 / p - 1)", "(1 - p)"),
    ("uniform", "claim", "/ 12", "/ 3"),
    ("hutchinson", "random", "rademacher()", "bernoulli(1/2)"),
]


def claim_of(**lines):
    return lemmalab.statement(**lines).written[-1].provable


@pytest.mark.parametrize("name", ["a01", "a07", "a11", "a19", "c10", "c11", "c22"])
def test_a_lemma_of_a_paper_is_proved_and_its_stored_proof_replays(name):
    first, second = (load_case(FOLDER.parents[1] / "statements/papers" / f"{name}.toml").written[-1] for _ in range(2))
    assert check_claim(second.provable, json.loads(json.dumps(attempt(first.provable).proof))).method


@pytest.mark.parametrize(("name", "key", "right", "wrong"), TWINS)
def test_a_false_twin_is_not_proved_and_rejects_the_true_proof(name, key, right, wrong):
    own = LEMMAS[name][key]
    changed = own.replace(right, wrong) if isinstance(own, str) else [line.replace(right, wrong) for line in own]
    proof, twin = attempt(claim_of(**LEMMAS[name])).proof, claim_of(**LEMMAS[name] | {key: changed})
    assert proof is not None
    with pytest.raises(Rejected):
        check_claim(twin, proof)
    prover, found = Prover(twin.sequent, Budget()), None
    with prover.within(SECOND / 5):
        found = prover.prove_all(twin.sequent.goals, CHEAP)
    assert found is None


def test_a_proof_does_not_depend_on_the_names_of_bound_variables():
    lemma = LEMMAS["summable"]
    renamed = lemma | {"claim": lemma["claim"].replace("[t] for t in", "[step]   for step in")}
    assert check_claim(claim_of(**renamed), attempt(claim_of(**lemma)).proof).method


def test_a_constant_is_proved_with_a_value_that_the_verdict_gives():
    (result,) = lemmalab.check(lemmalab.statement(**LEMMAS["threshold"]), budget=2000)
    assert result.verdict.word == "proved"
    assert "with c = 1/10" in result.verdict.reason


def test_a_threshold_that_no_point_meets_is_not_proved():
    lines = {"vars": ["x: real in [1, 2]"], "exists": ["c: positive"], "assume": ["x <= c"], "claim": "x <= 1/2"}
    (result,) = lemmalab.check(lemmalab.statement(**lines), budget=2000)
    assert result.verdict.word != "proved"


@pytest.mark.parametrize(
    ("exists", "value"),
    [
        ("C: positive", ["1", {"x": 1}]),
        ("C(x): real in (0, 5]", ["1", {"x": 1}]),
        ("C(x): integer in [0, inf)", ["1", {"x": 1}]),
    ],
)
def test_a_constant_keeps_to_its_kind_and_to_what_it_may_depend_on(exists, value):
    lines = {"vars": ["x: positive"], "claim": "x <= C"}
    proof = attempt(claim_of(**lines, exists=["C(x): positive"])).proof
    assert proof["constants"] == {"C": value}
    with pytest.raises(Rejected, match="constant"):
        check_claim(claim_of(**lines, exists=[exists]), proof)
