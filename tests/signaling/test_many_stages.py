"""Long Gaussian games, which the method for chains solves and batches of doubles check."""

from fractions import Fraction

import numpy as np
import pytest
from flint import ctx, fmpq
from persuasion import usual_problem

import lemmalab
from lemmalab.verify.families.signaling.gaussian import program
from lemmalab.verify.kernel import batches, order
from lemmalab.verify.kernel.conic import Cone, Congruence, Constraint, Program, Proposal, verified
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.numerics.programs import enclosing


def keys(p=4, horizon=42, radius=0.9, **others):
    rng = np.random.default_rng(0)
    A, (QS, QR) = rng.normal(size=(p, p)), rng.normal(size=(2, 2, p))
    source = {"Sigma": np.eye(p), "A": radius * A / np.abs(np.linalg.eigvals(A)).max(), "W": np.eye(p)}
    return {**source, "horizon": horizon, "QS": QS, "RS": np.eye(2), "QR": QR, "RR": np.eye(2), **others}


def least(model="gaussian-signaling", **given):
    solved = lemmalab.solve(lemmalab.case(model, **given))
    name = "sender_cost" if model != "multi-sender-signaling" else "deviation_gain"
    return solved[name], solved


def independent_modes(modes, horizon=42, noise=1, unit=1):
    """A diagonal game and its exact value. Each mode is a linear program with multipliers z = max(0, v + a^2 z')."""
    data, value = (list(map(Fraction, modes)), (1, 3, 1, -1), (3, 1, 2, 1)), 0
    for a, sender, receiver in zip(*data, strict=True):
        variance, z = 1, 0
        for _ in range(horizon):
            value += (sender - receiver) ** 2 * variance - z * noise
            variance, z = a * a * variance + noise, max(0, receiver * (receiver - 2 * sender) + a * a * z)
        value -= z
    A, QS, QR = (np.diag(np.array(each, object)) for each in data)
    costs = {"QS": QS * unit, "QR": QR * unit, "RS": np.eye(4), "RR": np.eye(4)}
    return keys(horizon=horizon, A=A, W=noise * np.eye(4), **costs), value * unit**2


@pytest.fixture
def only_chains(monkeypatch):
    """No other solver may run."""
    monkeypatch.setattr(enclosing, "_Attempts", None)


@pytest.mark.usefixtures("only_chains")
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(
    "given",
    [keys(), keys(Sigma=np.diag([1, 0, 0, 0]), W=np.ones((4, 4)), horizon=46), keys(radius=1.04)],
    ids=["plain", "singular", "growing"],
)
def test_against_plain_cvxpy(given):
    value, solved = least(**given)
    assert value == pytest.approx(usual_problem(**given).solve(solver="CLARABEL"), rel=1e-5)
    assert solved.radii["sender_cost"] < 1e-8 * value


@pytest.mark.usefixtures("only_chains")
def test_units_do_not_matter():
    given, d = keys(), 2.0 ** np.array([-200, -20, 0, 30])
    changed = {"A": d[:, None] * given["A"] / d, "QS": given["QS"] / d, "QR": given["QR"] / d}
    changed |= {"Sigma": np.diag(d * d), "W": np.diag(d * d)}
    assert least(**given | changed)[0] == pytest.approx(least(**given)[0], rel=2e-8)


@pytest.mark.usefixtures("only_chains")
def test_a_source_with_no_noise():
    """Its covariances are singular to hundreds of digits, and the stages past the 25th cost next to nothing."""
    given = keys(radius=0.6, horizon=70, W=np.zeros((4, 4)))
    value, solved = least(**given)
    assert value == pytest.approx(usual_problem(**given | {"horizon": 25}).solve(solver="CLARABEL"), rel=1e-3)
    assert "L" in solved


@pytest.mark.usefixtures("only_chains")
def test_a_sensor_with_no_noise():
    """Its weights are balls, whose radii are far above the least variances."""
    given, rng = keys(p=5, horizon=45, W=np.zeros((5, 5))), np.random.default_rng(1)
    weights = {"QS": np.diag([3, 1, 0, 0, 2]), "QR": np.diag([0, 1, 3, 1, 1])}
    value, solved = least("lqg-signaling", **given | weights, B=rng.normal(size=(5, 2)))
    assert value < min(solved["full_information_cost"], solved["no_information_cost"])
    assert "L" in solved


@pytest.mark.usefixtures("only_chains")
@pytest.mark.parametrize("modes", [("9/10", "1/2", "-3/10", "1/10"), ("6/5", "-11/10", "3/10", "1/10")])
def test_mixed_modes_in_decimals_with_no_noise(modes):
    """No double holds these data, and the variances drift a hundred digits apart along directions that are not axes."""
    mixing = np.eye(4, dtype=object) - np.full((4, 4), Fraction(1, 2))  # it is its own inverse and transpose
    given, expected = independent_modes(modes, horizon=60, noise=0)
    mixed = {"A": mixing @ given["A"] @ mixing, "QS": given["QS"] @ mixing, "QR": given["QR"] @ mixing}
    assert least(**given | mixed)[0] == pytest.approx(float(expected), rel=2e-8)


@pytest.mark.usefixtures("only_chains")
def test_a_sensor_whose_optimum_is_fifty_digits_below_the_greedy_estimate():
    """A rule is shown only if its cost in closed loop meets the dual value."""
    rng = np.random.default_rng(1)
    QS, QR = (root @ root.T / 256 for root in np.round(16 * rng.normal(size=(2, 6, 6))))
    given = keys(p=6, horizon=100, radius=2, W=np.ones((6, 6)), QS=QS, QR=QR, B=rng.normal(size=(6, 2)))
    value, solved = least("lqg-signaling", **given)
    assert solved.radii["sender_cost"] < 1e-8 * value
    assert "L" in solved


