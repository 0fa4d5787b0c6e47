"""Scalar lemmas are proved on unbounded ranges, and no search or forged step gives a false one."""

import json
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.discovery import parts_of
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Symbol
from lemmalab.theory.deduction.derivatives import moved
from lemmalab.theory.deduction.indices import POINT
from lemmalab.theory.deduction.inference import Inference, written
from lemmalab.theory.deduction.sequent import wholeness
from lemmalab.verify.kernel.proofs.claims import check_claim, steps_of
from lemmalab.verify.provers.claims import attempt
from lemmalab.verify.provers.prover import SEARCH, Prover
from lemmalab.verify.provers.scalars import samples
from lemmalab.verify.provers.tactics.scalars import from_facts

TABLE = Path(__file__).with_name("lemmas") / "scalars.toml"
LEMMAS = {each.pop("id"): each for each in tomllib.loads(TABLE.read_text(encoding="utf-8"))["claim"]}
SLOW = ("cosh", "binary-pinsker", "log-inversion", "tuned-step-size")  # the benchmark has them
# A lemma, a change to one of its keys, and where that makes it false.
TWINS = [
    ("exp-second-order", "claim", "x^2/2", "x^2/2.02"),  # x = 0.01
    ("log-above-quotient", "vars", "[0, inf)", "(-1, inf)"),  # x = -0.5
    ("bernoulli", "vars", "T: integer", "T: real"),  # x = 1, T = 0.5
    ("effective-horizon", "assume", "/(1 - gamma)", "/(1.01 - gamma)"),  # gamma = 0.999
    ("iteration-count", "assume", "L/mu", "0.99*L/mu"),  # mu / L = 0.001
    ("am-gm", "claim", "2*sqrt", "2.02*sqrt"),  # a = b = eta = 1
    ("quadratic-self-bounding", "claim", "sqrt(b)", "0.99*sqrt(b)"),  # a = 0
    ("contraction-factor", "assume", "2/(mu + L)", "2/L"),  # eta = 2 / L
    ("huber", "claim", "d/2)", "d/4)"),  # x = 1.01 d
    ("next-integer", "vars", "integer", "real"),  # n = 1, m = 1.5
    ("half-horizon", "vars", "[2, inf)", "[1, inf)"),  # T = 1
    ("monotone-bounds", "assume", "a*b < 1", "a*b < 2"),  # A = 0, B = I, a = 1.5, b = 1
    ("strict-contraction", "assume", "eta < 2/L", "eta <= 2/L"),  # mu = L
    ("bernstein-moments", "claim", "l/3", "l/3.03"),  # l = 0.01
]


def claim_of(**lines):
    return lemmalab.statement(**lines).written[-1].provable


CLAIMS = {name: claim_of(**lines) for name, lines in LEMMAS.items()}


@pytest.mark.parametrize("name", [each for each in LEMMAS if each not in SLOW])
def test_a_lemma_is_proved_with_no_box_and_its_stored_proof_replays(name):
    proof = json.loads(json.dumps(attempt(CLAIMS[name]).proof))
    assert check_claim(CLAIMS[name], proof).method
    assert "boxes" not in {step.method for step in steps_of(CLAIMS[name], proof)}


@pytest.mark.parametrize(("name", "key", "right", "wrong"), TWINS)
def test_a_false_twin_rejects_the_true_proof_and_defeats_a_search_with_no_samples(name, key, right, wrong, monkeypatch):
    own = LEMMAS[name][key]
    changed = own.replace(right, wrong) if isinstance(own, str) else [line.replace(right, wrong) for line in own]
    twin, proof, found = claim_of(**LEMMAS[name] | {key: changed}), attempt(CLAIMS[name]).proof, None
    with pytest.raises(Rejected):
        check_claim(twin, proof)
    monkeypatch.setattr(samples, "_COUNT", 1)
    prover = Prover(twin.sequent, Budget())
    with prover.within(SECOND / 5):
        found = from_facts(prover, twin.sequent.goals[0], prover.known.values(), SEARCH)
    assert found is None


