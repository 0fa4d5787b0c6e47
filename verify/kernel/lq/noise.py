"""The cost of noise over an interval, from piecewise polynomials above and below the Riccati equation's solution.

Time runs backwards here. If a symmetric U starts at V and dU/ds >= slope(U), then U >= V throughout, since their
difference obeys a Lyapunov equation with a semidefinite source. U interpolates the solution that has a little more
state cost, which leaves room for the error of interpolation. Stiffness does not limit the length of a piece.
"""

from dataclasses import replace
from functools import cache

from flint import arb, ctx, fmpq

from lemmalab.verify.kernel import entries, scalars
from lemmalab.verify.kernel.lq.segments import Flow, halvings
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.order import symmetrised
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided

_MOST_PIECES, _MOST_BITS = 1000, 160
_LEBESGUE = 5  # above 1 + (2 / π) log N, the constant of N Chebyshev nodes, for N up to 500


def noise_cost(flow: Flow, V: Matrix, W: Matrix, rate: Scalar, horizon: Scalar, bits: int) -> Scalar:
    """Encloses the integral of exp(-rate t) tr(P W) over [0, horizon], to about so many bits.

    P follows the flow and is V at the horizon. It must be known to exist throughout.
    """
    if flow.H.is_zero and V.is_zero:
        return ZERO
    low, high = (_integral(flow, V, rate, horizon, side, min(bits, _MOST_BITS)) for side in (-1, 1))
    # 0 <= X - low <= D gives |(X - low)_ij| <= sqrt(D_ii D_jj).
    widths = entries.column(arb(gap).abs_upper().sqrt() for gap in _diagonal(high - low))
    return W.inner(low + widths @ widths.T * scalars.around(0, ONE))


def _diagonal(V: Matrix) -> list[Scalar]:
    return [abs(V.raw[i, i]) for i in range(V.shape[0])]


def _integral(flow: Flow, V: Matrix, rate: Scalar, horizon: Scalar, side: int, bits: int) -> Matrix:
    """A matrix above (+1) or below (-1) the integral of exp(-rate t) P."""
    n, degree = V.shape[0], bits // 2
    coefficients = _interpolation(degree, ctx.prec)[0]
    part = ONE / 2 ** halvings(flow.generator.size * horizon / 16)  # the times are parts of the horizon
    floors = [flow.H.size * horizon * part + V.size / 2**20] * n  # each state has a room that suits its own size
    total, left, rooms = V * 0, ONE, [ZERO] * n
    for _ in range(_MOST_PIECES):
        wanted = [scalars.upper((a + b) * arb(2) ** -bits / horizon) for a, b in zip(_diagonal(V), floors, strict=True)]
        if not all(each / 1024 <= room <= each * 4 for each, room in zip(wanted, rooms, strict=True)):
            rooms = wanted  # each change excites the fast modes, so it is made rarely
        part = min(part, left)
        length, raised = horizon * part, replace(flow, H=flow.H + entries.diagonal(rooms) * side)
        segment, nodes = raised.over(length / degree)[0], [V]
        for _ in range(degree):
            nodes.append(symmetrised(segment.carry(nodes[-1])).midpoint())
        table = above(*(node.reshaped(1, n * n) for node in nodes))
        miss = _residual(raised, table, length, entries.diagonal(1 / scalars.sqrt(room) for room in rooms))
        if not miss <= 1:
            part /= 2
            if flow.around(V).generator.size * length < fmpq(1, 2**20):
                raise Undecided("the data are too wide for the quadrature of the noise")
            continue
        floors = [floor + size * part for floor, size in zip(floors, _diagonal(V), strict=True)]
        moments = [arb(rate * length).hypgeom_1f1(j + 1, j + 2) / (j + 1) for j in range(degree + 1)]
        weights = Matrix.of([moments]) @ coefficients * (length * scalars.exp(-rate * horizon * left))
        total, V, left = total + (weights @ table).reshaped(n, n), nodes[-1], left - part
        if left == ZERO:
            return total
        if miss * 2 ** (degree // 2) <= 1:
            part *= 2
    raise GaveUp(f"the cost of the noise needs more than {_MOST_PIECES} pieces of quadrature; shorten the horizon")


def _residual(flow: Flow, table: Matrix, length: Scalar, unit: Matrix) -> Scalar:
    """A bound on |unit (dU/ds - slope(U)) unit| over a piece, where the table's rows are the polynomial U's values.

    The residual has twice the degree of U, so its values at that many Chebyshev nodes and one more bound it.
    """
    n, (_, values, slopes) = flow.A.shape[0], _interpolation(table.shape[0] - 1, ctx.prec)
    U, change = (
        [Matrix.of([row]).reshaped(n, n) for row in each.rows]
        for each in (values @ table, slopes @ table * (1 / length))
    )
    return _LEBESGUE * max(
        arb((unit @ (dU - flow.slope(at)) @ unit).size).upper() for at, dU in zip(U, change, strict=True)
    )


@cache
def _interpolation(degree: int, bits: int) -> tuple[Matrix, Matrix, Matrix]:
    """From values at equal steps in [0, 1] to coefficients, and to values and slopes at the Chebyshev nodes."""
    powers, count = range(degree + 1), 2 * degree + 1
    with ctx.workprec(bits + 4 * degree):
        coefficients = Matrix.of([[fmpq(i, degree) ** j for j in powers] for i in powers]).inverse()
        nodes = [(1 + arb.cos_pi_fmpq(fmpq(2 * i + 1, 2 * count))) / 2 for i in range(count)]
        values = Matrix.of([[s**j for j in powers] for s in nodes])
        slopes = Matrix.of([[j * s ** (j - 1) for j in powers] for s in nodes])
        return coefficients, values @ coefficients, slopes @ coefficients
