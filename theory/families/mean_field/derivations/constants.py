"""The regularity constants that Lemmas 1 and 2 name but do not define, with their proofs."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Identity, Number, Symbol
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.cost_gap import EXCHANGED, LamK, P_best, Sig_best, departure, gap
from lemmalab.theory.families.mean_field.derivations.decomposition import J1, PK, Bbar, SigK, extended
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.derivations.gradients import EK, dK, gradient1, gradient2
from lemmalab.theory.families.mean_field.equilibrium import H, Lam
from lemmalab.theory.families.mean_field.inner_loop import Gap1, Gap2, curvature, level, residual, sigma, spread
from lemmalab.theory.families.mean_field.model import CU, B, W, l, m, omega
from lemmalab.theory.proof.builder import Proof

dSig = extended("dSig", r"\mathrm{d}\Sigma_K", "", symmetric=True)
d2J = Symbol("bend", r"\mathrm{d}^2 J_{#1}^1", "", indices=[l])
distance = Symbol("distance", r"\lVert K_{#1,2} - \bar{K}_{#1,2}^*\rVert", "", indices=[l])
offset_gap = Symbol("gap_of_offset", r"\Delta_{K_2}", "cost gap of an offset", indices=[l])

_least = fn.lambda_min(Lam)
_POSITIVE = (
    Gap1,
    Gap2,
    sigma,
    level,
    spread,
    curvature,
    _least,
    inner.covariance_norm,
    inner.lambda1,
    inner.nu,
    inner.phi1,
)


def constants() -> Derivation:
    """mu, lambda1, phi1, rho1 and theta1 for the gain, and nu, lambda2, phi2 and rho2 for the offset."""
    proof = Proof("Regularity constants", positive=_POSITIVE, sizes=SIZES, formulas=EVALUATED)
    proof.say(
        "The constants of @ are named there but not defined; these are ours. Let @ be the cost gap of the initial "
        "gain. The weight on the extended state is often singular, so the covariance cannot be bounded by the cost, "
        "and we compare with the best closed loop instead.",
        Source(BASAR_TUTORIAL, "Lemmas 1 and 2"), Gap1,
    )  # fmt: skip
    covariance, size, remainder = _norm_bounds(proof)
    _domination(proof)
    _smoothness(proof, covariance, size, remainder)
    _offset(proof)
    return proof.derivation()


def _norm_bounds(proof: Proof) -> tuple[Step, Step, Step]:
    proof.heading("Norm bounds on a sublevel set")
    proof.confirm(inner.omega_floor, fn.min_over(l, fn.lambda_min(omega)), "the simulator's noise")
    proof.confirm(sigma, fn.minimum(fn.lambda_min(W), inner.omega_floor), "the noise is block diagonal")
    proof.confirm(level, 2 * Gap1, "sublevel set that allows for one update")
    inside = proof.assume(gap, "<=", level)
    identity = proof.cite(gap, "==", fn.trace(departure.T @ Lam @ departure @ SigK), "first form of the cost gap")
    floor = proof.argue(sigma * Identity(SigK.shape[0]), "<<", SigK, "first term of the series")
    proof.argue(fn.frobenius(departure) ** 2, "<=", gap / (sigma * _least), "trace of a product", identity, floor)
    proof.say(
        "The loop under the gain is the best loop with the extra input $-\\tilde{K} X_t^l$, whose mean square in the "
        "weight @ is the gap, by @. That input reaches only the agent's own state, $j$ steps later through @. In any "
        "direction, the root mean square of the state is at most that of the best loop plus those of the responses.",
        Lam, identity, inner.response,
    )  # fmt: skip
    proof.confirm(inner.response, fn.power_norms(Identity(m), H, B @ fn.cholesky(fn.inverse(Lam))), "impulse response")
    proof.confirm(inner.gamma, fn.series(inner.response, 1), "sum over the lags")
    root_mean_square = fn.sqrt(inner.covariance_norm) + inner.gamma * fn.sqrt(level)
    proof.confirm(spread, root_mean_square**2, "bound on the covariance")
    covariance = proof.argue(fn.norm(SigK), "<=", spread, "Minkowski's inequality", inside)
    proof.say(
        "The gap is also the trace of @ against the noise, and that difference is positive semidefinite.", PK - P_best
    )
    excess = proof.argue(fn.trace(PK - P_best), "<=", level / sigma, "trace of a product", inside)
    proof.define(LamK, CU + Bbar.T @ PK @ Bbar, "curvature under the gain")
    proof.confirm(curvature, fn.norm(Lam) + fn.norm(B) ** 2 * excess.statement.right, "bound on its norm")
    size = proof.argue(fn.norm(LamK), "<=", curvature, "triangle inequality", excess)
    proof.say(
        "One step of the Riccati recursion takes @ to @. The recursion is monotone and fixes @, so the result is still "
        "above @.",
        PK, PK - EK.T @ fn.inverse(LamK) @ EK, P_best, P_best,
    )  # fmt: skip
    step = proof.argue(EK.T @ fn.inverse(LamK) @ EK, "<<", PK - P_best, "monotonicity of the Riccati map")
    solved = proof.scalars().preimage(lambda x: x**2 / curvature, excess.statement.right)
    proof.confirm(residual, solved, "solve for the residual")
    return covariance, size, proof.argue(fn.frobenius(EK), "<=", residual, "take traces", excess, size, step)


def _domination(proof: Proof) -> None:
    proof.heading("Gradient domination")
    exchanged = proof.cite(gap, "==", fn.trace(EXCHANGED @ Sig_best), "second form of the cost gap")
    root, most = departure - fn.inverse(LamK) @ EK, EK.T @ fn.inverse(LamK) @ EK
    square = proof.drop(EXCHANGED, most, "complete the square and drop it", root, LamK)
    proof.say("Here @ is at least @, since the best gain has the least value matrix.", LamK, Lam)
    bound = inner.covariance_norm * fn.frobenius(EK) ** 2 / _least
    traced = proof.argue(gap, "<=", bound, "trace of a product", exchanged, square)
    by_gradient = proof.argue(fn.frobenius(EK), "<=", fn.frobenius(gradient1) / (2 * sigma), "least singular value")
    in_gradient = bound.xreplace({fn.frobenius(EK): by_gradient.statement.right})
    solved = proof.scalars().preimage(lambda x: x * in_gradient, fn.frobenius(gradient1) ** 2)
    proof.confirm(inner.mu, solved, "solve for the constant")
    proof.argue(inner.mu * gap, "<=", fn.frobenius(gradient1) ** 2, "substitute", traced, by_gradient)


def _smoothness(proof: Proof, covariance: Step, size: Step, remainder: Step) -> None:
    proof.heading("Lipschitz constants")
    proof.confirm(inner.lambda1, 2 * residual * spread, "norms of the factors")
    slope = proof.argue(fn.frobenius(gradient1), "<=", inner.lambda1, "norm of a product", covariance, remainder)
    proof.say(
        "Along a direction @ of unit Frobenius norm, @ solves the Lyapunov equation of the closed loop with a forcing "
        "of norm at most @. The solution for the forcing $I$ is at most @.",
        dK, dSig, 2 * fn.norm(B) * spread, SigK / sigma,
    )  # fmt: skip
    change = proof.argue(fn.norm(dSig), "<=", 2 * fn.norm(B) * spread**2 / sigma, "monotonicity", covariance)
    second = 2 * fn.trace(dK.T @ LamK @ dK @ SigK) + 4 * fn.trace(dK.T @ EK @ dSig)
    formula = proof.argue(d2J, "==", second, "differentiate the gradient")
    most = 2 * curvature * spread + 4 * residual * change.statement.right
    proof.confirm(inner.phi1, fn.maximum(1, most), "norms of the factors; at least 1")
    proof.argue(fn.absolute(d2J), "<=", inner.phi1, "Cauchy–Schwarz", covariance, size, remainder, change, formula)
    proof.say(
        "Start where the gap is at most @. While the gap stays below @, the cost @ rises at a rate of at most @, by @, "
        "and the covariance is bounded, so the loop stays stable. The bounds therefore hold within a distance @.",
        Gap1, level, J1, inner.lambda1, slope, inner.rho1,
    )  # fmt: skip
    distance_left = proof.scalars().preimage(lambda x: Gap1 + inner.lambda1 * x, proof.definitions[level])
    proof.confirm(inner.rho1, fn.minimum(1, distance_left), "solve for the distance")
    proof.confirm(inner.theta1, fn.minimum(1 / (2 * inner.phi1), inner.rho1 / inner.lambda1), "a safe step length")


def _offset(proof: Proof) -> None:
    proof.heading("The offset")
    proof.say("The cost $J^2$ is quadratic in the offset. Let @ be the gap of the initial offset.", Gap2)
    proof.confirm(inner.nu, fn.lambda_min(inner.hessian), "strong convexity")
    proof.confirm(inner.phi2, fn.lambda_max(inner.hessian), "smoothness")
    proof.confirm(inner.rho2, Number(1), "the bounds of a quadratic are global")
    convex = proof.argue(inner.nu * distance**2 / 2, "<=", offset_gap, "Rayleigh quotient")
    farthest = proof.scalars().solve(convex.statement.left, Gap2, distance)
    proof.confirm(inner.lambda2, inner.phi2 * (farthest + inner.rho2), "solve for the distance")
    proof.argue(fn.norm(gradient2), "<=", inner.lambda2, "within that distance of the sublevel set", convex)
