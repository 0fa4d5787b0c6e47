"""The regularity constants that Lemmas 1 and 2 name but do not define, each read off a checked inequality."""

from lemmalab.theory.arguments.builder import Argument, Hint, by, not_negative, show, stable
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Identity, Number, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations import cost_gap as best
from lemmalab.theory.families.mean_field.derivations.cost_gap import LamK, P_best, Sig_best, gap
from lemmalab.theory.families.mean_field.derivations.decomposition import AK, J1, PK, Bbar, SigK
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.derivations.gradients import EK, d2J, dK, dSig, gradient1
from lemmalab.theory.families.mean_field.derivations.norm_bounds import Facts, any_gain, read_off, sublevel_set
from lemmalab.theory.families.mean_field.derivations.offset_constants import offset_constants
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.equilibrium import Lam
from lemmalab.theory.families.mean_field.inner_loop import (
    Gap1,
    covariance_norm,
    curvature,
    lambda1,
    level,
    mu,
    phi1,
    residual,
    sigma,
    spread,
)
from lemmalab.theory.families.mean_field.model import CU, B, m, n, p

_least, _excess, _I = fn.lambda_min(Lam), PK - P_best, Identity(m + n)
_POSITIVE = (
    Gap1,
    sigma,
    level,
    spread,
    curvature,
    residual,
    _least,
    covariance_norm,
    lambda1,
    phi1,
    inner.nu,
    inner.phi2,
    inner.Gap2,
    mu,
)


def constants() -> Derivation:
    """mu, lambda1, phi1, rho1 and theta1 for the gain, and nu, lambda2, phi2 and rho2 for the offset."""
    proof = Argument("Regularity constants", positive=_POSITIVE, sizes=SIZES, formulas=EVALUATED)
    proof.say(
        "The constants of @ are named there but not defined; these are ours. Each is read off an inequality, which is "
        "then checked with it. Let @ be the cost gap of the initial gain.",
        Source(BASAR_TUTORIAL, "Lemmas 1 and 2"), Gap1,
    )  # fmt: skip
    facts = any_gain(proof)
    _domination(proof, facts)
    _smoothness(proof, facts, *sublevel_set(proof, facts))
    _relations(proof, facts)
    offset_constants(proof)
    return proof.derivation()


def _domination(proof: Argument, facts: Facts) -> None:
    proof.heading("Gradient domination")
    largest = proof.define(covariance_norm, fn.norm(Sig_best))
    exchanged = proof.quote(TOPICS["cost-gap"](), "second form of the cost gap")
    floor = _least * Identity(p)
    via = [show(floor, "<<", Lam), show(floor, "<<", LamK, Bbar.T @ _excess @ Bbar + (Lam - floor))]
    curved = proof.deduce(floor, "<<", LamK, "the excess is semidefinite", facts.bent, facts.nonnegative, via=via)
    square = proof.deduce(best.EXCHANGED, "<<", EK.T @ EK / _least, "complete the square and drop it", curved)
    size = fn.frobenius(EK) ** 2
    via = [
        show(gap, "<=", fn.trace(EK.T @ EK @ Sig_best) / _least),
        show(fn.trace(EK.T @ EK @ Sig_best), "<=", covariance_norm * size),
    ]
    using = (largest, exchanged, square, facts.best_floor)
    traced = proof.deduce(gap, "<=", covariance_norm * size / _least, "trace of a product", *using, via=via)
    (gradient,) = proof.recall(TOPICS["gradients"](), gradient1)
    steep = fn.frobenius(gradient1) ** 2
    via = [by("square-of-lower-bound", S=SigK, b=sigma)]
    lower = proof.deduce(size, "<=", steep / (4 * sigma**2), "least eigenvalue", gradient, facts.floor, via=via)
    most = traced.statement.right.xreplace({size: lower.statement.right})
    named = proof.confirm(mu, proof.scalars().preimage(lambda x: x * most, steep), "solve for the constant")
    proof.deduce(mu * gap, "<=", steep, "gradient domination", named, traced, lower)


