"""The printed parameters meet the envelope once the estimator has the true dimension: Lemmas 1 and 2, repaired."""

from dataclasses import dataclass
from fractions import Fraction

from lemmalab.theory.arguments.builder import Argument, definite, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Induction, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations import envelope, gradients
from lemmalab.theory.families.mean_field.derivations.cost_gap import departure, gap
from lemmalab.theory.families.mean_field.derivations.envelope import away_now, estimate2, gap_last
from lemmalab.theory.families.mean_field.derivations.parameters import POSITIVE, error_bound
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.inner_loop import Gap1, Gap2, eps1, eps2, lambda1, lambda2, mu, nu, phi1, phi2
from lemmalab.theory.families.mean_field.model import CU, indexed
from lemmalab.theory.families.mean_field.observed import gain_distance, offset_distance, offset_gap
from lemmalab.theory.lemmas.descent import Descent
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.lemmas.recursion import decayed


@dataclass(frozen=True)
class _Run:
    d: Symbol
    r: Symbol
    k: Symbol
    delta: Symbol
    rho: Symbol
    start: Symbol
    steepness: Symbol
    f_max: Symbol

    @property
    def logarithm(self) -> Term:
        return fn.log(2 * self.d / self.delta)

    @property
    def largest_cost(self) -> Term:
        return self.start + self.steepness / self.rho

    @property
    def factor(self) -> Term:
        return 1 + fn.sqrt(2 * fn.log(1 / self.delta))

    @property
    def noise(self) -> Term:
        return self.d * self.f_max / self.r * self.factor / fn.sqrt(self.k)


_GAIN = _Run(inner.d1, inner.r1, inner.k1, inner.delta1, inner.rho1, inner.J_start1, lambda1, inner.f_max1)
_OFFSET = _Run(inner.d2, inner.r2, inner.k2, inner.delta2, inner.rho2, inner.J_start2, lambda2, inner.f_max2)
_CHANGED = dict.fromkeys((inner.k1, inner.k2), ", with the true dimension")
_gap_now = indexed("offset_gap_now", r"\Delta_2^{(i)}", "cost gap after i updates of the offset")
_gap_next = indexed("offset_gap_next", r"\Delta_2^{(i+1)}")


def repaired_lemmas() -> Derivation:
    """Both lemmas at their printed parameters."""
    opaque = [x for run in (_GAIN, _OFFSET) for x in (run.logarithm, run.largest_cost, fn.log(1 / run.delta))]
    positive = (*POSITIVE, inner.err1, inner.err2, inner.sigma, *opaque)
    proof = Argument("Lemmas 1 and 2, repaired", positive=positive)
    proof.say(
        "Take the parameters of @, with the true dimension in the estimator and in the batch size. The effective "
        "step is then $\\eta_i$. Each update may fail with probability $\\delta_i$.",
        Source(BASAR_TUTORIAL, "Lemmas 1 and 2"),
    )
    _gain(proof)
    _offset(proof)
    return proof.derivation()


def _printed(proof: Argument, *parameters: Symbol) -> list[Step]:
    proof.unknown(*parameters)
    return [
        proof.define(each, inner.PRINTED[each].xreplace(inner.REPAIRED), "as printed" + _CHANGED.get(each, ""))
        for each in parameters
    ]


def _noise(proof: Argument, run: _Run, batch: Step, bound: Term, *radius: Step) -> Step:
    """The printed batch brings the sampling error down to the bound."""
    largest = proof.definition(run.f_max)
    cost = proof.deduce(run.f_max, "<=", run.largest_cost, "the radius is small", largest, *radius)
    entries, odds = proof.assume(run.d, ">=", 1), fn.log(1 / run.delta)
    via = [show(odds + Fraction(1, 2), "<=", run.logarithm), show(run.factor**2, "<=", 4 * run.logarithm)]
    factor = proof.deduce(run.factor, "<=", 2 * fn.sqrt(run.logarithm), "Cauchy–Schwarz", entries, via=via)
    most = 2 * run.d * run.largest_cost / run.r * fn.sqrt(run.logarithm) / fn.sqrt(run.k)
    simpler = proof.deduce(run.noise, "<=", most, "substitute", cost, factor)
    enough = proof.bound(most, "<=", bound, "sign of the difference", batch)
    return proof.deduce(run.noise, "<=", bound, "combine", simpler, enough)


