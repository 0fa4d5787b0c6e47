"""Shapley's value of a constant-sum game, enclosed between the exact best responses to two proposed policies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from flint import ctx, fmpq

from lemmalab.theory.families.markov_games import competition as c
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.programs import optimum
from lemmalab.verify.engine.quantities import finding, require
from lemmalab.verify.families.markov_games import arrays, mdp
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.evaluation import EVALUATION, GAME, START
from lemmalab.verify.families.markov_games.games.forms import Dense
from lemmalab.verify.files.numbers import rounding_caveat
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Optimum, Program, linear_program
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Undecided, as_fraction
from lemmalab.verify.numerics.programs import vertices

_MOST_ROUNDS = 60
_AIM = fmpq(1, 2**160)  # for the enclosure's width, relative to the size of the rewards
_KEPT_BITS = 200
_EXACT_STATES = 8


def maximin(payoff: Array, solver: Callable[[Program], Optimum]) -> tuple[fmpq, Array, Array]:
    """The exact value of a matrix game, and optimal strategies for the rows and for the columns."""
    row, column = payoff.min(1).argmax(), payoff.max(0).argmin()
    if payoff[row].min() == payoff[:, column].max():
        return payoff[row, column], arrays.pure(row, payoff.shape[0]), arrays.pure(column, payoff.shape[1])
    # With entries from 1 to 2, the least total weight that secures 1 against every column is one over the value.
    low, span = payoff.min(), payoff.max() - payoff.min()
    rows, columns = (arrays.matrix(arrays.filled(size, 1, payoff)) for size in payoff.shape)
    found = solver(linear_program(rows, ("nonnegative", arrays.matrix((payoff.T - low) / span + 1), -columns)))
    total = found.value
    if not isinstance(total, fmpq) or found.proof.point is None or found.proof.multipliers is None:
        raise GaveUp("a matrix game was not solved exactly")
    x, y = (arrays.vector(part[0]) / total for part in (found.proof.point, found.proof.multipliers))
    return low + (1 / total - 1) * span, x, y


def stage_games(game: Dense, q: Array, solver: Callable[[int, Program], Optimum]) -> tuple[Array, Array, Array]:
    """By state: the values and both strategies of the matrix games in a table [state][joint action]."""
    solved = [maximin(own.reshape(game.actions), lambda each, s=s: solver(s, each)) for s, own in enumerate(q)]  # type: ignore[misc]
    values, x, y = map(np.array, zip(*solved, strict=True))
    return values, x, y


def certified(view: View, step: str) -> Callable[[int, Program], Optimum]:
    """A solver of linear programs, by state, whose solutions a certificate stores under this step."""
    return lambda state, program: optimum(view, f"{step}/state/{state}", program)


def backed_up(game: Dense, values: Array) -> Array:
    """The first player's action values, if the next states have these values."""
    return game.rewards[0] + game.P @ values * game.gamma


def _affordable(game: Dense) -> Dense:
    """The game in balls, if exact values would be very long."""
    return game if len(game.P) <= _EXACT_STATES else game.converted(arrays.balls)


def _midpoints(values: Array) -> Array:
    return arrays.vector(arrays.matrix(values).rational_midpoint())


def lower_value(game: Dense, x: Array) -> Array:
    """The value that the policy x guarantees the first player against a best response."""
    opposed = replace(game, rewards=np.stack([game.rewards[0], -game.rewards[0]]))
    return -mdp.optimal(_affordable(opposed).against(1, x), game.gamma)[0][0]


def _upper_value(game: Dense, y: Array) -> Array:
    return mdp.optimal(_affordable(game).against(0, y), game.gamma)[0][0]


def rounded(values: Array, unit: fmpq) -> Array:
    """The nearest multiples of the unit."""
    return np.frompyfunc(lambda x: (x / unit).round() * unit, 1, 1)(values)


