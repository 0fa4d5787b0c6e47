"""Inferences about real numbers: the algebra of roots, exponentials and logarithms; integers; and choices."""

from collections.abc import Collection
from dataclasses import replace

from lemmalab.theory.algebra import signs
from lemmalab.theory.algebra.scalars import Function, ScalarAlgebra
from lemmalab.theory.algebra.signs import ANY, NEGATIVE, OF_SLACK, POSITIVE, Signs
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Size, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.indices import INDEX, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Discharged, Setting
from lemmalab.theory.deduction.sequent import Sequent, wholeness
from lemmalab.theory.deduction.squares import EvidentSigns, slack

_ZERO, _ONE = Number(0), Number(1)


class SignedAlgebra(ScalarAlgebra):
    """The algebra of scalars, given the signs of some polynomials. With 0 < 1 - x, it splits log(a (1 - x))."""

    def __init__(self, budget: Budget, known: Collection[Proposition] = ()) -> None:
        super().__init__({}, budget)
        self._given = dict[Function, Signs]()
        for each in known:
            self.assume(each)

    def assume(self, fact: Proposition) -> None:
        """Takes note of a comparison of scalars, if its slack is a polynomial."""
        require(not fact.left.shape, "it takes an array for a scalar")
        value = self.of(slack(fact))
        if value.number is None and value.bottom == 1:
            monic, sign = _monic(value)
            self._given[monic] = known = signs.of_product([(OF_SLACK[fact.sign], 1), (sign, 1)])
            self.atoms[:] = [replace(x, signs=x.signs & known or known) if x.value == monic else x for x in self.atoms]

    def _compute(self, term: Term) -> Function:
        name = term.operation if isinstance(term, Call) and not term.shape else ""
        if name in ("sinh", "cosh", "tanh"):
            up = self.of(Call("exp", *term.operands))
            return (up * up + (1 if name == "cosh" else -1)) / (up * up + 1 if name == "tanh" else 2 * up)
        if name in ("sin", "cos", "atan") and self.of(*term.operands) == 0:
            return self.field.constant(int(name == "cos"))
        return super()._compute(term)

    def _termwise(self, polynomial: Function) -> Signs:
        own = super()._termwise(polynomial)
        if len(own) == 1 or not self._given:
            return own
        monic, sign = _monic(polynomial)
        return own & signs.of_product([(self._given.get(monic, ANY), 1), (sign, 1)]) or own


def _monic(polynomial: Function) -> tuple[Function, Signs]:
    leading = polynomial.parts[0].leading_coefficient()
    return polynomial / leading, POSITIVE if leading > 0 else NEGATIVE


class _ScalarSigns(EvidentSigns):
    def __init__(self, known: list[Proposition], algebra: SignedAlgebra) -> None:
        super().__init__(known)
        self._algebra = algebra

    def _by_form(self, term: Term, semidefinite: bool) -> Signs:
        own = super()._by_form(term, semidefinite)
        return own if term.shape or len(own) == 1 else own & self._algebra.evident(self._algebra.of(term)) or own


def follows_by_algebra(step: Inference, budget: Budget) -> bool:
    """As for `squares`, the slack equals the one term, whose sign is evident. The data is the number of premises, from
    the first on, that the algebra assumes."""
    (total,), algebra = step.terms, SignedAlgebra(budget, step.known[: step.data])
    if total.shape or step.conclusion.left.shape or algebra.of(Call("add", slack(step.conclusion), -total)) != 0:
        return False
    return _ScalarSigns(step.known, algebra).of(total) <= OF_SLACK[step.conclusion.sign]


def _algebra(step: Inference, setting: Setting) -> None:
    require(follows_by_algebra(step, setting.budget), "a scalar in it has no evident sign")


