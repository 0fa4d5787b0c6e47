"""Differentials by the rule in each operation's record. sympy's matrix derivatives are not used: some are wrong."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, reduce
from operator import mul

from lemmalab.theory.algebra.jumps import has_moving_jump
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.records import NotDifferentiable as NotDifferentiable
from lemmalab.theory.core.scope import free_symbols, fresh, renamed
from lemmalab.theory.core.terms import Bind, Call, Defined, Number, Over, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned


def differential(term: Term, directions: Mapping[Symbol, Term]) -> Term:
    """The first-order change of the formula when each symbol moves by its direction."""
    involved = frozenset(directions).union(*map(free_symbols, directions.values()))

    @cache
    def change(part: Term) -> Term:
        if free_symbols(part).isdisjoint(directions):
            return Zero(*part.shape)
        if isinstance(part, Symbol):
            return directions[part]
        if (smooth := _through_squared_lengths(part)) is not None:
            return change(smooth)
        if isinstance(part, Bind) and part.kind == "recursion":
            return _with_changes(renamed(part, involved), directions, involved)
        if isinstance(part, Defined) or part.record.derivative is None:
            raise NotDifferentiable(f"there is no rule for the differential of {part.operation}")
        if has_moving_jump(part, directions):
            raise NotDifferentiable(
                "the integrand jumps at a place that this variable moves, as the slope of abs(s - x) does, so it "
                "cannot be differentiated under the integral or the expectation; write that in closed form"
            )
        if isinstance(part, Over):  # the operations that join members and have a derivative are linear
            return Over(part.operation, part.index, change(part.body))
        if isinstance(part, Bind):
            part = renamed(part, involved)
        return part.record.derivative(part, *map(change, part.operands))

    return change(term)


def _with_changes(recursion: Bind, directions: Mapping[Symbol, Term], taken: frozenset[Symbol]) -> Term:
    """The recursion for the families and their changes together."""
    changes = dict[Symbol, Symbol]()
    for family in recursion.variables:
        like = Symbol(f"d{family.name}", rf"\mathrm{{d}}{family.latex}", "", family.shape)
        changes[family] = fresh(like, {*taken, *mentioned(recursion), *changes.values()})
    clauses = (*recursion.body.operands, *differential(recursion.body, {**directions, **changes}).operands)
    return Bind("recursion", [*changes, *changes.values()], [], Call("clauses", *clauses))


def _squared(length: Term) -> Term | None:
    """The square of a Euclidean length or an absolute value, as a formula with no kink; None for any other formula."""
    if not isinstance(length, Call):
        return None
    inner = length.operands[0]
    if length.operation == "sqrt" and is_call(inner, "dot") and inner.operands[0] == inner.operands[1]:
        return inner
    if length.operation in ("abs", "entrywise_abs"):
        return Call(length.operation.replace("abs", "times"), inner, inner)
    return fn.square_of_norm(length)


def _scalar_factors(term: Term, exponent: int = 1) -> list[tuple[Term, int]]:
    """Whole powers whose product is the scalar."""
    parts = term.operands
    if is_call(term, "times", "negate"):
        sign: list[Term] = [Number(-1)] if is_call(term, "negate") else []
        return [pair for part in (*sign, *parts) for pair in _scalar_factors(part, exponent)]
    if is_call(term, "divide"):
        return [*_scalar_factors(parts[0], exponent), (parts[1], -exponent)]
    if (
        is_call(term, "power")
        and isinstance(parts[1], Number)
        and parts[1].value.denominator == 1
        and parts[1].value > 0
    ):
        return _scalar_factors(parts[0], exponent * int(parts[1].value))
    return [(term, exponent)]


def _through_squared_lengths(term: Term) -> Term | None:
    """The formula with |v|^p written as (v'v)^(p/2), whose differential exists at v = 0 for p >= 2; or None."""
    if not isinstance(term, Call) or term.operation not in ("times", "power", "entrywise_power"):
        return None
    factors = [] if term.shape else _scalar_factors(term)
    lengths: Counter[Term] = Counter()
    for base, power in factors:
        lengths[base] += power if power > 0 and _squared(base) is not None else 0
    if squares := {base: _squared(base) for base, power in lengths.items() if power >= 2}:
        kept = [(base, power) for base, power in factors if power < 0 or base not in squares]
        powers: list[tuple[Term, int | Fraction]] = [
            *kept,
            *((square, Fraction(lengths[base], 2)) for base, square in squares.items() if square),
        ]
        return reduce(mul, (base if power == 1 else base**power for base, power in powers))
    if term.operation != "times" and (square := _squared(term.operands[0])) is not None:
        return Call(term.operation, square, term.operands[1] / 2)
    return None
