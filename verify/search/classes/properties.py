"""The hypotheses that say to which class an unknown belongs."""

from dataclasses import dataclass

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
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
    return unknown if isinstance(unknown, Symbol) else unknown.operands[0]


def stated(link: Link) -> Property | None:
    """The property that the link states, if it is one."""
    if link.is_logical and (predicate := link.left.operands[0]).operation in WORDING:
        return Property(predicate.operation, predicate.operands[0], predicate.operands[1:], link)
    if link.sign == "<=" and is_call(link.left, "diameter"):
        return Property("diameter", link.left.operands[0], (link.right,), link)
    if link.sign == "==" and isinstance(link.right, Zero | Number) and any(is_call(link.left, x) for x in _VANISHING):
        return Property("vanishes", link.left.operands[0], link.left.operands[1:], link)
    return None


def is_free_of(terms: tuple[Term, ...], variables: list[Variable]) -> bool:
    """Whether none of the formulas depends on any of the variables."""
    return all(each.symbol not in free_symbols(term) for term in terms for each in variables)
