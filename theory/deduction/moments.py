"""Expectations: they keep order, are linear, and may be taken over one draw at a time.

A step with `OUTCOME` free holds at each outcome. A draw is a function of its parameters and of a standard variate for
its label, and those are independent. Only what evidently has all its moments is averaged, so Fubini's theorem applies.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from math import inf, prod

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.chance import OUTCOME, expectation, is_draw
from lemmalab.theory.core.generators import Loop, generator, unpacked
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, fresh
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Call, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned, rebuilt, subterms
from lemmalab.theory.deduction.indices import ONE
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, require_any_value
from lemmalab.theory.deduction.relations import as_relation
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.sequences import at_most, clauses_of, readings, time_of
from lemmalab.theory.deduction.sequent import Sequent, normal, stated
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.theory.deduction.sums import by_linearity

FINITE_LAWS = ("draw_bernoulli", "draw_rademacher", "draw_categorical")
# The operations that grow no faster than a polynomial in their operands, apart from those at the places listed.
_POLYNOMIAL: dict[str, Sequence[int]] = {
    **dict.fromkeys(("add", "negate", "times", "matmul", "dot", "outer", "transpose", "trace", "sum", "vector"), ()),
    **dict.fromkeys(("entrywise_times", "norm", "norm_one", "frobenius", "abs", "sqrt", "min", "max", "pos"), ()),
    **dict.fromkeys(("sum_of", "list_of", "family", "clauses", "clause", "label"), ()),
    **dict.fromkeys(("divide", "power", "entry", "member"), range(1, 10)),
    **{"for": (2, 3), "for_onward": (2,), "if": (0,), "when": (), "proj": (0,)},
}


def is_random(term: Term) -> bool:
    """Whether the formula depends on the outcome."""
    return OUTCOME in free_symbols(term)


@lru_cache(5_000)
def has_moments(term: Term, random: frozenset[Symbol] = frozenset([OUTCOME])) -> bool:
    """Whether the formula evidently has all its moments, given that the `random` symbols have."""
    moving = free_symbols(term) & random
    if not moving or isinstance(term, Symbol) or term.operation in FINITE_LAWS:
        return True
    names = {getattr(each, "operation", "") for each in subterms(term)}
    endless = any(x in ("for_onward", "for_in") or (x.startswith("draw_") and x not in FINITE_LAWS) for x in names)
    if moving == {OUTCOME} and not endless:  # it takes finitely many values
        return True
    if is_call(term, "recursion"):
        return bool(time_of(term)) and has_moments(term.body, random.union(term.variables))
    fixed = (1,) if is_draw(term) else _POLYNOMIAL.get(term.operation)
    if fixed is None or (is_call(term, "power") and not (isinstance(k := term.operands[1], Number) and k.value >= 0)):
        return False
    if term.operation in ("sum_of", "list_of") and any(x.kind == "for_onward" for x in unpacked(term.operands[0])[0]):
        return False
    parts = list(enumerate(term.operands))[is_call(term, "when") :]
    return all(free_symbols(x).isdisjoint(random) if i in fixed else has_moments(x, random) for i, x in parts)


def _lags(term: Term, line: Term, time: Term | None, loops: tuple[Loop, ...] = ()) -> Iterator[float | Fraction]:
    """Bounds on how far past the time lies the last index of any draw of this line on which the formula depends."""
    for part, around in readings(term, OUTCOME, loops, ONE if time is None else time):
        if is_draw(part) and is_call(label := part.operands[1], "label") and isinstance(label.operands[0], Number):
            lead, indices = 0 if label.operands[0] == line else -inf, label.operands[1:]
        elif is_call(part, "member") and is_call(family := part.operands[0], "family"):
            lead, indices = _leads(family.operands[0], line)[int(family.operands[2].value)], part.operands[1:]
        else:
            lead, indices = (
                inf if isinstance(part, Symbol) or is_draw(part) or is_random(part.operands[0]) else -inf,
                (),
            )
        if lead > -inf:
            lag = at_most(indices[-1] - time, around) if indices and time is not None else None
            yield inf if lag is None else lead + lag


@lru_cache(256)
def _leads(recursion: Term, line: Term) -> list[float | Fraction]:
    """The same for each family of a recursion, from the last index of its members."""
    families, clauses = recursion.variables, clauses_of(recursion)
    leads: dict[Symbol, float | Fraction] = dict.fromkeys(families, -inf)
    for _ in range(len(families) + 2 if time_of(recursion) else 0):
        before = dict(leads)
        for own, time in ((each, each.indices[-1]) for each in clauses):
            found = [leads[own.family], *_lags(own.value, line, time, own.loops)]
            for family in (each for each in families if leads[each] > -inf):
                members = [each for each in readings(own.value, family, own.loops, time) if not is_draw(each[0])]
                lags = [at_most(member.operands[-1] - time, around) for member, around in members]
                found += [inf if lag is None else leads[family] + lag for lag in lags]
            leads[own.family] = max(found)
        if leads == before:
            return list(leads.values())
    return [inf] * len(families)


def may_depend_on(term: Term, draw: Term) -> bool:
    """False only if the formula reads no draw of this line but earlier ones."""
    line, *indices = draw.operands[1].operands
    return any(lag >= 0 for lag in _lags(term, line, indices[-1] if indices else None))


def centred(draw: Term) -> tuple[Term, Term]:
    """The mean of a continuous draw, and the draw less that."""
    first, second = (*draw.operands[2:], draw)[:2]
    mean = Call("add", first, second) / 2 if draw.operation == "draw_uniform" else first
    mean = normal(mean if draw.operation in ("draw_uniform", "draw_normal") else Zero(*draw.shape))
    return mean, draw if is_zero(mean) else Call("add", draw, -mean)


def _moment(part: Term, draw: Term) -> Term:
    """The mean of the draw, or of c^k for the centred draw c; for a vector, of c c', or of c'M c times c or c c'."""
    law, (mean, c), (first, second) = (
        draw.operation.removeprefix("draw_"),
        centred(draw),
        (*draw.operands[2:], draw)[:2],
    )
    if part == draw:
        return mean
    if not c.shape:
        k = int(part.operands[1].value)
        require(part == c**k and 0 < k < 33 and law in ("normal", "uniform"), "it is no moment")
        even = prod(range(1, k, 2)) * second ** (k // 2) if law == "normal" else ((second - first) / 2) ** k / (k + 1)
        return Number(0) if k % 2 else even
    n, one = Size(c.shape[0]), Identity(c.shape[0])
    S, kurtosis = {
        "normal": (second, ONE),
        "sphere": (one / n, n / (n + 2)),
        "ball": (one / (n + 2), (n + 2) / (n + 4)),
    }[law]
    if part == fn.outer(c, c):
        return S
    form, rest = part.operands
    M = form.operands[1].operands[0]
    fits = part == Call("times", c @ (M @ c), rest) and rest in (c, fn.outer(c, c))
    require(fits and not may_depend_on(M, draw), "it is no moment")
    return Zero(*c.shape) if rest == c else kurtosis * (fn.trace(M @ S) * S + S @ Call("add", M, M.T) @ S)


def with_value(term: Term, draw: Term, value: Term) -> Term:
    if term == draw:
        return value
    if not is_random(term) or (isinstance(term, Bind) and not free_symbols(draw).isdisjoint(term.variables)):
        return term
    return rebuilt(term, [with_value(each, draw, value) for each in term.operands])


def law_conditions(draw: Term) -> list[Proposition]:
    """What the parameters of a draw's law must meet."""
    first, second = (*draw.operands[2:], draw)[:2]
    conditions = {
        "draw_normal": lambda: [(Zero(*second.shape), "<<" if draw.shape else "<=", second)],
        "draw_uniform": lambda: [(first, "<=", second)],
        "draw_bernoulli": lambda: [(Zero(), "<=", first), (first, "<=", ONE)],
        "draw_categorical": lambda: [(Zero(*first.shape), "<=", first), (Call("sum", first), "==", ONE)],
    }
    return [stated(Proposition(*each)) for each in conditions.get(draw.operation, list)()]


def require_draw(draw: Term, sequent: Sequent) -> None:
    outcome, label, *parameters = draw.operands
    named = (
        is_call(label, "label") and isinstance(label.operands[0], Number) and all(map(sequent.is_whole, label.operands))
    )
    own = any(may_depend_on(each, draw) for each in parameters)
    fits = draw.operation != "draw_normal" or same(parameters[1].shape, draw.shape * 2)
    require(is_draw(draw) and outcome == OUTCOME and named and fits and not own, "it names no draw")


def integrated(term: Term, draw: Term) -> Term:
    """The mean over one draw, with all others held fixed."""
    if draw.operation not in FINITE_LAWS:

        def varies(part: Term) -> bool:
            return may_depend_on(part, draw)

        return by_linearity(term, varies, lambda part: _moment(part, draw) if varies(part) else part)
    j, p = fresh(Symbol("#value", "j", ""), mentioned(term) | mentioned(draw)), draw.operands[2]
    values = {"draw_bernoulli": (ONE, Number(0)), "draw_rademacher": (ONE, Number(-1)), "draw_categorical": (j,)}
    parts = [with_value(term, draw, each) for each in values[draw.operation]]
    require(not any(may_depend_on(each, draw) for each in parts), "it depends on a draw in a way that does not show")
    if draw.operation == "draw_categorical":
        return Call("sum_of", Bind("for", [j], [ONE, Size(p.shape[0])], Call("times", Call("entry", p, j), parts[0])))
    q = p if draw.operation == "draw_bernoulli" else Number(Fraction(1, 2))
    return Call("add", Call("times", q, parts[0]), Call("times", 1 - q, parts[1]))


def averaged(term: Term) -> Term:
    """The expectation, by linearity."""

    def rest(part: Term) -> Term:
        loops, element = unpacked(part.operands[0]) if is_call(part, "sum_of") else ((), part)
        if loops and all(x.kind in ("for", "if") and not any(map(is_random, x.parts)) for x in loops):
            return Call("sum_of", generator(loops, averaged(element))) if is_random(part) else part
        return expectation(part) if is_random(part) else part

    return by_linearity(term, is_random, rest)


def _averaging(step: Inference, setting: Setting) -> None:
    """The first premise compares two formulas at each outcome, and the conclusion their expectations, either of which
    may be `averaged`. If the step's term is a draw, the right one is first `integrated` over that."""
    each, new, sequent = step.known[0], step.conclusion, setting.sequent
    require_any_value([OUTCOME], step, [()] * len(step.premises), setting)
    require(new.sign == each.sign and len(step.terms) < 2, "it is no comparison of expectations")
    for whole, term, draws in ((new.left, each.left, ()), (new.right, each.right, step.terms)):
        exists = has_moments(term) or (not draws and whole == expectation(term) and whole in sequent.defined)
        require(exists, "an expectation may not exist")
        for draw in draws:
            require_draw(draw, sequent)
            require(set(law_conditions(draw)) <= set(step.known), "the parameters of a law are not shown to be valid")
            term = normal(integrated(term, draw))
        require(whole in (expectation(term), normal(averaged(term))), "a side is not the expectation of its formula")


def support(draw: Term) -> list[Proposition]:
    """What holds at each outcome of a draw."""
    first, second = (*draw.operands[2:], draw)[:2]
    facts = {
        "draw_sphere": lambda: [(draw @ draw, "==", ONE)],
        "draw_ball": lambda: [(draw @ draw, "<=", ONE)],
        "draw_uniform": lambda: [(first, "<=", draw), (draw, "<=", second)],
        "draw_bernoulli": lambda: [(draw * draw, "==", draw)],
        "draw_rademacher": lambda: [(draw * draw, "==", ONE)],
    }
    return [Proposition(*each) for each in facts.get(draw.operation, list)()]


def _support(step: Inference, setting: Setting) -> None:
    """The step's term is the draw."""
    (draw,) = step.terms
    require_draw(draw, setting.sequent)
    require(set(law_conditions(draw)) <= set(step.known) and step.conclusion in support(draw), "a law does not say so")


def _almost_surely(step: Inference, setting: Setting) -> None:
    """What the first premise shows at each outcome holds almost surely."""
    _, relation = as_relation(step.conclusion).operands
    require_any_value([OUTCOME], step, [()], setting)
    surely = as_relation(step.conclusion) == Bind("almost_surely", [OUTCOME], [], relation)
    require(surely and step.known[0] == claimed(relation), "it does not hold at each outcome")


METHODS = {"averaging": _averaging, "support": _support, "almost surely": _almost_surely}
