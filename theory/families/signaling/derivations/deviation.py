"""The errors that one sender can leave, over several stages, while the others keep their linear rules."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Identity, Symbol, Zero
from lemmalab.theory.families.signaling.derivations.duality import D, P_before
from lemmalab.theory.families.signaling.derivations.moments import P, x
from lemmalab.theory.families.signaling.stage import A, W, covariance, p
from lemmalab.theory.proof.builder import Proof

m = sympy.Symbol("m", integer=True, positive=True)
L = Symbol("others' L", "L_{-i}", "the other senders' matrices at a stage, stacked", (m, p))
N = Symbol("others' N", "N_{-i}", "covariance of their noises", (m, m), symmetric=True)
innovation = Symbol("innovation", "Y_{-i}", "covariance of the innovation of their signals", (m, m), symmetric=True)
gain = Symbol("others' gain", r"\Gamma_{-i}", "the Kalman gain on their signals", (p, m))
left = covariance("left hidden", "F_k", "covariance of the error that their signals leave")
block = Symbol("block", "M_k", "the matrix of the constraint", (p + m, p + m), symmetric=True)


def deviation() -> Derivation:
    """The bound by the filter on the others' signals is a linear matrix inequality, by a Schur complement."""
    proof = Proof("Several senders: a best response over several stages")
    proof.define(D, A @ P_before @ A.T + W, "the dynamics")
    proof.say("The other senders send @ plus noise of covariance @, with dependent rows left out.", L @ x, N)
    proof.define(innovation, L @ D @ L.T + N, "their innovation")
    proof.define(gain, D @ L.T @ fn.inverse(innovation), "Kalman gain")
    proof.define(left, D - gain @ L @ D, "Kalman update")
    proof.say(
        "No rule leaves more error than this linear filter. A linear rule with noise, recovered as for one sender with "
        "@ in place of @, leaves any smaller error. So a sender can leave exactly the errors with @ and @.",
        left, D, Proposition(Zero(p, p), "<<", P), Proposition(P, "<<", left),
    )  # fmt: skip
    proof.define(block, fn.above(fn.beside(D - P, D @ L.T), fn.beside(L @ D, innovation)), "affine in the errors")
    row = fn.beside(Identity(p), -gain)
    proof.prove(row @ block @ row.T, left - P, "Schur complement")
    proof.say(
        "Since @ is definite, the upper bound says that @. So a best response is a semidefinite program.",
        innovation, Proposition(Zero(p + m, p + m), "<<", block),
    )  # fmt: skip
    return proof.derivation()
