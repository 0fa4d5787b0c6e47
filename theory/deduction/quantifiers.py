"""Inferences about "for all", "for some", "and", "or", and the least or greatest element of a generator.

Where a method takes values for the variables of loops, they are the step's terms.
"""

from collections.abc import Mapping, Sequence

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.generators import bound_by, is_generator, unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Call, Domain, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned
from lemmalab.theory.deduction.indices import INDEX, collected, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.relations import as_proposition, as_relation, for_all, is_over, word_of
from lemmalab.theory.deduction.replay import Discharged, Setting
from lemmalab.theory.deduction.sequent import Sequent, kind_of, normal, stated, wholeness


def put(term: Term, values: Mapping[Symbol, Term]) -> Term:
    """The formula at these values. An average would capture a random one, so that is refused."""
    for variable, value in values.items():
        require(same(variable.shape, value.shape) and not is_generator(value), "a value does not fit its variable")
        require(OUTCOME not in free_symbols(value) or OUTCOME not in mentioned(term), "an average captures a draw")
    return normal(substitute(term, values))


def one_pass(
    loops: Term, values: Sequence[Term], sequent: Sequent, *, assumed: bool = False
) -> tuple[list[Proposition], Term]:
    """What makes the values a pass of a generator, and its element there. What is only `assumed` may be too little."""
    conditions, left = list[Proposition](), list(values)
    while is_generator(loops):
        if not isinstance(loops, Bind):
            condition, loops = loops.operands
            conditions.append(as_proposition(condition))
            continue
        (variable,), value, (first, *last) = loops.variables, left.pop(0), loops.range
        if loops.kind == "for_in":
            require(isinstance(first, Domain) and same(first.shape, value.shape), "a loop runs through no kind")
            require(assumed or not sequent.hides_domain, "a loop may be undefined at a value")
            conditions += kind_of(value, first)  # type: ignore[arg-type]
        else:
            whole = all(map(sequent.is_whole, (value, first, *last)))
            require(whole and len(last) == (loops.kind == "for"), "an index or the end of a range may not be whole")
            conditions += [Proposition(first, "<=", value), *(Proposition(value, "<=", each) for each in last)]
        if variable.symmetric and normal(value.T) != value:
            conditions.append(Proposition(value.T, "==", value))
        loops = put(loops.body, {variable: value})
    require(not left, "it gives more values than there are loops")
    return list(map(stated, conditions)), loops


def parts_under(word: str, proposition: Proposition) -> tuple[Term, ...]:
    """The operands of the proposition's connective or quantifier, if it is this one."""
    relation = as_relation(proposition)
    return relation.operands if word_of(relation) == word else ()


def claimed(relation: Term) -> Proposition:
    """That the relation is true, as proofs write it."""
    return stated(as_proposition(relation))


def require_any_value(
    variables: Sequence[Term], step: Inference, discharged: Discharged, setting: Setting, *outside: Term
) -> None:
    """The variables are distinct and local, and neither these formulas nor an open assumption says anything of them."""
    pairs = zip(step.premises, discharged, strict=False)
    assumed = [each for premise, own in pairs for each in setting.assumed[premise].difference(own)]
    distinct = len(set(variables)) == len(variables) and all(is_local(x) or x == OUTCOME for x in variables)
    unknown = all(free_symbols(each).isdisjoint(variables) for each in (*sides_of(step.conclusion, *assumed), *outside))
    require(distinct and unknown, "it generalises from a value of which something is assumed")


def any_pass(loops: Term, variables: Sequence[Term], sequent: Sequent) -> tuple[list[Proposition], Term]:
    """`one_pass` at local variables that can take every value of the loops' own."""
    for loop, local in zip((x for x in unpacked(loops)[0] if x.variable is not None), variables, strict=True):
        whole = loop.kind != "for_in" or loop.parts[0].kind == "integer"
        as_general = (whole or not is_local(local, INDEX)) and local.symmetric <= bound_by([loop])[0].symmetric
        require(is_local(local) and as_general, "it generalises from values of a narrower kind")
    return one_pass(loops, variables, sequent, assumed=True)


