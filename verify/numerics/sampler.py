"""Sampling, in floats, a formula whose variables have their values in the kernel."""

from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.classes.witnesses import Formula
from lemmalab.verify.kernel.draws import Outside
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.sampling import Block
from lemmalab.verify.kernel.scalars import GaveUp, radius
from lemmalab.verify.kernel.values import classes
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.outcomes import sampled_outcomes

_POINTS = 5  # at which a wide ball is tried, such as another sampled mean: its centre, and then corners


class _WithMembers(Batched):
    """Floats in which a witness's explicit function, operator or set has its formula too."""

    lazy = {**classes.LAZY, **Batched.lazy}  # noqa: RUF012


def sample(walk: Walker, body: Term, block: Block, budget: Budget) -> tuple[Batch, Batch]:
    """The values at the rows of a block, and their weights."""
    rng = np.random.default_rng(0)

    def floats(value: Any) -> Any:
        if isinstance(value, Formula):
            return replace(value, parameters=tuple(map(floats, value.parameters)))
        if not isinstance(value, Matrix | arb | fmpq):
            raise GaveUp("a table of values cannot serve where an expectation is sampled")
        matrix = entries.as_matrix(value)
        centre = matrix.floats[None]
        radii = np.reshape([float(radius(each)) for each in entries.of(matrix)], matrix.shape)
        if radii.max() <= 1e-14 * np.abs(centre).max():
            return centre
        corners = radii * rng.choice([-1, 1], (_POINTS // 2, *matrix.shape))
        return np.concatenate([centre, centre + corners, centre - corners])

    with np.errstate(all="ignore"):
        return sampled_outcomes(Outside(walk, _WithMembers(budget=budget), floats), body, block)
