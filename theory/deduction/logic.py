"""Inferences that use no algebra: cases, contradiction, and putting equals for equals."""

from collections.abc import Collection

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_lazy
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Discharged, Setting

ABSURD = Proposition(Number(0), "<", Number(0))
# Lazy operations whose value depends on nothing but the values of their operands.
OF_VALUES = ("value", "subgradient", "derivative", "prox", "image", "proj", "member")


def _cases(step: Inference, setting: Setting) -> Discharged:
    """The terms are two scalars a and b. The first premise may assume a <= b, and the second b < a."""
    a, b = step.terms
    require(not a.shape and not b.shape and step.known[:2] == [step.conclusion] * 2, "its cases are not exhaustive")
    return [[Proposition(a, "<=", b)], [Proposition(b, "<", a)]]


def _contradiction(step: Inference, setting: Setting) -> None:
    """Anything follows from 0 < 0."""
    require(ABSURD in step.known, "it has no contradiction")


def _alike(left: Term, right: Term, known: Collection[Proposition]) -> bool:
    if left == right or Proposition(left, "==", right) in known or Proposition(right, "==", left) in known:
        return True
    if not isinstance(left, Call) or not isinstance(right, Call) or left.operation != right.operation:
        return False
    if len(left.operands) != len(right.operands) or (is_lazy(left) and left.operation not in OF_VALUES):
        return False
    return all(_alike(*pair, known) for pair in zip(left.operands, right.operands, strict=True))


def is_rewritten(old: Proposition, step: Inference) -> bool:
    """Whether the conclusion is the proposition with equals put for equals by the premises."""
    new, known = step.conclusion, set(step.known)
    return old.sign == new.sign and _alike(old.left, new.left, known) and _alike(old.right, new.right, known)


def _substitution(step: Inference, setting: Setting) -> None:
    """The conclusion is the first premise, or else an equation x == x, with equals put for equals.

    With the data true it is the first premise, and is therefore defined.
    """
    forms = [*step.known[:1], *([] if step.data else [Proposition(step.conclusion.left, "==", step.conclusion.left)])]
    require(any(is_rewritten(old, step) for old in forms), "it substitutes what is not equal")


def _one_block(step: Inference, setting: Setting) -> None:
    """A stack of one matrix is that matrix, which algebra does not know of itself."""
    block = step.conclusion.right
    require(step.conclusion == Proposition(Call("above", block), "==", block), "it is no stack of one block")


METHODS = {"one block": _one_block, "cases": _cases, "contradiction": _contradiction, "substitution": _substitution}
