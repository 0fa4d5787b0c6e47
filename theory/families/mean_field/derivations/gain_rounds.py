"""The first loop of Algorithm 1: the modulus T1, and the accuracy, rounds and confidence that it calls for."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Size, Symbol, Term
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.equilibrium import F, F_ball, H, Lam
from lemmalab.theory.families.mean_field.model import CU, B, CZ_row, L, delta, epsilon, l, n
from lemmalab.theory.families.mean_field.observed import F_error, K1_error
from lemmalab.theory.families.mean_field.outer_loop import S1, T1_wide, f, w
from lemmalab.theory.lemmas.recursion import rounds_needed, steady_state_error
from lemmalab.theory.proof.builder import Proof

F_one, F_other = Symbol("F_one", "F", "", (n, n)), Symbol("F_other", "F'", "", (n, n))
image = Symbol("image", r"\Phi_1(F)", "", (n, n))
image_other = Symbol("image_other", r"\Phi_1(F')", "", (n, n))
F_now = Symbol("F_now", "F^{(s)}", "dynamics of the means in round s", (n, n))
F_next = Symbol("F_next", "F^{(s+1)}", "", (n, n))
image_now = Symbol("image_now", r"\Phi_1(F^{(s)})", "", (n, n))
gain_error = Symbol("gain_error", r"\xi_1^{#1}", "error of a learnt gain, in the Frobenius norm", indices=[l])

_weights = fn.sum_over(l, w * fn.norm(B) ** 2)
_POSITIVE = (epsilon, delta, 1 - T1_wide, w, _weights, outer.eps1_repaired, S1, inner.R1)


def gain_rounds() -> Derivation:
    """T1, eps1, S1, delta1 and D2."""
    proof = Proof("Rounds on the gains", positive=_POSITIVE, formulas=EVALUATED)
    lipschitz = _modulus(proof)
    _accuracy(proof, lipschitz)
    return proof.derivation()


def _modulus(proof: Proof) -> Step:
    proof.heading("The modulus of the exact update")
    proof.say(
        "Solving the equation for $Y$ as a series gives $\\Phi_1(F) = H + \\sum_{j \\ge 0} E (H^\\top)^j C_Z F^{j+1}$. "
        "Take @ and @ of spectral norm at most @. The difference of their $(j+1)$th powers is a sum of $j + 1$ "
        "products, each with one factor @.",
        F_one, F_other, eq.radius, F_one - F_other,
    )  # fmt: skip
    proof.confirm(eq.c, fn.power_norms(eq.E_all, eq.H_all.T, eq.CZ_all), "norm of a coefficient")
    proof.confirm(eq.psi, fn.norm(eq.H_all) + eq.radius * fn.series(eq.c, eq.radius), "sum of the norms")
    proof.confirm(eq.psi_slope, fn.weighted_series(eq.c, eq.radius), "its derivative")
    proof.argue(fn.norm(image), "<=", eq.psi, "triangle inequality")
    moved = eq.psi_slope * fn.frobenius(F_one - F_other)
    lipschitz = proof.argue(fn.frobenius(image - image_other), "<=", moved, "triangle inequality")
    proof.say(
        "Let @ be the least root of $\\psi(f) = f$ in $[0, 1)$. The ball of that radius is mapped into itself, with "
        "modulus @. If that is below 1, the ball holds exactly one fixed point. Learnt gains need a wider ball, and "
        "from here on @ is the modulus on that one; it and @ are taken to be below 1.",
        F_ball, eq.T1, T1_wide, f,
    )  # fmt: skip
    at_root = proof.definitions[eq.psi_slope].xreplace({eq.radius: F_ball})
    proof.confirm(eq.T1, at_root, "modulus on the first ball")
    proof.confirm(f, F_ball + epsilon / 2, "the wider ball")
    proof.confirm(T1_wide, proof.definitions[eq.psi_slope].xreplace({eq.radius: f}), "modulus on it")
    return lipschitz


def _accuracy(proof: Proof, lipschitz: Step) -> None:
    accuracy = outer.eps1_repaired
    proof.heading("Accuracy, rounds and confidence")
    proof.say(
        "The algorithm of @ starts from $F^{(1)} = 0$, and we take its simulator as exact. A gain enters the new "
        "dynamics twice, through the own state and through the means, which gives the factor 2 below.",
        Source(BASAR_TUTORIAL, "Theorem 3"),
    )
    proof.unknown(accuracy)
    proof.confirm(w, 1 / (inner.sigma * fn.lambda_min(CU)), "from a gap to a squared error")
    learnt = proof.cite(gain_error, "<=", fn.sqrt(w * accuracy / 2), "Lemma 1, repaired")
    update_error = fn.frobenius(F_next - image_now)
    both = proof.argue(update_error**2, "<=", 2 * fn.sum_over(l, fn.norm(B) ** 2 * gain_error**2), "Cauchy–Schwarz")
    forcing = fn.sqrt(accuracy * _weights)
    now = fn.frobenius(F_now - F)
    one = proof.argue(
        fn.frobenius(F_next - F), "<=", T1_wide * now + forcing, "triangle inequality", lipschitz, learnt, both
    )
    level, limit = steady_state_error(proof, T1_wide, forcing)
    chosen = proof.confirm(accuracy, proof.scalars().solve(level, epsilon / 2, accuracy), "solve for the accuracy")
    half = proof.bound(level, "==", epsilon / 2, "substitute", chosen)
    proof.say(
        "Since $\\psi$ is convex, $\\psi(f) \\le f_0 + T_1\\epsilon/2$, and the errors of a round add at most $(1 - "
        "T_1)\\epsilon/2$. So every @ stays in the wider ball, and is stable. The loop makes $S_1 - 1$ updates, and "
        "the last gain is learnt against the last but one $F$, so $S_1 - 2$ updates must bring the initial error down "
        "to @.",
        F_now, epsilon / 2,
    )  # fmt: skip
    needed = rounds_needed(proof, 1 - T1_wide, fn.maximum(1, 2 * fn.frobenius(F) / epsilon))
    rounds = proof.confirm(S1, fn.ceil(needed) + 2, "solve for the rounds")
    final = proof.argue(F_error, "<=", epsilon, "induction", one, limit, half, rounds)
    proof.say("The best gain is a series in the dynamics too, so the same argument bounds its sensitivity to them.")
    terms = fn.power_norms(fn.inverse(Lam) @ B.T, H.T, CZ_row)
    proof.confirm(outer.gain_terms, terms, "norm of a coefficient")
    total = learnt.statement.right + fn.weighted_series(outer.gain_terms, f) * epsilon
    proof.confirm(outer.D2, total / epsilon, "learning error plus sensitivity")
    proof.argue(K1_error, "<=", outer.D2 * epsilon, "triangle inequality", learnt, final)
    proof.say("Each loop may fail with probability @, over all populations, rounds and updates.", delta / 2)
    failure_probability(proof, inner.delta1, S1, inner.R1)


def failure_probability(proof: Proof, each: Symbol, rounds: Term, updates: Term) -> None:
    """Solve the union bound of one loop for the failure probability of one update."""
    solved = proof.scalars().preimage(lambda x: Size(L) * rounds * updates * x, delta / 2)
    proof.confirm(each, solved, "solve the union bound")
