"""The second loop of Algorithm 1: the modulus T2, the error of the learnt offsets, and the constants D3 to D5."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Identity, Number, Symbol, Term, Zero
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.fixed_point import Phi2, fixed_point
from lemmalab.theory.families.mean_field.derivations.gain_rounds import failure_probability
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.equilibrium import K1, K2, T2, B_all, C, F, H, Lam, Y, b, h
from lemmalab.theory.families.mean_field.model import B, CZ_row, delta, epsilon, l, m, n, p
from lemmalab.theory.families.mean_field.observed import C_error, K2_error
from lemmalab.theory.families.mean_field.outer_loop import D2, D3, D4, D5, S2, Db, Nn, Zs, back, push, rest
from lemmalab.theory.lemmas.recursion import rounds_needed, steady_state_error
from lemmalab.theory.proof.builder import Proof

F_learnt = Symbol("F_learnt", "F^{(S_1)}", "", (n, n))
C_now = Symbol("C_now", "C^{(s)}", "drift of the means in round s", (n,))
C_next = Symbol("C_next", "C^{(s+1)}", "", (n,))
own_error = Symbol("own_error", r"\tilde{K}^{1}_{#1}", "error of the learnt gain on the own state", (p, m), [l])
means_error = Symbol("means_error", r"\tilde{K}^{2}_{#1}", "error of the learnt gain on the means", (p, n), [l])
Z_limit = Symbol("Z_rest", r"\bar{Z}^{(s)}_\infty", "limit of the means in round s", (n,))
pull = Symbol("pull", "y_s^{#1}", "linear term of the stage cost at that limit", (m,), [l])
best = Symbol("best", r"\bar{K}_{#1,2}^{(s)}", "best offset for the learnt gain in round s", (p,), [l])
ideal = Symbol("ideal", "K_{#1,2}^{(s)*}", "best offset for the equilibrium gain in round s", (p,), [l])
learnt = Symbol("learnt", "K_{#1,2}^{(s+1)}", "offset learnt in round s", (p,), [l])

_POSITIVE = (epsilon, delta, 1 - T2, D3, fn.norm(B_all), S2, inner.R2, fn.lambda_min(Lam))
_VECTOR = Symbol("unknown vector", "x", "", (m,))


def offset_rounds() -> Derivation:
    """T2, eps2, D3, D4, D5, S2 and delta2."""
    proof = Proof("Rounds on the offsets", positive=_POSITIVE, sizes=SIZES, formulas=EVALUATED)
    earlier = fixed_point()
    proof.heading("The modulus of the exact update")
    proof.recall(earlier, eq.H_all, eq.E_all)
    proof.confirm(eq.offset_map, proof.collector().coefficient(earlier.right_side(Phi2), C), "terms in the drift")
    proof.confirm(T2, fn.norm(eq.offset_map), "exact, as the map is affine")
    identity, slope = _best_offset(proof, earlier)
    _rounds(proof, _offset_error(proof, identity, slope))
    return proof.derivation()


def _best_offset(proof: Proof, earlier: Derivation) -> tuple[Step, Term]:
    proof.heading("The best offset for a learnt gain")
    proof.say(
        "The learnt gain is the equilibrium gain plus @ on the own state and @ on the means. An offset can choose the "
        "steady input freely, so the best one reaches the same steady state as the best response to constant means.",
        own_error, means_error,
    )  # fmt: skip
    collect = proof.collector()
    (stein,) = proof.recall(earlier, Y)
    proof.define(Z_limit, fn.inverse(Identity(n) - F_learnt) @ C_now, "limit of the means")
    proof.define(pull, CZ_row @ Z_limit + b, "linear term of the cost there")
    costate = collect.solve(_VECTOR - H.T @ _VECTOR - pull, _VECTOR)
    proof.confirm(Nn, collect.coefficient(-earlier.right_side(K2).xreplace({h: costate}), pull), "steady feedforward")
    state = collect.solve(_VECTOR - H @ _VECTOR - B @ Nn @ pull, _VECTOR)
    proof.confirm(Zs, collect.coefficient(state, pull), "steady state")
    on_means = earlier.right_side(K1).operands[1]
    proof.define(
        best, -(Nn @ pull) - own_error @ Zs @ pull - (means_error + on_means) @ Z_limit, "match the steady input"
    )
    exact = earlier.right_side(K2).xreplace({h: earlier.right_side(h).xreplace({C: C_now})})
    proof.define(ideal, exact, "the exact update's offset", equals=-(Nn @ (Y @ C_now + b)))
    slope = collect.coefficient(Nn @ proof.definitions[pull] + on_means @ Z_limit, Z_limit)
    resolvent = fn.inverse(Identity(n) - F_learnt) @ (F_learnt - F) @ fn.inverse(Identity(n) - F)
    right = own_error @ Zs @ pull + means_error @ Z_limit + slope @ resolvent @ C_now
    return proof.prove(ideal - best, right, "resolvent identity", stein, keep=[Zs]), slope


def _offset_error(proof: Proof, identity: Step, slope: Term) -> Step:
    proof.heading("The error of the learnt offsets")
    proof.say(
        "By the first loop, the gains are within @ and the dynamics within @. We stack @ over the populations and "
        "bound its three terms.",
        D2 * epsilon, epsilon, identity,
    )  # fmt: skip
    proof.confirm(back, 1 / (1 - outer.f), "Neumann series")
    proof.confirm(Db, fn.sqrt(fn.sum_over(l, D2**2)), "all populations")
    size = fn.norm(C_now)
    steady = fn.norm(fn.diagonal_over(l, Zs) @ eq.CZ_all) * back * size + fn.norm(fn.stack_over(l, Zs @ b))
    moved = Db * steady + Db * back * size + fn.norm(fn.stack_over(l, slope)) * back**2 * size
    apart = proof.argue(fn.norm(fn.stack_over(l, ideal - best)), "<=", epsilon * moved, "norms of products", identity)
    steady_gain = fn.inverse(Identity(m) - H) @ B
    equivalent = fn.inverse(Identity(p) + own_error @ steady_gain)
    same_effect = proof.prove(
        fn.inverse(Identity(m) - H + B @ own_error) @ B, steady_gain @ equivalent, "push-through identity"
    )
    proof.say(
        "So changing the offset by $x$ has the same steady effect as changing it by @$x$ under the equilibrium "
        "gain, where the Hessian is @. A cost gap of @ leaves an error of order @. We take @.",
        equivalent, 2 * Lam, outer.eps2_outer / 2, fn.sqrt(outer.eps2_outer),
        Proposition(epsilon, "<=", Number(1)),
    )  # fmt: skip
    needed = proof.scalars().preimage(fn.sqrt, epsilon)
    accuracy = proof.confirm(outer.eps2_outer, needed, "solve for the accuracy")
    each = (1 + D2 * fn.norm(steady_gain)) ** 2 / (2 * fn.lambda_min(Lam))
    run = proof.argue(fn.norm(learnt - best) ** 2, "<=", epsilon**2 * each, "Lemma 2, repaired", same_effect, accuracy)
    total = moved + fn.sqrt(fn.sum_over(l, each))
    proof.confirm(D3, proof.scalars().slope(total, size), "terms in the drift")
    proof.confirm(rest, total.xreplace({size: Zero()}), "the other terms")
    error = fn.norm(fn.stack_over(l, learnt - ideal))
    return proof.argue(error, "<=", epsilon * (D3 * size + rest), "triangle inequality", apart, run)


def _rounds(proof: Proof, error: Step) -> None:
    proof.heading("Rounds and constants")
    proof.confirm(B_all, fn.diagonal_over(l, B), "block diagonal")
    drift_error, gain, size = fn.norm(C_now - C), fn.norm(B_all), fn.norm(C)
    after = T2 * drift_error + gain * error.statement.right
    one = proof.argue(fn.norm(C_next - C), "<=", after, "the drift is linear in the offsets", error)
    proof.say(
        "The drift starts at 0. Under the printed cap on @, its error cannot grow past @.", epsilon, size + rest / D3
    )
    largest_error = size + rest / D3
    at_largest = after.xreplace({drift_error: largest_error, fn.norm(C_now): 2 * size + rest / D3})
    cap = outer.EPSILON_CAP.operands[1]
    small = proof.assume(epsilon, "<=", cap, "hypothesis: the printed cap")
    stays = proof.bound(at_largest.xreplace({epsilon: cap}), "==", largest_error, "at the cap")
    proof.confirm(push, D3 * (size + largest_error) + rest, "at the largest drift")
    level, limit = steady_state_error(proof, T2, gain * push * epsilon)
    needed = rounds_needed(proof, 1 - T2, fn.maximum(1, 2 * size / epsilon))
    rounds = proof.confirm(S2, fn.maximum(1, fn.ceil(needed)), "solve for the rounds")
    proof.say(
        "The drift @ has had one update fewer, which costs a factor of at most @.",
        Symbol("last", "C^{(S_2)}", ""),
        fn.exp(1),
    )
    proof.confirm(D4, (fn.exp(1) * epsilon / 2 + level) / epsilon, "remaining initial error, plus steady-state error")
    final = proof.argue(C_error, "<=", D4 * epsilon, "induction", one, small, stays, limit, rounds)
    sensitivity = proof.collector().coefficient(Nn @ (Y @ C_now + b), C_now)
    proof.confirm(D5, fn.norm(sensitivity) * D4 + push, "sensitivity, plus learning error")
    proof.argue(K2_error, "<=", D5 * epsilon, "triangle inequality", error, final)
    failure_probability(proof, inner.delta2, S2, inner.R2)
