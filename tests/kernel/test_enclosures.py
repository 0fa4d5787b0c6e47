"""Every enclosure must contain a reference that mpmath computes by another route, at far higher precision."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq, fmpq_poly
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmalab.verify.kernel import control, pencil, roots, scalars, series, spectrum
from lemmalab.verify.kernel.lq import costate_roots, regulator
from lemmalab.verify.kernel.lq.costate_form import reduced
from lemmalab.verify.kernel.lq.costate_roots import count_pencil_roots
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Undecided, Undefined
from lemmalab.verify.numerics import costates
from lemmalab.verify.numerics import riccati as propose

pytestmark = pytest.mark.usefixtures("bits", "digits")
SEEDS = range(12)


@pytest.fixture
def digits():
    with mpmath.workdps(120):
        yield


def draw(rng, rows, columns, radius=None):
    array = rng.standard_normal((rows, columns))
    return array * radius / np.abs(np.linalg.eigvals(array)).max() if radius else array


def gram(rng, size):
    root = np.round(draw(rng, size, size) * 16) / 16
    return root @ root.T + np.eye(size) / 8


def mp(array):
    return mpmath.matrix(array.tolist())


def contains(ball, reference):
    ball = arb(ball)
    return abs(mpmath.mpf(ball.mid()) - reference) <= mpmath.mpf(ball.rad()) + mpmath.mpf(10) ** -100


def encloses(matrix, reference):
    return all(contains(entry, reference[i, j]) for i, row in enumerate(matrix.rows) for j, entry in enumerate(row))


def mp_stein(U, X, V):
    """As one linear system."""
    rows, columns = X.rows, X.cols
    pairs = [(i, j) for i in range(rows) for j in range(columns)]
    system = mpmath.matrix([[((i, j) == (a, b)) - U[i, a] * V[b, j] for a, b in pairs] for i, j in pairs])
    flat = mpmath.lu_solve(system, mpmath.matrix([X[i, j] for i, j in pairs]))
    return mpmath.matrix([[flat[i * columns + j] for j in range(columns)] for i in range(rows)])


def mp_riccati(A, B, Q, R):
    """The limit of ever longer horizons, doubled at each step."""
    G, one = B * R**-1 * B.T, mpmath.eye(A.rows)
    for _ in range(20):
        inverse = (one + G * Q) ** -1
        A, G, Q = A * inverse * A, G + A * inverse * G * A.T, Q + A.T * Q * inverse * A
    return Q


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("precision", [128, 256])
def test_riccati_enclosure_contains_the_stabilising_solution(seed, precision):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(1, 5, size=2)
    data = (draw(rng, n, n, 1.4), draw(rng, n, p), gram(rng, n), gram(rng, p))
    reference = mp_riccati(*map(mp, data))
    with ctx.workprec(precision):
        problem = regulator.Regulator.plain(*map(Matrix.point, data))
        candidate = propose.stable_root(problem)
        enclosure = regulator.enclose(problem, candidate).P
        assert encloses(enclosure, reference)
        assert enclosure.radius < enclosure.size * (1e-9 if precision == 128 else 1e-60)
        for size in 10.0 ** -np.arange(0, 12):
            try:
                loose = regulator.enclose(problem, candidate + Matrix.point(size * draw(rng, n, n))).P
            except Undecided:
                assert size > 1e-10
            else:
                assert encloses(loose, reference)


@pytest.mark.parametrize(
    ("A", "B", "Q", "R", "candidate"),
    [
        (2, 1, 1, 1, 2 - 5**0.5),  # solves the equation, but destabilises
        (0.9, 1, 1, -1, -2.097),  # scipy's answer where no real solution exists
        (1, 1, 0, 1, 0),  # scipy's answer, which leaves a pole on the circle
        (2, 0, 1, 1, -1 / 3),
    ],
)
def test_false_riccati_solutions_are_declined(A, B, Q, R, candidate):
    *problem, proposal = (Matrix.point([[float(x)]]) for x in (A, B, Q, R, candidate))
    with pytest.raises(Undecided):
        regulator.enclose(regulator.Regulator.plain(*problem), proposal)


@pytest.mark.parametrize("seed", SEEDS)
def test_dichotomy_contains_the_limit_of_the_finite_horizon_recursion(seed):
    rng = np.random.default_rng(seed)
    n = 1 + seed % 4
    A, G, M = draw(rng, n, n, 0.8), gram(rng, n), gram(rng, n) + np.eye(n) + 0.2 * draw(rng, n, n)
    Pi = mp(M)
    for _ in range(200):
        F = (mpmath.eye(n) + mp(G) * Pi) ** -1 * mp(A)
        Pi = mp(M) + mp(A).T * Pi * F
    form = reduced(*map(Matrix.point, (A, G, M)))
    for size in (0, 1e-7):
        candidate = costates.least_root(form, costates.in_floats) + Matrix.point(size * draw(rng, n, n))
        found = costate_roots.enclose(form, candidate, unique=True)
        assert encloses(found.Pi, Pi)
        assert encloses(found.F, F)
        assert encloses(found.adjoint, mp(A).T * (mpmath.eye(n) + Pi * mp(G)) ** -1)
        assert encloses(found.reach, (mpmath.eye(n) + mp(G) * Pi) ** -1 * mp(G))


def test_the_unstable_solution_is_no_dichotomy():
    *problem, candidate = (Matrix.point(np.array([[x]])) for x in (2.0, 1.0, 1.0, 2 - 5**0.5))
    with pytest.raises(Undecided):
        costate_roots.enclose(reduced(*problem), candidate, unique=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_stein_series(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 5, size=2)
    data = (draw(rng, rows, rows, 0.999), draw(rng, rows, columns), draw(rng, columns, columns, 0.99))
    reference = mp_stein(*map(mp, data))
    assert encloses(series.stein(*map(Matrix.point, data)), reference)
    assert encloses(series.stein(*(Matrix.point(x).widened(arb(1e-13)) for x in data)), reference)
    exact = series.stein(*(Matrix.rational(x.tolist()) for x in data))
    assert exact.exact
    assert encloses(exact, reference)


def test_a_lyapunov_equation_needs_stability():
    for rows in ([[2]], [[1]], [[0, 1], [-1, 0]]):
        with pytest.raises(Undefined):
            series.dlyap(Matrix.rational(rows), Matrix.identity(len(rows)))
    with pytest.raises(Undecided):
        series.is_stable(Matrix.of([[arb(1, 1e-20)]]))
    assert series.is_stable(Matrix.rational([[1 - Fraction(1, 10**60), 10**6], [0, 0]]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("precision", [128, 256])
def test_eigenvalues_and_norms(seed, precision):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 7, size=2)
    A = np.round(draw(rng, rows, columns) * 8)
    S = np.kron(np.eye(2), A @ A.T - seed % 3 * np.eye(rows))  # repeated, and often singular
    with ctx.workprec(precision):
        for make in (Matrix.point, lambda array: Matrix.rational(array.tolist())):
            assert all(map(contains, spectrum.eigenvalues(make(S)), mpmath.eigsy(mp(S), eigvals_only=True)))
            assert contains(spectrum.norm(make(A)), max(mpmath.svd_r(mp(A), compute_uv=False)))
            assert float(make(A).stretch) >= np.linalg.norm(A, 2) * (1 - 1e-14)


def test_the_sign_of_an_exact_eigenvalue_is_always_decided():
    tiny = Fraction(1, 10**80)
    least = [spectrum.lambda_min(Matrix.rational([[1, 1], [1, 1 + shift]])) for shift in (-tiny, 0, tiny)]
    assert (least[0] < 0, least[1] == 0, least[2] > 0) == (True, True, True)
    with mpmath.workdps(300):
        for shift in (-tiny, tiny):
            gap = mpmath.mpf(shift.numerator) / shift.denominator
            ball = spectrum.lambda_min(Matrix.rational([[1, 1], [1, 1 + shift]]))
            assert contains(ball * 10**80, (1 + gap / 2 - mpmath.sqrt(1 + gap**2 / 4)) * 10**80)


@pytest.mark.parametrize("seed", range(4))
def test_series_of_norms_survive_rotations(seed):
    rng = np.random.default_rng(seed)
    turn = rng.uniform(0.5, 1)
    H = 0.9 * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    U, V = draw(rng, 1, 2), draw(rng, 2, 3)
    terms, product = [], mp(U)
    for _ in range(2500):
        terms.append(mpmath.norm(product * mp(V)))
        product *= mp(H)
    norms = series.power_norms(Matrix.point(U), Matrix.point(H).widened(arb(1e-16)), Matrix.point(V))
    for f in (1, 0.5):
        plain, weighted = norms.series(arb(f)), norms.weighted_series(arb(f))
        assert contains(plain, sum(term * mpmath.mpf(f) ** j for j, term in enumerate(terms)))
        assert contains(weighted, sum((j + 1) * term * mpmath.mpf(f) ** j for j, term in enumerate(terms)))
        assert weighted.rad() < 1e-9


@pytest.mark.parametrize("scale", [1, 2**-700])
def test_power_norms_of_large_matrices_against_a_closed_form(scale):
    """U = 1 1' / 32 has norm 1, and U H^j = U / 4^j for H = P / 4 with a permutation P; V has norm 3 along 1."""
    U, H = np.full((32, 32), 1 / 32), np.roll(np.eye(32), 1, axis=0) / 4
    norms = series.power_norms(Matrix.point(U * scale), Matrix.point(H), Matrix.point(np.eye(32) + 8 * H))
    total = norms.series(arb(1)) / scale
    assert total.contains(4)
    assert total.rad() < 1e-10


