"""The quantities of one case at one precision, computed when first read and then kept.

Each value remembers the names of all that was read to compute it. That one record tells whether a float had a part in
it, which paper results it cites, which solver candidates a certificate must hold, and whether it can be reused where
some symbols are given other values.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import sympy
from flint import arb

from lemmalab.theory.core.terms import Index, Symbol, Term
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import evaluate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undecided

T = TypeVar("T")
Key = tuple[str, tuple[str, ...]]  # a quantity's name, and the members of its indices


@dataclass(frozen=True)
class Stored:
    """What a certificate supplies in place of solvers and searches."""

    candidates: Mapping[str, Matrix]
    place: tuple[str, ...] = ()
    point: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Entry:
    value: Any
    reads: frozenset[str]


@dataclass
class _Layer:
    """Rules that hide those of the layers before it, and the values that depend on them."""

    rules: Mapping[str, Quantity]
    cache: dict[Key, _Entry] = field(default_factory=dict)


class Instance:
    """One case's values. It must be used at one working precision. With `stored`, no solver or experiment is run."""

    def __init__(self, case: Case, seed: int = 0, stored: Stored | None = None) -> None:
        self.case, self.seed, self.stored = case, seed, stored
        self.quantities = {quantity.symbol.name: quantity for quantity in case.family.quantities}
        self.floating = {name for name, quantity in self.quantities.items() if quantity.floating}
        self.candidates: dict[str, Matrix] = dict(stored.candidates) if stored else {}
        self.reads: set[str] = set()
        self.view = View(self, (_Layer(self.quantities),), {}, "")

    @contextmanager
    def recording(self, *, counted: bool = True) -> Iterator[set[str]]:
        """Collects the names read inside the block. Unless `counted`, whatever encloses the block has not read them."""
        outer, self.reads = self.reads, set()
        try:
            yield self.reads
        finally:
            if counted:
                outer |= self.reads
            self.reads = outer


