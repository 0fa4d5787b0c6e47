"""The sender's semidefinite program, in the errors P_k.

Each P_k lies in the range of the state's covariance, which is found exactly. On those ranges the program has a strictly
feasible point, even if Sigma and W are singular.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, takewhile
from operator import neg

from flint import ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine import programs
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import require
from lemmalab.verify.families.signaling.gaussian import source
from lemmalab.verify.families.signaling.gaussian.reduction import Stage, reduced_stages, stages, undisclosed, weights
from lemmalab.verify.families.signaling.gaussian.scaling import frames, growth
from lemmalab.verify.families.signaling.gaussian.source import Objective
from lemmalab.verify.kernel import conic, scalars, subspaces
from lemmalab.verify.kernel.conic import Cone, Congruence, Constraint, Linear, Optimum, Program, Proposal
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided, Undefined
from lemmalab.verify.numerics.programs.enclosing import Goal
from lemmalab.verify.numerics.programs.frames import Frames

program = Symbol("program", "", "the semidefinite program")
goal = Symbol("goal", "", "how narrow its enclosure is to be")
solution = Symbol("solution", "", "what is proved of it")

CITED = "the sender's problem is a semidefinite program"
_SMALLEST_SHARE = fmpq(1, 10**6)  # of one stage's cost, below which the width is no longer relative to the optimum
_MOST_SMALL, _AIM = 400, fmpq(2, 10**8)  # coordinates, and the relative width that is sought past them
TOO_WIDE = "the solver's enclosure of the optimum is too wide; a larger `width` would accept it"


def _built(view: View, objectives: Sequence[Objective]) -> Program:
    cone_of, negated = cache(partial(Cone, "semidefinite")), cache(neg)  # equal stages share objects, and so work
    cones = [cone_of(stage.basis.shape[1]) for stage in view[stages]]
    constraints = [
        Constraint(
            cone_of(stage.noise.shape[0]),
            stage.noise,
            {k: Congruence(stage.embedding, -1), **({k - 1: Congruence(stage.transition)} if k else {})},
        )
        for k, stage in enumerate(view[stages])
    ]
    spread = max(scalars.radius(each.full) for each in objectives)
    if not spread * 1000 <= view[goal].absolute and ctx.prec < view.instance.case.precisions[-1]:
        raise Undecided("the costs span too many orders of magnitude")
    if (most := getattr(view.data, "max_rank", None)) == 0:  # one point is feasible, which no interior method finds
        return Program(cones, [Matrix.zeros(*cones[0].shape)], constraints, objectives[0].none)
    if most is not None and most < subspaces.rank(view[Sigma]):
        hidden = Linear(view[stages][0].noise.inverse().reshaped(1, cones[0].size ** 2))
        constraints.append(Constraint(Cone("nonnegative", 1), column([fmpq(most - cones[0].size)]), {0: hidden}))
    if len(objectives) == 1:
        return Program(cones, list(map(negated, weights(view, objectives[0]))), constraints, objectives[0].full)
    # One more variable is at least every type's cost. No cost is negative.
    by_stage = zip(*(weights(view, each) for each in objectives), strict=True)
    terms = [Linear(above(*(V.reshaped(1, V.shape[0] ** 2) for V in own))) for own in by_stage]
    terms.append(Linear(column([ONE] * len(objectives))))
    worst = Constraint(
        Cone("nonnegative", len(objectives)), column(-each.full for each in objectives), dict(enumerate(terms))
    )
    costs = [*(Matrix.zeros(*cone.shape) for cone in cones), Matrix.identity(1)]
    return Program([*cones, Cone("nonnegative", 1)], costs, [*constraints, worst])


def _extremes(view: View, problem: Program) -> Iterator[Proposal]:
    """Closed-form guesses: full disclosure, and no disclosure with the multipliers that prove it optimal if any do."""
    if len(problem.variables) == len(problem.constraints) == view.data.horizon:
        nothing = list(map(cache(lambda cone: Matrix.zeros(*cone.shape)), problem.variables))
        yield Proposal(nothing)
        bounds = list(takewhile(lambda bound: bound.exact, undisclosed(view[stages])))
        if len(bounds) == view.data.horizon:
            prices, carried = [], nothing[-1]
            for stage, bound, cost in reversed(list(zip(view[stages], bounds, problem.costs, strict=True))):
                U = stage.estimator(bound)
                prices.append(U.T @ (carried - cost) @ U)
                carried = stage.transition.T @ prices[-1] @ stage.transition
            errors = list(map(Stage.greatest, view[stages], bounds))
            yield Proposal(errors, [Z.rational_midpoint() for Z in reversed(prices)])


def _by_stages(view: View, problem: Program, wanted: Goal, scaled: Callable[[], Frames]) -> Iterator[Proposal]:
    """Solutions by the method for chains. A small program is left to the others, which may find its exact optimum."""
    if sum(len(cone.places) for cone in problem.variables) > _MOST_SMALL:
        from lemmalab.verify.numerics.programs import chain_method  # it loads scipy, which recheck does without

        relative, absolute = min(wanted.relative, _AIM) / 2, wanted.absolute / 2
        yield from chain_method.proposals(problem, relative, absolute, scaled, bounded=growth(view) is None)


def solved(view: View, step: str, problem: Program, wanted: Goal | None = None) -> Optimum:
    """Encloses a program whose first variables and constraints are those of the stages."""
    wanted, scaled = wanted or view[goal], cache(lambda: frames(view, problem))
    guesses = chain(_extremes(view, problem), _by_stages(view, problem, wanted, scaled))
    return programs.optimum(view, step, problem, wanted, scaled, guesses)


def _goal(view: View) -> Goal:
    width = scalars.exact(view.data.width)
    return Goal(width, width * _SMALLEST_SHARE * view[source.one_stage_cost], view.instance.options.simulate)


def least_cost(view: View) -> Optimum:
    """Encloses the sender's program. No cost is negative."""
    found = solved(view, "program", view[program])
    scalars.finite(found.value)
    assert found.lower is not None
    return replace(found, lower=found.lower if found.lower > 0 else ZERO)


