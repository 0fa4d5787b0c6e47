"""`lemmalab.enclose` on problems that rounding of the data would decide, and on near misses of those."""

import math
from decimal import Decimal
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize

import lemmalab

# How close a value must be: that of linprog, and what the data are worth.
CLOSE = {np.float64: 1e-9, np.float32: 2e-6}
FLOATS = pytest.mark.parametrize("kind", CLOSE)
WRITTEN = pytest.mark.parametrize("written", ["equations", "pairs", "forced"])


def has_value(problem, value, close=1e-12, kind=np.float64):
    found = lemmalab.enclose(problem, rounding="coarse" if kind is np.float32 else "double")
    assert found.verdict.word == "certified", found
    assert [float(found.lower), float(found.upper)] == pytest.approx([value, value], rel=close, abs=1e-30), found
    return found


def was_changed(found):
    said = "up to rounding" in found.verdict.reason, any("treated as dependent" in line for line in found.scope)
    assert said[0] == said[1]
    return said[0]


def equal(written, left, right):
    """With "forced", the other constraints of the problem leave no room in the inequality."""
    return {"equations": [left == right], "pairs": [left <= right, left >= right], "forced": [left <= right]}[written]


def laws(rng, *shape, kind=np.float64):
    table = rng.random(shape).astype(kind)
    return table / table.sum(axis=-1, keepdims=True)


def transport(cost, supply, demand, written="equations"):
    X = cp.Variable(cost.shape, nonneg=True)
    constraints = [*equal(written, cp.sum(X, axis=1), supply), *equal(written, -cp.sum(X, axis=0), -demand)]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(cost, X))), constraints)


def transport_by_linprog(cost, supply, demand):
    m, n = cost.shape
    sums = np.vstack([np.kron(np.eye(m), np.ones(n)), np.kron(np.ones(m), np.eye(n))])
    return scipy.optimize.linprog(cost.ravel(), A_eq=sums[:-1], b_eq=np.concatenate([supply, demand[:-1]])).fun


def stationary(P):
    law = scipy.linalg.null_space(P.T.astype(float) - np.eye(len(P)), rcond=1e-6)[:, 0]
    return law / law.sum()


@WRITTEN
def test_two_masses(written):
    found = has_value(transport(1 - np.eye(2), np.array([0.1, 0.9]), np.array([0.5, 0.5]), written), 0.4)
    if written != "forced":  # where a surplus of 3e-17 does no harm
        assert found.lower <= Fraction(2, 5) <= found.upper
        assert was_changed(found)
        assert found.scope[-1] in repr(found)


@FLOATS
@WRITTEN
@pytest.mark.parametrize("seed", range(20))
def test_random_transport(seed, written, kind):
    rng, (m, n) = np.random.default_rng(seed), (2 + seed % 4, 3 + seed % 5)
    data = rng.random((m, n)), laws(rng, m, kind=kind), laws(rng, n, kind=kind)
    has_value(transport(*data, written), transport_by_linprog(*data), CLOSE[kind], kind)


@pytest.mark.parametrize("written", ["equations", "forced"])
def test_degenerate_transport_too_large_for_pivoting(written):
    places = np.arange(30) / 30, np.arange(28) / 28
    data = abs(places[0][:, None] - places[1]), np.full(30, 1 / 30), np.full(28, 1 / 28)
    has_value(transport(*data, written), transport_by_linprog(*data), 1e-9)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e9])
@WRITTEN
def test_flows(written, scale):
    rng, arcs = np.random.default_rng(1), [(i, j) for i in range(6) for j in range(6) if i != j]
    N = np.array([[(node == i) - (node == j) for i, j in arcs] for node in range(6)])
    supply, cost, flow = rng.normal(size=6), rng.random(len(arcs)), cp.Variable(len(arcs), nonneg=True)
    supply -= supply.mean()
    value = scipy.optimize.linprog(cost, A_eq=N, b_eq=supply).fun * scale
    has_value(cp.Problem(cp.Minimize(cost @ flow), equal(written, N @ flow, supply * scale)), value, 1e-9)
    endless = lemmalab.enclose(cp.Problem(cp.Maximize(cost @ flow), equal(written, N @ flow, supply * scale)))
    assert (endless.verdict.word, endless.lower) == ("certified", math.inf)