@dataclass(frozen=True)
class View:
    """An instance, with some indices at given members and some symbols given other rules. `view[term]` is a value."""

    instance: Instance
    layers: tuple[_Layer, ...]
    members: Mapping[str, str]
    computing: str

    def __getitem__(self, term: Term) -> Any:
        return evaluate(term, self)

    @property
    def data(self) -> Any:
        """The case's validated data."""
        return self.instance.case.data

    @property
    def place(self) -> tuple[str, ...]:
        """The current members of all indices."""
        return tuple(self.members.values())

    def member(self, index: Index) -> str:
        """The current member of an index."""
        return self.members[index.letter]

    def at(self, index: Index, member: str) -> View:
        """The view with an index at a member."""
        return View(self.instance, self.layers, {**self.members, index.letter: member}, self.computing)

    def each(self, index: Index) -> list[View]:
        """The view at each member of an index."""
        return [self.at(index, member) for member in self[index.members]]

    def given(self, values: Mapping[Symbol, Any]) -> View:
        """The view in which symbols have other formulas, functions or values. A value is for the current members."""
        rules = {
            symbol.name: Quantity(
                symbol, rule if isinstance(rule, Term) or callable(rule) else self._only(symbol, rule)
            )
            for symbol, rule in values.items()
        }
        return replace(self, layers=(*self.layers, _Layer(rules))) if rules else self

    def _only(self, symbol: Symbol, value: Any) -> Callable[[View], Any]:
        def rule(view: View) -> Any:
            if any(view.member(index) != self.member(index) for index in symbol.indices):
                raise KeyError(f"{symbol.name} was given for {self.place} alone")
            return value

        return rule

    def symbol(self, symbol: Symbol) -> Any:
        """The value of a symbol at the current members of its indices."""
        entry = self._entry((symbol.name, tuple(self.members[index.letter] for index in symbol.indices)))
        self.instance.reads |= entry.reads
        if isinstance(entry.value, NoValue):
            raise entry.value.with_traceback(None)
        return entry.value

    def _entry(self, key: Key) -> _Entry:
        hidden: set[str] = set()
        for layer in reversed(self.layers):
            entry = layer.cache.get(key)
            if entry is not None and entry.reads.isdisjoint(hidden):
                return entry
            if layer is not self.layers[0]:
                hidden.update(layer.rules)
        entry = self._compute(key)
        next(layer for layer in reversed(self.layers) if not entry.reads.isdisjoint(layer.rules)).cache[key] = entry
        return entry

    def _compute(self, key: Key) -> _Entry:
        name, members = key
        quantity = next(layer.rules[name] for layer in reversed(self.layers) if name in layer.rules)
        letters = (index.letter for index in quantity.symbol.indices)
        label = f"{name}{list(members)}" if members else name
        view = View(self.instance, self.layers, dict(zip(letters, members, strict=True)), label)
        with self.instance.recording(counted=False) as reads:
            try:
                if quantity.floating and self.instance.stored:
                    raise GaveUp(f"{name} is a floating-point result, which a certificate cannot rest on")
                value = view[quantity.rule] if isinstance(quantity.rule, Term) else quantity.rule(view)
            except NoValue as error:
                value = error
        if isinstance(value, float):
            if not quantity.floating:
                raise TypeError(f"{name} is a float, but is not declared as floating")
            value = arb(value)
        return _Entry(value, frozenset(reads | {name}))

    def size(self, size: sympy.Expr) -> int:
        """The value of a size: each letter in it is the quantity of that name."""
        if size.is_Integer:
            return int(size)
        quantities = self.instance.quantities
        return int(size.xreplace({letter: int(self[quantities[letter.name].symbol]) for letter in size.free_symbols}))

    def read(self, term: Term) -> tuple[Any, bool]:
        """The formula's value, and whether it is free of floating-point results."""
        with self.instance.recording() as reads:
            value = self[term]
        return value, reads.isdisjoint(self.instance.floating)

    def aside(self, term: Term) -> Any:
        """The formula's value, or None; nothing is recorded as resting on it."""
        with self.instance.recording(counted=False):
            try:
                return self[term]
            except NoValue:
                return None

    def trials(self, symbol: Symbol, variables: Sequence[Symbol]) -> Sequence[Sequence[Any]]:
        """Exact points at which to try the variables: those that `symbol` lists, or the one that is stored."""
        stored = self.instance.stored
        if stored is None:
            points = self.aside(symbol) or []
        elif stored.place == self.place and stored.point.keys() == {variable.name for variable in variables}:
            points = [[stored.point[variable.name] for variable in variables]]
        else:
            points = []
        return [point for point in points if all(map(self._fits, variables, point))]

    def _fits(self, variable: Symbol, value: Any) -> bool:
        if not isinstance(value, Matrix):
            return not variable.shape and scalars.is_zero(scalars.radius(value))
        return value.shape == (*map(self.size, variable.shape), 1)[:2] and scalars.is_zero(value.radius)

    def checked(self, purpose: str, propose: Callable[[], Matrix], check: Callable[[Matrix], T]) -> T:
        """What `check` proves from a solver's candidate. A certificate keeps the candidate, so it needs no solver."""
        label = f"{self.computing}: {purpose}"
        if self.instance.stored is None:
            self.instance.candidates[label] = propose()
        elif label not in self.instance.candidates:
            raise Undecided(f"the witness has no candidate for {label}")
        result = check(self.instance.candidates[label])
        self.instance.reads.add(label)
        return result

    def riccati_candidate(self, A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> Matrix:
        """An approximate solution of the one Riccati equation in the quantity being computed."""

        def propose() -> Matrix:
            from lemmalab.verify.numerics.riccati import stabilising

            return stabilising(A, B, Q, R)

        return self.checked("Riccati solution", propose, lambda candidate: candidate)

    def generator(self) -> np.random.Generator:
        """Random numbers that depend on the seed, the quantity being computed and its members, and on nothing else."""
        key = zlib.crc32(self.computing.encode())
        return np.random.default_rng(np.random.SeedSequence(self.instance.seed, spawn_key=(key,)))
