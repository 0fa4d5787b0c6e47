"""A user's statement: the goals that would give each link of its claim, and the theorem once each has a proof."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lemmalab.theory.algebra import implicit
from lemmalab.theory.algebra.scalars import is_arithmetic
from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.side_conditions import Hypotheses
from lemmalab.theory.checkers.signs import comparison
from lemmalab.theory.checkers.theorem import CHECKER, Goal, Theorem, checking, picked
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import SideCondition
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Identity, Size, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, mentioned, subterms, unfold
from lemmalab.theory.deduction.gradients import along_direction
from lemmalab.theory.language import conditions, limits
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.verify.kernel.proofs.boxes import OnBox


@dataclass(frozen=True)
class Route:
    """A goal that gives a link wherever both its sides are defined. It shows `shown`, from the `equations`."""

    goal: Goal
    method: str
    reason: str
    shown: Proposition
    equations: Sequence[Proposition] = ()


def for_algebra(statement: Statement, term: Term) -> Term:
    """The formula with no guards. An integer that serves as a size is that size, so that trace(eye(n)) is n."""
    letters = {letter for each in statement.variables for size in each.symbol.shape for letter in size.free_symbols}
    sizes: dict[Symbol, Term] = {
        each.symbol: Size(limits.letter(each))
        for each in statement.variables
        if each.kind == "integer" and each.symbol.latex == each.symbol.name and limits.letter(each) in letters
    }
    return unfold(implicit.algebraic(term), sizes)


def _equivalent(left: Term, right: Term) -> list[tuple[Term, Term, str]]:
    """Identities any one of which gives left = right; each with its reason."""
    found = [(left, right, "multiplying out")]
    for one, other in ((left, right), (right, left)):
        if is_call(one, "gradient"):
            return [(*along_direction(one, other), "the change along any direction")]
        if is_call(one, "dlyap"):
            found.append((other, implicit.right_side(one, other), "the Lyapunov equation, which has one solution"))
        if is_call(one, "inverse"):
            found.append((children(one)[0] @ other, Identity(one.shape[0]), "the product that defines the inverse"))
    return found


def _identities(statement: Statement, link: Link) -> Iterator[Route]:
    def plain(each: Link) -> Proposition:
        return Proposition(for_algebra(statement, each.left), "==", for_algebra(statement, each.right))

    equations = [plain(each) for line in statement.assumptions for each in line if each.sign == "=="]
    scalars = [each for each in statement.variables if not each.symbol.shape]
    # Both sides are rational in a free scalar, so what holds where it is positive holds everywhere. That fails if an
    # equation is assumed, or if a matrix need be symmetric for some values of the scalar only.
    free = not any(is_call(part, "symmetric") for part in subterms(link.left, link.right))
    for assumed in ([], equations) if equations else ([],):
        positive = [each.symbol for each in scalars if free and not assumed]
        for left, right, reason in _equivalent(plain(link).left, plain(link).right):
            goal = Vanishes(left - right, [each.left - each.right for each in assumed], positive)
            method = "an identity in all dimensions, by a noncommutative normal form"
            yield Route(goal, method, reason, Proposition(left, "==", right), assumed)


def _logarithm(product: Term, bases: list[Term]) -> Term:
    """The logarithm as a sum, if all that is added to `bases` is positive."""
    parts = children(product)
    match getattr(product, "operation", ""):
        case "times":
            return Call("add", *(_logarithm(factor, bases) for factor in parts))
        case "divide":
            return _logarithm(parts[0], bases) - _logarithm(parts[1], bases)
        case "power":
            return parts[1] * _logarithm(parts[0], bases)
        case "sqrt":
            return _logarithm(parts[0], bases) / 2
        case "exp":
            return parts[0]
    bases.append(product)
    return fn.log(product)


def _on_boxes(statement: Statement, link: Link) -> Iterator[Route]:
    used = [each for each in statement.variables if each.symbol in mentioned(link.left - link.right)]
    box: Any = {each.symbol: (each.interval.low, each.interval.high) for each in used}
    if link.sign not in ("<", "<=") or any(None in ends for ends in box.values()):
        return
    if not mentioned(link.left - link.right) <= box.keys():  # a quantity of a case has no interval
        return
    assumed = [each for line in statement.assumptions for each in line]
    assumed = [each for each in assumed if not each.left.shape and mentioned(each.left - each.right) <= box.keys()]
    # The difference of logarithms says the same only where every factor is positive, also one that cancels in it.
    bases: list[Term] = []
    logarithms, strict = _logarithm(link.right, bases) - _logarithm(link.left, bases), link.sign == "<"
    forms = [
        [(link.right - link.left, strict)],
        [*((base, True) for base in dict.fromkeys(bases)), (logarithms, strict)],
    ]
    if any(is_call(part, "power") and mentioned(children(part)[1]) for part in subterms(link.left, link.right)):
        forms.reverse()
    for signs in forms:
        goal = OnBox(signs, box, frozenset(each.symbol for each in used if each.kind == "integer"), assumed)
        yield Route(goal, "a scalar inequality on a box, by subdivision in ball arithmetic", "subdivision", link)


def routes(statement: Statement, link: Link) -> list[Route]:
    """All the ways in which a link may be proved, the quickest first. A proof names one by its position."""
    if not conditions.is_plain(link):
        return []
    statement = conditions.plain_part(statement)
    found = list(_identities(statement, link)) if link.sign == "==" else []
    if all(is_arithmetic(part) or not (part.shape or children(part)) for part in subterms(link.left, link.right)):
        method = f"a scalar {'identity' if link.sign == '==' else 'inequality'}, by the sign of the difference"
        goals = comparison(link, conditions.signs(statement))
        found += [Route(goal, method, "the sign of the difference", link) for goal in goals]
        found += _on_boxes(statement, link)
    return found


def side_conditions(statement: Statement, link: Link) -> list[SideCondition]:
    """What the link needs in order to be defined, and the hypotheses are not seen to give."""
    hypotheses = Hypotheses(conditions.premises(conditions.plain_part(statement)), conditions.signs(statement))
    return list(dict.fromkeys(hypotheses.side_conditions([link.left, link.right])))


def check_statement(statement: Statement, proof: Any) -> Theorem:
    """The theorem that the claim holds. The proof has, for each link, the position of a route and its goal's proof."""
    methods, needed = [], list[SideCondition]()
    with checking() as budget:
        for link, (position, own) in zip(statement.claim, proof, strict=True):
            route = picked(routes(statement, link), position)
            route.goal.check(own, budget)
            methods.append(route.method)
            needed += [] if isinstance(route.goal, OnBox) else side_conditions(statement, link)
    return Theorem("; ".join(dict.fromkeys(methods)), tuple(dict.fromkeys(each.text for each in needed)), CHECKER)
