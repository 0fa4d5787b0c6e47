"""Cheap talk about a state that is uniform on [0, 1]. The receiver pays (u - x)^2, and the sender (u - x - b)^2."""

import sympy

from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import at_most
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.signaling.claims import gaussian
from lemmalab.theory.families.signaling.claims.shared import derived, signaling_claim

b = Symbol("bias", "b", "the sender's bias")
N = Symbol("intervals", "N", "number of intervals")
i = Symbol("position", "i", "position of a cut point")
cut = Symbol("cut", "a_i", "a cut point")
J_R = Symbol("partition_cost", "J_R", "the receiver's cost")

FORMULAS: dict[Symbol, Term] = {
    cut: i / N + 2 * b * i * (i - N),
    J_R: 1 / (12 * N**2) + b**2 * (N**2 - 1) / 3,
}

_most = sympy.Symbol("max_intervals", integer=True, positive=True)
most = Symbol(_most.name, r"N_{\max}", "the most intervals in any equilibrium")
boundaries = Symbol("boundaries", "a", "cut points of the finest equilibrium", (_most + 1,))
actions = Symbol("actions", "u", "the receiver's actions in it", (_most,))
receiver_costs = Symbol("receiver_costs", "J_R", "the receiver's cost with 1, 2, ... intervals", (_most,))
sender_costs = Symbol("sender_costs", "J_S", "the sender's cost with 1, 2, ... intervals", (_most,))
committed = Symbol("commitment_sender_cost", r"J^\star", "the sender's least cost with commitment")
nash_cost = Symbol("least_nash_cost", r"J_{\mathrm{N}}", "the sender's cost in the finest equilibrium, by integration")

PARTITION = signaling_claim(
    "sit.cheap-talk-partition",
    "the cut points of cheap talk",
    "At each cut point a_i = i/N + 2 b i (i - N), the sender is indifferent between the two neighbouring actions.",
    *derived("partition", "the bias has the other sign", formulas={**FORMULAS, cut: i / N - 2 * b * i * (i - N)}),
)

COMMITMENT = signaling_claim(
    gaussian.COMMITMENT.id,
    gaussian.COMMITMENT.title,
    "The sender's cost with commitment is at most its cost in the finest equilibrium, which is its best.",
    at_most(committed, nash_cost, "with commitment"),
    Twin("the inequality is reversed", at_most(nash_cost, committed, "in a Nash equilibrium")),
)
