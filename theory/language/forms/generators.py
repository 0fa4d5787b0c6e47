"""Calls on a generator, such as sum(e for i in 1..N).

The operation is named for the call and for what it runs through: `sum_of` for finite ranges, `sum_to_infinity`, and
`min_over_set` for a kind. The language has those for which there is a record.
"""

from collections.abc import Mapping

from lemmalab.theory.core.generators import bound_by, unpacked
from lemmalab.theory.core.records import operations
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.language.builtins import FUNCTIONS
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import counted, read_generator
from lemmalab.theory.language.syntax import Node

_EXAMPLES = {"_of": "i in 1..N", "_to_infinity": "t in 0..inf", "_over_set": "y in a kind or an interval"}


def _forms(name: str) -> str:
    return " or ".join(f"{name}(... for {text})" for suffix, text in _EXAMPLES.items() if name + suffix in operations())


def _call(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    name = node.text
    if len(node.parts) != 1 or node.parts[0].kind != "generator":
        return elaborator.function(node, scope) if name in FUNCTIONS else node.fail(f"write it as {_forms(name)}")
    if name == "kron":
        return Call("kron_of", *counted(elaborator, node.parts[0], scope))
    read = elaborator.truth if name in ("all", "any") else elaborator.term
    generator = read_generator(elaborator, node.parts[0], scope, read)
    loops, _ = unpacked(generator)
    kinds = {loop.kind for loop in loops}
    operation = name + ("_over_set" if "for_in" in kinds else "_to_infinity" if "for_onward" in kinds else "_of")
    if operation not in operations():
        node.fail(f"write it as {_forms(name)}")
    if name.startswith("arg") and len(bound_by(loops)) > 1:
        node.fail(f"{name} takes one for, and gives the value of its variable")
    if name == "limit" and loops[1:]:
        node.fail(f"write it as {_forms(name)}, with no other for or if")
    if name == "integral" and not all(loop.kind == "for_in" and loop.parts[0].kind == "real" for loop in loops):
        node.fail("each for of an integral takes an interval, such as s in [0, 1]; write a case as a if ... else 0")
    if name.startswith("arg") and not operation.endswith("_of"):
        return Call(operation, generator, Zero(*bound_by(loops)[0].shape))
    return Call(operation, generator)


FORMS: Mapping[str, Form] = {
    name.removesuffix(suffix): _call
    for name in operations()
    for suffix in _EXAMPLES
    if name.endswith(suffix) and name != "list_of"
}
