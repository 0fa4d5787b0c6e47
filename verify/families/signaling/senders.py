"""Several senders, each with a linear rule: their costs, their best deviations, and cooperation.

Against the others' rules, a sender faces the problem of `gaussian-signaling` with their signals as side information.
Eigenvalues solve it for one stage, and the semidefinite program for several.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial, reduce
from typing import Any, Self

from pydantic import Field, model_validator

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.claims import senders as m
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, require
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.gaussian import persuasion, program, rules, source
from lemmalab.verify.families.signaling.gaussian.schema import Source, at
from lemmalab.verify.families.signaling.gaussian.source import Signal, filtered, joined
from lemmalab.verify.families.signaling.players import Player, check_player
from lemmalab.verify.families.signaling.spectral import OneStage
from lemmalab.verify.files.fields import (
    FieldError,
    Matrices,
    Name,
    Positive,
    SemidefiniteMatrices,
    Table,
    check_count,
    check_names,
)
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.conic import Optimum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided

MOST_STATES, MOST_SENDERS = 40, 100
MOST_WORK = 10**6  # of several stages: senders times stages times the fourth power of the number of states
_rule = Symbol("own rule", "", "a sender's signal at each stage", indices=[m.i])
_others = Symbol("others' rules", "", "what the other senders disclose at each stage", indices=[m.i])
_errors = Symbol("errors", "", "the covariance of the receiver's error at each stage")
_objective = Symbol("own objective", "", "a sender's objective", indices=[m.i])
_response = Symbol("best response", "", "what is proved of the program of a sender's best response", indices=[m.i])
_joint = Symbol("joint", "", "the one-stage problem of the weighted sum")


class Sender(Table):
    """One `[[sender]]`, who sends L x plus noise of covariance N."""

    name: Name
    Q: Matrices
    R: Matrices
    L: Matrices
    N: SemidefiniteMatrices | None = None
    weight: Positive = Fraction(1)


class Senders(Source):
    """A `multi-sender-signaling` case."""

    QR: Matrices
    RR: Matrices
    sender: list[Sender] = Field(min_length=1, max_length=MOST_SENDERS)

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        states = len(self.Sigma)
        check_count(("Sigma",), states, MOST_STATES, "states")
        check_names("sender", self.sender)
        if self.horizon > 1 and len(self.sender) * self.horizon * states**4 > MOST_WORK:
            raise FieldError(("horizon",), f"senders times stages times states^4 may be at most {MOST_WORK:.0e}")
        pairs = [((("sender", i, "Q"), one.Q), (("sender", i, "R"), one.R)) for i, one in enumerate(self.sender)]
        costs = [*pairs, ((("QR",), self.QR), (("RR",), self.RR))]
        for k in self._stages(*(each for pair in costs for each in pair)):
            for (first, Q), (second, R) in costs:
                check_player((first, second), at(Q, k), at(R, k), states, len(at(self.sender[0].R, k)[0]))
        for i, one in enumerate(self.sender):
            self._check_rule(("sender", i), one.L, one.N)
        return self


def _own(view: View) -> Sender:
    return next(one for one in view.data.sender if one.name == view.member(m.i))


def _players(view: View) -> list[Player]:
    return persuasion.staged(view, _own(view).Q, _own(view).R)


def _merged(first: Signal, second: Signal) -> Signal:
    """A signal that tells as much as the two, and has no more rows than there are states.

    Once dependent rows are left out, L'(L L' + N)^-1 y is a sufficient statistic of y.
    """
    L, N = joined([first, second])
    rows = subspaces.independent_columns(L @ L.T + N) or [0]
    L, N = L.picked(rows), N.picked(rows, rows)
    if len(rows) <= L.shape[1]:
        return L, N
    statistic = L.T @ (L @ L.T + N).inverse()
    return statistic @ L, statistic @ N @ statistic.T


def _signals(view: View, without: str | None = None) -> list[Signal]:
    """At each stage, what all senders but `without` disclose."""
    own = (each[_rule] for each in view.each(m.i) if each.member(m.i) != without)
    merged = cache(partial(reduce, _merged))
    return [merged(signals) for signals in zip(source.silence(view), *own, strict=True)]


def _filtered(view: View) -> list[Matrix]:
    """The receiver's errors under the profile. Those of one stage stay exact, however long their fractions are."""
    signals = _signals(view)
    return rules.errors_under(view, signals) if len(signals) > 1 else [filtered(signals[0], view[Sigma])]


def _alone(view: View) -> View:
    """The view of one sender's problem, in which the others keep their rules."""
    return view.given({persuasion.senders: _players(view), source.others: view[_others]})


