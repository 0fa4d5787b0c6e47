"""The best gain against given means, and the cost gap of any other gain as a weighted square."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, condition
from lemmalab.theory.core.terms import Identity, Symbol, Zero
from lemmalab.theory.families.mean_field.derivations import decomposition as drifted
from lemmalab.theory.families.mean_field.derivations.decomposition import AK, J1, PK, QK, Abar, Bbar, K, Qbar, Sig, SigK
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.fixed_point import fixed_point
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.derivations.gradients import EK, gradients, shift
from lemmalab.theory.families.mean_field.equilibrium import K1, F, H, Kz, Lam, P, Y
from lemmalab.theory.families.mean_field.inner_loop import F_faced, K_best, hessian
from lemmalab.theory.families.mean_field.model import CU, CZ_row, l, m, n, p
from lemmalab.theory.proof.builder import Proof

Y_faced = Symbol("Y_faced", "Y_F^{#1}", "slope of the costate in the given means", (m, n), [l])
P_means = Symbol("P_means", "P_F^{#1}", "part of the best value matrix on the means alone", (n, n), [l], symmetric=True)
P_best = drifted.extended("P_best", "P_*", "value matrix of the best gain", symmetric=True)
A_best = drifted.extended("A_best", "A_*", "closed loop under the best gain")
shift_best = Symbol("shift_best", r"\Omega_*", "", (m + n, p), [l])
departure = Symbol("departure", r"\tilde{K}", "deviation of a gain from the best one", (p, m + n), [l])
LamK = Symbol("LamK", r"\Lambda_K", "curvature in the input under a gain", (p, p), [l], symmetric=True)
Sig_best = drifted.extended("Sig_best", r"\Sigma_*^{#1}", "stationary covariance under the best gain", symmetric=True)
gap = Symbol("gap", r"\Delta_K", "cost gap of a gain", indices=[l])

# The second form of the cost gap is tr(EXCHANGED Sig_best).
EXCHANGED = EK.T @ departure + departure.T @ EK - departure.T @ LamK @ departure


def cost_gap() -> Derivation:
    """J1(K) - J1(K*) = tr((K - K*)' Lam (K - K*) SigK), and the Hessian in the offset is 2 Lam at K*."""
    proof = Proof("The best gain and the cost gap", sizes=SIZES, formulas=EVALUATED)
    best, extension = fixed_point(), drifted.decomposition()
    proof.heading("The best gain")
    proof.say("The best response to means with any stable dynamics @ also solves the extended problem.", F_faced)
    proof.unknown(P, P_means)
    *_, riccati = proof.recall(best, Lam, Kz, H, P)
    proof.recall(extension, Abar, Bbar, Qbar)
    changes = {Y: Y_faced, F: F_faced}
    solution = fn.stein(H.T, CZ_row, F_faced)
    proof.define(Y_faced, solution, "solution of the Stein equation")
    proof.confirm(K_best, best.right_side(K1).xreplace(changes), "the linear terms")
    proof.define(A_best, Abar - Bbar @ K_best, "closed loop")
    proof.define(P_best, fn.above(fn.beside(P, -Y_faced), fn.beside(-Y_faced.T, P_means)), "trial value matrix")
    lyapunov = Qbar + K_best.T @ CU @ K_best + A_best.T @ P_best @ A_best
    lower = fn.above(Zero(m, n), Identity(n))
    corner = lower.T @ lyapunov @ lower
    last = proof.solve(P_means, corner, "its last block", given=[condition("@ is stable", F_faced)])
    value = proof.prove(P_best, lyapunov, "block by block", riccati, last)
    stationary = proof.prove(CU @ K_best, Bbar.T @ P_best @ A_best, "the residual vanishes")
    curvature = proof.prove(Lam, CU + Bbar.T @ P_best @ Bbar, "multiply out the blocks")

    proof.heading("The gap")
    *_, covariance, own, _ = proof.recall(extension, AK, QK, SigK, PK, J1)
    proof.define(departure, K - K_best, "deviation from the best gain")
    proof.define(gap, J1 - fn.trace(P_best @ Sig), "cost gap")
    keep: tuple[Symbol, ...] = (Lam, Abar, Bbar, Qbar, K_best, P_best)
    excess, square = PK - P_best, departure.T @ Lam @ departure
    using = (value, stationary, curvature)
    first = proof.prove(excess, square + AK.T @ excess @ AK, "equation of the excess value", own, *using, keep=keep)
    letters = (*keep, AK, departure)
    proof.prove(gap, fn.trace(square @ SigK), "first form of the cost gap", covariance, first, keep=letters)
    proof.prove(gap, fn.trace(excess @ Sig), "the gap is the excess value of the noise", keep=letters)
    proof.say("Exchanging the roles of the two gains gives a second form, in the residual of the gain.")
    derivatives = gradients()
    proof.recall(derivatives, EK)
    proof.define(LamK, CU + Bbar.T @ PK @ Bbar, "curvature under the gain")
    settled = proof.solve(Sig_best, Sig + A_best @ Sig_best @ A_best.T, "covariance under the best gain")
    difference = proof.prove(excess, EXCHANGED + A_best.T @ excess @ A_best, "expand", own, value, keep=keep)
    bent = proof.prove(LamK, Lam + Bbar.T @ excess @ Bbar, "excess curvature", curvature, keep=keep)
    right = Lam @ departure - Bbar.T @ excess @ AK
    residual = proof.prove(EK, right, "subtract the best gain's residual", stationary, curvature, keep=keep)
    keep = (*keep, A_best, departure, EK, LamK)
    proof.prove(gap, fn.trace(EXCHANGED @ Sig_best), "second form of the cost gap", settled, difference, keep=keep)
    correction = fn.inverse(LamK) @ EK
    left, loop = departure - correction, AK + Bbar @ correction
    after = left.T @ Lam @ left + loop.T @ excess @ loop
    proof.prove(excess - EK.T @ correction, after, "one Riccati step", first, bent, residual, keep=(*keep, AK))

    proof.heading("The Hessian in the offset")
    proof.define(shift_best, derivatives.right_side(shift).xreplace({AK: A_best}), "steady response")
    at_best = derivatives.right_side(hessian).xreplace({shift: shift_best, K: K_best})
    proof.prove(at_best, 2 * Lam, "the Hessian at the best gain", *using, keep=set(keep) - {A_best})
    return proof.derivation()
