"""Poor stand-ins for a solver's candidates: what a careless solver or an edited certificate might supply."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
from flint import fmpq

from lemmalab.verify.engine import programs
from lemmalab.verify.kernel.conic import Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, exact
from lemmalab.verify.numerics.programs import vertices

_SHARES = (fmpq(1), fmpq(1, 1000), fmpq(1, 300_000))  # of the way to a bad point; the last is near a usual tolerance


def _matrix(array):
    return Matrix.of(np.asarray(array, dtype=object).tolist())


def _random(rng, shape, low, high):
    return np.frompyfunc(lambda k: fmpq(int(k), 8), 1, 1)(rng.integers(8 * low, 8 * high + 1, shape))


def _unit(cone):
    return Matrix.identity(cone.size) if cone.kind == "semidefinite" else Matrix.of([[fmpq(1)]] * cone.size)


def _moved(cones, values):
    """Scaled, and with the last part, or all parts, raised."""
    size = 1 + max(abs(entry) for value in values for entry in value.raw.entries())
    for scale, first, step in product((0, fmpq(1, 2), 2), (len(cones) - 1, 0), (0, size, 100 * size)):
        yield [value * scale + _unit(cones[i]) * (step if i >= first else 0) for i, value in enumerate(values)]


def _other_vertices(program, rng):
    """Other costs leave a point feasible, and other constants leave multipliers so. Small changes break ties."""
    if any(cone.kind == "semidefinite" for cone in (*program.variables, *program.multiplier_cones)):
        return
    for size in (fmpq(1, 1000), 100):
        costs = [cost + _matrix(_random(rng, cost.shape, 0, 1)) * size for cost in program.costs]
        constraints = [
            replace(each, constant=each.constant + _matrix(_random(rng, each.constant.shape, 0, 1)) * size)
            for each in program.constraints
        ]
        with suppress(NoValue):
            point = vertices.optimum(replace(program, costs=costs)).proof.point
            yield Proposal(point, vertices.optimum(replace(program, constraints=constraints)).proof.multipliers)


def for_program(program, candidate, rng):
    """Feasible points and multipliers that are far from optimal, a little off, absent, or at other vertices."""
    honest, others = programs._unpacked(program, candidate), list(_other_vertices(program, rng))
    parts = {
        "point": (program.variables, program.value_at, 1),
        "multipliers": (program.multiplier_cones, program.dual_value_at, -1),
    }
    worst = {}
    for name, (cones, value_at, sign) in parts.items():
        if (best := getattr(honest, name)) is not None:
            yield programs._packed(program, replace(honest, **{name: None}))
            tried = [*_moved(cones, best), *filter(None, (getattr(other, name) for other in others))]
            feasible = [(sign * float(value), each) for each in tried if (value := value_at(each)) is not None]
            if feasible:
                worst[name] = max(feasible, key=lambda pair: pair[0])[1]
                for share in _SHARES:
                    blend = [good + (bad - good) * share for good, bad in zip(best, worst[name], strict=True)]
                    yield programs._packed(program, replace(honest, **{name: blend}))
    yield from (programs._packed(program, other) for other in (Proposal(**worst), *others))


def for_matrix(candidate, rng):
    """Scaled, perturbed, reordered and cut short: other gains, value matrices, levels, laws and rules."""
    table = np.array(candidate.rows, dtype=object)
    noise, size = _random(rng, table.shape, -1, 1), np.abs(table).max() or 1
    yield from (candidate * scale for scale in (0, -1, 2))
    yield from (_matrix(table * (1 + noise * share)) for share in (fmpq(1, 10), fmpq(1, 10**4), fmpq(1, 10**9)))
    yield _matrix(table[::-1])
    yield _matrix(table[: (len(table) + 1) // 2])
    for share in (fmpq(1), fmpq(1, 300)):  # the first columns of a rule number its stages, and a bracket ends high
        yield _matrix(np.hstack([table[:, :-1], table[:, -1:] + np.abs(noise[:, -1:]) * size * share]))


def for_policies(candidate, actions):
    """Both players' policies, moved towards uniform play."""
    uniform = Matrix.of([[fmpq(1, count) for count in actions for _ in range(count)]] * candidate.shape[0])
    return (candidate + (uniform - candidate) * share for share in _SHARES)


def other_riccati_roots(A, B, Q, R):
    """Solutions of the Riccati equation that do not stabilise, from other invariant subspaces of its pencil."""
    with suppress(np.linalg.LinAlgError):
        G, back, size = B @ np.linalg.solve(R, B.T), np.linalg.inv(A).T, len(A)
        values, vectors = np.linalg.eig(np.block([[A + G @ back @ Q, -G @ back], [-back @ Q, back]]))
        order = np.argsort(np.abs(values))
        for chosen in (order[size:], [*order[: size - 1], order[size]]):
            P = (vectors[size:, chosen] @ np.linalg.inv(vectors[:size, chosen])).real
            yield _matrix(np.frompyfunc(exact, 1, 1)((P + P.T) / 2))
