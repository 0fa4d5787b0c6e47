"""Exact semidefinite Gram matrices that satisfy linear equations, from a solver's floating-point answer.

A tight inequality leaves the program no interior, so rounding alone fails. Then each block is restricted to the range
of the numerical solution, made rational, and the program is solved again (facial reduction).
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import clarabel
import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from lemmalab.theory.core.budget import Budget

Column = Mapping[Any, Any]  # a sparse vector of rationals
Combination = dict[int, Any]  # rational weights of a block's elements
Array = NDArray[np.float64]
_DENOMINATORS = (1, 2, 12, 120, 10**4, 10**7)


@dataclass(frozen=True)
class Block:
    """A Gram matrix G over `basis`, which adds the sum of G[i, j] entry(i, j) over i <= j."""

    name: int
    basis: Sequence[Combination]
    entry: Callable[[int, int], Column]

    def pairs(self) -> list[tuple[int, int]]:
        """The upper triangle by columns, which is Clarabel's order."""
        return [(i, j) for j in range(len(self.basis)) for i in range(j + 1)]

    def column(self, a: int, b: int) -> Column:
        """What the entry (a, b) of G multiplies, for a <= b."""
        first, second = self.basis[a], self.basis[b]
        if len(first) == len(second) == 1 and [*first.values(), *second.values()] == [1, 1]:
            return self.entry(*sorted((*first, *second)))
        found: dict[Hashable, Any] = {}
        for i, x in first.items():
            for j, y in second.items():
                factor = x * y * (2 if i == j else 1) / fmpq(2 if a == b else 1)
                for key, value in self.entry(min(i, j), max(i, j)).items():
                    found[key] = found.get(key, 0) + factor * value
        return {key: value for key, value in found.items() if value}

    def over(self, basis: Sequence[Combination]) -> "Block":
        """The same block on another basis."""
        return Block(self.name, basis, self.entry)


@dataclass(frozen=True)
class Solution:
    """Squares, each as its block's name, a positive weight and a combination; and the weights of the free columns."""

    squares: list[tuple[int, Any, Combination]]
    free: list[Any]


