"""The loops of a generator, and what is made of a generator over finite ranges: sums, extremes, lists and so on."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import sympy

from lemmalab.theory.core import shapes
from lemmalab.theory.core.generators import Loop, unpacked
from lemmalab.theory.core.records import CASES, DISJUNCTION, SUM, Notation, NotDifferentiable, Operation, Write
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Domain, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, enclosed, gap, joined
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations.logic import print_operand, truth_record

SPAN = (
    "def span(low, high=None):\n"
    "    import itertools\n"
    "    return itertools.count(round(low)) if high is None else range(round(low), round(high) + 1)"
)
_SETS = {
    "symmetric": r"\mathbb{{S}}^{{{0}}}",
    "psd": r"\mathbb{{S}}^{{{0}}}_{{+}}",
    "pd": r"\mathbb{{S}}^{{{0}}}_{{++}}",
    "simplex": r"\Delta_{{{0}}}",
    "stochastic": r"(\Delta_{{{1}}})^{{{0}}}",
    "stable": r"\operatorname{{stable}}({0})",
    "hurwitz": r"\operatorname{{hurwitz}}({0})",
}


def _interval(domain: Domain, write: Callable[[Term], str], infinity: str) -> str:
    low, high = (sign + infinity if end is None else write(end) for sign, end in (("-", domain.low), ("", domain.high)))
    return f"{'(' if domain.low_open else '['}{low}, {high}{')' if domain.high_open else ']'}"


def _print_domain(show: Printer, domain: Domain) -> str:
    sizes = list(map(sympy.latex, domain.shape))
    if domain.kind in _SETS:
        return _SETS[domain.kind].format(*sizes)
    numbers = r"\mathbb{Z}" if domain.kind == "integer" else r"\mathbb{R}"
    if domain.operands[1:]:
        ends = _interval(domain, lambda end: show(end).solid, r"\infty")
        numbers = rf"{numbers} \cap {ends}" if domain.kind == "integer" else ends
    return numbers + ("^{" + r" \times ".join(sizes) + "}" if sizes else "")


def _spell_domain(domain: Domain, write: Write) -> str:
    sizes = domain.shape if domain.kind in ("matrix", "stochastic") else domain.shape[:1]
    kind = domain.kind + (f"({', '.join(map(str, sizes))})" if sizes else "")
    return f"{kind} in {_interval(domain, lambda end: write(end, SUM), 'inf')}" if domain.operands[1:] else kind


def print_loops(loops: Sequence[Loop], separator: str = r",\ ") -> str:
    """The loops as conditions on their variables, such as 1 <= i <= N, i != j."""

    def condition(loop: Loop) -> str:
        if loop.variable is None:
            return print_operand(FLAT, loop.parts[0]).solid
        name, first = FLAT(loop.variable).solid, loop.parts[0]
        if isinstance(first, Domain):
            return rf"{name} \in {_print_domain(FLAT, first)}"
        ends = [FLAT(end).solid for end in loop.parts]
        return rf"{ends[0]} \le {name} \le {ends[1]}" if loop.kind == "for" else rf"{name} \ge {ends[0]}"

    def is_implied(loop: Loop, after: Loop) -> bool:
        """A variable that is to lie in a set needs no word on its space."""
        inside = after.parts[0].operands[1:] if is_call(after.parts[0], "contains") else ()
        return inside == (loop.variable,) and loop.parts[0].kind == "vector" and not loop.parts[0].operands[1:]

    kept = [loop for loop, after in pairwise(loops) if not is_implied(loop, after)]
    return separator.join(map(condition, [*kept, *loops[-1:]]))


def with_conditions(operator: str) -> Callable[..., Piece]:
    """The form of an operator such as max, with all the loops below it."""

    def form(show: Printer, generator: Term, *_: Term) -> Piece:
        loops, element = unpacked(generator)
        return printer.big_operator(show, f"{operator}_{{{print_loops(loops)}}}", show(element))

    return form


def with_limits(operator: str) -> Callable[..., Piece]:
    """The form of an operator such as a sum, once for each range, with its ends below and above."""

    def form(show: Printer, generator: Term, *_: Term) -> Piece:
        loops, element = unpacked(generator)
        piece, conditions = show(element), list[Loop]()
        for loop in reversed(loops):
            if loop.variable is None:
                conditions.insert(0, loop)
                continue
            low, high = [*(FLAT(end).solid for end in loop.parts), r"\infty"][:2]
            below = r",\ ".join(filter(None, [f"{FLAT(loop.variable).solid}={low}", print_loops(conditions)]))
            piece, conditions = printer.big_operator(show, f"{operator}_{{{below}}}^{{{high}}}", piece), []
        return piece

    return form


def quantified(words: str) -> Callable[..., Piece]:
    """The form "relation for all ...", or "for some"."""

    def form(show: Printer, generator: Term) -> Piece:
        loops, element = unpacked(generator)
        tail = rf"{gap()}\ \text{{ {words} }} " + print_loops(loops, rf",{gap(1)}\ ")
        return joined([print_operand(show, element), tail], Binding.SUM)

    return form


def loops_text(loops: Sequence[Loop], write: Write, *, numpy: bool) -> str:
    """The loops as they are typed, or as Python."""
    words = []
    for loop in loops:
        if loop.variable is None:
            words.append(f"if {write(loop.parts[0], DISJUNCTION)}")
            continue
        name, ends = write(loop.variable, SUM), [write(part, SUM) for part in loop.parts]
        span = f"span({', '.join(ends)})" if numpy else "..".join([*ends, "inf"][:2])
        words.append(f"for {name} in {ends[0] if loop.kind == 'for_in' else span}")
    return " ".join(words)


def _generator_notation(*, numpy: bool) -> Notation:
    def text(term: Term, write: Write) -> str:
        loops, element = unpacked(term)
        return f"{write(element, CASES)} {loops_text(loops, write, numpy=numpy)}"

    return Notation(whole=text)


def unvaried(changes: Sequence[Term], what: str) -> None:
    """Refuses to differentiate with respect to something that only takes whole values."""
    if not all(isinstance(change, Zero) for change in changes):
        raise NotDifferentiable(f"there is no rule for the differential of {what}")


def _loop_change(term: Term, variable: Term, body: Term, *ends: Term) -> Term:
    unvaried(ends, "a range")
    return term.with_operands([*term.variables, body, *term.range])


def _loop(name: str, element: int, derivative: Callable[..., Term]) -> Operation:
    """`element` is the place of the rest of the generator among the operands."""
    return Operation(
        name,
        lambda *operands: operands[element],
        lambda show, *operands: show(operands[element]),
        "",
        lazy=True,
        spelling=_generator_notation(numpy=False),
        numpy=_generator_notation(numpy=True),
        helper=SPAN if name == "for" else "",
        derivative=derivative,
        symmetric=lambda is_symmetric, *operands: is_symmetric(operands[element]),
    )


def _of(name: str, shape: Callable[..., Shape], latex: Callable[..., Piece], numpy: str, **others: Any) -> Operation:
    others.setdefault("spelling", Notation(f"{name}({{0}})"))
    return Operation(f"{name}_of", shape, latex, "", lazy=True, numpy=Notation(numpy), **others)


def comparable(element: Shape) -> Shape:
    """The shape of a minimum or a maximum of such elements."""
    shapes.require(len(element) < 2, "scalars, or vectors to compare entry by entry")
    return element


def _listed(element: Shape, count: Shape) -> Shape:
    shapes.require(len(element) < 2, "scalars, or vectors for its rows")
    return (*count, *element)


def _kronecker(element: Shape, count: Shape) -> Shape:
    shapes.require(bool(element), "vectors or matrices (prod multiplies scalars)")
    return tuple(size ** count[0] for size in element)


def _print_list(show: Printer, generator: Term, count: Term) -> Piece:
    loops, element = unpacked(generator)
    return joined([enclosed(show(element), "[", "]"), f"_{{{print_loops(loops)}}}"], Binding.SCRIPTED)


def _position(name: str) -> Operation:
    """The one value of the loop's variable at which the element is least, or greatest."""

    def numpy(term: Term, write: Write) -> str:
        loops, element = unpacked(term.operands[0])
        assert loops[0].variable is not None
        pair = f"({write(element, CASES)}, {write(loops[0].variable, SUM)})"
        return f"{name}({pair} {loops_text(loops, write, numpy=True)})[1]"

    latex, spelling = with_conditions(rf"\operatorname*{{arg\,{name}}}"), Notation(f"arg{name}({{0}})")
    return Operation(
        f"arg{name}_of", shapes.scalars, latex, "", lazy=True, spelling=spelling, numpy=Notation(whole=numpy)
    )


