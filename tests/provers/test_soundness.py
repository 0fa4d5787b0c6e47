"""Proofs of false claims, each wrong in one way that is easy to overlook. The checker must reject them all."""

import json
from fractions import Fraction

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.generators import defined_family
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Bind, Call, Identity, Number, Size, Symbol, Zero
from lemmalab.theory.deduction.inference import Inference, read, written
from lemmalab.theory.deduction.instances import instance
from lemmalab.theory.deduction.logic import ABSURD
from lemmalab.theory.deduction.quantifiers import one_pass
from lemmalab.theory.deduction.squares import identity_of, slack
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.theory.rules.table import rules
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers.claims import attempt

ZERO, ONE = Number(0), Number(1)


def claim_of(**lines):
    return lemmalab.statement(**lines).written[-1].provable


def symbols_of(claim):
    return [each.symbol for each in claim.statement.variables]


def assumed(*propositions):
    return tuple(Inference("assumption", each) for each in propositions)


def check(claim, *steps, **lemmas):
    return check_claim(claim, json.loads(json.dumps({"inferences": written(steps), "lemmas": lemmas})))


def by_identity(conclusion, total, *premises):
    data = identity_proof(identity_of(conclusion, total, [each.conclusion for each in premises]))
    return data and Inference("squares", conclusion, premises, (total,), data)


def malformed():
    t, x, A = Symbol("#point 1", "t", ""), Symbol("#point 2", "x", "", (2,)), Symbol("#point 3", "A", "", (2, 2))
    yield Call("negate", 1, -1)  # algebra would read -1, and the rule of signs -(1 * -1)
    yield Call("abs", 1, t)
    yield Call("add", Call("for", t, t, 1, 2), 1)
    yield Bind("max", [t], [], ONE)  # each operand of a maximum is below it, so every t would be
    yield Bind("add", [t], [], ONE)
    yield Bind("for", [t], [ONE], t)
    yield Bind("for", [OUTCOME], [ONE, ONE], ONE)
    yield Bind("expectation", [t], [], t)
    yield Bind("iterate", [t, t], [ONE, ONE], t)
    yield Call("sum", A)
    yield Call("ones", A)
    yield Call("mpow", x, t)
    yield Call("entrywise_times", A.T, A)
    yield Call("entrywise_times", x, t)
    yield Bind("for", [t], [ONE, ONE], t) + 1


@pytest.mark.parametrize("term", list(malformed()))
def test_a_formula_that_no_statement_could_hold_is_not_read(term):
    with pytest.raises(Rejected, match="formula"):
        read(written(assumed(Proposition(term, "==", term))), [Zero(2)])


def test_a_negation_with_two_operands_does_not_make_a_negative_number_positive():
    claim = claim_of(vars=["t: real"], claim="0 < -1")
    with pytest.raises(Rejected, match="formula"):
        check(claim, Inference("algebra", claim.sequent.goals[0], (), (Call("negate", 1, -1),), 0))


def test_a_negative_power_of_an_integer_is_not_whole():
    claim = claim_of(vars=["k: integer in [-3, 3]"], claim="ceil(2^k) == 2^k")
    with pytest.raises(Rejected, match="whole"):
        check(claim, Inference("whole", claim.sequent.goals[0]))


def test_a_set_need_not_have_a_diameter():
    lines = {"vars": ["n: integer in [1, 2]", "C: convex_set(n)", "x, y: vector(n)"], "assume": ["x in C", "y in C"]}
    claim = claim_of(**lines, claim="x @ x >= 0")
    _, C, x, y = symbols_of(claim)
    values = (Size(x.shape[0]), C, x, y, Call("diameter", C))
    (bounded, *inside), (conclusion,) = instance(rules()["diameter"], values)
    premises = (by_identity(bounded, ZERO), *assumed(*inside))
    with pytest.raises(Rejected, match="diameter"):
        check(claim, Inference("rule", conclusion, premises, values, "diameter"))


def test_a_riccati_weight_may_be_symmetric_for_one_value_of_a_scalar_only():
    claim = claim_of(
        vars=["n: integer in [2, 3]", "A, B, M: matrix(n, n)", "Q, R: pd(n)", "t: real"],
        let=["P = dare(A, B, Q + t * M, R)"],
        assume=["t == 0"],
        claim="M + 0 * P == M.T",
    )
    (goal,), square = claim.sequent.goals, Zero(*symbols_of(claim)[1].shape)
    assert by_identity(goal, square) is None


def test_algebra_does_not_simplify_an_undefined_part_out_of_a_relation():
    one = Identity(2)
    true, undefined = (Call("holds", Call("==", x, one)) for x in (one, Call("mpow", fn.inverse(Zero(2, 2)), 0)))
    assert by_identity(Proposition(true, "==", undefined), ZERO) is None


# Each first part is false exactly where the second has no value.
CIRCULAR = [
    (["x: real"], ["abs(x - 10/37) > 0", "1 / (x - 10/37) == 1 / (x - 10/37)"]),
    (["x: real"], "0 < x <= x + log(x)^2"),
    (["n: integer in [1, 2]", "A: matrix(n, n)"], ["spectral_radius(A) < 1", "dlyap(A, eye(n)) >> eye(n)"]),
]


