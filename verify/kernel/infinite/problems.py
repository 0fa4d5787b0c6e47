"""What an infinite sum, a limit or an integral asks for, in any arithmetic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, count
from typing import Any

from lemmalab.theory.core.generators import is_generator
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.operations.infinite import one_loop
from lemmalab.verify.kernel.evaluate import Lazy, Walker
from lemmalab.verify.kernel.infinite.reading import read_continuous, read_discrete
from lemmalab.verify.kernel.infinite.signals import Signal, Signals

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True)
class Terms:
    """The values of the body at the times low, low + 1, ... `uniform` says that they are derivatives."""

    walk: Walker
    time: Symbol
    body: Term
    uniform: bool
    low: int

    def values(self) -> Iterator[Any]:
        """In order."""
        for time in count(self.low):
            self.walk.arithmetic.pay_for_passes(1)
            yield self.walk.at({self.time: time})(self.body)

    def sums(self) -> Iterator[Any]:
        """The sums of none of them, of the first, of the first two, and so on."""
        arithmetic = self.walk.arithmetic
        zero = self.walk.zero(self.body)
        return accumulate(self.values(), lambda *pair: arithmetic.kept(arithmetic.apply("add", pair)), initial=zero)

    @property
    def affordable(self) -> int:
        """How many to extrapolate from. Late terms cost more if they hold an expectation, or a range that grows."""
        parts = [part for part in subterms(self.body) if isinstance(part, Bind)]
        ranges = [end for part in parts if is_generator(part) for end in part.range]
        costly = any(part.kind == "expectation" for part in parts) or any(self.time in free_symbols(x) for x in ranges)
        return 32 if costly else 128

    @property
    def is_explicit(self) -> bool:
        """Whether the time is under no loop, sequence or matrix power, so that a late value costs no more."""
        timed = (part for part in subterms(self.body) if self.time in free_symbols(part))
        return not any(isinstance(part, Bind) or is_call(part, "member", "mpow") for part in timed)

    def switching_times(self) -> Iterator[Any]:
        """The fixed times at which the rule for the terms may change.

        They are the starts of endless clauses, and the numbers with which a condition compares a time.
        """
        parts = list(subterms(self.body))
        endless = [part for part in parts if isinstance(part, Bind) and part.kind == "for_onward"]
        times, ends = {self.time, *(each.variables[0] for each in endless)}, [each.range[0] for each in endless]
        for part in parts:
            if is_call(part, *_COMPARISONS) and not times.isdisjoint(part.operands):
                ends += part.operands
        fixed = free_symbols(self.body) - times
        return (self.walk(end) for end in ends if not end.shape and free_symbols(end) <= fixed)

    def read(self) -> tuple[Signals, Signal, int]:
        """The terms as a signal, but for so many at the start. Raises `NoForm` if they are none."""
        signals, signal, start = read_discrete(self.walk, self.time, self.body, self.low)
        return signals, signal, start - self.low


@dataclass(frozen=True)
class Integrand:
    """The values of the body at start + pace k, for k from 0 to the length. A length of None is infinite."""

    walk: Walker
    time: Symbol
    body: Term
    uniform: bool
    start: Any
    pace: int
    length: Any

    def at(self, k: Any) -> Any:
        """One value."""
        apply = self.walk.arithmetic.apply
        self.walk.arithmetic.pay_for_passes(2)
        time = apply("add", [self.start, k if self.pace > 0 else apply("negate", [k])])
        return self.walk.given({self.time: time})(self.body)

    def read(self) -> tuple[Signals, Signal]:
        """The integrand as a signal. Raises `NoForm` if it is none."""
        return read_continuous(self.walk, self.time, self.body, self.start, self.pace)


def rule(solve: Callable[[Any], Any]) -> Lazy:
    """The rule of an operation, from the function that takes its `Terms` or its `Integrand`."""

    def value(walk: Walker, term: Term) -> Any:
        if isinstance(found := one_loop(term), Term):
            return walk(found)
        (loop, body), arithmetic = found, walk.arithmetic
        assert loop.variable is not None
        (first,), given = loop.parts, (walk, loop.variable, body, len(term.operands) > 1)
        if loop.kind == "for_onward":
            choices = [(where, solve(Terms(*given, low))) for low, where in arithmetic.integers(walk(first))]
            if len(choices) == 1 and walk.whole(first) is not None:
                return choices[0][1]
            nothing = walk.undefined("a range has no start", term)
            return reduce(lambda others, choice: arithmetic.where(choice[0], choice[1], others), choices, nothing)
        low, high = (None if end is None else walk(end) for end in (first.low, first.high))
        if low is None and high is None:
            halves = [solve(Integrand(*given, arithmetic.number(0), pace, None)) for pace in (1, -1)]
            return arithmetic.apply("add", halves)
        if low is None or high is None:
            return solve(Integrand(*given, *((high, -1) if low is None else (low, 1)), None))
        return solve(Integrand(*given, low, 1, arithmetic.apply("add", [high, arithmetic.apply("negate", [low])])))

    return value
