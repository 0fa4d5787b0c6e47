"""Statements that are derived from one with unnamed constants."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.theory.language.variables import Interval


def for_every_value(statement: Statement) -> Statement:
    """The statement whose counterexamples meet the assumptions, and violate the claim, whatever the constants are."""

    def bounded(name: str, side: Term) -> Term:
        own = [each for each in statement.constants if each.symbol in free_symbols(side)]
        return Call(name, side, *(part for each in own for part in (each.symbol, each.domain))) if own else side

    def links(line: Line, left: str, right: str) -> Iterator[Link]:
        for link in line:
            if not any(each.symbol in free_symbols(link.left - link.right) for each in statement.constants):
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


def as_variables(statement: Statement, intervals: Mapping[str, Interval]) -> Statement:
    """The statement with its constants as ordinary variables, and with these intervals for some variables."""
    variables = (
        replace(each, may_depend_on=None, interval=intervals.get(each.symbol.name, each.interval))
        for each in statement.variables
    )
    return replace(statement, variables=tuple(variables))