@pytest.mark.parametrize(("variables", "parts"), CIRCULAR)
def test_one_part_of_a_claim_does_not_hold_because_another_is_defined(variables, parts):
    claim = claim_of(vars=variables, claim=parts)
    first, second = claim.sequent.goals
    alone = claim_of(vars=variables, claim=parts[1] if isinstance(parts, list) else "x <= x + log(x)^2")
    assert (first in claim.sequent.hypotheses, alone.sequent.goals) == (True, (second,))
    with pytest.raises(Rejected, match="does not reach"):
        check(claim, *assumed(first), *attempt(alone).inferences)


def test_parts_that_hold_each_where_it_is_defined_are_proved():
    claim = claim_of(vars=["x: positive", "y: real"], claim=["x + 1 / x >= 2", "log(y) <= y - 1", "y^2 >= 0"])
    assert attempt(claim).proof is not None


def test_a_lemma_holds_only_where_the_arguments_of_its_unknown_functions_are_defined():
    lemma = {"id": "lemma", "vars": ["x: real"], "claim": "0 < x + 0 * f([log(x)])"}
    user = {"id": "user", "uses": ["lemma"], "claim": "f([1]) < f([1])"}
    claim = claim_of(vars=["f: function(1)"], claim=[lemma, user])
    (used,), values = claim.uses, (*symbols_of(claim), Number(Fraction(-1)))
    step = Inference("rule", instance(used.as_rule, values)[1][0], (), values, used.as_rule.name)
    assert attempt(used).proof is not None
    with pytest.raises(Rejected, match="defined"):
        check(claim, step, lemma=attempt(used).proof)


def test_integrals_with_reversed_ends_are_not_equal_for_want_of_a_pass():
    claim = claim_of(vars=["a: real in [0, 1/2]"], claim="integral(1 for s in [1, a]) == integral(2 for s in [1, a])")
    (goal,), s = claim.sequent.goals, Symbol("#point 1", "s", "")
    template = Bind("for_in", [s], goal.left.operands[0].range, ZERO)
    inside, _ = one_pass(template, [s], claim.sequent)
    facts = [*inside, Proposition(*symbols_of(claim), "<=", Number(Fraction(1, 2)))]
    total = 2 * Call("add", *map(slack, facts))  # 2 ((s - 1) + (a - s) + (1/2 - a)) is -1
    negative = by_identity(Proposition(ONE, "<=", ZERO), total, *assumed(*facts))
    absurd = by_identity(ABSURD, Call("add", slack(negative.conclusion), ONE), negative)
    each = Inference("contradiction", Proposition(ONE, "==", Number(2)), (absurd,))
    with pytest.raises(Rejected, match="in order"):
        check(claim, Inference("termwise", goal, (each,), (template,), "integral"))


def recursions():
    """Clauses that give x[1] both 0 and 1, or that define it through itself."""
    x, t = Symbol("x defined", "x", ""), Symbol("#1", "t", "")
    yield x, [Call("clause", x, 1, 0), Call("clause", x, 1, 1)]
    yield x, [Call("clause", x, 1, 0), Bind("for", [t], [ZERO, ONE], Call("clause", x, t, 1))]
    yield x, [Call("clause", x, 1, 0), Bind("for", [t], [ZERO, ONE], Call("clause", x, 2, t))]
    yield x, [Call("clause", x, 1, 0), Call("clause", x, 2, Call("member", x, 2) + 1)]
    yield x, [Call("clause", x, 1, 0), Call("clause", ONE, 1, 1)]


@pytest.mark.parametrize(("x", "clauses"), list(recursions()))
def test_a_recursion_that_is_not_well_defined_is_not_unfolded(x, clauses):
    member = Call("member", defined_family(Bind("recursion", [x], [], Call("clauses", *clauses)), 0), 1)
    with pytest.raises(Rejected, match=r"well defined|laid out"):
        check(claim_of(vars=["a: real"], claim="a < a"), Inference("clause", Proposition(member, "==", ZERO), data=0))


@pytest.mark.parametrize(
    "claim",
    [
        "min(u for u in real in [-1, 1] if f([sqrt(u)])^2 >= 0) <= -1",
        "min(u for u in real in [-1, 1] if norm(sqrtm(u * eye(1)), 2) >= 0) <= -1",
        "any(u < 0 for u in real in [-1, 1] if norm(sqrtm(u * eye(1)), 2) >= 0)",
        "any(u < 0 and sum(sqrt(u) for t in 1..2)^2 >= 0 for u in real in [-1, 1])",
    ],
)
def test_a_value_at_which_a_loop_is_undefined_is_no_example(claim):
    assert attempt(claim_of(vars=["f: function(1)"], claim=claim)).proof is None


@pytest.mark.parametrize(
    "claim", ["any(u < 1 for u in real in [0, 1] if sqrt(u) >= 0)", "min(f([u])^2 * u for u in real in [0, 1]) <= 0"]
)
def test_a_value_at_which_a_loop_is_shown_to_be_defined_is_an_example(claim):
    assert attempt(claim_of(vars=["f: function(1)"], claim=claim)).proof is not None


def test_a_chain_through_a_factor_that_may_be_undefined_is_given_up():
    claim = claim_of(
        vars=["n: integer in [1, 3]", "A: matrix(n, n)", "Q: psd(n)", "r: real in [0, 1)"],
        assume=["norm(A, 2) <= r"],
        claim="norm(dlyap(A, Q), 2) <= norm(Q, 2) / (0.99 - r^2)",
    )
    assert attempt(claim).proof is None
