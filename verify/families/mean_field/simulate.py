"""Floating-point runs of the learning algorithm, as quantities. The solvers are imported only when one is read."""

import math
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from statistics import fmean
from typing import Any

import numpy as np

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field.model import CU, CZ, K0, A, B, Q, W, beta, k, l, n, omega
from lemmalab.verify.engine.curves import Experiment
from lemmalab.verify.engine.family import Quantity, RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput, NoSolution
from lemmalab.verify.families.mean_field.algorithms.game import (
    Agent,
    Destabilised,
    NotAllowed,
    Parameters,
    Populations,
    Schedule,
)
from lemmalab.verify.families.mean_field.schedule import GAIN_RUN, OFFSET_RUN, Prescribed, schedule
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp

_TUTORIAL_ROUNDS = 25
_QUICK_RUNS = 3
_MOST_WORK, _REPEATED_WORK = 3e9, 1e9  # of one run, and of several together; see _work
_NOISE_RUNS = 10
_RESOLVED = 1000  # an error counts from so many times the uncertainty of its target

_game = Symbol("game", "", "the game in floating point")
_gain_run = Symbol("gain_run", "", "errors of one run on the gain, in the Gaussian limit", indices=[l])
_offset_run = Symbol("offset_run", "", "errors of one run on the offset, in the Gaussian limit", indices=[l])
_whole_run = Symbol("whole_run", "", "one run of Algorithm 1, in the Gaussian limit")
_sampled_runs = Symbol("sampled_runs", "", "sampled runs of Algorithm 1 at the practical parameters")


def _floats(view: View) -> Populations:
    agents, names = [], list(view.data.named)
    for each in view.each(l):
        m = each[A].shape[0]
        weights, offsets = np.zeros((len(names), m, m)), np.zeros((len(names), m))
        for other in each.each(k):
            position = names.index(other.member(k))
            weights[position], offsets[position] = other[CZ].floats, other[beta].floats.ravel()
        own = {symbol.name: each[symbol].floats for symbol in (A, B, Q, CU, W, omega, K0)}
        agents.append(Agent(each.member(l), CZ=weights, beta=offsets, **own))
    return tuple(agents)


def _position(view: View) -> int:
    return list(view.data.named).index(view.member(l))


def _parameters(prescribed: Prescribed) -> Parameters:
    r, eta, batch, R, Dim = map(float, prescribed)
    if not (r > 0 and math.isfinite(batch * R)):
        raise GaveUp("the prescribed parameters are beyond floating point")
    return Parameters(r, eta, batch, round(R), round(Dim))


def _problem(view: View, F: Symbol, C: Symbol | None = None) -> Any:
    from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem

    view[eq.P]
    game, dynamics = view[_game], view[F].floats
    drift = view[C].floats.ravel() if C else np.zeros(len(dynamics))
    return Problem(game[_position(view)], Means(game, dynamics, drift))


def _run_gain(view: View) -> Any:
    from lemmalab.verify.families.mean_field.algorithms.gaussian_limit import gain_run

    parameters = _parameters(tuple(view[symbol] for symbol in GAIN_RUN))
    return gain_run(_problem(view, inner.F_faced), parameters, view.generator())


def _run_offset(view: View) -> Any:
    from lemmalab.verify.families.mean_field.algorithms.gaussian_limit import offset_run

    parameters = _parameters(tuple(view[symbol] for symbol in OFFSET_RUN))
    problem = _problem(view, inner.F_held, inner.C_faced)
    return offset_run(problem, view[inner.K_held].floats, parameters, view.generator())


def _run_whole(view: View) -> Any:
    from lemmalab.verify.families.mean_field.algorithms.gaussian_limit import algorithm_run

    phases = (view[schedule].gains, view[schedule].offsets)
    gains, offsets = ([[_parameters(run) if run else None for run in runs] for runs in phase] for phase in phases)
    if not offsets:
        raise GaveUp("there is no round on the offsets")
    return algorithm_run(view[_game], gains, offsets, view.generator())


def _distance(view: View, run: Any, learnt: Callable[[Any], Any], target: Symbol) -> float:
    """The distance of what a run learnt from its target. It is infinite if the run destabilised."""
    if run.failure:
        return math.inf
    distance = float(np.linalg.norm(np.ravel(learnt(run)) - view[target].floats.ravel()))
    if 0 < distance < _RESOLVED * (float(view[target].radius) + np.spacing(float(view[target].size))):
        raise GaveUp("the error is lost in rounding")
    return distance


def _practical(view: View) -> Schedule:
    given, Dim = view.data.learning, view.size(n)
    gain = Parameters(float(given.r1), float(given.eta1), given.k1, given.R1, Dim)
    return Schedule(gain, Parameters(float(given.r2), float(given.eta2), given.k2, given.R2, Dim), given.S1, given.S2)


def _work(view: View, plan: Schedule) -> float:
    """Roughly the arithmetic of one run: the cost evaluations, each weighted by the size of its linear systems."""
    m, L = len(view.data.population[0].A), len(view.data.population)
    samples = (plan.S1 - 1) * plan.gain.k * plan.gain.R + plan.S2 * plan.offset.k * plan.offset.R
    return L * samples * (L + 1) * m**3


