"""Deduced steps: what the bundled derivations still leave on paper, and that a false step earns no tick."""

from collections import Counter
from contextlib import suppress

import pytest
import sympy

from lemmalab.theory.arguments import stored
from lemmalab.theory.arguments.builder import Argument, Replay, not_negative
from lemmalab.theory.checkers.derivations import check_derivation
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Induction
from lemmalab.theory.core.terms import Index, Number, Size, Symbol
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.verify.equations import derive
from lemmalab.verify.provers import derivations

ON_PAPER = {
    "finite-population": 1,
    "constants": 1,
    "envelope": 3,
    "gain-rounds": 3,
    "markov-improvement": 2,
    "markov-regret": 4,
    "markov-fitted-q": 2,
    "markov-mean-field": 2,
}


def all_steps():
    everything = derive()
    return [(name, x) for name, own in zip(everything.topics, everything.derivations, strict=True) for x in own.steps]


def test_the_steps_on_paper_are_counted():
    assert Counter(name for name, step in all_steps() if step.check == "rule") == ON_PAPER
    assert sum(ON_PAPER.values()) <= 20
    assert [(name, step.rule) for name, step in all_steps() if step.check == "rejected"] == []


def test_a_citation_is_a_checked_step_of_another_topic_or_one_of_a_few_results():
    cited = [step for _, step in all_steps() if step.check == "cited" and not step.assumed]
    assert {step.justification.source.check for step in cited if step.justification.source} == {"checked"}
    assert Counter(step.reason for step in cited if not step.justification.source) == {
        "McDiarmid's inequality": 3,
        "Berry–Esseen theorem, with constant 1/2": 1,
        "regret of projected gradient descent": 2,
        "Lemma 1, repaired": 1,
        "Lemma 2, repaired": 1,
    }


def test_each_stored_proof_serves_a_step():
    tasks = [task for _, step in all_steps() if isinstance(step.attempt, Replay) for task in step.attempt.tasks]
    assert {stored.key(task.sequent) for task in tasks} == set(stored.proofs())


def test_a_constant_is_marked_as_stated_or_has_its_inequality_checked():
    steps = TOPICS["constants"]().steps
    named = [x for x in steps if x.statement.sign == ":=" and x.statement.left in inner.CONSTANTS]
    stated = {x.statement.left for x in named if x.justification.stated}
    assert stated == {inner.omega_floor, inner.level, inner.response, inner.gamma, inner.rho2}
    used = {number for x in steps if x.check == "checked" and x.statement.sign in ("<=", "<<") for number in x.uses}
    derived = [x for x in named if x.statement.left not in stated]
    assert [(x.check, x.number in used) for x in derived] == [("checked", True)] * 12


def test_the_mean_field_results_open_the_document():
    assert derive().topics[: len(TOPICS)] == tuple(TOPICS)


def test_a_named_matrix_has_one_side_condition():
    conditions = {text for each in derive("lq-regulator") for text in each.side_conditions}
    assert [text for text in conditions if "invertible" in text] == ["G is invertible"]


@pytest.fixture
def checked(monkeypatch):
    """Searches for a step's proofs, files them in an empty store, and gives the step's check."""
    found = {}
    monkeypatch.setattr(stored, "proofs", lambda: found)
    monkeypatch.setattr(derivations, "_FOR_GOAL", 200_000)

    def check(step):
        with suppress(Rejected):
            found.update({stored.key(each.sequent): derivations.find(each) for each in step.attempt.tasks})
        return step.check

    return check


x, y, q, c, now, later, last, count = (
    Symbol(name, name, "") for name in ["x", "y", "q", "c", "now", "later", "last", "count"]
)
N = sympy.Symbol("N", integer=True, positive=True)
i = Index("i", Symbol("members", "", ""), N)
a, v = Symbol("a", "a", "", indices=[i]), Symbol("v", "v", "", (3,), [i])


def test_a_proof_of_another_step_is_refused(checked):
    proof = Argument("")
    true = proof.deduce(2 * x * y, "<=", x**2 + y**2, "square")
    false = proof.deduce(3 * x * y, "<=", x**2 + y**2, "square")
    assert checked(true) == "checked"
    stored.proofs()[stored.key(false.attempt.tasks[0].sequent)] = true.attempt.proofs[0]
    assert false.check == "rejected"


def test_a_deduced_step_makes_no_theorem(checked):
    proof = Argument("")
    step = proof.deduce(0, "<=", x**2, "square")
    assert checked(step) == "checked"
    with pytest.raises(Rejected):
        check_derivation(proof.derivation(), [step.attempt.proofs])


@pytest.mark.parametrize(
    ("left", "right", "check"),
    [
        (fn.sum_over(i, a), Size(N) * c, "checked"),
        (fn.sum_over(i, a), c, "rejected"),
        (fn.sum_over(i, a), Size(N) * a, "rejected"),
        (fn.max_over(i, a), c, "checked"),
        (fn.max_over(i, a), a, "rejected"),
        (fn.norm(fn.stack_over(i, v)) ** 2, fn.sum_over(i, a), "checked"),
        (fn.norm(fn.sum_over(i, v)) ** 2, fn.sum_over(i, a), "rejected"),
    ],
)
def test_term_by_term(checked, left, right, check):
    proof = Argument("", positive=[Size(N)])
    known = proof.assume(a, "<=", c), proof.assume(fn.norm(v) ** 2, "<=", a)
    assert checked(proof.deduce(left, "<=", right, "add", *known, termwise=i)) == check


@pytest.mark.parametrize(
    ("first", "bound", "region", "check"),
    [
        (Number(1), q**count + c / (1 - q), 1 + c / (1 - q), "checked"),
        (Number(2), q**count + c / (1 - q), 2 + c / (1 - q), "rejected"),  # false at the start
        (Number(1), q**count + c, 1 + c / (1 - q), "rejected"),  # not kept by an update
        (Number(1), q**count + c / (1 - q), Number(1), "rejected"),  # leaves the region where the recursion holds
    ],
)
def test_induction(checked, first, bound, region, check):
    proof = Argument("", positive=[q, 1 - q, c])
    one = proof.argue(later, "<=", q * now + c, "a recursion", proof.assume(now, "<=", region))
    assert (
        checked(proof.induct(last, "<=", bound, "induction", Induction(first, now, later, last, count), one)) == check
    )


def test_a_running_count_may_occur_only_in_powers(checked):
    proof = Argument("")
    one = proof.argue(later, "<=", now, "a recursion")
    rounds = Induction(count, now, later, now, count)
    step = proof.induct(now, "<=", count, "induction", rounds, one, given=not_negative(count))
    assert (checked(step), step.rule) == ("rejected", "induction: the count occurs outside a power")


def test_a_result_is_quoted_only_under_its_hypotheses():
    earlier = Argument("earlier")
    earlier.bound(x, "<=", 2, "the result", earlier.assume(x, "<=", 1))
    proof = Argument("")
    with pytest.raises(ValueError, match="needs step 1"):
        proof.quote(earlier.derivation(), "the result", proof.assume(x, "<=", 1), at={x: y})
    quoted = proof.quote(earlier.derivation(), "the result", proof.assume(y, "<=", 1), at={x: y})
    assert (quoted.statement.left, quoted.check) == (y, "cited")
