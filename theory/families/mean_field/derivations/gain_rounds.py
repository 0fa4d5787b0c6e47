"""The first loop of Algorithm 1: the modulus T1, and the accuracy, rounds and confidence that it calls for."""

from lemmalab.theory.arguments.builder import Argument, by, not_negative, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Induction, SideCondition, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Identity, Size, Symbol, Term, Zero
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.cost_gap import gap
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.game import block
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.equilibrium import F, F_ball
from lemmalab.theory.families.mean_field.model import B, L, delta, epsilon, l, m, n, p
from lemmalab.theory.families.mean_field.outer_loop import S1, T1_wide, f, w
from lemmalab.theory.lemmas.recursion import decayed, rounds_needed, steady_state_error
from lemmalab.theory.proof.builder import Proof

F_now = Symbol("F_now", "F^{(s+1)}", "dynamics of the means after s updates", (n, n))
F_next = Symbol("F_next", "F^{(s+2)}", "", (n, n))
image = Symbol("image", r"\Phi_1(F^{(s+1)})", "", (n, n))
updates = Symbol("updates", "s", "")
own_error = Symbol("own_error", r"\tilde{K}^{1}_{#1}", "error of the learnt gain on the own state", (p, m), [l])
means_error = Symbol("means_error", r"\tilde{K}^{2}_{#1}", "error of the learnt gain on the means", (p, n), [l])
gain_error = Symbol("gain_error", r"\xi_1^{#1}", "error of a learnt gain, in the Frobenius norm", indices=[l])
K_best = Symbol("K_best_now", r"\bar{K}_{#1,1}^*(F^{(s+1)})", "", (p, m + n), [l])
K_learnt = Symbol("K_learnt", "K_{#1,1}^{(s+2)}", "", (p, m + n), [l])

_weights = fn.sum_over(l, w * fn.norm(B) ** 2)
_POSITIVE = (epsilon, delta, 1 - T1_wide, w, _weights, outer.eps1_repaired, S1, inner.R1)
_away = fn.frobenius(F_now - F)


def gain_rounds() -> Derivation:
    """T1, eps1, S1, delta1 and D2."""
    proof = Argument("Rounds on the gains", positive=_POSITIVE, formulas=EVALUATED)
    inside, mapped, lipschitz = _modulus(proof)
    learnt, moved = _one_round(proof, inside)
    _final_gain(proof, learnt, _rounds(proof, mapped, lipschitz, moved))
    return proof.derivation()


def _modulus(proof: Argument) -> tuple[Step, Step, Step]:
    proof.heading("The modulus of the exact update")
    proof.say(
        "Solving the equation for $Y$ as a series gives $\\Phi_1(F) = H + \\sum_{j \\ge 0} E (H^\\top)^j C_Z F^{j+1}$. "
        "On matrices of spectral norm at most @, it has norm at most @. The difference of two $(j+1)$th powers is a "
        "sum of $j + 1$ products, so the derivative of $\\psi$ is a Lipschitz constant in the Frobenius norm.",
        eq.radius, eq.psi,
    )  # fmt: skip
    proof.state(eq.c, "norm of a coefficient")
    proof.state(eq.psi, "sum of the norms")
    proof.state(eq.psi_slope, "its derivative")
    proof.say(
        "Let @ be the least root of $\\psi(f) = f$ in $[0, 1)$. The ball of that radius is mapped into itself, with "
        "modulus @. If that is below 1, the ball holds exactly one fixed point. Learnt gains need a wider ball, and "
        "from here on @ is the modulus on that one; it and @ are taken to be below 1.",
        F_ball, eq.T1, T1_wide, f,
    )  # fmt: skip
    slope = proof.definitions[eq.psi_slope]
    proof.confirm(eq.T1, slope.xreplace({eq.radius: F_ball}), "modulus on the first ball")
    proof.state(f, "a choice of the wider ball")
    proof.confirm(T1_wide, slope.xreplace({eq.radius: f}), "modulus on it")
    inside = proof.assume(fn.norm(F_now), "<=", f, "hypothesis, which the induction keeps")
    most = F_ball + T1_wide * (f - F_ball)
    mapped = proof.argue(fn.norm(image), "<=", most, "sum the series, which is convex in f", inside)
    return inside, mapped, proof.argue(fn.frobenius(image - F), "<=", T1_wide * _away, "sum the series", inside)


