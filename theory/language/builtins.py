"""What the operators and the built-in functions mean, for each shape of operand.

Where numpy, MATLAB and a paper would not read a form alike, it is an error and never a guess. A `guard` is an operation
that returns its operand, and is undefined unless the operand is, say, symmetric.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sympy

from lemmalab.theory.core.shapes import ShapeError, describe, same
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero

SCALAR, VECTOR, MATRIX = 0, 1, 2
GUARDS = ("symmetric", "semidefinite", "definite")


def rank(term: Term) -> int:
    """SCALAR, VECTOR or MATRIX."""
    return len(term.shape)


def _both(left: Term, right: Term) -> str:
    return f"{describe(left.shape)} and {describe(right.shape)}"


def spread(term: Term, like: Term) -> Term:
    """A scalar that faces a vector stands for every entry."""
    if (rank(term), rank(like)) != (SCALAR, VECTOR):
        return term
    ones = Call("ones", Zero(*like.shape))
    return Zero(*like.shape) if term == Number(0) else ones if term == Number(1) else Call("times", term, ones)


def matched(left: Term, right: Term, what: str) -> tuple[Term, Term]:
    """Two operands of one shape."""
    left, right = spread(left, right), spread(right, left)
    if not same(left.shape, right.shape):
        hint = (
            "; write c * eye(n) or zeros(m, n) for the scalar" if {rank(left), rank(right)} == {SCALAR, MATRIX} else ""
        )
        raise ShapeError(f"{what} needs equal shapes, but has {_both(left, right)}{hint}")
    return left, right


def times(left: Term, right: Term) -> Term:
    """`*`."""
    if SCALAR in (rank(left), rank(right)):
        return left * right
    if MATRIX in (rank(left), rank(right)):
        raise ShapeError(f"* between {_both(left, right)} is ambiguous; write the matrix product as @")
    return Call("entrywise_times", *matched(left, right, "*"))


def divide(top: Term, bottom: Term) -> Term:
    """`/`."""
    if rank(bottom) == SCALAR:
        return top / bottom
    if MATRIX in (rank(top), rank(bottom)):
        raise ShapeError(f"/ between {_both(top, bottom)} is ambiguous; write inv(A), or divide by a scalar")
    return Call("entrywise_divide", *matched(top, bottom, "/"))


def matmul(left: Term, right: Term) -> Term:
    """`@`."""
    if SCALAR in (rank(left), rank(right)):
        raise ShapeError(f"@ has {_both(left, right)}; multiply by a scalar with *")
    if not same(left.shape[-1:], right.shape[:1]):
        raise ShapeError(f"@ needs matching inner sizes, but has {_both(left, right)}")
    return left @ right


def power(base: Term, exponent: Term) -> Term:
    """`^`."""
    if rank(base) == MATRIX:
        raise ShapeError("^ of a matrix is ambiguous; write mpow(A, k), inv(A) or sqrtm(S)")
    if rank(exponent) != SCALAR:
        raise ShapeError(f"an exponent must be a scalar, not {describe(exponent.shape)}")
    return Call("entrywise_power" if rank(base) == VECTOR else "power", base, exponent)


def transpose(term: Term) -> Term:
    """`.T`."""
    if rank(term) != MATRIX:
        raise ShapeError(f".T needs a matrix, not {describe(term.shape)}; write x @ y or outer(x, y) for vectors")
    return term.T


def listed(*items: Term) -> Term:
    """`[a, b]` or `[[a, b], [c, d]]`."""
    if all(rank(item) == SCALAR for item in items):
        return Call("vector", *items)
    if not all(
        isinstance(item, Call) and item.operation == "vector" and item.shape == items[0].shape for item in items
    ):
        raise ShapeError("a list holds scalars, or rows of scalars of one length; join matrices with block([[A, B]])")
    return Call("rows", *items)


def norm(term: Term, kind: str | None) -> Term:
    """`kind` is the second argument as it is written."""
    kinds = {"1": "norm_one", "2": "norm", "inf": "norm_infinity"}
    if rank(term) == SCALAR:
        raise ShapeError("norm needs a vector or a matrix; write abs for a scalar")
    if rank(term) == MATRIX:
        kinds |= {"'fro'": "frobenius", "'nuc'": "nuclear"}
        if kind is None:
            raise ShapeError("the norm of a matrix is ambiguous; write norm(A, 2) or norm(A, 'fro')")
    if kind is not None and kind not in kinds:
        raise ShapeError(f"the norm of {describe(term.shape)} is one of {', '.join(kinds)}")
    return Call(kinds[kind or "2"], term)


def symmetric(S: Term) -> Term:
    """The guard that S is symmetric."""
    return Call("symmetric", S)


def _semidefinite(S: Term) -> Term:
    return Call("semidefinite", symmetric(S))


def _entrywise(name: str) -> Callable[[Term], Term]:
    def apply(term: Term) -> Term:
        if rank(term) == MATRIX:
            raise ShapeError(f"{name} of a matrix is ambiguous" + "; write sqrtm(S)" * (name == "sqrt"))
        return Call(name if rank(term) == SCALAR else f"entrywise_{name}", term)

    return apply


def _extreme(name: str) -> Callable[..., Term]:
    def apply(*terms: Term) -> Term:
        if [rank(term) for term in terms] == [VECTOR]:
            return Call(f"{name}_entry", *terms)
        if len(terms) < 2 or any(map(rank, terms)):
            raise ShapeError(f"{name} takes one vector, or two or more scalars")
        return Call(name, *terms)

    return apply


@dataclass(frozen=True)
class Builtin:
    """`takes` has a letter for each argument: s scalar, v vector, M matrix, S square matrix, n size, ? anything.

    A final * repeats the last letter.
    """

    takes: str
    build: Callable[..., Term]


def _plain(takes: str, operation: str) -> Builtin:
    return Builtin(takes, lambda *terms: Call(operation, *terms))


def _of_symmetric(operation: str) -> Builtin:
    return Builtin("S", lambda S: Call(operation, symmetric(S)))


def _riccati(A: Term, B: Term, Q: Term, R: Term) -> Term:
    return Call("dare", A, B, _semidefinite(Q), Call("definite", symmetric(R)))


def _row_maxima(q: Term, actions: sympy.Expr) -> Term:
    states = sympy.cancel(q.shape[0] / actions)
    if sympy.denom(states) != 1:
        raise ShapeError(f"rowmax needs a length that is a multiple of {actions}, not {q.shape[0]}")
    return Call("rowmax", q, Zero(states))


FUNCTIONS: Mapping[str, Builtin] = {
    **{name: Builtin("?", _entrywise(name)) for name in ("abs", "sqrt", "exp", "log")},
    **{name: Builtin("?*", _extreme(name)) for name in ("min", "max")},
    **{name: _plain("v", name) for name in ("sum", "diag", "entropy", "softmax", "proj_simplex")},
    **{name: _plain("S", name) for name in ("trace", "det", "spectral_radius")},
    **{name: _plain("M", name) for name in ("svdvals", "sigma_min", "policy_matrix")},
    **{name: _of_symmetric(name) for name in ("eigvalsh", "lambda_min", "lambda_max")},
    "eye": Builtin("n", Identity),
    "zeros": Builtin("nn", Zero),
    "ones": Builtin("n", lambda size: Call("ones", Zero(size))),
    "seq": Builtin("n", lambda size: Call("seq", Zero(size))),
    "outer": _plain("vv", "outer"),
    "kron": _plain("MM", "kron"),
    "inv": _plain("S", "inverse"),
    "mpow": _plain("Ss", "mpow"),
    "sqrtm": Builtin("S", lambda S: Call("sqrtm", _semidefinite(S))),
    "sigma_max": _plain("M", "norm"),
    "dlyap": _plain("SS", "dlyap"),
    "dare": Builtin("SMSS", _riccati),
    "kl": _plain("vv", "kl"),
    "rowmax": Builtin("vn", _row_maxima),
}
# These read their arguments in their own way.
FORMS = ("norm", "block", "grad", "iterate", "stabilizable")
