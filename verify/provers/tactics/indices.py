"""Goals about members of families, sums and expectations, from their clauses and from what holds for all indices."""

from collections.abc import Iterator, Sequence

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.chance import is_draw
from lemmalab.theory.core.generators import bound_by
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Size, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, parts_under
from lemmalab.theory.deduction.sequent import evaluated_parts, wholeness
from lemmalab.verify.provers.averages import Rounds, support_of
from lemmalab.verify.provers.passes import any_pass, instances, parts_of
from lemmalab.verify.provers.prover import ANY_EFFORT, CHEAP, EVIDENT, FROM_CHEAP, Prover, Tactic
from lemmalab.verify.provers.ranges import in_range
from lemmalab.verify.provers.unfolding import Unfolder, recursion_of

_UNFOLDABLE = (
    "member",
    "sum_of",
    "prod_of",
    "expectation",
    "iterate",
    "list_of",
    "min_of",
    "max_of",
    "min_over_set",
    "max_over_set",
    "entry",
    "matrix_entry",
    "row",
    "column",
)
_OF_POWERS = {"power": ("whole-power-is-nonnegative", "whole-power-below-one"), "mpow": ("power-commutes",)}


def _about_indices(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if not goal.left.shape and goal == wholeness(goal.right) and prover.sequent.is_whole(goal.right):
        return Inference("whole", goal)
    return in_range(prover, goal) if goal.left.operands or goal.right.operands or goal.left != goal.right else None


def _has_count(prover: Prover, part: Term) -> bool:
    """Whether it is a power whose exponent is whole, and not a number."""
    if getattr(part, "operation", "") not in _OF_POWERS or not prover.sequent.is_whole(part.operands[1]):
        return False
    return bool(free_symbols(part.operands[1])) or any(isinstance(x, Size) for x in parts_of(part.operands[1]))


def is_indexed(prover: Prover, goal: Proposition) -> bool:
    """Whether the goal has a part that may be unfolded, or of which a "for all" may speak."""
    parts = parts_of(*sides_of(goal))
    return any(
        getattr(x, "operation", "") in _UNFOLDABLE or is_local(x) or is_draw(x) or _has_count(prover, x) for x in parts
    )


def _signs(prover: Prover, terms: Sequence[Term]) -> Iterator[Inference | None]:
    """Yields the signs of sums, expectations and members of sequences, and the basic facts about powers and draws."""
    for part in evaluated_parts(*terms):
        square = len(part.shape) == 2 and part.shape[0] == part.shape[1]
        if square and (recursion_of(part) or is_call(part, "sum_of", "expectation")):
            yield prover.prove(Proposition(Zero(*part.shape), "<<", part))
        if is_call(part, "log", "sqrt"):
            sums = (x for x in evaluated_parts(part) if is_call(x, "sum_of") and not x.shape)
            yield from (prover.prove(Proposition(Zero(), "<=", each)) for each in sums)
        if _has_count(prover, part):
            for name in _OF_POWERS[part.operation]:
                for fact in prover.apply(name, CHEAP, x=part.operands[0], k=part.operands[1]):
                    yield from (fact, *(each for each in fact.premises if each.conclusion.right == part.operands[0]))
        if is_call(part, "diag") and is_call(inner := part.operands[0], "diagonal_entries"):
            yield from prover.apply("diagonal-of-semidefinite", EVIDENT, S=inner.operands[0])
        yield from support_of(prover, part)


def _prepared(
    prover: Prover, goal: Proposition, more: Sequence[Inference], *, thorough: bool, in_sums: bool
) -> tuple[Prover, Unfolder, Rounds, Proposition] | None:
    """Rewrites the goal and its facts into the same terms. Returns a prover that knows those facts, the unfolder,
    its rounds and the new goal; or None if nothing changed."""
    plain = [x for x in prover.known.values() if thorough and not parts_under("all", x.conclusion)]
    facts = {x.conclusion: x for x in (*(each for each in plain if is_indexed(prover, each.conclusion)), *more)}
    facts |= {x.conclusion: x for x in instances(prover, sides_of(goal, *facts))}
    unfolder = Unfolder(prover, sides_of(goal, *facts), in_sums=in_sums)
    rounds, new = unfolder.chain(goal)
    rewritten = [unfolder.fact(each) for each in facts.values()]
    terms = sides_of(new, *(each.conclusion for each in rewritten))
    if thorough or rounds:
        rewritten += [unfolder.fact(x) for x in instances(prover, terms) if x.conclusion not in facts]
    if thorough:
        rewritten += filter(None, _signs(prover, terms))
    if not rounds and all(each.conclusion in prover.known for each in rewritten):
        return None
    with prover.inside("unfolded"):
        inner = prover.assuming()
    inner.known = {old: fact for old, fact in inner.known.items() if old not in facts}
    for fact in rewritten:
        inner.learn(fact)
    return inner, unfolder, rounds, new


def by_unfolding(
    prover: Prover,
    goal: Proposition,
    effort: int,
    more: Sequence[Inference] = (),
    *,
    in_sums: bool = False,
    or_as_it_is: bool = False,
) -> Inference | None:
    """Proves the goal from what is known and `more` facts, after rewriting them all into the same terms."""
    # In a step of an induction, the terms of a sum may themselves have changed with the time.
    bodies = (part.body for part in parts_of(*sides_of(goal)) if is_call(part, "for") and effort > EVIDENT)
    in_sums |= not prover.is_inside("unfolding") and any(is_local(x) for each in bodies for x in free_symbols(each))
    thorough = effort > EVIDENT and (bool(more) or in_sums or not prover.is_inside("unfolding"))
    key = ("unfolded", goal, len(prover.known), thorough, in_sums, *(each.conclusion for each in more))
    if key not in prover.notes:
        with prover.inside("unfolding"):
            prover.notes[key] = _prepared(prover, goal, more, thorough=thorough, in_sums=in_sums)
    if prover.notes[key] is None:
        return prover.prove(goal, effort) if or_as_it_is else None
    inner, unfolder, rounds, new = prover.notes[key]
    inner.budget = prover.budget
    return unfolder.back(rounds, inner.prove(new, effort))


def _unfolding(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if is_call(goal.left, "holds") and parts_under("all", goal):
        return None
    universal = (
        effort > EVIDENT and not prover.is_inside("unfolding") and any(parts_under("all", x) for x in prover.known)
    )
    if not is_indexed(prover, goal) and not (universal and prover.depth == 1):
        return None
    return by_unfolding(prover, goal, effort)


def _by_generalisation(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Proves a "for all" at an arbitrary pass."""
    if not (parts := parts_under("all", goal)):
        return None
    if (key := ("pass", goal, len(prover.known))) not in prover.notes:
        with prover.inside("induction"):
            prover.notes[key] = any_pass(prover, parts[0])
    inner, loops, relation = prover.notes[key]
    inner.budget = prover.budget
    found = inner.prove(claimed(relation), effort)
    return found and Inference("generalisation", goal, (found,), tuple(bound_by(loops)))


TACTICS = (
    Tactic(_about_indices, [EVIDENT], order=1),
    Tactic(_by_generalisation, ANY_EFFORT, order=2, work=5 * SECOND),
    Tactic(_unfolding, [EVIDENT], order=30),
    Tactic(_unfolding, FROM_CHEAP, order=4, work=4 * SECOND),
)
