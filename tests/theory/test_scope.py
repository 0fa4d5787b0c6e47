"""Bound variables: evaluation under binders, substitution without capture, and equality up to renaming."""

import random
from fractions import Fraction
from types import SimpleNamespace

import pytest
import sympy

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.scope import alpha_equal, free_indices, free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Defined, Identity, Index, Number, Symbol
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.language.limits import Meter
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.operations import Rigorous

x, y, t = NAMES = [Symbol(name, name, "") for name in "xyt"]
players = Symbol("players", "N", "")
i, j = (Index(letter, players, sympy.Integer(2)) for letter in "ij")
w = Symbol("w", "w^{#1}", "", indices=[i])
WEIGHTS = (2, 5)


def values(given, members):
    return SimpleNamespace(
        arithmetic=Rigorous(None),
        symbol=lambda s: scalars.exact(WEIGHTS[members[s.indices[0].letter]] if s.indices else given[s]),
        size=int,
        each=lambda index: [values(given, {**members, index.letter: member}) for member in (0, 1)],
    )


def value(term, given):
    return Fraction(str(Walker(values(given, {"i": 0, "j": 1}))(Unfolder(Meter())(term))))


def iterate(state, time, body, start, steps):
    return Bind("iterate", [state, time], [start, Number(steps)], body)


def test_a_sum_inside_an_iteration_keeps_the_state():
    doubled = iterate(x, t, fn.sum_over(i, x), Number(1), 3)
    assert value(doubled, {x: 100}) == 8
    nested = iterate(x, t, iterate(y, t, fn.sum_over(i, x * w + y), Number(0), 2), Number(1), 2)
    assert value(nested, {x: 100, y: 100}) == 21 * 21  # y goes 0, 7x, 21x


def test_substitution_neither_captures_nor_replaces_a_bound_symbol():
    power = iterate(x, t, x * y, x, 2)  # x y^2
    assert free_symbols(power) == {x, y}
    assert value(unfold(power, {y: x + 1}), {x: 3}) == 3 * 4**2
    assert value(substitute(power, {x: y, y: x}), {x: 3, y: 5}) == 5 * 3**2


def test_an_index_is_captured_only_by_the_symbols_that_carry_it():
    total = fn.sum_over(i, w * x)
    moved = substitute(total, {x: w, w: w + 1})
    assert free_indices(moved) == {i}
    assert value(moved, {}) == (3 + 6) * 2
    with pytest.raises(ValueError, match="another index"):
        substitute(fn.sum_over(i, x * fn.trace(Identity(sympy.Symbol("n")))), {x: w})


def test_a_direction_is_not_captured_by_a_gradient():
    slope = Bind("gradient", [y], [x * x * x], 3 * x * x * y)
    assert value(differential(slope, {x: y}), {x: 2, y: 7}) == 6 * 2 * 7


def test_equality_up_to_bound_names():
    assert alpha_equal(iterate(x, t, x * t, y, 2), iterate(t, x, t * x, y, 2))
    assert alpha_equal(fn.sum_over(i, w * x), fn.sum_over(j, w.at(j) * x))
    assert not alpha_equal(iterate(x, t, x * x, y, 2), iterate(y, t, y * x, y, 2))
    assert not alpha_equal(iterate(x, t, x, x, 2), iterate(y, t, y, y, 2))
    assert not alpha_equal(fn.sum_over(i, w * w), fn.sum_over(j, w.at(j) * w))
    assert not alpha_equal(fn.sum_over(i, w), fn.max_over(i, w))


def formula(rng, depth, *, smooth=False):
    """A polynomial with binders of every kind. It draws on so few names that they often collide."""
    if depth == 0:
        return rng.choice([x, y, t, x, y, w, w.at(j), Number(2)])
    first, second = rng.sample(NAMES, 2)
    kind = rng.choice(["add", "times", "sum", "definition", "nabla", *([] if smooth else ["iterate"] * 2)])
    a, b = (formula(rng, rng.randrange(depth), smooth=smooth or kind == "nabla") for _ in range(2))
    return {
        "add": a + b,
        "times": a * b,
        "sum": fn.sum_over(rng.choice([i, j]), a - b),
        "definition": Defined(Symbol("f", "f", ""), [first], [b], a),
        "nabla": Bind("nabla", [first], [b], a * first),
        "iterate": iterate(first, second, a, b, 2),
    }[kind]


def test_substituting_and_evaluating_commute():
    rng = random.Random(0)
    for _ in range(400):
        term, given = formula(rng, 4), {name: rng.randint(-3, 3) for name in NAMES}
        replacements = {name: formula(rng, rng.randrange(2), smooth=True) for name in rng.sample(NAMES, 2)}
        after = {**given, **{name: value(each, given) for name, each in replacements.items()}}
        assert value(substitute(term, replacements), given) == value(term, after)
