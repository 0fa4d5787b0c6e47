"""Linear systems in continuous time. Their equations are solved as the discrete ones that a Cayley transform gives."""

from contextlib import suppress

import numpy as np
from flint import arb, fmpq, fmpq_poly

from lemmalab.verify.kernel import entries, scalars, series, spectrum, square
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undefined

_MOST_ISOLATED = 20  # rows, up to which the roots of the characteristic polynomial are isolated
_MOST_EIGENVALUES = 16  # rows, above which norms stand in for the extreme eigenvalues
_LONGEST_SHIFT = 2**14  # bits


def scale_above(size: Scalar) -> fmpq:
    """A power of two that is more than twice the size, or 1 if that is zero."""
    if scalars.is_zero(size):
        return ONE
    mantissa, exponent = arb(scalars.finite(size)).abs_upper().man_exp()
    if abs(exponent) > _LONGEST_SHIFT:
        raise GaveUp("a matrix is too large or too small to be scaled")
    return fmpq(2) ** int(exponent + mantissa.bit_length() + 1)


def expm(A: Matrix) -> Matrix:
    """The matrix exponential."""
    if A.is_zero:
        return Matrix.identity(A.shape[0])
    return entries.column(A.balls.exp().entries()).reshaped(*A.shape)


@checker
def logm(S: Matrix) -> Matrix:
    """The logarithm of a definite matrix.

    For any symmetric L, |log S - L| is at most |S - exp L| over the least eigenvalue of S and exp L (Frobenius norms).
    """
    if S.shape[0] == 1 or (S.exact and S.raw == spectrum.diagonal_part(S).raw):
        return entries.diagonal(scalars.log(S.raw[i, i]) for i in range(S.shape[0]))
    V = spectrum.approximate_eigenvectors(S)
    rotated = (V.T @ S @ V).midpoint()
    L = (V @ entries.diagonal(abs(rotated.raw[i, i]).log() for i in range(S.shape[0])) @ V.T).rational_midpoint()
    L = (L + L.T) * fmpq(1, 2)
    error = (S - expm(L)).size
    least = spectrum.lambda_min(S) - error
    scalars.require(bool(least > 0) or None, "the logarithm of a matrix that is not definite")
    return L.widened(error / least)


def spectral_abscissa(A: Matrix) -> Scalar:
    """The largest real part of an eigenvalue, which is the logarithm of the spectral radius of exp A."""
    if A.shape[0] == 1:
        return A.trace()
    if A.exact and A.shape[0] <= _MOST_ISOLATED:
        return scalars.maximum(*(_rightmost(factor) for factor, _ in A.raw.charpoly().factor()[1]))
    scale = scale_above(A.size)
    return scale * scalars.log(square.spectral_radius(expm(A * (1 / scale))))


def _rightmost(factor: fmpq_poly) -> Scalar:
    """The largest real part of a root of an irreducible polynomial. It is exact if all roots have the same one."""
    degree = factor.degree()
    mean = -factor[degree - 1] / (degree * factor[degree])
    centred = factor(fmpq_poly([mean, 1])).coeffs()
    if degree == 1:
        return mean
    if all(coefficient == ZERO for coefficient in centred[1::2]):
        squares = fmpq_poly(centred[::2]).complex_roots()
        if all(root.imag == 0 and root.real < 0 for root, _ in squares):
            return mean
    return scalars.maximum(*(root.real for root, _ in factor.complex_roots()))


def central_rate(A: Array) -> float:
    """A shift at which the Cayley transform of a Hurwitz matrix contracts quickly: the geometric mean of its extreme
    rates. It is set a little off, so that it is no eigenvalue of data in round numbers."""
    with np.errstate(all="ignore"):
        rates = None
        if len(A) > _MOST_EIGENVALUES:
            with suppress(np.linalg.LinAlgError):
                rates = np.array([np.linalg.norm(A), 1 / np.linalg.norm(np.linalg.inv(A))])
        if rates is None:
            rates = np.abs(np.linalg.eigvals(A)) if np.isfinite(A).all() else np.ones(1)
        rate = float(np.sqrt(rates.max()) * np.sqrt(max(rates.min(), rates.max() * 1e-32)))
    return 1.0173 * (rate if 0 < rate < 1e300 else 1)


@checker
def central_shift(A: Matrix) -> fmpq:
    """The same shift, exactly. Any positive one is valid."""
    return scalars.exact(central_rate(A.floats))


def cayley(A: Matrix, shift: fmpq | None = None) -> tuple[fmpq, Matrix, Matrix]:
    """A g > 0, M = (g - A)^-1, and M (g + A), which is stable exactly if A is Hurwitz. By default M always exists."""
    shift, one = scale_above(A.size) if shift is None else shift, A.alike(Matrix.identity(A.shape[0]))
    M = (one * shift - A).inverse()
    return shift, M, M * (2 * shift) - one


def lyap(A: Matrix, Q: Matrix) -> Matrix:
    """Encloses the X with A X + X A' + Q = 0, for Hurwitz A."""
    shift, M, discrete = cayley(A)
    if not series.is_stable(discrete):
        raise Undefined("a Lyapunov equation whose matrix is not Hurwitz")
    return series.stein(discrete, M @ Q @ M.T * (2 * shift), discrete.T)


def discrete_riccati(A: Matrix, G: Matrix, Q: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """(F, H, M) such that a root of X = M + F'X (I + H X)^-1 F is one of Q + A'X + X A - X G X = 0.

    Its symplectic pencil is the Cayley transform of the Hamiltonian matrix, so one loop is stable if the other is.
    """
    one = A.alike(Matrix.identity(A.shape[0]))
    shifted = A - one * (shift := central_shift(A))
    inverse = shifted.inverse()
    moved = inverse @ G
    W = (shifted.T + Q @ moved).inverse() * (2 * shift)
    return one + W.T, moved @ W, W @ Q @ inverse
