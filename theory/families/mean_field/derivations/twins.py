"""The wrong twins of two derivations."""

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.families.mean_field.derivations.decomposition import Qbar, betabar, decomposition
from lemmalab.theory.families.mean_field.derivations.fixed_point import fixed_point
from lemmalab.theory.families.mean_field.equilibrium import FORMULAS, K2
from lemmalab.theory.lemmas.quadratic import squared


def wrong_fixed_point() -> Derivation:
    """The fixed point, compared with formulas in which the offset has the wrong sign."""
    return fixed_point(formulas={**FORMULAS, K2: -FORMULAS[K2]})


def wrong_decomposition() -> Derivation:
    """The decomposition with its constant subtracted."""
    return decomposition(constant=-squared(betabar, Qbar))
