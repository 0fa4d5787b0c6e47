"""Faults of indices that show without any data, found by following the indices alone at a few sizes.

Only what is certainly evaluated is followed. An index is evidently out of range if it is so at all the sizes at which
it is reached, but perhaps the least; otherwise the formula is only undefined at some.
"""

import graphlib
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache

import sympy

from lemmalab.theory.core.budget import Budget, OutOfWork
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.generators import Clause, Key, is_generator, passes, unpacked, with_integers
from lemmalab.theory.core.integers import Leaves, exact_value, whole_value
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import is_call, is_lazy, subterms
from lemmalab.theory.language import limits
from lemmalab.theory.language.instances import Sizes, at_sizes, member_keys, size_leaves, size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.operations.indexing import family_symbol

_AXES = {"entry": (0,), "matrix_entry": (0, 1), "row": (0,), "column": (1,)}
_MOST_PARTS = 6_000  # followed at one choice of sizes
_ONWARD = 3  # values of a range without end
_LARGEST = 12  # how far above its lower end a size is tried


class IndexFault(ValueError):
    """`name` is that of a family, or of the operation that picks an entry. A fault of its clauses has no `indices`."""

    def __init__(self, message: str, name: str, indices: tuple[Term, ...] | None = None) -> None:
        super().__init__(message)
        self.name, self.indices = name, indices


def _label(family: Symbol, key: tuple[int | None, ...]) -> str:
    return f"{family.typed_name}[{', '.join(map(str, key))}]"


class _Follower:
    """`reached` has each indexing formula that was met, with its first fault if it has one."""

    def __init__(self, statement: Statement, sizes: Sizes) -> None:
        self.reached: dict[Term, IndexFault | None] = {}
        self._sizes, self._leaves, self._budget = sizes, size_leaves(sizes), Budget(_MOST_PARTS)
        self._at = " when " + ", ".join(f"{name} = {value}" for name, value in sizes.items()) if sizes else ""
        self._declared = {x.symbol: set(member_keys(x, sizes)) for x in statement.variables if x.members is not None}
        self._clauses: dict[Symbol, list[Clause]] = {}
        self._needs: dict[Hashable, set[Hashable]] = {None: set()}
        self._pending: list[tuple[Hashable, Term, Leaves]] = []
        self._has_index = cache(self._holds_index)
        with suppress(OutOfWork):
            for recursion in (part for part in subterms(*statement.sides) if is_call(part, "recursion")):
                self._learn(recursion)
            for link in statement.links:
                for bound in filter(lambda each: each is not None, passes(link.loops, self._leaves)):
                    self._budget.spend(1)
                    self._pending += [
                        (None, x, with_integers(bound or {}, self._leaves)) for x in (link.left, link.right)
                    ]
            while self._pending:
                self._follow(*self._pending.pop())
        try:
            graphlib.TopologicalSorter(self._needs).prepare()
        except graphlib.CycleError as cycle:
            family, key = cycle.args[1][0]
            raise IndexFault(f"{_label(family, key)} depends on itself{self._at}", family.typed_name) from None

    def _learn(self, recursion: Term) -> None:
        clauses, defined = list(map(Clause.of, recursion.body.operands)), Counter[Hashable]()
        self._clauses |= {x: [each for each in clauses if each.family == x] for x in recursion.variables}
        for clause in clauses:
            for bound in passes(clause.loops, self._leaves, _ONWARD):
                self._budget.spend(0.25)
                if bound is not None and None not in (key := clause.key(with_integers(bound, self._leaves))):
                    defined[clause.family, key] += 1
                    if defined[clause.family, key] > 1:
                        message = f"{_label(clause.family, key)} is defined twice{self._at}"
                        raise IndexFault(message, clause.family.typed_name)

    def _holds_index(self, term: Term) -> bool:
        return is_call(term, *_AXES, "member") or any(map(self._has_index, term.operands))

    def _follow(self, owner: Hashable, term: Term, leaves: Leaves) -> None:
        if not self._has_index(term):
            return
        self._budget.spend(1)
        parts = term.operands
        if is_generator(term):
            loops, element = unpacked(term)
            for bound in passes([loop for loop in loops if loop.kind != "for_in"], leaves, _ONWARD):
                self._budget.spend(0.25)
                if bound is not None:
                    self._pending.append((owner, element, with_integers(bound, leaves)))
            return
        if is_call(term, "when"):
            taken = exact_value(parts[0], leaves)
            parts = parts[:1] if taken is None else (parts[1] if taken else parts[2],)
        elif is_call(term, "and", "or", "any_of", "iterate"):
            parts = ()
        elif is_call(term, "member") or term.operation in _AXES:
            self._check(owner, term, leaves)
            parts = parts[1:] if is_call(term, "member") else parts
        self._pending += [(owner, part, leaves) for part in parts]

    def _check(self, owner: Hashable, term: Term, leaves: Leaves) -> None:
        array, *indices = term.operands
        key = tuple(value for index in indices if (value := whole_value(index, leaves)) is not None)
        if len(key) < len(indices):
            return
        if term.operation in _AXES:
            sizes = [array.shape[axis] for axis in _AXES[term.operation]]
            sizes = [
                size.xreplace({x: sympy.Integer(self._sizes[x.name]) for x in size.free_symbols}) for size in sizes
            ]
            outside = [(k, size) for k, size in zip(key, sizes, strict=True) if not 1 <= k <= size]
            name, fault = term.operation, ""
            if outside:
                k, size = outside[0]
                fault = f"the index {k} is outside 1..{size}{self._at}; entries are counted from 1"
        else:
            family = family_symbol(array)
            name = family.typed_name
            found = key in self._declared.get(family, ()) or self._need(owner, family, key)
            fault = "" if found else f"there is no member {_label(family, key)}{self._at}"
        self.reached[term] = self.reached.get(term) or (IndexFault(fault, name, tuple(indices)) if fault else None)

    def _need(self, owner: Hashable, family: Symbol, key: Key) -> bool:
        """Follows the clause that defines a member, if there is one."""
        if (family, key) not in self._needs:
            own = ((each, each.pass_for(key, self._leaves)) for each in self._clauses.get(family, ()))
            found = [(clause.value, with_integers(bound, self._leaves)) for clause, bound in own if bound is not None]
            if not found:
                return False
            self._needs[family, key] = set()
            self._pending.append(((family, key), *found[0]))
        self._needs[owner].add((family, key))
        return True


