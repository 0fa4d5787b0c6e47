"""Moves that remove an unknown or a root from a polynomial: by a fact, by a square, by squaring, and by cases."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations, product

from lemmalab.theory.algebra.scalars import Function
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call, is_lazy, rebuilt
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.logic import ABSURD
from lemmalab.theory.deduction.scalars import branches, is_whole, presupposed
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import all_proved
from lemmalab.verify.provers.scalars.polynomials import ZERO, length
from lemmalab.verify.provers.scalars.samples import is_elementary, scalar_parts, unknowns
from lemmalab.verify.provers.scalars.search import Evidence, Fact, Move, ScalarSearch, is_rational

OBVIOUS = 1 / 4  # the cost of a move that is very likely the right one; most cost 1
_WIDEST = 5  # moves of one kind that are tried on a polynomial


def coefficients(search: ScalarSearch, value: Function, atom: int) -> dict[int, Function]:
    """Returns the coefficient of each power of an atom. Each keeps the value's denominator."""
    groups = {key[0][1] if key else 0: part for key, part in search.algebra.grouped(value, [atom])}
    return {power: part / search.algebra.atoms[atom].value ** power for power, part in groups.items()}


def root_in(search: ScalarSearch, value: Function, atom: int) -> Function | None:
    """Solves numerator = 0 for the atom, if the numerator is linear in it."""
    own = coefficients(search, value.top, atom)
    return -own.get(0, value * 0) / own[1] if max(own, default=0) == 1 else None


def _quotients(search: ScalarSearch, p: Function, g: Function, atoms: Sequence[int]) -> Iterator[Function]:
    """Multipliers q for which p - q g lacks some power of the atoms."""
    grouped = search.algebra.grouped
    for atom in atoms:
        divisor, rest, whole = grouped(g, [atom]), p, p * 0
        while rest != 0 and (highest := grouped(rest, [atom])[-1])[0] >= divisor[-1][0]:
            whole += highest[1] / divisor[-1][1]
            if rest is p:
                yield whole
            rest = p - whole * g
        yield whole
        if len(divisor) > 1:
            yield grouped(p, [atom])[0][1] / divisor[0][1]
    if exponentials := search.algebra.among(g, "exp"):
        every_one = sorted({*exponentials, *search.algebra.among(p, "exp")})
        yield from (a / b for (_, a), (_, b) in product(grouped(p, every_one)[:4], grouped(g, every_one)[:3]))


def _difficulty(search: ScalarSearch, value: Function) -> float:
    atoms = value.top.degrees()
    return sum(3 if search.algebra.kind(each) else 1 for each in atoms) + length(value) / 4


def _is_progress(search: ScalarSearch, p: Function, rest: Function) -> bool:
    """Whether an atom has gone and little has come in its place, or the polynomial has become simpler."""
    gone = not p.degrees().keys() <= rest.top.degrees().keys()
    return _difficulty(search, rest) < _difficulty(search, p) + (2.5 if gone else 0)


def by_facts(search: ScalarSearch, p: Function, sign: str, facts: Iterable[Fact] | None = None) -> Iterator[Move]:
    """Divides p by a fact g, as p = q g + r, with the simplest remainders r first. If `facts` are given, they are
    used only to remove a root or a function."""
    algebra, found, own = search.algebra, dict[Function, tuple[float, Function, Fact]](), p.degrees()
    for fact in list(search.facts) if facts is None else facts:
        g = fact.value
        shared = [each for each in g.top.degrees() if each in own and (facts is None or algebra.kind(each))]
        pairs = [(p, g.top, shared)] if shared else []
        if roots := algebra.among(p * g, "root"):  # with r^2 for x, where r is its root
            marks = algebra.field.monomial(tuple((each, 1) for each in roots))
            rewritten = [algebra.in_roots(each * marks) / marks for each in (p, g.top)]
            common = [x for x in roots if all(x in each.degrees() for each in rewritten)]
            pairs += [(rewritten[0], rewritten[1], common)] if rewritten != [p, g.top] else []
        for q in dict.fromkeys(algebra.reduced(x * g.bottom) for pair in pairs for x in _quotients(search, *pair)):
            if q != 0 and (fact.sign == "==" or algebra.may_hold(q)):
                rest = algebra.reduced(p - q * g)
                if length(rest) <= 4 * length(p) + 12 and algebra.may_hold(rest):
                    rank = _difficulty(search, rest) + _difficulty(search, q) / 4 - (fact.sign == "==")
                    found.setdefault(rest, (rank, q, fact))
    for place, (rest, (_, q, fact)) in enumerate(sorted(found.items(), key=lambda each: each[1][0])[:_WIDEST]):
        cost = 1 if place or not _is_progress(search, p, rest) else OBVIOUS if facts is None else 2 * OBVIOUS
        yield search.combination(p, sign, [(q, fact)], cost)


