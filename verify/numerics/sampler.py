"""Sampling, in floats, a formula whose variables have their values in the kernel."""

from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.outcomes import Outside
from lemmalab.verify.kernel.sampling import Block
from lemmalab.verify.kernel.scalars import GaveUp, radius
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.outcomes import sampled_outcomes

_POINTS = 5  # at which a wide ball is tried, such as another sampled mean: its centre, and then corners


def sample(walk: Walker, body: Term, block: Block, budget: Budget) -> tuple[Batch, Batch]:
    """The values at the rows of a block, and their weights."""
    rng = np.random.default_rng(0)

    def floats(value: Any) -> Batch:
        if not isinstance(value, Matrix | arb | fmpq):
            raise GaveUp("an expectation over an unknown function is computed only if it is a polynomial")
        matrix = value if isinstance(value, Matrix) else Matrix.of([[value]])
        centre = matrix.floats[None]
        radii = np.reshape([float(radius(each)) for each in entries.of(matrix)], matrix.shape)
        if radii.max() <= 1e-14 * np.abs(centre).max():
            return centre
        corners = radii * rng.choice([-1, 1], (_POINTS // 2, *matrix.shape))
        return np.concatenate([centre, centre + corners, centre - corners])

    with np.errstate(all="ignore"):
        return sampled_outcomes(Outside(walk, Batched(budget=budget), floats), body, block)