@FLOATS
@WRITTEN
@pytest.mark.parametrize("seed", range(4))
def test_stationary_distributions(seed, written, kind):
    rng, n = np.random.default_rng(seed), 3 + 4 * seed
    P, reward, x = laws(rng, n, n, kind=kind), rng.random(n), cp.Variable(n, nonneg=bool(seed % 2))
    balance, value = equal(written, P.T @ x, x), stationary(P) @ reward
    has_value(cp.Problem(cp.Maximize(reward @ x), [*balance, cp.sum(x) == 1]), value, CLOSE[kind], kind)
    # Here 0 is feasible in any case, and as read it may be the only point.
    has_value(cp.Problem(cp.Maximize(reward @ x), [*balance, cp.sum(x) <= 1]), value, CLOSE[kind], kind)


@pytest.mark.parametrize("leak", [1e-2, 1e-5])
def test_a_generator_that_was_formed_in_floats(leak):
    moves, x = laws(np.random.default_rng(0), 4, 4), cp.Variable(4, nonneg=True)
    P = (1 - leak) * np.eye(4) + leak * moves
    has_value(cp.Problem(cp.Minimize(x[0]), [(P.T - np.eye(4)) @ x == 0, cp.sum(x) == 1]), stationary(moves)[0], 1e-8)


@FLOATS
@WRITTEN
@pytest.mark.parametrize("seed", range(3))
def test_occupation_measures_and_their_dual(seed, written, kind):
    """As read, the last equation of balance cuts the set of measures, and the value is far too low."""
    rng, n = np.random.default_rng(seed), 3 + 2 * seed
    P, reward, bias = laws(rng, 3, n, n, kind=kind), rng.random((3, n)), np.zeros(n)
    for _ in range(200):
        backed_up = (reward + P @ bias).max(axis=0)
        gain, bias = backed_up[0], backed_up - backed_up[0]
    x = cp.Variable((3, n), nonneg=True)
    balance = equal(written, sum(P[a].T @ x[a] for a in range(3)), cp.sum(x, axis=0))
    has_value(
        cp.Problem(cp.Maximize(cp.sum(cp.multiply(reward, x))), [*balance, cp.sum(x) == 1]), gain, CLOSE[kind], kind
    )
    g, h = cp.Variable(), cp.Variable(n, nonneg=written == "forced")
    has_value(cp.Problem(cp.Minimize(g), [g + h >= reward[a] + P[a] @ h for a in range(3)]), gain, CLOSE[kind], kind)


def test_the_average_reward_of_two_states():
    T, h, g = np.array([[0.9, 0.1], [0.3, 0.7]]), cp.Variable(2), cp.Variable()
    found = has_value(cp.Problem(cp.Minimize(g), [g + h >= np.array([1, 0]) + T @ h]), 0.75)
    assert found.lower <= Fraction(3, 4) <= found.upper
    assert was_changed(found)
    has_value(cp.Problem(cp.Minimize(g), [g + h >= np.array([0.1, -0.3]) + T @ h]), 0)


def small_problems():
    x, y, v = cp.Variable(), cp.Variable(), cp.Variable(3, nonneg=True)
    yield x, [x >= 0.1 + 0.2, x <= 0.3], 0.3
    yield x, [x >= 0, x <= -1e-17], 0
    yield -x, [x >= 0, x <= 0.3 - 0.1 - 0.2], 0
    yield x + y, [x >= 0, x <= -1e-17, y >= 2], 2
    yield v[0], [v == np.array([0.25, 0.75, -1e-17])], 0.25
    yield np.array([1, 2, -1e-17]) @ v, [v[0] >= 1], 1
    yield (0.3 - 0.1 - 0.2) * x + y, [x >= 0, y >= 1], 1
    yield v[0], [np.array([1, 1e-17, 0]) @ v >= 1], 1
    yield x + y, [0.1 * x + 0.3 * y == 0.4, x + 3 * y == 4, x >= 0, y >= 0], 4 / 3
    yield -x - y, [0.1 * x + 0.3 * y == 0.1 + 0.3, x + 3 * y == 4, x >= 0, y >= 0.5], -3
    yield 0.1 * x + 0.3 * y, [x + 3 * y >= 1], 0.1
    yield x, [x == Fraction(1, 3), 3 * x == 1], 1 / 3
    yield x, [x / 3 == 1, x * (1 / 3) == 1], 3
    yield x, [x == Decimal("0.1"), 10 * x == 1], 0.1
    yield x, [x == np.longdouble(1) / 3, 3 * x >= 1], 1 / 3
    yield x, [x == 10**20 + 1, y == 10**20, x - y == 1], 1e20
    yield x, [v == np.array([1000.1, 1000.2, 1000.4]) - 1000, x == 1, cp.sum(v) == 0.7], 1
    levels = np.array([1000.1, 1000.2, 1000.5])
    yield x, [v - 1 == levels - levels.mean(), x == 1, cp.sum(v) == 3], 1
    yield x, [v == np.array([100.3, 100.4, 100.7]) - 100.1, x == cp.sum(v), x == 1.1], 1.1