def test_a_rule_for_a_source_that_grows_by_thirty_digits():
    case = lemmalab.case("gaussian-signaling", **keys(p=3, horizon=100, radius=1.5))
    assert lemmalab.check(case, "sit.linear-noisy-optimal")[0].verdict.word == "certified"


@pytest.mark.usefixtures("only_chains")
@pytest.mark.parametrize(
    ("growth", "unit"), [("9/10", 10**200), ("9/10", Fraction(1, 10**200)), (10**120, 1)], ids=["huge", "tiny", "steep"]
)
def test_costs_past_the_range_of_doubles(growth, unit):
    given, expected = independent_modes((growth, "1/2", "-3/4", "1/4"), unit=unit)
    found = lemmalab.check(lemmalab.case("gaussian-signaling", **given), "sit.sdp-value")[0].verdict
    assert found.word == "certified"
    assert float(Fraction(found.headline.bound) * 10**6 / expected) == pytest.approx(1, rel=1e-6)


def several_types():
    given = keys(horizon=4)
    types = [{"name": str(k), "Q": np.roll(given["QR"], k, 1), "R": np.eye(2)} for k in range(3)]
    return {key: value for key, value in given.items() if key[-1] != "R"} | {"receiver_type": types}


def several_senders():
    given = keys(horizon=4)
    senders = [{"name": str(k), "Q": given["QS"], "R": np.eye(2), "L": np.eye(4)[[k]], "N": k} for k in range(2)]
    others = {key: value for key, value in given.items() if key[-1] != "S"}
    return others | {"model": "multi-sender-signaling", "sender": senders}


@pytest.mark.parametrize("given", [several_types(), several_senders(), keys(horizon=1)], ids=["rows", "wide", "one"])
def test_against_the_other_solvers(given, monkeypatch, request):
    expected = least(**given)[0]
    monkeypatch.setattr(program, "_MOST_SMALL", 0)
    monkeypatch.setattr(enclosing, "_CHEAP", 0)
    request.getfixturevalue("only_chains")
    assert least(**given)[0] == pytest.approx(expected, rel=1e-6)


def test_batches_agree_with_exact_arithmetic():
    """Each sum is a singular matrix plus a small multiple of I, of either sign, and its terms nearly cancel."""
    rng, sums = np.random.default_rng(0), []
    for exponent in range(-80, -20):
        for sign in (1, 0, -1):
            L, root = Arrayed(rng.normal(size=(4, 3))), Arrayed(rng.normal(size=(4, 3)))
            X = order.symmetrised(Arrayed(rng.normal(size=(3, 3))))
            constant = L @ X @ L.T + root @ root.T + Matrix.identity(4) * (sign * fmpq(2) ** exponent)
            sums.append((constant, [(-1, L, X)]))
    shown = np.reshape(batches.clearly_definite(sums), (-1, 3))
    assert (shown[:, 1:].any(), shown[-15:, 0].all()) == (False, True)
    with ctx.workprec(64):
        assert list(map(batches.is_long_and_definite, sums)) == [True, False, False] * 60


@pytest.mark.parametrize("exponent", [-1100, -540, -340, 0, 500, 1023, 1100])
def test_batches_accept_no_sum_that_is_singular_at_any_scale(exponent):
    """The symmetric part of each sum has the eigenvalues 0 and 2. One triangle alone looks definite."""
    unit, one = fmpq(2) ** exponent, Matrix.identity(2)
    skew = Matrix.rational([[1, 0], [2, 1]])
    for sums in (
        [(each * unit, []) for each in (skew, skew.T)],
        [(skew + one * unit**2, [(-1, one * unit, one)])],
        [(skew * 0, [(1, one * unit, skew * (1 / unit**2))])],
    ):
        assert not any(batches.clearly_definite(sums * 8))


@pytest.mark.parametrize("miss", [Fraction(1, 10**3), Fraction(1, 10**18), Fraction(1, 10**90)])
def test_one_forged_stage_is_rejected(miss):
    """Each of 12 stages has 0 <= X <= I and the cost -trace X, so X = Z = I gives -24."""
    one, cone = Matrix.identity(2), Cone("semidefinite", 2)
    chain = Program([cone] * 12, [-one] * 12, [Constraint(cone, one, {k: Congruence(one, -1)}) for k in range(12)])

    def proved(change):
        shift = Matrix.rational([[change, 0], [0, 0]])
        point, multipliers = [one * fmpq(1, 2)] * 11 + [one + shift], [one * 2] * 11 + [one - shift]
        found = verified(chain, Proposal(point, multipliers))
        return found.lower, found.upper

    assert proved(0) == (-46, -13)
    assert proved(miss) == (None, None)


def test_solve_raises_the_precision_for_a_rule_in_extreme_units():
    """The source is x = T z for three independent modes z, and the rows of T span over a hundred digits."""
    units = np.array([Fraction(10) ** power for power in (-60, 7, 55)])
    T = units[:, None] * np.array([[1, 1, 0], [0, 1, 1], [1, 1, 1]], dtype=object)
    inverse = np.array([[0, -1, 1], [1, 1, -1], [-1, 0, 1]], dtype=object) / units
    modes = np.diag([Fraction(9, 10), Fraction(-1, 2), Fraction(3, 10)])
    source = {"A": T @ modes @ inverse, "Sigma": T @ T.T, "W": T @ T.T, "horizon": 69}
    targets = {"QS": np.diag([1, -2, 3]).astype(object) @ inverse, "QR": inverse, "RS": np.eye(3), "RR": np.eye(3)}
    solved = lemmalab.solve(lemmalab.case("gaussian-signaling", **source, **targets))
    assert len(solved["L"]) == 69
