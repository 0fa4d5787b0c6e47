"""The regulator: why its Riccati equation gives the optimum, which root does, and two other routes to it."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import AllOf, Derived, Fact, all_of, argued, at_most, below, equal, up_to
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims.shared import identities, infinite, observed, ours, solvable
from lemmalab.theory.families.lq_games.derivations.topics import TOPICS
from lemmalab.theory.families.lq_games.model import RICCATI, P, Q, epsilon

is_stabilising = observed("is_stabilising", "the solution stabilizes, and R + B'PB is positive definite")
stabilisable = observed("stabilisable", "some gain stabilizes the system")
starts_stable = observed("starts_stable", "the first gain stabilizes the system")
stays_stable = observed("stays_stable", "every iterate stabilizes the system")
rise = observed("rise", "the most that the value rises in a step")
fall = observed("fall", "the most that the value falls in a step")
undershoot = observed("undershoot", "the most that a value lies below P")
last_gap = observed("last_gap", "relative distance of the last value from P")
roots_stabilise = observed("roots_stabilise", "every positive semidefinite solution gives a stabilizing gain")
root_radius = observed("root_radius", "spectral radius of the loop of the least such solution")
root_enclosed = observed("root_enclosed", "P encloses a root of P = the value of one step under its stationary gain")
steps_convex = observed("steps_convex", "R + B'PB is positive definite at each value, and each next gain stabilizes")
exactly_best = observed("exactly_best", "the given gain is exactly optimal")

_RESIDUAL = argued(
    equal(fn.frobenius(RICCATI - P), 0, "residual of the equation"),
    "the enclosure of P holds a fixed point of one step under the stationary gain, which by lq-one-stage is the right "
    "side of the equation",
    Fact(root_enclosed), *identities("lq-one-stage"),
)  # fmt: skip
_RISE = argued(
    up_to(rise, 0, "rise of the value in a step"),
    "by lq-policy-step, each decrease of the value is a sum of positive semidefinite terms along a stable closed loop",
    Fact(steps_convex), *identities("lq-policy-step"),
)  # fmt: skip
_UNDERSHOOT = argued(
    up_to(undershoot, 0, "fall below P"),
    "by lq-regulator, each value exceeds the enclosed root by a sum of positive semidefinite terms along a stable "
    "closed loop",
    Fact(root_enclosed), Fact(steps_convex), *identities("lq-regulator"),
)  # fmt: skip

SQUARES = ours(
    "lq.completion-of-squares", "theorem", "completing the square, and the gap of any gain",
    "If P solves the Riccati equation, then stage cost + discount x+'P x+ - x'P x = |u + K x|^2 in G = R + discount "
    "B'PB, and the value of a stable gain H exceeds P by the sum along its loop of (H - K)'G (H - K).",
    (), Derived(TOPICS["lq-regulator"]),
    ("the square has u - K x", Derived(deferred("lq_games.derivations.control", "regulator", sign=-1))),
)  # fmt: skip

STABILISING = ours(
    "lq.stabilizing-solution", "property", "the stabilizing solution exists",
    "An enclosure of P solves the Riccati equation, with R + discount B'PB positive definite and a stable closed loop.",
    (infinite,),
    AllOf((Fact(is_stabilising), _RESIDUAL), in_order=True),
    ("Q counts twice", equal(fn.frobenius(RICCATI + Q - P), 0, "residual of the equation")),
)  # fmt: skip

POLICY_ITERATION = ours(
    "lq.policy-iteration-monotone", "theorem", "policy iteration descends to P",
    "From a stabilizing gain, every iterate of policy iteration stabilizes, and its value decreases to P.",
    (infinite, solvable, starts_stable),
    all_of(
        Fact(stays_stable), _RISE, _UNDERSHOOT,
        at_most(last_gap, Fraction(1, 10**12), "relative distance of the last value from P"),
    ),
    ("the value increases", up_to(fall, 0, "fall of the value in a step")),
    "the run starts from K0, or else from a gain of ours, and each step from the last gain, slightly rounded",
)  # fmt: skip

_ACCURACY = Fraction(1, 10**5)
SDP = ours(
    "lq.sdp-agrees", "theorem", "a semidefinite program gives the same answer",
    "In lqr, P maximizes tr X subject to [[Q + A'XA - X, N + A'XB], [., R + B'XB]] >= 0. In lq-zero-sum, the least "
    "gamma^2 that meets the bounded-real inequality is gamma_star^2.",
    (infinite, solvable), at_most(shared.sdp_error, _ACCURACY, "relative distance of the program's value"),
    ("the program's value is 1% off", at_most(Fraction(1, 100) - shared.sdp_error, _ACCURACY, "relative distance")),
)  # fmt: skip

ANY_ROOT = ours(
    "lq.any-root-is-optimal", "false in general", "every semidefinite root stabilizes",
    "Every positive semidefinite solution of the Riccati equation gives a stabilizing gain.",
    (infinite, stabilisable), Fact(roots_stabilise),
    ("its loop is unstable", below(1, root_radius, "1 < spectral radius")),
)  # fmt: skip

_WITHIN_TOLERANCE = shared.within_tolerance(epsilon, "loss of the given gain", shared.better_gain, exactly_best)

GIVEN = ours(
    "lq.given-gain", "property", "your gain is optimal within the tolerance",
    "The gain K of the case stabilizes, and from no unit state does it cost more than `tolerance` above the optimum.",
    (shared.offered,),
    AllOf((Fact(shared.offer_stabilises), _WITHIN_TOLERANCE), in_order=True),
    ("it beats the optimum", below(epsilon, -shared.tolerance, "loss of the given gain")),
)  # fmt: skip

CLAIMS = (SQUARES, STABILISING, POLICY_ITERATION, SDP, ANY_ROOT, GIVEN)
