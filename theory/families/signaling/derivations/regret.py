"""The steps and the regret bounds of online signaling, from the inequality of projected gradient descent."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.signaling.claims import online
from lemmalab.theory.families.signaling.claims.online import FORMULAS, G, N, d, delta, eta, eta_bandit, rank
from lemmalab.theory.families.signaling.claims.shared import ONLINE
from lemmalab.theory.proof.builder import Proof

_POSITIVE = (G, N, d, delta, eta, eta_bandit, rank)
_DESCENT = "regret of projected gradient descent"
mean_regret = Symbol("mean regret", r"\mathbb{E} R_{\mathrm{b}}", "expected regret under bandit feedback")


def regret() -> Derivation:
    """Each step size and exploration radius is chosen to minimise its regret bound."""
    proof = Proof("Online signaling: the regret bounds", positive=_POSITIVE, formulas=FORMULAS)
    scalars = proof.scalars()
    proof.unknown(eta, eta_bandit, delta)

    def descent(step: Symbol, slope: Term) -> Term:
        return scalars.tidy(rank / 4 / (2 * step)) + scalars.tidy(step * slope**2 * N / 2)

    def best(bound: Term, parameter: Symbol) -> Term:
        return scalars.solve(scalars.slope(bound, parameter), Number(0), parameter)

    def at(bound: Term, parameter: Symbol) -> Term:
        return scalars.tidy(bound.xreplace({parameter: best(bound, parameter)}))

    proof.heading("Full feedback")
    proof.say(
        r"In @, a rule is a matrix $T$ between zero and the identity, and a round costs a constant plus "
        r"$\operatorname{tr} C_t T$, where the Frobenius norm of $C_t$ is at most @. "
        r"Every rule is within @ of the first, $I/2$.",
        ONLINE, G, fn.sqrt(rank) / 2,
    )  # fmt: skip
    full = descent(eta, G)
    proof.cite(online.regret, "<=", full, _DESCENT)
    proof.confirm(eta, best(full, eta), "minimise the bound")
    proof.confirm(online.bound, at(full, eta), "substitute")

    proof.heading("Bandit feedback")
    slope, shrinking = d * G * fn.sqrt(rank) / delta, delta * G * fn.sqrt(rank) * N
    proof.say(
        "One evaluation at distance @ along a random direction in @ dimensions gives an unbiased estimate of the "
        "gradient, of norm at most @. Shrinking the set of rules, so that this point stays feasible, costs at most @ "
        "in all.",
        delta, d, slope, shrinking,
    )  # fmt: skip
    bandit = descent(eta_bandit, slope) + shrinking
    proof.cite(mean_regret, "<=", bandit, _DESCENT)
    proof.confirm(eta_bandit, best(bandit, eta_bandit), "minimise the bound")
    tuned = at(bandit, eta_bandit)
    proof.confirm(delta, best(tuned, delta), "likewise")
    proof.confirm(online.bandit_bound, at(tuned, delta), "substitute")
    proof.say("The shrunken set is not empty only if @ is at most @.", delta, Number(Fraction(1, 2)))
    return proof.derivation()
