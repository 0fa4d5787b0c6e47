"""The forms in which papers print their equations are proved, and their slips refuted, for each kind of model."""

import json
import tomllib
from pathlib import Path

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.kernel.proofs.claims import check_claim

MODELS = tomllib.loads(Path(__file__).with_name("printed_equations.toml").read_text(encoding="utf-8"))
SLIPS = [(name, *slip) for name, model in MODELS.items() for slip in model["slips"]]


def case_of(name, **claims):
    keys = {key: value for key, value in MODELS[name].items() if key not in ("printed", "slips")}
    return lemmalab.case("dynamic-game", **keys, claim=[{"id": id, "claim": text} for id, text in claims.items()])


@pytest.mark.parametrize("name", MODELS)
def test_every_printed_equation_is_proved(name):
    results = check_case(case_of(name, **MODELS[name]["printed"]), Request(options=Options(budget=1))).results
    assert {each.claim: each.verdict.word for each in results} == dict.fromkeys(MODELS[name]["printed"], "proved")


@pytest.mark.parametrize(("name", "printed", "right", "wrong"), SLIPS)
def test_a_slip_is_refuted_and_rejects_the_true_proof(name, printed, right, wrong):
    text = MODELS[name]["printed"][printed]
    case = case_of(name, true=text, slip=text.replace(right, wrong))
    (result,) = lemmalab.check(case, "slip")
    assert result.verdict.word == "refuted"
    assert result.derived
    with pytest.raises(Rejected):
        check_claim(case.written[1].about.provable, json.loads(json.dumps(case.written[0].proof())))
