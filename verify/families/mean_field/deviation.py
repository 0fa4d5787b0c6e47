"""What one agent among finitely many pays, and what a best response would save, from the definitions.

The others follow the equilibrium policy, so each empirical mean is its limit plus an error e_k+ = H_k e_k + noise, of
covariance W_k / n_k, that the agent cannot move. Against these, a best response is a Riccati problem in (z, e).
"""

from collections.abc import Callable

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.model import CU, CZ, A, B, N, W, k, l
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import require
from lemmalab.verify.families.mean_field import costs
from lemmalab.verify.kernel import series
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ZERO, Scalar

_CITES = ("the reduction of the N-agent game to one agent and the errors of the means",)
_noise_cost = Symbol("noise_cost", "", "part of the equilibrium policy's cost that the noise causes", indices=[l])


def _weights(view: View) -> Matrix:
    """The matrix of the quadratic form z'Q z + sum_k (z - e_k)' CZ_lk (z - e_k)."""
    row = view[fn.stack_over(k, CZ)].T
    return above(beside(view[eq.S], -row), beside(-row.T, view[fn.diagonal_over(k, CZ)]))


def _with_errors(view: View, own: Matrix) -> Matrix:
    return diagonal(own, view[fn.diagonal_over(k, eq.H.at(k))])


def _noise(view: View) -> Matrix:
    return diagonal(view[W], view[fn.diagonal_over(k, W.at(k) / eq.others)])


def _cost_of_noise(view: View) -> Scalar:
    covariance, m = series.dlyap(_with_errors(view, view[eq.H]), _noise(view)), view[A].shape[0]
    return (_weights(view) @ covariance).trace() + (view[eq.Kz.T @ CU @ eq.Kz] @ covariance[:m, :m]).trace()


def _steady_cost(view: View) -> Scalar:
    return costs.Loop(view, view[eq.K1], inner.F_held).steady_cost(view[eq.K2], view[eq.mean_limit])


def _steady_saving(view: View) -> Scalar:
    loop, Z = costs.Loop(view, view[eq.K1], inner.F_held), view[eq.mean_limit]
    slope, constant = loop.best_offset()
    return _steady_cost(view) - loop.steady_cost(slope @ Z + constant, Z)


def _saved_local(view: View) -> Scalar:
    """What a best response that sees only the agent's own state saves.

    The errors of the means, which it cannot see, add the same to every policy's cost, so only its own noise matters.
    """
    played = view[fn.trace((eq.S + eq.Kz.T @ CU @ eq.Kz) @ eq.V)]
    return played - view[fn.trace(eq.P @ W)] + _steady_saving(view)


def _saved_informed(view: View) -> Scalar:
    dynamics, own = _with_errors(view, view[A]), view[B]
    inputs = above(own, Matrix.zeros(dynamics.shape[0] - own.shape[0], own.shape[1]))
    value = view.arithmetic.apply("dare", (dynamics, inputs, _weights(view), view[CU]))
    return view[_noise_cost] - (value @ _noise(view)).trace() + _steady_saving(view)


def _if_defined(rule: Callable[[View], Scalar]) -> Callable[[View], Scalar]:
    """Restricts a rule to detectable costs. Otherwise a policy that does not stabilize may be the cheapest."""

    def guarded(view: View) -> Scalar:
        view[N]
        require(view, observed.detectable)
        return rule(view)

    return guarded


def _roots_enclosed(view: View) -> bool:
    """The values that are compared exist only once the roots P and Pi, and the deviator's own, are enclosed."""
    stable = all(series.is_stable(each[eq.H.at(k)]) for each in view.each(k))
    return view[observed.unique_equilibrium].holds and stable and bool(definite(view[eq.Lam]))


def _enough_others(view: View) -> bool:
    """Whether each 1 / n_k is at most sqrt(2 / min N), in whole numbers."""
    fewest = min(each[N.at(k)] for each in view.each(k))
    return all(fewest <= 2 * each[eq.others] ** 2 for each in view.each(k))


_OBSERVED = (observed.cost_played, observed.saved_local, observed.saved_informed)

QUANTITIES = (
    premises(observed.roots_enclosed, (*_OBSERVED, eq.gain_local, eq.gain_informed, eq.cost_finite), _roots_enclosed),
    premises(observed.enough_others, (eq.gain_bound,), _enough_others),
    Quantity(_noise_cost, _cost_of_noise),
    Quantity(observed.cost_played, lambda view: view[_noise_cost] + _steady_cost(view), cites=_CITES),
    Quantity(observed.saved_local, _if_defined(_saved_local), cites=_CITES),
    Quantity(observed.saved_informed, _if_defined(_saved_informed), cites=_CITES, id="informed-deviation"),
    Quantity(eq.gain_local, _if_defined(lambda view: ZERO)),
    Quantity(eq.gain_informed, _if_defined(lambda view: view[eq.FORMULAS[eq.gain_informed]])),
)
