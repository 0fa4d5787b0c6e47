"""Where the roots of a rational polynomial or a matrix pencil lie, relative to the unit circle."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import acb, ctx, fmpq, fmpq_poly

from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undecided

_MOST_BITS = 1 << 15
_X = fmpq_poly([0, 1])


@dataclass(frozen=True)
class RootCount:
    """How many roots lie strictly inside the unit circle, and on it, with multiplicity."""

    inside: int
    on: int


def count_roots(polynomial: fmpq_poly) -> RootCount:
    """The exact count, for a polynomial that is not zero."""
    mirrored = polynomial.gcd(fmpq_poly(polynomial.coeffs()[::-1]))
    # A root on the circle is also a root of the reversed polynomial, with the same multiplicity, so all of them are
    # in `mirrored`. Its other roots pair as x and 1/x, one of each pair inside.
    on = _on_the_circle(mirrored)
    others = _count(polynomial // mirrored, lambda z: scalars.less(abs(z), 1))
    return RootCount(others + (mirrored.degree() - on) // 2, on)


def _on_the_circle(mirrored: fmpq_poly) -> int:
    on = 0
    for root in (1, -1):
        while mirrored(root) == 0:
            mirrored //= _X - root
            on += 1
    # What is left is x^k h(x + 1/x), and x is on the circle exactly when x + 1/x is real and in (-2, 2).
    half = mirrored.degree() // 2
    h, previous, current = fmpq_poly([mirrored[half]]), fmpq_poly([2]), _X
    for j in range(1, half + 1):
        h += mirrored[half + j] * current
        previous, current = current, _X * current - previous
    return on + 2 * _count(h, _real_and_within_two)


def _real_and_within_two(z: acb) -> bool | None:
    if z.imag == 0:  # FLINT isolates the roots, and gives a real one an exactly zero imaginary part
        return scalars.less(abs(z.real), 2)
    return False if z.imag > 0 or z.imag < 0 else None


def _count(polynomial: fmpq_poly, test: Callable[[acb], bool | None]) -> int:
    """How many roots pass a test that no root lies on the edge of."""
    bits = 64
    while bits <= _MOST_BITS:
        with ctx.workprec(bits):
            answers = [(test(root), multiplicity) for root, multiplicity in polynomial.complex_roots()]
        if all(answer is not None for answer, _ in answers):
            return sum(multiplicity for answer, multiplicity in answers if answer)
        bits *= 4
    raise GaveUp(f"a root cannot be told from the unit circle with {_MOST_BITS} bits")


def pencil_polynomial(left: Matrix, right: Matrix) -> fmpq_poly:
    """det(x right - left), for exact matrices, by Newton interpolation at whole numbers."""
    polynomial, basis = fmpq_poly([]), fmpq_poly([1])
    for x in map(fmpq, range(left.shape[0] + 1)):
        polynomial += basis * ((right * x - left).raw.det() - polynomial(x)) / basis(x)
        basis *= _X - x
    return polynomial


def count_pencil_roots(left: Matrix, right: Matrix, factors: Matrix, inside: int) -> RootCount:
    """Proves that det(x right - left) has `inside` roots inside the circle and none on it.

    Let X be U'U - V'V, where U is the first `inside` rows of the square matrix `factors` and V the rest. If
    right'X right - left'X left is positive definite, no root is on the circle, X is positive on the image of the
    stable subspace and negative on that of the unstable one. It has room for no more than `inside` and the rest.
    """
    size = left.shape[0]
    if factors.shape != (size, size) or not 0 <= inside <= size:
        raise Undecided("the proposed factors do not fit the pencil")
    signed = Matrix.of([row if i < inside else [-entry for entry in row] for i, row in enumerate(factors.rows)])
    X = Matrix(factors.balls).T @ signed
    if not spectrum.lambda_min(right.T @ X @ right - left.T @ X @ left) > 0:
        raise Undecided("the roots could not be separated from the unit circle")
    return RootCount(inside, 0)
