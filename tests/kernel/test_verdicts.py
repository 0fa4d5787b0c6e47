"""The rules that give a verdict, on a family that has nothing to do with games."""

from dataclasses import replace
from fractions import Fraction

import pytest
from flint import arb, fmpq

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Claim, Hypothesis
from lemmalab.theory.core.conclusions import (
    AnyOf,
    Derived,
    ForAll,
    Provided,
    Relation,
    WithProbability,
    all_of,
    argued,
    at_most,
    below,
    equal,
)
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Number, Symbol
from lemmalab.theory.proof.builder import Proof
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.family import Family, Quantity
from lemmalab.verify.engine.judge import Judge, miss
from lemmalab.verify.files.fields import Table
from lemmalab.verify.kernel.evidence import Chance, Trials

x, rough, twice, wide, X, Y, run, t, points = (
    Symbol(name, name, name) for name in ("x", "rough", "twice", "wide", "X", "Y", "run", "t", "points")
)
RISK = fmpq(1, 20)
QUANTITIES = (
    Quantity(x, lambda view: fmpq(2)),
    Quantity(rough, lambda view: 2.0, floating=True),
    Quantity(twice, lambda view: arb(view[rough]) * 2),
    Quantity(wide, lambda view: arb(2, 1)),
    Quantity(X, lambda view: Chance({"first": RISK}, ceiling=arb(4), floor=arb(1))),
    Quantity(Y, lambda view: Chance({"second": RISK}, ceiling=arb(4), cap=(RISK, arb(1)))),
    Quantity(run, lambda view: 3.0, floating=True),
    Quantity(points, lambda view: Trials([(fmpq(1),), (fmpq(3),)])),
)
FALSE, TRUE, OPEN = below(x, 1), below(x, 3), below(wide, 2)


def judged(conclusion, *hypotheses, quantities=QUANTITIES, setting=None):
    premises = tuple(Hypothesis("it holds", hypothesis) for hypothesis in hypotheses)
    claim = Claim("toy", "", "", "theorem", "ours", Source(BASAR_TUTORIAL, ""), premises, conclusion, (), setting or {})
    return Judge(Case("toy", "", Family("toy", "", Table, "", quantities=quantities), None, {}, ()))(claim).verdict


def likely(*parts, failure=Fraction(1, 20)):
    return WithProbability(Number(failure), all_of(*parts))


def steps(*checks):
    proof, a = Proof(""), Symbol("a", "a", "")
    write = {
        "definition": lambda: proof.define(Symbol("b", "b", ""), 2 * a),
        "checked": lambda: proof.prove(a + a, 2 * a, ""),
        "cited": lambda: proof.cite(a, "<=", a, ""),
        "rejected": lambda: proof.prove(a, 2 * a, ""),
    }
    assert [write[check]().check for check in checks] == list(checks)
    return Derived(proof.derivation)


@pytest.mark.parametrize(
    ("word", "conclusion", "hypotheses"),
    [
        ("certified", at_most(x, 2), ()),
        ("refuted", below(x, 2), ()),
        ("inconclusive", OPEN, ()),
        ("inconclusive", below(1 / (x - 2), 1), ()),
        ("certified", below(fn.sqrt(x) ** 2, 2 + Fraction(1, 10**100)), ()),  # needs the highest precision
        ("inconclusive", at_most(fn.sqrt(x) ** 2, 2), ()),
        ("supported", equal(fn.sqrt(x) ** 2, 2), ()),
        ("refuted", equal(fn.sqrt(x) ** 2, 2 + Fraction(1, 10**39)), ()),
        ("inconclusive", equal(wide, 2), ()),
        # A float stays a float, however it is wrapped and wherever it enters.
        ("supported", below(twice, 5), ()),
        ("suspect", below(twice, 3), ()),
        ("supported", below(x, twice), ()),
        ("supported", TRUE, (below(rough, 3),)),
        ("suspect", FALSE, (below(rough, 3),)),
        ("inconclusive", FALSE, (below(rough, 1),)),
        ("suspect", Provided(below(rough, 3), FALSE), ()),
        ("supported", all_of(TRUE, Provided(below(rough, 1), FALSE)), ()),
        ("not-applicable", FALSE, (TRUE, FALSE)),
        ("not-applicable", TRUE, (OPEN, FALSE)),
        ("inconclusive", FALSE, (OPEN,)),
        ("not-applicable", Provided(FALSE, FALSE), ()),
        ("inconclusive", Provided(OPEN, FALSE), ()),
        ("refuted", all_of(OPEN, below(rough, 1), FALSE), ()),
        ("inconclusive", all_of(TRUE, OPEN), ()),
        ("certified", AnyOf((FALSE, OPEN, TRUE)), ()),
        ("inconclusive", AnyOf((FALSE, OPEN)), ()),
        ("refuted", AnyOf((FALSE, FALSE)), ()),
        ("supported", ForAll((t,), points, below(t, 4)), ()),
        ("refuted", ForAll((t,), points, below(t, x)), ()),
        ("inconclusive", ForAll((t,), points, Provided(below(t, 0), FALSE)), ()),
        ("certified", likely(at_most(X, 5)), ()),
        ("inconclusive", likely(at_most(X, 2)), ()),  # an envelope above the bound refutes nothing
        ("suspect", likely(Relation(X, "<=", Number(2), simulated=run)), ()),
        ("inconclusive", likely(Relation(X, "<=", Number(Fraction(7, 2)), simulated=run)), ()),
        ("refuted", likely(at_most(X, Fraction(1, 2))), ()),
        ("inconclusive", likely(at_most(X, Fraction(1, 2)), failure=Fraction(19, 20)), ()),
        ("inconclusive", likely(at_most(X, 5), failure=Fraction(1, 100)), ()),
        ("inconclusive", likely(at_most(X, 5), at_most(Y, 5)), ()),  # the union bound
        ("certified", likely(at_most(X, 5), at_most(Y, 5), failure=Fraction(1, 10)), ()),
        ("refuted", likely(at_most(Y, Fraction(89, 100))), ()),
        ("inconclusive", likely(at_most(Y, Fraction(91, 100))), ()),
        ("proved", steps("definition", "checked"), ()),
        ("certified", all_of(steps("checked"), TRUE), ()),
        ("inconclusive", steps("checked", "cited"), ()),
        ("inconclusive", steps("definition"), ()),
        ("suspect", steps("checked", "rejected"), ()),
    ],
)
def test_verdict(word, conclusion, hypotheses):
    assert judged(conclusion, *hypotheses).word == word


