"""Hypotheses that are solved for a variable, so that points meet them by construction.

A sequence that is known only through an inequality meets all of its T hypotheses by chance with a probability that
falls geometrically in T. Here its members are moved in order, each onto its bound or to within it.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.terms import Call, Member, Symbol, Term
from lemmalab.theory.core.traversal import is_lazy
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.values.logic import excess, largest
from lemmalab.verify.search.coordinates import PROBABILITIES, double

Reads = Callable[[Term], frozenset[Symbol]]
_NORMS = ("norm", "frobenius", "norm_one", "norm_infinity", "nuclear", "abs")
_HOMOGENEOUS = (*_NORMS, "sum", "trace", "max_entry", "lambda_max", "spectral_radius")
_INVERSES: dict[str, Callable[[Term], Term]] = {
    "sqrt": lambda y: y * y,
    "exp": fn.log,
    "log": fn.exp,
    "negate": Term.__neg__,
    "symmetric": lambda y: y,
}
_TIGHT = 1e-8
_MARGIN = 1e-10  # relative to the variable; it survives rounding to 13 digits


def _inverted(term: Term, x: Symbol, before: Symbol, reads: Reads) -> tuple[Term, Callable[[Term], Term]] | None:
    """Inverts a formula in which x occurs once. Returns it with `before` for x, and the map from a value to its x.

    Where the inverse is not unique, as under a norm, the argument keeps its direction.
    """
    if term == x:
        return before, lambda value: value
    if not isinstance(term, Call) or is_lazy(term):
        return None
    places = [place for place, operand in enumerate(term.operands) if x in reads(operand)]
    parts = {term.operands[place] for place in places}
    if len(parts) != 1 or (len(places) > 1 and term.operation != "dot"):
        return None
    if not (inner := _inverted(parts.pop(), x, before, reads)):
        return None
    (old, solve), name = inner, term.operation
    now = term.with_operands([old if place in places else each for place, each in enumerate(term.operands)])
    others = [each for place, each in enumerate(term.operands) if place not in places]
    if name in ("add", "times") and old.shape == term.shape:
        rest = Call(name, *others) if len(others) > 1 else others[0]
        return now, lambda value: solve(value - rest if name == "add" else value / rest)
    if name == "divide" and old.shape == term.shape:
        return now, lambda value: solve(others[0] / value if places[0] else value * others[0])
    if name == "power" and not places[0] and (exponent := constant(others[0])):
        return now, lambda value: solve(old * (value / now) ** (1 / Fraction(exponent)))
    if name in _HOMOGENEOUS:
        return now, lambda value: solve(value / now * old)
    if name == "dot" and not others:
        return now, lambda value: solve(fn.sqrt(value / now) * old)
    return (now, lambda value: solve(_INVERSES[name](value))) if name in _INVERSES else None


@dataclass(frozen=True)
class Bound:
    """The hypothesis `link`, of this `line`, solved for a variable.

    `side` is the side that has the variable, and `other` the other one. `side` and `root` read the variable's value
    `before` it is moved, and `root` gives the side the value of the symbol `target`.
    """

    link: Link
    line: int
    variable: Variable
    before: Symbol
    side: Term
    other: Term
    target: Symbol
    root: Term

    def meet(self, values: dict[Symbol, Batch], walk: Walker, modes: Batch, digits: int | None = None) -> None:
        """Moves the variable in `values`. A mode above 1 puts it on the bound, one in (0, 1] does so only where the
        link fails, and any other leaves it.

        With `digits`, the new value has about so many, and still meets an inequality.
        """
        old = values[self.before] = values[self.variable.symbol]
        values[self.target], ends = walk(self.other), self.variable.interval
        new = walk(self.root) if self.link.sign == "==" else self._inside(values, walk, modes, digits)
        for end, is_open, outside in ((ends.low, ends.low_open, operator.le), (ends.high, ends.high_open, operator.ge)):
            if end is not None:
                new = np.where(outside(new, double(end)), old if is_open else double(end), new)
        values[self.variable.symbol] = np.where(np.isfinite(new), new, old)

    def _inside(self, values: dict[Symbol, Batch], walk: Walker, modes: Batch, digits: int | None) -> Batch:
        old, limit, sign = values[self.before], values[self.target], self.link.sign
        upper = 1 if self.other is self.link.right else -1
        gap, tight = upper * (walk(self.side) - limit), (modes > 1) & (self.variable.kind not in PROBABILITIES)
        if sign == "<<":
            room = (10.0**-digits if digits else _MARGIN) * largest(limit) * np.eye(gap.shape[1])
            values[self.target] = limit + upper * (~tight * linear.negative_part(gap) - room)
            gap = linear.eigenvalues(gap)[:, -1:]
        root, fails = walk(self.root), gap >= 0 if sign == "<" else gap > 2e-16 * largest(limit)
        inward = np.where(fails, root - old, old - root) * (sign != "<<")
        inward = np.sign(inward) / 2 if gap.shape[1:] == old.shape[1:] else np.nan_to_num(inward / largest(inward))
        inside = root + _MARGIN * largest(root) * inward
        if digits:
            unit = 10.0 ** (np.floor(np.log10(largest(root) + 1e-250)) - digits - (sign == "<<"))
            short = np.round(root / unit, 3) * unit
            exact = (largest(short - root) <= 1e-15 * largest(root)) & (sign == "<=")
            inside = np.where(exact, short, np.round(root / unit + inward) * unit)
        return np.where((tight | ((modes > 0) & fails)) & ((sign != "<") | (largest(root) > 0)), inside, old)

    def mode_at(self, walk: Walker) -> Batch:
        """The mode that keeps the variable at its bound where it is there now, and elsewhere within it."""
        return 1 + (np.abs(excess(self.link, walk)) < _TIGHT)[:, None, None]


def _bound(link: Link, line: int, variable: Variable, number: int, reads: Reads) -> Bound | None:
    x = variable.symbol
    on_left, on_right = (x in reads(side) for side in (link.left, link.right))
    before, target = Symbol(f"before {number}", "", "", x.shape), Symbol(f"target {number}", "", "", link.left.shape)
    if on_left == on_right or not (found := _inverted(link.left if on_left else link.right, x, before, reads)):
        return None
    side, solve = found
    return Bound(link, line, variable, before, side, link.right if on_left else link.left, target, solve(target))


def bounds(statement: Statement, reads: Reads) -> Iterator[Bound | Link]:
    """Yields the bounds in the order in which they are to be met, and among them the equations that were not solved.

    Each moves its latest variable that no earlier one has read; if it can, one that none has moved and whose interval
    has no upper end. Members count as later than other variables, and go by their last index, which is most often time.
    """
    free = [each for each in statement.variables if each.kind != "integer"]
    free.sort(key=lambda each: each.symbol.key[::-1] if isinstance(each.symbol, Member) else (-np.inf,))
    order, pending = {each.symbol: place for place, each in enumerate(free)}, []
    for line, links in enumerate(statement.assumptions):
        for link in links:
            present = (reads(link.left) | reads(link.right)) & order.keys()
            pending.append((sorted((order[x] for x in present), reverse=True), link, line))
    read, moved = set[Symbol](), set[Symbol]()
    pending.sort(key=lambda each: (each[0][:1], each[1].sign != "==", len(each[0])))
    for number, (places, link, line) in enumerate(pending):
        latest = sorted(
            (free[place] for place in places[:4]), key=lambda x: (x.symbol in moved, x.interval.high is not None)
        )
        options = (_bound(link, line, each, number, reads) for each in latest if each.symbol not in read)
        if found := next(filter(None, options), None):
            yield found
            moved.add(found.variable.symbol)
            read |= {free[place].symbol for place in places if link.sign == "==" or free[place] != found.variable}
        elif link.sign == "==":
            yield link
            read |= {free[place].symbol for place in places}
