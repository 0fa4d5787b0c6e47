"""Moves that remove an exponential, a logarithm, a power or a rounding, by the rules of the table."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import permutations

import numpy as np

from lemmalab.theory.algebra.scalars import Function
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import is_integrality
from lemmalab.verify.provers.scalars.elimination import OBVIOUS, by_facts, is_choice, root_in, with_scalar_replaced
from lemmalab.verify.provers.scalars.polynomials import ONE, ZERO
from lemmalab.verify.provers.scalars.samples import scalar_parts, unknowns
from lemmalab.verify.provers.scalars.search import Fact, Move, ScalarSearch, is_rational
from lemmalab.verify.provers.squares.polynomials import total

Instance = tuple[str | Term, ...]  # the name of a rule, and its values
# The rules whose variables are the operands of the call.
_OF_OPERANDS = {
    "exp": ("exp-above-tangent", "exp-above-parabola", "exp-below-parabola", "exp-below-wide-parabola"),
    "log": ("log-below-tangent", "log-above-reciprocal"),
    "power": ("bernoulli", "bernoulli-for-integers", "bernoulli-reversed", "power-below-exp"),
    "ceil": ("ceiling",),
    "floor": ("floor",),
    "abs": ("absolute-value",),
    "pos": ("positive-part",),
    "sin": ("sine",),
    "cos": ("cosine",),
}
_MOST_CHOICES = 4  # with more minima and absolute values, cases are quicker than bounds
MONOTONE = {"exp": "exp-is-monotone", "log": "log-is-monotone", "sqrt": "root-is-monotone"}


def _calls(search: ScalarSearch, p: Function) -> list[Term]:
    """Returns the function calls on which p depends, both as the statement spells them and as the algebra does."""
    algebra = search.algebra
    spelt = {each: algebra.atom_term(each) for each in p.degrees()}
    atoms = {number: term for number, term in spelt.items() if not is_rational(term)}
    written = [call for call, value in search.calls.items() if not atoms.keys().isdisjoint(value.degrees())]
    return list(dict.fromkeys((*written, *atoms.values())))


def _range(search: ScalarSearch, term: Term) -> list[Term]:
    """The least and the greatest value at the samples, where these are simple numbers."""
    values = np.atleast_1d(search.samples.of(term))
    known_bounds = [np.nanmin(values), np.nanmax(values)] if np.isfinite(values).any() else []
    simple = [(Fraction(float(x)).limit_denominator(100), x) for x in known_bounds if abs(x) < 100]
    return [
        Number(near) for near, end in simple if abs(near - end) < 1e-9 or (abs(near - end) < 2e-3 and near in (0, 1))
    ]


def known_bounds(search: ScalarSearch, letter: Term) -> list[Term]:
    """The bounds that the facts put on an unknown."""
    (atom,) = search.read(letter).degrees() or [-1]
    values = (root_in(search, fact.value, atom) for fact in search.facts if atom in fact.value.degrees())
    terms = (search.algebra.factored(each) for each in values if each is not None)
    return list(dict.fromkeys(each for each in terms if letter not in unknowns(each)))


def _rational_ones(terms: list[Term]) -> list[Term]:
    return [each for each in terms if all(map(is_rational, scalar_parts(each)))][:3]


def _neighbours(search: ScalarSearch, call: Term, position: int) -> list[Term]:
    """Returns values to compare an operand with, for monotonicity: that operand of other calls of the function, the
    operand with an unknown at its bound, and the ends of its sampled range."""
    own = call.operands[position]
    alike = [x.operands[position] for x in search.calls if is_call(x, call.operation)]
    bounded = [
        with_scalar_replaced(own, letter, end)
        for letter in unknowns(own)[: 4 if len(search.calls) < 3 else 0]
        for end in _rational_ones(known_bounds(search, letter))
    ]
    found = dict[Function, Term]()
    for each in (*alike[:6], *bounded, *_range(search, own)):
        with suppress(ZeroDivisionError):
            value = search.read(each)
            found.setdefault(value, each if each in alike else search.algebra.factored(value))
    return [term for value, term in found.items() if value != search.read(own)]


def _instances(search: ScalarSearch, call: Term, sign: str) -> Iterator[Instance]:
    name, operands = call.operation, call.operands
    x, summands = operands[0], operands[0].operands if is_call(operands[0], "add") else ()
    for rule in _OF_OPERANDS.get(name, ()):
        yield rule, *operands
    if name in MONOTONE or name == "power":
        for a, b in (pair for y in _neighbours(search, call, 0) for pair in ((x, y), (y, x))):
            yield ("power-is-monotone", a, operands[1], b) if name == "power" else (MONOTONE[name], a, b)
            if sign == "<" and name in ("exp", "log"):
                yield f"{name}-is-strictly-monotone", a, b
    if name in ("exp", "log"):
        if len(interval := _range(search, x)) == 2:
            low, high = interval
            yield ("exp-below-chord", x, low, high) if name == "exp" else ("log-above-chord", low, x, high)
        for y in [each.operands[0] for each in search.calls if is_call(each, name) and each != call][:3]:
            ratios = [x - y, y - x] if name == "exp" else [x / y, y / x, x / (2 * y)]
            yield from ((_OF_OPERANDS[name][0], each) for each in ratios)
    if name == "power":
        others = [each for each in search.calls if is_call(each, name) and each != call]
        yield from (("young-for-numbers", x, each.operands[0], operands[1], each.operands[1]) for each in others[:2])
        for a, b in (
            pair for y in (*_neighbours(search, call, 1), ZERO, ONE) for pair in permutations((operands[1], y))
        ):
            yield from (("powers-decrease", x, a, b), ("power-of-sum", x, a, b))
    for i in range(len(summands) if len(summands) > 2 else len(summands) // 2):
        parts = (summands[i], total([*summands[:i], *summands[i + 1 :]], x))
        rules = {"sqrt": ["root-is-subadditive"], "abs": ["absolute-value-of-sum"]}
        for rule in ("power-is-concave", "power-is-convex") if name == "power" else rules.get(name, ()):
            yield rule, *parts, *operands[1:]


def _logarithms(search: ScalarSearch, p: Function) -> tuple[Term, Function] | None:
    """Writes p as a multiple of log(u) + r, where r has no logarithm of a variable, and returns u and r."""
    algebra = search.algebra
    logs = [each for each in algebra.among(p, "log") if not algebra.atoms[each].constant]
    ratios = [(p.coefficient(each) / p.coefficient(logs[0])).number for each in logs]
    if not logs or None in ratios or any(p.degrees()[each] > 1 for each in logs):
        return None
    exponent = sum((algebra.atoms[each].value * ratio for each, ratio in zip(logs, ratios, strict=True)), p * 0)
    return algebra.factored(search.read(fn.exp(algebra.term(exponent)))), p / p.coefficient(logs[0]) - exponent


def _exponentials(search: ScalarSearch, p: Function) -> list[Term]:
    """If p has two products of exponentials, their two quotients."""
    algebra = search.algebra
    groups = [algebra.field.monomial(key) for key, _ in algebra.grouped(p, algebra.among(p, "exp"))]
    exponents = (search.read(fn.log(algebra.term(a / b))) for a, b in permutations(groups, 2) if len(groups) == 2)
    return [fn.exp(algebra.factored(each)) for each in exponents]


def _facts(search: ScalarSearch, instances: Iterable[Instance]) -> Iterator[Fact]:
    for each in instances:
        with suppress(ZeroDivisionError):
            yield from (fact for fact in search.by_rule(*each) if fact.value != 0)


def by_bounds(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Puts a tangent, a chord, or its value at a bound in place of a call."""
    if sum(is_choice(each) for each in scalar_parts(search.algebra.term(p))) > _MOST_CHOICES:
        return iter(())
    joined = _logarithms(search, p)
    alike = (*_calls(search, p), *_exponentials(search, p), *([fn.log(joined[0])] if joined else []))
    calls = {
        (x.operation, *map(search.read, x.operands)): x for x in reversed(alike) if not is_call(x, "when")
    }.values()
    facts = [x for call in calls for x in _facts(search, _instances(search, call, sign))]
    return by_facts(search, p, sign, facts)


