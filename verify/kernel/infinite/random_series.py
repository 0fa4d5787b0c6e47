"""A series or an integral whose terms are polynomials of bounded degree in finitely many continuous draws.

If it converges with no help from cancellation, it does so for all values of the draws, and is such a polynomial too.
So a cubature rule gives its expectation, as for the cost of a linear system from a random first state.
"""

from functools import lru_cache
from math import inf

from lemmalab.theory.core.chance import OUTCOME, is_draw
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.verify.kernel.optima.averages import degree

SERIES = ("sum_to_infinity", "integral_over_set")
AT_NODES = Number(2)  # a second operand: nothing may cancel, and only an enclosure will do
_INFINITE = (*SERIES, "limit_to_infinity")
_FINITE = ("draw_bernoulli", "draw_rademacher", "draw_categorical")


@lru_cache(maxsize=256)
def draws_and_degree(series: Term) -> tuple[list[Term], list[Term], float]:
    """Its finite draws, its continuous ones, and a bound on its degree in the latter."""
    draws = [part for part in subterms(series) if is_draw(part)]
    inner = (part for part in subterms(series.operands[0]) if is_call(part, *_INFINITE))
    may_cancel = any(each.operands[1:] != (AT_NODES,) for each in inner)
    if may_cancel or not all(free_symbols(each) <= free_symbols(series) for each in draws):
        return [], [], inf
    continuous = [each for each in draws if each.operation not in _FINITE]
    letters = {each: Symbol(f"draw {k}", "w", "", each.shape) for k, each in enumerate(continuous)}
    most = degree(_with_letters(series, letters), letters.values())
    return [each for each in draws if each not in letters], continuous, most


def _with_letters(series: Term, letters: dict[Term, Symbol]) -> Term:
    """One draw's law may hold another, which by then has become a letter. Its label still tells it."""
    by_label = {draw.operands[1]: letter for draw, letter in letters.items()}
    return rewriter(lambda part: by_label.get(part.operands[1], part) if is_draw(part) else part)(series)


@lru_cache(maxsize=256)
def for_cubature(body: Term) -> Term:
    """The formula, in which each such series is marked with `AT_NODES`."""

    def marked(part: Term) -> Term:
        if not is_call(part, *SERIES) or OUTCOME not in free_symbols(part):
            return part
        _, continuous, most = draws_and_degree(part)
        return Call(part.operation, part.operands[0], AT_NODES) if continuous and most < inf else part

    return rewriter(marked)(body)
