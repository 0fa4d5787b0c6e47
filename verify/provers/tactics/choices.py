"""Clipping and scaling: a choice inside a vector or a norm, and the norm of a multiple of one vector."""

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.scalars import branches, presupposed
from lemmalab.theory.deduction.sequent import evaluated_parts
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, EXHAUSTIVE, SEARCH, Prover, Tactic
from lemmalab.verify.provers.scalars.samples import scalar_parts, unknowns
from lemmalab.verify.provers.squares.polynomials import Ring
from lemmalab.verify.provers.tactics.form import with_part_replaced
from lemmalab.verify.provers.tactics.scalars import from_facts


def _without_absolute_value(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Puts e for |e| on the larger side, as in O(e), where e is evidently not negative."""
    for part in (x for x in evaluated_parts(goal.right) if is_call(x, "abs") and not is_zero(goal.left)):
        for equal in prover.apply("absolute-value-of-nonnegative", EVIDENT, a=part.operands[0]):
            found = prover.prove(with_part_replaced(goal, part, part.operands[0]), effort)
            return found and prover.by_substitution(goal, found, equal)
    return None


def _by_branches(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Takes cases on a conditional, a minimum or a maximum inside an array, where the scalar search cannot see it."""
    seen = set(scalar_parts(*sides_of(goal))) if not goal.left.shape else set()
    choice = next((x for x in evaluated_parts(*sides_of(goal)) if x not in seen and branches(x)), None)
    if choice is None:
        return None
    proofs = []
    for case in branches(choice):
        inner = prover.assuming(*case)
        found = inner.prove(with_part_replaced(goal, choice, case[0].right), effort)
        if not (own := found and inner.by_substitution(goal, found, inner.known[case[0]])):
            return None
        proofs.append(own)
    step = prover.infer(Inference("branches", goal, (), (choice, *presupposed(choice, prover.sequent))))
    return step and Inference("branches", goal, (*proofs, *step.premises), step.terms)


def _scaled(prover: Prover, norm: Term) -> Inference | None:
    """Proves |v| <= |c| |x|, where v multiplies out to c x."""
    (vector,), ring = norm.operands, Ring((), prover.budget)
    poly, denominator = ring.of(vector)
    if len(words := {key[0] for key in poly}) > 1:
        return None
    x = ring.word_term(words.pop()) if poly else vector
    c = ring.coefficient(poly)
    c = c if denominator == 1 else c / ring.scalar_term(denominator)
    equal = prover.identity(Call("times", c, x), vector) if c != Number(1) else None
    for bound in prover.apply("norm-of-scaled-vector", EVIDENT, c=c, x=x) if equal else ():
        if equal and is_call(bound.conclusion.left, norm.operation):
            return prover.by_substitution(Proposition(norm, "<=", bound.conclusion.right), bound, equal)
    return None


def _by_scaling(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    norms = (x for x in unknowns(*sides_of(goal)) if is_call(x, "norm", "norm_one", "norm_infinity"))
    bounds = [
        found
        for x in norms
        if len(x.operands[0].shape) == 1 and x.operands[0].operands and (found := _scaled(prover, x))
    ]
    if goal.left.shape or not bounds:
        return None
    facts = prover.facts(*sides_of(goal, *(each.conclusion for each in bounds)))
    return from_facts(prover, goal, [*bounds, *facts], effort)


TACTICS = (
    Tactic(_without_absolute_value, [CHEAP, SEARCH], order=19),
    Tactic(_by_branches, [SEARCH, EXHAUSTIVE], order=28, work=4 * SECOND),
    Tactic(_by_scaling, [CHEAP], order=39, work=SECOND / 4),
    Tactic(_by_scaling, [SEARCH], order=27, work=SECOND),
)
