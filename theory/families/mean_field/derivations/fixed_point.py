"""The best response to affine means, by dynamic programming, and the equations that make the means consistent."""

from collections.abc import Mapping

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step, condition
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.derivations.game import (
    DYNAMICS,
    SIZES,
    STAGE_COST,
    Z,
    Z_tracked,
    block,
    stage,
    u,
    z,
)
from lemmalab.theory.families.mean_field.equilibrium import K1, K2, C, E, F, H, Kz, Lam, P, S, Y, b, h
from lemmalab.theory.families.mean_field.model import CZ, CZ_row, W, beta, k, l, m, n, p
from lemmalab.theory.lemmas import quadratic
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.builder import Proof

z_next = Symbol("z_next", r"\hat{Z}_{t+1}^{#1}", "next state, before the noise", (m,), [l])
Z_own = Symbol("Z_own", r"\bar{Z}_t^{#1}", "mean of the agent's own population", (m,), [l])
Z_own_next = Symbol("Z_own_next", r"\bar{Z}_{t+1}^{#1}", "", (m,), [l])
Z_next = Symbol("Z_next", r"\bar{Z}_{t+1}", "", (n,))
g = Symbol("g", "g_t^{#1}", "costate: the linear part of the value", (m,), [l])
g_next = Symbol("g_next", "g_{t+1}^{#1}", "", (m,), [l])
u_best = Symbol("u_best", r"\phi_t^{#1*}", "best input", (p,), [l])
action_value = Symbol("action_value", r"\mathcal{Q}_t^{#1}", "stage cost plus the next state's value", indices=[l])
stage_rest = Symbol("stage_rest", r"\bar{c}_t^{#1}", "part of the stage cost that is uncontrollable", indices=[l])
value_rest = Symbol("value_rest", r"\bar{q}_t^{#1}", "uncontrollable part of the action value", indices=[l])
h_all = Symbol("h_all", "h", "constant parts of the costates, stacked", (n,))
Phi1 = Symbol("Phi1", r"\Phi_1", "dynamics of the means that the best responses produce", (n, n))
Phi2 = Symbol("Phi2", r"\Phi_2", "drift of the means that the best responses produce", (n,))

_NAMES = (S, CZ_row, b)
_OPTIMAL = condition(
    "the policy that attains the Bellman equation is best among those that keep @ bounded in mean square", z
)


def fixed_point(formulas: Mapping[Symbol, Term] = eq.FORMULAS) -> Derivation:
    """Each result that has a formula in `formulas` must equal it. By default these are the checker's."""
    title = "Best response and the mean-field fixed point"
    proof = Proof(title, sizes=SIZES, formulas=formulas)
    cost = _stage_cost(proof)
    square, costate = _complete_the_square(proof, cost)
    stein, offset = _match_coefficients(proof, square, costate)
    _consistency(proof, stein, offset)
    return proof.derivation()


def _stage_cost(proof: Proof) -> Term:
    proof.heading("The model")
    proof.say(
        "The game is that of @, with $L$ populations, states in $\\mathbb{R}^m$ and inputs in $\\mathbb{R}^p$. The "
        "generic agent of population $l$ moves to @ plus independent noise of mean zero and covariance @. It pays @ at "
        "each time, and minimises the expected long-run average. The sum below runs over $l$ itself, with "
        "$\\beta^{ll} = 0$, and over the populations that $l$ tracks; @ picks block $k$ out of a stacked vector.",
        Source(BASAR_TUTORIAL, "Multi-Population MFGs"), z_next, W, stage, block,
    )  # fmt: skip
    proof.define(Z, fn.stack_over(l, Z_own), "the means")
    proof.define(Z_tracked, block @ Z, "a tracked mean")
    proof.define(z_next, DYNAMICS, "dynamics")
    proof.define(stage, STAGE_COST, "stage cost")
    cost = unfold(STAGE_COST, {Z_tracked: block @ Z})
    collect = proof.collector()
    weight, rest = collect.quadratic(cost, z)
    on_means, linear = collect.split(-collect.split(rest, u)[1], Z)
    proof.say("Collecting the terms in the agent's state names three coefficients.")
    proof.confirm(S, weight, "quadratic term")
    proof.define(CZ_row, on_means, "coupling to the means")
    proof.confirm(b, linear, "linear term")
    at_zero = fn.sum_over(k, squared(beta + Z_tracked, CZ))
    proof.define(stage_rest, STAGE_COST.xreplace({z: Zero(m), u: Zero(p)}), "at zero state and input", equals=at_zero)
    collected = quadratic.by_coefficients(proof.collector(*_NAMES), cost, (z, u), stage_rest)
    proof.prove(stage, collected, "expand")
    return collected


