"""The normal form proves true identities and no false ones, and each check stands without the other."""

import random
from fractions import Fraction

import pytest
import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Identity, Index, Size, Symbol, Zero
from lemmalab.theory.proof.builder import Proof
from lemmalab.theory.proof.collect import Collector
from lemmalab.theory.proof.identities import vanishes
from lemmalab.theory.proof.sampling import Point

n, m, count = sympy.symbols("n m count", integer=True, positive=True)
i = Index("i", Symbol("players", "I", ""), count)


def symbol(name, *shape, indices=(), symmetric=False):
    return Symbol(name, name, "", shape, indices, symmetric=symmetric)


A, C, D = (symbol(name, n, n) for name in "ACD")
P, Q, W = (symbol(name, n, n, symmetric=True) for name in "PQW")
B, K, R = symbol("B", n, m), symbol("K", m, n), symbol("R", m, m, symmetric=True)
x, y, a, c = symbol("x", n), symbol("y", n), symbol("a"), symbol("c")
Ai, Ci, xi = symbol("Ai", n, n, indices=[i]), symbol("Ci", n, n, indices=[i]), symbol("xi", n, indices=[i])
I, inv, tr = Identity(n), fn.inverse, fn.trace
Lam, commutator, X = R + B.T @ P @ B, A @ C - C @ A, fn.dare(A, B, Q, R)
best, gain = inv(Lam) @ B.T @ P @ A, inv(R + B.T @ X @ B) @ B.T @ X @ A

TRUE = {
    "transpose of a product": ((A @ C).T, C.T @ A.T),
    "inverse of a product": (inv(A @ C), inv(C) @ inv(A)),
    "inverse of a transpose": (inv(A.T), inv(A).T),
    "push through": (inv(I + B @ K) @ B, B @ inv(Identity(m) + K @ B)),
    "woodbury": (inv(A + B @ R @ K), inv(A) - inv(A) @ B @ inv(inv(R) + K @ inv(A) @ B) @ K @ inv(A)),
    "resolvent": (inv(A) - inv(C), inv(A) @ (C - A) @ inv(C)),
    "completed square": (
        K.T @ R @ K + (A - B @ K).T @ P @ (A - B @ K),
        A.T @ P @ A - best.T @ Lam @ best + (K - best).T @ Lam @ (K - best),
    ),
    "rotation": (tr(B @ K @ A), tr(K @ A @ B)),
    "trace of the identity": (tr(A @ inv(A)), Size(n)),
    "similarity": (tr(A @ C @ inv(A)), tr(C)),
    "dot as trace": (x @ (A @ y), tr(A @ fn.outer(y, x))),
    "scalars commute": ((a * A + C / c) @ (c * D), a * c * A @ D + C @ D),
    "scalar fractions": (1 / a + 1 / (a + c), (2 * a + c) / (a * (a + c))),
    "lyapunov duality": (tr(fn.dlyap(A.T, Q) @ W), tr(Q @ fn.dlyap(A, W))),
    "stein": (fn.stein(A, D, C) - A @ fn.stein(A, D, C) @ C, D),
    "riccati in closed loop": (X, Q + gain.T @ R @ gain + (A - B @ gain).T @ X @ (A - B @ gain)),
    "blocks": (fn.beside(A, B) @ fn.above(C, K), A @ C + B @ K),
    "trace of blocks": (tr(fn.above(fn.beside(A, B), fn.beside(K, R))), tr(A) + tr(R)),
    "sum over players": (fn.sum_over(i, x @ ((Ai + Ci) @ y)), x @ ((fn.sum_over(i, Ai) + fn.sum_over(i, Ci)) @ y)),
    "stack": (fn.stack_over(i, Ai @ Ci @ x), fn.diagonal_over(i, Ai) @ fn.stack_over(i, Ci) @ x),
    "unknown functions": (fn.norm((A + C) @ x), fn.norm(C @ x + A @ x)),
}
FALSE = {
    "commuting, true for scalars": (A @ C, C @ A),
    "symmetry, true for scalars": (A.T, A),
    "product of symmetric matrices": ((P @ Q).T, P @ Q),
    "Hall's identity, true for 2 by 2": (commutator @ commutator @ D, D @ commutator @ commutator),
    "Cayley-Hamilton for 2 by 2": (A @ A - tr(A) * A, (tr(A @ A) - tr(A) * tr(A)) / 2 * I),
    "a trace identity of 2 by 2": (tr(A @ A @ C @ C @ A @ C), tr(C @ C @ A @ A @ C @ A)),
    "permutation under a trace": (tr(A @ C @ D), tr(C @ A @ D)),
    "sizes, true if they are equal": (tr(I), tr(Identity(m))),
    "inverse of a sum": (inv(A + C), inv(A) + inv(C)),
    "duality without the transpose": (tr(fn.dlyap(A, Q) @ W), tr(Q @ fn.dlyap(A, W))),
    "a lyapunov solution is symmetric": (fn.dlyap(A, C), fn.dlyap(A, C).T),
    "sum of products": (fn.sum_over(i, Ai @ Ci), fn.sum_over(i, Ai) @ fn.sum_over(i, Ci)),
    "sum of a constant": (fn.sum_over(i, A), A),
    "a factor that varies": (fn.sum_over(i, Ai @ xi), Ai @ fn.sum_over(i, xi)),
    "transposed sum": (fn.sum_over(i, Ai).T, fn.sum_over(i, Ai)),
    "swapped blocks": (fn.beside(A, C) @ fn.above(D, P), A @ P + C @ D),
    "different norms": (fn.norm(A), fn.frobenius(A)),
}


