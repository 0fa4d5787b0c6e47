"""Bounds on norms, dot products and traces, by the triangle inequality and submultiplicativity."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.squares import is_zero, slack
from lemmalab.verify.provers.chains.bounds import Bound, bounds_by_parts, summands
from lemmalab.verify.provers.chains.combinations import is_bilinear, multipliers
from lemmalab.verify.provers.chains.norms import Norms, is_scalar_abs, measures
from lemmalab.verify.provers.chains.products import Chain
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, SEARCH, Prover, Tactic
from lemmalab.verify.provers.squares.polynomials import Ring, total
from lemmalab.verify.provers.tactics.scalars import from_facts
from lemmalab.verify.provers.tactics.squares import combine, is_ordered

_LONGEST = {CHEAP: 3, SEARCH: 5}  # products of arrays
_BISECTIONS = 44


def _limit(norms: Norms, target: Term, absent: list[Term]) -> Any:
    """At each point, the largest value of the target at which the goal holds, with some other norms put to zero."""
    x = Symbol("the target", "x", "")
    gap = rewriter(lambda part: x if part == target else Number(0) if part in absent else part)(slack(norms.goal))
    low, high = np.full((2, norms.points.count), [[-30.0], [30.0]])
    bounded = (norms.values(gap, {x: np.exp(low)}) >= 0) & ~(norms.values(gap, {x: np.exp(high)}) >= 0)
    for _ in range(_BISECTIONS if bounded.any() else 0):
        holds = norms.values(gap, {x: np.exp(middle := (low + high) / 2)}) >= 0
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return np.where(bounded, np.exp(high), np.nan)


def _reductions(prover: Prover, norms: Norms, norm: Term) -> Iterator[Bound]:
    """Bounds by a multiple of one other norm, for which a chain may be found."""
    kinds, (X,) = {"norm", *(each.operation for each in norms.stated)}, norm.operands
    for H in norms.parts if is_call(norm, "norm") else ():
        if H.shape == X.shape and H != X and is_call(H, "dlyap", "lyap"):
            (A, Q), name = H.operands, "stein-norm" if H.operation == "dlyap" else "lyapunov-norm"
            yield from (Bound.of(x) for b in norms.floors(Q) for x in prover.apply(name, CHEAP, A=A, X=X, Q=Q, b=b))
    for bound, is_lipschitz in norms.by_rules(norm, lambda other: other.operation in kinds):
        if is_lipschitz or [each.operands[0] for each in measures(bound.right)] == [X]:
            yield bound


def _bounds(prover: Prover, norms: Norms, norm: Term, limit: Any, longest: int, *, reduce: bool) -> Iterator[Bound]:
    """Yields bounds on the norm that are within the limit at the sample points."""
    if np.isfinite(limit).sum() < 4:
        return
    yield from (x for x in norms.of(norm) if not (norms.values(x.right) > limit * (1 + 1e-9)).any())
    if norm.operation != "spectral_radius" and (norm.operands[0].shape or is_bilinear(algebraic(norm.operands[0]))):
        yield from Chain(prover, norms, norm, limit).bounds(longest)
    for bound in _reductions(prover, norms, norm) if reduce else ():
        *first, last = measures(bound.right)
        for ahead in bounds_by_parts(prover, bound.right, lambda x: norms.of(x) if x in first else None):  # noqa: B023
            with np.errstate(all="ignore"):
                room = limit / norms.values(ahead.right, {last: 1.0})
            for inner in _bounds(prover, norms, last, room, longest, reduce=False):
                yield from (
                    bound.then(ahead).then(x) for x in bounds_by_parts(prover, ahead.right, {last: [inner]}.get)
                )


def _conclude(prover: Prover, goal: Proposition, bounds: Sequence[Bound], effort: int) -> Inference | None:
    """The goal, from bounds on some of its parts. What is left once they are put in is a goal between scalars."""
    if bounds[0].left == goal.left and (found := bounds[0].proof(prover, goal)):
        return found
    facts = [each.proof(prover) for each in bounds]
    known = {fact.conclusion.left: [Bound.of(fact)] for fact in facts if fact}
    if len(known) < len(bounds):
        return None
    for whole in bounds_by_parts(prover, goal.left, known.get):
        if whole.gaps and goal.sign == "<=" and (found := whole.proof(prover, goal)):
            return found
        if whole.gaps and (rest := prover.prove(Proposition(whole.right, goal.sign, goal.right), effort)):
            return whole.then(Bound.of(rest)).proof(prover, goal)
    scalars = [*filter(None, facts), *(fact for known, fact in prover.known.items() if not known.left.shape)]
    return combine(prover, goal, scalars) or from_facts(prover, goal, scalars, effort)


def _among_others(prover: Prover, norms: Norms, norm: Term, targets: list[Term], effort: int) -> Bound | None:
    """A bound on one of several targets. A factor of a product has no limit of its own."""
    limit = _limit(norms, norm, [each for each in targets if each != norm])
    if np.isfinite(limit).any() or not norm.operands[0].shape:
        return next(_bounds(prover, norms, norm, limit, _LONGEST[effort], reduce=True), None)
    return next(Chain(prover, norms, norm).bounds(2), None)


def _chain(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Bounds one norm that the goal needs to be small, or else all such norms together."""
    candidates = [each for each in measures(*sides_of(goal)) if not is_scalar_abs(each)]
    if not is_ordered(goal) or goal.left.shape or not candidates or prover.is_inside("chain"):
        return None
    if is_zero(goal.left) and not is_call(goal.right, "add"):
        return None
    with prover.inside("chain"):
        norms = Norms(prover, goal)
        norms.factor = lambda norm: list(Chain(prover, norms, norm).bounds(2))
        limits = {each: _limit(norms, each, []) for each in candidates}
        targets = [each for each in candidates if np.isfinite(limits[each]).sum() > 3 + norms.points.count / 20]
        for target in targets[:3]:
            norms.aim_at([target])
            for bound in _bounds(prover, norms, target, limits[target], _LONGEST[effort], reduce=True):
                if found := _conclude(prover, goal, [bound], effort):
                    return found
        if len(targets) > 1:
            norms.aim_at(targets)
            if bounds := list(filter(None, (_among_others(prover, norms, x, targets, effort) for x in targets))):
                return _conclude(prover, goal, bounds, effort)
    return None


