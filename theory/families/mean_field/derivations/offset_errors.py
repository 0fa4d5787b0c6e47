"""How far the offsets that one round learns lie from those of the exact update: the constant D3."""

from lemmalab.theory.arguments.builder import Argument, by, not_negative, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.gain_rounds import (
    means_error,
    own_error,
)
from lemmalab.theory.families.mean_field.equilibrium import K1, K2, C, F, H, Lam, Y, b, h
from lemmalab.theory.families.mean_field.model import CU, B, CZ_row, epsilon, l, m, n, p
from lemmalab.theory.families.mean_field.outer_loop import D2, D3, Db, Nn, Zs, back, rest
from lemmalab.theory.lemmas.quadratic import squared

F_learnt = Symbol("F_learnt", "F^{(S_1)}", "", (n, n))
C_now = Symbol("C_now", "C^{(s+1)}", "drift of the means after s updates", (n,))
Z_limit = Symbol("Z_rest", r"\bar{Z}^{(s)}_\infty", "limit of the means", (n,))
Z_shift = Symbol("Z_shift", r"\tilde{Z}^{(s)}_\infty", "", (n,))
pull = Symbol("pull", "y_s^{#1}", "linear term of the stage cost at that limit", (m,), [l])
best = Symbol("best", r"\bar{K}_{#1,2}^{(s)}", "best offset for the learnt gain", (p,), [l])
ideal = Symbol("ideal", "K_{#1,2}^{(s)*}", "best offset for the equilibrium gain", (p,), [l])
learnt = Symbol("learnt", "K_{#1,2}^{(s+2)}", "offset learnt against that drift", (p,), [l])

response = Symbol("steady_response", r"\tilde{z}^{#1}", "", (m,), [l])
changed = Symbol("changed_error", r"\tilde{u}^{#1}", "", (p,), [l])
run_gap = Symbol("run_gap", r"\Delta_2^{#1,(s)}", "cost gap of the offset learnt", indices=[l])

_apart, missed_all = fn.stack_over(l, ideal - best), fn.stack_over(l, learnt - ideal)
_VECTOR = Symbol("unknown vector", "x", "", (m,))


def offset_errors(proof: Argument, earlier: Derivation, riccati: Step) -> Step:
    """The step that bounds `missed_all`, the learnt offsets less the ideal ones."""
    identity, slope = _best_offset(proof, earlier)
    gains, *bounds = _first_loop(proof)
    apart = _distance_to_ideal(proof, identity, slope, gains, *bounds)
    return _offset_error(proof, apart, _distance_to_best(proof, gains, riccati))


def _best_offset(proof: Argument, earlier: Derivation) -> tuple[Step, Term]:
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
    proof.define(Z_shift, resolvent @ C_now, "change of the limit")
    right = own_error @ Zs @ pull + means_error @ Z_limit + slope @ Z_shift
    return proof.prove(ideal - best, right, "resolvent identity", stein, keep=[Zs, H, Lam]), slope


def _first_loop(proof: Argument) -> tuple[Step, ...]:
    """What the first loop leaves: bounds on the two parts of the gain's error, and on the two inverses."""
    proof.heading("The error of the learnt offsets")
    proof.say("Suppose that the first loop has met its bounds.")
    squares = fn.frobenius(own_error) ** 2 + fn.frobenius(means_error) ** 2
    gains = proof.assume(squares, "<=", (D2 * epsilon) ** 2)
    close = proof.assume(fn.frobenius(F_learnt - F), "<=", epsilon)
    ball = proof.assume(fn.maximum(fn.norm(F_learnt), fn.norm(F)), "<=", outer.f)
    solved = proof.scalars().preimage(lambda x: x - outer.f * x, Number(1))
    named = proof.confirm(back, solved, "solve the bound of the Neumann series")
    inverses = [
        proof.deduce(
            fn.norm(fn.inverse(Identity(n) - X)), "<=", back, "Neumann series", named, ball,
            via=[show(fn.norm(X), "<=", outer.f), by("neumann", S=Identity(n) - X, M=X)],
        )
        for X in (F_learnt, F)
    ]  # fmt: skip
    return gains, close, *inverses


