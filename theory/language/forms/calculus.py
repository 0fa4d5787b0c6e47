"""`grad` and `iterate`."""

from collections.abc import Mapping
from dataclasses import replace

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import is_truth
from lemmalab.theory.language import builtins
from lemmalab.theory.language.definitions import Definition, Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.forms.functions import subgradient
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node
from lemmalab.theory.language.variables import Variable


def _names_in(node: Node) -> list[Node]:
    return [node] if node.kind == "name" else [name for part in node.parts for name in _names_in(part)]


def _gradient(elaborator: Elaborator, scope: Scope, variable: Symbol, point: Term, value: Term) -> Term:
    gradient = Bind("nabla", [variable], [point], value)
    # Among symmetric matrices, authors define the gradient in ways that agree only where this one is symmetric.
    at = elaborator.value(point, scope)
    return builtins.symmetric(gradient) if isinstance(at, Symbol) and at.symmetric else gradient


def gradient_of_definition(elaborator: Elaborator, function: Definition, point: Term, scope: Scope) -> Term:
    """The gradient of a function of one parameter, at any point."""
    name, parameter = function.name, function.parameters[0]
    variable = Symbol(f"{parameter} varied in {name.text}", latex_name(parameter), "", point.shape)
    value = elaborator.use(function, (variable,), scope)
    if value.shape or is_truth(value):
        name.fail(
            f"grad needs a scalar, but {name.text} gives {'a relation' if is_truth(value) else describe(value.shape)}"
        )
    return _gradient(elaborator, scope, variable, point, value)


def _grad(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    usage = (
        "write it as grad(expression, X), where X is a real variable or a function's parameter; or as grad(f, point)"
    )
    if len(node.parts) != 2:
        node.fail(usage)
    first, name = node.parts
    if elaborator.unknown(first, scope):
        return subgradient(elaborator, node, scope)
    function = elaborator.lookup(first.text, scope) if first.kind == "name" else None
    if isinstance(function, Definition) and len(function.parameters) == 1:
        return gradient_of_definition(elaborator, function, elaborator.term(name, scope), scope)
    meaning = elaborator.lookup(name.text, scope) if name.kind == "name" else None
    if not isinstance(meaning, Symbol | Variable) or getattr(meaning, "kind", "") == "integer":
        node.fail(usage)
    at = elaborator.term(name, scope)
    assert isinstance(at, Symbol)
    for used in _names_in(first) if isinstance(meaning, Variable) else ():
        local = scope.local.get(used.text)
        if local is not None and at in free_symbols(
            elaborator.sequences.closed_for(elaborator.value(local, scope), at)
        ):
            used.fail(
                f"here '{used.text}' stands for a formula in {name.text}, so it is unclear whether the gradient "
                f"varies it too; make {name.text} a parameter of the definition, to hold '{used.text}' fixed"
            )
    # While a parameter is varied, it does not stand for its argument.
    inside = replace(scope, arguments={x: value for x, value in scope.arguments.items() if x != at})
    return _gradient(elaborator, scope, at, at, elaborator.arguments(node, ("scalar", "any"), inside)[0])


def _iterate(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    step = (
        elaborator.lookup(node.parts[0].text, scope) if len(node.parts) == 3 and node.parts[0].kind == "name" else None
    )
    if not isinstance(step, Definition) or len(step.parameters) not in (1, 2):
        node.fail('write it as iterate(f, x0, T), with "f(x) = ..." or "f(x, t) = ..." under let')
    name, (start, steps) = (
        node.parts[0],
        elaborator.arguments(replace(node, parts=node.parts[1:]), ("any", "count"), scope),
    )
    state, time = (
        Symbol(f"{role} of {name.text}", role[0], "", shape) for role, shape in (("x", start.shape), ("time", ()))
    )
    body = elaborator.use(step, (state, time)[: len(step.parameters)], scope)
    if is_truth(body) or not same(body.shape, start.shape):
        name.fail(f"{name.text} takes {describe(start.shape)} to {describe(body.shape)}, so it cannot be repeated")
    return Bind("iterate", [state, time], [start, steps], body)


FORMS: Mapping[str, Form] = {"grad": _grad, "iterate": _iterate}
