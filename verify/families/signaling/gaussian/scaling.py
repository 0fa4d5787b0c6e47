"""Coordinates in which the optimal errors are about the identity. They only help the solver, and prove nothing.

The state's own covariance removes units. For an unstable source it is far too large wherever the sender discloses, so
there a few greedy sweeps estimate what stays hidden.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb, ctx

from lemmalab.theory.families.signaling.stage import A
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling.gaussian import reduction, source
from lemmalab.verify.families.signaling.gaussian.reduction import Stage
from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.conic import Congruence, Map, Program
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided
from lemmalab.verify.numerics.programs.frames import Frames, power_of_four, scaling

_SWEEPS = 4
_SPARE_BITS = 16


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


def _sizes(view: View) -> list[Matrix]:
    stages, growth = view[reduction.stages], 1.0
    with suppress(np.linalg.LinAlgError, Undecided):
        growth = min(np.abs(np.linalg.eigvals(view[A].floats)).max(), 1e100)
        if growth ** (view.data.horizon - 1) > 4:
            floors = list(reduction.undisclosed(stages, scalars.exact(float(f"{growth**-2:.3g}"))))
            by_type = [[V.floats for V in reduction.weights(view, each)] for each in view[source.objectives]]
            hidden = [_hidden(stages, weights, floors) for weights in by_type]
            return [sum(own, floor) for floor, *own in zip(floors, *hidden, strict=True)]
    return list(reduction.undisclosed(stages))


def _factors(size: Matrix) -> tuple[Matrix, Matrix]:
    """A Cholesky factor and its inverse, with no more digits than their condition calls for."""
    factor = spectrum.cholesky(Matrix(size.balls))
    loss = max(float((arb(size.raw[i, i]).sqrt() / factor.raw[i, i]).log()) for i in range(size.shape[0]))
    inverse = factor.inverse()
    with ctx.workprec(_SPARE_BITS + int(3 * loss)):
        return (factor * arb(1)).rational_midpoint(), (inverse * arb(1)).rational_midpoint()


def frames(view: View, program: Program) -> Frames:
    """The solver's scaling of the variables and constraints: the stages', then the bounds on cost and rank."""
    bounds = _sizes(view)
    factors = list(map(_factors, bounds))
    errors = map(Stage.greatest, view[reduction.stages], bounds)
    variables: list[Map] = [
        Congruence((own if error is bound else _factors(error))[0])
        for error, bound, own in zip(errors, bounds, factors, strict=True)
    ]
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
