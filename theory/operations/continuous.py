"""Linear systems in continuous time: the matrix exponential and logarithm, and Lyapunov and Riccati equations."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import Cost, Function, Notation, Operation
from lemmalab.theory.core.terms import Call, Identity, Number, Term
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import literal, scripted
from lemmalab.theory.latex.printer import FLAT
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.control import LYAPUNOV_COST, RICCATI_COST, riccati_shape
from lemmalab.theory.operations.spectral import RADIUS_COST, SINGULAR_VALUES


def _lyapunov_change(X: Call, dA: Term, dQ: Term) -> Term:
    return Call("lyap", X.operands[0], dQ + dA @ X + X @ dA.T)


def _riccati_change(P: Call, dA: Term, dB: Term, dQ: Term, dR: Term) -> Term:
    """The optimal gain K is stationary, so its own change has no effect to first order."""
    A, B, _, R = P.operands
    K = fn.inverse(R) @ B.T @ P
    moved = dA - dB @ K
    return Call("lyap", (A - B @ K).T, dQ + K.T @ dR @ K + moved.T @ P + P @ moved)


def _riccati_exists(A: Term, B: Term, Q: Term, R: Term) -> list[Proposition]:
    """The Cayley transform (A - g)^-1 (A + g), for g above every eigenvalue, takes Hurwitz modes to stable ones."""
    shift = (fn.trace(A.T @ A) + 1) * Identity(A.shape[0])
    discrete = fn.inverse(A - shift) @ (A + shift)
    return [*rules.positive(Call("stabilizable", discrete, B)), *rules.positive(Call("stabilizable", discrete.T, Q))]


RECORDS = (
    Operation(
        "spectral_abscissa",
        shapes.of_square,
        printer.named("spa"),
        "A",
        function=Function("spectral_abscissa", ("square",)),
        numpy=Notation("la.eigvals({0}).real.max()"),
        cost=RADIUS_COST,
    ),
    Operation(
        "expm",
        shapes.square,
        lambda show, A: scripted(literal(r"\mathrm{e}"), FLAT(A).solid),
        "A",
        function=Function("expm", ("square",)),
        numpy=Notation("expm({0})"),
        helper=(
            "def expm(A):\n"
            "    halvings, one = max(0, np.frexp(la.norm(A))[1]), np.eye(len(A))\n"
            "    X = one\n"
            "    for k in range(20, 0, -1):\n"
            "        X = one + A @ X / (k * 2.0**halvings)\n"
            "    return la.matrix_power(X, 2 ** int(halvings))"
        ),
        derivative=rules.corner,
        symmetric=rules.keeps_symmetry,
        cost=Cost(15, lambda n, words, precision: 50 + 10 * n**2 * precision + 3 * n**3 * precision**1.8),
    ),
    Operation(
        "logm",
        shapes.square,
        printer.function(r"\log"),
        "S",
        function=Function("logm", ("definite",)),
        numpy=Notation("logm({0})"),
        helper="def logm(S):\n    w, V = la.eigh(S)\n    return V * np.log(w) @ V.T",
        symmetric=rules.always_symmetric,
        cost=SINGULAR_VALUES,
    ),
    Operation(
        "lyap",
        lambda A, Q: shapes.alike(shapes.square(A), Q),
        printer.named("lyap"),
        "A-S S",
        function=Function("lyap", ("square", "square")),
        numpy=Notation("lyap({all})"),
        helper=(
            "def lyap(A, Q):\n"
            "    one = np.eye(len(A))\n"
            "    return la.solve(np.kron(A, one) + np.kron(one, A), -Q.ravel()).reshape(A.shape)"
        ),
        domain=lambda A, Q: [Proposition(Call("spectral_abscissa", A), "<", Number(0))],
        derivative=_lyapunov_change,
        equation=lambda X, A, Q: X + A @ X + X @ A.T + Q,
        symmetric=lambda is_symmetric, A, Q: is_symmetric(Q),
        cost=LYAPUNOV_COST,
    ),
    # The stabilising solution of the Riccati equation.
    Operation(
        "care",
        riccati_shape,
        printer.named("care"),
        "A B S R",
        function=Function("care", ("square", "matrix", "semidefinite", "definite")),
        numpy=Notation("care({all})"),
        helper=(
            "def care(A, B, Q, R):\n"
            "    n, Z = len(A), np.block([[A, -B @ la.solve(R, B.T)], [-Q, -A.T]])\n"
            "    for _ in range(100):  # Newton's iteration for the sign of the Hamiltonian\n"
            "        Z = (Z + la.inv(Z)) / 2\n"
            "    Z += np.eye(2 * n)\n"
            "    return -la.lstsq(Z[:, n:], Z[:, :n], rcond=0)[0]"
        ),
        generic=_riccati_exists,
        derivative=_riccati_change,
        equation=lambda X, A, B, Q, R: X + A.T @ X + X @ A - X @ B @ fn.inverse(R) @ B.T @ X + Q,
        symmetric=rules.always_symmetric,
        cost=RICCATI_COST,
    ),
)
