"""The zero-sum game, H-infinity control and risk-sensitive control, and policy gradient on them."""

from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import AllOf, Derived, Fact, at_most, below, up_to
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.families.lq_games.claims import regulator
from lemmalab.theory.families.lq_games.claims.shared import observed, ours, solvable
from lemmalab.theory.families.lq_games.derivations.topics import TOPICS
from lemmalab.theory.families.lq_games.model import D, P, gamma, risk_cost

admissible = observed("admissible", "gamma is above the breakdown level")
positive_root = observed("positive_root", "the Riccati equation has a positive semidefinite stabilizing root")
root_pull = observed("root_pull", "greatest eigenvalue of D'PD at that root")
loop_norm = observed("loop_norm", "H-infinity norm of the closed loop")
entropy = observed("entropy", "the mean over the unit circle of -gamma^2 log det(I - T*T / gamma^2)")
robust_start = observed("robust_start", "the first gain is stable, with a norm below gamma")
small_step = observed("small_step", "the step is at most 1 / (2 |G|) at the first gain")
step = observed("step")
first_value = observed("first_value", "value of the first gain", shape=P.shape, symmetric=True)
natural_robust = observed("natural_robust", "every natural-gradient iterate is stable, with a norm below gamma")
newton_robust = observed("newton_robust", "every Gauss-Newton iterate is stable, with a norm below gamma")
residuals = observed("residuals", "sum of the squared residuals of the natural-gradient iterates")
plain_stable = observed("plain_stable", "every plain-gradient iterate is stable")
plain_norm = observed("plain_norm", "the greatest norm of a plain-gradient iterate")
plain_run = observed("plain_run", "the run")
start_settled = observed("start_settled", "the run is the one that the claim is about")

_RUN = "the run starts from gradient.K0, or else from a gain of ours near the edge of the robust set"
_PLAIN_NORM = replace(below(plain_norm, gamma, "norm of an iterate"), witness=plain_run)
_BUDGET = fn.trace(first_value - P) / (2 * step)

SADDLE = ours(
    "lq.saddle-identity", "theorem", "the saddle point, by two squares",
    "If P solves the game's Riccati equation, then stage cost + x+'P x+ - x'P x = |u + K x|^2 in G, less "
    "|w - V^-1 D'P (A x + B u)|^2 in V = gamma^2 I - D'PD.",
    (), Derived(TOPICS["lq-saddle"]),
    ("the second square is added", Derived(deferred("lq_games.derivations.control", "saddle", sign=-1))),
)  # fmt: skip

HINF = ours(
    "lq.hinf-bound", "theorem", "the game's gain attenuates below gamma",
    "If gamma > gamma_star, the loop of K from w to (Q^1/2 x, R^1/2 u) has an H-infinity norm below gamma.",
    (admissible,), below(loop_norm, gamma, "norm of the loop"),
    ("the norm is below gamma / 2", below(loop_norm, gamma / 2, "norm of the loop")),
)  # fmt: skip

RISK = ours(
    "lq.risk-equivalence", "theorem", "the risk-sensitive cost is the loop's entropy",
    "risk_cost = -gamma^2 log det(I - D'PD / gamma^2) is -gamma^2 times the mean over the unit circle of "
    "log det(I - T*T / gamma^2), for the loop T of the gain K.",
    (admissible,),
    up_to(fn.absolute(entropy - risk_cost), Fraction(1, 10**7) * risk_cost, "distance of the two costs"),
    ("the cost is risk-neutral", at_most(fn.absolute(entropy - fn.trace(D.T @ P @ D)), risk_cost / 10**7, "distance")),
)  # fmt: skip

ROOT = ours(
    "lq.root-implies-value", "false in general", "a positive stabilizing root gives a value",
    "If the game's Riccati equation has a positive semidefinite stabilizing root, then the game has a finite value.",
    (positive_root,),
    AllOf((below(root_pull, gamma**2, "D'PD against gamma^2"), Fact(admissible)), in_order=True),
    ("the maximizer's problem is convex", below(gamma**2, root_pull, "gamma^2 against D'PD")),
)  # fmt: skip

REGULARISATION = ours(
    "lq.implicit-regularization", "theorem", "natural and Gauss-Newton steps stay robust",
    "From a stable gain with a norm below gamma, natural-gradient steps of eta <= 1 / (2 |G|) and Gauss-Newton steps "
    "of 1/2 keep both properties, and the natural iterates have sum |E|^2 <= tr(P_0 - P) / (2 eta).",
    (solvable, robust_start, small_step),
    AllOf((Fact(natural_robust), Fact(newton_robust), up_to(residuals, _BUDGET, "sum of |E|^2")), in_order=True),
    ("the bound is a hundredth", up_to(residuals, _BUDGET / 100, "sum of |E|^2")),
    _RUN, "it has gradient.steps steps",
)  # fmt: skip

PLAIN = ours(
    "lq.plain-gradient-stays-robust", "false in general", "plain gradient steps stay robust",
    "From a stable gain with a norm below gamma, plain gradient steps of eta <= 1 / (2 |G|) keep both properties.",
    (solvable, robust_start, small_step),
    AllOf((Fact(plain_stable), _PLAIN_NORM, Fact(start_settled)), in_order=True),
    ("the norms stay below gamma / 2", below(plain_norm, gamma / 2, "norm of an iterate")),
    _RUN, "it has gradient.steps steps",
)  # fmt: skip

CLAIMS = (SADDLE, HINF, RISK, regulator.SDP, ROOT, REGULARISATION, PLAIN)
