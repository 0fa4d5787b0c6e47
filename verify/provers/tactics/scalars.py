"""Comparisons of scalars, from the facts about their unknowns; `provers.scalars` has the search."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.verify.kernel.proofs.boxes import on_boxes
from lemmalab.verify.provers.boxes import box_proof
from lemmalab.verify.provers.prover import (
    CHEAP,
    EXHAUSTIVE,
    FROM_CHEAP,
    SEARCH,
    Prover,
    Tactic,
    compares_scalars,
    is_integrality,
)
from lemmalab.verify.provers.scalars import bounds, calculus, congruence, elimination
from lemmalab.verify.provers.scalars.samples import scalar_parts, unknowns
from lemmalab.verify.provers.scalars.search import Moves, ScalarSearch, is_rational

_ALGEBRAIC: tuple[Moves, ...] = (elimination.by_squaring, elimination.by_facts, elimination.by_squares)
_RULES: tuple[Moves, ...] = (*_ALGEBRAIC, bounds.by_logarithms, bounds.by_bounds, elimination.by_ends)
_ALL_MOVES = (*_RULES, elimination.by_choices, calculus.by_derivative, elimination.by_signs)
_CUTS = (2, 20)  # where an unbounded range may be cut
_WORK = {CHEAP: SECOND / 4, SEARCH: 2.5 * SECOND, EXHAUSTIVE: 0}  # for a goal with roots, logarithms or the like
_RATIONAL_WORK = {CHEAP: SECOND / 4, SEARCH: SECOND, EXHAUSTIVE: 2 * SECOND}
_PLANS = {CHEAP: (_RULES, 2), SEARCH: (_ALL_MOVES, 6), EXHAUSTIVE: (_ALL_MOVES, 8)}  # the moves, and the most in a row


def _is_rational_goal(goal: Proposition) -> bool:
    return all(map(is_rational, scalar_parts(*sides_of(goal))))


def _relevant(goal: Proposition, facts: Iterable[Inference]) -> list[Inference]:
    """The comparisons of scalars that a chain of shared unknowns links to the goal."""
    usable = [
        x for x in facts if compares_scalars(x.conclusion) and not (x.method == "rule" and x.data == "square-root")
    ]
    letters, reached = {x: set(unknowns(*sides_of(x.conclusion))) for x in usable}, set(unknowns(*sides_of(goal)))
    while more := {x for own in letters.values() if own & reached for x in own} - reached:
        reached |= more
    return [each for each in usable if letters[each] & reached]


def _operand_bounds(prover: Prover, terms: list[Term]) -> Iterator[Inference | None]:
    for part in scalar_parts(*terms):
        for operand in part.operands if is_call(part, "min", "max") else ():
            a, b = (part, operand) if part.operation == "min" else (operand, part)
            yield prover.infer(Inference("operand", Proposition(a, "<=", b)))


def from_facts(prover: Prover, goal: Proposition, facts: Iterable[Inference], effort: int = SEARCH) -> Inference | None:
    """A comparison of scalars from these facts alone, which must include the signs of its unknowns."""
    known, (moves, depth) = _relevant(goal, facts), _PLANS[effort]
    known += filter(None, _operand_bounds(prover, sides_of(goal, *(each.conclusion for each in known))))
    with np.errstate(all="ignore"):
        search = ScalarSearch(prover, known, sides_of(goal), moves)
        if not search.may_hold(goal):
            return None
        bounds.learn_consequences(search, [each.conclusion for each in known if each.method not in ("rule", "operand")])
        ways = [ScalarSearch.prove, congruence.by_substitution]
        if not _is_rational_goal(goal):
            ways.reverse()
        ways += [congruence.by_contraposition] if effort > CHEAP else []
        attempts = (
            way(search, goal, x)
            for x in range(1, depth + 1)
            for way in ways
            if goal.sign != "==" or way is ScalarSearch.prove
        )
        return next(filter(None, attempts), None)


def _by_search(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    with prover.within(_RATIONAL_WORK[effort] if _is_rational_goal(goal) else _WORK[effort]):
        return from_facts(prover, goal, prover.facts(*sides_of(goal)), effort)
    return None


def _on_box(prover: Prover, goal: Proposition) -> Inference | None:
    """Subdivides a box, first with only the bounds on the goal's unknowns, and then with all facts about them."""
    letters = set(unknowns(*sides_of(goal)))
    facts = [
        x for x in _relevant(goal, prover.facts(*sides_of(goal))) if letters >= set(unknowns(*sides_of(x.conclusion)))
    ]
    plain = [x for x in facts if not all(map(unknowns, sides_of(x.conclusion))) or is_integrality(x.conclusion)]
    plain = [x for x in plain if not letters.isdisjoint(sides_of(x.conclusion))]
    for premises in dict.fromkeys(((*plain,), (*facts,))):
        for position, own in enumerate(on_boxes(goal, [each.conclusion for each in premises])):
            if (proof := box_proof(own, prover.budget)) is not None:
                return prover.infer(Inference("boxes", goal, premises, (), [position, proof]))
    return None


def _by_boxes(prover: Prover, goal: Proposition) -> Inference | None:
    """Proves the goal by subdivision. The range of a single unknown may be unbounded: it is cut, and the far part
    goes to the search."""
    if (found := _on_box(prover, goal)) or len(letters := unknowns(*sides_of(goal))) != 1:
        return found
    (x,) = letters
    for way in (1, -1):
        pairs = ((each.left, each.right) if way > 0 else (each.right, each.left) for each in prover.known)
        if any(own == x and not unknowns(end) for own, end in pairs):
            continue
        for cut in _CUTS:
            a, b = (x, Number(cut)) if way > 0 else (Number(-cut), x)
            near, far = prover.assuming(Proposition(a, "<=", b)), prover.assuming(Proposition(b, "<", a))
            with far.within(SECOND / 2):
                found = _by_search(far, goal, SEARCH)
            if found:
                first = _by_boxes(near, goal)
                return first and prover.infer(Inference("cases", goal, (first, found), (a, b)))
    return None


def _scalars(prover: Prover, goal: Proposition, effort: int, *, early: bool) -> Inference | None:
    """Runs the scalar search. A goal in elementary functions of plain variables gets it `early`, before induction.
    For a rational goal, subdivision waits until the search for squares has failed."""
    if not compares_scalars(goal):
        return None
    rational = _is_rational_goal(goal)
    if early != (not rational and not any(each.operands for each in unknowns(*sides_of(goal)))):
        return None
    has_boxes = goal.sign != "==" and effort == (EXHAUSTIVE if rational else SEARCH)
    return _by_search(prover, goal, effort) or (_by_boxes(prover, goal) if has_boxes else None)


TACTICS = tuple(
    Tactic(partial(_scalars, early=early), FROM_CHEAP, order=2 if early else 38, work=6 * SECOND)
    for early in (True, False)
)
