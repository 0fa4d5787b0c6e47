"""A member of a defined family equals the formula of its clause, and an iteration its last step.

A member that is defined twice, or through itself, has no value, and its clauses could prove anything. So a recursion is
unfolded only if that evidently cannot happen, at any sizes.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

from lemmalab.theory.checkers.theorem import picked, require
from lemmalab.theory.core.chance import OUTCOME, is_draw
from lemmalab.theory.core.generators import Clause, Loop, bound_by, defined_family, is_generator
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, renamed, substitute
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, mentioned
from lemmalab.theory.deduction.indices import ONE, affine, collected, constant_value
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import one_pass, put
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.sequent import Sequent, normal, stated


def greatest(index: Term, loops: Sequence[Loop]) -> Term | None:
    """A formula without the loops' variables that is at least the index in each pass."""
    for loop in reversed(loops):
        if loop.variable is not None and loop.variable in free_symbols(index := collected(index)):
            slope, ends = affine(index).get(loop.variable, 0), () if loop.kind == "for_in" else loop.parts
            end = 1 if slope > 0 else 0
            if end >= len(ends) or loop.variable in free_symbols(collected(index - slope * loop.variable)):
                return None
            index = substitute(index, {loop.variable: ends[end]})
    return collected(index)


def at_most(index: Term, loops: Sequence[Loop]) -> Fraction | None:
    """A number that is at least the index in each pass."""
    return None if (bound := greatest(index, loops)) is None else constant_value(bound)


def readings(term: Term, of: Symbol, loops: tuple[Loop, ...], time: Term) -> Iterator[tuple[Term, tuple[Loop, ...]]]:
    """Each member or draw that the formula reads and that has this symbol free, with the loops around it.

    A loop's variable differs from all others in scope, and from those of the time. That of any other binder
    counts as running through a kind.
    """
    if of not in free_symbols(term):
        return
    if isinstance(term, Symbol) or is_call(term, "member") or is_draw(term):
        yield term, loops
    if isinstance(term, Bind):
        outside = (each for loop in loops for part in loop.parts for each in free_symbols(part))
        term = renamed(term, frozenset((*bound_by(loops), *outside, *free_symbols(term), *free_symbols(time))))
        own = (Loop(term.kind if is_generator(term) else "for_in", x, term.range) for x in term.variables)
        yield from readings(term.body, of, (*loops, *own), time)
    skipped = 1 if is_call(term, "member") or (is_draw(term) and term.operands[0] == OUTCOME) else 0
    for part in term.range if isinstance(term, Bind) else term.operands[skipped:]:
        yield from readings(part, of, loops, time)


def clauses_of(recursion: Term) -> list[Clause]:
    """The clauses, each with variables of its own."""

    def apart(term: Term, taken: frozenset[Symbol]) -> Term:
        if is_call(term, "if"):
            return Call("if", term.operands[0], apart(term.operands[1], taken))
        if not isinstance(term, Bind):
            return term
        term = renamed(term, taken)
        return Bind(term.kind, term.variables, term.range, apart(term.body, taken.union(term.variables)))

    return [Clause.of(apart(each, mentioned(recursion))) for each in recursion.body.operands]


def _defines_once(clause: Clause, families: Sequence[Symbol]) -> bool:
    """Whether its indices tell the pass, and its loops have an end on which no member or draw bears."""
    variables, ends = bound_by(clause.loops), [part for loop in clause.loops for part in loop.parts]
    told = (
        any(
            x in affine(i) and free_symbols(collected(i - affine(i)[x] * x)).isdisjoint(variables)
            for i in clause.indices
        )
        for x in variables
    )
    fixed = all(free_symbols(each).isdisjoint((*families, OUTCOME)) for each in (*clause.indices, *ends))
    finite = all(loop.kind != "for_in" for loop in clause.loops)
    return (
        all(told) and fixed and finite and clause.family in families and same(clause.family.shape, clause.value.shape)
    )


def _are_disjoint(first: Clause, second: Clause) -> bool:
    """Whether some index of the first is always below that of the second."""
    for low, high in zip(first.indices, second.indices, strict=True):
        top, negated_bottom = greatest(low, first.loops), greatest(-high, second.loops)
        if top is not None and negated_bottom is not None and (constant_value(top + negated_bottom) or 0) < 0:
            return True
    return False


