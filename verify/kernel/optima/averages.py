"""An expectation, integral or series of a quadratic in the unknowns, whose coefficients follow from a few values."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import combinations
from math import inf
from typing import Any

from lemmalab.theory.core.generators import Clause
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Compound, Number, Symbol, Term
from lemmalab.theory.language.inner_problems import squared
from lemmalab.verify.kernel.optima.forms import LINEAR, LINEAR_IN_FIRST, PRODUCTS, Monomial, Reader

AVERAGES = ("expectation", "integral_over_set", "sum_to_infinity", "limit_to_infinity")
_LINEAR = {*LINEAR, *AVERAGES, "sum_of", "list_of", "for", "for_in", "for_onward", "if", "when"}


def degree(term: Term, unknowns: Collection[Symbol]) -> float:
    """A bound on the degree of a polynomial; infinite for any other formula."""
    return _degree(term, dict.fromkeys(unknowns, 1))


def _of_sequences(recursion: Term, degrees: Mapping[Term, float]) -> float:
    """By induction, a degree bounds all members if no clause exceeds it when the earlier members have it."""
    values = [Clause.of(each).value for each in recursion.body.operands]
    least = max(_degree(value, degrees) for value in values)
    later = {**degrees, **dict.fromkeys(recursion.variables, least)}
    return least if all(_degree(value, later) <= least for value in values) else inf


def _degree(term: Term, degrees: Mapping[Term, float]) -> float:
    @cache
    def of(part: Term) -> float:
        if not isinstance(part, Compound) or free_symbols(part).isdisjoint(degrees):
            return degrees.get(part, 0)
        name, operands = part.operation, part.operands
        if name == "family":
            return _of_sequences(operands[0], degrees)
        if name == "member":
            return inf if any(map(of, operands[1:])) else of(operands[0])
        if name in ("power", "entrywise_power") and operands[1] == Number(2):
            return 2 * of(operands[0]) if (square := squared(operands[0])) is None else of(square)
        if name in PRODUCTS:
            return sum(map(of, operands))
        varying = operands[2:] if name.startswith("for") else operands[1:] if name in LINEAR_IN_FIRST else ()
        return max(map(of, operands)) if name in (*_LINEAR, *LINEAR_IN_FIRST) and not any(map(of, varying)) else inf

    return of(term)


def interpolated(
    do: Reader, forms: Mapping[Symbol, Any], value_at: Callable[[dict[Term, Any]], Any], most: float
) -> Any:
    """A polynomial of degree `most` in these affine forms, from its values at 0, e_i, -e_i and e_i + e_j."""

    def at(*positions: int, sign: int = 1) -> Any:
        def moved(terms: Mapping[Monomial, Any]) -> Any:
            return do("add", terms[()], *(do("times", do.number(sign), terms[k,]) for k in positions if (k,) in terms))

        return value_at({symbol: moved(do.terms(form)) if do.varies(form) else form for symbol, form in forms.items()})

    unknowns, origin = sorted({k for form in forms.values() for key in do.terms(form) for k in key}), at()
    rises = {k: do.minus(at(k), origin) for k in unknowns}
    terms: dict[Monomial, Any] = {(): origin, **{(k,): rise for k, rise in rises.items()}}
    for k in unknowns if most > 1 else ():
        terms[k, k] = do("divide", do("add", rises[k], do.minus(at(k, sign=-1), origin)), do.number(2))
        terms[k,] = do.minus(rises[k], terms[k, k])
    for i, j in combinations(unknowns if most > 1 else (), 2):
        terms[i, j] = do.minus(at(i, j), do("add", origin, rises[i], rises[j]))
    return do.form(terms)
