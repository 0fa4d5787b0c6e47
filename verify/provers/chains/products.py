"""The search for a chain: X = Y1 Y2 + Y3 Y4, so |X| <= |Y1| |Y2| + |Y3| |Y4|.

Each factor has a bound in the statement's scalars. At random values of those, a linear program finds a combination of
products whose bound is within what the goal allows. X may be a factor itself, and x <= a + b x is then solved for x.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations_with_replacement, islice, permutations
from math import comb
from typing import Any, NamedTuple

import numpy as np

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.chains.bounds import Bound, added, bounds_by_parts, multiplied, solved_for_left
from lemmalab.verify.provers.chains.combinations import Combinations, Weights, multipliers
from lemmalab.verify.provers.chains.entries import entry_bounds, usable_equations
from lemmalab.verify.provers.chains.norms import Norms, is_measure, is_scalar_abs, measures
from lemmalab.verify.provers.prover import CHEAP, Prover

_INDUCED = {"norm": "norm", "norm_one": "norm_infinity", "norm_infinity": "norm_one"}  # each with its dual
_SCHATTEN = ("norm", "frobenius", "nuclear")  # in a product, their positions add up
_ARITHMETIC = ("add", "negate", "times", "divide", "matmul", "transpose")
_RING = (*_ARITHMETIC, "outer", "inverse", "dlyap", "dare", "lyap")
_POINTS, _MOST_PRODUCTS, _MOST_CHOICES = 32, 1500, 150_000


class _NoRule(Exception):
    """No rule splits a norm into its parts, as where a scalar factor may be undefined."""


class Factor(NamedTuple):
    """An array, or its transpose, in one norm. `bound` is about the array itself."""

    term: Term
    kind: str
    bound: Bound


class Column(NamedTuple):
    """A column of the linear program: a product, with the ratio of its bound to the limit at each point."""

    scalars: tuple[Bound, ...]
    factors: tuple[Factor, ...]
    size: Any

    @property
    def product(self) -> tuple[Term, ...]:
        return (*(each.left.operands[0] for each in self.scalars), *(each.term for each in self.factors))


def _product_norm(left: Factor, kind: str, shape: Shape) -> tuple[str, Shape] | None:
    """Returns the norm and the shape of left @ X that submultiplicativity bounds, for X of this norm and shape."""
    own = left.term.shape
    if not shape or own[-1] != shape[0] or len(own) < len(shape):
        return None
    if len(own) == 1:
        return ("abs", ()) if _INDUCED[left.kind] == kind else None
    if len(shape) == 2 and left.kind in _SCHATTEN and kind in _SCHATTEN:
        position = _SCHATTEN.index(left.kind) + _SCHATTEN.index(kind)
        return (_SCHATTEN[position], (own[0], shape[1])) if position < len(_SCHATTEN) else None
    return (kind, (own[0], *shape[1:])) if left.kind == kind else None


class Chain:
    """The search for a bound on one norm that is at each point at most the `limit`; with none, for a small bound."""

    def __init__(self, prover: Prover, norms: Norms, norm: Term, limit: Any = None) -> None:
        self._prover, self._norms, self._norm, self._is_limited = prover, norms, norm, limit is not None
        (self._target,) = norm.operands
        limit = np.ones(norms.points.count) if limit is None else limit
        self._points = np.flatnonzero(np.isfinite(limit) & (limit > 1e-9))[:_POINTS]
        self._limit, equations = limit[self._points], usable_equations(prover, norms.parts)
        arrays = list(dict.fromkeys(self._arrays([slack(each.conclusion) for each in equations])))
        kinds = [(x, kind) for x in arrays for kind in self._kinds() if len(x.shape) == 2 or kind in _INDUCED]
        self._atoms = [bound for x, kind in kinds for bound in norms.of(Call(kind, x))]
        self._atoms += [Bound(norm, norm)] if self._is_limited and self._target.shape else []
        scalars = multipliers(self._target, *arrays, *(slack(each.conclusion) for each in equations))
        scalars += [
            x.operands[0]
            for x in norms.stated
            if is_scalar_abs(x) and x.operands[0] not in scalars and x in measures(norms.goal.right)
        ]
        own = [bound for each in scalars for bound in norms.of(fn.absolute(each))[:2]]
        most = 3 if len(own) < 4 else 2 if len(own) < 8 else 1
        self._scalars = [x for count in range(most + 1) for x in combinations_with_replacement(own, count)]
        self._multipliers = [x for count in range(3) for x in combinations_with_replacement(scalars, count)]
        self._logarithm = cache(lambda x: np.log(norms.values(x, {norm: limit})[self._points].clip(1e-200)))
        self._combinations = Combinations(prover, self._target, [*arrays, *scalars], equations)
        self._arranged = cache(self._arrangements)

    def _kinds(self) -> list[str]:
        kind, stated = self._norm.operation, {each.operation for each in self._norms.stated}
        if kind != "abs":
            return [*_SCHATTEN[: _SCHATTEN.index(kind) + 1]] if kind in _SCHATTEN else [kind, _INDUCED[kind]]
        entrywise = any(each.sign == "<=" and each.left.shape for each in self._prover.known)
        more = ["norm_one", "norm_infinity"] if entrywise or stated & {"norm_one", "norm_infinity"} else []
        return [*_SCHATTEN] if any(is_call(x, "trace") for x in subterms(algebraic(self._target))) else ["norm", *more]

    def _arrays(self, zeros: Sequence[Term]) -> Iterator[Term]:
        """Yields the arrays that may be factors. A difference of two values of one map may have a Lipschitz bound."""
        stated = [each.operands[0] for each in self._norms.stated if each.operands[0].shape]
        parts = [x for x in evaluated_parts(self._target, *zeros) if x.shape and not isinstance(x, Zero)]
        yield from (*stated, *(x for x in parts if not is_call(x, "negate") and x not in zeros))
        yield from (x.operands[0] - x.operands[1] for x in self._norms.parts if is_call(x, "kl"))
        yield from (Identity(size) for x in parts for size in x.shape if len(x.shape) == 2)
        maps = [
            x for x in evaluated_parts(*parts, *stated) if x.shape and isinstance(x, Call) and x.operation not in _RING
        ]
        yield from (x - y for x, y in permutations(maps, 2) if (x.operation, x.shape) == (y.operation, y.shape))
        if any(is_call(each, "outer") for each in parts):
            vectors = [x for x in dict.fromkeys([*stated, *parts]) if len(x.shape) == 1 and self._norms.of(fn.norm(x))]
            yield from (fn.outer(x, y) for x in vectors for y in vectors)
        for x in (each for each in parts if len(each.shape) == 1 and "norm_one" in self._kinds()):
            lows, highs = entry_bounds(self._prover, x, [y for y in self._norms.parts if not is_measure(y)])
            for a, b in zip(lows, highs, strict=False):
                for fact in self._prover.apply("norm-about-midpoint", CHEAP, x=x, a=a, b=b):
                    self._norms.of(fact.conclusion.left).insert(0, Bound.of(fact))
                    yield fact.conclusion.left.operands[0]

    def _arrangements(self, chosen: tuple[int, ...]) -> list[tuple[tuple[Factor, ...], str, Shape]]:
        """Each product of these atoms and their transposes that a rule bounds, with its norm and shape."""
        found = list[tuple[tuple[Factor, ...], str, Shape]]()
        for place in (i for i in range(len(chosen)) if not i or chosen[i] != chosen[i - 1]):
            atom, others = self._atoms[chosen[place]], chosen[:place] + chosen[place + 1 :]
            (term,), kind = atom.left.operands, atom.left.operation
            flipped = [Factor(normal(term.T), _INDUCED.get(kind, kind), atom)] if len(term.shape) == 2 else []
            for factor in dict.fromkeys([Factor(term, kind, atom), *flipped]):
                found += [] if others else [((factor,), factor.kind, factor.term.shape)]
                for rest, own, shape in self._arranged(others) if others else ():
                    self._prover.budget.spend(3)
                    found += [((factor, *rest), *joined)] if (joined := _product_norm(factor, own, shape)) else []
        return found

    def _is_whole(self, factors: Sequence[Factor], kind: str, shape: Shape) -> bool:
        if len(factors) > 1 and any(isinstance(x.term, Identity) and x.kind in _INDUCED for x in factors):
            return False
        if self._target.shape:
            return (kind, shape) == (self._norm.operation, self._target.shape)
        return not shape or (kind == "nuclear" and shape[0] == shape[1])

    def _columns(self, length: int) -> Iterator[Column]:
        """The products of so many arrays whose bounds are not far above the limit, the nearest to it first."""
        count = comb(len(self._atoms) + length - 1, length)
        if count > _MOST_CHOICES:
            return
        self._prover.budget.spend(200 + count * (1 + len(self._scalars)) / 2)
        chosen = np.array(list(combinations_with_replacement(range(len(self._atoms)), length)))
        vectors = np.array([len(each.left.operands[0].shape) == 1 for each in self._atoms])[chosen].sum(axis=1)
        selves = np.array([each.right == self._norm for each in self._atoms])[chosen].sum(axis=1)
        wanted = {0: (0, 2), 1: (1,), 2: (0,)}[len(self._target.shape)]
        chosen = chosen[np.isin(vectors, wanted) & (selves <= (1 if length > 1 else 0))]
        logarithms = np.array([self._logarithm(each.right) for each in self._atoms])
        sizes, found = logarithms[chosen].sum(axis=1) - np.log(self._limit), []
        least = min((abs(x) for x in self._combinations.of(self._target)[0].values()), default=1)
        for scalars in self._scalars:
            own = sizes + sum(self._logarithm(each.right) for each in scalars)
            near = own.max(axis=1) < (np.log(4.1 / min(1, float(least))) if self._is_limited else np.inf)
            found += [(-own[i].clip(-30).mean(), scalars, chosen[i], own[i]) for i in np.flatnonzero(near)]
        for _, scalars, atoms, size in sorted(found, key=lambda each: each[0]):
            self._prover.budget.spend(10)
            arrangements = self._arranged(tuple(atoms.tolist()))
            yield from (Column(scalars, each[0], np.exp(size)) for each in arrangements if self._is_whole(*each))

    def bounds(self, longest: int) -> Iterator[Bound]:
        """Yields bounds from ever longer products. One that equals the limit leaves least to prove, and is
        preferred."""
        columns = list[Column]()
        for length in range(1, longest + 1) if self._atoms and len(self._points) > 3 else ():
            new = list(islice(self._columns(length), _MOST_PRODUCTS))
            columns += new
            program = self._combinations.program([x.product for x in columns], self._multipliers) if new else None
            if program is None:
                continue
            sizes = np.array([each.size for each in columns]).T
            lengths = np.array([len(x.scalars) + sum(map(self._length, x.factors)) for x in columns])
            if not self._is_limited:
                solutions = [program.solve(np.exp(np.log(sizes + 1e-9).mean(axis=0)) * (1 + lengths / 100))]
            else:
                solutions = [program.solve(1 + lengths / 10, sizes, exactly=True)]
                solutions += [] if solutions[0] else [program.solve(sizes.mean(axis=0) + lengths / 1000, sizes)]
            for weights, zeros in filter(None, solutions):
                if weights and (found := self._bound([(weight, columns[i]) for weight, i in weights], zeros)):
                    yield found

    def _length(self, factor: Factor) -> float:
        """A proof reads best with factors that are letters, or whose norms the statement names."""
        norm = factor.bound.left
        is_compound = norm not in self._norms.stated and is_call(norm.operands[0], *_ARITHMETIC)
        length = 1 + len(factor.bound.premises) if is_compound else 1
        return length if factor.term == norm.operands[0] else length + 0.1

    def _step(self, norm: Term, *parts: Bound) -> Bound:
        """A bound on the norm by the rule that leads to these parts."""
        own = {each.left: [each] for each in parts}
        for found, _ in self._norms.by_rules(norm, own.__contains__):
            if {*measures(found.right)} == {*own}:
                return found.then(bounds_by_parts(self._prover, found.right, own.get)[0])
        raise _NoRule

    def _of_product(self, weight: Fraction, column: Column) -> Bound:
        """The norm of one term is at most the product of those of its factors."""
        whole: Bound | None = None
        for factor in reversed(column.factors):
            norm, own = Call(factor.kind, factor.term), Bound(factor.bound.left, factor.bound.left)
            own = own if norm == own.left else self._step(norm, own)
            if whole and (joined := _product_norm(factor, whole.left.operation, whole.left.operands[0].shape)):
                own = self._step(Call(joined[0], factor.term @ whole.left.operands[0]), own, whole)
            whole = own
        assert whole
        if whole.left.operation != (kind := self._norm.operation):
            whole = self._step(Call(kind, fn.trace(*whole.left.operands)), whole)
        number = self._norms.of(fn.absolute(Number(abs(weight))))[:1] if abs(weight) != 1 else []
        for scalar in reversed([*number, *column.scalars]):
            whole = self._step(Call(kind, Call("times", *scalar.left.operands, *whole.left.operands)), scalar, whole)
        return whole if weight > 0 else self._step(Call(kind, -whole.left.operands[0]), whole)

    def _bound(self, terms: Sequence[tuple[Fraction, Column]], zeros: Weights) -> Bound | None:
        prover, kind = self._prover, self._norm.operation
        terms = sorted(terms, key=lambda each: each[0] < 0)
        try:
            spread = reduce(
                lambda x, y: self._step(Call(kind, Call("add", *x.left.operands, *y.left.operands)), x, y),
                (self._of_product(*each) for each in terms),
            )
        except _NoRule:
            return None
        scalars = [[Number(abs(weight)), *(each.right for each in column.scalars)] for weight, column in terms]
        bounded = added([
            multiplied([*(Bound(x, x) for x in own), *(each.bound for each in column.factors)])
            for own, (_, column) in zip(scalars, terms, strict=True)
        ])  # fmt: skip
        step = replace(spread, right=bounded.left).proof(prover)
        if step and spread.left != self._norm:
            equation = self._combinations.equation(spread.left.operands[0], zeros)
            step = equation and prover.by_substitution(Proposition(self._norm, "<=", bounded.left), step, equation)
        return solved_for_left(prover, Bound.of(step).then(bounded)) if step else None
