"""The envelope of one run of ZSO: a high-probability bound on its error at any parameters, and its noise floor."""

import sympy

from lemmalab.theory.arguments.builder import Argument, by, not_negative, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Induction, Step
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Identity, Symbol, Term
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations.cost_gap import gap
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.gradients import gradient1, offset_error, offset_gap
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.inner_loop import Gap1, Gap2, err1, err2, lambda1, mu, nu, phi1, phi2, risk
from lemmalab.theory.families.mean_field.model import indexed, l, p
from lemmalab.theory.lemmas.concentration import batch_deviation
from lemmalab.theory.lemmas.descent import Descent
from lemmalab.theory.lemmas.recursion import steady_state_error

gap_now = indexed("gap_now", r"\Delta^{(i)}", "cost gap after i updates of the gain")
gap_next = indexed("gap_next", r"\Delta^{(i+1)}")
gap_last = indexed("gap_last", r"\Delta^{(R_1)}")
away_now = Symbol("away_now", "y^{(i)}", "offset after i updates, less the best one", (p,), [l])
away_next, away_first, away_last = (
    Symbol(f"away_{name}", f"y^{{({count})}}", "", (p,), [l])
    for name, count in (("next", "i+1"), ("first", "0"), ("last", "R_2"))
)
exact_step = Symbol(
    "exact_step", "M^{#1}", "factor by which an exact step multiplies that error", (p, p), [l], symmetric=True
)
least_rate = indexed("least_rate", r"\underline{q}^{#1}", "least factor by which an exact step scales that error")
_SAMPLE_NORMS = {run: indexed(f"sample_size{run}", rf"\bar{{a}}_{run}") for run in (1, 2)}
_entries = (sympy.Symbol("d", integer=True, positive=True),)
true_gradient = Symbol("true gradient", "g_1", "", _entries, [l])
estimate1 = Symbol("estimate1", r"\hat{g}_1", "", _entries, [l])
mean1 = Symbol("mean1", r"\mathbb{E}\hat{g}_1", "", _entries, [l])
estimate2 = Symbol("estimate2", r"\hat{g}_2", "", (p,), [l])
failure = indexed("failure", r"\mathbb{P}(\text{some update deviates more})")
small_ball = indexed("near", r"\mathbb{P}(\lVert K_{#1,1}^{(R_1)} - \bar{K}_{#1,1}^*\rVert_F \le t)")
width = Symbol("width", "t", "")
pi = Symbol("pi", r"\pi", "")

_RUNS = {1: (inner.d1, inner.f_max1, inner.r1, inner.k1), 2: (inner.d2, inner.f_max2, inner.r2, inner.k2)}
_POSITIVE = (
    *(Gap1, Gap2, mu, nu, phi1, phi2, risk, err1, err2, inner.dispersion, inner.reach2, *_SAMPLE_NORMS.values()),
    *(inner.d1, inner.d2, inner.r1, inner.r2, inner.k1, inner.k2, inner.R1, inner.R2, inner.f_max1, inner.f_max2),
    *(inner.step1, inner.step2, 1 - inner.rate2, fn.log(inner.R1 / risk), fn.log(inner.R2 / risk)),
)


def envelope() -> Derivation:
    """Bounds on the error of a run that hold with probability 1 - risk."""
    proof = Argument("The envelope of one run of ZSO", positive=_POSITIVE, formulas=EVALUATED)
    proof.heading("The estimator")
    proof.say(
        "ZSO @ draws $k$ points $e^i$ on the sphere of radius $r$ in $\\mathbb{R}^d$ and averages the vectors "
        "$\\hat{d} r^{-2} f(x + e^i) e^i$, where $f$ is the exact cost and the printed factor is $\\hat{d} = mL$. With "
        "$\\hat{d} = d$, call the average $\\hat{g}$. By the divergence theorem, its mean is the gradient of $f$ "
        "averaged over the ball of radius $r$. Any other factor only rescales the step. A gain is read "
        "as the vector of its entries.",
        Source(BASAR_TUTORIAL, "ZSO Algorithm"),
    )
    proof.state(inner.d1, "entries of the gain")
    proof.state(inner.d2, "entries of the offset")
    proof.state(inner.step1, "effective step")
    proof.state(inner.step2, "effective step")
    _gain(proof)
    _noise_floor(proof)
    _offset(proof)
    return proof.derivation()


