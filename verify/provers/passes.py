"""Reasoning about one pass of a loop: local variables, ranges of indices, and instances of what holds for all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.generators import Loop, bound_by, generator, unpacked
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Number, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.deduction.indices import INDEX, ONE, POINT, Affine, affine, collected, is_local, own_latex
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, extreme_bound, one_pass, parts_under, put
from lemmalab.theory.deduction.relations import is_over
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, Prover, sides

# For each operation that takes indices, where they start among its operands.
INDEXED = {
    "member": 1,
    "entry": 1,
    "matrix_entry": 1,
    "row": 1,
    "column": 1,
    "power": 1,
    "mpow": 1,
    "for": 2,
    "iterate": 4,
}
_MOST_BOUNDS, _MOST_INSTANCES = 4, 12  # that are added up; of one fact
Combination = list[tuple[Fraction, Inference]]


@lru_cache(20_000)
def _parts(term: Term) -> tuple[Term, ...]:
    inner = () if is_call(term, "family") else term.operands
    return tuple(dict.fromkeys((term, *(each for operand in inner for each in _parts(operand)))))


def parts_of(*terms: Term) -> list[Term]:
    """The parts of the formulas, without the clauses of their sequences."""
    return list(dict.fromkeys(part for term in terms for part in _parts(term)))


def is_closed(term: Term) -> bool:
    """Whether no variable of an enclosing loop is free in it."""
    return not any(each.name.startswith("#") and not is_local(each) for each in free_symbols(term))


def replaced(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """The formula with its outermost parts changed where the function gives a new one, but not in clauses."""
    new = change(term)
    if new is not None or is_call(term, "family"):
        return term if new is None else new
    return rebuilt(term, [replaced(each, change) for each in term.operands])


def local_like(variable: Symbol, *, whole: bool, taken: Iterable[Term]) -> Symbol:
    """A local variable that does not occur in the formulas."""
    used = [int(each.name.split()[1]) for term in taken for each in free_symbols(term) if is_local(each)]
    name = f"{INDEX if whole else POINT}{max(used, default=0) + 1}"
    return Symbol(name, own_latex(name), "", variable.shape, symmetric=variable.symmetric)


def opened(prover: Prover, loops: Term, *beside: Term) -> tuple[Prover, list[Loop], Term]:
    """A prover for any one pass of a generator, the loops with its local variables, and the element there."""
    own, rest, taken = list[Loop](), loops, [loops, *beside, *sides(*prover.known)]
    for loop in unpacked(loops)[0]:
        if isinstance(rest, Bind):
            whole = loop.kind != "for_in" or loop.parts[0].kind == "integer"
            taken.append(local := local_like(rest.variables[0], whole=whole, taken=taken))
            own.append(Loop(loop.kind, local, rest.range))
            rest = put(rest.body, {rest.variables[0]: local})
        else:
            own.append(Loop("if", None, rest.operands[:1]))
            rest = rest.operands[1]
    conditions, _ = one_pass(generator(own, rest), bound_by(own), prover.sequent, assumed=True)
    return prover.assuming(*conditions), own, rest


def _in_integers(prover: Prover, proposition: Proposition) -> Affine | None:
    """The slack of a comparison of whole numbers."""
    if proposition.left.shape:
        return None
    form = affine(slack(proposition))
    whole = all(x == ONE or isinstance(x, Size) or is_local(x, INDEX) or x in prover.sequent.integers for x in form)
    return form if whole else None


def _bounds(prover: Prover) -> list[tuple[Affine, Fraction, Inference]]:
    """What is known not to be negative: a multiple of the slack of a fact, less 1 if that is strict."""
    key = ("bounds", len(prover.known))
    if key not in prover.notes:
        prover.notes[key] = found = []
        for fact in reversed(list(prover.known.values())):
            new, form = fact.conclusion, _in_integers(prover, fact.conclusion)
            if form and new.sign == "<":
                fact = next(iter(prover.apply("next-integer", EVIDENT, fact, a=new.left, b=new.right)), fact)
                form = affine(slack(fact.conclusion))
            for sign in (Fraction(1), Fraction(-1))[: 1 + (new.sign == "==")] if form else ():
                found.append(({part: sign * number for part, number in (form or {}).items()}, sign, fact))
    return prover.notes[key]


def _combination(prover: Prover, form: Affine, strict: bool, most: int) -> tuple[Combination, Fraction] | None:
    unknown = next((part for part, number in form.items() if part != ONE and number), None)
    if unknown is None:
        rest = form.get(ONE, Fraction())
        return ([], rest) if rest > 0 or (rest == 0 and not strict) else None
    for known, sign, fact in _bounds(prover) if most else ():
        if known.get(unknown, 0) * form[unknown] > 0:
            prover.budget.spend(15)
            factor = form[unknown] / known[unknown]
            left = {part: form.get(part, 0) - factor * known.get(part, 0) for part in (*form, *known)}
            if found := _combination(prover, left, strict, most - 1):
                return [(sign * factor, fact), *found[0]], found[1]
    return None


def in_range(prover: Prover, goal: Proposition) -> Inference | None:
    """A linear comparison of whole numbers, as a sum of a few that are known."""
    if goal in prover.known or (form := _in_integers(prover, goal)) is None:
        return prover.known.get(goal)
    if goal.sign == "==":
        a, b = goal.left, goal.right
        below = form and in_range(prover, Proposition(a, "<=", b))
        above = below and in_range(prover, Proposition(b, "<=", a))
        return (
            next(iter(prover.apply("antisymmetry", EVIDENT, below, above, a=a, b=b)), None) if below and above else None
        )
    for most in range(_MOST_BOUNDS + 1):
        if found := _combination(prover, form, goal.sign == "<", most):
            parts = [slack(x.conclusion) if c == 1 else Call("times", c, slack(x.conclusion)) for c, x in found[0]]
            parts += [Number(found[1])] if found[1] or not parts else []
            total = Call("add", *parts) if parts[1:] else parts[0]
            return prover.remembered(goal, lambda: prover.by_squares(goal, total, [x for _, x in found[0]]))  # noqa: B023
    return None


def _is_unequal(prover: Prover, condition: Proposition) -> bool:
    """Whether it is 0 < |a| for a whole number a, as `i != j` is."""
    is_distance = condition.left == Number(0) and condition.sign == "<" and is_call(condition.right, "abs")
    return is_distance and _in_integers(prover, replace(condition, right=condition.right.operands[0])) is not None


def _unequal(prover: Prover, a: Term) -> Iterator[Inference]:
    """That 0 < |a|."""
    if is_call(a, "add") and len(a.operands) == 2 and is_call(a.operands[1], "negate"):
        x, (y,) = a.operands[0], a.operands[1].operands
        if known := prover.known.get(Proposition(Number(0), "<", Call("abs", Call("add", y, -x)))):
            yield from prover.apply("unequal-either-way", EVIDENT, known, a=y, b=x)
    for name, ends in (("positive-is-not-zero", (Number(0), a)), ("negative-is-not-zero", (a, Number(0)))):
        if signed := in_range(prover, Proposition(ends[0], "<", ends[1])):
            yield from prover.apply(name, EVIDENT, signed, a=a)


def met(prover: Prover, conditions: Sequence[Proposition], effort: int = CHEAP) -> list[Inference] | None:
    """A proof of each condition of a pass. One on indices alone gets no search."""
    found = []
    for each in conditions:
        if _in_integers(prover, each) is not None:
            proof = in_range(prover, each) or (prover.prove(each) if each.left == each.right else None)
        elif _is_unequal(prover, each):
            proof = prover.known.get(each) or next(_unequal(prover, each.right.operands[0]), None)
        else:
            proof = prover.prove(each, effort)
        if proof is None:
            return None
        found.append(proof)
    return found


def specialised(prover: Prover, fact: Inference, values: Sequence[Term]) -> Inference | None:
    """What a fact says for all passes, at these values."""
    with suppress(Rejected):
        conditions, relation = one_pass(parts_under("all", fact.conclusion)[0], values, prover.sequent)
        if (premises := met(prover, conditions)) is not None:
            return prover.infer(Inference("specialisation", claimed(relation), (fact, *premises), tuple(values)))
    return None


def solved(pattern: Term, variable: Symbol, index: Term, others: Sequence[Symbol]) -> Term | None:
    """The value of the variable at which an index in it, and in none of the others, is the given one."""
    slope = affine(pattern).get(variable, 0)
    rest = collected(pattern - slope * variable)
    fits = abs(slope) == 1 and free_symbols(rest).isdisjoint(others) and is_closed(rest)
    return collected(slope * (index - rest)) if fits else None


def _indices(terms: Iterable[Term]) -> Iterator[tuple[object, Term]]:
    """Each index in the formulas, with a key that says of what it is one."""
    for part in parts_of(*terms):
        if start := INDEXED.get(getattr(part, "operation", "")):
            owner = part.operands[0] if start == 1 and is_closed(part.operands[0]) else None
            yield from (((part.operation, owner, i), index) for i, index in enumerate(part.operands[start:]))


def candidates(loops: Term, terms: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
    """Values for the variables of a generator at which its element speaks of parts of these formulas."""
    (own, element), options = unpacked(loops), []
    variables, ground = bound_by(own), [pair for pair in dict.fromkeys(_indices(terms)) if is_closed(pair[1])]
    for loop, variable in ((each, each.variable) for each in own if each.variable is not None):
        patterns = [
            (key, index) for key, index in dict.fromkeys(_indices([element])) if variable in free_symbols(index)
        ]
        found = [
            solved(x, variable, index, variables) for key, x in patterns for other, index in ground if key == other
        ]
        if not patterns:
            alike = (
                x for x in parts_of(*terms) if isinstance(x, Symbol) and x.shape == variable.shape and is_closed(x)
            )
            found += [each for each in alike if loop.kind == "for_in" or is_local(each, INDEX)]
        options.append([each for each in dict.fromkeys(found) if each is not None])
    return islice(product(*options), _MOST_INSTANCES)


def instances(prover: Prover, terms: Sequence[Term]) -> list[Inference]:
    """What the known "for all" say about the parts of these formulas, and how optima compare with those parts."""
    found = []
    for fact in list(prover.known.values()):
        for loops in parts_under("all", fact.conclusion)[:1]:
            prover.budget.spend(100)
            for values in candidates(loops, terms):
                if (key := ("instance", fact, values)) not in prover.notes:
                    prover.budget.spend(300)
                    prover.notes[key] = specialised(prover, fact, values)
                found.append(prover.notes[key])
    for entry in (each for each in parts_of(*terms) if is_call(each, "entry") and is_closed(each)):
        for bound in [x for x in prover.known if x.sign == "<=" and entry.operands[0] in (x.left, x.right)]:
            found += prover.apply("order-of-one-entry", EVIDENT, i=entry.operands[1], x=bound.left, y=bound.right)
    for optimum in (each for each in parts_of(*terms) if is_over(each, "min", "max") and is_closed(each)):
        if optimum.operation.endswith("_of") or optimum in prover.sequent.defined:
            found += [_element_bound(prover, optimum, values) for values in candidates(optimum.operands[0], terms)]
    return list(filter(None, found))


def _element_bound(prover: Prover, optimum: Term, values: Sequence[Term]) -> Inference | None:
    with suppress(Rejected):
        conditions, element = one_pass(optimum.operands[0], values, prover.sequent)
        if (premises := met(prover, conditions)) is not None:
            bound = extreme_bound(optimum, element, everywhere=False)
            return prover.infer(Inference("element bound", bound, tuple(premises), (optimum, *values), False))
    return None
