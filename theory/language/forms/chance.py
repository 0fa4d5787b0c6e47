"""Draws from a law, and averages over them."""

from collections.abc import Mapping

from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.syntax import Node


def _draw(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """The node's text is the name that is drawn. Its parts are the law, and then the indices."""
    node.fail("there is no such law")


def almost_surely(relation: Term, judged: Term) -> Term:
    """The relation of a whole line, required of almost all draws if its `judged` form has any outside an average."""
    return relation


FORMS: Mapping[str, Form] = {"(draw)": _draw}