@pytest.mark.parametrize(("objective", "constraints", "value"), list(small_problems()))
def test_small_problems(objective, constraints, value):
    found = has_value(cp.Problem(cp.Minimize(objective), constraints), value)
    assert was_changed(found)


def test_a_probability_just_below_zero():
    cost, demand = np.arange(6).reshape(3, 2) ** 2, np.array([0.5, 0.5])
    value = transport_by_linprog(cost, np.array([0.25, 0.75, 0]), demand)
    has_value(transport(cost, np.array([0.25, 0.75, -1e-17]), demand), value, 1e-9)


@FLOATS
def test_dependent_equations_in_semidefinite_programs(kind):
    X, p = cp.Variable((3, 3), PSD=True), np.array([0.1, 0.2, 0.7], dtype=kind)
    value = np.sqrt([0.1, 0.2, 0.7]).sum() ** 2  # at the matrix of rank one
    for total in (cp.trace(X) == 1, cp.trace(X) >= 1, cp.trace(X) <= 1):
        has_value(cp.Problem(cp.Maximize(cp.sum(X)), [cp.diag(X) == p, total]), value, 2e-6, kind)
    # Only a + 3 b counts.
    a, b, C = cp.Variable(), cp.Variable(), np.array([[2, 1], [1, 2]])
    tenth, three_tenths = kind(0.1), kind(0.3)
    problem = cp.Problem(cp.Minimize(a + 3 * b), [(tenth * a + three_tenths * b) * np.eye(2) >> C])
    assert was_changed(has_value(problem, 30, 2e-6, kind))


def test_a_singular_covariance_that_rounding_made_indefinite():
    Sigma, S = np.outer([0.1, 0.7], [0.1, 0.7]), cp.Variable((2, 2), PSD=True)
    Sigma[1, 1] = Sigma[1, 1] - 4e-16
    assert Fraction(Sigma[0, 0]) * Fraction(Sigma[1, 1]) < Fraction(Sigma[0, 1]) ** 2
    assert was_changed(has_value(cp.Problem(cp.Maximize(cp.trace(S)), [Sigma >> S]), 0.5, 2e-6))


def really_without_a_value():
    x, y, rng = cp.Variable(), cp.Variable(), np.random.default_rng(0)
    for margin in (1e-3, 1e-12, 2.0**-20, 2.0**-30):
        yield cp.Problem(cp.Minimize(x), [x >= 1 + margin, x <= 1]), "infeasible"
        yield cp.Problem(cp.Minimize((1 + margin) * x - y), [x >= y]), "unbounded"
    yield cp.Problem(cp.Minimize(x), [x >= 2e-20, x <= 1e-20]), "infeasible"
    yield cp.Problem(cp.Minimize(x), [x >= 10**15 + 1, x <= 10**15]), "infeasible"
    yield transport(np.eye(2), np.array([10**9, 3 * 10**9]), np.array([10**9 + 1, 3 * 10**9])), "infeasible"
    yield cp.Problem(cp.Minimize(x), [x >= 0, x <= -1e-12, y <= 1e20]), "infeasible"
    yield cp.Problem(cp.Minimize(x), [0.1 * x + 0.3 * y >= 1, 0.1 * x + 0.3 * y <= 0.9]), "infeasible"
    yield cp.Problem(cp.Minimize(1e-20 * x), [x <= 0.1]), "unbounded"
    for written in ("equations", "forced"):
        for margin, kind in ((1e-11, np.float64), (1e-4, np.float32)):
            supply, demand = laws(rng, 9, kind=kind), laws(rng, 8, kind=kind) * kind(1 + margin)
            yield transport(rng.random((9, 8)), supply, demand, written), "infeasible"
        P, p = laws(rng, 8, 8), cp.Variable(8, nonneg=True)
        above = p[0] >= stationary(P)[0] + 1e-9
        yield cp.Problem(cp.Minimize(0), [*equal(written, P.T @ p, p), cp.sum(p) == 1, above]), "infeasible"
    g, h = cp.Variable(), cp.Variable(8)
    yield cp.Problem(cp.Minimize(g), [g + h >= rng.random(8) + (1 - 1e-9) * P @ h]), "unbounded"


@pytest.mark.parametrize(("problem", "state"), list(really_without_a_value()))
def test_a_margin_above_rounding_is_certified(problem, state):
    found = lemmalab.enclose(problem)
    assert (found.verdict.word, found.verdict.reason) == ("certified", f"the problem is {state}")