def _reads_back(clauses: Sequence[Clause], families: Sequence[Symbol], axis: int, direction: int) -> bool:
    """Whether members read only earlier ones, or others of the same time in an order of the families."""
    same_time: dict[Symbol, set[Symbol]] = {each: set() for each in families}
    for clause, family in product(clauses, families):
        time = direction * clause.indices[axis]
        for member, loops in readings(clause.value, family, clause.loops, time):
            if is_draw(member):
                continue
            if not is_call(member, "member") or member.operands[0] != family or greatest(-time, clause.loops) is None:
                return False
            if (lag := at_most(direction * member.operands[1:][axis] - time, loops)) is None or lag > 0:
                return False
            if lag > -1:
                same_time[clause.family].add(family)
    try:
        TopologicalSorter(same_time).prepare()
    except CycleError:
        return False
    return True


@lru_cache(256)
def time_of(recursion: Term) -> tuple[int, int] | None:
    """The axis and the direction in which a recursion runs; None unless each member evidently has one definition."""
    clauses, families = clauses_of(recursion), recursion.variables
    pairs = [(a, b) for a, b in combinations(clauses, 2) if a.family == b.family]
    if len(set(families)) < len(families) or not all(_defines_once(each, families) for each in clauses):
        return None
    if not all(_are_disjoint(a, b) or _are_disjoint(b, a) for a, b in pairs):
        return None
    return next((each for each in product((-1, 0), (1, -1)) if _reads_back(clauses, families, *each)), None)


def unfolded(
    recursion: Term, position: int, values: Sequence[Term], sequent: Sequent
) -> tuple[list[Proposition], Proposition]:
    """What makes the values a pass of one clause, and its equation there.

    Algebra takes a family that is marked as symmetric to be so, which the formula must therefore be shown to be.
    """
    require(is_call(recursion, "recursion") and time_of(recursion), "a sequence may not be well defined")
    conditions, clause = one_pass(picked(recursion.body.operands, position), values, sequent)
    families = {each: defined_family(recursion, place) for place, each in enumerate(recursion.variables)}
    apart = all(free_symbols(each).isdisjoint(families) for each in values)
    require(
        is_call(clause, "clause") and apart and all(map(sequent.is_whole, clause.operands[1:-1])), "it is no clause"
    )
    family, *indices, value = (substitute(each, families) for each in clause.operands)
    conditions += [stated(Proposition(value.T, "==", value))] if clause.operands[0].symmetric else []
    return conditions, stated(Proposition(Call("member", family, *indices), "==", value))


def _clause(step: Inference, setting: Setting) -> None:
    """The data is the position of the clause in its recursion."""
    conditions, equation = unfolded(
        step.conclusion.left.operands[0].operands[0], step.data, step.terms, setting.sequent
    )
    require(set(conditions) <= set(step.known) and step.conclusion == equation, "a clause does not give this member")


def last_step(iteration: Term, *, none: bool) -> tuple[Proposition, Proposition]:
    """That an iteration has a step, or has none; and its value then."""
    (state, time), body, (start, steps) = iteration.variables, iteration.body, iteration.range
    if none:
        return Proposition(steps, "==", Number(0)), Proposition(iteration, "==", start)
    before = iteration.with_operands([state, time, body, start, count := collected(steps - 1)])
    return Proposition(ONE, "<=", steps), Proposition(iteration, "==", put(body, {state: normal(before), time: count}))


def _iteration(step: Inference, setting: Setting) -> None:
    """The data says whether there are no steps."""
    left = step.conclusion.left
    require(is_call(left, "iterate") and setting.sequent.is_whole(left.range[1]), "it is about no iteration")
    needed, equation = last_step(left, none=bool(step.data))
    require(not left.variables[0].symmetric, "the state of an iteration is taken to be symmetric")
    require(needed in step.known and step.conclusion == equation, "it is not the last step of the iteration")


METHODS = {"clause": _clause, "iteration": _iteration}
