"""The guards in the formulas of explicit functions. The search writes each unknown function out as such a formula."""

from lemmalab.verify.numerics.batched_linear import only
from lemmalab.verify.numerics.values.rule import Rule

RULES = {"proximal": Rule(lambda y, margin: only(margin > 0, y), "none")}
LAZY = {"unsettled": lambda walk, term: walk.undefined("", term)}
