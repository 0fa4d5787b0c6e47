"""The stationary solution of the costate form, and where the roots of its pencil lie.

The loop F has dim X of the roots. The others are the inverses of the eigenvalues of the adjoint, or in continuous time
their negatives. Both times are treated through `Costates.step`, whose roots are stable inside the unit circle.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from flint import ctx, fmpq, fmpq_poly

from lemmalab.verify.kernel import pencil, riccati, roots, scalars, series, spectrum
from lemmalab.verify.kernel.continuous import scale_above
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.roots import RootCount
from lemmalab.verify.kernel.scalars import ONE, GaveUp, Scalar, Undecided, Undefined

MOST_COUNTED_EXACTLY = 240  # states and costates
_MOST_EXACT_ENTRIES = 64


def enclose(form: Costates, candidate: Matrix, *, unique: bool) -> riccati.Dichotomy:
    """Encloses the Π near the candidate, with a step of its loop, if F is stable and its roots lie below all others.

    The series in the adjoint and F converges exactly if the product of their spectral radii is below 1. So there is
    only one such Π, whatever the candidate is. With `unique`, the other roots must be strictly unstable.
    It is exact if the candidate solves the equation exactly.
    """
    if candidate.shape != form.Q.shape:
        raise Undecided("the approximate costates have the wrong shape")
    try:
        short = candidate.exact and candidate.shape[0] * candidate.shape[1] <= _MOST_EXACT_ENTRIES
        solves = short and form.linearised(candidate).residual.is_zero
        Pi = candidate if solves else candidate.midpoint()
        step = form.step(Pi)
    except Undefined:
        raise Undecided("the approximate costates do not determine the controls") from None
    for _ in range(ctx.prec // 2 if form.timing.continuous else 0):  # norms over a short time hide the decay
        if not fmpq(1, 2) < step.A.stretch * step.D.stretch < 2 ** (4 * ctx.prec):
            break
        step = step.then(step)
    found = riccati.enclose_near(riccati.Dichotomy(Pi, step.A, step.D, step.G), step.H)
    if not unique:
        series.stein_gain(found.adjoint, found.F)
    elif not series.is_stable(found.adjoint):
        raise Undecided("the approximate costates leave a stable root outside the loop")
    if not series.is_stable(found.F):
        raise Undecided("the solution near the approximate costates is not stable")
    return replace(found, Pi=Pi) if solves else found


def stationary(form: Costates, Pi: Matrix) -> tuple[Matrix, Matrix]:
    """[Π π] and [K k], for a root Π. With L the response and D the adjoint, π = q - L r + D (Π d + π).

    In continuous time 0 = q - L r + Π d + D π. Either is singular exactly if the pencil has a root at rest.
    """
    near, pi, k = form.linearised(Pi), Matrix.zeros(Pi.shape[0]), Matrix.zeros(form.R.shape[0])
    if not all(each.is_zero for each in (form.d, form.q, form.r)):
        pushed, source = Pi @ form.d, form.q - near.response @ form.r
        try:
            if form.timing.continuous:
                pi = later = -near.adjoint.inverse() @ (source + pushed)
            else:
                pi = (Matrix.identity(Pi.shape[0]) - near.adjoint).inverse() @ (source + near.adjoint @ pushed)
                later = (pushed + pi) * form.timing.discount
        except (Undecided, Undefined):
            steady = Pencil.of(form).at_rest
            if steady.exact and steady.raw.det() == 0:
                raise GaveUp("the equations of the offsets are singular: they have no solution, or many") from None
            raise Undecided("the equations of the offsets cannot be told from singular ones") from None
        k = near.inverse @ (form.r + form.own_B.T @ later)
    return beside(Pi, pi), beside(near.K, k)


@dataclass(frozen=True)
class Pencil:
    """A root x of det(x right - left) is stable if |x| √discount < 1. `at_rest` is singular if a path can rest."""

    left: Matrix
    right: Matrix
    discount: Scalar
    at_rest: Matrix

    @staticmethod
    def of(form: Costates) -> "Pencil":
        """In continuous time a Cayley transform takes the left half-plane to the disc. Infinite roots are unstable."""
        (c, n), zeros = form.Q.shape, Matrix.zeros
        try:
            near = form.linearised(zeros(c, n))
        except (Undecided, Undefined):
            try:
                near = form.linearised(form.generic())
            except Undefined:
                raise GaveUp("the costates do not determine the controls") from None
        if form.timing.continuous:
            M, one = form.flow(near).generator, Matrix.identity(n + c)
            shift = one * scale_above(M.size)
            return Pencil(shift + M, shift - M, ONE, M + one * (form.timing.discount / 2))
        left = above(beside(near.F, zeros(n, c)), beside(-near.residual, Matrix.identity(c)))
        right = above(beside(Matrix.identity(n), near.reach), beside(zeros(c, n), near.adjoint))
        return Pencil(left, right, form.timing.discount, right - left)

    @property
    def exact(self) -> bool:
        """Whether all the data are."""
        return self.left.exact and self.right.exact and isinstance(self.discount, fmpq)

    @property
    def damped(self) -> tuple[Matrix, Matrix]:
        """The pair (left, right) whose stable roots are those inside the unit circle."""
        return self.left * scalars.sqrt(self.discount), self.right

    @cached_property
    def polynomial(self) -> fmpq_poly:
        """det(x right - left), exactly."""
        if not self.exact:
            raise Undecided("a root is near the boundary of stability, and the data are not exact")
        if self.left.shape[0] > MOST_COUNTED_EXACTLY:
            raise GaveUp(f"a root is near the boundary of stability, and at most {MOST_COUNTED_EXACTLY} are counted")
        return pencil.pencil_polynomial(self.left, self.right)

    def count_exactly(self) -> RootCount:
        """How many roots are stable, and how many on the boundary."""
        if self.polynomial == 0:
            raise GaveUp("the conditions of the equilibrium do not determine its path")
        return roots.count_discounted(self.polynomial, self.discount)


def count_pencil_roots(left: Matrix, right: Matrix, factors: Matrix, inside: int) -> RootCount:
    """Proves that det(x right - left) has `inside` roots inside the circle and none on it.

    Let X be U'U - V'V, where U is the first `inside` rows of the square matrix `factors` and V the rest. If
    right'X right - left'X left is positive definite, no root is on the circle, X is positive on the image of the
    stable subspace and negative on that of the unstable one. It has room for no more than `inside` and the rest.
    """
    size = left.shape[0]
    if factors.shape != (size, size) or not 0 <= inside <= size:
        raise Undecided("the proposed factors do not fit the pencil")
    signed = Matrix.of([row if i < inside else [-entry for entry in row] for i, row in enumerate(factors.rows)])
    X = Matrix(factors.balls).T @ signed
    if not spectrum.lambda_min(right.T @ X @ right - left.T @ X @ left) > 0:
        raise Undecided("the roots could not be separated from the unit circle")
    return RootCount(inside, 0)
