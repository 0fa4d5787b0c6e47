"""Vectors and matrices put together from their parts."""

from collections.abc import Sequence

import sympy

from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import Cost, Function, Notation, Operation
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, literal, scripted
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules


def _beside(*blocks: Shape) -> Shape:
    fits = all(len(shape) == 2 and shapes.same(shape[:1], blocks[0][:1]) for shape in blocks)
    shapes.require(fits, "matrices of one height in each row")
    return (blocks[0][0], sum(shape[1] for shape in blocks))


def _above(*blocks: Shape) -> Shape:
    shapes.require(all(len(shape) == len(blocks[0]) > 0 for shape in blocks), "all vectors or all matrices")
    shapes.require(all(shapes.same(shape[1:], blocks[0][1:]) for shape in blocks), "rows of one width")
    return (sum(shape[0] for shape in blocks), *blocks[0][1:])


def _print_blocks(rows: Sequence[Sequence[Term]]) -> Piece:
    cells = [[FLAT(cell) for cell in row] for row in rows]
    body = r" \\[2pt] ".join(" & ".join(cell.solid for cell in row) for row in cells)
    width = max(sum(cell.width + 2 for cell in row) for row in cells)
    height = Height.MATRIX if len(rows) > 1 else max(Height.SCRIPTS, *(cell.height for cell in cells[0]))
    if len(cells[0]) > 10:  # more columns than amsmath's matrices take
        text = rf"\left[\begin{{array}}{{{'c' * len(cells[0])}}} {body} \end{{array}}\right]"
        return Piece(text, Binding.ATOM, width, height)
    return Piece(rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", Binding.ATOM, width, height)


def _print_above(show: Printer, *terms: Term) -> Piece:
    rows = [term.operands if is_call(term, "beside") else (term,) for term in terms]
    aligned = len({tuple(cell.shape[1:] for cell in row) for row in rows}) == 1
    return _print_blocks(rows if aligned else [(term,) for term in terms])


def _print_rows(show: Printer, *rows: Term) -> Piece:
    if all(is_call(row, "vector") for row in rows):
        return _print_blocks([row.operands for row in rows])
    return scripted(_print_blocks([rows]), r"\top")


def _of_length(name: str, latex: str, numpy: str) -> Operation:
    """A vector that is given by its length alone. The operand is the zero vector of that length."""
    return Operation(
        name,
        shapes.first,
        lambda show, zeros: literal(latex),
        "zeros",
        function=Function(name, ("size",), lambda size: Call(name, Zero(size))),
        spelling=Notation(lambda term: f"{name}({str(term.shape[0]).replace('**', '^')})"),
        numpy=Notation(numpy),
    )


_LIST, _ARRAY = Notation("[{all}]"), Notation("np.array([{all}], dtype=float)")

RECORDS = (
    _of_length("ones", r"\mathbf{1}", "np.ones_like({0})"),
    _of_length("seq", r"(1, 2, \dots)", "np.cumsum({0} + 1)"),
    Operation(
        "vector",
        lambda *entries: (sympy.Integer(len(entries)),),
        lambda show, *entries: _print_blocks([[entry] for entry in entries]),
        "t u",
        spelling=_LIST,
        numpy=_ARRAY,
        derivative=rules.linear,
    ),
    Operation(
        "rows",
        lambda *rows: (sympy.Integer(len(rows)), *rows[0]),
        _print_rows,
        "vector(t,u) vector(u,u)",
        spelling=_LIST,
        numpy=_ARRAY,
        derivative=rules.linear,
    ),
    Operation(
        "beside",
        _beside,
        lambda show, *terms: _print_blocks([terms]),
        "A B",
        spelling=_LIST,  # a row of `block`
        numpy=Notation("np.hstack([{all}])"),
        derivative=rules.linear,
    ),
    Operation(
        "above",
        _above,
        _print_above,
        "beside(A,B) beside(B.T,R)",
        spelling=Notation(lambda term: "block([{all}])" if is_call(term.operands[0], "beside") else "stack({all})"),
        numpy=Notation("np.concatenate([{all}])"),
        derivative=rules.linear,
    ),
    Operation(
        "diagonal",
        lambda *blocks: tuple(sum(sizes) for sizes in zip(*blocks, strict=True)),
        printer.named("diag"),
        "A R",
        derivative=rules.linear,
    ),
    Operation(
        "diag",
        lambda shape: shape * 2,
        printer.named("diag"),
        "x",
        function=Function("diag", ("vector",)),
        numpy=Notation("np.diag({0})"),
        derivative=rules.linear,
        symmetric=rules.always_symmetric,
        cost=Cost(entries="block diagonal"),
    ),
    Operation(
        "diagonal_entries",
        lambda shape: shapes.square(shape)[:1],
        printer.named("diagonal"),
        "A",
        function=Function("diagonal", ("square",)),
        numpy=Notation("np.diag({0})"),
        derivative=rules.linear,
    ),
    # The columns, one above the other.
    Operation(
        "vec",
        lambda shape: (shape[0] * shape[1],),
        printer.named("vec"),
        "B",
        function=Function("vec", ("matrix",)),
        numpy=Notation("np.ravel({0}, 'F')"),
        derivative=rules.linear,
    ),
    Operation(
        "prod",
        shapes.of_array,
        printer.named("prod"),
        "x",
        function=Function("prod", ("vector",)),
        numpy=Notation("np.prod({0})"),
    ),
    Operation(
        "sum",
        shapes.of_array,
        printer.named("sum"),
        "x",
        function=Function("sum", ("vector",)),
        numpy=Notation("np.sum({0})"),
        derivative=rules.linear,
        expanded=lambda x: Call("ones", Zero(*x.shape)) @ x,
    ),
)
