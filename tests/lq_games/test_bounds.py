"""The kernel's bounds, against exact arithmetic."""

import numpy as np
import pytest
from flint import fmpq

import lemmalab
from lemmalab.verify.kernel import series
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.lq import coupled, equilibrium
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.numerics import equilibria as proposals


def exact(array):
    return Matrix.point(array).rational_midpoint()


def test_doubles_contain_the_exact_product(bits):
    rng = np.random.default_rng(0)
    A, B = (rng.standard_normal((6, 6)) * 10.0 ** rng.integers(-8, 8, (6, 6)) for _ in range(2))
    ball = Doubles.point(A) @ Doubles.point(B) @ Doubles.point(A) + Doubles.point(B)
    error = np.abs((exact(A) @ exact(B) @ exact(A) + exact(B) - exact(ball.mid)).floats)
    assert error.max() > 0
    assert (error <= ball.rad).all()


def test_definiteness_has_three_answers(bits):
    singular = Matrix.rational([[1, 3], [3, 9]]) * fmpq(1, 3)
    nudged = singular + Matrix.identity(2) * fmpq(1, 10**90)
    assert [definite(each) for each in (nudged, singular, Matrix(singular.balls))] == [True, False, None]


def test_the_gramian_bounds_a_series(bits):
    A = np.array([[0.9, 50], [0, 0.8]])
    total = sum(np.linalg.norm(np.linalg.matrix_power(A, j), 2) ** 2 for j in range(400))
    assert total <= float(series.gramian_gain(exact(A.T), exact(A))) < 3 * total


@pytest.mark.parametrize("led", [False, True])
def test_an_enclosure_holds_the_root_or_is_declined(bits, led):
    rng = np.random.default_rng(1)
    tables = [{"name": a, "B": rng.standard_normal((3, 1)), "Q": np.diag(rng.random(3)), "R": 1} for a in "ab"]
    data = lemmalab.case("lq-game", A=rng.standard_normal((3, 3)) / 2, player=tables).data
    system = coupled.conditions(data.game(led=led))
    good = proposals.limit(system, data.terminal())
    sharp = equilibrium.enclose(system, good)
    rough = equilibrium.enclose(system, (good + Matrix.point(rng.standard_normal(good.shape) * 1e-24)).midpoint())
    assert rough.Z.balls.contains(sharp.Z.balls)
    assert rough.values[0].balls.contains(sharp.values[0].balls)
    with pytest.raises(NoValue):
        equilibrium.enclose(system, (good + Matrix.point(rng.standard_normal(good.shape) * 1e-3)).midpoint())
    linear = proposals.Linearised(proposals.FloatConditions(system), sharp.Z.floats)
    product = linear.inverse @ coupled.jacobian(system, sharp.Z, sharp.values).floats
    np.testing.assert_allclose(product, np.eye(len(product)), atol=1e-9)
