"""Expands sums and expectations by linearity into those of monomials, and puts in the moments of the laws."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from lemmalab.theory.algebra.words import Word
from lemmalab.theory.checkers.theorem import Rejected, checking
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.chance import FINITE_LAWS, expectation
from lemmalab.theory.core.generators import Loop, bound_by, generator
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction import moments
from lemmalab.theory.deduction.indices import ONE, affine
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.relations import over
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.theory.deduction.sums import is_ordered, split, summed
from lemmalab.verify.provers.passes import any_pass, is_closed, parts_of
from lemmalab.verify.provers.prover import CHEAP, Prover
from lemmalab.verify.provers.ranges import in_range
from lemmalab.verify.provers.squares.polynomials import Key, Ring, product, total

Rounds = list[tuple[Proposition, Sequence[Inference]]]  # each proposition, with the equations that lead to the next


class Rewriter(Protocol):
    """The part of `unfolding.Unfolder` that rewrites the formula under a sum or an expectation."""

    prover: Prover

    def inside(self, prover: Prover, *terms: Term) -> Rewriter: ...
    def chain(self, proposition: Proposition) -> tuple[Rounds, Proposition]: ...
    def back(self, rounds: Rounds, proof: Inference | None) -> Inference | None: ...


def _valid_parameters(prover: Prover, draws: Sequence[Term]) -> list[Inference] | None:
    """Proves that the laws of these draws have valid parameters."""
    needed = [each for draw in draws for each in moments.law_conditions(draw)]
    sizes = [Size(x.left.shape[0]) for x in needed if len(x.left.shape) == 1 and is_call(x.right, "divide")]
    uniform = {x.conclusion: x for n in sizes for x in prover.apply("uniform-weights", CHEAP, n=n)}
    others = prover.prove_all((each for each in needed if each not in uniform), CHEAP)
    return None if others is None else [*uniform.values(), *others]


def support_of(prover: Prover, draw: Term) -> list[Inference]:
    """Returns the facts that hold at each outcome of a draw, or none if the formula is no draw."""
    if not moments.support(draw) or (valid := _valid_parameters(prover, [draw])) is None:
        return []
    steps = (Inference("support", each, (*valid,), (draw,)) for each in moments.support(draw))
    return list(filter(None, map(prover.infer, steps)))


def _norm_equations(prover: Prover, term: Term) -> list[Inference]:
    """Returns |x|^2 = x'x for each vector norm in the formula, and the equations that its draws always meet."""
    supports = (each for part in evaluated_parts(term) for each in support_of(prover, part))
    vectors = (x.operands[0] for x in evaluated_parts(term) if is_call(x, "norm") and len(x.operands[0].shape) == 1)
    norms = (each for x in vectors for each in prover.apply("euclidean-norm", CHEAP, x=x))
    return [*norms, *(each for each in supports if each.conclusion.sign == "==")]


def _rearranged(rewriter: Rewriter, term: Term, arranged: Callable[[Term], Term]) -> tuple[Term, Inference | None]:
    """Rewrites the formula and applies `arranged`. Returns the result, with a proof of equality if it differs."""
    rounds, last = rewriter.chain(Proposition(term, "==", Zero(*term.shape) if term.shape else Number(0)))
    new = normal(arranged(last.left))
    if new == term:
        return new, None
    rounds = [(Proposition(each.left, "==", new), equations) for each, equations in rounds]
    prover = rewriter.prover
    found = prover.identity(last.left, new)
    return new, rewriter.back(rounds, found or prover.identity(last.left, new, _norm_equations(prover, last.left)))


def termwise(
    prover: Prover, loops: Sequence[Loop], each: Inference, *, linear: tuple[bool, bool], word: str = "sum"
) -> Inference | None:
    """Sums a comparison over the loops. `linear` says for each side whether its sum is expanded by linearity."""
    ordered = in_range(prover, is_ordered(loops[0])) if [x.kind for x in loops] == ["for"] and any(linear) else None
    left, right = (
        summed(loops, side, ordered=bool(ordered)) if apart else normal(over(word, loops, side))
        for side, apart in zip((each.conclusion.left, each.conclusion.right), linear, strict=True)
    )
    new, premises = Proposition(left, each.conclusion.sign, right), (each, *([ordered] if ordered else []))
    return prover.infer(Inference("termwise", new, premises, (generator(loops, Number(0)),), word))