def tolerance_at(view: View, least: Scalar) -> Scalar:
    """Encloses the width that was asked for, given an enclosure of the least cost."""
    return scalars.maximum(view[goal].relative * least, view[goal].absolute)


def excess(view: View, cost: Scalar, why: str = TOO_WIDE) -> Bracket:
    """An upper bound on a proposal's cost above the optimum. With no lower bound, a poor proposal refutes nothing."""
    return Bracket(None, scalars.upper(cost - view[solution].lower), why)


def _within(view: View, tolerances: int) -> Optimum:
    """The solution, if its primal and dual values are at most so many tolerances apart."""
    if not view[g.gap].high <= tolerances * view[g.tolerance]:
        raise GaveUp(TOO_WIDE)
    return view[solution]


def _least_or_bounds(view: View) -> Scalar | Bracket:
    """The optimum for display. A table prints a ball's midpoint, so a wide enclosure is given by its two ends."""
    least = view[g.J_best]
    return least if scalars.radius(least) <= tolerance_at(view, least) else bracketed(least)


def _hiding_gain(view: View) -> Scalar:
    """What the sender saves against full disclosure.

    The program's constant is dropped, so the result can be exactly 0 even where the cost of full disclosure is a ball.
    """
    require(view, g.any_rank, "it needs a case with no max_rank")
    source.only_objective(view)
    relative = replace(view[program], offset=ZERO)
    zeros = [Matrix.zeros(*cone.shape) for cone in relative.variables]
    return -conic.verified(relative, Proposal(zeros, zeros)).value


def errors(view: View) -> list[Matrix]:
    """The feasible point, in the state's own coordinates."""
    return [stage.basis @ X @ stage.basis.T for stage, X in zip(view[stages], view[solution].proof.point, strict=False)]


def _type_weights(view: View) -> Matrix:
    """The least favourable prior on the receiver's types, from the dual solution.

    The sender's least cost under it is at least the dual value, so it is least favourable to within the duality gap.
    """
    if len(view[source.objectives]) == 1:
        raise Undefined("it needs a receiver of several types")
    multipliers = _within(view, 3).proof.multipliers
    assert multipliers is not None
    prices = multipliers[-1].raw.entries()
    return column(price / sum(prices) if any(prices) else fmpq(1, len(prices)) for price in prices)


def _minimax_excess(view: View) -> Bracket:
    average = source.weighted_sum(view[source.objectives], view[g.type_weights].raw.entries())
    return bracketed(view[g.J_best] - solved(view, "program", _built(view, [average])).value)


def bracketed(value: Scalar) -> Bracket:
    """The two ends of an enclosure whose width comes from the solver, so that more precision would not narrow it."""
    return Bracket(scalars.lower(value), scalars.upper(value), TOO_WIDE)


QUANTITIES = (
    Quantity(stages, reduced_stages),
    Quantity(goal, _goal),
    Quantity(program, lambda view: _built(view, view[source.objectives]), cites=(CITED,)),
    Quantity(solution, least_cost, id="solution"),
    Quantity(g.optimum, lambda view: view[solution].value),
    Quantity(g.J_best, lambda view: view[g.optimum]),
    Quantity(g.least_or_bounds, _least_or_bounds),
    Quantity(g.tolerance, lambda view: tolerance_at(view, view[g.optimum])),
    Quantity(g.gap, lambda view: excess(view, view[solution].upper)),
    Quantity(g.upper_end, lambda view: _within(view, 1).upper),
    Quantity(g.lower_end, lambda view: _within(view, 1).lower),
    Quantity(g.hiding_gain, _hiding_gain),
    Quantity(g.type_weights, _type_weights),
    Quantity(g.minimax_excess, _minimax_excess, id="minimax"),
)
