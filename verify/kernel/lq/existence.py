"""Whether the stable root of a Riccati equation is the solution, and proofs that there is no solution.

The last `maximised` entries of the control are a maximiser's. With none the problem is one of optimal control.
"""

from flint import fmpq, fmpq_poly

from lemmalab.verify.kernel import control, order, pencil, roots, spectrum
from lemmalab.verify.kernel.definiteness import definite, require_definite
from lemmalab.verify.kernel.lq.regulator import Regulator, Stabilising
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, Undefined

UNSTABILISABLE = "the system is not stabilizable: A has an unstable mode that B cannot move"
_NOT_CONVEX = "the cost is not convex in the control: no stabilizing solution has R + B'PB positive definite"
_MOST_PENCIL_WORK = 3 * 10**8  # the rows to the fourth power, times the bits of an entry


def require_instant_convexity(R: Matrix, failure: str) -> None:
    """In continuous time a player's own weight R must be definite. A singular one may yet leave a solution."""
    try:
        require_definite(R, failure)
    except Undefined:
        if order.is_semidefinite(R):
            raise GaveUp(f"{failure}: the weight is singular, which is not covered in continuous time") from None
        if not spectrum.lambda_min(R) < 0:
            raise GaveUp(f"{failure}: the weight cannot be told from a singular one") from None
        raise


def require_solution(problem: Regulator, root: Stabilising, maximised: int = 0) -> None:
    """Raises `Undefined` unless G has the right signs, and the minimiser's gain stabilises without the maximiser's."""
    G, size = root.G, problem.R.shape[0]
    if not maximised:
        return require_definite(G, _NOT_CONVEX)
    low, high = range(size - maximised), range(size - maximised, size)
    require_definite(
        -G.picked(high, high), "at the stabilizing root the cost is not strictly concave for the maximiser"
    )
    require_definite(G.picked(low, low), "at the stabilizing root the cost is not strictly convex for the minimiser")
    if not _stabilises(problem, above(root.K.picked(low), Matrix.zeros(maximised, problem.A.shape[0])), root.P):
        raise Undefined("the stabilizing root leaves the loop unstable under the minimiser alone")
    return None


def _stabilises(problem: Regulator, K: Matrix, P: Matrix) -> bool:
    """If x'P x falls strictly along the loop, the loop is stable exactly if P is positive definite (Lyapunov)."""
    answer = definite(P) if definite(problem.weight(K) - problem.residual(P, K)) else None
    return problem.stabilises(K) if answer is None else answer


def stable_roots(problem: Regulator, polynomial: fmpq_poly) -> roots.RootCount:
    """How many roots are stable in the problem's time and with its discount, and how many are on the boundary."""
    if problem.continuous:
        return roots.count_left(polynomial(fmpq_poly([problem.discount / 2, 1])))
    return roots.count_discounted(polynomial, problem.discount)


def is_stabilisable(problem: Regulator, A: Matrix | None = None, B: Matrix | None = None) -> bool:
    """Whether some gain stabilises the problem's pair (A, B), or another, with its discount. The data are exact."""
    A, B = problem.A if A is None else A, problem.B if B is None else B
    if not problem.continuous:
        return control.is_stabilisable(A, B, problem.discount)
    modes = control.unreachable_modes(A, B)
    return stable_roots(problem, modes).inside == modes.degree()


def cannot_stabilise(problem: Regulator, controls: int) -> bool:
    """True only if no gain on the first so many controls stabilises. The weights may be balls."""
    B = problem.B.picked(columns=range(controls))
    exact = problem.A.exact and B.exact and isinstance(problem.discount, fmpq)
    return exact and not is_stabilisable(problem, B=B)


def meets_the_boundary(problem: Regulator) -> bool:
    """True only if the optimality conditions have a mode on the boundary of stability, or at every point.

    If there is a stabilising root, their modes are the poles of its loop and their mirror images. The data are exact.
    """
    A, B, discount = problem.A, problem.B, problem.discount
    n, m = B.shape
    one, zero = Matrix.identity(n), Matrix.zeros
    costate, back = above(one, zero(m, n)), above(A.T, B.T)
    now, later = (back - costate * discount, -costate) if problem.continuous else (-costate, back * -discount)
    left = above(beside(A, B, zero(n, n)), beside(problem.weights, now))
    right = diagonal(one, beside(zero(n + m, m), later))
    if (2 * n + m) ** 4 * max(entry.height_bits() for entry in left.raw.entries()) > _MOST_PENCIL_WORK:
        return False
    polynomial = pencil.pencil_polynomial(left, right)
    return polynomial == 0 or stable_roots(problem, polynomial).on > 0


def _has_too_many_descents(problem: Regulator, maximised: int) -> bool:
    """With a stabilising root, the stage cost is (u + K x)'G (u + K x) wherever the damped state rests or alternates.

    So the KKT matrix of the weights under either constraint has at most n + `maximised` negative eigenvalues.
    """
    n, m = problem.B.shape
    for pole in (0,) if problem.continuous else (1, -1):
        steady = problem.damped(beside(problem.A, problem.B)) - beside(Matrix.identity(n) * pole, Matrix.zeros(n, m))
        kkt = above(beside(problem.weights, steady.T), beside(steady, Matrix.zeros(n, n)))
        if spectrum.eigenvalues(kkt if n <= 12 else Matrix(kkt.balls))[n + maximised] < 0:
            return True
    return False


def _pushes_cancel(problem: Regulator) -> bool:
    """True only if B R^-1 B' misses an unstable mode of A - B R^-1 N', which is then a mode of every root's loop."""
    try:
        pushed = problem.B @ problem.R.inverse()
    except Undefined:
        return False
    return not is_stabilisable(problem, problem.A - pushed @ problem.N.T, pushed @ problem.B.T)


def obstacle(problem: Regulator, maximised: int = 0) -> str | None:
    """Why no stabilising root passes `require_solution`, if that can be shown without one."""
    if cannot_stabilise(problem, problem.R.shape[0] - maximised):
        return "the minimiser cannot stabilize the system: it misses an unstable mode" if maximised else UNSTABILISABLE
    if _has_too_many_descents(problem, maximised):
        if maximised:
            return "the cost is not convex in the minimiser's control"
        return "the cost is not convex in the control, along steady states" if problem.continuous else _NOT_CONVEX
    if not maximised and problem.exact and meets_the_boundary(problem):
        return (
            "there is no stabilizing solution: at some frequency the cost is not strictly convex in the control, so a "
            "solution of the Riccati equation leaves a pole on the "
            + ("imaginary axis" if problem.continuous else "unit circle or R + B'PB not positive definite")
        )
    return rootless(problem) if maximised and problem.exact else None


def rootless(game: Regulator) -> str | None:
    """Why the equation of a zero-sum game has no stabilising root at all, if exact tests show that."""
    if meets_the_boundary(game):
        boundary = "imaginary axis" if game.continuous else "unit circle"
        return f"there is no stabilizing root: a pole of the worst-case loop lies on the {boundary}"
    if _pushes_cancel(game):
        return "there is no stabilizing root: the effects of the two players on an unstable mode cancel"
    return None


def never_convex(game: DynamicGame, i: int) -> str | None:
    """Why player i is strictly convex at no stabilising gains, if its data alone show that."""
    if not order.is_semidefinite(-game.players[i].weights):
        return None
    return f"the cost of player '{game.roles.names[i]}' is not strictly convex: its stage cost is never positive"
