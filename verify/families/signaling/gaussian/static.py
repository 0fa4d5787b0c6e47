"""One stage against a known type, where eigenvalues give the optimum and no solver is needed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import require
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.gaussian import persuasion, program, rules, source
from lemmalab.verify.families.signaling.spectral import OneStage
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undefined

_spectrum = Symbol("spectrum", "", "the one-stage problem")


def _one_stage(view: View) -> OneStage:
    if view.data.horizon > 1:
        raise Undefined("it needs one stage")
    return OneStage(view[Sigma], source.only_objective(view).V[0], view.data.max_rank)


def _any_rank(view: View) -> OneStage:
    problem = view[_spectrum]
    require(view, g.any_rank, "it needs a case with no max_rank")
    return problem


def _receiver_range(view: View) -> Matrix:
    return _any_rank(view).cost_range(persuasion.only_receiver(view)[0], source.only_objective(view).K[0])


def _misreporting(view: View, S: Matrix) -> Matrix:
    """Zero exactly if the signal whose estimate has covariance S is a best response to the receiver's gain."""
    sender = view[persuasion.senders][0]
    effect = sender.R @ source.only_objective(view).K[0]
    return S @ effect.T @ (sender.Q @ view[Sigma] - effect @ S)


def _nash_cost(view: View) -> Scalar:
    prior, sender, gain = view[_spectrum].Sigma, view[persuasion.senders][0], source.only_objective(view).K[0]
    found = []
    for L in (gain * 0, Matrix.identity(prior.shape[0]), gain, sender.R.T @ sender.Q):
        error = source.filtered((L, L @ L.T * 0), prior)
        allowed = view.data.max_rank is None or subspaces.rank(prior - error) <= view.data.max_rank
        if allowed and _misreporting(view, prior - error).is_zero:
            found.append(sender.cost(gain, prior, error))
    return scalars.minimum(*found)


def _spectral_rule(view: View) -> rules.Rule:
    def propose() -> Matrix:
        L = view[_spectrum].rule()
        return beside(Matrix.of([[ONE, ZERO]] * L.shape[0]), L)

    def check(table: Matrix) -> rules.Rule:
        rule = rules.from_rows(view, table)
        if subspaces.rank(rule.signals[0][0]) > view[_spectrum].signals or not rule.signals[0][1].is_zero:
            raise scalars.Undecided("a stored rule has noise, or too many signals")
        return rule

    return view.checked("rule", propose, check)


def applies(view: View) -> bool:
    """Whether the case has one stage and one type."""
    return view.data.horizon == 1 and len(view[source.objectives]) == 1


def _in_place_of(general: tuple[Quantity, ...], symbol: Symbol, rule: Callable[[View], Any]) -> Quantity:
    otherwise = next(quantity for quantity in general if quantity.symbol == symbol)
    usual: Any = otherwise.rule
    return replace(otherwise, rule=lambda view: rule(view) if applies(view) else usual(view))


QUANTITIES = (
    Quantity(_spectrum, _one_stage, cites=(spectral.CITED,)),
    Quantity(g.eigenvalues, lambda view: column(view[_spectrum].eigenvalues)),
    Quantity(g.signal_rank, lambda view: fmpq(view[_spectrum].signals)),
    Quantity(g.J_spectral, lambda view: view[g.J_none] + view[_spectrum].least),
    Quantity(g.S_best, lambda view: _any_rank(view).estimate()),
    Quantity(g.receiver_range, _receiver_range),
    Quantity(g.nash_residual, lambda view: _misreporting(view, view[g.S_best]).frobenius),
    Quantity(g.nash_cost, _nash_cost),
    _in_place_of(program.QUANTITIES, g.J_best, lambda view: view[g.J_spectral]),
    _in_place_of(rules.QUANTITIES, rules.recovered, _spectral_rule),
)
