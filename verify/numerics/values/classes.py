"""The guards in the formulas of explicit functions. The search writes each unknown function out as such a formula."""

import numpy as np

from lemmalab.verify.numerics.batched_linear import Batch, only
from lemmalab.verify.numerics.values.rule import Rule


def _settled(sufficient: Batch, necessary: Batch) -> Batch:
    return np.where(sufficient < 0, sufficient, only(necessary >= 0, necessary))


RULES = {
    "proximal": Rule(lambda y, margin: only(margin > 0, y), "none"),
    "settled": Rule(_settled, "none"),
    "unsettled": Rule(lambda zero: zero + np.nan, "none"),
}
