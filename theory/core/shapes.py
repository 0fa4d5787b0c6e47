"""Shapes of formulas, and the closed table of operations with the shape that each one gives.

A shape is `()` for a scalar, `(n,)` for a vector and `(m, n)` for a matrix; sizes are sympy integers or symbols.
An operation also needs a value in `verify.kernel.operations` and a printed form in `theory.latex`.
"""

from collections.abc import Callable, Mapping

import sympy

Shape = tuple[sympy.Expr, ...]
SCALAR: Shape = ()


class ShapeError(ValueError):
    """An operation was given operands of the wrong shape."""


def describe(shape: Shape) -> str:
    """The shape in words."""
    return ("a scalar", "a vector of length {}", "a {} by {} matrix")[len(shape)].format(*shape)


def same(first: Shape, second: Shape) -> bool:
    """Whether two shapes agree whatever the sizes are."""
    return len(first) == len(second) and all(
        a == b or sympy.expand(a - b) == 0 for a, b in zip(first, second, strict=True)
    )


def _require(condition: bool, needs: str) -> None:
    if not condition:
        raise ShapeError(needs)


def _alike(*shapes: Shape) -> Shape:
    _require(all(same(shapes[0], shape) for shape in shapes), "operands of one shape")
    return shapes[0]


def _scalars(*shapes: Shape) -> Shape:
    _require(not any(shapes), "scalars")
    return SCALAR


def _scaled(*shapes: Shape) -> Shape:
    arrays = [shape for shape in shapes if shape]
    _require(len(arrays) <= 1, "at most one operand that is not a scalar")
    return arrays[0] if arrays else SCALAR


def _quotient(top: Shape, bottom: Shape) -> Shape:
    _require(not bottom, "a scalar divisor")
    return top


def _product(left: Shape, right: Shape) -> Shape:
    _require(len(left) == 2 and bool(right) and same(left[1:], right[:1]), "a matrix and an operand of matching size")
    return left[:1] + right[1:]


def _dot(left: Shape, right: Shape) -> Shape:
    _require(len(left) == 1 and same(left, right), "two vectors of one length")
    return SCALAR


def _outer(left: Shape, right: Shape) -> Shape:
    _require(len(left) == len(right) == 1, "two vectors")
    return left + right


def _transposed(shape: Shape) -> Shape:
    _require(len(shape) == 2, "a matrix")
    return shape[::-1]


def _square(shape: Shape) -> Shape:
    _require(len(shape) == 2 and same(shape[:1], shape[1:]), "a square matrix")
    return shape


def _of_square(shape: Shape) -> Shape:
    _square(shape)
    return SCALAR


def _of_array(shape: Shape) -> Shape:
    _require(bool(shape), "a vector or a matrix")
    return SCALAR


def _stein(left: Shape, constant: Shape, right: Shape) -> Shape:
    return _product(_product(_square(left), constant), _square(right))


def _lyapunov(dynamics: Shape, constant: Shape) -> Shape:
    return _stein(dynamics, constant, dynamics)


def _riccati(A: Shape, B: Shape, Q: Shape, R: Shape) -> Shape:
    _product(_product(_alike(_square(A), Q), B), _square(R))
    return A


def _beside(*shapes: Shape) -> Shape:
    _require(all(len(shape) == 2 and same(shape[:1], shapes[0][:1]) for shape in shapes), "matrices of one height")
    return (shapes[0][0], sum(shape[1] for shape in shapes))


def _above(*shapes: Shape) -> Shape:
    _require(all(shape and same(shape[1:], shapes[0][1:]) for shape in shapes), "operands of one width")
    return (sum(shape[0] for shape in shapes), *shapes[0][1:])


def _power_norms(left: Shape, base: Shape, right: Shape) -> Shape:
    _product(_product(left, _square(base)), right)
    return SCALAR


def _first(shape: Shape, *_: Shape) -> Shape:
    return shape


def _number(*_: Shape) -> Shape:
    return SCALAR


def _pair(first: Shape, second: Shape) -> Shape:
    _alike(first, second)
    return SCALAR


def _controlled(A: Shape, B: Shape) -> Shape:
    _product(_square(A), B)
    return SCALAR


# The operations that only users' formulas have. `theory.language` checks the ranks of their operands.
_LANGUAGE: Mapping[str, Callable[..., Shape]] = {
    **{f"entrywise_{name}": _first for name in ("abs", "sqrt", "exp", "log", "times", "divide", "power")},
    **dict.fromkeys(("sum", "min_entry", "max_entry", "entropy", "det", "spectral_radius", "sigma_min"), _number),
    **dict.fromkeys(("norm_one", "norm_infinity", "nuclear"), _number),
    **dict.fromkeys(("softmax", "proj_simplex", "mpow", "sqrtm"), _first),
    **dict.fromkeys(("symmetric", "semidefinite", "definite"), _square),  # the operand; undefined unless it is so
    **dict.fromkeys(("ones", "seq"), _first),  # their operand is a zero vector, which only gives the length
    "rowmax": lambda values, states: states,  # likewise
    "vector": lambda *entries: (sympy.Integer(len(entries)),),
    "rows": lambda *rows: (sympy.Integer(len(rows)), *rows[0]),
    "diag": lambda shape: shape * 2,
    "kron": lambda left, right: (left[0] * right[0], left[1] * right[1]),
    "svdvals": lambda shape: (sympy.Min(*shape),),
    "eigvalsh": lambda shape: shape[:1],
    "kl": _pair,
    "policy_matrix": lambda shape: (shape[0], shape[0] * shape[1]),
    "stabilizable": _controlled,  # 1 if the pair is, and otherwise 0
    # These two bind the symbols among their operands, so the walker evaluates them itself.
    "gradient": _first,  # gradient(direction, change of the value along it, value)
    "iterate": _first,  # iterate(state, time, next state, first state, steps)
    # These are only printed.
    "apply": _first,  # apply(name, *arguments)
    "iterated": _first,  # iterated(name, first state, steps)
    "nabla": lambda value, variable: variable,
}

OPERATIONS: Mapping[str, Callable[..., Shape]] = {
    "add": _alike,
    "negate": _alike,
    "times": _scaled,
    "divide": _quotient,
    "power": _scalars,
    "matmul": _product,
    "dot": _dot,
    "outer": _outer,
    "transpose": _transposed,
    "inverse": _square,
    "beside": _beside,
    "above": _above,
    "abs": _scalars,
    "sqrt": _scalars,
    "exp": _scalars,
    "log": _scalars,
    "ceil": _scalars,
    "min": _scalars,
    "max": _scalars,
    "trace": _of_square,
    "norm": _of_array,  # spectral; Euclidean on a vector
    "frobenius": _of_array,
    "lambda_min": _of_square,
    "lambda_max": _of_square,
    "stein": _stein,  # stein(U, X, V) = sum_j U^j X V^j, which solves Y = X + U Y V
    "dlyap": _lyapunov,  # dlyap(A, Q) solves X = A X A' + Q, for stable A
    "dare": _riccati,  # dare(A, B, Q, R): the stabilising solution of the Riccati equation
    "cholesky": _square,  # the lower triangular L with L L' = S
    "power_norms": _power_norms,  # power_norms(U, H, V): the j-th term of the sequence |U H^j V|, for stable H
    "series": _scalars,  # series(c, f) = sum_j f^j c_j, where c comes from power_norms
    "weighted_series": _scalars,  # weighted_series(c, f) = sum_j (j + 1) f^j c_j
    **_LANGUAGE,
}
