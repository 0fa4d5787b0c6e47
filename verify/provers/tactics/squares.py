"""Sums of weighted squares, with all the facts that the hypotheses and the rules give."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms, symbols
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, EXHAUSTIVE, SEARCH, Prover, Tactic, compares_scalars
from lemmalab.verify.provers.squares.basis import Limits
from lemmalab.verify.provers.squares.search import SquaresSearch

_ROOTS = ("norm", "frobenius", "sqrt", "abs", "spectral_radius")
_LIMITS = {
    CHEAP: [Limits(1, 0, 1, 300, wide=False), Limits(2, 0, 1, 400)],
    SEARCH: [
        *(Limits(rounds, roots, 1, 1000, wide=False) for rounds, roots in ((1, 0), (2, 0), (1, 1), (2, 1), (3, 0))),
        *(Limits(2, 1, 1, 1200), Limits(2, 2, 1, 1500, wide=False)),
    ],
    EXHAUSTIVE: [
        *(Limits(3, 1, 1, 2000, wide=False), Limits(2, 2, 1, 1500), Limits(2, 1, 2, 2500)),
        *(Limits(3, 2, 1, 2500), Limits(4, 2, 2, 3000)),
    ],
}


def is_ordered(goal: Proposition) -> bool:
    """Whether it compares two scalars, or two matrices in the semidefinite order."""
    return goal.sign == "<<" or (goal.sign in ("<", "<=") and compares_scalars(goal))


def squared(term: Term) -> Term:
    """The square of a scalar, with squares taken factor by factor."""
    if is_call(term, "times", "divide"):
        return Call(term.operation, *map(squared, term.operands))
    if is_call(term, "sqrt", "abs"):
        return term.operands[0] if term.operation == "sqrt" else squared(term.operands[0])
    return Number(term.value**2) if isinstance(term, Number) else term**2


def has_root(term: Term, *, of_matrix: bool = True) -> bool:
    """Whether a factor is simpler when squared."""
    if is_call(term, "times", "divide"):
        return any(has_root(each, of_matrix=of_matrix) for each in term.operands)
    if is_call(term, "spectral_radius") or (is_call(term, "norm") and len(term.operands[0].shape) == 2):
        return of_matrix
    return is_call(term, *_ROOTS)


def _norm_equations(prover: Prover, terms: Sequence[Term]) -> list[Inference]:
    """|x|^2 = x'x, for each Euclidean or Frobenius norm that occurs other than in its square."""
    unsquared, found = set(subterms(*map(algebraic, terms))), []
    for part in evaluated_parts(*terms):
        if is_call(part, "norm", "frobenius") and algebraic(part) in unsquared:
            (inner,) = part.operands
            if len(inner.shape) == 1 and part.operation == "norm":
                found += prover.apply("euclidean-norm", EVIDENT, x=inner)
            elif part.operation == "frobenius":
                found += prover.apply("frobenius-norm", EVIDENT, X=inner)
    return found


def combine(prover: Prover, goal: Proposition, facts: Iterable[Inference], effort: int = CHEAP) -> Inference | None:
    """Proves the goal as a sum of squares, weighted only by these facts and by the signs of scalars."""
    facts = list(facts)
    facts += _norm_equations(prover, sides_of(goal, *(each.conclusion for each in facts)))
    search = SquaresSearch(prover, goal, facts)
    limits = [Limits(3, 0, 1, 400)] if effort == CHEAP else [Limits(3, 0, 1, 400), *_LIMITS[effort]]
    return next(filter(None, (search.run(each, semidefinite=effort > CHEAP) for each in limits)), None)


def _multipliers(prover: Prover, goal: Proposition, effort: int) -> list[Inference]:
    """Returns the facts that may weight a square: those about the goal's parts, and that certain matrices are PSD."""
    facts = prover.facts(goal.left, goal.right)
    parts = list(evaluated_parts(*sides_of(goal, *prover.known)))
    wanted = [Proposition(Zero(*x.shape), "<<", x.operands[0]) for x in parts if is_call(x, "inverse")]
    for part in parts if effort > CHEAP else ():
        if is_call(part, "dare"):
            _, B, _, R = part.operands
            wanted += [Proposition(Zero(*R.shape), "<<", R + B.T @ part @ B)]
    facts += filter(None, (prover.prove(each) for each in wanted))
    floors = [each for each in parts if is_call(each, "lambda_min", "sigma_min")]
    for X in [each for each in evaluated_parts(goal.left, goal.right) if is_call(each, "dlyap") and effort > CHEAP]:
        for floor in (each for each in floors if each.operands[0] in subterms(X.operands[1])):
            if bound := prover.prove(Proposition(floor * Identity(X.shape[0]), "<<", X), CHEAP):
                facts.append(bound)
                if floor**2 in parts:
                    facts += prover.apply("square-of-lower-bound", CHEAP, bound, S=X, b=floor)
    return [*facts, *(_commuting(prover, goal, facts) if effort > CHEAP else ())]


