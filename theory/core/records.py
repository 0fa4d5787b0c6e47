"""The record that holds all that is symbolic about one operation. The records themselves are in `theory.operations`.

An operation's value is attached by name from the layers above: `verify.kernel.values` encloses it, and
`verify.numerics.values` computes it in floats.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, Literal

from lemmalab.theory.core.discovery import parts_of
from lemmalab.theory.core.shapes import Shape

# How tightly a piece of text binds, loosest first.
CASES, DISJUNCTION, CONJUNCTION, NEGATION, COMPARISON, SUM, PRODUCT, POWER, ATOM = range(9)
Write = Callable[[Any, int], str]  # gives the text of a formula that must bind at least so tightly

# What a function of the language accepts as an argument. A count is a whole number from 0 up.
Sort = Literal["any", "scalar", "count", "size", "vector", "matrix", "square", "symmetric", "semidefinite", "definite"]


class NotDifferentiable(ValueError):
    """The formula varies inside an operation that has no derivative."""


@dataclass(frozen=True)
class Function:
    """A function of the language. `build` makes its formula from the arguments; the default applies the operation."""

    name: str
    takes: tuple[Sort, ...] | None  # None: any number of arguments of any sort
    build: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Notation:
    """How an operation is written on one line of text.

    In the template, {0} and {1} are operands, and {all} is all of them with the separator between. It may also be a
    function of the formula. An operand gets brackets if it binds less tightly than `first` or `others` asks.
    In place of a template, `whole` may write the formula itself.
    """

    template: str | Callable[[Any], str] = ""
    binding: int = ATOM
    first: int = SUM
    others: int = SUM
    separator: str = ", "
    whole: Callable[[Any, Write], str] | None = None

    def text(self, term: Any, write: Write, **fields: str) -> str:
        """The formula as text."""
        if self.whole:
            return self.whole(term, write)
        operands = [write(each, self.others if place else self.first) for place, each in enumerate(term.operands)]
        template = self.template if isinstance(self.template, str) else self.template(term)
        return template.format(*operands, all=self.separator.join(operands), **fields).replace(" + -", " - ")


def infix(sign: str, binding: int) -> Notation:
    """The notation of an operator that groups to the left."""
    return Notation("{all}", binding, binding, binding + 1, f" {sign} ")


@dataclass(frozen=True)
class Cost:
    """The work of an operation. The figures were fitted to timings, and need only be right to a small factor.

    `floats` is its time on one small matrix, in products of 4 by 4 matrices. In the kernel it costs `per_entry` for
    each of its `entries`, plus `cubic(rows, cost of one exact product, precision / 128 bits)` units of a budget.
    """

    floats: float = 0.5
    cubic: Callable[[int, float, float], float] | None = None
    per_entry: int = 1
    entries: Literal["operands", "all pairs", "block diagonal"] = "operands"


@dataclass(frozen=True)
class Operation:
    """One operation. Unless said otherwise, each rule takes the operands, which are formulas.

    shape       the result's shape, from the operands' shapes; raises `ShapeError`
    latex       takes the printer first, and gives a `Piece`
    sample      operands on which the tests run every rule, by the names of tests/statements/test_operations.py;
                empty for an operation that is tested through whole statements
    function    its name and signature in the language, if it is called by name
    spelling    how it is typed, if not as a call of `function`
    numpy       how a witness's script computes it, and `helper` the source of a function that this calls
    domain      propositions under which it has a value, together with those of `generic`
    generic     the propositions that tend to fail only on a thin set, such as that a divisor is not zero
    derivative  the first-order change, from the formula and then the change of each operand
    equation    f(X, operands), where the value X solves X = f(X, operands)
    symmetric   whether the value is a symmetric matrix; takes a test of symmetry first
    expanded    an equal formula in sums and products, or None if these operands allow none
    stands_for  the formula that replaces it when it is unfolded, so that it needs no other rule and no value
    lazy        its operands need not all have values, or are not numbers; algebra never looks inside it
    truth       its value is true or false
    """

    name: str
    shape: Callable[..., Shape]
    latex: Callable[..., Any]
    sample: str
    _: KW_ONLY
    function: Function | None = None
    spelling: Notation | None = None
    numpy: Notation | None = None
    helper: str = ""
    domain: Callable[..., Iterable[Any]] = lambda *operands: ()
    generic: Callable[..., Iterable[Any]] = lambda *operands: ()
    derivative: Callable[..., Any] | None = None
    equation: Callable[..., Any] | None = None
    symmetric: Callable[..., bool] | None = None
    expanded: Callable[..., Any] | None = None
    stands_for: Callable[..., Any] | None = None
    cost: Cost = Cost()
    lazy: bool = False
    truth: bool = False


@cache
def operations() -> Mapping[str, Operation]:
    """Every operation by its name: the `RECORDS` of each module of `theory.operations`.

    They are loaded at first use, because their rules are written with the formulas that they give shapes to.
    """
    return {record.name: record for group in parts_of("lemmalab.theory.operations", "RECORDS") for record in group}
