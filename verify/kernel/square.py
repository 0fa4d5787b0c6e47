"""Powers, the spectral radius and the guards of square matrices, exact or enclosed."""

from contextlib import suppress
from math import comb

import numpy as np
from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from lemmalab.theory.language.limits import MOST_STEPS
from lemmalab.verify.kernel import discs, entries, roots, scalars, spectrum
from lemmalab.verify.kernel.doubles import Doubles, Extended
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided, Undefined

# Rows, up to which the roots of the characteristic polynomial are isolated; ties are settled exactly; and the
# working precision is used.
_MOST_ISOLATED, _MOST_EXACT, _MOST_IN_BALLS = 40, 100, 200
_MOST_GRAEFFE_STEPS = 40
_MOST_EXACT_BITS = 2**15  # of a power


def natural(count: Scalar) -> int:
    """A number of steps or factors."""
    if isinstance(count, arb) and count.contains_integer() and not count < 0:
        raise Undecided("a count cannot be told from a whole number")
    if not isinstance(count, fmpq) or count.q != 1 or count < 0:
        raise Undefined("a count of steps or factors that is not a whole number from 0 up")
    if count > MOST_STEPS:
        raise GaveUp(f"a count is past the limit of {MOST_STEPS}")
    return int(count)


def power(A: Matrix, exponent: Scalar) -> Matrix:
    """A^k, by squaring; in balls if its exact entries would be very long."""
    result = Matrix.identity(A.shape[0])
    if A.exact and natural(exponent) * max(entry.height_bits() for entry in entries.of(A)) > _MOST_EXACT_BITS:
        A = Matrix(A.balls)
    for bit in f"{natural(exponent):b}":
        result = (result @ result @ A if bit == "1" else result @ result).tamed()
    return result


def spectral_radius(A: Matrix) -> Scalar:
    """The largest modulus of an eigenvalue. No gap between eigenvalues is needed."""
    if A.shape[0] == 1:
        return scalars.absolute(A.trace())
    radius = _from_powers(A)
    if A.exact:
        # Balls cannot show a tie, so the values that a tie is likely to be with are tried exactly.
        polynomial = A.raw.charpoly()
        for size in (ONE, max((abs(root) for root, _ in roots.rational_roots(polynomial)), default=ONE)):
            if size == 0 and polynomial == fmpq_poly([0, 1]) ** A.shape[0]:
                return ZERO
            if size > 0 and scalars.less(radius, size) is None:
                count = roots.count_roots(polynomial(fmpq_poly([0, size])))
                if count.on and count.inside + count.on == A.shape[0]:
                    return size
    return radius


def sharp_radius(A: Matrix) -> Scalar:
    """The spectral radius at any size, as tightly as is cheap. It is the largest of the irreducible blocks' own.

    A matrix in doubles is only diagonalised.
    """
    if isinstance(A, Rounded):
        return discs.spectral_radius(Extended.of(A))
    parts = discs.components(np.array([[not scalars.is_zero(entry) for entry in row] for row in A.rows]))
    return scalars.maximum(*(_of_irreducible(A if len(parts) == 1 else A.picked(part, part)) for part in parts))


def _of_irreducible(A: Matrix) -> Scalar:
    size = A.shape[0]
    if size == 1 or A.is_zero:
        return scalars.absolute(A.trace())
    if A.exact and size <= _MOST_EXACT:
        return _from_roots(A) if size <= _MOST_ISOLATED else spectral_radius(A)
    unit = arb(A.size)
    M, found = A * (1 / unit), scalars.hull(0, 1)
    methods = [lambda: discs.spectral_radius(Extended.of(M))]
    if size <= _MOST_IN_BALLS:
        methods += [lambda: _from_polynomial(M), lambda: _from_powers(M)]
    else:
        methods.append(lambda: discs.from_powers(Doubles.of(M)))
    # More than the least precision is only used when nine digits have not been enough.
    exhaustive = ctx.prec > 128 and size <= _MOST_ISOLATED
    for position, method in enumerate(methods):
        if position > 0 and size <= _MOST_IN_BALLS and M.radius > 2.0**-70 and scalars.radius(found) * 10**5 < found:
            break  # the radius of the entries is to blame, and the last methods magnify that more
        with suppress(Undecided), np.errstate(all="ignore"):
            found = discs.common_part(found, method())
        if discs.is_tight(found) and not exhaustive:
            break
    return scalars.multiply(unit, found)