def test_a_setting_reaches_what_depends_on_it():
    quantities = (*QUANTITIES[:1], Quantity(twice, 2 * x))
    assert judged(at_most(twice, 4), quantities=quantities).word == "certified"
    assert judged(at_most(twice, 4), quantities=quantities, setting={x: Number(3)}).word == "refuted"


def test_an_undeclared_float_is_a_crash_and_not_a_verdict():
    with pytest.raises(TypeError, match="not declared as floating"):
        judged(TRUE, quantities=(Quantity(x, lambda view: 2.0),))


def test_a_tie_is_only_supported_and_states_its_width():
    tie = judged(equal(fn.sqrt(x) ** 2, 2))
    assert tie.word == "supported"
    assert 0 < float(tie.tie.split()[-1]) < 1e-100
    assert judged(TRUE, equal(fn.sqrt(x) ** 2, 2)).word == "supported"
    assert (judged(equal(x, 2)).word, judged(equal(x, 2)).notes) == ("certified", ())


def test_precision_rises_until_a_false_equality_is_refuted():
    assert judged(equal(fn.sqrt(x) ** 2, 2 + Fraction(1, 10**100))).word == "refuted"


def test_only_a_certified_argument_certifies_a_tie_and_none_outweighs_the_balls():
    tie = equal(fn.sqrt(x) ** 2, 2)
    assert judged(argued(tie, "a root squared", TRUE)).word == "certified"
    assert judged(argued(tie, "a root squared", at_most(rough, 3))).word == "supported"
    assert judged(argued(tie, "a root squared", FALSE)).word == "supported"
    assert judged(argued(equal(fn.sqrt(x) ** 2, 3), "a root squared", TRUE)).word == "refuted"


def test_a_false_hypothesis_still_reports_the_conclusion():
    assert [judged(conclusion, FALSE).conclusion for conclusion in (TRUE, FALSE)] == ["holds", "fails"]


def test_a_verdict_is_no_truth_value_and_cannot_be_forged():
    verdict = judged(FALSE)
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(verdict)
    with pytest.raises(TypeError, match="only the kernel"):
        replace(verdict, word="certified", maker=None)


VACUOUS = Relation(x, "<=", Number(9), trivial=Number(5))


@pytest.mark.parametrize(
    ("conclusion", "kind", "asked", "expected", "code"),
    [
        (TRUE, "property", True, None, 0),
        (TRUE, "theorem", True, "proved", 3),
        (TRUE, "theorem", True, "suspect", 1),
        (TRUE, "theorem", True, "not-applicable", 3),
        (FALSE, "theorem", True, "suspect", 0),
        (FALSE, "property", True, None, 1),
        (below(rough, 1), "theorem", True, "refuted", 3),
        (OPEN, "theorem", True, None, 3),
        (OPEN, "theorem", True, "inconclusive", 0),
        (OPEN, "theorem", False, None, 0),
        (FALSE, "theorem", False, None, 1),
        (FALSE, "property", False, None, 0),
        (FALSE, "false in general", False, None, 0),
        (VACUOUS, "theorem", True, None, 3),
        (VACUOUS, "theorem", True, "supported", 0),
    ],
)
def test_exit_code(conclusion, kind, asked, expected, code):
    assert miss(judged(conclusion), kind, asked=asked, expected=expected) == code
