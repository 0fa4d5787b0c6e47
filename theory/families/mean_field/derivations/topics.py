"""The derivations of this family by name, in the order of the document, and the wrong twins of two of them."""

from collections.abc import Callable

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.families.mean_field.derivations.complexity import complexity
from lemmalab.theory.families.mean_field.derivations.constants import constants
from lemmalab.theory.families.mean_field.derivations.cost_gap import cost_gap
from lemmalab.theory.families.mean_field.derivations.decomposition import Qbar, betabar, decomposition
from lemmalab.theory.families.mean_field.derivations.envelope import envelope
from lemmalab.theory.families.mean_field.derivations.finite_population import finite_population
from lemmalab.theory.families.mean_field.derivations.fixed_point import fixed_point
from lemmalab.theory.families.mean_field.derivations.gain_rounds import gain_rounds
from lemmalab.theory.families.mean_field.derivations.gradients import gradients
from lemmalab.theory.families.mean_field.derivations.offset_rounds import offset_rounds
from lemmalab.theory.families.mean_field.derivations.parameters import parameters
from lemmalab.theory.families.mean_field.derivations.repaired_lemmas import repaired_lemmas
from lemmalab.theory.families.mean_field.derivations.riccati import riccati
from lemmalab.theory.families.mean_field.equilibrium import FORMULAS, K2
from lemmalab.theory.lemmas.quadratic import squared

TOPICS: dict[str, Callable[[], Derivation]] = {
    "fixed-point": fixed_point,
    "riccati": riccati,
    "finite-population": finite_population,
    "decomposition": decomposition,
    "gradients": gradients,
    "cost-gap": cost_gap,
    "constants": constants,
    "envelope": envelope,
    "parameters": parameters,
    "repaired-lemmas": repaired_lemmas,
    "gain-rounds": gain_rounds,
    "offset-rounds": offset_rounds,
    "complexity": complexity,
}


def wrong_fixed_point() -> Derivation:
    """The fixed point, held against formulas in which the offset has the wrong sign."""
    return fixed_point(formulas={**FORMULAS, K2: -FORMULAS[K2]})


def wrong_decomposition() -> Derivation:
    """The decomposition with its constant subtracted."""
    return decomposition(constant=-squared(betabar, Qbar))
