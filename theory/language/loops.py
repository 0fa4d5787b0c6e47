"""Reading the `for` and `if` of a generator, a declaration or a clause."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.generators import Loop, are_fixed, generator, unpacked
from lemmalab.theory.core.shapes import Shape, ShapeError, describe
from lemmalab.theory.core.terms import Domain, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.language import limits
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node
from lemmalab.theory.language.variables import SYMMETRIC_KINDS, Variable, is_infinite, kind_and_shape


def index(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """An index, or the end of a range."""
    term = elaborator.term(node, scope)
    if term.shape:
        node.fail(f"an index is a whole number, not {describe(term.shape)}")
    if (value := constant(elaborator.value(term, scope))) is not None and value.denominator != 1:
        node.fail("an index is a whole number")
    return term


def domain(elaborator: Elaborator, node: Node, scope: Scope) -> Domain:
    """A kind with its interval, whose ends may be formulas."""
    kind, shape = kind_and_shape(node, lambda size: elaborator.size(size, scope))
    if kind == "positive":
        return Domain(
            "real", "(-", Zero(), elaborator.term(Node("number", "0", node.line, node.start, node.end), scope)
        )
    brackets, ends = "", []
    for bracket, end, sign in zip(node.text, node.parts[1:], (-1, 1), strict=False):
        brackets += "-" if is_infinite(end, sign) else bracket
        ends += [] if is_infinite(end, sign) else [elaborator.term(end, scope)]
        if ends and ends[-1].shape:
            end.fail(f"the end of an interval is a scalar, not {describe(ends[-1].shape)}")
    return Domain(kind, brackets or "--", Zero(*shape), *ends)


def _loop(elaborator: Elaborator, node: Node, scope: Scope, C: Variable | None) -> Loop:
    """A loop through a declared set C runs through all vectors. Its membership follows as a condition."""
    name, over = node.parts
    if name.text == "inf":
        name.fail("'inf' already has a meaning; choose another name")
    parts: tuple[Term, ...]
    if C:
        kind, parts = "for_in", (Domain("vector", "--", Zero(*C.symbol.shape)),)
    elif over.kind == "domain":
        kind, parts = "for_in", (domain(elaborator, over, scope),)
    else:
        ends = over.parts[:1] if is_infinite(over.parts[1], 1) else over.parts
        kind, parts = "for" if ends[1:] else "for_onward", tuple(index(elaborator, end, scope) for end in ends)
        if kind == "for" and (constant(elaborator.value(parts[1] - parts[0], scope)) or 0) >= limits.MOST_PASSES:
            over.fail(f"a range may have at most {limits.MOST_PASSES} values")
    symmetric = isinstance(parts[0], Domain) and parts[0].kind in SYMMETRIC_KINDS
    # The space keeps it apart from every declared name, and the numbers from the variables of enclosing loops.
    label = f"{name.text} bound {scope.position} {name.start}"
    return Loop(kind, Symbol(label, latex_name(name.text), "", parts[0].shape, symmetric=symmetric), parts)


def read_loops(elaborator: Elaborator, nodes: Sequence[Node], scope: Scope) -> tuple[list[Loop], Scope]:
    """The loops, and the scope inside them."""
    loops = list[Loop]()
    for place, node in enumerate(nodes):
        with elaborator.at(node):
            if node.kind == "filter":
                loops.append(Loop("if", None, (elaborator.truth(node.parts[0], scope),)))
                continue
            if any(other.text == node.text for other in nodes[:place]):
                node.parts[0].fail(f"'{node.text}' is already the variable of a loop here; choose another name")
            node = replace(node, parts=(node.parts[0], elaborator.picked(node.parts[1], scope)))
            within = node.parts[1].parts[0]
            C = elaborator.unknown(within, scope) if node.parts[1].kind == "domain" and within.source else None
            loops.append(loop := _loop(elaborator, node, scope, C))
            assert loop.variable is not None
            scope = scope.binding(node.text, loop.variable)
            if C:
                inside = Node("relation", "in", node.line, node.start, node.end, node.parts)
                loops.append(Loop("if", None, (elaborator.truth(inside, scope),)))
    return loops, scope


def fixed_by_sizes(elaborator: Elaborator, loops: Sequence[Loop], *, declaring: bool = False) -> bool:
    """Whether the declared integers say through which values the loops run. `declaring` lets their families count."""

    def known(part: Term) -> Term:
        return (
            Number(1) if declaring and is_call(part, "member") and elaborator.varying_size(part) is not None else part
        )

    unfolded, _ = unpacked(rewriter(known)(elaborator.unfolded(generator(loops, Zero()))))
    return are_fixed(unfolded, [each.symbol for each in elaborator.integers])


def read_generator(elaborator: Elaborator, node: Node, scope: Scope, read: Callable[[Node, Scope], Term]) -> Term:
    """The generator, whose element is read by `read`."""
    loops, inside = read_loops(elaborator, node.parts[1:], scope)
    return generator(loops, read(node.parts[0], inside))


def lengths(elaborator: Elaborator, node: Node, scope: Scope) -> tuple[Term, Shape]:
    """A generator each of whose loops has a length that is a size, and those lengths."""
    term = read_generator(elaborator, node, scope, elaborator.term)
    loops, _ = unpacked(term)
    for loop, place in zip(loops, node.parts[1:], strict=False):
        if loop.kind != "for":
            place.fail("the result needs a known size, so here a loop is a range a..b with no if; write e if c else 0")
    try:
        counts = [elaborator.size_of(loop.parts[1] - loop.parts[0] + 1, scope) for loop in loops]
    except ShapeError as error:
        node.fail(f"the length of its range is a size, and {error}")
    return term, tuple(counts)


def counted(elaborator: Elaborator, node: Node, scope: Scope) -> tuple[Term, Term]:
    """Such a generator, and a zero vector of its whole length."""
    term, counts = lengths(elaborator, node, scope)
    return term, Zero(reduce(mul, counts))