def _complete_the_square(proof: Proof, cost: Term) -> tuple[Step, Term]:
    proof.heading("Completing the square")
    proof.say(
        "We seek a value of the form @, up to terms that do not depend on the agent's actions. The noise adds only a "
        "multiple of @ to its expectation, so the input must minimise the following. For now @ is any symmetric "
        "matrix, and @ any vector.",
        _value(z, g), fn.trace(P @ W), P, g_next,
    )  # fmt: skip
    proof.unknown(P, g_next)

    def with_future(now: Term, state: Term) -> Term:
        return quadratic.signed_sum(now, _value(state, g_next))

    proof.define(action_value, with_future(stage, z_next), "action value")
    total, collect = with_future(cost, DYNAMICS), proof.collector()
    square = quadratic.square_in(collect, total, u, z)
    proof.confirm(Lam, square.curvature, "quadratic term in the input")
    gain = fn.inverse(Lam) @ square.slope
    proof.confirm(Kz, gain, "cross term")
    feedforward = collect.expand(-(fn.inverse(Lam) @ square.shift))
    proof.define(u_best, -(Kz @ z) + feedforward, "zero of the gradient in the input")
    own, rest = collect.split(DYNAMICS.xreplace({u: -(Kz @ z) + feedforward}), z)
    proof.confirm(H, own, "closed loop")
    proof.confirm(E, collect.coefficient(rest, g_next), "effect of the costate")
    proof.define(value_rest, stage_rest - squared(collect.expand(-square.shift), fn.inverse(Lam)), "other terms")
    # The gradient in the input vanishes at the best input, so the least value has the partial gradient in the state.
    weight, rest = collect.split(collect.gradient(total / 2, z).xreplace({u: -(gain @ z) + feedforward}), z)
    costate = proof.collector(Kz, H).expand(-rest)
    right = squared(u - u_best, Lam) + squared(z, weight) - 2 * (z @ costate) + value_rest
    completed = proof.prove(
        action_value, right, "complete the square", given=[condition("@ is positive definite", Lam)]
    )
    return completed, costate


def _value(state: Term, costate: Term) -> Term:
    return squared(state, P) - 2 * (state @ costate)


def _match_coefficients(proof: Proof, square: Step, costate: Term) -> tuple[Step, Step]:
    proof.heading("The Riccati equation and the gains")
    proof.say("The Bellman equation holds if the coefficients in @ match those of the trial value.", square)
    collect = proof.collector()
    least = square.statement.right.xreplace({squared(u - u_best, Lam): Zero()})
    riccati = proof.solve(P, collect.weight(least, z), "match the quadratic terms")
    proof.identify(riccati, proof.formulas[P], "its stabilising solution")
    proof.say(
        "Let the means move by @, where for now @ is any stable matrix and @ any vector. We try a costate that is "
        "affine in the means, and match the linear terms.",
        Proposition(Z_next, "==", F @ Z + C), F, C,
    )  # fmt: skip
    proof.unknown(Y, h)
    proof.define(g, Y @ (Z - C) + h, "trial costate")
    proof.define(g_next, collect.expand(proof.definitions[g].xreplace({Z: F @ Z + C})), "the same, one step later")
    on_means, constant = collect.split(
        (g - costate).xreplace({g: Y @ (Z - C) + h, g_next: proof.definitions[g_next]}), Z
    )
    stable = [condition("@ is stable", each) for each in (F, H)]
    stein = proof.solve(Y, collect.expand(Y - on_means), "match the terms in the means", given=stable)
    offset = proof.confirm(h, collect.solve(constant, h), "match the constants")
    matched = proof.prove(g, costate, "substitute", stein, keep=(H, Kz, Lam, Z, *_NAMES))
    proof.prove(
        action_value,
        _value(z, g) + squared(u - u_best, Lam) + value_rest,
        "Bellman equation",
        square, riccati, matched,
        keep=proof.definitions,
        given=[_OPTIMAL],
    )  # fmt: skip
    proof.say(
        "Summed over time, the values telescope. So any policy pays the uncontrollable terms plus the weighted square "
        "of its deviation from @, and @ is the best response. (Under an average cost, a policy that differs only in a "
        "transient ties with it.) It is affine in the state and the means.",
        u_best, u_best,
    )  # fmt: skip
    on_state, rest = collect.split(-unfold(u_best, {each: proof.definitions[each] for each in (u_best, g_next)}), z)
    on_means, constant = collect.split(rest, Z)
    proof.confirm(K1, fn.beside(on_state, on_means), "linear terms")
    proof.confirm(K2, constant, "offset term")
    proof.prove(u_best, -(K1 @ fn.above(z, Z)) - K2, "the form in Proposition 1", keep=(h, Kz, Lam, Z))
    return stein, offset


def _consistency(proof: Proof, stein: Step, offset: Step) -> None:
    proof.heading("Consistency")
    proof.say("The dynamics and the best response are affine, so the mean of a population obeys them too.")
    own_input = proof.definitions[u_best].xreplace({z: Z_own})
    proof.define(Z_own_next, DYNAMICS.xreplace({z: Z_own, u: own_input}), "mean of the dynamics")
    moved = proof.definitions[Z_own_next].xreplace({g_next: proof.definitions[g_next]})
    each = proof.prove(Z_own_next, proof.collector(H, E).expand(moved), "substitute", keep=(h, Kz, Lam, Z))
    proof.say("A letter without the index $l$ is the block diagonal, or the stack, of the populations' letters.")
    for whole, part in ((eq.H_all, H), (eq.E_all, E)):
        proof.state(whole, "block diagonals", fn.diagonal_over(l, part))
    for whole, part in ((eq.CZ_all, CZ_row), (eq.b_all, b), (eq.Y_all, Y), (h_all, h), (Z_next, Z_own_next)):
        proof.state(whole, "stacks", fn.stack_over(l, part))
    proof.stack(stein, l)
    offsets, means = proof.stack(offset, l), proof.stack(each, l)
    slope, drift = proof.collector().split(means.statement.right, Z)
    proof.define(Phi1, slope, "terms in the means")
    proof.define(Phi2, drift.xreplace({h_all: offsets.statement.right}), "constant terms")
    keep = set(proof.definitions) - {Phi1, Phi2}
    proof.prove(Z_next, Phi1 @ Z + Phi2, "collect", offsets, means, keep=keep)
    proof.say(
        "The best responses therefore reproduce the means that they respond to, from every initial state, exactly "
        "when @ and @. The first equation couples all populations and does not involve @; given its solution, the "
        "second is linear.",
        Proposition(F, "==", slope), Proposition(C, "==", proof.definitions[Phi2]), C,
    )  # fmt: skip