# Factors whose roots are known: (coefficients, inside, on).
FACTORS = [
    ([0, 1], 1, 0),
    ([-1, 1], 0, 1),
    ([1, 1], 0, 1),
    ([1, 0, 1], 0, 2),
    ([5, -6, 5], 0, 2),
    ([1, -3, 1], 1, 0),
    ([-1, 2], 1, 0),
    ([-2, 1], 0, 0),
    ([1, 1, 4], 2, 0),
    ([4, 1, 1], 0, 0),
    ([10**40 - 1, 0, 10**40], 2, 0),
    ([10**400 - 2, -2 * 10**400, 10**400], 1, 0),  # 1e-200 to either side of 1
    ([1, -1, -1, -1, 1], 1, 2),  # a Salem polynomial
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(FACTORS), max_size=6))
def test_root_counts(factors):
    polynomial = fmpq_poly([3])
    for coefficients, _, _ in factors:
        polynomial *= fmpq_poly(coefficients)
    expected = roots.RootCount(sum(factor[1] for factor in factors), sum(factor[2] for factor in factors))
    assert roots.count_roots(polynomial) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_pencil_counts_agree_and_reject_a_wrong_count(seed):
    rng = np.random.default_rng(seed)
    left, right = (Matrix.rational(np.round(draw(rng, 5, 5) * 99).tolist()) for _ in range(2))
    inside = int(np.sum(np.abs(np.linalg.eigvals(np.linalg.solve(right.floats, left.floats))) < 1))
    assert roots.count_roots(pencil.pencil_polynomial(left, right)) == roots.RootCount(inside, 0)
    factors = propose.separating_factors(left, right)[:, :-1]
    assert count_pencil_roots(left, right, factors, inside) == roots.RootCount(inside, 0)
    for wrong in {0, 1, 2, 3, 4, 5} - {inside}:
        with pytest.raises(Undecided):
            count_pencil_roots(left, right, factors, wrong)


