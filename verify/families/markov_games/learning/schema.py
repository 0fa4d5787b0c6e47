"""The keys of `networked-mdp` and `tabular-mfg` case files."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from lemmalab.verify.families.markov_games import consensus, keys
from lemmalab.verify.files.fields import FieldError, NotNegative, Positive, Real, Table, check_count, whole
from lemmalab.verify.files.tensors import AS_TEXTS, check_axes, tensor

MOST_FEATURES = 300
Steps = Annotated[int, whole(100, 2 * 10**7)]


class Learning(Table):
    """`[learning]`. Steps are a (t + t0)^-p log(t + t0)^-q: with omega for the critic, and theta for the actor."""

    steps: Steps = 10**6
    tolerance: Positive = Fraction(1, 20)
    a_omega: Positive = Fraction(20)
    p_omega: Real = Fraction(65, 100)
    q_omega: Real = Fraction(0)
    a_theta: Positive = Fraction(100)
    p_theta: Real = Fraction(85, 100)
    q_theta: Real = Fraction(0)
    t0: Annotated[int, whole(2, 10**12)] = 1000
    box: Positive = Fraction(8)
    entry_chances: Annotated[Any, tensor("[feature]", laws=True), AS_TEXTS] | None = None


class Lazy(Table):
    """`[lazy]`."""

    K: Annotated[int, whole(1, 10**4)] = 30
    xi: NotNegative = Fraction(1, 2)
    alpha: Positive | None = None
    smoothness: Positive | None = None


class NetworkedMdp(keys.Tabulated):
    """A `networked-mdp`."""

    P: keys.Moves
    C: Annotated[Any, tensor("[agent][agent]", "[draw][agent][agent]", mixing=True), AS_TEXTS] | None = None
    features: keys.Features | None = None
    agent: list[keys.Agent]
    learning: Learning = Learning()
    lazy: Lazy = Lazy()

    @property
    def members(self) -> Sequence[keys.Agent]:
        return self.agent

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        (states, joint), agents = keys.check_tables("agent", self.agent, self.P), len(self.agent)
        keys.check_interior("agent", self.agent, "a softmax policy has no zero")
        if self.C is not None:
            check_axes(("C",), self.C, (*self.C.shape[:-2], agents, agents), "a row and a column for each agent")
        if self.features is not None:
            count = self.features.shape[1]
            check_axes(("features",), self.features, (states * joint, count), "a row for each state and joint action")
            check_count(("features",), count, MOST_FEATURES, "columns")
        chances, columns = self.learning.entry_chances, None if self.features is None else self.features.shape[1]
        if chances is not None and (len(chances) != columns or not min(chances) > 0):
            raise FieldError(("learning", "entry_chances"), "must have a positive entry for each column of features")
        for start, end in np.argwhere(~consensus.reachable((self.P != 0).any(1) | np.eye(states, dtype=bool))):
            raise FieldError(
                ("P",), f"the chain is reducible: state {end} cannot be reached from state {start}; add a path to it"
            )
        return self


class Path(Table):
    """`[learning]` of a mean-field game."""

    steps: Steps = 10**6
    tolerance: Positive = Fraction(1, 50)
    p_q: Positive = Fraction(65, 100)
    p_mu: Positive = Fraction(9, 10)


class MeanFieldGame(Table):
    """A `tabular-mfg`."""

    gamma: keys.Discount
    temperature: Positive
    P: Annotated[Any, tensor("[state][action][next state]", laws=True), AS_TEXTS]
    reward: Annotated[Any, tensor("[state][action]"), AS_TEXTS]
    coupling: Annotated[Any, tensor("[state][state]"), AS_TEXTS]
    learning: Path = Path()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        states, actions, _ = self.P.shape
        check_count(("P",), states, keys.MOST_STATES, "states")
        check_count(("P",), states * actions, 2000, "rows")
        check_axes(("P",), self.P, (states, actions, states), "states, actions, next states")
        check_axes(("reward",), self.reward, (states, actions), "states by actions")
        check_axes(("coupling",), self.coupling, (states, states), "states by states")
        return self
