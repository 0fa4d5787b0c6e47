"""What the derivatives of unknown functions, and the diameters of unknown sets, need in order to exist.

The search cannot find where these are undefined, since the functions that it tries are all well behaved.
"""

from collections.abc import Iterable, Iterator

from lemmalab.theory.core.derivation import SideCondition
from lemmalab.theory.core.propositions import sides_of
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.core.traversal import is_call, mentioned, subterms
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import CLASS_KINDS

_TWICE = {"twice_differentiable", "lipschitz_hessian"}
_ONCE, _CONVEX = {*_TWICE, "differentiable", "smooth"}, {"convex", "strongly_convex"}
_CURVED = {*_CONVEX, "hessian", "least_hessian", "most_hessian", "least_hessian_near", "most_hessian_near"}
_SLOPED = {*_CURVED, "lipschitz", "steepness", "subgradient", "derivative"}
# For each operation, the properties under which it has a value everywhere, and its condition in words.
_EVERYWHERE = {
    "hessian": (_TWICE, "@ is twice differentiable"),
    "derivative": (_ONCE, "@ is differentiable"),
    "subgradient": (_ONCE | _CONVEX, "@ is differentiable"),
    "diameter": (set[str](), "@ is bounded"),
}
# What else an assumption may say for it to have a value almost everywhere, by the theorems of Alexandrov and
# Rademacher, or for the author to have taken that for granted; and the hypothesis to suggest.
_ALMOST_EVERYWHERE = {
    "hessian": ({*_CURVED, "smooth"}, "twice_differentiable"),
    "derivative": (_SLOPED, "differentiable"),
    "subgradient": (_SLOPED, "differentiable"),
}


def _calls(links: Iterable[Link]) -> list[Call]:
    return [x for x in subterms(*sides_of(*links)) if isinstance(x, Call)]


def _assumed(statement: Statement) -> list[Call]:
    return _calls(link for line in statement.assumptions for link in line)


def _names(statement: Statement, unknown: Term) -> list[str]:
    """That of the unknown, or of the family of which it is a member."""
    own = {symbol.name for symbol in mentioned(unknown)}
    return [x.symbol.name for x in statement.variables if x.kind in CLASS_KINDS and x.symbol.name in own]


def _is_said(statement: Statement, calls: Iterable[Call], operations: set[str], unknown: Term) -> bool:
    names = _names(statement, unknown)
    return any(x.operation in operations and _names(statement, x.operands[0]) == names for x in calls)


def regularity_conditions(statement: Statement, link: Link) -> Iterator[SideCondition]:
    """What the link needs of its unknowns, and the assumptions do not say."""
    assumed = _assumed(statement)
    optional = set(subterms(*(x for x in assumed if is_call(x, "or", "not"))))
    certain = [each for each in assumed if each not in optional]
    for part in (x for x in _calls([link]) if x.operation in _EVERYWHERE and x not in certain):
        (properties, words), unknown = _EVERYWHERE[part.operation], part.operands[0]
        if not _is_said(statement, certain, properties, unknown):
            yield from (SideCondition(words, (name,)) for name in _names(statement, unknown))


def missing_regularity(statement: Statement) -> str:
    """Why the claim may have a value nowhere, if it has a derivative that no assumption gives."""
    assumed = _assumed(statement)
    for part in (x for x in _calls(statement.claim) if x.operation in _ALMOST_EVERYWHERE):
        (enough, hypothesis), unknown = _ALMOST_EVERYWHERE[part.operation], part.operands[0]
        if not _is_said(statement, assumed, enough | _EVERYWHERE[part.operation][0], unknown):
            for name in _names(statement, unknown):
                words = hypothesis.replace("_", " ")
                return f"the claim is undefined where {name} is not {words}; assume {hypothesis}({name})"
    return ""