def _gain(proof: Argument) -> None:
    proof.heading("The gain")
    constants, r, eta, err, rho = TOPICS["constants"](), inner.r1, inner.eta1, inner.err1, inner.rho1
    proof.unknown(rho, inner.theta1)
    reach, safe = proof.recall(constants, rho, inner.theta1)
    radius, step, batch, count = _printed(proof, r, eta, inner.k1, inner.R1)
    accuracy, unit = proof.assume(eps1, "<=", Gap1), proof.assume(eps1, "<=", 1)
    large, below, steep = (
        proof.quote(constants, each)
        for each in (
            "the smoothness constant is at least 1",
            "domination is below smoothness",
            "domination is below steepness",
        )
    )
    scale, first = fn.sqrt(mu * eps1), inner.theta1 * mu * fn.sqrt(eps1 / 240) / (8 * phi1)
    bias = proof.deduce(phi1 * r, "<=", scale / 43, "the second term of the radius", radius, large)
    shorter = proof.bound(r, "<=", first, "its first term", radius)
    length = proof.bound(inner.theta1 * lambda1, "<=", rho, "substitute", safe)
    via = [
        show(mu, "<=", 2 * phi1**2),
        show(mu * eps1, "<=", lambda1**2),
        show(mu**2 * eps1, "<=", 2 * phi1**2 * lambda1**2),
    ]
    via += [show(mu * fn.sqrt(eps1 / 240), "<=", phi1 * lambda1)]
    within = proof.deduce(r, "<=", rho, "substitute", shorter, length, large, below, steep, accuracy, via=via)
    proof.unknown(inner.f_max1)
    proof.recall(TOPICS["envelope"](), inner.f_max1)
    noise = _noise(proof, _GAIN, batch, scale / 16, within, proof.bound(rho, "<=", 1, "substitute", reach))
    named = proof.define(err, error_bound(err), "as in the envelope", equals=phi1 * r + _GAIN.noise)
    error = proof.deduce(err, "<=", scale / 43 + scale / 16, "add", named, bias, noise)
    floor = proof.bound(err**2 / mu, "<=", eps1 / 128, "sign of the difference", error)
    short = proof.bound(eta * phi1, "<=", 1, "sign of the difference", step)
    small = proof.deduce(err**2, "<=", mu * Gap1, "substitute", floor, accuracy)
    slight = proof.deduce(err, "<=", fn.sqrt(mu / 32), "substitute", floor, unit)
    third = proof.bound(eta * (fn.sqrt(mu / 32) + lambda1), "<=", rho, "the third term of the step", step)
    in_region = proof.deduce(eta * (lambda1 + err), "<=", rho, "substitute", slight, third)
    using = (within, short, in_region, small)
    run = proof.quote(TOPICS["envelope"](), "gap by induction", *using, at={inner.step1: eta})
    final = _decayed(proof, run, count, eta * mu / 2, 4 * fn.log(2 * Gap1 / eps1), eps1 / 16, floor, accuracy)
    proof.bound(gap_last, "<=", eps1 / 2, "the first bound of Lemma 1", final)
    at = {gap: gap_last, fn.frobenius(departure): gain_distance}
    near = proof.quote(constants, "the gap bounds the error of the gain", at=at)
    most = eps1 / (2 * inner.sigma * fn.lambda_min(CU))
    proof.deduce(gain_distance**2, "<=", most, "substitute", near, final, given=[definite(CU)])
    proof.say("The printed lemma states this bound for the norm, but it holds for the squared norm.")


