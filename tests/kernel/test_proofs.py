"""Only a proof that a checker accepts gives `proved`, and no damage to one proves something false."""

import copy
import json
import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import sympy

import lemmalab
from lemmalab.theory.checkers.derivations import check_derivation
from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.theorem import Rejected, Theorem, checking
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Identity, Index, Size, Symbol
from lemmalab.theory.proof.builder import Proof
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.files.case_files import load_case, locate
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers.claims import attempt

n, m = sympy.symbols("n m", integer=True, positive=True)
A, C, X = (Symbol(name, name, "", (n, n)) for name in "ACX")
a = Symbol("a", "a", "")
NOTHING_TO_SUBTRACT = {"lemmas": [], "reductions": {}, "traces": [], "multipliers": []}
SIZES = "n, m: integer in [1, 3]"
# Each true claim has false ones that differ from it so little that its proof nearly fits them.
PAIRS = [
    (
        [SIZES, "A: matrix(n, m)", "B: matrix(m, n)"],
        "inv(eye(n) + A @ B) @ A == A @ inv(eye(m) + B @ A)",
        [
            "inv(eye(n) + A @ B) @ A == A @ inv(eye(m) - B @ A)",
            "inv(eye(n) + A @ B) @ A == 2 * A @ inv(eye(m) + B @ A)",
        ],
    ),
    (
        [SIZES, "A: stable(n)", "Q, W: psd(n)"],
        "trace(dlyap(A.T, Q) @ W) == trace(Q @ dlyap(A, W))",
        ["trace(dlyap(A, Q) @ W) == trace(Q @ dlyap(A, W))", "trace(dlyap(A.T, Q) @ W) == trace(Q @ dlyap(A, W)) + n"],
    ),
    (
        [SIZES, "V: pd(n)", "x: vector(n)"],
        "inv(V + outer(x, x)) == inv(V) - outer(inv(V) @ x, inv(V) @ x) / (1 + x @ inv(V) @ x)",
        ["inv(V + outer(x, x)) == inv(V) - outer(inv(V) @ x, inv(V) @ x) / (2 + x @ inv(V) @ x)"],
    ),
    (["x: real in [-5, 1]"], "exp(x) <= 1 + x + x^2", ["exp(x) <= 1 + x + x^2 / 2", "exp(x) < 1 + x + x^2"]),
    (["x: real in [0, 1]", "T: integer in [1, 4]"], "(1 - x)^T >= 1 - T * x", ["(1 - x)^T >= 1 - T * x * 0.999"]),
    (["x, y: positive"], "max(x, y) <= x + abs(y)", ["max(x, y) <= x + abs(y) / 2", "max(x, y) <= x + abs(y - 1)"]),
]


def statement(variables, claim, **lines):
    return lemmalab.statement(vars=variables, claim=claim, **lines)


def issued(case, *claims):
    (result,) = check_case(case, Request(claims, Options(budget=500), certify=True)).results
    return json.loads(json.dumps(result.certificate))


def forged(statement, justification, premises=()):
    """A step that says of itself that it was checked."""
    return Step(1, statement, "", justification, SimpleNamespace(proofs=[], fault="", conditions=()), premises)


def test_only_a_checker_makes_a_theorem():
    with pytest.raises(TypeError, match="only a checker"):
        Theorem("", (), None)


@pytest.mark.parametrize("proof", [[], None, [[]], [None], {}, [[0, NOTHING_TO_SUBTRACT]]])
def test_an_empty_proof_is_rejected(proof):
    with pytest.raises(Rejected):
        check_derivation(Derivation("", ()), proof)
    with pytest.raises(Rejected):
        check_claim(statement(*PAIRS[0][:2]).written[0].provable, proof)


@pytest.mark.parametrize("kind", ["rule", "cited", "assumed"])
def test_an_unchecked_step_is_rejected(kind):
    with pytest.raises(Rejected, match="no machine checks"):
        check_derivation(Derivation("", (forged(Proposition(A, "==", A), form.Unchecked(kind)),)), [[]])


