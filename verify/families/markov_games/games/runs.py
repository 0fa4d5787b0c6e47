"""What a run of mirror descent shows. It is enclosed in balls where that is affordable, and else run in floats."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.theory.core.terms import Call, Symbol
from lemmalab.theory.families.markov_games import descent
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games.competition import interior
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, KL, METHODS, Method
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, require, scalar_at
from lemmalab.verify.families.markov_games import arrays, precision
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import forms, mirror
from lemmalab.verify.families.markov_games.games.evaluation import EVALUATION, GAME, START, Evaluation, of_member
from lemmalab.verify.families.markov_games.games.forms import Policy
from lemmalab.verify.families.markov_games.games.mirror import Iterate
from lemmalab.verify.families.markov_games.games.potential import DECISION, potential_of
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar

RUN = {m: Symbol(f"the {m.name} run", "", "the run") for m in METHODS}
QUICK_RUN = {m: Symbol(f"the quick {m.name} run", "", "the run, in balls only if that is quick") for m in METHODS}
FLOAT_RUN = {m: Symbol(f"the {m.name} run in floats", "", "the run") for m in METHODS}
_CHECKED_STEPS = {m: Symbol(f"the {m.name} steps", "", "both sides of each step") for m in METHODS}
BOUND = {m: Symbol(f"{m.bound.name}, in range", m.bound.latex, m.bound.meaning) for m in METHODS}
_TIES_COUNTED = Symbol("c with ties", "", "c, where candidates that balls cannot separate count as ties")
_RESTING = Symbol("resting states", "", "by state, whether no run from the case's policy moves it")
_SPOT_CHECKS = 8  # steps of a run in floats that are taken again in balls
_MOST_FLOAT_WORK = 2 * 10**11
_MOST_EXACT_BITS, _MOST_EXACT_WORK = 50_000, 3 * 10**9
_ROUNDING = 1e-14


@dataclass
class Run:
    """`gaps` start at the first iterate after the start.

    `kept` are policies of a run in floats, by step. Such a run is `sensitive` if rounding may have changed it.
    """

    policy: Policy
    gaps: list[Any] = field(default_factory=list)
    masses: list[tuple[Any, Any]] = field(default_factory=list)
    steps: list[Array] = field(default_factory=list)  # gain, forward and backward, by start state
    kept: list[Policy] = field(default_factory=list)
    sensitive: bool = False


def _potential(view: View, play: Evaluation) -> Array:
    """The value of the stage potential, by start state."""
    stage, game = view[DECISION].stage, play.game
    if stage is None:
        assert isinstance(game, forms.Congestion)
        return play.resolvent @ game.rosenthal(play.policy)
    joint = arrays.product_law(forms.members(forms.one_by_one(play.policy, game.counts)))
    return play.resolvent @ (joint * stage).sum(1)


def _sides(old: Iterate, new: Iterate, gain: Array, resting: Array) -> Array:
    """By start state: a step's gain of potential, and its divergences forward and backward under the new visitation.

    From a start state where the step changes nothing, all three are exactly zero.
    """
    visits = new.play.resolvent * (1 - new.play.game.gamma)
    sides = np.stack([gain, visits @ mirror.divergence(new, old), visits @ mirror.divergence(old, new)])
    return np.where(mirror.unchanged(old.play, new.play, resting), ZERO, sides)


def _in_balls(
    view: View, method: Method, policy: Policy, count: int, resting: Array | None, watch: precision.Watch
) -> Run:
    start = mirror.first(view[GAME].converted(arrays.balls), list(map(arrays.balls, policy)), method)
    return _run_from(view, method, start, count, resting, watch)


def _run_from(
    view: View, method: Method, old: Iterate, count: int, resting: Array | None, watch: precision.Watch
) -> Run:
    """Takes `count` steps. With `resting`, the states that no step moves, it also records `_sides` of each."""
    run, before = Run(old.play.policy), None if resting is None else _potential(view, old.play)
    for done, new in enumerate(mirror.iterates(old, view[method.eta], count), start=1):
        watch(done, np.concatenate([block.ravel() for block in new.logs or new.play.policy]))
        run.gaps.append(new.play.nash_gap)
        run.masses += [mirror.greedy_mass(new.play)] if method is KL else []
        if resting is not None:
            after = _potential(view, new.play)
            run.steps.append(_sides(old, new, after - before, resting))
            before = after
        old, run.policy = new, new.play.policy
    return run


def _has_potential(view: View) -> bool:
    """Whether the game has a potential. The regret does not depend on the answer, so it is not recorded as read."""
    decision = view.aside(DECISION)
    return decision is not None and decision.finding.holds


def _step_count(view: View, method: Method) -> int:
    """The number of steps. Raises if the run cannot start, and reads the step size at the working precision."""
    if method is KL:
        require(view, interior, "a KL run needs a policy with no zero probability")
    view[method.eta]
    return int(view[descent.T])


def _enclosed(view: View, method: Method, most: int) -> Run | None:
    count, resting = _step_count(view, method), view[_RESTING] if _has_potential(view) else None
    run = partial(_in_balls, view, method, view[START], count, resting)
    with suppress(GaveUp), view.instance.recording(counted=False):
        return precision.enclosed(view, run, count, view[GAME].work, most)
    return None


def _run(view: View, method: Method, most: int = precision.MOST_WORK) -> Run:
    return _enclosed(view, method, most) or view[FLOAT_RUN[method]]


def _quick_run(view: View, method: Method) -> Run:
    """The run in balls if that is cheap or if floats cannot follow it, and otherwise in floats."""
    if run := _enclosed(view, method, precision.MOST_WORK // 10):
        return run
    floating = view.aside(FLOAT_RUN[method])
    return _run(view, method) if floating and floating.sensitive else view[FLOAT_RUN[method]]


def reliable_run(view: View, method: Method) -> Run:
    """The run, provided that rounding has not changed its iterates."""
    if view[RUN[method]].sensitive:
        raise GaveUp(f"{precision.SENSITIVE}; lower pmd.T or the step")
    return view[RUN[method]]


def _in_floats(view: View, method: Method) -> Run:
    if _step_count(view, method) * view[GAME].work > _MOST_FLOAT_WORK:
        raise GaveUp("the run is past the limit on work; lower pmd.T")
    start = [arrays.floats(block) for block in view[START]]
    (run, noise), (other, _) = (_float_run(view, method, own) for own in (start, precision.nudged(start)))
    gaps, other_gaps = arrays.floats(np.array([run.gaps, other.gaps]))
    apart = max(np.abs(one - two).max() for one, two in zip(run.policy, other.policy, strict=True))
    error, size = max(noise, np.abs(gaps - other_gaps).max()), max(gaps.max(), float(view[g.nash_gap]))
    run.sensitive = not (apart <= precision.AGREEMENT and (error <= precision.AGREEMENT * size or view[_RESTING].all()))
    return run


def _float_run(view: View, method: Method, policy: Policy) -> tuple[Run, float]:
    """The run, and the largest gap that rounding may have hidden."""
    count, game = int(view[descent.T]), view[GAME].converted(arrays.floats)
    run, hidden = Run(policy, kept=[policy]), 0.0
    start, marks = mirror.first(game, run.policy, method), set(np.geomspace(1, count, _SPOT_CHECKS).astype(int))
    for done, new in enumerate(mirror.iterates(start, arrays.floats(view[method.eta]), count), start=1):
        gap, noise = new.play.nash_gap, _ROUNDING * max(np.abs(q).max() for q in new.play.q) / (1 - game.gamma)
        if not np.isfinite(gap):
            raise GaveUp("the run left the range of floating point; rescale the rewards")
        run.policy, hidden = new.play.policy, max(hidden, noise)
        run.gaps.append(arb(float(gap) if gap > noise else 0))
        run.masses += [tuple(arb(float(x)) for x in mirror.greedy_mass(new.play))] if method is KL else []
        run.kept += [run.policy] if done in marks and done < count else []
    return run, hidden


def _checked_steps(view: View, method: Method) -> Array:
    """[step][gain, forward, backward][start state]. Of a run in floats, a few steps are taken again in balls."""
    potential_of(view)
    run = view[RUN[method]]
    if run.steps:
        return np.array(run.steps)
    floor = 1e-300 if method is KL else 0  # a KL step needs positive probabilities
    starts = [[arrays.exact_laws(block + floor) for block in policy] for policy in run.kept]
    none_resting = np.zeros(len(view[GAME].P), bool)
    again = (partial(_in_balls, view, method, policy, 1, none_resting) for policy in starts)
    return np.array([precision.enclosed(view, one, 1, view[GAME].work).steps[0] for one in again])


def _exact_shortfall(view: View) -> Scalar:
    """The largest promised less actual gain of the Euclidean run, in rationals, which decide a gain of exactly 0."""
    potential_of(view)
    game, count = view[GAME], _step_count(view, EUCLIDEAN)

    def watch(_: int, policy: Array) -> None:
        bits = (64 + max(entry.height_bits() for entry in policy)) * sum(game.counts) * len(game.P)
        if bits > _MOST_EXACT_BITS or bits * game.work * count > _MOST_EXACT_WORK:
            raise GaveUp("the exact iterates grow too long")

    watch(0, np.concatenate([block.ravel() for block in view[START]]))
    run = _run_from(view, EUCLIDEAN, mirror.first(game, view[START], EUCLIDEAN), count, view[_RESTING], watch)
    return view.given({RUN[EUCLIDEAN]: run})[Call("max_entry", EUCLIDEAN.promise - EUCLIDEAN.gain)]


def _eta(view: View, method: Method) -> Scalar:
    given = getattr(view.data.pmd, method.eta.name)
    if given is not None:
        return scalars.exact(given)
    if not scalars.radius(view[g.L]) * 10**9 <= view[g.L]:  # or a poor solution of its program would set the step
        raise GaveUp(f"phi_span is too loosely enclosed to set the step; give pmd.{method.eta.name}")
    largest = ONE if scalars.is_zero(view[g.L]) else scalars.lower(view[descent.LARGEST_STEP[method]])
    return largest if isinstance(largest, fmpq) else largest.fmpq()


def _least_mass(view: View, end: int) -> Scalar:
    return arrays.least(np.array([pair[end] for pair in reliable_run(view, KL).masses]))


def _c(view: View) -> Scalar:
    low, high = view[descent.c_proved], _least_mass(view, 1)
    return scalars.hull(low, high) if high - low < low * arb(2) ** (-ctx.prec // 2) else view[_TIES_COUNTED]


def _tightness(view: View, method: Method) -> Scalar:
    pairs = zip(view[method.promise].raw.entries(), view[method.gain].raw.entries(), strict=True)
    shares = [promise / gain for promise, gain in pairs if gain > 1000 * scalars.radius(gain)]
    return arrays.largest(np.array(shares or [scalars.ZERO]))


def _worst_step(view: View, method: Method) -> dict[str, int]:
    step, state = divmod(int(arrays.entries(view[method.promise - method.gain]).argmax()), len(view[GAME].P))
    return {"step": step + 1, "start state": state}


def _bound_in_range(view: View, method: Method) -> Scalar:
    if not scalars.is_zero(view[g.L]):
        scalars.require(scalars.at_most(view[method.eta], view[descent.LARGEST_STEP[method]]), "the step is too large")
    return view[method.bound]


def _quantities(method: Method) -> Iterator[Quantity]:
    def side(position: int) -> Callable[[View], Any]:
        return lambda v: arrays.matrix(v[_CHECKED_STEPS[method]][:, position].ravel())

    yield Quantity(method.eta, partial(_eta, method=method))
    yield Quantity(RUN[method], partial(_run, method=method))
    yield Quantity(QUICK_RUN[method], partial(_quick_run, method=method))
    yield Quantity(FLOAT_RUN[method], partial(_in_floats, method=method), floating=True)
    yield Quantity(_CHECKED_STEPS[method], partial(_checked_steps, method=method))
    yield Quantity(BOUND[method], partial(_bound_in_range, method=method))
    yield Quantity(method.regret, lambda v: sum(reliable_run(v, method).gaps) / v[descent.T])
    yield Quantity(method.final_gap, lambda v: reliable_run(v, method).gaps[-1])
    yield Quantity(method.final_policy, lambda v: arrays.matrix(of_member(v, reliable_run(v, method).policy)))
    yield from map(Quantity, (method.gain, method.forward, method.backward), map(side, range(3)))
    yield Quantity(method.tightness, partial(_tightness, method=method))
    yield Quantity(method.worst_step, partial(_worst_step, method=method))


QUANTITIES = (
    scalar_at(descent.T, "pmd.T"),
    checked_by(interior, lambda v: all(block.min() > 0 for block in v[START]), "the policy has a zero"),
    Quantity(_RESTING, lambda v: mirror.at_rest(v[EVALUATION])),
    checked_by(descent.at_rest, lambda v: v[_RESTING].all(), "some player may move"),
    Quantity(descent.exact_shortfall, _exact_shortfall),
    Quantity(descent.c_proved, lambda v: _least_mass(v, 0)),
    Quantity(descent.c, _c),
    Quantity(_TIES_COUNTED, lambda v: _least_mass(v, 1), floating=True),
    *(quantity for method in METHODS for quantity in _quantities(method)),
)
