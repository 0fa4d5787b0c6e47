"""What a step may and may not get away with: definitions, gradients, inequalities and orders."""

import math
from fractions import Fraction

import pytest
import sympy

from lemmalab.theory.algebra.calculus import NotDifferentiable
from lemmalab.theory.algebra.signs import POSITIVE
from lemmalab.theory.checkers.orders import UnknownOrder, order
from lemmalab.theory.checkers.signs import comparison
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Identity, Index, Number, Symbol, term
from lemmalab.theory.proof import inequalities
from lemmalab.theory.proof.builder import Proof
from lemmalab.theory.proof.collect import Collector
from lemmalab.theory.proof.identities import vanishes
from lemmalab.theory.proof.sympy_scalars import Scalars

n = sympy.Symbol("n", integer=True, positive=True)
A, C, X, Y = (Symbol(name, name, "", (n, n)) for name in "ACXY")
P, W = (Symbol(name, name, "", (n, n), symmetric=True) for name in "PW")
x, y = (Symbol(name, name, "", (n,)) for name in "xy")
a, b, c, eps, delta = (Symbol(name, name, "") for name in ("a", "b", "c", "eps", "delta"))


def test_a_symbol_in_use_cannot_be_defined():
    proof = Proof("")
    proof.prove(A @ C, A @ C, "identity")
    assert proof.define(A, C).check == "rejected"
    assert proof.prove(A, C, "by the definition").check == "rejected"
    with pytest.raises(ValueError, match="already in use"):
        proof.unknown(A)


def test_a_definition_cannot_be_circular_or_repeated():
    proof = Proof("")
    proof.unknown(X)
    assert proof.define(Y, X + A).check == "definition"
    assert proof.define(X, Y - C).check == "rejected"
    assert proof.define(Y, X + C).check == "rejected"


def test_a_definition_cannot_assert_symmetry_or_independence_of_an_index():
    each = Symbol("each", "M", "", (n, n), [Index("i", Symbol("players", "I", ""), n)])
    assert Proof("").define(P, A).check == "rejected"
    assert Proof("").solve(P, A + C @ P @ C.T, "").check == "rejected"
    assert Proof("").define(X, each).check == "rejected"


@pytest.mark.parametrize("right", [X + A - C, X + A @ X - X @ A + C, X])
def test_an_equation_that_constrains_other_symbols_or_fixes_nothing_is_no_definition(right):
    proof = Proof("")
    equation = proof.solve(X, right, "smuggle")
    assert equation.check == "rejected"
    assert proof.prove(A, C, "by the equation", equation).check == "rejected"


def test_an_implicit_definition_lists_its_solvability():
    step = Proof("").solve(P, W + A @ P @ A.T, "Lyapunov")
    assert (step.check, step.side_conditions) == ("definition", ("P = W + A P A' has a solution",))


def test_only_the_equation_that_a_call_solves_is_identified_with_it():
    proof = Proof("")
    equation = proof.solve(P, W + A @ P @ A.T, "Lyapunov")
    assert proof.identify(equation, fn.dlyap(A, W), "").check == "checked"
    assert proof.identify(equation, fn.dlyap(A.T, W), "").check == "rejected"


def test_a_hypothesis_is_used_but_never_passes_for_a_check():
    proof = Proof("")
    hypothesis = proof.assume(X, "==", A @ C)
    assert hypothesis.check == "cited"
    assert proof.prove(X.T, C.T @ A.T, "transpose", hypothesis).check == "checked"
    assert proof.prove(X.T, C.T @ A.T, "without it").check == "rejected"
    with pytest.raises(ValueError, match="own proof"):
        Proof("").prove(X, A @ C, "borrowed", hypothesis)


@pytest.mark.parametrize(
    ("function", "variable", "gradient"),
    [
        (x @ (A @ x), x, A @ x + A.T @ x),
        (x @ (X @ y), X, fn.outer(x, y)),
        (fn.trace(A @ X @ C), X, A.T @ C.T),
        (fn.trace(A @ P), P, (A + A.T) / 2),
        (fn.trace(fn.inverse(X) @ A), X, -(fn.inverse(X) @ A @ fn.inverse(X)).T),
        (fn.log(fn.trace(X)), X, Identity(n) / fn.trace(X)),  # sympy's own derivative of this is 0
        (fn.trace(X) ** 2, X, 2 * fn.trace(X) * Identity(n)),
    ],
)
def test_gradients_are_the_textbook_ones(function, variable, gradient):
    assert vanishes(Collector().gradient(function, variable) - gradient)


