"""Putting bounds in place of the parts of a formula that is monotone in them, and proofs by contraposition."""

from collections.abc import Iterator

from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import all_proved, is_integrality
from lemmalab.verify.provers.scalars.bounds import MONOTONE, known_bounds
from lemmalab.verify.provers.scalars.elimination import by_contradiction, is_choice, opposite, with_scalar_replaced
from lemmalab.verify.provers.scalars.polynomials import ONE, ZERO, quotient
from lemmalab.verify.provers.scalars.samples import is_elementary, scalar_parts, unknowns
from lemmalab.verify.provers.scalars.search import Evidence, ScalarSearch, is_rational
from lemmalab.verify.provers.squares.polynomials import product, total

_MOST_BOUNDS = 12


def _changes(a: Term, b: Term) -> Iterator[tuple[Term, Term, Term]]:
    """Operands x of a and y of b with weights w, such that b - a is the sum of w (y - x)."""
    for i, (x, y) in enumerate(zip(a.operands, b.operands, strict=True)):
        if a.operation == "times":
            yield x, y, product([*b.operands[:i], *a.operands[i + 1 :]])
        elif a.operation == "divide":
            yield (y, x, quotient([b.operands[0]], [x, y])) if i else (x, y, quotient([ONE], [a.operands[1]]))
        else:
            yield (y, x, ONE) if a.operation == "negate" else (x, y, ONE)


def _factors(term: Term) -> list[Term]:
    if is_call(term, "times", "divide"):
        return [each for part in term.operands for each in _factors(part)]
    return [] if isinstance(term, Number) else [term]


def _by_operands(search: ScalarSearch, a: Term, b: Term, depth: int) -> Evidence | None:
    """Evidence for b - a, where both are the same operation."""
    name, (x, *others), (y, *later) = a.operation, a.operands, b.operands
    if name in MONOTONE or (name == "power" and others == later):
        for fact in search.by_rule(MONOTONE.get(name, "power-is-monotone"), x, *others, y):
            if congruent(search, x, y, depth) and (proofs := fact.premises(depth)):
                return Evidence(fact.term, (*proofs,))
    if name not in ("add", "negate", "times", "divide"):
        return None
    terms, premises = list[Term](), list[Inference]()
    for x, y, weight in (each for each in _changes(a, b) if each[0] != each[1]):
        if not search.may_hold(Proposition(x, "<=", y)):
            x, y, weight = y, x, -weight
        signs = all_proved(search.prove(Proposition(ZERO, "<=", each), depth) for each in _factors(weight))
        if signs is None or not (found := congruent(search, x, y, depth)):
            return None
        terms.append(product([weight, slack(found.conclusion)]))
        premises += [found, *signs]
    return Evidence(total(terms, ONE), tuple(premises))


def congruent(search: ScalarSearch, a: Term, b: Term, depth: int) -> Inference | None:
    """Proves a <= b by monotonicity, operand by operand for as long as both sides have the same operation."""
    goal = Proposition(a, "<=", b)
    if not search.may_hold(goal):
        return None
    alike = is_elementary(a) and is_call(b, a.operation) and len(a.operands) == len(b.operands)
    plain = goal in search.known or (all(map(is_rational, scalar_parts(a, b))) and search.prove(goal, 1))
    if alike and not plain and (evidence := _by_operands(search, a, b, depth)):
        search.step(goal, evidence)
    return search.prove(goal, depth)


def _bounds(search: ScalarSearch, goal: Proposition, depth: float) -> Iterator[tuple[Term, Term]]:
    """Parts of the goal, each with a bound that a fact states. Numbers, and solved facts, come at greater depths."""
    parts = {each for each in scalar_parts(*sides_of(goal)) if not isinstance(each, Number)}
    stated = [x for x in search.known if not is_integrality(x)]
    pairs = [pair for x in stated for pair in ((x.left, x.right), (x.right, x.left)) if pair[0] in parts]
    pairs = [pair for pair in pairs if depth > 1 or pair[0].operands or not isinstance(pair[1], Number)]
    yield from sorted(pairs, key=lambda pair: (not pair[0].operands, isinstance(pair[1], Number)))
    yield from (
        (letter, end) for letter in unknowns(*sides_of(goal)) if depth > 2 for end in known_bounds(search, letter)
    )


def by_substitution(search: ScalarSearch, goal: Proposition, depth: int) -> Inference | None:
    """Puts in bounds for as long as the goal stays plausible, and proves what is left."""
    current, removed = goal, set[Term]()
    for _ in range(_MOST_BOUNDS):
        for part, bound in _bounds(search, current, depth):
            new = Proposition(
                with_scalar_replaced(current.left, part, bound),
                goal.sign,
                with_scalar_replaced(current.right, part, bound),
            )
            needed = [new, Proposition(current.left, "<=", new.left), Proposition(new.right, "<=", current.right)]
            fresh = new != current and {part, *removed}.isdisjoint(scalar_parts(bound))
            fresh = fresh and not any(map(is_choice, scalar_parts(bound)))
            if fresh and search.samples.defines(slack(new)) and all(map(search.may_hold, needed)):
                current, removed = new, {part, *removed}
                break
        else:
            break
        if search.prove(current, 0):
            break
    if current == goal or not (middle := search.prove(current, depth)):
        return None
    pairs = [(a, b) for a, b in ((goal.left, current.left), (current.right, goal.right)) if a != b]
    links = all_proved(congruent(search, a, b, depth) for a, b in pairs)
    links = links and [*links, *([] if current.left == current.right else [middle])]
    return search.step(goal, Evidence(total([slack(x.conclusion) for x in links], ONE), (*links,))) if links else None


def by_contraposition(search: ScalarSearch, goal: Proposition, depth: int) -> Inference | None:
    """Refutes a hypothesis that is not linear in its unknowns, from the others and the opposite of the goal."""
    wanted, contrary = set(unknowns(*sides_of(goal))), opposite(goal)
    for fact in [each for each in search.facts if each.sign != "==" and wanted & set(unknowns(each.term))]:
        linear = max(fact.value.top.degrees().values(), default=0) < 2 and all(
            map(is_rational, scalar_parts(fact.term))
        )
        for own in [x for x in search.known.values() if x.method == "assumption" and slack(x.conclusion) == fact.term]:
            inner = None if linear else search.assuming(contrary, without=own)
            refuted = inner and inner.samples.count and inner.prove(opposite(own.conclusion), depth)
            if inner and refuted and (found := by_contradiction(inner, goal, own, refuted)):
                assumed = Inference("assumption", goal)
                if goal.sign == "<=":
                    step = Inference("cases", goal, (assumed, found), (goal.left, goal.right))
                else:
                    step = Inference("cases", goal, (found, assumed), (goal.right, goal.left))
                return search.defined(step, [[goal], [contrary]])
    return None
