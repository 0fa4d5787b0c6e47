"""The second loop of Algorithm 1: the modulus T2, the rounds, and the constants D4 and D5."""

from lemmalab.theory.arguments.builder import Argument, by, not_negative, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Induction, Step
from lemmalab.theory.core.terms import Symbol, Zero
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.fixed_point import Phi2, fixed_point
from lemmalab.theory.families.mean_field.derivations.gain_rounds import (
    failure_probability,
    updates,
)
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.derivations.offset_errors import (
    C_now,
    ideal,
    learnt,
    missed_all,
    offset_errors,
)
from lemmalab.theory.families.mean_field.equilibrium import K2, T2, B_all, C, H, Lam, Y, b
from lemmalab.theory.families.mean_field.model import delta, epsilon, l, n
from lemmalab.theory.families.mean_field.outer_loop import D3, D4, D5, S2, Nn, push, rest
from lemmalab.theory.lemmas.recursion import rounds_needed, steady_state_error

C_next = Symbol("C_next", "C^{(s+2)}", "", (n,))
_POSITIVE = (1 - outer.f, epsilon, delta, 1 - T2, D3, fn.norm(B_all), S2, inner.R2, fn.lambda_min(Lam))


def offset_rounds() -> Derivation:
    """T2, eps2, D3, D4, D5, S2 and delta2."""
    proof = Argument("Rounds on the offsets", positive=_POSITIVE, sizes=SIZES, formulas=EVALUATED)
    earlier = fixed_point()
    proof.heading("The modulus of the exact update")
    proof.unknown(eq.P)
    *_, riccati = proof.recall(earlier, Lam, eq.Kz, H, eq.P)
    proof.recall(earlier, eq.E, eq.H_all, eq.E_all, eq.CZ_all)
    proof.unknown(Y)
    proof.recall(earlier, eq.Y_all)
    proof.confirm(eq.offset_map, proof.collector().coefficient(earlier.right_side(Phi2), C), "terms in the drift")
    proof.state(T2, "exact, as the map is affine")
    _rounds(proof, offset_errors(proof, earlier, riccati))
    return proof.derivation()


def _rounds(proof: Argument, error: Step) -> None:
    proof.heading("Rounds and constants")
    proof.state(B_all, "block diagonal")
    away, gain, size = fn.norm(C_now - C), fn.norm(B_all), fn.norm(C)
    proof.define(C_next, -(B_all @ fn.stack_over(l, learnt)), "the simulator")
    proof.define(
        K2, proof.definitions[ideal].xreplace({C_now: C}), "the equilibrium offset", equals=-(Nn @ (Y @ C + b))
    )
    settled, keep = -(B_all @ fn.stack_over(l, K2)), (H, Lam)
    right = eq.offset_map @ (C_now - C) - B_all @ missed_all
    linear = proof.prove(C_next - settled, right, "the drift is linear in the offsets", keep=keep)
    sensitivity = proof.collector().coefficient(Nn @ (Y @ C_now + b), C_now)
    split = proof.prove(learnt - K2, (learnt - ideal) - sensitivity @ (C_now - C), "subtract", keep=keep)
    fixed = proof.assume(C, "==", settled, "hypothesis: consistency")
    largest, cap = size + rest / D3, outer.EPSILON_CAP.operands[1]
    proof.say("The drift starts at 0. Under the printed cap on @, its error cannot grow past @.", epsilon, largest)
    small = proof.assume(epsilon, "<=", cap, "hypothesis: the printed cap")
    inside, given = proof.assume(away, "<=", largest, "hypothesis, which the induction keeps"), not_negative(T2, rest)
    named = proof.confirm(push, D3 * (size + largest) + rest, "at the largest drift")
    via = [by("triangle-for-vectors", x=C_now - C, y=C), show(fn.norm(C_now), "<=", size + largest)]
    pushed = proof.deduce(fn.norm(missed_all), "<=", push * epsilon, "substitute", named, error, inside, via=via)
    forcing = gain * push * epsilon
    one = proof.deduce(
        fn.norm(C_next - C),
        "<=",
        T2 * away + forcing,
        "triangle inequality",
        proof.definition(T2),
        linear,
        fixed,
        pushed,
        via=[show(C_next - C, "==", right), show(fn.norm(right), "<=", T2 * away + forcing)],
    )
    stays = proof.deduce(fn.norm(C_next - C), "<=", largest, "substitute", named, one, inside, small, given=given)
    level, _ = steady_state_error(proof, T2, forcing)
    proof.say("We count the updates by @, and bound each factor @ by @.", updates, T2, fn.exp(T2 - 1))
    shrink = fn.exp(updates * (T2 - 1))
    rounds, via = Induction(Zero(n), C_now, C_next, C_now, updates), [by("exp-above-tangent", x=T2 - 1)]
    given += not_negative(push)
    run = proof.induct(away, "<=", shrink * size + level, "induction", rounds, one, stays, given=given, via=via)
    needed = rounds_needed(proof, 1 - T2, fn.maximum(1, 2 * size / epsilon))
    count = proof.confirm(S2, fn.maximum(1, fn.ceil(needed)), "solve for the rounds")
    late = proof.assume(updates, ">=", S2 - 1, "the last round, which has had one update fewer")
    logarithm = needed.operands[-1]
    reached = proof.bound((1 - T2) * (updates + 1), ">=", logarithm, "substitute", late, count)
    left = proof.bound(fn.exp(1 - logarithm) * size, "<=", fn.exp(1) * epsilon / 2, "sign of the difference")
    named = proof.confirm(
        D4, (left.statement.right + level) / epsilon, "remaining initial error, plus steady-state error"
    )
    via = [by("exp-is-monotone", a=updates * (T2 - 1), b=1 - logarithm)]
    final = proof.deduce(away, "<=", D4 * epsilon, "add", named, run, reached, left, given=not_negative(T2), via=via)
    most = fn.norm(missed_all) + fn.norm(sensitivity) * away
    via = [show(fn.norm(learnt - K2), "<=", fn.norm(learnt - ideal) + fn.norm(sensitivity) * away)]
    each = proof.deduce(fn.norm(learnt - K2), "<=", most, "triangle inequality", split, via=via)
    total = most.xreplace({x.statement.left: x.statement.right for x in (pushed, final)})
    named = proof.confirm(D5, total / epsilon, "insert the bounds")
    proof.deduce(fn.norm(learnt - K2), "<=", D5 * epsilon, "substitute", named, each, pushed, final)
    failure_probability(proof, inner.delta2, S2, inner.R2)
