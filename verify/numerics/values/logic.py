"""The truth of relations, as margins: negative where a relation is true, and the larger the further it is from that."""

import operator
from functools import partial, reduce

import numpy as np

from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch, only
from lemmalab.verify.numerics.values.rule import Rule

_ROUNDING = 1e-12  # a relative difference that is taken for a tie
_AT_A_TIE = 1e-9  # the size of the margin there


def _addends(term: Term) -> list[Term]:
    if is_call(term, "add", "negate"):
        return [addend for child in term.operands for addend in _addends(child)]
    return [] if isinstance(term, Zero) or term == Number(0) else [term]


def largest(values: Batch) -> Batch:
    """The largest absolute entry at each point."""
    return np.abs(values).max(axis=(1, 2), keepdims=True)


def excess(link: Proposition, walk: Walker) -> Batch:
    """left - right, relative to the size of the terms on both sides: about in [-1, 1], and positive where it fails."""
    difference, addends = walk(link.left) - walk(link.right), _addends(link.left) + _addends(link.right)
    measure = largest if link.sign in ("<<", "==") else np.abs
    if link.sign == "<<":
        difference = linear.eigenvalues(difference)[:, -1:] / difference.shape[1]
    if len(addends) > 1:
        scale = sum(measure(walk(addend)) for addend in addends)
    elif addends and is_call(addends[0], "lambda_min", "lambda_max", "trace"):
        scale = largest(walk(addends[0].operands[0])) * 8
    else:
        scale = 1 + measure(difference)
    relative = (np.abs(difference) if link.sign == "==" else difference) / np.where(scale == 0, 1, scale)
    return relative.max(axis=(1, 2))


def _comparison(written: str, walk: Walker, term: Term) -> Batch:
    """Returns the margin of a comparison. A difference within rounding is a tie, unless one term is compared with 0."""
    sign = "==" if written == "!=" else written.replace(">", "<")
    first, second = term.operands[:2]
    left, right = (second, first) if ">" in written else (first, second)
    margin = excess(Proposition(left, sign, right), walk)[:, None, None]  # type: ignore[arg-type]
    walk.arithmetic.pay_for_passes(2 + len(margin) // 200)
    if sign == "<<":
        margin = only(np.isfinite(largest(walk(term.operands[2]))), margin)
    rounding = _ROUNDING if sign == "<<" or len(_addends(left) + _addends(right)) > 1 else 0
    margin = np.where(np.abs(margin) <= rounding, _AT_A_TIE if sign == "<" else -_AT_A_TIE, margin)
    return -margin if written == "!=" else margin


def _either(*parts: Batch) -> Batch:
    least = reduce(np.fmin, parts)
    return np.where(least < 0, least, reduce(np.minimum, parts))


LAZY = {sign: partial(_comparison, sign) for sign in ("<", "<=", ">", ">=", "==", "!=", "<<", ">>")}
RULES = {
    "or": Rule(_either, "none"),
    "and": Rule(lambda *parts: -_either(*map(operator.neg, parts)), "none"),
    "not": Rule(operator.neg, "none"),
    "holds": Rule(lambda margin: margin, "none"),
}
