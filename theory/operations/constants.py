"""O(e), and the bounds on a formula over all values of its unnamed constants."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import ATOM, PRODUCT, Notation, Operation
from lemmalab.theory.latex import printer

RECORDS = (
    # order(C, e) is C |e|.
    Operation(
        "order",
        shapes.scalars,
        lambda show, constant, value: printer.function("O")(show, value),
        "",
        spelling=Notation("O({1})"),
        numpy=Notation("{0} * abs({1})", PRODUCT, ATOM),
        expanded=lambda constant, value: constant * fn.absolute(value),
    ),
    # Bind("least_effort", [K], [], relation): the positive K from which on the relation holds. Only the search uses it.
    Operation("least_effort", shapes.scalars, lambda show, effort, relation: show(effort), "", lazy=True),
    # The operands are the formula, and then each constant followed by its domain.
    *(
        Operation(name, shapes.first, lambda show, value, *_: show(value), "", lazy=True, spelling=Notation("{0}"))
        for name in ("bound_below", "bound_above")
    ),
)
