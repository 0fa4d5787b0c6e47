"""The parameters of one run, solved for from the envelope and set beside the printed ones."""

from collections.abc import Mapping

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.inner_loop import (
    R1,
    R2,
    Gap1,
    Gap2,
    delta1,
    delta2,
    eps1,
    eps2,
    err1,
    err2,
    eta1,
    eta2,
    k1,
    k2,
    lambda1,
    mu,
    nu,
    phi1,
    phi2,
    r1,
    r2,
)
from lemmalab.theory.lemmas.recursion import rounds_needed
from lemmalab.theory.proof.builder import Proof

_ODDS = {R1 / inner.risk: 1 / delta1, R2 / inner.risk: 1 / delta2}
_NOISE_FACTORS = tuple(1 + fn.sqrt(2 * fn.log(odds)) for odds in _ODDS.values())
PARAMETERS = (r1, eta1, k1, R1, r2, eta2, k2, R2)
POSITIVE = (
    *(Gap1, Gap2, mu, nu, phi1, phi2, lambda1, inner.lambda2, inner.rho1, inner.rho2, inner.theta1),
    *(eps1, eps2, delta1, delta2, r1, r2, eta1, eta2, k1, k2, inner.d1, inner.d2, inner.f_max1, inner.f_max2),
)


def error_bound(error: Symbol) -> Term:
    """The envelope's bound on the error of a gradient, at the failure probability of one update."""
    return EVALUATED[error].xreplace(_ODDS)


def parameters() -> Derivation:
    """r, eta, k and R for both runs."""
    proof = Proof("Parameters of one run", positive=(*POSITIVE, *_NOISE_FACTORS))
    proof.say(
        "We solve the envelope for parameters that bring the gap to half the accuracy @ or @, with the true dimension "
        "in the estimator and a failure probability of @ or @ for each update. The accuracy is at most the initial "
        "gap, which keeps the iterates in the region where the envelope holds.",
        eps1, eps2, delta1, delta2,
    )  # fmt: skip
    _gain(proof)
    _offset(proof)
    proof.heading("Beside the printed parameters")
    proof.say(
        "The printed ones are those of @, with counts rounded up and $\\delta_i$ read for $\\delta$.",
        Source(BASAR_TUTORIAL, "Lemmas 1 and 2"),
    )
    factors = {each: inner.PRINTED[each] for each in inner.REPAIRED}
    rows = [(each, proof.definitions[each], inner.PRINTED[each].xreplace(factors)) for each in PARAMETERS]
    proof.table(("", "Derived", "Printed"), rows)
    proof.say(
        "For the gain the two columns agree in their orders. For the offset the printed radius shrinks with the "
        "accuracy, to control a bias that a quadratic does not have, and the batch grows to match."
    )
    return proof.derivation()


def _rounds(proof: Proof, count: Symbol, decay: Term, start: Term, target: Term) -> None:
    ratio = proof.scalars().tidy(start / target)
    enough = proof.define(count, fn.ceil(rounds_needed(proof, decay, ratio)), "solve for the updates")
    proof.bound(decay * count, ">=", fn.log(ratio), "the initial error has decayed enough", enough)


def _gain(proof: Proof) -> None:
    proof.heading("The gain")
    proof.unknown(r1, eta1, k1)
    budget = eps1 / 4
    allowed = proof.scalars().preimage(lambda x: x**2 / mu, budget)
    share = proof.scalars().tidy(allowed / 2)
    bias, noise = error_bound(err1).operands
    proof.say(
        "We allow each of the two terms of the envelope a size of @. The second term then allows a gradient error of "
        "@, which bias and noise share equally. The first falls at least as fast as @.",
        budget, allowed, fn.exp(-(eta1 * mu / 2 * R1)),
    )  # fmt: skip
    radius = proof.define(r1, fn.minimum(inner.rho1, proof.scalars().solve(bias, share, r1)), "solve for the radius")
    proof.bound(bias, "<=", share, "bias", radius)
    batch = proof.define(k1, fn.ceil(proof.scalars().solve(noise, share, k1)), "solve for the batch")
    proof.bound(noise, "<=", share, "noise", batch)
    limits: Mapping[Term, Term] = {eta1 * phi1: Number(1), eta1 * (lambda1 + allowed): inner.rho1}
    largest = fn.minimum(*(proof.scalars().solve(*limit, eta1) for limit in limits.items()))
    rate = proof.define(eta1, largest, "solve for the step")
    for size, limit in limits.items():
        proof.bound(size, "<=", limit, "condition of the envelope", rate)
    _rounds(proof, R1, eta1 * mu / 2, Gap1, budget)


def _offset(proof: Proof) -> None:
    proof.heading("The offset")
    proof.unknown(r2, eta2, k2)
    allowed = proof.scalars().preimage(lambda x: phi2 * x**2 / 2, eps2 / 2)
    proof.say(
        "The gap is at most @ within a distance @ of the best offset; the noiseless error and the noise each get half "
        "of that. The step below removes the error along the Hessian's top eigenvector, which leaves the rate @.",
        eps2 / 2, allowed, 1 - nu / phi2,
    )  # fmt: skip
    proof.define(r2, Number(1), "there is no bias")
    step = proof.scalars().solve(eta2 * phi2, Number(1), eta2)
    chosen = proof.define(eta2, step, "solve for the step")
    drift = EVALUATED[inner.drift2].xreplace({inner.step2: eta2, inner.rate2: 1 - eta2 * nu})
    noise = proof.scalars().solve(drift, allowed / 2, err2)
    small = proof.assume(err2, "<=", noise, "what the batch must achieve")
    proof.bound(drift, "<=", proof.scalars().tidy(allowed / 2), "effect of all the noise", small, chosen)
    batch = proof.define(k2, fn.ceil(proof.scalars().solve(error_bound(err2), noise, k2)), "solve for the batch")
    proof.bound(error_bound(err2), "<=", noise, "noise", batch)
    _rounds(proof, R2, nu / phi2, fn.sqrt(2 * Gap2 / nu), allowed / 2)
