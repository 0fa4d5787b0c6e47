"""A statement as the conditions that the kernel decides, and as formulas that the checker of identities can read."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache, reduce
from math import prod

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import AllOf, Conclusion, Provided, Relation
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import children, is_call, rewriter, subterms
from lemmalab.theory.language import builtins
from lemmalab.theory.language.statement import Line, Link, Statement, domain
from lemmalab.theory.proof.identities import vanishes

_MOST_MONOMIALS = 600
_MOST_PARTS = 600
_LONGEST_POWER = 12
_ALWAYS_SYMMETRIC = ("diag", "sqrtm", "dare", *builtins.GUARDS)
_KEEP_SYMMETRY = ("add", "negate", "times", "divide", "transpose", "inverse", "mpow", "kron")


def _for_algebra(term: Term) -> Term:
    """One rewriting step that keeps the value wherever there is one."""
    if not isinstance(term, Call):
        return term
    first, last = term.operands[0], term.operands[-1]
    if term.operation in builtins.GUARDS:
        return first
    if term.operation == "mpow" and isinstance(last, Number) and last.value <= _LONGEST_POWER:
        return reduce(Term.__matmul__, [first] * int(last.value)) if last.value else Identity(term.shape[0])
    if term.operation == "power" and last == Number(2) and isinstance(first, Call):
        (inner, *_), squared = first.operands, first.operation
        if squared == "frobenius" or (squared == "norm" and len(inner.shape) == 1):
            return inner @ inner if len(inner.shape) == 1 else fn.trace(inner.T @ inner)
    return Call("ones", Zero(*first.shape)) @ first if term.operation == "sum" else term


def algebraic(term: Term) -> Term:
    """The formula with no guards, and with powers and squared norms written as products."""
    return rewriter(_for_algebra)(term)


def tractable(term: Term) -> bool:
    """Whether multiplying out gives few enough terms to try."""

    @cache
    def count(part: Term) -> int:
        counts, operation = list(map(count, children(part))), getattr(part, "operation", "")
        if operation == "power" and isinstance(exponent := children(part)[1], Number):
            return counts[0] ** min(int(abs(exponent.value)), 17)
        if operation in ("add", "negate", "transpose", "trace", "above", "beside"):
            return sum(counts)
        return prod(counts) if operation in ("matmul", "times", "divide", "dot", "outer") else 1

    parts = list(subterms(term))
    return len(parts) <= _MOST_PARTS and all(count(part) <= _MOST_MONOMIALS for part in reversed(parts))


@lru_cache(maxsize=4096)
def is_symmetric(S: Term) -> bool:
    """True only if the square matrix is symmetric wherever it is defined."""
    if not isinstance(S, Call):
        return not isinstance(S, Symbol) or S.symmetric or S.shape[0] == 1
    if S.operation == "iterate":
        state, _, body, start, _ = S.operands
        assert isinstance(state, Symbol)
        steady = Symbol(state.name, state.latex, "", state.shape, symmetric=True)
        return is_symmetric(start) and is_symmetric(body.xreplace({state: steady}))
    matrices = [operand for operand in S.operands if operand.shape]
    if S.operation in _ALWAYS_SYMMETRIC or (S.operation == "dlyap" and is_symmetric(S.operands[1])):
        return True
    if S.operation in _KEEP_SYMMETRY and all(
        each.shape[0] == each.shape[1] and is_symmetric(each) for each in matrices
    ):
        return True

    def told(part: Term) -> Term:
        # The normal form takes these for unknown functions, so their symmetry is written out.
        opaque = any(is_call(part, name) for name in ("diag", "sqrtm", "mpow", "kron", "iterate"))
        square = len(part.shape) == 2 and part.shape[0] == part.shape[1]
        known = opaque and part != plain and square and is_symmetric(part)
        return (
            Symbol(f"symmetric part {parts.setdefault(part, len(parts))}", "S", "", part.shape, symmetric=True)
            if known
            else part
        )

    plain, parts = algebraic(S), dict[Term, int]()
    if any(is_call(plain, name) for name in ("mpow", "kron", "gradient")):
        return False
    difference = rewriter(told)(plain - plain.T)
    return tractable(difference) and vanishes(difference)


def _lowered(link: Link) -> Link:
    """Balls can never show that a matrix is symmetric, so each guard goes where algebra shows it."""
    left, right = map(_without_needless_guards, (link.left, link.right))
    if link.sign == "<<" and not is_symmetric(left - right):
        return replace(link, left=builtins.symmetric(left - right), right=Zero(*left.shape))
    return replace(link, left=left, right=right)


def _without_needless_guards(term: Term) -> Term:
    return rewriter(
        lambda part: part.operands[0] if is_call(part, "symmetric") and is_symmetric(part.operands[0]) else part
    )(term)


def prepared(statement: Statement) -> Statement:
    """The statement, ready to be evaluated."""
    assumptions = tuple(tuple(map(_lowered, line)) for line in statement.assumptions)
    names = {_without_needless_guards(term): name for term, name in statement.names.items()}
    return replace(statement, assumptions=assumptions, claim=tuple(map(_lowered, statement.claim)), names=names)


def relation(link: Link, *, width_allowed: bool = False) -> Relation:
    """With `width_allowed`, an equality that balls cannot settle may hold within a stated width."""
    if link.sign == "<<":
        return Relation(fn.lambda_max(link.left - link.right), "<=", Number(0), link.text)
    return Relation(link.left, link.sign, link.right, link.text, attained=width_allowed and link.sign == "==")


def conclusion(line: Line, *, width_allowed: bool = False) -> Conclusion:
    """That every link of a chain holds."""
    return AllOf(tuple(relation(link, width_allowed=width_allowed) for link in line))


def premises(statement: Statement) -> list[Link]:
    """All that makes a point admissible, in the order in which it is read."""
    return [
        *(link for variable in statement.variables for link in domain(variable)),
        *(link for line in statement.assumptions for link in line),
    ]


def provided(links: Iterable[Link], body: Conclusion) -> Conclusion:
    """The body, left out unless each link in turn is defined and true."""
    return Provided(AllOf(tuple(map(relation, links)), in_order=True), body)
