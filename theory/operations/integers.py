"""Remainders, factorials and binomial coefficients."""

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Function, Notation, Operation
from lemmalab.theory.core.terms import Term
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, at_least, joined
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules


def _print_binomial(show: Printer, top: Term, bottom: Term) -> Piece:
    upper, lower = FLAT(top), FLAT(bottom)
    text = rf"\binom{{{upper.solid}}}{{{lower.solid}}}"
    return Piece(text, Binding.ATOM, max(upper.width, lower.width) + 2, Height.FRACTION)


RECORDS = (
    # a - b floor(a / b), which has the sign of b.
    Operation(
        "mod",
        shapes.scalars,
        printer.between(r"\bmod"),
        "u t",
        function=Function("mod", ("scalar", "scalar")),
        numpy=Notation("np.mod({all})"),
        generic=lambda a, b: rules.nonzero(b),
    ),
    Operation(
        "factorial",
        shapes.scalars,
        lambda show, k: joined([at_least(show(k), Binding.ATOM), "!"], Binding.SCRIPTED),
        "3",
        function=Function("factorial", ("count",)),
        numpy=Notation("np.prod(np.arange(round({0})) + 1.0)"),
        domain=rules.count_nonnegative,
        generic=rules.count_whole,
    ),
    # x (x - 1) ... (x - k + 1) / k!, for any real x.
    Operation(
        "binomial",
        shapes.scalars,
        _print_binomial,
        "t 3",
        function=Function("binomial", ("scalar", "count")),
        numpy=Notation("binomial({all})"),
        helper="def binomial(x, k):\n    return np.prod([(x - j) / (j + 1) for j in range(round(k))])",
        domain=rules.count_nonnegative,
        generic=rules.count_whole,
    ),
)
