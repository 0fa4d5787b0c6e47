"""The one-step improvement of mirror descent and its regret bound, checked against the formulas of `check`."""

from fractions import Fraction

import sympy

from lemmalab.theory.arguments.builder import Argument, by, show, that
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.source import BARAKAT_TALK, Source
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, FORMULAS, KL, LARGEST_STEP, METHODS, Method, T, c
from lemmalab.theory.families.markov_games.game import A_sum, L, gamma, kappa_tilde

_square = Symbol("squared move", r"D_2", "squared change of policy at a state, summed over the players")
_new_old = Symbol("KL new old", r"D_{+}", "KL of the new policies from the old, summed over the players")
_old_new = Symbol("KL old new", r"D_{-}", "KL of the old policies from the new, summed over the players")
_m = Symbol("largest advantage", "m", "largest averaged advantage at a state")
_G = {
    KL: Symbol("G KL", r"G_{\mathrm{KL}}", "progress of a KL step at a state"),
    EUCLIDEAN: Symbol("G E", r"G_{\mathrm{E}}", "progress of a Euclidean step at a state"),
}
_old, _values, _policies = (
    Symbol(name, latex, "", (sympy.Symbol("entries", integer=True, positive=True),))
    for name, latex in (("old policy", r"\pi"), ("averaged values", r"\bar{Q}"), ("policies", r"\mathcal{P}"))
)
_DIVERGENCES = {KL: (_new_old, _old_new), EUCLIDEAN: (_square, _square)}
_POSITIVE = (L, A_sum, c, T, kappa_tilde, 1 - gamma, _m, _square, _new_old, _old_new, KL.eta, EUCLIDEAN.eta)


def _progress(method: Method) -> Term:
    """G, read from the formula that `check` evaluates."""
    at_a_state = dict(zip((method.forward, method.backward), _DIVERGENCES[method], strict=True))
    return FORMULAS[method.promise].xreplace(at_a_state).operands[0]


def _euclidean_slope(proof: Argument, slope: Symbol) -> Step:
    eta, new = EUCLIDEAN.eta, Symbol("new policy E", r"\pi^+_{\mathrm{E}}", "", _old.shape)
    target = _old + eta * _values
    named = [
        proof.define(new, Call("proj", _policies, target), "the step"),
        proof.define(_square, fn.norm(new - _old) ** 2),
        proof.define(slope, _values @ (new - _old)),
    ]
    given = [that(Call("contains", _policies, _old), "the convex set @ of all policies holds @")]
    via = [by("projection", C=_policies, x=target, y=_old)]
    return proof.deduce(slope, ">=", _square / eta, "optimality of the projection", *named, given=given, via=via)


def _kl_slope(proof: Argument, slope: Symbol) -> Step:
    new, shift = (
        Symbol("new policy KL", r"\pi^+_{\mathrm{KL}}", "", _old.shape),
        Symbol("normaliser", "z", "", _old.shape),
    )
    change = Call("entrywise_log", new) - Call("entrywise_log", _old)
    proof.say(
        "The logits move by the step times the action values, less a vector @ that normalises each policy.", shift
    )
    used = [
        proof.define(shift, KL.eta * _values - change, "the step"),
        proof.assume(shift @ (new - _old), "==", 0, "it is constant for each player, whose policies sum to 1"),
        proof.define(_new_old, new @ change),
        proof.define(_old_new, -(_old @ change)),
        proof.define(slope, _values @ (new - _old)),
    ]
    return proof.deduce(slope, "==", (_new_old + _old_new) / KL.eta, "add the two divergences", *used)


def improvement() -> Derivation:
    """Taylor's formula along the segment from the old policy to the new."""
    proof = Argument("Mirror descent: the gain of one step", positive=_POSITIVE)
    proof.say(
        "The steps are those of @; the inequalities are ours. Fix a state, let $\\delta = \\pi^+ - \\pi$, and let "
        "$f(\\tau)$ be the mean under $\\pi + \\tau\\delta$ of the potential's action value, shifted to lie in "
        "$[0, L]$. By the performance difference lemma, the potential gains the mean of $f(1) - f(0)$ under the new "
        "visitation, over $1 - \\gamma$. That is the slope $f'(0)$ plus the remainder "
        "$\\int_0^1 (1 - \\tau) f''(\\tau)\\,d\\tau$.",
        Source(BARAKAT_TALK, "Independent PMD"),
    )
    proof.say(
        "Stack the players' policies, and their averaged action values as @. Those of the potential differ from them "
        "by a constant for each player, which $\\delta$ does not see.",
        _values,
    )
    remainders = {
        EUCLIDEAN: (-(L / 2 * A_sum * _square) / 2, "half the bound on the curvature, by Cauchy–Schwarz"),
        KL: (-(L * _new_old), "the players' scores are independent, with mean 0"),
    }
    for method, slope_bound in ((EUCLIDEAN, _euclidean_slope), (KL, _kl_slope)):
        proof.heading(f"The {method.title} step")
        slope = Symbol(f"slope at 0, {method.name}", rf"s_{{{method.mark}}}", f"slope of f at 0 ({method.title})")
        rest = Symbol(f"remainder, {method.name}", rf"r_{{{method.mark}}}", f"Taylor remainder of f ({method.title})")
        known = slope_bound(proof, slope), proof.argue(rest, ">=", *remainders[method])
        both = known[0].statement.right + known[1].statement.right
        named = proof.define(_G[method], both, "add the two", equals=_progress(method))
        proof.bound(slope + rest, ">=", _G[method], "substitute", *known, named)
    proof.say("No factor of the number of players appears in the KL step.")
    return proof.derivation()


def _euclidean_progress(proof: Argument) -> tuple[Term, Step]:
    eta, root = EUCLIDEAN.eta, fn.sqrt(Number(2))
    short = proof.assume(L, "<=", LARGEST_STEP[EUCLIDEAN].xreplace({L: eta}), "the step is in range")
    half = proof.bound(_progress(EUCLIDEAN), ">=", _square / (2 * eta), "the remainder is at most half", short)
    factor = root / eta + 1 / (root * eta)
    proof.say("A player who has a choice has between 2 and @ actions.", A_sum)
    most = (root / eta + L * fn.sqrt(A_sum) / 2) * fn.sqrt(_square)
    optimal, two = proof.argue(_m, "<=", most, "optimality of the projection"), proof.assume(A_sum, ">=", 2)
    via = [show(root * fn.sqrt(A_sum), "<=", A_sum), show(L * fn.sqrt(A_sum) / 2, "<=", 1 / (root * eta))]
    via += [show(_m, "<=", factor * fn.sqrt(_square)), show(_m**2, "<=", factor**2 * _square)]
    moved = proof.deduce(_square, ">=", (_m / factor) ** 2, "square that bound", optimal, two, short, via=via)
    share = proof.scalars().tidy((_m / factor) ** 2 / (2 * eta) / _m**2)
    return share, proof.bound(_square / (2 * eta), ">=", share * _m**2, "substitute", moved, half)


def _kl_progress(proof: Argument) -> tuple[Term, Step]:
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
    proof = Argument("Mirror descent: Nash regret", positive=(*_POSITIVE, *(method.regret for method in METHODS)))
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