@pytest.mark.parametrize(
    "step",
    [
        forged(Proposition(A @ C, "==", C @ A), form.Identity()),
        forged(Proposition(A @ C, "==", C @ A), form.Identity(), premises=(1,)),  # it uses itself
        forged(Proposition(A @ C, ":=", C @ A), form.Definition(C @ A, derived=True)),
        forged(Proposition(X, ":=", C @ A), form.Definition(A @ C, derived=True)),
        forged(Proposition(X, ":=", X + A), form.Definition(X + A, derived=True)),
        forged(Proposition(A, "<<", A), form.Bound()),
        forged(Proposition(a, "<", a), form.Identity()),
        forged(Proposition(a * a, "<=", a), form.Bound()),
    ],
)
@pytest.mark.parametrize("proofs", [[], [[0, NOTHING_TO_SUBTRACT]], [[0, 0]], [[0, 1]], [[0, ["cases", []]]]])
def test_a_forged_step_is_rejected(step, proofs):
    assert step.check == "checked"
    with pytest.raises(Rejected):
        check_derivation(Derivation("", (step,)), [proofs])


def test_a_step_whose_statement_was_changed_is_rejected():
    proof = Proof("")
    step = proof.prove(fn.inverse(A) @ A @ C, C, "")
    assert check_derivation(proof.derivation(), [step.attempt.proofs]).side_conditions == ("A is invertible",)
    changed = replace(step, statement=replace(step.statement, right=C.T))
    with pytest.raises(Rejected):
        check_derivation(Derivation("", (changed,)), [step.attempt.proofs])


def refusal(goal, **proof):
    with pytest.raises(Rejected) as caught, checking() as budget:
        goal.check({**NOTHING_TO_SUBTRACT, **proof}, budget)
    return str(caught.value)


def test_a_proof_may_not_divide_by_what_may_be_zero():
    one_over_a = [[["1", []]], [["1", [[1, 1]]]]]  # scalar 0 is the size n
    reductions = {"0": [[one_over_a, [], 0, 0, []]]}
    assert "may be zero" in refusal(Vanishes(A, [a * A]), reductions=reductions)
    with checking() as budget:
        Vanishes(A, [a * A], [a]).check({**NOTHING_TO_SUBTRACT, "reductions": reductions}, budget)


def test_a_proof_may_not_mix_sizes():
    small = Symbol("S", "S", "", (m, m))
    goal = Vanishes(A - C, [A - Identity(n), small - Identity(m)])
    assert "different shapes" in refusal(goal, reductions={"0": [["1", [], 0, 0, []], ["-1", [], 1, 0, []]]})
    assert "another shape" in refusal(goal, reductions={"0": [["1", [], 1, 0, []]]})
    assert "do not fit" in refusal(goal, reductions={"0": [["1", [0], 1, 0, []]]})


def damaged(proof, rng):
    """A copy with a few values changed, dropped, repeated or swapped."""
    proof = copy.deepcopy([proof])

    def places(value):
        keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        return [place for key in keys for place in ((value, key), *places(value[key]))]

    for _ in range(rng.randint(1, 3)):
        everywhere = places(proof[0]) or [(proof, 0)]
        (holder, key), (other, other_key) = rng.choice(everywhere), rng.choice(everywhere)
        odd = rng.choice(
            [0, 1, -1, 2, "0", "-1", "2", "1/2", "1/0", "evident", "mean value", "shown", [], None, 0.5, 10**9]
        )
        change = rng.randrange(4)
        if change == 0 and holder is not proof:
            del holder[key]
        elif change == 1 and isinstance(holder, list):
            holder.insert(key, copy.deepcopy(holder[key]))
        else:
            holder[key] = odd if change == 2 else copy.deepcopy(other[other_key])
    return proof[0]


@pytest.mark.parametrize(("variables", "true", "false"), PAIRS)
def test_random_damage_to_a_proof_never_proves_something_false(variables, true, false):
    rng, right = random.Random(0), statement(variables, true).written[0].provable
    proof = json.loads(json.dumps(attempt(right).proof))
    assert isinstance(check_claim(right, proof), Theorem)
    for claim in false:
        case = statement(variables, claim)
        assert lemmalab.check(case, budget=20_000)[0].verdict.word == "refuted"
        for own in (proof, *(damaged(proof, rng) for _ in range(80))):
            with pytest.raises(Rejected):
                check_claim(case.written[0].provable, own)


@pytest.fixture
def no_provers(monkeypatch):
    def switch_off():
        for name in ("theory.proof.attempts.proof_of_one", "verify.provers.claims.attempt"):
            monkeypatch.setattr(f"lemmalab.{name}", None)
        monkeypatch.setattr("lemmalab.verify.search.stages.search_statement", None)

    return switch_off


