"""A primal-dual interior-point method in high precision, for the programs that floating point cannot settle.

It takes Mehrotra's steps along the direction of Helmberg, Kojima and Monteiro, from an infeasible start. Balls serve as
long floats: their radii are thrown away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flint import arb, arb_mat, ctx

from lemmalab.verify.kernel.conic import Cone, Constraint, Program, Proposal, assembled, coordinates
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.numerics.programs.flat import all_constraints, spreading

BITS = 384
_MOST_STEPS = 150
_MOST_STALLED = 10
_HEADROOMS = (10**4, 10**20)  # the start must be larger than the solution, or the steps stall
_LENGTHS = (1, 0.95, 0.9, *(0.8**k for k in range(1, 60)))
Blocks = list[dict[int, arb_mat]]


def work(program: Program) -> int:
    """About how many multiplications a step takes."""
    sizes, total = [len(cone.places) for cone in program.variables], 0
    later: list[set[int]] = [set() for _ in sizes]
    for constraint in all_constraints(program):
        entries, width = constraint.cone.shape[0] * constraint.cone.shape[1], sum(sizes[i] for i in constraint.terms)
        total += 10_000 + 20 * entries**2 + entries * width * (entries + width)
        for i in constraint.terms:
            later[i].update(j for j in constraint.terms if j > i)
    for size, neighbours in zip(sizes, later, strict=True):
        total += size * (size + sum(sizes[j] for j in neighbours)) ** 2 + 300 * len(neighbours) ** 2
        if neighbours:
            later[min(neighbours)] |= neighbours - {min(neighbours)}
    return total + sum(each.cone.size for each in program.constraints if each.cone.kind == "zero") * sum(sizes) ** 2


def _column(matrix: arb_mat) -> arb_mat:
    return arb_mat(matrix.nrows() * matrix.ncols(), 1, matrix.entries())


def _inverse(matrix: arb_mat) -> arb_mat:
    return matrix.mid().solve(Matrix.identity(matrix.nrows()).balls, algorithm="approx")


def _is_definite(matrix: arb_mat) -> bool:
    rows = matrix.mid().tolist()
    for k, pivot in enumerate(rows):
        if not pivot[k] > 0:
            return False
        for i in range(k + 1, len(rows)):
            factor = pivot[i] / pivot[k]
            rows[i][i:] = [(a - factor * b).mid() for a, b in zip(rows[i][i:], pivot[i:], strict=True)]
    return True


@dataclass
class _Block:
    """One matrix inequality, with its slack S and its multiplier Z. `tables` act on the variables' coordinates."""

    constant: arb_mat
    tables: dict[int, arb_mat]
    S: arb_mat
    Z: arb_mat

    def image(self, x: Sequence[arb_mat]) -> arb_mat:
        size = self.S.nrows()
        total = sum((table * x[i] for i, table in self.tables.items()), arb_mat(size * size, 1))
        return arb_mat(size, size, total.entries())

    def pull(self, multiplier: arb_mat, sides: list[arb_mat]) -> None:
        """Adds the adjoint of `image`."""
        for i, table in self.tables.items():
            sides[i] += table.transpose() * _column(multiplier)


class _Direction(NamedTuple):
    variables: list[arb_mat]  # and then the multipliers of the equations
    slacks: list[arb_mat]
    multipliers: list[arb_mat]
    length: float


def _blocks(program: Program, constraint: Constraint, start: arb) -> list[_Block]:
    """A vector's entries are matrices of one entry each."""
    tables = {i: term.table @ spreading(program.variables[i]) for i, term in constraint.terms.items()}
    pieces = [(constraint.constant, tables)]
    if constraint.cone.kind != "semidefinite":
        rows = ({i: table.picked(rows=[k]) for i, table in tables.items()} for k in range(constraint.cone.size))
        pieces = [(constraint.constant.picked(rows=[k]), own) for k, own in enumerate(rows)]
    return [
        _Block(
            constant.balls.mid(),
            {i: table.balls.mid() for i, table in own.items() if not table.is_zero},
            *[Matrix.identity(constant.shape[0]).balls * start] * 2,
        )
        for constant, own in pieces
    ]


def _factorised(upper: Blocks) -> Blocks:
    """Block elimination on the upper triangle, in place and in order. A pivot is replaced by its inverse."""
    for i, row in enumerate(upper):
        row[i] = _inverse(row[i])
        for j in (j for j in row if j > i):
            left = (row[j].transpose() * row[i]).mid()
            for k in (k for k in row if k >= j):
                upper[j][k] = (upper[j][k] - left * row[k] if k in upper[j] else -left * row[k]).mid()
    return upper


def _solved(factors: Blocks, sides: list[arb_mat]) -> list[arb_mat]:
    for i, row in enumerate(factors):
        for j in (j for j in row if j > i):
            sides[j] = (sides[j] - row[j].transpose() * (row[i] * sides[i])).mid()
    for i, row in reversed(list(enumerate(factors))):
        sides[i] = (row[i] * sum((-row[j] * sides[j] for j in row if j > i), sides[i])).mid()
    return sides


def _length(matrices: Sequence[arb_mat], changes: Sequence[arb_mat]) -> float:
    """Nearly the longest step, up to 1, that keeps each matrix definite along its change."""
    rung = 0
    for matrix, change in zip(matrices, changes, strict=True):
        while rung < len(_LENGTHS) - 1 and not _is_definite(matrix + change * (_LENGTHS[rung] / 0.95)):
            rung += 1
    return _LENGTHS[rung]


