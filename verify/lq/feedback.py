"""Feedback solutions of a linear-quadratic game: solvers propose, and the kernel encloses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial, reduce
from typing import Literal

import numpy as np
from flint import ctx, fmpq

from lemmalab.verify.engine.instance import IN_DOUBLES, View
from lemmalab.verify.kernel import discs, entries, square
from lemmalab.verify.kernel.candidates import checker, note
from lemmalab.verify.kernel.lq import affine, coupled, equilibrium, existence, horizon, regulator, rescaling
from lemmalab.verify.kernel.lq.equilibrium import Equilibrium
from lemmalab.verify.kernel.lq.normal_form import Game, Policy, Solution, Stage, Stages, Value, blocks
from lemmalab.verify.kernel.lq.precision import sharpened, shortened
from lemmalab.verify.kernel.lq.regulator import Expansion, Regulator, Stabilising
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles, reaction
from lemmalab.verify.kernel.matrix import Arrayed, Matrix, above
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar, Undecided, Undefined, radius
from lemmalab.verify.lq import continuous_horizon
from lemmalab.verify.numerics import doubling, equilibria, riccati

Kind = Literal["optimal", "feedback-nash", "feedback-stackelberg", "saddle"]
MOST_STAGES = 5000
UNSTABILISABLE = "the system is not stabilizable: A has an unstable mode that no player can move"
_MOST_SHARPENED = 20  # states, up to which small entries of P are enclosed again with more bits
_MOST_TESTED_FIRST = 10  # states, up to which exact tests are quicker than a recursion that fails
_MOST_IN_BALLS = 16  # states, up to which doubles are not tried first
_ACCURACY = 8e-11  # relative to the largest entry, for an enclosure in doubles to be kept
_SECOND_TRY = "policy-iteration"  # the step of the candidate at the working precision, as certificates hold it


def solve(view: View, game: Game, kind: Kind, step: str = "feedback", roles: Roles | None = None) -> Solution:
    """The feedback solution. Raises `Undefined`, with the cause, only if there is certainly none.

    The quantity being computed must have an `id`, under which a certificate keeps the candidates of this `step`.
    Unless `roles` says otherwise, the players are named 1, 2, ..., and the first leads in a Stackelberg game.
    """
    roles = _checked_roles(game, kind, roles)
    if game.timing.horizon is None:
        return _stationary(view, game, roles, step)
    if not game.timing.continuous:
        return _finite(view, game, roles, int(game.timing.horizon))
    return continuous_horizon.solve(game, kind)


def quadratic_terms(
    view: View, game: Game, kind: Kind, step: str, roles: Roles | None = None
) -> tuple[Matrix, Sequence[Matrix]]:
    """The joint gain and each player's P at t = 0, as `solve` finds them. With no horizon, it computes nothing else."""
    if game.timing.horizon is None:
        return _stationary_gains(view, game, _checked_roles(game, kind, roles), step)[:2]
    stage = solve(view, game, kind, step, roles).stages[0]
    return above(*(each.K for each in stage.policies)), [each.P for each in stage.values]


def _checked_roles(game: Game, kind: Kind, roles: Roles | None) -> Roles:
    if roles is None:
        leader, maximiser = 0 if kind == "feedback-stackelberg" else None, 1 if kind == "saddle" else None
        roles = Roles.numbered(game.sizes, leader, maximiser)
    if game.timing.continuous:
        require_instant_equilibrium(game, roles)
    return roles


def stabilising(view: View, step: str, problem: Regulator, maximised: int = 0) -> Stabilising:
    """The solution of one cost with no horizon. The last `maximised` entries of the control are a maximiser's."""
    root = stable_root(view, step, problem, partial(existence.obstacle, problem, maximised))
    existence.require_solution(problem, root, maximised)
    return root


def stable_root(view: View, step: str, problem: Regulator, obstacle: Callable[[], str | None]) -> Stabilising:
    """The stabilising root, whatever the signs of G. If floats find none, `obstacle` may say why none is of use."""

    view.instance.work += 50
    if quick := _in_doubles(view, problem, partial(_roots_in_doubles, problem)):
        return Stabilising(problem, *quick)
    try:
        root = view.checked(step, partial(riccati.stable_root, problem), partial(regulator.enclose, problem))
    except Undecided:
        if cause := obstacle():
            raise Undefined(cause) from None
        root = _by_doubling(view, f"{step}/{_SECOND_TRY}", problem)
    if problem.exact and problem.A.shape[0] <= _MOST_SHARPENED and any(map(_has_few_digits, root.P.raw.entries())):
        with suppress(Undecided), ctx.workprec(2 * ctx.prec):
            return _by_doubling(view, f"{step}/sharper", problem.fresh())
    return root


