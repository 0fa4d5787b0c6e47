"""Runs of best-response schemes. They iterate the error, which is the same game with every linear term h at zero."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq, nmod
from numpy.random import Generator

from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.quadratic.solution import absolute_response, action, forms
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.scalars import GaveUp

_STEPS, _RANDOM_STEPS, _PARTICLES, _EPOCHS, _SCHEDULES = 3000, 300, 1000, 8, 12
_MOST_EXACT = 40  # entries of the state of a run
_PRIME = 2**62 - 57


def _residue(number: Fraction | fmpq | int) -> nmod:
    if number.denominator % _PRIME == 0:
        raise GaveUp("a denominator is a multiple of the prime that an exact run uses")
    return nmod(number.numerator, _PRIME) / nmod(number.denominator, _PRIME)


def _response_maps(view: View, *, exact: bool) -> list[tuple[slice, Any]]:
    """Each player's entries, and the matrix that gives its best action from a joint one."""
    view[action]
    found = []
    for (H, _), block in zip(view[forms], view.data.blocks, strict=True):
        response_map = -(H.picked(block, block).inverse() @ H.picked(block))
        array = np.frompyfunc(_residue, 1, 1)(response_map.rows) if exact else response_map.floats.copy()
        array[:, block.start : block.stop] = 0
        found.append((slice(block.start, block.stop), array))
    return found


def _stepper(view: View, scheme: str, *, exact: bool) -> tuple[Callable[[Any], Any], int]:
    """The map that takes the last errors, newest first, one step on; and the number of errors that it keeps."""
    maps, number = _response_maps(view, exact=exact), _residue if exact else float
    relaxed, together = scheme == "relaxed", np.vstack([response_map for _, response_map in maps])
    alpha = number(view.data.relaxation if relaxed else 1)
    weights = np.array([number(each) for each in (view.data.weights if relaxed else [1])])

    def at_once(past: Any) -> Any:
        return np.vstack([past[0] * (1 - alpha) + together @ (weights @ past) * alpha, past[:-1]])

    def in_turn(past: Any) -> Any:
        past = past.copy()
        for own, response_map in maps:
            past[0, own] = response_map @ past[0]
        return past

    return in_turn if scheme == "sequential" else at_once, len(weights)


def logarithms(view: View, scheme: str, steps: int, rng: Generator) -> Array:
    """The logarithm of the error after each step, or of its mean square for the random scheme."""
    if scheme == "random":
        return _random(view, steps, rng)
    step, depth = _stepper(view, scheme, exact=False)
    past, growth = rng.standard_normal((depth, view.data.blocks[-1].stop)), np.full(steps, -np.inf)
    past /= np.linalg.norm(past)
    for t in range(steps):
        past = step(past)
        if not (size := np.sqrt(np.vdot(past, past))) > 0:
            break
        past, growth[t] = past / size, np.log(size)
    return np.cumsum(growth)


def _random(view: View, steps: int, rng: Generator) -> Array:
    """The log mean-square error of random updates, by a particle filter, since rare paths dominate the mean."""
    maps, growth = _response_maps(view, exact=False), np.full(steps, -np.inf)
    errors = rng.standard_normal((_PARTICLES, view.data.blocks[-1].stop))
    errors /= np.linalg.norm(errors, axis=1, keepdims=True)
    together = np.vstack([response_map for _, response_map in maps])
    owns = np.array([[entry in block for entry in range(len(together))] for block in view.data.blocks])
    for t in range(steps):
        responses = errors @ together.T
        squares = (owns @ (responses**2).T + ~owns @ (errors**2).T).ravel()  # by the player who moves, and particle
        if not 0 < squares.sum() < np.inf:
            break
        totals = np.cumsum(squares)
        kept = np.searchsorted(totals, (np.arange(_PARTICLES) + rng.random()) / _PARTICLES * totals[-1])
        kept = rng.permutation(np.minimum(kept, len(totals) - 1))
        mover, particle = np.divmod(kept, _PARTICLES)
        moved = np.where(owns[mover], responses[particle], errors[particle])
        errors, growth[t] = moved / np.sqrt(squares[kept, None]), np.log(squares.mean())
    return np.cumsum(growth)


def _ends(view: View, scheme: str, rng: Generator) -> bool:
    """Whether an exact run reaches the equilibrium, which rounding would hide. It is made modulo a large prime."""
    step, depth = _stepper(view, scheme, exact=True)
    drawn = rng.integers(1, 2**30, (depth, view.data.blocks[-1].stop))
    past = np.array([[_residue(int(entry)) for entry in row] for row in drawn], dtype=object)
    for _ in range(past.size if past.size <= _MOST_EXACT else 0):
        past = step(past)
    return all(entry == 0 for entry in past.flat)


def _rate(scheme: str, view: View) -> float:
    rng, random = view.generator(), scheme == "random"
    view.instance.work += 500
    view[claims.rates[scheme]]  # a game past that limit is not run either
    if not random and _ends(view, scheme, rng):
        return 0.0
    curve = logarithms(view, scheme, _RANDOM_STEPS if random else _STEPS, rng)
    if np.isnan(curve).any() or curve.max() == np.inf:
        raise GaveUp("a run left the range of floating point; rescale the actions")
    late = curve[len(curve) // 2 :]
    return float(np.exp(np.polyfit(np.arange(len(late)), late, 1)[0])) if late[-1] > -np.inf else 0.0


def asynchronous(view: View, rng: Generator, *, slowest: bool) -> Array:
    """The relative error at each step, in the Perron norm. The `slowest` schedule takes the longest delays."""
    maps, rules, absolute = _response_maps(view, exact=False), view.data.asynchronous, absolute_response(view).floats
    m = len(absolute)
    weights = np.linalg.solve((float(view[claims.modulus]) + 1e-6) * np.eye(m) - absolute, np.ones(m))
    if not (weights > 0).all():
        raise GaveUp("the Perron vector is past the accuracy of floating point")
    past, waited = [weights * rng.choice([-1, 1], m)] * (rules.delay + 1), np.zeros(len(maps))
    curve = [1.0]
    for _ in range(_EPOCHS * (rules.window + rules.delay)):
        waited += 1
        now, history = past[0].copy(), np.array(past)
        for k, (own, response_map) in enumerate(maps):
            if waited[k] >= rules.window or (not slowest and rng.random() < 0.3):
                ages = np.full(m, rules.delay) if slowest else rng.integers(0, rules.delay + 1, m)
                now[own], waited[k] = response_map @ history[ages, np.arange(m)], 0
        past = [now, *past[:-1]]
        curve.append(np.abs(now / weights).max())
    return np.array(curve)


def _worst_epoch(view: View) -> float:
    rng, length = view.generator(), view.data.asynchronous.window + view.data.asynchronous.delay
    view.instance.work += 300
    curves = np.array([asynchronous(view, rng, slowest=k % 3 == 0) for k in range(_SCHEDULES)])
    return float((curves[:, length:] ** (1 / (np.arange(length, curves.shape[1]) // length))).max())


QUANTITIES = (
    *(Quantity(symbol, partial(_rate, scheme), floating=True) for scheme, symbol in claims.run_rates.items()),
    Quantity(claims.worst_epoch, _worst_epoch, floating=True),
)