class _Iterate:
    """The variables, the slacks and the multipliers. An equation is a block with no slack and a free multiplier."""

    def __init__(self, program: Program, headroom: int) -> None:
        self.program, constraints = program, all_constraints(program)
        sizes = [arb(each.size) for each in (*program.costs, *(constraint.constant for constraint in constraints))]
        start = (headroom * (1 + max(sizes))).mid()
        self.by_constraint = [
            _blocks(program, each, arb(0) if each.cone.kind == "zero" else start) for each in constraints
        ]
        kinds = [
            (each.cone.kind == "zero", block)
            for each, own in zip(constraints, self.by_constraint, strict=True)
            for block in own
        ]
        self.blocks, self.equations = ([block for zero, block in kinds if zero == wanted] for wanted in (False, True))
        self.costs = [
            (spreading(cone).T.balls * _column(cost.balls)).mid()
            for cone, cost in zip(program.variables, program.costs, strict=True)
        ]
        self.x = [cost * 0 for cost in self.costs]
        self.degree = sum(block.S.nrows() for block in self.blocks)

    def gap(self) -> arb:
        return sum(((block.S * block.Z).trace() for block in self.blocks), arb(0)).mid()

    def _newton(self, inverses: Sequence[arb_mat]) -> Blocks:
        """A slight shift makes it regular even if variables or equations repeat each other."""
        shift = arb(2) ** -(ctx.prec // 2)
        upper: Blocks = [{i: Matrix.identity(x.nrows()).balls * shift} for i, x in enumerate(self.x)]
        for block, inverse in zip(self.blocks, inverses, strict=True):
            weight = arb_mat(
                [[a * b for a in upper_row for b in row] for upper_row in block.Z.tolist() for row in inverse.tolist()]
            )
            for j, table in block.tables.items():
                weighted = weight * table
                for i in (i for i in block.tables if i <= j):
                    product = block.tables[i].transpose() * weighted
                    upper[i][j] = upper[i][j] + product if j in upper[i] else product
        for block in self.equations:
            for i, table in block.tables.items():
                upper[i][len(upper)] = -table.transpose()
            upper.append({len(upper): arb_mat([[-shift]])})
        return _factorised(upper)

    def _direction(self, factors: Blocks, inverses: Sequence[arb_mat], targets: Sequence[arb_mat]) -> _Direction:
        """Newton's, toward feasibility and Z S = target in each block."""
        sides, misses = [-cost for cost in self.costs], []
        for block, inverse, target in zip(self.blocks, inverses, targets, strict=True):
            misses.append((block.constant + block.image(self.x) - block.S).mid())
            block.pull((target - block.Z * misses[-1]) * inverse, sides)
        for block in self.equations:
            block.pull(block.Z, sides)
        dx, dS, dZ = _solved(factors, sides + [each.constant + each.image(self.x) for each in self.equations]), [], []
        for block, inverse, target, miss in zip(self.blocks, inverses, targets, misses, strict=True):
            dS.append((block.image(dx) + miss).mid())
            new = (target - block.Z * dS[-1]) * inverse
            dZ.append(((new + new.transpose()) / 2 - block.Z).mid())
        matrices = [*(block.S for block in self.blocks), *(block.Z for block in self.blocks)]
        return _Direction(dx, dS, dZ, _length(matrices, dS + dZ))

    def step(self) -> float:
        """Returns its length. Both sides take the same, so that the gap does not fall faster than the infeasibility."""
        inverses = [_inverse(block.S) for block in self.blocks]
        factors = self._newton(inverses)
        trial = self._direction(factors, inverses, [block.S * 0 for block in self.blocks])
        centre = self.gap() / self.degree * max(0.01, (1 - trial.length) ** 2)
        targets = [
            Matrix.identity(dS.nrows()).balls * centre - dZ * dS * trial.length**2
            for dS, dZ in zip(trial.slacks, trial.multipliers, strict=True)
        ]
        dx, slacks, multipliers, length = self._direction(factors, inverses, targets)
        for block, dS in zip(self.blocks, slacks, strict=True):
            block.S = (block.S + dS * length).mid()
        for block, dZ in zip(self.blocks + self.equations, multipliers + dx[len(self.x) :], strict=True):
            block.Z = (block.Z + dZ * length).mid()
        self.x = [(x + change * length).mid() for x, change in zip(self.x, dx, strict=False)]
        return length

    def objective(self) -> arb:
        return sum(
            ((cost.transpose() * x)[0, 0] for cost, x in zip(self.costs, self.x, strict=True)), arb(self.program.offset)
        )

    def proposal(self) -> Proposal:
        cones: list[Cone] = self.program.multiplier_cones
        multipliers = [
            Matrix.of([row for block in own for row in block.Z.tolist()]).rational_midpoint()
            for own in self.by_constraint[: len(cones)]
        ]
        point = assembled(self.program.variables, [entry.fmpq() for x in self.x for entry in x.entries()])
        return Proposal(point, assembled(cones, coordinates(cones, multipliers)))


def proposals(program: Program, relative: arb, absolute: arb) -> Iterator[Proposal]:
    """Iterates with ever smaller gaps, from the first that is within either tolerance; and where each run ends."""
    for headroom in _HEADROOMS:
        with ctx.workprec(BITS):
            iterate, wanted, stalled = _Iterate(program, headroom), arb(1) / 4, 0
        for _ in range(_MOST_STEPS):
            with ctx.workprec(BITS):
                try:
                    stalled = stalled + 1 if iterate.step() < 0.3 else 0
                except ZeroDivisionError:
                    break
                gap = iterate.gap()
                near = gap < wanted * (relative * abs(iterate.objective())).max(absolute)
            if stalled > _MOST_STALLED or not arb(2) ** -(BITS // 3) < gap < arb(2) ** BITS:
                break
            if near:
                yield iterate.proposal()
                wanted /= 10**4
        if iterate.gap().is_finite() and iterate.objective().is_finite():
            yield iterate.proposal()
