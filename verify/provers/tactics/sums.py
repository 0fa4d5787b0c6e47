"""Sums and expectations, from what holds of their terms: the goal, the hypotheses, or the sign of a square."""

from collections.abc import Iterator

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.chance import expectation
from lemmalab.theory.core.generators import bound_by, generator, unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction import moments
from lemmalab.theory.deduction.indices import affine, collected
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, put
from lemmalab.theory.deduction.relations import as_relation, is_over
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, stated
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.theory.deduction.sums import by_linearity
from lemmalab.verify.provers.averages import termwise
from lemmalab.verify.provers.passes import any_pass, instances
from lemmalab.verify.provers.prover import ANY_EFFORT, CHEAP, EVIDENT, FROM_CHEAP, Prover, Tactic
from lemmalab.verify.provers.tactics.indices import by_unfolding
from lemmalab.verify.provers.tactics.spectra import isolated
from lemmalab.verify.provers.tactics.squares import combine


def _calls_of(operation: str, *terms: Term) -> list[Term]:
    return [each for each in evaluated_parts(*terms) if is_call(each, operation)]


def _range(whole: Term) -> Term:
    return normal(generator(unpacked(whole.operands[0])[0], Number(0)))


def _element(whole: Term, variables: list[Term]) -> Term:
    loops, element = unpacked(whole.operands[0])
    return put(element, dict(zip(bound_by(loops), variables, strict=True)))


def _under(term: Term, inside: dict[Term, Term], *, constants: bool) -> Term | None:
    """The formula with each of these sums replaced by what is inside it; None unless it is linear in them."""

    def varies(part: Term) -> bool:
        return not inside.keys().isdisjoint(evaluated_parts(part))

    found = by_linearity(term, varies, lambda x: inside.get(x, x if constants or varies(x) else Zero(*x.shape)))
    return None if varies(found) and not any(map(varies, inside.values())) else normal(found)