def sampling(proof: Argument, run: int, deviation: Term, odds: Term, *using: Step) -> tuple[Step, Term, list[Step]]:
    """The step that bounds the noise of a gradient, that bound written out, and the definitions in it."""
    d, f_max, r, k = _RUNS[run]
    size, excess = _SAMPLE_NORMS[run], indexed(f"excess{run}", f"t_{run}")
    proof.define(size, d * f_max / r, "largest norm of a sample")
    step = batch_deviation(proof, fn.norm(deviation), size, k, odds, excess, *using)
    written = unfold(step.statement.right, {each: proof.definitions[each] for each in (size, excess)})
    return step, written, [proof.definition(each) for each in (size, excess)]


def _gain(proof: Argument) -> None:
    step, r, constants = inner.step1, inner.r1, TOPICS["constants"]()
    proof.heading("The gain")
    proof.say(
        "Suppose that the gap is at most @ before an update; the induction below keeps it so. Sampled costs are then "
        "between 0 and @. The deviation of a mean of $k$ vectors of norm at most $a$ has mean at most $a/\\sqrt{k}$, "
        "and one vector moves it by at most $2a/k$. We allow each of the @ updates the probability @ of a larger "
        "deviation, and write @ for the gradient.",
        Gap1, inner.f_max1, inner.R1, risk / inner.R1, true_gradient,
    )  # fmt: skip
    inside, within = proof.assume(gap_now, "<=", Gap1), proof.assume(r, "<=", inner.rho1)
    proof.state(inner.f_max1, "Lipschitz bound")
    sampled, noise, named = sampling(proof, 1, estimate1 - mean1, inner.R1 / risk, inside, within)
    proof.argue(failure, "<=", risk, "union bound")
    bias = fn.norm(mean1 - true_gradient)
    smoothed = proof.argue(bias, "<=", phi1 * r, "the gradient is Lipschitz on the ball", inside, within)
    both = proof.confirm(err1, smoothed.statement.right + noise, "add bias and noise")
    total = proof.deduce(fn.norm(estimate1 - true_gradient), "<=", sampled.statement.left + bias, "triangle inequality")
    error = proof.deduce(total.statement.left, "<=", err1, "substitute", *named, both, total, sampled, smoothed)
    proof.say("The next three conditions keep a step inside the region where the constants hold.")
    short = proof.assume(step * phi1, "<=", 1)
    in_region = proof.assume(step * (lambda1 + err1), "<=", inner.rho1)
    small = proof.assume(err1**2, "<=", mu * Gap1)
    descent = Descent(Induction(Gap1, gap_now, gap_next, gap_last, inner.R1), step, true_gradient, estimate1)
    smooth = proof.argue(gap_next, "<=", descent.after, "descent lemma", inside, short, in_region)
    dominated = proof.quote(
        constants, "gradient domination", at={gap: gap_now, fn.frobenius(gradient1): fn.norm(true_gradient)}
    )
    below = proof.quote(constants, "domination is below smoothness")
    last = descent.envelope(proof, "gap by induction", smooth, dominated, error, short, small, below)
    power = last.statement.right.operands[0].operands[0]
    written = last.statement.right.xreplace({power: fn.exp(inner.R1 * fn.log(power.operands[0]))})
    bound = proof.confirm(inner.gap_envelope, written, "that bound")
    proof.deduce(gap_last, "<=", inner.gap_envelope, "substitute", bound, last)
    proof.say("This holds with probability at least @.", 1 - risk)


def _noise_floor(proof: Argument) -> None:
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


