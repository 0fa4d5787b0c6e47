"""The equilibrium by the direct method, or the reason why there is none or several. No contraction is assumed.

The means Z and their costate q obey Z+ = A Z - G q+ and q = M Z - b + A'q+. Every initial mean has exactly one bounded
equilibrium, all with one limit, if and only if the pencil of this system has no root on the unit circle and n inside,
and its stable subspace is the graph of some q = Pi Z.
"""

from typing import Any

from flint import ctx

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.equilibrium import A_all, G_all, M, b_all
from lemmalab.theory.families.mean_field.model import A, B, l
from lemmalab.theory.families.mean_field.observed import unique_equilibrium
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import require
from lemmalab.verify.families.mean_field.data import every_population
from lemmalab.verify.families.mean_field.trusted.null_space import null_vectors
from lemmalab.verify.kernel import control, rationals, riccati, roots
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import costate_form
from lemmalab.verify.kernel.lq.costate_roots import Pencil
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided
from lemmalab.verify.lq import costate_roots

_dichotomy = Symbol("dichotomy", r"\Pi", "the stable solution of the nonsymmetric Riccati equation")
_CITES = ("the root condition for a unique equilibrium",)


def _form(view: View) -> costate_form.Costates:
    return costate_form.reduced(view[A_all], view[G_all], view[M])


def _enclose(view: View) -> riccati.Dichotomy:
    return costate_roots.enclosed(view, "riccati", _form(view), unique=True, precise=ctx.prec > 256)


def _without_one_steady_state(view: View, steady: Matrix) -> Finding | None:
    """A steady state solves `steady` (Z, q) = (0, b). The time average of a bounded equilibrium would be one."""
    n, b = view[b_all].shape[0], view[b_all]
    for w in null_vectors(steady.T):
        if not (w[n:, :].T @ b).is_zero:
            reason = "there is no equilibrium: the steady-state equations are inconsistent"
            return Finding(False, reason, {"equilibria": "none", "left_null_vector": rationals.to_json(w.T)[0]})
    for v in null_vectors(steady):
        reason = "there are several equilibria: any multiple of a direction can be added to a steady one"
        return Finding(False, reason, {"equilibria": "several", "steady_direction": rationals.to_json(v[:n, :].T)[0]})
    return None


def _obstacle(view: View) -> Finding | None:
    """Why there is not exactly one equilibrium; None if the root count says nothing against it."""
    witness: dict[str, Any]
    stabilisable = every_population(
        view, lambda each: control.is_stabilisable(each[A], each[B]), "the input cannot move an unstable mode"
    )
    if not stabilisable.holds:
        # A mode on the circle stays bounded, and then each initial mean has a limit, or an orbit, of its own.
        modes = [control.unreachable_modes(each[A], each[B]) for each in view.each(l)]
        grows = any((count := roots.count_roots(each)).inside + count.on < each.degree() for each in modes)
        what = (
            "no equilibrium from almost any initial mean"
            if grows
            else "no one equilibrium that all initial means tend to"
        )
        witness = {"equilibria": "none" if grows else "none or several", "unstabilisable": stabilisable.reason}
        return Finding(False, f"there is {what}: {stabilisable.reason}", witness)
    pencil, n, witness = Pencil.of(_form(view)), view[A_all].shape[0], {}
    try:
        count = costate_roots.count_in_balls(view, "factors", pencil)
    except Undecided:
        if pencil.exact and (finding := _without_one_steady_state(view, pencil.at_rest)):
            return finding
        count, witness = pencil.count_exactly(), {"polynomial": list(map(str, pencil.polynomial.coeffs()))}
    witness |= {"roots_inside": count.inside, "roots_on_circle": count.on, "roots_needed": n}
    tally = f"{count.inside} roots lie inside the unit circle and {count.on} on it, where {n} and 0 are needed"
    if count.on:
        reason = f"there are several equilibria: {tally}, so some oscillate for ever beside the steady one"
    elif count.inside > n:
        reason = f"there are several equilibria from one initial mean: {tally}"
    elif count.inside < n:
        reason = f"there is no equilibrium from almost any initial mean, though a steady one exists: {tally}"
    else:
        return None
    return Finding(False, reason, {"equilibria": "several" if count.on or count.inside > n else "none", **witness})


def _existence(view: View) -> Finding:
    try:
        n = view[_dichotomy].F.shape[0]
    except Undecided as doubt:
        if finding := _obstacle(view):
            return finding
        raise Undecided(
            f"the root count is right, but the stable subspace could not be shown to be a graph: {doubt}"
        ) from None
    return Finding(
        True, f"there is exactly one equilibrium: {n} of {2 * n} roots lie inside the unit circle, none on it"
    )


def _solution(view: View) -> riccati.Dichotomy:
    require(view, unique_equilibrium)
    return view[_dichotomy]


def _fixed_point(slope: Matrix, constant: Matrix) -> Matrix:
    return (Matrix.identity(slope.shape[0]) - slope).inverse() @ constant


def _drift(view: View) -> Matrix:
    """With q = Pi Z - s, the constant part solves s = b + adjoint s, and C = reach s."""
    solution = _solution(view)
    return solution.reach @ _fixed_point(solution.adjoint, view[b_all])


QUANTITIES = (
    Quantity(_dichotomy, _enclose, id="dichotomy"),
    Quantity(unique_equilibrium, _existence, cites=_CITES, id="existence"),
    Quantity(eq.F, lambda view: _solution(view).F),
    Quantity(eq.C, _drift),
    Quantity(eq.mean_limit, lambda view: _fixed_point(view[eq.F], view[eq.C])),
    Quantity(eq.Y_all, lambda view: -_solution(view).Pi + view[eq.P_all]),
    Quantity(eq.Y, lambda view: view[eq.Y_all][view.data.block(view.member(l)), :]),
)
