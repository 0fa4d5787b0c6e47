"""The search for a weighted sum of squares that equals a goal's slack, written so that the checker sees its sign."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from math import prod
from typing import Any

from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.algebra.words import ONE
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned, subterms
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, wholeness
from lemmalab.theory.deduction.squares import is_zero, slack
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, Prover
from lemmalab.verify.provers.squares import gram
from lemmalab.verify.provers.squares.basis import Basis, Constraint, Constraints, Limits, Root, Weights
from lemmalab.verify.provers.squares.polynomials import UNIT, Poly, Ring, add_to, exponents, packed, product, total

_RING_OPERATIONS = ("add", "negate", "times", "divide", "matmul", "transpose", "dot", "trace", "outer", "power")
_LARGEST_COEFFICIENT = 10**300  # of a fact that is used, since the programs are solved in doubles
_STRICT = ((), (), "strict")  # the row of the program that asks for a strictly positive term


def equations_among(prover: Prover, facts: Iterable[Inference], terms: Sequence[Term]) -> list[Inference]:
    """The equations that algebra can use. A semidefinite matrix that is not evidently symmetric gives one."""
    facts, parts = list(facts), set(subterms(*terms))
    found = [x for x in facts if x.conclusion.sign == "==" and not is_call(x.conclusion.left, "ceil")]
    for fact in facts:
        X = fact.conclusion.right
        opaque = X in parts and not is_call(X, *_RING_OPERATIONS)
        if fact.conclusion.sign == "<<" and is_zero(fact.conclusion.left) and opaque and not prover.identity(X.T, X):
            found += prover.apply("semidefinite-is-symmetric", EVIDENT, fact, X=X)
    return list({each.conclusion: each for each in found}.values())


class SquaresSearch:
    """The search for one goal, which is a comparison of scalars or in the semidefinite order.

    Unless `capped`, it does without the upper ends of integers, so that the proof holds for all sizes and horizons.
    """

    def __init__(self, prover: Prover, goal: Proposition, facts: Sequence[Inference], *, capped: bool = True) -> None:
        self._prover, self._goal = prover, goal
        facts = [each for each in facts if each.conclusion != goal]
        usable = [
            x for x in facts if not is_call(x.conclusion.left, "holds") and not is_call(x.conclusion.left, "ceil")
        ]
        if not capped:
            usable = [each for each in usable if not _caps_an_integer(prover, each.conclusion)]
        terms = sides_of(goal, *(each.conclusion for each in usable))
        equations = equations_among(prover, usable, terms)
        self._relations = [each for each in equations if each.conclusion.left.shape]
        self._positive = [x for x in usable if x.conclusion.sign == "<" and x.conclusion.left == Number(0)]
        free = [] if self._relations else [x for x in subterms(*terms) if isinstance(x, Symbol) and not x.shape]
        self.ring = ring = Ring([*free, *(each.conclusion.right for each in self._positive)], prover.budget)
        ring.expand(slack(goal))
        for each in self._relations:
            ring.relate(slack(each.conclusion))
        inequalities = [x for x in usable if x.conclusion.sign == "<<" or not x.conclusion.left.shape]
        for each in inequalities:
            ring.expand(slack(each.conclusion))
        ring.settle()
        self._sign_proof = cache(self._proof_of_sign)
        self._target, found = self._fact(slack(goal), ()), Constraints()
        for each in inequalities:
            sign = each.conclusion.sign
            fact = self._fact(slack(each.conclusion), (each,), strict=sign == "<")
            if fact and all(abs(x) < _LARGEST_COEFFICIENT for x in fact.poly.values()):
                (found.matrices if sign == "<<" else found.equations if sign == "==" else found.scalars).append(fact)
        self._facts = self._relevant(found)
        own = sides_of(goal, *(each.conclusion for each in usable if each.method != "rule" or _is_stability(each)))
        parts = [
            x
            for x in evaluated_parts(*own)
            if x.shape and not isinstance(x, Zero) and not _is_function_or_set(x, terms)
        ]
        size = goal.left.shape[0] if goal.left.shape else None
        self._basis = Basis(ring, size, self._facts, parts, self._sign)
        self._tried = set[object]()

    def _fact(self, term: Term, premises: tuple[Inference, ...], *, strict: bool = False) -> Constraint | None:
        """Clears the formula's denominator. Returns None unless the sign of each factor of that is known."""
        poly, denominator = self.ring.of(term)
        number, factors = denominator.factors()
        multipliers, sign = list[Term](), 1 / number
        for factor, power in factors:
            if (positive := self._positive_multiple(factor)) is None:
                return None
            base = positive[0].conclusion.right
            multipliers.append(base if power == 1 else base**power)
            premises, sign = (*premises, positive[0]), sign * positive[1] ** power
        return Constraint(add_to({}, poly, sign), term, premises, tuple(multipliers), strict)

    def _positive_multiple(self, factor: RationalFunction) -> tuple[Inference, Any] | None:
        """A proof that a multiple of the polynomial is positive, and the multiplier. It prefers the user's spelling."""
        known = [x for x in self._prover.known if x.sign == "<" and x.left == Number(0) and is_call(x.right, "abs")]
        divisors = [each for x in known for each in subterms(x.right.operands[0]) if not each.shape]
        for term in (*divisors, self.ring.scalar_term(factor), self.ring.scalar_term(-factor)):
            ratio = (factor.field.constant(1) * self.ring.expand(term) / factor).number
            if ratio and (found := self._prover.prove(Proposition(Number(0), "<", term), CHEAP)):
                return found, ratio
        return None

    def _relevant(self, facts: Constraints) -> Constraints:
        """Drops repeats, signs of single scalars, and facts that no chain of shared unknowns links to the goal."""
        seen = set[object]()
        for own in (facts.matrices, facts.scalars, facts.equations):
            kept = []
            for fact in sorted(own, key=lambda each: (not each.strict, len(each.premises))):
                key = (frozenset(fact.poly.items()), fact.term.shape, own is facts.equations)
                constant = len(fact.poly) == 1 and not any(next(iter(fact.poly))[:2]) and own is not facts.equations
                if fact.poly and key not in seen and not (constant and self._is_evident(fact)):
                    kept.append(fact)
                seen.add(key)
            own[:] = kept
        unknowns = {x: self._unknowns(x.poly) for x in (*facts.matrices, *facts.scalars, *facts.equations)}
        reached = self._unknowns(self._target.poly) if self._target else set()
        while more := {x for own in unknowns.values() if own & reached for x in own} - reached:
            reached |= more
        for own in (facts.matrices, facts.scalars, facts.equations) if reached else ():
            own[:] = [each for each in own if unknowns[each] & reached]
        facts.near = self._near(facts)
        return facts

    def _near(self, facts: Constraints) -> set[Constraint]:
        """The matrices whose letters and scalars the goal or a scalar fact has, or that bound one of its scalars.

        Of two bounds on the same scalar, the one of lower degree is taken.
        """
        own = {x: self._parts(x.poly) for x in (*facts.matrices, *facts.scalars, *filter(None, [self._target]))}
        seen = set[Term]().union(*(parts for x, parts in own.items() if x not in facts.matrices))
        degree = {x: max(len(word) for word, _, _ in x.poly) for x in facts.matrices}
        scalars = {x: {each for each in own[x] if not each.shape} for x in facts.matrices}
        bounds = [x for x in facts.matrices if scalars[x] and scalars[x] <= seen]
        bounds = [x for x in bounds if not any(own[y] == own[x] and degree[y] < degree[x] - 1 for y in bounds)]
        given = [x for x in facts.matrices if x.premises[0].method == "assumption" and len(x.poly) > 1]
        seen = seen.union(*(own[x] for x in (*bounds, *given)))
        variables = {x for each in seen for x in mentioned(each)}
        return {*bounds, *given, *(x for x in facts.matrices if not scalars[x] and own[x] <= seen | variables)}

    def _parts(self, poly: Poly) -> set[Term]:
        """Its letters and its scalars."""
        letters = {self.ring.letters[x].term for word, cycles, _ in poly for own in (word, *cycles) for x in own}
        return {*letters, *(self.ring.scalar(slot) for key in poly for slot, _ in exponents(key[2]))}

    def _unknowns(self, poly: Poly) -> set[Term]:
        """Its letters with the variables in them, and its scalars."""
        parts = self._parts(poly)
        return {*parts, *(x for term in parts if term.shape for x in mentioned(term))}

    def _is_evident(self, fact: Constraint) -> bool:
        ((_, _, monomial), value), = fact.poly.items()  # fmt: skip
        return value > 0 and all(self._sign(slot) or not k % 2 for slot, k in exponents(monomial))

    def _proof_of_sign(self, slot: int) -> Inference | None:
        scalar = self.ring.scalar(slot)
        strict = self._prover.prove(Proposition(Number(0), "<", scalar))
        return strict or self._prover.prove(Proposition(Number(0), "<=", scalar))

    def _sign(self, slot: int) -> int:
        proof = self._sign_proof(slot)
        return 0 if proof is None else 2 if proof.conclusion.sign == "<" else 1

    def run(self, limits: Limits, *, semidefinite: bool) -> Inference | None:
        """Returns a proof within these limits, or None. Without `semidefinite`, only linear programs are solved."""
        if self._target is None:
            return None
        if not self._target.poly and self._goal.sign != "<":
            return self._inference([], [], ONE)
        basis, strict = self._basis, self._goal.sign == "<"
        self.ring.budget = self.ring.form.alphabet.budget = self.ring.form.field.budget = self._prover.budget
        basis.start(
            self._target.poly | {key: ONE for x in self._facts.scalars if x.strict and strict for key in x.poly}
        )
        for _ in range(limits.rounds):
            if not basis.grow(limits):
                break
        basis.grow(limits, plain=True)
        elements = {weights: list(own) for weights, own in basis.blocks.items()}
        size = (tuple((weights, frozenset(own)) for weights, own in elements.items()), len(basis.free))
        solvers = [gram.diagonal_solution, gram.semidefinite_solution] if semidefinite else [gram.diagonal_solution]
        for solve in solvers:
            if (solve, size) not in self._tried:
                self._tried.add((solve, size))
                if found := self._solved(elements, solve):
                    return found
        return None

    def _solved(self, elements: dict[Weights, list[tuple[Root, int]]], solve: Any) -> Inference | None:
        assert self._target
        basis, target, names = self._basis, self._target.poly, list(elements.items())
        if solve is gram.semidefinite_solution:
            names = [(weights, _independent(own)) for weights, own in names]
        strict = self._goal.sign == "<"
        if strict:
            names += [(w, [x]) for w, own in names for x in own if self._is_positive(w, x)]

        def block(name: int) -> gram.Block:
            weights, own = names[name]
            marked = {_STRICT: ONE} if name >= len(elements) else {}
            entry = cache(lambda i, j: basis.entry(weights, own[i], own[j]) | marked)
            return gram.Block(name, [{i: ONE} for i in range(len(own))], entry)

        blocks = list(map(block, range(len(names))))
        if strict:  # a multiple of the goal is to be a sum whose strictly positive terms have the total weight 1
            blocks.append(gram.Block(-1, [{0: ONE}], lambda i, j: add_to({}, target, -ONE)))
        wanted, free = {_STRICT: ONE} if strict else target, list(basis.free.values())
        blocks = _pruned(blocks, free, wanted, solve is gram.semidefinite_solution)
        costs = [self._cost(*names[x.name], i) if x.name >= 0 else 1 for x in blocks for (i,) in x.basis]
        solution = solve(blocks, costs, free, wanted, self._prover.budget) if blocks or free else None
        if solution is None:
            return None
        scale = next((weight for name, weight, _ in solution.squares if name < 0), None if strict else ONE)
        if scale is None and target:
            return None
        squares = [
            (names[name][0], weight, [(names[name][1][i], value) for i, value in combination.items()])
            for name, weight, combination in solution.squares
            if name >= 0
        ]
        return self._inference(squares, solution.free, scale or ONE)

    @staticmethod
    def _cost(weights: Weights, elements: Sequence[tuple[Root, int]], position: int) -> float:
        root, shift = elements[position]
        own = root.cost + len(weights.scalars) / 2 + sum(abs(k) for _, k in exponents(2 * shift + weights.odd)) / 20
        # Or else (12 - T) / 12 + T / 12, from the range of T, would be cheaper than 1.
        return own * prod(max(1, abs(float(x.poly.get(key, 0)))) for x in weights.scalars for key in UNIT)

    def _is_positive(self, weights: Weights, element: tuple[Root, int]) -> bool:
        positive = all(self._sign(slot) == 2 for slot, _ in exponents(weights.odd + 2 * element[1]))
        return (
            element[0].rows is None and element[0].poly == UNIT and positive and all(x.strict for x in weights.scalars)
        )

    def _inference(self, squares: Sequence[Any], free: Sequence[Any], scale: Any) -> Inference | None:
        assert self._target
        parts, premises, like = list[Term](), list(self._target.premises), self._goal.left
        for weights, weight, combination in squares:
            parts.append(self._square(weights, weight / scale, combination, premises))
        for (fact, key), value in zip(self._basis.free, free, strict=False):
            if value:
                parts.append(product([*fact.factors, fact.term, self.ring.term({key: value / scale}, like)]))
                premises += [*fact.premises, *self._signs_in(key[2])]
        whole = total(parts, like)
        whole = Call("divide", whole, product(self._target.factors)) if self._target.factors and parts else whole
        # The identity is tried with no equation first, so that the proof names only what it needs.
        attempts: list[tuple[list[Inference], float]] = [([], SECOND)]
        if self._relations:
            singles = [([each], SECOND / 20) for each in self._relations if len(self._relations) > 1]
            attempts = [([], SECOND / 20), *singles, ([*self._relations, *self._positive], SECOND)]
        for more, work in attempts:
            with self._prover.within(work):
                if found := self._prover.by_squares(self._goal, whole, [*premises, *more]):
                    return found
        return None

    def _signs_in(self, monomial: int) -> Iterator[Inference]:
        for slot, exponent in exponents(monomial):
            if (exponent < 0 or exponent % 2 or self._goal.sign == "<") and (proof := self._sign_proof(slot)):
                yield proof

    def _square(self, weights: Weights, weight: Any, combination: Any, premises: list[Inference]) -> Term:
        """One square as a formula. What its terms have in common is moved in front of it."""
        ring, slots = self.ring, {slot for (_, shift), _ in combination for slot, _ in exponents(shift)}
        common = packed((slot, min(dict(exponents(x)).get(slot, 0) for (_, x), _ in combination)) for slot in slots)
        if len(combination) > 1 and all(self._sign(slot) == 2 for slot, _ in exponents(combination[0][0][1])):
            common = combination[0][0][1]
        lead = combination[0][1]
        terms = [ring.multiple(value / lead, shift - common, root.term()) for (root, shift), value in combination]
        u, monomial = normal(total(terms, terms[0])), weights.odd + 2 * common
        facts = [each for each in (*weights.scalars, weights.g, weights.h) if each]
        premises += [*(x for fact in facts for x in fact.premises), *self._signs_in(monomial)]
        premises += [x for (_, own), _ in combination for x in self._signs_in(2 * (own - common))]
        g, h = (each.term if each else None for each in (weights.g, weights.h))
        if weights.rows is None:
            square = (u if u == Number(1) else u**2) if weights.columns is None else fn.outer(u, u)
        elif weights.columns is None:
            square = Call("dot", u, g @ u if g else u)
        else:
            square = (g or u) if isinstance(u, Identity) else (u.T @ g if g else u.T) @ u
            if not self._goal.left.shape:
                square = fn.trace(square if not h else h if isinstance(square, Identity) else Call("matmul", square, h))
        scalars = [*(x for fact in facts for x in fact.factors), *(each.term for each in weights.scalars)]
        return ring.multiple(weight * lead**2, monomial, *scalars, square)


