"""Chains of norms and the classical inequalities prove routine lemmas, and no false twin of one.

With `LEMMALAB_SEEDS` set, every lemma of the two files is proved, and not only those that have a twin here.
"""

import json
import os
import tomllib
from pathlib import Path

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers import samples
from lemmalab.verify.provers.claims import attempt
from lemmalab.verify.provers.prover import SEARCH, Prover

TESTS = Path(__file__).parents[1]
LEMMAS = {
    each.pop("id"): each
    for name in ("norms", "classical")
    for each in tomllib.loads((TESTS / "provers" / "lemmas" / f"{name}.toml").read_text(encoding="utf-8"))["claim"]
}
# A lemma, and a change to one of its keys that makes it false.
TWINS = [
    ("neumann-bound", "assume", "< 1", "< 2"),
    ("perturbed-inverse", "claim", "2 * norm", "1.98 * norm"),
    ("inverse-of-estimate", "assume", "mu / 2", "mu / 1.98"),
    ("product-difference", "claim", "norm(B2, 2)", "norm(B1, 2)"),
    ("second-moments", "claim", "(norm(x) + norm(y))", "norm(x)"),
    ("cost-difference", "vars", "W: psd(n)", "W: symmetric(n)"),
    ("covariance-perturbation", "claim", "lambda_min", "lambda_max"),
    ("optimal-residual", "claim", "(1 - gamma)", "(1 - gamma^2)"),
    ("laws-after-a-step", "claim", "P2, inf)", "P2, inf) / 2"),
    ("logit-response", "claim", "norm(A, inf)", "norm(A, 1)"),
    ("robust-stability", "assume", "< 1/2", "<= 1/2"),
    ("robust-lyapunov", "claim", "mu / 2", "mu"),
    ("two-errors", "claim", "+ norm(u - v)", "+ norm(u - v) / 2"),
    ("dimension", "claim", "n * norm(A", "sqrt(n) * norm(A"),
    ("bounded-values", "claim", "H / 2", "H / 2.02"),
    ("bellman-monotone", "vars", "P: stochastic", "P: matrix"),
    ("policy-improvement", "assume", "V <= Pi", "V >= Pi"),
    ("value-range", "claim", "1 / (1 -", "0.99 / (1 -"),
    ("popoviciu", "claim", "/ 4", "/ 4.04"),
    ("hedge-potential", "vars", " in [0, inf)", ""),
    ("soft-value", "claim", "+ tau", "- tau"),
    ("from-uniform", "claim", "log(n)", "0.99 * log(n)"),
    ("mirror-step", "claim", "^2 / 2", "^2 / 3"),
    ("projected-ascent", "claim", "/ eta", "* 1.01 / eta"),
    ("information-gain", "claim", "trace(X)", "0.99 * trace(X)"),
]


def claim_of(**lines):
    return lemmalab.statement(**lines).written[-1].provable


def stored_proof(claim):
    proof = json.loads(json.dumps(attempt(claim).proof))
    assert check_claim(claim, proof).method
    return proof


@pytest.mark.parametrize(("name", "key", "right", "wrong"), TWINS)
def test_a_lemma_is_proved_and_its_false_twin_is_not(name, key, right, wrong, monkeypatch):
    own = LEMMAS[name][key]
    changed = own.replace(right, wrong) if isinstance(own, str) else [line.replace(right, wrong) for line in own]
    proof, twin = stored_proof(claim_of(**LEMMAS[name])), claim_of(**LEMMAS[name] | {key: changed})
    with pytest.raises(Rejected):
        check_claim(twin, proof)
    monkeypatch.setattr(samples.Samples, "defeat", lambda *_: False)  # so that the search itself has to fail
    prover, found = Prover(twin.sequent, Budget()), None
    with prover.within(SECOND / 5):
        found = prover.prove_all(twin.sequent.goals, SEARCH)
    assert found is None


@pytest.mark.parametrize("name", LEMMAS if os.environ.get("LEMMALAB_SEEDS") else ["riccati-map", "three-points"])
def test_a_lemma_is_proved(name):
    stored_proof(claim_of(**LEMMAS[name]))


@pytest.mark.parametrize("name", ["p06", "p09", "p16", "p30", "p31", "p33", "p41", "s02", "s08", "s12", "s30"])
def test_a_statement_of_the_reference_sets_is_proved(name):
    stored_proof(load_case(next(TESTS.glob(f"statements/*/{name}.toml"))).written[0].provable)
