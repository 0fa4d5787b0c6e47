"""Sums, products, quotients and powers of scalars, and of vectors entry by entry."""

from dataclasses import replace
from typing import Any

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import ATOM, POWER, PRODUCT, SUM, Cost, Notation, Operation, infix
from lemmalab.theory.core.shapes import SCALAR, Shape
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, at_least, gap, joined, scripted
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.rules import each

WIDEST = 36  # characters. A fraction or a root cannot break across lines, so a wider one is written on the line.
_SHORT_ARGUMENT = 16


def _print_sum(show: Printer, first: Term, *others: Term) -> Piece:
    parts: list[Piece | str] = [show(first)]
    for other in others:
        sign, size = (" - ", other.operands[0]) if is_call(other, "negate") else (" + ", other)
        parts += [gap() + sign, at_least(show(size), Binding.INFIX)]
    return joined(parts, Binding.SUM)


def _scaled(*operands: Shape) -> Shape:
    arrays = [shape for shape in operands if shape]
    shapes.require(len(arrays) <= 1, "at most one operand that is not a scalar")
    return arrays[0] if arrays else SCALAR


def _quotient(top: Shape, bottom: Shape) -> Shape:
    shapes.require(not bottom, "a scalar divisor")
    return top


def _print_quotient(show: Printer, top: Term, bottom: Term) -> Piece:
    upper, lower = FLAT(top), FLAT(bottom)
    width = max(upper.width, lower.width)
    if show.flat or width > WIDEST or upper.height == Height.MATRIX:
        upper, lower = at_least(show(top), Binding.PRODUCT), at_least(show(bottom), Binding.SCRIPTED)
        return joined([upper, gap(2) + "/", lower], Binding.OPEN)
    return Piece(rf"\frac{{{upper.solid}}}{{{lower.solid}}}", Binding.SCRIPTED, width + 1, Height.FRACTION)


def print_logarithm(show: Printer, term: Term, name: str = r"\log") -> Piece:
    """A logarithm, with a short argument on one line."""
    return printer.function(name)(FLAT if FLAT(term).width <= _SHORT_ARGUMENT else show, term)


def _print_power(show: Printer, base: Term, exponent: Term) -> Piece:
    if is_call(base, "log") and isinstance(exponent, Number) and exponent.value > 0:
        name = rf"\log^{{{FLAT(exponent).solid}}}"
        return replace(print_logarithm(show, base.operands[0], name), binding=Binding.SCRIPTED)
    return scripted(show(base), FLAT(exponent).solid)


def _power_domain(base: Term, exponent: Term) -> list[Proposition]:
    number = constant(exponent)
    return rules.nonnegative(base) if number is None or number.denominator > 1 else []


def _power_generic(base: Term, exponent: Term) -> list[Proposition]:
    number = constant(exponent)
    return rules.nonzero(base) if number is None or number < 0 else []


def _power_change(term: Call, base_change: Term, exponent_change: Term) -> Term:
    base, exponent = term.operands
    lower, logarithm = each("power", base, exponent - 1), each("log", base)
    if base.shape:
        along = exponent * each("times", lower, base_change), exponent_change * each("times", term, logarithm)
    else:
        along = exponent * lower * base_change, term * logarithm * exponent_change
    return along[0] if isinstance(exponent_change, Zero) else along[0] + along[1]


def entrywise(scalar: Operation, sample: str, **changes: Any) -> Operation:
    """The record of a scalar operation, applied to each entry of a vector. Its rules must serve vectors too."""
    record = replace(scalar, name=f"entrywise_{scalar.name}", shape=shapes.first, sample=sample)
    return replace(record, symmetric=None, expanded=None, cost=Cost(per_entry=15), **changes)


_NEGATION = Notation("-{0}", PRODUCT, PRODUCT)
_TIMES = Operation(
    "times",
    _scaled,
    lambda show, *factors: printer.product(show.factors(*factors)),
    "t A u",
    spelling=infix("*", PRODUCT),
    numpy=infix("*", PRODUCT),
    derivative=rules.leibniz,
    symmetric=rules.keeps_symmetry,
)
_DIVIDE = Operation(
    "divide",
    _quotient,
    _print_quotient,
    "A t",
    spelling=infix("/", PRODUCT),
    numpy=infix("/", PRODUCT),
    generic=lambda top, bottom: rules.nonzero(bottom),
    derivative=lambda term, top, bottom: (top - bottom * term) / term.operands[1],
    symmetric=rules.keeps_symmetry,
)
_POWER = Operation(
    "power",
    shapes.scalars,
    _print_power,
    "t u",
    spelling=Notation("{0}^{1}", POWER, ATOM, ATOM),
    numpy=Notation("np.float_power({all})"),
    domain=_power_domain,
    generic=_power_generic,
    derivative=_power_change,
    expanded=lambda base, exponent: fn.square_of_norm(base) if exponent == Number(2) else None,
)

RECORDS = (
    Operation(
        "add",
        shapes.alike,
        _print_sum,
        "A S",
        spelling=infix("+", SUM),
        numpy=infix("+", SUM),
        derivative=lambda term, *changes: rules.total([d for d in changes if not isinstance(d, Zero)], term),
        symmetric=rules.keeps_symmetry,
    ),
    Operation(
        "negate",
        shapes.alike,
        lambda show, term: joined(["-", at_least(show(term), Binding.INFIX)], Binding.NEGATED),
        "A",
        spelling=_NEGATION,
        numpy=_NEGATION,
        derivative=rules.linear,
        symmetric=rules.keeps_symmetry,
    ),
    _TIMES,
    _DIVIDE,
    _POWER,
    entrywise(_TIMES, "x y", latex=printer.between(r"\odot")),
    entrywise(
        _DIVIDE,
        "x y",
        latex=printer.between(r"\oslash"),
        derivative=lambda term, top, bottom: each("divide", top - each("times", bottom, term), term.operands[1]),
    ),
    entrywise(_POWER, "p u", latex=lambda show, base, power: scripted(show(base), rf"\odot {FLAT(power).solid}")),
)
