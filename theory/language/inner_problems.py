"""Optima and quantifiers over a set, brought to one form: a scalar or a relation, over sets and conditions alone."""

from collections.abc import Sequence
from functools import lru_cache

from lemmalab.theory.core.generators import Loop, generator, unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Compound, Domain, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.variables import membership

NAMES = ("min", "max", "argmin", "argmax", "all", "any")
OPERATIONS = {f"{name}{suffix}": name for name in NAMES for suffix in ("_over_set", "_to_infinity")}


def name_of(term: Term) -> str | None:
    """Which of `NAMES` the formula is, if it is an inner problem."""
    return OPERATIONS.get(term.operation) if isinstance(term, Compound) else None


def requirements(loops: Sequence[Loop]) -> list[Term]:
    """The relations that say that the variables are in their sets, and meet the conditions."""
    relations = []
    for loop in loops:
        if loop.variable is None:
            relations.append(loop.parts[0])
        else:
            (domain,) = loop.parts
            assert isinstance(domain, Domain)
            relations += [Call(each.sign, each.left, each.right) for each in membership(loop.variable, domain)]
    return relations


def squared(term: Term) -> Term | None:
    """The square of a Euclidean or Frobenius norm, as a dot product."""
    if is_call(term, "frobenius") or (is_call(term, "norm") and len(term.operands[0].shape) == 1):
        x = term.operands[0] if len(term.operands[0].shape) == 1 else Call("vec", term.operands[0])
        return Call("dot", x, x)
    return None


def as_set(loop: Loop) -> Loop:
    """A range as an interval of integers."""
    if loop.kind not in ("for", "for_onward"):
        return loop
    return Loop("for_in", loop.variable, (Domain("integer", "[]" if loop.parts[1:] else "[-", Zero(), *loop.parts),))


def _as_range(loop: Loop) -> Loop:
    domain = loop.parts[0]
    if not isinstance(domain, Domain) or domain.kind != "integer" or domain.low is None or domain.high is None:
        return loop
    low = Call("floor", domain.low) + 1 if domain.low_open else Call("ceil", domain.low)
    high = Call("ceil", domain.high) - 1 if domain.high_open else Call("floor", domain.high)
    return Loop("for", loop.variable, (low, high))


def _entry_by_entry(name: str, loops: Sequence[Loop], element: Term) -> Term:
    k, zeros = Symbol(f"k entry {len(free_symbols(element))}", "k", ""), Zero(*element.shape)
    one = Call(f"{name}_over_set", generator(loops, Call("entry", element, k)))
    return Call("list_of", generator([Loop("for", k, (Number(1), Call("sum", Call("ones", zeros))))], one), zeros)


@lru_cache(maxsize=1024)
def regrouped(term: Term) -> Term:
    """An equal formula, or this one if it has the form. Finite ranges, and conditions on them alone, go outside."""
    name, (loops, element) = OPERATIONS[term.operation], unpacked(term.operands[0])
    if element.shape:
        return _entry_by_entry(name, loops, element)
    outer, inner = list[Loop](), list[Loop]()
    for loop in map(_as_range, loops):
        tied = any(each.variable in free_symbols(part) for each in inner for part in loop.parts)
        stays = tied or loop.kind in ("for_in", "for_onward") or (name.startswith("arg") and bool(inner))
        (inner if stays else outer).append(loop)
    if name in ("min", "argmin") and inner and (square := squared(element)) is not None:
        least = Call(f"{name}_over_set", generator(loops, square), *term.operands[1:])
        return Call("sqrt", least) if name == "min" else least
    sets = list(map(as_set, inner))
    body = Call(f"{name}_over_set", generator(sets, element), *term.operands[1:]) if sets else element
    return Call(f"{name}_of", generator(outer, body)) if outer else body
