"""The semidefinite order: testing it, and enclosing recursions that preserve it.

The matrix that a ball stands for must be symmetric; the ball itself need not be.
"""

from collections.abc import Callable, Iterable, Iterator

from flint import arb, arb_mat, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix

_MOST_EXACT_BITS = 2**15  # of all entries together; past this, balls come first


def symmetrised(S: Matrix) -> Matrix:
    """(S + S') / 2."""
    return (S + S.T) * fmpq(1, 2)


def _is_short(S: Matrix) -> bool:
    return S.exact and sum(entry.height_bits() for entry in S.raw.entries()) <= _MOST_EXACT_BITS


def _end(S: Matrix, side: int) -> Matrix:
    """A point that is above (+1) or below (-1) every symmetric matrix in the balls.

    For any positive w, 2|x_i x_j| <= x_i^2 w_i / w_j + x_j^2 w_j / w_i. With w_i near sqrt(S_ii), units do not matter.
    """
    rows = symmetrised(Matrix(S.balls)).rows
    radii = [[scalars.finite(entry).rad() for entry in row] for row in rows]
    weights = [(abs(rows[i][i].mid()) + max(row)).sqrt().mid() for i, row in enumerate(radii)]
    points = [[entry.mid() for entry in row] for row in rows]
    for i, row in enumerate(radii):
        shift = sum((radius / weight for radius, weight in zip(row, weights, strict=True) if radius > 0), arb(0))
        moved = points[i][i] + side * shift * weights[i]
        points[i][i] = moved.upper() if side > 0 else moved.lower()
    return Matrix(arb_mat(points))


def below(S: Matrix) -> Matrix:
    """A symmetric point that is below the symmetric part of every matrix in the balls."""
    return _end(S, -1)


def _coefficients(S: Matrix) -> list[fmpq]:
    """Those of det(xI + S), lowest first, for S or a point below it. The roots are real, so the signs tell all."""
    return (-(S if S.exact else _end(S, -1).rational_midpoint()).raw).charpoly().coeffs()


def is_semidefinite(S: Matrix) -> bool:
    """True only if S is positive semidefinite. For an exact S, False means that it is not."""
    if S.exact and not _is_short(S) and is_semidefinite(Matrix(S.balls)):
        return True
    return all(coefficient >= 0 for coefficient in _coefficients(S))


def is_definite(S: Matrix) -> bool:
    """True only if S is positive definite. For an exact S, False means that it is not."""
    return all(coefficient > 0 for coefficient in _coefficients(S))


def monotone(start: Matrix, steps: Iterable[Callable[[Matrix], Matrix]]) -> Iterator[Matrix]:
    """Enclosures of the iterates after the start, for steps that take X <= Y to step(X) <= step(Y).

    They are exact while that is cheap. After that one point above and one below are iterated, so that the error grows
    as the recursion's own does, where balls would swell at every step.
    """
    low, high = (start, start) if start.exact else (_end(start, -1), _end(start, 1))
    for step in steps:
        images = [step(low)] * 2 if low is high else [step(low), step(high)]
        if low is high and _is_short(images[0]):
            low = high = images[0]
            yield low
            continue
        low, high = _end(images[0], -1), _end(images[1], 1)
        # 0 <= X - low <= G gives |(X - low - G / 2)_ij| <= sqrt(G_ii G_jj) / 2.
        widths = [abs(high.raw[i, i] - low.raw[i, i]).upper().sqrt() for i in range(low.shape[0])]
        yield (low + high) * fmpq(1, 2) + Matrix.of([[scalars.around(0, a * b / 2) for b in widths] for a in widths])
