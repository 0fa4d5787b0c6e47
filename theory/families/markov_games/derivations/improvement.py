"""The one-step improvement of mirror descent and its regret bound, checked against the formulas of `check`."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BARAKAT_TALK, Source
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, FORMULAS, KL, LARGEST_STEP, METHODS, Method, T, c
from lemmalab.theory.families.markov_games.game import A_sum, L, gamma, kappa_tilde
from lemmalab.theory.proof.builder import Proof

_square = Symbol("squared move", r"D_2", "squared change of policy at a state, summed over the players")
_new_old = Symbol("KL new old", r"D_{+}", "KL of the new policies from the old, summed over the players")
_old_new = Symbol("KL old new", r"D_{-}", "KL of the old policies from the new, summed over the players")
_m = Symbol("largest advantage", "m", "largest averaged advantage at a state")
_G = {
    KL: Symbol("G KL", r"G_{\mathrm{KL}}", "progress of a KL step at a state"),
    EUCLIDEAN: Symbol("G E", r"G_{\mathrm{E}}", "progress of a Euclidean step at a state"),
}
_DIVERGENCES = {KL: (_new_old, _old_new), EUCLIDEAN: (_square, _square)}
_POSITIVE = (L, A_sum, c, T, kappa_tilde, 1 - gamma, _m, _square, _new_old, _old_new, KL.eta, EUCLIDEAN.eta)


def _progress(method: Method) -> Term:
    """G, read from the formula that `check` evaluates."""
    at_a_state = dict(zip((method.forward, method.backward), _DIVERGENCES[method], strict=True))
    return FORMULAS[method.promise].xreplace(at_a_state).operands[0]


def improvement() -> Derivation:
    """Taylor's formula along the segment from the old policy to the new."""
    proof = Proof("Mirror descent: the gain of one step", positive=_POSITIVE)
    proof.say(
        "The steps are those of @; the inequalities are ours. Fix a state, let $\\delta = \\pi^+ - \\pi$, and let "
        "$f(\\tau)$ be the mean under $\\pi + \\tau\\delta$ of the potential's action value, shifted to lie in "
        "$[0, L]$. By the performance difference lemma, the potential gains the mean of $f(1) - f(0)$ under the new "
        "visitation, over $1 - \\gamma$. That is the slope $f'(0)$ plus the remainder "
        "$\\int_0^1 (1 - \\tau) f''(\\tau)\\,d\\tau$.",
        Source(BARAKAT_TALK, "Independent PMD"),
    )
    parts = {
        EUCLIDEAN: (
            (_square / EUCLIDEAN.eta, "optimality of the projection"),
            (-(L / 2 * A_sum * _square) / 2, "half the bound on the curvature, by Cauchy–Schwarz"),
        ),
        KL: (
            ((_new_old + _old_new) / KL.eta, "the logits move by the step times the action values"),
            (-(L * _new_old), "the players' scores are independent, with mean 0"),
        ),
    }
    for method, ((first, why_first), (second, why_second)) in parts.items():
        proof.heading(f"The {method.title} step")
        slope = Symbol(f"slope at 0, {method.name}", rf"s_{{{method.mark}}}", f"slope of f at 0 ({method.title})")
        rest = Symbol(f"remainder, {method.name}", rf"r_{{{method.mark}}}", f"Taylor remainder of f ({method.title})")
        known = proof.argue(slope, ">=", first, why_first), proof.argue(rest, ">=", second, why_second)
        named = proof.define(_G[method], first + second, "add the two", equals=_progress(method))
        proof.bound(slope + rest, ">=", _G[method], "substitute", *known, named)
    proof.say("No factor of the number of players appears in the KL step.")
    return proof.derivation()


def _euclidean_progress(proof: Proof) -> tuple[Term, Step]:
    eta, root = EUCLIDEAN.eta, fn.sqrt(Number(2))
    short = proof.assume(L, "<=", LARGEST_STEP[EUCLIDEAN].xreplace({L: eta}), "the step is in range")
    half = proof.bound(_progress(EUCLIDEAN), ">=", _square / (2 * eta), "the remainder is at most half", short)
    factor = root / eta + 1 / (root * eta)
    proof.say(
        "By optimality of the projection, "
        "$m \\le (\\sqrt2/\\eta + L\\sqrt{|\\mathcal{A}_i|}/2)\\lVert\\delta_i\\rVert$, "
        "and $2 \\le |\\mathcal{A}_i| \\le A_\\Sigma$ for a player who has a choice."
    )
    moved = proof.argue(_square, ">=", (_m / factor) ** 2, "square that bound", short)
    share = proof.scalars().tidy((_m / factor) ** 2 / (2 * eta) / _m**2)
    return share, proof.bound(_square / (2 * eta), ">=", share * _m**2, "substitute", moved, half)


def _kl_progress(proof: Proof) -> tuple[Term, Step]:
    eta = KL.eta
    short = proof.assume(L, "<=", LARGEST_STEP[KL].xreplace({L: eta}), "the step is in range")
    dropped = proof.bound(_progress(KL), ">=", _old_new / eta, "drop a term that is not negative", short)
    proof.say(
        "With $x = \\eta m \\le 1$, the divergence $\\log \\mathbb{E}\\,e^{\\eta\\bar{A}_i}$ is at least "
        "$c\\log(e^x - x)$."
    )
    least = c * (eta * _m) ** 2 * Fraction(1, 2)
    moved = proof.argue(_old_new, ">=", least, "expand the logarithm", short)
    share = proof.scalars().tidy(least / eta / _m**2)
    return share, proof.bound(_old_new / eta, ">=", share * _m**2, "substitute", moved, dropped)


def regret() -> Derivation:
    """From the progress of a step to the largest advantage, and from there to the mean gap."""
    proof = Proof("Mirror descent: Nash regret", positive=(*_POSITIVE, *(method.regret for method in METHODS)))
    proof.say(
        "The progress $G$ at a state is at least a multiple of $m^2$, and over all steps it adds up to at most @. A "
        "squared gap is at most $\\sum_s D(s)\\,m(s)^2/(1-\\gamma)^2$, where $D(s)$ is the largest visitation of $s$ "
        "and $\\sum_s D(s)$ is @. The constants are ours.",
        L, kappa_tilde,
    )  # fmt: skip
    for method, progress in ((EUCLIDEAN, _euclidean_progress), (KL, _kl_progress)):
        proof.heading(f"The {method.title} bound")
        share, shown = progress(proof)
        total = proof.scalars().tidy(kappa_tilde * L / (share * (1 - gamma) ** 2))
        summed = proof.argue(T * method.regret**2, "<=", total, "Cauchy–Schwarz over the steps", shown)
        solved = proof.scalars().solve(summed.statement.left, total, method.regret)
        proof.define(method.bound, solved, "solve for the regret", equals=FORMULAS[method.bound])
    proof.say("No gap exceeds @, so a bound at or above it is vacuous.", L)
    return proof.derivation()
