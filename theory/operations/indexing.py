"""Entries of vectors and matrices, counted from 1; members of families; and sequences defined by clauses."""

from collections.abc import Callable
from typing import Any

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.chance import sign_of_definition
from lemmalab.theory.core.generators import Clause, bound_by, unpacked
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import ATOM, CASES, SUM, Function, Notation, Operation, Write
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import SCALAR, Shape
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, enclosed, joined, literal
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations.generators import loops_text, unvaried

_SEQUENCES = '''def sequences(count, clauses):
    """Families whose members are computed when they are first read. A clause yields (family, index, formula)."""
    import sys
    sys.setrecursionlimit(20_000)

    class Family(dict):
        def __missing__(self, index):
            while (id(self), index) not in formulas:
                found = [each for each in (next(clause, None) for clause in pending) if each]
                if not found or len(formulas) > 10**6:
                    raise IndexError(index)
                formulas.update({(id(family), key): formula for family, key, formula in found})
            return self.setdefault(index, formulas[id(self), index]())

    families, formulas = [Family() for _ in range(count)], {}
    pending = [iter(clause) for clause in clauses(*families)]
    return families'''


def _subscripted(base: Piece, indices: str, brackets: str = "[]") -> Piece:
    plain = base.binding == Binding.ATOM and "_" not in base.text and not base.text.endswith(")")
    return joined([base if plain else enclosed(base, *brackets), f"_{{{indices}}}"], Binding.ATOM)


def _indexed_change(term: Call, change: Term, *others: Term) -> Term:
    unvaried(others, "an index")
    return Call(term.operation, change, *term.operands[1:])


def _part(name: str, pattern: str, sample: str) -> Operation:
    """In the pattern, each # is an index, and a colon is a whole axis."""
    axes = pattern.split(",")

    def filled(template: str, colon: str = ":") -> list[str]:
        numbers = iter(range(1, 3))
        return [template.replace("#", f"{{{next(numbers)}}}") if axis == "#" else colon for axis in axes]

    def shape(array: Shape, *indices: Shape) -> Shape:
        shapes.require(len(array) == len(axes) and not any(indices), "one scalar index for each axis")
        return tuple(size for size, axis in zip(array, axes, strict=True) if axis == ":")

    def latex(show: Printer, array: Term, *indices: Term) -> Piece:
        texts = [FLAT(index).solid for index in indices]
        if name == "column" and isinstance(array, Identity):
            return literal(rf"\mathbf{{e}}_{{{texts[0]}}}")
        return _subscripted(show(array), ",".join(texts.pop(0) if axis == "#" else r"\cdot" for axis in axes))

    def within(array: Term, *indices: Term) -> list[Proposition]:
        sizes = (size for size, axis in zip(array.shape, axes, strict=True) if axis == "#")
        bounds = [pair for k, size in zip(indices, sizes, strict=True) for pair in ((Number(1), k), (k, Size(size)))]
        return [Proposition(low, "<=", high) for low, high in bounds if not _evidently_in_order(low, high)]

    return Operation(
        name,
        shape,
        latex,
        sample,
        spelling=Notation(f"{{0}}[{', '.join(filled('#'))}]", ATOM, ATOM),
        numpy=Notation(f"{{0}}[{', '.join(filled('round(#) - 1'))}]", ATOM, ATOM),
        domain=within,
        generic=lambda array, *indices: [
            Proposition(fn.ceil(k), "==", k) for k in indices if not isinstance(k, Number)
        ],
        derivative=_indexed_change,
    )


def _evidently_in_order(low: Term, high: Term) -> bool:
    """A size is at least 1."""
    constant = isinstance(high, Number | Size) and high.args[0].is_number
    return isinstance(low, Number) and bool(
        low.args[0] <= high.args[0] if constant else low.value == 1 and isinstance(high, Size)
    )


def _position(name: str) -> Operation:
    """The position of the one least, or greatest, entry."""
    function, numpy = Function(f"arg{name}", ("vector",)), Notation(f"(np.arg{name}({{0}}) + 1)")
    latex = printer.function(rf"\operatorname{{arg\,{name}}}")
    return Operation(f"arg{name}_entry", shapes.of_array, latex, "", lazy=True, function=function, numpy=numpy)


def family_symbol(family: Term) -> Symbol:
    """The symbol of a declared or defined family."""
    symbol = family.operands[0].variables[int(family.operands[2].value)] if is_call(family, "family") else family
    assert isinstance(symbol, Symbol)
    return symbol


