"""Coordinates in which the optimal errors are about the identity. They only help the solver, and prove nothing.

The state's own covariance removes units. For an unstable source it is far too large wherever the sender discloses, so
there a few greedy sweeps estimate what stays hidden.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from flint import arb, ctx

from lemmalab.theory.families.signaling.stage import A
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling.gaussian import reduction, source
from lemmalab.verify.families.signaling.gaussian.reduction import Stage
from lemmalab.verify.kernel import order, scalars, spectrum
from lemmalab.verify.kernel.conic import Congruence, Map, Program
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undecided
from lemmalab.verify.numerics.programs.frames import Frames, power_of_four, scaling

_SWEEPS = 4
_SPARE_BITS = 16
_MOST_MOVED = 1000  # the size of an error in the next stage's coordinates
_MORE_BITS = (0, 512, 1536, 4096)


def _hidden(stages: Sequence[Stage], weights: Sequence[Any], floors: Sequence[Matrix]) -> list[Matrix]:
    """Estimates each stage's bound on the error, by greedy forward and backward sweeps over the stages."""
    rewards = list(weights)
    for _ in range(_SWEEPS):
        error, bounds, factors = np.zeros((1, 1)), [], []
        for stage, reward, floor in zip(stages, rewards, floors, strict=True):
            before = stage.transition.floats @ error @ stage.transition.floats.T + stage.noise.floats
            root = Matrix.point(np.linalg.cholesky(before + 1e-6 * floor.floats + 1e-12 * np.diag(np.diag(before))))
            bounds.append(root @ root.T)
            factors.append(np.linalg.cholesky(stage.greatest(bounds[-1]).floats))
            values, vectors = np.linalg.eigh(factors[-1].T @ reward @ factors[-1])
            kept = factors[-1] @ vectors[:, values > 0]
            error = kept @ kept.T
        carried = 0.0
        for k in reversed(range(len(stages))):
            rewards[k] = weights[k] + carried
            values, vectors = np.linalg.eigh(factors[k].T @ rewards[k] @ factors[k])
            back = (stages[k].estimator(bounds[k]) @ stages[k].transition).floats.T
            back = back @ np.linalg.solve(factors[k].T, vectors)
            carried = (back * np.maximum(values, 0)) @ back.T
    return bounds


def growth(view: View) -> float | None:
    """The spectral radius of A, if the state grows by much over the horizon."""
    with suppress(np.linalg.LinAlgError):
        radius = min(np.abs(np.linalg.eigvals(view[A].floats)).max(), 1e100)
        if radius > 1 and math.log(radius, 4) * (view.data.horizon - 1) > 1:
            return float(radius)
    return None


def _estimates(view: View) -> list[Matrix] | None:
    """The bounds on the errors of a growing source under a greedy rule, if doubles can find them."""
    stages = view[reduction.stages]
    with suppress(np.linalg.LinAlgError, Undecided):
        if radius := growth(view):
            floors = list(reduction.undisclosed(stages, scalars.exact(float(f"{radius**-2:.3g}"))))
            by_type = [[V.floats for V in reduction.weights(view, each)] for each in view[source.objectives]]
            hidden = [_hidden(stages, weights, floors) for weights in by_type]
            return [sum(own, floor) for floor, *own in zip(floors, *hidden, strict=True)]
    return None


def _sizes(stages: Sequence[Stage], estimates: Sequence[Matrix] | None) -> Iterator[Matrix]:
    """Each stage's bound, as the stage before leaves it, or the parallel sum of that and its estimate.

    An estimate alone would not do: doubles make it far too large along a mode whose variance is far below the others'.
    """
    error = Matrix.zeros(1, 1)
    for k, stage in enumerate(stages):
        bound = stage.bound(error).midpoint()
        if estimates:
            bound = bound @ (bound + estimates[k].midpoint()).inverse() @ estimates[k].midpoint()
        bound = order.symmetrised(bound).midpoint()
        yield bound
        error = stage.greatest(bound)


def _factors(size: Matrix) -> tuple[Matrix, Matrix]:
    """A Cholesky factor and its inverse, with no more digits than their condition calls for."""
    factor = spectrum.cholesky(Matrix(size.balls))
    loss = max(float((arb(size.raw[i, i]).sqrt() / factor.raw[i, i]).log()) for i in range(size.shape[0]))
    inverse = factor.inverse()
    if not (inverse @ factor - Matrix.identity(size.shape[0])).size < 2.0**-_SPARE_BITS:
        raise Undecided("a covariance cannot be told from a singular one")
    with ctx.workprec(_SPARE_BITS + int(3 * loss)):
        return (factor * arb(1)).rational_midpoint(), (inverse * arb(1)).rational_midpoint()


def _stage_factors(stages: Sequence[Stage], estimates: Sequence[Matrix] | None) -> list[tuple[Matrix, Matrix]]:
    """For each stage, the factor of the greatest error and the inverse factor of its bound.

    If the next bound counts on a disclosure, the error is cut down to what that bound admits, by a parallel sum.
    """
    found, bounds = [], list(_sizes(stages, estimates))
    factors = list(map(_factors, bounds))
    for k, (stage, bound, (root, inverse)) in enumerate(zip(stages, bounds, factors, strict=True)):
        error = stage.greatest(bound)
        if k + 1 < len(stages):
            moved = Matrix(factors[k + 1][1].balls) @ stages[k + 1].transition
            if (moved @ error @ moved.T).trace() > _MOST_MOVED:
                error = (Matrix(error.balls).inverse() + moved.T @ moved).inverse()
        found.append((root if error is bound else _factors(error)[0], inverse))
    return found


def _precise_factors(view: View) -> list[tuple[Matrix, Matrix]]:
    """Those, at the first precision that suffices. Modes that decay at different rates may need thousands of bits."""
    estimates = _estimates(view)
    for bits in _MORE_BITS:
        copied = cache(Stage.copied)
        with suppress(NoValue), ctx.workprec(ctx.prec + bits):
            return _stage_factors(list(map(copied, view[reduction.stages])), estimates)
    raise GaveUp("the state's covariance spans too many orders of magnitude")


def frames(view: View, program: Program) -> Frames:
    """The solver's scaling of the variables and constraints: the stages', then the bounds on cost and rank."""
    factors = _precise_factors(view)
    variables: list[Map] = [Congruence(root) for root, _ in factors]
    constraints: list[Map] = [Congruence(inverse) for _, inverse in factors]
    for constraint in program.constraints[len(factors) :]:
        own = [(term.table @ variables[k].table).size for k, term in constraint.terms.items() if k < len(factors)]
        unit = power_of_four(max(map(arb, own)) if len(variables) == len(factors) else 1)
        if len(variables) < len(program.variables):
            variables.append(scaling(program.variables[-1], unit))
        elif len(variables) > len(factors):
            unit = variables[-1].table.trace()
        constraints.append(scaling(constraint.cone, 1 / unit))
    return Frames(variables, constraints)
