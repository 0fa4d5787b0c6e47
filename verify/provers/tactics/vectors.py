"""Comparisons entry by entry, and scalar goals that rest on the entries of vectors: means, divergences, softmax."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations_with_replacement, product
from operator import matmul

from lemmalab.theory.algebra.words import Word
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Number, Size, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.deduction.inference import Inference, in_order
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.theory.deduction.squares import is_zero, slack
from lemmalab.verify.provers.chains.combinations import Combinations, Product, is_bilinear, multipliers
from lemmalab.verify.provers.chains.entries import resolvents, saturated, softmaxes
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, SEARCH, Prover, Tactic, compares_scalars
from lemmalab.verify.provers.squares.polynomials import Ring, total
from lemmalab.verify.provers.tactics.scalars import from_facts
from lemmalab.verify.provers.tactics.squares import combine

# How often the rules are applied to their own conclusions, and the effort of the search for squares.
_PLANS = {CHEAP: [(2, CHEAP)], SEARCH: [(3, CHEAP), (5, SEARCH)]}
_ABOUT_ENTRIES = (
    "kl",
    "entropy",
    "softmax",
    "logsumexp",
    "proj_simplex",
    "max_entry",
    "min_entry",
    "rowmax",
    "det",
    "logdet",
)
_MOST_PRODUCTS, _MOST_MEANS, _UNCHECKED = 2500, 20, "unchecked"


def _sign_of(factor: Term, proofs: Mapping[Term, Inference]) -> Inference | None:
    """The fact about a factor, or about its transpose."""
    return proofs.get(factor) or proofs.get(normal(factor.T) if len(factor.shape) == 2 else factor)


def _signed(facts: Sequence[Inference], rank: int) -> dict[Term, Inference]:
    """The vectors or matrices that the facts show to have no negative entry."""
    return {
        slack(x.conclusion): x
        for x in facts
        if x.conclusion.sign in ("<", "<=") and len(x.conclusion.left.shape) == rank
    }


def _nonnegative(prover: Prover, terms: Sequence[Term]) -> dict[Term, Inference]:
    proofs = ((each, prover.prove(Proposition(normal(Zero(*each.shape)), "<=", each))) for each in terms)
    return {term: proof for term, proof in proofs if proof}


def _times_matrices(vectors: Sequence[Product], matrices: Sequence[Term]) -> list[Product]:
    own = dict.fromkeys([*matrices, *(normal(each.T) for each in matrices)])
    return [(M, *each) for each in vectors for M in own if M.shape[1] == each[0].shape[0]]


def _by_entries(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """The slack between vectors is a sum of products of scalars, matrices and vectors that are not negative."""
    if len(goal.left.shape) != 1 or goal.sign == "<" or prover.is_inside(f"entries at {effort}"):
        return None
    if goal.sign == "==" and not _is_about_entries(prover, goal):
        return None
    with prover.inside(f"entries at {effort}"):
        facts = saturated(prover, sides_of(goal), 2 * effort - 1) if effort else list(prover.known.values())
    if found := next((each for each in facts if each.conclusion == goal), None):
        return found
    parts = list(evaluated_parts(*sides_of(goal, *(x.conclusion for x in facts if x.conclusion.left.shape))))
    equations = [x for x in facts if x.conclusion.sign == "==" and x.conclusion.left.shape]
    factors = multipliers(*(each for each in parts if each.shape))
    signs = _nonnegative(prover, [*factors, *(x for x in parts if is_call(x, "entrywise_power"))])
    room = {
        x: own for x, own in _signed(facts, 0).items() if not is_call(x, "abs") and not is_zero(own.conclusion.left)
    }
    vectors, matrices = _signed(facts, 1) | {x: own for x, own in signs.items() if x.shape}, _signed(facts, 2)
    ones = Call("ones", Zero(*goal.left.shape))
    scalars = [each for count in range(3) for each in combinations_with_replacement(factors, count)]
    weights = [each for each in scalars if all(x in signs for x in each)]
    arrays = [*vectors, *matrices, ones]
    combinations = Combinations(prover, slack(goal), [*dict.fromkeys([*arrays, *parts]), *room], equations)
    chains: list[Product] = [(each,) for each in (*vectors, ones)]
    products = [(*own, x, ones) for own in weights for x in room]
    for _ in range(1 + effort):
        products += [(*own, *each) for each in chains if each[0].shape[0] == ones.shape[0] for own in weights]
        chosen = [] if goal.sign == "==" else products[:_MOST_PRODUCTS]
        program = combinations.program(chosen, scalars)
        if program and (solution := program.solve(list(map(len, chosen)), signed=False)):
            terms = [*((weight, chosen[i]) for weight, i in solution[0]), *solution[1]]
            proofs = signs | room | vectors | matrices | {slack(each.conclusion): each for each in equations}
            used = (_sign_of(x, proofs) for _, own in terms for x in own)
            whole = total([combinations.written(*each) for each in terms], ones)
            return prover.by_squares(goal, whole, list(filter(None, used)))
        if not (chains := _times_matrices(chains, list(matrices))) or goal.sign == "==":
            break
    return None


def _resolvent(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """That the inverse of I - gamma P exists, or has no negative entry."""
    inner = goal.right.operands[0] if is_call(goal.right, "abs") else goal.right
    return next(resolvents(prover, [inner], goal), None) if is_zero(goal.left) and goal.sign != "<<" else None


def _is_about_entries(prover: Prover, goal: Proposition) -> bool:
    parts = [each for each in subterms(*sides_of(goal)) if isinstance(each, Call)]
    if any(each.operation in _ABOUT_ENTRIES or each.operation.startswith("entrywise_") for each in parts):
        return not is_call(goal.right, "abs") and not (is_zero(goal.left) and is_call(goal.right, "det"))
    has_signs = any(each.sign in ("<", "<=") and each.left.shape for each in prover.known)
    return has_signs and (bool(goal.left.shape) or any(map(is_bilinear, parts)))


class _DotProducts:
    """Proposes u'e == 0 for equations e == 0, and 0 <= u'v for u and v with no negative entry. The caller must
    replace these unchecked steps by their premises."""

    def __init__(self, prover: Prover, goal: Proposition, facts: Sequence[Inference]) -> None:
        self._scalars = [slack(x) for x in (goal, *(each.conclusion for each in facts)) if compares_scalars(x)]
        self._zeros = {
            slack(x.conclusion): x for x in facts if x.conclusion.sign == "==" and len(x.conclusion.left.shape) == 1
        }
        self._parts = [x for x in evaluated_parts(*self._scalars, *self._zeros) if len(x.shape) == 1]
        self._ones = list(dict.fromkeys(Call("ones", Zero(*each.shape)) for each in self._parts))
        self._vectors, self._matrices = _signed(facts, 1), _signed(facts, 2)
        plain = [
            (x,) for x in (*self._ones, *self._vectors) if x in self._ones or is_zero(self._vectors[x].conclusion.left)
        ]
        self._weights = {reduce(matmul, each): each for each in (*plain, *_times_matrices(plain, list(self._matrices)))}
        maps = [
            x for x in evaluated_parts(*sides_of(goal)) if isinstance(x, Call) and x.operation.startswith("entrywise_")
        ]
        self._vectors |= _nonnegative(prover, maps)
        self._ring = Ring.settled_for([*self._scalars, *self._zeros, *self._vectors], prover.budget)
        self._poly = cache(lambda term: self._ring.of(term)[0])

    def _cycles(self, u: Term, v: Term) -> set[Word]:
        poly = self._ring.times(self._ring.transposed(self._poly(u)), self._poly(v)) if u.shape == v.shape else {}
        return {cycle for key in poly for cycle in key[1]}

    def relevant(self) -> Iterator[Inference]:
        """Yields the dot products that share enough terms with the goal, the other facts, or those yielded before."""
        squares = (x for x in evaluated_parts(self._scalars[0]) if is_call(x, "power") and x.operands[1] == Number(2))
        yield from (
            Inference(_UNCHECKED, Proposition(Number(0), "<=", x)) for x in squares if is_bilinear(x.operands[0])
        )
        words = dict.fromkeys(key[0] for each in (*self._parts, *self._weights) for key in self._poly(each))
        pairs = [*product(map(self._ring.word_term, words), self._zeros), *product(self._weights, self._vectors)]
        means = {cycle for u in self._weights for one in self._ones for cycle in self._cycles(u, one)}
        pending = {pair: own - means or own for pair in pairs if (own := self._cycles(*pair))}
        support = {cycle for each in self._scalars for key in self._poly(each) for cycle in key[1]}
        for _ in range(4):
            for (u, v), own in [x for x in pending.items() if x[1] & support]:
                if v in self._zeros:
                    yield Inference(_UNCHECKED, Proposition(Number(0), "==", u @ v), (self._zeros[v],))
                elif len(own - support) <= len(own) // 2:
                    signs = (_sign_of(each, self._vectors | self._matrices) for each in (*self._weights[u], v))
                    yield Inference(_UNCHECKED, Proposition(Number(0), "<=", u @ v), (*filter(None, signs),))
                else:
                    continue
                support |= pending.pop((u, v))


def _by_softmax(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """The goal with each softmax that is written out replaced by its name."""
    parts = [x for x in evaluated_parts(*sides_of(goal)) if is_call(x, "divide") and len(x.shape) == 1]
    equations = {each.conclusion.left: each for each in softmaxes(prover, parts)} if parts else {}
    named = rewriter(lambda part: equations[part].conclusion.right if part in equations else part)
    found = equations and prover.prove(Proposition(named(goal.left), goal.sign, named(goal.right)), effort)
    return prover.by_substitution(goal, found, *equations.values()) if found else None


def _from_two_sides(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A bound on an absolute value, or on a maximum norm."""
    if goal.sign != "<=" or not _is_about_entries(prover, goal):
        return None
    if is_call(goal.left, "abs"):
        return prover.by_rule("size-from-two-sides", effort, a=goal.left.operands[0], b=goal.right)
    if is_call(goal.left, "norm_infinity"):
        return prover.by_rule("maximum-norm-from-entries", effort, x=goal.left.operands[0], c=goal.right)
    return None


