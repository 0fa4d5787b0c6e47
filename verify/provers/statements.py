"""Proofs of a statement, where one is in reach. Each link of its claim needs one."""

from dataclasses import replace
from itertools import product

from lemmalab.theory.algebra.scalars import is_arithmetic
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Call, Identity, Size, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, mentioned, rebuilt, subterms, unfold
from lemmalab.theory.language import limits
from lemmalab.theory.language.conditions import algebraic
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.proof import implicit
from lemmalab.theory.proof.builder import Proof
from lemmalab.verify.provers.boxes import boxes_needed

_MOST_WORK = 4 * SECOND


def prove(statement: Statement) -> list[Derivation] | None:
    """A derivation of each link, with its method as the title; None if some link was not proved."""
    found, budget = [], Budget(_MOST_WORK)
    for link in statement.claim:
        derivation = _identity(statement, link, Budget(_MOST_WORK * 0.7, budget)) if link.sign == "==" else None
        derivation = derivation or _scalar(statement, link, budget)
        if derivation is None:
            return None
        found.append(derivation)
    return found


def _finished(proof: Proof, method: str) -> Derivation | None:
    derivation = replace(proof.derivation(), title=method)
    return None if any(step.check == "rejected" for step in derivation.steps) else derivation


def _is_positive(variable: Variable) -> bool:
    low = variable.interval.low
    return not variable.symbol.shape and low is not None and (low > 0 or (low == 0 and variable.interval.low_open))


class _Names:
    """Puts the user's names into formulas, and a name for each solution of an equation, and defines them as it goes."""

    def __init__(self, statement: Statement, proof: Proof) -> None:
        letters = {letter for each in statement.variables for size in each.symbol.shape for letter in size.free_symbols}
        # An integer that serves as a size must be that size, so that trace(eye(n)) is n.
        self._sizes: dict[Symbol, Term] = {
            each.symbol: Size(limits.letter(each))
            for each in statement.variables
            if each.kind == "integer" and each.symbol.latex == each.symbol.name and limits.letter(each) in letters
        }
        self._proof, self._done = proof, dict[Term, Term]()
        self._given = {self.plain(term): name for term, name in statement.names.items()}

    def plain(self, term: Term) -> Term:
        return unfold(algebraic(term), self._sizes)

    def __call__(self, term: Term) -> Term:
        return self._named(self.plain(term))

    def _named(self, part: Term) -> Term:
        if part not in self._done:
            binds = is_call(part, "iterate") or is_call(part, "gradient")
            value = part if binds else rebuilt(part, list(map(self._named, children(part))))
            if children(part) and (part in self._given or is_call(part, "dlyap") or is_call(part, "dare")):
                number, name = len(self._proof.definitions) + 1, self._given.get(part)
                latex = latex_name(name) if name else rf"\mathcal{{X}}_{{{number}}}"
                symbol = Symbol(name or f"X({number})", latex, "", part.shape)
                self._proof.define(symbol, value)
                value = symbol
            self._done[part] = value
        return self._done[part]


def _paired(left: Term, right: Term) -> Term:
    """The sum of the products of their entries."""
    if len(left.shape) == 2:
        return fn.trace(left.T @ right)
    return left @ right if left.shape else left * right


def _goals(left: Term, right: Term) -> list[tuple[Term, Term, str]]:
    """Identities any one of which gives left = right, wherever both are defined; each with its reason."""
    goals = []
    for one, other in ((left, right), (right, left)):
        if is_call(one, "gradient"):
            direction, change, _ = children(one)
            return [(change, _paired(other, direction), "the change along any direction")]
        if isinstance(one, Call) and one.operation == "dlyap":
            goals.append((other, implicit.right_side(one, other), "the Lyapunov equation, which has one solution"))
        if is_call(one, "inverse"):
            goals.append((children(one)[0] @ other, Identity(one.shape[0]), "the product that defines the inverse"))
    return [(left, right, "multiplying out"), *goals]


def _identity(statement: Statement, link: Link, budget: Budget) -> Derivation | None:
    equations = [each for line in statement.assumptions for each in line if each.sign == "=="]
    sides = algebraic(link.left), algebraic(link.right)
    # Both sides are rational in a free scalar, so what holds where it is not zero holds there too. That fails if an
    # equation is assumed, or if a matrix need be symmetric for some values of the scalar only.
    free = not any(is_call(part, "symmetric") for part in subterms(link.left, link.right))
    scalars = [each.symbol for each in statement.variables if not each.symbol.shape]
    for assumed, (left, right, reason) in product([[], equations][: 1 + bool(equations)], _goals(*sides)):
        proof = Proof("", generic=scalars if free and not assumed else (), budget=Budget(_MOST_WORK / 3, budget))
        named = _Names(statement, proof)
        known = [proof.assume(named(each.left), "==", named(each.right)) for each in assumed]
        needs = implicit.conditions([named(side) for side in sides if not is_call(side, "gradient")], budget=budget)
        proof.prove(named(left), named(right), reason, *known, given=needs)
        if derivation := _finished(proof, "an identity in all dimensions, by a noncommutative normal form"):
            return derivation
    return None


def _scalar(statement: Statement, link: Link, budget: Budget) -> Derivation | None:
    if not all(is_arithmetic(part) or not (part.shape or children(part)) for part in subterms(link.left, link.right)):
        return None
    proof = Proof("", positive=[each.symbol for each in statement.variables if _is_positive(each)], budget=budget)
    proof.bound(link.left, link.sign, link.right, "the sign of the difference")
    if derivation := _finished(
        proof, f"a scalar {'identity' if link.sign == '==' else 'inequality'}, by the sign of the difference"
    ):
        return derivation
    used = [each for each in statement.variables if each.symbol in mentioned(link.left) | mentioned(link.right)]
    count = boxes_needed(link, used, [each for line in statement.assumptions for each in line], budget)
    if count is None:
        return None
    proof = Proof("")
    proof.say(
        "The box of the variables was divided into @. On each, either a hypothesis fails throughout, or ball "
        f"arithmetic shows that @ is {'below' if link.sign == '<' else 'at most'} @, directly or from derivatives.",
        f"{count} part{'s' * (count > 1)}",
        link.left,
        link.right,
    )
    return _finished(proof, "a scalar inequality on a box, by subdivision in ball arithmetic")
