"""Goals and hypotheses with `and`, `or` and `any`, and the values of an integer that has only a few."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import branch, claimed, one_pass, parts_under
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.verify.provers.passes import is_closed, parts_of
from lemmalab.verify.provers.prover import (
    ANY_EFFORT,
    EVIDENT,
    FROM_CHEAP,
    SEARCH,
    Prover,
    Tactic,
    all_proved,
    compares_scalars,
)
from lemmalab.verify.provers.ranges import prove_conditions
from lemmalab.verify.provers.tactics.indices import by_unfolding

_MOST_VALUES = 12  # of an integer that is enumerated, and of examples that are tried


def _conjunction(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    found = prover.prove_all(map(claimed, parts_under("and", goal)), effort)
    return Inference("connective", goal, tuple(found)) if found else None


def _one_of(prover: Prover, goal: Proposition, parts: Sequence[Proposition], effort: int) -> Inference | None:
    """Proves a disjunction. It takes cases on each comparison of scalars in turn, until one part is left."""
    found = next(filter(None, (prover.prove(each, EVIDENT if parts[1:] else effort) for each in parts)), None)
    split = next((each for each in parts if each.sign in ("<", "<=", "==") and compares_scalars(each)), None)
    if found or not parts[1:]:
        return found and Inference("connective", goal, (found,))
    if split is None or split.sign == "==":
        found = next(filter(None, (prover.prove(each, effort) for each in parts)), None)
        return found and Inference("connective", goal, (found,))
    a, b = (split.left, split.right) if split.sign == "<=" else (split.right, split.left)
    others = [each for each in parts if each != split]
    return prover.by_cases(goal, a, b, lambda x: _one_of(x, goal, [split] if split in x.known else others, effort))


def _disjunction(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    parts = list(map(claimed, parts_under("or", goal)))
    return _one_of(prover, goal, parts, effort) if parts else None


def examples(prover: Prover, loops: Term) -> Iterator[tuple[Term, ...]]:
    """Values to try for the variables of a generator: ends, unknowns of the statement, and Lyapunov matrices."""
    own, element = unpacked(loops)
    options = []
    for loop in (each for each in own if each.variable is not None):
        first, shape = loop.parts[0], loop.parts[0].shape
        found = [*loop.parts] if loop.kind != "for_in" else [] if shape else [*first.operands[1:]]
        if loop.kind == "for_in" and shape[1:] and shape[0] == shape[1]:
            for known in prover.known:
                if (
                    is_call(known.left, "spectral_radius")
                    and known.sign == "<"
                    and known.left.operands[0].shape == shape
                ):
                    A, rate = known.left.operands[0], known.right
                    found.append(Call("dlyap", A.T if rate == Number(1) else A.T / rate, Identity(shape[0])))
                if is_call(known.left, "spectral_abscissa") and known.left.operands[0].shape == shape:
                    found.append(Call("lyap", known.left.operands[0].T, Identity(shape[0])))
            found.append(Identity(shape[0]))
        if loop.kind == "for_in":
            unknowns = evaluated_parts(element, *sides_of(*prover.known))
            found += [
                *(x for x in (*parts_of(element), *unknowns) if x.shape == shape and not x.operands),
                Zero(*shape),
            ]
            found += [Call("ones", Zero(*shape)) / Size(shape[0])] if first.kind == "simplex" else []
        options.append([each for each in dict.fromkeys(map(normal, found)) if is_closed(each)])
    return islice(product(*options), _MOST_VALUES)


def _by_example(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    for loops in parts_under("any", goal)[:1]:
        for values in examples(prover, loops):
            conditions, relation = one_pass(loops, values, prover.sequent)
            with prover.within(SECOND):
                if (premises := prove_conditions(prover, conditions)) is not None and (
                    found := prover.prove(claimed(relation), effort)
                ):
                    return prover.infer(Inference("example", goal, (found, *premises), values))
    return None


def _from_connectives(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Learns the parts of each known "and", or else takes cases on a known "or"."""
    known = [each for each in prover.known.values() if is_call(each.conclusion.left, "holds")]
    parts = [Inference("conjunct", claimed(x), (fact,)) for fact in known for x in parts_under("and", fact.conclusion)]
    if new := [each for each in parts if each.conclusion not in prover.known]:
        inner = prover.assuming()
        for each in new:
            inner.learn(each)
        return inner.prove(goal, effort)
    for fact in known if prover.depth == 1 else ():
        cases = list(map(claimed, parts_under("or", fact.conclusion)))
        if cases and not any(each in prover.known for each in cases):
            found = all_proved(prover.assuming(case).prove(goal, effort) for case in cases)
            return Inference("alternatives", goal, (fact, *found)) if found else None
    return None


def _on_condition(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """By cases on the condition of an `a if c else b` that stands in a loop or a clause."""
    for choice in (
        x for x in evaluated_parts(*sides_of(goal)) if is_call(x, "when") and x not in prover.sequent.defined
    ):
        true, false = (branch(choice, taken=each)[0] for each in (True, False))
        if {true.sign, false.sign} == {"<", "<="} and prover.known.keys().isdisjoint((true, false)):
            a, b = sides_of(true if true.sign == "<=" else false)
            return prover.by_cases(
                goal, a, b, lambda inner: by_unfolding(inner, goal, effort, list(inner.known.values())[-1:])
            )
    return None


def _each_value(prover: Prover, goal: Proposition, integer: Term, values: range, effort: int) -> Inference | None:
    def with_value(inner: Prover, value: int) -> Inference | None:
        equal = inner.prove(Proposition(integer, "==", Number(value)))
        if equal:
            inner.learn(equal)
        return equal and by_unfolding(inner, goal, effort, [equal])

    def attempt(inner: Prover) -> Inference | None:
        if Proposition(integer, "<=", Number(values[0])) in inner.known:
            return with_value(inner, values[0])
        return _each_value(inner, goal, integer, values[1:], effort)

    return prover.by_cases(goal, integer, Number(values[0]), attempt) if values[1:] else with_value(prover, values[0])


def _by_enumeration(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if prover.depth > 1 or prover.is_inside("unfolding") or prover.is_inside("induction"):
        return None
    parts = set(parts_of(*sides_of(goal)))
    for upper in [x for x in prover.known if x.sign == "<=" and x.left in parts and isinstance(x.right, Number)]:
        lows = [x.left.value for x in prover.known if x.right == upper.left and isinstance(x.left, Number)]
        if lows and prover.sequent.is_whole(upper.left) and not isinstance(upper.left, Number):
            values = range(int(max(lows) // 1), int(upper.right.value // 1) + 1)
            if 0 < len(values[: _MOST_VALUES + 1]) <= _MOST_VALUES:
                with prover.inside("induction"):
                    if found := _each_value(prover, goal, upper.left, values, effort):
                        return found
    return None


TACTICS = (
    Tactic(_conjunction, ANY_EFFORT, order=2, work=5 * SECOND),
    Tactic(_disjunction, ANY_EFFORT, order=2, work=5 * SECOND),
    Tactic(_by_example, FROM_CHEAP, order=2, work=5 * SECOND),
    Tactic(_from_connectives, FROM_CHEAP, order=42, work=5 * SECOND),
    Tactic(_on_condition, FROM_CHEAP, order=8, work=3 * SECOND),
    Tactic(_by_enumeration, [SEARCH], order=70),
)
