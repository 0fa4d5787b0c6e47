"""Scalar inequalities, by the sign of the difference.

A known bound on a symbol is used by writing the symbol as the bound with a slack t >= 0. The difference is then
nonnegative if, over one denominator, every term is, or if it factors into squares and such sums. A proof is
cross-checked at random points, in interval arithmetic on the formulas as they were written.
"""

import random
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

import sympy
from flint import arb

from lemmalab.theory.core.derivation import Statement
from lemmalab.theory.core.scalars import Ceiling, Greatest, Least, Scalars, is_arithmetic
from lemmalab.theory.core.terms import Number, Size, Term, Zero

_TRIALS = 40


def follows(claim: Statement, known: Sequence[Statement] = (), positive: Collection[Term] = ()) -> bool:
    """True only if the claim holds wherever it is defined and the known bounds hold. False means undecided.

    Each known bound has a symbol on its left, and they are put in in order.
    """
    if claim.left.shape or claim.right.shape:
        return False
    # A compound that is listed as positive is tried first as a letter, and then with its parts in view.
    readings = dict.fromkeys((tuple(positive), tuple(each for each in positive if not is_arithmetic(each))))
    return any(_shown(claim, known, each) and not _counterexample(claim, known, each) for each in readings)


def _shown(claim: Statement, known: Sequence[Statement], positive: Collection[Term]) -> bool:
    scalars = Scalars(positive)
    difference = scalars.expression(claim.right) - scalars.expression(claim.left)
    for bound in known:
        symbol, other = scalars.expression(bound.left), scalars.expression(bound.right)
        if symbol.is_Symbol and not other.has(symbol) and bound.sign in _SIDES:
            difference = difference.xreplace({symbol: _with_slack(other, _SIDES[bound.sign], symbol.is_positive)})
    if claim.sign == "=":
        return _vanishes(difference)
    return claim.sign in ("<=", ">=") and _nonnegative(difference if claim.sign == "<=" else -difference)


_SIDES = {"<=": -1, "<": -1, ">=": 1, "=": 0, ":=": 0}


def _with_slack(bound: sympy.Expr, side: int, positive: bool | None) -> sympy.Expr:
    """Any number on that side of the bound. The slack is squared so that roots of it stay rational."""
    slack = sympy.Dummy(nonnegative=True)
    if positive and bound.is_positive:
        return bound * (1 + slack) ** (2 * side)
    return bound + side * slack


def _vanishes(value: sympy.Expr) -> bool:
    return value == 0 or sympy.expand(sympy.numer(sympy.together(sympy.expand_log(value)))) == 0


def _nonnegative(value: sympy.Expr) -> bool:
    choice = next((part for part in sympy.preorder_traversal(value) if part.func in (Least, Greatest, Ceiling)), None)
    if choice is None:
        return _vanishes(value) or _sign(value) == 1
    # A minimum is below each of its operands, and it equals one of them: either fact may do.
    side, positive = -1 if choice.func is Least else 1, all(each.is_positive for each in choice.args)
    if any(_nonnegative(value.xreplace({choice: _with_slack(each, side, positive)})) for each in choice.args):
        return True
    return choice.func is not Ceiling and all(_nonnegative(value.xreplace({choice: each})) for each in choice.args)


def _sign(value: sympy.Expr) -> int:
    """1 if the value is never negative, -1 if it is never positive, and 0 if neither is shown."""
    return reduce(mul, (_polynomial_sign(part) for part in sympy.fraction(sympy.together(value))))


def _polynomial_sign(value: sympy.Expr) -> int:
    if sign := _evident_sign(value):
        return sign
    gathered: dict[sympy.Expr, sympy.Expr] = {}
    for part in sympy.Add.make_args(sympy.expand(value)):
        number, rest = part.as_independent(*part.free_symbols, as_Add=False)
        gathered[rest] = gathered.get(rest, 0) + number
    signs = {_evident_sign(number) * _evident_sign(rest) for rest, number in gathered.items()}
    return signs.pop() if signs in ({1}, {-1}) else _evident_sign(sympy.factor(value))


def _evident_sign(value: sympy.Expr) -> int:
    return 1 if value.is_nonnegative else -1 if value.is_nonpositive else 0


_BALLS: Mapping[str, Callable[..., Any]] = {
    "add": lambda *parts: reduce(add, parts),
    "negate": lambda value: -value,
    "times": lambda *parts: reduce(mul, parts),
    "divide": lambda top, bottom: top / bottom,
    "power": pow,
    "abs": abs,
    "sqrt": arb.sqrt,
    "exp": arb.exp,
    "log": arb.log,
    "ceil": arb.ceil,
    "min": lambda *parts: reduce(arb.min, parts),
    "max": lambda *parts: reduce(arb.max, parts),
}


def _counterexample(claim: Statement, known: Sequence[Statement], positive: Collection[Term]) -> bool:
    generator = random.Random(0)
    values: dict[Any, Any] = {}

    def value(term: Term) -> Any:
        if isinstance(term, Number):
            return arb(term.value.numerator) / term.value.denominator
        if isinstance(term, Size):
            sizes = sorted(term.args[0].free_symbols, key=str)
            return arb(int(term.args[0].xreplace({s: values.setdefault(s, generator.randint(1, 5)) for s in sizes})))
        if isinstance(term, Zero):
            return arb(0)
        if is_arithmetic(term) and term not in positive:
            return _BALLS[term.operation](*map(value, term.operands))
        signed = Scalars(positive).expression(term).is_nonnegative is None
        return values.setdefault(term, arb(generator.lognormvariate(0, 2) * generator.choice((1, -1)) ** signed))

    def fails(statement: Statement) -> bool:
        excess = value(statement.left) - value(statement.right)
        side = _SIDES.get(statement.sign, 0)
        return bool((side <= 0 and excess > 0) or (side >= 0 and excess < 0))

    for _ in range(_TRIALS):
        values.clear()
        for bound in reversed(known):
            if (bound.left in positive or not is_arithmetic(bound.left)) and bound.left not in values:
                values[bound.left] = value(bound.right) * (1 + _SIDES.get(bound.sign, 0) * generator.random() / 2)
        admissible = all(values[each] > 0 for each in positive if each in values) and not any(map(fails, known))
        if admissible and fails(claim):
            return True
    return False