def _trial_sizes(statement: Statement) -> Iterator[Sizes]:
    """The least, the greatest and some between, as far as they meet the hypotheses in integers alone."""
    variables = size_variables(statement)
    for offsets in ([0], [1, 2, 3], [3, 2, 1], [_LARGEST]):
        sizes = {}
        for place, each in enumerate(variables):
            value = int(each.interval.low or 0) + offsets[place % len(offsets)]
            sizes[each.symbol.name] = value if each.interval.high is None else min(value, int(each.interval.high))
        assumed = [link for line in statement.assumptions for link in line if link.sign != "<<" and not link.loops]
        if all(exact_value(link.relation, size_leaves(sizes)) is not False for link in assumed):
            yield sizes


def _check_passes(statement: Statement, sizes: Sizes) -> None:
    """Refuses loops inside one another whose ranges multiply to too much even at these sizes."""
    leaves = size_leaves(sizes)

    @cache
    def count(term: Term) -> int:
        own = 1
        if isinstance(term, Bind) and term.kind == "for":
            low, high = (whole_value(end, leaves) for end in term.range)
            own = 1 if low is None or high is None else max(1, high - low + 1)
        repeated = (x for x in term.operands if own == 1 or not is_lazy(x) or term.variables[0] in free_symbols(x))
        if (total := own * max(map(count, repeated), default=1)) > limits.MOST_PASSES and own > 1:
            raise TooLarge(
                f"loops inside one another may take at most {limits.MOST_PASSES} passes, at the smallest sizes"
            )
        return 1 if is_call(term, "recursion") else total

    for side in statement.sides:
        count(side)
    at_sizes(statement, sizes)


def check_indices(statement: Statement) -> None:
    """Raises `IndexFault`, or `TooLarge` if even the smallest sizes are past a limit."""
    indexed = any(is_lazy(part) or is_call(part, *_AXES) for part in subterms(*statement.sides))
    if not (indexed or any(link.loops for link in statement.links) or any(x.index_count for x in statement.variables)):
        return
    _check_passes(statement, {each.symbol.name: int(each.interval.low or 0) for each in size_variables(statement)})
    outcomes: dict[Term, list[IndexFault | None]] = {}
    for sizes in {tuple(each.values()): each for each in _trial_sizes(statement)}.values():
        with suppress(TooLarge):
            for term, fault in _Follower(statement, sizes).reached.items():
                outcomes.setdefault(term, []).append(fault)
    for faults in outcomes.values():
        if all(beyond_least := faults[1:] or faults) and (fault := faults[0] or beyond_least[0]):
            raise fault
