"""The total number of cost evaluations, and its order in epsilon and delta."""

from collections.abc import Mapping

from lemmalab.theory.checkers.orders import order
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.parameters import PARAMETERS, parameters
from lemmalab.theory.families.mean_field.inner_loop import R1, R2, eps1, eps2, k1, k2, r1, r2
from lemmalab.theory.families.mean_field.model import delta, epsilon, l
from lemmalab.theory.families.mean_field.outer_loop import S1, S2
from lemmalab.theory.proof.builder import Proof

total = Symbol("total", r"\mathcal{N}", "cost evaluations in all")
TOTAL = fn.sum_over(l, S1 * R1 * k1 + S2 * R2 * k2)


def settings() -> dict[str, Mapping[Symbol, Term]]:
    """The formulas of all that depends on epsilon or delta, for each choice of parameters."""
    solved = parameters()
    printed = {**inner.PRINTED, **outer.PRINTED, **outer.PRINTED_RUNS}
    repaired = {**printed, **outer.REPAIRED, outer.eps1_repaired: EVALUATED[outer.eps1_repaired]}
    sampled_costs = {each: EVALUATED[each] for each in (inner.f_max1, inner.f_max2)}
    derived = {each: solved.right_side(each) for each in PARAMETERS}
    return {"Derived": {**repaired, **sampled_costs, **derived}, "Printed": printed, "Repaired": repaired}


def growth(term: Term, setting: Mapping[Symbol, Term]) -> Term:
    """The order of a formula in the parameters, as epsilon and delta tend to zero."""
    return order(unfold(term, setting), (epsilon, delta))


def complexity() -> Derivation:
    """The outer parameters beside the printed ones, and the orders of all parameters and of the total."""
    proof, choices = Proof("The number of cost evaluations"), settings()
    proof.say(
        "The table compares the derived parameters of the outer loops with those of @, for first iterates of 0. If a "
        "run's initial gap is below its target accuracy, that gap becomes the target; if it is below half the target, "
        "the run is skipped.",
        Source(BASAR_TUTORIAL, "Theorem 3"),
    )
    accuracies = {outer.eps1_outer: outer.eps1_repaired, outer.eps2_outer: outer.eps2_outer}
    rows = [(each, EVALUATED[derived], outer.PRINTED[each]) for each, derived in accuracies.items()]
    rows += [(each, EVALUATED[each], choices["Printed"][each]) for each in (S1, S2, inner.delta1, inner.delta2)]
    proof.table(("", "Derived", "Printed"), rows)
    proof.say(
        "Every population makes $R_i$ updates of $k_i$ evaluations in each of at most $S_i$ rounds. The orders below "
        "are computed from the formulas as @ and @ tend to zero, with the game fixed and the initial gaps and "
        "regularity constants bounded away from zero and infinity. \\emph{Derived} uses the parameters solved for "
        "here, and \\emph{repaired} the printed inner parameters at the derived outer ones.",
        epsilon, delta,
    )  # fmt: skip
    shown = (eps1, r1, R1, k1, S1, eps2, r2, R2, k2, S2)
    proof.table(("", *choices), [(each, *(growth(each, choice) for choice in choices.values())) for each in shown])
    counted = proof.define(total, TOTAL, "with the largest counts of any round")
    logarithm = fn.log(1 / epsilon)
    for name, choice in choices.items():
        leading = 1 / epsilon ** (4 if name == "Derived" else 8) * logarithm**2 * fn.log(logarithm / delta)
        proof.grows(total, leading, f"{name.lower()} parameters: leading terms", choice, (epsilon, delta), counted)
    proof.say(
        "With the derived parameters the gains dominate: their error is the square root of a cost gap, so the "
        "accuracy of a run is of order @, where the printed one is of order @. With the printed parameters the "
        "offsets dominate, through their needlessly small radius and large batch.",
        growth(eps1, choices["Derived"]), growth(eps1, choices["Printed"]),
    )  # fmt: skip
    return proof.derivation()
