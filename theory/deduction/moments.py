"""Expectations: they keep order, are linear, and may be taken over one draw at a time.

A step with `OUTCOME` free holds at each outcome. A draw is a function of its parameters and of a standard variate for
its label, and those are independent. Only what evidently has all its moments is averaged, so Fubini's theorem applies.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from math import inf, prod

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.chance import FINITE_LAWS, OUTCOME, expectation, is_continuous_draw, is_draw
from lemmalab.theory.core.generators import Loop, defined_family, generator, unpacked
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
    if not moving or isinstance(term, Symbol) or law_of(term)[0] in FINITE_LAWS:
        return True
    endless = any(is_call(x, "for_onward", "for_in") or is_continuous_draw(x) for x in subterms(term))
    if moving == {OUTCOME} and not endless:  # it takes finitely many values
        return True
    if is_call(term, "recursion"):
        return bool(time_of(term)) and has_moments(term.body, random.union(term.variables))
    fixed = (1,) if is_draw(term) else _POLYNOMIAL.get(term.operation)
    if fixed is None or (is_call(term, "power") and not (isinstance(k := term.operands[1], Number) and k.value >= 0)):
        return False
    if term.operation in ("sum_of", "list_of") and any(x.kind == "for_onward" for x in unpacked(term.operands[0])[0]):
        return False
    first = 1 if is_call(term, "when") else 0  # a condition only picks one of two values
    parts = enumerate(term.operands[first:], first)
    return all(free_symbols(x).isdisjoint(random) if i in fixed else has_moments(x, random) for i, x in parts)


def _lags(term: Term, line: Term, time: Term | None, loops: tuple[Loop, ...] = ()) -> Iterator[float | Fraction]:
    """Bounds on how far past the time lies the last index of any draw of this line on which the formula depends."""
    lead: float | Fraction
    for part, around in readings(term, OUTCOME, loops, ONE if time is None else time):
        if is_draw(part) and is_call(label := part.operands[1], "label") and isinstance(label.operands[0], Number):
            lead, indices = 0 if label.operands[0] == line else -inf, label.operands[1:]
        elif is_call(part, "member") and is_call(family := part.operands[0], "family"):
            lead, indices = _leads(family.operands[0], line)[int(family.operands[2].value)], part.operands[1:]
        else:
            unknown = isinstance(part, Symbol) or is_draw(part) or is_random(part.operands[0])
            lead, indices = inf if unknown else -inf, ()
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


@lru_cache(1_000)
def law_of(draw: Term) -> tuple[str, tuple[Term, ...], tuple[Term, ...]]:
    """The name of a draw's law, its label and its parameters; or no name for another formula.

    The list [s[i] for i in 1..n] of a whole line of random signs is one draw from the law "signs".
    """
    if is_draw(draw) and draw.operands[0] == OUTCOME and is_call(label := draw.operands[1], "label"):
        return draw.operation.removeprefix("draw_"), label.operands, draw.operands[2:]
    loops, member = unpacked(draw.operands[0]) if is_call(draw, "list_of") and len(draw.shape) == 1 else ((), draw)
    if len(loops) == 1 and is_call(member, "member") and is_call(family := member.operands[0], "family"):
        recursion, ends = family.operands[0], (ONE, normal(Size(draw.shape[0])))
        own, *others = clauses_of(recursion)
        law, names, _ = law_of(own.value)
        ranges = [(x.kind, (x.variable,), x.parts) for x in (*own.loops, *loops)]
        whole = ranges == [("for", own.indices, ends), ("for", member.operands[1:], ends)]
        alone = not others and family == normal(defined_family(recursion, 0)) and time_of(recursion)
        if whole and alone and law == "rademacher" and names[1:] == own.indices:
            return "signs", names[:1], ()
    return "", (), ()


def may_depend_on(term: Term, draw: Term) -> bool:
    """False only if the formula reads no draw of this line but earlier ones."""
    line, *indices = law_of(draw)[1]
    return any(lag >= 0 for lag in _lags(term, line, indices[-1] if indices else None))


def require_draw(draw: Term, sequent: Sequent) -> None:
    """The formula is one draw, whose parameters do not depend on it."""
    law, label, parameters = law_of(draw)
    require(law and isinstance(label[0], Number) and all(map(sequent.is_whole, label)), "it names no draw")
    fits = law != "normal" or same(parameters[1].shape, draw.shape * 2)
    require(fits and not any(may_depend_on(each, draw) for each in parameters), "a law depends on its own draw")


def law_conditions(draw: Term) -> list[Proposition]:
    """What the parameters of a draw's law must meet."""
    match law_of(draw):
        case "normal", _, (_, W, *_):
            conditions = [Proposition(Zero(*W.shape), "<<" if draw.shape else "<=", W)]
        case "uniform", _, (low, high, *_):
            conditions = [Proposition(low, "<=", high)]
        case "bernoulli", _, (q, *_):
            conditions = [Proposition(Zero(), "<=", q), Proposition(q, "<=", ONE)]
        case "categorical", _, (p, *_):
            conditions = [Proposition(Zero(*p.shape), "<=", p), Proposition(Call("sum", p), "==", ONE)]
        case _:
            conditions = []
    return list(map(stated, conditions))


