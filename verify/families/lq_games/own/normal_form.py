"""The normal form of a model at its data, from the blocks that were collected out of its formulas."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.generators import Loop, generator
from lemmalab.theory.core.terms import Call, Member, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.families.lq_games.own.blocks import Part, coefficients, equal_indices, parts
from lemmalab.theory.families.lq_games.own.model import Model, Player
from lemmalab.theory.language.instances import grounded
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.own.data import at_point, sizes_of
from lemmalab.verify.families.lq_games.tables import MOST_STATES
from lemmalab.verify.kernel import spectrum
from lemmalab.verify.kernel.entries import as_matrix, differ
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, MeanFieldGame, Population, Terminal, Timing, blocks
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.order import symmetrised
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undefined

MOST_PLAYERS = 50
_MOST_WORK = 60 * SECOND
Slot = tuple[Part, int | None]  # a part of the stacked state and control, and which of its members


@lru_cache(maxsize=256)
def _coefficients(model: Model, formula: Term, stacked: tuple[Part, ...], degree: int) -> dict[tuple[Part, ...], Term]:
    return coefficients(model, formula, list(stacked), degree)


class Evaluated:
    """A model's formulas at one value of its `vars`. The formulas may hold some `others` too."""

    def __init__(self, model: Model, view: View, point: Mapping[str, Any], others: Sequence[Variable] = ()) -> None:
        self.model, index = model, model.indices[0]
        families = (x.symbols[0] for x in model.unknowns if x.is_family)
        unknowns = [
            Variable(x, "vector", members=generator([Loop("for", index, model.everyone)], Call("member", x, index)))
            for x in families
        ]
        self.ground = grounded([*model.setting.variables, *unknowns, *others], sizes_of(model, point))[1]
        self.view = replace(at_point(model, view, point), budget=Budget(_MOST_WORK))
        self.walker = Walker(self.view)
        self.count = 1 if model.count is None else int(self(model.count))
        if self.count > MOST_PLAYERS:
            raise GaveUp(f"there are {self.count} players or populations, and the limit is {MOST_PLAYERS}")

    def __call__(self, term: Term, walker: Walker | None = None) -> Any:
        """The value of a formula as it was read."""
        try:
            return (walker or self.walker)(self.ground(self.model.judged(term)))
        except OutOfWork:
            raise GaveUp("evaluating the model's formulas takes more work than is allowed") from None

    def players(self) -> Iterator[tuple[Player, int, Walker]]:
        """Each player in turn with its number, and the walker in which a letter that stands for it has that value."""
        for number in range(1, self.count + 1):
            player = self.model.players[min(number, len(self.model.players)) - 1]
            yield player, number, self.walker.at({player.index: number} if isinstance(player.index, Symbol) else {})

    def _size(self, slot: Slot) -> int:
        part = slot[0]
        shape = part.unknown(self.model.indices[0] if part.each else part.index).shape
        return self.view.size(shape[0]) if shape else 1

    def slots(self, own: Sequence[Part]) -> list[Slot]:
        """The members of these parts."""
        return [(part, k) for part in own for k in (range(1, self.count + 1) if part.each else [None])]

    def sizes(self, own: Sequence[Part]) -> list[int]:
        """Those of their members."""
        return list(map(self._size, self.slots(own)))

    def collected(self, player: Player, number: int, walker: Walker, key: str, stacked: Sequence[Part]) -> list[Matrix]:
        """(M, m, constant) of a cost z'M z + 2 m'z + constant, or (M, constant) of the dynamics M z + constant."""
        degree, slots = 1 if key == "dynamics" else 2, self.slots(stacked)
        places = dict(zip(slots, blocks(self.sizes(stacked)), strict=True))
        size, top = sum(map(len, places.values())), [places[slots[0]]] if degree == 1 else []
        shapes = [(len(top[0]), 1), (len(top[0]), size)] if top else [(1, 1), (size, 1), (size, size)]
        entries: list[list[list[Scalar]]] = [[[ZERO] * columns for _ in range(rows)] for rows, columns in shapes]
        for factors, formula in _coefficients(
            self.model, getattr(player.formulas, key), tuple(stacked), degree
        ).items():
            for own, value in self._blocks(formula, factors, player, number, walker):
                rows, columns = (*top, *(places[slot] for slot in own), range(1), range(1))[:2]
                target, is_mirrored = entries[len(factors)], len(set(factors)) == 2
                for (i, j), entry in zip(product(rows, columns), as_matrix(value).raw.entries(), strict=True):
                    target[i][j] += entry
                    if is_mirrored:
                        target[j][i] += entry
        found = list(map(Matrix.of, reversed(entries)))
        if degree == 2 and not found[0].exact:
            found[0] = symmetrised(found[0])
        self._compare(getattr(player.written, key), number, walker, slots, found)
        return found

    def _blocks(
        self, formula: Term, factors: Sequence[Part], player: Player, number: int, walker: Walker
    ) -> Iterator[tuple[tuple[Slot, ...], Any]]:
        """Each term of a block at each choice of members, but for those where an equation of indices fails."""
        for term in formula.operands if is_call(formula, "add") else [formula]:
            equal = equal_indices(term)
            for own in product(*(self.slots([part]) for part in factors)):
                members = {index: k for index, (_, k) in zip(self.model.indices, own, strict=False) if k}
                known: dict[Term | None, int] = {player.index: number, **members}  # type: ignore[dict-item]
                if all(known[a] == known[b] for a, b in equal if a in known and b in known):
                    yield own, self(term, walker.at(members))

    def _compare(self, written: Term, number: int, walker: Walker, slots: Sequence[Slot], found: list[Matrix]) -> None:
        """The formula as it was typed must have the value of its normal form, at a point that nothing was fitted to."""
        draw, values = random.Random(0), dict[Term, Matrix]()
        for part, member in slots:
            symbol = part.unknown.symbols[0] if part.unknown.is_family else part.unknown(part.index)
            symbol = Member(symbol, (member or number,)) if part.unknown.is_family else symbol  # type: ignore[arg-type]
            values[symbol] = Matrix.rational([[draw.randint(1, 10**6)] for _ in range(self._size((part, member)))])
        z, at = above(*values.values()), {x: value if x.shape else value.trace() for x, value in values.items()}
        others = {
            Member(part.unknown.symbols[0], (k,)): at[Member(part.unknown.symbols[0], (number,))]
            for (part, member), k in product(slots, range(1, self.count + 1))
            if part.unknown.is_family and member is None
        }
        expected = found[0] @ z + found[1] if len(found) == 2 else z.T @ (found[0] @ z + found[1] * 2) + found[2]
        if differ(self(written, walker.given(others | at)), expected):
            raise AssertionError("a formula differs from the terms that were collected from it")


