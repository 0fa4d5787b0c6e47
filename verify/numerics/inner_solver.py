"""What the kernel is offered for an inner problem: a solution of a convex program, or points of any other."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.terms import Domain, Term
from lemmalab.verify.kernel.conic import Program, Proposal
from lemmalab.verify.kernel.draws import Outside
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.inner_points import best_points
from lemmalab.verify.numerics.programs import feasibility, vertices
from lemmalab.verify.numerics.programs.enclosing import Goal, enclosed
from lemmalab.verify.numerics.programs.work import newton_work

_GOAL = Goal(fmpq(1, 10**8), fmpq(1, 10**12))
_TRIES, _ROUNDS = 200, 24
_DENOMINATORS = (10, 10**3, 10**7, 10**14)


def proposal(program: Program, budget: Budget | None) -> Proposal:
    """A solution, or a proof that there is none."""
    constant = program.hessian is None and all(cost.is_zero for cost in program.costs)
    if budget:
        size = vertices.size(program)
        budget.spend(
            500 + 10 * size**2 + size**3 if program.is_polyhedral or constant else 20_000 + newton_work(program) / 2
        )
    if constant:
        found = feasibility.decided(program, budget)
        return Proposal(
            found.point, [Matrix.zeros(*cone.shape) for cone in program.multiplier_cones], None, found.conflict
        )
    return enclosed(program, _GOAL, budget=budget)[0].proof


def _in_floats(value: Any) -> Any:
    if value is None:  # a member that its family does not have
        return None
    if not isinstance(value, Matrix | fmpq | arb):
        raise GaveUp("an inner problem holds a value that has no form in floating point")
    return value.floats[None] if isinstance(value, Matrix) else np.full((1, 1, 1), float(arb(value)))


def _rational(domain: Domain, floats: Any, denominator: int) -> Any:
    x = np.array([[Fraction(entry).limit_denominator(denominator) for entry in row] for row in floats.tolist()])
    if domain.kind in ("simplex", "stochastic"):
        for row in x.T if domain.kind == "simplex" else x:
            row[np.argmax(row)] += 1 - row.sum()
    return Matrix.rational(x) if domain.shape else Matrix.rational(x).trace()


def points(walk: Walker, term: Term) -> list[dict[Term, Any]]:
    """Rational points near the best that a local search finds, and near an earlier one that is further inside."""
    domains: dict[Term, Any] = {x.variable: x.parts[0] for x in unpacked(term.operands[0])[0] if x.variable is not None}
    floats = Batched(budget=walk.arithmetic.budget or Budget())  # type: ignore[attr-defined]
    with np.errstate(all="ignore"):
        history, _ = best_points(Outside(walk, floats, _in_floats), term, _TRIES, _ROUNDS)
    chosen = [*((history[-1], each) for each in _DENOMINATORS), (history[_ROUNDS // 3], _DENOMINATORS[-1])]
    finite = (pair for pair in chosen if all(np.isfinite(value).all() for value in pair[0].values()))
    return [{x: _rational(domains[x], value[0], each) for x, value in point.items()} for point, each in finite]
