"""Names for the matrices of a model that is written entry by entry, so that its equations hold no unit vectors."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from math import prod

from lemmalab.theory.algebra.indexed_sums import MOST_LISTED, Monomial, Polynomial, is_unit
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import substitute
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.own.writer import HALF, Writer, applied, multiple, probe, total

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


def _in_brackets(writer: Writer, polynomial: Polynomial, shape: Shape) -> Term:
    """The formula, with its single entries gathered in brackets if it is small."""
    if not all(size.is_Integer for size in shape) or prod(shape) > MOST_LISTED or not any(map(_place, polynomial)):
        return writer.formula(polynomial, shape)

    def entry(*place: int) -> Term:
        own = {replace(x, word=()): value for x, value in polynomial.items() if _place(x) == place}
        return writer.formula(own, ()) if own else Number(0)

    rows, *columns = (range(1, int(size) + 1) for size in shape)
    lines = [Call("vector", *(entry(i, j) for j in columns[0])) if columns else entry(i) for i in rows]
    others = writer.formula({x: value for x, value in polynomial.items() if not _place(x)}, shape)
    return total(others, Call("rows" if columns else "vector", *lines))


def with_named_matrices(writer: Writer, key: str, formula: Term, left: Term, mark: str, stated: Step) -> Term:
    """The formula of a key in its normal form, if that has unit vectors and no family. `mark` tells whose it is."""
    model = writer.model
    has_units = any(is_unit(term) for monomial in model.algebra.of(formula) for term in monomial.terms)
    if model.control.is_family or not has_units:
        return formula
    states = [symbol for each in (model.state, *model.means[:1]) for symbol in each.symbols]
    unknowns = [*states, *(symbol for each in (model.control, *model.means[1:]) for symbol in each.symbols)]
    letters, named, unnamed = _LETTERS.get(key, _LETTERS["cost"]), list[Term](), list[Term]()
    degrees = (1, 0) if key == "dynamics" else (2, 1, 0)
    for factors in (each for degree in degrees for each in combinations_with_replacement(unknowns, degree)):
        probes = [probe(each, number) for number, each in enumerate(factors)]
        point = {
            x: total(Zero(*x.shape), *(v for y, v in zip(factors, probes, strict=True) if x == y)) for x in unknowns
        }
        halved = key != "dynamics" and bool(factors)
        polynomial = writer.polynomial(substitute(formula, point), probes[::-1], HALF if halved else 1)
        shape = (*formula.shape, *(size for each in factors for size in each.shape))
        name = block = _in_brackets(writer, polynomial, shape)
        is_square = len(factors) == 2 and factors[0] == factors[1]
        if any(is_unit(letter.term) for monomial in polynomial for letter in monomial.word):
            letter = letters[sum(x in states for x in factors), sum(x not in states for x in factors)]
            which = factors if unknowns[2:] and (model.means or not set(factors) <= set(states)) else ()
            latex = writer.names.unused(letter + (f"^{{{mark}}}" if mark else ""))
            latex += f"_{{{' '.join(x.latex for x in which)}}}" if which else ""
            label = "_".join(filter(None, [writer.names.name(letter), mark.strip("()"), *(x.name for x in which)]))
            symbol = Symbol(label, latex, "", shape, symmetric=is_square and bool(shape))
            writer.define(symbol, block, "a coefficient")
            name = Defined(symbol, (), (), block)
        for terms, own in ((named, name), (unnamed, block)):
            terms.append(multiple(2 if halved and not is_square else Number(1), _term(own, factors)))
    writer.confirm(formula, total(*unnamed))
    writer.shown(Proposition(left, "==", total(*named)), "collect the terms", stated)
    return total(*named)


def _term(coefficient: Term, factors: Sequence[Symbol]) -> Term:
    if len(factors) == 2:
        return (
            applied(factors[0], applied(coefficient, factors[1]))
            if factors[0].shape
            else applied(applied(coefficient, factors[1]), factors[0])
        )
    return applied(coefficient, factors[0]) if factors else coefficient
