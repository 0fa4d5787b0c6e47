"""Infinite sums, limits and integrals.

A sum or an integral that came from differentiating another has a second operand. It is that derivative only if it
converges uniformly nearby, so no cancellation at one point may serve to show that it converges.
"""

from collections.abc import Callable

from lemmalab.theory.core import shapes
from lemmalab.theory.core.generators import Loop, bound_by, generator, unpacked
from lemmalab.theory.core.records import CASES, SUM, Notation, Operation, Write
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, at_least, joined
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations.generators import with_limits

_LIMIT = '''def limit(value, start, summed=False):
    """The value, or the sum of the values, once it has stayed put for 50 steps."""
    last, still = 0, 0
    for t in range(round(start), round(start) + 200_000):
        now = value(t) + (last if summed else 0)
        last, still = now, still + 1 if np.all(np.abs(now - last) <= 1e-14 * np.max(np.abs(now))) else 0
        if still == 50:
            break
    return last'''
_INTEGRAL = '''def integral(f, low, high):
    """By the tanh-sinh rule."""
    if low == -np.inf:
        middle = min(high, 0)
        return integral(lambda s: f(-s), -middle, np.inf) + (integral(f, 0, high) if high > 0 else 0)
    u, step = np.linspace(-3, 2.1 if high == np.inf else 3, 1201, retstep=True)
    odds = np.exp(np.pi * np.sinh(u))
    s, weight = (odds, odds) if high == np.inf else ((high - low) * odds / (1 + odds) ** k for k in (1, 2))
    with np.errstate(all="ignore"):
        parts = [np.nan_to_num(f(low + x) * w, posinf=0, neginf=0) for x, w in zip(s, weight * np.cosh(u))]
    return np.pi * step * sum(parts)'''


def one_loop(term: Term) -> tuple[Loop, Term] | Term:
    """The first loop and all that lies inside it; or an equal formula, if a sum starts with finite ranges."""
    loops, element = unpacked(term.operands[0])

    def around(own: tuple[Loop, ...], inner: Term) -> Term:
        if own and own[0].kind == "if":
            return Call("when", *own[0].parts, around(own[1:], inner), Zero(*inner.shape))
        if all(loop.kind in ("for", "if") for loop in own):
            return Call("sum_of", generator(own, inner)) if own else inner
        return Call(term.operation, generator(own, inner), *term.operands[1:])

    first = next(place for place, loop in enumerate(loops) if loop.kind not in ("for", "if"))
    if first:
        return around(loops[:first], around(loops[first:], element))
    return loops[0], around(loops[1:], element)


def _numpy(template: str) -> Notation:
    def text(term: Term, write: Write) -> str:
        if isinstance(found := one_loop(term), Term):
            return write(found, SUM)
        loop, body = found
        assert loop.variable is not None
        (start,) = loop.parts
        ends = [("", start)] if loop.kind == "for_onward" else [("-", start.low), ("", start.high)]
        texts = [f"{sign}np.inf" if end is None else write(end, SUM) for sign, end in ends]
        return template.format(f"lambda {write(loop.variable, SUM)}: {write(body, CASES)}, {', '.join(texts)}")

    return Notation(whole=text)


def _print_limit(show: Printer, sequence: Term) -> Piece:
    loops, element = unpacked(sequence)
    return printer.big_operator(show, rf"\lim_{{{FLAT(*bound_by(loops)).solid} \to \infty}}", show(element))


def _print_integral(show: Printer, integrand: Term, *_: Term) -> Piece:
    loops, element = unpacked(integrand)
    piece = show(element)
    for loop in reversed(loops):
        ends = zip(("-", ""), (loop.parts[0].low, loop.parts[0].high), strict=True)
        low, high = (sign + r"\infty" if end is None else FLAT(end).solid for sign, end in ends)
        inner = joined([at_least(piece, Binding.OPEN), rf"\,\mathrm{{d}}{FLAT(*bound_by([loop])).solid}"], Binding.OPEN)
        piece = printer.big_operator(show, rf"\int_{{{low}}}^{{{high}}}", inner)
    return piece


def _record(operation: str, latex: Callable[..., Piece], numpy: str, helper: str, *, termwise: bool) -> Operation:
    return Operation(
        operation,
        shapes.first,
        latex,
        "",
        lazy=True,
        spelling=Notation(operation.partition("_")[0] + "({0})"),
        numpy=_numpy(numpy),
        helper=helper,
        derivative=(lambda term, change, *_: Call(operation, change, Number(1))) if termwise else None,
        symmetric=lambda is_symmetric, terms, *_: shapes.same(terms.shape[:1], terms.shape[1:]) and is_symmetric(terms),
    )


RECORDS = (
    _record("sum_to_infinity", with_limits(r"\sum"), "limit({}, summed=True)", "", termwise=True),
    _record("limit_to_infinity", _print_limit, "limit({})", _LIMIT, termwise=False),
    _record("integral_over_set", _print_integral, "integral({})", _INTEGRAL, termwise=True),
)