def test_unreachable_modes_do_not_depend_on_the_basis():
    A = Matrix.rational([[2, 1, 5], [0, 3, 1], [0, 0, 7]])
    T = Matrix.rational([[1, 2, 0], [0, 1, 3], [4, 0, 1]])
    for B, modes in (([[1], [0], [0]], [21, -10, 1]), ([[0], [1], [0]], [-7, 1]), ([[0], [0], [1]], [1])):
        assert control.unreachable_modes(T @ A @ T.inverse(), T @ Matrix.rational(B)) == fmpq_poly(modes)


FUNCTIONS = [
    (scalars.multiply, lambda x, y: x * y),
    (scalars.divide, lambda x, y: x / y),
    (scalars.power, lambda x, y: x**y),
    (lambda x, y: scalars.power(x, fmpq(2)), lambda x, y: x**2),
    (lambda x, y: scalars.power(x, fmpq(-3)), lambda x, y: x**-3),
    (scalars.minimum, min),
    (scalars.maximum, max),
    (lambda x, y: scalars.sqrt(x), lambda x, y: mpmath.sqrt(x)),
    (lambda x, y: scalars.log(x), lambda x, y: mpmath.log(x)),
    (lambda x, y: scalars.exp(x), lambda x, y: mpmath.exp(x)),
    (lambda x, y: scalars.ceil(x), lambda x, y: mpmath.ceil(x)),
    (lambda x, y: scalars.absolute(x), lambda x, y: abs(x)),
]


@pytest.mark.parametrize(("rigorous", "reference"), FUNCTIONS)
def test_scalar_functions_hold_every_point_of_their_balls(rigorous, reference):
    rng, answered = np.random.default_rng(0), 0
    for _ in range(300):
        centres, radii = rng.integers(-8, 9, 2) / 4, rng.choice([0, 2.0**-20, 0.5], 2)
        try:
            value = rigorous(*(arb(c, r) if r else scalars.exact(c) for c, r in zip(centres, radii, strict=True)))
        except NoValue:
            continue
        answered += 1
        for _ in range(4):
            expected = reference(*map(mpmath.mpf, centres + radii * rng.choice([-1, 0, 0.25, 1], 2)))
            assert isinstance(expected, mpmath.mpf)
            assert contains(value, expected)
    assert answered > 50


def test_comparisons_have_three_answers():
    wide = arb(1, 0.5)
    assert [scalars.less(wide, x) for x in (0, 1, 2)] == [False, None, True]
    assert (scalars.less(fmpq(1, 3), fmpq(1, 3)), scalars.at_most(fmpq(1, 3), fmpq(1, 3))) == (False, True)
    assert scalars.at_most(arb.nan(), 1) is None


@pytest.mark.parametrize(
    ("diagonal", "above", "stable"),
    [
        (fmpq(9, 10), 1, True),
        (1 - fmpq(1, 10**25), 0, True),
        (1, 0, False),
        (1 + fmpq(1, 10**25), 0, False),
        (fmpq(1, 2), 10**400, True),
    ],
    ids=["Jordan block", "just inside", "on the circle", "just outside", "beyond doubles"],
)
def test_the_stability_of_a_large_triangular_matrix_is_that_of_its_diagonal(diagonal, above, stable):
    A = Matrix.of([[fmpq({0: diagonal, 1: above}.get(j - i, 0)) for j in range(26)] for i in range(26)])
    assert series.is_stable(A) is stable
