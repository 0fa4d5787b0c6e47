"""Open-loop Nash and mean-field equilibria, in either time, through the costate form that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from flint import ctx, fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.lq import affine, costate_form, costate_horizon
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.costate_horizon import Instant, Played
from lemmalab.verify.kernel.lq.costate_roots import stationary
from lemmalab.verify.kernel.lq.normal_form import (
    Game,
    MeanFieldGame,
    Policy,
    Population,
    Solution,
    Stage,
    Stages,
    Timing,
    Value,
    blocks,
)
from lemmalab.verify.kernel.lq.precision import sharpened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import GaveUp, Scalar
from lemmalab.verify.lq import convexity, costate_roots
from lemmalab.verify.lq.feedback import MOST_STAGES

_ON_A_HORIZON = "the boundary problem of the costates has one solution from every start, and every cost is convex"


@dataclass(frozen=True)
class _Path:
    """The solution at each of `length` times."""

    at: Callable[[int], Played]
    length: int = 1


def open_loop(view: View, game: Game, step: str = "open-loop") -> Solution:
    """The open-loop Nash equilibrium. The game must have no noise.

    The quantity being computed must have an `id`, under which a certificate keeps the candidates of this `step`.
    """
    (n, _), timing, owns = game.B.shape, game.timing, blocks(game.sizes)
    form, rows = costate_form.open_loop(game)[0], blocks([n] * len(owns))
    for i, (cost, end, own) in enumerate(zip(game.costs, game.terminals, owns, strict=True)):
        alone = convexity.own_regulator(timing, game.A, game.B.picked(columns=own), cost, end.Q, own)
        convexity.require_convex(view, f"{step}/convexity/{i + 1}", alone, f"player {i + 1}")

    def with_costates(values: Sequence[Value], Pi: Matrix) -> tuple[Value, ...]:
        parts = map(Pi.picked, rows)
        return tuple(replace(each, Pi=own[:, :n], pi=own[:, n:]) for each, own in zip(values, parts, strict=True))

    def stage(K: Matrix, values: tuple[Value, ...], changes: tuple[Value, ...] | None = None) -> Stage:
        policies = tuple(Policy(own[:, :n], own[:, n:]) for own in map(K.picked, owns))
        return Stage(policies, values, *_loop(form, K), changes)

    if timing.horizon is not None:
        path = _over_a_horizon(view, lambda: (*costate_form.open_loop(game), game))

        def read(instant: Instant) -> tuple[Value, ...]:
            return with_costates(list(map(affine.unbordered, instant.values)), instant.Pi)

        def at(time: int) -> Stage:
            played = path.at(time)
            return stage(played.K, read(played.now), None if played.later is None else read(played.later))

        costs = affine.costs_from(game.initial, at(0).values)
        return Solution(Stages(cache(at), path.length), f"the only equilibrium: {_ON_A_HORIZON}", costs, unique=True)
    root = costate_roots.least_root(view, step, form, unique=False)
    (Pi, K), unique = stationary(form, root.Pi), costate_roots.is_unique(form, root)
    policy = Policy(K[:, :n], K[:, n:])
    values, averages = zip(*(affine.loop_value(game, i, policy) for i in range(len(owns))), strict=True)
    found = stage(K, with_costates(values, Pi))
    summary = "the only stable equilibrium" if unique else "the equilibrium that settles fastest; there may be others"
    costs, steady = affine.costs_from(game.initial, values), affine.steady_state(game, found.F, found.f)
    return Solution([found], summary, costs, averages if timing.averaged else None, steady, unique)


def mean_field(view: View, game: MeanFieldGame, step: str = "mean-field") -> Solution:
    """The one mean-field equilibrium. Raises `Undefined` only if from some start there is certainly none, or several.

    An agent's state is its mean plus a noise that its own regulator controls, so its cost is the sum of their costs.
    """
    form, timing, populations = costate_form.mean_field(game)[0], game.timing, game.populations
    n, (states, controls) = form.A.shape[0], map(blocks, zip(*(each.B.shape for each in populations), strict=True))
    regulators = [_own_regulator(timing, each) for each in populations]
    try:
        owns = [
            convexity.solved(view, f"{step}/own/{i}", each, f"population {i}" if regulators[1:] else "an agent")
            for i, each in enumerate(regulators, start=1)
        ]
    except GaveUp:
        if timing.horizon is None:
            costate_roots.require_stabilisable(form)
        raise
    one, starts = Matrix.identity(n), [each.initial for each in populations if each.initial is not None]
    initial = above(*starts) if len(starts) == len(populations) else None

    def values(Pi: Matrix, alone: Sequence[Value]) -> tuple[Value, ...]:
        parts = zip(map(Pi.picked, states), alone, map(one.picked, states), strict=True)
        return tuple(Value(own.P, part[:, n:], PZ=part[:, :n] - own.P @ mean) for part, own, mean in parts)

    def stage(time: int, Pi: Matrix, K: Matrix, later: Instant | None = None) -> Stage:
        alone = [own.stages[time] for own in owns]
        parts = zip(map(K.picked, controls), (own.policies[0].K for own in alone), map(one.picked, states), strict=True)
        policies = tuple(Policy(gain, part[:, n:], part[:, :n] - gain @ mean) for part, gain, mean in parts)
        changes = None if later is None else values(later.Pi, [value for own in alone for value in own.changes or ()])
        return Stage(policies, values(Pi, [own.values[0] for own in alone]), *_loop(form, K), changes)

    def with_noise(along: Sequence[Value]) -> tuple[Scalar, ...] | None:
        costs, noise = affine.costs_from(initial, along), [own.stages[0].values[0].c for own in owns]
        if costs is None or any(each is None for each in noise):
            return None
        return tuple(cost + more for cost, more in zip(costs, noise, strict=True))

    if timing.horizon is not None:

        def data() -> tuple[Costates, Matrix, Game | None]:
            fresh, end = costate_form.mean_field(game)
            return fresh, end, costate_form.mean_game(game, fresh) if initial else None

        path = _over_a_horizon(view, data)

        def at(time: int) -> Stage:
            played = path.at(time)
            return stage(time, played.now.Pi, played.K, played.later)

        costs = with_noise(list(map(affine.unbordered, path.at(0).now.values)))
        return Solution(Stages(cache(at), path.length), f"the only equilibrium: {_ON_A_HORIZON}", costs)
    Pi, K = stationary(form, costate_roots.least_root(view, step, form, unique=True).Pi)
    found, policy, costs, averages = stage(0, Pi, K), Policy(K[:, :n], K[:, n:]), None, None
    steady = affine.steady_state(regulators[0], found.F, found.f)
    if initial and all(own.stages[0].values[0].c is not None for own in owns):
        means = costate_form.mean_game(game, form)
        costs = with_noise([affine.loop_value(means, i, policy)[0] for i in range(len(owns))])
    if timing.averaged and steady:
        rest, noise = -policy.K @ steady - policy.k, (cost for own in owns for cost in own.average_costs or ())
        parts = zip(populations, states, controls, noise, strict=True)
        averages = tuple(
            _stage_cost(each, above(steady.picked(x), steady), above(rest.picked(u), rest)) + more
            for each, x, u, more in parts
        )
    summary = f"the only equilibrium: {n} of the {2 * n} roots are stable, and none lies on the boundary"
    return Solution([found], summary, costs, averages, steady)


def _own_regulator(timing: Timing, each: Population) -> Game:
    alone = convexity.own_regulator(timing, each.A, each.B, each.cost, each.terminal.Q, range(each.B.shape[1]))
    return replace(alone, W=each.W)


def _stage_cost(each: Population, x: Matrix, u: Matrix) -> Scalar:
    cost = each.cost
    return x.inner(cost.Q @ x + (cost.N @ u + cost.q) * 2) + u.inner(cost.R @ u + cost.r * 2) + cost.s


def _loop(form: Costates, K: Matrix) -> tuple[Matrix, Matrix]:
    return form.A - form.B @ K[:, :-1], form.d - form.B @ K[:, -1:]


def _over_a_horizon(view: View, data: Callable[[], tuple[Costates, Matrix, Game | None]]) -> _Path:
    """Solves the boundary problem. `data` makes the form, its last costates, and the game whose costs are wanted."""

    def prepared() -> tuple[Costates, list[Regulator], Instant]:
        form, Pi, game = data()
        players = [affine.augmented(game, i).fresh() for i in range(len(game.costs))] if game else []
        ends = [affine.bordered(end.Q, end.q, end.s) for end in game.terminals] if game else []
        return form.augmented, players, Instant(Pi, ends)

    form, players, end = prepared()
    horizon = form.timing.horizon
    assert horizon is not None
    view.instance.work += 100
    if form.timing.continuous:
        with ctx.workprec(2 * ctx.prec):
            start = costate_horizon.at_start(form, players, end, horizon)
        return _Path(lambda _: start)
    if (length := int(horizon)) > MOST_STAGES:
        raise GaveUp(f"the horizon has {length} stages, and the limit is {MOST_STAGES}")

    def run() -> dict[int, Played]:
        form, players, end = prepared()
        return costate_horizon.backwards(form, [each.weights for each in players], end, length)

    matrices = (form.A, form.B, form.Q, form.N, form.S, form.R, form.own_A, form.own_B, end.Pi, *end.values)
    if (
        all(each.exact for each in matrices)
        and all(each.exact for each in players)
        and isinstance(form.timing.discount, fmpq)
    ):
        work = 4 * length * (1 + len(players)) * sum(form.B.shape) ** 3
        found = sharpened(run, lambda every: [every[0].now.Pi, *every[0].now.values], work)
    else:  # the radii of the data limit those of the result, so only the caller can raise the precision
        found = run()

    def at(time: int) -> Played:
        if time not in found:
            raise GaveUp(f"the costates are no function of the state at t = {time}, so there is no gain at that time")
        return found[time]

    return _Path(at, length)
