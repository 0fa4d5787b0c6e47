"""The case's data as quantities, and the hypotheses that can be read off them exactly."""

from collections.abc import Callable

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import model, observed
from lemmalab.theory.families.mean_field.equilibrium import S, others
from lemmalab.theory.families.mean_field.model import CZ, K0, A, B, N, Q, W, beta, k, l, omega
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import finding, number, scalar_at
from lemmalab.verify.kernel import control, scalars, series, spectrum
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import Scalar, Undefined


def _states(view: View) -> int:
    return len(view.data.population[0].A)


def _own(key: str, default: Callable[[View], Matrix] | None = None) -> Callable[[View], Matrix]:
    def rule(view: View) -> Matrix:
        rows = getattr(view.data.named[view.member(l)], key)
        return default(view) if rows is None and default else Matrix.rational(rows)

    return rule


def _tracked(view: View) -> tuple[str, ...]:
    own, links = view.member(l), view.data.links
    weighted = {name for name in view.data.named if (own, name) in links and any(map(any, links[own, name].CZ))}
    return tuple(name for name in view.data.named if name == own or name in weighted)


def _weight(view: View) -> Matrix:
    own, other = view.member(l), view.member(k)
    rows = view.data.named[own].CZ if own == other else view.data.links[own, other].CZ
    return Matrix.zeros(_states(view), _states(view)) if rows is None else Matrix.rational(rows)


def _offset(view: View) -> Matrix:
    link = view.data.links.get((view.member(l), view.member(k)))
    return Matrix.rational(link.beta) if link and link.beta else Matrix.zeros(_states(view))


def _weights_in_a_row(view: View) -> Matrix:
    weights, zero = {each.member(k): each[CZ] for each in view.each(k)}, Matrix.zeros(_states(view), _states(view))
    return beside(*(weights.get(name, zero) for name in view.data.named))


def _agents(view: View) -> Scalar:
    missing = [population.name for population in view.data.population if population.N is None]
    if missing:
        raise Undefined(f"population '{missing[0]}' has no N")
    return scalars.exact(view.data.named[view.member(l)].N)


def every_population(view: View, test: Callable[[View], bool], fault: str) -> Finding:
    """Whether each population passes a test. The reason names the first that does not."""
    failing = next((each.member(l) for each in view.each(l) if not test(each)), None)
    return finding(failing is None, f"for population '{failing}', {fault}")


def _of_all(fact: Symbol, test: Callable[[View], bool], fault: str) -> Quantity:
    return Quantity(fact, lambda view: every_population(view, test, fault))


def _is_noisy(view: View) -> bool:
    return all(spectrum.lambda_min(view[noise]) > 0 for noise in (W, omega))


QUANTITIES = (
    number(model.m, _states),
    number(model.L, lambda view: len(view.data.population)),
    number(model.p, lambda view: view[B].shape[1], l),
    Quantity(model.populations, lambda view: tuple(view.data.named)),
    Quantity(model.tracked, _tracked),
    *(Quantity(symbol, _own(symbol.name)) for symbol in (A, B, Q, model.CU, W)),
    Quantity(omega, _own("omega", lambda view: view[W])),
    Quantity(K0, _own("K0", lambda view: Matrix.zeros(*view[B].T.shape))),
    Quantity(CZ, _weight),
    Quantity(beta, _offset),
    Quantity(model.CZ_row, _weights_in_a_row),
    Quantity(N, _agents),
    Quantity(others, lambda view: view[N.at(k)] - int(view.member(k) == view.member(l))),
    *(
        scalar_at(symbol, f"learning.{symbol.name}")
        for symbol in (model.epsilon, model.delta, observed.F_tolerance, observed.C_tolerance)
    ),
    _of_all(observed.controllable, lambda v: control.unreachable_modes(v[A], v[B]) == 1, "the input misses a mode"),
    _of_all(observed.observable, lambda v: control.unreachable_modes(v[A].T, v[Q]) == 1, "Q misses a mode"),
    _of_all(observed.detectable, lambda v: control.is_stabilisable(v[A].T, v[S]), "the cost misses an unstable mode"),
    Quantity(observed.scalar_states, lambda v: Finding(_states(v) == 1, f"each state has dimension {_states(v)}")),
    _of_all(observed.sizes_given, lambda v: v.data.named[v.member(l)].N is not None, "N is not given"),
    _of_all(observed.noisy, _is_noisy, "W or omega is singular"),
    _of_all(observed.starts_stable, lambda v: series.is_stable(v[A - B @ K0]), "A - B K0 is not stable"),
)
