"""Products, transposes, inverses and powers of matrices."""

from collections.abc import Callable
from functools import reduce

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.records import ATOM, PRODUCT, Cost, Function, Notation, NotDifferentiable, Operation, infix
from lemmalab.theory.core.shapes import SCALAR, Shape
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Piece, scripted
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules

_LONGEST_POWER = 12  # that is written out as a product


def _dot(left: Shape, right: Shape) -> Shape:
    shapes.require(len(left) == 1 and shapes.same(left, right), "two vectors of one length")
    return SCALAR


def _print_dot(show: Printer, left: Term, right: Term) -> Piece:
    if left == right:
        return scripted(printer.norm(show, left), "2")
    if is_call(right, "matmul"):
        weight, vector = right.operands
        if vector == left and isinstance(weight, Symbol) and weight.symmetric:
            return scripted(printer.norm(show, left, f"_{{{printer.latex(weight)}}}"), "2")
    if is_call(left, "matmul") and is_call(left.operands[0], "transpose"):
        # This is how x @ M @ y is stored.
        transposed, vector = left.operands
        return printer.product([printer.transposed(show, vector), *show.factors(*transposed.operands, right)])
    return printer.product([printer.transposed(show, left), *show.factors(right)])


def _outer(left: Shape, right: Shape) -> Shape:
    shapes.require(len(left) == len(right) == 1, "two vectors")
    return left + right


def _hadamard(left: Term, right: Term) -> Term:
    product = Call("hadamard", left, right)  # which checks the shapes
    return product if len(left.shape) == 2 else rules.each("times", left, right)


def _hadamard_symmetric(is_symmetric: Callable[[Term], bool], A: Term, B: Term) -> bool:
    return A == B.T or B == A.T or rules.keeps_symmetry(is_symmetric, A, B)


def _transposed(shape: Shape) -> Shape:
    shapes.require(len(shape) == 2, "a matrix")
    return shape[::-1]


def _power_change(term: Call, change: Term, exponent_change: Term) -> Term:
    if not isinstance(exponent_change, Zero):
        raise NotDifferentiable("the exponent of mpow is a whole number, and cannot vary")
    return rules.corner(term, change)


def _power_as_product(A: Term, exponent: Term) -> Term | None:
    if not isinstance(exponent, Number) or exponent.value > _LONGEST_POWER:
        return None
    return reduce(Term.__matmul__, [A] * int(exponent.value)) if exponent.value else Identity(A.shape[0])


_PRODUCT, _TRANSPOSE = infix("@", PRODUCT), Notation("{0}.T", first=ATOM)
_DETERMINANT = Cost(5, lambda n, words, precision: 0.05 * n**3 * (words + precision))

RECORDS = (
    Operation(
        "matmul",
        shapes.product,
        lambda show, *factors: printer.product(show.factors(*factors)),
        "A B",
        spelling=_PRODUCT,
        numpy=_PRODUCT,
        derivative=rules.leibniz,
        cost=Cost(cubic=lambda n, words, precision: 0.01 * n**3 * (words + precision)),
    ),
    Operation("dot", _dot, _print_dot, "x y", spelling=_PRODUCT, numpy=_PRODUCT, derivative=rules.leibniz),
    Operation(
        "outer",
        _outer,
        lambda show, left, right: printer.product([*show.factors(left), printer.transposed(show, right)]),
        "x y",
        function=Function("outer", ("vector", "vector")),
        numpy=Notation("np.outer({all})"),
        derivative=rules.leibniz,
        cost=Cost(entries="all pairs"),
    ),
    Operation(
        "kron",
        lambda left, right: (left[0] * right[0], left[1] * right[1]),
        printer.between(r"\otimes"),
        "A R",
        spelling=Notation("kron({all})"),
        numpy=Notation("np.kron({all})"),
        derivative=rules.leibniz,
        symmetric=rules.keeps_symmetry,
        cost=Cost(entries="all pairs"),
    ),
    Operation(
        "hadamard",
        shapes.alike,
        printer.between(r"\odot"),
        "A S",
        function=Function("hadamard", ("any", "any"), _hadamard),
        numpy=Notation("np.multiply({all})"),
        derivative=rules.leibniz,
        symmetric=_hadamard_symmetric,
    ),
    Operation(
        "transpose",
        _transposed,
        printer.transposed,
        "A",
        spelling=_TRANSPOSE,
        numpy=_TRANSPOSE,
        derivative=rules.linear,
        symmetric=rules.keeps_symmetry,
    ),
    Operation(
        "trace",
        shapes.of_square,
        printer.named("tr"),
        "A",
        function=Function("trace", ("square",)),
        numpy=Notation("np.trace({0})"),
        derivative=rules.linear,
    ),
    Operation(
        "det",
        shapes.of_square,
        printer.function(r"\det"),
        "A",
        function=Function("det", ("square",)),
        numpy=Notation("la.det({0})"),
        derivative=lambda term, change: term * fn.trace(fn.inverse(term.operands[0]) @ change),
        cost=_DETERMINANT,
    ),
    Operation(
        "logdet",
        shapes.of_square,
        printer.function(r"\log\det"),
        "S",
        function=Function("logdet", ("square",)),
        numpy=Notation("np.log(la.det({0}))"),
        domain=lambda A: rules.positive(Call("det", A)),
        derivative=lambda term, change: fn.trace(fn.inverse(term.operands[0]) @ change),
        expanded=lambda A: fn.log(Call("det", A)),
        cost=_DETERMINANT,
    ),
    Operation(
        "inverse",
        shapes.square,
        lambda show, A: scripted(show(A), "-1"),
        "A",
        function=Function("inv", ("square",)),
        numpy=Notation("la.inv({0})"),
        generic=lambda A: rules.nonzero(Call("det", A)),
        derivative=lambda term, change: -(term @ change @ term),
        symmetric=rules.keeps_symmetry,
        cost=Cost(5, lambda n, words, precision: 0.03 * n**4 * words + 0.1 * n**3 * precision),
    ),
    Operation(
        "mpow",
        shapes.first,
        lambda show, A, exponent: scripted(show(A), FLAT(exponent).solid),
        "A 3",
        function=Function("mpow", ("square", "count")),
        numpy=Notation("la.matrix_power({0}, round({1}))"),
        domain=rules.count_nonnegative,
        generic=rules.count_whole,
        derivative=_power_change,
        symmetric=rules.keeps_symmetry,
        expanded=_power_as_product,
        cost=Cost(10, lambda n, words, precision: 50 * n**2 + n**3 * (words + precision)),
    ),
)
