"""The values of finite persuasion. States of prior 0 are dropped first."""

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import finite as m
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import matrix_at, number, required
from lemmalab.verify.families.signaling.finite import best_responses
from lemmalab.verify.families.signaling.finite.best_responses import (
    CommitmentGame,
    Group,
    classes,
    filled,
    game,
    leader_value,
)
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.conic import Optimum
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO

prior = Symbol("prior", r"\mu", "", (m.rows,))
DATA = (prior, *(Symbol(key, key[0].upper(), "", (m.rows, m.columns)) for key in ("sender", "receiver")))
_best = Symbol("best commitment", "", "the optimistic optimum")


def _possible(view: View) -> list[int]:
    return [state for state, chance in enumerate(view.data.prior) if chance != 0]


def _game(view: View) -> CommitmentGame:
    kept = (tuple(rows[state] for state in _possible(view)) for rows in (view.data.sender, view.data.receiver))
    return CommitmentGame.of(view, *kept)


def _least(view: View, groups: list[Group]) -> Optimum:
    chances = view[prior].picked(_possible(view))
    return best_responses.commitment(view, "program", groups, (Matrix.identity(chances.shape[0]), chances))


def _signal(view: View) -> Matrix:
    """The optimal signaling scheme, with a row for each state. A state of prior 0 recommends the first action."""
    states, width = _possible(view), view[game].own.shape[1]
    joint = dict(zip(states, view[_best].proof.point[0].reshaped(width, len(states) + 1).T.rows, strict=False))
    first = [ONE] + [ZERO] * (width - 1)
    chances = enumerate(view.data.prior)
    return Matrix.of([[x / chance for x in joint[state]] if state in joint else first for state, chance in chances])


def _value_of(view: View, signal: Matrix) -> fmpq:
    """The sender's value of a scheme. The receiver best responds to each posterior, and ties favour the sender."""
    joint = Matrix.of([[view[prior].rows[state][0] * x for x in signal.rows[state]] for state in _possible(view)])
    return view[m.sense] * sum(
        (min(view[game].outcomes(joint.picked(columns=[k]))) for k in range(joint.shape[1])), ZERO
    )


QUANTITIES = (
    *best_responses.QUANTITIES,
    *map(matrix_at, DATA[1:]),
    Quantity(prior, lambda view: column(view.data.prior)),
    number(m.rows, lambda view: len(view.data.prior)),
    Quantity(game, _game),
    Quantity(
        _best,
        lambda view: _least(view, [[j] for j in range(view[game].own.shape[1])]),
        cites=("a signal may as well recommend an action",),
        id="optimistic",
    ),
    Quantity(m.optimistic, lambda view: leader_value(view, view[_best].value)),
    Quantity(m.dual, lambda view: leader_value(view, view[_best].lower)),
    Quantity(m.pessimistic, lambda v: leader_value(v, _least(v, v[classes]).value), id="pessimistic"),
    Quantity(m.scheme, _signal),
    Quantity(m.scheme_value, lambda view: _value_of(view, view[m.scheme])),
    Quantity(m.none, lambda view: _value_of(view, filled(len(view.data.prior), 1))),
    Quantity(m.full, lambda view: _value_of(view, Matrix.identity(len(view.data.prior)))),
    Quantity(m.candidate_value, lambda view: _value_of(view, Matrix.of(required(view, "[candidate]").signal.tolist()))),
    Quantity(m.better, lambda view: {"signal": rationals.to_json(view[m.scheme]), "value": str(view[m.optimistic])}),
)
