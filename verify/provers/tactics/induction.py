"""Induction on an index: of a "for all", of a claim about the horizon, and of the sign of a sequence."""

from collections.abc import Iterator
from itertools import product

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.generators import Clause, Loop, defined_family, unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.deduction.indices import ONE, affine, collected, constant_value
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import induction_cases, parts_under
from lemmalab.theory.deduction.relations import for_all
from lemmalab.theory.deduction.sequences import greatest, time_of
from lemmalab.theory.deduction.sequent import stated
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.verify.provers.passes import INDEXED, indices_in, is_closed, local_like, parts_of, replaced, specialised
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, FROM_CHEAP, SEARCH, Prover, Tactic
from lemmalab.verify.provers.tactics.indices import by_unfolding, is_indexed
from lemmalab.verify.provers.unfolding import recursion_of

_TIME = Symbol("#time", "t", "")


def by_induction(prover: Prover, goal: Proposition, direction: int, effort: int) -> Inference | None:
    """Proves a "for all" over one range by induction, upward if the direction is 1 and downward if it is -1."""
    if (key := ("induction", goal, direction, len(prover.known))) not in prover.notes:
        k = local_like(_TIME, whole=True, taken=sides_of(goal, *prover.known))
        with prover.inside("induction"):
            cases = induction_cases(goal, k, direction, prover.sequent)
            prover.notes[key] = k, [(prover.assuming(*assumed), case) for assumed, case in cases]
    (k, provers), found = prover.notes[key], []
    for inner, case in provers:
        inner.budget = prover.budget
        whole = is_call(case.left, "holds") or case in inner.known
        proof = inner.prove(case, effort) if whole else by_unfolding(inner, case, effort, or_as_it_is=True)
        if proof is None:
            return None
        found.append(proof)
    return Inference("induction", goal, tuple(found), (k,), direction)


