"""For each kind of model, an equation as papers print it is proved, and a slip in it is refuted.

`benchmarks/printed_equations.py` judges all the equations of these models.
"""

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
SLIPS = [(name, *model["slips"][-1]) for name, model in MODELS.items()]
# Each of these needs a way of reasoning that those with slips do not.
OTHERS = [
    ("discrete-optimal", "information"),
    ("discrete-saddle", "blocks"),
    ("discrete-nash", "loop"),
    ("followers", "leader"),
    ("followers", "values"),
    ("one-input", "value"),
    ("scalar", "matrices"),
]


def case_of(name, **claims):
    keys = {key: value for key, value in MODELS[name].items() if key not in ("printed", "slips")}
    return lemmalab.case("dynamic-game", **keys, claim=[{"id": id, "claim": text} for id, text in claims.items()])


def judged(case, claim):
    (result,) = check_case(case, Request((claim,), Options(budget=1))).results
    return result


@pytest.mark.parametrize(("name", "printed", "right", "wrong"), SLIPS, ids=[each[0] for each in SLIPS])
def test_an_equation_is_proved_and_its_slip_refuted(name, printed, right, wrong):
    text = MODELS[name]["printed"][printed]
    case = case_of(name, true=text, slip=text.replace(right, wrong))
    true, slip = judged(case, "true"), judged(case, "slip")
    assert (true.verdict.word, slip.verdict.word) == ("proved", "refuted")
    assert slip.derived
    with pytest.raises(Rejected):
        check_claim(case.written[1].about.provable, json.loads(json.dumps(true.proof)))


@pytest.mark.parametrize(("name", "printed"), OTHERS)
def test_another_form_is_proved(name, printed):
    assert judged(case_of(name, true=MODELS[name]["printed"][printed]), "true").verdict.word == "proved"


SCALAR_GAME = {
    "time": "discrete",
    "solution": "feedback-nash",
    "vars": ["a, b: real", "r: positive", "beta: real in (0, 1)"],
    "state": "x: real",
    "control": ["u: real", "v: real"],
    "dynamics": "a * x + b * u + v",
    "cost": ["x^2 + r * u^2", "x^2 + v^2"],
    "discount": "beta",
}
ONE_INPUT = {
    "time": "discrete",
    "solution": "optimal",
    "vars": ["n: integer in [1, 3]", "A: matrix(n, n)", "b: vector(n)", "Q: pd(n)"],
    "state": "x: vector(n)",
    "control": "u: real",
    "dynamics": "A @ x + b * u",
    "cost": "x @ Q @ x + u^2",
}


@pytest.mark.parametrize(
    ("model", "claim", "word"),
    [
        (SCALAR_GAME, "r * K[1] == beta * b * P[1] * (a - b * K[1] - K[2])", "proved"),
        (SCALAR_GAME, "r * K[1] == b * P[1] * (a - b * K[1] - K[2])", "refuted"),
        (SCALAR_GAME, "r * K[1][1, 1] == beta * b * P[1][1, 1] * F[1, 1]", "proved"),
        (ONE_INPUT, "(1 + b @ P @ b) * K == A.T @ P @ b", "proved"),
        (ONE_INPUT, "(1 + b @ P @ b) * K == A @ P @ b", "refuted"),
    ],
)
def test_a_real_state_or_control_needs_no_axis(model, claim, word):
    assert judged(lemmalab.case("dynamic-game", **model, claim=claim), "claim").verdict.word == word


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"horizon": "inf"}, "leave this key out"),
        ({"dynamics": "x[t+1] = a * x[t] + u[t]"}, "only the right side"),
        ({"dynamics": "a * x[t] + u[t]"}, "no time index"),
        ({"data": {"a": 1, "b": 1, "r": 1, "beta": 1.5}}, "beta.* 1"),
    ],
)
def test_a_slip_in_a_model_gets_advice(keys, advice):
    with pytest.raises(lemmalab.InvalidInput, match=advice):
        lemmalab.case("dynamic-game", **(SCALAR_GAME | keys))


@pytest.mark.parametrize(
    "keys",
    [
        {"vars": [*SCALAR_GAME["vars"], "infinite: integer in [1, 4]"], "horizon": "infinite"},
        {"let": ["Inf = 2"], "horizon": "Inf"},
    ],
)
def test_a_valid_model_that_looks_like_a_slip_is_read(keys):
    case = lemmalab.case("dynamic-game", **(SCALAR_GAME | keys), claim="K[1] == 0")
    assert judged(case, "claim").verdict.word == "refuted"


@pytest.mark.parametrize(
    ("model", "claim", "advice"),
    [
        (ONE_INPUT, "norm(K, inf) <= norm(K, 2)", "a row or a vector"),
        (ONE_INPUT, "norm(2 * K, 1) <= 1", "a row or a vector"),
        (ONE_INPUT, "(1 + b @ P @ b) * K == A.T @ P @ bb", "unknown name 'bb'"),
        (SCALAR_GAME, "P[1][1, 1] >= rr", "unknown name 'rr'"),
        (SCALAR_GAME, "P[1] * K[1] >= rr", "unknown name 'rr'"),
    ],
)
def test_a_claim_with_two_meanings_or_none_is_refused_for_its_own_fault(model, claim, advice):
    with pytest.raises(lemmalab.InvalidInput, match=advice):
        lemmalab.case("dynamic-game", **model, claim=claim)


@pytest.mark.parametrize("claim", ["sum(abs(K)) >= 0", "norm(K, 2) >= 0", "norm(P, 1) >= 0"])
def test_a_norm_with_one_meaning_is_read(claim):
    assert judged(lemmalab.case("dynamic-game", **ONE_INPUT, claim=claim), "claim").verdict.word == "proved"


def test_a_used_claim_is_read_as_its_user_is():
    def with_lemma(lemma):
        claims = [
            {"id": "lemma", "claim": lemma},
            {"id": "user", "claim": "F + K[2] <= a - b * K[1]", "uses": ["lemma"]},
        ]
        return lemmalab.case("dynamic-game", **SCALAR_GAME, claim=claims)

    case = with_lemma("F + K[2] + b * K[1] == F + K[2] + K[1] * b")
    assert [each.at.statement.claim[0].left.shape for each in case.written[1].about.uses] == [()]
    assert judged(case, "user").verdict.word == "proved"
    with pytest.raises(lemmalab.InvalidInput, match="write them alike"):
        with_lemma("F[1, 1] + K[2][1, 1] == a - b * K[1][1, 1]")
