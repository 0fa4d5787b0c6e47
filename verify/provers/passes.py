"""Reasoning about one pass of a loop: local variables, ranges of indices, and instances of what holds for all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.generators import Loop, bound_by, generator, unpacked
from lemmalab.theory.core.propositions import sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.deduction.indices import INDEX, POINT, affine, collected, is_local, own_latex
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import claimed, extreme_bound, one_pass, parts_under, put
from lemmalab.theory.deduction.relations import is_over
from lemmalab.verify.provers.prover import EVIDENT, Prover
from lemmalab.verify.provers.ranges import prove_conditions

# For each operation that takes indices, where they start among its operands.
INDEXED = {
    "member": 1,
    "entry": 1,
    "matrix_entry": 1,
    "row": 1,
    "column": 1,
    "power": 1,
    "mpow": 1,
    "for": 2,
    "iterate": 4,
}
_MOST_INSTANCES = 12  # of one fact


@lru_cache(20_000)
def _parts(term: Term) -> tuple[Term, ...]:
    inner = () if is_call(term, "family") else term.operands
    return tuple(dict.fromkeys((term, *(each for operand in inner for each in _parts(operand)))))


def parts_of(*terms: Term) -> list[Term]:
    """The parts of the formulas, without the clauses of their sequences."""
    return list(dict.fromkeys(part for term in terms for part in _parts(term)))


def is_closed(term: Term) -> bool:
    """Whether no variable of an enclosing loop is free in it."""
    return not any(each.name.startswith("#") and not is_local(each) for each in free_symbols(term))


def replaced(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """Replaces the outermost parts for which `change` gives a formula. The clauses of sequences are left alone."""
    new = change(term)
    if new is not None or is_call(term, "family"):
        return term if new is None else new
    return rebuilt(term, [replaced(each, change) for each in term.operands])


def local_like(variable: Symbol, *, whole: bool, taken: Iterable[Term]) -> Symbol:
    """A local variable that does not occur in the formulas."""
    used = [int(each.name.split()[1]) for term in taken for each in free_symbols(term) if is_local(each)]
    name = f"{INDEX if whole else POINT}{max(used, default=0) + 1}"
    return Symbol(name, own_latex(name), "", variable.shape, symmetric=variable.symmetric)


def any_pass(prover: Prover, loops: Term, *beside: Term) -> tuple[Prover, list[Loop], Term]:
    """Opens a generator at fresh local variables. Returns a prover that assumes they are in range, the loops with
    those variables, and the element there."""
    own, rest, taken = list[Loop](), loops, [loops, *beside, *sides_of(*prover.known)]
    for loop in unpacked(loops)[0]:
        if isinstance(rest, Bind):
            whole = loop.kind != "for_in" or loop.parts[0].kind == "integer"
            taken.append(local := local_like(rest.variables[0], whole=whole, taken=taken))
            own.append(Loop(loop.kind, local, rest.range))
            rest = put(rest.body, {rest.variables[0]: local})
        else:
            own.append(Loop("if", None, rest.operands[:1]))
            rest = rest.operands[1]
    conditions, _ = one_pass(generator(own, rest), bound_by(own), prover.sequent, assumed=True)
    return prover.assuming(*conditions), own, rest


def specialised(prover: Prover, fact: Inference, values: Sequence[Term]) -> Inference | None:
    """Instantiates a "for all" at these values of its loop variables."""
    with suppress(Rejected):
        conditions, relation = one_pass(parts_under("all", fact.conclusion)[0], values, prover.sequent)
        if (premises := prove_conditions(prover, conditions)) is not None:
            return prover.infer(Inference("specialisation", claimed(relation), (fact, *premises), tuple(values)))
    return None


def index_solved(pattern: Term, variable: Symbol, index: Term, others: Sequence[Symbol]) -> Term | None:
    """Solves pattern = index for the variable. The pattern must be c + variable or c - variable, with c free of the
    `others`."""
    slope = affine(pattern).get(variable, 0)
    rest = collected(pattern - slope * variable)
    fits = abs(slope) == 1 and free_symbols(rest).isdisjoint(others) and is_closed(rest)
    return collected(slope * (index - rest)) if fits else None


def indices_in(terms: Iterable[Term]) -> Iterator[tuple[object, Term]]:
    """Yields each index in the formulas, after a key for its place: the operation, what it indexes, and the axis."""
    for part in parts_of(*terms):
        if start := INDEXED.get(getattr(part, "operation", "")):
            owner = part.operands[0] if start == 1 and is_closed(part.operands[0]) else None
            yield from (((part.operation, owner, i), index) for i, index in enumerate(part.operands[start:]))


def matching_values(loops: Term, terms: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
    """Yields values of a generator's variables at which its element has the same indices as these formulas."""
    (own, element), options = unpacked(loops), []
    variables, ground = bound_by(own), [pair for pair in dict.fromkeys(indices_in(terms)) if is_closed(pair[1])]
    for loop, variable in ((each, each.variable) for each in own if each.variable is not None):
        patterns = [
            (key, index) for key, index in dict.fromkeys(indices_in([element])) if variable in free_symbols(index)
        ]
        found = [
            index_solved(x, variable, index, variables)
            for key, x in patterns
            for other, index in ground
            if key == other
        ]
        if not patterns:
            alike = (
                x for x in parts_of(*terms) if isinstance(x, Symbol) and x.shape == variable.shape and is_closed(x)
            )
            found += [each for each in alike if loop.kind == "for_in" or is_local(each, INDEX)]
        options.append([each for each in dict.fromkeys(found) if each is not None])
    return islice(product(*options), _MOST_INSTANCES)


def instances(prover: Prover, terms: Sequence[Term]) -> list[Inference]:
    """Instantiates the known "for all" at the indices in these formulas, and bounds each optimum by its elements."""
    found = []
    for fact in list(prover.known.values()):
        for loops in parts_under("all", fact.conclusion)[:1]:
            prover.budget.spend(100)
            for values in matching_values(loops, terms):
                if (key := ("instance", fact, values)) not in prover.notes:
                    prover.budget.spend(300)
                    prover.notes[key] = specialised(prover, fact, values)
                found.append(prover.notes[key])
    for entry in (each for each in parts_of(*terms) if is_call(each, "entry") and is_closed(each)):
        for bound in [x for x in prover.known if x.sign == "<=" and entry.operands[0] in (x.left, x.right)]:
            found += prover.apply("order-of-one-entry", EVIDENT, i=entry.operands[1], x=bound.left, y=bound.right)
    for optimum in (each for each in parts_of(*terms) if is_over(each, "min", "max") and is_closed(each)):
        if optimum.operation.endswith("_of") or optimum in prover.sequent.defined:
            found += [_element_bound(prover, optimum, values) for values in matching_values(optimum.operands[0], terms)]
    return list(filter(None, found))


def _element_bound(prover: Prover, optimum: Term, values: Sequence[Term]) -> Inference | None:
    with suppress(Rejected):
        conditions, element = one_pass(optimum.operands[0], values, prover.sequent)
        if (premises := prove_conditions(prover, conditions)) is not None:
            bound = extreme_bound(optimum, element, everywhere=False)
            return prover.infer(Inference("element bound", bound, tuple(premises), (optimum, *values), False))
    return None
