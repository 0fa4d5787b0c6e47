"""Calls of unknown functions, operators and sets, and the properties of those and of defined functions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lemmalab.theory.core.shapes import Shape, describe, same
from lemmalab.theory.core.terms import Call, Defined, Symbol, Term
from lemmalab.theory.core.traversal import is_truth
from lemmalab.theory.language import advice
from lemmalab.theory.language.curvature import PROBE, Formula
from lemmalab.theory.language.definitions import Definition, Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.members import TRUE
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import LanguageError, Node
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.latex.printer import latex

# For each call: its usage, the kinds that f may have, and the sorts of the arguments after f.
_CALLS = {
    "prox": ("prox(f, gamma, x)", ("function",), ("scalar", "point")),
    "proj": ("proj(C, x)", ("convex_set",), ("point",)),
    "diameter": ("diameter(C)", ("convex_set",), ()),
    "differentiable": ("differentiable(f)", ("function",), ()),
    "twice_differentiable": ("twice_differentiable(f)", ("function",), ()),
    "lipschitz_hessian": ("lipschitz_hessian(f, M)", ("function",), ("scalar",)),
    "convex": ("convex(f)", ("function",), ()),
    "strongly_convex": ("strongly_convex(f, mu)", ("function",), ("scalar",)),
    "smooth": ("smooth(f, L)", ("function",), ("scalar",)),
    "lipschitz": ("lipschitz(f, L)", ("function", "operator"), ("scalar",)),
    "monotone": ("monotone(F)", ("operator",), ()),
    "strongly_monotone": ("strongly_monotone(F, mu)", ("operator",), ("scalar",)),
    "cocoercive": ("cocoercive(F, beta)", ("operator",), ("scalar",)),
}
# These also take a function that is defined under let, and a set after their other arguments.
_OF_TWO_POINTS = ("convex", "strongly_convex", "smooth", "lipschitz", "monotone", "strongly_monotone", "cocoercive")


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


def _definition(elaborator: Elaborator, node: Node, scope: Scope) -> Definition | None:
    meaning = elaborator.lookup(node.text, scope) if node.kind == "name" else None
    return meaning if isinstance(meaning, Definition) and len(meaning.parameters) == 1 else None


def _formula(
    elaborator: Elaborator, node: Node, scope: Scope, kinds: Sequence[str], shapes: Sequence[Shape]
) -> Formula:
    """The definition as a map, on the one shape of these that it takes. A scalar counts as a vector of length 1."""
    definition, fitting = _definition(elaborator, node, scope), list[Formula]()
    assert definition
    for shape in (shape for shape in shapes if shape or not fitting):
        x = Symbol(f"x varied in {node.text}", "x", "", shape or (1,))
        with suppress(LanguageError):
            body = elaborator.unfolded(elaborator.use(definition, (x if shape else Call("entry", x, 1),), scope))
            if "function" in kinds and not body.shape and not is_truth(body):
                fitting.append(Formula(x, body))
            elif "operator" in kinds and same(body.shape, shape) and not is_truth(body):
                fitting.append(Formula(x, body if shape else Call("vector", body)))
    if len(fitting) > 1:
        node.fail(
            f"the dimension of {node.text} is unclear; call it once under let, as in first = {node.text}(zeros(n))"
        )
    if not fitting:
        wanted = " or ".join({"function": "a scalar", "operator": "a vector of the same length"}[x] for x in kinds)
        node.fail(
            f"{node.text} must take a vector to {wanted} here; if it does, call it once under let to show its size"
        )
    return fitting[0]


def _shapes(elaborator: Elaborator, name: str) -> list[Shape]:
    """Those on which a definition has been called; or else the vectors of all declared sizes, and last a scalar."""
    called = [use.call.variables[0].shape for use in elaborator.uses.get(name, ())]
    sizes = [size for each in elaborator.variables for size in each.symbol.shape]
    sizes += [
        elaborator.size_of(x.symbol, elaborator.everything) for x in elaborator.integers if (x.interval.low or 0) >= 1
    ]
    return list(dict.fromkeys([x for x in called if len(x) < 2] or [*((size,) for size in sizes), ()]))


def _of_definition(
    elaborator: Elaborator, node: Node, name: str, formula: Formula, operands: list[Term], on: Term | None = None
) -> Term:
    """The property of the map that the node names, everywhere or `on` a set, printed as that of an unknown."""

    def probes() -> Iterator[Term]:
        for letter in "uv":
            number = 1 + sum(each.startswith(f"{letter} {PROBE} ") for each in elaborator.declared)
            symbol = Symbol(
                f"{letter} {PROBE} {number}", rf"\tilde{{{letter}}}_{{{number}}}", "a probe", formula.x.shape
            )
            elaborator.declare(replace(node, text=symbol.name), Variable(symbol, "vector"))
            yield symbol

    named = formula.body.operands[0] if node.kind == "index" else Symbol(node.text, latex_name(node.text), "")
    printed = latex(Call(name, named, *operands)) + (rf" \text{{ on }} {latex(on)}" if on else "")
    points = [Call("vector", x) if name.startswith("minimizes") and not x.shape else x for x in operands]
    holds = formula.has_on(name, points, on, probes()) if on else formula.has(name, points, probes())
    relation = Call("and", holds, TRUE)
    return Defined(Symbol(f"({printed})", printed, ""), (), (), relation)


def _on_a_set(name: str, elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    (usage, kinds, _), (first, *others, last) = _CALLS[name], node.parts
    C = _unknown(elaborator, last, scope, ["convex_set"], f"{usage[:-1]}, C)")
    if _definition(elaborator, first, scope):
        formula = _formula(elaborator, first, scope, kinds, [C.shape])
    else:
        f, x = _unknown(elaborator, first, scope, kinds, usage), Symbol(f"x varied in {first.text}", "x", "", C.shape)
        _set_around(elaborator, last, scope, f, usage)
        is_function = getattr(elaborator.unknown(first, scope), "kind", "") == "function"
        formula = Formula(x, Call("value" if is_function else "image", f, x))
    numbers = [_operand(elaborator, part, scope, "scalar", C) for part in others]
    return _of_definition(elaborator, first, name, formula, numbers, C)


def _call(name: str, elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    usage, kinds, sorts = _CALLS[name]
    if name in _OF_TWO_POINTS and len(node.parts) == 2 + len(sorts):
        return _on_a_set(name, elaborator, node, scope)
    if len(node.parts) != 1 + len(sorts):
        node.fail(f"write it as {usage}")
    if name in _OF_TWO_POINTS and _definition(elaborator, first := node.parts[0], scope):
        formula = _formula(elaborator, first, scope, kinds, _shapes(elaborator, first.text))
        numbers = [_operand(elaborator, part, scope, "scalar", formula.x) for part in node.parts[1:]]
        return _of_definition(elaborator, first, name, formula, numbers)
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


def derivative_of_unknown(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """grad(f, x) or hessian(f, x)."""
    f = _unknown(elaborator, node.parts[0], scope, ["function"], f"{node.text}(f, x)")
    return Call(
        "subgradient" if node.text == "grad" else "hessian", f, _operand(elaborator, node.parts[1], scope, "point", f)
    )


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
    x, name = elaborator.term(node.parts[0], scope), "minimizes_over" if node.parts[2:] else "minimizes"
    within = [_set_around(elaborator, part, scope, x, usage) for part in node.parts[2:]]
    if _definition(elaborator, node.parts[1], scope) and len(x.shape) < 2:
        formula = _formula(elaborator, node.parts[1], scope, ["function"], [x.shape])
        return _of_definition(elaborator, node.parts[1], name, formula, [x, *within])
    f = _unknown(elaborator, node.parts[1], scope, ["function"], usage)
    return Call(name, f, _operand(elaborator, node.parts[0], scope, "point", f), *within)


FORMS: Mapping[str, Form] = {
    **{name: partial(_call, name) for name in _CALLS},
    "minimizes": _minimizes,
    "(variable called)": _called,
    "(in a set)": _in_set,
}
