"""Lemke's method in rational arithmetic: exact solutions of linear and convex quadratic programs and monotone games."""

from dataclasses import dataclass

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import GaveUp

_MOST_WORK = 10**9  # words of 64 bits, in all the tableaus together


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
    # In w - M z - artificial = q, the variables are numbered w, z, artificial from 1. Column 0 of the tableau has q,
    # and the rest the variables outside the basis. Its entries are whole, over one denominator, so no gcd is needed.
    artificial, basis, outside = 2 * n + 1, list(range(1, n + 1)), [0, *range(n + 1, 2 * n + 2)]
    whole = beside(q, -M).raw.numer_denom()[0]
    tableau, denominator = fmpz_mat([[*row, -1] for row in whole.tolist()]), fmpz(1)
    entering, row, work = artificial, min(range(n), key=lambda i: (sides[i], -i)), 0

    def column_of(variable: int) -> list[fmpz]:
        if variable in basis:
            return [denominator * (each == variable) for each in basis]
        place = outside.index(variable)
        return [tableau[i, place] for i in range(n)]

    column = column_of(entering)
    while work < _MOST_WORK:
        place, line, pivot = outside.index(entering), [tableau[row, j] for j in range(n + 2)], column[row]
        # The changes to these two give the pivot's own row and column their new entries.
        line[place], column[row] = pivot + denominator, pivot - denominator
        tableau = tableau * pivot - fmpz_mat(n, 1, column) * fmpz_mat(1, n + 2, line)
        tableau, denominator = tableau / (denominator if pivot > 0 else -denominator), abs(pivot)
        work += n * n * (1 + denominator.bit_length() // 64)
        leaving = outside[place] = basis[row]
        basis[row] = entering
        if leaving == artificial:
            return Complementary(True, _z(n, dict(zip(basis, column_of(0), strict=True))) * fmpq(1, denominator))
        entering = leaving + n if leaving <= n else leaving - n
        column = column_of(entering)
        if not (rows := [i for i in range(n) if column[i] > 0]):
            ray = {entering: denominator, **{basis[i]: -column[i] for i in range(n)}}
            return Complementary(False, _z(n, ray) * fmpq(1, denominator))
        for variable in range(n + 1):
            tops = column_of(variable)
            ratios = [fmpq(tops[i], column[i]) for i in rows]
            least = min(ratios)
            rows = [i for i, ratio in zip(rows, ratios, strict=True) if ratio == least]
            rows = [i for i in rows if basis[i] == artificial] or rows
            if len(rows) == 1:
                break
        row = rows[0]
    raise GaveUp("exact pivoting passed its limit on work")


def _z(n: int, values: dict[int, fmpz]) -> Matrix:
    return Matrix(fmpq_mat(n, 1, [values.get(n + 1 + i, 0) for i in range(n)]))
