"""Statements that are derived from one with unnamed constants."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.generators import generator
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import replacer
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.theory.language.variables import Variable

EFFORT = Symbol("the effort", "K", "")  # one positive number that moves all constants toward the ends that help


def has_constant(statement: Statement, link: Link) -> bool:
    """Whether an unnamed constant occurs in the link."""
    return any(each.symbol in free_symbols(link.left) | free_symbols(link.right) for each in statement.constants)


def for_every_value(statement: Statement) -> Statement:
    """The statement whose counterexamples meet the assumptions, and violate the claim, whatever the constants are."""

    def bounded(name: str, side: Term) -> Term:
        own = [each for each in statement.constants if each.symbol in free_symbols(side)]
        return Call(name, side, *(part for each in own for part in (each.symbol, each.domain))) if own else side

    def links(line: Line, left: str, right: str) -> Iterator[Link]:
        for link in line:
            if not has_constant(statement, link):
                yield link
                continue
            halves = (
                [(link.left, link.right), (link.right, link.left)] if link.sign == "==" else [(link.left, link.right)]
            )
            sign = "<=" if link.sign == "==" else link.sign
            yield from (replace(link, left=bounded(left, a), sign=sign, right=bounded(right, b)) for a, b in halves)

    assumptions = tuple(tuple(links(line, "bound_above", "bound_below")) for line in statement.assumptions)
    return replace(
        statement, assumptions=assumptions, claim=tuple(links(statement.claim, "bound_below", "bound_above"))
    )


def toward_end(constant: Variable, effort: Term, *, high: bool) -> Term:
    """A value in its interval that nears one end as the positive `effort` grows, and the other as it falls.

    An end that belongs to the interval is reached, since it may be the only value that serves.
    """
    t, ends = effort if high else 1 / effort, constant.interval
    past = Fraction(1, 100) * (1 if ends.low is None or ends.high is None else ends.high - ends.low)
    low = None if ends.low is None else ends.low - (0 if ends.low_open else past)
    top = None if ends.high is None else ends.high + (0 if ends.high_open else past)
    if low is None:
        value = t - 1 / t if top is None else top - 1 / t
    else:
        value = low + t if top is None else low + (top - low) / (1 + 1 / t)
    for name, end, moved in (("max", ends.low, low), ("min", ends.high, top)):
        value = value if end is None or end == moved else Call(name, value, Number(end))
    return fn.ceil(value - Fraction(1, 2)) if constant.kind == "integer" else value


def with_values(statement: Statement, values: Mapping[Symbol, Term]) -> Statement:
    """The statement with these formulas in place of its constants."""
    put = replacer(values)

    def line(links: Line) -> Line:
        return tuple(replace(link, left=put(link.left), right=put(link.right)) for link in links)

    variables = tuple(each for each in statement.variables if each.may_depend_on is None)
    return replace(
        statement, variables=variables, assumptions=tuple(map(line, statement.assumptions)), claim=line(statement.claim)
    )


def _as_relation(link: Link) -> Term:
    return Call("all_of", generator(link.loops, link.relation)) if link.loops else link.relation


def measuring(statement: Statement, values: Mapping[Symbol, Term], *, least_effort: bool) -> Statement:
    """A statement with one link, whose left side says how the claim fares with these formulas for the constants.

    It is the margin by which the claim fails, or else the least value of `EFFORT` in the formulas with which it holds.
    Assumptions on a constant count as part of the claim.
    """
    on_constants = [link for line in statement.assumptions for link in line if has_constant(statement, link)]
    excuses = (Call("not", _as_relation(link)) for link in on_constants)
    served = Call("or", *excuses, Call("and", *map(_as_relation, statement.claim)))
    left = Bind("least_effort", [EFFORT], [], served) if least_effort else served
    assumptions = tuple(tuple(link for link in line if link not in on_constants) for line in statement.assumptions)
    return with_values(replace(statement, assumptions=assumptions, claim=(Link(left, "<=", Number(1), ""),)), values)
