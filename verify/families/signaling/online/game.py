"""The keys of an `online-signaling` case, and its weights in coordinates where the state is white."""

from collections import Counter
from typing import Annotated, Self

from flint import fmpq
from pydantic import Field, model_validator

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.claims import online as m
from lemmalab.theory.families.signaling.gaussian import reacts
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import by_formula, matrix_at, number, scalar_at
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.players import Player, check_player, gain_and_weight, unique_responses
from lemmalab.verify.files.fields import (
    AnyMatrix,
    FieldError,
    Name,
    Semidefinite,
    Table,
    check_count,
    check_names,
    whole,
)
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar

MOST_STATES, MOST_TYPES, MOST_ROUNDS = 40, 1000, 10**6
weights = Symbol("weights", "", "each type's V")
whitened = Symbol("whitened", "", "each type's V, where the state is white")
order = Symbol("order", "", "the position of each round's type")
best_saving = Symbol("best_saving", "", "the best fixed rule's cost, less that of disclosing nothing")


class ReceiverType(Table):
    """One `[[receiver_type]]`."""

    name: Name
    Q: AnyMatrix
    R: AnyMatrix


class OnlineCase(Table):
    """A whole case. `runs` are those under bandit feedback."""

    Sigma: Semidefinite
    QS: AnyMatrix
    RS: AnyMatrix
    rounds: Annotated[int, whole(1, MOST_ROUNDS)]
    runs: Annotated[int, whole(30, 10**4)] = 40
    sequence: tuple[Name, ...] | None = None
    receiver_type: list[ReceiverType] = Field(min_length=1, max_length=MOST_TYPES)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        states, actions = len(self.Sigma), len(self.RS[0])
        check_count(("Sigma",), states, MOST_STATES, "states")
        check_names("receiver_type", self.receiver_type)
        check_player((("QS",), ("RS",)), self.QS, self.RS, states, actions)
        for i, kind in enumerate(self.receiver_type):
            check_player((("receiver_type", i, "Q"), ("receiver_type", i, "R")), kind.Q, kind.R, states, actions)
        names = {kind.name: None for kind in self.receiver_type}
        if self.sequence == ():
            raise FieldError(("sequence",), "is empty; list the types' names, or leave it out to take them in turn")
        for name in self.sequence or ():
            if name not in names:
                raise FieldError(("sequence",), unknown("type", name, names))
        return self


def _reacts(view: View) -> Finding:
    return unique_responses((f"R of the type '{one.name}'", Matrix.rational(one.R)) for one in view.data.receiver_type)


def _order(view: View) -> list[int]:
    positions = {kind.name: i for i, kind in enumerate(view.data.receiver_type)}
    cycle = [positions[name] for name in view.data.sequence or positions]
    return [cycle[t % len(cycle)] for t in range(int(view[m.N]))]


def _weights(view: View) -> list[Matrix]:
    sender = Player.of(view.data.QS, view.data.RS)
    return [gain_and_weight(view, sender, Player.of(kind.Q, kind.R))[1] for kind in view.data.receiver_type]


def _whitened(view: View) -> list[Matrix]:
    colour = spectral.whitening(view[Sigma])[1]
    return [colour.T @ V @ colour for V in view[weights]]


def _largest(view: View) -> Scalar:
    return scalars.sqrt(max((view[Sigma] @ V @ view[Sigma] @ V).trace() for V in view[weights]))


def _best_saving(view: View) -> Scalar:
    total = sum((view[weights][i] * count for i, count in Counter(view[order]).items()), view[Sigma] * 0)
    return spectral.OneStage(view[Sigma], total).least


def _best_fixed(view: View) -> Scalar:
    target = Matrix.rational(view.data.QS)
    return view[m.N] * (target.T @ target).inner(view[Sigma]) + view[best_saving]


QUANTITIES = (
    *by_formula(stage.PERSUASION, m.FORMULAS),
    matrix_at(Sigma),
    number(stage.p, lambda view: len(view.data.Sigma)),
    scalar_at(m.N, "rounds"),
    Quantity(m.rank, lambda view: fmpq(subspaces.rank(view[Sigma]))),
    Quantity(reacts, _reacts),
    Quantity(order, _order),
    Quantity(weights, _weights),
    Quantity(whitened, _whitened),
    Quantity(m.G, _largest),
    Quantity(best_saving, _best_saving, cites=(spectral.CITED,)),
    Quantity(m.best_fixed, _best_fixed),
)