def _from_polynomial(A: Matrix) -> Scalar:
    """By Graeffe's squaring of the roots of x^n + c_1 x^(n-1) + ... + c_n. Unlike powers, it loses nothing to a delay.

    The largest root is at least each (|c_k| / binomial(n, k))^(1/k), and at most twice the largest |c_k|^(1/k).
    """
    n, polynomial, low, high = A.shape[0], A.balls.charpoly(), arb(0), arb(A.size)
    for squarings in range(_MOST_GRAEFFE_STEPS):
        sizes = [(k, scalars.finite(polynomial[n - k]), arb(2) ** -squarings / k) for k in range(1, n + 1)]
        most = max(((c.abs_upper() ** root).upper() for _, c, root in sizes if not scalars.is_zero(c)), default=arb(0))
        least = [((c.abs_lower() / comb(n, k)) ** root).lower() for k, c, root in sizes if c > 0 or c < 0]
        low, high = max([low, *least]), min(high, (most * 2 ** arb(2) ** -squarings).upper())
        even, odd = (arb_poly(polynomial.coeffs()[start::2]) for start in (0, 1))
        polynomial = even * even - arb_poly([0, 1]) * odd * odd
    return scalars.hull(low, high)


def _from_roots(A: Matrix) -> Scalar:
    """For an exact matrix. It has the working precision, even at a defective eigenvalue."""
    sizes: list[Scalar] = []
    for factor, _ in A.raw.charpoly().factor()[1]:
        if factor.degree() == 1:
            sizes.append(abs(factor[0] / factor[1]))
        elif factor.degree() == 2 and factor[1] ** 2 < 4 * factor[0] * factor[2]:
            sizes.append(scalars.sqrt(factor[0] / factor[2]))
        else:
            size = scalars.maximum(*(abs(root) for root, _ in factor.complex_roots()))
            count = roots.count_roots(factor) if scalars.less(size, 1) is None else None
            sizes.append(ONE if count and count.on and count.inside + count.on == factor.degree() else size)
    return scalars.maximum(*sizes)


def _from_powers(A: Matrix) -> Scalar:
    """For every k, the k-th power of the radius lies between |tr A^k| / n and |A^k|."""
    low, high = ZERO, A.size
    for squarings in range(1, ctx.prec if A.shape[0] <= _MOST_ISOLATED else 44):  # the last leaves 12 digits
        A = A.squared
        if A.is_zero:
            return ZERO
        root = arb(2) ** -squarings
        high = min(high, (arb(A.size).log() * root).exp().upper())
        if not 2 * A.shape[0] * A.radius < A.size:  # the power is lost in its radius, as a nilpotent one is
            break
        if (mean := abs(A.trace()) / A.shape[0]) > 0:
            low = max(low, (mean.lower().log() * root).exp().lower())
    return scalars.hull(low, high)


def symmetric(S: Matrix) -> Matrix:
    """S itself, if it is symmetric. Balls cannot show that, so a formula's guard is removed where algebra shows it."""
    differences = entries.of(S - S.T)
    if any(difference > 0 for difference in differences):
        raise Undefined("a matrix that must be symmetric is not")
    if not all(scalars.is_zero(each) for i, each in enumerate(differences) if i % (S.shape[0] + 1)):
        raise Undecided("a matrix that must be symmetric could not be shown to be; write it as (S + S.T) / 2")
    return S


def semidefinite(S: Matrix) -> Matrix:
    """The symmetric S itself, if it is positive semidefinite."""
    scalars.require(scalars.at_most(0, spectrum.lambda_min(S)), "a matrix that must be semidefinite is not")
    return S


def definite(S: Matrix) -> Matrix:
    """The symmetric S itself, if it is positive definite."""
    scalars.require(scalars.less(0, spectrum.lambda_min(S)), "a matrix that must be definite is not")
    return S
