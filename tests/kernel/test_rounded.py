"""Arithmetic in doubles with bounds on the rounding, against exact arithmetic."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq

from lemmalab.verify.kernel import discs
from lemmalab.verify.kernel.definiteness import is_clearly_definite
from lemmalab.verify.kernel.doubles import Extended, frobenius
from lemmalab.verify.kernel.lyapunov import Gramian
from lemmalab.verify.kernel.matrix import Arrayed, Matrix, above, beside, kronecker
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import Undecided

pytestmark = [pytest.mark.usefixtures("bits"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def exact(array):
    return Matrix.rational([[Fraction(x) for x in row] for row in array.tolist()])


def holds(enclosure, truth):
    """In rationals, so that the radii of balls hide nothing."""
    miss = truth - exact(enclosure.mid) - exact(0 * enclosure.mid if enclosure.low is None else enclosure.low)
    return all(abs(x) <= r for x, r in zip(miss.raw.entries(), exact(enclosure.rad).raw.entries(), strict=True))


FORMULAS = {
    "products": lambda A, B, C: A @ B @ C.T,
    "cancelling": lambda A, B, C: (A + C) @ B - A @ B - C @ B,
    "scalars": lambda A, B, C: (A * fmpq(19, 20) - B * 2) * fmpq(1, 2) * -3,
    "inverse": lambda A, B, C: A.inverse() @ B,
    "blocks": lambda A, B, C: beside(A, -B)[1:, :] @ above(C, B).picked(columns=[2, 0]),
}
SCALES = {"plain": (0, 1), "uneven": (-9, 9), "underflow": (-170, -150), "subnormal": (-322, 5), "overflow": (95, 160)}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_contains_its_exact_value_or_is_declined(name, scale):
    rng, enclosed = np.random.default_rng(0), 0
    for trial in range(12):
        arrays = rng.standard_normal((3, 5, 5)) * 10.0 ** rng.integers(*SCALES[scale], (3, 5, 5))
        data = [exact(each) * fmpq(1, 3 if trial % 3 == 0 else 1) for each in arrays]
        rounded = [Rounded.of_matrix(each) for each in data]
        with suppress(Undecided):
            found = FORMULAS[name](*(each.coarse if trial % 2 else each for each in rounded))
            truth = FORMULAS[name](*data)
            assert found.size >= truth.frobenius
            assert holds(found, truth)
            with ctx.workprec(3000):
                assert found.kept().balls.overlaps(truth.balls)
            enclosed += 1
    assert enclosed == 12 or scale == "overflow" or (name == "inverse" and scale != "plain")


@pytest.mark.parametrize("coarse", [False, True])
def test_a_product_contains_those_of_the_corners(coarse):
    rng = np.random.default_rng(1)
    mids, rads = rng.random((2, 6, 6)), rng.random((2, 6, 6)) * 1e-3
    left, right = (Rounded.of_layers(x, None if coarse else 0 * x, r) for x, r in zip(mids, rads, strict=True))
    for sign in (1, -1):
        one, other = (exact(x) + exact(sign * r) for x, r in zip(mids, rads, strict=True))
        assert holds(left @ right, one @ other)


def test_a_tail_keeps_the_digits_that_cancel():
    A = Rounded.of_matrix(Arrayed(np.random.default_rng(2).standard_normal((60, 60))))
    assert (A @ A - (A.T @ A.T).T).size < 1e-22 < 1e-12 < (A.coarse @ A - (A.T @ A.T).T).size


@pytest.mark.parametrize("terms", [1, 2, 7, 8, 127, 200])
def test_leading_parts_multiply_exactly_in_any_order(terms):
    """Entries of one sign, just below a power of two, make the partial sums as long as they can be."""
    rng = np.random.default_rng(terms)
    left, right = 1 - rng.random((2, 3, terms)) / 1000
    unit = 2.0 ** -((53 - terms.bit_length()) // 2)
    for each in (left, right):  # second halves just below their bound
        each[0] = (np.floor(each[0] / unit) + 0.49 + rng.random(terms) / 101) * unit
    orders = [np.arange(terms), rng.permutation(terms)]
    heads = [(Extended.point(left[:, order]) @ Extended.point(right[:, order].T)).head for order in orders]
    assert np.array_equal(*heads)
    product = Rounded(Extended.point(left) @ Extended.point(right.T))
    assert holds(product, exact(left) @ exact(right.T))
    assert product.radius < 1e-23


def test_a_norm_past_the_range_of_doubles_is_declined():
    assert frobenius(np.full((2, 2), 1e-200)) >= 2e-200
    for entry in (1e200, np.nan):
        with pytest.raises(Undecided):
            frobenius(np.full((2, 2), entry))


def test_only_a_definite_matrix_is_clearly_so():
    root = exact(np.random.default_rng(3).standard_normal((8, 7)))
    singular, one = root @ root.T, Matrix.identity(8)
    answers = [is_clearly_definite(singular + one * shift) for shift in (fmpq(1, 10**6), 0, -fmpq(1, 10**30))]
    assert answers == [True, False, False]
    assert not is_clearly_definite((singular + one * fmpq(1, 10**6)).widened(fmpq(1, 10**6)))


@pytest.mark.parametrize("continuous", [False, True])
def test_a_gramian_bounds_the_exact_solution(continuous):
    F = np.array([[0.9, 30, 0], [0, 0.8, 1], [0, 0, -0.5]]) - continuous * np.eye(3)
    back, one = exact(F.T), Matrix.identity(3)
    operator = Matrix.identity(9) - kronecker(back, back)
    if continuous:
        operator = -kronecker(back, one) - kronecker(one, back)
    truth = (operator.inverse() @ one.reshaped(9, 1)).reshaped(3, 3)
    gramian = Gramian(Rounded.of_matrix(exact(F)), continuous=continuous)
    assert 1 <= float(gramian.gain) / np.linalg.norm(truth.floats, 2) < 1.1
    assert holds(gramian.spread(fmpq(1)), truth)
    side = Rounded.of_matrix(exact(np.array([[1.0, -3, 2]])))
    assert holds(gramian.spread(fmpq(1), side, side.T), exact(side.mid) @ truth @ exact(side.mid).T)
    step, left = gramian.solved(one)
    assert holds(step + gramian.spread(left), truth)
    with pytest.raises(Undecided):  # its midpoint is stable, and not all of it
        Gramian(Rounded.of_matrix(exact(F)).widened(fmpq(1, 100)), continuous=continuous)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
@pytest.mark.parametrize("outermost", [[[4]], [[-4]], [[0, 4], [-4, 0]], [[4, 0], [0, -4]]])
def test_a_spectral_radius_in_doubles_is_tight_beside_ill_conditioned_poles(outermost, scale):
    """The matrix is exactly similar to a block triangular one, whose inner poles are close together."""
    rng, n = np.random.default_rng(4), len(outermost)
    T = np.triu(rng.integers(-2, 3, (9, 9)), 1) + np.diag(np.arange(9) / 16)
    T[:n, :n], V = outermost, exact(rng.standard_normal((9, 9)))
    A, truth = V @ exact(T) @ V.inverse() * fmpq(*float(scale).as_integer_ratio()), 4 * arb(scale)
    found = discs.spectral_radius(Extended.of(A))
    assert found.contains(truth)
    assert found.rad() < 1e-13 * truth
    nearby = discs.spectral_radius(Extended.of(A.widened(arb(scale) / 10**9)))
    for push in rng.choice([-1e-9, 1e-9], (5, 9, 9)):
        assert nearby.contains(np.abs(np.linalg.eigvals(A.floats + push * scale)).max())