def is_whole(term: Term, known: Collection[Proposition]) -> bool:
    """Whether the scalar is an integer by its form, given that ceil(x) == x is known of some."""
    if term.shape or isinstance(term, Number):
        return not term.shape and term.value.denominator == 1
    if is_call(term, "add", "negate", "times", "abs", "min", "max"):
        return all(is_whole(part, known) for part in term.operands)
    if is_call(term, "power") and isinstance(exponent := term.operands[1], Number):
        return exponent.value >= 0 and all(is_whole(part, known) for part in term.operands)
    rounded = is_call(term, "floor", "ceil") or (isinstance(term, Size) and term.args[0].is_Symbol)
    return rounded or is_local(term, INDEX) or wholeness(term) in known


def _integers(step: Inference, setting: Setting) -> None:
    """ceil(a) == a for an integer a; or a + 1 <= b for integers, from the first premise a < b."""
    new, known = step.conclusion, step.known
    if new.sign == "==":
        require(new == wholeness(new.right) and is_whole(new.right, known), "it takes a number for an integer")
    else:
        a, b = known[0].left, known[0].right
        require(known[0].sign == "<" and new == Proposition(Call("add", a, 1), "<=", b), "it does not add one")
        require(is_whole(a, known) and is_whole(b, known), "it takes a number for an integer")


def _operand(step: Inference, setting: Setting) -> None:
    """A minimum is at most each of its operands, and a maximum at least each."""
    a, b = step.conclusion.left, step.conclusion.right
    bounds = (is_call(a, "min") and b in a.operands) or (is_call(b, "max") and a in b.operands)
    require(bounds and step.conclusion.sign == "<=", "it is no bound on a minimum or a maximum")


def branches(choice: Term) -> list[list[Proposition]]:
    """Cases of which one holds if the choice is defined. Each says first what the choice equals. There are none unless
    it is a minimum, a maximum, a positive part, a sign, or `a if c else b` with one comparison of scalars for c."""
    parts, cases = choice.operands, list[tuple[Term, list[Proposition]]]()
    if is_call(choice, "min"):
        cases = [(a, [Proposition(a, "<=", b) for b in parts if b != a]) for a in parts]
    elif is_call(choice, "max"):
        cases = [(a, [Proposition(b, "<=", a) for b in parts if b != a]) for a in parts]
    elif is_call(choice, "pos"):
        cases = [(parts[0], [Proposition(_ZERO, "<=", parts[0])]), (_ZERO, [Proposition(parts[0], "<", _ZERO)])]
    elif is_call(choice, "sign"):
        cases = [(_ONE, [Proposition(_ZERO, "<", parts[0])]), (Number(-1), [Proposition(parts[0], "<", _ZERO)])]
        cases.append((_ZERO, [Proposition(parts[0], "==", _ZERO)]))
    elif is_call(choice, "when") and is_call(parts[0], "<", "<=", ">", ">="):
        sign, (a, b) = parts[0].operation, parts[0].operands
        a, b = (b, a) if ">" in sign else (a, b)
        true = Proposition(a, "<=" if "=" in sign else "<", b)
        false = Proposition(b, "<" if "=" in sign else "<=", a)
        cases = [] if a.shape or b.shape else [(parts[1], [true]), (parts[2], [false])]
    return [[Proposition(choice, "==", value), *conditions] for value, conditions in cases]


def presupposed(choice: Term, sequent: Sequent) -> list[Term]:
    """The formulas that must be defined if a lazy choice is to be so. A step lists them after the choice."""
    is_new = is_call(choice, "when") and choice not in sequent.defined
    return [*choice.operands[0].operands, *choice.operands[1:]] if is_new else []


def _branches(step: Inference, setting: Setting) -> Discharged:
    """The first term is a choice. For each of its `branches` in turn, a premise may assume that."""
    choice, cases = step.terms[0], branches(step.terms[0])
    require(set(presupposed(choice, setting.sequent)) <= set(step.terms), "its branches need not be defined")
    require(cases and step.known[: len(cases)] == [step.conclusion] * len(cases), "its cases are not exhaustive")
    return cases


METHODS = {"algebra": _algebra, "integers": _integers, "operand": _operand, "branches": _branches}
