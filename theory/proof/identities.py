"""Proofs of identities for all dimensions: the difference of the two sides reduces to zero."""

from collections.abc import Collection, Iterable

import sympy

from lemmalab.theory.core.terms import Term
from lemmalab.theory.proof import words
from lemmalab.theory.proof.normal_form import NormalForm
from lemmalab.theory.proof.traces import TraceEquations
from lemmalab.theory.proof.words import ONE, Polynomial

_OVERLAPS = (0, 10, 30, 60, 150)  # resolved between attempts
_WIDENINGS = 2


def vanishes(term: Term, zeros: Iterable[Term] = (), positive: Collection[Term] = ()) -> bool:
    """True only if `term` is zero wherever it is defined and all of `zeros` are zero. False means undecided."""
    form = NormalForm(positive)
    value = form.of(term)
    scalar_zeros = []
    for zero in zeros:
        if zero.shape:
            form.rules.relate(form.of(zero))
        else:
            scalar_zeros.append(sympy.S(form.of(zero)))
    remainder = value if term.shape else words.collected([((), value)])
    for budget in _OVERLAPS:
        if budget and not form.rules.complete(budget):
            break
        remainder = form.rules.reduce(remainder)
        if not remainder or _coefficients_vanish(form, remainder, scalar_zeros):
            return True
    return False


def _coefficients_vanish(form: NormalForm, remainder: Polynomial, zeros: list[sympy.Expr]) -> bool:
    values = [sympy.S(value) for value in remainder.values()]
    met = {symbol for value in (*values, *zeros) for symbol in value.free_symbols}
    cycles = {symbol: word for symbol, word in form.cycles.items() if symbol in met}
    equations = TraceEquations(form.alphabet, form.rules.relations(), cycles.values())
    for widening in range(_WIDENINGS + 1):
        if widening:
            equations.widen()
        reduced = {symbol: form.scalar(equations.reduce({word: ONE})) for symbol, word in cycles.items()}
        known = [zero.xreplace(reduced) for zero in zeros]
        if all(_multiple(value.xreplace(reduced), known) for value in values):
            return True
    return False


def _multiple(value: sympy.Expr, zeros: list[sympy.Expr]) -> bool:
    """Whether the value's numerator is a sum of polynomial multiples of the numerators of the zeros."""
    if words.tidy(value) == 0:
        return True
    numerators = [top for zero in zeros if not (top := sympy.numer(sympy.cancel(zero))).is_number]
    return bool(numerators) and sympy.reduced(sympy.numer(sympy.cancel(value)), numerators)[1] == 0
