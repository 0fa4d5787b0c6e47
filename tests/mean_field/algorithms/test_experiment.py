import io
from dataclasses import replace

import matplotlib.image
import numpy as np
import pytest

from lemmalab.verify.engine.curves import Panel, Series
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.families.mean_field.algorithms.experiment import Target, experiment
from lemmalab.verify.families.mean_field.algorithms.game import Parameters, Schedule
from lemmalab.verify.families.mean_field.algorithms.learn import exact_update
from lemmalab.verify.report.figures import figure
from lemmalab.verify.runs.workers import Workers

QUICK = Schedule(Parameters(0.2, 3e-3, 300, 200, 3), Parameters(1.0, 3e-3, 300, 200, 3), 4, 3)


@pytest.fixture
def repeat(reference):
    game = reference("chain3")
    limit = exact_update(game, 40, 40)

    def run(plan=QUICK, moduli=(0.32, 0.36)):
        F, C = Target("F", limit.F[-1], moduli[0]), Target("C", limit.C[-1], moduli[1])
        return experiment(game, plan, F, C, RunOptions(4, None, None, 0, lambda: None, Workers()))

    return run


def test_the_bounds_lie_above_their_curves(repeat):
    for panel in repeat().panels:
        observed, exact, exact_bound, observed_bound = (np.array(series.y) for series in panel.series)
        assert (observed <= observed_bound + 1e-12).all()
        assert (exact <= exact_bound + 1e-12).all()


def test_there_is_no_bound_without_a_contraction(repeat):
    for panel in repeat(moduli=(None, 1.0)).panels:
        assert [series.role for series in panel.series] == ["observed", "reference"]


def test_destabilised_runs_are_listed_and_can_be_drawn(repeat):
    found = repeat(replace(QUICK, gain=replace(QUICK.gain, r=2.0)))
    assert len(found.failures) == found.runs == 4
    assert not np.isfinite(list(found.summary.values())).any()
    assert figure([("chain3", found.panels)]).startswith(b"\x89PNG")


def test_a_figure_takes_any_title_and_leaves_gaps():
    def pixels(middle):
        panel = Panel(r"$\frac{$", "k", "error", (Series("$x^$", [1, 2, 3, 4, 5], [5, 4, middle, 2, 1]),))
        return matplotlib.image.imread(io.BytesIO(figure([(r"$\nonsense$", [panel])])))

    assert np.array_equal(pixels(np.inf), pixels(np.nan))
    assert not np.array_equal(pixels(np.inf), pixels(3))