class Averages:
    """Equations for the sums and expectations of one goal. They share one ring, so each monomial has one spelling."""

    def __init__(self, prover: Prover) -> None:
        self._ring = Ring((), prover.budget)

    def _monomials(self, term: Term) -> Iterator[tuple[Term, Key]]:
        """Yields the formula's terms, each as a coefficient (a number, or one over a denominator) and a key."""
        for part in term.operands if is_call(term, "add") else [term]:
            poly, denominator = self._ring.of(part)
            below = None if denominator == 1 else self._ring.scalar_term(denominator)
            yield from ((Number(x) if below is None else Number(x) / below, key) for key, x in poly.items())

    def _factors(self, key: Key, like: Term) -> list[Term]:
        ring, (word, cycles, monomial) = self._ring, key
        return [*ring.powers(monomial), *map(ring.cycle_term, cycles), *ring.array_factor(word, like)]

    def _expanded(self, term: Term, varies: Callable[[Term], bool]) -> Term:
        parts = []
        for factor, key in self._monomials(term):
            factors = [factor.operands[0], 1 / factor.operands[1]] if factor.operands else [factor]
            factors += self._factors(key, term)
            if key[0] and varies(factors[-1]):
                factors[-1] = self._with_fixed_ends(key[0], varies)
            moving = [each for each in factors if varies(each)]
            if varies is moments.is_random and len(moving) == 1 and is_call(moving[0], "dot"):
                moving = [self._as_trace(next(x for x in key[1] if self._ring.cycle_term(x) == moving[0]))]
            parts.append(product([*(each for each in factors if not varies(each)), product(moving)]))
        return total(parts, term)

    def _with_fixed_ends(self, word: Word, varies: Callable[[Term], bool]) -> Term:
        """The product, bracketed so that the matrices at either end that do not vary come out by linearity."""
        letters = [self._ring.letters[each].term for each in word]
        inner = [i for i, each in enumerate(letters) if varies(each) or len(each.shape) == 1]
        return self._between(word, inner[0], inner[-1], self._ring.word_term(word[inner[0] : inner[-1] + 1]))

    def _between(self, word: Word, first: int, last: int, middle: Term) -> Term:
        """The product, with a formula in place of the letters from the first to the last."""
        middle = self._ring.word_term(word[:first]) @ middle if first else middle
        return middle @ self._ring.word_term(word[last + 1 :]) if word[last + 1 :] else middle

    def _as_trace(self, cycle: Word) -> Term:
        """x'M y as trace(M y x'), so that a fixed M comes out of an expectation."""
        x, M, y = self._ring.bilinear_form(cycle)
        if moments.is_random(M) or not (moments.is_random(x) and moments.is_random(y)):
            return self._ring.cycle_term(cycle)
        if y != x and str(x) < str(y):
            x, M, y = y, M.T, x
        return fn.trace(fn.outer(y, x) if isinstance(normal(M), Identity) else M @ fn.outer(y, x))

    def of_sum(self, whole: Term, outer: Rewriter) -> Inference | None:
        """Returns an equation for the sum: its expansion by linearity, or else a shift of the index from t + 1 to t."""
        prover = outer.prover
        if whole.operation != "sum_of":
            return None
        inner, loops, element = any_pass(prover, whole.operands[0])
        variables = bound_by(loops)

        def expanded(term: Term) -> Term:
            return self._expanded(term, lambda part: not free_symbols(part).isdisjoint(variables))

        new, equal = _rearranged(outer.inside(inner, element), element, expanded)
        if new == element and summed(loops, new, ordered=True) != whole:
            equal = inner.identity(new, new)
        found = equal and termwise(prover, loops, equal, linear=(False, True))
        if found and found.conclusion.right != whole and found.conclusion.left == whole:
            return found
        indices = [x for part in parts_of(element) if is_call(part, "member") for x in part.operands[1:]]
        offsets = [affine(x).get(ONE, 0) for x in indices if affine(x).get(variables[0]) == 1 and is_closed(x)]
        needed, equation = split(whole, "shift")
        if min(offsets, default=0) > 0 and (premise := in_range(prover, needed)):
            return prover.infer(Inference("splitting", equation, (premise,), data="shift"))
        return None

    def of_expectation(self, whole: Term, rewriter: Rewriter) -> Inference | None:
        """Returns an equation that expands the expectation by linearity, after integrating out one draw if it can."""
        prover, chosen = rewriter.prover, list[Term]()

        def arranged(term: Term) -> Term:
            for draw in (each for each in parts_of(term) if moments.law_of(each)[0] and is_closed(each)):
                with suppress(Rejected):
                    moments.require_draw(draw, prover.sequent)
                    finite = moments.law_of(draw)[0] in FINITE_LAWS
                    new = normal(term if finite else self._by_degree(term, draw))
                    with checking():
                        moments.integrated(new, draw)
                    chosen.append(draw)
                    return new
            return self._expanded(term, moments.is_random)

        if not moments.has_moments(whole.body):
            return None
        new, equal = _rearranged(rewriter, whole.body, arranged)
        valid = _valid_parameters(prover, chosen)
        if (equal is None and new != whole.body) or valid is None or not moments.has_moments(new):
            return None
        premises = (equal, *valid) if equal else (*valid,)
        value = normal(moments.averaged(normal(moments.integrated(new, *chosen)) if chosen else new))
        step = Inference("averaging", Proposition(whole, "==", value), premises, tuple(chosen), equal is None)
        return None if value == expectation(whole.body) else prover.infer(step)

    def _by_degree(self, term: Term, draw: Term) -> Term:
        """Expands the formula in the centred draw, into monomials whose means a continuous law gives."""
        (mean, centred), c = moments.centred(draw), Symbol("#centred", "c", "", draw.shape)
        shifted = moments.with_value(term, draw, c if is_zero(mean) else Call("add", mean, c))
        if moments.may_depend_on(shifted, draw):
            raise Rejected("a sequence depends on the draw")
        parts, square = [], next((each.right for each in moments.support(draw) if each.sign == "=="), None)
        for factor, key in self._monomials(shifted):
            factors = self._contracted(key, c, term, square) if c.shape else self._factors(key, term)
            parts.append(product([factor, *(c**1 if each == c and not c.shape else each for each in factors)]))
        return substitute(total(parts, term), {c: centred})

    def _contracted(self, key: Key, c: Symbol, like: Term, square: Term | None) -> list[Term]:
        """The factors of a monomial, with all c gathered in c, in c c', or in either times c'M c.

        The law may fix the `square` c'c.
        """
        ring, (word, cycles, monomial) = self._ring, key
        factors, linear, forms = ring.powers(monomial), list[Term](), list[Term]()
        for cycle in cycles:
            if all(ring.letters[each].term != c for each in cycle):
                factors.append(ring.cycle_term(cycle))
                continue
            x, M, y = self._ring.bilinear_form(cycle)
            if x == y and isinstance(M, Identity) and square is not None:
                factors.append(square)
                continue
            if x == y:
                forms.append(M)
            else:
                linear.append(M @ y if x == c else M.T @ x)

        def core(base: Term) -> Term:
            rest = [*forms, *(fn.outer(a, b) for a, b in zip(linear[::2], linear[1::2], strict=False))]
            if len(linear) % 2 or rest[1:]:
                raise Rejected("no law gives this moment")
            return Call("times", c @ (rest[0] @ c), base) if rest else base

        def vector() -> Term:
            if len(linear) % 2 == 0:
                return core(c)
            a = linear.pop()
            return core(fn.outer(c, c)) @ a

        array, places = ring.array_factor(word, like), [i for i, x in enumerate(word) if ring.letters[x].term == c]
        if len(places) == 1:
            return [*factors, substitute(array[0], {c: vector()})]
        if places:
            return [*factors, self._between(word, places[0], places[1], core(fn.outer(c, c)))]
        if len(linear) % 2:
            a = linear.pop()
            factors.append(a @ core(c))
        elif linear or forms:
            M = forms.pop() if forms else fn.outer(linear.pop(), linear.pop())
            factors.append(fn.trace(M @ core(fn.outer(c, c))))
        return [*factors, *array]
