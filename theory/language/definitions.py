"""The lines of `let` and `random`, as they are written and as they have been read; and what is visible in them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from lemmalab.theory.core.scope import substitution
from lemmalab.theory.core.terms import Defined, Symbol, Term
from lemmalab.theory.language.syntax import Node, Parser


@dataclass(frozen=True)
class Definition:
    """`name(parameters) = body`, or the clause `name[indices] = body loops`. For a `random` one, the body is its law.

    `position` is its place among all definitions. A member of a `SplitFamily` has the values of the loops that are
    `written_out`, and the indices that picked it.
    """

    name: Node
    parameters: tuple[str, ...]
    indices: tuple[Node, ...]
    body: Node
    loops: tuple[Node, ...]
    position: int
    random: bool
    written_out: Mapping[str, Term] = field(default_factory=dict)
    picked_by: tuple[Node, ...] = ()


@dataclass(frozen=True)
class SplitFamily:
    """A family whose members differ in size. Each value of the indices at these `places` has a name, such as p[2]."""

    name: str
    places: tuple[int, ...]
    index_count: int


@dataclass
class DefinedFamily:
    """A family that is given by clauses. It has a symbol once the shape of its members is known."""

    clauses: list[Definition]
    symbol: Symbol | None = None
    read: dict[int, Term] = field(default_factory=dict)  # each clause as a formula, by its position


@dataclass(frozen=True)
class Use:
    """A definition as it was read for some arguments. `sizes` has each parameter that sets a size, with its value."""

    call: Defined
    sizes: tuple[tuple[Symbol, Term], ...]


def parse_definition(line: str, position: int, names: Collection[str], *, random: bool) -> Definition:
    """Reads a line of `let`, or of `random`."""
    parser = Parser(line, names)
    head = parser.head()
    if head.kind == "apply":
        head.fail(f"write a family of functions with the index as a parameter: {head.text}(i, x) = ...")
    if head.kind not in ("name", "index", *([] if random else ["call"])) or not head.text:
        head.fail("expected a name, or a name with indices" + ("" if random else " or parameters"))
    parameters = list[str]()
    for parameter in head.parts if head.kind == "call" else ():
        if parameter.kind != "name":
            parameter.fail(f"a parameter is a name; for a sequence, write {head.text}[t+1] = ... for t in 0..T-1")
        if parameter.text in (*parameters, "inf"):
            parameter.fail(f"'{parameter.text}' already has a meaning; choose another name")
        parameters.append(parameter.text)
    if head.kind == "call" and not parameters:
        head.fail(f"a function has at least one parameter; write {head.text} = ...")
    parser.expect("~" if random else "=")
    body, loops = parser.expression(), parser.loops()
    parser.finish()
    if loops and head.kind != "index":
        loops[0].fail(
            f"a line with for defines a family, as {head.text}[{loops[0].text}]; a vector is [... for i in 1..n]"
        )
    indices = head.parts[1:] if head.kind == "index" else ()
    return Definition(head.bare_name, tuple(parameters), indices, body, tuple(loops), position, random)


@dataclass(frozen=True)
class Scope:
    """What is visible at one place: the declared names, and the `local` ones of parameters and loops, which hide them.

    `position` is that of the definition being read. `arguments` holds the unfolded formula that each parameter stands
    for in this call; sizes and limits depend on it. `in_sizes` collects the symbols from which a size was read.
    """

    position: int
    local: Mapping[str, Term] = field(default_factory=dict)
    arguments: Mapping[Symbol, Term] = field(default_factory=dict)
    in_sizes: set[Symbol] = field(default_factory=set)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_substitute", substitution(self.arguments))

    def with_arguments(self, term: Term) -> Term:
        """The formula with the arguments of this call for the parameters."""
        return vars(self)["_substitute"](term)

    def binding(self, name: str, symbol: Term) -> "Scope":
        """The scope inside a binder."""
        return replace(self, local={**self.local, name: symbol})