def _in_doubles(view: View, problem: Regulator, enclosures: Callable[[], Iterator[Sequence[Matrix]]]) -> list[Matrix]:
    """The first enclosures in doubles that are accurate, if the problem is large. A failure says nothing of it."""

    @checker
    def first() -> list[Matrix]:
        with suppress(NoValue, np.linalg.LinAlgError):
            for parts in enclosures():
                if all(part.radius <= _ACCURACY * float(np.abs(part.floats).max()) for part in parts):
                    return [part.kept() for part in parts]
        return []

    found = first() if view.instance.options.doubles and problem.A.shape[0] > _MOST_IN_BALLS else []
    if found:
        note(IN_DOUBLES)
    return found


def _roots_in_doubles(problem: Regulator) -> Iterator[Sequence[Matrix]]:
    """P, G and K, around better and better candidates. A poor one shows in what units and what basis to go on."""
    game = DynamicGame.alone(problem.in_doubles())
    (problem,), changes = game.players, list[rescaling.Units | rescaling.Basis]()

    def enclosures(near: Expansion) -> Iterator[Sequence[Matrix]]:
        with suppress(Undecided):
            root = near.root()
            yield reduce(lambda parts, change: change.restored(parts), reversed(changes), [root.P, root.G, root.K])

    near = Expansion(problem, P := doubling.root_in_doubles(problem))
    if doubling.is_promising(near):
        yield from enclosures(near)
    if (units := rescaling.natural(game, [P])).needed:
        changes.append(units)
        (problem,), (P,) = units.game(game).players, units.values([P])
    if not doubling.is_lopsided(near):
        with suppress(Undecided):
            P = doubling.corrected(Expansion(problem, P) if changes else near)
            yield from enclosures(Expansion(problem, P))
    changes.append(basis := rescaling.Basis(P))
    near = Expansion(basis.regulator(problem), basis.form(P))
    for _ in range(3):
        yield from enclosures(near := Expansion(near.problem, doubling.corrected(near)))


@checker
@np.errstate(all="ignore")
def spectral_radius(game: DynamicGame, K: Matrix, values: Sequence[Matrix]) -> Scalar:
    """That of the loop of a stationary solution. One that was enclosed in doubles stays in them, and may be wide.

    More digits come from better units, and with one player from enclosing the root again around its value.
    """
    if K.exact or not isinstance(K, Arrayed):
        return square.sharp_radius(game.players[0].loop(K))
    game, K, values = game.in_doubles(), Rounded.of_matrix(K), list(map(Rounded.of_matrix, values))
    found = square.sharp_radius(game.players[0].loop(K))
    if not discs.is_tight(found) and (units := rescaling.natural(game, values)).needed:
        game, K, values = units.game(game), rescaling.scaled(K, -units.controls, units.states), units.values(values)
        found = discs.common_part(found, square.sharp_radius(game.players[0].loop(K)))
    if discs.is_tight(found) or len(values) > 1:
        return found
    return square.sharp_radius(game.players[0].loop(Expansion(game.players[0], values[0]).root().K))


def _equilibria_in_doubles(game: DynamicGame, start: Sequence[Matrix]) -> Iterator[list[Matrix]]:
    equilibrium.require_affordable(system := coupled.conditions(game.in_doubles()))
    for candidate in equilibria.limits_in_doubles(system, start):
        with suppress(Undecided):
            found = equilibrium.enclose(system, candidate)
            yield [found.Z, found.K, *found.values]


def _by_doubling(view: View, step: str, problem: Regulator) -> Stabilising:
    return view.checked(step, partial(doubling.stable_root, problem), partial(regulator.enclose, problem))


def _has_few_digits(entry: Scalar) -> bool:
    """Whether an entry is not zero, but is so small beside the others that its enclosure is wide."""
    return bool(0 < abs(entry) < radius(entry) * 10**12)


def require_instant_equilibrium(game: Game, roles: Roles) -> None:
    """In continuous time G is R, so the tests of the stage game need no root."""
    if roles.leader is not None and roles.followers:
        raise GaveUp("a feedback Stackelberg equilibrium is defined in discrete time only")
    for i, (cost, own) in enumerate(zip(game.costs, roles.blocks, strict=True)):
        existence.require_instant_convexity(cost.R.picked(own, own), roles.not_convex(i))
    if len(game.costs) > 1:
        reaction([(cost.R, cost.r) for cost in game.costs], roles)


def _stationary_gains(view: View, game: Game, roles: Roles, step: str) -> tuple[Matrix, list[Matrix], str]:
    """The joint gain, each player's P, and what is certified of them."""
    if len(game.costs) == 1 or roles.maximiser is not None:
        root = stabilising(view, step, affine.regulator(game, 0), 0 if roles.maximiser is None else game.sizes[1])
        K, quadratic = root.K, [root.P] if len(game.costs) == 1 else [root.P, -root.P]
        summary = "the one stabilizing root of the Riccati equation, at which the cost is strictly convex"
        if roles.maximiser is not None:
            summary += " for the minimiser, who stabilizes alone, and strictly concave for the maximiser"
    else:
        found = _coupled(view, step, affine.quadratic_part(game, roles), [each.Q for each in game.terminals])
        K, quadratic = found.K, list(found.values)
        summary = "a stabilizing equilibrium, found as the limit of long horizons; there may be others"
    return K, quadratic, summary


