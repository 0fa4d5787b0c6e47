"""Gradient play, really run from near each known equilibrium, against the rate that its Jacobian predicts."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from lemmalab.verify.engine.curves import Experiment, Panel, Series
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.game.multiple_equilibria import growths
from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.lq import coupled
from lemmalab.verify.kernel.scalars import Undecided
from lemmalab.verify.numerics.equilibria import FloatConditions, Linearised

_NUDGE, _MOST_SHOWN = 1e-4, 3


def gradients(game: FloatConditions, K: Array, start: Array) -> Array:
    """Each player's gradient of tr(P Sigma0) in its own gain, stacked. Raises `Undecided` unless K stabilises."""
    linear = Linearised(game, K)
    return 2 * linear.residual @ _state_covariance(linear, start)


def _run(data: LqGame, start: Array, equilibria: Sequence[tuple[Array, float]], steps: int, rng: Generator) -> Array:
    """For each equilibrium and its step size, the distance from it at each step, while the gains stabilise."""
    game, distances = FloatConditions(coupled.conditions(data.game())), np.full((len(equilibria), steps + 1), np.nan)
    for (centre, step), row in zip(equilibria, distances, strict=True):
        push = rng.standard_normal(centre.shape)
        K = centre + _NUDGE * push / np.linalg.norm(push)
        with suppress(Undecided, np.linalg.LinAlgError):
            for t in range(steps + 1):
                row[t] = np.linalg.norm(K - centre)
                K = K - step * gradients(game, K, start)
    return distances


def experiment(view: View, options: RunOptions) -> Experiment:
    """A run fails if it ends further from its equilibrium than it began."""
    data = view.data
    findings.refuse_continuous_run(view)
    if data.horizon:
        raise InvalidInput("horizon: gradient play is run on games with no horizon; remove the key")
    game, steps = FloatConditions(coupled.conditions(data.game())), options.rounds or 300
    start = np.eye(len(data.A)) if data.Sigma0 is None else tables.matrix(data.Sigma0).floats
    shown, equilibria = sorted(view[growths], key=lambda pair: -float(pair[0]))[:_MOST_SHOWN], []
    for _, gain in shown:
        linear = Linearised(game, gain.floats)
        step = float(np.linalg.norm(linear.inverse, -2) / (4 * np.linalg.norm(_state_covariance(linear, start), 2)))
        equilibria.append((gain.floats, step))
    runs = np.array(options.repeated(_run, data, start, equilibria, steps))
    panels, failures, summary = [], list[str](), dict[str, float]()
    for k, ((growth, _), (_, step)) in enumerate(zip(shown, equilibria, strict=True)):
        name, distances = f"equilibrium {k + 1}", runs[:, k]
        failures += [
            f"{name}, run {run}: " + ("left the stable set" if np.isnan(row[-1]) else "moved away")
            for run, row in enumerate(distances, start=1)
            if not row[-1] <= row[0]
        ]
        times, factor = list(range(steps + 1)), 1 + step * float(growth)
        predicted = np.minimum(_NUDGE * factor ** np.array(times), 10)
        series = (
            Series("median of the runs", times, np.median(distances, axis=0).tolist()),
            Series("rate of the Jacobian", times, predicted.tolist(), role="bound"),
        )
        panels.append(Panel(name, "step", "distance from the equilibrium", series, floor=1e-12))
        summary[f"{name}: step"] = step
        summary |= findings.quoted(f"{name}: predicted factor a step", 1 + growth * scalars.exact(step))
    return Experiment(tuple(panels), options.runs * len(shown), tuple(failures), summary, "missed")


def _state_covariance(linear: Linearised, start: Array) -> Array:
    for power in linear.summed.squares:
        start = start + power @ start @ power.T
    return start
