"""Operations that are only written and printed. Each `stands_for` a formula in others, which is what gets evaluated."""

from collections.abc import Callable
from functools import partial, reduce

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.chance import expectation, probability
from lemmalab.theory.core.generators import Loop, generator, unpacked
from lemmalab.theory.core.records import Function, Operation
from lemmalab.theory.core.scope import fresh
from lemmalab.theory.core.shapes import Shape, ShapeError, describe
from lemmalab.theory.core.terms import Bind, Call, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_truth, mentioned
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, enclosed, gap, joined, literal
from lemmalab.theory.latex.printer import Printer
from lemmalab.theory.operations.binders import print_derivative
from lemmalab.theory.operations.generators import print_loops
from lemmalab.theory.operations.logic import print_operand, truth_record


def _arrow(name: str, sign: str, stands_for: Callable[[Term, Term], Term]) -> Operation:
    def latex(show: Printer, first: Term, second: Term) -> Piece:
        return joined([print_operand(show, first), rf"{gap()} \;{sign}\; ", print_operand(show, second)], Binding.SUM)

    return truth_record(name, latex, stands_for=stands_for)


def by_rows(row: Callable[[Symbol], Term], *parts: Term) -> Term:
    """The matrix whose rows are made from these parts, and are as many as those of the first."""
    i, size = fresh(Symbol("i", "i", ""), frozenset().union(*map(mentioned, parts))), parts[0].shape[0]
    return Call("list_of", generator([Loop("for", i, (Number(1), Size(size)))], row(i)), Zero(size))


def _stationary(P: Term) -> Term:
    """For a stochastic P, the matrix I - P' + 11' is invertible exactly if there is only one stationary law."""
    ones, chain = Call("ones", Zero(P.shape[0])), by_rows(lambda i: Call("probabilities", Call("row", P, i)), P)
    return fn.inverse(Identity(P.shape[0]) - chain.T + fn.outer(ones, ones)) @ ones


def kronecker(first: Term, second: Term) -> Term:
    """The Kronecker product of two matrices, or of two vectors."""
    return Call("kron", first, second) if first.shape[1:] else Call("vec", fn.outer(second, first))


def _kronecker_shape(*factors: Shape) -> Shape:
    shapes.require(all(len(each) == len(factors[0]) > 0 for each in factors), "all vectors or all matrices")
    return reduce(lambda a, b: tuple(m * n for m, n in zip(a, b, strict=True)), factors)


def _block_diagonal(*blocks: Term) -> Term:
    def row(i: int) -> Term:
        return fn.beside(*(x if j == i else Zero(blocks[i].shape[0], x.shape[1]) for j, x in enumerate(blocks)))

    return fn.above(*map(row, range(len(blocks))))


def _diagonal_shape(*blocks: Shape) -> Shape:
    shapes.require(all(len(each) == 2 for each in blocks), "matrices")
    return tuple(sum(sizes) for sizes in zip(*blocks, strict=True))


def _placed(name: str, blocks: Term, counts: Term) -> Term:
    """The sum of E ⊗ block, where the one entry of E marks the block's place. `counts` is a zero of E's shape."""
    loops, block = unpacked(blocks)
    units = [
        Call("column", Identity(size), Call("add", loop.variable or 0, -loop.parts[0], 1))
        for loop, size in zip(loops, counts.shape, strict=False)
    ]
    if block.shape[1:]:
        units += units if name == "diag" else [Call("ones", Zero(1))]
    return Call("sum_of", generator(loops, kronecker(fn.outer(*units[:2]) if units[1:] else units[0], block)))


def _generated(name: str, latex: str) -> Operation:
    def form(show: Printer, blocks: Term, counts: Term) -> Piece:
        loops, block = unpacked(blocks)
        inside = enclosed(show(block), *("()" if latex else "[]"))
        return joined([latex, inside, f"_{{{print_loops(loops)}}}"], Binding.SCRIPTED)

    def shape(block: Shape, counts: Shape) -> Shape:
        shapes.require(len(block) == 2 or (len(block) == 1 and name == "stack"), "matrices")
        return tuple(size * count for size, count in zip(block, (*counts, 1), strict=False))

    return Operation(f"generated_{name}", shape, form, "", stands_for=partial(_placed, name))


def _jacobian(variable: Symbol, value: Term, point: Term) -> Term:
    return by_rows(lambda i: Bind("nabla", [variable], [point], Call("entry", value, i)), value, point)


