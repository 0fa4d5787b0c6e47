"""Weighted squares prove routine lemmas in all dimensions, and no search or forged proof gives a false one."""

import copy
import json
import random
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
from lemmalab.theory.core.terms import Call, Identity, Number, Zero
from lemmalab.theory.deduction.inference import Inference, written
from lemmalab.theory.deduction.squares import identity_of
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers import samples
from lemmalab.verify.provers.claims import attempt
from lemmalab.verify.provers.prover import SEARCH, Prover

FOLDER = Path(__file__).with_name("lemmas")
LEMMAS = {
    each.pop("id"): each
    for name in ("matrices", "classes")
    for each in tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))["claim"]
}
# A lemma, and a change to one of its keys that makes it false.
TWINS = [
    ("young", "claim", "Y.T @ Y / e", "Y.T @ Y / (1.01 * e)"),
    ("kalman", "vars", "P: psd(n)", "P: symmetric(n)"),
    ("trace-holder", "vars", "X, Y: psd(n)", "X, Y: symmetric(n)"),
    ("dlyap-monotone", "claim", "dlyap(A, Q2)", "dlyap(A.T, Q2)"),
    ("gain", "claim", "lambda_min(R)", "lambda_max(R)"),
    ("kantorovich", "claim", "(a + b)", "(a + 0.99 * b)"),
    ("gradient-step", "assume", "eta <= 1 / L", "eta <= 2 / L"),
    ("lyapunov-decay", "claim", "lambda_max(P)", "lambda_min(P)"),
    ("stable", "vars", "P, Q: pd(n)", "P, Q: psd(n)"),
    ("hurwitz", "claim", "lyap(A.T, Q)", "lyap(A, Q)"),
    ("root-monotone", "claim", "sqrtm(X) << sqrtm(Y)", "X @ X << Y @ Y"),
    ("definite", "assume", "norm(x) > 0", "norm(x) >= 0"),
    ("three", "claim", "3 *", "2.99 *"),
    ("contraction", "claim", "(1 - mu / L)", "(1 - 2 * mu / L)"),
    ("cocoercivity", "assume", "convex(f)", "L > 0"),
    ("pythagoras", "assume", "y in C", "x in C"),
    ("extragradient", "claim", "eta^2 * L^2", "eta^2 * L^2 / 2"),
]


def claim_of(**lines):
    return lemmalab.statement(**lines).written[-1].provable


def twin_of(name, key, right, wrong):
    own = LEMMAS[name][key]
    changed = own.replace(right, wrong) if isinstance(own, str) else [line.replace(right, wrong) for line in own]
    assert changed != own
    return claim_of(**LEMMAS[name] | {key: changed})


@pytest.mark.parametrize(
    "name", ["optimal", "dare-monotone", "care", "leverage", "schur", "prox-gradient", "frank-wolfe"]
)
def test_a_lemma_is_proved_and_its_stored_proof_replays(name):
    proof = json.loads(json.dumps(attempt(claim_of(**LEMMAS[name])).proof))
    assert check_claim(claim_of(**LEMMAS[name]), proof).method


@pytest.mark.parametrize(("name", "key", "right", "wrong"), TWINS)
def test_a_false_twin_is_not_proved_and_rejects_the_true_proof(name, key, right, wrong, monkeypatch):
    proof, twin = attempt(claim_of(**LEMMAS[name])).proof, twin_of(name, key, right, wrong)
    assert proof is not None
    with pytest.raises(Rejected):
        check_claim(twin, proof)
    monkeypatch.setattr(samples.Samples, "defeat", lambda *_: False)  # so that the search itself has to fail
    prover, found = Prover(twin.sequent, Budget()), None
    with prover.within(SECOND / 4):
        found = prover.prove_all(twin.sequent.goals, SEARCH)
    assert found is None


def test_random_damage_to_a_proof_never_gives_the_false_twin():
    rng = random.Random(0)
    for change in TWINS[:9]:
        proof, twin = attempt(claim_of(**LEMMAS[change[0]])).proof["inferences"], twin_of(*change)
        wanted = written([Inference("assumption", twin.sequent.goals[0])])
        offset = len(proof["terms"])
        for _ in range(12):
            forged = copy.deepcopy(proof)
            forged["terms"] += [[x + offset if type(x) is int else x for x in row] for row in wanted["terms"]]
            _, left, sign, right, *_ = wanted["steps"][0]
            forged["steps"][-1][1:4] = [left + offset, sign, right + offset]
            row = rng.choice(forged[rng.choice(["terms", "steps"])])
            place = rng.randrange(1, len(row))
            row[place] = rng.choice([rng.randrange(offset), "0", "-1", "<=", [], row[place]])
            with pytest.raises(Rejected):
                check_claim(twin, {"inferences": forged, "lemmas": {}})


def squares(conclusion, total, *premises):
    """A step whose identity is right, whatever else is wrong with it."""
    data = identity_proof(identity_of(conclusion, total, [each.conclusion for each in premises]))
    assert data is not None
    return Inference("squares", conclusion, premises, (total,), data)


