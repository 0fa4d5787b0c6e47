"""Turning what the kernel shows into facts, witnesses and rates."""

from typing import Any

import numpy as np

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.tables import record
from lemmalab.verify.kernel import scalars, square
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undefined

_MOST_ENCLOSED = 100  # rows of a matrix whose spectral radius is enclosed
_floating = record("floating point")
FLOATING = Quantity(_floating, lambda view: True, floating=True)


def in_floating_point(view: View) -> None:
    """Marks the quantity being computed as resting on floats or on a search."""
    view[_floating]


def existence(view: View, solution: Symbol, summary: str) -> Finding:
    """Whether a solution exists. Its rule raises `Undefined` only where it is certain that none does."""
    try:
        view[solution]
    except Undefined as error:
        return Finding(False, str(error))
    return Finding(True, summary)


def shown(matrix: Matrix) -> list[list[Any]]:
    """For a witness: the midpoints to 12 digits, and 0 for what cannot be told from it."""
    return [[f"{scalars.decimal(x).normalize():.12g}" if x > 0 or x < 0 else "0" for x in row] for row in matrix.rows]


def rate(view: View, matrix: Matrix) -> Scalar:
    """The spectral radius: enclosed, or in floating point if the matrix is large."""
    if matrix.shape[0] <= _MOST_ENCLOSED:
        return square.sharp_radius(matrix)
    in_floating_point(view)
    if not np.isfinite(matrix.floats).all():
        raise scalars.GaveUp("the matrix is past the range of floating point")
    return scalars.exact(float(np.abs(np.linalg.eigvals(matrix.floats)).max()))
