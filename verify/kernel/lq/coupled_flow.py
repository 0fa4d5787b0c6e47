"""The coupled Riccati differential equations of a feedback Nash game, by Taylor steps in ball arithmetic.

With the constant 1 appended to the state and τ = T - t, each V = [[P, p], [p', c]] obeys

    dV/dτ = Q° + F'V + V F - ρV, plus tr(P W) in its corner,

where the joint gain K is affine in all the V. If V + [0, h] dV/dτ(X) lies in a box X, the solution exists for a further
time h and stays in X, so the last Taylor coefficient at X bounds the remainder. The balls widen with each step. They
show that there is a solution and can refute an equation, but have too few digits to be reported.
"""

from collections.abc import Sequence

from flint import arb, arb_mat, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.normal_form import Game, Policy, Solution, Stage, blocks
from lemmalab.verify.kernel.lq.stage_game import Roles, reaction
from lemmalab.verify.kernel.matrix import Matrix, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, Scalar

_ORDER, _MOST_STEPS = 20, 150
_ACCURACY = fmpq(1, 10**14)  # of a step, beside the change in it
Values = Sequence[arb_mat]  # one for each player


class _Equations:
    def __init__(self, game: Game) -> None:
        roles = Roles.numbered(game.sizes)
        players, (n, m) = [affine.augmented(game, i) for i in range(len(game.sizes))], game.B.shape
        inverse = reaction([(each.R, Matrix.identity(m)) for each in players], roles)[1]
        # K is the sum over the players of shares[i] (N_i' + B'V_i).
        self._shares = [(inverse @ own.T @ own).balls for own in (roles.selector([i]) for i in roles.followers)]
        self._A, self._B = players[0].damped(players[0].A).balls, players[0].B.balls
        self._costs = [(each.Q.balls, each.N.T.balls, each.R.balls / 2) for each in players]
        self._noise, self._corner = diagonal(game.W, Matrix.zeros(1)), diagonal(Matrix.zeros(n, n), Matrix.identity(1))

    def gain(self, values: Values, *, constant: bool = True) -> arb_mat:
        """K, or only its part that is linear in the values."""
        pulled = (self._B.transpose() * V + N * int(constant) for V, (_, N, _) in zip(values, self._costs, strict=True))
        first, *others = (share * each for share, each in zip(self._shares, pulled, strict=True))
        return sum(others, first)

    def series(self, values: Values, order: int) -> list[Values]:
        """The Taylor coefficients in τ, up to this order, of the solution that starts at these values."""
        V, K, F = [values], list[arb_mat](), list[arb_mat]()
        for k in range(order):
            K.append(self.gain(V[k], constant=k == 0))
            F.append(self._A * int(k == 0) - self._B * K[k])
            V.append([])
            for i, (Q, N, half_R) in enumerate(self._costs):
                half = -K[k].transpose() * N
                for a in range(k + 1):
                    half += K[a].transpose() * (half_R * K[k - a]) + V[k - a][i] * F[a]
                noise = self._corner.balls * self._noise.inner(Matrix(V[k][i]))
                V[-1] = [*V[-1], (Q * int(k == 0) + half + half.transpose() + noise) / (k + 1)]
        return V

    def stepped(self, values: Values, h: Scalar) -> Values | None:
        """The values a time h later; None unless they are accurate, and the solution exists until then."""
        times = scalars.hull(0, h)

        def image(box: Values) -> list[arb_mat]:
            return [V + slope * times for V, slope in zip(values, self.series(box, 1)[1], strict=True)]

        guess = [Matrix(each) for each in image(values)]
        margin = scalars.maximum(*(each.radius for each in guess)) + fmpq(1, 2**40)
        box = [each.widened(margin).balls for each in guess]
        if not all(outer.contains(inner) for outer, inner in zip(box, image(box), strict=True)):
            return None
        result = self.series(box, _ORDER)[-1]
        if not max(Matrix(each).radius for each in result) * h**_ORDER < margin * _ACCURACY:
            return None
        for coefficients in reversed(self.series(values, _ORDER - 1)):
            result = [each + later * arb(h) for each, later in zip(coefficients, result, strict=True)]
        return result


def at_both_ends(game: Game) -> Solution:
    """The stages t = 0 and t = T. Raises `GaveUp` unless the solution is shown to exist between them."""
    equations, n, horizon = _Equations(game), game.A.shape[0], game.timing.horizon
    assert horizon is not None
    last: Values = [affine.bordered(each.Q, each.q, each.s).balls for each in game.terminals]
    values, left, share = last, fmpq(1), fmpq(1, 2)  # of the horizon
    for _ in range(_MOST_STEPS):
        share = min(share, left)
        if (earlier := equations.stepped(values, horizon * share)) is None:
            share /= 2
        elif (left := left - share) == 0:
            break
        else:
            values, share = earlier, share * fmpq(9, 8)
    else:
        raise GaveUp("the coupled Riccati differential equations were not shown to have a solution up to the horizon")

    def stage(own: Values) -> Stage:
        gain = Matrix(equations.gain(own))
        joint = Policy(gain[:, :n], gain[:, n:])
        policies = tuple(Policy(joint.K.picked(rows), joint.k.picked(rows)) for rows in blocks(game.sizes))
        changes = tuple(affine.unbordered(Matrix(-slope)) for slope in equations.series(own, 1)[1])
        return Stage(
            policies, tuple(affine.unbordered(Matrix(V)) for V in own), *affine.closed_loop(game, joint), changes
        )

    stages = [stage(earlier), stage(last)]
    summary = "the coupled Riccati differential equations have a solution on the whole interval"
    return Solution(stages, summary, affine.costs_from(game.initial, stages[0].values))
