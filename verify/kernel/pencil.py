"""The characteristic polynomial of a matrix pencil."""

from flint import fmpq, fmpq_poly

from lemmalab.verify.kernel.matrix import Matrix


def pencil_polynomial(left: Matrix, right: Matrix) -> fmpq_poly:
    """det(x right - left), for exact matrices, by Newton interpolation at whole numbers."""
    polynomial, basis = fmpq_poly([]), fmpq_poly([1])
    for x in map(fmpq, range(left.shape[0] + 1)):
        polynomial += basis * ((right * x - left).raw.det() - polynomial(x)) / basis(x)
        basis *= fmpq_poly([-x, 1])
    return polynomial
