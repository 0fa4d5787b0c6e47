"""The quantities of one case at one precision, computed when first read and then kept.

Each value remembers the names of all that was read to compute it. That one record tells whether a float had a part in
it, which paper results it cites, which solver candidates a certificate must hold, and whether it can be reused where
some symbols are given other values.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import sympy
from flint import arb, ctx, fmpq

from lemmalab.theory.checkers.theorem import Rejected, Theorem
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Index, Symbol, Term
from lemmalab.verify.errors import whole_argument
from lemmalab.verify.kernel import rationals, scalars
from lemmalab.verify.kernel.candidates import APPROXIMATE, Candidate, noting_approximations
from lemmalab.verify.kernel.classes.witnesses import read_member
from lemmalab.verify.kernel.decide import PLACE
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undecided
from lemmalab.verify.numerics import doubling, inner_solver
from lemmalab.verify.numerics.sampler import sample

IN_DOUBLES = "an enclosure in doubles"  # stands among the names that a value has read
_LARGEST_SIZE = 2000
_MOST_WORK = 10 * SECOND  # for one side of a claim, or for one point of a statement
T = TypeVar("T")
Key = tuple[str, tuple[str, ...]]  # a quantity's name, and the members of its indices


@dataclass(frozen=True)
class Quantity:
    """How a symbol gets its value: by a formula, or by a function that reads other quantities from a view.

    A function must return exact or enclosed values, unless the quantity is `floating`. One that uses floats outside
    a solver or a checker counts as floating too. Whatever reads such a quantity can be no more than supported or
    suspect. `cites` names results, proved on paper, that the value rests on.

    A quantity that asks a solver for a candidate declares an `id`. Stored certificates hold it, so it never changes.
    """

    symbol: Symbol
    rule: Term | Callable[[View], Any]
    floating: bool = False
    cites: tuple[str, ...] = ()
    id: str | None = None


def candidate_id(quantity: str, step: str, members: Sequence[str]) -> str:
    """The key of a solver's candidate in a certificate, such as `saving/best-response/1["north"]`."""
    return f"{quantity}/{step}{json.dumps(list(members), ensure_ascii=False) if members else ''}"


class Problem(Protocol):
    """What an instance reads of a case."""

    @property
    def name(self) -> str: ...
    @property
    def data(self) -> Any: ...
    @property
    def quantities(self) -> Sequence[Quantity]: ...
    @property
    def precisions(self) -> Sequence[int]: ...


@dataclass(frozen=True)
class Stored:
    """What a certificate supplies for solvers, searches and provers. With no `proofs`, they are found afresh."""

    candidates: Mapping[str, Matrix]
    witness: Mapping[str, Any]
    proofs: Sequence[Any] | None = None


