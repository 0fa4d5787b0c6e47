"""Linear comparisons of whole numbers, such as that an index lies in its range."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Size, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import INDEX, ONE, Affine, affine, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, Prover, all_proved

_MOST_BOUNDS = 4  # known comparisons that are added up to give one
Combination = list[tuple[Fraction, Inference]]


def _integer_slack(prover: Prover, proposition: Proposition) -> Affine | None:
    """Returns right - left as an affine form, if the proposition compares whole numbers."""
    if proposition.left.shape:
        return None
    form = affine(slack(proposition))
    whole = all(x == ONE or isinstance(x, Size) or is_local(x, INDEX) or x in prover.sequent.integers for x in form)
    return form if whole else None


def _known_nonnegative(prover: Prover) -> list[tuple[Affine, Fraction, Inference]]:
    """Returns the affine forms that facts show to be at least 0, each with its sign and its fact. An equation gives
    two, and a < b is first tightened to a + 1 <= b."""
    key = ("bounds", len(prover.known))
    if key not in prover.notes:
        prover.notes[key] = found = []
        for fact in reversed(list(prover.known.values())):
            new, form = fact.conclusion, _integer_slack(prover, fact.conclusion)
            if form and new.sign == "<":
                fact = prover.by_rule("next-integer", EVIDENT, fact, a=new.left, b=new.right) or fact
                form = affine(slack(fact.conclusion))
            if form:
                found.append((form, Fraction(1), fact))
            if form and new.sign == "==":
                found.append(({part: -number for part, number in form.items()}, Fraction(-1), fact))
    return prover.notes[key]


def _combination(prover: Prover, form: Affine, strict: bool, most: int) -> tuple[Combination, Fraction] | None:
    """Writes the form as a constant plus multiples of at most `most` known forms: a Farkas certificate."""
    unknown = next((part for part, number in form.items() if part != ONE and number), None)
    if unknown is None:
        rest = form.get(ONE, Fraction())
        return ([], rest) if rest > 0 or (rest == 0 and not strict) else None
    for known, sign, fact in _known_nonnegative(prover) if most else ():
        if known.get(unknown, 0) * form[unknown] > 0:
            prover.budget.spend(15)
            factor = form[unknown] / known[unknown]
            left = {part: form.get(part, 0) - factor * known.get(part, 0) for part in (*form, *known)}
            if found := _combination(prover, left, strict, most - 1):
                return [(sign * factor, fact), *found[0]], found[1]
    return None


def in_range(prover: Prover, goal: Proposition) -> Inference | None:
    """Proves a linear comparison of whole numbers, as a sum of a few that are known."""
    if goal in prover.known or (form := _integer_slack(prover, goal)) is None:
        return prover.known.get(goal)
    if goal.sign == "==":
        a, b = goal.left, goal.right
        below = form and in_range(prover, Proposition(a, "<=", b))
        above = below and in_range(prover, Proposition(b, "<=", a))
        return prover.by_rule("antisymmetry", EVIDENT, below, above, a=a, b=b) if below and above else None
    for most in range(_MOST_BOUNDS + 1):
        if found := _combination(prover, form, goal.sign == "<", most):
            parts = [slack(x.conclusion) if c == 1 else Call("times", c, slack(x.conclusion)) for c, x in found[0]]
            parts += [Number(found[1])] if found[1] or not parts else []
            total = Call("add", *parts) if parts[1:] else parts[0]
            return prover.remembered(goal, lambda: prover.by_squares(goal, total, [x for _, x in found[0]]))  # noqa: B023
    return None


def _is_unequal(prover: Prover, condition: Proposition) -> bool:
    """Whether it is 0 < |a| for a whole number a, as `i != j` is."""
    is_distance = condition.left == Number(0) and condition.sign == "<" and is_call(condition.right, "abs")
    return is_distance and _integer_slack(prover, replace(condition, right=condition.right.operands[0])) is not None


def _unequal(prover: Prover, a: Term) -> Iterator[Inference]:
    """Yields proofs of 0 < |a|."""
    if is_call(a, "add") and len(a.operands) == 2 and is_call(a.operands[1], "negate"):
        x, (y,) = a.operands[0], a.operands[1].operands
        if known := prover.known.get(Proposition(Number(0), "<", Call("abs", Call("add", y, -x)))):
            yield from prover.apply("unequal-either-way", EVIDENT, known, a=y, b=x)
    for name, ends in (("positive-is-not-zero", (Number(0), a)), ("negative-is-not-zero", (a, Number(0)))):
        if signed := in_range(prover, Proposition(ends[0], "<", ends[1])):
            yield from prover.apply(name, EVIDENT, signed, a=a)


def prove_conditions(prover: Prover, conditions: Sequence[Proposition], effort: int = CHEAP) -> list[Inference] | None:
    """Proves the conditions of a pass. One that is on indices alone is not given to the tactics."""

    def proof(condition: Proposition) -> Inference | None:
        if _integer_slack(prover, condition) is not None:
            return in_range(prover, condition) or (
                prover.prove(condition) if condition.left == condition.right else None
            )
        if _is_unequal(prover, condition):
            return prover.known.get(condition) or next(_unequal(prover, condition.right.operands[0]), None)
        return prover.prove(condition, effort)

    return all_proved(map(proof, conditions))
