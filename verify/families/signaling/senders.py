"""Several senders, each with a noiseless linear signal: their costs, their best deviations, and cooperation."""

from fractions import Fraction
from typing import Any, Self

from pydantic import Field, model_validator

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.claims import senders as m
from lemmalab.theory.families.signaling.gaussian import reacts
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import by_formula, checked_by, matrix_at, number
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.gaussian.rules import filtered
from lemmalab.verify.families.signaling.players import Player, check_player, gain_and_weight, unique_responses
from lemmalab.verify.families.signaling.spectral import OneStage
from lemmalab.verify.files.fields import (
    AnyMatrix,
    Name,
    Positive,
    Semidefinite,
    Table,
    check_count,
    check_names,
    check_shape,
)
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import Scalar, Undecided

MOST_STATES, MOST_SENDERS = 40, 100
_gain_and_weight = Symbol("gain and weight", "", "the receiver's gain, and a sender's V", indices=[m.i])
_undisclosed = Symbol("open", "", "the one-stage problem in what the others leave hidden", indices=[m.i])
_joint = Symbol("joint", "", "the one-stage problem of the weighted sum")


class Sender(Table):
    """One `[[sender]]`, who sends L x."""

    name: Name
    Q: AnyMatrix
    R: AnyMatrix
    L: AnyMatrix
    weight: Positive = Fraction(1)


class Senders(Table):
    """A `multi-sender-signaling` case."""

    Sigma: Semidefinite
    QR: AnyMatrix
    RR: AnyMatrix
    sender: list[Sender] = Field(min_length=1, max_length=MOST_SENDERS)

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        states, actions = len(self.Sigma), len(self.sender[0].R[0])
        check_count(("Sigma",), states, MOST_STATES, "states")
        check_names("sender", self.sender)
        for i, one in enumerate(self.sender):
            check_player((("sender", i, "Q"), ("sender", i, "R")), one.Q, one.R, states, actions)
            check_shape(("sender", i, "L"), one.L, (len(one.L), states), "with one column for each state of Sigma")
        check_player((("QR",), ("RR",)), self.QR, self.RR, states, actions)
        return self


def _own(view: View) -> Sender:
    return next(one for one in view.data.sender if one.name == view.member(m.i))


def _player(view: View) -> Player:
    return Player.of(_own(view).Q, _own(view).R)


def _receiver(view: View) -> Player:
    return Player.of(view.data.QR, view.data.RR)


def _error(view: View, without: str | None = None, extra: Matrix | None = None) -> Matrix:
    """The receiver's error covariance given all signals, less that of the sender `without`, plus the signal `extra`."""
    signals = [Matrix.rational(one.L) for one in view.data.sender if one.name != without]
    L = above(extra or Matrix.zeros(1, len(view.data.Sigma)), *signals)
    return filtered((L, L @ L.T * 0), view[Sigma])


def _cost(view: View, error: Matrix) -> Scalar:
    return _player(view).cost(view[_gain_and_weight][0], view[Sigma], error)


def _gain(view: View) -> Scalar:
    return scalars.signed_like(view[m.cost] - _cost(view, view[_undisclosed].Sigma) - view[_undisclosed].least)


def _deviation(view: View) -> dict[str, Any]:
    def costed(L: Matrix) -> dict[str, Any]:
        if L.shape[1] != len(view.data.Sigma):
            raise Undecided("a stored rule does not fit the case")
        cost = _cost(view, _error(view, view.member(m.i), L))
        return {"sender": view.member(m.i), "L": spectral.as_text(L), "cost": scalars.rounded(cost, 9, up=True)}

    return view.checked("rule", view[_undisclosed].rule, costed)


def _weighted(view: View, value: Any) -> Any:
    first, *others = (value(each) * scalars.exact(_own(each).weight) for each in view.each(m.i))
    return sum(others, first)


def _receiver_cost(view: View, error: Matrix) -> Scalar:
    return _receiver(view).cost(view.each(m.i)[0][_gain_and_weight][0], view[Sigma], error)


def _range(view: View) -> Matrix:
    return view[_joint].cost_range(_receiver(view), view.each(m.i)[0][_gain_and_weight][0])


QUANTITIES = (
    *by_formula(stage.PERSUASION),
    matrix_at(Sigma),
    number(stage.p, lambda view: len(view.data.Sigma)),
    Quantity(m.senders, lambda view: tuple(one.name for one in view.data.sender)),
    checked_by(m.several, lambda view: len(view.data.sender) > 1, "there is only one sender"),
    Quantity(reacts, lambda view: unique_responses([("RR", _receiver(view).R)])),
    Quantity(_gain_and_weight, lambda view: gain_and_weight(view, _player(view), _receiver(view))),
    Quantity(
        _undisclosed,
        lambda view: OneStage(_error(view, view.member(m.i)), view[_gain_and_weight][1]),
        cites=(spectral.CITED,),
    ),
    Quantity(
        _joint,
        lambda view: OneStage(view[Sigma], _weighted(view, lambda each: each[_gain_and_weight][1])),
        cites=(spectral.CITED,),
    ),
    Quantity(m.cost, lambda view: _cost(view, _error(view))),
    Quantity(m.gain, _gain),
    Quantity(m.deviation, _deviation, id="deviation"),
    Quantity(m.receiver_cost, lambda view: _receiver_cost(view, _error(view))),
    Quantity(m.cooperative, lambda view: _weighted(view, lambda each: _cost(each, view[Sigma])) + view[_joint].least),
    Quantity(m.cooperative_range, _range),
)
