"""The distance of a Riccati solution's value from that of a semidefinite program, which is known by two bounds."""

from flint import fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import GaveUp, Scalar

GAP = fmpq(5, 10**6)  # the most that the bounds may be apart, relative to the unit


def distance(lower: Scalar | None, upper: Scalar | None, claimed: Scalar, unit: Scalar) -> Scalar:
    """The distance, over `unit`, of `claimed` from a value between the bounds.

    A small distance needs both bounds. One bound alone can only show that the distance is large.
    """
    gap = unit * GAP
    if lower is not None and upper is not None and upper - lower < gap:
        return abs(scalars.hull(lower, upper) - claimed) / unit
    if lower is not None and lower - claimed > 2 * gap:
        return (lower - claimed) / unit
    if upper is not None and claimed - upper > 2 * gap:
        return (claimed - upper) / unit
    raise GaveUp("the semidefinite program was not solved accurately enough to compare; rescale the data")
