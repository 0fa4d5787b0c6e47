"""A statement as the conditions that the kernel decides, and as formulas that the checker of identities can read."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce

from lemmalab.theory.algebra.signs import Signs
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.conclusions import AllOf, Conclusion, Provided, Relation
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.language import builtins
from lemmalab.theory.language.statement import Line, Link, Statement, domain
from lemmalab.theory.proof.identities import vanishes

_MOST_WORK = 2 * SECOND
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


class _Symmetry:
    """Shows matrices to be symmetric, with one budget for a whole statement."""

    def __init__(self) -> None:
        self._budget, self.holds = Budget(_MOST_WORK), cache(self._holds)
        self.without_needless_guards = rewriter(
            lambda part: part.operands[0] if is_call(part, "symmetric") and self.holds(part.operands[0]) else part
        )

    def _holds(self, S: Term) -> bool:
        """True only if the square matrix is symmetric wherever it is defined."""
        if not isinstance(S, Call):
            return not isinstance(S, Symbol) or S.symmetric or S.shape[0] == 1
        if S.operation == "iterate":
            state, _, body, start, _ = S.operands
            assert isinstance(state, Symbol)
            steady = Symbol(state.name, state.latex, "", state.shape, symmetric=True)
            return self.holds(start) and self.holds(body.xreplace({state: steady}))
        matrices = [operand for operand in S.operands if operand.shape]
        if S.operation in _ALWAYS_SYMMETRIC or (S.operation == "dlyap" and self.holds(S.operands[1])):
            return True
        if S.operation in _KEEP_SYMMETRY and all(
            each.shape[0] == each.shape[1] and self.holds(each) for each in matrices
        ):
            return True
        return self._budget.left > SECOND / 100 and self._by_algebra(algebraic(S))

    def _by_algebra(self, S: Term) -> bool:
        def told(part: Term) -> Term:
            # The normal form takes these for unknown functions, so their symmetry is written out.
            opaque = any(is_call(part, name) for name in ("diag", "sqrtm", "mpow", "kron", "iterate"))
            if opaque and part != S and len(part.shape) == 2 and part.shape[0] == part.shape[1] and self.holds(part):
                return Symbol(
                    f"symmetric part {parts.setdefault(part, len(parts))}", "S", "", part.shape, symmetric=True
                )
            return part

        parts = dict[Term, int]()
        if any(is_call(S, name) for name in ("mpow", "kron", "gradient")):
            return False
        return vanishes(rewriter(told)(S - S.T), budget=Budget(_MOST_WORK / 2, self._budget))

    def lowered(self, link: Link) -> Link:
        """Balls can never show that a matrix is symmetric, so each guard goes where algebra shows it."""
        left, right = map(self.without_needless_guards, (link.left, link.right))
        if link.sign == "<<" and not self.holds(left - right):
            if isinstance(left, Zero):
                return replace(link, right=builtins.symmetric(right))
            difference = left if isinstance(right, Zero) else left - right
            return replace(link, left=builtins.symmetric(difference), right=Zero(*left.shape))
        return replace(link, left=left, right=right)


def prepared(statement: Statement) -> Statement:
    """The statement, ready to be evaluated."""
    symmetry = _Symmetry()
    assumptions = tuple(tuple(map(symmetry.lowered, line)) for line in statement.assumptions)
    claim = tuple(map(symmetry.lowered, statement.claim))
    names = {symmetry.without_needless_guards(term): name for term, name in statement.names.items()}
    return replace(statement, assumptions=assumptions, claim=claim, names=names)


def signs(statement: Statement) -> dict[Term, Signs]:
    """The signs that the intervals of the scalar variables allow."""
    return {each.symbol: each.interval.signs for each in statement.variables if not each.symbol.shape}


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
