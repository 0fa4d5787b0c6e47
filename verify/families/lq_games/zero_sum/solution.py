"""The game's solution, and its readings as H-infinity and as risk-sensitive control."""

from contextlib import suppress

from flint import fmpq

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import matrix_at, number, provided, scalar_at
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.trusted import attenuation
from lemmalab.verify.families.lq_games.trusted.attenuation import Root
from lemmalab.verify.families.lq_games.zero_sum import h_infinity
from lemmalab.verify.kernel import control, order, scalars, spectrum
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.lq.regulator import Stabilising
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar, Undecided, Undefined
from lemmalab.verify.lq import feedback

plant, root, saddle = map(tables.record, ("plant", "stabilizing root", "admissible root"))
BOUNDED_REAL = "an admissible root exists exactly if some stable gain has an H-infinity norm below gamma"
_INFINITE = "a semidefinite stabilizing root with V indefinite puts gamma below breakdown, where the value is infinite"


def level(view: View) -> fmpq:
    """gamma^2."""
    return view[model.gamma] ** 2


def _root(view: View) -> Stabilising:
    joint = view[plant].joint(level(view))

    def obstacle() -> str | None:
        return existence.rootless(joint) if existence.is_stabilisable(view[plant].control) else None

    return feedback.stable_root(view, "riccati", joint, obstacle)


def _saddle(view: View) -> Root:
    own = view[plant]
    if not existence.is_stabilisable(own.control):
        raise Undefined(existence.UNSTABILISABLE)
    try:
        try:
            return attenuation.admissible(own, view[root])
        except Undecided:
            h_infinity.refuse_by_frequency(own, level(view))
            if cause := attenuation.obstacle(own, level(view)):
                raise Undefined(cause) from None
            raise
    except Undefined as error:
        raise Undefined(f"gamma is not above the breakdown level: {error}") from None


def _solvable(view: View) -> Finding:
    """Whether gamma is admissible. If it is not, the reason gives the breakdown level."""
    found = view[claims.admissible]
    if found.holds or (star := view.aside(model.gamma_star)) is None:
        return found
    return Finding(False, f"{found.reason}; raise it above gamma_star = {scalars.rounded(star, 8, up=True)}")


def _gamma_star(view: View) -> Scalar:
    own, gamma = view[plant], view[model.gamma]
    if view[claims.admissible].holds:
        return h_infinity.breakdown(view, gamma)
    for power in range(8) if existence.is_stabilisable(own.control) else ():
        gamma *= fmpq(4) ** 2**power
        with suppress(NoValue):
            h_infinity.admissible(own, gamma * gamma)
            return h_infinity.breakdown(view, gamma)
    raise GaveUp("no admissible level was found")


def _positive_root(view: View) -> Finding:
    with suppress(Undecided):
        if view[claims.admissible].holds:
            return Finding(True)
    try:
        P = view[root].P
    except Undefined as error:
        return Finding(False, str(error))
    # P vanishes on the states that the cost never sees, so its sign is that of its part on the others.
    seen = control.reachable(view[plant].A.T, view[plant].Q)
    if seen is None or definite(P.picked(seen[1], seen[1])) or order.is_semidefinite(P):
        return Finding(True)
    scalars.require(scalars.less(spectrum.lambda_min(P), 0) or None, "that the root is semidefinite")
    return Finding(False, "the stabilizing root has a negative eigenvalue")


def _root_pull(view: View) -> Scalar:
    """The largest eigenvalue of D'PD at the stabilizing root. The value is finite only if gamma^2 is at least that."""
    pull = spectrum.lambda_max(view[plant].D.T @ view[root].P @ view[plant].D)
    if pull == level(view):
        raise GaveUp("gamma is exactly at the breakdown level, where the value may or may not be finite")
    return pull


def _risk_cost(view: View) -> Scalar:
    if view.data.continuous:
        return view[plant].D.inner(view[model.P] @ view[plant].D)
    V = view[plant].concavity(level(view), view[model.P]) * (1 / level(view))
    return -level(view) * scalars.log(V.raw.det())


QUANTITIES = (
    *map(matrix_at, (model.A, model.B, model.D, model.Q, model.R, model.x0)),
    number(model.n, lambda view: len(view.data.A)),
    number(model.m, lambda view: len(view.data.R)),
    number(model.q, lambda view: len(view.data.D[0])),
    scalar_at(model.gamma),
    Quantity(shared.infinite, lambda view: Finding(True)),
    Quantity(plant, lambda view: view.data.plant()),
    Quantity(root, _root, id="root"),
    Quantity(saddle, _saddle, cites=(BOUNDED_REAL,)),
    Quantity(claims.admissible, lambda view: findings.existence(view, saddle, "gamma is above the breakdown level")),
    Quantity(shared.solvable, _solvable),
    Quantity(model.P, lambda view: view[saddle].P),
    Quantity(model.K, lambda view: view[saddle].K),
    Quantity(model.L, lambda view: view[saddle].L),
    Quantity(model.cost, provided("x0", model.x0 @ (model.P @ model.x0))),
    Quantity(model.risk_cost, _risk_cost),
    Quantity(model.gamma_star, _gamma_star, id="breakdown-level"),
    Quantity(claims.positive_root, _positive_root),
    Quantity(claims.root_pull, _root_pull, cites=(_INFINITE,)),
    Quantity(
        claims.loop_norm,
        lambda view: h_infinity.norm(view, "peak", view[plant].under(view[model.K]), view[model.gamma]),
        id="loop-norm",
    ),
)
