"""The search for a proof on a box; `kernel.proofs.boxes` says what one is."""

import math
from fractions import Fraction
from typing import Any

from flint import ctx

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import mentioned
from lemmalab.verify.kernel.proofs.boxes import BITS, Box, BoxRules, OnBox

_MOST_WORK = 1.8 * SECOND
_MOST_DERIVATIVES = 4
_NARROWEST = Fraction(1, 10**12)


def box_proof(goal: OnBox, budget: Budget) -> Any:
    """Subdivides the goal's box until each part is settled. Returns the proof as JSON data, or None."""
    rules, proof, pending = BoxRules(goal, Budget(_MOST_WORK, budget)), list[Any](), [goal.box]
    try:
        with ctx.workprec(BITS):
            while pending:
                box = pending.pop()
                if (node := _node(goal, rules, box)) is None:
                    return None
                proof.append(node)
                if node[0] == "split":
                    pending += rules.halves(box, *node[1:])
    except OutOfWork:
        return None
    return proof


def _node(goal: OnBox, rules: BoxRules, box: Box) -> Any:
    for position, assumption in enumerate(goal.assumptions):
        if rules.fails(assumption, box):
            return ["excluded", position]
    proofs = []
    for f, strict in goal.signs:
        proofs.append(_sign(rules, f, box, 0, strict))
        if proofs[-1] is None:
            return _split(goal, rules, f, box)
    return ["shown", proofs]


def _sign(rules: BoxRules, f: Term | None, box: Box, order: int, strict: bool) -> Any:
    rest = rules.unsigned_part(f, box, strict)
    if isinstance(rest, bool):
        return "evident" if rest else None
    if not order and rules.mean_value(rest, box):
        return "mean value"
    for axis, variable in enumerate(box if order < _MOST_DERIVATIVES else ()):
        for end in (0, 1) if variable in mentioned(rest) else ():
            face = _sign(rules, rules.face(rest, variable, box[variable][end]), box, order, strict)
            if face and (slope := _sign(rules, rules.inward_slope(rest, variable, end), box, order + 1, False)):
                return [axis, end, face, slope]
    return None


def _split(goal: OnBox, rules: BoxRules, f: Term, box: Box) -> Any:
    """Cuts the widest side at a simple number, since that is where a bound tends to be attained."""

    def share(variable: Symbol) -> Fraction:
        return (box[variable][1] - box[variable][0]) / (goal.box[variable][1] - goal.box[variable][0] or 1)

    moving = [each for each in box if share(each)]
    if not moving or min(map(share, moving)) < _NARROWEST:
        return None
    # A variable that is only a factor needs no dividing.
    inside = {x for factor, _ in rules.factors(f) if not isinstance(factor, Symbol) for x in mentioned(factor)}
    variable = max([each for each in moving if goal.assumptions or each in inside] or moving, key=share)
    low, high = box[variable]
    quarter = (high - low) / 4
    middle = math.floor((low + high) / 2) if variable in goal.integers else _simplest(low + quarter, high - quarter)
    return ["split", list(box).index(variable), str(middle)]


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator between two numbers."""
    if low <= 0 <= high:
        return Fraction(0)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low) if low > 0 else math.floor(high))
    whole = math.floor(low)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
