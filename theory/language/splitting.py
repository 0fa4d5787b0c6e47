"""Writing loops out, where the members of a family differ in size.

Once the number of players is fixed, `sum(B[i] @ u[i] for i in 1..N)` is `B[1] @ u[1] + B[2] @ u[2]`. Each of those
names is an ordinary one, and so is each size m[1], m[2].
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.language import limits
from lemmalab.theory.language.definitions import Definition, Scope, SplitFamily
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.syntax import Node

Pass = tuple[Node, Scope]  # what is left of a generator, and the scope in which the other loops have their values


def _names(node: Node) -> set[str]:
    return {each.text for each in node.names()}


def _values(elaborator: Elaborator, loop: Node, scope: Scope, *, any_labels: bool) -> range | None:
    """Those of a loop, if it runs through labels alone."""
    if (over := loop.parts[1]).kind != "range" or "inf" in _names(over):
        return None
    low, high = (elaborator.whole(end, scope) for end in over.parts)
    if low is None or high is None:
        return None
    if any_labels and high - low >= limits.MOST_NAMES:
        raise TooLarge(f"a family of sizes may have at most {limits.MOST_NAMES} members")
    return range(low, high + 1) if any_labels or all(x in elaborator.labels for x in range(low, high + 1)) else None


def _passes(
    elaborator: Elaborator,
    loops: Sequence[Node],
    scope: Scope,
    left: tuple[Node, ...],
    only: set[str] | None,
    any_labels: bool,
) -> Iterator[tuple[tuple[Node, ...], Scope]]:
    """The loops that are left in each pass of the others. With `only`, no loop of another variable is written out."""
    if not loops:
        yield left, scope
        return
    loop, rest = loops[0], loops[1:]
    is_known = _names(loop.parts[-1]).isdisjoint(each.text for each in left)
    if is_known and loop.kind == "filter" and (holds := elaborator.whole(loop.parts[0], scope)) is not None:
        yield from _passes(elaborator, rest, scope, left, only, any_labels) if holds else ()
        return
    # The loops that are left are read inside this one, whose variable must not hide a name that they use.
    hides = any(loop.text in _names(each) for each in left)
    wanted = is_known and not hides and loop.kind == "loop" and (only is None or loop.text in only)
    if (values := _values(elaborator, loop, scope, any_labels=any_labels) if wanted else None) is None:
        yield from _passes(elaborator, rest, scope, (*left, loop), only, any_labels)
    for value in values or ():
        yield from _passes(elaborator, rest, scope.binding(loop.text, Number(value)), left, only, any_labels)


def written_out(elaborator: Elaborator, generator: Node, scope: Scope) -> list[Pass] | None:
    """The passes of the generator's loops through labels. None if it has no such loop."""
    element, *loops = generator.parts
    passes = list(_passes(elaborator, loops, scope, (), None, False)) if elaborator.labels else None
    if passes is None or any(inside is scope for _, inside in passes):
        return None
    beyond = replace(generator, kind="number", text=str(max(elaborator.labels) + 1), parts=())
    once = replace(generator, kind="range", parts=(beyond, beyond))
    lead = replace(generator, kind="loop", text="#", parts=(replace(beyond, kind="name", text="#"), once))

    def rest(left: tuple[Node, ...]) -> Node:
        """A condition that is left needs a loop before it, and gets one with a single pass."""
        return replace(generator, parts=(element, *([lead] if left[0].kind == "filter" else []), *left))

    return [(rest(left) if left else element, inside) for left, inside in passes]


def elements(elaborator: Elaborator, generator: Node, scope: Scope) -> list[Term]:
    """The values of a generator in their order, if all of its loops are written out."""
    passes = written_out(elaborator, generator, scope) or []
    whole = all(own is generator.parts[0] for own, _ in passes)
    return [elaborator.term(*each) for each in passes] if whole else []


def split(elaborator: Elaborator, clauses: Sequence[Definition], *, of_sizes: bool = False) -> list[Definition]:
    """Declares a `SplitFamily`, and gives the clauses of its parts. The indices of a family `of_sizes` become labels.

    It is split at each index that is a number in every pass of every clause. With no such index it stays whole.
    """

    def passes(clause: Definition, only: set[str] | None) -> Iterator[tuple[tuple[Node, ...], Scope, list[int | None]]]:
        for left, scope in _passes(elaborator, clause.loops, Scope(clause.position), (), only, of_sizes):
            running = {each.text for each in left}
            key = [elaborator.whole(x, scope) if _names(x).isdisjoint(running) else None for x in clause.indices]
            yield left, scope, key

    name, count = clauses[0].name, len(clauses[0].indices)
    keys = [key for clause in clauses for _, _, key in passes(clause, None)]
    if of_sizes:
        elaborator.labels |= {label for key in keys for label in key if label is not None}
    places = tuple(i for i in range(count) if all(key[i] in elaborator.labels for key in keys))
    if not places:
        return list(clauses)
    elaborator.declare(name, SplitFamily(name.text, places, count))
    parts = []
    for clause in clauses:
        picked_by = tuple(clause.indices[i] for i in places)
        others = tuple(index for i, index in enumerate(clause.indices) if i not in places)
        for left, scope, key in passes(clause, {name for index in picked_by for name in _names(index)}):
            own = replace(clause.name, text=f"{name.text}[{','.join(str(key[i]) for i in places)}]")
            parts.append(
                replace(clause, name=own, indices=others, loops=left, written_out=scope.local, picked_by=picked_by)
            )
    return parts
