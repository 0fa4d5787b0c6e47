"""What a point of an inner problem proves: a bound on its optimum from one side, or that a quantifier is settled."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from flint import fmpq

from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.terms import Compound, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.inner_problems import name_of, regrouped, requirements
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.optima.forms import shape_of
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, OneSided
from lemmalab.verify.kernel.structure import passes
from lemmalab.verify.kernel.values import logic

BELOW, ABOVE = -1, 1
_INCREASING = ("add", "min", "max", "pos", "exp", "vector", "sum", "min_entry", "max_entry")
_FOLDS = {"sum_of": "add", "min_of": "min", "max_of": "max", "list_of": "vector"}


def _points(walk: Walker, term: Term) -> Iterator[Walker]:
    """The walker at each proposed point that is certainly in the set."""
    solver, relations = walk.arithmetic.inner, requirements(unpacked(term.operands[0])[0])  # type: ignore[attr-defined]
    if solver is None:
        raise GaveUp("no solver of inner problems is at hand")
    for at in Candidate.from_solver(lambda: solver.points(walk, term)).checked_by(lambda x: list(map(walk.given, x))):
        with suppress(NoValue):
            if all(at(relation) == logic.TRUE for relation in relations):
                yield at


def by_a_point(walk: Walker, term: Term) -> fmpq:
    """The truth of an all or any, if a point settles it."""
    settling = logic.TRUE if name_of(term) == "any" else logic.FALSE
    for at in _points(walk, term):
        with suppress(NoValue):
            if at(unpacked(term.operands[0])[1]) == settling:
                return settling
    return logic.NONE_FOUND if name_of(term) == "any" else -logic.NONE_FOUND


def bound(walk: Walker, term: Term, side: int) -> Any:
    """A value on this side of the formula's, or equal to it. Raises `OneSided` if none is known."""
    try:
        return walk(term)
    except OneSided:
        if (found := _from_parts(walk, term, side)) is None:
            raise
    return found


def _from_parts(walk: Walker, term: Term, side: int) -> Any:
    assert isinstance(term, Compound)
    name, operands, apply = term.operation, term.operands, walk.arithmetic.apply
    if name_of(term) and regrouped(term) != term:
        return bound(walk, regrouped(term), side)
    if name_of(term) == ("min" if side == ABOVE else "max"):
        values = []
        for at in _points(walk, term):
            with suppress(NoValue):
                values.append(bound(at, unpacked(operands[0])[1], side))
        return apply(name[:3], values) if values else None
    if name in _FOLDS and (name == "sum_of" or not operands[0].shape):
        loops, element = unpacked(operands[0])
        return apply(_FOLDS[name], [bound(at, element, side) for _, at in passes(walk, loops)])
    if name == "when":
        return bound(walk, operands[1 if walk.certain(operands[0]) else 2], side)
    if name.removeprefix("entrywise_") in _INCREASING or name == "negate":
        return apply(name, [bound(walk, each, -side if name == "negate" else side) for each in operands])
    if name in ("times", "divide"):
        return _scaled(walk, term, side)
    # These increase where the argument is positive, which only a bound from below shows, or its being a square.
    if name in ("sqrt", "log") or (name == "power" and walk(operands[1]) > 0):
        end = bound(walk, operands[0], side)
        if end > 0 if side == BELOW else name == "sqrt" and _is_least_square(operands[0]):
            return apply(name, [end, *map(walk, operands[1:])])
    return None


def _is_least_square(term: Term) -> bool:
    element = unpacked(term.operands[0])[1] if name_of(term) == "min" else term
    return name_of(term) == "min" and is_call(element, "dot") and len(set(element.operands)) == 1


def _scaled(walk: Walker, term: Term, side: int) -> Any:
    """One factor is bounded, and the others are scalars of known sign."""
    values, unknown = list[Any](), list[int]()
    for place, factor in enumerate(term.operands):
        try:
            values.append(walk(factor))
        except OneSided:
            unknown.append(place)
    if unknown[1:] or (term.operation == "divide" and unknown != [0]) or any(map(shape_of, values)):
        return None
    signs = [1 if value >= 0 else -1 if value <= 0 else 0 for value in values]
    if 0 in signs:
        return None
    values.insert(unknown[0], bound(walk, term.operands[unknown[0]], side * (-1) ** signs.count(-1)))
    return walk.arithmetic.apply(term.operation, values)


def compared(walk: Walker, term: Term) -> fmpq:
    """The truth of an inequality. With bounds alone it is settled one way at most."""
    apply = partial(walk.arithmetic.apply, term.operation)
    try:
        return apply(list(map(walk, term.operands)))
    except OneSided as fault:
        open_truth, toward_true = fault, 1 if term.operation.startswith("<") else -1
    for settling, side in ((logic.TRUE, toward_true), (logic.FALSE, -toward_true)):
        with suppress(OneSided):
            if apply([bound(walk, term.operands[0], side), bound(walk, term.operands[1], -side)]) == settling:
                return settling
            open_truth = logic.NONE_FOUND if settling == logic.TRUE else -logic.NONE_FOUND
    if isinstance(open_truth, OneSided):
        raise open_truth
    return open_truth
