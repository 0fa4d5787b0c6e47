"""Elementary functions of a scalar or of each entry of a vector, and minima and maxima."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Function, Notation, Operation
from lemmalab.theory.core.shapes import ShapeError
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, enclosed, joined, scripted
from lemmalab.theory.latex.printer import Printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.arithmetic import WIDEST, entrywise, print_logarithm
from lemmalab.theory.operations.rules import each


def _elementary(
    name: str, latex: Callable[..., Piece], hint: str = "", numpy: str = "", **others: Any
) -> tuple[Operation, Operation]:
    """The records of a function on a scalar, and on each entry of a vector. By default, numpy has it by that name."""

    def build(term: Term) -> Term:
        if len(term.shape) == 2:
            raise ShapeError(f"{name} of a matrix is ambiguous{hint or f'; for its entries, write {name}(vec(A))'}")
        return each(name, term)

    function, notation = Function(name, ("any",), build), Notation(numpy or f"np.{name}({{0}})")
    scalar = Operation(name, shapes.scalars, latex, "t", function=function, numpy=notation, **others)
    return scalar, entrywise(scalar, "p")


def _smooth(name: str, slope: Callable[[Term], Term], latex: str = "", numpy: str = "") -> tuple[Operation, ...]:
    """An elementary function that is defined everywhere. `slope` is its derivative."""

    def derivative(term: Call, change: Term) -> Term:
        return each("times", slope(*term.operands), change)

    return _elementary(name, printer.function(latex or f"\\{name}"), numpy=numpy, derivative=derivative)


def _one(like: Term) -> Term:
    return Call("ones", Zero(*like.shape)) if like.shape else Number(1)


def _between(left: str, right: str) -> Callable[[Printer, Term], Piece]:
    return lambda show, term: enclosed(show(term), left, right)


def _extreme(name: str) -> tuple[Operation, ...]:
    """The records of min or max: of several scalars, of several vectors entry by entry, and of one vector's entries."""

    def build(*terms: Term) -> Term:
        if [len(term.shape) for term in terms] == [1]:
            return Call(f"{name}_entry", *terms)
        if len(terms) < 2 or any(len(term.shape) == 2 for term in terms):
            raise ShapeError(
                f"{name} takes one vector, or two or more scalars or vectors; a matrix's entries are vec(A)"
            )
        vector = next((term for term in terms if term.shape), None)
        if vector is None:
            return Call(name, *terms)
        return Call(f"entrywise_{name}", *(term if term.shape else term * _one(vector) for term in terms))

    latex, function = printer.function(f"\\{name}"), Function(name, None, build)
    record = partial(Operation, latex=latex, function=function)
    return (
        record(name, shapes.scalars, sample="t u", numpy=Notation(f"np.{name}([{{all}}])")),
        record(f"entrywise_{name}", shapes.alike, sample="x y p", numpy=Notation(f"np.{name}([{{all}}], axis=0)")),
        record(f"{name}_entry", shapes.of_array, sample="x", numpy=Notation(f"np.{name}({{0}})")),
    )


def _print_root(show: Printer, term: Term) -> Piece:
    inner = show(term)
    if inner.width > WIDEST:
        return scripted(inner, "1/2")
    return Piece(rf"\sqrt{{{inner.solid}}}", Binding.SCRIPTED, inner.width + 2, max(inner.height, Height.SCRIPTS))


RECORDS = (
    *_elementary(
        "abs",
        _between(r"\lvert", r"\rvert"),
        derivative=lambda term, change: each("times", each("divide", term.operands[0], term), change),
    ),
    *_elementary(
        "sqrt",
        _print_root,
        "; write sqrtm(S)",
        domain=rules.nonnegative,
        derivative=lambda term, change: each("divide", change, 2 * term),
    ),
    *_elementary(
        "exp", printer.function(r"\exp"), "; write expm(A)", derivative=lambda term, change: each("times", term, change)
    ),
    *_elementary(
        "log",
        print_logarithm,
        "; write logm(S)",
        domain=rules.positive,
        derivative=lambda term, change: each("divide", change, term.operands[0]),
    ),
    *_extreme("min"),
    *_extreme("max"),
    *_elementary(
        "pos",
        lambda show, term: joined([enclosed(show(term), "[", "]"), "_{+}"], Binding.SCRIPTED),
        numpy="np.maximum({0}, 0)",
        derivative=lambda term, change: each("times", each("divide", term, term.operands[0]), change),
        expanded=lambda x: Call("max", x, 0),
    ),
    # These three have no derivative, since a proof on a box takes a formula that has one to be continuous.
    *_elementary("sign", printer.named("sign")),
    *_elementary("floor", _between(r"\lfloor", r"\rfloor")),
    *_elementary("ceil", _between(r"\lceil", r"\rceil")),
    *_smooth("sin", lambda x: each("cos", x)),
    *_smooth("cos", lambda x: -each("sin", x)),
    *_smooth("sinh", lambda x: each("cosh", x)),
    *_smooth("cosh", lambda x: each("sinh", x)),
    *_smooth("tanh", lambda x: each("power", each("cosh", x), Number(-2))),
    *_smooth("atan", lambda x: each("divide", _one(x), _one(x) + each("times", x, x)), r"\arctan", "np.arctan({0})"),
)
