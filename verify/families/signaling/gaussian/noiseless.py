"""The least cost of noiseless linear rules: a rule within the tolerance of the optimum, or a proof that none is.

Without noise, P = P D^-1 P at every stage. Take a stage and a direction where the optimum is far from that. Further
programs bound P and D there over all feasible points that cost at most some level. If the equation fails throughout
those bounds, every noiseless rule costs more than the level.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from flint import fmpq

from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.gaussian import program, reduction, rules, static
from lemmalab.verify.kernel import order, scalars
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Program
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar, Undecided
from lemmalab.verify.numerics.programs.enclosing import Goal

_MOST_WORK = 3000  # the unknowns of one program, times the programs of one attempt
_ROUGHLY = Goal(ZERO, fmpq(1, 10**4))
_TOO_LARGE = (
    "rounding the optimum to a noiseless rule costs more than the tolerance, "
    "and the case is past the limit for proving that noise is needed"
)
_WHY = (
    "rounding the optimum to a noiseless rule costs more than the tolerance, but no stage was shown to need noise; "
    "that takes a stage whose optimal error is unique"
)


def _rounded(view: View) -> rules.Rule:
    if static.applies(view):
        return view[rules.recovered]
    roundings = [(least, least, spectral.DIGITS) for least in (0.5, 0.01, 0.99)]
    rule = rules.first_within(view, "rule", lambda: rules.tables_for(view, roundings))
    if not all(noise.is_zero for _, noise in rule.signals):
        raise Undecided("a stored rule has noise")
    return rule


def _noisiest(view: View) -> Matrix:
    """Proposes the stage and the direction in which the optimal rule needs the most noise.

    The first column holds the stage, counted from 0. The rest is a whitening basis of that stage's range, with that
    direction as its first row.
    """
    candidates = [
        (float(np.max(own.values * (1 - own.values))), k, own) for k, own in enumerate(view[rules.shares]) if own
    ]
    _, k, own = max(candidates, key=lambda each: (round(each[0], 3), -each[1]))
    basis = Matrix.point(own.directions[:, np.argsort(-own.values * (1 - own.values))].T) @ own.whiten
    rows = (basis @ view[reduction.stages][k].basis).rows
    return Matrix.of([[fmpq(k), *(spectral.short(entry, spectral.DIGITS) for entry in row)] for row in rows])


def _range(view: View, step: str, near: Program, k: int, weight: Matrix) -> Scalar:
    """Encloses <weight, X_k> over all feasible points of the program, by minimizing and maximizing it."""
    ends = []
    for end, sign in (("min", 1), ("max", -1)):
        costs = [order.symmetrised(weight) * sign if i == k else cost * 0 for i, cost in enumerate(near.costs)]
        lower = program.solved(view, f"{step}/{end}", replace(near, costs=costs, offset=ZERO), _ROUGHLY).lower
        if lower is None:
            raise GaveUp("the solver failed")
        ends.append(lower * sign)
    return scalars.hull(*ends)


def _needs_noise(view: View, name: str, k: int, basis: Matrix, level: Scalar) -> bool:
    whole, stage, size = view[program.program], view[reduction.stages][k], basis.shape[0]
    terms = {i: Linear(-cost.reshaped(1, cost.shape[0] * cost.shape[1])) for i, cost in enumerate(whole.costs)}
    within_level = Constraint(Cone("nonnegative", 1), column([level - whole.offset]), terms)
    near = replace(whole, constraints=[*whole.constraints, within_level])

    def entry(what: str, rows: Matrix, variable: int, i: int, j: int) -> Scalar:
        return _range(view, f"{name}/{what}/{i}/{j}", near, variable, rows.picked([i]).T @ rows.picked([j]))

    first = [entry("p", basis, k, 0, j) for j in range(size)]
    before, cone = basis @ stage.noise @ basis.T, Cone("semidefinite", size)
    if k and not stage.transition.is_zero:
        before += cone.assembled([entry("d", basis @ stage.transition, k - 1, i, j) for i, j in cone.places])
    return bool(first[0] > (column(first).T @ before.inverse() @ column(first)).trace())


def _cost(view: View) -> Bracket:
    found, high = view[program.solution], _rounded(view).sender
    least, tolerance = found.lower, program.tolerance_at(view, found.upper)
    bound = found.upper + 2 * tolerance  # at or above the claim's, so a level beyond it refutes the claim
    if not high > bound:
        return Bracket(least, high, _WHY)
    unknowns = sum(len(cone.places) for cone in view[program.program].variables)

    def too_large(size: int) -> bool:
        return unknowns * size * (size + 3) > _MOST_WORK

    if all(too_large(stage.noise.shape[0]) for stage in view[reduction.stages]):
        return Bracket(least, high, _TOO_LARGE)

    def check(table: Matrix) -> Bracket:
        """Any stage and any basis may be tried, since the bounds on the programs prove that noise is needed."""
        stages = view[reduction.stages]
        k, basis = table.rows[0][0], table.picked(columns=range(1, table.shape[1]))
        if k not in range(len(stages)) or basis.shape != stages[int(k)].noise.shape:
            return Bracket(least, high, _WHY)
        if too_large(basis.shape[0]):
            return Bracket(least, high, _TOO_LARGE)
        for name, share in (("wide", fmpq(1, 10)), ("middling", fmpq(1, 300)), ("narrow", ZERO)):
            level = bound + tolerance + share * (high - bound)
            with suppress(NoValue):
                if _needs_noise(view, name, int(k), basis, level):
                    return Bracket(level, high, _WHY)
        return Bracket(least, high, _WHY)

    return view.checked("noisy-stage", lambda: _noisiest(view), check)


QUANTITIES = (Quantity(g.noiseless_cost, _cost, id="noiseless-cost"),)