def by_logarithms(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Compares two multiples of exponentials by their logarithms, or two sums of logarithms by their arguments."""
    algebra, strictly = search.algebra, "strictly-" if sign == "<" else ""
    groups, instances = algebra.grouped(p, algebra.among(p, "exp")), list[Instance]()
    for (_, a), (_, b) in permutations(groups) if len(groups) == 2 else ():
        if algebra.may_hold(-a, "<") and algebra.may_hold(b, "<"):
            own = search.asked.get(p)
            products = own and all(
                len(algebra.grouped(x, algebra.among(x, "exp"))) == 1 and x != 0 and algebra.may_hold(x, "<")
                for x in map(search.read, sides_of(own))
            )
            pair = sides_of(own) if own and products else map(algebra.factored, (-a, b))
            instances.append((f"{strictly}from-logarithms", *pair))
    if (joined := _logarithms(search, p)) and (
        not unknowns(algebra.term(joined[1])) or any(is_call(x, "exp") for x in scalar_parts(joined[0]))
    ):
        other = algebra.factored(search.read(fn.exp(algebra.term(-joined[1]))))
        instances += [(f"log-is-{strictly}monotone", *pair) for pair in permutations((other, joined[0]))]
    for fact in _facts(search, instances):
        yield search.combination(p, sign, [(algebra.reduced(p / fact.value), fact)], 2 * OBVIOUS)


def learn_consequences(search: ScalarSearch, hypotheses: list[Proposition]) -> None:
    """Adds the consequences of facts that are free of their minima, roundings, roots, exponentials and logarithms."""
    algebra = search.algebra
    for call in [each for each in search.calls if each.operation in ("floor", "ceil", "pos")]:
        for fact in search.by_rule(_OF_OPERANDS[call.operation][0], *call.operands):
            for each in fact.premises(0) or ():
                search.learn(each)
        for end in _range(search, call) if call.operation != "pos" else ():
            wider = [Proposition(Number(end.value - 1), "<", call), Proposition(call, "<", Number(end.value + 1))]
            for each in filter(None, (search.prove(each, 2) for each in wider)):
                search.learn(each)
    for own in hypotheses:
        calls = [each for each in scalar_parts(*sides_of(own)) if not is_rational(each)]
        if not calls or is_integrality(own) or (own.left == ZERO and is_call(own.right, "abs")):
            continue
        for call in (each for each in calls if each.operation in ("min", "max", "abs", "pos", "ceil", "floor")):
            for new in (*call.operands, *([-call.operands[0]] if call.operation == "abs" else [])):
                left, right = (with_scalar_replaced(each, call, new) for each in sides_of(own))
                weaker = Proposition(left, own.sign, right)
                if own.sign != "==" and (found := search.prove(weaker, 2)):
                    search.learn(found)
                    hypotheses.append(weaker)
        p = search.read(slack(own)).top
        below, above = map(algebra.term, algebra.by_sign(p if algebra.may_hold(p) else -p))
        instances: dict[str, Instance] = {
            "root": ("power-is-monotone", below, Number(2), above),
            "exp": ("log-is-monotone", below, above),
        }
        search.facts += _facts(search, [each for kind, each in instances.items() if algebra.among(p, kind)])
        if is_call(own.left, "log") or is_call(own.right, "log"):
            search.facts += _facts(search, [("exp-is-monotone", own.left, own.right)])
