"""Vectors and matrices joined from parts, which are listed or generated: stack, blockdiag, block and kron."""

from collections.abc import Mapping
from dataclasses import replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import counted, lengths
from lemmalab.theory.language.splitting import elements, written_out
from lemmalab.theory.language.syntax import Node


def _only(node: Node, kind: str) -> Node | None:
    """The node's one part, if that is of this kind."""
    return node.parts[0] if [part.kind for part in node.parts] == [kind] else None


def _joined(name: str, parts: list[Term]) -> Term:
    if name == "stack":
        return fn.above(*(part if part.shape else Call("vector", part) for part in parts))
    two_matrices = [len(part.shape) for part in parts] == [2, 2]
    return Call("kronecker" if name == "kron" and not two_matrices else name, *parts)


def _call(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    name, generated = node.text, _only(node, "generator")
    if generated is None and len(node.parts) < 2:
        node.fail(f"write it as {name}(A, B), or as {name}(A[i] for i in 1..N)")
    if generated is None:
        return _joined(name, [elaborator.term(part, scope) for part in node.parts])
    if parts := elements(elaborator, generated, scope):
        return _joined(name, parts)
    if name == "kron":
        return Call("kron_of", *counted(elaborator, generated, scope))
    if generated.parts[2:]:
        generated.parts[2].fail(f"{name} takes one for, with no if")
    blocks, (count,) = lengths(elaborator, generated, scope)
    if name == "blockdiag":
        return Call("generated_diag", blocks, Zero(count, count))
    return Call("generated_stack" if blocks.shape else "list_of", blocks, Zero(count))


def _block(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    whole = _only(node, "list")
    if whole and (rows := _only(whole, "generator")) and rows.parts[0].kind == "list":
        cells = _only(rows.parts[0], "generator")
        if cells and len(rows.parts) == len(cells.parts) == 2:
            lines = [elements(elaborator, cells, inside) for _, inside in written_out(elaborator, rows, scope) or ()]
            if lines and all(lines):
                return fn.above(*(fn.beside(*line) for line in lines))
            both = replace(rows, parts=(cells.parts[0], rows.parts[1], cells.parts[1]))
            blocks, counts = lengths(elaborator, both, scope)
            return Call("generated_block", blocks, Zero(*counts))
    if whole is None or any(row.kind != "list" or _only(row, "generator") for row in whole.parts):
        node.fail("write it as block([[A, B], [C, D]]), or as block([[A[i, j] for j in 1..N] for i in 1..N])")
    return fn.above(*(fn.beside(*(elaborator.term(cell, scope) for cell in row.parts)) for row in whole.parts))


FORMS: Mapping[str, Form] = {"block": _block, **dict.fromkeys(("stack", "blockdiag", "kron"), _call)}
