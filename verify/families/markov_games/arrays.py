"""Arrays of floats, or of exact and enclosed numbers, so that one routine serves runs and certificates alike.

On an array of objects each function encloses the true result, and a comparison is true only if it is certain.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_poly, fmpq, fmpq_poly
from numpy.typing import NDArray

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided

Array: TypeAlias = NDArray[Any]
Conversion: TypeAlias = Callable[[Any], Any]

balls: Conversion = np.frompyfunc(arb, 1, 1)
rationals: Conversion = np.frompyfunc(scalars.exact, 1, 1)
_SHORT = 12  # terms of a polynomial; below this, numpy's product is quicker than FLINT's


def floats(values: Any) -> Any:
    """The midpoints, rounded."""
    return np.asarray(balls(values), dtype=float)[()]


def rounded(number: Fraction) -> float:
    """The nearest float, which is infinite if there is none."""
    return float(arb(scalars.exact(number)))


def is_float(array: Array) -> bool:
    return array.dtype != object


def filled(shape: int | Sequence[int], value: int, like: Array) -> Array:
    """A constant array in the arithmetic of another."""
    return np.full(shape, float(value)) if is_float(like) else np.full(shape, fmpq(value), dtype=object)


def identity(size: int, like: Array) -> Array:
    return np.eye(size) if is_float(like) else np.where(np.eye(size, dtype=bool), ONE, ZERO)


def uniform(*shape: int) -> Array:
    """Exact uniform laws along the last axis."""
    return np.full(shape, fmpq(1, shape[-1]), dtype=object)


def pure(choice: Any, count: int) -> Array:
    """Exact point masses on these choices, as laws over `count` outcomes."""
    return np.where(np.asarray(choice)[..., None] == np.arange(count), ONE, ZERO)


def exact_laws(near: Array) -> Array:
    """Exact laws next to these rows of floats."""
    laws = rationals(np.maximum(near, 0))
    return laws / laws.sum(axis=-1, keepdims=True)


def matrix(array: Array) -> Matrix:
    """The kernel's matrix; a vector is a column. Floats are taken as points, so their quantity must be floating."""
    return Matrix.point(array) if is_float(array) else Matrix.of(array.reshape(len(array), -1).tolist())


def entries(of: Matrix) -> Array:
    return np.array(of.rows, dtype=object)


def vector(of: Matrix) -> Array:
    """The entries of a column."""
    return entries(of)[:, 0]


def solve(A: Array, b: Array) -> Array:
    """The solution of A x = b, for a vector or a matrix b. Exact data give an exact result, however long."""
    if is_float(A):
        try:
            return np.linalg.solve(A, b)
        except np.linalg.LinAlgError:
            raise GaveUp("a linear system is singular in floating point, as when gamma rounds to 1") from None
    left, right = matrix(A), matrix(b)
    try:
        found = left.raw.solve(right.raw) if left.exact and right.exact else left.balls.solve(right.balls)
    except ZeroDivisionError:
        raise Undecided("a matrix cannot be told from a singular one") from None
    return np.array(found.entries(), dtype=object).reshape(b.shape)


def product(A: Array, B: Array) -> Array:
    """A B for two matrices, by FLINT if they are not floats."""
    return A @ B if is_float(A) else entries(matrix(A) @ matrix(B))


def largest(array: Array, axis: int | None = None) -> Any:
    """Encloses the maximum, over an axis or over all entries."""
    return array.max(axis) if is_float(array) else _GREATER.reduce(array.ravel() if axis is None else array, axis or 0)


def least(array: Array, axis: int | None = None) -> Any:
    """Encloses the minimum, over an axis or over all entries."""
    return -largest(-array, axis)


_GREATER = np.frompyfunc(lambda a, b: a if a >= b else b if b >= a else arb(a).max(arb(b)), 2, 1)


def picked(array: Array, choice: Array) -> Array:
    """One entry of each row along the last axis."""
    return np.take_along_axis(array, choice[..., None], -1)[..., 0]


def width(array: Array) -> Scalar:
    """The largest radius; infinite if an enclosure is lost."""
    return max(scalars.radius(x) if isinstance(x, fmpq) or x.is_finite() else arb.pos_inf() for x in array.flat)


def softmax(logits: Array) -> tuple[Array, Array]:
    """The laws along the last axis, and their logarithms. The top logit becomes exactly 0, which keeps balls tight."""
    top = logits.argmax(-1)[..., None]
    shifted = logits - np.take_along_axis(logits, top, -1)
    np.put_along_axis(shifted, top, 0, -1)
    shifted = shifted if is_float(shifted) else balls(shifted)
    weights = np.exp(shifted)
    total = weights.sum(-1, keepdims=True)
    return weights / total, shifted - np.log(total)


def product_law(laws: Sequence[Array]) -> Array:
    """[state][joint action] from each player's [state][action], the last player varying fastest."""
    return reduce(lambda joint, own: (joint[:, :, None] * own[:, None, :]).reshape(len(own), -1), laws)


def convolve(a: Array, b: Array) -> Array:
    """The coefficients of the product of two polynomials."""
    if is_float(a) or min(len(a), len(b)) < _SHORT:
        return np.convolve(a, b)
    kind = fmpq_poly if all(isinstance(x, fmpq) for x in (*a, *b)) else arb_poly
    found = (kind(list(a)) * kind(list(b))).coeffs()
    return np.array(found + [ZERO] * (len(a) + len(b) - 1 - len(found)), dtype=object)
