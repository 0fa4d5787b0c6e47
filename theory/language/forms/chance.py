"""Draws from a law, and averages over them."""

from collections.abc import Callable, Mapping
from fractions import Fraction

from lemmalab.theory.core.chance import OUTCOME, expectation, probability, variance
from lemmalab.theory.core.records import Sort
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import ShapeError, describe, same
from lemmalab.theory.core.terms import Bind, Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_truth, subterms
from lemmalab.theory.language import builtins
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import index
from lemmalab.theory.language.syntax import Node

_HALF = Number(Fraction(1, 2))


def _normal(mean: Term, covariance: Term) -> list[Term]:
    if len(mean.shape) > 1 or not same(covariance.shape, mean.shape * 2):
        raise ShapeError(
            "normal takes a scalar mean and its variance, or a vector mean and its covariance matrix, such as "
            f"normal(zeros(n), s^2 * eye(n)); not {describe(mean.shape)} and {describe(covariance.shape)}"
        )
    root = Call("sqrtm", builtins.guarded(covariance, "semidefinite")) if mean.shape else Call("sqrt", covariance)
    return [mean, covariance, root]


# What each law takes, and the operands of its draw from those.
_LAWS: Mapping[str, tuple[tuple[Sort, ...], Callable[..., list[Term]]]] = {
    "normal": (("any", "any"), _normal),
    "sphere": (("size",), lambda size: [Zero(size)]),
    "ball": (("size",), lambda size: [Zero(size)]),
    "uniform": (("scalar", "scalar"), lambda low, high: [low, high, Call("width", high - low)]),
    "bernoulli": (("scalar",), lambda q: [q, Call("probabilities", Call("vector", 1 - q, q))]),
    "rademacher": ((), lambda: [Call("vector", _HALF, _HALF)]),
    "categorical": (("vector",), lambda p: [p, Call("probabilities", p)]),
}


def _draw(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """The node's text is the name that is drawn. Its parts are the law, and then the indices."""
    law, *indices = node.parts
    if law.kind != "call" or law.text not in _LAWS:
        law.fail(
            "the laws are normal(mean, covariance), sphere(n), ball(n), uniform(a, b), bernoulli(q), rademacher() and "
            "categorical(p); put a function of a draw under let"
        )
    takes, operands = _LAWS[law.text]
    label = Call("label", scope.position, *(index(elaborator, each, scope) for each in indices))
    with elaborator.at(law):
        return Call(f"draw_{law.text}", OUTCOME, label, *operands(*elaborator.arguments(law, takes, scope)))


def _misplaced(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    node.fail(f'{node.text} is a law; name a draw from it under random, as "w ~ {node.source}"')


def _given(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """E(e | ...), and the same of Var and Pr."""
    first, *others = node.parts[0].parts
    value = (elaborator.truth if node.text == "Pr" else elaborator.term)(first, scope)
    if node.text == "Var" and value.shape:
        first.fail("Var takes a scalar")
    conditions = [elaborator.formula(part, scope) for part in others]
    for part, condition in zip(others, conditions, strict=True):
        if condition.shape:
            part.fail("a condition is a relation, or a whole number such as a categorical draw")
    return Call(f"{node.text}_given", value, *conditions)


def _or_given(form: Form) -> Form:
    def read(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
        has_conditions = node.parts and node.parts[0].kind == "given"
        return _given(elaborator, node, scope) if has_conditions else form(elaborator, node, scope)

    return read


def _expectation(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    return expectation(*elaborator.arguments(node, ("any",), scope))


def _variance(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    (value,) = elaborator.arguments(node, ("any",), scope)
    if value.shape:
        node.fail("Var takes a scalar; a covariance is E(outer(x - E(x), x - E(x))), and its trace E(norm(x - E(x))^2)")
    return variance(value)


def _probability(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if len(node.parts) != 1 or not is_truth(event := elaborator.formula(node.parts[0], scope)):
        node.fail("Pr takes one relation, such as Pr(x >= 1 and y >= 1)")
    return probability(event)


def almost_surely(relation: Term, judged: Term) -> Term:
    """The relation of a whole line, required of almost all draws if its `judged` form has any outside an average."""
    for part in (each for each in subterms(judged) if is_call(each, "iterate") and OUTCOME in free_symbols(each)):
        # The state has its value outside the average, which would therefore take it for a constant.
        if any(is_call(x, "expectation") and part.variables[0] in free_symbols(x) for x in subterms(part.body)):
            raise ShapeError("iterate cannot average over its own state; write it as a sequence, x[t+1] = ...")
    return Bind("almost_surely", [OUTCOME], [], relation) if OUTCOME in free_symbols(judged) else relation


FORMS: Mapping[str, Form] = {
    "(draw)": _draw,
    "E": _or_given(_expectation),
    "Var": _or_given(_variance),
    "Pr": _or_given(_probability),
    **dict.fromkeys(_LAWS, _misplaced),
}
