"""Facts about the entries of vectors and of stochastic matrices that the rules do not give by their form alone."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, stated
from lemmalab.theory.rules.table import Rule, read_entry, rules
from lemmalab.verify.provers import matching
from lemmalab.verify.provers.chains.bounds import summands
from lemmalab.verify.provers.chains.combinations import is_bilinear
from lemmalab.verify.provers.prover import CHEAP, Prover
from lemmalab.verify.provers.squares.polynomials import product, total

_OF_PROBABILITIES = ("policy_matrix", "softmax", "proj_simplex")


def scaling(array: Term) -> tuple[Term, Term]:
    """Splits an array into c and X such that it is c X, with all the scalar factors in c."""
    if is_call(array, "negate", "divide"):
        c, rest = scaling(array.operands[0])
        return (-c if array.operation == "negate" else Call("divide", c, array.operands[1])), rest
    if not is_call(array, "times") and not is_call(array, "matmul"):
        return Number(1), array
    own = [scaling(each) for each in array.operands if each.shape]
    c = product([*(each for each in array.operands if not each.shape), *(c for c, _ in own)])
    return c, own[0][1] if len(own) == 1 else own[0][1] @ own[1][1]


def _constant(vector: Term) -> Term | None:
    """The scalar that all entries evidently are."""
    c, rest = scaling(vector)
    return Number(0) if isinstance(rest, Zero) else c if is_call(rest, "ones") else None


def entry_bounds(prover: Prover, x: Term, parts: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    """Returns lower and upper bounds on all entries of x, from known facts and from extremes among the parts."""
    lows, highs = ([y for y in parts if is_call(y, name) and y.operands == (x,)] for name in ("min_entry", "max_entry"))
    for known in (each for each in prover.known if each.sign in ("<", "<=")):
        if known.right == x and (low := _constant(known.left)) is not None:
            lows.append(low)
        if known.left in (x, Call("entrywise_abs", x)) and (high := _constant(known.right)) is not None:
            highs.append(high)
            lows += [] if known.left == x else [-high]
    highs += [Number(1)] if Proposition(Call("sum", x), "==", Number(1)) in prover.known else []
    size = [norm] if (norm := Call("norm_infinity", x)) in parts else []
    return [*lows, *(-each for each in size)], [*highs, *size]


def resolvents(prover: Prover, parts: Iterable[Term], only: Proposition | None = None) -> Iterator[Inference]:
    """The signs and the row sums of each inverse of I - gamma P, for a stochastic P."""
    for (S,) in (each.operands for each in parts if is_call(each, "inverse", "det")):
        others = [each for each in summands(S, negated=True) if each != -Identity(S.shape[0])]
        if len(others) == 1 < len(summands(S)) and any(x.sign == "<=" and len(x.left.shape) == 2 for x in prover.known):
            gamma, P = scaling(others[0])
            yield from prover.conclusions("discounted-resolvent", CHEAP, (), {"P": P, "gamma": gamma, "S": S}, only)


def softmaxes(prover: Prover, parts: Sequence[Term]) -> Iterator[Inference]:
    """Yields w / Z == softmax(...) for each such part, where w is exp(x) or p * exp(x), and Z is its sum."""
    for name in ("softmax-written-out", "softmax-with-weights"):
        for link in map(stated, rules()[name].statement.claim):
            for values in filter(None, (matching.matched(link.left, each, {}) for each in parts)):
                yield from (x for x in prover.apply(name, CHEAP, **values) if x.conclusion.left in parts)


def usable_equations(prover: Prover, parts: Sequence[Term]) -> list[Inference]:
    """The equations between arrays or dot products that are known, or that the rules give about probabilities."""
    about = [each for each in parts if isinstance(each, Call) and each.operation in _OF_PROBABILITIES]
    equations = (x for x in (prover.facts(*about) if about else prover.known.values()) if x.conclusion.sign == "==")
    return [x for x in equations if x.conclusion.left.shape or is_bilinear(x.conclusion.left)]


@cache
def _ranged() -> list[tuple[Rule, Term]]:
    """The rules that are tried on a formula of the form under `ranges`, with the ends a and b of its x."""
    marked = ((each, each.entry["ranges"]) for each in rules().values() if "ranges" in each.entry)
    return [(rule, normal(read_entry(rule.entry, f"{x} == {x}").claim[0].left)) for rule, x in marked]


def _from_ranges(prover: Prover, parts: Sequence[Term]) -> Iterator[Inference]:
    for part in parts:
        attempts = [(rule.name, values) for rule, x in _ranged() if (values := matching.matched(x, part, {}))]
        if is_call(part, "dot") and is_call(part.operands[1], "entrywise_exp"):
            t, exponent = scaling(part.operands[1].operands[0])
            shifts = {each: _constant(each) for each in summands(exponent)}
            varying = [each for each, c in shifts.items() if c is None]
            factor, x = scaling(total(varying, exponent))
            c = t * total([each for each in shifts.values() if each is not None], t)
            attempts += [("hoeffding", {"p": part.operands[0], "x": x, "t": product([t, factor]), "c": c})]
        for name, values in attempts:
            for a, b in zip(*entry_bounds(prover, values["x"], parts), strict=False):
                yield from prover.apply(name, CHEAP, **values, a=a, b=b)


def saturated(prover: Prover, terms: Sequence[Term], rounds: int) -> list[Inference]:
    """Applies the rules to these formulas, then to the formulas in the resulting facts, for so many rounds."""
    found, about = dict[object, Inference](), list(terms)
    for _ in range(rounds):
        parts, count = list(evaluated_parts(*about, *sides_of(*prover.known))), len(found)
        for fact in (*prover.facts(*about), *resolvents(prover, parts), *_from_ranges(prover, parts)):
            found.setdefault(fact.conclusion, fact)
        if len(found) == count:
            break
        about = [*terms, *sides_of(*(each.conclusion for each in found.values()))]
    return list(found.values())