def _specialisation(step: Inference, setting: Setting) -> None:
    """What the first premise says for all passes holds in one."""
    conditions, relation = one_pass(parts_under("all", step.known[0])[0], step.terms, setting.sequent)
    require(set(conditions) <= set(step.known) and step.conclusion == claimed(relation), "it is no instance")


def _generalisation(step: Inference, setting: Setting) -> Discharged:
    """What the first premise shows at any pass holds for all."""
    conditions, relation = any_pass(parts_under("all", step.conclusion)[0], step.terms, setting.sequent)
    require(step.known[0] == claimed(relation), "it generalises something else")
    require_any_value(step.terms, step, [conditions], setting)
    return [conditions]


def induction_cases(
    conclusion: Proposition, k: Term, direction: int, sequent: Sequent
) -> list[tuple[list[Proposition], Proposition]]:
    """The first case and the step from k to k + direction, each with what it may assume."""
    (loops,) = parts_under("all", conclusion)
    require(direction in (1, -1) and is_call(loops, "for", "for_onward"), "it has no range")
    start = loops.range[0 if direction == 1 else 1]
    first, here, following = (one_pass(loops, [each], sequent) for each in (start, k, collected(k + direction)))
    return [(first[0], claimed(first[1])), ([*here[0], *following[0], claimed(here[1])], claimed(following[1]))]


def _induction(step: Inference, setting: Setting) -> Discharged:
    """The data is 1 for an induction upward from the low end, or -1 for one downward from the high end."""
    (k,) = step.terms
    require(len(unpacked(parts_under("all", step.conclusion)[0])[0]) == 1, "it runs through more than one range")
    assumed, cases = zip(*induction_cases(step.conclusion, k, step.data, setting.sequent), strict=True)
    require(step.known[:2] == list(cases), "its cases are not those of an induction")
    require_any_value([k], step, assumed, setting)
    return assumed


def _example(step: Inference, setting: Setting) -> None:
    """What holds in one pass holds for some."""
    conditions, relation = one_pass(parts_under("any", step.conclusion)[0], step.terms, setting.sequent)
    require({*conditions, claimed(relation)} <= set(step.known), "its example is not shown to be one")


def _connective(step: Inference, setting: Setting) -> None:
    """An "and" follows from all its parts, and an "or" from one."""
    both, either = ([claimed(x) in step.known for x in parts_under(word, step.conclusion)] for word in ("and", "or"))
    require((both and all(both)) or any(either), "the parts of a relation are not shown")


def _conjunct(step: Inference, setting: Setting) -> None:
    """A part of the first premise, which is an "and"."""
    require(step.conclusion in map(claimed, parts_under("and", step.known[0])), "it is no part of its premise")


def _alternatives(step: Inference, setting: Setting) -> Discharged:
    """The first premise is an "or", and each of the next shows the conclusion from one of its parts."""
    parts = parts_under("or", step.known[0])
    require(parts and step.known[1 : len(parts) + 1] == [step.conclusion] * len(parts), "it leaves out a case")
    return [[], *([claimed(each)] for each in parts)]


def branch(choice: Term, *, taken: bool) -> tuple[Proposition, Proposition]:
    """That the condition of `a if c else b` is true, or that it is false; and the value then."""
    condition, then, otherwise = choice.operands
    equation = Proposition(choice, "==", then if taken else otherwise)
    return claimed(condition if taken else Call("not", condition)), equation


def _branch(step: Inference, setting: Setting) -> None:
    """The data says whether the condition is true."""
    needed, equation = branch(step.conclusion.left, taken=bool(step.data))
    require(is_call(equation.left, "when") and needed in step.known and step.conclusion == equation, "it is no branch")


