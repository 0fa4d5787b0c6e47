"""Theorem 3 as printed on matrix-valued games, and the bounds that decide it, against plain runs in floating point."""

import numpy as np
import pytest
from games import CASES, arrays, dense_cost, extended, random_document, verdict

from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.model import l
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.families.mean_field import envelope
from lemmalab.verify.files.case_files import load_case, parse_case
from lemmalab.verify.kernel.scalars import GaveUp, exact

pytestmark = pytest.mark.usefixtures("bits")


def two_inputs():
    unit = [[1, 0], [0, 1]]
    shared = {"Q": unit, "CU": unit, "W": unit}
    populations = [
        {"name": "a", "A": [[0.5, 0.2], [0, 0.3]], "B": [[1, 0.2], [0, 1]], **shared},
        {"name": "b", "A": [[0.3, -0.2], [0.2, 0.4]], "B": [[1, 0], [0.3, 0.8]], **shared},
    ]
    couplings = [{"from": a, "to": b, "CZ": [[0.2, 0], [0, 0.1]], "beta": [1, -1]} for a, b in ("ab", "ba")]
    return parse_case({"model": "lq-mean-field", "population": populations, "coupling": couplings}, "two-inputs")


def first_run(game):
    return Instance(game).view.each(l)[0]


def test_short_steps_on_the_gain_are_certified():
    found = verdict(two_inputs(), "mfg.thm3")
    assert found.word == "certified"
    simulated = [row for row in found.comparisons if row.simulated is not None]
    assert simulated
    assert all(row.simulated <= row.observed for row in simulated)


@pytest.mark.parametrize("seed", range(3))
def test_domination_near_the_best_gain(seed):
    rng = np.random.default_rng(seed)
    game = parse_case(random_document(rng), "random")
    view, system = first_run(game), extended(arrays(game), 0, np.zeros((6, 6)))
    best, no_offset = view[inner.K_best].floats, (np.zeros(system.B.shape[1]), np.zeros(6))
    for size in (1e-3, 1e-2, 0.1):
        K = best + size * rng.standard_normal(best.shape)
        gap = dense_cost(system, K, *no_offset) - dense_cost(system, best, *no_offset)
        moves = 1e-6 * np.eye(K.size).reshape(-1, *K.shape)
        slopes = [(dense_cost(system, K + d, *no_offset) - dense_cost(system, K - d, *no_offset)) / 2e-6 for d in moves]
        constant = float(envelope.domination(view)(exact(gap)))
        assert constant * gap <= np.sum(np.square(slopes))
    assert envelope.domination(view)(exact(1e-6)) > 1.5 * float(view[inner.mu])


def offset_runs(view, count):
    """The errors that ZSO leaves on an offset with one entry. A batch has a normal mean, since k is above 1e15."""
    step, h, r, k, least = (float(view[x]) for x in (inner.step2, inner.nu, inner.r2, inner.k2, inner.J_least2))
    rng, errors = np.random.default_rng(0), np.full(count, -view[observed.offset_best].floats.item())
    for _ in range(int(view[inner.R2])):
        cost = least + h * (errors**2 + r**2) / 2
        errors = np.clip(errors - step * (h * errors + cost / r * rng.standard_normal(count) / np.sqrt(k)), -1e60, 1e60)
    return errors


def test_the_exact_steps_on_an_offset_are_followed():
    view = Instance(load_case(CASES / "planar2.toml")).view.each(l)[1]
    left, drift = envelope.offset_left(view)
    centre = -(left @ view[observed.offset_best]).floats.item()
    assert np.abs(offset_runs(view, 1000) - centre).max() <= float(drift) < abs(centre) / 100
    with pytest.raises(GaveUp, match="not shown to overshoot"):
        envelope.overshoot(view, exact(1))


def test_overshooting_steps_stay_far_from_the_best_offset():
    view = first_run(load_case(CASES / "overshoot.toml"))
    distance, risk = envelope.overshoot(view, exact(1))
    assert (float(distance), float(risk) < 0.02) == (1, True)
    assert np.abs(offset_runs(view, 1000)).min() > 1
