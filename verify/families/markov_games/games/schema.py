"""The keys of `markov-game` and `congestion-game` case files."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, StrictBool, model_validator

from lemmalab.verify.families.markov_games import keys
from lemmalab.verify.families.markov_games.games.load_distributions import MOST_JOINT_WORK, joint_work
from lemmalab.verify.families.markov_games.keys import Discount, Features, Law, Policy
from lemmalab.verify.files.fields import FieldError, Name, NotNegative, Positive, Probability, Table, check_count, whole
from lemmalab.verify.files.numbers import rounding_caveat
from lemmalab.verify.files.tensors import AS_TEXTS, check_axes, check_entries, tensor
from lemmalab.verify.kernel import scalars

MOST_IN_ALL = 100_000  # players of a congestion game
_MOST_COEFFICIENTS = 21
_AS_LIST = PlainSerializer(list)
Chain = Annotated[Any, tensor("[state][next state]", laws=True), AS_TEXTS]


def _wholes(least: int, most: int) -> PlainValidator:
    def validate(value: Any) -> tuple[int, ...]:
        return tuple(map(whole(least, most).func, value if isinstance(value, list | tuple) else [value]))  # type: ignore[arg-type]

    return PlainValidator(validate)


def _padded(value: Any, *, repeat: bool) -> Any:
    """The innermost lists at one length, by repeating the last entry or by zeros."""
    if not isinstance(value, list) or not all(isinstance(state, list) for state in value):
        return value
    rows = [row for state in value for row in state]
    if not all(isinstance(row, list) for row in rows):
        return value
    length = max([1, *map(len, rows)])
    check_entries(length * len(rows))
    return [[row + [row[-1] if repeat and row else 0] * (length - len(row)) for row in state] for state in value]


class Descent(Table):
    """`[pmd]`. `sizes` are the numbers of players at which the largest stable step is measured."""

    T: Annotated[int, whole(1, 10**6)] = 20
    eta_kl: Positive | None = None
    eta_euclidean: Positive | None = None
    sizes: Annotated[tuple[int, ...], _wholes(2, MOST_IN_ALL), _AS_LIST] = (64, 250, 1000)

    @model_validator(mode="after")
    def _two_sizes(self) -> Self:
        if not 2 <= len(set(self.sizes)) <= len(self.sizes) <= 50:
            raise FieldError(("sizes",), "must list from 2 to 50 different numbers of players")
        return self


class Discounted(Table):
    """What the two forms share."""

    gamma: Discount
    rho: Law | None = None
    epsilon: NotNegative = Fraction(0)
    pmd: Descent = Descent()

    def check_start(self, key: str, members: Sequence[Any], states: int) -> None:
        check_axes(("rho",), self.rho, (states,), "one entry for each state")
        if self.pmd.eta_kl is not None:
            keys.check_interior(key, members, "a KL run can never raise a zero")


class Player(keys.Agent):
    """One `[[player]]`."""

    deviation: Policy | None = None


class FittedQ(Table):
    """`[fitted_q]`: the first player is a team of agents, whose `rewards` have her reward as their mean."""

    K: Annotated[int, whole(1, 1000)] = 10
    rewards: Annotated[Any, tensor("[agent][state][joint action]"), AS_TEXTS] | None = None
    C: Annotated[Any, tensor("[agent][agent]", mixing=True), AS_TEXTS] | None = None
    mixings: Annotated[int, whole(0, 200)] = 3
    features: Features | None = None
    start: keys.Rewards | None = None
    samples: Annotated[int, whole(0, 10**5)] = 0
    batch: StrictBool = False
    delta: Probability = Fraction(1, 20)
    seed: Annotated[int, whole(0, 2**63)] = 0


class MarkovGame(Discounted, keys.Tabulated):
    """A `markov-game`."""

    P: keys.Moves
    player: list[Player]
    joint_policy: Annotated[Any, tensor("[state][joint action]", laws=True), AS_TEXTS] | None = None
    fitted_q: FittedQ = FittedQ()

    @property
    def members(self) -> Sequence[Player]:
        return self.player

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        table = states, joint = keys.check_tables("player", self.player, self.P)
        self.check_start("player", self.player, states)
        for k, player in enumerate(self.player):
            check_axes(("player", k, "deviation"), player.deviation, (states, player.actions), "states by actions")
        check_axes(("joint_policy",), self.joint_policy, table, "states by joint actions")
        fit = self.fitted_q
        check_axes(("fitted_q", "start"), fit.start, table, "states by joint actions")
        if fit.features is not None:
            rows = (states * joint, fit.features.shape[1])
            check_axes(("fitted_q", "features"), fit.features, rows, "a row for each state and joint action")
        if fit.rewards is not None:
            check_axes(("fitted_q", "rewards"), fit.rewards, (len(fit.rewards), *table), "a table for each agent")
            if gap := abs(fit.rewards.sum(0) / len(fit.rewards) - self.player[0].reward).max():
                caveat = rounding_caveat(Fraction(str(gap)), Fraction(str(abs(fit.rewards).max())))
                raise FieldError(
                    ("fitted_q", "rewards"),
                    "must have the first player's reward as their exact mean, but miss it by "
                    f"{scalars.decimal(gap):.3g}{caveat}",
                )
        if fit.C is not None:
            agents = len(fit.C if fit.rewards is None else fit.rewards)
            check_axes(("fitted_q", "C"), fit.C, (agents, agents), "a row and a column for each agent")
            for column in np.flatnonzero(fit.C.sum(0) != 1):
                raise FieldError(("fitted_q", "C"), f"column {column} does not sum to 1; make C doubly stochastic")
        return self


class Population(Table):
    """One `[[population]]` of players with one policy."""

    name: Name
    count: Annotated[int, whole(1, MOST_IN_ALL)]
    policy: Policy | None = None
    deviation: Policy | None = None


_BY_LOAD = tensor("[state][facility][entry]")


class CongestionGame(Discounted):
    """A `congestion-game`."""

    facilities: Annotated[int, whole(1, 1000)]
    P: Chain
    threshold: Annotated[tuple[int, ...], _wholes(0, 10**9), _AS_LIST] | None = None
    P_over: Chain | None = None
    reward_poly: Annotated[Any, _BY_LOAD, BeforeValidator(partial(_padded, repeat=False)), AS_TEXTS] | None = None
    reward_table: Annotated[Any, _BY_LOAD, BeforeValidator(partial(_padded, repeat=True)), AS_TEXTS] | None = None
    population: list[Population] = Field(max_length=10_000)

    @property
    def members(self) -> Sequence[Population]:
        return self.population

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        states, F, counts = len(self.P), self.facilities, [each.count for each in self.population]
        check_count(("P",), states, keys.MOST_STATES, "states")
        keys.check_members("population", self.population)
        if sum(counts) > MOST_IN_ALL or len(counts) * states * F > 10**6:
            raise FieldError(
                ("population",), f"the limits are {MOST_IN_ALL} players in all, and a million entries of policies"
            )
        for key in ("P", "P_over"):
            check_axes((key,), getattr(self, key), (states, states), "states by next states")
        for key in ("reward_poly", "reward_table"):
            if (table := getattr(self, key)) is not None:
                check_axes((key,), table, (states, F, table.shape[2]), "a list for each state and facility")
        if self.reward_poly is not None and self.reward_poly.shape[2] > _MOST_COEFFICIENTS:
            raise FieldError(("reward_poly",), f"is limited to degree {_MOST_COEFFICIENTS - 1}; use reward_table")
        for k, each in enumerate(self.population):
            for key in ("policy", "deviation"):
                check_axes(("population", k, key), getattr(each, key), (states, F), "states by facilities")
        self.check_start("population", self.population, states)
        if (self.threshold is None) != (self.P_over is None):
            missing = "threshold" if self.threshold is None else "P_over"
            raise FieldError((missing,), "is missing; give threshold and P_over together, or neither")
        if self.threshold is not None and len(self.threshold) != states:
            raise FieldError(("threshold",), f"must have {states} entries, one for each state")
        for state, limit in enumerate(self.threshold or ()):
            if joint_work(counts, F, limit) > MOST_JOINT_WORK:
                raise FieldError(
                    ("threshold",),
                    f"in state {state}, the joint law of the loads is past the limit of {MOST_JOINT_WORK:.0e} "
                    "operations; use one population, fewer facilities, or a threshold of at least half the players",
                )
        return self
