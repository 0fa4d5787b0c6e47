"""Functions of probability vectors and of policies."""

import sympy

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Cost, Function, Notation, Operation
from lemmalab.theory.core.shapes import Shape, ShapeError
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.latex import printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.rules import each


def _of_two_vectors(p: Shape, q: Shape) -> Shape:
    return shapes.of_array(shapes.alike(p, q))


def _divergence_change(term: Call, dp: Term, dq: Term) -> Term:
    ratio = each("divide", *term.operands)
    along_p = [] if isinstance(dp, Zero) else [each("log", ratio) @ dp + Call("sum", dp)]
    return rules.total([*along_p, -(ratio @ dq)], term)


def _row_maxima(q: Term, actions: sympy.Expr) -> Term:
    """The second operand is a zero vector with an entry for each state."""
    states = sympy.cancel(q.shape[0] / actions)
    if sympy.denom(states) != 1:
        raise ShapeError(f"rowmax needs a length that is a multiple of {actions}, not {q.shape[0]}")
    return Call("rowmax", q, Zero(states))


def _spell_row_maxima(term: Call) -> str:
    actions = sympy.cancel(term.operands[0].shape[0] / term.shape[0])
    return f"rowmax({{0}}, {str(actions).replace('**', '^')})"


_TRANSCENDENTAL = Cost(per_entry=15)

RECORDS = (
    Operation(
        "kl",
        _of_two_vectors,
        printer.named("KL"),
        "p q",
        function=Function("kl", ("vector", "vector")),
        numpy=Notation("kl({all})"),
        helper="def kl(p, q):\n    return sum(a * np.log(a / b) for a, b in np.broadcast(p, q) if a > 0)",
        domain=lambda p, q: [*rules.nonnegative(p), *rules.positive(q)],
        derivative=_divergence_change,
        cost=_TRANSCENDENTAL,
    ),
    Operation(
        "entropy",
        shapes.of_array,
        printer.named("H"),
        "p",
        function=Function("entropy", ("vector",)),
        numpy=Notation("(-kl({0}, 1))"),
        domain=rules.nonnegative,
        derivative=lambda term, change: -(each("log", term.operands[0]) @ change + Call("sum", change)),
        cost=_TRANSCENDENTAL,
    ),
    Operation(
        "softmax",
        shapes.first,
        printer.named("softmax"),
        "x",
        function=Function("softmax", ("vector",)),
        numpy=Notation("softmax({0})"),
        helper="def softmax(x):\n    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()",
        derivative=lambda term, change: each("times", term, change) - (term @ change) * term,
        cost=_TRANSCENDENTAL,
    ),
    Operation(
        "logsumexp",
        shapes.of_array,
        printer.named("logsumexp"),
        "x",
        function=Function("logsumexp", ("vector",)),
        numpy=Notation("np.logaddexp.reduce({0})"),
        derivative=lambda term, change: Call("softmax", *term.operands) @ change,
        cost=_TRANSCENDENTAL,
    ),
    Operation(
        "proj_simplex",
        shapes.first,
        printer.named("proj_simplex"),
        "x",
        function=Function("proj_simplex", ("vector",)),
        numpy=Notation("proj_simplex({0})"),
        helper=(
            "def proj_simplex(x):\n"
            "    return np.maximum(x - ((np.cumsum(np.sort(x)[::-1]) - 1) / np.arange(1, len(x) + 1)).max(), 0)"
        ),
        cost=_TRANSCENDENTAL,
    ),
    Operation(
        "policy_matrix",
        lambda shape: (shape[0], shape[0] * shape[1]),
        printer.named("policy_matrix"),
        "B",
        function=Function("policy_matrix", ("matrix",)),
        numpy=Notation("policy_matrix({0})"),
        helper="def policy_matrix(pi):\n    return np.kron(np.eye(len(pi)), np.ones(pi.shape[1])) * pi.ravel()",
        derivative=rules.linear,
        cost=Cost(entries="block diagonal"),
    ),
    Operation(
        "rowmax",
        lambda values, states: states,
        lambda show, values, states: printer.named("rowmax")(show, values),
        "z zeros",
        function=Function("rowmax", ("vector", "size"), _row_maxima),
        spelling=Notation(_spell_row_maxima),
        numpy=Notation("np.reshape({0}, (len({1}), -1)).max(axis=1)"),
    ),
)
