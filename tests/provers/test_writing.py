"""Printed proofs are true as printed; and what a user sees of the provers through the command."""

import json
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

import lemmalab
from lemmalab.theory.core.derivation import Prose
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.latex.proofs import Displayed, ProofLine, in_text, plain_lines
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.provers import claims
from lemmalab.verify.provers.writing.formulas import Tidier
from lemmalab.verify.provers.writing.wording import quoted, reason

STATEMENTS = Path(__file__).parents[1] / "statements"
SIZE = "n: integer in [1, 3]"
NUMPY = {
    "add": lambda *parts: sum(parts),
    "negate": np.negative,
    "times": lambda *parts: reduce(np.multiply, parts),
    "divide": np.divide,
    "power": np.power,
    "matmul": np.matmul,
    "dot": np.dot,
    "outer": np.outer,
    "transpose": np.transpose,
    "trace": np.trace,
    "inverse": np.linalg.inv,
    "norm": lambda x: np.linalg.norm(x, 2),
    "lambda_min": lambda S: np.linalg.eigvalsh(S)[0],
    "lambda_max": lambda S: np.linalg.eigvalsh(S)[-1],
    "spectral_radius": lambda A: max(abs(np.linalg.eigvals(A))),
    "dlyap": scipy.linalg.solve_discrete_lyapunov,
    "dare": scipy.linalg.solve_discrete_are,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
}


def value(term, point):
    """By numpy, with every size 3."""
    if isinstance(term, Defined):
        arguments = {x.name: value(y, point) for x, y in zip(term.variables, term.range, strict=True)}
        return value(term.body, point | arguments)
    if isinstance(term, Symbol):
        return point[term.name]
    if isinstance(term, Identity | Zero):
        return np.eye(3) if isinstance(term, Identity) else np.zeros([3] * len(term.shape))
    if isinstance(term, Number):
        return float(term.value)
    return NUMPY.get(term.operation, lambda guarded: guarded)(*(value(each, point) for each in term.operands))


def printed(case):
    written = case.written[-1]
    return written.printed(written.proof(), {})


def text(claim, *variables, **keys):
    return "\n".join(plain_lines(printed(lemmalab.statement(vars=[SIZE, *variables], claim=claim, **keys))))


def test_tidying_keeps_the_value_of_random_formulas():
    rng = np.random.default_rng(0)
    A, B, S = (Symbol(name, name, "", (3, 3), symmetric=name == "S") for name in "ABS")
    x, a, b = Symbol("x", "x", "", (3,)), Symbol("a", "a", ""), Symbol("b", "b", "")
    point = {name: rng.normal(size=(3, 3)) for name in "AB"} | {"x": rng.normal(size=3), "a": 1.3, "b": -0.7}
    point["S"] = point["A"] @ point["A"].T
    named = [A - B @ S, -(Call("inverse", S) @ B.T @ A), a * b + 1, (A + B).T]

    def scalar(depth):
        if not depth:
            return [a, b, Number(1), Number(-2), named[2]][rng.integers(5)]
        u, v, M = scalar(depth - 1), scalar(depth - 1), matrix(depth - 1)
        forms = [u - v, u * v, u / (1 + v**2), -u, (-u) ** 3, Call("trace", u * M), (M @ x) @ (v * x), x @ M.T @ x]
        root = Call("sqrt", 1 + u**2)
        forms += [root * v * root, v / root**2, Call("log", Call("exp", u / root)), root ** Number(0), root**-3]
        return forms[rng.integers(len(forms))]

    def matrix(depth):
        if not depth:
            return [A, B, S, Identity(3), Call("inverse", S), *named[:2], named[3]][rng.integers(8)]
        M, N, u = matrix(depth - 1), matrix(depth - 1), scalar(depth - 1)
        forms = [M - N, -M - N.T, M @ N, M.T, -M, u * M, M.T @ N @ M, M + N - M, Call("outer", M @ x, u * x)]
        return forms[rng.integers(len(forms))]

    tidier = Tidier(lambda term: np.allclose(value(term, point), value(term, point).T))
    for letter, formula in zip("LKcM", named, strict=True):
        tidier.name(Defined(Symbol(letter, letter, "", formula.shape), (), (), formula), formula)
    for term in (each(depth) for depth in (1, 2, 3) for each in (scalar, matrix) for _ in range(60)):
        assert np.allclose(value(tidier.side(term), point), value(term, point), atol=1e-7), plain(term)
    assert plain(tidier.tidy(Number(1) * (A.T - S @ B.T).T.T @ (-A).T.T)) == "-L' A"


