"""Recursions and gradients. Their rules take the bound symbols, then the body, then the range; see `Bind`."""

from collections.abc import Callable

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Notation, Operation
from lemmalab.theory.core.scope import free_symbols, fresh, substitute
from lemmalab.theory.core.terms import Bind, Defined, Symbol, Term
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, enclosed, joined
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules


def _print_iteration(show: Printer, state: Term, time: Term, body: Term, start: Term, steps: Term) -> Piece:
    if isinstance(body, Defined) and body.range in ((state,), (state, time)):
        return printer.function(rf"{{{show(body.name).solid}}}^{{\circ {FLAT(steps).solid}}}")(show, start)
    return printer.named("iterate")(show, body, start, steps)


def _stays_symmetric(
    is_symmetric: Callable[[Term], bool], state: Symbol, time: Term, body: Term, start: Term, steps: Term
) -> bool:
    """By induction: the first state is symmetric, and a step from a symmetric state gives another."""
    symmetric = fresh(Symbol(state.name, state.latex, "", state.shape, symmetric=True), free_symbols(body))
    return is_symmetric(start) and is_symmetric(substitute(body, {state: symmetric}))


def print_derivative(sign: str) -> Callable[..., Piece]:
    """The form of a derivative with respect to a bound variable, at a point."""

    def form(show: Printer, variable: Term, value: Term, point: Term) -> Piece:
        gradient = printer.big_operator(show, f"{sign}_{{{FLAT(variable).solid}}}", show(value))
        if point == variable:
            return gradient
        return joined([enclosed(gradient), rf"|_{{{FLAT(variable).solid} = {FLAT(point).solid}}}"], Binding.SCRIPTED)

    return form


_NABLA = print_derivative(r"\nabla")

RECORDS = (
    Operation(
        "iterate",
        lambda state, time, body, start, steps: shapes.alike(state, body, start),
        _print_iteration,
        "x t A@x*t y 3",
        spelling=Notation("iterate(..., {3}, {4})"),
        numpy=Notation("iterate(lambda {0}, {1}: {2}, {3}, {4})"),
        helper="def iterate(step, x, steps):\n    for t in range(round(steps)):\n        x = step(x, t)\n    return x",
        domain=rules.count_nonnegative,
        generic=rules.count_whole,
        symmetric=_stays_symmetric,
    ),
    # Each entry is the change along one unit direction. It is undefined wherever the value is.
    Operation(
        "gradient",
        shapes.first,
        lambda show, direction, change, value: printer.big_operator(show, r"\nabla", show(value)),
        "y 2*x@y x@x",
        spelling=Notation("grad({2}, ...)"),
        numpy=Notation("gradient(lambda {0}: {1}, {zeros})"),
        helper=(
            "def gradient(change, like):\n"
            "    units = np.eye(np.size(like)).reshape(-1, *np.shape(like))\n"
            "    return np.reshape([change(unit) for unit in units], np.shape(like))"
        ),
        derivative=lambda term, _, change, value: Bind("gradient", term.variables, term.range, change),
    ),
    # partial(value, member): the gradient in one member of a family. Unfolding makes it one of the next kind.
    Operation("partial", lambda value, member: member, lambda show, value, x: _NABLA(show, x, value, x), ""),
    # A gradient as it is written. Unfolding differentiates its body, which gives the kind above.
    Operation("nabla", lambda variable, value, point: shapes.alike(variable, point), _NABLA, "x x@A@x y"),
)
