"""A primal-dual interior-point method in doubles for a chain of stages. Its work is linear in their number.

It takes Mehrotra's steps in the scaling of Nesterov and Todd. The iterates are kept as that scaling's factors, so a
slack that is far smaller than its bound loses no digits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import arb

from lemmalab.verify.kernel.conic import Program, Proposal
from lemmalab.verify.kernel.matrix import Array
from lemmalab.verify.kernel.scalars import Scalar, Undecided
from lemmalab.verify.numerics.programs.chains import Chain, Parts, members, symmetric
from lemmalab.verify.numerics.programs.frames import Frames

_MOST_STEPS = 250  # a step gains under a digit, and an unstable source's frames can be off by fifty
_PATIENCE, _MOST_PASSES = 4, 6  # steps in a row that gain little, and refinements of one direction
_FEASIBLE, _ACCURATE = 0.1, 1e-3  # a residual and a direction's error, beside the slack that must absorb them
_WORST_CONDITION = 1e5  # of a bound with a unit diagonal, if it is to be held in doubles


def _diagonal(values: Array) -> Array:
    return values[:, :, None] * np.eye(values.shape[1])


@dataclass(frozen=True)
class _Pair:
    """Members R D R' of a cone and their multipliers U' D U, where U is the inverse of R, and D is diagonal."""

    R: Array
    U: Array
    values: Array

    def relative(self, change: Array) -> Array:
        """D^-1/2 change D^-1/2."""
        return change / np.sqrt(self.values[:, :, None] * self.values[:, None, :])

    def target(self, aim: float, member: Array, multiplier: Array) -> Array:
        """The sum of the two changes that takes the pair's product to aim I, given the predictor's changes."""
        means = (self.values[:, :, None] + self.values[:, None, :]) / 2
        return _diagonal(aim / self.values - self.values) - symmetric(member @ multiplier) / means

    def moved(self, member: Array, multiplier: Array) -> _Pair:
        """The pair after these changes of D."""
        L = np.linalg.cholesky(_diagonal(self.values) + member)
        weighted = L.mT @ (_diagonal(self.values) + multiplier)
        squares, V = np.linalg.eigh(weighted @ L)
        if not (squares > 0).all():
            raise np.linalg.LinAlgError
        R, U = L @ V * squares[:, None, :] ** -0.25, V.mT @ weighted * squares[:, :, None] ** -0.75
        return _Pair(self.R @ R, U @ self.U, np.sqrt(squares))


def _plus(left: Parts, right: Parts, factor: float = 1) -> list[Array]:
    return [a + factor * b for a, b in zip(left, right, strict=True)]


class _Iterate:
    """The pairs of the variables and then those of the slacks, with the chain and its residuals in their scaling."""

    def __init__(self, chain: Chain, pairs: Sequence[_Pair]) -> None:
        self.chain, self.pairs, self.D = chain, pairs, [_diagonal(pair.values) for pair in pairs]
        self.here = here = chain.scaled([pair.R for pair in pairs[:2]], [pair.U for pair in pairs[2:]])
        self.primal = _plus(_plus(here.constants, here.image(self.D[:2])), self.D[2:], -1)
        self.dual = _plus(_plus(here.costs, here.adjoint(self.D[2:]), -1), self.D[:2], -1)
        self.gap, self.value = sum(map(np.vdot, self.D, self.D)), sum(map(np.vdot, here.costs, self.D))
        self.is_feasible = self._size([*self.dual, *self.primal]) < _FEASIBLE

    def _size(self, changes: Parts) -> float:
        relative = map(_Pair.relative, self.pairs, changes)
        return float(np.max([np.linalg.norm(each, axis=(1, 2)).max(initial=0) for each in relative]))

    def _spectrum(self, changes: Parts) -> Array:
        return np.concatenate([np.linalg.eigvalsh(each).ravel() for each in map(_Pair.relative, self.pairs, changes)])

    def _direction(self, solve: Callable[..., Parts], targets: Parts) -> tuple[Parts, Parts]:
        """The changes of the members and of the multipliers. They meet the equations, so errors fall on the targets."""
        dX, dS, dz, errors = [0 * D for D in self.D[:2]], self.primal, 0 * self.D[3], list[float]()
        while True:
            dZ = [targets[2] - dS[0], dz]
            primal, dual = [*dX, *dS], [*_plus(self.dual, self.here.adjoint(dZ), -1), *dZ]
            missed = _plus(targets, _plus(primal, dual), -1)
            errors.append(self._size(missed))
            if len(errors) > _MOST_PASSES or (len(errors) > 1 and errors[-1] < _ACCURATE):
                return primal, dual
            *more, change = solve(missed[0], missed[1], missed[3])
            dX, dS, dz = _plus(dX, more), _plus(dS, self.here.image(more)), dz + change

    def step(self, floor: float) -> tuple[_Iterate, float]:
        """The next iterate, and the shorter of the primal and the dual length. It aims at no gap below the floor."""
        solve = self.here.solver()
        primal, dual = self._direction(solve, [-D for D in self.D])
        spectrum = self._spectrum(primal)  # the two changes add up to -D
        a, b = 1 / max(1, -spectrum.min()), 1 / max(1, 1 + spectrum.max())
        left = sum(map(np.vdot, _plus(self.D, primal, a), _plus(self.D, dual, b)))
        aim = max(floor, self.gap * min(1, max(0, left / self.gap)) ** max(1, 3 * min(a, b) ** 2)) / len(spectrum)
        share = 0.9 + 0.08 * min(a, b)
        sides = self._direction(solve, [p.target(aim, *own) for p, *own in zip(self.pairs, primal, dual, strict=True)])
        a, b = (share / max(share, -self._spectrum(side).min()) for side in sides)
        pairs = [pair.moved(a * d, b * e) for pair, d, e in zip(self.pairs, *sides, strict=True)]
        return _Iterate(self.chain, pairs), min(a, b)

    def proposal(self, program: Program) -> Proposal:
        factors = [*(pair.R for pair in self.pairs[:2]), *(pair.U.mT for pair in self.pairs[2:])]
        parts = [symmetric(M @ D @ M.mT) for M, D in zip(factors, self.D, strict=True)]
        return Proposal(members(program.variables, parts[:2]), members(program.multiplier_cones, parts[2:]))


def _start(chain: Chain, R: Array, Q: Array) -> _Iterate:
    """The point at which X = R R' / 2 and S = Q Q' / 2, with multipliers of the size of the costs."""
    rows = np.linalg.norm(R.mT @ chain.G @ R, axis=(2, 3)).sum(axis=1) + np.abs(chain.constants[1]).ravel()
    rows[rows == 0] = 1
    t = np.where(chain.H != 0, rows[:, None] / np.abs(chain.H), 0).max(axis=0, initial=0)
    price = np.append(np.linalg.norm(R.mT @ chain.costs[0] @ R, axis=(1, 2)), chain.costs[1].ravel() * t).max() or 1.0
    factors = (M * price**-0.25 for M in (R, np.sqrt(t)[:, None, None], Q, np.sqrt(rows)[:, None, None]))
    return _Iterate(chain, [_Pair(M, np.linalg.inv(M), np.full(M.shape[:2], price**0.5 / 2)) for M in factors])


def _roots_of_bounds(chain: Chain) -> list[Array]:
    """The Cholesky factors of `greatest`, unless doubles would hold too few digits of a slack."""
    roots = list(map(np.linalg.cholesky, chain.greatest()))
    conditions = (np.linalg.cond(L / np.linalg.norm(L, axis=2, keepdims=True)).max() ** 2 for L in roots)
    if not all(condition < _WORST_CONDITION for condition in conditions):
        raise np.linalg.LinAlgError
    return roots


def _solved(program: Program, relative: Scalar, absolute: Scalar, *, framed: bool) -> tuple[Proposal | None, bool]:
    """The strictly feasible iterate with the least gap, and whether that gap is within either tolerance."""
    best, stalled = None, 0

    def tolerance(at: _Iterate) -> float:
        """It is formed in balls, since the offset may be past the range of doubles."""
        return max(float(relative * abs(program.offset + arb(at.value))), float(arb(absolute)))

    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, Undecided):
        chain = Chain.of(program)
        ones = (0 * M + np.eye(M.shape[1]) for M in (chain.costs[0], chain.constants[0]))
        here = _start(chain, *(ones if framed else _roots_of_bounds(chain)))
        for _ in range(_MOST_STEPS):
            here, length = here.step(min(here.gap, tolerance(here) / 2))
            stalled = stalled + 1 if length < 0.05 else 0
            if here.is_feasible and (best is None or here.gap < best.gap):
                best = here
            if stalled > _PATIENCE or (here is best and here.gap < tolerance(here)):
                break
    return (best.proposal(program), best.gap < tolerance(best)) if best else (None, False)


def proposals(
    program: Program, relative: Scalar, absolute: Scalar, frames: Callable[[], Frames], *, bounded: bool
) -> Iterator[Proposal]:
    """Solutions of a program that `Chain.of` reads, whose gap should be within either tolerance.

    `bounded` says that the greatest feasible point has about the size of the optimal one. The program is then tried
    as it is, which needs no exact products. Otherwise, or if that fails, it is solved in the frames.
    """
    found, is_close = _solved(program, relative, absolute, framed=False) if bounded else (None, False)
    if found:
        yield found
    if not is_close:
        framed, unit = frames().applied(program)
        if found := _solved(framed, relative, absolute / unit, framed=True)[0]:
            yield frames().restored(found, unit)