def _one_round(proof: Argument, inside: Step) -> tuple[Step, Step]:
    accuracy, own = outer.eps1_repaired, block.at(l)
    proof.heading("One round")
    proof.say(
        "The algorithm of @ starts from $F^{(1)} = 0$, and we take its simulator as exact. A learnt gain is off by @ "
        "on the own state and by @ on the means. Both enter block row $l$ of the new dynamics, hence a factor 2.",
        Source(BASAR_TUTORIAL, "Theorem 3"), own_error, means_error,
    )  # fmt: skip
    proof.unknown(accuracy)
    near = next(x for x in TOPICS["constants"]().steps if x.reason == "the gap bounds the error of the gain")
    proof.confirm(w, proof.scalars().slope(near.statement.right, gap), "from a gap to a squared error")
    size = proof.define(gain_error, fn.frobenius(fn.beside(own_error, means_error)))
    learnt = proof.cite(gain_error, "<=", fn.sqrt(w * accuracy / 2), "Lemma 1, repaired", inside)
    miss = own_error @ own + means_error
    update = proof.define(F_next, image - fn.stack_over(l, B @ miss), "the simulator")
    rows = [SideCondition("@ has orthonormal rows", (own,), Proposition(own @ own.T, "==", Identity(m)))]
    via = [show(gain_error**2, "<=", w * accuracy / 2), show(fn.frobenius(miss) ** 2, "<=", 2 * gain_error**2)]
    each = proof.deduce(
        fn.frobenius(miss) ** 2, "<=", w * accuracy, "Cauchy–Schwarz", size, learnt, given=rows, via=via
    )
    stacked = fn.frobenius(fn.stack_over(l, B @ miss))
    via = [show(fn.frobenius(B @ miss) ** 2, "<=", fn.norm(B) ** 2 * fn.frobenius(miss) ** 2)]
    total = proof.deduce(stacked**2, "<=", accuracy * _weights, "add the block rows", each, termwise=l, via=via)
    forcing = fn.sqrt(accuracy * _weights)
    via = [show(stacked, "<=", forcing)]
    return learnt, proof.deduce(fn.frobenius(F_next - image), "<=", forcing, "take roots", update, total, via=via)


def _rounds(proof: Argument, mapped: Step, lipschitz: Step, moved: Step) -> Step:
    accuracy, forcing = outer.eps1_repaired, moved.statement.right
    proof.heading("Accuracy, rounds and confidence")
    level, _ = steady_state_error(proof, T1_wide, forcing)
    chosen = proof.confirm(accuracy, proof.scalars().solve(level, epsilon / 2, accuracy), "solve for the accuracy")
    small = proof.bound(forcing, "==", (1 - T1_wide) * epsilon / 2, "substitute", chosen)
    error, slack = moved.statement.left, small.statement.right
    near = proof.deduce(error, "<=", slack, "substitute", moved, small)
    via = [by("triangle-for-matrices", X=image - F, Y=F_next - image)]
    one = proof.deduce(
        fn.frobenius(F_next - F), "<=", T1_wide * _away + slack, "triangle inequality", lipschitz, near, via=via
    )
    via = [by("triangle-for-matrices", X=image, Y=F_next - image), by("matrix-norms", X=F_next - image)]
    stays = proof.deduce(fn.norm(F_next), "<=", f, "triangle inequality", proof.definition(f), mapped, near, via=via)
    proof.say("So every iterate stays in the wider ball, and is stable.")
    rounds, given = Induction(Zero(n, n), F_now, F_next, F_now, updates), not_negative(T1_wide, f)
    most = T1_wide**updates * fn.frobenius(F) + epsilon / 2
    run = proof.induct(_away, "<=", most, "induction", rounds, one, stays, given=given)
    proof.say(
        "The loop makes $S_1 - 1$ updates, and the last gain is learnt against the last but one $F$, so $S_1 - 2$ "
        "updates must bring the initial error down to @.",
        epsilon / 2,
    )
    needed = rounds_needed(proof, 1 - T1_wide, fn.maximum(1, 2 * fn.frobenius(F) / epsilon))
    count = proof.confirm(S1, fn.ceil(needed) + 2, "solve for the rounds")
    late = proof.assume(updates, ">=", S1 - 2, "the last two iterates")
    reached = proof.bound((1 - T1_wide) * updates, ">=", needed.operands[-1], "substitute", late, count)
    left = decayed(proof, T1_wide, updates, fn.frobenius(F), epsilon / 2, reached)
    return proof.deduce(_away, "<=", epsilon, "add", run, left)


def _final_gain(proof: Argument, learnt: Step, final: Step) -> None:
    proof.say("The best gain is a series in the dynamics too, so the same argument bounds its sensitivity to them.")
    proof.state(outer.gain_terms, "norm of a coefficient")
    slope = fn.weighted_series(outer.gain_terms, f)
    moved = proof.argue(fn.frobenius(K_best - eq.K1), "<=", slope * _away, "sum the series", final)
    gain = proof.define(K_learnt, K_best + fn.beside(own_error, means_error), "the learnt gain")
    total = learnt.statement.right + slope * epsilon
    named = proof.confirm(outer.D2, total / epsilon, "learning error plus sensitivity")
    via = [by("triangle-for-matrices", X=fn.beside(own_error, means_error), Y=K_best - eq.K1)]
    using = (named, gain, proof.definition(gain_error), learnt, moved, final)
    proof.deduce(
        fn.frobenius(K_learnt - eq.K1), "<=", outer.D2 * epsilon, "triangle inequality", *using,
        given=not_negative(slope), via=via,
    )  # fmt: skip
    proof.say("Each loop may fail with probability @, over all populations, rounds and updates.", delta / 2)
    failure_probability(proof, inner.delta1, S1, inner.R1)


def failure_probability(proof: Proof, each: Symbol, rounds: Term, updates: Term) -> None:
    """Solve the union bound of one loop for the failure probability of one update."""
    solved = proof.scalars().preimage(lambda x: Size(L) * rounds * updates * x, delta / 2)
    proof.confirm(each, solved, "solve the union bound")