def _second_derivative(variable: Symbol, value: Term, point: Term) -> Term:
    """It is averaged with its transpose, so that it is known to be symmetric."""
    gradient = Bind("nabla", [variable], [variable], value)
    if not point.shape:
        return Bind("nabla", [variable], [point], gradient)
    return ((matrix := _jacobian(variable, gradient, point)) + matrix.T) / 2


def _conditional_mean(value: Term, *conditions: Term) -> Term:
    """A condition that is no relation is a whole number Y. A sum from Y to Y carries its value into the averages."""
    loops, events, taken = list[Loop](), list[Term](), set(mentioned(value)).union(*map(mentioned, conditions))
    for each in conditions:
        if not is_truth(each):
            taken.add(y := fresh(Symbol("y", "y", ""), taken))
            loops.append(Loop("for", y, (each, each)))
        events.append(each if is_truth(each) else Call("==", each, y))
    event = fn.conjunction(*events)
    mean = expectation(Call("when", event, value, Zero(*value.shape))) / probability(event)
    return Call("sum_of", generator(loops, mean)) if loops else mean


def _conditional_variance(value: Term, *conditions: Term) -> Term:
    return _conditional_mean(value**2, *conditions) - _conditional_mean(value, *conditions) ** 2


def _conditional(name: str, sign: str, brackets: str, stands_for: Callable[..., Term]) -> Operation:
    def latex(show: Printer, value: Term, *conditions: Term) -> Piece:
        given = [part for each in conditions for part in (literal(", "), show(each))][1:]
        inside = joined([show(value), rf"{gap()} \mid ", *given], Binding.SUM)
        return joined([sign, enclosed(inside, *brackets)], Binding.ATOM)

    return Operation(f"{name}_given", shapes.first, latex, "", stands_for=stands_for)


def _reachable(A: Term, B: Term) -> Term:
    """The Gramian of n steps is definite."""
    k = fresh(Symbol("k", "k", ""), mentioned(A) | mentioned(B))
    steps, reached = Loop("for", k, (Number(0), Size(A.shape[0]) - 1)), Call("mpow", A, k) @ B
    return Call("<", 0, fn.lambda_min(Call("sum_of", generator([steps], reached @ reached.T))))


def _of_a_pair(name: str, stands_for: Callable[[Term, Term], Term]) -> Operation:
    def latex(show: Printer, *pair: Term) -> Piece:
        return joined([printer.function("")(show, *pair), rf" \text{{ is {name}}}"], Binding.SUM)

    def build(A: Term, other: Term) -> Term:
        axis, what = (0, "rows") if name == "controllable" else (1, "columns")
        if not shapes.same(A.shape[:1], other.shape[axis : axis + 1]):
            raise ShapeError(f"{name} needs a second matrix with {A.shape[0]} {what}, not {describe(other.shape)}")
        return Call(name, A, other)

    return truth_record(name, latex, function=Function(name, ("square", "matrix"), build), stands_for=stands_for)


RECORDS = (
    _of_a_pair("controllable", _reachable),
    _of_a_pair("observable", lambda A, C: _reachable(A.T, C.T)),
    _of_a_pair("detectable", lambda A, C: Call("<", 0, Call("stabilizable", A.T, C.T))),
    _arrow("implies", r"\Longrightarrow", lambda a, b: Call("or", Call("not", a), b)),
    _arrow("iff", r"\Longleftrightarrow", lambda a, b: Call("and", Call("implies", a, b), Call("implies", b, a))),
    Operation(
        "stationary",
        lambda P: shapes.square(P)[:1],
        printer.named("stationary"),
        "",
        function=Function("stationary", ("square",)),
        stands_for=_stationary,
    ),
    Operation(
        "kronecker",
        _kronecker_shape,
        printer.between(r"\otimes"),
        "",
        stands_for=lambda *factors: reduce(kronecker, factors),
    ),
    Operation("blockdiag", _diagonal_shape, printer.named("diag"), "", stands_for=_block_diagonal),
    _generated("stack", r"\operatorname{col}"),
    _generated("diag", r"\operatorname{diag}"),
    _generated("block", ""),
    # Like `nabla`, these two bind a variable in a value, and are taken at a point.
    Operation("jacobian", lambda _, value, point: (*value, *point), print_derivative("D"), "", stands_for=_jacobian),
    Operation(
        "second_derivative",
        lambda _, value, point: point * 2,
        print_derivative(r"\nabla^{2}"),
        "",
        stands_for=_second_derivative,
    ),
    _conditional("E", r"\mathbb{E}", "[]", _conditional_mean),
    _conditional("Var", r"\operatorname{Var}", "()", _conditional_variance),
    _conditional("Pr", r"\Pr", "()", lambda event, *given: _conditional_mean(Call("when", event, 1, 0), *given)),
)
