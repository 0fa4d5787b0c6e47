"""Every feasible error covariance is attained by a linear rule with Gaussian noise."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Identity, Symbol, Zero
from lemmalab.theory.families.signaling.derivations.duality import D
from lemmalab.theory.families.signaling.derivations.moments import P, x
from lemmalab.theory.families.signaling.stage import covariance, p
from lemmalab.theory.proof.builder import Proof

C = Symbol("C", "C_k", "a factor of the error covariance before the signal", (p, p))
root = covariance("root", "U_k", "square root of the share that is disclosed")
L = Symbol("rule L", "L_k", "the rule's matrix", (p, p))
N = covariance("rule N", "N_k", "covariance of the rule's noise")
gain = Symbol("filter gain", r"\Gamma_k", "the Kalman gain", (p, p))


def rule() -> Derivation:
    """The Kalman filter of the recovered rule gives back the error that it was recovered from."""
    proof, one = Proof("Recovering a rule"), Identity(p)
    proof.say(
        "Work in the range of @, where it is definite. Every @ between zero and @ can be written as follows, "
        "with @ and @.",
        D, P, D, Proposition(Zero(p, p), "<<", root), Proposition(root, "<<", one),
    )  # fmt: skip
    proof.define(D, C @ C.T, "factorise")
    proof.define(P, C @ (one - root @ root) @ C.T, "whiten")
    proof.define(L, root @ fn.inverse(C), "the rule")
    proof.define(N, one - root @ root, "its noise")
    proof.say("Send @ plus independent Gaussian noise of covariance @. The innovation has unit covariance.", L @ x, N)
    proof.prove(L @ D @ L.T + N, one, "substitute")
    proof.define(gain, D @ L.T @ fn.inverse(L @ D @ L.T + N), "Kalman gain")
    proof.prove(D - gain @ L @ D, P, "substitute")
    proof.say(
        "So the program's value is attained. The rule needs no noise exactly if @ is a projector, that is, if the "
        "following difference vanishes.",
        root,
    )
    proof.prove(P - P @ fn.inverse(C).T @ fn.inverse(C) @ P, C @ root @ N @ root @ C.T, "substitute")
    return proof.derivation()
