"""Finite sums and products: their single terms, comparison term by term, linearity and telescoping."""

from collections.abc import Callable, Sequence

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.generators import Loop, bound_by, is_generator, unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import ONE, collected
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import any_pass, put, require_any_value
from lemmalab.theory.deduction.relations import over
from lemmalab.theory.deduction.replay import Discharged, Setting
from lemmalab.theory.deduction.sequent import normal, stated

_LINEAR_IN_EACH = ("negate", "transpose", "trace", "sum", "times", "matmul", "dot", "outer", "entrywise_times")
_OF_ELEMENTS = ("sum", "prod", "min", "max", "integral", "limit")


def by_linearity(term: Term, varies: Callable[[Term], bool], rest: Callable[[Term], Term]) -> Term:
    """The image under a linear map that commutes with all that does not vary, from that of the `rest`."""
    moving = [each for each in term.operands if varies(each)]
    name = term.operation if isinstance(term, Call) else ""
    if name == "add" and moving:
        return Call(name, *(by_linearity(each, varies, rest) for each in term.operands))
    if len(moving) == 1 and (name in _LINEAR_IN_EACH or (name == "divide" and varies(term.operands[0]))):
        return Call(name, *(by_linearity(each, varies, rest) if varies(each) else each for each in term.operands))
    return rest(term)


def split(whole: Term, end: str) -> tuple[Proposition, Proposition]:
    """When a sum or product has a "first" or a "last" term, or "none"; and its value then.

    For "shift", the sum of G(t) is that of G(t - 1), plus G(high) - G(low - 1), which is how sums telescope.
    """
    (loop,), name = whole.operands, whole.operation
    require(name in ("sum_of", "prod_of") and is_call(loop, "for") and not is_generator(loop.body), "it is no sum")
    (t,), (low, high), joined = loop.variables, loop.range, "add" if name == "sum_of" else "times"

    def term(at: Term) -> Term:
        return put(loop.body, {t: at})

    def between(*ends: Term, body: Term = loop.body) -> Term:
        return Call(name, Bind("for", [t], ends, body))

    needed = Proposition(low, "<=", high)
    value: Term
    if end == "none":
        needed, value = Proposition(high, "<", low), Zero(*whole.shape) if name == "sum_of" else ONE
    elif (end, name) == ("shift", "sum_of"):
        needed = is_ordered(unpacked(loop)[0][0])
        value = Call("add", between(low, high, body=put(loop.body, {t: t - 1})), term(high), -term(collected(low - 1)))
    elif end == "first":
        value = Call(joined, term(low), between(low + 1, high))
    else:
        value = Call(joined, between(low, high - 1), term(high))
    return needed, stated(Proposition(whole, "==", value))


def _splitting(step: Inference, setting: Setting) -> None:
    """The data names the end."""
    needed, equation = split(step.conclusion.left, step.data)
    whole = setting.sequent.is_whole(needed.left) and setting.sequent.is_whole(needed.right)
    require(whole and needed in step.known and step.conclusion == equation, "it splits a sum wrongly")


def without_one(rest: Term) -> tuple[list[Proposition], Proposition]:
    """When a sum of G(t) `if t != v` lacks one term; and its value then, which is the whole sum less G(v)."""
    loops, element = unpacked(rest.operands[0])
    require(is_call(rest, "sum_of") and [each.kind for each in loops] == ["for", "if"], "it is no sum with a condition")
    (t,), (low, high), (condition,) = bound_by(loops), loops[0].parts, loops[1].parts
    require(is_call(condition, "!=") and t in condition.operands, "its condition does not leave out one term")
    v = condition.operands[1] if condition.operands[0] == t else condition.operands[0]
    require(t not in free_symbols(v), "the term that it leaves out depends on the index")
    value = Call("add", over("sum", loops[:1], element), -put(element, {t: v}))
    inside = [Proposition(low, "<=", v), Proposition(v, "<=", high)]
    return list(map(stated, inside)), stated(Proposition(rest, "==", value))


def _one_term(step: Inference, setting: Setting) -> None:
    needed, equation = without_one(step.conclusion.left)
    whole = all(map(setting.sequent.is_whole, sides_of(*needed)))
    require(whole and set(needed) <= set(step.known) and step.conclusion == equation, "it leaves out a term wrongly")


def is_ordered(loop: Loop) -> Proposition:
    """That a range has as many values as its ends say."""
    return stated(Proposition(loop.parts[0], "<=", collected(loop.parts[1] + 1)))


def summed(loops: Sequence[Loop], term: Term, *, ordered: bool) -> Term:
    """The sum of a term, by linearity. Over one range that `is_ordered`, a constant is counted."""
    variables = bound_by(loops)

    def varies(part: Term) -> bool:
        return not free_symbols(part).isdisjoint(variables)

    def rest(part: Term) -> Term:
        if part == normal(Zero(*part.shape)):
            return part
        if ordered and not varies(part):
            return Call("times", collected(loops[0].parts[1] - loops[0].parts[0] + 1), part)
        return over("sum", loops, part)

    return normal(by_linearity(term, varies, rest))


def _termwise(step: Inference, setting: Setting) -> Discharged:
    """The first premise compares two formulas in any pass of the step's term, a generator whose variables are local.

    The conclusion compares their sums, either of which may be `summed`. If they are equal, so are their products,
    integrals and so on: the data is the word for the operation.
    """
    (template,), each, new = step.terms, step.known[0], step.conclusion
    loops, _ = unpacked(template)
    conditions, _ = any_pass(template, bound_by(loops), setting.sequent)
    require_any_value(bound_by(loops), step, [conditions], setting, template)
    finite = step.data == "sum" and all(loop.kind in ("for", "if") for loop in loops)
    ordered = [loop.kind for loop in loops] == ["for"] and is_ordered(loops[0]) in step.known[1:]
    require(loops and step.data in _OF_ELEMENTS and new.sign == each.sign, "it is no comparison term by term")
    require(new.sign == "==" or (finite and new.sign != "<"), "the operation may not keep the order")
    # An integral from 1 to 0 has no pass, and yet is not zero.
    bounded = any(x.kind == "for_in" and None not in (x.parts[0].low, x.parts[0].high) for x in loops)
    require(step.data != "integral" or not bounded, "the ends of an integral may not be in order")
    for whole, term in ((new.left, each.left), (new.right, each.right)):
        plain = whole == normal(over(step.data, loops, term))
        linear = finite and whole == summed(loops, term, ordered=ordered)
        require(not is_generator(term) and (plain or linear), "a side is not the sum of its terms")
    return [conditions]


METHODS = {"splitting": _splitting, "one term": _one_term, "termwise": _termwise}
