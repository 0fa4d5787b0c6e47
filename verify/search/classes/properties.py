"""The hypotheses that say to which class an unknown belongs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.members import TRUE, both
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import CLASS_KINDS, Variable
from lemmalab.theory.operations.classes import WORDING

_VANISHING = ("image", "subgradient", "derivative")


@dataclass(frozen=True)
class Property:
    """A whole link that is a predicate, a bound on a "diameter", or says that a gradient or an image "vanishes"."""

    name: str
    unknown: Term
    operands: tuple[Term, ...]
    link: Link


def unknowns(statement: Statement) -> list[Variable]:
    """The variables that are functions, operators or sets."""
    return [each for each in statement.variables if each.kind in CLASS_KINDS]


def symbol_of(unknown: Term) -> Symbol:
    """The symbol of an unknown, or of the family of which it is a member."""
    return unknown if isinstance(unknown, Symbol) else symbol_of(unknown.operands[0])


def stated_property(link: Link) -> Property | None:
    """The property that the link states, if it is one."""
    if link.is_logical and (predicate := link.left.operands[0]).operation in WORDING:
        return Property(predicate.operation, predicate.operands[0], predicate.operands[1:], link)
    if link.sign == "<=" and is_call(link.left, "diameter"):
        return Property("diameter", link.left.operands[0], (link.right,), link)
    if link.sign == "==" and isinstance(link.right, Zero | Number) and is_call(link.left, *_VANISHING):
        return Property("vanishes", link.left.operands[0], link.left.operands[1:], link)
    return None


def is_free_of(terms: tuple[Term, ...], variables: list[Variable]) -> bool:
    """Whether none of the formulas depends on any of the variables."""
    return all(each.symbol not in free_symbols(term) for term in terms for each in variables)


def as_links(link: Link, relation: Term) -> Iterator[Link]:
    """A conjunction as comparisons, so that the search sees each margin and solves each equation."""
    if is_call(relation, "and"):
        for part in relation.operands:
            yield from as_links(link, part)
    elif relation.operation in ("<", "<=", "==", "<<"):
        if relation != TRUE:
            yield replace(link, left=relation.operands[0], sign=relation.operation, right=relation.operands[1])
    elif is_call(relation, "when") and is_call(relation.operands[2], "unsettled"):
        yield from as_links(link, both(*relation.operands[:2]))
    else:
        yield replace(link, left=Call("holds", relation), sign="<=", right=Number(0))


def shown_in_one_way(statement: Statement, *, near: bool) -> Statement:
    """Narrows each hypothesis on a set to one of its two sufficient conditions: globally, or `near` the set."""

    def narrowed(link: Link) -> Link:
        ways = link.left.operands[0].operands if link.is_logical and is_call(link.left.operands[0], "or") else ()
        if len(ways) != 2 or not any(is_call(part, "least_hessian_near") for part in subterms(ways[1])):
            return link
        return replace(link, left=Call("holds", ways[near]))

    lines = tuple(tuple(map(narrowed, line)) for line in statement.assumptions)
    return statement if lines == statement.assumptions else with_plain_hypotheses(replace(statement, assumptions=lines))


def with_plain_hypotheses(statement: Statement) -> Statement:
    """The statement with each logical hypothesis taken apart. A point that meets the new ones meets the old."""
    if not any(link.is_logical for line in statement.assumptions for link in line):
        return statement
    lines = (
        tuple(part for link in line for part in (as_links(link, link.left.operands[0]) if link.is_logical else [link]))
        for line in statement.assumptions
    )
    return replace(statement, assumptions=tuple(lines))
