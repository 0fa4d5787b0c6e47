"""Checks of the regulator's solution by policy iteration and a semidefinite program, and the other Riccati roots."""

from dataclasses import dataclass
from fractions import Fraction

from flint import arb, ctx

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import regulator as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by
from lemmalab.verify.families.lq_games import findings, programs, tables
from lemmalab.verify.families.lq_games.regulator.solution import problem
from lemmalab.verify.kernel import control, order, roots, scalars, series, square
from lemmalab.verify.kernel.definiteness import definite, excess
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undefined
from lemmalab.verify.lq.feedback import stabilising
from lemmalab.verify.numerics import doubling

start, values, least_root = map(tables.record, ("first gain", "values of the iterates", "least root"))
_MOST_ITERATIONS = 200
_DETECTABLE = "with semidefinite weights that see every unstable mode, the one semidefinite solution stabilizes"


def _start(view: View) -> Matrix:
    if view.data.K0 is not None:
        return tables.matrix(view.data.K0)

    def propose() -> Matrix:
        """Perturbs the optimal gain for unit weights, since that gain may already be the solution."""
        own = view[problem]
        K = doubling.stabilising_gain(own)
        nudged = ((K * (1 + arb(2) ** -halvings)).midpoint() for halvings in (3, 8))
        return next((each for each in nudged if series.is_stable(own.loop(each))), K)

    def check(candidate: Matrix) -> Matrix:
        K = candidate.midpoint()
        if K.shape != view[model.B].T.shape or not series.is_stable(view[problem].loop(K)):
            raise scalars.Undecided("no stabilizing gain was found to start from")
        return K

    return view.checked("gain", propose, check)


def _gap(view: View, value: Matrix) -> Scalar:
    P = view[model.P]
    return value.frobenius if P.is_zero else scalars.divide((value - P).frobenius, P.frobenius)


def _values(view: View) -> list[tuple[Matrix, Matrix]] | None:
    """The value matrices before and after each step of policy iteration, or None if an iterate does not stabilize.

    Each step is enclosed exactly, and starts from the midpoint of the last gain.
    """
    own, steps = view[problem], []
    before = own.value(view[start])
    for _ in range(_MOST_ITERATIONS):
        view.instance.work += 20
        K = own.gain(before)
        if not series.is_stable(own.loop(K)):
            return None
        steps.append((before, own.value(K)))
        if not _gap(view, steps[-1][1]) > arb("1e-13"):
            return steps
        if not series.is_stable(own.loop(K.midpoint())):
            raise scalars.Undecided("a rounded gain does not stabilize")
        before = own.value(K.midpoint())
    raise GaveUp(f"policy iteration has not converged after {_MOST_ITERATIONS} steps")


def _run(view: View) -> list[tuple[Matrix, Matrix]]:
    if view[values] is None:
        raise Undefined("an iterate has no value")
    return view[values]


def _steps_convex(view: View) -> bool:
    """Whether R + B'PB is positive definite at each iterate. The run has a value only if every gain stabilizes."""
    return all(definite(view[problem].stage(before)[0]) for before, _ in _run(view))


@dataclass(frozen=True)
class _Root:
    P: Matrix
    K: Matrix
    stabilises: bool


def _least_root(view: View) -> _Root:
    """The user's root if it does not stabilize, or else the minimal semidefinite root, from the observable part."""
    own = view[problem]
    if view.data.root is not None:
        P = tables.matrix(view.data.root)
        K = own.gain(P)
        if not ((own.backup(P, K) - P).is_zero and order.is_semidefinite(P)):
            raise GaveUp("the key root is not exactly a positive semidefinite solution; write it in fractions")
        poles = roots.count_discounted((own.A - own.B @ K).raw.charpoly(), own.discount)
        if poles.inside < P.shape[0]:
            return _Root(P, K, stabilises=False)
    if not (definite(own.R) and order.is_semidefinite(own.weights)):
        raise GaveUp("the roots are only listed for a semidefinite stage cost and a definite R; give one as `root`")
    shift = own.R.inverse() @ own.N.T
    A, Q, P = own.A - own.B @ shift, own.Q - own.N @ shift, own.Q * 0
    if seen := control.reachable(A.T, Q):
        C, at = seen
        B = C @ own.B
        part = Regulator((C @ A).picked(columns=at), B, Q.picked(at, at), B * 0, own.R, own.discount)
        P = C.T @ stabilising(view, "observable-part", part).P @ C
    return _Root(P, own.gain(P), control.is_stabilisable(A.T, Q, own.discount))


def _roots_stabilise(view: View) -> Finding:
    root = view[least_root]
    if root.stabilises:
        return Finding(True, "the cost sees every unstable mode")
    witness = {"P": findings.shown(root.P), "K": findings.shown(root.K)}
    return Finding(False, "a semidefinite solution leaves a pole on or outside the unit circle", witness)


def _sdp_error(view: View) -> Scalar:
    """The relative distance of tr P from max tr X under the Riccati inequality, by weak duality.

    Every feasible X is at most the value of a stabilizing gain K. And P - e Y is strictly feasible for a small e, if Y
    is the value of the stage cost x'x under K. The inequality is tested in the variables x and u + K x.
    """
    own, P, K = view[problem], view[model.P], view[model.K].midpoint()
    (n, m), size = own.B.shape, scalars.upper(P.size + own.weights.size * scalars.exact(Fraction(1, 1000)))
    if not own.stabilises(K):
        raise scalars.Undecided("a rounded gain does not stabilize")
    now = beside(Matrix.identity(n), Matrix.zeros(n, m))
    both = above(now, beside(-K, Matrix.identity(m)))
    ahead, Y = beside(own.A, own.B) @ both, series.dlyap(own.loop(K).T, Matrix.identity(n))

    def is_feasible(X: Matrix) -> bool | None:
        return definite(both.T @ own.weights @ both + ahead.T @ X @ ahead * own.discount - now.T @ X @ now)

    margins = (size * programs.GAP / Y.trace() / 2**bits for bits in (4, 24, ctx.prec // 3))
    X = next(filter(is_feasible, (order.symmetrised(P - Y * e).midpoint() for e in margins)), None)
    if X is None:
        raise scalars.Undecided("no point near P is shown to meet the Riccati inequality")
    return programs.distance(X.trace(), own.value(K).trace(), P.trace(), size)


QUANTITIES = (
    Quantity(start, _start, id="first-gain"),
    Quantity(values, _values),
    checked_by(
        claims.starts_stable, lambda view: series.is_stable(view[problem].loop(view[start])), "K0 does not stabilize"
    ),
    checked_by(claims.stays_stable, lambda view: view[values] is not None, "an iterate does not stabilize"),
    Quantity(claims.rise, lambda view: scalars.maximum(*(excess(new - old) for old, new in _run(view)))),
    Quantity(claims.fall, lambda view: scalars.maximum(*(excess(old - new) for old, new in _run(view)))),
    Quantity(
        claims.undershoot, lambda view: scalars.maximum(ZERO, *(excess(view[model.P] - V) for _, V in _run(view)))
    ),
    premises(claims.steps_convex, (claims.rise, claims.undershoot), _steps_convex),
    Quantity(claims.last_gap, lambda view: _gap(view, _run(view)[-1][1])),
    Quantity(least_root, _least_root, cites=(_DETECTABLE,), id="least-root"),
    Quantity(claims.roots_stabilise, _roots_stabilise),
    Quantity(claims.root_radius, lambda view: square.sharp_radius(view[problem].loop(view[least_root].K))),
    Quantity(shared.sdp_error, _sdp_error, floating=True),
)
