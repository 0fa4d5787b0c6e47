"""A boundary problem whose stages differ, by block elimination from the last stage, in time linear in the horizon.

Each stage is a costate form with no discount and no constant terms: X+ = A X + B U, the costates are
Y = Q X + N U + own_A'Y+, and S X + R U + own_B'Y+ = 0. The first state is given, and the last costate is Π X.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined

_MOST_JOINED = 40  # stages in a row from which the problem is singular
_NARROW = fmpq(1, 2**64)  # the relative radius past which precision is to blame for a pivot that may be singular


@dataclass(frozen=True)
class Block:
    """Some `stages` in a row, as one `form`, with Y+ = `later` X+ after them. Their controls are -K X."""

    stages: Sequence[Costates]
    form: Costates
    later: Matrix
    K: Matrix
    F: Matrix

    @property
    def pivot(self) -> Matrix:
        """The derivative of the controls' conditions in the controls."""
        return _pivot(self.form, self.later)


@dataclass(frozen=True)
class Eliminated:
    """The blocks in the order of time, and the first costate Π X."""

    blocks: Sequence[Block]
    Pi: Matrix

    def path(self, start: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        """The states at t = 0..T, and the controls."""
        states, controls = [start], list[Matrix]()
        for block in self.blocks:
            X, U, m = states[-1], -block.K @ states[-1], block.stages[0].B.shape[1]
            for t, stage in enumerate(block.stages[:-1]):
                controls.append(U[m * t : m * (t + 1), :])
                states.append(stage.A @ states[-1] + stage.B @ controls[-1])
            controls.append(U[-m:, :])
            states.append(shortened(block.F @ X))
        return states, controls


def eliminate(stages: Sequence[Costates], Pi: Matrix, failure: str) -> Eliminated:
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
            blocks.append(Block(stages[time:end], form, Pi, K, F))
            Pi, end, waiting = shortened(earlier), time, None
    return Eliminated(blocks[::-1], Pi)


def _step(form: Costates, Pi: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The earlier Π, the gain and the loop. They are expanded around the centre of Π, so that balls swell far less."""
    centre = Pi if Pi.exact else Pi.midpoint()
    near, gap = form.linearised(centre), Pi - centre
    if Pi.exact:
        return Pi + near.residual, near.K, near.F
    F = (Matrix.identity(Pi.shape[1]) + near.reach @ gap).inverse() @ near.F
    pushed = gap @ F
    return centre + near.residual + near.adjoint @ pushed, near.K + near.inverse @ form.own_B.T @ pushed, F


def _pivot(form: Costates, Pi: Matrix) -> Matrix:
    return form.R + form.own_B.T @ Pi @ form.B


def _stays_singular(form: Costates, Pi: Matrix) -> bool:
    """True only if some controls move neither the conditions nor the costate, or some conditions are dependent."""
    pivot = _pivot(form, Pi)
    columns, rows = (
        above(pivot, form.N + form.own_A.T @ Pi @ form.B),
        beside(pivot, form.S + form.own_B.T @ Pi @ form.A),
    )
    return any(each.exact and each.raw.rank() < pivot.shape[0] for each in (columns, rows))


def _joined(first: Costates, then: Costates) -> Costates:
    """Two stages as one, whose control is both of theirs. Between them Y is Y_X X + Y_U U + then.own_A'Y+."""
    Y_X, Y_U, later = then.Q @ first.A, beside(then.Q @ first.B, then.N), then.B.shape[1]

    def padded(matrix: Matrix) -> Matrix:
        return beside(matrix, Matrix.zeros(matrix.shape[0], later))

    return replace(
        first,
        A=then.A @ first.A,
        B=beside(then.A @ first.B, then.B),
        Q=first.Q + first.own_A.T @ Y_X,
        N=padded(first.N) + first.own_A.T @ Y_U,
        S=above(first.S + first.own_B.T @ Y_X, then.S @ first.A),
        R=above(padded(first.R) + first.own_B.T @ Y_U, beside(then.S @ first.B, then.R)),
        own_A=then.own_A @ first.own_A,
        own_B=beside(then.own_A @ first.own_B, then.own_B),
    )
