"""Inner optima, by completing a square or by bounding every element; and series and integrals along a stable flow."""

from collections.abc import Iterator

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.generators import Loop, bound_by, unpacked
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, one_pass, optimality, parts_under, put
from lemmalab.theory.deduction.relations import for_all, is_over, word_of
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, stated
from lemmalab.verify.provers.averages import termwise
from lemmalab.verify.provers.passes import any_pass, parts_of, replaced, specialised
from lemmalab.verify.provers.prover import CHEAP, FROM_CHEAP, SEARCH, Prover, Tactic
from lemmalab.verify.provers.ranges import prove_conditions
from lemmalab.verify.provers.squares.polynomials import Ring, exponents, packed, total
from lemmalab.verify.provers.tactics.induction import by_induction
from lemmalab.verify.provers.tactics.logic import examples
from lemmalab.verify.provers.unfolding import Unfolder, recursion_of


def _quadratic(prover: Prover, term: Term, unknown: Term) -> tuple[Term, Term] | None:
    """Writes a scalar as u'M u + 2 b'u + c in the unknown u, with M symmetric. Returns M and b, or None."""
    u, ring = Symbol("#unknown", "u", "", unknown.shape), Ring((), prover.budget)
    poly, denominator = ring.of(replaced(term, lambda part: u if part == unknown else None))
    found: dict[int, list[Term]] = {0: [], 1: [], 2: []}
    for (_, cycles, monomial), value in poly.items():
        own = [each for each in cycles if u in free_symbols(ring.cycle_term(each))]
        powers = {slot: k for slot, k in exponents(monomial) if ring.scalar(slot) == u}
        rest = [ring.cycle_term(each) for each in cycles if each not in own]
        degree, monomial = sum(powers.values()), monomial - packed(powers.items())
        if own and all(any(ring.letters[letter].term == u for letter in each) for each in own):
            forms = [ring.bilinear_form(each) for each in own]
            parts = [M if x == y else M @ y if x == u else M.T @ x for x, M, y in forms]
            degree = sum(len(each.shape) for each in parts)
            rest.append(fn.outer(*parts) if (degree, len(parts)) == (2, 2) else parts[0])
        elif own:
            return None
        found.setdefault(degree, []).append(ring.multiple(value / (2 if degree == 1 else 1), monomial, *rest))
    M, b = total(found[2], Zero(*u.shape * 2)), total(found[1], u)
    if len(found) > 3 or not found[2] or any(u in free_symbols(each) for each in (M, b, *found[0])):
        return None
    if u.shape and not prover.identity(M.T, M):
        M = Call("add", M, M.T) / 2
    scale = ring.scalar_term(denominator)
    return (normal(M), normal(b)) if denominator == 1 else (normal(M / scale), normal(b / scale))


def _with_equation(prover: Prover, goal: Proposition, equation: Inference | None, effort: int) -> Inference | None:
    """The goal, with the equation's right side put for its left."""
    if equation is None or equation.conclusion == goal:
        return equation
    old, new = sides_of(equation.conclusion)
    left, right = (replaced(side, {old: new}.get) for side in sides_of(goal))
    changed = Proposition(left, goal.sign, right)
    found = prover.prove(changed, effort) if changed == stated(changed) and changed != goal else None
    return found and prover.by_substitution(goal, found, equation)


def _attained(prover: Prover, optimum: Term, point: Term, weight: Term | None, effort: int) -> Inference | None:
    """Proves that the optimum is attained at the point. With a weight W, any u is worse by (u - point)'W (u -
    point)."""
    unique = word_of(optimum).startswith("arg")
    needed, best = optimality(optimum, point, weight if unique else None, prover.sequent)
    if (premises := prover.prove_all(needed[:-1], min(effort, SEARCH))) is None:
        return None
    inner, loops, relation = any_pass(prover, parts_under("all", needed[-1])[0])
    (u,), worse = bound_by(loops), None
    if weight is not None:
        away = Call("add", u, -point)
        sign = prover.prove(Proposition(Zero(*weight.shape), "<<" if u.shape else "<=", weight), min(effort, SEARCH))
        square = Number(0) if unique else away @ (weight @ away) if u.shape else Call("times", weight, away**2)
        worse = sign and inner.by_squares(claimed(relation), square, [] if unique else [sign])
    if (worse := worse or inner.prove(claimed(relation), effort)) is None:
        return None
    premises.append(Inference("generalisation", needed[-1], (worse,), (u,)))
    terms = (point, weight) if unique and weight is not None else (point,)
    return prover.infer(
        Inference("optimum", Proposition(optimum, "==", point if unique else best), tuple(premises), terms)
    )


