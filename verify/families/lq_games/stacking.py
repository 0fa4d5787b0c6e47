"""A finite horizon written out: each state as a linear function of the start and of all controls."""

from collections.abc import Sequence

from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal


def stacked(A: Matrix, B: Matrix, x0: Matrix, horizon: int) -> tuple[Matrix, Matrix]:
    """(free, forced): the states x_0, ..., x_T one above the other are free + forced (u_0, ..., u_(T-1))."""
    free, responses, zero = [x0], [B], B * 0
    for _ in range(horizon):
        free.append(shortened(A @ free[-1]))
        responses.append(shortened(A @ responses[-1]))
    rows = (beside(*(responses[t - 1 - s] if s < t else zero for s in range(horizon))) for t in range(horizon + 1))
    return above(*free), above(*rows)


def blockwise(blocks: Sequence[Matrix], X: Matrix) -> Matrix:
    """The block diagonal matrix of the blocks, times X."""
    width = blocks[0].shape[1]
    return above(*(block @ X[t * width : (t + 1) * width, :] for t, block in enumerate(blocks)))


def repeated(block: Matrix, count: int) -> Matrix:
    """The block diagonal matrix of so many copies."""
    return diagonal(*[block] * count)