def _elements_symmetric(is_symmetric: Callable[[Term], bool], generator: Term, *_: Term) -> bool:
    return shapes.same(generator.shape[:1], generator.shape[1:]) and is_symmetric(generator)


RECORDS = (
    *(_loop(name, 1, _loop_change) for name in ("for", "for_onward", "for_in")),
    _loop("if", 1, lambda term, _, body: Call("if", term.operands[0], body)),
    Operation(
        "domain", shapes.first, lambda show, *_: show(Zero()), "", lazy=True, spelling=Notation(whole=_spell_domain)
    ),
    _of(
        "sum",
        shapes.first,
        with_limits(r"\sum"),
        "sum(({0}), {zeros})",
        derivative=lambda term, change: Call("sum_of", change),
        symmetric=_elements_symmetric,
    ),
    _of("prod", shapes.scalars, with_limits(r"\prod"), "np.prod([{0}], dtype=float)"),
    *(_of(name, comparable, with_conditions(f"\\{name}"), f"np.{name}([{{0}}], axis=0)") for name in ("min", "max")),
    *map(_position, ("min", "max")),
    # The second operand of these two is a zero vector that is as long as the generator.
    _of(
        "list",
        _listed,
        _print_list,
        "np.array([{0}], dtype=float)",
        spelling=Notation("[{0}]"),
        derivative=lambda term, change, count: Call("list_of", change, count),
    ),
    _of(
        "kron",
        _kronecker,
        with_limits(r"\bigotimes"),
        "kron_of([{0}])",
        helper="def kron_of(factors):\n    return np.kron(factors[0], kron_of(factors[1:])) if factors else 1",
        symmetric=_elements_symmetric,
    ),
    *(
        truth_record(
            f"{name}_of", quantified(words), spelling=Notation(f"{name}({{0}})"), numpy=Notation(f"{name}({{0}})")
        )
        for name, words in (("all", "for all"), ("any", "for some"))
    ),
)
