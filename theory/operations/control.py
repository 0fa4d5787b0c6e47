"""The solutions of Stein, Lyapunov and Riccati equations, and series over the powers of a stable matrix."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import Cost, Function, Notation, Operation
from lemmalab.theory.core.shapes import SCALAR, Shape
from lemmalab.theory.core.terms import Call, Identity, Number, Term
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Piece, enclosed, literal, scripted
from lemmalab.theory.latex.printer import Printer
from lemmalab.theory.operations import rules

LYAPUNOV_COST = Cost(
    20, lambda n, words, precision: 1500 + 20 * n**2 + 0.1 * n**3 * precision**1.8 + (400 * words if n <= 4 else 0)
)
RICCATI_COST = Cost(90, lambda n, words, precision: 1500 + 40 * n**2 * precision + 2 * n**3 * precision**1.5)


def _stable(*matrices: Term) -> list[Proposition]:
    return [Proposition(Call("spectral_radius", A), "<", Number(1)) for A in matrices]


def _stein(U: Shape, C: Shape, V: Shape) -> Shape:
    return shapes.product(shapes.product(shapes.square(U), C), shapes.square(V))


def _stein_change(X: Call, dU: Term, dC: Term, dV: Term) -> Term:
    U, _, V = X.operands
    return fn.stein(U, dC + dU @ X @ V + U @ X @ dV, V)


def _lyapunov_change(X: Call, dA: Term, dQ: Term) -> Term:
    A = X.operands[0]
    return fn.dlyap(A, dQ + dA @ X @ A.T + A @ X @ dA.T)


def riccati_shape(A: Shape, B: Shape, Q: Shape, R: Shape) -> Shape:
    """The shape of the solution of a Riccati equation."""
    n, m = A[:1], B[1:]
    fits = len(n + m) == 2 and all(map(shapes.same, (A, B, Q, R), (n + n, n + m, n + n, m + m)))
    shapes.require(fits, "A and Q square with the rows of B, and R square with its columns")
    return A


def _riccati_change(P: Call, dA: Term, dB: Term, dQ: Term, dR: Term) -> Term:
    """The optimal gain K is stationary, so its own change has no effect to first order."""
    A, B, _, R = P.operands
    K = fn.inverse(R + B.T @ P @ B) @ B.T @ P @ A
    closed, moved = A - B @ K, dA - dB @ K
    return fn.dlyap(closed.T, dQ + K.T @ dR @ K + moved.T @ P @ closed + closed.T @ P @ moved)


def _of_pair(A: Shape, B: Shape) -> Shape:
    shapes.product(shapes.square(A), B)
    return SCALAR


def _power_norms(U: Shape, H: Shape, V: Shape) -> Shape:
    shapes.product(shapes.product(U, shapes.square(H)), V)
    return SCALAR


def _print_series(show: Printer, *factors: Piece) -> Piece:
    return printer.big_operator(show, r"\sum_{j \ge 0}", printer.product(factors))


def _jth(show: Printer, base: Term) -> list[Piece]:
    return [] if base == Number(1) else [scripted(show(base), "j")]


def _print_power_norms(show: Printer, U: Term, H: Term, V: Term) -> Piece:
    before = [] if isinstance(U, Identity) else show.factors(U)
    return enclosed(printer.product([*before, *_jth(show, H), *show.factors(V)]), r"\lVert", r"\rVert")


def _series(name: str, *weight: Piece) -> Operation:
    return Operation(
        name,
        shapes.scalars,
        lambda show, c, f: _print_series(show, *weight, *_jth(show, f), show(c)),
        "norms t",
        domain=lambda c, f: [Proposition(fn.absolute(f), "<=", Number(1))],
    )


RECORDS = (
    Operation(
        "stein",
        _stein,
        lambda show, U, C, V: _print_series(show, *_jth(show, U), *show.factors(C), *_jth(show, V)),
        "A S A",
        domain=lambda U, C, V: _stable(U, V),
        derivative=_stein_change,
        equation=lambda X, U, C, V: C + U @ X @ V,
    ),
    Operation(
        "dlyap",
        lambda A, Q: _stein(A, Q, A),
        printer.named("dlyap"),
        "A S",
        function=Function("dlyap", ("square", "square")),
        numpy=Notation("dlyap({all})"),
        helper="def dlyap(A, Q):\n    return la.solve(np.eye(A.size) - np.kron(A, A), Q.ravel()).reshape(A.shape)",
        domain=lambda A, Q: _stable(A),
        derivative=_lyapunov_change,
        equation=lambda X, A, Q: Q + A @ X @ A.T,
        symmetric=lambda is_symmetric, A, Q: is_symmetric(Q),
        cost=LYAPUNOV_COST,
    ),
    # The stabilising solution of the Riccati equation.
    Operation(
        "dare",
        riccati_shape,
        printer.named("dare"),
        "A B S R",
        function=Function("dare", ("square", "matrix", "semidefinite", "definite")),
        numpy=Notation("dare({all})"),
        helper=(
            "def dare(A, B, Q, R):\n"
            "    G, one = B @ la.solve(R, B.T), np.eye(len(A))\n"
            "    P = Q + 1e-15 * (la.norm(Q) or 1) * one\n"
            "    for _ in range(60):  # each step doubles the horizon\n"
            "        M = la.inv(one + G @ P)\n"
            "        A, G, P = A @ M @ A, G + A @ M @ G @ A.T, P + A.T @ P @ M @ A\n"
            "    return P"
        ),
        generic=lambda A, B, Q, R: [
            *rules.positive(Call("stabilizable", A, B)),
            *rules.positive(Call("stabilizable", A.T, Q)),
        ],
        derivative=_riccati_change,
        equation=lambda X, A, B, Q, R: Q + A.T @ X @ A - A.T @ X @ B @ fn.inverse(R + B.T @ X @ B) @ B.T @ X @ A,
        symmetric=rules.always_symmetric,
        cost=RICCATI_COST,
    ),
    # 1 if some K makes A - B K stable, and otherwise 0.
    Operation(
        "stabilizable",
        _of_pair,
        printer.named("stabilizable"),
        "A B",
        numpy=Notation("stabilizable({all})"),
        helper=(
            "def stabilizable(A, B):\n"
            "    modes = [x for x in la.eigvals(A) if abs(x) >= 1]\n"
            "    return all(la.matrix_rank(np.hstack([A - x * np.eye(len(A)), B])) == len(A) for x in modes)"
        ),
        cost=Cost(40, lambda n, words, precision: 200 + 0.1 * n**4 * words),
    ),
    # The sequence c_j = |U H^j V|, which only the next two take: sum_j f^j c_j, and sum_j (j + 1) f^j c_j.
    Operation("power_norms", _power_norms, _print_power_norms, "S A B", domain=lambda U, H, V: _stable(H)),
    _series("series"),
    _series("weighted_series", literal("(j + 1)")),
)
