"""Derivatives, and `iterate`."""

from collections.abc import Mapping
from dataclasses import replace

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Bind, Call, Symbol, Term
from lemmalab.theory.core.traversal import is_call, is_truth
from lemmalab.theory.language import builtins
from lemmalab.theory.language.definitions import Definition, Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.forms.functions import derivative_of_unknown
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node
from lemmalab.theory.language.variables import Variable

# For each call: its binder, the number of axes of the value, and those that the point may have, also in words.
_DERIVATIVES = {
    "grad": ("nabla", 0, (0, 1, 2), ""),
    "hessian": ("second_derivative", 0, (0, 1), "a scalar or a vector"),
    "jacobian": ("jacobian", 1, (1,), "a vector"),
}


def _derivative(elaborator: Elaborator, node: Node, scope: Scope, variable: Symbol, point: Term, value: Term) -> Term:
    """The call's derivative of the value with respect to the variable, at the point."""
    kind, rank, ranks, wanted = _DERIVATIVES[node.text]
    if is_truth(value) or len(value.shape) != rank:
        found = "a relation" if is_truth(value) else describe(value.shape)
        node.parts[0].fail(f"{node.text} needs {('a scalar', 'a vector')[rank]} here, not {found}")
    if len(point.shape) not in ranks:
        node.parts[1].fail(f"{node.text} is taken at {wanted}, not at {describe(point.shape)}")
    derivative = Bind(kind, [variable], [point], value)
    # Among symmetric matrices, authors define the gradient in ways that agree only where this one is symmetric.
    at = elaborator.value(point, scope)
    return builtins.symmetric(derivative) if isinstance(at, Symbol) and at.symmetric else derivative


def _grad(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    usage = (
        f"write it as {node.text}(expression, X), where X is a real variable or a function's parameter; "
        f"or as {node.text}(f, point)"
    )
    if len(node.parts) != 2:
        node.fail(usage)
    first, name = node.parts
    if elaborator.unknown(first, scope) and node.text != "jacobian":
        return derivative_of_unknown(elaborator, node, scope)
    function = elaborator.lookup(first.text, scope) if first.kind == "name" else None
    if isinstance(function, Definition) and len(function.parameters) == 1:
        point, parameter = elaborator.term(name, scope), function.parameters[0]
        variable = Symbol(f"{parameter} varied in {first.text}", latex_name(parameter), "", point.shape)
        return _derivative(elaborator, node, scope, variable, point, elaborator.use(function, (variable,), scope))
    meaning = elaborator.lookup(name.text, scope) if name.kind in ("name", "index") else None
    if not isinstance(meaning, Symbol | Variable) or getattr(meaning, "kind", "") == "integer":
        node.fail(usage)
    point = elaborator.term(name, scope)
    at = point.operands[0] if is_call(point, "member") and node.text == "grad" else point
    if not isinstance(at, Symbol):
        node.fail(usage)
    for used in first.names() if isinstance(meaning, Variable) else ():
        local = scope.local.get(used.text)
        if (
            local is not None
            and local != at
            and at in free_symbols(elaborator.sequences.closed_for(elaborator.value(local, scope), at))
        ):
            used.fail(
                f"here '{used.text}' stands for a formula in {name.text}, so it is unclear whether the gradient "
                f"varies it too; make {name.text} a parameter of the definition, to hold '{used.text}' fixed"
            )
    if at != point:
        partial = Call("partial", elaborator.arguments(node, ("scalar", "any"), scope)[0], point)
        return builtins.symmetric(partial) if elaborator.value(at, scope).symmetric else partial
    # While a parameter is varied, it does not stand for its argument.
    inside = replace(scope, arguments={x: value for x, value in scope.arguments.items() if x != at})
    return _derivative(elaborator, node, scope, at, at, elaborator.term(first, inside))


def _iterate(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    step = (
        elaborator.lookup(node.parts[0].text, scope) if len(node.parts) == 3 and node.parts[0].kind == "name" else None
    )
    if not isinstance(step, Definition) or len(step.parameters) not in (1, 2):
        node.fail('write it as iterate(f, x0, T), with "f(x) = ..." or "f(x, t) = ..." under let')
    name = node.parts[0]
    start, steps = elaborator.arguments(replace(node, parts=node.parts[1:]), ("any", "count"), scope)
    state, time = Symbol(f"x of {name.text}", "x", "", start.shape), Symbol(f"time of {name.text}", "t", "")
    body = elaborator.use(step, (state, time)[: len(step.parameters)], scope)
    if is_truth(body) or not same(body.shape, start.shape):
        name.fail(f"{name.text} takes {describe(start.shape)} to {describe(body.shape)}, so it cannot be repeated")
    return Bind("iterate", [state, time], [start, steps], body)


FORMS: Mapping[str, Form] = {**dict.fromkeys(_DERIVATIVES, _grad), "iterate": _iterate}