def _term_by_term(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Compares sums over one range by comparing their terms."""
    sums = _calls_of("sum_of", *sides_of(goal))
    if not sums or goal.sign == "<" or (effort == EVIDENT and not (is_zero(goal.left) and goal.right == sums[0])):
        return None
    if not all(is_zero(side) or _calls_of("sum_of", side) for side in sides_of(goal)):
        return None
    sums = [each for each in sums if _range(each) == _range(sums[0])]
    inner, loops, _ = any_pass(prover, _range(sums[0]), *sides_of(goal))
    inside = {each: _element(each, [*bound_by(loops)]) for each in sums}
    left, right = (_under(side, inside, constants=False) for side in sides_of(goal))
    if left is None or right is None or not (each := inner.prove(Proposition(left, goal.sign, right), effort)):
        return None
    found = termwise(prover, loops, each, linear=(goal.left not in sums, goal.right not in sums))
    if found is None or found.conclusion == goal or prover.is_inside("summing"):
        return found if found and found.conclusion == goal else None
    with prover.inside("summing"):
        return by_unfolding(prover, goal, CHEAP, [found], in_sums=True)


def _square(value: Term) -> Proposition:
    return Proposition(Number(0), "<=", value @ value if value.shape else value**2)


def _squared_parts(operation: str, goal: Proposition) -> list[Term]:
    """The scalar or vector sums, or expectations, that stand in a square or a norm."""
    outer = (each for name in ("power", "norm", "dot", "abs") for each in _calls_of(name, *sides_of(goal)))
    return [x for x in _calls_of(operation, *outer) if len(x.shape) < 2]


def _summed_facts(prover: Prover, goal: Proposition) -> Iterator[Inference | None]:
    """Yields the sums of what is known of each term, the sign of variances, and the values of geometric sums."""
    wholes = [x for x in evaluated_parts(*sides_of(goal, *prover.known)) if x.shape or x.operands]
    wholes = [x for x in wholes if is_over(x, "sum", "min", "max") and x.operation.endswith("_of")]
    for passes in dict.fromkeys(map(_range, wholes)):
        inner, loops, _ = any_pass(prover, passes, *sides_of(goal))
        variables: list[Term] = [*bound_by(loops)]
        own = {each: _element(each, variables) for each in wholes if _range(each) == passes}
        facts = [x for x in instances(inner, [*own, *own.values()]) if x.conclusion.sign != "<"]
        for whole in (x for x in _squared_parts("sum_of", goal) if x in own and len(loops) == 1):
            count = collected(loops[0].parts[1] - loops[0].parts[0] + 1)
            facts += filter(None, [inner.prove(_square(Call("add", Call("times", count, own[whole]), -whole)))])
            for weight in own[whole].operands if is_call(own[whole], "times") and len(own[whole].operands) == 2 else ():
                (value,) = [x for x in own[whole].operands if x is not weight] or [weight]
                if not weight.shape:
                    square = Call("times", weight, _square(Call("add", value, -whole)).right)
                    facts += filter(None, [inner.prove(Proposition(Number(0), "<=", square))])
        for power in _calls_of("power", *own.values()) if len(loops) == 1 else ():
            (q, exponent), ends = power.operands, dict(zip("ab", loops[0].parts, strict=False))
            if (slope := affine(exponent).get(variables[0])) in (1, -1) and free_symbols(q).isdisjoint(variables):
                if slope == 1:
                    yield from prover.apply("geometric-sum", EVIDENT, q=q, **ends)
                else:
                    c = collected(exponent - slope * variables[0])
                    yield from prover.apply("reversed-geometric-sum", EVIDENT, q=q, **ends, c=c)
        for fact in facts:
            left, right = sides_of(fact.conclusion)
            plain = is_call(left, "holds", "ceil") or (is_zero(left) and is_call(right, "member"))
            if not plain and not (free_symbols(left) | free_symbols(right)).isdisjoint(variables):
                yield termwise(prover, loops, fact, linear=(True, True))


def _by_summing(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Adds up the facts about the terms, and expands the sums by linearity and telescoping."""
    ranged = [x for name in ("sum_of", "min_of", "max_of") for x in _calls_of(name, *sides_of(goal))]
    if not ranged or any(map(prover.is_inside, ("summing", "induction"))):
        return None
    with prover.inside("summing"):
        if (key := ("summed", goal, len(prover.known))) not in prover.notes:
            prover.notes[key] = list(filter(None, _summed_facts(prover, goal)))
        return by_unfolding(prover, goal, effort, prover.notes[key], in_sums=True)


def _least_below_mean(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A bound on the mean of some terms is one on the least."""
    loops = goal.left.operands[0] if is_call(goal.left, "min_of") and not goal.left.shape else goal.left
    if goal.sign != "<=" or not is_call(loops, "for") or prover.is_inside("summing"):
        return None
    mean = Call("sum_of", loops) / collected(loops.range[1] - loops.range[0] + 1)
    bound = prover.prove(Proposition(mean, "<=", goal.right), effort)
    with prover.inside("summing"):
        facts = [bound, *filter(None, _summed_facts(prover, goal))] if bound else []
        return by_unfolding(prover, goal, CHEAP, facts, in_sums=True) if bound else None


def _averaged(prover: Prover, each: Inference | None, goal: Proposition) -> Inference | None:
    """The expectation of what holds at each outcome, with the goal's own sides where they fit."""
    if each is None:
        return None
    new = []
    for side, own in zip(sides_of(each.conclusion), sides_of(goal), strict=True):
        if not moments.has_moments(side) and expectation(side) not in prover.sequent.defined:
            return None
        plain = own == expectation(side) or not moments.has_moments(side)
        new.append(expectation(side) if plain else normal(moments.averaged(side)))
    return prover.infer(Inference("averaging", Proposition(new[0], each.conclusion.sign, new[1]), (each,)))


def _at_each_outcome(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Compares expectations by comparing their formulas at each outcome."""
    if is_call(surely := as_relation(goal), "almost_surely"):
        found = prover.prove(claimed(surely.body), effort)
        return found and Inference("almost surely", goal, (found,))
    inside = {each: each.body for each in _calls_of("expectation", *sides_of(goal))}
    if not inside or goal.sign == "==" or (effort == EVIDENT and not (is_zero(goal.left) and goal.right in inside)):
        return None
    left, right = (_under(side, inside, constants=True) for side in sides_of(goal))
    if left is None or right is None or (effort > EVIDENT and any(map(prover.is_inside, ("induction", "unfolding")))):
        return None
    with prover.inside("induction"):
        found = _averaged(prover, prover.prove(Proposition(left, goal.sign, right), effort), goal)
        return found and (found if found.conclusion == goal else by_unfolding(prover, goal, CHEAP, [found]))


def _bounds_at_each_outcome(prover: Prover, goal: Proposition) -> Iterator[Inference | None]:
    """That a squared deviation is not negative, and what the rules give about the value of an unknown function."""
    yield from (prover.prove(_square(Call("add", x.body, -x))) for x in _squared_parts("expectation", goal))
    for value in _calls_of("value", *(each.body for each in _calls_of("expectation", *sides_of(goal)))):
        for fact in prover.facts(value, *sides_of(goal)) if moments.is_random(value) else ():
            about = fact.conclusion.sign == "<=" and value in evaluated_parts(*sides_of(fact.conclusion))
            if about and (bound := isolated(prover, fact.conclusion, value)):
                yield (fact if bound == fact.conclusion else combine(prover, stated(bound), [fact]))


def _by_averaging(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if not _calls_of("expectation", *sides_of(goal)) or prover.is_inside("averaging"):
        return None
    with prover.inside("averaging"):
        facts = [x for each in _bounds_at_each_outcome(prover, goal) if (x := _averaged(prover, each, goal))]
        return by_unfolding(prover, goal, effort, facts) if facts else None


TACTICS = (
    Tactic(_term_by_term, ANY_EFFORT, order=6),
    Tactic(_by_summing, FROM_CHEAP, order=7),
    Tactic(_least_below_mean, FROM_CHEAP, order=2, work=3 * SECOND),
    Tactic(_at_each_outcome, ANY_EFFORT, order=6),
    Tactic(_by_averaging, FROM_CHEAP, order=5),
)
