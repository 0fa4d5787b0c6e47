"""Unknown functions, operators and convex sets: their values and their properties.

An unknown is a symbol with the shape of its points, and is the first operand. Its value is a member of its class,
which answers each of these operations by the method of the same name.
"""

from collections.abc import Callable
from typing import Any

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import ATOM, COMPARISON, Notation, NotDifferentiable, Operation
from lemmalab.theory.core.shapes import SCALAR, Shape
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, joined
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.logic import truth_record

# How each property is printed. {0} is the function, operator or set.
WORDING = {
    "convex": r"{0} \text{{ is convex}}",
    "strongly_convex": r"{0} \text{{ is }} {1}\text{{-strongly convex}}",
    "smooth": r"{0} \text{{ is }} {1}\text{{-smooth}}",
    "lipschitz": r"{0} \text{{ is }} {1}\text{{-Lipschitz}}",
    "differentiable": r"{0} \text{{ is continuously differentiable}}",
    "twice_differentiable": r"{0} \text{{ is twice continuously differentiable}}",
    "lipschitz_hessian": r"\nabla^{{2}} {0} \text{{ is }} {1}\text{{-Lipschitz}}",
    "minimizes": r"{1} \in \operatorname{{arg\,min}} {0}",
    "minimizes_over": r"{1} \in \operatorname{{arg\,min}}_{{{2}}} {0}",
    "monotone": r"{0} \text{{ is monotone}}",
    "strongly_monotone": r"{0} \text{{ is }} {1}\text{{-strongly monotone}}",
    "cocoercive": r"{0} \text{{ is }} {1}\text{{-cocoercive}}",
    "contains": r"{1} \in {0}",
}
_SPELLINGS = {
    "minimizes": Notation("minimizes({1}, {0})"),
    "minimizes_over": Notation("minimizes({1}, {0}, {2})"),
    "contains": Notation("{1} in {0}", COMPARISON),
}
_OVER = "({2}.contains({1}) and np.allclose({2}.proj({1} - {0}.subgradient({1})), {1}))"


def _method(name: str) -> Notation:
    return Notation(lambda term: f"{{0}}.{name}({', '.join(f'{{{i}}}' for i in range(1, len(term.operands)))})")


def _property(name: str) -> Operation:
    def latex(show: Printer, *operands: Term) -> Piece:
        pieces = list(map(FLAT, operands))
        texts = (each.solid if each.binding == Binding.ATOM else f"({each.solid})" for each in pieces)
        return Piece(WORDING[name].format(*texts), Binding.SUM, sum(each.width for each in pieces) + len(name) + 4)

    numpy = Notation(_OVER) if name == "minimizes_over" else _method(name)
    return truth_record(name, latex, spelling=_SPELLINGS.get(name, Notation(f"{name}({{all}})")), numpy=numpy)


def _applied(template: str, subscripts: int = 1) -> Callable[..., Piece]:
    """The form of a call whose name is made of its first operands."""

    def latex(show: Printer, *operands: Term) -> Piece:
        name = template.format(*(FLAT(each).solid for each in operands[:subscripts]))
        return printer.function(name)(show, *operands[subscripts:])

    return latex


def _print_prox(show: Printer, f: Term, gamma: Term, x: Term) -> Piece:
    return printer.function(rf"\operatorname{{prox}}_{{{FLAT(gamma * f).solid}}}")(show, x)


def _query(name: str, shape: Callable[..., Shape], latex: Callable[..., Piece], typed: str, **others: Any) -> Operation:
    return Operation(name, shape, latex, "", lazy=True, spelling=Notation(typed), numpy=_method(name), **others)


def _chain_rule(term: Call, function: Term, change: Term) -> Term:
    if not isinstance(function, Zero):
        raise NotDifferentiable("the index of a function cannot vary in a gradient")
    return Call("derivative" if term.operation == "value" else "hessian", *term.operands) @ change


_GRADIENT = _applied(r"\nabla {0}")
QUERIES = (
    _query("value", lambda f, x: SCALAR, _applied("{0}"), "{0}({1})", derivative=_chain_rule),
    _query("subgradient", shapes.alike, _GRADIENT, "grad({all})", derivative=_chain_rule),
    # The gradient that the chain rule needs. Unlike a subgradient, it is undefined at a kink.
    _query("derivative", shapes.alike, _GRADIENT, "grad({all})", derivative=_chain_rule),
    _query(
        "hessian", lambda f, x: f * 2, _applied(r"\nabla^{{2}} {0}"), "hessian({all})", symmetric=rules.always_symmetric
    ),
    _query("prox", shapes.first, _print_prox, "prox({all})"),
    _query("image", shapes.alike, _applied("{0}"), "{0}({1})"),
    _query("proj", shapes.alike, _applied(r"\Pi_{{{0}}}"), "proj({all})"),
    _query("diameter", lambda C: SCALAR, printer.named("diam"), "diameter({0})"),
    # The point within half its diameter of all of a set; and a Lipschitz constant of f within a radius of a point.
    _query("centre", shapes.first, printer.named("centre"), "centre({0})"),
    _query("steepness", lambda f, radius, x: SCALAR, printer.named("steepness"), "steepness({all})"),
    # Matrices H for which f - x'H x / 2 is convex, or concave.
    *(
        _query(name, lambda f: f * 2, printer.named(name), f"{name}({{0}})")
        for name in ("least_hessian", "most_hessian")
    ),
    # The same within a radius of a point.
    *(
        _query(name, lambda f, radius, x: f * 2, printer.named(name), f"{name}({{all}})")
        for name in ("least_hessian_near", "most_hessian_near")
    ),
    *map(_property, WORDING),
)
RECORDS = (
    *QUERIES,
    # proximal(y, margin) is y, where the margin shows that the problem that y solves is strongly convex.
    Operation(
        "proximal",
        shapes.first,
        lambda show, y, margin: show(y),
        "",
        spelling=Notation("{0}", ATOM, ATOM),
        numpy=Notation("{0}", ATOM, ATOM),
        domain=lambda y, margin: rules.positive(margin),
    ),
    # settled(sufficient, necessary) is true where the first is, false where the second is, and otherwise not known.
    truth_record("settled", printer.named("settled"), spelling=Notation("{0}"), numpy=Notation("({1} and {0})")),
    # A value of its operand's shape that a member's formulas do not give, such as the gradient at a kink.
    Operation(
        "unsettled",
        shapes.first,
        lambda show, like: joined([r"\text{unknown}"], Binding.ATOM),
        "",
        lazy=True,
        spelling=Notation("unknown"),
        numpy=Notation("(np.nan + {0})"),
        symmetric=rules.always_symmetric,
    ),
)