@dataclass(frozen=True)
class Options:
    """A search tries the `saved` witness, then at most `budget` evaluations. `simulate` allows runs for display.

    Each `part` of a long search has random numbers of its own. A saved `proof` is tried before the provers.
    With `doubles`, a large problem may be enclosed in doubles, to ten digits; no certificate records that.
    """

    seed: int = 0
    budget: int | None = None
    saved: Mapping[str, Any] | None = None
    simulate: bool = True
    part: int = 0
    proof: Any = None
    doubles: bool = False

    @staticmethod
    def validated(seed: int, budget: int | None) -> Options:
        """The options with a user's seed and budget. Raises `InvalidInput` if either is out of range."""
        return Options(whole_argument("seed", seed, 0), None if budget is None else whole_argument("budget", budget, 1))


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

    def __init__(self, case: Problem, options: Options | None = None, stored: Stored | None = None) -> None:
        self.case, self.options, self.stored = case, options or Options(), stored
        self.quantities = {quantity.symbol.name: quantity for quantity in case.quantities}
        self.searches: dict[str, Any] = {}  # results that no precision changes; instances of one case may share them
        self.floating = {APPROXIMATE, *(name for name, quantity in self.quantities.items() if quantity.floating)}
        self.candidates: dict[str, Matrix] = dict(stored.candidates) if stored else {}
        self.proofs: dict[str, Any] = {}  # those that a checker has accepted, by the label under which they are read
        self.reads: set[str] = set()
        self.work = 0  # so far, by a measure that does not depend on the clock: 1 a quantity, and more for a costly one
        self.view = View(self, (_Layer(self.quantities),), {}, None)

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
    """An instance, with some indices at given members and some symbols given other rules. `view[term]` is a value.

    The work of a formula is charged to `budget`, if there is one. That of the quantities in it is not.
    """

    instance: Instance
    layers: tuple[_Layer, ...]
    members: Mapping[str, str]
    computing: Key | None
    budget: Budget | None = None
    shared: tuple[Callable[[Term], Any], set[str]] | None = None  # one walker for all formulas, and what it has read
    floats: bool = True  # whether expectations may be sampled in floats

    def __getitem__(self, term: Term) -> Any:
        return self.symbol(term) if isinstance(term, Symbol) else self.walker()(term)

    def walker(self) -> Callable[[Term], Any]:
        """Evaluates formulas, and each part that they share only once."""
        walk = Walker(self)

        def value(term: Term) -> Any:
            try:
                return walk(term)
            except OutOfWork:
                raise GaveUp("evaluating the formula takes more work than is allowed") from None

        return value

    @property
    def arithmetic(self) -> Rigorous:
        """Exact and ball arithmetic."""
        sampler = sample if self.floats and not self.instance.stored else None
        return Rigorous(self.riccati_candidate, self.budget, inner_solver, sampler)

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
        return View(self.instance, self.layers, {**self.members, index.letter: member}, self.computing, self.budget)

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
        return replace(self, layers=(*self.layers, _Layer(rules)), shared=None) if rules else self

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

    def _quantity(self, name: str) -> Quantity:
        return next(layer.rules[name] for layer in reversed(self.layers) if name in layer.rules)

    def _compute(self, key: Key) -> _Entry:
        name, members = key
        self.instance.work += 1
        quantity = self._quantity(name)
        letters = (index.letter for index in quantity.symbol.indices)
        view = View(self.instance, self.layers, dict(zip(letters, members, strict=True)), key)
        with self.instance.recording(counted=False) as reads, noting_approximations(reads):
            try:
                if quantity.floating and self.instance.stored:
                    raise GaveUp(f"{name} is a floating-point result, which a certificate cannot rest on")
                with np.errstate(all="ignore"):  # floats only propose, and the kernel refuses what is not finite
                    value = view[quantity.rule] if isinstance(quantity.rule, Term) else quantity.rule(view)
            except NoValue as error:
                value = error
        if isinstance(value, Candidate):
            raise TypeError(f"{name} is a solver's candidate, which only a checker turns into a value")
        if isinstance(value, float):
            if not quantity.floating:
                raise TypeError(f"{name} is a float, but is not declared as floating")
            value = arb(value)
        return _Entry(value, frozenset(reads | {name}))

    def size(self, size: sympy.Expr) -> int:
        """The value of a size: each letter in it is the quantity of that name."""
        if size.is_Integer:
            return int(size)
        letters = {letter: self[self._quantity(letter.name).symbol] for letter in size.free_symbols}
        value = size.xreplace({letter: sympy.Integer(int(value)) for letter, value in letters.items()})
        if not 1 <= value <= _LARGEST_SIZE:
            raise GaveUp(f"a size is {value}, outside the limits of 1 and {_LARGEST_SIZE}")
        return int(value)

    def read(self, term: Term) -> tuple[Any, bool]:
        """The formula's value, and whether it is free of floating-point results."""
        if self.shared is None:
            return self.sharing().read(term)
        walk, earlier = self.shared
        with self.instance.recording() as reads, noting_approximations(reads):
            try:
                value = walk(term)
            finally:
                earlier |= reads
        return value, earlier.isdisjoint(self.instance.floating)

    def sharing(self) -> View:
        """The view whose formulas are read within one allowance of work, and each part that they share only once."""
        return replace(self, shared=(replace(self, budget=self.budget or Budget(_MOST_WORK)).walker(), set()))

    def in_balls(self) -> View:
        """The view in which nothing is sampled in floats."""
        return replace(self, floats=False).sharing()

    def aside(self, term: Term) -> Any:
        """The formula's value, or None; nothing is recorded as resting on it."""
        with self.instance.recording(counted=False):
            try:
                return self[term]
            except NoValue:
                return None

    def simulated(self, term: Term) -> float | None:
        """The value of a run that is only for display or suspicion, if such runs are wanted and possible."""
        value = self.aside(term) if self.instance.options.simulate else None
        return None if value is None else float(value)

    def trials(self, symbol: Symbol, variables: Sequence[Symbol]) -> Trials:
        """Exact points at which to try the variables: those that `symbol` lists, or the one that is stored."""
        stored = self.instance.stored
        if stored is None:
            found = self.aside(symbol) or Trials([])
        else:
            found = Trials([])
            if stored.witness.get(PLACE, []) == list(self.place):
                with suppress(ValueError):
                    found = Trials([[rationals.from_json(stored.witness.get(each.name)) for each in variables]])
        return replace(found, points=[point for point in found.points if self._fits(variables, point)])

    def witnesses(self, symbol: Symbol) -> Trials:
        """JSON witnesses at which to try a user's statement: those that `symbol` lists, or the one that is stored."""
        stored = self.instance.stored
        return Trials([stored.witness]) if stored else self.aside(symbol) or Trials([])

    def at_point(self, values: Mapping[Symbol, Any], classes: Mapping[Symbol, str] | None = None) -> View:
        """The view in which the symbols have these JSON values. Raises ValueError unless all fit exactly.

        `classes` has the kind of each that is a function, an operator or a set.
        """
        classes = classes or {}
        point = {symbol: rationals.from_json(value) for symbol, value in values.items() if symbol not in classes}
        if not self._fits(list(point), list(point.values())):
            raise ValueError("a value does not have its variable's shape")
        at = self.given(point)
        return self.given(point | {x: read_member(values[x], kind, x, at) for x, kind in classes.items()}).sharing()

    def _fits(self, variables: Sequence[Symbol], point: Sequence[Any]) -> bool:
        """A shape may depend on the scalars before it."""
        at = self.given(dict(zip(variables, point, strict=True)))
        try:
            return all(
                value.shape == (*map(at.size, variable.shape), 1)[:2] and scalars.is_zero(value.radius)
                if isinstance(value, Matrix)
                else not variable.shape and isinstance(value, fmpq)
                for variable, value in zip(variables, point, strict=True)
            )
        except NoValue:
            return False

    @property
    def _declared_id(self) -> str | None:
        """That of the quantity being computed, also where a claim's setting has replaced its rule."""
        quantity = self.instance.quantities.get(self.computing[0]) if self.computing else None
        return quantity.id if quantity else None

    def checked(self, step: str, propose: Callable[[], Matrix], check: Callable[[Matrix], T]) -> T:
        """What `check` proves from a solver's candidate. A certificate keeps the candidate, so it needs no solver.

        `step` tells the candidates of one quantity apart. Like the quantity's `id`, it must never change.
        """
        if self.computing is None or self._declared_id is None:
            raise TypeError(f"a quantity that asks for the candidate '{step}' must declare an id")
        label = candidate_id(self._declared_id, step, self.computing[1])
        if self.instance.stored is None:
            with self.instance.recording() as reads, noting_approximations(reads):
                try:
                    self.instance.candidates[label] = propose()
                finally:
                    reads.discard(APPROXIMATE)
        elif label not in self.instance.candidates:
            raise Undecided(f"the witness has no candidate for {label}")
        result = Candidate(self.instance.candidates[label]).checked_by(check)
        self.instance.reads.add(label)
        return result

    def theorem(self, find: Callable[[], Any], check: Callable[[Any], Theorem]) -> Theorem:
        """What the checker makes of a proof: the one that is found, or else the first stored one that it accepts."""
        stored, refusal = self.instance.stored, Rejected("there is no proof")
        for proof in [find()] if stored is None or stored.proofs is None else stored.proofs:
            try:
                theorem = check(proof)
            except Rejected as error:
                refusal = error
                continue
            label = f"the proof {json.dumps(proof)}"
            self.instance.proofs[label] = proof
            self.instance.reads.add(label)
            return theorem
        raise refusal

    def riccati_candidate(self, problem: Regulator) -> Candidate[Matrix]:
        """An approximate solution of a Riccati equation. A certificate keeps it if the quantity declares an id."""
        if self._declared_id is None:
            return Candidate.from_solver(lambda: doubling.stable_root(problem))

        def propose() -> Matrix:
            from lemmalab.verify.numerics.riccati import stable_root

            return stable_root(problem, polished=ctx.prec > 128)

        return self.checked("riccati", propose, Candidate)

    def generator(self) -> np.random.Generator:
        """Random numbers that depend on the seed, the quantity being computed and its members, and on nothing else."""
        name, members = self.computing or ("", ())
        options, key = self.instance.options, zlib.crc32((f"{name}{list(members)}" if members else name).encode())
        spawn_key = (key, options.part) if options.part else (key,)
        return np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=spawn_key))
