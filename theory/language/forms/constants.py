"""Unnamed constants: the lines of `exists`, and O(e)."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import count

from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.definitions import Scope, SplitFamily
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node, Parser
from lemmalab.theory.language.variables import Interval, Variable, declared_variable


def declare_constants(elaborator: Elaborator, line: str) -> None:
    """Reads "C: kind", or "C(n, L): kind" for one that may depend on those variables."""
    parser = Parser(line)
    heads, domain = parser.declaration()
    parser.finish()
    for head in heads:
        if head.kind not in ("name", "call"):
            head.fail('write it as "C: positive", or as "C(n, L): positive" if it may depend on n and L')
        allowed = [x.symbol.name for x in elaborator.variables if x.may_depend_on is None]
        for part in head.parts:
            if part.kind != "name" or not (
                part.text in allowed or isinstance(elaborator.declared.get(part.text), SplitFamily)
            ):
                part.fail("a constant may depend on variables under vars; name each, and a family without its index")
        variable = declared_variable(head.bare_name, domain, elaborator.size)
        if variable.symbol.shape:
            domain.fail(f"a constant is a scalar; otherwise write any(RELATION for {head.text} in KIND)")
        own = (each for part in head.parts for each in allowed if each.partition("[")[0] == part.text)
        elaborator.declare(head.bare_name, replace(variable, may_depend_on=tuple(own)))


def _order(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    """Each O that is written has a constant of its own, also where its definition is used several times."""
    (value,) = elaborator.arguments(node, ("scalar",), scope)
    if (node.line, node.start) not in elaborator.orders:
        name = next(name for k in count(1) if (name := f"O_{k}") not in (*elaborator.declared, *elaborator.provided))
        constant = Variable(Symbol(name, latex_name(name), ""), "real", Interval(Fraction(0), low_open=True), None, ())
        elaborator.declare(replace(node, text=name), constant)
        elaborator.orders[node.line, node.start] = constant.symbol
    return Call("order", elaborator.orders[node.line, node.start], value)


def has_order(term: Term) -> bool:
    """Whether an O stands in the formula."""
    return any(is_call(part, "order") for part in subterms(term))


def adds_order(term: Term) -> bool:
    """Whether the formula is an O, or a sum with one among its terms."""
    return is_call(term, "order") or (is_call(term, "add") and any(map(adds_order, term.operands)))


FORMS: Mapping[str, Form] = {"O": _order}
