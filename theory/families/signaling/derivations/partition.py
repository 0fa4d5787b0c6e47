"""The cut points of cheap talk from the sender's indifference, and the costs that they give."""

from collections.abc import Mapping
from fractions import Fraction

import sympy

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.signaling.claims.cheap_talk import FORMULAS, J_R, N, b, cut, i
from lemmalab.theory.proof.builder import Proof

before, after = Symbol("cut before", "a_{i-1}", ""), Symbol("cut after", "a_{i+1}", "")
below, above = Symbol("action below", "u_i", "the action on an interval"), Symbol("action above", "u_{i+1}", "")
total = Symbol("cost so far", "s_i", "the receiver's cost up to a cut")
total_before = Symbol("cost before", "s_{i-1}", "")


def partition(ideal: Term = cut + b, formulas: Mapping[Symbol, Term] = FORMULAS) -> Derivation:
    """`ideal` is the action that the sender wants at the state `cut`: that plus a constant."""
    proof = Proof("Cheap talk: the partition", positive=[N], formulas=formulas)
    scalars = proof.scalars()
    actions = {below: (before + cut) / 2, above: (cut + after) / 2}
    step = scalars.tidy(scalars.solve(((below + above) / 2).xreplace(actions), ideal, after) - 2 * cut + before)
    position, count = scalars.expression(i), scalars.expression(N)
    curvature = sympy.expand(scalars.expression(step))
    points = position / count + sympy.factor(curvature * position * (position - count) / 2)
    proof.say(
        "The receiver takes the midpoint of the reported interval. The sender is indifferent at a cut if its "
        "ideal action @ lies midway between the two neighbouring ones. That makes the second difference of the cuts "
        "@, and they run from 0 to 1.",
        ideal, scalars.term(curvature),
    )  # fmt: skip
    shown = proof.confirm(cut, scalars.term(points), "solve the recurrence").statement.right
    proof.prove(shown.xreplace({i: Number(0)}), 0, "the first cut")
    proof.prove(shown.xreplace({i: N}), 1, "the last cut")
    for neighbour, at in ((before, i - 1), (after, i + 1)):
        proof.define(neighbour, shown.xreplace({i: at}), "a neighbour")
    for action, midpoint in actions.items():
        proof.define(action, midpoint, "the receiver's reply")
    proof.prove((below - ideal) ** 2, (above - ideal) ** 2, "the sender is indifferent")

    proof.say(
        "An interval costs the receiver a twelfth of its length cubed, and these terms are summed in closed form."
    )
    j = sympy.Dummy()
    length = points.subs(position, j) - points.subs(position, j - 1)
    so_far = sympy.summation(sympy.expand(length**3 / 12), (j, 1, position))
    summed = scalars.term(sympy.factor(so_far))
    proof.define(total, summed, "sum")
    proof.define(total_before, summed.xreplace({i: i - 1}))
    proof.prove(total - total_before, Fraction(1, 12) * (cut - before) ** 3, "the step of the induction")
    proof.confirm(J_R, scalars.term(sympy.expand(so_far.subs(position, count))), "the whole sum")
    proof.say(
        "The sender pays @ more. The equilibrium exists exactly if every length is positive, which is @.",
        scalars.tidy(ideal - cut) ** 2,
        Proposition(scalars.term(abs(curvature / 2) * count * (count - 1)), "<", Number(1)),
    )  # fmt: skip
    return proof.derivation()
