"""An equation that follows from the known equations of matrices, as a Riccati equation does from another form of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import INDEX, collected, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, parts_under
from lemmalab.theory.deduction.sequent import evaluated_parts
from lemmalab.verify.provers.elimination.entries import ONE_ENTRY, is_only_entry, of_entries
from lemmalab.verify.provers.elimination.system import System, is_equation, learn_instances
from lemmalab.verify.provers.passes import parts_of
from lemmalab.verify.provers.prover import CHEAP, Prover, Tactic
from lemmalab.verify.provers.ranges import in_range

_ROUNDS = 3  # each but the first eliminates one more member from the sums


def _under_loops(fact: Proposition) -> Proposition:
    """Returns the relation inside a "for all", or else the fact itself."""
    return next((claimed(unpacked(each)[1]) for each in parts_under("all", fact)), fact)


def _rank(fact: Proposition) -> int:
    """Ranks an equation: 0 if it compares scalars made of arrays, 1 if it has vectors, and 2 otherwise. A goal is
    proved only from equations of at least its own rank."""
    parts = parts_of(*sides_of(fact))
    if not fact.left.shape and any(x.shape for x in parts):
        return 0
    return 1 if any(len(x.shape) == 1 for x in parts) else 2


def _from_equations(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if not is_equation(goal) or prover.is_inside("elimination") or prover.depth > 2:
        return None
    equations = [x for x in map(_under_loops, prover.sequent.hypotheses) if is_equation(x)]
    parts = parts_of(*sides_of(*equations))
    if not any(x.left.shape for x in equations) and not any(is_only_entry(x) for x in parts):
        return None
    is_thin = any(is_only_entry(x) for x in (*parts, *parts_of(*sides_of(goal))))
    is_thin |= {x.shape for x in parts_of(*sides_of(goal)) if x.shape} <= set(ONE_ENTRY)
    with prover.inside("elimination"):
        found = _by_elimination(prover.assuming(), goal, by_entries=False)
        return found or (_by_elimination(prover.assuming(), goal, by_entries=True) if is_thin else None)


def _divisors(prover: Prover, terms: Sequence[Term]) -> Iterator[Inference | None]:
    """a / a == 1 for each positive factor such as 1 - b, which lets algebra divide an equation by it."""
    products = (x for x in evaluated_parts(*terms) if is_call(x, "times") and x.shape)
    for a in dict.fromkeys(x for each in products for x in each.operands if x.operands and not x.shape):
        if not is_call(a, "power") and (positive := prover.prove(Proposition(Number(0), "<", a), CHEAP)):
            prover.learn(positive)
            yield prover.identity(a / a, Number(1))


def _undecided_indices(prover: Prover, goal: Proposition) -> Iterator[tuple[Term, Term]]:
    """Yields each index that may equal the value just before the range of an equation, with that value. An example
    is a player who may be the leader, 0, where an equation holds for the followers 1..N."""
    loops = (x for fact in prover.known if is_equation(_under_loops(fact)) for x in parts_under("all", fact))
    starts = dict.fromkeys(collected(x.range[0] - 1) for x in loops if is_call(x, "for"))
    for index, first in product((x for x in parts_of(*sides_of(goal)) if is_local(x, INDEX)), starts):
        if Proposition(first, "<=", index) in prover.known and not any(
            in_range(prover, each) for each in (Proposition(first, "<", index), Proposition(index, "<=", first))
        ):
            yield index, first


def _by_elimination(prover: Prover, goal: Proposition, *, by_entries: bool) -> Inference | None:
    attempt = partial(_by_elimination, goal=goal, by_entries=by_entries)
    for index, first in _undecided_indices(prover, goal):
        return _by_cases(prover, goal, first, index, attempt)
    system = System(prover, sides_of(goal, *prover.known), by_entries=by_entries)
    system.cover(*sides_of(goal))
    learn_instances(prover, [*map(system.rewritten, sides_of(goal)), *sides_of(*filter(is_equation, prover.known))])
    least = 0 if by_entries else _rank(goal)
    equations = [x for x in prover.known.values() if is_equation(x.conclusion) and _rank(x.conclusion) >= least]
    terms = sides_of(goal, *(x.conclusion for x in equations))
    system.cover(*terms)
    for choice in (x for x in evaluated_parts(*map(system.rewritten, terms)) if is_call(x, "when")):
        condition = choice.operands[0]
        if condition.operation in ("==", "!=") and all(
            is_local(x) or isinstance(x, Number) for x in condition.operands
        ):
            a, b = sorted(condition.operands, key=lambda x: getattr(x, "name", ""))
            return system.identity(goal, [*system.further, *equations], attempts=1) or _by_cases(
                prover, goal, a, b, attempt
            )
    for count in range(_ROUNDS):
        known = [*system.further, *equations]
        if by_entries:
            known = of_entries(prover, known, list(map(system.rewritten, terms)) + terms)
            system.cover(*sides_of(*(x.conclusion for x in known)))
        if found := (system.by_substitution if by_entries else system.identity)(goal, known):
            return found
        divisors = [] if count else list(filter(None, _divisors(prover, terms)))
        equations = [*divisors, *equations]
        if not system.eliminate() and not divisors:
            break
    return None if by_entries else system.identity(goal, [*system.further, *equations], attempts=8)


def _by_cases(
    prover: Prover, goal: Proposition, a: Term, b: Term, attempt: Callable[[Prover], Inference | None]
) -> Inference | None:
    """Makes the attempt in each of the cases a < b, a == b and b < a of two indices."""

    def case(inner: Prover) -> Inference | None:
        for index in (
            x for x in parts_of(*sides_of(goal)) if is_local(x, INDEX) and x != a and (x == b or not is_local(a))
        ):
            if equal := in_range(inner, Proposition(index, "==", a)):
                inner.learn(equal)
        return attempt(inner)

    def at_most(inner: Prover) -> Inference | None:
        is_settled = Proposition(a, "<", b) in inner.known or in_range(inner, Proposition(a, "<=", b))
        return case(inner) if is_settled else inner.by_cases(goal, a, b, case)

    return prover.by_cases(goal, b, a, at_most)


TACTICS = (Tactic(_from_equations, [CHEAP], order=3, work=5 * SECOND),)