def _by_means(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A scalar goal, from the facts about its parts and the dot products of those about vectors."""
    if not compares_scalars(goal) or prover.is_inside("means") or not _is_about_entries(prover, goal):
        return None
    with prover.inside("means"):
        for rounds, own in _PLANS[effort]:
            facts = saturated(prover, sides_of(goal), rounds)
            usable = [each for each in facts if not each.conclusion.left.shape or each.conclusion.sign == "<<"]
            if own == SEARCH and not any(isinstance(part, Size) for part in subterms(*sides_of(goal))):
                usable = [each for each in usable if each.data != "count-of-entries"]  # it would bring in the sizes
            means = list(_DotProducts(prover, goal, facts).relevant())
            if goal.sign == "==":
                usable, means = ([x for x in each if x.conclusion.sign in ("==", "<")] for each in (usable, means))
            if found := combine(prover, replace(goal, sign="<=") if goal.sign == "==" else goal, usable + means, own):
                # Each dot product stands in the sum as it is, so the facts about its two vectors give its sign.
                step = next((x for x in in_order([found]) if {*x.premises} & {*means}), found)
                premises = (x for each in step.premises for x in (each.premises if each in means else [each]))
                return prover.by_squares(goal, step.terms[0], premises)
        if effort < SEARCH or goal.sign == "==":
            return None
        checked = (prover.by_squares(x.conclusion, x.conclusion.right, x.premises) for x in means[:_MOST_MEANS])
        return from_facts(prover, goal, [*usable, *filter(None, checked)], effort)


TACTICS = (
    Tactic(_resolvent, [EVIDENT], order=22),
    Tactic(_by_softmax, [CHEAP, SEARCH], order=28, work=3 * SECOND),
    Tactic(_by_entries, [EVIDENT, CHEAP, SEARCH], order=30, work=SECOND),
    Tactic(_from_two_sides, [CHEAP, SEARCH], order=37, work=3 * SECOND),
    Tactic(_by_means, [CHEAP], order=37, work=SECOND),
    Tactic(_by_means, [SEARCH], order=37, work=2.5 * SECOND),
)
