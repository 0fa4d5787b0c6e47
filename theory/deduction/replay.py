"""Checks a proof step by step.

Each step stands for this: wherever the sequent's formulas are defined and the step's open assumptions hold, its
conclusion is defined and true. A formula that is new must be shown to be defined, or else the equation of an inverse
that does not exist would prove anything.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from lemmalab.theory.algebra.signs import OF_SLACK
from lemmalab.theory.checkers.side_conditions import Hypotheses
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import ONE, affine
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import STRICT, Sequent, domain_of, evaluated_parts, wholeness
from lemmalab.theory.rules.table import Rule, rules

# The methods whose conclusion is defined because a premise says so.
_KEEP_DEFINED = ("cases", "alternatives", "specialisation", "conjunct")
# For each premise in turn, the assumptions that a step discharges from it.
Discharged = Sequence[Collection[Proposition]]


@dataclass(frozen=True)
class Setting:
    """What a method's checker may use. `lemmas` are proved statements that serve as further rules.

    `assumed` has the open assumptions of each step that has been checked.
    """

    sequent: Sequent
    budget: Budget
    lemmas: Mapping[str, Rule] = field(default_factory=dict)
    assumed: dict[Inference, frozenset[Proposition]] = field(default_factory=dict)


# A checker raises `Rejected` unless the step follows, given that all its formulas are defined.
Method = Callable[[Inference, Setting], Discharged | None]


def methods() -> dict[str, Method]:
    """The `METHODS` of each module of this package."""
    return gathered("lemmalab.theory.deduction", "METHODS")


def _needs(part: Term, sequent: Sequent, granted: Collection[Proposition]) -> list[Proposition]:
    """The domain of the outermost operation, less what is whole by its form. Any base has whole powers from 0 up."""
    needs = [x for x in domain_of(part) if not (sequent.is_whole(x.right) and x == wholeness(x.right))]
    if not is_call(part, "power") or set(needs) <= set(granted) or not sequent.is_whole(exponent := part.operands[1]):
        return needs
    slopes = [number for each, number in affine(exponent).items() if each != ONE]
    grows = max(slopes) > 0 if slopes else affine(exponent).get(ONE, 0) >= 0
    return [Proposition(Number(0), "<=", exponent)] if grows else needs


def undefined(step: Inference, sequent: Sequent, granted: Sequence[Proposition]) -> list[Proposition]:
    """What the step's new formulas need in order to be defined, and the granted propositions do not evidently give.

    Raises `Rejected` at a new Riccati solution or diameter, whose existence no proposition states.
    """
    old, needs = set(evaluated_parts(*sides_of(*granted))), list[Proposition]()
    is_kept = step.method in _KEEP_DEFINED or (step.method == "substitution" and step.data)
    # The proof of a user's lemma may rest on the argument of an unknown function having a value.
    is_lemma = step.method == "rule" and step.data not in rules()
    own = [] if is_kept else [step.conclusion, *(step.known if is_lemma else ())]
    for part in evaluated_parts(*sides_of(*own), *step.terms, through=STRICT if is_lemma else ()):
        if part not in sequent.defined and part not in old:
            require(not is_call(part, "dare") and not is_call(part, "care"), "it brings in a new Riccati solution")
            require(not is_call(part, "diameter"), "it brings in the diameter of a set that may be unbounded")
            needs += [each for each in _needs(part, sequent, granted) if each not in granted]
    if not needs:
        return []
    signs = {x.right: OF_SLACK[x.sign] for x in granted if x.left == Number(0) and x.sign in ("<", "<=")}
    hypotheses = Hypotheses(granted, signs)
    return [each for each in dict.fromkeys(needs) if not hypotheses.give(each)]


def replay(
    steps: Sequence[Inference], setting: Setting, more: Mapping[str, Method] | None = None
) -> dict[Proposition, frozenset[Proposition]]:
    """Each conclusion that rests on the sequent's hypotheses alone, with those that it rests on.

    A step by "assumption" rests on its own conclusion. Raises `Rejected` unless every step follows.
    """
    checkers, sequent = methods() | dict(more or {}), setting.sequent
    assumed, shown = setting.assumed, dict[Proposition, frozenset[Proposition]]()
    for step in steps:
        setting.budget.spend(200)
        if step.method == "assumption":
            assumed[step] = frozenset([step.conclusion])
        else:
            discharged = [*(checkers[step.method](step, setting) or ()), *[()] * len(step.premises)]
            pairs = list(zip(step.premises, discharged, strict=False))
            assumed[step] = frozenset().union(*(assumed[premise].difference(own) for premise, own in pairs))
            granted = [premise.conclusion for premise, own in pairs if not own]
            require(not undefined(step, sequent, granted), "a formula in it is not shown to be defined")
        if assumed[step] <= sequent.hypotheses.keys():
            shown[step.conclusion] = assumed[step]
    return shown


def check_sequent(
    steps: Sequence[Inference], setting: Setting, more: Mapping[str, Method] | None = None
) -> frozenset[Proposition]:
    """The hypotheses that the proof needs. Raises `Rejected` unless it shows every goal."""
    shown = replay(steps, setting, more)
    require(all(goal in shown for goal in setting.sequent.goals), "it does not reach the claim from the hypotheses")
    return frozenset().union(*(shown[goal] for goal in setting.sequent.goals))