@pytest.mark.parametrize("name", ["steps/p07", "steps/p13", "steps/p23", "steps/p24", "steps/p27", "reference/s28"])
def test_each_line_holds_and_each_identity_is_one(name):
    case, rng = load_case(STATEMENTS / f"{name}.toml"), np.random.default_rng(1)
    point = {}
    for variable in case.written[0].statement.variables:
        M = rng.normal(size=(3, 3))
        point[variable.symbol.name] = M @ M.T + np.eye(3) if variable.symbol.symmetric else M / 4
    point |= {"eps": 0.3, **{x: point[y] + np.eye(3) for x, y in (("P2", "P1"), ("Sigma_hat", "Sigma")) if y in point}}
    blocks, identities = printed(case).blocks, 0
    for position, block in enumerate(blocks):
        if isinstance(block, ProofLine):
            slack = value(block.statement.right, point) - value(block.statement.left, point)
            assert (np.linalg.eigvalsh(slack)[0] if np.ndim(slack) else slack) > -1e-9
        elif "equals" in block.template:
            sentence = blocks[position + 1] if block.template.endswith("equals") else block
            total = [part for part in sentence.parts if isinstance(part, Term)][-1]
            assert np.allclose(value(total, point), slack)
            identities += 1
    assert identities


def test_a_proof_uses_the_authors_names_and_names_a_gain():
    riccati = "\n".join(plain_lines(printed(load_case(STATEMENTS / "steps/p07.toml"))))
    assert "(A - B M)' (P2 - P1) (A - B M)" in riccati
    assert "(Sigma0 - sigma_min(Sigma0) I)" in "".join(plain_lines(printed(load_case(STATEMENTS / "steps/p03.toml"))))
    step = printed(load_case(STATEMENTS / "reference/s07.toml"))
    sentences = [in_text(each) for each in step.blocks if isinstance(each, Prose | Displayed)]
    assert any("eta (2 - eta) E(K)' G(K)^-1 E(K)" in each for each in sentences)
    assert len(step.steps) <= 3


def test_cases_and_inductions_are_shown_as_such():
    cases = "\n".join(plain_lines(printed(load_case(STATEMENTS / "steps/p08.toml"))))
    assert cases.index("Case 1: s <= tau.") < cases.index("Case 2: tau < s.") < cases.index("by cases")
    lines = {"assume": ["e[t+1] <= r * e[t] for t in 0..T-1"]}
    variables = ("T: integer in [0, 9]", "r: real in [0, 1]", "e[t]: real for t in 0..T")
    induction = text("e[t] <= r^t * e[0] for t in 0..T", *variables, **lines)
    assert induction.index("Base case") < induction.index("Induction step: suppose that e[t] <= r^t e[0]")
    assert "#" not in induction


def test_an_unknown_method_is_called_by_its_name():
    step = Inference("partial_fractions", None)
    assert in_text(reason(step, [quoted("(1)"), quoted("(2)")])) == "partial fractions, by (1) and (2)"


@pytest.mark.parametrize(
    ("claim", "variables", "assume", "unused"),
    [
        ("trace(X @ Y) >= 0", ["X: pd(n)", "Y: psd(n)"], [], ["X is definite (semidefinite will do)"]),
        ("x @ x >= a * b", ["x: vector(n)", "a, b: real"], ["a * b <= 0", "a < 5"], ["a < 5"]),
        # These are not cited, but without them the claim is undefined.
        ("trace(inv(X) @ inv(X)) >= 0", ["X: pd(n)"], [], []),
        ("x @ x * sqrt(a) >= 0", ["x: vector(n)", "a, b: real"], ["a >= b^3", "b >= 1"], []),
        ("dlyap(A, Q) >> Q", ["A: matrix(n, n)", "Q: psd(n)"], ["norm(A, 2) <= 1/2"], []),
    ],
)
def test_a_hypothesis_is_needless_only_if_the_claim_stands_without_it(claim, variables, assume, unused):
    (result,) = lemmalab.check(lemmalab.statement(vars=[SIZE, *variables], assume=assume, claim=claim), budget=1000)
    assert (result.verdict.word, list(result.verdict.theorem.unused)) == ("proved", unused)


@pytest.mark.parametrize(
    ("claim", "variables", "assume"),
    [
        ("x @ x <= -1", ["x: vector(n)"], ["x @ x + 2 <= 0"]),
        ("X << zeros(n, n)", ["X: pd(n)"], ["2 * X << X"]),
        ("sqrt(a) * (x @ x) >= 0", ["x: vector(n)", "a: real"], []),
        ("dlyap(A, Q) >> Q", ["A: matrix(n, n)", "Q: psd(n)"], []),
    ],
)
def test_contradictory_hypotheses_and_undefined_claims_are_not_proved(claim, variables, assume, cli, tmp_path):
    keys = {"model": "statement", "budget": 3000, "vars": [SIZE, *variables], "assume": assume, "claim": claim}
    (path := tmp_path / "a.toml").write_text("\n".join(f"{key} = {json.dumps(x)}" for key, x in keys.items()))
    assert load_case(path).written[0].proof() is not None
    ran = cli("check", path, "--json")
    assert (ran.code, ran.verdicts) == (3, {"claim": "inconclusive"})
    assert "Proof" not in cli("derive", path).out