class _Program:
    def __init__(self, blocks: Sequence[Block], free: Sequence[Column], target: Column, budget: Budget) -> None:
        import scipy.sparse

        self.blocks, self._free, self._budget = [each for each in blocks if each.basis], len(free), budget
        self._columns = [*(each.column(*pair) for each in self.blocks for pair in each.pairs()), *free, target]
        budget.spend(300 + 6 * sum(map(len, self._columns)))
        rows = dict[Hashable, list[tuple[int, Any]]]()
        for place, column in enumerate(self._columns):
            for key, value in column.items():
                rows.setdefault(key, []).append((place, value))
        self._rows = list(dict.fromkeys(map(tuple, rows.values())))
        entries = [(float(value), i, j) for i, row in enumerate(self._rows) for j, value in row]
        values, *where = zip(*entries, strict=True) if entries else ((), (), ())
        whole = scipy.sparse.csc_matrix((values, tuple(where)), shape=(len(self._rows), len(self._columns)))
        self._matrix, self._target = whole[:, :-1], whole[:, -1].toarray().ravel()
        self.diagonal = np.array([i == j for each in self.blocks for i, j in each.pairs()] + [False] * len(free))

    def linear(self, costs: Array) -> Array | None:
        """Solves the linear program for blocks of one element. A free column costs a little, so few are used."""
        import scipy.optimize
        import scipy.sparse

        self._budget.spend(2500 + self._matrix.nnz * 8)
        count = len(costs)
        matrix = scipy.sparse.hstack([self._matrix, -self._matrix[:, count:]])
        weights = np.concatenate([costs, np.full(2 * self._free, 0.05)])
        found = scipy.optimize.linprog(weights, A_eq=matrix, b_eq=self._target, method="highs-ds")
        if found.status != 0:
            return None
        return np.concatenate([found.x[:count], found.x[count : count + self._free] - found.x[count + self._free :]])

    def semidefinite(self, costs: Array | None) -> Array | None:
        """A solution, however inexact, unless the solver finds that there is none."""
        import scipy.sparse

        count, size = len(self.diagonal) - self._free, len(self.diagonal)
        sizes = [len(each.basis) for each in self.blocks]
        self._budget.spend(1500 + 40 * size + 4 * self._matrix.nnz + sum(n**6 for n in sizes) / 3000 + size**2 / 25)
        scale = np.where(self.diagonal[:count], -1.0, -np.sqrt(2))
        matrix = scipy.sparse.vstack([self._matrix, scipy.sparse.diags(scale, shape=(count, size))], format="csc")
        cones = [clarabel.NonnegativeConeT(1) if n == 1 else clarabel.PSDTriangleConeT(n) for n in sizes]
        settings, objective = clarabel.DefaultSettings(), np.zeros(size)
        settings.verbose, settings.max_iter, settings.max_threads = False, 50, 1
        settings.chordal_decomposition_enable = False
        objective[self.diagonal] = 0 if costs is None else costs
        right = np.concatenate([self._target, np.zeros(count)])
        cones.insert(0, clarabel.ZeroConeT(len(self._rows)))
        empty = scipy.sparse.csc_matrix((size, size))
        try:
            found = clarabel.DefaultSolver(empty, objective, matrix, right, cones, settings).solve()
        except BaseException as error:  # a panic of the solver's is no Exception
            if type(error).__name__ != "PanicException":
                raise
            return None
        x = np.array(found.x)
        residual = np.abs(self._matrix @ x - self._target).max(initial=0)
        return x if "Infeasible" not in str(found.status) and residual < 0.03 else None

    def grams(self, x: Sequence[Any] | Array) -> Iterator[tuple[Block, list[list[Any]]]]:
        """Each block with its matrix."""
        values = iter(x)
        for block in self.blocks:
            gram: list[list[Any]] = [[0] * len(block.basis) for _ in block.basis]
            for i, j in block.pairs():
                gram[i][j] = gram[j][i] = next(values)
            yield block, gram

    def rounded(self, x: Array) -> Solution | None:
        """Solves the equations exactly, with their free unknowns rounded from x. Fails unless all blocks are PSD."""
        count = len(x)
        self._budget.spend(len(self._rows) * count * (0.3 + min(len(self._rows), count) / 300))
        # The largest entries are solved for, since they have room to move.
        order = [*np.argsort(-np.abs(x) * np.where(self.diagonal, 10, 1), kind="stable").tolist(), count]
        place, matrix = {own: i for i, own in enumerate(order)}, fmpq_mat(len(self._rows), count + 1)
        for i, row in enumerate(self._rows):
            for j, value in row:
                matrix[i, place[j]] = value
        reduced, rank = matrix.rref()
        pivots = [0] * rank
        for i in range(rank):
            pivots[i] = next(j for j in range(pivots[i - 1] + 1 if i else 0, count + 1) if reduced[i, j])
        if count in pivots:
            return None
        for denominator in _DENOMINATORS:
            guess = [
                0 if j in pivots else fmpq(round(x[own] * denominator), denominator) for j, own in enumerate(order[:-1])
            ]
            solved = reduced * fmpq_mat(count + 1, 1, [*guess, -1])
            for i, j in enumerate(pivots):
                guess[j] = -solved[i, 0]
            exact = [fmpq(guess[place[own]]) for own in range(count)]
            squares = [_squares(block, gram) for block, gram in self.grams(exact)]
            if all(own is not None for own in squares):
                return Solution([each for own in squares for each in own or ()], exact[count - self._free :])
        return None


def _combined(block: Block, weights: Sequence[Any]) -> Combination:
    found: Combination = {}
    for weight, element in zip(weights, block.basis, strict=True):
        for position, value in element.items():
            found[position] = found.get(position, 0) + weight * value
    return {position: value for position, value in found.items() if value}


