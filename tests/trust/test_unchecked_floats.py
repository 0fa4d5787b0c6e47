"""An approximation supports a claim at most, unless a checker has made a value of it."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from games import case

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import below
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.claims.shared import ours
from lemmalab.verify.engine.instance import Quantity
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.numerics import doubling

X, HELPER = Symbol("X", "X", "", (1, 1)), Symbol("helper", "H", "", (1, 1))
ONE, TENTHS = Matrix.identity(1), Matrix.rational([[Fraction(3, 10)]])


def words(rule):
    """The verdicts on X < 1 and on X < 1/10, for an X near 3/10."""
    own = case("chain3")
    quantities = (Quantity(X, rule, id="x"), Quantity(HELPER, rounded))
    judge = Judge(replace(own, family=replace(own.family, quantities=quantities)))
    bounds = [below(fn.trace(X), bound, "X") for bound in (1, Fraction(1, 10))]
    return [judge(ours("x", "property", "", "", (), bound, ("", bound))).verdict.word for bound in bounds]


def rounded(view=None):
    return Matrix.point([[0.1 + 0.2]])


def enclosed(candidate):
    return candidate.widened((candidate - TENTHS).size)


@pytest.mark.parametrize(
    "rule",
    [
        rounded,
        lambda view: Matrix.of([[0.1 + 0.2]]),
        lambda view: Matrix.rational([[0.1 + 0.2]]),
        lambda view: ONE * rounded().trace(),
        lambda view: rounded().rational_midpoint() @ ONE,
        lambda view: rounded().widened(arb("1e-30")),
        lambda view: ONE * arb(np.linalg.norm(TENTHS.floats)),
        lambda view: ONE * scalars.exact(float(TENTHS.floats[0, 0])),
        lambda view: doubling.stein_sum(ONE * 0, TENTHS),
        lambda view: view[HELPER],
        lambda view: view.checked("step", rounded, enclosed) + rounded() * 0,
        lambda view: view.checked("step", rounded, lambda _: view[HELPER]),
    ],
)
def test_an_unchecked_approximation_counts_as_floating(rule):
    assert words(rule) == ["supported", "suspect"]


@pytest.mark.parametrize(
    "rule",
    [
        lambda view: TENTHS,
        lambda view: view.checked("step", rounded, enclosed),
        lambda view: view.checked("step", lambda: view[HELPER], enclosed),
        lambda view: Candidate.from_solver(rounded).checked_by(enclosed),
        lambda view: TENTHS * spectrum.lambda_min(Matrix.rational([[2, 1], [1, 2]])),
    ],
)
def test_a_checked_one_is_rigorous(rule):
    assert words(rule) == ["certified", "refuted"]


@pytest.mark.parametrize(
    "rule",
    [
        lambda view: Candidate.from_solver(rounded),
        lambda view: ONE * Candidate.from_solver(rounded),
        lambda view: view.checked("step", rounded, lambda candidate: candidate),
        lambda view: 0.1 + 0.2,
    ],
)
def test_a_candidate_is_no_value(rule):
    with pytest.raises(TypeError):
        words(rule)
