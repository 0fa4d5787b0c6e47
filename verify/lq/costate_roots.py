"""The stationary costates of a game, or the reason why it has no equilibrium or several."""

from contextlib import suppress
from functools import partial

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import riccati, series
from lemmalab.verify.kernel.lq import costate_roots, existence
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.costate_roots import Pencil
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.roots import RootCount
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined
from lemmalab.verify.lq.feedback import UNSTABILISABLE
from lemmalab.verify.numerics import costates as proposals
from lemmalab.verify.numerics.riccati import separating_factors

_MOST_COUNTED_FIRST = 12  # roots


def enclosed(view: View, step: str, form: Costates, *, unique: bool, precise: bool = False) -> riccati.Dichotomy:
    """The solution with the roots of least modulus, from one solver. With `unique`, no other root may be stable."""
    propose = partial(proposals.least_root, form, proposals.in_balls if precise else proposals.in_floats)
    return view.checked(step, propose, partial(costate_roots.enclose, form, unique=unique))


def least_root(view: View, step: str, form: Costates, *, unique: bool) -> riccati.Dichotomy:
    """The same from any solver. Raises `Undefined` if there is no such solution because of where the roots lie."""
    view.instance.work += 100
    with suppress(Undecided):
        return enclosed(view, step, form, unique=unique)
    require_stabilisable(form)
    with suppress(Undecided):
        if cause := wrong_count(form, count(view, f"{step}/factors", Pencil.of(form)), unique=unique):
            raise Undefined(cause)
    try:
        return enclosed(view, f"{step}/precise", form, unique=unique, precise=True)
    except Undecided:
        raise Undecided(
            f"the {form.A.shape[0]} roots that settle fastest are not shown to give a stable path from every start, "
            "and to lie strictly apart from the rest, as they do not if they split a complex pair"
        ) from None


def require_stabilisable(form: Costates) -> None:
    """Raises `Undefined` if all controls together miss an unstable mode."""
    motion = Regulator(form.A, form.B, form.A * 0, form.B * 0, form.R * 0, form.timing.discount, form.timing.continuous)
    if motion.exact and not existence.is_stabilisable(motion):
        raise Undefined(UNSTABILISABLE)


def count_in_balls(view: View, step: str, pencil: Pencil) -> RootCount:
    """How many roots are stable, if none is near the boundary."""

    def propose() -> Matrix:

        return separating_factors(*pencil.damped)

    def check(candidate: Matrix) -> RootCount:
        """The candidate is the factors, beside a column that marks the rows of the stable subspace."""
        inside = sum(row[-1] == 1 for row in candidate.rows)
        return costate_roots.count_pencil_roots(*pencil.damped, candidate[:, :-1], inside)

    return view.checked(step, propose, check)


def count(view: View, step: str, pencil: Pencil) -> RootCount:
    """How many roots are stable, and how many on the boundary. A small exact pencil needs no solver."""
    if pencil.left.shape[0] > _MOST_COUNTED_FIRST or not pencil.exact:
        with suppress(Undecided):
            return count_in_balls(view, step, pencil)
    return pencil.count_exactly()


def wrong_count(form: Costates, found: RootCount, *, unique: bool) -> str | None:
    """Why there is no stable equilibrium from some start, or with `unique` not exactly one."""
    n, boundary = form.A.shape[0], "imaginary axis" if form.timing.continuous else "unit circle"
    tally = f"{found.inside} roots are stable and {found.on} lie on the {boundary}, where {n} and 0 are needed"
    if found.inside < n:
        return f"there is no stable equilibrium from almost any start: {tally}"
    if unique and (found.on or found.inside > n):
        return f"there are several equilibria, or none: {tally}"
    return None


def is_unique(form: Costates, root: riccati.Dichotomy) -> bool | None:
    """Whether all roots but those of the loop are strictly unstable; None if that cannot be told."""
    with suppress(Undecided):
        return series.is_stable(root.adjoint)
    with suppress(Undecided, GaveUp):
        return Pencil.of(form).count_exactly() == RootCount(form.A.shape[0], 0)
    return None
