"""Calls of unknown functions, operators and sets, and the properties of those and of defined functions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.language import advice
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.syntax import Node

# For each call: its usage, the kinds that f may have, and the sorts of the arguments after f.
_CALLS = {
    "prox": ("prox(f, gamma, x)", ("function",), ("scalar", "point")),
    "proj": ("proj(C, x)", ("convex_set",), ("point",)),
    "diameter": ("diameter(C)", ("convex_set",), ()),
    "convex": ("convex(f)", ("function",), ()),
    "strongly_convex": ("strongly_convex(f, mu)", ("function",), ("scalar",)),
    "smooth": ("smooth(f, L)", ("function",), ("scalar",)),
    "lipschitz": ("lipschitz(f, L)", ("function", "operator"), ("scalar",)),
    "monotone": ("monotone(F)", ("operator",), ()),
    "strongly_monotone": ("strongly_monotone(F, mu)", ("operator",), ("scalar",)),
    "cocoercive": ("cocoercive(F, beta)", ("operator",), ("scalar",)),
}


def _unknown(elaborator: Elaborator, node: Node, scope: Scope, kinds: Sequence[str], usage: str) -> Term:
    """The function, operator or set that a node names."""
    variable = elaborator.unknown(node, scope)
    if variable is None or variable.kind not in kinds:
        node.fail(f"{usage} needs a name here that is declared under vars as {' or '.join(f'{x}(n)' for x in kinds)}")
    if node.kind == "index":
        return elaborator.forms["(index)"](elaborator, node, scope)
    if variable.members is not None:
        node.fail(f"{node.text} is a family; write a member as {node.text}[i]")
    return variable.symbol


def _operand(elaborator: Elaborator, node: Node, scope: Scope, sort: str, unknown: Term) -> Term:
    term, wanted = elaborator.term(node, scope), unknown.shape if sort == "point" else ()
    if not same(term.shape, wanted):
        node.fail(f"expected {describe(wanted)} here, not {describe(term.shape)}")
    return term


def _call(name: str, elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    usage, kinds, sorts = _CALLS[name]
    if len(node.parts) != 1 + len(sorts):
        node.fail(f"write it as {usage}")
    unknown = _unknown(elaborator, node.parts[0], scope, kinds, usage)
    others = (
        _operand(elaborator, part, scope, sort, unknown) for part, sort in zip(node.parts[1:], sorts, strict=True)
    )
    return Call(name, unknown, *others)


def _called(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """f(x), F(x), or the same of a family's member."""
    parts = node.parts if node.kind == "apply" else (replace(node, kind="name", parts=()), *node.parts)
    variable = elaborator.unknown(parts[0], scope)
    if variable is None:
        node.fail(advice.for_value_called(node, family=bool(elaborator.family(parts[0], scope))))
    if variable.kind == "convex_set":
        node.fail(f"{node.text} is a set; write proj({node.text}, x) or x in {node.text}")
    if len(parts) != 2:
        node.fail(f"{node.text} takes one vector")
    unknown = _unknown(elaborator, parts[0], scope, [variable.kind], node.text)
    point = _operand(elaborator, parts[1], scope, "point", unknown)
    return Call("value" if variable.kind == "function" else "image", unknown, point)


def subgradient(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """grad(f, x), of an unknown function."""
    f = _unknown(elaborator, node.parts[0], scope, ["function"], "grad(f, x)")
    return Call("subgradient", f, _operand(elaborator, node.parts[1], scope, "point", f))


def _set_around(elaborator: Elaborator, node: Node, scope: Scope, x: Term, usage: str) -> Term:
    C = _unknown(elaborator, node, scope, ["convex_set"], usage)
    if not same(C.shape, x.shape):
        node.fail(f"a point of {node.text} is {describe(C.shape)}, not {describe(x.shape)}")
    return C


def _in_set(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    element, within = node.parts
    if within.text:
        within.fail("a set takes no interval")
    x = elaborator.term(element, scope)
    return Call("contains", _set_around(elaborator, within.parts[0], scope, x, "x in C"), x)


def _minimizes(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    usage = "minimizes(x, f) or minimizes(x, f, C)"
    if len(node.parts) not in (2, 3):
        node.fail(f"write it as {usage}")
    f = _unknown(elaborator, node.parts[1], scope, ["function"], usage)
    x = _operand(elaborator, node.parts[0], scope, "point", f)
    if node.parts[2:]:
        return Call("minimizes_over", f, x, _set_around(elaborator, node.parts[2], scope, x, usage))
    return Call("minimizes", f, x)


FORMS: Mapping[str, Form] = {
    **{name: partial(_call, name) for name in _CALLS},
    "minimizes": _minimizes,
    "(variable called)": _called,
    "(in a set)": _in_set,
}
