"""The case's data as quantities, and the hypotheses that can be read off them exactly."""

from collections.abc import Callable
from fractions import Fraction

from lemmalab.theory.core.terms import Index, Symbol
from lemmalab.theory.families.mean_field import model, observed
from lemmalab.theory.families.mean_field.equilibrium import S, others
from lemmalab.theory.families.mean_field.model import CZ, K0, A, B, N, Q, W, beta, k, l, omega
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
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


def every_population(test: Callable[[View], bool], fault: str) -> Callable[[View], Finding]:
    """The rule of a finding that holds if each population passes a test."""

    def rule(view: View) -> Finding:
        failing = next((each.member(l) for each in view.each(l) if not test(each)), None)
        return Finding(True) if failing is None else Finding(False, f"for population '{failing}', {fault}")

    return rule


def _setting(key: str) -> Callable[[View], Scalar]:
    return lambda view: scalars.exact(Fraction(getattr(view.data.learning, key)))


def _size(name: str, rule: Callable[[View], int], *indices: Index) -> Quantity:
    return Quantity(Symbol(name, name, "a size", indices=indices), lambda view: scalars.exact(rule(view)))


QUANTITIES = (
    _size("m", _states),
    _size("L", lambda view: len(view.data.population)),
    _size("p", lambda view: view[B].shape[1], l),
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
        Quantity(symbol, _setting(symbol.name))
        for symbol in (model.epsilon, model.delta, observed.F_tolerance, observed.C_tolerance)
    ),
    Quantity(
        observed.controllable,
        every_population(lambda view: control.unreachable_modes(view[A], view[B]) == 1, "the input misses a mode"),
    ),
    Quantity(
        observed.observable,
        every_population(lambda view: control.unreachable_modes(view[A].T, view[Q]) == 1, "Q misses a mode"),
    ),
    Quantity(
        observed.detectable,
        every_population(lambda view: control.is_stabilisable(view[A].T, view[S]), "the cost misses an unstable mode"),
    ),
    Quantity(
        observed.scalar_states, lambda view: Finding(_states(view) == 1, f"each state has dimension {_states(view)}")
    ),
    Quantity(
        observed.sizes_given,
        every_population(lambda view: view.data.named[view.member(l)].N is not None, "N is not given"),
    ),
    Quantity(
        observed.noisy,
        every_population(
            lambda view: all(spectrum.lambda_min(view[noise]) > 0 for noise in (W, omega)), "W or omega is singular"
        ),
    ),
    Quantity(
        observed.starts_stable,
        every_population(lambda view: series.is_stable(view[A - B @ K0]), "A - B K0 is not stable"),
    ),
)
