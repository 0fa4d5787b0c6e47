"""What formulas need in order to be defined, less what the hypotheses already give."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, reduce
from operator import matmul

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.algebra.scalars import ScalarAlgebra
from lemmalab.theory.algebra.signs import ANY, NONNEGATIVE, NONZERO, POSITIVE, ZERO, Signs
from lemmalab.theory.checkers.orders import presumed
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.derivation import SideCondition, Step, in_words
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Compound, Identity, Number, Over, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms, unfold


def _is_zero(term: Term) -> bool:
    return isinstance(term, Zero) or term == Number(0)


def _untransposed(matrix: Term) -> Term:
    return _untransposed(matrix.operands[0]) if is_call(matrix, "transpose") else matrix


def _factors(product: Term) -> list[Term]:
    return [each for part in product.operands for each in _factors(part)] if is_call(product, "matmul") else [product]


class Hypotheses:
    """Propositions that are known, and the `signs` of some scalars. It draws only the plainest consequences."""

    def __init__(self, known: Sequence[Proposition] = (), signs: Mapping[Term, Signs] | None = None) -> None:
        self._known = [Proposition(algebraic(each.left), each.sign, algebraic(each.right)) for each in known]
        self._algebra = ScalarAlgebra(signs or {}, Budget(SECOND / 4), expand=False)
        self._definiteness = cache(self._matrix_signs)

    def give(self, needed: Proposition) -> bool:
        """True only if the proposition follows."""
        left, right = algebraic(needed.left), algebraic(needed.right)
        if Proposition(left, needed.sign, right) in self._known:
            return True
        if is_call(left, "spectral_radius") and needed.sign == "<" and right == Number(1):
            return self._is_stable(left.operands[0])
        if is_call(left, "spectral_abscissa") and needed.sign == "<" and _is_zero(right):
            return self._is_stable(left.operands[0], "spectral_abscissa", 0)
        if is_call(left, "abs") and isinstance(number := left.operands[0], Number) and isinstance(right, Number):
            return needed.sign == "<=" and abs(number.value) <= right.value
        if not _is_zero(left) or needed.sign not in ("<", "<=", "<<"):
            return False
        if needed.sign == "<<":
            return self._definiteness(right) <= NONNEGATIVE
        if is_call(right, "stabilizable"):
            A, B = right.operands
            return self._is_stable(A) or self._is_invertible(B) or Proposition(Number(0), "<", right) in self._known
        return self._signs(right) <= (POSITIVE if needed.sign == "<" else NONNEGATIVE)

    def _signs(self, value: Term) -> Signs:
        """Of a scalar, or of each entry of a vector."""
        operation, inner = getattr(value, "operation", ""), next(iter(value.operands), value)
        found = ANY
        if operation in ("abs", "entrywise_abs"):
            found = POSITIVE if self._signs(inner) <= NONZERO else NONNEGATIVE
        elif operation == "det":
            found = POSITIVE if self._definiteness(inner) == POSITIVE else ANY
            found &= NONZERO if self._is_invertible(inner) else ANY
        elif operation in ("lambda_min", "lambda_max", "trace"):
            found = self._definiteness(inner)
        with suppress(OutOfWork, ZeroDivisionError):
            for each in self._known:
                sign = POSITIVE if each.sign == "<" else NONNEGATIVE if each.sign == "<=" else ANY
                if _is_zero(each.left) and each.right == value:
                    found &= sign
                elif not (value.shape or each.left.shape or sign == ANY):
                    # value = (right - left) + rest
                    rest = self._algebra.signs(self._algebra.of(value - (each.right - each.left)))
                    found &= POSITIVE if rest == POSITIVE else sign if rest <= NONNEGATIVE else ANY
            found &= ANY if value.shape else self._algebra.signs(self._algebra.of(value))
        return found

    def _is_stable(self, matrix: Term, measure: str = "spectral_radius", boundary: int = 1) -> bool:
        return any(
            is_call(each.left, measure)
            and _untransposed(each.left.operands[0]) == _untransposed(matrix)
            and each.sign in ("<", "<=")
            and self._signs(boundary - each.right) <= (NONNEGATIVE if each.sign == "<" else POSITIVE)
            for each in self._known
        )

    def _is_invertible(self, matrix: Term) -> bool:
        matrix, (rows, columns) = _untransposed(matrix), matrix.shape
        if rows != columns:
            return False
        return (
            is_call(matrix, "inverse")
            or self._definiteness(matrix) == POSITIVE
            or Proposition(Number(0), "<", Call("abs", Call("det", matrix))) in self._known
            or (is_call(matrix, "matmul") and all(map(self._is_invertible, matrix.operands)))
        )

    def _matrix_signs(self, matrix: Term) -> Signs:
        """POSITIVE for a matrix that is symmetric and definite, NONNEGATIVE if it is semidefinite, and else ANY."""
        operation, parts = getattr(matrix, "operation", ""), matrix.operands
        if isinstance(matrix, Identity | Zero):
            return POSITIVE if isinstance(matrix, Identity) else ZERO
        if isinstance(matrix, Symbol):
            least = Call("lambda_min", matrix) if matrix.symmetric else None
            signs = [each.sign for each in self._known if _is_zero(each.left) and each.right == least]
            return POSITIVE if "<" in signs else NONNEGATIVE if "<=" in signs else ANY
        if operation in ("transpose", "inverse", "sqrtm"):
            return self._definiteness(parts[0])
        if operation in ("add", "times"):
            each = [self._definiteness(part) if part.shape else self._signs(part) for part in parts]
            strict = (any if operation == "add" else all)(signs == POSITIVE for signs in each)
            return ANY if not all(signs <= NONNEGATIVE for signs in each) else POSITIVE if strict else NONNEGATIVE
        if operation in ("dlyap", "dare"):  # with semidefinite weights, the solution is at least the constant term
            weights = [self._definiteness(each) for each in (parts[1:] if operation == "dlyap" else parts[2:])]
            return weights[0] | POSITIVE if all(signs <= NONNEGATIVE for signs in weights) else ANY
        if operation == "matmul":  # B' S B
            first, *middle, last = _factors(matrix)
            if first == last.T or last == first.T:
                inside = self._definiteness(reduce(matmul, middle)) if middle else POSITIVE
                return NONNEGATIVE if inside <= NONNEGATIVE else ANY
        return NONNEGATIVE if operation == "outer" and parts[0] == parts[1] else ANY

    def _is_count(self, term: Term, counts: Collection[Term]) -> bool:
        """Whether it is a whole number that is not negative, as the `counts` are. Such a power of anything exists."""
        if is_call(term, "add", "times"):
            return all(self._is_count(each, counts) for each in term.operands)
        if isinstance(term, Number):
            return term.value >= 0 and term.value.denominator == 1
        is_whole = Proposition(Call("ceil", term), "==", term) in self._known
        return term in counts or (is_whole and self._signs(term) <= NONNEGATIVE)

    def side_conditions(self, terms: Sequence[Term], positive: Collection[Term] = ()) -> Iterator[SideCondition]:
        """What the formulas need that does not follow, and which of their parts are taken to be `positive`."""
        loops = [x for x in subterms(*terms) if is_call(x, "for", "for_onward")]
        counts = {x.variables[0] for x in loops if isinstance(x.range[0], Number) and x.range[0].value >= 0}
        counts -= {x.variables[0] for x in loops if not isinstance(x.range[0], Number) or x.range[0].value < 0}
        for part in subterms(*terms):
            if is_call(part, "power") and part not in positive and self._is_count(part.operands[1], counts):
                continue
            if part in positive:
                yield in_words(Proposition(Number(0), "<", part))
            if not isinstance(part, Compound) or isinstance(part, Over):
                continue
            needed = (*part.record.domain(*part.operands), *part.record.generic(*part.operands))
            missing = [each for each in needed if not self.give(each)]
            if missing and is_call(part, "dare", "care"):
                yield SideCondition("@ exists", (part,))
            else:
                yield from map(in_words, missing)


def step_conditions(step: Step, steps: Sequence[Step], positive: Sequence[Term]) -> list[SideCondition]:
    """What a step takes for granted. A machine's check also relies on the steps that it uses being defined."""
    terms, own = sides_of(step.statement, *(steps[number - 1].statement for number in step.premises)), []
    match step.justification:
        case form.Unchecked():
            terms = []
        case form.Definition(formula):
            terms.append(formula)
        case form.Solution():
            own = [SideCondition("@ = @ has a solution", (step.statement.left, step.statement.right))]
        case form.Identification() if is_call(step.statement.right, "dare"):
            own = [SideCondition("@ is the stabilising solution", (step.statement.left,))]
        case form.Growth(formulas, small):
            earlier = (each.statement for each in steps[: step.number - 1])
            definitions = {x.left: x.right for x in earlier if x.sign == ":=" and isinstance(x.left, Symbol)}
            whole = unfold(step.statement.left, {**definitions, **formulas}) * step.statement.right
            own = [in_words(Proposition(Number(0), "<", each)) for each in presumed(whole, small)]
        case form.Square(root, weight):
            terms += [root, weight]
            own = [in_words(Proposition(Zero(*weight.shape), "<<", weight))]
    hypotheses = Hypotheses((), dict.fromkeys(positive, POSITIVE))
    needed = hypotheses.side_conditions(terms, positive)
    defined = (each.statement for each in steps[: step.number - 1] if each.statement.sign == ":=")
    names = {each.right: each.left for each in defined if each.right.operands}
    return list(dict.fromkeys(_by_name(each, names) for each in (*needed, *own, *step.given)))


def _by_name(condition: SideCondition, names: Mapping[Term, Term]) -> SideCondition:
    """A condition on one formula that has a name is said of the name, so that it is not listed twice."""
    if len(condition.parts) == 1 and isinstance(subject := condition.parts[0], Term) and subject in names:
        return replace(condition, parts=(names[subject],))
    return condition
