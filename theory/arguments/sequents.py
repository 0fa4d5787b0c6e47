"""What a deduced step must show, as sequents. This is trusted for the step's tick, and for no verdict.

The steps that it uses are its hypotheses, except that definitions are put in. A step with a free index holds for all
members, so indexed symbols and the sums and stacks over an index can be read as plain letters.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Deduction, Induction, Step
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import free_indices, is_call, rebuilt, subterms, symbols, unfold
from lemmalab.theory.deduction.sequent import Sequent

Change = Callable[[Term], Term]


@dataclass(frozen=True)
class Task:
    """A sequent, and the way in which a formula of the derivation is written in it."""

    sequent: Sequent
    written: Change


def changed(proposition: Proposition, change: Change) -> Proposition:
    """The proposition with both sides changed, and with `>=` turned round."""
    left, right = change(proposition.left), change(proposition.right)
    return Proposition(right, "<=", left) if proposition.sign == ">=" else Proposition(left, proposition.sign, right)


def open_hypotheses(step: Step, steps: Sequence[Step]) -> list[Step]:
    """The assumed steps on which a step rests. An induction discharges those that it carries along."""
    found = [x for number in step.uses for x in open_hypotheses(steps[number - 1], steps)]
    if isinstance(kind := step.justification, Induction):
        found = [each for each in found if not _is_carried(each, kind)]
    return [step] if step.assumed else list(dict.fromkeys(found))


def _is_carried(hypothesis: Step, induction: Induction) -> bool:
    named = symbols(*sides_of(hypothesis.statement))
    return induction.now in named and induction.next not in named


def tasks(step: Step, steps: Sequence[Step]) -> list[Task]:
    """The sequents that together give the step. Raises `Rejected` if it does not have the form that it claims."""
    kind, used = step.justification, [steps[number - 1] for number in step.premises]
    known = [each.proposition for each in step.given if each.proposition]
    if isinstance(kind, Induction):
        return _induction(step, kind, steps, known)
    assert isinstance(kind, Deduction)
    return [_task(used, known, [step.statement], kind.termwise)]


def _induction(step: Step, kind: Induction, steps: Sequence[Step], known: list[Proposition]) -> list[Task]:
    """The statement holds at the start, and is kept by one update; so are the hypotheses that speak of `now`.

    Each power x^count or exp(count x) starts at 1, and is multiplied by its ratio. Elsewhere the count is a constant,
    which it cannot be if the statement is about `now` itself.
    """
    used = [steps[number - 1] for number in step.premises]
    assumed = list(dict.fromkeys(x for each in used for x in open_hypotheses(each, steps)))
    carried = [each.statement for each in assumed if _is_carried(each, kind)]
    ratios = {x: ratio for x in subterms(*sides_of(step.statement)) if (ratio := _ratio(x, kind.count))}
    powers = {each: Symbol(f"power {place}", "", "") for place, each in enumerate(ratios)}
    invariants = [changed(step.statement, lambda x: x.xreplace(powers).xreplace({kind.last: kind.now})), *carried]
    invariants += [Proposition(Number(0), "<=", each) for each in powers.values()]
    fixed = [*sides_of(*invariants, *known, *(each.statement for each in used)), kind.first, *ratios.values()]
    require(kind.last != kind.now or kind.count not in symbols(*fixed), "the count occurs outside a power")
    require({kind.now, kind.next}.isdisjoint(symbols(kind.first, *ratios.values())), "a ratio varies")
    require(kind.next not in symbols(*sides_of(*invariants)), "it speaks of the next member")
    start = {kind.now: kind.first} | dict.fromkeys(powers.values(), Number(1))
    after = {kind.now: kind.next} | {powers[each]: ratio * powers[each] for each, ratio in ratios.items()}
    unconditional = [each for each in used if not any(_is_carried(x, kind) for x in open_hypotheses(each, steps))]
    return [
        _task(unconditional, known, [changed(each, lambda x: x.xreplace(start)) for each in invariants]),
        _task(used, [*known, *invariants], [changed(each, lambda x: x.xreplace(after)) for each in invariants]),
    ]


def _ratio(term: Term, count: Symbol) -> Term | None:
    if is_call(term, "power") and term.operands[1] == count:
        return term.operands[0]
    exponent = term.operands[0] if is_call(term, "exp") else term
    if is_call(term, "exp") and is_call(exponent, "times") and exponent.operands[:-1] == (count,):
        return fn.exp(exponent.operands[1])
    return None


def _summand(term: Term, index: Index, operation: str) -> Term:
    """The formula of which this one is the sum ("add") or the block "diagonal" over the index."""
    if isinstance(term, Over) and (term.operation, term.index) == (operation, index):
        return term.body
    if isinstance(term, Zero | Identity) and operation == "diagonal":
        return term.func(*((size / index.count).cancel() for size in term.args))
    if term == Number(0) or is_call(term, "add", "negate"):
        return rebuilt(term, [_summand(each, index, operation) for each in term.operands])
    if is_call(term, "times") and not any(x.shape or index in free_indices(x) for x in term.operands[:-1]):
        return Call("times", *term.operands[:-1], _summand(term.operands[-1], index, operation))
    if is_call(term, "dot") and isinstance(term.operands[0], Over) and index not in free_indices(term):
        return Call("dot", _summand(term.operands[0], index, operation), term.operands[1])
    if is_call(term, "power") and term.operands[1] == Number(2) and operation == "add":
        norm = term.operands[0]
        euclidean = is_call(norm, "frobenius") or (is_call(norm, "norm") and len(norm.operands[0].shape) == 1)
        whole = norm.operands[0] if euclidean else None
        if isinstance(whole, Over) and whole.index == index and whole.operation in ("above", "diagonal"):
            return Call(norm.operation, whole.body) ** 2
    require(operation == "add" and index not in free_indices(term), "a side is not a sum over the index")
    return term / Size(index.count)


def _termwise(goal: Proposition, index: Index) -> Proposition:
    """A relation that gives the goal if it holds for each member of the index."""
    largest = goal.left
    if isinstance(largest, Over) and (largest.operation, largest.index, goal.sign) == ("max", index, "<="):
        require(index not in free_indices(goal.right), "the bound depends on the index")
        return Proposition(largest.body, "<=", goal.right)
    return changed(goal, lambda x: _summand(x, index, "diagonal" if goal.sign == "<<" else "add"))


def _about_members(*terms: Term) -> Iterator[Proposition]:
    """A member lies between the minimum and the maximum, and is no longer than the stacked vector."""
    parts = list(subterms(*terms))
    for whole in (each for each in parts if isinstance(each, Over)):
        if whole.operation == "min" and not whole.shape:
            yield Proposition(whole, "<=", whole.body)
        elif whole.operation == "max" and not whole.shape:
            yield Proposition(whole.body, "<=", whole)
        elif whole.operation == "above" and len(whole.shape) == 1 and fn.norm(whole) in parts:
            yield Proposition(fn.norm(whole.body), "<=", fn.norm(whole))


def _task(
    used: Sequence[Step], known: Sequence[Proposition], goals: Sequence[Proposition], termwise: Index | None = None
) -> Task:
    statements = [each.statement for each in used]
    definitions = {x.left: x.right for x in statements if x.sign == ":=" and isinstance(x.left, Symbol)}
    hypotheses = [changed(x, lambda x: unfold(x, definitions)) for x in (*statements, *known) if x.sign != ":="]
    goals = [changed(each, lambda x: unfold(x, definitions)) for each in goals]
    if termwise:
        goals = [_termwise(each, termwise) for each in goals]
    hypotheses += _about_members(*sides_of(*hypotheses, *goals))
    letters = dict[Term, Symbol]()

    @cache
    def lettered(term: Term) -> Term:
        if not isinstance(term, Symbol | Over):
            return rebuilt(term, list(map(lettered, term.operands)))
        block = term.body if isinstance(term, Over) and term.operation == "diagonal" else term
        symmetric = isinstance(block, Symbol) and block.symmetric
        return letters.setdefault(term, Symbol(f"x{len(letters)}", "x", "", term.shape, symmetric=symmetric))

    sequent = Sequent.between({changed(x, lettered): "" for x in hypotheses}, [changed(x, lettered) for x in goals])
    return Task(sequent, lambda x: lettered(unfold(x, definitions)))
