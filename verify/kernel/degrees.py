"""An arithmetic that bounds the degree of a formula in some draws. All that does not depend on them keeps its value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import or_
from typing import Any

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.inner_problems import name_of
from lemmalab.verify.kernel.classes.answers import is_explicit
from lemmalab.verify.kernel.draws import DRAWS, NotPolynomial, Outside
from lemmalab.verify.kernel.evaluate import Arithmetic, Lazy, Walker
from lemmalab.verify.kernel.infinite.random_series import AT_NODES, SERIES, draws_and_degree
from lemmalab.verify.kernel.optima.forms import LINEAR, LINEAR_IN_FIRST, PRODUCTS
from lemmalab.verify.kernel.optima.reading import in_closed_form
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.kernel.structure import STRUCTURE

TOTAL = "all draws"  # the key of the total degree
_LINEAR = (LINEAR | LINEAR_IN_FIRST) - {"symmetric"}  # a guard must hold on the support, and not at the nodes
_POWERS = ("power", "entrywise_power", "mpow")
_LENGTHS = ("abs", "entrywise_abs", "frobenius")
_SCALINGS = ("negate", "times", "entrywise_times", "divide", "entrywise_divide", "entry")
_IN_ANY_ARITHMETIC = {*STRUCTURE, *DRAWS, "expectation"}  # lazy rules


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A value that is defined everywhere, and has at most these degrees: in each draw, and in `TOTAL`.

    Of a `length`, such as a norm, only the square of each entry is a polynomial, of twice these degrees.
    """

    degrees: Counter[Hashable]
    length: bool = False

    def to_the(self, exponent: int | None) -> Polynomial:
        """A power, which must be whole."""
        if exponent is None or exponent < 0:
            raise NotPolynomial
        degrees = Counter({draw: degree * exponent for draw, degree in self.degrees.items()})
        return Polynomial(degrees, self.length and exponent % 2 == 1)


def plain(value: Any) -> Any:
    """The value, which must not depend on the draws."""
    if isinstance(value, Polynomial):
        raise NotPolynomial
    return value


def joined(values: Sequence[Any]) -> Polynomial:
    """A linear function of all the values."""
    random = [each for each in values if isinstance(each, Polynomial)]
    if any(each.length for each in random):
        raise NotPolynomial
    return Polynomial(reduce(or_, (each.degrees for each in random)))


def _series(walk: Walker, term: Term) -> Polynomial:
    """All its draws are read now, so that the nodes of the rule meet no new one."""
    finite, continuous, most = draws_and_degree(term)
    outer = [walk(each) for each in (*finite, *free_symbols(term) - {OUTCOME})]
    if any(isinstance(each, Polynomial) or callable(each) for each in outer):
        raise NotPolynomial
    return joined(list(map(walk, continuous))).to_the(int(most))


class Degrees:
    """A value is one of the `base` arithmetic, or a `Polynomial`. Other functions of one raise `NotPolynomial`."""

    def __init__(self, base: Arithmetic) -> None:
        self._base = base

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)

    @cached_property
    def lazy(self) -> dict[str, Lazy]:
        """A rule that may compute with its operands' values is never given a polynomial."""
        own = {
            name: rule if name in _IN_ANY_ARITHMETIC else partial(self._on_constants, rule)
            for name, rule in self._base.lazy.items()
        }
        return own | {"norm": self._by_shape, "det": self._by_shape}

    def _on_constants(self, rule: Lazy, walk: Walker, term: Term) -> Any:
        if is_explicit(walk, term):
            return rule(walk, term)  # it walks the member's formula
        try:
            return rule(Outside(walk, self._base, plain), term)
        except NotPolynomial:
            if name_of(term) in ("min", "max", "argmin", "argmax"):
                with suppress(NoValue):
                    return in_closed_form(walk, term)
            if term.operation in SERIES and term.operands[1:] == (AT_NODES,):
                return _series(walk, term)
            raise

    def _by_shape(self, walk: Walker, term: Term) -> Any:
        (operand,) = term.operands
        if not isinstance(value := walk(operand), Polynomial):
            return self._base.apply(term.operation, [value])
        if term.operation == "det":
            return joined([value]).to_the(walk.values.size(operand.shape[0]))
        return self.apply("frobenius" if len(operand.shape) == 1 else "norm", [value])

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """The result, or a bound on its degrees."""
        if not (random := [each for each in operands if isinstance(each, Polynomial)]):
            return self._base.apply(operation, operands)
        self._base.pay_for_passes(1 + len(random) // 4)
        first = random[0]
        if operation in LINEAR_IN_FIRST or operation in _POWERS:
            others = list(map(plain, operands[1:]))
            if operation in _POWERS:
                return first.to_the(self._base.whole(others[0]))
        if operation in _LENGTHS:
            return replace(first, length=True)
        if operation in _SCALINGS:
            unpaired = any(each.length and count % 2 for each, count in Counter(random).items())
            return Polynomial(sum((each.degrees for each in random), Counter()), unpaired)
        if operation in PRODUCTS:
            return Polynomial(sum((joined([each]).degrees for each in random), Counter()))
        if operation in _LINEAR:
            return joined(random)
        raise NotPolynomial

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, count: Any) -> Any:
        """The state after so many steps."""
        if (steps := self.whole(count)) is None or steps < 0:
            return self._base.repeat(lambda *at: plain(step(*at)), plain(state), plain(count))
        for time in range(steps):
            self._base.pay_for_passes(1)
            state = self.kept(step(state, self._base.number(time)))
        return state

    def whole(self, value: Any) -> int | None:
        """The scalar, if it is one whole number at all points."""
        return None if isinstance(value, Polynomial) else self._base.whole(value)

    def integers(self, value: Any) -> Any:
        """Each whole number that an index takes, with the truth value that says where."""
        return self._base.integers(plain(value))

    def where(self, truth: Any, then: Any, otherwise: Any) -> Any:
        """One of two values."""
        if isinstance(then, Polynomial) or isinstance(otherwise, Polynomial):
            return joined([then, otherwise])
        return self._base.where(truth, then, otherwise)

    def kept(self, value: Any) -> Any:
        """The value in the form in which a recursion goes on with it."""
        return value if isinstance(value, Polynomial) else self._base.kept(value)
