"""A primal-dual interior-point method, for the programs that cvxpy's answer does not settle.

Its iterates become feasible and stay strictly inside the cones, which is what a proof needs, and it can run in high
precision. It takes Mehrotra's steps along the direction of Helmberg, Kojima and Monteiro, from an infeasible start.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel.conic import Constraint, Program, Proposal, assembled, coordinates
from lemmalab.verify.kernel.flat import all_constraints, spreading
from lemmalab.verify.kernel.matrix import above
from lemmalab.verify.numerics.programs.precisions import Doubles
from lemmalab.verify.numerics.programs.work import newton_work

_MOST_STEPS = 150
_LENGTHS = (1, 0.95, 0.9, *(0.8**k for k in range(1, 60)))


@dataclass
class _Block:
    """One matrix inequality, with its slack S and its multiplier Z. `tables` act on the variables' coordinates."""

    constant: Any
    tables: dict[int, Any]
    S: Any
    Z: Any


class _Direction(NamedTuple):
    variables: list[Any]  # and then the multipliers of the equations
    slacks: list[Any]
    multipliers: list[Any]
    length: float


class _Factors:
    """Block elimination of a symmetric system that is given by its upper triangle. It keeps a chain's sparsity."""

    def __init__(self, upper: list[dict[int, Any]], algebra: Doubles) -> None:
        self._algebra, self._pivots, self._rows = algebra, list[Callable[[Any], Any]](), list[dict[int, Any]]()
        for i, row in enumerate(upper):
            self._pivots.append(algebra.solver(row.pop(i)))
            self._rows.append({j: self._pivots[i](block) for j, block in row.items()})
            for j, k in ((j, k) for j in row for k in row if k >= j):
                update = row[j].T @ self._rows[i][k]
                upper[j][k] = algebra.rounded(upper[j][k] - update if k in upper[j] else -update)

    def solved(self, sides: list[Any]) -> list[Any]:
        for i, row in enumerate(self._rows):
            for j, block in row.items():
                sides[j] = self._algebra.rounded(sides[j] - block.T @ sides[i])
        for i, row in reversed(list(enumerate(self._rows))):
            sides[i] = self._algebra.rounded(
                sum((-block @ sides[j] for j, block in row.items()), self._pivots[i](sides[i]))
            )
        return sides