def _whole(step: Inference, setting: Setting) -> None:
    """Sums and products of whole numbers are whole."""
    value = step.conclusion.right
    require(setting.sequent.is_whole(value) and step.conclusion == wholeness(value), "a number may not be whole")


def optimality(optimum: Term, point: Term, weight: Term | None, sequent: Sequent) -> tuple[list[Proposition], Term]:
    """What makes the point a solution of an optimum over one variable, and the value there.

    With a weight S, the objective must be worse by (u - point)' S (u - point) at each u, so the solution is unique.
    """
    loops, element = unpacked(optimum.operands[0])
    (u,), (needed, best) = bound_by(loops), one_pass(optimum.operands[0], [point], sequent)
    outside = free_symbols(point) | free_symbols(optimum) | free_symbols(point if weight is None else weight)
    require(u not in outside and not element.shape, "the solution depends on the variable of its problem")
    low, high = (best, element) if word_of(optimum).endswith("min") else (element, best)
    if weight is not None:
        away = Call("add", u, -point)
        low = Call("add", low, away @ (weight @ away) if u.shape else Call("times", weight, away**2))
        needed.append(Proposition(Number(0), "<", fn.lambda_min(weight) if u.shape else weight))
        needed += [Proposition(Zero(*weight.shape), "<<", weight)] if u.shape else []
    return list(map(stated, [*needed, for_all(loops, Proposition(low, "<=", high))])), best


def _optimum(step: Inference, setting: Setting) -> None:
    """The value of a `min` or `max`, from its solution; or of an `argmin` or `argmax`, from that and a weight."""
    optimum, (point, *weight) = step.conclusion.left, step.terms
    require(is_over(optimum, *(("argmin", "argmax") if weight else ("min", "max"))), "it is about no optimum")
    needed, best = optimality(optimum, point, weight[0] if weight else None, setting.sequent)
    reached = step.conclusion == Proposition(optimum, "==", point if weight else best)
    require(reached and set(needed) <= set(step.known), "a point is not shown to be optimal")


def extreme_bound(optimum: Term, other: Term, *, everywhere: bool) -> Proposition:
    """That a `min` is at most another formula, or with `everywhere` at least it; the reverse for a `max`."""
    below = (word_of(optimum) == "min") != everywhere
    return Proposition(optimum, "<=", other) if below else Proposition(other, "<=", optimum)


def _extreme(step: Inference, setting: Setting) -> None:
    """The first term is a `min` or `max`, and the others are a pass. With the data false, it is bounded by the element
    there. With the data true, the premises bound all elements, and the pass shows that there is one."""
    (optimum, *values), sequent, new = step.terms, setting.sequent, step.conclusion
    conditions, element = one_pass(optimum.operands[0], values, sequent)
    require(is_over(optimum, "min", "max") and set(conditions) <= set(step.known), "it has no element")
    if step.data:
        (loops, element), other = unpacked(optimum.operands[0]), new.right if new.left == optimum else new.left
        bound = Proposition(*((other, "<=", element) if word_of(optimum) == "min" else (element, "<=", other)))
        apart = free_symbols(other).isdisjoint(bound_by(loops))
        require(apart and stated(for_all(loops, bound)) in step.known, "not all elements are bounded")
    else:
        other, finite = element, all(loop.kind in ("for", "if") for loop in unpacked(optimum.operands[0])[0])
        require(finite or optimum in sequent.defined, "an optimum may be infinite")
    require(new == extreme_bound(optimum, other, everywhere=bool(step.data)), "it is no bound on the optimum")


METHODS = {
    "specialisation": _specialisation,
    "generalisation": _generalisation,
    "induction": _induction,
    "example": _example,
    "connective": _connective,
    "conjunct": _conjunct,
    "alternatives": _alternatives,
    "branch taken": _branch,
    "whole": _whole,
    "optimum": _optimum,
    "element bound": _extreme,
}
