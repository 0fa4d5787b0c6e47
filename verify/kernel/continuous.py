"""Linear systems in continuous time. Their equations are solved as the discrete ones that a Cayley transform gives."""

from flint import arb, fmpq, fmpq_poly

from lemmalab.verify.kernel import entries, scalars, series, spectrum, square
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undefined

_MOST_ISOLATED = 20  # rows, up to which the roots of the characteristic polynomial are isolated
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


def cayley(A: Matrix) -> tuple[fmpq, Matrix, Matrix]:
    """A g > 0, M = (g - A)^-1, and M (g + A), which is stable exactly if A is Hurwitz."""
    shift, one = scale_above(A.size), Matrix.identity(A.shape[0])
    M = (one * shift - A).inverse()
    return shift, M, M * (2 * shift) - one


def lyap(A: Matrix, Q: Matrix) -> Matrix:
    """Encloses the X with A X + X A' + Q = 0, for Hurwitz A."""
    shift, M, discrete = cayley(A)
    if not series.is_stable(discrete):
        raise Undefined("a Lyapunov equation whose matrix is not Hurwitz")
    return series.stein(discrete, M @ Q @ M.T * (2 * shift), discrete.T)


def discretised(A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """The data of a discrete Riccati equation with the same stabilising solution, which exists for both or neither.

    Its symplectic pencil is the Cayley transform of the Hamiltonian matrix.
    """
    one, G = Matrix.identity(A.shape[0]), B @ R.inverse() @ B.T
    shift = scale_above(A.size + scalars.root_of_nonnegative(G.size * Q.size))
    M = (A - one * shift).inverse()
    W, moved = (A.T - one * shift + Q @ M @ G).inverse() * (2 * shift), M @ B
    return one + W.T, moved, W @ Q @ M, (R + moved.T @ Q @ moved) * (1 / (2 * shift))
