"""Formulas at fixed sizes as straight-line programs.

A walk of sums and sequences spends most of its time on indices, which are the same in every batch. So a formula is
walked once, in an arithmetic that records the operations. Constants are folded and equal operations are shared.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np
import sympy

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.verify.kernel.evaluate import Lazy, Values, Walker
from lemmalab.verify.kernel.structure import STRUCTURE
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.values.constants import VARYING, varied
from lemmalab.verify.numerics.values.logic import LAZY as COMPARISONS

Step = Callable[[Batched, list[Batch]], Batch]


class _Untraceable(Exception):
    """Which operations are done depends on the point."""


def _refuse(*_: object) -> NoReturn:
    raise _Untraceable


@dataclass(eq=False, slots=True)
class _Node:
    """A constant, a variable, or a step on earlier nodes."""

    constant: Batch | None = None
    symbol: Symbol | None = None
    step: Step = _refuse
    inputs: tuple["_Node", ...] = ()


@dataclass(frozen=True)
class _Reader:
    """All that the rule of a comparison needs of a walker."""

    arithmetic: Batched
    value: Callable[[Term], Batch]

    def __call__(self, term: Term) -> Batch:
        return self.value(term)


def _comparison(rule: Lazy, walk: Walker, term: Term) -> _Node:
    """The rule is run once on dummies, to see which parts it reads."""
    tape, read = cast("Tape", walk.arithmetic), dict[Term, Batch]()
    rule(cast("Walker", _Reader(tape.floats, lambda part: read.setdefault(part, np.ones((1, 1, 1))))), term)

    def step(floats: Batched, values: list[Batch]) -> Batch:
        return rule(cast("Walker", _Reader(floats, dict(zip(read, values, strict=True)).__getitem__)), term)

    return tape.recorded(term, step, list(map(walk, read)))


def _run(last: _Node, results: dict[_Node, Batch], floats: Batched, read: Callable[[Symbol], Batch]) -> Batch:
    """A node's value. `results` has those that are known, and gains those that are computed."""
    pending = [last]
    while pending:
        node = pending.pop()
        if node in results:
            continue
        if missing := [each for each in node.inputs if each not in results]:
            pending += [node, *missing]
        elif node.constant is not None:
            results[node] = node.constant
        elif node.symbol is not None:
            results[node] = read(node.symbol)
        else:
            results[node] = node.step(floats, [results[each] for each in node.inputs])
    return results[last]


def _varying(walk: Walker, term: Term) -> _Node:
    """One step, which runs the part of a formula that depends on the varied symbols many times, and the rest once."""
    tape, (symbols, body) = cast("Tape", walk.arithmetic), varied(term)
    unknowns = [_Node() for _ in symbols]
    last, moving = walk.given(dict(zip(symbols, unknowns, strict=True)))(body), dict.fromkeys(unknowns)
    for node in tape.nodes.values():  # each comes after its inputs
        if any(each in moving for each in node.inputs):
            moving[node] = None
    inputs = list(dict.fromkeys(x for x in (last, *(x for node in moving for x in node.inputs)) if x not in moving))

    def step(floats: Batched, values: list[Batch]) -> Batch:
        def at(own: Sequence[Batch]) -> Batch:
            return _run(last, dict(zip((*inputs, *unknowns), (*values, *own), strict=True)), floats, _refuse)

        return VARYING[term.operation](at, term)

    return tape.recorded(term, step, inputs)


class Tape:
    """The recording arithmetic, and the values for its walker. `floats` folds constants and pays for the recording."""

    repeat = integers = each = staticmethod(_refuse)

    def __init__(self, size: Callable[[sympy.Expr], int], constants: Mapping[Term, Batch]) -> None:
        self.size, self.arithmetic, self.floats = size, self, Batched()
        self.lazy: dict[str, Lazy] = {
            name: STRUCTURE[name] if rule is STRUCTURE.get(name) else _refuse for name, rule in Batched.lazy.items()
        } | {sign: partial(_comparison, rule) for sign, rule in COMPARISONS.items()}
        self.lazy |= dict.fromkeys(VARYING, _varying)
        self._walk = Walker(self, {term: _Node(value) for term, value in constants.items()})
        self.nodes: dict[Hashable, _Node] = {}
        self._traced: dict[Term, _Node | None] = {}

    def node(self, term: Term) -> _Node | None:
        """The last step of a formula; None if it has to be walked in each batch."""
        if term not in self._traced:
            try:
                found = self._walk(term)
            except _Untraceable:
                found = None
            self._traced[term] = found if isinstance(found, _Node) else None
        return self._traced[term]

    def reads(self, term: Term) -> frozenset[Symbol]:
        """The symbols on which a value depends: of a family, only the members that are read, if that is known."""
        if (last := self.node(term)) is None:
            return free_symbols(term)
        seen, pending = {last}, [last]
        while pending:
            pending += (new := set(pending.pop().inputs) - seen)
            seen |= new
        return frozenset(node.symbol for node in seen if node.symbol is not None)

    def recorded(self, name: Hashable, step: Step, inputs: Sequence[_Node]) -> _Node:
        """The node of a step."""
        self.floats.pay_for_passes(1)
        if (key := (name, *inputs)) not in self.nodes:
            known = [each.constant for each in inputs if each.constant is not None]
            varies = len(known) < len(inputs)
            self.nodes[key] = _Node(step=step, inputs=tuple(inputs)) if varies else _Node(step(self.floats, known))
        return self.nodes[key]

    def symbol(self, symbol: Symbol) -> _Node:
        return _Node(symbol=symbol)

    def number(self, value: int | Fraction) -> _Node:
        return self.recorded(value, lambda floats, _: floats.number(value), ())

    def identity(self, size: int) -> _Node:
        return _Node(self.floats.identity(size))

    def zeros(self, rows: int, columns: int = 1) -> _Node:
        return _Node(self.floats.zeros(rows, columns))

    def apply(self, operation: str, operands: Sequence[_Node]) -> _Node:
        return self.recorded(operation, lambda floats, values: floats.apply(operation, values), operands)

    def where(self, *operands: _Node) -> _Node:
        return self.recorded("where", lambda floats, values: floats.where(*values), operands)

    def truth(self, holds: bool) -> _Node:
        return _Node(self.floats.truth(holds))

    def certain(self, truth: _Node) -> bool | None:
        return None if truth.constant is None else self.floats.certain(truth.constant)

    def whole(self, value: _Node) -> int | None:
        return None if value.constant is None else self.floats.whole(value.constant)

    def undefined(self, reason: str, zero: _Node) -> _Node:
        return self.recorded("undefined", lambda floats, values: floats.undefined(reason, *values), [zero])

    def kept(self, value: _Node) -> _Node:
        return value

    def pay_for_passes(self, count: int) -> None:
        self.floats.pay_for_passes(2 * count)


class Replay(Walker):
    """A walker in floats that runs the tape wherever it can."""

    def __init__(self, values: Values, tape: Tape, constants: Mapping[Term, Batch]) -> None:
        super().__init__(values, constants)
        self._tape, self._results = tape, dict[_Node, Batch]()

    def _value(self, term: Term) -> Any:
        floats = self._tape.floats = cast("Batched", self.arithmetic)
        if (last := self._tape.node(term)) is None:
            return super()._value(term)
        return _run(last, self._results, floats, self.values.symbol)
