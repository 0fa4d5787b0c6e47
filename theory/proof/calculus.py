"""Differentials by the rules of each operation. sympy's matrix derivatives are not used: some are wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Identity, Over, Symbol, Term, Zero
from lemmalab.theory.core.traversal import mentioned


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
        if isinstance(part, Over) or part.operation not in _RULES:
            raise NotDifferentiable(f"there is no rule for the differential of {part.operation}")
        return _RULES[part.operation](part, *map(change, part.operands))

    return change(term)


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