@pytest.mark.parametrize("function", [fn.norm(X), fn.trace(fn.dlyap(X, W))])
def test_a_gradient_out_of_reach_is_refused(function):
    with pytest.raises(NotDifferentiable):
        Collector().gradient(function, X)


def relation(left, sign, right):
    return Proposition(term(left), sign, term(right))


@pytest.mark.parametrize(
    ("claim", "known", "holds"),
    [
        (relation(2 * a * c, "<=", a**2 + c**2), [], True),
        (relation(3 * a * c, "<=", a**2 + c**2), [], False),
        (relation(a**2, "<=", a), [relation(a, "<=", 1)], True),
        (relation(a**2, "<=", a), [relation(a, "<=", 2)], False),
        (relation(c**2, "<=", 1), [relation(c, "<=", 1)], False),  # c may be negative
        (relation(fn.sqrt(c**2), "==", c), [], False),
        (relation(1 / c, ">=", 0), [], False),
        (relation(a * fn.minimum(b, 1 / a), "<=", 1), [], True),
        (relation(a * fn.maximum(b, 1 / a), "<=", 1), [], False),
        (relation(fn.maximum(a, b), "<=", a + b), [], True),
        (relation(fn.ceil(a), ">=", a), [], True),
        (relation(fn.ceil(a), "<=", a), [], False),
        (relation(a / fn.sqrt(30), "<=", a / Fraction(547, 100)), [], True),
        (relation(a / fn.sqrt(30), "<=", a / Fraction(548, 100)), [], False),
    ],
)
def test_scalar_inequalities(claim, known, holds):
    (goal,) = comparison(claim, {a: POSITIVE, b: POSITIVE}, known)
    proof = inequalities.sign_proof(goal)
    assert (proof is not None) is holds
    if holds:
        goal.check(proof, Budget())


def test_a_dropped_term_must_be_the_stated_square():
    left, right = 2 * (x @ (P @ y)), x @ (P @ x) + y @ (P @ y)
    step = Proof("").drop(left, right, "drop a square", x - y, P)
    assert (step.check, step.side_conditions) == ("checked", ("P is positive semidefinite",))
    assert Proof("").drop(right, left, "drop a square", x - y, P).check == "rejected"


@pytest.mark.parametrize(
    "formula",
    [
        fn.ceil(a / eps**2 * fn.log(2 / (eps * delta))) + 3,
        fn.minimum(1, fn.sqrt(eps)) * fn.maximum(a, 1 / eps),
        (1 + fn.sqrt(fn.log(fn.log(a / eps) ** 2 / delta))) ** 2,
    ],
)
def test_a_formula_over_its_order_stays_between_constants(formula):
    scalars = Scalars([a, eps, delta])
    ratio = scalars.expression(formula / order(formula, (eps, delta)))
    functions = {"Ceiling": sympy.ceiling, "Least": sympy.Min, "Greatest": sympy.Max}
    ratio = ratio.replace(lambda e: e.func.__name__ in functions, lambda e: functions[e.func.__name__](*e.args))
    for small, smaller in ((20, 2), (2000, 2), (20, 2000)):
        at = {a: 2, eps: sympy.Float(10) ** -small, delta: sympy.Float(10) ** -smaller}
        value = ratio.subs({scalars.expression(key): number for key, number in at.items()})
        assert abs(math.log(value)) < math.log(4)


@pytest.mark.parametrize(
    "formula",
    [
        1 / eps + a - 1 / eps,
        Call("times", 0, 1 / eps) + 1,
        Call("times", a - a, 1 / eps) + 1,
        Call("times", -a, 1 / eps) + a / eps,
        Call("times", fn.log(Number(Fraction(1, 2))), 1 / eps) + fn.log(Number(2)) / eps,
        fn.minimum(0, eps),
        1 / delta + fn.log(1 / eps),  # the second term is the larger where eps = exp(-1 / delta^2)
    ],
)
def test_an_order_is_refused_where_terms_may_cancel_vanish_or_overtake(formula):
    with pytest.raises(UnknownOrder):
        order(formula, (eps, delta))


def test_a_constant_of_unknown_sign_is_a_side_condition_of_an_order():
    step = Proof("").grows(b / eps + 2 * a, 1 / eps, "leading term", {b: 2 / (1 - a)}, (eps,))
    assert step.check == "checked"
    assert "1 - a is positive" in step.side_conditions
