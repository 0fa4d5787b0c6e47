"""Goals about stability, eigenvalues, norms and roots, reduced to the semidefinite order."""

from collections.abc import Iterator
from functools import reduce
from operator import matmul

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms, symbols
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.theory.deduction.squares import is_zero, slack
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, EXHAUSTIVE, FROM_CHEAP, SEARCH, Prover, Tactic
from lemmalab.verify.provers.squares.polynomials import Ring, exponents, packed, total
from lemmalab.verify.provers.tactics.form import matrix_factors
from lemmalab.verify.provers.tactics.squares import combine, has_root, is_ordered, squared

_CRITERIA = {"spectral_radius": "stein", "spectral_abscissa": "lyapunov-criterion"}
_ABOVE = ("norm", "lambda_max", *_CRITERIA)  # what the semidefinite order bounds from above


def _stability_measure(proposition: Proposition) -> str:
    return next((each for each in _CRITERIA if is_call(proposition.left, each)), "")


def _same_spectrum(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A matrix is stable if it or its transpose multiplies out to one that is."""
    if not (measure := _stability_measure(goal)):
        return None
    (A,) = goal.left.operands
    for fact in prover.facts(A) if effort else list(prover.known.values()):
        known = fact.conclusion
        if (_stability_measure(known), known.sign, known.right) == (measure, goal.sign, goal.right):
            (L,) = known.left.operands
            if L.shape == A.shape and (equal := prover.identity(L, A)):
                return prover.by_substitution(goal, fact, equal)
            if L.shape == A.shape and (equal := prover.identity(L.T, A)):
                mirrored = Proposition(Call(measure, normal(L.T)), goal.sign, goal.right)
                step = prover.by_substitution(mirrored, fact, *prover.apply("stable-transpose", EVIDENT, A=L))
                return step if mirrored == goal or not step else prover.by_substitution(goal, step, equal)
    return None


def _by_criterion(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """X is semidefinite if X - L X L' is so for a stable L; likewise in continuous time."""
    solutions = [x for x in subterms(goal.left, goal.right) if is_call(x, "dlyap", "dare", "lyap", "care")]
    if goal.sign != "<<" or (not solutions and effort < EXHAUSTIVE) or prover.is_inside("criterion"):
        return None
    X, loops = slack(goal), [(_equation_measure(x), x.operands[0]) for x in solutions if len(x.operands) == 2]
    stable = [x.conclusion for x in prover.facts(goal.left, goal.right) if _stability_measure(x.conclusion)]
    for known in stable if len(loops) < len(solutions) or not solutions else ():
        loops += [
            (_stability_measure(known), normal(known.left.operands[0].T)),
            (_stability_measure(known), known.left.operands[0]),
        ]
    for measure, L in dict.fromkeys(loops):
        with prover.within(SECOND * (1 if effort < EXHAUSTIVE and len(loops) > 2 else 2.5)), prover.inside("criterion"):
            if L.shape == X.shape and (found := prover.by_rule(_CRITERIA[measure], effort, A=L, X=X)):
                return found if is_zero(goal.left) else prover.by_squares(goal, X, [found])
    return None


def _equation_measure(solution: Term) -> str:
    return "spectral_radius" if is_call(solution, "dlyap") else "spectral_abscissa"


def _lyapunov_candidates(prover: Prover, goal: Proposition, A: Term) -> list[Term]:
    parts = evaluated_parts(*sides_of(goal, *prover.known))
    named = (x for x in parts if x.shape == A.shape and (isinstance(x, Symbol) or (x.operands and x.record.equation)))
    return [*(x for x in named if prover.prove(Proposition(Zero(*A.shape), "<<", x))), Identity(A.shape[0])]


def _by_lyapunov_function(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A bound on a spectral radius or abscissa, from a semidefinite matrix of the statement."""
    left = goal.left
    squared = is_call(left, "power") and left.operands[1] == Number(2) and is_call(left.operands[0], "spectral_radius")
    if not squared and not _stability_measure(goal):
        return None
    (A,) = (left.operands[0] if squared else left).operands
    if goal.sign == "<":
        name = "stable-from-lyapunov" if _stability_measure(goal) == "spectral_radius" else "hurwitz-from-lyapunov"
        rate = {}
    else:
        name, rate = "radius-from-lyapunov" if squared else "abscissa-from-lyapunov", {"c": goal.right}
    if goal.sign == "<=" and _stability_measure(goal) == "spectral_radius":
        return None
    for P in _lyapunov_candidates(prover, goal, A):
        found = prover.by_rule(name, effort, A=A, P=P, **rate)
        if found and (proof := found if found.conclusion == goal else combine(prover, goal, [found])):
            return proof
    return _from_transpose(prover, goal, A, effort) if _stability_measure(goal) else None


def _from_transpose(prover: Prover, goal: Proposition, A: Term, effort: int) -> Inference | None:
    """The bound for A', whose Lyapunov inequality has A P A' as for a covariance."""
    if prover.is_inside("transpose") or normal(A.T) == A:
        return None
    with prover.inside("transpose"):
        mirrored = Proposition(Call(_stability_measure(goal), normal(A.T)), goal.sign, goal.right)
        found = _by_lyapunov_function(prover, mirrored, effort)
    return found and prover.by_substitution(goal, found, *prover.apply("stable-transpose", EVIDENT, A=A))


def _signed_summands(term: Term, sign: int = 1) -> Iterator[tuple[int, Term]]:
    if is_call(term, "add", "negate"):
        for each in term.operands:
            yield from _signed_summands(each, -sign if term.operation == "negate" else sign)
    elif is_call(term, "times") and is_call(term.operands[0], "negate"):
        yield -sign, Call("times", *term.operands[0].operands, *term.operands[1:])
    elif not is_zero(term):
        yield sign, term


def _by_roots(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Z << Y follows from Z Z << Y Y."""
    if goal.sign != "<<" or prover.is_inside("root") or not any(is_call(x, "sqrtm") for x in subterms(*sides_of(goal))):
        return None
    parts = list(_signed_summands(slack(goal)))
    Y, Z = (total([x for sign, x in parts if sign == own], goal.left) for own in (1, -1))
    with prover.inside("root"):
        found = prover.by_rule("monotone-root", effort, Y=Y, Z=Z)
    return found and (found if found.conclusion == goal else prover.by_squares(goal, slack(found.conclusion), [found]))


def _definite(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """A matrix is definite if it lies above one of its own summands, or above what a known bound leaves of it."""
    if (goal.left, goal.sign) != (Number(0), "<") or not is_call(goal.right, "lambda_min"):
        return None
    (S,) = goal.right.operands
    if Proposition(Number(0), "<", Call("abs", Call("det", S))) in prover.known and (
        found := prover.by_rule("invertible-semidefinite", min(effort, CHEAP), S=S)
    ):
        return found
    for X in _below(prover, S, effort):
        definite = X != S and prover.prove(Proposition(Number(0), "<", fn.lambda_min(X)))
        rest = total([x for x in S.operands if x != X], S) if is_call(S, "add") and X in S.operands else None
        more = definite and rest and prover.prove(Proposition(Zero(*S.shape), "<<", rest))
        above = more and rest and prover.by_squares(Proposition(X, "<<", S), rest, [more])
        given = [above] if above else []
        if definite and (found := prover.by_rule("above-definite", max(effort, CHEAP), *given, X=X, Y=S)):
            return found
    return None


def _below(prover: Prover, S: Term, effort: int) -> Iterator[Term]:
    yield from (part for sign, part in _signed_summands(S) if sign > 0 and is_call(S, "add"))
    facts = [x.conclusion for x in (prover.facts(S) if effort or S.operands else prover.known.values())]
    bounds = [each for each in facts if each.sign == "<<" and each.left.shape == S.shape and not is_zero(each.left)]
    yield from (each.left for each in bounds if each.right == S)
    for each in bounds if effort else ():
        ring = Ring((), prover.budget)
        poly, denominator = ring.of(Call("add", S, -slack(each)))
        if denominator == 1 and len(words := {key[0] for key in poly}) == 1:
            word, scalar = words.pop(), ring.coefficient(poly)
            yield Call("times", scalar, ring.word_term(word) if word else Identity(S.shape[0]))
    if effort > CHEAP:
        yield from (x for x in subterms(*sides_of(*prover.known)) if isinstance(x, Symbol) and x.shape == S.shape)


def _weight_in(term: Term, against: Term) -> Term | None:
    """Returns the M for which the scalar is written as x'M x, or as tr(M W), where x or W is `against`."""
    parts = term.operands
    if is_zero(term):
        return Zero(against.shape[0], against.shape[0])
    if is_call(term, "add", "negate"):
        own = [_weight_in(each, against) for each in parts]
        return Call(term.operation, *filter(None, own)) if all(own) else None
    if is_call(term, "times", "divide"):
        for place, part in enumerate(parts if term.operation == "times" else parts[:1]):
            if (M := _weight_in(part, against)) is not None:
                return Call(term.operation, *parts[:place], M, *parts[place + 1 :])
    if is_call(term, "power") and algebraic(term) != term and is_call(algebraic(term), "dot"):
        return _weight_in(algebraic(term), against)
    chain = None
    if is_call(term, "dot") and matrix_factors(parts[0])[-1] == matrix_factors(parts[1])[-1] == against:
        chain = [*(each.T for each in reversed(matrix_factors(parts[0])[:-1])), *matrix_factors(parts[1])[:-1]]
    elif is_call(term, "trace") and against in (word := matrix_factors(parts[0])):
        chain = word[word.index(against) + 1 :] + word[: word.index(against)]
    return None if chain is None else reduce(matmul, chain) if chain else Identity(against.shape[0])


def _by_matrices(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """x'A x <= x'B x, or tr(A W) <= tr(B W) for a semidefinite W, follows from A << B."""
    solved = (
        x for x in subterms(*sides_of(goal)) if is_call(x, "inverse") or (isinstance(x, Call) and x.record.equation)
    )
    if goal.sign != "<=" or not is_ordered(goal) or not any(solved):
        return None
    for against in symbols(goal.left, goal.right):
        A, B = (_weight_in(side, against) if against.shape else None for side in sides_of(goal))
        if not A or not B:
            continue
        signs = prover.prove_all([Proposition(Zero(*A.shape), "<<", against)] if len(against.shape) == 2 else [])
        if signs is not None and (found := prover.prove(Proposition(A, "<<", B), effort)):
            gap = slack(found.conclusion)
            whole = fn.trace(Call("matmul", gap, against)) if signs else against @ (gap @ against)
            return prover.by_squares(goal, whole, [found, *signs])
    return None


def _by_squaring(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """a <= b follows from their squares, where a is a multiple of a norm or a root."""
    a, b = goal.left, goal.right
    if goal.sign != "<=" or a.shape or not (has_root(a) or (has_root(b, of_matrix=False) and not is_zero(a))):
        return None
    if prover.is_inside("squaring") or not (nonnegative := prover.prove(Proposition(Number(0), "<=", b), CHEAP)):
        return None
    with prover.inside("squaring"):
        found = prover.prove(Proposition(squared(a), "<=", squared(b)), effort)
    wanted = Proposition(a**2, "<=", b**2)
    if found and found.conclusion != wanted:
        definitions = [x for x in prover.facts(a, b) if x.conclusion.sign == "==" and not x.conclusion.left.shape]
        found = combine(prover, wanted, [found, *definitions])
    return found and prover.by_rule("square-is-monotone", EVIDENT, found, nonnegative, a=a, b=b)


def isolated(prover: Prover, goal: Proposition, part: Term, slope: int = 0) -> Proposition | None:
    """A bound on a scalar, or on its square, that gives the goal; None unless the goal is affine in that.

    A `slope` of -1 asks for an upper bound only, and one of 1 for a lower bound.
    """
    ring = Ring((), prover.budget)
    poly, denominator = ring.of(slack(goal))
    slots = {slot for key in poly for slot, _ in exponents(key[2]) if ring.scalar(slot) == part}
    powers = {key: dict(exponents(key[2])).get(min(slots), 0) for key in poly} if slots else {}
    low, high = min(powers.values(), default=0), max(powers.values(), default=0)
    if len(set(powers.values())) != 2 or high - low > 2 or part in subterms(ring.scalar_term(denominator)):
        return None
    above, below = (
        {(*k[:2], k[2] - packed([(min(slots), p)])): x for k, x in poly.items() if powers[k] == p} for p in (high, low)
    )
    side = part if high - low == 1 else part**2
    for sign in (slope,) if slope else (-1, 1):
        factor = ring.term({key: sign * value for key, value in above.items()}, part)
        if prover.prove(Proposition(Number(0), "<", factor), CHEAP):
            rest = ring.term({key: -sign * value for key, value in below.items()}, part)
            bound = rest if factor == Number(1) else Call("divide", rest, factor)
            return Proposition(side, goal.sign, bound) if sign < 0 else Proposition(bound, goal.sign, side)
    return None


def _by_isolating(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Solves the goal for a norm or an eigenvalue that it bounds."""
    if not is_ordered(goal) or goal.left.shape or prover.is_inside("isolating"):
        return None
    for part in evaluated_parts(goal.left, goal.right):
        upper = is_call(part, *_ABOVE) and len(part.operands[0].shape) == 2
        if (upper or is_call(part, "lambda_min")) and {part, part**2}.isdisjoint(sides_of(goal)):
            bound = isolated(prover, goal, part, -1 if upper else 1)
            if bound and (bound.left if upper else bound.right) in (part, part**2):
                with prover.inside("isolating"), prover.within(SECOND * effort):
                    if (found := prover.prove(bound, effort)) and (proof := combine(prover, goal, [found])):
                        return proof
    return None


TACTICS = (
    Tactic(_same_spectrum, [EVIDENT, CHEAP], order=12),
    Tactic(_definite, [EVIDENT, CHEAP, SEARCH], order=25),
    Tactic(_by_lyapunov_function, FROM_CHEAP, order=30, work=3 * SECOND),
    Tactic(_by_criterion, FROM_CHEAP, order=35, work=4 * SECOND),
    Tactic(_by_roots, FROM_CHEAP, order=35),
    Tactic(_by_matrices, FROM_CHEAP, order=38, work=3 * SECOND),
    Tactic(_by_squaring, FROM_CHEAP, order=55, work=3 * SECOND),
    Tactic(_by_isolating, FROM_CHEAP, order=60, work=3 * SECOND),
)