def _stationary(view: View, game: Game, roles: Roles, step: str) -> Solution:
    K, quadratic, summary = _stationary_gains(view, game, roles, step)
    policy = Policy(K, affine.offsets(game, roles, K, quadratic))
    values, averages = zip(*(affine.loop_value(game, i, policy, P) for i, P in enumerate(quadratic)), strict=True)
    stage = _stage(game, policy, values)
    steady = affine.steady_state(game, stage.F, stage.f)
    return Solution(
        [stage], summary, affine.costs_from(game.initial, values), averages if game.timing.averaged else None, steady
    )


def _coupled(view: View, step: str, game: DynamicGame, start: Sequence[Matrix]) -> Equilibrium:
    view.instance.work += 100
    if quick := _in_doubles(view, game.players[0], partial(_equilibria_in_doubles, game, start)):
        return Equilibrium(quick[0], quick[1], quick[2:])
    system = coupled.conditions(game)
    equilibrium.require_affordable(system)

    def at_the_limit(name: str, find: Callable[..., Matrix], enclose: Callable[..., Equilibrium]) -> Equilibrium:
        """Encloses the root at which the backward recursion settles. A stored candidate for another root is refused."""

        def check(candidate: Matrix) -> Equilibrium:
            offered = enclose(system, candidate)
            meant = offered if view.instance.stored is None else enclose(system, find(system, start))
            if entries.differ(offered.K, meant.K):
                raise Undecided("the candidate is not the root at which the backward recursion settles")
            return meant

        return view.checked(name, partial(find, system, start), check)

    if small := game.players[0].A.shape[0] <= _MOST_TESTED_FIRST:
        _refuse_impossible(game)
    try:
        return at_the_limit(step, equilibria.limit, equilibrium.enclose)
    except NoValue as error:
        if not small:
            _refuse_impossible(game)
        elif isinstance(error, Undecided):
            with suppress(NoValue):
                return at_the_limit(f"{step}/rational", equilibria.rational_limit, equilibrium.exactly)
        raise (Undecided(str(error)) if isinstance(error, Undefined) else error) from None


def _refuse_impossible(game: DynamicGame) -> None:
    with suppress(GaveUp):
        if existence.cannot_stabilise(game.players[0], game.players[0].B.shape[1]):
            raise Undefined(UNSTABILISABLE)
    for follower in game.roles.followers:
        if cause := existence.never_convex(game, follower):
            raise Undefined(cause)


def _finite(view: View, game: Game, roles: Roles, length: int) -> Solution:
    players, (n, m) = range(len(game.costs)), game.B.shape
    if length > MOST_STAGES:
        raise GaveUp(f"the horizon has {length} stages, and the limit is {MOST_STAGES}")
    view.instance.work += 100
    linear = affine.has_linear_terms(game)
    problems = [(affine.augmented if linear else affine.regulator)(game, i) for i in players]
    ends = [affine.bordered(end.Q, end.q, end.s) if linear else end.Q for end in game.terminals]

    def run() -> list[horizon.Step]:
        fresh = DynamicGame([each.fresh() for each in problems], roles)
        return list(horizon.backwards(fresh, [Matrix(each.raw) for each in ends], length))[::-1]

    if all(each.exact for each in problems) and all(each.exact for each in ends):
        steps = sharpened(run, lambda found: [found[0][0], *found[0][1]], 4 * length * len(players) * (n + m) ** 3)
    else:  # the radii of the data limit those of the result, so only the caller can raise the precision
        steps = run()
    forms = [*(each for _, each in steps), ends]
    noise = [[ZERO] * (length + 1) for _ in players]
    for i in () if game.W.is_zero else players:
        for time in reversed(range(length)):
            c = noise[i][time + 1] * game.timing.discount + affine.noise_cost(game, forms[time + 1][i][:n, :n])
            noise[i][time] = shortened(Matrix.of([[c]])).trace()

    @cache
    def values(time: int) -> tuple[Value, ...]:
        parts = [affine.unbordered(V) if linear else Value(V, Matrix.zeros(n), fmpq(0)) for V in forms[time]]
        return tuple(Value(part.P, part.p, part.c + noise[i][time]) for i, part in enumerate(parts))

    @cache
    def stage(time: int) -> Stage:
        K = steps[time][0]
        policy = Policy(K[:, :n], K[:, n:]) if linear else Policy(K, Matrix.zeros(m))
        return _stage(game, policy, values(time), values(time + 1))

    summary = (
        f"the only solution: each of the {length} stages has exactly one, at which every player is strictly convex"
    )
    return Solution(Stages(stage, length), summary, affine.costs_from(game.initial, values(0)))


def _stage(game: Game, policy: Policy, values: Sequence[Value], later: tuple[Value, ...] | None = None) -> Stage:
    policies = tuple(Policy(policy.K.picked(own), policy.k.picked(own)) for own in blocks(game.sizes))
    return Stage(policies, tuple(values), *affine.closed_loop(game, policy), later)