def _run_sampled(view: View) -> list[Any]:
    """`learning.runs` sampled runs. By default there are up to 3, as far as the limit on work allows."""
    view[eq.F]
    plan = _practical(view)
    work = _work(view, plan)
    runs = view.data.learning.runs or min(_QUICK_RUNS, max(int(_REPEATED_WORK // work), int(work <= _MOST_WORK)))
    if not runs:
        raise GaveUp("one run is too long for a quick check; set runs = 1 under [learning], or lower k1, R1, k2 and R2")
    from lemmalab.verify.families.mean_field.algorithms.learn import learn

    return [learn(view[_game], plan, rng) for rng in view.generator().spawn(runs)]


def _runs_stable(view: View) -> Finding:
    runs = view[_sampled_runs]
    failures = [run.failure for run in runs if run.failure]
    if failures:
        return Finding(False, f"{len(failures)} of {len(runs)} runs destabilised; the first: {failures[0]}")
    counted = "1 run" if len(runs) == 1 else f"{len(runs)} runs"
    return Finding(True, f"mean errors of {counted}, none destabilised")


def _mean_error(iterates: str, target: Symbol) -> Callable[[View], float]:
    return lambda view: fmean(
        _distance(view, run, lambda run: getattr(run, iterates)[-1], target) for run in view[_sampled_runs]
    )


def _noise_observed(view: View) -> float:
    from lemmalab.verify.families.mean_field.algorithms.noise_floor import observed_error

    view[inner.Gap1]
    runs = view.data.learning.runs or _NOISE_RUNS
    return observed_error(_problem(view, inner.F_faced), _practical(view).gain, runs, view.generator())


def _noise_predicted(view: View) -> float:
    from lemmalab.verify.families.mean_field.algorithms.noise_floor import predicted_error

    view[inner.Gap1]
    return predicted_error(_problem(view, inner.F_faced), _practical(view).gain)


def experiment(view: View, options: RunOptions) -> Experiment:
    """The tutorial's experiment, at the case's practical parameters."""
    name = view.instance.case.name
    if not view[seen.unique_equilibrium].holds:
        raise NoSolution(f"{name}: {view[seen.unique_equilibrium].reason}")
    for needed in (seen.noisy, seen.starts_stable):
        if not view[needed].holds:
            raise InvalidInput(f"{name}: learning needs that {needed.meaning}, but {view[needed].reason}")
    from lemmalab.verify.families.mean_field.algorithms.experiment import Target
    from lemmalab.verify.families.mean_field.algorithms.experiment import experiment as repeat

    plan, given = _practical(view), view.data.learning.model_fields_set
    rounds = options.rounds or _TUTORIAL_ROUNDS
    S1 = plan.S1 if "S1" in given and not options.rounds else rounds + 1
    S2 = plan.S2 if "S2" in given and not options.rounds else rounds
    T1, T2 = (None if value is None else float(value) for value in map(view.aside, (eq.T1, eq.T2)))
    F, C = Target("F", view[eq.F].floats, T1), Target("C", view[eq.C].floats.ravel(), T2)
    return repeat(view[_game], replace(plan, S1=S1, S2=S2), F, C, options)


def _from_whole_run(learnt: Callable[[View, Any], Any], target: Symbol) -> Callable[[View], float]:
    return lambda view: _distance(view, view[_whole_run], lambda run: learnt(view, run), target)


def _from_run(run: Symbol, error: str) -> Callable[[View], float]:
    return lambda view: float(attrgetter(error)(view[run]))


_RULES: dict[Symbol, Callable[[View], Any]] = {
    _game: _floats,
    _gain_run: _run_gain,
    _offset_run: _run_offset,
    _whole_run: _run_whole,
    _sampled_runs: _run_sampled,
    seen.SIMULATED[seen.gain_gap]: _from_run(_gain_run, "gap"),
    seen.SIMULATED[seen.gain_distance]: _from_run(_gain_run, "distance"),
    seen.SIMULATED[seen.offset_gap]: _from_run(_offset_run, "gap"),
    seen.SIMULATED[seen.offset_distance]: _from_run(_offset_run, "distance"),
    seen.SIMULATED[seen.F_error]: _from_whole_run(lambda view, run: run.F[-1], eq.F),
    seen.SIMULATED[seen.C_error]: _from_whole_run(lambda view, run: run.C[-2], eq.C),
    seen.SIMULATED[seen.K1_error]: _from_whole_run(lambda view, run: run.K1[_position(view)], eq.K1),
    seen.SIMULATED[seen.K2_error]: _from_whole_run(lambda view, run: run.K2[_position(view)], eq.K2),
    seen.runs_stable: _runs_stable,
    seen.F_error_sampled: _mean_error("F", eq.F),
    seen.C_error_sampled: _mean_error("C", eq.C),
    seen.noise_observed: _noise_observed,
    seen.noise_predicted: _noise_predicted,
}


def _in_floats(rule: Callable[[View], Any]) -> Callable[[View], Any]:
    """The rule, with a failure of floating point turned into `GaveUp`."""

    def guarded(view: View) -> Any:
        try:
            return rule(view)
        except (Destabilised, NotAllowed, np.linalg.LinAlgError) as error:
            raise GaveUp(f"a floating-point run stopped: {error}") from None

    return guarded


QUANTITIES = tuple(Quantity(symbol, _in_floats(rule), floating=True) for symbol, rule in _RULES.items())
