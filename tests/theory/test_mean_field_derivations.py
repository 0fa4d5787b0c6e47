"""The mean-field derivations are computed from the model, and tied to the formulas that the checker evaluates."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.claims.drifted_lqr import WRONG_DECOMPOSITION
from lemmalab.theory.families.mean_field.claims.fixed_point import WRONG_FIXED_POINT
from lemmalab.theory.families.mean_field.derivations import complexity
from lemmalab.theory.families.mean_field.derivations.fixed_point import fixed_point
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.model import CU, A, B, CZ_row, delta, epsilon, l, m
from lemmalab.theory.proof.identities import vanishes


def built(topic):
    return TOPICS[topic]()


def built_afresh(topic):
    return TOPICS[topic].__wrapped__()


def rejected(derivation):
    return [step.statement.left for step in derivation.steps if step.check == "rejected"]


@pytest.mark.parametrize("topic", TOPICS)
def test_no_step_is_rejected(topic):
    assert built(topic).steps
    assert rejected(built(topic)) == []


@pytest.mark.parametrize("topic", ["fixed-point", "decomposition", "gradients", "cost-gap"])
def test_identities_rest_on_nothing_but_checks_and_definitions(topic):
    assert {step.check for step in built(topic).steps} == {"checked", "definition"}


def test_wrong_twins_are_rejected_at_the_planted_step():
    assert [each.name for each in rejected(WRONG_FIXED_POINT())][:1] == ["K2"]
    assert [each.name for each in rejected(WRONG_DECOMPOSITION())] == ["J"]


def test_every_evaluated_formula_is_derived_or_stated_in_some_derivation():
    steps = [step for topic in TOPICS for step in built(topic).steps]
    checked = {x.statement.right for x in steps if x.check == "checked" or getattr(x.justification, "stated", False)}
    tables = (eq.FORMULAS, inner.CONSTANTS, inner.ENVELOPE, outer.CONSTANTS)
    unchecked = {symbol for table in tables for symbol, formula in table.items() if formula not in checked}
    # These only say where a run takes place.
    settings = {inner.F_faced, inner.K_start, inner.F_held, inner.C_faced, inner.K_held, inner.J_start2, inner.risk}
    assert unchecked <= settings


@pytest.mark.parametrize(
    ("topic", "table", "symbol", "wrong"),
    [
        ("fixed-point", eq.FORMULAS, eq.P, fn.dare(A.T, B, eq.S, CU)),
        ("fixed-point", eq.FORMULAS, eq.h, fn.inverse(Identity(m) - eq.H) @ (eq.Y @ eq.C + eq.b)),
        ("riccati", eq.FORMULAS, eq.M, fn.diagonal_over(l, eq.S) - eq.CZ_all.T),
        ("finite-population", eq.FORMULAS, eq.V, fn.dlyap(eq.H.T, eq.W)),
        ("constants", inner.CONSTANTS, inner.mu, 2 * inner.CONSTANTS[inner.mu]),
        ("constants", inner.CONSTANTS, inner.lambda1, inner.CONSTANTS[inner.lambda1] / 2),
        ("constants", inner.CONSTANTS, inner.nu, fn.lambda_max(inner.hessian)),
        ("envelope", inner.ENVELOPE, inner.err2, inner.ENVELOPE[inner.err2] / 2),
        ("gain-rounds", outer.CONSTANTS, outer.eps1_repaired, outer.PRINTED[outer.eps1_outer]),
        ("offset-rounds", outer.CONSTANTS, outer.D3, outer.CONSTANTS[outer.D3].operands[0]),
    ],
    ids=lambda value: getattr(value, "name", None) if isinstance(value, Symbol) else "",
)
def test_a_wrong_formula_in_the_checker_is_a_rejected_step(topic, table, symbol, wrong, monkeypatch):
    monkeypatch.setitem(table, symbol, wrong)
    assert rejected(built_afresh(topic))[0] == symbol


def test_too_small_a_printed_batch_fails_the_repaired_lemma(monkeypatch):
    monkeypatch.setitem(inner.PRINTED, inner.k1, inner.PRINTED[inner.k1] / 2)
    assert rejected(built_afresh("repaired-lemmas"))


def evaluate(term, values):
    if isinstance(term, Call):
        operations = {
            "add": lambda *parts: sum(parts),
            "negate": np.negative,
            "times": lambda *parts: np.prod(parts[:-1]) * parts[-1],
            "power": pow,
            "matmul": np.matmul,
            "transpose": np.transpose,
            "inverse": np.linalg.inv,
        }
        return operations[term.operation](*(evaluate(each, values) for each in term.operands))
    return float(term.value) if isinstance(term, Number) else values[term]


def test_the_derived_equations_are_those_that_scipy_solves():
    """scipy solves the extended problem on (z, Z), whose blocks must meet the derived equations for P, Y and Kz."""
    derivation = fixed_point()
    assert rejected(derivation) == []
    draw = np.random.default_rng(5).normal
    a, b, f, cz = draw(size=(3, 3)), draw(size=(3, 2)), draw(size=(6, 6)) / 6, draw(size=(3, 6)) / 4
    s, cu = 4 * np.eye(3), np.diag([2.0, 3.0])
    extended_a = np.block([[a, np.zeros((3, 6))], [np.zeros((6, 3)), f]])
    extended_b, weight = np.vstack([b, np.zeros((6, 2))]), np.block([[s, -cz], [-cz.T, 9 * np.eye(6)]])
    value = solve_discrete_are(extended_a, extended_b, weight, cu)
    gain = np.linalg.solve(cu + extended_b.T @ value @ extended_b, extended_b.T @ value @ extended_a)
    values = {A: a, B: b, eq.F: f, CZ_row: cz, eq.S: s, CU: cu}
    values |= {eq.P: value[:3, :3], eq.Y: -value[:3, 3:]}
    names = {each: derivation.right_side(each) for each in (eq.Lam, eq.Kz, eq.H)}
    derived = [
        derivation.right_side(eq.P, "=="),
        derivation.right_side(eq.Y, "=="),
        *derivation.right_side(eq.K1).operands,
    ]
    for formula, expected in zip(derived, (values[eq.P], values[eq.Y], gain[:, :3], gain[:, 3:]), strict=True):
        # scipy's solution is good to about 1e-12 here, and a missing factor or term is of order 0.1.
        np.testing.assert_allclose(evaluate(unfold(formula, names), values), expected, atol=1e-9)


@pytest.mark.parametrize(("choice", "power"), [("Derived", 4), ("Printed", 8), ("Repaired", 8)])
def test_order_of_the_total(choice, power):
    """By hand: S and R are logarithms, and k is 1/(r^2 eps1) for the gain and 1/(r eps2)^2 for the printed offset."""
    logarithm = fn.log(1 / epsilon)
    expected = 1 / epsilon**power * logarithm**2 * fn.log(logarithm / delta)
    assert vanishes(complexity.growth(complexity.TOTAL, complexity.settings()[choice]) - expected)
