"""The printed parameters meet the envelope once the estimator has the true dimension: Lemmas 1 and 2, repaired."""

from dataclasses import dataclass

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.envelope import gap_last
from lemmalab.theory.families.mean_field.derivations.parameters import POSITIVE
from lemmalab.theory.families.mean_field.equilibrium import Lam
from lemmalab.theory.families.mean_field.inner_loop import Gap1, Gap2, eps1, eps2, lambda1, lambda2, mu, nu, phi1, phi2
from lemmalab.theory.families.mean_field.model import CU, l
from lemmalab.theory.families.mean_field.observed import gain_distance, offset_distance, offset_gap
from lemmalab.theory.proof.builder import Proof


@dataclass(frozen=True)
class _Run:
    d: Symbol
    r: Symbol
    k: Symbol
    delta: Symbol
    largest_cost: Term

    @property
    def logarithm(self) -> Term:
        return fn.log(2 * self.d / self.delta)


_GAIN = _Run(inner.d1, inner.r1, inner.k1, inner.delta1, inner.J_start1 + lambda1 / inner.rho1)
_OFFSET = _Run(inner.d2, inner.r2, inner.k2, inner.delta2, inner.J_start2 + lambda2 / inner.rho2)
_CHANGED = dict.fromkeys((inner.k1, inner.k2), ", with the true dimension")
_noise = [Symbol(f"sampling{i}", rf"\mathrm{{noise}}_{i}", "", indices=[l]) for i in (1, 2)]


def repaired_lemmas() -> Derivation:
    """Both lemmas at their printed parameters."""
    opaque = [part for run in (_GAIN, _OFFSET) for part in (run.logarithm, run.largest_cost)]
    proof = Proof("Lemmas 1 and 2, repaired", positive=(*POSITIVE, inner.err1, inner.err2, inner.sigma, *opaque))
    proof.say(
        "Take the parameters of @, with the true dimension in the estimator and in the batch size. Since $r_i \\le "
        "\\rho_i^l \\le 1$, the sampled costs are at most $J_l + \\lambda_i^l/\\rho_i^l$; and $1 + \\sqrt{2\\log(1/"
        "\\delta_i)} \\le 2\\sqrt{\\log(2d_i/\\delta_i)}$ by Cauchy--Schwarz. These two bound the noise of a gradient.",
        Source(BASAR_TUTORIAL, "Lemmas 1 and 2"),
    )
    _gain(proof)
    _offset(proof)
    return proof.derivation()


def _printed(proof: Proof, *parameters: Symbol) -> list[Step]:
    proof.unknown(*parameters)
    return [
        proof.define(each, inner.PRINTED[each].xreplace(inner.REPAIRED), "as printed" + _CHANGED.get(each, ""))
        for each in parameters
    ]


def _sampling(proof: Proof, run: _Run, noise: Symbol, batch: Step, bound: Term) -> Step:
    most = 2 * run.d * run.largest_cost / run.r * fn.sqrt(run.logarithm / run.k)
    named = proof.define(noise, most, "bound on the noise")
    return proof.bound(noise, "<=", bound, "sign of the difference", named, batch)


def _gain(proof: Proof) -> None:
    proof.heading("The gain")
    radius, step, batch, count = _printed(proof, inner.r1, inner.eta1, inner.k1, inner.R1)
    accuracy = proof.assume(eps1, "<=", Gap1)
    proof.assume(eps1, "<=", 1)
    large = proof.argue(phi1, ">=", 1, "its definition")
    scale = fn.sqrt(mu * eps1)
    bias = proof.bound(phi1 * inner.r1, "<=", scale / 43, "sign of the difference", radius, large)
    noise = _sampling(proof, _GAIN, _noise[0], batch, scale / 16)
    error = proof.argue(inner.err1, "<=", scale / 43 + scale / 16, "add", bias, noise)
    floor = proof.bound(inner.err1**2 / mu, "<=", eps1 / 128, "sign of the difference", error)
    short = proof.bound(inner.eta1 * phi1, "<=", 1, "sign of the difference", step)
    proof.say(
        "The other conditions of the envelope follow. Gradient domination gives $\\mu^l \\Delta_1^l \\le "
        "(\\lambda_1^l)^2$ and $\\mu^l \\le 2\\varphi_1^l$, so the first term of the radius is below @; and @ puts the "
        "gradient error below both @ and @.",
        inner.rho1, floor, fn.sqrt(mu / 32), fn.sqrt(mu * Gap1),
    )  # fmt: skip
    decay = 4 * fn.log(2 * Gap1 / eps1)
    enough = proof.bound(inner.eta1 * mu / 2 * inner.R1, ">=", decay, "sign of the difference", count)
    left = proof.bound(fn.exp(-decay) * Gap1, "<=", eps1 / 16, "sign of the difference", accuracy)
    final = proof.argue(gap_last, "<=", eps1 / 16 + eps1 / 128, "the envelope", floor, short, enough, left)
    proof.say("This is below @. The gap bounds the squared error of the gain, and @ is at least @.", eps1 / 2, Lam, CU)
    proof.argue(gain_distance**2, "<=", eps1 / (2 * inner.sigma * fn.lambda_min(CU)), "the cost gap", final)
    proof.say("The printed lemma states this bound for the norm, but it holds for the squared norm.")


def _offset(proof: Proof) -> None:
    proof.heading("The offset")
    _, step, batch, count = _printed(proof, inner.r2, inner.eta2, inner.k2, inner.R2)
    accuracy = proof.assume(eps2, "<=", 4 * Gap2)
    proof.say(
        "The cost is gradient dominated with constant @, so the envelope for the gain applies, with no bias.", 2 * nu
    )
    noise = _sampling(proof, _OFFSET, _noise[1], batch, fn.sqrt(nu * eps2) / 16)
    error = proof.argue(inner.err2, "<=", noise.statement.right, "there is no bias", noise)
    floor = proof.bound(inner.err2**2 / (2 * nu), "<=", eps2 / 512, "sign of the difference", error)
    stays = proof.bound(inner.err2**2, "<=", 2 * nu * Gap2, "sign of the difference", error, accuracy)
    short = proof.bound(inner.eta2 * phi2, "<=", 1, "sign of the difference", step)
    decay = fn.log(4 * Gap2 / eps2)
    enough = proof.bound(inner.eta2 * nu * inner.R2, ">=", decay, "sign of the difference", count)
    left = proof.bound(fn.exp(-decay) * Gap2, "==", eps2 / 4, "simplify")
    final = proof.argue(offset_gap, "<=", eps2 / 4 + eps2 / 512, "the envelope", floor, stays, short, enough, left)
    proof.argue(offset_distance, "<=", fn.sqrt(eps2 / nu), "strong convexity", final)
