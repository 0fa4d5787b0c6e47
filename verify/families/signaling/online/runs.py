"""Running the two online algorithms: under full feedback with a proved error, and under bandit feedback in floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import online as m
from lemmalab.verify.engine.curves import Experiment, Panel, Series
from lemmalab.verify.engine.family import Quantity, RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling.online import game
from lemmalab.verify.kernel import order, scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.evidence import Sample
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar

_MOST_ENCLOSED = 200_000  # rounds times the rank squared, and 4 more; a longer run is in floats
_MOST_SAMPLED = 2 * 10**8  # the same, times the runs
_LEVEL = fmpq(1, 100)
_HORIZONS = 7
_floating = Symbol("regret in floats", "", "regret of a long run under full feedback")


def _size(view: View) -> Scalar:
    return view[m.N] * (view[m.rank] ** 2 + 4)


def _clipped(X: Any, low: float) -> Any:
    """The nearest matrices with eigenvalues from `low` to 1 - `low`."""
    values, vectors = np.linalg.eigh(X)
    return (vectors * np.clip(values, low, 1 - low)[..., None, :]) @ np.swapaxes(vectors, -1, -2)


@checker
def _projected(X: Matrix) -> tuple[Matrix, Scalar]:
    """A point, and a bound on its Frobenius distance from the projection of any symmetric matrix in X.

    Let V be approximate eigenvectors with |V'V - I| <= e. An orthogonal U is within e of V, so for any diagonal d the
    matrix V d V' is within (2 e + e^2) |d| of U d U'. The projection is not expansive.
    """
    values, vectors = np.linalg.eigh(X.floats)
    V = Matrix.point(vectors)
    before, after = (V @ Matrix.point(np.diag(each)) @ V.T for each in (values, np.clip(values, 0, 1)))
    point, skew = order.symmetrised(after).midpoint(), (V.T @ V - Matrix.identity(len(values))).size
    turning = skew * (2 + skew) * (arb(np.abs(values).max()) + 1)
    return point, (X - before).size + turning + (after - point).size


def _regret(view: View) -> Scalar:
    """Encloses the regret of projected gradient descent. The computed iterate is within `drift` of the exact one."""
    if scalars.is_zero(view[m.G]):
        return ZERO
    if _size(view) > _MOST_ENCLOSED:
        return view[_floating]
    weights = view[game.whitened]
    steps, T = [C * view[m.eta] for C in weights], Matrix.identity(weights[0].shape[0]) * fmpq(1, 2)
    paid, drift, all_drift = ZERO, ZERO, ZERO
    for kind in view[game.order]:
        paid, all_drift = paid + weights[kind].inner(T), all_drift + drift
        T, error = _projected(T - steps[kind])
        drift += error
    view.instance.work += int(view[m.N])
    return scalars.around(paid, all_drift * view[m.G]) - view[game.best_saving]


def _in_units(view: View) -> tuple[Any, float]:
    """The weights, and the best fixed rule's saving, in units of G."""
    weights = np.array([(C * (1 / view[m.G])).floats for C in view[game.whitened]])
    return weights, float(view[game.best_saving] / view[m.G])


def _floating_regret(view: View) -> Scalar:
    (weights, best), step = _in_units(view), float(view[m.eta] * view[m.G])
    T, paid = np.eye(weights.shape[1]) / 2, 0.0
    for kind in view[game.order]:
        paid += np.vdot(weights[kind], T)
        T = _clipped(T - step * weights[kind], 0)
    return arb(paid - best) * view[m.G]


@dataclass(frozen=True)
class _Bandit:
    """The algorithm at one horizon, in floats and in units of G."""

    weights: Any
    best: float
    order: Sequence[int]
    radius: float
    step: float
    unit: float

    def regrets(self, runs: int, rng: np.random.Generator) -> Any:
        """The regret of each of so many independent runs."""
        X, paid = np.tile(np.eye(self.weights.shape[1]) / 2, (runs, 1, 1)), np.zeros(runs)
        for kind in self.order:
            U = rng.standard_normal(X.shape)
            U = U + U.swapaxes(1, 2)
            U /= np.linalg.norm(U, axis=(1, 2), keepdims=True)
            seen = ((X + self.radius * U) * self.weights[kind]).sum(axis=(1, 2))
            paid += seen
            X = _clipped(X - self.step * seen[:, None, None] * U, self.radius)
        return (paid - self.best) * self.unit


def _algorithm(view: View) -> _Bandit:
    if 4 * view[m.d] ** 2 * view[m.rank] > view[m.N]:
        raise scalars.Undefined("the radius of exploration is above 1/2")
    if not 1e-250 < arb(view[m.G]) < 1e250:
        raise GaveUp("the costs are beyond the range of floating point")
    step = view[m.eta_bandit] * view[m.G] * view[m.d] / view[m.delta]
    return _Bandit(*_in_units(view), view[game.order], *map(float, (view[m.delta], step, view[m.G])))


def _bandit(view: View) -> Sample:
    runs = view.data.runs
    if scalars.is_zero(view[m.G]):
        return Sample([0.0] * runs, _LEVEL, high=ZERO)
    if _size(view) * runs > _MOST_SAMPLED:
        raise GaveUp(f"runs times rounds times (rank^2 + 4) is past the limit of {_MOST_SAMPLED:.0e} for bandit runs")
    view.instance.work += int(view[m.N])
    return Sample(_algorithm(view).regrets(runs, view.generator()).tolist(), _LEVEL)


def _one_run(algorithms: Sequence[_Bandit], rng: np.random.Generator) -> list[float]:
    return [each.regrets(1, rng)[0] for each in algorithms]


def experiment(view: View, options: RunOptions) -> Experiment:
    """Each algorithm is tuned to each horizon and run afresh. Bandit runs need 4 d^2 p rounds."""
    most = options.rounds or view.data.rounds
    if scalars.is_zero(view[m.G]):
        raise GaveUp("every rule costs the same, so there is nothing to learn")

    def horizons(fewest: int) -> dict[int, View]:
        counts: Any = np.unique(np.geomspace(fewest, most, _HORIZONS).round()) if fewest <= most else []
        return {int(count): view.given({m.N: fmpq(int(count))}) for count in counts}

    def panel(title: str, at: dict[int, View], seen: Series, bound: Symbol) -> Panel:
        claimed = Series("bound", list(at), [float(each[bound]) for each in at.values()], role="bound")
        return Panel(
            title, "rounds", "regret against the best fixed rule", (seen, claimed), log_x=True, log_y=min(seen.y) > 0
        )

    at = horizons(min(10, most))
    full = Series("regret", list(at), [float(each[_floating]) for each in at.values()])
    panels = [panel("full feedback", at, full, m.bound)]
    summary = {"regret / bound, full feedback": full.y[-1] / float(at[most][m.bound])}
    if at := horizons(int(4 * view[m.d] ** 2 * view[m.rank])):
        runs = np.transpose(options.repeated(_one_run, list(map(_algorithm, at.values()))))
        mean = Series(
            "mean and range of the runs", list(at), *(each(runs, axis=1).tolist() for each in (np.mean, np.min, np.max))
        )
        panels.append(panel("bandit feedback", at, mean, m.bandit_bound))
        summary["mean regret / bound, bandit feedback"] = mean.y[-1] / float(at[most][m.bandit_bound])
    return Experiment(tuple(panels), options.runs, (), summary)


QUANTITIES = (
    Quantity(m.regret, _regret),
    Quantity(_floating, _floating_regret, floating=True),
    Quantity(m.bandit_regret, _bandit, floating=True),
)
