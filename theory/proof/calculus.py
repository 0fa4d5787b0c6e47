"""Differentials by the rules of each operation. sympy's matrix derivatives are not used: some are wrong."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, reduce
from operator import mul

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Identity, Number, Over, Symbol, Term, Zero
from lemmalab.theory.core.traversal import children, is_call, mentioned


class NotDifferentiable(ValueError):
    """The formula varies inside an operation that has no rule here."""


def differential(term: Term, directions: Mapping[Symbol, Term]) -> Term:
    """The first-order change of the formula when each symbol moves by its direction."""

    @cache
    def change(part: Term) -> Term:
        if mentioned(part).isdisjoint(directions):
            return Zero(*part.shape)
        if isinstance(part, Symbol):
            return directions[part]
        if isinstance(part, Over) and part.operation in ("add", "above", "diagonal"):
            return Over(part.operation, part.index, change(part.body))
        if (smooth := _through_squared_lengths(part)) is not None:
            return change(smooth)
        if isinstance(part, Over) or part.operation not in _RULES:
            raise NotDifferentiable(f"there is no rule for the differential of {part.operation}")
        return _RULES[part.operation](part, *map(change, part.operands))

    return change(term)


def _squared(length: Term) -> Term | None:
    """The square of a Euclidean length or an absolute value, as a formula with no kink; None for any other formula."""
    if not isinstance(length, Call):
        return None
    inner = length.operands[0]
    if length.operation == "frobenius" and len(inner.shape) == 2:
        return fn.trace(inner.T @ inner)
    if length.operation in ("norm", "frobenius") and len(inner.shape) == 1:
        return inner @ inner
    if length.operation == "sqrt" and is_call(inner, "dot") and inner.operands[0] == inner.operands[1]:
        return inner
    if length.operation in ("abs", "entrywise_abs"):
        return Call(length.operation.replace("abs", "times"), inner, inner)
    return None


def _scalar_factors(term: Term, exponent: int = 1) -> list[tuple[Term, int]]:
    """Whole powers whose product is the scalar."""
    parts = children(term)
    if is_call(term, "times") or is_call(term, "negate"):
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


def _linear(term: Call, *changes: Term) -> Term:
    if term.operation == "add":
        return _sum([change for change in changes if not isinstance(change, Zero)], term)
    return Call(term.operation, *changes)


def _leibniz(term: Call, *changes: Term) -> Term:
    parts = [
        Call(term.operation, *term.operands[:place], change, *term.operands[place + 1 :])
        for place, change in enumerate(changes)
        if not isinstance(change, Zero)
    ]
    return _sum(parts, term)


def _sum(parts: Sequence[Term], like: Term) -> Term:
    return reduce(lambda left, right: left + right, parts) if parts else Zero(*like.shape)


def _power(term: Call, base_change: Term, exponent_change: Term) -> Term:
    base, exponent = term.operands
    along_base = exponent * base ** (exponent - 1) * base_change
    return along_base if isinstance(exponent_change, Zero) else along_base + term * fn.log(base) * exponent_change


def _stein(term: Call, dU: Term, dC: Term, dV: Term) -> Term:
    U, _, V = term.operands
    return fn.stein(U, dC + dU @ term @ V + U @ term @ dV, V)


def _lyapunov(term: Call, dA: Term, dQ: Term) -> Term:
    A = term.operands[0]
    return fn.dlyap(A, dQ + dA @ term @ A.T + A @ term @ dA.T)


def _riccati(term: Call, dA: Term, dB: Term, dQ: Term, dR: Term) -> Term:
    """The best gain's own change has no effect to first order."""
    A, B, _, R = term.operands
    K = fn.inverse(R + B.T @ term @ B) @ B.T @ term @ A
    closed, moved = A - B @ K, dA - dB @ K
    return fn.dlyap(closed.T, dQ + K.T @ dR @ K + moved.T @ term @ closed + closed.T @ term @ moved)


def _each(operation: str, *operands: Term) -> Term:
    return Call(f"entrywise_{operation}", *operands)


def _entrywise_power(term: Call, base_change: Term, exponent_change: Term) -> Term:
    base, exponent = term.operands
    along_base = exponent * _each("times", _each("power", base, exponent - 1), base_change)
    along_exponent = exponent_change * _each("times", term, _each("log", base))
    return along_base if isinstance(exponent_change, Zero) else along_base + along_exponent


def _entrywise_quotient(term: Call, top: Term, bottom: Term) -> Term:
    return _each("divide", top - _each("times", bottom, term), term.operands[1])


def _divergence(term: Call, dp: Term, dq: Term) -> Term:
    ratio = _each("divide", *term.operands)
    along_p = [] if isinstance(dp, Zero) else [_each("log", ratio) @ dp + Call("sum", dp)]
    return _sum([*along_p, -(ratio @ dq)], term)


def _length(term: Call, change: Term) -> Term:
    (operand,) = term.operands
    if len(operand.shape) == 2 and term.operation == "norm":
        raise NotDifferentiable("the spectral norm has no gradient where singular values meet")
    return (operand @ change if len(operand.shape) == 1 else fn.trace(operand.T @ change)) / term


def _matrix_power(term: Call, change: Term, exponent_change: Term) -> Term:
    """The corner of a power of [[A, dA], [0, A]] is the change of the power of A."""
    (A, exponent), (size, _) = term.operands, term.shape
    if not isinstance(exponent_change, Zero):
        raise NotDifferentiable("the exponent of mpow is a whole number, and cannot vary")
    one, zero = Identity(size), Zero(size, size)
    doubled = Call("mpow", fn.above(fn.beside(A, change), fn.beside(zero, A)), exponent)
    return fn.beside(one, zero) @ doubled @ fn.above(zero, one)


_RULES: Mapping[str, Callable[..., Term]] = {
    **dict.fromkeys(("add", "negate", "transpose", "trace", "above", "beside"), _linear),
    **dict.fromkeys(("times", "matmul", "dot", "outer"), _leibniz),
    "divide": lambda term, top, bottom: (top - bottom * term) / term.operands[1],
    "power": _power,
    "inverse": lambda term, change: -(term @ change @ term),
    "sqrt": lambda term, change: change / (2 * term),
    "exp": lambda term, change: term * change,
    "log": lambda term, change: change / term.operands[0],
    "stein": _stein,
    "dlyap": _lyapunov,
    "dare": _riccati,
    **dict.fromkeys(("sum", "vector", "rows", "diag", "policy_matrix"), _linear),
    **dict.fromkeys(("entrywise_times", "kron"), _leibniz),
    **dict.fromkeys(("symmetric", "semidefinite", "definite"), lambda term, change: change),
    **dict.fromkeys(("norm", "frobenius"), _length),
    "abs": lambda term, change: term.operands[0] / term * change,
    "det": lambda term, change: term * fn.trace(fn.inverse(term.operands[0]) @ change),
    "mpow": _matrix_power,
    "entrywise_abs": lambda term, change: _each("times", _each("divide", term.operands[0], term), change),
    "entrywise_sqrt": lambda term, change: _each("divide", change, 2 * term),
    "entrywise_exp": lambda term, change: _each("times", term, change),
    "entrywise_log": lambda term, change: _each("divide", change, term.operands[0]),
    "entrywise_divide": _entrywise_quotient,
    "entrywise_power": _entrywise_power,
    "softmax": lambda term, change: _each("times", term, change) - (term @ change) * term,
    "entropy": lambda term, change: -(_each("log", term.operands[0]) @ change + Call("sum", change)),
    "kl": _divergence,
    "gradient": lambda term, _, change, value: Call("gradient", term.operands[0], change, term.operands[2]),
}
