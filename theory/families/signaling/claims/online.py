"""Signaling to a receiver whose type changes from round to round: the two algorithms' constants and regret bounds."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import InExpectation, at_most, up_to
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.signaling.claims.shared import ONLINE, signaling_claim
from lemmalab.theory.families.signaling.gaussian import reacts

N = Symbol("rounds", "N", "number of rounds")
rank = Symbol("rank", "p", "rank of Sigma")
G = Symbol("G", "G", "the largest Frobenius norm of a type's whitened weight")
d = Symbol("d", "d", "dimension of the set of rules")
eta = Symbol("eta", r"\eta", "step under full feedback")
delta = Symbol("delta", r"\delta", "radius of exploration under bandit feedback")
eta_bandit = Symbol("eta_bandit", r"\eta_{\mathrm{b}}", "step under bandit feedback")
bound = Symbol("regret_bound", r"\bar{R}", "bound on the regret under full feedback")
bandit_bound = Symbol(
    "bandit_regret_bound", r"\bar{R}_{\mathrm{b}}", "bound on the expected regret under bandit feedback"
)

best_fixed = Symbol("best_fixed_cost", r"J^\star", "total cost of the best fixed rule")
regret = Symbol("regret", "R", "regret of the run under full feedback")
bandit_regret = Symbol("bandit_regret", r"R_{\mathrm{b}}", "regret of runs under bandit feedback")

FORMULAS: dict[Symbol, Term] = {
    d: rank * (rank + 1) / 2,
    eta: fn.sqrt(rank / N) / (2 * G),
    bound: G * fn.sqrt(rank * N) / 2,
    delta: fn.sqrt(d * fn.sqrt(rank) / 2) / N ** Fraction(1, 4),
    eta_bandit: delta / (2 * d * G * fn.sqrt(N)),
    bandit_bound: G * fn.sqrt(2 * d) * (rank * N) ** Fraction(3, 4),
}
_FIXED = "regret is against the best fixed rule; the algorithm and the constant are ours"

FULL = signaling_claim(
    "sit.online-full-regret",
    "regret under full feedback",
    "Projected gradient descent on the whitened covariance has regret at most G sqrt(p N) / 2.",
    up_to(regret, bound, "regret"),
    Twin("the bound is a tenth", at_most(regret, bound / 10, "regret")),
    hypotheses=given(reacts),
    source=ONLINE,
    reading=(_FIXED,),
)

BANDIT = signaling_claim(
    "sit.online-bandit-regret",
    "regret under bandit feedback",
    "With a one-point estimate of the gradient, the expected regret is at most G sqrt(2 d) (p N)^(3/4).",
    InExpectation(at_most(bandit_regret, bandit_bound, "mean regret")),
    Twin("the bound is a tenth", InExpectation(at_most(bandit_regret, bandit_bound / 10, "mean regret"))),
    # delta <= 1/2, in a form that is decided exactly.
    hypotheses=(*given(reacts), Hypothesis("delta <= 1/2", at_most(4 * d**2 * rank, N, "4 d^2 p <= N"))),
    source=ONLINE,
    reading=(_FIXED, "the sender sees its expected cost in each round, and the types are fixed beforehand"),
)