PAPER = """
model = "statement"
budget = 1000
vars = ["n: integer in [1, 3]", "F: stable(n)", "Q: pd(n)", "X: symmetric(n)"]
let = ["P = dlyap(F.T, Q)"]

[[claim]]
id = "bound"
assume = ["F.T @ X @ F + Q << X", "trace(X) <= 100"]
steps = ["F.T @ (X - P) @ F << X - P"]
claim = "P << X"
"""


@pytest.fixture
def paper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper.toml").write_text(PAPER)
    return "paper.toml"


def test_the_scope_and_the_report_have_the_rules_the_proof_and_what_it_does_not_need(paper, cli):
    result = cli("check", paper, "--out", "out", "--json").json["results"][-1]
    assert [rule["title"] for rule in result["rules"]] == ["Stein's criterion"]
    assert result["unused"] == ["trace(X) <= 100", "Q is definite (symmetric will do)"]
    assert "Stein's criterion (X is the sum" in result["scope"]
    assert "not needed: trace(X) <= 100" in result["scope"]
    assert "Step 1: from the assumption" in Path("out/report.tex").read_text()
    assert "Proof. " in Path("out/report.html").read_text()
    assert "stein" in [rule["name"] for rule in cli("explain", "rules", "--json").json["rules"]]
    assert "criterion" in lemmalab.check(paper, "bound")[0]._repr_markdown_()
    assert cli("derive", paper, "-o", "paper.tex").code == 0
    for name in ("paper", "out/report") if shutil.which("pdflatex") else ():
        assert (
            b"Overfull"
            not in subprocess.run(["pdflatex", "-halt-on-error", name], capture_output=True, check=True).stdout
        )


def test_a_saved_proof_is_replayed_with_no_prover_unless_the_claim_has_changed(paper, cli, monkeypatch, pytester):
    monkeypatch.chdir(pytester.path)
    Path(paper).write_text(PAPER)
    first, appendix = cli("check", paper, "--out", "out", "--json"), cli("derive", paper).out
    monkeypatch.setattr(claims, "attempt", lambda claim: claims.Attempt())
    assert set(cli("check", paper, "--json").verdicts.values()) == {"supported"}
    assert cli("check", paper, "--out", "out", "--json").verdicts == first.verdicts
    for certificate in Path("out").glob("*.cert.json"):
        shutil.copy(certificate, ".")
    assert cli("derive", paper).out == appendix
    Path(paper).write_text(PAPER.replace('"P << X"', '"2 * P << X"'))
    assert cli("check", paper, "--json").verdicts["bound"] == "refuted"
    Path("paper.bound.step1.cert.json").write_text('{"proofs": [0.5]')
    assert cli("check", paper, "--json").verdicts["bound.step1"] == "supported"
    Path(paper).write_text(PAPER + '[expect]\nbound = "proved"')
    pytester.runpytest_inprocess("--lemmalab", paper, "-p", "no:cacheprovider").assert_outcomes(passed=2)


def test_a_recheck_imports_no_solver_and_no_prover(paper, cli):
    cli("check", paper, "--out", "out")
    script = (
        "import sys; from lemmalab.verify.cli.main import execute; execute(['recheck', 'out']); print(*sys.modules)"
    )
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "2 of 2 certificates accepted" in lines
    unwanted = ("scipy", "cvxpy", "clarabel", "highspy", "lemmalab.verify.provers", "lemmalab.verify.search")
    assert [name for name in lines.split() if name.startswith(unwanted)] == []


def test_a_claim_that_is_soon_refuted_does_not_pay_for_the_provers(monkeypatch):
    monkeypatch.setattr(claims, "attempt", lambda claim: pytest.fail("the provers ran"))
    case = lemmalab.statement(vars=[SIZE, "x: vector(n)"], steps=["x @ x >= 1"], claim="x @ x >= 2")
    assert [each.verdict.word for each in lemmalab.check(case)] == ["refuted", "refuted"]


def test_a_claim_that_is_not_proved_says_how_far_the_provers_got(paper, cli, monkeypatch):
    monkeypatch.setattr(claims, "attempt", lambda claim: claims.Attempt(note="add a step before step 1"))
    assert "Not proved: add a step before step 1." in cli("check", paper, "--claim", "bound").out