def _distance_to_ideal(proof: Argument, identity: Step, slope: Term, gains: Step, close: Step, *inverses: Step) -> Step:
    total, size = fn.sum_over(l, D2**2), fn.norm(C_now)
    wholes = (fn.diagonal_over(l, own_error), fn.stack_over(l, means_error))
    squares = fn.frobenius(wholes[0]) ** 2 + fn.frobenius(wholes[1]) ** 2
    summed = proof.deduce(squares, "<=", epsilon**2 * total, "add over the populations", gains, termwise=l)
    solved = proof.scalars().preimage(lambda x: (x * epsilon) ** 2, summed.statement.right)
    named = proof.confirm(Db, solved, "solve for the constant")
    each = [
        proof.deduce(
            fn.norm(X), "<=", Db * epsilon, "take roots", named, summed, via=[show(fn.frobenius(X), "<=", Db * epsilon)]
        )
        for X in wholes
    ]
    limit = proof.deduce(
        fn.norm(Z_limit), "<=", back * size, "norm of a product", proof.definition(Z_limit), inverses[0]
    )
    steady, constant = fn.diagonal_over(l, Zs) @ eq.CZ_all, fn.stack_over(l, Zs @ b)
    using = (proof.definition(Z_shift), close, *inverses)
    shifted = proof.deduce(fn.norm(Z_shift), "<=", epsilon * back**2 * size, "norm of a product", *using)
    right = wholes[0] @ (steady @ Z_limit + constant) + wholes[1] @ Z_limit + fn.stack_over(l, slope) @ Z_shift
    keep = set(proof.definitions) - {pull, eq.CZ_all, eq.Y_all}
    stacked = proof.prove(_apart, right, "join the blocks", proof.stack(identity, l), keep=keep)
    moved = Db * (fn.norm(steady) * back * size + fn.norm(constant)) + Db * back * size
    moved += fn.norm(fn.stack_over(l, slope)) * back**2 * size
    using = (stacked, *each, limit, shifted)
    return proof.deduce(fn.norm(_apart), "<=", epsilon * moved, "norms of products", *using)


def _distance_to_best(proof: Argument, gains: Step, riccati: Step) -> Step:
    steady_gain, miss = fn.inverse(Identity(m) - H) @ B, learnt - best
    proof.say(
        "The gap of the learnt offset is the stage cost of the steady state and input that its error @ causes. That is "
        "the effect of a changed error under the equilibrium gain, where the Hessian is @.",
        miss, 2 * Lam,
    )  # fmt: skip
    proof.define(response, fn.inverse(Identity(m) - H + B @ own_error) @ B @ miss, "steady state, negated")
    proof.define(run_gap, squared(response, eq.S) + squared(miss - (eq.Kz + own_error) @ response, CU), "its cost")
    proof.define(changed, miss - own_error @ response, "the changed error")
    keep = set(proof.definitions) - {response, changed}
    same_effect = proof.prove(response, steady_gain @ changed, "push-through identity", keep=keep)
    keep = set(proof.definitions) - {run_gap, changed, H, eq.Kz, Lam}
    square = proof.prove(run_gap, squared(changed, Lam), "Riccati equation", same_effect, riccati, keep=keep)
    proof.unknown(outer.eps2_outer)
    run = proof.cite(run_gap, "<=", outer.eps2_outer / 2, "Lemma 2, repaired")
    small = proof.assume(epsilon, "<=", 1)
    proof.say("This leaves an error of order @, which should be of order @.", fn.sqrt(outer.eps2_outer), epsilon)
    accuracy = proof.confirm(outer.eps2_outer, proof.scalars().preimage(fn.sqrt, epsilon), "solve for the accuracy")
    least, factor = 2 * fn.lambda_min(Lam), 1 + D2 * fn.norm(steady_gain)
    short = proof.deduce(fn.norm(changed) ** 2, "<=", epsilon**2 / least, "least eigenvalue", accuracy, square, run)
    via = [show(fn.frobenius(own_error), "<=", D2 * epsilon), by("matrix-norms", X=own_error)]
    near = proof.deduce(fn.norm(own_error), "<=", D2, "take roots", gains, small, given=not_negative(D2), via=via)
    undone = proof.prove(
        miss, changed + own_error @ (steady_gain @ changed), "substitute", same_effect, keep=keep | {H}
    )
    longer = proof.deduce(fn.norm(miss), "<=", factor * fn.norm(changed), "norms of products", undone, near)
    via = [show(fn.norm(miss) ** 2, "<=", factor**2 * fn.norm(changed) ** 2)]
    total = epsilon**2 * fn.sum_over(l, factor**2 / least)
    return proof.deduce(
        fn.norm(fn.stack_over(l, miss)) ** 2,
        "<=",
        total,
        "add over the populations",
        longer,
        short,
        termwise=l,
        via=via,
    )


def _offset_error(proof: Argument, apart: Step, run: Step) -> Step:
    size, missed = fn.norm(C_now), fn.stack_over(l, learnt - best)
    root = fn.sqrt(run.statement.right.operands[-1])
    total = Call("times", *apart.statement.right.operands[1:], 1) + root
    slope = proof.confirm(D3, proof.scalars().slope(total, size), "terms in the drift")
    other = proof.confirm(rest, total.xreplace({size: Zero()}), "the other terms")
    split = proof.prove(missed_all, missed - _apart, "subtract", keep=proof.definitions)
    via = [
        show(fn.norm(missed), "<=", epsilon * root),
        show(fn.norm(missed_all), "<=", fn.norm(missed) + fn.norm(_apart)),
    ]
    most, using = epsilon * (D3 * size + rest), (slope, other, split, apart, run)
    return proof.deduce(fn.norm(missed_all), "<=", most, "triangle inequality", *using, via=via)
