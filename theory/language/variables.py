"""Variables and their kinds: "names: kind" or "names: kind in interval"."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Domain, Number, Symbol, Term, Zero
from lemmalab.theory.language import advice
from lemmalab.theory.language.builtins import spread
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node

# For each kind, which of its written sizes each axis has.
NUMERIC_KINDS = {
    **dict.fromkeys(("real", "integer", "positive"), ()),
    **dict.fromkeys(("vector", "simplex"), (0,)),
    **dict.fromkeys(("matrix", "stochastic"), (0, 1)),
    **dict.fromkeys(("symmetric", "psd", "pd", "stable", "hurwitz"), (0, 0)),
}
# An unknown function, operator or set has the shape of its points.
CLASS_KINDS = ("function", "operator", "convex_set")
_BOUNDABLE = ("real", "integer", "vector", "matrix")
SYMMETRIC_KINDS = ("symmetric", "psd", "pd")


@dataclass(frozen=True)
class Interval:
    """An end that is None is infinite. The ends of an integer's interval are whole and closed."""

    low: Fraction | None = None
    high: Fraction | None = None
    low_open: bool = False
    high_open: bool = False

    @property
    def signs(self) -> frozenset[int]:
        """The signs of its numbers."""
        below = self.low is None or self.low < 0
        above = self.high is None or self.high > 0
        zero = (below or (self.low == 0 and not self.low_open)) and (above or (self.high == 0 and not self.high_open))
        return frozenset(sign for sign, present in ((-1, below), (0, zero), (1, above)) if present)


@dataclass(frozen=True)
class Variable:
    """A symbol, and the values that it ranges over. For a family, `members` generates its members.

    An unnamed constant has `may_depend_on`: some value of it, which may depend on those variables, is to serve for all.
    """

    symbol: Symbol
    kind: str
    interval: Interval = Interval()
    members: Term | None = None
    may_depend_on: tuple[str, ...] | None = None

    @property
    def can_be_size(self) -> bool:
        """Whether it is one integer, and not an unnamed constant."""
        return self.kind == "integer" and self.members is None and self.may_depend_on is None

    @property
    def is_positive_scalar(self) -> bool:
        """Whether it is one number, positive by its interval, and not an unnamed constant."""
        plain = self.members is None and self.may_depend_on is None and not self.symbol.shape
        return plain and self.interval.signs == {1}

    @property
    def index_count(self) -> int:
        """The number of indices of a member."""
        return 0 if self.members is None else len(unpacked(self.members)[1].operands) - 1

    @property
    def domain(self) -> Domain:
        """The kind and the interval, as a formula."""
        ends = self.interval
        opening = "-" if ends.low is None else "(" if ends.low_open else "["
        closing = "-" if ends.high is None else ")" if ends.high_open else "]"
        finite = (Number(end) for end in (ends.low, ends.high) if end is not None)
        return Domain(self.kind, opening + closing, Zero(*self.symbol.shape), *finite)


def membership(x: Term, domain: Domain) -> Iterator[Proposition]:
    """The comparisons that say that a value of the right shape is of the domain's kind and in its interval."""

    def filled(value: Term) -> Term:
        ones = [Call("ones", Zero(size)) for size in x.shape]
        if len(ones) < 2:
            return spread(value, x)
        return Zero(*x.shape) if value == Number(0) else value * fn.outer(*ones)

    kind = domain.kind
    if kind == "integer":
        yield Proposition(fn.ceil(x), "==", x)
    if domain.low is not None:
        yield Proposition(filled(domain.low), "<" if domain.low_open else "<=", x)
    if domain.high is not None:
        yield Proposition(x, "<" if domain.high_open else "<=", filled(domain.high))
    if kind in SYMMETRIC_KINDS:
        yield Proposition(x.T, "==", x)
    if kind in ("psd", "pd"):
        least = fn.lambda_min(x if isinstance(x, Symbol) and x.symmetric else (x + x.T) / 2)
        yield Proposition(Number(0), "<" if kind == "pd" else "<=", least)
    if kind == "stable":
        yield Proposition(Call("spectral_radius", x), "<", Number(1))
    if kind == "hurwitz":
        yield Proposition(Call("spectral_abscissa", x), "<", Number(0))
    if kind in ("simplex", "stochastic"):
        yield Proposition(Zero(*x.shape), "<=", x)
        totals = x @ Call("ones", Zero(x.shape[-1]))
        yield Proposition(totals, "==", spread(Number(1), totals))


def kind_and_shape(
    node: Node, size: Callable[[Node], sympy.Expr], kinds: Mapping[str, tuple[int, ...]] = NUMERIC_KINDS
) -> tuple[str, Shape]:
    """Those of a domain as it is written. `size` reads a size."""
    written = node.parts[0]
    if node.kind != "domain" or written.kind not in ("name", "call") or written.text not in kinds:
        if written.text in CLASS_KINDS:
            written.fail(f"{written.text}(n) can only be declared under vars")
        (written if node.kind == "domain" else node).fail(advice.for_kind(node, list(kinds)))
    axes = kinds[written.text]
    if len(written.parts) != len(set(axes)):
        written.fail(f"write it as {written.text}{('', '(n)', '(m, n)')[len(set(axes))]}")
    if node.text and written.text not in _BOUNDABLE:
        node.fail(f"only {', '.join(_BOUNDABLE)} take an interval; put other limits under assume")
    return written.text, tuple(size(written.parts[axis]) for axis in axes)


def declared_variable(name: Node, domain: Node, size: Callable[[Node], sympy.Expr]) -> Variable:
    """The variable of this name and domain."""
    kind, shape = kind_and_shape(domain, size, NUMERIC_KINDS | dict.fromkeys(CLASS_KINDS, (0,)))
    symbol = Symbol(name.text, latex_name(name.text), "", shape, symmetric=kind in SYMMETRIC_KINDS)
    if kind == "positive":
        return Variable(symbol, "real", Interval(Fraction(0), low_open=True))
    return Variable(symbol, kind, _interval(domain, whole=kind == "integer") if domain.text else Interval())


def _interval(domain: Node, *, whole: bool) -> Interval:
    ends = zip(domain.parts[1:], (-1, 1), strict=True)
    low, high = (None if is_infinite(end, sign) else _constant(end) for end, sign in ends)
    low_open, high_open = domain.text[0] == "(", domain.text[1] == ")"
    if whole:
        low = None if low is None else Fraction(low // 1 + 1 if low_open else -(-low // 1))
        high = None if high is None else Fraction(-(-high // 1) - 1 if high_open else high // 1)
        low_open = high_open = False
    if low is not None and high is not None and (low > high or (low == high and (low_open or high_open))):
        domain.fail("the interval is empty")
    return Interval(low, high, low_open, high_open)


def is_infinite(end: Node, sign: int) -> bool:
    """Whether the end is the infinity of this sign."""
    if sign < 0:
        return end.kind == "negate" and is_infinite(end.parts[0], 1)
    return (end.kind, end.text) == ("name", "inf")


def _constant(node: Node) -> Fraction:
    if node.kind == "number":
        return node.number()
    if node.kind == "negate":
        return -_constant(node.parts[0])
    if node.kind != "chain" or node.text != "/" or not _constant(node.parts[1]):
        node.fail("an end is a number, a fraction, or -inf or inf on its own side; put other limits under assume")
    return _constant(node.parts[0]) / _constant(node.parts[1])
