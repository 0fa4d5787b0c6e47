"""Lists, norms and zeros; entries, and members of families."""

from collections.abc import Mapping
from contextlib import suppress

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.language import builtins
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import counted, index
from lemmalab.theory.language.splitting import elements
from lemmalab.theory.language.syntax import Node

# By which of the indices are a colon.
_PARTS = {(False,): "entry", (False, False): "matrix_entry", (False, True): "row", (True, False): "column"}


def _list(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if len(node.parts) == 1 and node.parts[0].kind == "generator":
        if items := elements(elaborator, node.parts[0], scope):
            if not all(same(item.shape, items[0].shape) for item in items):
                node.fail("these rows differ in length; join them into one vector with stack(... for ...)")
            return Call("rows" if items[0].shape else "vector", *items)
        return Call("list_of", *counted(elaborator, node.parts[0], scope))
    items = [elaborator.term(part, scope) for part in node.parts]
    return builtins.listed(items, [elaborator.value(item, scope) for item in items])


def _norm(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    if len(node.parts) not in (1, 2):
        node.fail("norm takes a value and at most its kind")
    kinds = [f"'{part.text}'" if part.kind == "text" else "" if part.parts else part.text for part in node.parts[1:]]
    value = elaborator.term(node.parts[0], scope)
    if len(value.shape) == 1 and kinds and kinds[0] not in ("1", "2", "inf") and node.parts[1].kind != "text":
        return Call("norm_p", *elaborator.arguments(node, ("vector", "scalar"), scope))
    return builtins.norm(value, kinds[0] if kinds else None)


def _zeros(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    return Zero(*elaborator.arguments(node, ("size",) if len(node.parts) == 1 else ("size", "size"), scope))


def _of_model(elaborator: Elaborator, node: Node) -> Term | None:
    """A model's quantity at the members that are named, unless it is one value."""
    assert elaborator.vocabulary
    members = node.parts[1:]
    with suppress(ValueError):
        if all(part.kind != "text" for part in members):
            elaborator.vocabulary.value(node.text, ())
            return None
    if any(part.kind not in ("text", "number") for part in members):
        node.fail(f"write a name in quotes, as {node.text}['a'], or a stage as {node.text}[1]")
    try:
        return elaborator.vocabulary.value(node.text, tuple(part.text for part in members))
    except ValueError as error:
        node.fail(str(error))


def _indexed(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    base, *written = node.parts
    if node.text in elaborator.provided and node.text not in scope.local and (value := _of_model(elaborator, node)):
        return value
    array: Term
    if family := elaborator.family(base, scope):
        (array, count), operation = family, "member"
        if len(written) != count:
            example = ", ".join("ijklmn"[:count])
            node.fail(
                f"a member of {node.text} is {node.text}[{example}], and an entry of that {node.text}[{example}][k]"
            )
    else:
        array, colons = elaborator.term(base, scope), tuple(part.kind == "mark" for part in written)
        if len(colons) != len(array.shape) or colons not in _PARTS:
            forms = ("has no entries", "has the entries x[k]", "has entries M[i, j], rows M[i, :] and columns M[:, j]")
            node.fail(f"{describe(array.shape)} {forms[len(array.shape)]}")
        operation, written = _PARTS[colons], [part for part in written if part.kind != "mark"]
    indices = [index(elaborator, part, scope) for part in written]
    values = tuple(elaborator.value(each, scope) for each in indices)
    for part, number in zip(written, map(constant, values), strict=True):
        if not family and number is not None and number < 1:
            part.fail("entries are counted from 1, as in papers: the first is x[1], and the last x[n]")
    elaborator.places.setdefault((elaborator.value(array, scope).name if family else operation, values), node)
    return Call(operation, array, *indices)


FORMS: Mapping[str, Form] = {"(list)": _list, "(index)": _indexed, "norm": _norm, "zeros": _zeros}