def test_boxes_take_the_bounded_part_of_an_unbounded_range():
    """The least value is about 0.0034, at x = 0.909, where the derivative has no rational zero."""
    prover = Prover(claim_of(vars=["x: real"], claim="0 < abs(x^4) - 3 * x + 2.048").sequent, Budget())
    assert prover.prove(prover.sequent.goals[0], SEARCH).method == "cases"


def test_no_two_methods_have_one_name():
    tables = (
        own for name in ("theory.deduction", "verify.kernel.proofs") for own in parts_of(f"lemmalab.{name}", "METHODS")
    )
    assert max(Counter(name for own in tables for name in own).values()) == 1


def given(left, sign, right):
    return Inference("assumption", Proposition(left, sign, right))


def forgeries():
    claim = claim_of(vars=["x: real in [0, 2]", "y: real", "k: integer"], claim="x + 2^k <= y")
    x, y, k = (each.symbol for each in claim.statement.variables)
    goal, zero, one, s = claim.sequent.goals[0], Number(0), Number(1), Symbol(f"{POINT}1", "s", "")

    def algebra(left, sign, right, total):
        return Inference("algebra", Proposition(left, sign, right), (), (total,), 0)

    def growth(f, slope, *more, sign="<=", variable=s, start=zero):
        premises = (given(start, "<=", x), given(zero, sign, slope), *more)
        conclusion = Proposition(moved(f, x, start), sign, f)
        return Inference("derivative", conclusion, premises, (f, x, start, variable), len(premises) - 1)

    steps = [
        ("no evident sign", algebra(fn.sqrt(y**2), "==", y, zero)),
        ("no evident sign", algebra(zero, "<", fn.sqrt(y**2), fn.sqrt(y**2))),
        ("no evident sign", algebra(zero, "<=", fn.log(x), fn.log(x))),
        ("no evident sign", algebra(fn.log(Number(3)), "<=", one, 1 - fn.log(Number(3)))),
        ("be defined", algebra(fn.exp(fn.log(y)), "==", y, zero)),
        ("be defined", algebra(fn.sqrt(y) ** 2, "==", y, zero)),
        ("for an integer", Inference("integers", Proposition(x + 1, "<=", y), (given(x, "<", y),))),
        ("add one", Inference("integers", Proposition(zero + 1, "<=", one), (given(zero, "<=", one),))),
        ("for an integer", Inference("integers", wholeness(Number(2) ** k), (Inference("assumption", wholeness(k)),))),
        ("may not be whole", Inference("whole", wholeness(Number(2) ** k))),
        ("no bound", Inference("operand", Proposition(Call("max", x, y), "<=", x))),
        ("not exhaustive", Inference("branches", goal, (Inference("assumption", goal),) * 2, (Call("sign", y),))),
        ("does not reach", Inference("branches", goal, (Inference("assumption", goal),) * 2, (Call("min", x, y),))),
        ("need not be defined", Inference("branches", goal, (), (Call("when", Call("<", x, y), fn.log(y), x),))),
        ("wrong derivative", growth(-x, one)),
        ("differentiable", growth(1 / (1 - x), 1 / (1 - s) ** 2)),
        ("all of a power", growth(x**x, one)),
        ("does not give", growth(x, one, sign="<")),
        ("something is assumed", growth(x**2 - x, 2 * s - 1)),
        ("not a scalar", growth(x**2, 2 * y, variable=y)),
        ("does not exist", Inference("boxes", Proposition(x, "<=", Number(3)), (given(zero, "<=", x),), (), [0, []])),
    ]
    ends = (given(zero, "<=", x), given(x, "<=", Number(2)))
    steps.append(("not shown", Inference("boxes", Proposition(x, "<=", one), ends, (), [0, [["shown", ["evident"]]]])))
    return [(claim, *each) for each in steps]


@pytest.mark.parametrize(("claim", "fault", "step"), forgeries())
def test_a_forged_step_is_rejected(claim, fault, step):
    with pytest.raises(Rejected, match=fault):
        check_claim(claim, {"inferences": written([step]), "lemmas": {}})
