"""The envelope of one run of ZSO: a high-probability bound on its error at any parameters, and its noise floor."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Size, Symbol, Term
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.inner_loop import Gap1, Gap2, err1, err2, lambda1, mu, nu, phi1, phi2, risk
from lemmalab.theory.families.mean_field.model import indexed, l, m, n, p
from lemmalab.theory.lemmas.concentration import batch_deviation
from lemmalab.theory.lemmas.descent import inexact_descent
from lemmalab.theory.lemmas.recursion import steady_state_error
from lemmalab.theory.proof.builder import Proof

gap_now = indexed("gap_now", r"\Delta^{(i)}", "cost gap after i updates of the gain")
gap_next = indexed("gap_next", r"\Delta^{(i+1)}")
gap_last = indexed("gap_last", r"\Delta^{(R_1)}")
distance_now = indexed("away_now", "y^{(i)}", "distance to the best offset after i updates")
distance_next = indexed("away_next", "y^{(i+1)}")
distance_first = indexed("away_first", "y^{(0)}")
distance_last = indexed("away_last", "y^{(R_2)}")
least_rate = indexed("least_rate", r"\underline{q}^{#1}", "least factor by which an exact step scales that distance")
_SAMPLE_NORMS = {run: indexed(f"sample_size{run}", rf"\bar{{a}}_{run}") for run in (1, 2)}
bias = indexed("bias", r"\lVert\mathbb{E}\hat{g}_1 - \nabla J_{#1}^1\rVert")
small_ball = indexed("near", r"\mathbb{P}(\lVert K_{#1,1}^{(R_1)} - \bar{K}_{#1,1}^*\rVert_F \le t)")
width = Symbol("width", "t", "")
pi = Symbol("pi", r"\pi", "")

_POSITIVE = (
    *(Gap1, Gap2, mu, nu, phi1, phi2, risk, err1, err2, inner.dispersion, inner.reach2, *_SAMPLE_NORMS.values()),
    *(inner.d1, inner.d2, inner.r1, inner.r2, inner.k1, inner.k2, inner.R1, inner.R2, inner.f_max1, inner.f_max2),
    *(inner.step1, inner.step2, 1 - inner.rate2, fn.log(inner.R1 / risk), fn.log(inner.R2 / risk)),
)


def envelope() -> Derivation:
    """Bounds on the error of a run that hold with probability 1 - risk."""
    proof = Proof("The envelope of one run of ZSO", positive=_POSITIVE, formulas=EVALUATED)
    proof.heading("The estimator")
    proof.say(
        "ZSO @ draws $k$ points $e^i$ on the sphere of radius $r$ in $\\mathbb{R}^d$ and averages the vectors "
        "$\\hat{d} r^{-2} f(x + e^i) e^i$, where $f$ is the exact cost and the printed factor is $\\hat{d} = mL$. With "
        "$\\hat{d} = d$, call the average $\\hat{g}$. By the divergence theorem, its mean is the gradient of $f$ "
        "averaged over the ball of radius $r$. Any other factor only rescales the step. A gain is read "
        "as the vector of its entries.",
        Source(BASAR_TUTORIAL, "ZSO Algorithm"),
    )
    proof.confirm(inner.d1, Size(p * (m + n)), "entries of the gain")
    proof.confirm(inner.d2, Size(p), "entries of the offset")
    proof.confirm(inner.step1, inner.eta1 * inner.Dim1 / inner.d1, "effective step")
    proof.confirm(inner.step2, inner.eta2 * inner.Dim2 / inner.d2, "effective step")
    _gain(proof)
    _noise_floor(proof)
    _offset(proof)
    return proof.derivation()


def _sampling(proof: Proof, run: int, d: Term, f_max: Term, r: Term, k: Term, R: Term) -> tuple[Step, Term]:
    """The step that bounds the noise of a gradient, and that bound written out."""
    size, excess = _SAMPLE_NORMS[run], indexed(f"excess{run}", f"t_{run}")
    proof.define(size, d * f_max / r, "largest norm of a sample")
    noise = indexed(f"noise{run}", rf"\lVert\hat{{g}}_{run} - \mathbb{{E}}\hat{{g}}_{run}\rVert")
    step = batch_deviation(proof, noise, size, k, R / risk, excess)
    return step, unfold(step.statement.right, {each: proof.definitions[each] for each in (size, excess)})


def _gain(proof: Proof) -> None:
    step, r = inner.step1, inner.r1
    proof.heading("The gain")
    proof.say(
        "Suppose that the gap is at most @ before an update. Sampled costs are then between 0 and @. The deviation of "
        "a mean of $k$ vectors of norm at most $a$ has mean at most $a/\\sqrt{k}$, and one vector moves it by at most "
        "$2a/k$. We allow each of the @ updates the probability @ of a larger deviation.",
        Gap1, inner.f_max1, inner.R1, risk / inner.R1,
    )  # fmt: skip
    within = proof.assume(r, "<=", inner.rho1)
    proof.confirm(inner.f_max1, inner.J_start1 + lambda1 * r, "Lipschitz bound")
    _, noise = _sampling(proof, 1, inner.d1, inner.f_max1, r, inner.k1, inner.R1)
    smoothed = proof.argue(bias, "<=", phi1 * r, "the gradient is Lipschitz on the ball", within)
    proof.confirm(err1, smoothed.statement.right + noise, "bias and noise")
    proof.say("The next three conditions keep a step inside the region where the constants hold.")
    short = proof.assume(step * phi1, "<=", 1)
    in_region = proof.assume(step * (lambda1 + err1), "<=", inner.rho1)
    small = proof.assume(err1, "<=", fn.sqrt(mu * Gap1))
    rate, forcing, descent = inexact_descent(proof, gap_now, gap_next, step, mu, err1, short, in_region)
    stays = proof.bound(rate * Gap1 + forcing, "<=", Gap1, "the gap stays below its initial value", small)
    level, limit = steady_state_error(proof, rate, forcing)
    proof.confirm(inner.gap_envelope, fn.exp(inner.R1 * fn.log(rate)) * Gap1 + level, "unroll the recursion")
    proof.argue(gap_last, "<=", inner.gap_envelope, "induction and a union bound", descent, stays, limit)
    proof.say("This holds with probability at least @.", 1 - risk)


def _noise_floor(proof: Proof) -> None:
    proof.heading("The noise floor of the last update")
    proof.say(
        "Along a unit direction, one sample has second moment at least @ and mean at most @ in size, and it lies "
        "within @ of its mean. Given the run so far, the last update adds a mean of @ such samples, times the step. "
        "That mean is nearly normal, so any short interval has a small probability, whatever the constants are.",
        inner.d1 * (inner.J_least1 / inner.r1) ** 2, lambda1, 2 * inner.d1 * inner.f_max1 / inner.r1, inner.k1,
    )  # fmt: skip
    # A point on the sphere has mean square r^2/d along any direction.
    second = proof.scalars().tidy((inner.d1 * inner.J_least1 / inner.r1**2) ** 2 * inner.r1**2 / inner.d1)
    proof.confirm(inner.dispersion, fn.sqrt(second - lambda1**2), "least standard deviation")
    normal = width / (inner.step1 * inner.dispersion) * fn.sqrt(2 * inner.k1 / pi)
    error = 2 * inner.d1 * inner.f_max1 / (inner.r1 * inner.dispersion * fn.sqrt(inner.k1))
    proof.cite(small_ball, "<=", risk + normal + error, "Berry–Esseen theorem, with constant 1/2")


def _offset(proof: Proof) -> None:
    step, reach, rate = inner.step2, inner.reach2, inner.rate2
    proof.heading("The offset")
    proof.say(
        "The cost is quadratic in the offset, so smoothing leaves its gradient unchanged and no radius is too large. "
        "An exact step multiplies the error by @. Let @ be the distance to the best offset, and suppose that it is at "
        "most @.",
        Symbol("exact step", r"I - \tilde{\eta}_2 \nabla^2 J_{#1}^2", "", indices=[l]), distance_now, reach,
    )  # fmt: skip
    start = proof.scalars().solve(nu * distance_first**2 / 2, Gap2, distance_first)
    proof.confirm(reach, fn.maximum(start, 1), "at least the initial distance")
    proof.confirm(inner.f_max2, inner.J_least2 + phi2 * (reach + inner.r2) ** 2 / 2, "largest sampled cost")
    sampled, noise = _sampling(proof, 2, inner.d2, inner.f_max2, inner.r2, inner.k2, inner.R2)
    proof.confirm(err2, noise, "there is no bias")
    proof.confirm(rate, fn.maximum(*(fn.absolute(1 - step * each) for each in (nu, phi2))), "extreme eigenvalues")
    one = proof.argue(distance_next, "<=", rate * distance_now + step * err2, "triangle inequality", sampled)
    level, limit = steady_state_error(proof, rate, step * err2)
    proof.confirm(inner.drift2, level, "accumulated noise")
    stays = proof.assume(inner.drift2, "<=", reach, "hypothesis; it keeps the distance in range")
    proof.argue(distance_last, "<=", rate**inner.R2 * distance_first + inner.drift2, "induction", one, limit, stays)
    proof.say(
        "If every eigenvalue of the exact step has modulus at least @, the noiseless error shrinks by no more than "
        "that factor in a step.",
        least_rate,
    )
    proof.argue(
        distance_last, ">=", least_rate**inner.R2 * distance_first - inner.drift2, "triangle inequality", limit, stays
    )
    proof.say(
        "Both hold with probability at least @, and the gap lies between @ and @.",
        1 - risk, nu * distance_last**2 / 2, phi2 * distance_last**2 / 2,
    )  # fmt: skip
