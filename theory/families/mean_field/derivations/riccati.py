"""The fixed point for F as one nonsymmetric Riccati equation, which the direct method solves."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.fixed_point import Phi1, Z_next, Z_own, Z_own_next, fixed_point
from lemmalab.theory.families.mean_field.derivations.game import DYNAMICS, SIZES, Z, stage, u, z
from lemmalab.theory.families.mean_field.equilibrium import E, F, G, H, Kz, Lam, M, P, S, Y, b
from lemmalab.theory.families.mean_field.model import A, CZ_row, l, m, n
from lemmalab.theory.lemmas.quadratic import signed_sum
from lemmalab.theory.proof.builder import Proof

multiplier = Symbol("multiplier", "p_t^{#1}", "multiplier of the dynamics", (m,), [l])
multiplier_next = Symbol("multiplier_next", "p_{t+1}^{#1}", "", (m,), [l])
multipliers = Symbol("multipliers", "p_t", "", (n,))
multipliers_next = Symbol("multipliers_next", "p_{t+1}", "", (n,))
S_all = Symbol("S_all", "S", "", (n, n), symmetric=True)
Pi = Symbol("Pi", r"\Pi", "slope of the multipliers in the means", (n, n))


def riccati() -> Derivation:
    """The first-order conditions for the means, and that P - Y solves their Riccati equation."""
    proof = Proof("The fixed point as a nonsymmetric Riccati equation", sizes=SIZES, formulas=EVALUATED)
    earlier = fixed_point()
    forward, backward = _first_order(proof, earlier.right_side(stage, "=="))
    proof.heading("The slope of the multipliers")
    proof.say(
        "If the multipliers are affine in the means with slope @, and the means move with slope @, then these two "
        "equations give @ and @. We show that the fixed point provides such a slope.",
        Pi, F, Proposition(F, "==", _slope(proof, forward)), Proposition(Pi, "==", _slope(proof, backward)),
    )  # fmt: skip
    proof.unknown(P)
    *_, equation = proof.recall(earlier, Lam, Kz, H, E, P)
    each = [
        proof.prove(H, A - G @ P @ H, "push-through identity"),
        proof.prove(E, G - G @ P @ E, "likewise"),
        proof.prove(H.T, A.T - A.T @ P @ E, "substitute"),
        proof.prove(P, S + A.T @ P @ H, "substitute", equation),
    ]
    proof.say("The same holds of the block diagonals. Now let @ be a fixed point.", F)
    for whole, part in ((eq.P_all, P), (eq.H_all, H), (eq.E_all, E)):
        proof.state(whole, "all populations", fn.diagonal_over(l, part))
    proof.define(eq.Y_all, fn.stack_over(l, Y), "all populations")
    loop, effect, transposed, value = (proof.stack(step, l, "diagonal") for step in each)
    stein = proof.stack(proof.assume(Y, "==", earlier.right_side(Y, "=="), "hypothesis: best response"), l)
    fixed = proof.assume(F, "==", earlier.right_side(Phi1), "hypothesis: consistency")
    proof.define(Pi, eq.P_all - eq.Y_all, "the slope")
    keep = set(proof.definitions) - {Pi, M}
    moves = proof.prove(F, _slope(proof, forward), "substitute", loop, effect, fixed, keep=keep)
    solved = proof.collector().solve(F - moves.statement.right, F)
    explicit = proof.prove(F, solved, "solve for the dynamics", moves, keep=keep)
    using: list[Step] = [transposed, value, stein, fixed]
    matched = proof.prove(Pi, _slope(proof, backward), "substitute", *using, keep=keep)
    proof.prove(
        Pi, matched.statement.right.xreplace({F: solved}), "eliminate the dynamics", explicit, matched, keep=keep
    )
    proof.say(
        "The weight of a population on its own mean cancels in @, so it affects the gains but not the means. As @ need "
        "not be symmetric, this equation can have no stabilising solution, or several. Solving it, by the stable "
        "subspace of @ and @, needs no contraction.",
        M, M, forward, backward,
    )  # fmt: skip
    return proof.derivation()


def _first_order(proof: Proof, cost: Term) -> tuple[Step, Step]:
    proof.heading("First-order conditions for the means")
    hamiltonian, collect = cost + 2 * (multiplier_next @ DYNAMICS), proof.collector()
    proof.say(
        "Add @ to the stage cost, with a multiplier @. Setting the gradient in the input to zero gives the input, and "
        "half the gradient in the state is the multiplier one step earlier. Both are linear, so the means obey them.",
        hamiltonian.operands[-1], multiplier_next,
    )  # fmt: skip
    best = collect.solve(collect.gradient(hamiltonian / 2, u), u)
    proof.confirm(G, collect.coefficient(-DYNAMICS.xreplace({u: best}), multiplier_next), "dynamics")
    proof.define(Z, fn.stack_over(l, Z_own), "the means")
    moved = proof.collector(G).expand(DYNAMICS.xreplace({u: best, z: Z_own}))
    each = [
        proof.define(Z_own_next, moved, "dynamics at that input"),
        proof.define(multiplier, collect.gradient(hamiltonian / 2, z).xreplace({z: Z_own}), "gradient in the state"),
    ]
    for whole, part in ((eq.A_all, A), (eq.G_all, G)):
        proof.state(whole, "all populations", fn.diagonal_over(l, part))
    proof.define(S_all, fn.diagonal_over(l, S), "all populations")
    for whole, part in ((eq.CZ_all, CZ_row), (eq.b_all, b)):
        proof.state(whole, "all populations", fn.stack_over(l, part))
    for whole, part in ((Z_next, Z_own_next), (multipliers, multiplier), (multipliers_next, multiplier_next)):
        proof.define(whole, fn.stack_over(l, part), "all populations")
    forward, backward = (proof.stack(step, l) for step in each)
    weight, rest = collect.split(backward.statement.right, Z)
    proof.confirm(M, weight, "terms in the means")
    return forward, proof.prove(multipliers, signed_sum(M @ Z, rest), "collect", backward)


def _slope(proof: Proof, step: Step) -> Term:
    """The coefficient of the means on the step's right side, when the next multipliers are Pi F Z."""
    return proof.collector().coefficient(step.statement.right.xreplace({multipliers_next: Pi @ F @ Z}), Z)
