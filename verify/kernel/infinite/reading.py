"""Reads a formula as a signal: through sums and definitions, powers and exponentials, and the clauses of sequences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import Any

from lemmalab.theory.core.generators import Clause, Key, bound_by, passes, with_integers
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.verify.kernel.classes.answers import answer, is_explicit
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.infinite.signals import (
    TIME,
    Linear,
    NoForm,
    Opaque,
    Signal,
    Signals,
    dimensions,
    lifted,
)
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.kernel.structure import STRUCTURE

_FINITE = {name: STRUCTURE[name] for name in ("sum_of", "prod_of", "min_of", "max_of", "list_of", "kron_of", "when")}
_LOW_POWERS = range(1, 9)  # that are multiplied out
_LATER_STARTS = (0, 1, 2, 3, 5, 9, 17)
_DEEPEST, _MOST_MEMBERS, _FAR = 20, 40, 10**30


class _TooEarly(NoForm):
    """No one clause defines a sequence from this time on."""


@dataclass(frozen=True, eq=False)
class _Sequences:
    """A recursion, the walker in which its families have their values, and the number of its system.

    The system's `state` is some members of series, each with its index and its value at time 0.
    """

    recursion: Term
    walk: Walker
    system: int
    state: list[tuple[_Series, int, Any]]


@dataclass(frozen=True)
class _Series:
    """The members of a family whose index at one place runs with time. `key` has a 0 there."""

    sequences: _Sequences
    family: Symbol
    key: Key
    place: int

    def at(self, index: int) -> Key:
        return (*self.key[: self.place], index, *self.key[self.place + 1 :])

    def meets(self, clause: Clause, index: int) -> bool:
        """Whether the clause defines a member from this index on. An endless one is tried early and very late."""
        whole = self.sequences.walk.whole
        own = (bound for bound in passes(clause.loops, whole, _MOST_MEMBERS) if bound is not None)
        places = {clause.key(with_integers(bound, whole))[self.place] or 0 for bound in own}
        return any(k >= index and clause.pass_for(self.at(k), whole) is not None for k in (*places, _FAR))


class _Reading(Signals):
    """One attempt. A member is written out by its clause, until a series meets an earlier member of itself.

    Its members from before the `start` then join the state.
    """

    lazy = _FINITE

    def __init__(self, walk: Walker, *, continuous: bool, start: int = 0) -> None:
        super().__init__(walk.arithmetic, continuous=continuous)
        self._recursions: dict[Any, _Sequences] = {}
        self._start, self._open = start, list[_Series]()
        self._members: dict[tuple[_Series, int], Any] = {}

    def member(self, series: _Series, index: int) -> Any:
        """The member that has this index at time 0."""
        if (series, index) not in self._members:
            state = series.sequences.state
            if len(self._open) > _DEEPEST or len(state) > _MOST_MEMBERS:
                raise NoForm
            joins = index < self._start and series in (*self._open, *(each for each, _, _ in state))
            self._members[series, index] = (self._joined if joins else self._by_clause)(series, index)
        return self._members[series, index]

    def _joined(self, series: _Series, index: int) -> Signal:
        sequences = series.sequences
        if (first := sequences.walk(series.family)(series.at(index))) is None:
            raise _TooEarly
        before, rows = sum(prod(dimensions(value)) for _, _, value in sequences.state), dimensions(first)[0]
        sequences.state.append((series, index, first))
        return self.entries(first, lambda i, j: (sequences.system, before + j * rows + i, 0))

    def _by_clause(self, series: _Series, index: int) -> Any:
        recursion, walk = series.sequences.recursion, series.sequences.walk
        clauses = [each for each in map(Clause.of, recursion.body.operands) if each.family == series.family]
        for clause in clauses:
            now, after = (clause.pass_for(series.at(each), walk.whole) for each in (index, index + 1))
            if now is None or after is None:
                continue
            time, *others = (variable for variable in bound_by(clause.loops) if now[variable] != after[variable])
            endless = any(loop.variable == time and loop.kind == "for_onward" for loop in clause.loops)
            restricted = any(time in free_symbols(part) for loop in clause.loops for part in loop.parts)
            if endless and not (others or restricted) and after[time] == now[time] + 1:
                if any(other is not clause and series.meets(other, index) for other in clauses):
                    raise NoForm  # a member is defined twice
                clock = Signal({(): self.number(now[time]), (TIME,): self.number(1)})
                families = dict.fromkeys(recursion.variables, series.sequences)
                self._open.append(series)
                value = _Reader(self, walk.at(now), {time: clock}, families)(clause.value)
                self._open.pop()
                return value
        raise _TooEarly

    def sequences(self, walk: Walker, recursion: Term) -> _Sequences:
        """One object for each value of a recursion."""
        families = [walk(Call("family", recursion, Zero(*x.shape), k)) for k, x in enumerate(recursion.variables)]
        if families[0] not in self._recursions:
            inside = walk.given(dict(zip(recursion.variables, families, strict=True)))
            self._recursions[families[0]] = _Sequences(recursion, inside, len(self.systems), [])
            self.systems.append(None)
        return self._recursions[families[0]]

    def close(self) -> None:
        """Gives each recursion its system, after those inside it. The step of one member may bring in others."""
        steps: dict[_Sequences, list[Any]] = defaultdict(list)
        while own := next((each for each in self._recursions.values() if len(steps[each]) < len(each.state)), None):
            series, index, _ = own.state[len(steps[own])]
            steps[own].append(self.flat(self.member(series, index + 1)))
        for own in sorted(filter(steps.get, steps), key=lambda each: len(list(subterms(each.recursion)))):
            first = self.do("above", *(self.flat(value) for _, _, value in own.state))
            self.systems[own.system] = self.solved(own.system, lifted(self.do("above", *steps[own])), first)


def is_multiple(matrix: Term, varies: Callable[[Term], bool]) -> bool:
    """Whether it is a scalar times a constant matrix, so that its values commute."""
    scaled = is_call(matrix, "times", "divide", "negate", "transpose")
    return not varies(matrix) or (scaled and all(is_multiple(x, varies) for x in matrix.operands if x.shape))


class _Reader(Walker):
    """Walks what depends on time, and leaves all else to `base`. `families` are those of the clause being read."""

    def __init__(
        self, reading: _Reading, base: Walker, varying: Mapping[Term, Any], families: Mapping[Term, _Sequences]
    ) -> None:
        super().__init__(base.values, varying)
        self._base, self._families = base, families
        self.arithmetic = self._reading = reading

    def _varies(self, term: Term) -> bool:
        return not free_symbols(term).isdisjoint(self._bound)

    def __call__(self, term: Term) -> Any:
        return super().__call__(term) if self._varies(term) else self._base(term)

    def _inside(self, base: Walker, bound: Mapping[Any, Any]) -> Walker:
        varying = {x: value for x, value in {**self._bound, **bound}.items() if isinstance(value, Signal)}
        return _Reader(self._reading, base, varying, {x: own for x, own in self._families.items() if x not in bound})

    def given(self, bound: Mapping[Term, Any]) -> Walker:
        return self._inside(self._base.given(bound), bound)

    def at(self, integers: Mapping[Symbol, int]) -> Walker:
        return self._inside(self._base.at(integers), integers)

    def _fixed(self, term: Term) -> Term:
        if self._varies(term):
            raise NoForm
        return term

    def whole(self, term: Term) -> int | None:
        return self._base.whole(self._fixed(term))

    def certain(self, condition: Term) -> bool | None:
        return self._base.certain(self._fixed(condition))

    def _is_polynomial(self, term: Term) -> bool:
        """If so it is defined everywhere, and its product with a zero can be left out."""
        letters = (letter for monomial in lifted(self(term)) for letter in monomial if letter != TIME)
        return not any(isinstance(self._reading.systems[system], Opaque) for system, _, _ in letters)

    def _gradient(self, direction: Term, change: Term, value: Term) -> Any:
        return super()._gradient(direction, change, Zero() if self._is_polynomial(value) else value)

    def _value(self, term: Term) -> Any:
        if is_call(term, "member"):
            return self._member(*term.operands)
        if is_explicit(self, term):
            return answer(self, term)
        if term.operation not in (*_FINITE, "gradient") and (term.record.lazy or not isinstance(term, Call)):
            raise NoForm
        if is_call(term, "power") and (product := term.record.expanded(*term.operands)):
            return self(product)
        if is_call(term, "times") and Zero() in term.operands and all(map(self._is_polynomial, term.operands)):
            return self.zero(term)
        value = super()._value(term)
        if isinstance(value, Opaque):
            with suppress(NoForm):
                return self._exponential(term, *value.operands)
            return self._reading.new(value, self.zero(term))
        return value

    def _affine(self, value: Any) -> tuple[Any, Any]:
        """The a and b of a + b k."""
        if lifted(value).keys() != {(), (TIME,)}:
            raise NoForm
        return value[()], value[TIME,]

    def _exponential(self, term: Term, first: Any, second: Any = None, *_: Any) -> Any:
        """The operations whose result is still a polynomial in states."""
        reading, name = self._reading, term.operation.removeprefix("entrywise_")
        do, continuous = reading.do, reading.continuous

        def each(rate: Any, start: Any) -> Signal:
            return reading.new(Linear(do("diag", reading.flat(rate)), reading.flat(start)), start)

        if name == "exp":
            a, b = self._affine(first)
            return each(b if continuous else do(term.operation, b), do(term.operation, a))
        if name == "power" and not isinstance(first, Signal):
            a, b = self._affine(second)
            logarithm = term.operation.replace("power", "log")
            rate = do("times", b, do(logarithm, first)) if continuous else do(term.operation, first, b)
            return each(rate, do(term.operation, first, a))
        if name == "power" and not isinstance(second, Signal) and (count := reading.whole(second)) in _LOW_POWERS:
            return reduce(partial(do, term.operation.replace("power", "times")), [first] * count)
        if name == "mpow" and not (isinstance(first, Signal) or continuous):
            a, b = self._affine(second)
            return reading.new(Linear(do(name, first, b), do(name, first, a)), first)
        if name == "expm" and is_multiple(term.operands[0], self._varies):
            a, b = self._affine(first)
            return reading.new(Linear(b if continuous else do(name, b), do(name, a)), a)
        if term.operation in ("sin", "cos"):
            a, b = self._affine(first)
            c, s = (reading.number(0), b) if continuous else (do("cos", b), do("sin", b))
            turn = do("rows", do("vector", c, do("negate", s)), do("vector", s, c))
            start = do("vector", do("cos", a), do("sin", a))
            return do("entry", reading.new(Linear(turn, start), start), reading.number(2 if name == "sin" else 1))
        if term.operation == "divide":
            return do("times", first, self._reciprocal(second))
        raise NoForm

    def _reciprocal(self, value: Signal) -> Signal:
        """Of a product of geometric sequences, or of exponentials."""
        reading, ((monomial, result), *others) = self._reading, value.items()
        systems = [None if letter == TIME else reading.systems[letter[0]] for letter in monomial]
        if others or not all(isinstance(each, Linear) and dimensions(each.Z) == (1, 1) for each in systems):
            raise NoForm
        like = result = reading.do("divide", reading.number(1), result)
        for A, Z in systems:  # type: ignore[misc]
            inverse = Linear(reading.do("negate" if reading.continuous else "inverse", A), reading.do("inverse", Z))
            result = reading.do("times", result, reading.new(inverse, like))
        return result

    def _member(self, family: Term, *indices: Term) -> Any:
        reading, (place, *others) = self._reading, [k for k, index in enumerate(indices) if self._varies(index)] or [0]
        if is_call(self._fixed(family), "family"):
            recursion, _, position = family.operands
            sequences, symbol = reading.sequences(self._base, recursion), recursion.variables[int(position.value)]
        elif family in self._families:
            sequences, symbol = self._families[family], family
        else:
            raise NoForm
        first, slope = map(reading.whole, self._affine(self(indices[place])))
        key: Any = tuple(0 if k == place else self.whole(index) for k, index in enumerate(indices))
        if reading.continuous or others or first is None or slope != 1 or None in key:
            raise NoForm
        return reading.member(_Series(sequences, symbol, key, place), first)


def _read(reading: _Reading, walk: Walker, time: Symbol, body: Term, start: Any, pace: int) -> Signal:
    clock = Signal({(): start, (TIME,): reading.number(pace)})
    signal = lifted(_Reader(reading, walk, {time: clock}, {})(body))
    reading.close()
    return signal


def read_continuous(walk: Walker, time: Symbol, body: Term, start: Any, pace: int) -> tuple[Signals, Signal]:
    """The body at the time start + pace k. Raises `NoForm` if it cannot be read; it may then still have values."""
    reading = _Reading(walk, continuous=True)
    try:
        return reading, _read(reading, walk, time, body, start, pace)
    except NoValue:
        raise NoForm from None


def read_discrete(walk: Walker, time: Symbol, body: Term, low: int) -> tuple[Signals, Signal, int]:
    """The body at the time start + k; and that start, from which on each sequence keeps to one clause."""
    for start in (low + delay for delay in _LATER_STARTS):
        reading = _Reading(walk, continuous=False, start=start)
        try:
            return reading, _read(reading, walk, time, body, reading.number(start), 1), start
        except _TooEarly:
            continue
        except NoValue:
            break
    raise NoForm
