"""Lemke's method in rational arithmetic: exact solutions of linear and convex quadratic programs and monotone games."""

from dataclasses import dataclass

from flint import fmpq, fmpq_mat

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp

_MOST_UPDATES = 3 * 10**8  # of an entry of the tableau


@dataclass(frozen=True)
class Complementary:
    """If `solved`, z >= 0 and M z + q >= 0 are orthogonal. If not, z >= 0, M'z <= 0 and q'z < 0, so nothing is."""

    solved: bool
    z: Matrix


def lemke(M: Matrix, q: Matrix) -> Complementary:
    """For M + M' semidefinite. Ties are broken lexicographically, so no basis comes twice."""
    n, sides = q.shape[0], q.raw.entries()
    if all(side >= 0 for side in sides):
        return Complementary(True, Matrix.zeros(n))
    # The columns are q, w, z and the artificial variable, in w - M z - artificial = q.
    artificial, basis = 2 * n + 1, list(range(1, n + 1))
    tableau = fmpq_mat(
        [
            [side, *(int(i == j) for j in range(n)), *row, -1]
            for i, (side, row) in enumerate(zip(sides, (-M).rows, strict=True))
        ]
    )
    entering, row = artificial, min(range(n), key=lambda i: (sides[i], -i))
    for _ in range(_MOST_UPDATES // (2 * n * n)):
        column = fmpq_mat(n, 1, [tableau[i, entering] for i in range(n)])
        line = fmpq_mat(1, artificial + 1, [tableau[row, j] for j in range(artificial + 1)]) / column[row, 0]
        column[row, 0] -= 1
        tableau -= column * line
        leaving, basis[row] = basis[row], entering
        if leaving == artificial:
            return Complementary(True, _z(n, {basis[i]: tableau[i, 0] for i in range(n)}))
        entering = leaving + n if leaving <= n else leaving - n
        rows = [i for i in range(n) if tableau[i, entering] > 0]
        if not rows:
            return Complementary(
                False, _z(n, {entering: fmpq(1), **{basis[i]: -tableau[i, entering] for i in range(n)}})
            )
        for j in range(n + 1):
            ratios = [tableau[i, j] / tableau[i, entering] for i in rows]
            least = min(ratios)
            rows = [i for i, ratio in zip(rows, ratios, strict=True) if ratio == least]
            rows = [i for i in rows if basis[i] == artificial] or rows
            if len(rows) == 1:
                break
        row = rows[0]
    raise GaveUp("exact pivoting passed its limit on work")


def _z(n: int, values: dict[int, fmpq]) -> Matrix:
    return Matrix(fmpq_mat(n, 1, [values.get(n + 1 + i, 0) for i in range(n)]))
