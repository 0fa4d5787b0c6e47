"""Random points at which some facts hold. The search tries no subgoal that fails at one of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.verify.provers.samples import as_float

_COUNT, _SWEEPS = 400, 7
_TOLERANCE = 1e-10  # relative to the sides; far above the rounding error of the short formulas that are evaluated
_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "log", "sign", "sin", "cos", "sinh", "cosh", "tanh")},
    "add": lambda *parts: reduce(np.add, parts),
    "times": lambda *parts: reduce(np.multiply, parts),
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
    "exp": lambda x: np.exp(np.where(abs(x) < 200, x, np.nan)),
    "ceil": lambda x: np.ceil(x - 1e-12),
    "floor": lambda x: np.floor(x + 1e-12),
    "pos": lambda x: np.maximum(x, 0),
    **{"negate": np.negative, "divide": np.divide, "power": np.power, "atan": np.arctan},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "when": np.where},
}


@lru_cache(20_000)
def is_elementary(term: Term) -> bool:
    """Whether the outermost operation is a function of real numbers that is evaluated here."""
    if is_call(term, "when") and not is_elementary(term.operands[0]):
        return False
    return isinstance(term, Call) and term.operation in _FUNCTIONS and not any(x.shape for x in term.operands)


def scalar_parts(*terms: Term) -> Iterator[Term]:
    """Yields each part down to the `unknowns` once, after its operands."""
    seen = set[Term]()

    def visit(term: Term) -> Iterator[Term]:
        if term not in seen:
            seen.add(term)
            for each in term.operands if is_elementary(term) else ():
                yield from visit(each)
            yield term

    for term in terms:
        yield from visit(term)


def unknowns(*terms: Term) -> list[Term]:
    """Returns the scalars that the search treats as opaque: symbols, norms, traces and the like."""
    return [each for each in scalar_parts(*terms) if not is_elementary(each) and not isinstance(each, Number)]


@lru_cache(20_000)
def _compiled(term: Term) -> tuple[Callable[[Mapping[Term, Any]], Any], int]:
    """The formula as a function of the values of its unknowns, and the number of its operations."""
    if isinstance(term, Number):
        number = np.float64(as_float(term))
        return lambda values: number, 0
    if not is_elementary(term):
        return lambda values: values.get(term, np.nan), 1
    function, parts = _FUNCTIONS[term.operation], list(map(_compiled, term.operands))
    return lambda values: function(*[each(values) for each, _ in parts]), len(parts) + sum(x for _, x in parts)


class ScalarSamples:
    """Values of the unknowns. Many of the points lie where a fact is tight, since a claim is usually tight there."""

    def __init__(self, facts: Sequence[Proposition], letters: Sequence[Term], budget: Budget) -> None:
        self._budget, self._random = budget, np.random.default_rng(0)
        self._whole = {x.right for x in facts if x.sign == "==" and x.left == Call("ceil", x.right)}
        ranges = {each: [-np.inf, np.inf] for each in letters}
        for fact in facts:
            for end, (bound, own) in enumerate(((fact.left, fact.right), (fact.right, fact.left))):
                if isinstance(bound, Number) and own in ranges:
                    ranges[own][end] = (min if end else max)(ranges[own][end], as_float(bound))
        self._values: dict[Term, Any] = {each: self._drawn(each, *ends) for each, ends in ranges.items()}
        for sweep in range(_SWEEPS):
            if not any([self._repair(fact, ranges, tighten=not sweep) for fact in facts]):  # noqa: C419
                break
        kept = reduce(np.logical_and, map(self._holds, facts), np.ones(_COUNT, dtype=bool))
        self.count, self._values = int(kept.sum()), {each: own[kept] for each, own in self._values.items()}

    def of(self, term: Term, moved: Mapping[Term, Any] | None = None) -> Any:
        """The value at each point, or NaN. Some unknowns may be `moved` to other values."""
        evaluate, size = _compiled(term)
        self._budget.spend(4 + 2.5 * size)
        return evaluate({**self._values, **moved} if moved else self._values)

    def defines(self, term: Term) -> bool:
        """Whether the formula has a value at most of the points."""
        return bool(self.count and np.isfinite(self.of(term)).mean() > 0.5)

    def _drawn(self, letter: Term, low: float, high: float) -> Any:
        self._budget.spend(100)
        size = 10 ** np.clip(self._random.normal(size=_COUNT) * self._random.choice([0.3, 0.7, 2], _COUNT), -3, 3.5)
        size = np.where(self._random.random(_COUNT) < 0.04, 0, size)
        side = self._random.choice([-1, 1], _COUNT)
        if np.isfinite(high - low):
            values = np.where(side > 0, low, high) + side * (high - low) * size / (1 + size)
        else:
            values = low + size if np.isfinite(low) else high - size if np.isfinite(high) else side * size
        return np.round(values) if letter in self._whole else values

    def _holds(self, fact: Proposition) -> Any:
        left, right = self.of(fact.left), self.of(fact.right)
        gap, margin = right - left, (abs(left) + abs(right)) * _TOLERANCE / 100
        return gap > 1e4 * margin if fact.sign == "<" else gap >= -margin if fact.sign == "<=" else abs(gap) <= margin

    def _repair(self, fact: Proposition, ranges: Mapping[Term, Sequence[float]], *, tighten: bool) -> bool:
        """Moves one unknown of each point that fails, by secant steps, to where the fact is tight or beyond."""
        letters, gap = unknowns(fact.left, fact.right), fact.right - fact.left
        self._budget.spend(60)
        plain = len(letters) < 2 and not any(map(is_elementary, (fact.left, fact.right)))
        share_tightened = 0.2 if tighten and not plain and fact.sign != "<" else 0
        wrong = ~self._holds(fact) | (self._random.random(_COUNT) < share_tightened)
        if not letters or wrong.mean() < 0.04 or (is_call(fact.right, "abs") and fact.left == Number(0)):
            return False
        chosen = self._random.integers(len(letters), size=_COUNT)
        if fact.sign == "==" and fact.left in letters:
            chosen = np.where(self._random.random(_COUNT) < 0.8, letters.index(fact.left), chosen)
        for position, letter in enumerate(letters):
            self._budget.spend(150)
            old = before = self._values[letter]
            new, earlier = old * 1.05 + 1e-3, self.of(gap)
            for _ in range(4):
                value = self.of(gap, {letter: new})
                step = np.nan_to_num(value * (new - before) / (value - earlier), posinf=0, neginf=0)
                before, earlier, new = new, value, new - step
                if (abs(step) <= _TOLERANCE * abs(new)).all():
                    break
            way, (low, high) = np.sign(new - old), ranges[letter]
            beyond = 10 ** self._random.uniform(-3, 1, _COUNT) * (
                self._random.random(_COUNT) < (1 if fact.sign == "<" else 0.6)
            )
            if fact.sign != "==":
                new = np.where(
                    self._holds(fact), new, np.where(new, new * (1 + beyond) ** (way * np.sign(new)), way * beyond)
                )
            if letter in self._whole:
                new = way * np.ceil(way * new - 1e-9)
            usable = wrong & (chosen == position) & (low <= new) & (new <= high) & (abs(new) < 1e9)
            self._values[letter] = np.where(usable, new, old)
        return True
