"""Generators: `element for i in 1..N if condition for ...`, and the clauses by which sequences are defined.

A generator is a formula with the shape of its element. Each loop is a node around the rest:
`Bind("for", [i], [low, high], rest)`, `Bind("for_onward", [t], [low], rest)` for a range that ends in infinity,
`Bind("for_in", [y], [domain], rest)` for a kind, and `Call("if", condition, rest)`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice

from lemmalab.theory.core.integers import Leaves, is_fixed, whole_value
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Call, Compound, Symbol, Term, Zero

Key = tuple[int, ...]  # the indices of one member of a family


@dataclass(frozen=True)
class Loop:
    """One `for` or `if`. `parts` are the ends of the range, or the domain, or the condition."""

    kind: str
    variable: Symbol | None
    parts: tuple[Term, ...]


def is_generator(term: Term) -> bool:
    """Whether the formula is a loop around the rest of a generator."""
    return isinstance(term, Compound) and term.operation in ("for", "for_onward", "for_in", "if")


def unpacked(term: Term) -> tuple[tuple[Loop, ...], Term]:
    """The loops of a generator, outermost first, and its element. Any other formula has no loops."""
    loops = []
    while is_generator(term):
        if isinstance(term, Bind):
            loops.append(Loop(term.kind, term.variables[0], term.range))
            term = term.body
        else:
            loops.append(Loop("if", None, term.operands[:1]))
            term = term.operands[1]
    return tuple(loops), term


def generator(loops: Sequence[Loop], element: Term) -> Term:
    """The inverse of `unpacked`."""
    for loop in reversed(loops):
        variable = loop.variable
        element = (
            Call("if", *loop.parts, element) if variable is None else Bind(loop.kind, [variable], loop.parts, element)
        )
    return element


def suffix_of(loops: Sequence[Loop]) -> str:
    """How the name of an operation over these loops ends: `sum_of`, `sum_to_infinity` or `min_over_set`."""
    kinds = {loop.kind for loop in loops}
    return "_over_set" if "for_in" in kinds else "_to_infinity" if "for_onward" in kinds else "_of"


def bound_by(loops: Sequence[Loop]) -> list[Symbol]:
    """The variables of the loops."""
    return [loop.variable for loop in loops if loop.variable is not None]


def are_fixed(loops: Sequence[Loop], integers: Sequence[Symbol]) -> bool:
    """Whether the values of these integers say through which values the loops run."""
    known = {*integers, *bound_by(loops)}
    return all(loop.kind != "for_in" and all(is_fixed(part, known) for part in loop.parts) for loop in loops)


def with_integers(bound: Mapping[Symbol, int], leaves: Leaves) -> Leaves:
    """The values of the leaves, and of some more symbols."""
    return lambda term: bound[term] if isinstance(term, Symbol) and term in bound else leaves(term)


def _whole_parts(loop: Loop, leaves: Leaves) -> list[int] | None:
    """The ends of the loop's range, or its condition as 1 or 0. None if one of them has no whole value."""
    values = [value for part in loop.parts if (value := whole_value(part, leaves)) is not None]
    return values if len(values) == len(loop.parts) else None


def passes(loops: Sequence[Loop], leaves: Leaves, onward: int = 0) -> Iterator[dict[Symbol, int] | None]:
    """The values of the variables in each pass of fixed loops, and None for a pass that ends early.

    A range without end gives its first `onward` values.
    """
    if not loops:
        yield {}
        return
    loop, ends = loops[0], _whole_parts(loops[0], leaves)
    if ends is None or loop.kind == "for_in" or (loop.variable is None and not ends[0]):
        yield None
    elif loop.variable is None:
        yield from passes(loops[1:], leaves, onward)
    else:
        for value in range(ends[0], ends[1] + 1) if loop.kind == "for" else islice(count(ends[0]), onward):
            own = {loop.variable: value}
            for inner in passes(loops[1:], with_integers(own, leaves), onward):
                yield None if inner is None else own | inner
        yield None


def defined_family(recursion: Term, position: int) -> Term:
    """One of the families that a recursion defines."""
    return Call("family", recursion, Zero(*recursion.variables[position].shape), position)


@dataclass(frozen=True)
class Clause:
    """`family[indices] = value`, for each pass of fixed loops. As a formula it is a generator of `clause` nodes."""

    family: Symbol
    indices: tuple[Term, ...]
    value: Term
    loops: tuple[Loop, ...]

    @staticmethod
    def of(term: Term) -> "Clause":
        """The clause that a formula stands for."""
        loops, element = unpacked(term)
        family, *indices, value = element.operands
        assert isinstance(family, Symbol)
        return Clause(family, tuple(indices), value, loops)

    def value_at(self, indices: Sequence[Term]) -> Term | None:
        """The formula of one member, if the clause's indices are just the variables of its loops."""
        variables = bound_by(self.loops)
        if list(self.indices) != variables:
            return None
        return substitute(self.value, dict(zip(variables, indices, strict=True)))

    def key(self, leaves: Leaves) -> tuple[int | None, ...]:
        """The member that one pass defines."""
        return tuple(whole_value(index, leaves) for index in self.indices)

    def pass_for(self, key: Key, leaves: Leaves) -> dict[Symbol, int] | None:
        """The pass that defines this member, if one does. Each index is affine in at most one new loop variable."""
        found, unknown = dict[Symbol, int](), set(bound_by(self.loops))
        at = with_integers(found, leaves)
        for index, wanted in zip(self.indices, key, strict=True):
            for variable in unknown & free_symbols(index):
                start, after = (whole_value(index, with_integers({variable: value}, at)) or 0 for value in (0, 1))
                found[variable] = (wanted - start) // (after - start or 1)
                unknown.remove(variable)
        if self.key(at) != key:
            return None
        for loop in self.loops:
            if (values := _whole_parts(loop, at)) is None:
                return None
            if loop.variable is None:
                if not values[0]:
                    return None
            elif found[loop.variable] < values[0] or (loop.kind == "for" and found[loop.variable] > values[1]):
                return None
        return found
