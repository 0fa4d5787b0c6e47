"""A user's statement: for all values of the variables that satisfy every assumption, the claim holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import ShapeError, describe, same
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.language import builtins, limits
from lemmalab.theory.language.builtins import MATRIX, rank
from lemmalab.theory.language.elaborate import Elaborator, Use, Vocabulary
from lemmalab.theory.language.syntax import LanguageError, Node, Parser
from lemmalab.theory.language.variables import Variable, declarations

T = TypeVar("T")
Sign = Literal["<", "<=", "==", "<<"]
_REVERSED = {">": "<", ">=": "<=", ">>": "<<"}


class StatementError(ValueError):
    """A fault in one line. `location` is its key, and its position if the key holds a list."""

    def __init__(self, location: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.location = location


@dataclass(frozen=True)
class Link(Proposition):
    """One comparison, with its smaller side on the left and its definitions unfolded.

    `written` is the comparison from which it was unfolded, and is what gets printed. `flipped` says that the larger
    side was written first.
    """

    sign: Sign
    text: str
    flipped: bool = False
    written: Proposition | None = field(default=None, compare=False, repr=False)


Line = tuple[Link, ...]  # a chain of comparisons


@dataclass(frozen=True)
class Statement:
    """`names` maps each unfolded formula of `let` to its name. `definitions` holds each reading of each line."""

    variables: tuple[Variable, ...]
    assumptions: tuple[Line, ...]
    claim: Line
    names: Mapping[Term, str]
    definitions: tuple[Use, ...]

    @property
    def sides(self) -> list[Term]:
        """Both sides of every link."""
        return [side for line in (*self.assumptions, self.claim) for link in line for side in (link.left, link.right)]


def read_statement(
    variables: Sequence[str],
    let: Sequence[str],
    assume: Sequence[str],
    claim: str,
    vocabulary: Vocabulary | None = None,
) -> Statement:
    """Parses the lines. Raises `StatementError` at the first fault."""
    elaborator = Elaborator(vocabulary)

    def declare(line: str) -> None:
        for name, variable in declarations(line, elaborator.size):
            elaborator.declare(name, variable)

    def each(key: str, lines: Sequence[str], read: Callable[[str], T]) -> Iterator[T]:
        for position, line in enumerate(lines):
            try:
                yield read(line)
            except LanguageError as error:
                raise StatementError((key,) if key == "claim" else (key, position), str(error)) from None

    if len(assume) > limits.MOST_LINES:
        raise StatementError(("assume",), f"there may be at most {limits.MOST_LINES} lines")
    list(each("vars", variables, declare))
    list(each("let", let, elaborator.define))
    assumptions = tuple(each("assume", assume, lambda line: _line(elaborator, line)))
    (conclusion,) = each("claim", [claim], lambda line: _line(elaborator, line))
    return Statement(elaborator.variables, assumptions, conclusion, elaborator.names, elaborator.definitions)


def _line(elaborator: Elaborator, text: str) -> Line:
    parser, scope = Parser(text), elaborator.everything
    node = parser.relation()
    parser.finish()
    if node.kind == "call":
        if not elaborator.is_built_in(node.text, scope):
            node.fail("expected a relation such as <=, == or <<")
        with elaborator.at(node):
            pair = elaborator.arguments(node, ("square", "matrix"), scope)
            return (_link(elaborator, Number(0), "<", Call("stabilizable", *pair), text.strip()),)
    signs, sides = node.text.split(), [elaborator.term(part, scope) for part in node.parts]
    if len(signs) > 1 and {"<<", ">>"} & set(signs):
        node.fail("<< and >> do not chain; write one on each line")
    links = []
    for i, sign in enumerate(signs):
        place = node if len(signs) == 1 else Node("chain", sign, text, node.parts[i].start, node.parts[i + 1].end)
        written = text.strip() if len(signs) == 1 else f"link {i + 1}: {text[place.start : place.end]}"
        with elaborator.at(place):
            links.append(_link(elaborator, sides[i], sign, sides[i + 1], " ".join(written.split())))
    return tuple(links)


def _link(elaborator: Elaborator, first: Term, written: str, second: Term, text: str) -> Link:
    sign: Sign = _REVERSED.get(written, written)  # type: ignore[assignment]
    if sign == "<<" and not all(
        rank(side) == MATRIX and same(side.shape[:1], side.shape[1:]) for side in (first, second)
    ):
        found = f"{describe(first.shape)} and {describe(second.shape)}"
        raise ShapeError(
            f"{written} orders square matrices, but has {found}; write zeros(n, n) for 0, or <= for numbers"
        )
    if sign in ("<", "<=") and MATRIX in (rank(first), rank(second)):
        raise ShapeError(f"{written} on a matrix is ambiguous; write X << Y for the semidefinite order")
    first, second = builtins.matched(first, second, written)
    flipped = written in _REVERSED
    left, right = (second, first) if flipped else (first, second)
    return Link(
        elaborator.unfolded(left), sign, elaborator.unfolded(right), text, flipped, Proposition(left, sign, right)
    )


def domain(variable: Variable) -> Iterator[Link]:
    """The comparisons that say that a value of the right shape belongs to the variable's kind and interval."""
    x, kind, ends = variable.symbol, variable.kind, variable.interval
    text = f"{x.name} is in its domain"

    def filled(value: Term) -> Term:
        ones = [Call("ones", Zero(size)) for size in x.shape]
        return value * fn.outer(*ones) if len(ones) == 2 else builtins.spread(value, x)

    if kind == "integer":
        yield Link(fn.ceil(x), "==", x, text)
    if ends.low is not None:
        yield Link(filled(Number(ends.low)), "<" if ends.low_open else "<=", x, text)
    if ends.high is not None:
        yield Link(x, "<" if ends.high_open else "<=", filled(Number(ends.high)), text)
    if x.symmetric:
        yield Link(x.T, "==", x, text)
    if kind in ("psd", "pd"):
        yield Link(Number(0), "<" if kind == "pd" else "<=", fn.lambda_min(x), text)
    if kind == "stable":
        yield Link(Call("spectral_radius", x), "<", Number(1), text)
    if kind in ("simplex", "stochastic"):
        yield Link(Zero(*x.shape), "<=", x, text)
        totals = x @ Call("ones", Zero(x.shape[-1]))
        yield Link(totals, "==", builtins.spread(Number(1), totals), text)
