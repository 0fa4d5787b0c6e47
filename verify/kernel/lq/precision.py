"""Long computations in ball arithmetic, which lose digits at every step and so need extra precision."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from flint import arb, ctx

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undecided

T = TypeVar("T")
_MOST_WORK = 4 * 10**8  # multiplications at 128 bits
_MOST_BITS = 2**15
_MOST_EXACT_BITS = 6000  # of an entry, times the rows


def shortened(matrix: Matrix) -> Matrix:
    """The matrix itself while exact arithmetic with it is cheap, and else its balls."""
    long = matrix.exact and max(x.height_bits() for x in matrix.raw.entries()) * matrix.shape[0] > _MOST_EXACT_BITS
    return Matrix(matrix.balls) if long else matrix


def sharpened(compute: Callable[[], T], parts: Callable[[T], Iterable[Matrix]], work: int) -> T:
    """Runs a computation at rising precision, until its enclosures are as narrow as the working precision.

    `compute` must build its matrices afresh, since a matrix keeps the balls that it was first rounded to. `work` is
    roughly its number of multiplications.
    """
    small, bits, doubt = arb(2) ** -ctx.prec, 2 * ctx.prec + 64, "there is too much to compute"
    while bits <= _MOST_BITS and work * (bits / 320) ** 1.5 <= _MOST_WORK:
        with ctx.workprec(bits):
            try:
                result = compute()
                if all(part.radius <= small * (part.size + small) for part in parts(result)):
                    return result
                doubt = "the enclosures stay too wide"
            except Undecided as error:
                doubt = str(error)
        bits *= 3
    raise GaveUp(f"{doubt}, within the limit on work; shorten the horizon")