def by_squares(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Completes a square in one atom, from the highest power or the lowest."""
    algebra, rests = search.algebra, set[Function]()
    rewritten = algebra.in_roots(p)
    for atom in rewritten.degrees():
        own, x = coefficients(search, rewritten, atom), algebra.atoms[atom].value
        for end, way in ((max(own), -1), (min(own), 1)) if max(own) - min(own) > 1 else ():
            gap = min(abs(power - end) for power in own if power != end)
            factor = 1 + own[end + way * gap] * x ** (way * gap) / (2 * own[end])
            root, weight = factor.top, own[end] * x**end / factor.bottom**2
            rest = algebra.reduced(p - weight * root**2)
            if (
                rest not in rests
                and length(rest) <= length(p) + (2 if max(own) == 2 else 0)
                and algebra.may_hold(weight)
                and algebra.may_hold(rest)
            ):
                rests.add(rest)
                square = Fact(root**2, "<=", algebra.term(algebra.reduced(root)) ** 2, lambda depth: [])
                yield search.combination(
                    p, sign, [(algebra.reduced(weight), square)], 2 * OBVIOUS if _is_progress(search, p, rest) else 1
                )


def by_ends(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """A polynomial that is concave in an atom lies above its chord between two bounds on that."""
    algebra = search.algebra
    for atom, degree in p.degrees().items():
        x, own = algebra.atoms[atom].value, coefficients(search, p, atom)
        bounds = [(fact, end) for fact in search.facts if (end := root_in(search, fact.value, atom)) is not None]
        values = [(fact, end, sum((c * end**k for k, c in own.items()), p * 0)) for fact, end in bounds]
        ends = [each for each in values if algebra.may_hold(each[2])]
        for (below, low, first), (above, high, last) in permutations(ends[:_WIDEST], 2):
            if low != high and algebra.may_hold(x - low) and algebra.may_hold(high - x):
                parts = [((x - low) * last / (high - low), below), ((high - x) * first / (high - low), above)]
                excess = p - parts[0][0] - parts[1][0]
                if degree == 1 or algebra.may_hold(excess):
                    yield search.combination(p, sign, [(algebra.reduced(q / g.value), g) for q, g in parts])


def by_squaring(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Gets a <= b from a^2 <= b^2, where p = b - a is split at a root or by the signs of its terms."""
    algebra = search.algebra
    roots = algebra.among(p, "root")
    if any(
        is_call(x, "abs") and not all(map(is_rational, scalar_parts(*x.operands)))
        for x in map(algebra.atom_term, roots)
    ):
        return  # cases are better
    splits = {algebra.by_sign(p): 2} if roots else {}
    for root in reversed(roots):
        part, degree = algebra.grouped(p, [root])[-1][1], int(algebra.atoms[root].operands[1].number or 2)
        splits |= {(part - p, part): degree, (-part, p - part): degree}
    for (a, b), degree in splits.items():
        if b != 0 and algebra.may_hold(b) and algebra.may_hold(rest := algebra.reduced(b**degree - a**degree), sign):
            cost = 1 if algebra.among(rest, "root") else OBVIOUS
            name = "square-is-monotone" if sign == "<=" else "square-is-strictly-monotone"
            left, right = algebra.factored(a), algebra.factored(b)
            values = (name, right, left) if degree == 2 else ("from-powers", left, right, Number(degree))
            yield from (search.combination(p, sign, [(p**0, fact)], cost) for fact in search.by_rule(*values))


def opposite(comparison: Proposition) -> Proposition:
    """The negation of an inequality."""
    return Proposition(comparison.right, "<" if comparison.sign == "<=" else "<=", comparison.left)


def by_contradiction(search: ScalarSearch, goal: Proposition, *contrary: Inference) -> Inference | None:
    """Proves any goal from an inequality and its opposite."""
    found = search.step(ABSURD, Evidence(Call("add", *(slack(each.conclusion) for each in contrary)), contrary))
    return found and search.defined(Inference("contradiction", goal, (found,)))


def in_case(search: ScalarSearch, case: Sequence[Proposition], goal: Proposition, depth: float) -> Inference | None:
    """Proves the goal under some assumptions. If no sample meets them, it first tries to refute one."""
    inner = search.assuming(*case)
    for each in case if not inner.samples.count else ():
        if each.sign != "==" and (found := search.prove(opposite(each), depth)):
            return by_contradiction(inner, goal, inner.known[each], found)
    if case[0].sign != "==":
        return inner.prove(goal, depth)
    simpler = Proposition(
        with_scalar_replaced(goal.left, *sides_of(case[0])),
        goal.sign,
        with_scalar_replaced(goal.right, *sides_of(case[0])),
    )
    found = inner.prove(simpler, depth)
    if not found or simpler == goal:
        return found
    return inner.defined(Inference("substitution", goal, (found, inner.known[case[0]])))


def with_scalar_replaced(term: Term, old: Term, new: Term) -> Term:
    """Replaces a scalar in the formula, except inside its `unknowns`."""
    if term == old or not is_elementary(term) or is_lazy(term):
        return new if term == old else term
    return rebuilt(term, [with_scalar_replaced(each, old, new) for each in term.operands])


def case_split(search: ScalarSearch, p: Function, sign: str, *terms: Term, cost: float = 1) -> Move:
    """The move that takes the branches of one choice, or the cases a <= b and b < a of two scalars."""
    a, b = terms[0], terms[-1]
    cases = branches(a) if len(terms) == 1 else [[Proposition(a, "<=", b)], [Proposition(b, "<", a)]]
    own = (a, *presupposed(a, search.prover.sequent)) if len(terms) == 1 else terms

    def proof(goal: Proposition, depth: float) -> Inference | None:
        proofs = all_proved(map(partial(in_case, search, goal=goal, depth=depth), cases))
        step = Inference("branches" if len(terms) == 1 else "cases", goal, (*(proofs or ()),), own)
        return search.defined(step, cases) if proofs else None

    return search.restated(p, sign, proof, cost)


def is_choice(term: Term) -> bool:
    """Whether cases can remove its outermost operation."""
    return is_call(term, "abs") or bool(branches(term))


def by_choices(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Takes cases on the outermost conditional, or the innermost other choice. Absolute values come last."""
    parts = list(scalar_parts(search.algebra.term(p)))
    for part in (*(each for each in reversed(parts) if is_call(each, "when")), *filter(branches, parts), *parts):
        if branches(part):
            yield case_split(search, p, sign, part, cost=OBVIOUS)
            return
        if is_call(part, "abs") and (value := search.read(part.operands[0])).number is None:
            varying = [x for x, k in search.oriented(value)[1] if -1 in search.algebra.evident(x) and k % 2]
            yield from (case_split(search, p, sign, ZERO, search.algebra.term(x), cost=OBVIOUS) for x in varying[:1])
            if varying:
                return


def by_signs(search: ScalarSearch, p: Function, sign: str) -> Iterator[Move]:
    """Takes cases on a factor of p, or on the coefficient of an atom, whose sign varies; on whether the base of a
    power is zero; and on whether an integer has its least value."""
    algebra, linear = search.algebra, [atom for atom, degree in p.degrees().items() if degree == 1]
    parts = [p, *(x for atom in reversed(linear) for x in coefficients(search, p, atom).values())]
    factors = dict.fromkeys(x for part in parts for x, k in search.oriented(part)[1] if k % 2)
    varying = [x for x in factors if not algebra.may_hold(x) and not algebra.may_hold(-x)]
    bases = [algebra.atoms[each].operands[0] for each in algebra.among(p, "power")]
    for each in (*(x for x in bases[:1] if not algebra.may_hold(x, "<") and algebra.may_hold(x)), *varying[:2]):
        yield case_split(search, p, sign, algebra.term(each), ZERO)
    for letter in [x for x in unknowns(algebra.term(p)) if is_whole(x, search.known) and search.samples.count][:2]:
        if (values := search.samples.of(letter)).min() in (0, 1) and values.max() > values.min():
            yield case_split(search, p, sign, letter, Number(int(values.min())))
