"""The cost of an affine policy against affine means, from the dynamics and the stage cost, in balls.

The extended state is (z, Z). Its covariance is worked out by blocks, because the means' own block does not depend on
the policy and is shared by all populations. A view must be at one population.
"""

from dataclasses import dataclass
from functools import cached_property

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Identity, Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.model import CU, CZ, A, B, CZ_row, Q, W, beta, k, l, m, n, omega
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars, series, spectrum
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import Scalar

_MOST_DENSE_ROWS = 40
_simulator_noise = Symbol("simulator_noise", r"\Sigma_\omega", "covariance of the simulator's noise", (n, n))
_MEANS_COVARIANCE = {
    F: Symbol(f"covariance_{F.name}", r"\Sigma_Z", "stationary covariance of the means", (n, n))
    for F in (inner.F_faced, inner.F_held)
}
_MEANS_NORM = {F: Symbol(f"norm_{covariance.name}", "", "its norm") for F, covariance in _MEANS_COVARIANCE.items()}
_drift_to_limit = Symbol("settling", "(I - F)^{-1}", "map from the drift to the limit of the means", (n, n))
_limit = Symbol("limit_faced", "", "limit of the means while an offset is learnt", (n,))
# The parts of a run's costs that stay the same from round to round.
_start_covariance = Symbol("start_covariance", "", "covariance of z if the initial gain ignores Z", (m, m), [l])
_zero_cost = Symbol("zero_cost", "", "stage cost at zero state, input and means", indices=[l])
_held_cost = Symbol("held_cost", "", "J1 of the gain that is held", indices=[l])
_held_response = Symbol("held_response", "", "U and u of the best offset U Z + u for that gain", indices=[l])


def stage_cost(view: View, z: Matrix, u: Matrix, Z: Matrix) -> Scalar:
    """The cost of one step at state z, input u and means Z."""
    total = _quadratic(z, view[Q]) + _quadratic(u, view[CU])
    for other in view.each(k):
        total += _quadratic(z - Z[view.data.block(other.member(k)), :] - other[beta], other[CZ])
    return total


def _quadratic(x: Matrix, weight: Matrix) -> Scalar:
    return scalars.signed_like((x.T @ weight @ x).trace())


def _split(view: View, gain: Matrix) -> tuple[Matrix, Matrix]:
    """The gains on z and on Z."""
    states = view[A].shape[0]
    return gain[:, :states], gain[:, states:]


def _stable(closed: Matrix) -> Matrix:
    if not series.is_stable(closed):
        raise scalars.Undefined("the gain is not stabilising")
    return closed


@dataclass(frozen=True)
class Loop:
    """An agent who plays u = -K (z, Z) - offset against means with the dynamics that the symbol `F` stands for.

    What is known already may be given: `closed` is A - B K_z, and `zz` is the covariance of z if K ignores Z.
    """

    view: View
    K: Matrix
    F: Symbol
    closed: Matrix | None = None
    zz: Matrix | None = None

    @cached_property
    def _parts(self) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """The gains on z and on Z, and the matrices of z+ = closed z + push Z."""
        own, tracking = _split(self.view, self.K)
        return own, tracking, self.closed or self.view[A] - self.view[B] @ own, -self.view[B] @ tracking

    @cached_property
    def covariance(self) -> tuple[Matrix, Matrix, Matrix]:
        """The blocks zz, zZ and ZZ of the stationary covariance. Undefined unless the loop is stable."""
        (_, _, closed, push), F, means = self._parts, self.view[self.F], self.view[_MEANS_COVARIANCE[self.F]]
        if self.zz is not None:
            return self.zz, push, means  # push is zero, as the block zZ is
        pushed = push @ means
        cross = series.stein(_stable(closed), pushed @ F.T, F.T)
        mixed = closed @ cross @ push.T
        return series.stein(closed, self.view[W] + mixed + mixed.T + pushed @ push.T, closed.T), cross, means

    def times_covariance(self, gain: Matrix) -> Matrix:
        """A matrix of the gain's shape, times the covariance."""
        (own, tracking), (zz, cross, means) = _split(self.view, gain), self.covariance
        return beside(own @ zz + tracking @ cross.T, own @ cross + tracking @ means)

    def covariance_norm(self) -> Scalar:
        """The covariance's norm. For a large one, it is bracketed by the norms of the blocks."""
        zz, cross, means = self.covariance
        if not cross.is_zero and sum(cross.shape) <= _MOST_DENSE_ROWS:
            return spectrum.lambda_max(above(beside(zz, cross), beside(cross.T, means)))
        a, d = spectrum.lambda_max(zz), self.view[_MEANS_NORM[self.F]]
        least = scalars.maximum(a, d)
        if cross.is_zero:
            return least
        return scalars.hull(least, spectrum.lambda_max(Matrix.of([[a, cross.size], [cross.size, d]])))

    def linear_cost(self) -> Scalar:
        """J1: the part of the cost that the noise causes."""
        view, (zz, cross, means) = self.view, self.covariance
        total = (view[Q] @ zz).trace() + (view[CU] @ self.times_covariance(self.K) @ self.K.T).trace()
        for other in view.each(k):
            block = view.data.block(other.member(k))
            total += (other[CZ] @ (zz - cross[:, block] * 2 + means[block, block])).trace()
        return total

    def gradient(self) -> Matrix:
        """The gradient of J1 in the gain, 2 (CU K - Bbar'PK AK) SigK."""
        view, (own, tracking, closed, push), F = self.view, self._parts, self.view[self.F]
        zz = series.dlyap(closed.T, view[eq.S] + own.T @ view[CU] @ own)
        cross = series.stein(closed.T, own.T @ view[CU] @ tracking - view[CZ_row] + closed.T @ zz @ push, F)
        return self.times_covariance(view[CU] @ self.K - view[B].T @ beside(zz @ closed, zz @ push + cross @ F)) * 2

    @cached_property
    def _response(self) -> Matrix:
        """The steady state is -response v, where v is the offset plus the input that the steady means cause."""
        closed = _stable(self._parts[2])
        return (Matrix.identity(closed.shape[0]) - closed).inverse() @ self.view[B]

    def steady_cost(self, offset: Matrix, Z: Matrix) -> Scalar:
        """J2 and the constant: the stage cost at the steady state, when the means settle at Z."""
        own, tracking, _, _ = self._parts
        v = tracking @ Z + offset
        z = -(self._response @ v)
        return stage_cost(self.view, z, -(own @ z + v), Z)

    @cached_property
    def hessian(self) -> Matrix:
        """The Hessian of the steady cost in the offset."""
        N = self._response
        passed = Matrix.identity(N.shape[1]) - self._parts[0] @ N
        return (N.T @ self.view[eq.S] @ N + passed.T @ self.view[CU] @ passed) * 2

    def best_offset(self) -> tuple[Matrix, Matrix]:
        """U and u for which U Z + u minimises the steady cost, when the means settle at Z."""
        answer = self.hessian.inverse() @ self._response.T * -2
        return answer @ self.view[CZ_row] - self._parts[1], answer @ self.view[eq.b]