def _smoothness(proof: Argument, facts: Facts, covariance: Step, size: Step, remainder: Step) -> None:
    proof.heading("Lipschitz constants")
    product = proof.deduce(
        fn.frobenius(gradient1),
        "<=",
        2 * fn.frobenius(EK) * fn.norm(SigK),
        "norm of a product",
        proof.definition(gradient1),
    )
    steepest = read_off(proof, lambda1, product, remainder, covariance)
    slope = proof.deduce(fn.frobenius(gradient1), "<=", lambda1, "substitute", steepest, product, remainder, covariance)
    unit = proof.assume(fn.frobenius(dK), "<=", 1, "a unit direction")
    (moved,) = proof.recall(TOPICS["gradients"](), dSig)
    forcing, s = dSig - AK @ dSig @ AK.T, fn.norm(SigK)
    half = Bbar @ dK @ (AK @ SigK).T
    via = [show(AK @ SigK @ AK.T, "<<", SigK), by("norm-bounds-square", S=SigK)]
    via += [
        show((AK @ SigK) @ (AK @ SigK).T, "<<", s**2 * _I),
        show(fn.norm((AK @ SigK).T), "<=", s),
        show(fn.norm(dK), "<=", 1),
    ]
    via += [
        show(fn.norm(half), "<=", fn.norm(B) * s),
        show(forcing, "==", -half - half.T),
        show(fn.norm(-half - half.T), "<=", 2 * fn.norm(B) * s),
    ]
    using = (moved, facts.covariance, facts.floor, facts.noisy, facts.inputs, unit)
    forced = proof.deduce(fn.norm(forcing), "<=", 2 * fn.norm(B) * s, "norms of products", *using, via=via)
    c = fn.norm(forcing)
    via = [by("norm-bounds-symmetric", S=forcing)]
    via += [by("stein", A=AK, X=c * SigK + sign * sigma * dSig) for sign in (1, -1)]
    via += [show(dSig, "<<", c * s / sigma * _I), show(-(c * s / sigma) * _I, "<<", dSig)]
    floors = (facts.covariance, facts.noisy)
    change = proof.deduce(fn.norm(dSig), "<=", c * s / sigma, "Stein's criterion", *floors, given=[stable(AK)], via=via)
    formula = proof.quote(TOPICS["gradients"](), "second derivative of the cost", at={CU + Bbar.T @ PK @ Bbar: LamK})
    most = 2 * fn.norm(LamK) * s + 4 * fn.frobenius(EK) * fn.norm(dSig)
    bend = proof.deduce(fn.absolute(d2J), "<=", most, "Cauchy–Schwarz", formula, unit)
    bounds = (change, forced, size, remainder, covariance)
    for each in bounds:
        most = most.xreplace({each.statement.left: each.statement.right})
    smooth = proof.confirm(phi1, fn.maximum(1, most), "insert the bounds; at least 1")
    via = [show(c, "<=", 2 * fn.norm(B) * spread), show(fn.norm(dSig), "<=", 2 * fn.norm(B) * spread**2 / sigma)]
    via += [show(fn.absolute(d2J), "<=", proof.definitions[phi1].operands[1])]
    proof.deduce(fn.absolute(d2J), "<=", phi1, "substitute", smooth, bend, *bounds, via=via)
    proof.say(
        "Start where the gap is at most @. While the gap stays below @, the cost @ rises at a rate of at most @, by @, "
        "and the covariance is bounded, so the loop stays stable. The bounds therefore hold within a distance @.",
        Gap1, level, J1, lambda1, slope, inner.rho1,
    )  # fmt: skip
    left = proof.scalars().preimage(lambda x: Gap1 + lambda1 * x, proof.definitions[level])
    radius = proof.confirm(inner.rho1, fn.minimum(1, left), "solve for the distance; at most 1")
    proof.bound(Gap1 + lambda1 * inner.rho1, "<=", proof.definitions[level], "it stays in the sublevel set", radius)
    proof.say("A step length is safe if it is at most half of $1/\\varphi_1^l$, and keeps a gradient step that near.")
    proof.unknown(inner.theta1)
    limits = {2 * inner.theta1 * phi1: Number(1), inner.theta1 * lambda1: inner.rho1}
    longest = fn.minimum(*(proof.scalars().solve(*each, inner.theta1) for each in limits.items()))
    safe = proof.confirm(inner.theta1, longest, "solve for the step")
    for reached, limit in limits.items():
        proof.bound(reached, "<=", limit, "substitute", safe)


def _ordered(S: Term) -> list[Hint]:
    return [by("eigenvalues-in-order", S=S), by("norm-of-semidefinite", S=S)]


def _relations(proof: Argument, facts: Facts) -> None:
    proof.heading("Relations between the constants")
    named, positive = proof.definition, not_negative(inner.gamma)
    via = [show(sigma, "<=", fn.lambda_min(Sig_best)), *_ordered(Sig_best)]
    least = proof.deduce(
        sigma, "<=", covariance_norm, "least eigenvalue", named(covariance_norm), facts.best_floor, via=via
    )
    wide = proof.deduce(covariance_norm, "<=", spread, "drop a term", named(spread), given=positive)
    curved = proof.deduce(_least, "<=", curvature, "drop a term", named(curvature), via=_ordered(Lam))
    small = proof.deduce(mu, "<=", 4 * sigma * curvature, "substitute", named(mu), least, curved)
    proof.bound(phi1, ">=", 1, "the smoothness constant is at least 1", named(phi1))
    first = proof.bound(phi1, ">=", 2 * curvature * spread, "drop a term", named(phi1))
    proof.deduce(mu, "<=", 2 * phi1, "domination is below smoothness", first, small, least, wide)
    using = (named(lambda1), named(residual), named(level), small, least, wide)
    via = [show(sigma**2, "<=", spread**2), show(mu * sigma, "<=", 8 * curvature * spread**2)]
    proof.deduce(mu * Gap1, "<=", lambda1**2, "domination is below steepness", *using, via=via)
