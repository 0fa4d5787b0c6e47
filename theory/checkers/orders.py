"""The order of growth of a positive formula as some small parameters tend to zero, the first of them fastest.

An order is a product of powers of the parameters' reciprocals and of logarithms of such products. Every other
symbol is a positive constant. A constant formula must be positive too; those that are not evidently so are `presumed`.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from lemmalab.theory.algebra.scalars import ScalarAlgebra
from lemmalab.theory.algebra.signs import ANY, POSITIVE, Signs
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Call, Number, Over, Symbol, Term
from lemmalab.theory.core.traversal import is_call, symbols

Powers = dict[Term, Fraction]  # {x: a, log(y): b} is the order x^-a log(y)^b


class UnknownOrder(ValueError):
    """The rules here do not give the formula's order."""


def order(term: Term, small: Sequence[Symbol]) -> Term:
    """The formula's leading behaviour, with constant factors dropped."""
    return _formula(_powers(term, small), small)


def same_order(first: Term, second: Term, small: Sequence[Symbol]) -> bool:
    """True only if each formula stays within a constant multiple of the other."""
    try:
        return _powers(first, small) == _powers(second, small)
    except UnknownOrder:
        return False


def presumed(term: Term, small: Sequence[Symbol]) -> list[Term]:
    """The constant parts of unknown sign, such as 1 - T or a norm, that must be positive for the order to hold."""
    parts = [term.body] if isinstance(term, Over) and term.operation == "add" else term.operands
    if set(symbols(term)) & set(small) or _keeps_sign(term):
        parts = parts[:1] if is_call(term, "power") else parts
        return list(dict.fromkeys(each for part in parts for each in presumed(part, small)))
    return [] if _signs(term) == POSITIVE else [term]


def _keeps_sign(term: Term) -> bool:
    """Whether it is positive if its operands are, and none of them has a minus sign."""
    if isinstance(term, Over):
        return term.operation == "add"
    plain = not any(is_call(x, "negate") or (isinstance(x, Number) and x.value < 0) for x in term.operands)
    return plain and is_call(term, "add", "times", "divide", "power", "sqrt", "min", "max")


def _signs(constant: Term) -> Signs:
    algebra = ScalarAlgebra({x: POSITIVE for x in symbols(constant) if not x.shape}, Budget(SECOND))
    try:
        return algebra.signs(algebra.of(constant))
    except (OutOfWork, ZeroDivisionError):
        return ANY


def _powers(term: Term, small: Sequence[Symbol]) -> Powers:
    if not set(symbols(term)) & set(small):
        if any(not _signs(each) >= POSITIVE for each in presumed(term, small)):
            raise UnknownOrder(f"{plain(term)} is not positive, or has a part that is not")
        return {}
    if isinstance(term, Symbol):
        return {term: Fraction(-1)}
    if isinstance(term, Over) and term.operation == "add":
        return _powers(term.body, small)
    operation = term.operation if isinstance(term, Call) else ""
    operands = term.operands[:1] if operation == "power" else term.operands if operation else ()
    parts = [_powers(each, small) for each in operands]
    if operation in ("times", "divide"):
        return _product(parts if operation == "times" else [parts[0], _raised(parts[1], Fraction(-1))])
    if operation == "sqrt" or (operation == "power" and isinstance(term.operands[1], Number)):
        return _raised(parts[0], Fraction(1, 2) if operation == "sqrt" else term.operands[1].value)
    if operation in ("add", "max", "min", "ceil"):
        # A difference could cancel, and a negated operand has no rule, so each part here is positive.
        choices = [*parts, {}] if operation == "ceil" else parts
        return reduce(lambda a, b: a if _dominates(a, b, small) != (operation == "min") else b, choices)
    if operation == "log" and parts[0] and _dominates(parts[0], {}, small):
        # log(x^a) is of the order of log(x), and so is log(x log(x)).
        own = {base for base in parts[0] if base in small}
        kept = {base: Fraction(1) for base in parts[0] if base in own or not set(symbols(base)) <= own}
        return {fn.log(_formula(kept, small)): Fraction(1)}
    raise UnknownOrder(f"the order of {plain(term)} is not known")


def _product(factors: Sequence[Powers]) -> Powers:
    total = {
        base: sum((each.get(base, Fraction()) for each in factors), Fraction()) for factor in factors for base in factor
    }
    return {base: power for base, power in total.items() if power}


def _raised(powers: Powers, exponent: Fraction) -> Powers:
    return {base: power * exponent for base, power in powers.items() if exponent}


def _dominates(first: Powers, second: Powers, small: Sequence[Symbol]) -> bool:
    ratio = _product([first, _raised(second, Fraction(-1))])
    leading = next((parameter for parameter in small if parameter in ratio), None)
    if leading is not None:  # its power outgrows all else but the logarithms of faster parameters
        faster = set(small[: small.index(leading)])
        ratio = {base: power for base, power in ratio.items() if base == leading or faster & set(symbols(base))}
    signs = {power > 0 for power in ratio.values()}
    if len(signs) > 1:
        raise UnknownOrder("a logarithm cannot be compared with another, or with a power of a slower parameter")
    return signs != {False}


def _formula(powers: Powers, small: Sequence[Symbol]) -> Term:
    def product(factors: list[tuple[Term, Fraction]]) -> Term:
        parts = [base if power == 1 else base**power for base, power in factors]
        return reduce(lambda left, right: left * right, parts) if parts else Number(1)

    logarithms = [(base, power) for base, power in powers.items() if is_call(base, "log")]
    above: list[tuple[Term, Fraction]] = [(base, -powers[base]) for base in small if powers.get(base, 0) < 0]
    below: list[tuple[Term, Fraction]] = [(base, powers[base]) for base in small if powers.get(base, 0) > 0]
    below += [(base, -power) for base, power in logarithms if power < 0]
    logarithms = [(base, power) for base, power in logarithms if power > 0]
    if not below:
        return product([*above, *logarithms])
    if all(power == 1 for _, power in (*below, *logarithms)) and len(below) == 1:
        return product([*above, *logarithms]) / product(below)
    return product([(product(above) / product(below), Fraction(1)), *logarithms])
