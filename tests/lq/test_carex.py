"""The Riccati benchmarks CAREX, as cases of `dynamic-game`. The largest ones are left to `benchmarks/carex.py`."""

from fractions import Fraction

import carex
import numpy as np
import pytest

import lemmalab
from lemmalab.verify.errors import NoSolution


def root(example):
    return lemmalab.solve(carex.case(example))["P"]


def published():
    """The collection's closed forms, which also vouch for the data."""
    s, t, u = np.hypot(1, 1e-6), (1 + 2e6) ** 0.5, 1 + 1e-7
    x = u + (np.hypot(u, 1) + 1e-7) / 2**0.5
    yield "1.1", [[2, 1], [1, 2]]
    yield "1.2", (1 + 2**0.5) * np.array([[9, 6], [6, 4]])
    yield "2.1", [[(1 + s) * 1e12, 1 / (2 + s)], [1 / (2 + s), (1 - (1e-6 / (2 + s)) ** 2) / 4]]
    yield "2.3", [[t / 1e6, 1], [1, t]]
    yield "2.4", [[x, x / (x - u)], [x / (x - u), x]]


@pytest.mark.parametrize(("name", "X"), list(published()))
def test_the_published_solutions(name, X):
    np.testing.assert_allclose(root(carex.EXAMPLES[name]()), X, rtol=1e-12)


def test_the_circulant_and_the_chain_have_their_published_entries():
    modes = 2 * np.cos(2 * np.pi * np.arange(8) / 8) - 2
    np.testing.assert_allclose(root(carex.circulant(8))[0], np.fft.ifft(modes + np.hypot(modes, 1)).real, rtol=1e-12)
    assert root(carex.integrators())[0, -1] == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize(
    "example",
    [
        *(pytest.param(carex.EXAMPLES[name](), id=name) for name in ("2.2", "2.6", "2.7", "2.8")),
        *(carex.vehicles(3), carex.heat_flow(8), carex.springs(3)),
        # These parameters are past what double precision can start from.
        carex.nearly_unstabilisable(Fraction("1e-20")),
        carex.nearly_singular_weight(Fraction("1e-24")),
        carex.ill_conditioned(10**24),
        carex.nearly_singular_hamiltonian(Fraction("1e-20")),
        carex.badly_scaled(Fraction(10**12)),
        carex.magnetic_tape(Fraction("1e-18")),
        carex.poorly_separated(Fraction("1e-12")),
    ],
)
def test_each_entry_agrees_with_the_sign_function(example):
    X = carex.by_the_sign_function(example)
    np.testing.assert_allclose(root(example), X, rtol=1e-8, atol=1e-40 * np.abs(X).max())


def test_the_h_infinity_example_is_refused_only_on_the_boundary():
    for eps in (1, Fraction("1e-20")):
        assert root(carex.h_infinity(eps)).tolist() == [[2, 1], [1, 1]]
    with pytest.raises(NoSolution, match="imaginary axis"):
        root(carex.h_infinity(0))