def support(draw: Term) -> list[Proposition]:
    """What holds at each outcome of a draw."""
    match law_of(draw):
        case "sphere" | "ball" | "signs" as law, _, _:
            square = normal(Size(draw.shape[0])) if law == "signs" else ONE
            return [Proposition(Call("dot", draw, draw), "<=" if law == "ball" else "==", square)]
        case "bernoulli" | "rademacher" as law, _, _:
            return [Proposition(draw * draw, "==", draw if law == "bernoulli" else ONE)]
        case "uniform", _, (low, high, *_):
            return [Proposition(low, "<=", draw), Proposition(draw, "<=", high)]
    return []


def centred(draw: Term) -> tuple[Term, Term]:
    """The mean of a draw whose law is symmetric about it, and the draw less that."""
    law, _, parameters = law_of(draw)
    if law == "uniform":
        mean = Call("add", *parameters[:2]) / 2
    else:
        mean = parameters[0] if law == "normal" else Zero(*draw.shape)
    return normal(mean), draw if is_zero(mean) else Call("add", draw, -mean)


def _moment(part: Term, draw: Term) -> Term:
    """The mean of the draw, or of c^k for the centred draw c; for a vector, of c c', or of c'M c times c or c c'."""
    (law, _, parameters), (mean, c) = law_of(draw), centred(draw)
    if part == draw:
        return mean
    if not c.shape:
        k, (a, b) = int(part.operands[1].value), parameters[:2]
        require(part == c**k and 0 < k < 33 and law in ("normal", "uniform"), "it is no moment")
        even = prod(range(1, k, 2)) * b ** (k // 2) if law == "normal" else ((b - a) / 2) ** k / (k + 1)
        return Number(0) if k % 2 else even
    n, one = Size(c.shape[0]), Identity(c.shape[0])
    S = parameters[1] if law == "normal" else {"sphere": one / n, "ball": one / (n + 2), "signs": one}[law]
    if part == fn.outer(c, c):
        return S
    form, rest = part.operands
    M = form.operands[1].operands[0]
    fits = part == Call("times", c @ (M @ c), rest) and rest in (c, fn.outer(c, c))
    require(fits and not may_depend_on(M, draw), "it is no moment")
    gaussian = fn.trace(M @ S) * S + S @ Call("add", M, M.T) @ S  # by Isserlis' theorem
    if rest == c or law == "normal":
        return Zero(*c.shape) if rest == c else gaussian
    if law == "signs":
        return gaussian - 2 * Call("diag", Call("diagonal_entries", M))
    return (n / (n + 2) if law == "sphere" else (n + 2) / (n + 4)) * gaussian


def with_value(term: Term, draw: Term, value: Term) -> Term:
    """The formula with a value wherever the draw stands in it."""
    if term == draw:
        return value
    if not is_random(term) or (isinstance(term, Bind) and not free_symbols(draw).isdisjoint(term.variables)):
        return term
    if is_call(term, "recursion") and any(is_call(each, "expectation") for each in subterms(term)):
        return term  # a mean in it may be that of its own members, which the value would change
    return rebuilt(term, [with_value(each, draw, value) for each in term.operands])


def integrated(term: Term, draw: Term) -> Term:
    """The mean over one draw, with all others held fixed."""
    (law, _, parameters), varies = law_of(draw), partial(may_depend_on, draw=draw)
    if law not in FINITE_LAWS:
        return by_linearity(term, varies, lambda part: _moment(part, draw) if varies(part) else part)
    j, p = fresh(Symbol("#value", "j", ""), mentioned(term) | mentioned(draw)), parameters[0]
    values = {"bernoulli": (ONE, Number(0)), "rademacher": (ONE, Number(-1)), "categorical": (j,)}
    parts = [with_value(term, draw, each) for each in values[law]]
    require(not any(map(varies, parts)), "it depends on a draw in a way that does not show")
    if law == "categorical":
        return Call("sum_of", Bind("for", [j], [ONE, Size(p.shape[0])], Call("times", Call("entry", p, j), parts[0])))
    q, other = (p, 1 - p) if law == "bernoulli" else (Number(Fraction(1, 2)),) * 2
    return Call("add", Call("times", q, parts[0]), Call("times", other, parts[1]))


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
    may be `averaged`. If the step's term is a draw, the right one is first `integrated` over that.

    With the data true there is no such premise, and both formulas are that of the left side.
    """
    new, sequent = step.conclusion, setting.sequent
    each = Proposition(new.left.body, "==", new.left.body) if step.data else step.known[0]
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
