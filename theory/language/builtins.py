"""The operation that an operator stands for, for each shape of operand; and the functions of the language.

Where numpy, MATLAB and a paper would not read a form alike, it is an error and never a guess. A `guard` is an operation
that returns its operand, and is undefined unless the operand is, say, symmetric.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from lemmalab.theory.core.records import Function, Sort, operations
from lemmalab.theory.core.shapes import ShapeError, describe, same
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call

SCALAR, VECTOR, MATRIX = 0, 1, 2


def rank(term: Term) -> int:
    """SCALAR, VECTOR or MATRIX."""
    return len(term.shape)


def _both(left: Term, right: Term) -> str:
    return f"{describe(left.shape)} and {describe(right.shape)}"


def _entry_hint(*terms: Term) -> str:
    """A 1 by 1 matrix, such as the gain of a model with a real state, is easily taken for a scalar."""
    return "; a 1 by 1 matrix M is no scalar, but M[1, 1] is" if any(term.shape == (1, 1) for term in terms) else ""


def spread(term: Term, like: Term) -> Term:
    """Broadcasts a scalar to the length of `like`, if that is a vector."""
    if (rank(term), rank(like)) != (SCALAR, VECTOR):
        return term
    ones = Call("ones", Zero(*like.shape))
    return Zero(*like.shape) if term == Number(0) else ones if term == Number(1) else Call("times", term, ones)


def matched(left: Term, right: Term, what: str) -> tuple[Term, Term]:
    """The two operands, broadcast to one shape. `what` names the operator in the error."""
    left, right = spread(left, right), spread(right, left)
    if not same(left.shape, right.shape):
        mixed = {rank(left), rank(right)} == {SCALAR, MATRIX}
        hint = _entry_hint(left, right) or ("; write c * eye(n) or zeros(m, n) for the scalar" if mixed else "")
        raise ShapeError(f"{what} needs equal shapes, but has {_both(left, right)}{hint}")
    return left, right


def times(left: Term, right: Term) -> Term:
    """`left * right`: a scalar multiple, or two vectors entry by entry."""
    if SCALAR in (rank(left), rank(right)):
        return left * right
    if MATRIX in (rank(left), rank(right)):
        hint = _entry_hint(left, right)
        raise ShapeError(f"* between {_both(left, right)} is ambiguous; write the matrix product as @{hint}")
    return Call("entrywise_times", *matched(left, right, "*"))


def divide(top: Term, bottom: Term) -> Term:
    """`top / bottom`: by a scalar, or by a vector entry by entry."""
    if rank(bottom) == SCALAR:
        return top / bottom
    if MATRIX in (rank(top), rank(bottom)):
        hint = _entry_hint(bottom) or "; write inv(A), or divide by a scalar"
        raise ShapeError(f"/ between {_both(top, bottom)} is ambiguous{hint}")
    return Call("entrywise_divide", *matched(top, bottom, "/"))


def matmul(left: Term, right: Term) -> Term:
    """`left @ right`: a matrix product, or the dot product of two vectors."""
    if SCALAR in (rank(left), rank(right)):
        raise ShapeError(f"@ has {_both(left, right)}; multiply by a scalar with *")
    if not same(left.shape[-1:], right.shape[:1]):
        raise ShapeError(f"@ needs matching inner sizes, but has {_both(left, right)}")
    return left @ right


def power(base: Term, exponent: Term) -> Term:
    """`base ^ exponent`, of a scalar or of each entry of a vector."""
    if rank(base) == MATRIX:
        hint = _entry_hint(base) or "; write mpow(A, k), inv(A) or sqrtm(S)"
        raise ShapeError(f"^ of a matrix is ambiguous{hint}")
    if rank(exponent) != SCALAR:
        raise ShapeError(f"an exponent must be a scalar, not {describe(exponent.shape)}")
    return Call("entrywise_power" if rank(base) == VECTOR else "power", base, exponent)


def transpose(term: Term) -> Term:
    """`term.T`, of a matrix."""
    if rank(term) != MATRIX:
        hint = "write x'y as x @ y, x'A x as x @ A @ x, and x y' as outer(x, y)" if term.shape else "leave it out"
        raise ShapeError(f".T needs a matrix, not {describe(term.shape)}; {hint}")
    return term.T


def listed(items: Sequence[Term], values: Sequence[Term]) -> Term:
    """`[a, b]` or `[[a, b], [c, d]]`. `values` are the items with their definitions unfolded."""
    if all(rank(item) == SCALAR for item in items):
        return Call("vector", *items)
    if not all(is_call(value, "vector") and value.shape == values[0].shape for value in values):
        raise ShapeError("a list holds scalars, or rows of scalars of one length; join matrices with block([[A, B]])")
    return Call("rows", *items)


def norm(term: Term, kind: str | None) -> Term:
    """`norm(term, kind)`, where `kind` is the text of the second argument."""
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


def guarded(argument: Term, sort: Sort) -> Term:
    """The argument, under the guards that its sort asks for."""
    if sort in ("semidefinite", "definite"):
        return Call(sort, symmetric(argument))
    return symmetric(argument) if sort == "symmetric" else argument


# The functions that the records of operations declare, and `eye`.
FUNCTIONS: Mapping[str, Function] = {
    "eye": Function("eye", ("size",), Identity),
    **{
        each.function.name: replace(each.function, build=each.function.build or partial(Call, name))
        for name, each in operations().items()
        if each.function
    },
}
