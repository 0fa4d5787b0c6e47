"""Names for the matrices of a model that is written entry by entry, so that its equations hold no unit vectors."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import combinations_with_replacement
from math import prod

from lemmalab.theory.algebra.indexed_sums import MOST_LISTED, Monomial, Polynomial, is_unit
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import substitute
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.own.writer import HALF, Writer, applied, probe, total

# By the number of states and of controls that a coefficient multiplies.
_LETTERS = {
    "dynamics": {(1, 0): "A", (0, 1): "B", (0, 0): "d"},
    "cost": {(2, 0): "Q", (1, 1): "N", (0, 2): "R", (1, 0): "q", (0, 1): "r", (0, 0): "s"},
}


def _place(monomial: Monomial) -> tuple[int, ...] | None:
    """The position of the monomial's one entry, if it is a multiple of unit vectors with numbers for positions."""
    positions = [each.term.operands[1] for each in monomial.word if is_unit(each.term)]
    is_entry = positions and len(positions) == len(monomial.word) and all(isinstance(x, Number) for x in positions)
    return tuple(int(each.value) for each in positions) if is_entry else None


def _in_brackets(writer: Writer, polynomial: Polynomial, shape: Shape) -> Term | None:
    """The formula with its single entries gathered in brackets, if it has some and is small."""
    if not all(size.is_Integer for size in shape) or prod(shape) > MOST_LISTED or not any(map(_place, polynomial)):
        return None

    def entry(*place: int) -> Term:
        own = {replace(x, word=()): value for x, value in polynomial.items() if _place(x) == place}
        return writer.formula(own, ()) if own else Number(0)

    rows, *columns = (range(1, int(size) + 1) for size in shape)
    lines = [Call("vector", *(entry(i, j) for j in columns[0])) if columns else entry(i) for i in rows]
    others = writer.formula({x: value for x, value in polynomial.items() if not _place(x)}, shape)
    return total(others, Call("rows" if columns else "vector", *lines))


def _name(writer: Writer, key: str, factors: Sequence[Symbol], mark: str, shape: Shape) -> Symbol:
    """The usual letter of the coefficient. If that would not tell it from another, the factors are its subscript."""
    model = writer.model
    states = sum(x in unknown.symbols for x in factors for unknown in (model.state, *model.means[:1]))
    letter = _LETTERS.get(key, _LETTERS["cost"])[states, len(factors) - states]
    which = factors if model.means or (model.control.symbols[1:] and states < len(factors)) else ()
    above = mark.replace("T", r"\mathrm{f}")  # a raised T would be read as a transpose
    below = f"_{{{' '.join(x.latex for x in which)}}}" if which else ""
    latex = writer.names.unused((f"{letter}^{{{above}}}" if mark else letter) + below)
    name = writer.names.name("_".join(filter(None, [letter, mark.strip("()"), *(x.name for x in which)])))
    return Symbol(name, latex, "", shape, symmetric=len(factors) == 2 and factors[0] == factors[1])


def with_named_matrices(writer: Writer, key: str, formula: Term, left: Term, mark: str, stated: Step) -> Term:
    """The formula of a key in its normal form, if that has matrices in brackets. `mark` tells whose it is."""
    model, named, unnamed = writer.model, list[Term](), list[Term]()
    if model.control.is_family or not any(is_unit(x) for each in model.algebra.of(formula) for x in each.terms):
        return formula
    unknowns = [symbol for each in model.unknowns for symbol in each.symbols]
    degrees = (1, 0) if key == "dynamics" else (2, 1, 0)
    for factors in (each for degree in degrees for each in combinations_with_replacement(unknowns, degree)):
        probes = [probe(each, number) for number, each in enumerate(factors)]
        point = {
            x: total(Zero(*x.shape), *(v for y, v in zip(factors, probes, strict=True) if x == y)) for x in unknowns
        }
        scale = HALF if len(factors) == 2 and factors[0] == factors[1] else 1
        twice = 2 if key != "dynamics" and factors and scale == 1 else 1
        polynomial = writer.polynomial(substitute(formula, point), probes[::-1], Fraction(scale) / twice)
        shape = (*formula.shape, *(size for each in factors for size in each.shape))
        if (block := _in_brackets(writer, polynomial, shape)) is None:
            name = block = writer.formula(polynomial, shape)
        else:
            symbol = _name(writer, key, factors, mark, shape)
            writer.define(symbol, block, "a coefficient")
            name = Defined(symbol, (), (), block)
        named.append(twice * reduce(applied, reversed(factors), name))
        unnamed.append(twice * reduce(applied, reversed(factors), block))
    writer.confirm(formula, total(*unnamed))
    if named == unnamed:
        return formula
    result = writer.coefficient(total(*named), factored=False)
    writer.shown(Proposition(left, "==", result), "collect the terms", stated)
    return result
