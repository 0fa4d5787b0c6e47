"""The regularity constants of the cost in the offset, which is quadratic."""

from lemmalab.theory.arguments.builder import Argument, by, definite, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field.derivations.gradients import gradient2, offset_error, offset_gap
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.inner_loop import Gap2, hessian, lambda2, nu, phi2, rho2
from lemmalab.theory.families.mean_field.model import l, p
from lemmalab.theory.lemmas.quadratic import squared

move = Symbol("move", "x", "", (p,), [l])


def offset_constants(proof: Argument) -> None:
    """nu, phi2, rho2 and lambda2."""
    proof.heading("The offset")
    proof.say(
        "The cost $J^2$ is quadratic in the offset, so a move by @ changes its gradient by @. Let @ be the gap of the "
        "initial offset.",
        move, hessian @ move, Gap2,
    )  # fmt: skip
    distance, length, curved = fn.norm(offset_error), fn.norm(move), [definite(hessian)]
    proof.define(offset_error, fn.inverse(hessian) @ gradient2, "the gradient vanishes at the best offset")
    proof.recall(TOPICS["gradients"](), offset_gap)
    square = proof.prove(offset_gap, squared(offset_error, hessian) / 2, "the gap is a square")
    rayleigh = proof.deduce(fn.lambda_min(hessian) * distance**2 / 2, "<=", offset_gap, "Rayleigh quotient", square)
    solved = proof.scalars().preimage(lambda x: x * distance**2 / 2, rayleigh.statement.left)
    convex = proof.confirm(nu, solved, "solve for the constant")
    convex = proof.deduce(nu * distance**2 / 2, "<=", offset_gap, "strong convexity", convex, rayleigh)
    via = [by("largest-eigenvalue-below-trace", S=hessian)]
    change = proof.deduce(
        fn.norm(hessian @ move), "<=", fn.lambda_max(hessian) * length, "largest eigenvalue", given=curved, via=via
    )
    smooth = proof.confirm(phi2, proof.scalars().slope(change.statement.right, length), "solve for the constant")
    proof.state(rho2, "a choice: the bounds of a quadratic are global")
    inside, near = proof.assume(offset_gap, "<=", Gap2), proof.assume(length, "<=", rho2)
    farthest = proof.scalars().preimage(lambda x: nu * x**2 / 2, Gap2)
    within = proof.deduce(distance, "<=", farthest, "solve for the distance", convex, inside)
    moved, whole = gradient2 + hessian @ move, hessian @ (offset_error + move)
    same = proof.prove(moved, whole, "the gradient after the move")
    via = [
        by("largest-eigenvalue-below-trace", S=hessian),
        show(fn.norm(whole), "<=", phi2 * fn.norm(offset_error + move)),
    ]
    total = proof.deduce(
        fn.norm(moved), "<=", phi2 * (distance + length), "triangle inequality", smooth, same, given=curved, via=via
    )
    most = total.statement.right.xreplace({distance: farthest, length: rho2})
    named = proof.confirm(lambda2, most, "insert the bounds")
    proof.deduce(fn.norm(moved), "<=", lambda2, "substitute", named, total, within, near)