def _squares(block: Block, gram: list[list[Any]]) -> list[tuple[int, Any, Combination]] | None:
    """The exact LDL' factorisation, or None if the matrix is not semidefinite."""
    found = []
    for k in range(len(gram)):
        row, pivot = gram[k], gram[k][k]
        if pivot < 0 or (not pivot and any(row)):
            return None
        if pivot:
            found.append((block.name, pivot, _combined(block, [value / pivot for value in row])))
            gram = [[x - own[k] * y / pivot for x, y in zip(own, row, strict=True)] for own in gram]
    return found


def _face(block: Block, gram: Array, floor: float) -> Block:
    """The block on a rational basis of the numerical range of its matrix."""
    import scipy.linalg

    values, vectors = np.linalg.eigh(gram)
    span = vectors[:, values > floor].T
    if len(span) in (0, len(gram)):
        return block if len(span) else block.over([])
    leading = scipy.linalg.qr(span * np.linspace(1, 0.9, len(gram)), pivoting=True)[2][: len(span)]
    rows = np.linalg.solve(span[:, np.sort(leading)], span)
    return block.over([_combined(block, [_simplest(value, floor**0.5 / 4) for value in row]) for row in rows])


def _simplest(value: float, tolerance: float) -> Any:
    options = (Fraction(value).limit_denominator(each) for each in (1, 2, 4, 12, 30, 100, 1000, 10**5))
    found = next((each for each in options if abs(each - value) <= tolerance), Fraction(round(value * 2**20), 2**20))
    return fmpq(found.numerator, found.denominator)


def diagonal_solution(
    blocks: Sequence[Block], costs: Sequence[float], free: Sequence[Column], target: Column, budget: Budget
) -> Solution | None:
    """A solution in which each element stands alone in its square. `costs` has one weight for each element."""
    single = [block.over([element]) for block in blocks for element in block.basis]
    x = _Program(single, free, target, budget).linear(np.array(costs, dtype=float)) if single or free else None
    if x is None:
        return None
    kept = [block for block, value in zip(single, x, strict=False) if value > 1e-11]
    used = np.abs(x[len(single) :]) > 1e-11
    program = _Program(kept, [column if own else {} for column, own in zip(free, used, strict=True)], target, budget)
    return program.rounded(np.concatenate([x[: len(single)][x[: len(single)] > 1e-11], x[len(single) :]]))


def semidefinite_solution(
    blocks: Sequence[Block], costs: Sequence[float], free: Sequence[Column], target: Column, budget: Budget
) -> Solution | None:
    """Finds a solution with few elements, by iteratively reweighted minimisation of the trace."""
    program = _Program(blocks, free, target, budget)
    base = weights = np.array(costs, dtype=float)
    if not program.blocks or (x := program.semidefinite(weights)) is None:
        return None
    for _ in range(3):
        weights = base / (np.maximum(x[program.diagonal], 0) + 0.02)
        before, again = x[program.diagonal] > 1e-3, program.semidefinite(weights / weights.max())
        x = x if again is None else again
        if np.array_equal(before, x[program.diagonal] > 1e-3):
            break
    tried = -1
    for floor in (3e-2, 1e-3, 1e-6):
        large = x[program.diagonal] > floor
        if large.sum() > tried:
            tried, marks = large.sum(), iter(large)
            kept = [block.over([each for each in block.basis if next(marks)]) for block in program.blocks]
            if found := _on_faces(kept, free, target, budget):
                return found
    return None


def _on_faces(blocks: Sequence[Block], free: Sequence[Column], target: Column, budget: Budget) -> Solution | None:
    """Solves and rounds, restricting the blocks to the range of the solution for as long as rounding fails."""
    pending = [(blocks, floor) for floor in (1e-6, 1e-3)]
    for attempt in range(8):
        if not pending:
            break
        blocks, floor = pending.pop()
        program = _Program(blocks, free, target, budget)
        if not program.blocks or (x := program.semidefinite(None)) is None:
            pending = pending if attempt else []
            continue
        if found := program.rounded(x):
            return found
        grams = [(block, np.array(gram, dtype=float)) for block, gram in program.grams(x)]
        faces = [_face(block, gram, floor) for block, gram in grams]
        if sum(len(each.basis) for each in faces) < sum(len(each.basis) for each in program.blocks):
            pending.append((faces, floor))
    return None
