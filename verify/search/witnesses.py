"""Whether a witness in JSON refutes a statement, decided as the verdict will decide it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from flint import ctx

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.language.conditions import at_witness
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.scalars import NoValue


class Violation(NamedTuple):
    """The precision at which the claim fails, and whether that is free of floating-point results."""

    bits: int
    rigorous: bool


def violation(statement: Statement, witness: Mapping[str, Any], view: View, work: Budget) -> Violation | None:
    """Decides the statement at the witness, for every value of its constants. Returns None unless it fails there."""
    view = replace(view, computing=None, budget=work)
    with suppress(ValueError, NoValue):
        point = at_witness(statement, witness)
        for bits in view.instance.case.precisions:
            with ctx.workprec(bits):
                outcome = decide(point.refuting or point.body, view.at_point(point.values, point.classes), Context())
            if outcome.status == "fails":
                return Violation(bits, outcome.rigorous)
            if not outcome.retry:
                break
    return None
