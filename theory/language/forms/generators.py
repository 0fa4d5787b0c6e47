"""Calls on a generator, such as sum(e for i in 1..N).

The operation is named for the call and for what it runs through: `sum_of` for finite ranges, `sum_to_infinity`, and
`min_over_set` for a kind. The language has those for which there is a record.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from lemmalab.theory.core.generators import Loop, bound_by, generator, suffix_of, unpacked
from lemmalab.theory.core.records import operations
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.language.builtins import FUNCTIONS
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator, Form
from lemmalab.theory.language.loops import read_generator
from lemmalab.theory.language.members import FALSE, TRUE
from lemmalab.theory.language.splitting import Pass, written_out
from lemmalab.theory.language.syntax import Node
from lemmalab.theory.operations.rules import each

Reader = Callable[[Node, Scope], Term]
_FOLDS = {"sum": "add", "prod": "times", "all": "and", "any": "or", "min": "", "max": "", "argmin": "", "argmax": ""}
_EXAMPLES = {"_of": "i in 1..N", "_to_infinity": "t in 0..inf", "_over_set": "y in a kind or an interval"}


def _forms(name: str) -> str:
    return " or ".join(f"{name}(... for {text})" for suffix, text in _EXAMPLES.items() if name + suffix in operations())


def _folded(elaborator: Elaborator, node: Node, scope: Scope, passes: list[Pass], read: Reader) -> Term:
    """The call, where some of its loops are written out. The others stay in a call for each pass."""
    name, (element, *loops) = node.text, node.parts[0].parts

    def value(own: Node, inside: Scope) -> Term:
        return read(own, inside) if own is element else elaborator.formula(replace(node, parts=(own,)), inside)

    values = [value(*one) for one in passes]
    if name.startswith("arg") and sum(loop.kind == "loop" for loop in loops) > 1:
        node.fail(f"{name} takes one for, and gives the value of its variable")
    if name.startswith("arg") and values:
        labels = Call("vector", *(inside.local[loops[0].text] for _, inside in passes))
        return Call("entry", labels, Call(f"{name}_entry", Call("vector", *values)))
    if len(values) == 1:
        return values[0]
    if values:
        return Call(_FOLDS[name], *values) if _FOLDS[name] else each(name, *values)
    if name in ("all", "any", "prod"):
        return {"all": TRUE, "any": FALSE, "prod": Number(1)}[name]
    for loop in (loop for loop in loops if loop.kind == "loop"):
        scope = scope.binding(loop.text, Number(min(elaborator.labels)))
    zero, empty = Zero(*read(element, scope).shape), Loop("for", Symbol("none", "i", ""), (Number(1), Number(0)))
    return zero if name == "sum" else Call(f"{name}_of", generator([empty], zero))


def _call(elaborator: Elaborator, node: Node, scope: Scope) -> Term:
    name = node.text
    if len(node.parts) != 1 or node.parts[0].kind != "generator":
        return elaborator.function(node, scope) if name in FUNCTIONS else node.fail(f"write it as {_forms(name)}")
    read = elaborator.truth if name in ("all", "any") else elaborator.term
    passes = written_out(elaborator, node.parts[0], scope) if name in _FOLDS else None
    # An extreme of extremes is undefined if one of them is over nothing.
    if passes is not None and (
        _FOLDS[name] or all(own.kind != "generator" or own.parts[1].text != "#" for own, _ in passes)
    ):
        return _folded(elaborator, node, scope, passes, read)
    whole = read_generator(elaborator, node.parts[0], scope, read)
    loops, _ = unpacked(whole)
    operation = name + suffix_of(loops)
    if operation not in operations():
        node.fail(f"write it as {_forms(name)}")
    if name.startswith("arg") and len(bound_by(loops)) > 1:
        node.fail(f"{name} takes one for, and gives the value of its variable")
    if name == "limit" and loops[1:]:
        node.fail(f"write it as {_forms(name)}, with no other for or if")
    if name == "integral" and not all(loop.kind == "for_in" and loop.parts[0].kind == "real" for loop in loops):
        node.fail("each for of an integral takes an interval, such as s in [0, 1]; write a case as a if ... else 0")
    if name.startswith("arg") and not operation.endswith("_of"):
        return Call(operation, whole, Zero(*bound_by(loops)[0].shape))
    return Call(operation, whole)


FORMS: Mapping[str, Form] = {
    name.removesuffix(suffix): _call
    for name in operations()
    for suffix in _EXAMPLES
    if name.endswith(suffix) and name not in ("list_of", "kron_of")
}