def faced(view: View, gain: Symbol) -> Loop:
    """The loop under a gain, against the means that the rounds on the gains face."""
    return Loop(view, view[gain], inner.F_faced)


def held(view: View) -> Loop:
    """The loop under the gain that is held fixed while an offset is learnt."""
    return Loop(view, view[inner.K_held], inner.F_held)


def limit(view: View) -> Matrix:
    """The limit of the means while an offset is learnt."""
    return view[_limit]


def offset_response(view: View) -> tuple[Matrix, Matrix]:
    """U and u for which U C + u is the best offset against the drift C."""
    slope, constant = view[_held_response]
    return slope @ view[_drift_to_limit], constant


def _best_offset(view: View) -> Matrix:
    slope, constant = view[_held_response]
    return slope @ limit(view) + constant


def _best(view: View) -> Loop:
    return Loop(view, view[inner.K_best], inner.F_faced, closed=view[eq.H])


def _start(view: View) -> Loop:
    K = view[inner.K_start]
    return Loop(view, K, inner.F_faced, zz=view[_start_covariance] if _split(view, K)[1].is_zero else None)


def _own_covariance(view: View) -> Matrix:
    closed = view[A] - view[B] @ _split(view, view[inner.K_start])[0]
    return series.dlyap(_stable(closed), view[W])


def _initial_gap(view: View) -> Scalar:
    """By the identity J1(K) - J1* = tr((K - K*)' Lam (K - K*) SigK), which has no cancellation."""
    error = view[inner.K_start] - view[inner.K_best]
    return scalars.signed_like((view[eq.Lam] @ _start(view).times_covariance(error) @ error.T).trace())


def _cost_at_zero(view: View) -> Scalar:
    return stage_cost(view, *map(Matrix.zeros, (*view[B].shape, view.size(n))))


def _least_cost(view: View) -> Scalar:
    return view[_held_cost] + held(view).steady_cost(view[observed.offset_best], limit(view))


def _equilibrium_cost(view: View) -> Scalar:
    Z = view[eq.mean_limit]
    z = Z[view.data.block(view.member(l)), :]
    return view[fn.trace(eq.P @ W)] + stage_cost(view, z, -(view[eq.K1] @ above(z, Z) + view[eq.K2]), Z)


QUANTITIES = (
    Quantity(_simulator_noise, fn.diagonal_over(l, omega)),
    *(Quantity(covariance, fn.dlyap(F, _simulator_noise)) for F, covariance in _MEANS_COVARIANCE.items()),
    *(Quantity(norm, fn.lambda_max(_MEANS_COVARIANCE[F])) for F, norm in _MEANS_NORM.items()),
    Quantity(_drift_to_limit, fn.inverse(Identity(n) - inner.F_held)),
    Quantity(_limit, _drift_to_limit @ inner.C_faced),
    Quantity(eq.cost, _equilibrium_cost),
    Quantity(_start_covariance, _own_covariance),
    Quantity(_zero_cost, _cost_at_zero),
    Quantity(_held_cost, lambda view: held(view).linear_cost()),
    Quantity(_held_response, lambda view: held(view).best_offset()),
    Quantity(inner.Gap1, _initial_gap),
    Quantity(inner.J_start1, lambda view: _start(view).linear_cost() + view[_zero_cost]),
    Quantity(inner.J_least1, lambda view: _best(view).linear_cost()),
    Quantity(inner.covariance_norm, lambda view: _best(view).covariance_norm()),
    Quantity(inner.hessian, lambda view: held(view).hessian),
    Quantity(observed.offset_best, _best_offset),
    Quantity(
        inner.Gap2, lambda view: scalars.signed_like(_quadratic(view[observed.offset_best], view[inner.hessian]) / 2)
    ),
    Quantity(inner.J_least2, _least_cost),
)
