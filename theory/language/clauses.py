"""Reading the definitions, which may refer to one another in any order."""

from collections.abc import Mapping, Sequence

from lemmalab.theory.core.generators import bound_by, generator
from lemmalab.theory.core.integers import is_fixed
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import Shape, describe, same
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.definitions import DefinedFamily, Definition, Scope
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.loops import fixed_by_sizes, index, read_loops
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.sequences import NotReadYet
from lemmalab.theory.language.variables import Variable


class ShapeUnknown(NotReadYet):
    """No clause of this family can be read without the shape of its members."""


def declare_definition(elaborator: Elaborator, definition: Definition) -> None:
    """Adds the name, or one more clause of its family."""
    name, earlier = definition.name, elaborator.declared.get(definition.name.text)
    if definition.indices and isinstance(earlier, Variable):
        name.fail(
            f"{name.text} is under vars; declare {name.text}0 there instead, and define {name.text}[0] = {name.text}0"
        )
    if not definition.indices or not isinstance(earlier, DefinedFamily):
        elaborator.declare(name, DefinedFamily([definition]) if definition.indices else definition)
    elif len(definition.indices) == len(earlier.clauses[0].indices):
        earlier.clauses.append(definition)
    else:
        name.fail(f"the clauses of {name.text} must all have the same number of indices")


def _is_affine(term: Term, variable: Symbol) -> bool:
    moving = [each for each in term.operands if variable in free_symbols(each)]
    if len(moving) == 1 and is_call(term, "times"):
        return all(
            isinstance(each, Number) and each.value for each in term.operands if each not in moving
        ) and _is_affine(moving[0], variable)
    linear = len(moving) == 1 and is_call(term, "add", "negate")
    return term == variable or (linear and _is_affine(moving[0], variable))


def _read_clause(elaborator: Elaborator, family: DefinedFamily, clause: Definition) -> Term:
    name = clause.name
    loops, scope = read_loops(elaborator, clause.loops, Scope(clause.position, clause.written_out))
    if not fixed_by_sizes(elaborator, loops, declaring=True):
        clause.loops[-1].fail("a clause runs through ranges and conditions in integers; put others as a if c else b")
    indices, unsolved = [index(elaborator, each, scope) for each in clause.indices], bound_by(loops)
    integers = [*unsolved, *(each.symbol for each in elaborator.integers)]
    for node, term in zip(clause.indices, map(elaborator.unfolded, indices), strict=True):
        new = [each for each in unsolved if each in free_symbols(term)]
        if not is_fixed(term, integers) or new[1:] or (new and not _is_affine(term, new[0])):
            node.fail("an index on the left is a fixed integer, or a loop's variable plus a constant")
        unsolved = [each for each in unsolved if each not in new]
    if unsolved:
        name.fail(f"a member is defined again for each {unsolved[0].typed_name}; make that an index of {name.text}")
    value = elaborator.body(clause, scope)
    if family.symbol is None:
        family.symbol = Symbol(name.text, latex_name(name.text), "", value.shape)
    if not same(family.symbol.shape, value.shape):
        found = f"{describe(family.symbol.shape)} and {describe(value.shape)}"
        clause.body.fail(f"the members of {name.text} share a shape, but here are {found}; a zero vector is zeros(n)")
    term = generator(loops, Call("clause", family.symbol, *indices, value))
    with elaborator.at(name):
        elaborator.unfolded(term)
    return term


def read_definitions(
    elaborator: Elaborator, definitions: Sequence[Definition], shapes: Mapping[str, Shape]
) -> dict[Term, str]:
    """Reads each clause once all that it needs is known, and then the other definitions.

    Returns the name of each definition without parameters, by its formula. `shapes` are assumed for some families.
    """
    families = {name: each for name, each in elaborator.declared.items() if isinstance(each, DefinedFamily)}
    for name, shape in shapes.items():
        families[name].symbol = Symbol(name, latex_name(name), "", shape)
    for each in (each for each in definitions if each.parameters):
        elaborator.check_names(each.body, frozenset(each.parameters), each.name.text)
    pending = [each for each in definitions if each.indices]
    while pending:
        waiting = []
        for clause in pending:
            try:
                family = families[clause.name.text]
                family.read[clause.position] = _read_clause(elaborator, family, clause)
            except NotReadYet as needed:
                waiting.append((clause, needed.name))
        if len(waiting) == len(pending):
            if unknown := [node for _, node in waiting if families[node.text].symbol is None]:
                raise ShapeUnknown(unknown[0])
            pending[0].body.fail(
                "a gradient here passes through the sequence itself; write it as grad(f, x[t]), with f(x) under let"
            )
        pending = [clause for clause, _ in waiting]
    names = dict[Term, str]()
    for each in definitions:
        with elaborator.at(each.name):
            if each.indices:
                elaborator.judged(families[each.name.text].symbol or Zero())
            elif not each.parameters:
                names.setdefault(elaborator.judged(elaborator.use(each, (), elaborator.everything)), each.name.text)
    return names