def forgeries():
    claim = claim_of(vars=["n: integer in [2, 3]", "A: matrix(n, n)", "X, Y: psd(n)", "t: real"], claim="t <= 0")
    _, A, X, Y, t = (each.symbol for each in claim.statement.variables)
    goal, zero, one = claim.sequent.goals[0], Number(0), Number(1)
    absurd, square = Proposition(zero, "<", zero), Zero(*A.shape)
    given = [Inference("assumption", Proposition(square, "<<", each)) for each in (X, Y)]
    yield claim, "does not reach", Inference("assumption", goal)
    yield claim, "no evident sign", squares(goal, -t)
    yield claim, "no evident sign", squares(Proposition(zero, "<", t**2), t**2)
    yield claim, "no evident sign", squares(Proposition(square, "<<", X @ Y), X @ Y, *given)
    yield claim, "no evident sign", squares(Proposition(square, "<<", A @ X @ A), A @ X @ A, *given)
    yield claim, "no evident sign", squares(Proposition(Zero(*A.shape), "<=", X), X, *given)
    yield claim, "no evident sign", squares(Proposition(zero, "<=", fn.trace(A @ A)), fn.trace(A @ A))
    yield claim, "be defined", squares(Proposition(t / t, "==", one), zero)
    yield claim, "be defined", squares(Proposition(fn.inverse(A) @ A, "==", Identity(A.shape[0])), square)
    yield claim, "Riccati", squares(Proposition(fn.dare(A, A, A, A), "==", fn.dare(A, A, A, A)), square)
    yield claim, "no contradiction", Inference("contradiction", goal, tuple(given))
    yield claim, "does not reach", Inference("contradiction", goal, (Inference("assumption", absurd),))
    yield claim, "does not reach", Inference("cases", goal, (Inference("assumption", goal),) * 2, (t, zero))
    yield claim, "not equal", Inference("substitution", goal, (squares(Proposition(zero, "<=", zero), zero),))
    stein = Inference("rule", Proposition(square, "<<", X), (), (fn.trace(Identity(A.shape[0])), A, X), "stein")
    yield claim, "size", stein
    yield (
        claim,
        "hypothesis of a rule",
        Inference("rule", Proposition(zero, "<", Call("abs", t)), (), (t,), "positive-is-not-zero"),
    )


@pytest.mark.parametrize(("claim", "fault", "step"), list(forgeries()))
def test_a_forged_step_is_rejected(claim, fault, step):
    with pytest.raises(Rejected, match=fault):
        check_claim(claim, {"inferences": written([step]), "lemmas": {}})


def test_a_claim_that_is_used_serves_as_a_rule_and_must_be_proved():
    hard = {"id": "hard", "vars": ["X, Y: psd(n)"], "claim": "trace(mpow(X @ Y, 5)) <= trace(mpow(X, 5) @ mpow(Y, 5))"}
    doubled = {**hard, "id": "next", "uses": ["hard"], "claim": hard["claim"] + " + trace(X)"}
    claim = claim_of(vars=["n: integer in [1, 3]"], claim=[hard, doubled])
    assert (attempt(claim).proof, "follows from hard" in attempt(claim).note) == (None, True)


def test_a_gradient_is_replaced_by_the_formula_of_a_step():
    lines = {"vars": ["n: integer in [1, 3]", "H: psd(n)", "x: vector(n)"], "claim": "grad(x @ H @ x, x) @ x >= 0"}
    assert attempt(claim_of(**lines, steps=["grad(x @ H @ x, x) == 2 * H @ x"])).proof is not None
    assert attempt(claim_of(**lines, steps=["grad(x @ H @ x, x) == H @ x"])).note.endswith("before step 1")


def test_no_two_methods_share_a_name():
    tables = [*parts_of("lemmalab.theory.deduction", "METHODS"), *parts_of("lemmalab.verify.kernel.proofs", "METHODS")]
    assert set(Counter(name for table in tables for name in table).values()) == {1}


def test_an_equation_between_a_length_and_a_number_is_used():
    lines = {"vars": ["n: integer in [1, 3]", "g, u: vector(n)"], "claim": "2 * (g @ u) <= 1 + norm(g)^2"}
    assert attempt(claim_of(**lines, assume=["u @ u == 1"])).proof is not None


def test_a_crash_in_a_prover_is_noted_and_leaves_the_claim_to_the_search(monkeypatch):
    monkeypatch.setattr(Prover, "prove", lambda *_: [][0])
    (result,) = lemmalab.check(lemmalab.statement(vars=["x: real"], claim="x^2 >= 0"), budget=1000)
    assert (result.verdict.word, "internal error" in result.search["unproved"]) == ("supported", True)


def test_entries_are_counted():
    lines = {"vars": ["m: integer in [1, 5]", "q: vector(m) in [0, 1]"]}
    assert [attempt(claim_of(**lines, claim=f"sum(q) <= {x}")).proof is None for x in ("m", "m - 1/2")] == [False, True]


def test_a_bound_that_no_double_holds_does_not_stop_the_provers():
    case = lemmalab.statement(vars=["x: real in [1, 1e400]", "A: psd(2)"], claim="trace(A) <= x * trace(A)")
    assert attempt(case.written[0].provable).proof is not None