def _by_solving(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """An optimum over one variable is attained where the goal says, or where a quadratic is stationary."""
    for optimum in (x for x in evaluated_parts(*sides_of(goal)) if is_over(x, "min", "max", "argmin", "argmax")):
        loops, element = unpacked(optimum.operands[0])
        if (
            len(variables := bound_by(loops)) > 1
            or loops[0].kind != "for_in"
            or element.shape
            or variables[0].shape[1:]
        ):
            continue
        unique, sign = word_of(optimum).startswith("arg"), 1 if word_of(optimum).endswith("min") else -1
        points = [x for x in sides_of(goal) if unique and optimum in sides_of(goal) and x != optimum]
        weight, b = _quadratic(prover, element if sign > 0 else -element, variables[0]) or (None, None)
        if weight is not None and b is not None:
            points.append(normal(-(fn.inverse(weight) @ b if b.shape else b / weight)))
        elif not unique:
            points += [values[0] for values in examples(prover, optimum.operands[0])]
        for point in points if weight is not None or not unique else ():
            if found := _with_equation(prover, goal, _attained(prover, optimum, point, weight, effort), effort):
                return found
    return None


def _by_all_elements(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A bound on every element is one on the greatest or the least."""
    for optimum, other, word in ((goal.left, goal.right, "max"), (goal.right, goal.left, "min")):
        if goal.sign != "<=" or not is_over(optimum, word):
            continue
        loops, element = unpacked(optimum.operands[0])
        for values in examples(prover, optimum.operands[0]):
            if (
                premises := prove_conditions(prover, one_pass(optimum.operands[0], values, prover.sequent)[0])
            ) is not None:
                bound = Proposition(element, "<=", other) if word == "max" else Proposition(other, "<=", element)
                found = prover.prove(for_all(loops, bound), effort)
                return found and prover.infer(
                    Inference("element bound", goal, (found, *premises), (optimum, *values), True)
                )
    return None


def _flows(prover: Prover, inner: Prover, loops: list[Loop], element: Term) -> Iterator[tuple[Term, Term, Term]]:
    """Each state in the element that follows a linear system from time 0, with its matrix and its first value."""
    (t,) = bound_by(loops)
    for part in (each for each in parts_of(element) if len(each.shape) == 1 and t in free_symbols(each)):
        first = part.operands[0] if part.operands else part
        if is_call(part, "matmul") and is_call(first, "mpow"):
            yield part, first.operands[0], part.operands[1]
        elif is_call(part, "matmul") and is_call(first, "expm") and is_call(scaled := first.operands[0], "times"):
            factors = [each for each in scaled.operands if each != t]
            yield part, Call("times", *factors) if factors[1:] else factors[0], part.operands[1]
        elif recursion_of(part) and loops[0].kind == "for_onward":
            later, start = (put(part, {t: each}) for each in (t + 1, Number(0)))
            _, step = Unfolder(inner, [part, later]).chain(Proposition(later, "==", later))
            ring = Ring((), prover.budget)
            poly, denominator = ring.of(step.left)
            if denominator == 1 and poly and all(word and ring.letters[word[-1]].term == part for word, _, _ in poly):
                A = ring.term({(key[0][:-1], key[1], key[2]): x for key, x in poly.items()}, Zero(*part.shape * 2))
                wanted = stated(for_all(loops, Proposition(part, "==", Call("mpow", A, t) @ start)))
                every = t not in free_symbols(A) and by_induction(prover, wanted, 1, CHEAP)
                if every and (solved := specialised(inner, every, [t])):
                    inner.learn(solved)
                    yield part, A, start


def _closed_forms(
    prover: Prover, inner: Prover, loops: list[Loop], element: Term, goal: Proposition
) -> Iterator[Inference]:
    """Rules about a series or an integral whose element may equal this one."""
    (t,), discrete = bound_by(loops), loops[0].kind == "for_onward"
    for power in (each for each in parts_of(element) if discrete and each.operands[1:] == (t,)):
        first = normal(replaced(element, {power: Number(1)}.get)) if is_call(power, "power") else None
        if first is not None and t not in free_symbols(first) and not first.shape:
            yield from prover.apply("geometric-series", CHEAP, c=first, q=power.operands[0])
        for Q in (x for x in parts_of(element) if is_call(power, "mpow") and x.shape == power.shape and not x.operands):
            for A in (power.operands[0], power.operands[0].T):
                yield from prover.apply("lyapunov-series", CHEAP, A=A, Q=Q)
    matrices = [x for x in parts_of(element) if x.shape == element.shape and t not in free_symbols(x)]
    for flow in (x for x in parts_of(element) if element.shape[1:] and is_call(x, "expm")):
        for A in (x for x in flow.operands[0].operands if x.shape):
            weights = [x for x in matrices if x not in parts_of(A) and x != normal(A.T)][:1] or [Identity(A.shape[0])]
            yield from prover.apply("gramian-integral", CHEAP, A=A, Q=weights[0])
    _, plain = Unfolder(inner, [element]).chain(Proposition(element, "==", element))
    for state, A, x in _flows(prover, inner, loops, plain.left) if not element.shape else ():
        if (form := _quadratic(prover, plain.left, state)) and t not in free_symbols(M := form[0]):
            stated_forms = [_quadratic(prover, side, x) for side in sides_of(goal)]
            for X in (*(each[0] for each in stated_forms if each), Call("dlyap" if discrete else "lyap", A.T, M)):
                yield from prover.apply(f"quadratic-{'series' if discrete else 'integral'}", CHEAP, A=A, M=M, X=X, x=x)


def _by_closed_form(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    for whole in (
        x for x in evaluated_parts(*sides_of(goal)) if is_call(x, "sum_to_infinity") or is_over(x, "integral")
    ):
        inner, loops, element = any_pass(prover, whole.operands[0], *sides_of(goal))
        for fact in _closed_forms(prover, inner, loops, element, goal) if len(loops) == 1 else ():
            known = fact.conclusion.left.operands[0]
            each = inner.prove(
                Proposition(element, "==", put(known.body, {known.variables[0]: bound_by(loops)[0]})), CHEAP
            )
            same = each and termwise(prover, loops, each, linear=(False, False), word=word_of(whole))
            if same and same.conclusion == Proposition(whole, "==", fact.conclusion.left):
                equation = prover.by_substitution(Proposition(whole, "==", fact.conclusion.right), fact, same)
                if found := _with_equation(prover, goal, equation, effort):
                    return found
    return None


TACTICS = (
    Tactic(_by_solving, FROM_CHEAP, order=3, work=3 * SECOND),
    Tactic(_by_all_elements, FROM_CHEAP, order=3, work=3 * SECOND),
    Tactic(_by_closed_form, FROM_CHEAP, order=3, work=3 * SECOND),
)