def _along_range(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    loops, relation = unpacked(parts[0]) if (parts := parts_under("all", goal)) else ((), goal.left)
    if len(loops) != 1 or loops[0].kind == "for_in" or not all(map(prover.sequent.is_whole, loops[0].parts)):
        return None
    if not any(loops[0].variable in free_symbols(each) for _, each in indices_in([relation])):
        return None
    ways = [time[1] for each in parts_of(relation) if (own := recursion_of(each)) and (time := time_of(own))]
    for direction in dict.fromkeys([*sorted(ways), 1, -1] if loops[0].kind == "for" else [1]):
        with prover.within(SECOND * effort):
            if found := by_induction(prover, goal, direction, effort):
                return found
    return None


def _given_members(terms: list[Term]) -> Iterator[tuple[Term, Term]]:
    """Each value that a clause without loops gives, such as x0, with its member."""
    for recursion in dict.fromkeys(filter(None, map(recursion_of, parts_of(*terms)))):
        for clause in map(Clause.of, recursion.body.operands):
            family = defined_family(recursion, recursion.variables.index(clause.family))
            if not clause.loops and free_symbols(clause.value) and is_closed(clause.value):
                yield clause.value, Call("member", family, *clause.indices)


def _at_time(term: Term, horizon: Term, *, indices_only: bool) -> Term:
    """Puts the running time for the horizon, everywhere or only in indices."""

    def change(part: Term) -> Term | None:
        if not indices_only:
            return _TIME if part == horizon else None
        if not (start := INDEXED.get(getattr(part, "operation", ""))):
            return None
        return rebuilt(part, [_at_time(x, horizon, indices_only=i < start) for i, x in enumerate(part.operands)])

    return replaced(term, change)


def _potential(bound: Term, goal: Proposition, horizon: Term, count: Term) -> tuple[Term, Term]:
    """Splits a bound into a potential, which is its terms in initial members taken `count` steps later, and a rest
    that has no member."""
    given = {value: x for value, x in _given_members(sides_of(goal)) if constant_value(x.operands[-1]) is not None}

    def advanced(part: Term) -> Term | None:
        member = given.get(part, part)
        if is_call(member, "member") and constant_value(member.operands[-1]) is not None:
            return member.with_operands([*member.operands[:-1], member.operands[-1] + count])
        return part if is_call(part, "sum_of") else None

    def is_initial(part: Term) -> bool:
        return replaced(part, advanced) != part

    def is_summed(part: Term) -> bool:
        return any(is_call(each, "sum_of") for each in parts_of(part))

    def pair(part: Term) -> tuple[Term, Term]:
        zero, inner = Zero(*part.shape), [x for x in part.operands if is_initial(x) or is_summed(x)]
        if not is_initial(part):
            return zero, zero if is_summed(part) else part
        if is_call(part, "add") and (horizon in parts_of(part) or any(is_call(x, "divide") for x in inner)):
            return Call("add", *(pair(x)[0] for x in part.operands)), Call("add", *(pair(x)[1] for x in part.operands))
        if is_call(part, "times", "divide") and len(inner) == 1:
            first, second = (rebuilt(part, [pair(x)[i] if x in inner else x for x in part.operands]) for i in (0, 1))
            return first, second
        return replaced(part, advanced), zero

    return pair(bound)


def _invariants(prover: Prover, goal: Proposition, horizon: Term) -> Iterator[tuple[Loop, Proposition]]:
    """Yields invariants, each with its range of times, from which the goal may follow.

    If a sum is bounded by a function of the initial member, such as |x[0] - z|^2, the invariant adds the potential
    |x[t] - z|^2 to the partial sum. The rest of the bound is spread evenly over the times.
    """
    lows = [x.left.value for x in prover.known if x.right == horizon and x.sign == "<=" and isinstance(x.left, Number)]
    final = {value: x for value, x in _given_members(sides_of(goal)) if horizon in affine(x.operands[-1])}
    left, right = (replaced(side, lambda x: x if is_call(x, "sum_of") else final.get(x)) for side in sides_of(goal))
    a, b = (_at_time(side, horizon, indices_only=True) for side in (left, right))
    ranges = [x.range for x in parts_of(left) if is_call(x, "for") and affine(x.range[1]).get(horizon) == 1]
    for low, high in ranges[:1] if goal.sign in ("<=", "<<") else ():
        count = collected(high - low + 1)
        so_far = _at_time(count, horizon, indices_only=False)
        potential, rest = _potential(right, goal, horizon, so_far)
        if _TIME in free_symbols(potential):
            if prover.identity(rest, Zero(*rest.shape)):
                bounds = [b]
            else:
                bounds = [_at_time(right, horizon, indices_only=False)] if horizon not in parts_of(potential) else []
                bounds.append(Call("add", b, (so_far / count - 1) * rest))
            for bound, last in product(bounds, (horizon, collected(horizon - 1))):
                loop = Loop("for", _TIME, (collected(horizon - count), last))
                yield loop, Proposition(Call("add", a, potential), goal.sign, bound)
    for low in sorted(lows)[-1:]:
        loop = Loop("for", _TIME, (Number(low), horizon))
        c, d = (_at_time(x, horizon, indices_only=False) for x in (left, right))
        yield from ((loop, Proposition(c, goal.sign, d)), (loop, Proposition(a, goal.sign, b)))


def _up_to_horizon(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A claim about the time T, from one about each time up to T."""
    if prover.is_inside("induction") or prover.is_inside("unfolding") or is_call(goal.left, "holds"):
        return None
    indices = [each for _, each in indices_in(sides_of(goal))] if is_indexed(prover, goal) else []
    horizons = [x for each in indices if not each.shape for x in affine(each) if x != ONE and is_closed(x)]
    for horizon in filter(prover.sequent.is_whole, dict.fromkeys(horizons)):
        for loop, each in dict.fromkeys(_invariants(prover, goal, horizon)):
            with prover.within(SECOND * (effort + 1)), prover.inside("induction"):
                found = by_induction(prover, stated(for_all([loop], each)), 1, effort)
                found = found and specialised(prover, found, loop.parts[1:])
                if found and found.conclusion != goal:
                    found = by_unfolding(prover, goal, effort, [found])
                if found:
                    return found
    return None


def _sign_of_sequence(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """The sign of one member, from that of all. The induction is made once, from the hypotheses alone."""
    member = goal.right
    if (
        not is_zero(goal.left)
        or goal.sign == "=="
        or len(member.operands) != 2
        or not (recursion := recursion_of(member))
    ):
        return None
    root, family = prover.root, recursion.variables[int(member.operands[0].operands[2].value)]
    own = [x for x in map(Clause.of, recursion.body.operands) if x.family == family]
    looped, time = [each for each in own if each.loops], time_of(recursion)
    if len(own) != 2 or len(looped) != 1 or len(looped[0].loops) != 1 or not time or not is_closed(recursion):
        return None
    if (key := ("sign", member.operands[0], goal.sign)) not in root.notes:
        (index,), loops, direction = looped[0].indices, looped[0].loops, time[1]
        low, high = greatest(-index, loops), greatest(index, loops)
        if low is None or (high is None and direction < 0):
            return None
        # The range includes the member that the clause without loops gives.
        before, after = (1, 0) if direction > 0 else (0, 1)
        ends = [-low - before, *([] if high is None else [high + after])]
        every = Proposition(goal.left, goal.sign, Call("member", member.operands[0], _TIME))
        other = Prover(prover.sequent, Budget(), prover.lemmas)
        root.notes[key] = None  # so that the induction does not start itself again
        other.known, other.notes = dict(root.known), {x: fact for x, fact in root.notes.items() if x[0] == "sign"}
        with other.within(SECOND if member.shape else SECOND / 4):
            loop = Loop("for" if ends[1:] else "for_onward", _TIME, tuple(ends))
            root.notes[key] = by_induction(
                other, stated(for_all([loop], every)), direction, SEARCH if member.shape else CHEAP
            )
    return root.notes[key] and specialised(prover, root.notes[key], member.operands[1:])


TACTICS = (
    Tactic(_sign_of_sequence, [EVIDENT], order=3),
    Tactic(_along_range, FROM_CHEAP, order=3, work=5 * SECOND),
    Tactic(_up_to_horizon, FROM_CHEAP, order=3, work=5 * SECOND),
)