def _print_member(show: Printer, family: Term, *indices: Term) -> Piece:
    base, subscript = show(family), ",".join(FLAT(index).solid for index in indices)
    if isinstance(family, Symbol) and base.binding == Binding.SCRIPTED and "_" not in base.text:
        return joined([base, f"_{{{subscript}}}"], Binding.SCRIPTED)
    return _subscripted(base, subscript, "()")


def _member_text(term: Term, write: Write) -> str:
    family, *indices = term.operands
    return f"{write(family, ATOM)}[{', '.join(write(index, SUM) for index in indices)}]"


def _print_clause(show: Printer, family: Term, *others: Term) -> Piece:
    return joined(
        [_print_member(show, family, *others[:-1]), sign_of_definition(others[-1]), show(others[-1])], Binding.SUM
    )


def _recursion_code(term: Term, write: Write) -> str:
    families, lines = ", ".join(write(each, SUM) for each in term.variables), []
    for clause in map(Clause.of, term.body.operands):
        key = ", ".join(write(each, SUM) for each in clause.indices)
        names = [write(x, SUM) for x in bound_by(clause.loops)]
        formula = f"lambda {', '.join(f'{name}={name}' for name in names)}".rstrip() + f": {write(clause.value, CASES)}"
        triple = f"({write(clause.family, SUM)}, {f'({key})' if clause.indices[1:] else key}, {formula})"
        # A range with no end goes first where it can, or the loops around it would never get past their first values.
        own = bound_by(clause.loops)
        loops = sorted(
            clause.loops, key=lambda x: x.kind != "for_onward" or not free_symbols(x.parts[0]).isdisjoint(own)
        )
        lines.append(f"({triple} {loops_text(loops, write, numpy=True)})" if loops else f"[{triple}]")
    return (
        f"sequences({len(term.variables)}, lambda {families}: [" + "".join(f"\n    {each}," for each in lines) + "\n])"
    )


def _structure(name: str, shape: Callable[..., Shape] = lambda *_: SCALAR, **others: Any) -> Operation:
    latex = others.pop("latex", lambda show, *operands: printer.named(name)(show, *(unpacked(x)[1] for x in operands)))
    return Operation(name, shape, latex, "", lazy=True, **others)


def _clause_change(term: Call, family: Term, *others: Term) -> Term:
    return Call("clause", family, *term.operands[1:-1], others[-1])


def _family_change(term: Call, recursion: Term, zero: Term, position: Term) -> Term:
    """The changes of a recursion's families come after the families themselves."""
    own, _, place = term.operands
    return Call("family", recursion, zero, Number(place.value + len(own.variables)))


RECORDS = (
    _part("entry", "#", "x 2"),
    _part("matrix_entry", "#,#", "B 3 2"),
    _part("row", "#,:", "B 3"),
    _part("column", ":,#", "B 2"),
    *map(_position, ("min", "max")),
    # member(family, indices). A family has the shape of its members, and is a symbol or one of the next two.
    _structure(
        "member",
        shapes.first,
        latex=_print_member,
        spelling=Notation(whole=_member_text),
        numpy=Notation(whole=_member_text),
        derivative=_indexed_change,
        symmetric=lambda is_symmetric, family, *indices: is_symmetric(family),
    ),
    # table(zero, members): a declared family at given sizes, where each member is a symbol of its own.
    _structure(
        "table",
        shapes.first,
        spelling=Notation(lambda term: term.operands[-1].name.partition("[")[0] if term.operands[1:] else "{{}}"),
        symmetric=lambda is_symmetric, zero, *members: all(map(is_symmetric, members)),
    ),
    # family(recursion, zero, position): one of the families that a recursion defines.
    _structure(
        "family",
        lambda recursion, zero, position: zero,
        latex=lambda show, recursion, zero, position: show(recursion.variables[int(position.value)]),
        spelling=Notation(whole=lambda term, write: write(family_symbol(term), ATOM)),
        numpy=Notation("{0}[{2}]", ATOM, ATOM),
        derivative=_family_change,
        symmetric=lambda is_symmetric, recursion, zero, position: recursion.variables[int(position.value)].symmetric,
    ),
    # Bind("recursion", families, [], clauses): families that are defined in terms of one another.
    _structure("recursion", numpy=Notation(whole=_recursion_code), helper=_SEQUENCES),
    _structure("clauses", derivative=lambda term, *changes: Call("clauses", *changes)),
    _structure("clause", latex=_print_clause, derivative=_clause_change),
)