@pytest.mark.parametrize("name", TRUE)
def test_true_identity_is_checked(name):
    assert Proof(name).prove(*TRUE[name], "identity").check == "checked"


@pytest.mark.parametrize("name", FALSE)
def test_false_identity_fails_both_checks(name):
    left, right = FALSE[name]
    assert not vanishes(left - right)
    assert not Point({}, []).vanishes(left - right)
    assert Proof(name).prove(left, right, "identity").check == "rejected"


def test_normal_form_alone_sees_what_small_matrices_cannot():
    """The standard polynomial of degree 6 vanishes on all 3 by 3 matrices (Amitsur-Levitzki), but not on 4 by 4."""
    letters = [symbol(f"M{j}", n, n) for j in range(6)]

    def standard(factors):
        if len(factors) == 1:
            return factors[0]
        parts = [(-1) ** j * each @ standard(factors[:j] + factors[j + 1 :]) for j, each in enumerate(factors)]
        return sum(parts[1:], parts[0])

    polynomial = standard(letters)
    assert Point({}, []).vanishes(polynomial)
    assert Proof("").prove(polynomial, Zero(n, n), "identity").check == "rejected"


def test_a_relation_is_never_divided_by_a_scalar_that_may_be_zero():
    assert not vanishes(A - C, [a * A - a * C])
    assert vanishes(A - C, [a * A - a * C], positive=[a])


def test_a_left_inverse_of_a_rectangular_matrix_is_no_right_inverse():
    assert not vanishes(B @ K - I, [K @ B - Identity(m)])


def test_whatever_the_normal_form_equates_is_equal_on_random_matrices():
    generator = random.Random(1)

    def draw(depth):
        if depth == 0:
            return generator.choice([A, P, A, I])
        left, right = draw(depth - 1), draw(generator.randrange(depth))
        shifted = left + Fraction(7, 3) * I
        return generator.choice([left + right, left @ right, left.T, right @ left, inv(shifted), tr(left) * right])

    point, terms = Point({}, []), list(dict.fromkeys(draw(2) for _ in range(45)))
    equated = [(u, v) for j, u in enumerate(terms) for v in terms[:j] if vanishes(u - v)]
    assert len(equated) >= 3
    assert all(point.vanishes(u - v) for u, v in equated)


def test_side_conditions_name_each_inverse_and_divisor():
    step = Proof("").prove(inv(A + C) @ (A + C) * a / a, I, "cancel")
    assert set(step.side_conditions) == {"A + C is invertible", "a is not zero"}


def random_formula(generator, depth):
    """A square matrix, built from most kinds of operation."""
    if depth == 0:
        return generator.choice([A, C, P, I, Ai, B @ K, fn.outer(x, xi)])
    left, right = (random_formula(generator, generator.randrange(depth)) for _ in range(2))
    forms = [
        lambda: left - right,
        lambda: left @ right,
        lambda: (left @ right).T,
        lambda: inv(left + Fraction(7, 3) * I) @ right,
        lambda: tr(left) * right / a,
        lambda: (x @ (left @ xi)) * right,
        lambda: fn.beside(left, B) @ fn.above(right, K),
        lambda: fn.sum_over(i, left @ Ci @ right),
        lambda: fn.sum_over(i, xi @ (left @ y)) * right,
        lambda: fn.stack_over(i, left).T @ fn.stack_over(i, Ai @ right),
        lambda: fn.stein(A, left, C) @ right,
    ]
    return generator.choice(forms)()


def test_a_normal_form_has_the_value_of_its_formula():
    generator, point = random.Random(2), Point({}, [])
    for _ in range(80):
        formula = random_formula(generator, 3)
        assert point.vanishes(formula - Collector().expand(formula)), plain(formula)
