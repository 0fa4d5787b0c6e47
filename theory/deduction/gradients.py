"""A formula for a gradient: the first-order change along any direction is its inner product with that direction.

The step's data is a proof of that identity. It has no premises, so none can say anything of the direction.
"""

from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.squares import identity_of


def along_direction(gradient: Term, formula: Term) -> tuple[Term, Term]:
    """The change along the gradient's direction, and the formula's inner product with that direction."""
    direction, change, _ = gradient.operands
    if len(formula.shape) == 2:
        return change, fn.trace(formula.T @ direction)
    return change, formula @ direction if formula.shape else formula * direction


def gradient_identity(equation: Proposition) -> Vanishes:
    """The identity that gives an equation, one of whose sides is a gradient."""
    sides = (equation.left, equation.right)
    gradient, formula = sides if is_call(equation.left, "gradient") else sides[::-1]
    require(equation.sign == "==" and is_call(gradient, "gradient"), "it is not about a gradient")
    require(gradient.operands[0] not in free_symbols(formula), "a gradient depends on its direction")
    change, paired = along_direction(gradient, formula)
    return identity_of(Proposition(change, "==", paired), Zero(), [])


def _gradient(step: Inference, setting: Setting) -> None:
    sides = (step.conclusion.left, step.conclusion.right)
    require(all(x in setting.sequent.defined for x in sides if is_call(x, "gradient")), "it brings in a new gradient")
    gradient_identity(step.conclusion).check(step.data, setting.budget)


METHODS = {"gradient": _gradient}
