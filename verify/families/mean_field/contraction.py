"""The least invariant ball of the map on F."""

from flint import arb, ctx

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import observed
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, provided
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided

_least_root = Symbol("least_root", "f_0", "least root of psi(f) = f in [0, 1), or None")
_H_norm = Symbol("H_norm", "", "the norm of H, as a quantity, so that it is not found again for each f")
_PSI = eq.FORMULAS[eq.psi].xreplace({fn.norm(eq.H_all): _H_norm})
_NO_BALL = "psi(f) > f on all of [0, 1), so the map on F has no invariant ball"


def _find_least_root(view: View) -> Scalar | None:
    """psi is increasing and convex, so the f with psi(f) <= f form an interval, and we want its left end.

    Newton's method from 0 stays to the left of it: each tangent lies below psi, so where a tangent is above the
    diagonal, psi is too. That proves the lower end, or that there is no root. One value psi(f) <= f proves the upper.
    """

    def excess(f: Scalar) -> tuple[Scalar, Scalar]:
        at = view.given({eq.radius: f})
        return at[_PSI] - f, at[eq.psi_slope] - 1

    low: Scalar = ZERO
    for _ in range(ctx.prec):
        value, slope = excess(low)
        if scalars.is_zero(value):
            return low
        height, descent = scalars.lower(value), scalars.upper(-slope)
        if not height > 0:
            break
        if height >= descent * (1 - low):
            return None
        low = scalars.lower(low + height / descent)
    width = scalars.upper(abs(value)) + arb(2) ** -ctx.prec
    while (high := scalars.upper(low + width)) < ONE:
        if excess(high)[0] <= 0:
            return scalars.hull(low, high)
        width *= 2
    raise Undecided("psi(f) comes too close to f to tell whether they meet")


QUANTITIES = (
    Quantity(_H_norm, fn.norm(eq.H_all)),
    Quantity(_least_root, _find_least_root),
    Quantity(eq.F_ball, provided(observed.has_ball, _least_root)),
    checked_by(observed.has_ball, lambda view: view[_least_root] is not None, _NO_BALL),
)
