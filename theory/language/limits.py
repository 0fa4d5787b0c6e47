"""Limits on formulas, sizes and constants. They lie far above real use, and are checked before any work is done."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import product
from math import prod

import sympy

from lemmalab.theory.core.constants import TooLarge, constant
from lemmalab.theory.core.shapes import Shape, ShapeError, varies
from lemmalab.theory.core.terms import Term
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.language.variables import Variable

MOST_NAMES = 200
MOST_LINES = 100  # of `assume`, or of `claim`
MOST_DEFINITIONS = 400  # lines of `let` and `random`
MOST_MEMBERS = 2_000  # of a declared family, and passes of a line's `for`
MOST_PASSES = 100_000  # of a range, and of loops inside one another
MOST_OPERATIONS = 20_000  # in one formula, with all definitions written out
MOST_READ = 30_000  # parts read in all, counting each use of a function with new arguments
TALLEST = 100  # operations inside one another, with all definitions written out
LARGEST_SIZE = 500
MOST_STEPS = 10_000
MOST_NESTED_STEPS = 1_000_000  # of iterations inside one another, whose counts are constant
MOST_ENTRIES = 10_000  # of one value, at the smallest sizes
LARGEST_EXPONENT = 10**6
_MOST_SIZE_LETTERS = 6
_MOST_SIZE_DEGREE = 12  # of a size that subtracts
_MOST_SIZE_TERMS = 5_000  # looked at, to show that one size is at least 1


class Meter:
    """Measures the formulas of one statement, and keeps one copy of each, so that equal parts compare at once."""

    def __init__(self) -> None:
        self._measured: dict[Term, tuple[Term, int, int]] = {}
        self._steps: dict[Term, Fraction] = {}
        self._read = self._depth = 0

    @contextmanager
    def entering(self) -> Iterator[None]:
        """Counts one part that is being read."""
        self._read, self._depth = self._read + 1, self._depth + 1
        try:
            if self._read > MOST_READ or self._depth > TALLEST:
                raise TooLarge(f"the definitions expand past the limits of {MOST_READ} parts and {TALLEST} levels")
            yield
        finally:
            self._depth -= 1

    def admit(self, term: Term) -> Term:
        """The one copy of the formula."""
        if term not in self._measured:
            below = [self._measured[self.admit(child)] for child in term.operands]
            term = rebuilt(term, [child for child, _, _ in below])
            below = [] if is_call(term, "recursion") else below  # its clauses were measured, and are computed once
            operations = 1 + sum(count for _, count, _ in below)
            height = 1 + max((height for _, _, height in below), default=0)
            if operations > MOST_OPERATIONS or height > TALLEST:
                raise TooLarge(
                    f"written out, it passes the limits of {MOST_OPERATIONS} operations and {TALLEST} levels"
                )
            steps = [self._steps[child] for child in term.operands]
            if is_call(term, "iterate"):
                steps[2] *= constant(term.operands[-1]) or 1
            self._steps[term] = max(steps, default=Fraction(1))
            if self._steps[term] > MOST_NESTED_STEPS:
                raise TooLarge(f"iterations inside one another may take at most {MOST_NESTED_STEPS} steps in all")
            self._measured[term] = term, operations, height
        return self._measured[term][0]


def check_power(base: Term, exponent: Term) -> None:
    """Refuses a constant exponent, or a constant power, that is past the limits."""
    value = constant(exponent)
    if value is not None and abs(value) > LARGEST_EXPONENT:
        raise TooLarge(f"the exponent is past the limit of {LARGEST_EXPONENT}")
    if value is not None and not base.shape and abs(value) > 64 and abs(constant(base) or Fraction(0)) >= 2:
        constant(base**exponent)


def check_count(count: Term) -> None:
    """Refuses a constant number of steps or factors that is not a natural number within the limit."""
    value = constant(count)
    if value is not None and not (value.denominator == 1 and 0 <= value <= MOST_STEPS):
        raise TooLarge(f"the count must be a whole number from 0 to {MOST_STEPS}")


def letter(variable: Variable) -> sympy.Expr:
    """An integer variable as a size; its value, if it has only one."""
    low, high = variable.interval.low, variable.interval.high
    return sympy.Integer(low) if low is not None and low == high else sympy.Symbol(variable.symbol.name, integer=True)


def size_of(term: Term, integers: Sequence[Variable], other: Callable[[Term], sympy.Expr | None]) -> sympy.Expr:
    """The formula as a size. It must be at least 1 on the integers' intervals, and within the limit at their ends.

    `other` may give the size for a part that is no arithmetic.
    """
    letters = {variable.symbol: letter(variable) for variable in integers}

    def convert(part: Term) -> sympy.Expr:
        if part in letters:
            return letters[part]
        value = constant(part)
        if value is not None and value.denominator == 1:
            return sympy.Integer(value.numerator)
        operation, operands = getattr(part, "operation", ""), part.operands
        if operation in ("add", "times", "negate") and not part.shape:
            sizes = list(map(convert, operands))
            return sympy.Mul(*sizes) if operation == "times" else sympy.Add(*sizes) if operation == "add" else -sizes[0]
        if operation == "power" and constant(operands[1]) in range(5) and not operands[0].operands:
            return convert(operands[0]) ** convert(operands[1])
        if operation == "power" and operands[1] in letters and not operands[0].operands:
            return convert(operands[0]) ** letters[operands[1]]
        if (found := other(part)) is not None:
            return found
        raise ShapeError("a size is built from whole numbers and earlier integer variables, with +, -, * and as m^N")

    if varies(size := convert(term)):
        return size
    used = [variable for variable in integers if letters[variable.symbol] in size.free_symbols]
    if len(used) > _MOST_SIZE_LETTERS or size.count_ops() > 4 * _MOST_SIZE_LETTERS:
        raise TooLarge("the size is too long a formula")
    if any(variable.interval.low is None for variable in used):
        raise ShapeError('a size must be at least 1; give its integers an interval, as in "n: integer in [1, 4]"')
    ends = [{end for end in (each.interval.low, each.interval.high) if end is not None} for each in used]
    exponential = any(power.exp.free_symbols for power in size.atoms(sympy.Pow))
    if exponential and not all(1 <= end <= LARGEST_SIZE for own in (*ends, size.atoms(sympy.Number)) for end in own):
        raise ShapeError(f"a size such as m^N takes no minus sign, and only integers from 1 to {LARGEST_SIZE}")
    for values in product(*ends):
        value = size.xreplace(
            {letters[each.symbol]: sympy.Integer(end) for each, end in zip(used, values, strict=True)}
        )
        if value > LARGEST_SIZE:
            raise TooLarge(
                f"a size may be at most {LARGEST_SIZE}; for all dimensions, declare it as integer in [1, inf)"
            )
    size = sympy.expand(size)
    if not exponential:
        _check_at_least_one(size, used)
    return size


def _check_at_least_one(size: sympy.Expr, used: Sequence[Variable]) -> None:
    """Splits the ranges of the integers until, in each part, the size only grows from a value of at least 1."""
    ring, *letters = sympy.ring([letter(each) for each in used], sympy.ZZ)
    whole = ring(size)
    ranges = [(int(x.interval.low or 0), None if x.interval.high is None else int(x.interval.high)) for x in used]
    pending, work = deque([ranges]), 0
    while pending:
        box = pending.popleft()
        if (whole(*(low for low, _ in box)) if box else size) < 1:
            raise ShapeError("a size must be at least 1, for all values of its integers")
        if all(low >= 0 for low, _ in box) and all(c > 0 for powers, c in whole.terms() if any(powers)):
            continue
        if work > _MOST_SIZE_TERMS or max(map(sum, whole.monoms())) > _MOST_SIZE_DEGREE:
            raise ShapeError("cannot show that this size is at least 1 for all values of its integers; simplify it")
        # In terms of each integer's distance from its lower end.
        shifted = whole.compose(
            [(x, ring(low) if low == high else x + low) for x, (low, high) in zip(letters, box, strict=True)]
        )
        work += len(whole) + len(shifted)
        falling = {i for powers, c in shifted.terms() if c < 0 for i, power in enumerate(powers) if power}
        if not falling:
            continue
        # Bounded integers go first, and of the others the one that has been split least.
        i = min(falling, key=lambda i: (box[i][1] is None, box[i][0] - ranges[i][0]))
        low, high = box[i]
        if high is not None and shifted.degree(i) == 1:
            parts: list[tuple[int, int | None]] = [(low, low), (high, high)]
        else:
            middle = 2 * low - ranges[i][0] if high is None else (low + high) // 2
            parts = [(low, middle), (middle + 1, high)]
        pending.extend([*box[:i], part, *box[i + 1 :]] for part in parts)


def check_entries(shape: Shape, integers: Sequence[Variable]) -> None:
    """Refuses a value that is past the limit even at the smallest sizes."""
    least = {letter(each): sympy.Integer(each.interval.low or 1) for each in integers if letter(each).is_Symbol}
    if not varies(*shape) and prod(size.xreplace(least) for size in shape) > MOST_ENTRIES:
        raise TooLarge(f"a value may have at most {MOST_ENTRIES} entries at the smallest sizes")