class _Iterate:
    """The variables, the slacks and the multipliers. An equation is a block with no slack and a free multiplier."""

    def __init__(self, program: Program, algebra: Doubles, headroom: int) -> None:
        self.program, self.algebra, constraints = program, algebra, all_constraints(program)
        sizes = [arb(each.size) for each in (*program.costs, *(constraint.constant for constraint in constraints))]
        start = (headroom * (1 + max(sizes))).mid()
        self.by_constraint = [
            self._blocks(each, 0 * start if each.cone.kind == "zero" else start) for each in constraints
        ]
        pairs = list(zip(constraints, self.by_constraint, strict=True))
        self.blocks = [block for each, own in pairs if each.cone.kind != "zero" for block in own]
        self.equations = [block for each, own in pairs if each.cone.kind == "zero" for block in own]
        self.costs = [
            algebra.of(spreading(cone).T @ cost.reshaped(cone.shape[0] * cone.shape[1], 1))
            for cone, cost in zip(program.variables, program.costs, strict=True)
        ]
        self.x = [cost * 0 for cost in self.costs]

    def _blocks(self, constraint: Constraint, start: arb) -> list[_Block]:
        """A vector's entries are matrices of one entry each."""
        algebra, size = self.algebra, constraint.cone.size
        tables = {i: algebra.table(term, self.program.variables[i]) for i, term in constraint.terms.items()}
        if constraint.cone.kind == "semidefinite":
            return [_Block(algebra.of(constraint.constant), tables, *[algebra.identity(size, start)] * 2)]
        return [
            _Block(
                algebra.of(constraint.constant[k : k + 1, :]),
                {i: table[k : k + 1, :] for i, table in tables.items()},
                *[algebra.identity(1, start)] * 2,
            )
            for k in range(size)
        ]

    def _image(self, block: _Block, x: Sequence[Any]) -> Any:
        parts = (self.algebra.reshaped(table @ x[i], *block.S.shape) for i, table in block.tables.items())
        return sum(parts, block.S * 0)

    def _reduced(self, multipliers: Sequence[Any]) -> list[Any]:
        """Minus the Lagrangian's gradient, given those of the blocks and then of the equations."""
        sides = [-cost for cost in self.costs]
        for block, Z in zip(self.blocks + self.equations, multipliers, strict=True):
            for i, table in block.tables.items():
                sides[i] = sides[i] + table.T @ self.algebra.reshaped(Z, table.shape[0], 1)
        return sides

    def gap(self) -> arb:
        return sum((arb((block.S @ block.Z).trace()) for block in self.blocks), arb(0)).mid()

    def objective(self) -> arb:
        return sum(
            (arb((cost.T @ x).trace()) for cost, x in zip(self.costs, self.x, strict=True)), arb(self.program.offset)
        )

    def _newton(self, inverses: Sequence[Any]) -> _Factors:
        """Factors the Newton system. A slight shift keeps it regular even if variables or equations are dependent."""
        algebra = self.algebra
        upper = [{i: algebra.identity(x.shape[0], algebra.shift)} for i, x in enumerate(self.x)]
        for block, inverse in zip(self.blocks, inverses, strict=True):
            weight = algebra.kronecker(block.Z, inverse)
            for j, table in block.tables.items():
                weighted = weight @ table
                for i in (i for i in block.tables if i <= j):
                    product = block.tables[i].T @ weighted
                    upper[i][j] = upper[i][j] + product if j in upper[i] else product
        for block in self.equations:
            for i, table in block.tables.items():
                upper[i][len(upper)] = -table.T
            upper.append({len(upper): algebra.identity(1, -algebra.shift)})
        return _Factors(upper, algebra)

    def _direction(self, factors: _Factors, inverses: Sequence[Any], targets: Sequence[Any]) -> _Direction:
        """The Newton direction toward feasibility and Z S = target, with one pass of iterative refinement."""
        rounded, count = self.algebra.rounded, len(self.x)
        dS = [rounded(block.constant + self._image(block, self.x) - block.S) for block in self.blocks]
        Z = [
            (target - block.Z @ miss) @ inverse
            for block, target, miss, inverse in zip(self.blocks, targets, dS, inverses, strict=True)
        ]
        total = [each * 0 for each in (*self.x, *(block.Z for block in self.equations))]
        for _ in range(self.algebra.passes):
            moved = [x + dx for x, dx in zip(self.x, total, strict=False)]
            prices = [block.Z + change for block, change in zip(self.equations, total[count:], strict=True)]
            misses = [block.constant + self._image(block, moved) for block in self.equations]
            dx = factors.solved(self._reduced(Z + prices) + misses)
            total = [a + b for a, b in zip(total, dx, strict=True)]
            for k, (block, inverse) in enumerate(zip(self.blocks, inverses, strict=True)):
                change = self._image(block, dx)
                dS[k], Z[k] = rounded(dS[k] + change), Z[k] - block.Z @ change @ inverse
        dZ = [rounded(self._scaled(each + each.T, 0.5) - block.Z) for block, each in zip(self.blocks, Z, strict=True)]
        rung = 0
        for matrix, change in zip(
            [*(each.S for each in self.blocks), *(each.Z for each in self.blocks)], dS + dZ, strict=True
        ):
            while rung < len(_LENGTHS) - 1 and not self.algebra.is_definite(
                matrix + self._scaled(change, _LENGTHS[rung] / 0.95)
            ):
                rung += 1
        return _Direction(total, dS, dZ, _LENGTHS[rung])

    def _scaled(self, matrix: Any, factor: float) -> Any:
        return matrix * self.algebra.number(factor)

    def step(self) -> float:
        """Returns its length. Both sides take the same, so that the gap does not fall faster than the infeasibility."""
        algebra = self.algebra
        inverses = [algebra.solver(block.S)(algebra.identity(block.S.shape[0])) for block in self.blocks]
        factors = self._newton(inverses)
        trial = self._direction(factors, inverses, [block.S * 0 for block in self.blocks])
        centre = self.gap() / sum(block.S.shape[0] for block in self.blocks) * max(0.01, (1 - trial.length) ** 2)
        targets = [
            algebra.identity(dS.shape[0], centre) - self._scaled(dZ @ dS, trial.length**2)
            for dS, dZ in zip(trial.slacks, trial.multipliers, strict=True)
        ]
        dx, slacks, multipliers, length = self._direction(factors, inverses, targets)
        for block, dS in zip(self.blocks, slacks, strict=True):
            block.S = algebra.rounded(block.S + self._scaled(dS, length))
        for block, dZ in zip(self.blocks + self.equations, multipliers + dx[len(self.x) :], strict=True):
            block.Z = algebra.rounded(block.Z + self._scaled(dZ, length))
        self.x = [algebra.rounded(x + self._scaled(change, length)) for x, change in zip(self.x, dx, strict=False)]
        return length

    def proposal(self) -> Proposal:
        cones, exact = self.program.multiplier_cones, self.algebra.exact
        multipliers = [above(*(exact(block.Z) for block in own)) for own in self.by_constraint[: len(cones)]]
        point = assembled(self.program.variables, above(*map(exact, self.x)).raw.entries())
        return Proposal(point, assembled(cones, coordinates(cones, multipliers)))


def proposals(program: Program, algebra: Doubles, relative: arb, absolute: arb, budget: Budget) -> Iterator[Proposal]:
    """Iterates with ever smaller gaps, from the first that is within either tolerance; and where each run ends."""
    bits, work = max(algebra.bits, ctx.prec), newton_work(program) * algebra.cost
    for headroom in algebra.headrooms:
        with ctx.workprec(bits):
            iterate, wanted, stalled = _Iterate(program, algebra, headroom), arb(1) / 2, 0
        for _ in range(_MOST_STEPS):
            budget.spend(work)
            with ctx.workprec(bits), np.errstate(all="ignore"):
                try:
                    stalled = stalled + 1 if iterate.step() < 0.3 else 0
                except ZeroDivisionError:
                    break
                gap = iterate.gap()
                near = gap < wanted * (relative * abs(iterate.objective())).max(absolute)
            if stalled > algebra.patience or not algebra.shift ** (2 / 3) < gap < 2.0**algebra.bits:
                break
            if near:
                yield iterate.proposal()
                wanted /= 10**4
        if iterate.gap().is_finite() and iterate.objective().is_finite():
            yield iterate.proposal()