def _caps_an_integer(prover: Prover, fact: Proposition) -> bool:
    capped = isinstance(fact.left, Symbol | Size) and isinstance(fact.right, Number)
    return capped and wholeness(fact.left) in prover.sequent.hypotheses


def _is_stability(fact: Inference) -> bool:
    return is_call(fact.conclusion.left, "spectral_radius", "spectral_abscissa")


def _is_function_or_set(part: Term, terms: Sequence[Term]) -> bool:
    """Whether it is the symbol of a function or a set, which has the shape of a vector."""
    return isinstance(part, Symbol) and any(
        x.operands[:1] == (part,) and x.record.lazy
        for x in subterms(*terms)
        if isinstance(x, Call) and part in mentioned(x)
    )


def _independent(elements: Sequence[tuple[Root, int]]) -> list[tuple[Root, int]]:
    """Keeps the elements that are not linear combinations of cheaper ones."""
    kept, pivots = [], list[tuple[Any, Poly]]()
    for root, shift in sorted(elements, key=lambda each: (each[0].cost, len(each[0].poly))):
        rest = add_to({}, root.poly, ONE, shift)
        for key, row in pivots:
            if key in rest:
                add_to(rest, row, -rest[key] / row[key])
        if rest:
            kept.append((root, shift))
            pivots.append((min(rest), rest))
    return kept


def _pruned(blocks: list[gram.Block], free: Sequence[Poly], target: Any, mixed: bool) -> list[gram.Block]:
    """Drops each square that has a term which nothing can cancel. Returns no blocks if the goal has such a term."""
    while True:
        signs: dict[Any, set[bool]] = {key: {False, True} for column in free for key in column}
        for block in blocks:
            for i, j in block.pairs() if mixed else ((i, i) for i in range(len(block.basis))):
                for key, value in block.column(i, j).items():
                    signs.setdefault(key, set()).update((value > 0,) if i == j else (False, True))
        if any((value > 0) not in signs.get(key, ()) for key, value in target.items()):
            return []
        cancelled = {key for key, own in signs.items() if len(own) > 1 or key in target}
        smaller = [x.over([e for i, e in enumerate(x.basis) if cancelled.issuperset(x.column(i, i))]) for x in blocks]
        if sum(len(each.basis) for each in smaller) == sum(len(each.basis) for each in blocks):
            return [each for each in smaller if each.basis]
        blocks = [each for each in smaller if each.basis]
