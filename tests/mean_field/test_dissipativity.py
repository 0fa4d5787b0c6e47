"""Weights that make a coupling dissipative, or the dual certificate that none do."""

from fractions import Fraction

import pytest

from lemmalab.verify.families.mean_field import dissipativity
from lemmalab.verify.kernel.matrix import Matrix, kronecker
from lemmalab.verify.kernel.scalars import Undecided


@pytest.mark.usefixtures("bits")
@pytest.mark.parametrize("states", [1, 3])
@pytest.mark.parametrize("margin", [Fraction(sign, 10**digits) for sign in (1, -1) for digits in (1, 6)])
def test_two_populations_have_weights_exactly_if_the_determinant_is_positive(margin, states):
    """A 2 by 2 matrix with a positive diagonal is diagonally stable exactly then."""
    coupling = kronecker(Matrix.rational([[1, 50], [(1 - margin) / 25, 2]]), Matrix.identity(states))
    data = (coupling, Matrix.identity(2 * states), states)
    attempts = [
        lambda: dissipativity._check_weights(
            Matrix.point(dissipativity._best_weights(coupling.floats, states)[0]), *data
        ),
        lambda: dissipativity._check_dual(dissipativity._propose_dual(coupling, states), *data),
    ]
    right, wrong = attempts if margin > 0 else reversed(attempts)
    assert right().holds == (margin > 0)
    with pytest.raises(Undecided):
        wrong()
