"""Comparisons of scalars, from the facts about their unknowns; `provers.scalars` has the search."""

from collections.abc import Iterable

import numpy as np

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.verify.provers.prover import CHEAP, EXHAUSTIVE, SEARCH, Prover, Tactic, sides
from lemmalab.verify.provers.scalars import bounds, calculus, congruence, elimination
from lemmalab.verify.provers.scalars.samples import unknowns
from lemmalab.verify.provers.scalars.search import Moves, Search

_ALGEBRAIC: tuple[Moves, ...] = (elimination.by_squaring, elimination.by_facts, elimination.by_squares)
_RULES: tuple[Moves, ...] = (*_ALGEBRAIC, bounds.by_logarithms, bounds.by_bounds, elimination.by_ends)
_ALL = (*_RULES, elimination.by_choices, calculus.by_derivative, elimination.by_signs)
_PLANS = {CHEAP: (_RULES, 2), SEARCH: (_ALL, 4), EXHAUSTIVE: (_ALL, 8)}  # the moves, and the most in a row


def _is_scalar(own: Proposition) -> bool:
    return not own.left.shape and not is_call(own.left, "holds")


def _relevant(goal: Proposition, facts: Iterable[Inference]) -> list[Inference]:
    """The comparisons of scalars that a chain of shared unknowns links to the goal."""
    usable = [x for x in facts if _is_scalar(x.conclusion) and not (x.method == "rule" and x.data == "square-root")]
    letters, reached = {x: set(unknowns(*sides(x.conclusion))) for x in usable}, set(unknowns(*sides(goal)))
    while more := {x for own in letters.values() if own & reached for x in own} - reached:
        reached |= more
    return [each for each in usable if letters[each] & reached]


def from_facts(prover: Prover, goal: Proposition, facts: Iterable[Inference], effort: int = SEARCH) -> Inference | None:
    """A comparison of scalars from these facts alone, which must include the signs of its unknowns."""
    known, (moves, depth) = _relevant(goal, facts), _PLANS[effort]
    with np.errstate(all="ignore"):
        search = Search(prover, known, sides(goal), moves)
        if not search.may_hold(goal):
            return None
        bounds.learn_consequences(search, [each.conclusion for each in known if each.method != "rule"])
        ways = [Search.prove, congruence.by_substitution, *([congruence.by_contraposition] if effort > CHEAP else [])]
        attempts = (
            way(search, goal, each) for each in range(1, depth + 1) for way in ways[: 1 if goal.sign == "==" else 3]
        )
        return next(filter(None, attempts), None)


def _scalars(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    return from_facts(prover, goal, prover.facts(*sides(goal)), effort) if _is_scalar(goal) else None


TACTICS = (
    Tactic(_scalars, [CHEAP], order=38, work=SECOND / 4),
    Tactic(_scalars, [SEARCH], order=38, work=1.5 * SECOND),
    Tactic(_scalars, [EXHAUSTIVE], order=38, work=2 * SECOND),
)