def test_nearly_dependent_equations_are_not_dependent():
    x, slope = cp.Variable(2, nonneg=True), 1 + 2.0**-30
    found = has_value(cp.Problem(cp.Maximize(x[1]), [x[0] + x[1] == 1, x[0] + slope * x[1] == 1 + 2.0**-32]), 0.25)
    assert not was_changed(found)


def test_tiny_data_may_be_the_value():
    x = cp.Variable(2)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(x[0]), [x >= np.array([1e-20, 0.7])]))
    assert (found.verdict.word, found.lower, found.upper) == ("certified", Fraction(1e-20), Fraction(1e-20))


def undecidable():
    x, y = cp.Variable(), cp.Variable()
    yield x, [x >= 1 + 1.5e-14, x <= 1], 1  # too wide for rounding, and too narrow to rule it out
    yield x - 0.3, [x >= 0.1 + 0.2], 0
    yield x, [0.1 * x + 0.3 * y == 1, x + 3 * y == 4], math.inf  # as read, the lines meet at 1e17


@pytest.mark.parametrize(("objective", "constraints", "meant"), list(undecidable()))
def test_what_cannot_be_told_is_inconclusive_and_misleads_nobody(objective, constraints, meant):
    found = lemmalab.enclose(cp.Problem(cp.Minimize(objective), constraints))
    assert (found.verdict.word, "rounding of the data" in found.verdict.reason) == ("inconclusive", True), found
    assert found.lower <= meant <= found.upper


@pytest.mark.parametrize("typed", [Fraction(1, 3), Decimal("0.1"), 2**53 + 1, np.longdouble(1) / 3])
def test_the_scope_says_what_cvxpy_rounded(typed):
    x = cp.Variable()
    found = lemmalab.enclose(cp.Problem(cp.Minimize(x), [x >= typed]))
    assert found.lower == found.upper == Fraction(float(typed))
    assert "rounded to the nearest double" in found.scope[0]
    assert lemmalab.enclose(cp.Problem(cp.Minimize(x / 3), [x >= 1])).lower == Fraction(1, 3)


def test_a_value_of_thousands_of_digits():
    x = cp.Variable(300)
    has_value(cp.Problem(cp.Minimize(x[-1]), [x[0] >= 0.3, x[1:] >= 0.9 * x[:-1] + 0.1]), 1 - 0.7 * 0.9**299)


@FLOATS
@WRITTEN
def test_a_chain_with_two_closed_classes(written, kind):
    rng = np.random.default_rng(3)
    classes, cost, x = [laws(rng, n, n, kind=kind) for n in (3, 4)], rng.random(7), cp.Variable(7, nonneg=True)
    values = [stationary(P) @ own for P, own in zip(classes, np.split(cost, [3]), strict=True)]
    constraints = [*equal(written, scipy.linalg.block_diag(*classes).T @ x, x), cp.sum(x) == 1]
    has_value(cp.Problem(cp.Minimize(cost @ x), constraints), min(values), CLOSE[kind], kind)
    has_value(cp.Problem(cp.Maximize(cost @ x), constraints), max(values), CLOSE[kind], kind)


def test_a_solution_that_grows_by_twenty_orders_is_no_artefact():
    x, y = cp.Variable(21), cp.Variable(21)
    growing = [x[0] >= 0.1, x[1:] >= 10.1 * x[:-1]]
    assert not was_changed(has_value(cp.Problem(cp.Minimize(x[-1]), growing), 0.1 * 10.1**20))
    # Rounding makes this infeasible, which shows only at the far end.
    capped = [y[0] == x[0], y[1:] <= np.nextafter(10.1, 0) * y[:-1], x[-1] <= y[-1]]
    found = lemmalab.enclose(cp.Problem(cp.Minimize(x[0]), growing + capped))
    assert found.lower <= 0.1 <= found.upper


@pytest.mark.parametrize("scale", [1e-20, 1e6, 1e12])
def test_float32_in_other_units(scale):
    rng = np.random.default_rng(1)
    cost, supply, demand = rng.random((5, 5)), laws(rng, 5), laws(rng, 5)
    problem = transport(cost, np.float32(supply * scale), np.float32(demand * scale))
    has_value(problem, transport_by_linprog(cost, supply, demand) * scale, CLOSE[np.float32], np.float32)


