"""The move that compares a function of one unknown with its value at a point, by the sign of its derivative."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count, pairwise
from typing import Any

import numpy as np

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.algebra.scalars import Function
from lemmalab.theory.algebra.signs import POSITIVE
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.core.traversal import mentioned
from lemmalab.theory.deduction.derivatives import check_growth, moved, smoothness
from lemmalab.theory.deduction.indices import POINT, is_local, own_latex
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import all_proved
from lemmalab.verify.provers.scalars.bounds import known_bounds
from lemmalab.verify.provers.scalars.elimination import OBVIOUS, case_split, root_in
from lemmalab.verify.provers.scalars.polynomials import ONE, ZERO
from lemmalab.verify.provers.scalars.samples import unknowns
from lemmalab.verify.provers.scalars.search import Fact, Move, ScalarSearch
from lemmalab.verify.provers.squares.polynomials import total

_MOST_DERIVATIVES, _MOST_MOVES = 4, 3
_TRANSCENDENTAL = ("exp", "log", "power", "sin", "cos", "atan")
_INVERSES: Mapping[str, Callable[[Term], Term]] = {"exp": fn.log, "log": fn.exp, "sqrt": lambda root: root**2}


def _by_powers(search: ScalarSearch, value: Function, atoms: list[int]) -> Term:
    """The value as a sum over the powers of some atoms, each with its own denominator."""
    return total([search.algebra.factored(part) for _, part in reversed(search.algebra.grouped(value, atoms))], ZERO)


def _critical_points(search: ScalarSearch, slope: Function, x: Term) -> Iterator[Term]:
    """The zeros of those factors of a derivative that are linear in x, or in its root, exponential or logarithm."""
    algebra = search.algebra
    for factor in (each for each, power in search.oriented(slope)[1] if power > 0):
        for atom in factor.degrees():
            term, value = algebra.atom_term(atom), root_in(search, factor, atom)
            if value is not None and x not in unknowns(point := algebra.factored(value)):
                if term == x:
                    yield point
                elif term.operands == (x,) and term.operation in _INVERSES:
                    yield _INVERSES[term.operation](point)


def _seems_to_grow(search: ScalarSearch, function: Term, s: Symbol, a: Term, x: Term) -> bool:
    start, end = search.samples.of(a), search.samples.of(x)
    values = [search.samples.of(function, {s: start + share * (end - start)}) for share in (0, 0.01, 0.2, 0.6, 0.95, 1)]
    falls = any(np.any(early - late > 1e-8 * (1 + abs(late))) for early, late in pairwise(values))
    return not falls and search.samples.defines(moved(function, s, a)) and bool(np.all(values[0] > -1e-8))


def _monotonicity(search: ScalarSearch, f: Term, x: Term, a: Term, s: Symbol, sign: Any) -> Fact | None:
    """Returns the fact that f is at least its value at x = a, or None if x may lie on either side of a."""
    orders = [Proposition(a, sign, x), Proposition(x, sign, a)]
    if not (order := next(filter(search.may_hold, orders), None)):
        return None
    conclusion, function = Proposition(moved(f, x, a), sign, f), moved(f, x, s)

    def premises(depth: float) -> list[Inference] | None:
        if not (ordered := search.prove(order, depth + 1)):
            return None
        inner = search.assuming(Proposition(order.left, "<", s), Proposition(s, "<", order.right))
        smooth = all_proved(inner.condition(each) for each in dict.fromkeys(smoothness(function, s)))
        raw = differential(function, {s: Number(1)})
        value = inner.read(raw)
        atoms = [each for each in value.degrees() if is_transcendental(inner, each, s)]
        for slope in (_by_powers(inner, value, atoms), raw) if smooth is not None else ():
            goal = Proposition(ZERO, sign, slope) if order.left == a else Proposition(slope, sign, ZERO)
            if not (found := inner.prove(goal, depth)):
                return None
            for signs in ((), inner.signs):
                inside = (found, *dict.fromkeys((*signs, *(smooth or ()))))
                step = Inference("derivative", conclusion, (ordered, *inside), (f, x, a, s), len(inside))
                with suppress(Rejected):
                    discharged = check_growth(step, search.prover.budget)
                    done = search.defined(step, discharged)
                    return [done] if done else None
        return None

    return Fact(search.read(slack(conclusion)), sign, slack(conclusion), premises)


def is_transcendental(search: ScalarSearch, atom: int, x: Term) -> bool:
    """Whether the atom is a function of x that is not algebraic."""
    return search.algebra.kind(atom) in _TRANSCENDENTAL and x in unknowns(search.algebra.atom_term(atom))


def _factorisations(search: ScalarSearch, p: Function, letter: Term) -> Iterator[tuple[Function, Term, Term]]:
    """Ways to write p as a positive weight times a formula f in x, which is the unknown or its reciprocal."""
    algebra = search.algebra
    atoms = [each for each in p.degrees() if is_transcendental(search, each, letter)]
    logs = [each for each in atoms if algebra.kind(each) == "log"]
    weights = [p.coefficient(each) for each in logs[:1]] + [p**0]
    weights += [algebra.field.monomial(key) for key, _ in algebra.grouped(p, atoms) if key and not logs]
    weights += [part for key, part in algebra.grouped(p, atoms) if key and not logs]
    for weight in dict.fromkeys(x * side for x in weights for side in (1, -1)) if atoms else ():
        if algebra.may_hold(weight) and not (weight.number and abs(weight.number) != 1 and weight != weights[0]):
            f = _by_powers(search, algebra.reduced(p / weight), atoms)
            yield weight, f, letter
            if algebra.evident(search.read(letter)) == POSITIVE:
                value = algebra.of(moved(f, letter, 1 / letter))
                own = [each for each in value.degrees() if is_transcendental(search, each, letter)]
                yield weight, moved(_by_powers(search, value, own), letter, 1 / letter), 1 / letter


def by_derivative(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Compares p with its value at a bound on an unknown or at a critical point, by cases on the side if need be."""
    taken = {x.name for side in sides_of(*search.prover.known) for x in mentioned(side) if is_local(x, POINT)}
    taken |= {x.name for x in mentioned(search.algebra.term(p)) if is_local(x, POINT)}
    if len(taken) >= _MOST_DERIVATIVES:
        return
    name = next(name for number in count(1) if (name := f"{POINT}{number}") not in taken)
    s, moves = Symbol(name, own_latex(name), ""), list[tuple[int, Move]]()
    for letter in unknowns(search.algebra.term(p))[:5]:
        for weight, f, x in _factorisations(search, p, letter):
            if any(not left for left, _ in moves):  # a derivative that is algebraic is as good as any
                break
            with suppress(ZeroDivisionError, Rejected):
                function = moved(f, x, s)
                list(smoothness(function, s))
                slope = search.read(moved(differential(function, {s: ONE}), s, x))
                critical = list(_critical_points(search, slope, x))
                points = [*critical, *known_bounds(search, x), ZERO, ONE] if x == letter else [ZERO]
                left = sum(is_transcendental(search, each, letter) for each in slope.top.degrees())
                for a in (each for each in dict.fromkeys(points) if _seems_to_grow(search, function, s, each, x)):
                    facts = [_monotonicity(search, f, x, a, s, own) for own in dict.fromkeys((sign, "<="))]
                    found = [search.combination(p, sign, [(weight, each)]) for each in facts if each]
                    moves += [(left, each) for each in found or [case_split(search, p, sign, x, a, cost=OBVIOUS)]]
                    break
                else:  # it may grow from both ends towards a maximum
                    inner = [
                        a
                        for a in critical
                        if not any(search.may_hold(Proposition(u, "<=", v)) for u, v in ((a, x), (x, a)))
                    ]
                    moves += [(1, case_split(search, p, sign, x, a)) for a in inner[:1] if not left]
    yield from (move for _, move in sorted(moves, key=lambda each: each[0])[:_MOST_MOVES])
