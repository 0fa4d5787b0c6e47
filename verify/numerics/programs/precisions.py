"""The linear algebra of the interior-point method, in double precision and in long floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat
from scipy.linalg import lapack

from lemmalab.verify.kernel.conic import Cone, Congruence, Map
from lemmalab.verify.kernel.flat import spreading
from lemmalab.verify.kernel.matrix import Matrix


class Doubles:
    """Matrices are numpy arrays."""

    bits = 53
    cost = 0.03  # of one multiplication, in the units of a budget
    headrooms: tuple[int, ...] = (10,)  # the start must be larger than the solution, or the steps stall
    shift = 1e-16
    patience = 3  # short steps in a row
    passes = 3  # over each linear system
    number: Callable[[float], Any] = float

    def of(self, matrix: Matrix) -> Any:
        return matrix.floats

    def exact(self, matrix: Any) -> Matrix:
        return Matrix.point(matrix).rational_midpoint()

    def table(self, term: Map, variable: Cone) -> Any:
        """The term's entries, from the variable's coordinates."""
        whole = term.sign * np.kron(*[term.factor.floats] * 2) if isinstance(term, Congruence) else term.table.floats
        return whole @ spreading(variable).floats if variable.kind == "semidefinite" else whole

    def identity(self, size: int, factor: Any = 1.0) -> Any:
        return np.eye(size) * float(factor)

    def reshaped(self, matrix: Any, rows: int, columns: int) -> Any:
        return matrix.reshape(rows, columns)

    def rounded(self, matrix: Any) -> Any:
        return matrix

    def kronecker(self, left: Any, right: Any) -> Any:
        return (left[:, None, :, None] * right[None, :, None, :]).reshape(len(left) ** 2, -1)

    def solver(self, matrix: Any) -> Callable[[Any], Any]:
        """Raises `ZeroDivisionError` if the matrix is singular."""
        factors, pivots, singular = lapack.dgetrf(matrix)
        if singular or not np.isfinite(factors).all():
            raise ZeroDivisionError
        return lambda sides: lapack.dgetrs(factors, pivots, sides)[0]

    def is_definite(self, matrix: Any) -> bool:
        return not lapack.dpotrf(matrix)[1]


class Long(Doubles):
    """Balls serve as long floats: their radii are thrown away."""

    bits = 384
    cost = 0.2
    headrooms = (10**4, 10**20)
    shift = 2.0**-192
    patience = 10
    passes = 1
    number = arb

    def of(self, matrix: Matrix) -> Matrix:
        return matrix.midpoint()

    rounded = of

    def exact(self, matrix: Matrix) -> Matrix:
        return matrix.rational_midpoint()

    def table(self, term: Map, variable: Cone) -> Matrix:
        return (term.table @ spreading(variable)).midpoint()

    def identity(self, size: int, factor: Any = 1.0) -> Matrix:
        return (Matrix.identity(size) * arb(factor)).midpoint()

    def reshaped(self, matrix: Matrix, rows: int, columns: int) -> Matrix:
        return matrix.reshaped(rows, columns)

    def kronecker(self, left: Matrix, right: Matrix) -> Matrix:
        return Matrix(arb_mat([[a * b for a in upper for b in lower] for upper in left.rows for lower in right.rows]))

    def solver(self, matrix: Matrix) -> Callable[[Any], Any]:
        inverse = Matrix(matrix.balls.mid().solve(Matrix.identity(matrix.shape[0]).balls, algorithm="approx"))
        return lambda sides: (inverse @ sides).midpoint()

    def is_definite(self, matrix: Matrix) -> bool:
        rows = matrix.balls.mid().tolist()
        for k, pivot in enumerate(rows):
            if not pivot[k] > 0:
                return False
            for i in range(k + 1, len(rows)):
                factor = pivot[i] / pivot[k]
                rows[i][i:] = [(a - factor * b).mid() for a, b in zip(rows[i][i:], pivot[i:], strict=True)]
        return True
