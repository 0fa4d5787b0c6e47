"""A formula as sums and products of the states and controls, or the part of it that is no polynomial in them."""

from collections.abc import Collection, Mapping
from functools import cache, reduce
from operator import mul

from lemmalab.theory.algebra.indexed_sums import from_entries, unit
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.generators import Clause, Loop, bound_by, generator, unpacked
from lemmalab.theory.core.integers import whole_value
from lemmalab.theory.core.scope import free_symbols, fresh, substitute
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned
from lemmalab.theory.language.builtins import spread
from lemmalab.theory.language.definitions import DefinedFamily
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.tokens import Node

_PRODUCTS = ("times", "matmul", "dot", "outer")
_LINEAR = ("add", "negate", "transpose")
_SPELLED = {
    **{"inverse": "inv", "entrywise_abs": "abs", "kronecker": "kron", "nabla": "grad"},
    **dict.fromkeys(("norm", "frobenius", "norm_one", "norm_p"), "norm"),
}


class _Unplaced(ValueError):
    """A fault in a formula that was not written as it stands. The nearest written one around it gets the mark."""


def _body(use: Term) -> Term:
    """The body of a definition, at the arguments of this use."""
    return substitute(use.body, dict(zip(use.variables, use.range, strict=True)))


def _entries(vector: Term, *others: Term) -> tuple[Loop, Symbol]:
    k = fresh(Symbol("k", "k", ""), frozenset().union(*map(mentioned, (vector, *others))))
    return Loop("for", k, (Number(1), Size(vector.shape[0]))), k


def _inclusion(blocks: tuple[Term, ...], place: int) -> Term:
    """The matrix that puts one of the blocks in its place in their stack."""
    size = blocks[place].shape[0]
    return fn.above(*(Identity(size) if k == place else Zero(x.shape[0], size) for k, x in enumerate(blocks)))


def _column(vector: Term) -> Term:
    """The vector as a matrix."""
    return fn.outer(vector, Call("ones", Zero(1)))


def _placed(listed: Term, count: Term) -> Term | None:
    """A generated list or stack as a sum, if it has one loop."""
    loops, element = unpacked(listed)
    if len(loops) != 1:
        return None
    (index,), low = bound_by(loops), loops[0].parts[0]
    own = unit(count.shape[0], index if low == Number(1) else index - low + 1)
    if not element.shape:
        return Call("sum_of", generator(loops, element * own))
    return Call("sum_of", generator(loops, Call("kron", _column(own), Identity(element.shape[0])) @ element))