@pytest.mark.parametrize("level", [1e3, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_a_flow_of_production_less_demand_is_feasible(level, seed):
    """On a line, each edge carries the sum of the supplies to its left."""
    rng = np.random.default_rng(seed)
    produced, consumed = laws(rng, 5), laws(rng, 5)
    X, places = cp.Variable((5, 5), nonneg=True), np.arange(5)
    balance = cp.sum(X, axis=1) - cp.sum(X, axis=0) == (level + produced) - (level + consumed)
    problem = cp.Problem(cp.Minimize(cp.sum(cp.multiply(abs(places - places[:, None]), X))), [balance])
    found = lemmalab.enclose(problem, rounding="coarse")
    value = np.abs(np.cumsum(produced - consumed)).sum()
    assert found.verdict.word == "certified"
    assert found.lower - 1e-14 * level <= value <= found.upper + 1e-14 * level


@pytest.mark.parametrize("seed", range(4))
def test_scaled_differences_of_large_numbers_still_balance(seed):
    """On a complete graph with unit costs, the least flow is the total supply."""
    d = np.random.default_rng(seed).normal(1e4, 1, 5)
    d, X = 0.37 * (d - d.mean()), cp.Variable((5, 5), nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum(X)), [X.sum(1) - X.sum(0) == d])
    assert float(lemmalab.enclose(problem, rounding="coarse").upper) == pytest.approx(d[d > 0].sum(), rel=1e-8)
    assert lemmalab.enclose(problem).lower < math.inf


@pytest.mark.parametrize(("gap", "single"), [(2.0**-23, True), (2.0**-52, False)])
def test_the_scope_says_when_the_rounding_is_that_of_a_float32(gap, single):
    x = cp.Variable()
    found = lemmalab.enclose(cp.Problem(cp.Minimize(x), [x >= 1 + gap, x <= 1]), rounding="coarse")
    assert found.verdict.reason.endswith("up to rounding of the data")
    assert any("float32" in line for line in found.scope) == single


def decided_by_a_guess():
    """Each has its exact value, which coarse rounding would change."""
    x, y, v = cp.Variable(), cp.Variable(), cp.Variable(2)
    for unit in (1, 2.0**-30, 2.0**15):
        yield x, [x >= unit * (1 + 2.0**-23), x <= unit], math.inf
    yield x, [x >= np.float32(0.1), x <= 0.1], math.inf
    yield x, [x == 1 + 2.0**-23, x == 1], math.inf
    yield (1 + 2.0**-23) * x - y, [x >= y], -math.inf
    yield -x, [(1 + 2.0**-23) * x <= y, y <= x, x >= 0, x <= 1], 0
    yield x, [cp.bmat([[1, x], [x, 1]]) >> 0, x >= 1 + 2.0**-23], math.inf
    for gap in (2.0**-30, 2.0**-40):
        yield v[0], [v >= np.array([1, 2]) + gap, v <= np.array([1, 2])], math.inf
    yield v[0], [v >= np.array([0.25, 0.35]) + 2.0**-37, v <= np.array([0.25, 0.35])], math.inf
    yield v[0], [v >= np.array([1 + 1e-11, -0.3]), v <= 1], math.inf


@pytest.mark.parametrize(("objective", "constraints", "value"), list(decided_by_a_guess()))
def test_a_guess_at_coarse_rounding_certifies_nothing(objective, constraints, value):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    found, exact = lemmalab.enclose(problem), lemmalab.enclose(problem, rounding="none")
    assert (found.verdict.word, found.lower, found.upper) == ("inconclusive", -math.inf, math.inf), found
    assert "rounding='none'" in found.verdict.reason
    assert (exact.verdict.word, exact.lower, exact.upper) == ("certified", value, value)


@pytest.mark.parametrize("size", [1, 3])
def test_no_gap_beyond_double_rounding_is_closed(size):
    x, ends = cp.Variable(size), np.arange(1, size + 1)
    for bits in range(17, 45):
        found = lemmalab.enclose(cp.Problem(cp.Minimize(x[0]), [x >= ends + 2.0**-bits, x <= ends]))
        assert found.upper == math.inf, bits


def test_a_matrix_that_is_semidefinite_only_as_a_float32():
    x, b = cp.Variable(2), 1 + 2.0**-23
    problem = cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(np.array([[1, b], [b, 1]])))))
    assert lemmalab.enclose(problem).verdict.word == "inconclusive"


def test_float32_data_that_decide_nothing_are_certified():
    cost, masses = np.float32([[0.1, 0.7], [0.9, 0.3]]), (np.array([0.1, 0.9]), np.array([0.5, 0.5]))
    found = has_value(transport(cost, *masses), transport_by_linprog(cost.astype(float), *masses))
    assert was_changed(found)
    assert not any("float32" in line for line in found.scope)


def test_an_unknown_rounding_is_refused():
    with pytest.raises(lemmalab.InvalidInput, match="rounding must be"):
        lemmalab.enclose(cp.Problem(cp.Minimize(cp.Variable())), rounding="single")
