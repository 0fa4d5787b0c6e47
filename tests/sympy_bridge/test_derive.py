"""`lemmalab.derive`."""

import pytest
import sympy

import lemmalab
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.proof.builder import Proof


@pytest.mark.parametrize("subject", ["lq-regulator", "gain-error"])
def test_the_command_prints_the_same(cli, subject):
    assert cli("derive", subject, "--fragment").out == lemmalab.derive(subject).latex(fragment=True)


def test_an_equation_by_its_name():
    equations = lemmalab.derive("lq-regulator")
    gain = equations["K"]
    assert gain in equations
    assert gain.latex.startswith("K ")
    assert gain._repr_markdown_() in equations._repr_markdown_()
    assert "rejected" not in equations._repr_markdown_().lower()
    with pytest.raises(KeyError, match="gain"):
        equations["gain"]
    with pytest.raises(lemmalab.InvalidInput, match="lq-regulator"):
        lemmalab.derive("lq-regulatr")


def test_a_rejected_step_shows_everywhere():
    n = sympy.Symbol("n", integer=True, positive=True)
    A, B = (Symbol(name, name, "", (n, n)) for name in "AB")
    proof = Proof("Wrong")
    proof.argue(A @ B @ A, "==", B @ A @ A, "multiply", proof.prove(A @ B, B @ A, "commute"))
    equations = lemmalab.derive(proof.derivation())
    assert equations.rejected == (equations[0],)
    assert repr(equations).startswith("REJECTED")
    assert equations._repr_markdown_().startswith("**REJECTED")
    assert "rejected" in equations.latex()
    for equation in equations:
        assert "rejected" in equation.latex
        assert "REJECTED" in repr(equation)
        with pytest.raises(lemmalab.InvalidInput, match="rejected"):
            lemmalab.to_sympy(equation)


@pytest.mark.parametrize(("claim", "proved"), [("2 * x <= x^2 + 1", True), ("2 * x <= x^2", False)])
def test_a_lemma_with_no_proof_says_so(claim, proved):
    equations = lemmalab.derive(lemmalab.statement(vars=["x: real"], claim=claim, title="<b>"))
    assert bool(equations.proofs) == proved
    assert ("No proof" not in equations._repr_markdown_()) == proved
    assert "<b>" not in equations._repr_markdown_()