class Polynomials:
    """`unknowns` are the symbols of the states, the controls and their means."""

    def __init__(self, elaborator: Elaborator, unknowns: Collection[Symbol]) -> None:
        self._elaborator, self._unknowns = elaborator, unknowns
        self.varies = cache(self._varies)

    def _varies(self, term: Term) -> bool:
        """Whether the value depends on an unknown."""
        return not free_symbols(self._elaborator.sequences.closed(term)).isdisjoint(self._unknowns)

    def read(self, term: Term, highest: int, rule: str) -> Term:
        """An equal formula, in which the unknowns stand only in sums, products and cases.

        Raises `LanguageError` at the smallest part that is no polynomial of at most this degree, and cites the `rule`.
        """
        places: Mapping[Term, Node] = self._elaborator.nodes

        @cache
        def visit(part: Term) -> tuple[Term, int]:
            if not self.varies(part):
                return part, 0
            if (part.operands[0] if is_call(part, "member") else part) in self._unknowns:
                if any(map(self.varies, part.operands[1:])):
                    places[part].fail("an index cannot depend on a state or a control")
                return part, 1
            try:
                result, degree = rewritten(part)
                if degree > highest:
                    raise _Unplaced(f"this has degree {degree} in the states and controls, but {rule}")
            except _Unplaced as fault:
                if part in places:
                    places[part].fail(str(fault))
                raise
            return result, degree

        def rewritten(part: Term) -> tuple[Term, int]:
            if (other := self._in_products(part, highest, rule)) is not None:
                return visit(other)
            name, operands = part.operation, list(part.operands)
            if name == "sum_of":
                loops, element = unpacked(operands[0])
                fixed, moving = [end for loop in loops for end in loop.parts], [element]
            elif name in ("when", "divide"):
                fixed, moving = ([operands[0]], operands[1:]) if name == "when" else ([operands[1]], operands[:1])
            else:
                fixed, moving = ([], operands) if name in (*_PRODUCTS, *_LINEAR) else (operands, [])
            if any(map(self.varies, fixed)):
                function = _SPELLED.get(name, part.record.function.name if part.record.function else name)
                words = {"when": "a condition", "sum_of": "a condition", "divide": "a divisor", "power": "a power"}
                hint = "; norm(e)^2 is fine" if name == "norm" else ""
                inside = words.get(name.removeprefix("entrywise_"), function.removesuffix("_of"))
                raise _Unplaced(f"a state or a control stands inside {inside}, but {rule}{hint}")
            results, degrees = zip(*map(visit, moving), strict=True)
            if name == "sum_of":
                return Call(name, generator(loops, results[0])), degrees[0]
            parts = (*fixed, *results) if name == "when" else (*results, *fixed)
            return Call(name, *parts), sum(degrees) if name in _PRODUCTS else max(degrees)

        return visit(term)[0]

    def _member(self, family: Symbol, indices: tuple[Term, ...]) -> Term:
        """The value of a member of a family under `let`."""
        declared = self._elaborator.declared[family.name]
        assert isinstance(declared, DefinedFamily)
        clauses = [Clause.of(each) for each in declared.read.values()]
        key = tuple(whole_value(self._elaborator.unfolded(each), lambda _: None) for each in indices)
        for clause in (each for each in clauses if family not in free_symbols(each.value)):
            if not clauses[1:] and list(clause.indices) == bound_by(clause.loops):
                return substitute(clause.value, dict(zip(bound_by(clause.loops), indices, strict=True)))
            if not clause.loops and None not in key and clause.key(lambda _: None) == key:
                return clause.value
        raise _Unplaced(f"{family.name} depends on a state or a control, so define all its members in one line")

    def _in_products(self, term: Term, highest: int, rule: str) -> Term | None:
        """The formula with its outermost operation written in sums and products, if there is such a way."""
        if isinstance(term, Defined):
            return _body(term)
        varies = self.varies
        match term.operation, *term.operands:
            case "member", Symbol() as family, *indices if not any(map(varies, indices)):
                return self._member(family, tuple(indices))
            case (("power" | "entrywise_power") as name, base, exponent) if not varies(exponent):
                power = constant(self._elaborator.unfolded(exponent))
                while isinstance(base, Defined):
                    base = _body(base)
                root = getattr(base, "operation", "")
                if power == 2 and root in ("norm", "abs", "entrywise_abs") and not base.operands[0].shape[1:]:
                    return base.operands[0] @ base.operands[0] if root == "norm" else Call(name, base.operands[0], 2)
                if power is None or power.denominator != 1 or power < 1:
                    return None
                if power > highest:
                    raise _Unplaced(f"this has degree {power} or more in the states and controls, but {rule}")
                return reduce(
                    mul if name == "power" else lambda a, b: Call("entrywise_times", a, b), [base] * int(power)
                )
            case "entrywise_times", left, right if not (varies(left) and varies(right)):
                return Call("diag", right) @ left if varies(left) else Call("diag", left) @ right
            case "entrywise_times", left, right:
                loop, k = _entries(left, right)
                product = Call("entry", left, k) * Call("entry", right, k)
                return Call("sum_of", generator([loop], product * unit(left.shape[0], k)))
            case "entrywise_divide", top, bottom if not varies(bottom):
                return Call("diag", Call("entrywise_divide", spread(Number(1), bottom), bottom)) @ top
            case "kronecker", left, right if not term.shape[1:] and varies(left) != varies(right):
                factors = (Identity(x.shape[0]) if varies(x) else _column(x) for x in (left, right))
                return Call("kron", *factors) @ (left if varies(left) else right)
            case "sum", vector:
                return spread(Number(1), vector) @ vector
            case "dot", left, right if varies(left) != varies(right):
                weights, vector = (right, left) if varies(left) else (left, right)
                if is_call(vector, "entrywise_power"):
                    vector = self._in_products(vector, highest, rule) or vector
                if is_call(vector, "entrywise_times"):
                    first, second = vector.operands
                    return first @ (second if is_call(weights, "ones") else Call("diag", weights) @ second)
            case "entry", vector, k if not varies(k):
                return unit(vector.shape[0], k) @ vector
            case "matrix_entry", matrix, row, column if not (varies(row) or varies(column)):
                return unit(matrix.shape[0], row) @ (matrix @ unit(matrix.shape[1], column))
            case "trace", matrix:
                loop, k = _entries(matrix)
                return Call("sum_of", generator([loop], Call("matrix_entry", matrix, k, k)))
            case "diag", vector:
                loop, k = _entries(vector)
                own = unit(vector.shape[0], k)
                return Call("sum_of", generator([loop], Call("entry", vector, k) * fn.outer(own, own)))
            case (("vector" | "rows"), *_):
                return from_entries(term)
            case "above", *blocks:
                return Call("add", *(_inclusion(term.operands, k) @ each for k, each in enumerate(blocks)))
            case "list_of", listed, count if not listed.shape:
                return _placed(listed, count)
            case "generated_stack", listed, count:
                return _placed(listed, count)
        return None