@pytest.mark.parametrize(("variables", "true", "false"), PAIRS)
def test_a_certificate_holds_its_proof_and_is_replayed_with_no_prover(variables, true, false, no_provers):
    certificate = issued(statement(variables, true))
    no_provers()
    assert (certificate["verdict"], recheck_certificate(certificate).accepted) == ("proved", True)
    assert "there is no proof" in recheck_certificate({**certificate, "proofs": []}).reason
    assert not recheck_certificate({**certificate, "case": {**certificate["case"], "claim": false[0]}}).accepted


def test_a_bundled_derivation_is_replayed_from_its_certificate(no_provers):
    case = load_case(locate(Path("lqr-two-roots")))
    certificate = issued(case, "lq.completion-of-squares")
    case.claim("lq.completion-of-squares").conclusion.build.cache_clear()
    no_provers()
    assert (certificate["verdict"], recheck_certificate(certificate).accepted) == ("proved", True)
    (proof,) = certificate["proofs"]
    for broken in ([], [proof[:-1]], [[[] for _ in proof]]):
        assert not recheck_certificate({**certificate, "proofs": broken}).accepted


def test_an_old_certificate_is_proved_afresh_unless_it_is_often_undefined():
    old = {**issued(statement(["x: real in [0, inf)"], "sqrt(x)^2 == x")), "original schema": 1}
    del old["proofs"]
    assert recheck_certificate(old).accepted
    assert "more than a thin set" in recheck_certificate({**old, "case": {**old["case"], "vars": ["x: real"]}}).reason


LYAPUNOV = "dlyap(A.T, Q) == Q + A.T @ dlyap(A.T, Q) @ A"
RICCATI = "(R + B.T @ P @ B) @ inv(R + B.T @ P @ B) == eye(m)"


@pytest.mark.parametrize(
    ("variables", "assume", "claim", "left"),
    [
        (["A: stable(n)", "Q: pd(n)"], [], LYAPUNOV, []),
        (["A, Q: matrix(n, n)"], ["spectral_radius(A) <= 0.9"], LYAPUNOV, []),
        (["A, Q: matrix(n, n)"], ["spectral_radius(A) <= 1"], LYAPUNOV, ["A' is stable"]),
        (["B: matrix(n, m)", "P: psd(n)", "R: pd(m)"], [], RICCATI, []),
        (["B: matrix(n, m)", "P: psd(n)", "R: psd(m)"], [], RICCATI, ["R + B' P B is invertible"]),
        (
            ["A: pd(n)", "B: matrix(n, n)"],
            [],
            "inv(A @ B) == inv(B) @ inv(A)",
            ["A B is invertible", "B is invertible"],
        ),
        (["g: real in [0, 1)"], [], "1 / (1 - g) == 1 + g / (1 - g)", []),
        (["g: real in [0, 1]"], [], "1 / (1 - g) == 1 + g / (1 - g)", ["1 - g is not zero"]),
    ],
)
def test_hypotheses_discharge_side_conditions(variables, assume, claim, left):
    read = statement([SIZES, *variables], claim, assume=assume).written[0].provable
    assert list(check_claim(read, attempt(read).proof).side_conditions) == left


def test_an_iteration_that_may_take_no_step_lends_no_equation():
    """At A = 0 and T = 0 the hypotheses hold, the inverse is never taken, and the claim is false."""
    lines = {"let": ["f(X) = inv(A) @ X"], "assume": ["A @ A == A", "iterate(f, A, T) == A"]}
    case = statement([SIZES, "A: matrix(n, n)", "T: integer in [0, 3]"], "A == eye(n)", **lines)
    assert attempt(case.written[0].provable).proof is None


def test_a_definition_cannot_be_circular_through_another_index_or_a_size():
    players = Symbol("players", "I", "")
    i, k = (Index(letter, players, n) for letter in "ik")
    u = Symbol("u", "u", "", (), [i])
    assert Proof("").define(u, fn.max_over(k, u.at(k)) + 1).rule.endswith("circular")
    assert Proof("").define(Symbol("n", "n", ""), Size(n) + 1).rule.endswith("circular")


def test_a_dropped_square_must_be_defined():
    x, b = Symbol("x", "x", "", (n,)), Symbol("b", "b", "")
    step = Proof("").drop(0 * (x @ x), x @ x, "", x * b / b, Identity(n))
    assert (step.check, "b is not zero" in step.side_conditions) == ("checked", True)


def test_a_proof_that_names_very_many_traces_runs_out_of_work():
    cycles = [[[int(bit) for bit in f"{number:b}"], []] for number in range(1, 5000)]
    assert "more work" in refusal(Vanishes(A), traces=cycles)
