"""A boundary problem in discrete time, by block elimination from the last stage, in time linear in the horizon.

Each stage is a costate form with no constant terms: X+ = A X + B U, the costates are Y = Q X + N U + δ own_A'Y+, and
S X + R U + δ own_B'Y+ = 0. The first state is given, and the last costate is Π X. Only the problem from t = 0 must
have one solution from every start, so Π may be infinite at later times.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import ctx, fmpq

from lemmalab.verify.kernel import spectrum
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined

NOT_ONE = "the boundary problem is singular: from almost any start there is no equilibrium, and from the rest several"
_MOST_JOINED = 40  # stages in a row from which the problem is singular
_NARROW = fmpq(1, 2**64)  # the relative radius past which precision is to blame for a pivot that may be singular


@dataclass(frozen=True)
class Block:
    """Some `stages` in a row, as one `form`. The costate is `Pi` X before them, and `later` X+ after them.

    From the first state X, their controls are -K X and the last state is F X.
    """

    stages: Sequence[Costates]
    form: Costates
    later: Matrix
    Pi: Matrix
    K: Matrix
    F: Matrix

    def visited(self, X: Matrix) -> list[tuple[Matrix, Matrix]]:
        """The state and the control at each stage, from the first state."""
        U, m = -self.K @ X, self.stages[0].B.shape[1]
        pairs = [(X, U[:m, :])]
        for t, stage in enumerate(self.stages[:-1], start=1):
            state, control = pairs[-1]
            pairs.append((stage.A @ state + stage.B @ control, U[m * t : m * (t + 1), :]))
        return pairs


@dataclass(frozen=True)
class Eliminated:
    """The blocks in the order of time."""

    blocks: Sequence[Block]

    def path(self, start: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        """The states at t = 0..T, and the controls."""
        pairs, X = list[tuple[Matrix, Matrix]](), start
        for block in self.blocks:
            pairs += block.visited(X)
            X = shortened(block.F @ X)
        return [*(state for state, _ in pairs), X], [control for _, control in pairs]

    def require_minimum(self, multipliers: int, failure: str) -> None:
        """Raises `Undefined` unless the stationary path of a Lagrangian is a strict minimum under its constraints.

        If those are independent, it is one exactly if the Hessian in the controls has one negative eigenvalue for each
        of the `multipliers` among them. The elimination is a block factorisation of the Hessian, so its pivots have the
        same signs between them.
        """
        if sum(_negatives(_pivot(block.form, block.later), failure) for block in self.blocks) != multipliers:
            raise Undefined(failure)


def _negatives(S: Matrix, failure: str) -> int:
    """The number of negative eigenvalues of a regular symmetric matrix. Few bits are far quicker, and often enough."""
    for bits in (128, ctx.prec):
        with ctx.workprec(bits):
            values = spectrum.eigenvalues(S)
        if all(x < 0 or x > 0 for x in values):
            return sum(x < 0 for x in values)
    raise Undecided(f"cannot rule out that {failure}")


def eliminate(stages: Sequence[Costates], Pi: Matrix, failure: str = NOT_ONE) -> Eliminated:
    """Raises `Undefined` with the `failure` unless there is exactly one solution from every start.

    A stage whose pivot is singular is joined to the one before it, since only the whole problem must be regular.
    """
    blocks, end, waiting = list[Block](), len(stages), None
    for time in reversed(range(len(stages))):
        form = stages[time] if waiting is None else _joined(stages[time], waiting)
        try:
            earlier, K, F = _step(form, Pi)
        except (Undecided, Undefined) as error:
            if isinstance(error, Undefined) and (time == 0 or _stays_singular(form, Pi)):
                raise Undefined(failure) from None
            if time == 0 or Pi.radius > Pi.size * _NARROW:
                raise Undecided(f"cannot rule out that {failure}") from None
            if end - time >= _MOST_JOINED:
                raise GaveUp(f"the boundary problem may be singular from {_MOST_JOINED} times in a row") from None
            waiting = form
        else:
            blocks.append(Block(stages[time:end], form, Pi, shortened(earlier), K, F))
            Pi, end, waiting = blocks[-1].Pi, time, None
    return Eliminated(blocks[::-1])


def _step(form: Costates, Pi: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The earlier Π, the gain and the loop. They are expanded around the centre of Π, so that balls swell far less."""
    centre = Pi if Pi.exact else Pi.midpoint()
    near, gap = form.linearised(centre), Pi - centre
    if Pi.exact:
        return Pi + near.residual, near.K, near.F
    F = (Matrix.identity(Pi.shape[1]) + near.reach @ gap).inverse() @ near.F
    pushed = gap @ F
    K = near.K + near.inverse @ form.own_B.T @ pushed * form.timing.discount
    return centre + near.residual + near.adjoint @ pushed, K, F


def _pivot(form: Costates, Pi: Matrix) -> Matrix:
    """The derivative of the controls' conditions in the controls."""
    return form.R + form.own_B.T @ Pi @ form.B * form.timing.discount


def _stays_singular(form: Costates, Pi: Matrix) -> bool:
    """True only if some controls move neither the conditions nor the costate, or some conditions are dependent."""
    pivot, discounted = _pivot(form, Pi), Pi * form.timing.discount
    columns, rows = (
        above(pivot, form.N + form.own_A.T @ discounted @ form.B),
        beside(pivot, form.S + form.own_B.T @ discounted @ form.A),
    )
    return any(each.exact and each.raw.rank() < pivot.shape[0] for each in (columns, rows))


def _joined(first: Costates, then: Costates) -> Costates:
    """Two stages as one, whose control is both of theirs. The conditions of the second are discounted to the first.

    Between them δ Y is Y_X X + Y_U U, plus a term in Y+.
    """
    discount, later = first.timing.discount, then.B.shape[1]
    Y_X, Y_U = then.Q @ first.A * discount, beside(then.Q @ first.B, then.N) * discount

    def padded(matrix: Matrix) -> Matrix:
        return beside(matrix, Matrix.zeros(matrix.shape[0], later))

    return replace(
        first,
        timing=replace(first.timing, discount=discount * then.timing.discount),
        A=then.A @ first.A,
        B=beside(then.A @ first.B, then.B),
        Q=first.Q + first.own_A.T @ Y_X,
        N=padded(first.N) + first.own_A.T @ Y_U,
        S=above(first.S + first.own_B.T @ Y_X, then.S @ first.A * discount),
        R=above(padded(first.R) + first.own_B.T @ Y_U, beside(then.S @ first.B, then.R) * discount),
        own_A=then.own_A @ first.own_A,
        own_B=beside(then.own_A @ first.own_B, then.own_B),
    )