def _offset(proof: Argument) -> None:
    step, reach, rate, hessian = inner.step2, inner.reach2, inner.rate2, inner.hessian
    now, first, last = map(fn.norm, (away_now, away_first, away_last))
    proof.heading("The offset")
    proof.say(
        "The cost is quadratic in the offset, so smoothing leaves its gradient unchanged and no radius is too large. "
        "Let @ be the offset less the best one, so that the gradient is @.",
        away_now, hessian @ away_now,
    )  # fmt: skip
    proof.recall(TOPICS["constants"](), nu, phi2)
    at: dict[Term, Term] = {offset_error: away_first, offset_gap: Gap2}
    convex = proof.quote(TOPICS["constants"](), "strong convexity", at=at)
    start = proof.scalars().preimage(lambda x: convex.statement.left.xreplace({first: x}), Gap2)
    wide = proof.confirm(reach, fn.maximum(start, 1), "solve for the initial distance; at least 1")
    begins = proof.deduce(first, "<=", reach, "substitute", wide, convex, via=[show(first, "<=", start)])
    inside = proof.assume(now, "<=", reach, "hypothesis, which the induction keeps")
    proof.state(inner.f_max2, "largest sampled cost")
    deviation = estimate2 - hessian @ away_now
    sampled, noise, named = sampling(proof, 2, deviation, inner.R2 / risk, inside)
    same = proof.confirm(err2, noise, "there is no bias")
    error = proof.deduce(fn.norm(deviation), "<=", err2, "substitute", *named, same, sampled)
    proof.define(away_next, away_now - step * estimate2, "the update")
    exact = proof.define(exact_step, proof.collector().coefficient(away_now - step * (hessian @ away_now), away_now))
    ends, unit = [1 - step * each for each in (nu, phi2)], Identity(p)
    extremes = [proof.definition(each) for each in (nu, phi2)]
    above = proof.deduce(exact_step, "<<", ends[0] * unit, "least eigenvalue", exact, extremes[0])
    below = proof.deduce(ends[1] * unit, "<<", exact_step, "largest eigenvalue", exact, extremes[1])
    larger = proof.confirm(rate, fn.maximum(*map(fn.absolute, ends)), "the larger of the two in size")
    via = [
        show(ends[0], "<=", rate),
        show(-rate, "<=", ends[1]),
        show(exact_step, "<<", rate * unit),
        show(-rate * unit, "<<", exact_step),
    ]
    contracts = proof.deduce(fn.norm(exact_step), "<=", rate, "substitute", larger, above, below, via=via)
    moved = exact_step @ away_now
    split = proof.prove(away_next, moved - step * deviation, "collect")
    one = proof.deduce(
        fn.norm(away_next), "<=", rate * now + step * err2, "triangle inequality", split, contracts, error
    )
    level, _ = steady_state_error(proof, rate, step * err2)
    drift = proof.confirm(inner.drift2, level, "accumulated noise")
    stays, given = proof.assume(inner.drift2, "<=", reach), not_negative(rate)
    updates = Induction(away_first, away_now, away_next, away_last, inner.R2)
    most = rate**inner.R2 * first + inner.drift2
    proof.induct(last, "<=", most, "induction", updates, drift, one, begins, stays, given=given)
    proof.say("If every eigenvalue of the exact step has modulus at least @, the error shrinks no faster.", least_rate)
    slow, given = proof.assume(least_rate**2 * unit, "<<", exact_step.T @ exact_step), not_negative(least_rate, rate)
    via = [show(least_rate * now, "<=", fn.norm(moved)), show(fn.norm(moved), "<=", fn.norm(away_next) + step * err2)]
    back = proof.deduce(
        fn.norm(away_next),
        ">=",
        least_rate * now - step * err2,
        "triangle inequality",
        split,
        slow,
        error,
        given=given,
        via=via,
    )
    square = exact_step.T @ exact_step
    via = [show(least_rate**2, "<=", fn.lambda_min(square)), show(fn.lambda_max(square), "<=", rate**2)]
    via += [by("eigenvalues-in-order", S=square), show(least_rate**2, "<=", rate**2)]
    via += [by("square-is-monotone", a=least_rate, b=rate)]
    ordered = proof.deduce(least_rate, "<=", rate, "compare the two", slow, contracts, given=given, via=via)
    least = least_rate**inner.R2 * first - inner.drift2
    proof.induct(last, ">=", least, "induction", updates, drift, one, back, ordered, begins, stays, given=given)
    proof.say(
        "Both hold with probability at least @, by the same union bound, and the gap lies between @ and @.",
        1 - risk, nu * last**2 / 2, phi2 * last**2 / 2,
    )  # fmt: skip
