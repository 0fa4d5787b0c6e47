"""Proofs of identities for all dimensions: the difference of the two sides reduces to zero."""

from collections.abc import Collection, Iterable

from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Term
from lemmalab.theory.proof import words
from lemmalab.theory.proof.normal_form import NormalForm
from lemmalab.theory.proof.traces import TraceEquations
from lemmalab.theory.proof.words import ONE

_OVERLAPS = (0, 10, 30, 60, 150)  # resolved between attempts
_WIDENINGS = 2
_MOST_WORK = 5 * SECOND


def vanishes(
    term: Term, zeros: Iterable[Term] = (), positive: Collection[Term] = (), budget: Budget | None = None
) -> bool:
    """True only if `term` is zero wherever it is defined and all of `zeros` are zero. False means undecided."""
    try:
        return _reduces(NormalForm(positive, Budget(_MOST_WORK, budget)), term, zeros)
    except OutOfWork:
        return False


def _reduces(form: NormalForm, term: Term, zeros: Iterable[Term]) -> bool:
    value, one = form.of(term), form.field.constant(1)
    scalar_zeros = []
    for zero in zeros:
        if zero.shape:
            form.rules.relate(form.of(zero))
        else:
            scalar_zeros.append(one * form.of(zero))
    remainder = value if term.shape else words.collected([((), value)])
    for overlaps in _OVERLAPS:
        if overlaps and not form.rules.complete(overlaps):
            break
        remainder = form.rules.reduce(remainder)
        if not remainder or _coefficients_vanish(form, [one * each for each in remainder.values()], scalar_zeros):
            return True
    return False


def _coefficients_vanish(form: NormalForm, values: list[RationalFunction], zeros: list[RationalFunction]) -> bool:
    met = {number for value in (*values, *zeros) for number in value.degrees()}
    cycles = {number: word for number, word in form.cycles.items() if number in met}
    equations = TraceEquations(form.alphabet, form.rules.relations(), cycles.values(), form.size)
    reduced: dict[int, RationalFunction] = {}

    def numerator(value: RationalFunction) -> RationalFunction:
        def power(number: int, exponent: int) -> RationalFunction:
            return reduced[number] ** exponent if number in reduced else form.field.monomial(((number, exponent),))

        return value.top.evaluated(power, form.field.constant(1)).top

    for widening in range(_WIDENINGS + 1):
        if widening:
            equations.widen()
        for number, word in cycles.items():
            reduced[number] = form.field.constant(1) * form.scalar(equations.reduce({word: ONE}))
        divisors = [top for top in map(numerator, zeros) if top.number is None]
        if all(_is_multiple(numerator(value), divisors) for value in values):
            return True
    return False


def _is_multiple(polynomial: RationalFunction, divisors: list[RationalFunction]) -> bool:
    """Whether division shows the polynomial to be a sum of multiples of the divisors."""
    before = None
    while polynomial not in (0, before):
        before = polynomial
        for divisor in divisors:
            polynomial = polynomial.divided(divisor)[1]
    return polynomial == 0
