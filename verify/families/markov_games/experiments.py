"""The figures of `lemmalab run`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.families.markov_games import descent
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.families.markov_games.competition import interior
from lemmalab.theory.families.markov_games.descent import KL, METHODS, Method
from lemmalab.verify.engine.curves import Experiment, Panel, Series, spread
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import runs, volunteers
from lemmalab.verify.families.markov_games.learning import mean_field, sampled
from lemmalab.verify.kernel.scalars import GaveUp

_POINTS = 30  # on a curve


def _no_rollouts(options: RunOptions) -> None:
    if options.rollout is not None:
        raise InvalidInput("--rollout: this model has no rollouts; leave it out")


def _regret(view: View, method: Method) -> tuple[list[Series], dict[str, float]]:
    """The regret up to each time, and the bound for that time where the step is in its range."""
    run = view[runs.FLOAT_RUN[method]]
    if run.sensitive:
        run = runs.reliable_run(view, method)
    gaps = arrays.floats(np.array(run.gaps))
    times = np.unique(np.geomspace(1, len(gaps), _POINTS).round()).astype(int)
    regret = (gaps.cumsum()[times - 1] / times).tolist()
    curves, summary = [Series(f"{method.title} regret", times.tolist(), regret)], {method.regret.name: regret[-1]}
    if view.given({descent.c: fmpq(1)}).aside(runs.BOUND[method]) is not None:
        masses = np.minimum.accumulate([low for low, _ in run.masses]) if method is KL else [fmpq(1)] * len(gaps)
        at = (view.given({descent.T: fmpq(int(t)), descent.c: masses[t - 1]}) for t in times)
        bounds = [np.nan if (bound := each.aside(method.bound)) is None else float(bound) for each in at]
        curves.append(Series(f"our {method.title} bound", times.tolist(), bounds, role="bound"))
        summary |= {} if np.isnan(bounds[-1]) else {method.bound.name: bounds[-1]}
    return curves, summary


def _stable_steps(view: View) -> Panel:
    sizes, curves = sorted({4, 16, *view.data.pmd.sizes}), []
    for method in METHODS:
        formula = [float(view.given({g.N: fmpq(size)})[method.threshold]) for size in sizes]
        curves.append(Series(f"{method.title}, measured", sizes, [volunteers.stable_step(method, N) for N in sizes]))
        curves.append(Series(f"{method.title}, formula", sizes, formula, role="bound"))
    return Panel("the volunteer game's stable steps", "players N", "largest stable step", tuple(curves), log_x=True)


def mirror_descent(view: View, options: RunOptions) -> Experiment:
    """Regret against its bound, and the largest stable step against N. Nothing is random, so one run is made."""
    _no_rollouts(options)
    view = view.given({descent.T: fmpq(options.rounds or view.data.pmd.T)})
    methods = [
        each for each in METHODS if view.aside(each.eta) is not None and (each is not KL or view[interior].holds)
    ]
    if not methods:
        raise GaveUp("the game has no potential from which to choose a step; give pmd.eta_kl or pmd.eta_euclidean")
    found = [_regret(view, method) for method in methods]
    curves = [curve for own, _ in found for curve in own]
    if (trivial := view.aside(g.L)) is not None:
        ends = [1, int(view[descent.T])]
        curves.append(Series("L, which no gap exceeds", ends, [float(trivial)] * 2, role="reference"))
    options.advance()
    panels = (
        Panel("regret and its bound", "iterations T", "Nash regret", tuple(curves), log_x=True),
        _stable_steps(view),
    )
    return Experiment(panels, 1, (), {name: value for _, own in found for name, value in own.items()})


def _repeated(options: RunOptions, run: Callable[..., Any], *arguments: Any) -> list[Any]:
    _no_rollouts(options)
    if options.rounds is not None:
        raise InvalidInput("--rounds: this model takes the length of a run from learning.steps; leave it out")
    return options.repeated(run, *arguments)


def _each_variant(network: Any, names: Sequence[str], rng: np.random.Generator) -> dict[str, Array]:
    return {name: sampled.run(network, name, rng) for name in names}


def _band(label: str, stages: Sequence[Array], column: int) -> Series:
    """The median over the runs, and their range."""
    return spread(label, stages[0][:, 0].tolist(), [each[:, column] for each in stages])


def actor_critic(view: View, options: RunOptions) -> Experiment:
    """The critics against their exact limit, and the coupled loop against its exact drift."""
    network, names = view[sampled.NETWORK], (*n.VARIANTS, "coupled")
    results = _repeated(options, _each_variant, network, names)
    stages = {name: [each[name] for each in results] for name in names}
    critics = tuple(_band(name, stages[name], 1) for name in n.VARIANTS)
    coupled = _band("exact drift of a logit", stages["coupled"], 2), _band("error of the critics", stages["coupled"], 1)
    summary = {f"{curve.label} error": curve.y[-1] for curve in critics} | {"drift left": coupled[0].y[-1]}
    failures = [
        f"run {k + 1}: the {name} critics diverged"
        for k, each in enumerate(results)
        for name in names
        if not np.isfinite(each[name]).all()
    ]
    panels = (
        Panel("critics at a fixed policy", "steps", "relative error against the exact limit", critics, log_x=True),
        Panel("the coupled actor-critic", "steps", "size, for rewards of span 1", coupled, log_x=True),
    )
    sent = {symbol.name: float(view[symbol]) for symbol in n.SENT.values()}
    return Experiment(panels, options.runs, tuple(failures), summary | sent, "diverged")


def single_path(view: View, options: RunOptions) -> Experiment:
    """The learnt law against the enclosed equilibrium."""
    game, target = view[mean_field.MODEL].converted(arrays.floats), view[m.mean_field].floats[:, 0]
    stages = _repeated(options, mean_field.single_path, game, view.data.learning, target)
    curve = _band("median and range of the runs", stages, 1)
    panel = Panel("learning along one path", "steps", "l1 distance from the equilibrium", (curve,), log_x=True)
    return Experiment((panel,), options.runs, (), {"distance": curve.y[-1]})