@contextmanager
def _in_key(model: Model, key: str, number: int) -> Iterator[None]:
    """Says which formula has no value."""
    try:
        yield
    except Undefined as error:
        is_own = model.count is not None and model.solution != "saddle" and (model.means or key in ("cost", "terminal"))
        whose = f" of {'population' if model.means else 'player'} {number}" if is_own else ""
        raise Undefined(f"in {key}{whose}, {error}") from None


def _noise(W: Matrix) -> Matrix:
    if differ(W, W.T) or spectrum.lambda_min(symmetrised(W)) < 0:
        raise Undefined("noise is a covariance, so it must be symmetric and positive semidefinite")
    return W


def _costs(at: Evaluated, player: Player, number: int, walker: Walker) -> tuple[Cost, Terminal]:
    states, controls = parts(at.model, player)
    with _in_key(at.model, "cost", number):
        M, m, s = at.collected(player, number, walker, "cost", [*states, *controls])
    x, u = blocks([sum(at.sizes(states)), sum(at.sizes(controls))])
    cost = Cost(M.picked(x, x), M.picked(x, u), M.picked(u, u), m.picked(x), m.picked(u), s.trace())
    if at.model.horizon is None:
        return cost, Terminal(Matrix.zeros(len(x), len(x)), Matrix.zeros(len(x)), ZERO)
    with _in_key(at.model, "terminal", number):
        Q, q, last = at.collected(player, number, walker, "terminal", states)
    return cost, Terminal(Q, q, last.trace())


def _motion(
    at: Evaluated, player: Player, number: int, walker: Walker
) -> tuple[list[Matrix], Matrix, Matrix, Matrix | None]:
    """The matrix of each part in the dynamics, the drift, the noise and the initial state."""
    stacked = [part for own in parts(at.model, player) for part in own]
    with _in_key(at.model, "dynamics", number):
        M, d = at.collected(player, number, walker, "dynamics", stacked)
    formulas, columns = player.formulas, blocks([sum(at.sizes([part])) for part in stacked])
    with _in_key(at.model, "initial", number):
        initial = None if formulas.initial is None else as_matrix(at(formulas.initial, walker))
    with _in_key(at.model, "noise", number):
        W = as_matrix(at(formulas.noise, walker))
    return [M.picked(None, own) for own in columns], d, _noise(W), initial


def normal_form(at: Evaluated) -> Game | MeanFieldGame:
    """Raises `Undefined` if a formula has no value at the data, or the noise is no covariance."""
    model, players = at.model, list(at.players())
    for what, stacked in zip(("states", "controls"), parts(model, model.players[0]), strict=True):
        if (size := sum(at.sizes(stacked[-1:] if model.means else stacked))) > MOST_STATES:
            raise GaveUp(f"there are {size} {what} in all, and the limit is {MOST_STATES}")
    timing = Timing(model.continuous, at(model.discount), None if model.horizon is None else at(model.horizon))
    if model.means:
        populations = []
        for each in players:
            (A, AZ, B, BU), d, W, initial = _motion(at, *each)
            populations.append(Population(A, B, AZ, BU, d, W, *_costs(at, *each), initial))
        return MeanFieldGame(timing, tuple(populations))
    (A, *inputs), d, W, initial = _motion(at, *players[0])
    if model.solution == "saddle":
        own = _costs(at, *players[0])
        costs = [own, tuple(type(x)(*(-part for part in vars(x).values())) for x in own)]
    else:
        costs = [_costs(at, *each) for each in players]
    sizes = tuple(at.sizes(parts(model, model.players[0])[1]))
    return Game(timing, A, beside(*inputs), d, W, sizes, *zip(*costs, strict=True), initial)  # type: ignore[call-arg, arg-type]