def _together(view: View) -> View:
    """The view of the problem of one sender who pays the weighted sum of the costs."""
    everyone, shares = view.each(m.i), [scalars.exact(one.weight) for one in view.data.sender]
    objective = source.weighted_sum([each[_objective] for each in everyone], shares)
    scale = sum(_alone(each)[source.one_stage_cost] * share for each, share in zip(everyone, shares, strict=True))
    return view.given({source.objectives: [objective], source.one_stage_cost: scale})


def _cost(view: View, errors: Sequence[Matrix]) -> Scalar:
    return _alone(view)[source.costs](errors)[0]


def _stage_problem(view: View, k: int) -> OneStage:
    """The problem of one stage alone, in what the earlier signals and the others' present ones leave hidden."""
    before = source.predicted(view, view[_errors][k - 1]) if k else view[Sigma]
    if not before.exact:
        raise GaveUp("the errors of so many stages are too long to be kept exact")
    return OneStage(filtered(view[_others][k], before), view[_objective].V[k])


def _stage_gain(view: View) -> Scalar:
    problems = (_stage_problem(view, k) for k in range(view.data.horizon))
    gains = (own.V.inner(own.Sigma - error) - own.least for own, error in zip(problems, view[_errors], strict=True))
    return scalars.signed_like(scalars.maximum(*gains))


def _gain(view: View) -> Scalar:
    if view.data.horizon == 1:
        return view[m.stage_gain]
    # Keeping the rule saves nothing, so the best deviation saves no less.
    return scalars.maximum(view[m.cost] - view[_response].value, ZERO)


def _gain_bounds(view: View) -> Any:
    return view[m.gain] if view.data.horizon == 1 else program.bracketed(view[m.gain])


def _tolerance(view: View) -> Scalar:
    """It does not grow with the cost, most of which may lie in an unstable mode that no deviation changes."""
    scale = view.data.horizon * _alone(view)[source.one_stage_cost]
    return ZERO if view.data.horizon == 1 else scalars.exact(view.data.width) * scale


def _best_response(view: View) -> Optimum:
    """Encloses the least cost to half the tolerance, or more narrowly if `width` asks for that."""
    alone = _alone(view)
    goal, cost = alone[program.goal], scalars.upper(view[m.cost])
    if 0 < view[m.tolerance] < 2 * goal.relative * cost:
        goal = replace(goal, relative=scalars.lower(view[m.tolerance] / (2 * cost)))
    return program.least_cost(alone.given({program.goal: goal}))


def _deviation(view: View) -> dict[str, Any]:
    alone, name = _alone(view), view.member(m.i)
    if view.data.horizon > 1:
        return {
            "sender": name,
            **rules.described(rules.recovered_rule(alone.given({program.solution: view[_response]}))),
        }

    def costed(L: Matrix) -> dict[str, Any]:
        if L.shape[1] != len(view.data.Sigma):
            raise Undecided("a stored rule does not fit the case")
        cost = rules.evaluated(alone, [(L, L @ L.T * 0)]).sender
        return {"sender": name, "L": spectral.as_text(L), "cost": scalars.rounded(cost, 9, up=True)}

    return view.checked("rule", lambda: _stage_problem(view, 0).rule(), costed)


def _one_stage(view: View) -> OneStage:
    require(view, g.one_stage, "it needs one stage")
    return OneStage(view[Sigma], _together(view)[source.objectives][0].V[0])


def _cooperative(view: View) -> Scalar:
    together = _together(view)
    if view.data.horizon == 1:
        return together[source.objectives][0].none + view[_joint].least
    return program.least_cost(together).value


def _range(view: View) -> Matrix:
    return view[_joint].cost_range(persuasion.only_receiver(view)[0], view.each(m.i)[0][_objective].K[0])


QUANTITIES = (
    Quantity(m.senders, lambda view: tuple(one.name for one in view.data.sender)),
    checked_by(m.several, lambda view: len(view.data.sender) > 1, "there is only one sender"),
    Quantity(_rule, lambda view: source.staged_signals(view, _own(view).L, _own(view).N)),
    Quantity(_others, lambda view: _signals(view, view.member(m.i))),
    Quantity(_errors, _filtered),
    Quantity(_objective, lambda view: source.only_objective(_alone(view))),
    Quantity(_response, _best_response, id="best-response"),
    Quantity(_joint, _one_stage, cites=(spectral.CITED,)),
    Quantity(m.cost, lambda view: _cost(view, view[_errors])),
    Quantity(m.stage_gain, _stage_gain, cites=(spectral.CITED,)),
    Quantity(m.gain, _gain),
    Quantity(m.gain_bounds, _gain_bounds),
    Quantity(m.tolerance, _tolerance),
    Quantity(m.deviation, _deviation, id="deviation"),
    Quantity(m.receiver_cost, lambda view: _alone(view.each(m.i)[0])[source.costs](view[_errors])[1]),
    Quantity(m.cooperative, _cooperative, id="cooperative"),
    Quantity(m.cooperative_range, _range),
)
