"""Computing the equilibrium of a static quadratic game: best responses, extremum seeking and agreement."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import Conclusion, ForEach, all_of, at_most, up_to
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.lq_games.claims.shared import observed, ours, solvable
from lemmalab.theory.families.lq_games.model import i

SCHEMES = ("synchronous", "sequential", "relaxed", "random")
rates = {
    "synchronous": Symbol("rate_synchronous", r"\rho_{\mathrm{syn}}", "rate when all respond at once"),
    "sequential": Symbol("rate_sequential", r"\rho_{\mathrm{seq}}", "rate of a sweep in file order"),
    "relaxed": Symbol("rate_relaxed", r"\rho_{\mathrm{rel}}", "rate with the case's relaxation and memory"),
    "random": Symbol(
        "rate_random", r"\rho_{\mathrm{ran}}", "factor on the mean square error when a random player moves"
    ),
}
run_rates = {scheme: observed(f"run_{scheme}", "the rate of a run") for scheme in SCHEMES}
modulus = Symbol("asynchronous_modulus", r"\bar\rho", "spectral radius of the entrywise size of the response map")
seeking_residual = Symbol("seeking_residual", "r_{#1}", "first-order error that extremum seeking leaves", indices=[i])

contracts = observed("contracts", "the asynchronous modulus is below 1")
worst_epoch = observed("worst_epoch", "the greatest factor per window and delay that a run has shown")
seekable = observed("seekable", "actions are scalar, and every eigenvalue of G has a positive real part")
orbit_ratio = observed("orbit_ratio", "observed over predicted residual, at the least step", indices=[i])
exponent_ratio = observed("exponent_ratio", "observed over predicted exponent of convergence, at the least step")
announcements = observed("announcements", "announcements until both agents hold the pooled estimate")
signals = observed("signals", "the lengths of the two observations, added")


def _near(run: Term, rate: Term, label: str) -> Conclusion:
    return at_most(fn.absolute(run - rate), Fraction(3, 100) * rate + Fraction(1, 1000), label)


RATES = ours(
    "nash.iteration-rate", "theorem", "best responses converge at the predicted rates",
    "Runs of synchronous, sequential, relaxed and random best responses have the rates that `solve` reports.",
    (solvable,), all_of(*(_near(run_rates[each], rates[each], f"{each}: distance of the rates") for each in SCHEMES)),
    ("a sweep has the synchronous rate", _near(run_rates["sequential"], rates["synchronous"], "distance of the rates")),
    "a rate is fitted to the logarithm of a renormalized error over a long run, and may be off by 3% and 0.001",
)  # fmt: skip

ASYNCHRONOUS = ours(
    "nash.asynchronous-bound", "theorem", "stale responses in any order converge",
    "If everyone moves in any p steps, on data at most d steps old, the error in the Perron norm of abs M is at most "
    "asynchronous_modulus^floor(t / (p + d)) times the first.",
    (solvable, contracts), at_most(worst_epoch, modulus + Fraction(1, 10**5), "factor per p + d steps"),
    ("the modulus is cubed", at_most(worst_epoch, modulus**3, "factor per p + d steps")),
    "schedules are random or the slowest; as abs M may be reducible, the norm is that of a modulus larger by 1e-6",
)  # fmt: skip

NEVER_SLOWER = ours(
    "nash.sequential-never-slower", "false in general", "taking turns is never slower",
    "rate_sequential is at most rate_synchronous.",
    (solvable,), up_to(rates["sequential"], rates["synchronous"], "sequential against synchronous rate"),
    ("it is never faster", up_to(rates["synchronous"], rates["sequential"], "synchronous against sequential rate")),
)  # fmt: skip

SEEKING = ours(
    "nash.seeking-residual", "theorem", "extremum seeking leaves the predicted residual",
    "As the step goes to 0, each estimate's largest error on the limit orbit over seeking_residual tends to 1, and "
    "so does the exponent of convergence over that of I - step G.",
    (solvable, seekable),
    all_of(
        ForEach(i, at_most(fn.absolute(orbit_ratio - 1), Fraction(1, 100), "distance of the residuals' ratio from 1")),
        at_most(fn.absolute(exponent_ratio - 1), Fraction(1, 20), "distance of the exponents' ratio from 1"),
    ),
    ("the residual is twice that", ForEach(i, at_most(fn.absolute(orbit_ratio - 2), Fraction(1, 100), "distance"))),
    "the step is quartered until the orbit over the step settles; without [seeking], the dithers are ours",
)  # fmt: skip

AGREEMENT = ours(
    "nash.gaussian-agreement", "theorem", "two agents agree on the pooled estimate",
    "Two agents who see y1 and y2, jointly Gaussian with x, and take turns to announce their estimates of x, both "
    "hold E[x | y1, y2] after at most dim y1 + dim y2 + 1 announcements.",
    (), at_most(announcements, signals + 1, "announcements"),
    ("one announcement is enough", at_most(announcements, 1, "announcements")),
    "without [agreement], the covariance is one of ours, made from the game's G and g",
)  # fmt: skip

CLAIMS = (RATES, ASYNCHRONOUS, NEVER_SLOWER, SEEKING, AGREEMENT)