def _commuting(prover: Prover, goal: Proposition, facts: Sequence[Inference]) -> list[Inference]:
    """Products of semidefinite matrices that commute, for a goal in one symmetric matrix."""
    matrices = {each for each in symbols(goal.left, goal.right) if len(each.shape) == 2}
    if len(matrices) != 1 or not next(iter(matrices)).symmetric:
        return []
    own = [x for x in facts if x.conclusion.sign == "<<"]
    own = [x for x in own if {each for each in symbols(*sides_of(x.conclusion)) if each.shape} == matrices]
    slacks = ((x, slack(x.conclusion)) for x in own)
    own = list(filter(None, (prover.by_squares(Proposition(Zero(*S.shape), "<<", S), S, [x]) for x, S in slacks)))
    inverses = [x for x in own if is_call(x.conclusion.right, "inverse")]
    bounds = [x for x in own if is_call(x.conclusion.right, "add")][:4]

    def products(pairs: Iterable[tuple[Inference, Inference]]) -> list[Inference]:
        return [
            fact
            for x, y in pairs
            for fact in prover.apply("commuting-product", EVIDENT, x, y, X=x.conclusion.right, Y=y.conclusion.right)
        ]

    twofold = products(combinations(bounds, 2))
    return [*twofold, *products((x, y) for x in (*bounds, *twofold) for y in inverses)]


def _with_squared_bounds(prover: Prover, goal: Proposition, facts: Sequence[Inference]) -> list[Inference]:
    """Adds the square of each known bound on a Euclidean norm. It replaces the bound if no other fact has the norm."""
    squares = dict[Inference, Inference]()
    for fact in prover.known.values():
        a, b = fact.conclusion.left, fact.conclusion.right
        if is_ordered(fact.conclusion) and not a.shape and has_root(a, of_matrix=False):
            wanted = Proposition(squared(a), "<=", squared(b))
            if found := prover.remembered(wanted, partial(_squared_bound, prover, fact, wanted)):
                squares[fact] = found
    others = sides_of(goal, *(each.conclusion for each in facts if each not in squares))
    elsewhere = {each for each in subterms(*map(algebraic, others)) if has_root(each) and each.operation in _ROOTS}
    kept = [x for x in facts if x not in squares or elsewhere & set(subterms(*map(algebraic, sides_of(x.conclusion))))]
    return [*kept, *squares.values()]


def _squared_bound(prover: Prover, fact: Inference, wanted: Proposition) -> Inference | None:
    a, b = fact.conclusion.left, fact.conclusion.right
    weak = prover.prove(Proposition(a, "<=", b))
    found = weak and prover.by_rule("squaring", EVIDENT, weak, a=a, b=b)
    roots = [each for each in prover.facts(a, b) if each.method == "rule" and each.data == "square-root"]
    return found and (found if found.conclusion == wanted else combine(prover, wanted, [found, *roots]))


def _squares(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    if not is_ordered(goal):
        return None
    facts = _multipliers(prover, goal, effort)
    if same := next((each for each in facts if each.conclusion == goal), None):
        return same
    facts = _with_squared_bounds(prover, goal, facts)
    facts += _norm_equations(prover, sides_of(goal, *(each.conclusion for each in facts)))
    search = SquaresSearch(prover, goal, facts, capped=effort == EXHAUSTIVE)
    return next(filter(None, (search.run(each, semidefinite=effort > CHEAP) for each in _LIMITS[effort])), None)


TACTICS = (
    Tactic(_squares, [CHEAP], order=40, work=SECOND / 4),
    Tactic(_squares, [SEARCH], order=40, work=1.5 * SECOND),
    Tactic(_squares, [EXHAUSTIVE], order=40, work=4 * SECOND),
)
