"""Algorithm 1: each population learns against the means, and the central simulator updates them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem, is_stable
from lemmalab.verify.families.mean_field.algorithms.game import Array, Destabilised, Populations, Schedule

# Each is given the round, from 0, the population's position and its problem; the second also the gain that is held.
GainLearner = Callable[[int, int, Problem], Array]
OffsetLearner = Callable[[int, int, Problem, Array], Array]


@dataclass(frozen=True)
class Run:
    """The iterates of F and C, from zero; the last gains and offsets; and why the run stopped, if it stopped early."""

    F: tuple[Array, ...]
    C: tuple[Array, ...]
    K1: tuple[Array, ...]
    K2: tuple[Array, ...]
    failure: str | None


def simulated_dynamics(game: Populations, gains: list[Array]) -> Array:
    """The F of the means when each population plays its gain."""
    m = len(game[0].A)
    own = scipy.linalg.block_diag(*(agent.A - agent.B @ K[:, :m] for agent, K in zip(game, gains, strict=True)))
    return own - np.vstack([agent.B @ K[:, m:] for agent, K in zip(game, gains, strict=True)])


def simulated_drift(game: Populations, offsets: list[Array]) -> Array:
    """The C of the means when each population plays its offset."""
    return -np.concatenate([agent.B @ offset for agent, offset in zip(game, offsets, strict=True)])


def rounds(game: Populations, S1: int, S2: int, learn_gain: GainLearner, learn_offset: OffsetLearner) -> Run:
    """The outer loops, with any inner learners. Every round starts them afresh, from K0 or from the offset 0."""
    n = len(game) * len(game[0].A)
    F, C, where = [np.zeros((n, n))], [np.zeros(n)], ""
    gains = [Problem(agent, Means(game, F[0], C[0])).start for agent in game]
    offsets = [np.zeros(len(gain)) for gain in gains]
    try:
        for number in range(S1 - 1):
            means = Means(game, F[-1], C[0])
            for l, agent in enumerate(game):
                where, problem = f"gain round {number + 1}, population '{agent.name}'", Problem(agent, means)
                gains[l] = learn_gain(number, l, problem)
                problem.check(gains[l])
            F.append(simulated_dynamics(game, gains))
            if not is_stable(F[-1]):
                where = f"gain round {number + 1}"
                raise Destabilised("the simulator's F is not stable")
        for number in range(S2):
            means = Means(game, F[-1], C[-1])
            for l, agent in enumerate(game):
                where = f"offset round {number + 1}, population '{agent.name}'"
                offsets[l] = learn_offset(number, l, Problem(agent, means), gains[l])
                if not np.abs(offsets[l]).max() < 1e100:
                    raise Destabilised("the offset diverged")
            C.append(simulated_drift(game, offsets))
    except Destabilised as error:
        return Run(tuple(F), tuple(C), tuple(gains), tuple(offsets), f"{where}: {error}")
    return Run(tuple(F), tuple(C), tuple(gains), tuple(offsets), None)


def exact_update(game: Populations, S1: int, S2: int) -> Run:
    """Runs Algorithm 1 with exact best responses in place of ZSO."""
    return rounds(
        game, S1, S2, lambda s, l, problem: problem.best_gain, lambda s, l, problem, K: problem.offset_cost(K).best
    )


def learn(game: Populations, schedule: Schedule, rng: np.random.Generator, horizon: int | None = None) -> Run:
    """Runs Algorithm 1 with the printed ZSO, on the exact cost or on one rollout of `horizon` steps for each sample."""
    from lemmalab.verify.families.mean_field.algorithms import zso

    return rounds(
        game,
        schedule.S1,
        schedule.S2,
        lambda s, l, problem: zso.learn_gain(problem, schedule.gain, rng, horizon),
        lambda s, l, problem, K: zso.learn_offset(problem, K, schedule.offset, rng, horizon),
    )