def _by_absolute_value(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Bounds the dot products and traces on the goal's smaller side by their absolute value."""
    if not is_ordered(goal) or goal.left.shape or prover.is_inside("chain"):
        return None
    terms = sides_of(goal, *prover.known)
    if not measures(*terms) and not any(is_call(each, "kl") for each in subterms(*terms)):
        return None
    terms = [*summands(goal.left), *summands(goal.right, negated=True)]
    bilinear = [each for each in terms if is_bilinear(each)]
    for own in dict.fromkeys([(*bilinear,), (*(x for x in bilinear if x in summands(goal.left)),)]):
        rest = [x for each in terms if each not in own and not is_zero(each) for x in summands(each, negated=True)]
        if own and rest:
            part = total(own, goal.left)
            if size := _chain(prover, Proposition(fn.absolute(part), goal.sign, total(rest, part)), effort):
                for signed in prover.conclusions("absolute-value", EVIDENT, (), {"x": part}, 1):
                    return Bound.of(signed).then(Bound.of(size)).proof(prover, goal)
    return None


def _order_from_norm(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Writes the slack, less some known inequalities, as c I - X. That is PSD if X is symmetric and |X| <= c."""
    bounded = [x for known in prover.known if not is_zero(known.left) for x in measures(known.left)]
    if goal.sign != "<<" or prover.is_inside("chain") or not (bounded or measures(*multipliers(*sides_of(goal)))):
        return None
    known = [x for fact, x in prover.known.items() if fact.sign == "<<" and fact.left.shape == goal.left.shape]
    known = [each for each in known if not isinstance(slack(each.conclusion), Symbol)]
    for used in (own for count in (1, 0, 2) for own in combinations(known, count)):
        ring = Ring((), prover.budget)
        poly, denominator = ring.of(Call("add", slack(goal), *(-slack(each.conclusion) for each in used)))
        c = ring.term({key: value for key, value in poly.items() if not key[0]}, Number(1))
        X = ring.term({key: -value for key, value in poly.items() if key[0]}, goal.left)
        if denominator != 1:
            c, X = (Call("divide", each, ring.scalar_term(denominator)) for each in (c, X))
        if not is_zero(c) and not is_zero(X) and (size := _chain(prover, Proposition(fn.norm(X), "<=", c), effort)):
            return combine(prover, goal, [size, *used, *prover.apply("norm-bounds-symmetric", CHEAP, S=X)])
    return None


TACTICS = (
    Tactic(_chain, [CHEAP], order=36, work=SECOND),
    Tactic(_chain, [SEARCH], order=19, work=2 * SECOND),
    Tactic(_by_absolute_value, [CHEAP, SEARCH], order=45, work=SECOND),
    Tactic(_order_from_norm, [SEARCH], order=45, work=1.5 * SECOND),
)