def _decayed(
    proof: Argument, run: Step, count: Step, rate: Term, decay: Term, left: Term, floor: Step, accuracy: Step
) -> Step:
    """The envelope `run`, after the printed count of updates at a factor 1 - rate, is at most left + floor."""
    updates, (power, start) = count.statement.left, run.statement.right.operands[0].operands
    enough = proof.bound(rate * updates, ">=", decay, "sign of the difference", count)
    remains = decayed(proof, power.operands[0], updates, start, left, enough, accuracy)
    return proof.deduce(run.statement.left, "<=", left + floor.statement.right, "add", run, remains, floor)


def _offset(proof: Argument) -> None:
    proof.heading("The offset")
    constants, eta, err, hessian = TOPICS["constants"](), inner.eta2, inner.err2, inner.hessian
    least, largest, reach = proof.recall(constants, nu, phi2, inner.rho2)
    radius, step, batch, count = _printed(proof, inner.r2, eta, inner.k2, inner.R2)
    accuracy = proof.assume(eps2, "<=", 4 * Gap2)
    proof.say("The cost is quadratic, so the estimate has no bias. As before, @ is the error of the offset.", away_now)
    errors = {_gap_now: away_now, _gap_next: away_now - eta * estimate2}
    gaps = [proof.define(name, squared(each, hessian) / 2, "the gap is a square") for name, each in errors.items()]
    inside = proof.assume(_gap_now, "<=", Gap2, "hypothesis, which the induction keeps")
    proof.define(inner.f_max2, inner.J_start2 + lambda2 * inner.r2, "Lipschitz bound")
    g, within = hessian @ away_now, proof.bound(inner.r2, "<=", 1, "substitute", radius)
    sampled, noise, named = envelope.sampling(proof, 2, estimate2 - g, 1 / inner.delta2, inside)
    same = proof.define(err, noise, "as in the envelope", equals=_OFFSET.noise)
    error = proof.deduce(sampled.statement.left, "<=", err, "substitute", *named, same, sampled)
    noisy = _noise(proof, _OFFSET, batch, fn.sqrt(nu * eps2) / 16, within, reach)
    slight = proof.deduce(err, "<=", noisy.statement.right, "substitute", same, noisy)
    floor = proof.bound(err**2 / (2 * nu), "<=", eps2 / 512, "sign of the difference", slight)
    small = proof.bound(err**2, "<=", 2 * nu * Gap2, "sign of the difference", slight, accuracy)
    short = proof.bound(eta * phi2, "<=", 1, "sign of the difference", step)
    descent = Descent(Induction(Gap2, _gap_now, _gap_next, offset_gap, inner.R2), eta, g, estimate2)
    via = [show(eta * squared(estimate2, hessian), "<=", estimate2 @ estimate2)]
    smooth = proof.deduce(_gap_next, "<=", descent.after, "largest eigenvalue", *gaps, largest, short, via=via)
    dominated = proof.deduce(2 * nu * _gap_now, "<=", fn.norm(g) ** 2, "least eigenvalue", gaps[0], least)
    ordered = proof.deduce(nu, "<=", phi2, "the extreme eigenvalues", least, largest)
    run = descent.envelope(proof, "induction", smooth, dominated, error, short, small, ordered)
    final = _decayed(proof, run, count, eta * nu, fn.log(4 * Gap2 / eps2), eps2 / 4, floor, accuracy)
    proof.bound(offset_gap, "<=", eps2 / 2, "the first bound of Lemma 2", final)
    at = {gradients.offset_gap: offset_gap, fn.norm(gradients.offset_error): offset_distance}
    convex = proof.quote(constants, "strong convexity", at=at)
    via = [show(offset_distance**2, "<=", eps2 / nu)]
    proof.deduce(offset_distance, "<=", fn.sqrt(eps2 / nu), "substitute", convex, final, via=via)
