"""Elementary functions of a scalar or of each entry of a vector, and minima and maxima."""

from collections.abc import Callable
from typing import Any

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Function, Notation, Operation
from lemmalab.theory.core.shapes import ShapeError
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, enclosed, scripted
from lemmalab.theory.latex.printer import Printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.arithmetic import WIDEST, entrywise, print_logarithm
from lemmalab.theory.operations.rules import each


def _elementary(name: str, latex: Callable[..., Piece], hint: str = "", **others: Any) -> tuple[Operation, Operation]:
    """The records of a function that numpy has under the same name: on a scalar, and on each entry of a vector."""

    def build(term: Term) -> Term:
        if len(term.shape) == 2:
            raise ShapeError(f"{name} of a matrix is ambiguous{hint}")
        return each(name, term)

    function, numpy = Function(name, ("any",), build), Notation(f"np.{name}({{0}})")
    scalar = Operation(name, shapes.scalars, latex, "t", function=function, numpy=numpy, **others)
    return scalar, entrywise(scalar, "p")


def _extreme(name: str) -> tuple[Operation, Operation]:
    """The records of min or max: of several scalars, and of the entries of one vector."""

    def build(*terms: Term) -> Term:
        if [len(term.shape) for term in terms] == [1]:
            return Call(f"{name}_entry", *terms)
        if len(terms) < 2 or any(term.shape for term in terms):
            raise ShapeError(f"{name} takes one vector, or two or more scalars")
        return Call(name, *terms)

    latex, function = printer.function(f"\\{name}"), Function(name, None, build)
    return (
        Operation(name, shapes.scalars, latex, "t u", function=function, numpy=Notation(f"np.{name}([{{all}}])")),
        Operation(f"{name}_entry", shapes.of_array, latex, "x", function=function, numpy=Notation(f"np.{name}({{0}})")),
    )


def _print_root(show: Printer, term: Term) -> Piece:
    inner = show(term)
    if inner.width > WIDEST:
        return scripted(inner, "1/2")
    return Piece(rf"\sqrt{{{inner.solid}}}", Binding.SCRIPTED, inner.width + 2, max(inner.height, Height.SCRIPTS))


RECORDS = (
    *_elementary(
        "abs",
        lambda show, term: enclosed(show(term), r"\lvert", r"\rvert"),
        derivative=lambda term, change: each("times", each("divide", term.operands[0], term), change),
    ),
    *_elementary(
        "sqrt",
        _print_root,
        "; write sqrtm(S)",
        domain=rules.nonnegative,
        derivative=lambda term, change: each("divide", change, 2 * term),
    ),
    *_elementary("exp", printer.function(r"\exp"), derivative=lambda term, change: each("times", term, change)),
    *_elementary(
        "log",
        print_logarithm,
        domain=rules.positive,
        derivative=lambda term, change: each("divide", change, term.operands[0]),
    ),
    *_extreme("min"),
    *_extreme("max"),
    Operation(
        "ceil",
        shapes.scalars,
        lambda show, term: enclosed(show(term), r"\lceil", r"\rceil"),
        "t",
        numpy=Notation("np.ceil({0})"),
    ),
)