def _proposal(view: View, game: Dense) -> Matrix:
    """Proposes both policies, by Newton's method on Shapley's equation, or by Hoffman and Karp's where that stalls."""
    scale, values = np.abs(game.rewards).max() or ONE, arrays.filled(len(game.P), 0, game.P)
    best: tuple[Any, Array, Array] | None = None

    def attempt(at: Array) -> tuple[Any, Array, Array, Array]:
        view.instance.work += 10 * len(at)
        _, x, y = stage_games(game, backed_up(game, at), lambda _, program: vertices.optimum(program))
        if len(at) > 1:  # with one state, these are optimal already
            x, y = (np.array(list(map(_shortened, own))) for own in (x, y))
        low = _midpoints(lower_value(game, x))
        return (_midpoints(_upper_value(game, y)) - low).max(), x, y, low

    for _ in range(_MOST_ROUNDS):
        width, x, y, low = attempt(values)
        quick = best is None or 2 * width <= best[0]
        best = (width, x, y) if best is None or width < best[0] else best
        if width <= _AIM * scale:
            break
        values = _midpoints(_affordable(game).values(arrays.product_law([x, y]))[0]) if quick else low
        values = rounded(values, scale / 2**_KEPT_BITS)
    assert best is not None
    guess = arrays.rationals(np.array([as_fraction(v).limit_denominator(10**12) for v in low]))
    if best[0] and np.abs(guess - low).max() <= _AIM * scale:  # the value seems rational, and may be found exactly
        best = min(best, attempt(guess)[:3], key=lambda each: each[0])
    return arrays.matrix(np.hstack(best[1:]))


def _shortened(law: Array) -> Array:
    """The distribution itself if its fractions are short, and else a nearby one with bounded denominators."""
    if max(p.height_bits() for p in law) < 64:
        return law
    law = rounded(law, fmpq(1, 2**_KEPT_BITS))
    law[law.argmax()] += 1 - law.sum()
    return law


def _value(view: View) -> Matrix:
    require(view, c.constant_sum)
    game = view[GAME]

    def enclosure(candidate: Matrix) -> Matrix:
        if candidate.shape != (len(game.P), sum(game.actions)) or not candidate.exact:
            raise Undecided("the stored policies do not fit the game")
        x, y = np.hsplit(arrays.entries(candidate), [game.actions[0]])
        if not all(own.min() >= ZERO and (own.sum(1) == ONE).all() for own in (x, y)):
            raise Undecided("the stored policies are not probability laws")
        ends = zip(lower_value(game, x), _upper_value(game, y), strict=True)
        return Matrix.of([[low if low == high else scalars.hull(low, high)] for low, high in ends])

    def propose() -> Matrix:
        with ctx.workprec(2 * _KEPT_BITS):
            return _proposal(view, game)

    return view.checked("policies", propose, enclosure)


def _is_constant_sum(view: View) -> Finding:
    rewards = view[GAME].rewards
    if len(rewards) != 2:
        return Finding(False, "the game does not have two players")
    spread = rewards.sum(0).max() - rewards.sum(0).min()
    caveat = rounding_caveat(as_fraction(spread), as_fraction(np.abs(rewards).max())) if spread else ""
    return finding(
        not spread, f"the sum of the two rewards varies by {scalars.decimal(spread).normalize():.3g}{caveat}"
    )


def _residual(view: View) -> Any:
    """Shapley's operator is applied exactly, to the exact value of the case's policies."""
    game, values = view[GAME], _played(view)
    return np.abs(stage_games(game, backed_up(game, values), certified(view, "stage-game"))[0] - values).max()


def _played(view: View) -> Array:
    view[c.shapley_value]
    return view[GAME].values(arrays.product_law([block[0] for block in view[START]]))[0]


def distance(values: Array, target: Array) -> Any:
    """The distance in the maximum norm."""
    return scalars.signed_like(arrays.largest(np.abs(values - target)))


def _response(view: View, player: int) -> Matrix:
    view[c.shapley_value]
    return arrays.matrix(view[EVALUATION].responses[player][0][0])


def _guaranteed(view: View) -> Matrix:
    """The two values add up to the constant sum over 1 - gamma, and the second player takes her best response."""
    game, taken = view[GAME], arrays.vector(_response(view, 1))
    return arrays.matrix(-taken + game.rewards[:, 0, 0].sum() / (1 - game.gamma))


QUANTITIES = (
    Quantity(c.constant_sum, _is_constant_sum),
    Quantity(c.shapley_value, _value, cites=("Shapley's theorem: a zero-sum game has a value",), id="shapley-value"),
    Quantity(c.guaranteed, _guaranteed),
    Quantity(c.conceded, lambda v: _response(v, 0)),
    Quantity(c.value_error, lambda v: distance(_played(v), arrays.vector(v[c.shapley_value]))),
    Quantity(c.shapley_residual, _residual, id="shapley-residual"),
)
