"""A spectral radius is enclosed at every size, and a wide enclosure is shown as one."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from flint import fmpq

import lemmalab
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.kernel import discs, square
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.report import records, tables

POLE = (3 - 5**0.5) / 2


def delayed(n, **keys):
    """An integrator behind an input delay. Its poles are 0 and `POLE`."""
    A, Q = np.eye(n, k=1), np.zeros((n, n))
    A[0, 0] = Q[0, 0] = 1
    return lemmalab.case("lqr", A=A, B=np.eye(n)[:, -1:], Q=Q, R=1, **keys)


def disguised(core, seed):
    """Whole numbers, similar to the core by shears."""
    rng, M = np.random.default_rng(seed), core.astype(object)
    for i, j in rng.integers(len(M), size=(2 * len(M), 2)):
        if i != j:
            M[i] += M[j]
            M[:, j] -= M[:, i]
    return M


def test_a_delay_keeps_its_pole():
    found = lemmalab.solve(delayed(30))
    assert abs(found["spectral_radius"] - POLE) <= found.radii["spectral_radius"] < 1e-6


def test_a_nilpotent_loop_has_a_radius():
    """With no cost on the input, the last state is set to 0 at once."""
    A = np.eye(10, k=1)
    A[-1] = np.random.default_rng(0).standard_normal(10)
    found = lemmalab.solve(lemmalab.case("lqr", A=A, B=np.eye(10)[:, -1:], Q=np.eye(10), R=0))
    assert found["spectral_radius"] <= found.radii["spectral_radius"] < 1e-9


def test_a_wide_radius_is_shown_by_its_ends(monkeypatch):
    monkeypatch.setattr(solver, "_AFFORDABLE", 0)
    case = delayed(50, claim=[{"id": "stable", "claim": "spectral_radius < 1"}])
    solution = solver.solve(case)
    record = records.solution(solution)
    low, high = record["wide"]["spectral_radius"]
    assert low <= POLE <= high < 1
    assert abs(record["quantities"]["spectral_radius"] - POLE) <= record["radii"]["spectral_radius"]
    assert f"between {low:g} and {high:g}" in "".join(line.plain for line in tables.solution_lines(solution))
    row = lemmalab.check(case, "stable")[0].verdict.headline
    assert (row.observed_is, row.observed >= POLE) == ("upper bound", True)


@pytest.mark.parametrize(("size", "jordan", "width"), [(6, 6, 1e-3), (45, 1, 1e-8), (45, 8, 0.05)])
def test_known_spectra(bits, size, jordan, width):
    """A Jordan block at 7, a rotation of modulus 5, and smaller eigenvalues."""
    blocks = [7 * np.eye(jordan, dtype=int) + np.eye(jordan, k=1, dtype=int), [[3, 4], [-4, 3]]]
    core = scipy.linalg.block_diag(*blocks, np.diag(np.arange(size) % 9 - 4))[:size, :size]
    M = Matrix(Matrix.rational(disguised(core, size).tolist()).balls) * fmpq(1, 3)
    found, crude = square.sharp_radius(M), discs.from_powers(Doubles.of(M))
    assert found.contains(fmpq(7, 3))
    assert crude.contains(fmpq(7, 3))
    assert found.rad() < width


def test_a_large_matrix_with_equal_row_sums(bits):
    M = np.random.default_rng(0).integers(1, 9, (210, 210))
    M[:, 0] += 2000 - M.sum(axis=1)
    found = square.sharp_radius(Matrix.rational(M.tolist()))
    assert found.contains(2000)
    assert found.rad() < 1e-3


def test_a_large_triangular_matrix_is_exact(bits):
    assert square.sharp_radius(Matrix.rational(np.triu(np.ones((220, 220), dtype=int)).tolist())) == 1


def test_doubles_contain_a_complex_inverse(bits):
    """(a + ib)^-1 is read off the exact inverse of [[a, -b], [b, a]]."""
    a, b = scipy.linalg.hilbert(7), scipy.linalg.hilbert(7)[::-1] / 3
    ball = Doubles.point(a + 1j * b).inverse()
    exact = Matrix.rational([map(Fraction, row) for row in np.block([[a, -b], [b, a]])]).inverse().floats
    error = np.abs(exact[:7, :7] + 1j * exact[7:, :7] - ball.mid)
    assert error.max() > 0
    assert (error <= ball.rad).all()


@pytest.mark.parametrize("triangular", [False, True])
def test_the_rates_of_many_players_with_long_entries(triangular):
    """If each player heeds only those after it, the runs end, and the rates tie at 0."""
    N = 22
    G = np.random.default_rng(0).standard_normal((N, N)) / N + np.eye(N)
    G, players = np.triu(G) if triangular else G, []
    for k in range(N):
        H = np.zeros((N, N))
        H[k] = H[:, k] = G[k]
        players.append({"name": str(k), "H": H, "h": np.ones(N)})
    case = lemmalab.case("quadratic-game", player=players)
    found = lemmalab.solve(case)
    for name, own in (("rate_synchronous", np.diag(np.diag(G))), ("rate_sequential", np.tril(G))):
        assert found[name] == pytest.approx(max(abs(np.linalg.eigvals(np.linalg.solve(own, G - own)))))
    results = lemmalab.check(case, ["nash.iteration-rate", "nash.sequential-never-slower"])
    assert [each.verdict.word for each in results] == ["supported", "certified"]
