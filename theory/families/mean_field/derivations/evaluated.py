"""The formulas that `solve` and `check` evaluate under the repaired theorem. The derived ones must equal them."""

from collections import ChainMap

from lemmalab.theory.families.mean_field import equilibrium, inner_loop, outer_loop

_CONSTANTS = (equilibrium.FORMULAS, inner_loop.CONSTANTS, inner_loop.ENVELOPE, outer_loop.CONSTANTS)
EVALUATED = ChainMap(*_CONSTANTS, outer_loop.REPAIRED, outer_loop.PRINTED)
