"""Relations, connectives and cases."""

from collections.abc import Mapping
from contextlib import suppress

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.shapes import ShapeError, describe, same
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_truth
from lemmalab.theory.language import builtins
from lemmalab.theory.language.builtins import MATRIX, rank
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import domain, index
from lemmalab.theory.language.syntax import LanguageError, Node
from lemmalab.theory.language.variables import membership


def comparison(first: Term, sign: str, second: Term) -> Term:
    """The relation as it is written, with both sides of one shape."""
    if sign in ("<<", ">>", "==") and Number(0) in (first, second) and MATRIX in (rank(first), rank(second)):
        first, second = (Zero(*first.shape, *second.shape) if x == Number(0) else x for x in (first, second))
    ranks, found = (rank(first), rank(second)), f"{describe(first.shape)} and {describe(second.shape)}"
    if sign in ("<<", ">>") and not all(rank(x) == MATRIX and same(x.shape[:1], x.shape[1:]) for x in (first, second)):
        raise ShapeError(
            f"{sign} orders square matrices, but has {found}; write c * eye(n) for a scalar, or <= for numbers"
        )
    if sign in ("<", "<=", ">", ">=") and MATRIX in ranks:
        raise ShapeError(
            f"{sign} on a matrix is ambiguous; write X << Y for the semidefinite order, or vec(X) <= vec(Y) for entries"
        )
    if sign == "!=" and any(ranks):
        raise ShapeError(f"!= compares scalars, but has {found}; write not x == y")
    first, second = builtins.matched(first, second, sign)
    if sign in ("<<", ">>"):
        return Call(sign, first, second, builtins.symmetric(second - first if sign == "<<" else first - second))
    return Call(sign, first, second)


def comparisons(elaborator: Elaborator, node: Node, scope: Scope) -> list[tuple[Term, Node]]:
    """Each link of a chain, with its place."""
    signs, sides, links = node.text.split(), [elaborator.term(part, scope) for part in node.parts], []
    if len(set(signs)) > 1 and {"<<", ">>"} & set(signs):
        node.fail("<< and >> chain only with themselves; write the others on lines of their own")
    for i, sign in enumerate(signs):
        place = (
            node if len(signs) == 1 else Node("relation", sign, node.line, node.parts[i].start, node.parts[i + 1].end)
        )
        with elaborator.at(place):
            links.append((comparison(sides[i], sign, sides[i + 1]), place))
    return links


def _membership(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """x in a..b, in an interval, in a kind, or in a declared set."""
    element, within = node.parts
    if within.kind == "range":
        x, low, high = (index(elaborator, part, scope) for part in (element, *within.parts))
        return Call("and", Call("<=", low, x), Call("<=", x, high), Call("==", fn.ceil(x), x))
    kind = within.parts[0]
    declared = kind.end > kind.start and elaborator.lookup(kind.text, scope) is not None
    if declared:
        return elaborator.forms["(in a set)"](elaborator, node, scope)
    x, values = elaborator.term(element, scope), domain(elaborator, within, scope)
    if not same(x.shape, values.shape) and kind.end > kind.start:
        node.fail(f"{describe(x.shape)} cannot be in {within.source}")
    parts = [Call(each.sign, each.left, each.right) for each in membership(x, values)]
    return fn.conjunction(*parts) if parts else Call("==", x, x)


def _relation(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if node.text == "in":
        return _membership(elaborator, node, scope)
    return fn.conjunction(*(term for term, _ in comparisons(elaborator, node, scope)))


def _connective(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    return Call(node.kind, *(elaborator.truth(part, scope) for part in node.parts))


def _arrow(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if node.parts[2:]:
        node.fail("a chain of implies or iff could be read in several ways; add brackets, or join the pairs with and")
    return Call(node.text, *(elaborator.truth(part, scope) for part in node.parts))


def _cases(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if elaborator.labels and (holds := elaborator.whole(node.parts[1], scope)) is not None:
        taken = elaborator.formula(node.parts[0 if holds else 2], scope)
        with suppress(LanguageError):  # a scalar takes the other case's shape, if that has its members
            return taken if taken.shape else _both_cases(elaborator, node, scope)
        return taken
    return _both_cases(elaborator, node, scope)


def _both_cases(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    then, otherwise = (elaborator.formula(part, scope) for part in node.parts[::2])
    if is_truth(then) != is_truth(otherwise):
        node.fail("one case is a relation and the other a value; add brackets, as in x <= (a if c else b)")
    if Number(0) in (then, otherwise):
        then, otherwise = (Zero(*then.shape, *otherwise.shape) if x == Number(0) else x for x in (then, otherwise))
    return Call("when", elaborator.truth(node.parts[1], scope), *builtins.matched(then, otherwise, "a choice of cases"))


def _stabilizable(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    return Call("<", Number(0), Call("stabilizable", *elaborator.arguments(node, ("square", "matrix"), scope)))


FORMS: Mapping[str, Form] = {
    "(relation)": _relation,
    **dict.fromkeys(("(and)", "(or)", "(not)"), _connective),
    "(arrow)": _arrow,
    "(cases)": _cases,
    "stabilizable": _stabilizable,
}
