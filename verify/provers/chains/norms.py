"""Upper bounds on a norm in terms of what a statement mentions, from its hypotheses and the form of the operand."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, stated
from lemmalab.theory.rules.table import Rule, rules
from lemmalab.verify.provers import matching
from lemmalab.verify.provers.chains.bounds import Bound, bounds_by_parts, solved_for_left, summands
from lemmalab.verify.provers.chains.combinations import is_bilinear
from lemmalab.verify.provers.chains.entries import entry_bounds
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, Prover
from lemmalab.verify.provers.scalars.samples import ScalarSamples, is_elementary, unknowns
from lemmalab.verify.provers.squares.polynomials import product, total

MEASURES = ("norm", "frobenius", "nuclear", "norm_one", "norm_infinity", "abs", "spectral_radius")
_FEWEST_POINTS = 40
_MOST_BOUNDS = 3  # that are kept for one norm


def is_measure(term: Term) -> bool:
    """Whether it is a norm, an absolute value or a spectral radius."""
    return isinstance(term, Call) and term.operation in MEASURES


def measures(*terms: Term) -> list[Term]:
    """Returns the outermost norms, absolute values and spectral radii in scalar formulas."""
    inner = ([x] if is_measure(x) else measures(*x.operands) if is_elementary(x) else [] for x in terms)
    return list(dict.fromkeys(each for own in inner for each in own))


def is_scalar_abs(norm: Term) -> bool:
    """Whether it is the absolute value of a formula in scalar variables."""
    return is_call(norm, "abs") and all(isinstance(each, Symbol | Size) for each in unknowns(norm))


@cache
def _patterns(operation: str) -> list[tuple[Rule, int, Proposition]]:
    """The claims of the rules marked `chain` that bound this measure, each with its position."""
    marked = (each for each in rules().values() if each.entry.get("chain"))
    links = ((rule, i, stated(link)) for rule in marked for i, link in enumerate(rule.statement.claim))
    return [each for each in links if is_call(each[2].left, operation)]


def _binary(term: Term) -> Term:
    """A sum or a multiple with two operands, and the scalar first, as the rules write them."""
    if is_call(term, "divide"):
        return term if term.operands[0] == Number(1) else Call("times", 1 / term.operands[1], term.operands[0])
    if not is_call(term, "add") and not is_call(term, "times"):
        return term
    *first, last = sorted(term.operands, key=lambda each: len(each.shape))
    return Call(term.operation, first[0] if len(first) == 1 else Call(term.operation, *first), last)


def difference(first: Term, second: Term) -> Term:
    """The first less the second, without the summands that they share."""
    own, other = Counter(summands(first)), Counter(summands(second))
    negated = (each for part in (other - own).elements() for each in summands(part, negated=True))
    return total([*(own - other).elements(), *negated], first)


class Norms:
    """The bounds for one goal. `points` has values of the statement's scalars.

    `factor` may give further bounds on the difference of the arguments of a Lipschitz map.
    """

    def __init__(self, prover: Prover, goal: Proposition) -> None:
        self._prover, self.goal, self._targets = prover, goal, list[Term]()
        self._facts = [x for known, x in prover.known.items() if not known.left.shape and known != goal]
        known = [each.conclusion for each in self._facts if not is_call(each.conclusion.left, "holds")]
        self.parts = list(evaluated_parts(*sides_of(goal, *prover.known), through=matching.ENTERED))
        self.stated = [x for x in measures(*sides_of(goal, *known)) if not is_call(x.operands[0], "det")]
        sizes = (normal(Size(size)) for part in self.parts for size in part.shape)
        self.letters = unknowns(*sides_of(goal, *known), *sizes, *(x for x in self.parts if not x.shape))
        # Traces and eigenvalues in a bound are usually positive, so they are taken to be unless the hypotheses object.
        usual = [x for x in self.letters if isinstance(x, Call) and x.operation not in ("min_entry", "max_entry")]
        for signed in (usual, filter(is_measure, usual)):
            with np.errstate(all="ignore"):
                signs = [Proposition(Number(0), "<=", each) for each in signed]
                self.points = ScalarSamples([*signs, *known], self.letters, prover.budget)
            if self.points.count > _FEWEST_POINTS:
                break
        self.factor: Callable[[Term], Sequence[Bound]] = lambda norm: ()
        self._found, self._cited = dict[Term, list[Bound]](), cache(self._cite)

    def aim_at(self, targets: list[Term]) -> None:
        """Sets the norms of the goal that are to be bounded, and so are no bounds themselves."""
        self._targets, self._found = targets, {}

    def values(self, term: Term, moved: Any = None) -> Any:
        """Evaluates a scalar at the sample points. It is NaN if it holds a norm that the statement does not."""
        with np.errstate(all="ignore"):
            return self.points.of(term, moved) * np.ones(self.points.count)

    def of(self, norm: Term) -> list[Bound]:
        """Returns a few upper bounds on the norm. One that is nowhere better than an earlier one is dropped."""
        if norm in self._found:
            return self._found[norm]
        found = self._found[norm] = []
        if is_call(norm, "abs") and not is_bilinear(norm.operands[0]) and norm not in self._targets:
            found += map(Bound.of, self._prover.apply("size-of-nonnegative", CHEAP, a=norm.operands[0]))
        assumed = list(self._assumed(norm))
        is_free = not assumed and not found and (norm in self.stated or is_scalar_abs(norm))
        if norm not in self._targets and (is_free or norm in measures(*sides_of(self.goal))):
            found.append(Bound(norm, norm))
        candidates = [(each, False) for each in assumed]
        if not is_scalar_abs(norm):
            candidates += [*self.by_rules(norm), *((each, False) for each in self._by_search(norm))]
        for bound, is_lipschitz in candidates:

            def leaf(part: Term, more: bool = is_lipschitz) -> Sequence[Bound] | None:
                if part == norm or not is_measure(part):
                    return [Bound(norm, norm)] if part == norm else None
                if more and [part] == self._targets:  # as for the fixed point of a contraction
                    return [Bound(part, part)]
                return [*self.of(part), *(self.factor(part) if more and part not in self.stated else ())]

            for whole in (
                solved_for_left(self._prover, bound.then(each))
                for each in bounds_by_parts(self._prover, bound.right, leaf)
            ):
                if whole and norm not in measures(whole.right) and self._is_new(whole, found, bound in assumed):
                    found.append(whole)
        found[_MOST_BOUNDS:] = []
        return found

    def _is_new(self, bound: Bound, found: Sequence[Bound], is_assumed: bool) -> bool:
        own = self.values(bound.right)
        worse = (own >= self.values(each.right) * (1 - 1e-9) for each in found if each.gaps or not is_assumed)
        return bool(np.isfinite(own).mean() > 0.5) and not any((each | ~np.isfinite(own)).all() for each in worse)

    def _assumed(self, norm: Term) -> Iterator[Bound]:
        """Yields bounds from hypotheses, and from norms in the statement of the same operand up to order and sign."""
        for fact in self._facts:
            known = fact.conclusion
            if known.left == norm:
                yield Bound.of(fact)
            elif known.sign == "==" and known.right == norm:
                yield Bound(norm, known.left, (-Bound.of(fact).gaps[0],), (fact,))
            elif is_call(known.left, "max") and norm in known.left.operands:
                below = self._prover.prove(Proposition(norm, "<=", known.left), CHEAP)
                yield from [Bound.of(below).then(Bound.of(fact))] if below else ()
        own = Counter(summands(norm.operands[0]))
        for other in (each for each in self.stated if each.operation == norm.operation and each != norm):
            if own == Counter(summands(other.operands[0])):
                yield Bound(norm, other)
            elif own == Counter(summands(other.operands[0], negated=True)):
                negated = Call(norm.operation, -other.operands[0])
                yield from (replace(x, left=norm) for x, _ in self.by_rules(negated) if x.right == other)

    def _cite(self, rule: Rule, position: int, values: tuple[tuple[str, Term], ...]) -> Bound | None:
        found = next(self._prover.conclusions(rule.name, EVIDENT, (), dict(values), position), None)
        return Bound.of(found) if found else None

    def by_rules(self, norm: Term, wanted: Callable[[Term], bool] | None = None) -> Iterator[tuple[Bound, bool]]:
        """Yields the bound from each rule that fits the norm, and whether that is a Lipschitz bound.

        A rule that fits any operand is taken only if the other norms and traces in it are `wanted`, or else stated.
        """
        (inner,), wanted = norm.operands, wanted or self.letters.__contains__
        whole = Call(norm.operation, _binary(inner))
        for rule, position, link in _patterns(norm.operation):
            self._prover.budget.spend(4)
            if (values := matching.matched(link.left, whole, {})) is None:
                continue
            (pattern,) = link.left.operands
            if isinstance(pattern, Symbol) or (is_call(pattern, "transpose") and not is_call(inner, "transpose")):
                others = [x for x in unknowns(link.right) if isinstance(x, Call)]
                if len({*pattern.shape}) < len({*inner.shape}) or not all(
                    wanted(x.with_operands([values[each.name] for each in x.operands])) for x in others
                ):
                    continue
            is_lipschitz = is_call(pattern, "add") and not isinstance(pattern.operands[0], Symbol)
            for full in matching.from_hypotheses(rule, values, self._prover.known):
                if found := self._cited(rule, position, tuple(full.items())):
                    yield replace(found, left=norm), is_lipschitz

    def _by_search(self, norm: Term) -> Iterator[Bound]:
        """Yields bounds from rules with a variable that matching the norm does not fix, such as Neumann's series."""
        (inner,), attempts = norm.operands, list[tuple[str, dict[str, Term]]]()
        if is_call(inner, "inverse"):
            (S,) = inner.operands
            attempts += [
                ("norm-of-definite-inverse", {"S": S, "b": b}) for b in self.floors(S) if is_call(norm, "norm")
            ]
            for A in (Identity(S.shape[0]), *(x.operands[0] for x in self.parts if is_call(x, "inverse"))):
                if A.shape == S.shape and A != S and self.of(Call(norm.operation, M := difference(A, S))):
                    if isinstance(A, Identity):
                        attempts.append(("neumann", {"S": S, "M": M}))
                    else:
                        attempts.append(("perturbed-inverse", {"S": S, "M": M, "A": A}))
        elif len(inner.shape) == 1:
            lows, highs = entry_bounds(self._prover, inner, ())
            attempts += [("norm-from-entries", {"x": inner, "b": b}) for b in highs if lows]
        for name, values in attempts:
            yield from (Bound.of(x) for x in self._prover.apply(name, CHEAP, **values) if x.conclusion.left == norm)

    def floors(self, S: Term, depth: int = 3) -> list[Term]:
        """Returns candidates for a scalar b such that b I << S."""
        if isinstance(S, Identity) or not depth:
            return [Number(1)] if depth else []
        found: list[Term] = [x for x in self._named if x in (fn.lambda_min(S), Call("sigma_min", S))]
        below = [x.left for x in self._prover.known if x.sign == "<<" and x.right == S and not isinstance(x.left, Zero)]
        below += [S.operands[2 if S.operation == "dare" else 1]] if is_call(S, "dlyap", "dare") else []
        found += [b for X in below for b in self.floors(X, depth - 1)]
        if is_call(scaled := _binary(S), "times"):
            found += [product([scaled.operands[0], b]) for b in self.floors(scaled.operands[1], depth)]
        elif is_call(S, "add"):
            each = [self.floors(part, depth) for part in S.operands]
            found += [total([own[0] for own in each if own], Number(0))] if sum(map(bool, each)) > 1 else []
            found += [b for own in each for b in own]
        for norm in (x for x in self.stated if is_call(x, "norm") and x.operands[0].shape == S.shape and depth > 2):
            for near in (difference(S, norm.operands[0]), difference(S, -norm.operands[0])):
                if len(summands(near)) < len(summands(S)) + len(summands(norm.operands[0])) - 1:
                    found += [b - x.right for b in self.floors(near, depth - 1) for x in self.of(norm)]
        return list(dict.fromkeys(found))

    @cached_property
    def _named(self) -> list[Term]:
        """The parts of the goal, and of the hypotheses that say more than a sign."""
        telling = (each for each in self._prover.known if each.left != Number(0))
        return list(subterms(*sides_of(self.goal, *telling)))
