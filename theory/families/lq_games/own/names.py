"""The names of a model's solution, as symbols for its equations and as variables for its claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import sympy

from lemmalab.theory.core.generators import Loop, generator
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.families.lq_games.own.model import Model
from lemmalab.theory.language.definitions import SplitFamily
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.variables import Variable


@dataclass(frozen=True)
class Name:
    """`axes` has u for the size of the player's control, x for that of the state, and 1 for that of the leader's.

    It belongs to a player's "policy" or "value", or to the "loop". With populations a `block` has a second index.
    """

    latex: str
    meaning: str
    axes: str
    owner: Literal["policy", "value", "loop"]
    block: bool = False


NAMES = {
    "K": Name("K", "feedback gain", "ux", "policy"),
    "KZ": Name("K^{Z}", "gain on the mean state", "ux", "policy", block=True),
    "k": Name("k", "offset of the control", "u", "policy"),
    "P": Name("P", "quadratic part of the cost", "xx", "value"),
    "PZ": Name("P^{Z}", "cross term of the state and the mean state in the cost", "xx", "value", block=True),
    "p": Name("p", "linear part of the cost, halved", "x", "value"),
    "c": Name("c", "constant part of the cost", "", "value"),
    "Pi": Name(r"\Pi", "gain of the costate", "xx", "value"),
    "pi": Name(r"\pi", "offset of the costate", "x", "value"),
    "F": Name("F", "closed loop", "xx", "loop", block=True),
    "f": Name("f", "drift of the closed loop", "x", "loop"),
    "steady_state": Name(r"x^{\infty}", "rest point of the closed loop", "x", "loop"),
    "cost": Name("J", "cost from the initial state", "", "value"),
    "average_cost": Name(r"\bar{J}", "average cost", "", "value"),
    "unique": Name(r"\mathrm{unique}", "1 if the equilibrium is the only one", "", "loop"),
}
# These stand in derivations, but are not reported.
AUXILIARY = {
    "reaction": Name("E", "change of a control with the leader's", "u1", "policy"),
    "mean_gain": Name(r"\bar{K}", "gain of the mean control", "ux", "policy", block=True),
    "mean_costate": Name(r"\Pi", "gain of the mean costate", "xx", "value", block=True),
}
CHANGING = ("P", "PZ", "p", "c", "Pi", "pi", "mean_costate")  # with a horizon these have a next value, or a derivative


def _decorated(latex: str, mark: str) -> str:
    """The symbol with one more superscript."""
    return latex[:-1] + mark + "}" if latex.endswith("}") and "^" in latex else f"{latex}^{{{mark}}}"


@dataclass(frozen=True)
class Names:
    """Calling it gives a quantity as a formula, such as K at the index i. A `real` state or control has no axis there.

    A quantity's `role` is a key of `NAMES`, perhaps followed by `suffix`. With `padded`, its variables have an axis of
    size 1 for a `real` state or control, so that a gain is always a matrix.
    """

    model: Model
    padded: bool = True

    @property
    def suffix(self) -> str:
        """What is added to the name of a value for its next value, or for its derivative in time."""
        return "_dot" if self.model.continuous else "_next"

    @cached_property
    def reported(self) -> list[str]:
        """The roles that this kind of model has, without those that end in the suffix."""
        model, solution = self.model, self.model.solution
        absent = {
            *(["c"] if solution == "mean-field" else ["KZ", "PZ"]),
            *([] if solution == "open-loop-nash" else ["Pi", "pi", "unique"]),
            *([] if model.horizon is None else ["steady_state", "average_cost"]),
            *(["cost"] if model.players[0].formulas.initial is None else []),
        }
        return [role for role in NAMES if role not in absent]

    @cached_property
    def roles(self) -> list[str]:
        """All that a claim may speak of."""
        changing = (role + self.suffix for role in self.reported if role in CHANGING and self.model.horizon is not None)
        return [*self.reported, *changing]

    def name(self, role: str) -> str:
        """What a claim calls it. A name that the user has declared hides ours."""
        while role in self.model.declared:
            role += "_star"
        return role

    def record(self, role: str) -> Name:
        """The entry of a role in the tables."""
        return (NAMES | AUXILIARY)[role.removesuffix(self.suffix)]

    def index_count(self, role: str) -> int:
        """The number of its indices."""
        model, record = self.model, self.record(role)
        if model.state.is_family:
            return 1 + record.block
        is_shared = record.owner == "loop" or (record.owner == "value" and model.solution == "saddle")
        return int(model.count is not None and not is_shared)

    @cached_property
    def _looks(self) -> set[str]:
        """The forms of the user's names. In a game c1 looks like the first player's c, so it counts as c too."""
        forms, letters = set(map(latex_name, self.model.declared)), self.model.letters[0] + "ijl"
        subscript = rf"_\{{([1-9]\d*|[{letters}])\}}$"
        return forms if self.model.count is None else forms | {re.sub(subscript, "", each) for each in forms}

    def unused(self, latex: str) -> str:
        """This form of a symbol, with a star if one of the user's names looks the same."""
        return _decorated(latex, r"\star") if latex in self._looks else latex

    def _symbol(self, role: str, index: Term | None, *, as_matrices: bool) -> Symbol:
        model, record = self.model, self.record(role)
        shapes = {"x": model.state.symbols[0].shape, "u": model.control(index or Number(1)).shape}
        shapes["1"] = model.control.symbols[0].shape
        one: Shape = (sympy.S.One,) if as_matrices and self.padded else ()
        shape = tuple(size for axis in record.axes for size in shapes[axis] or one)
        latex, name, meaning = self.unused(record.latex), self.name(role), record.meaning
        if role.endswith(self.suffix):
            head, hat, rest = latex.partition("^")
            latex = rf"\dot{{{head}}}{hat}{rest}" if model.continuous else _decorated(latex, "+")
            meaning += ", differentiated in time" if model.continuous else " at the next stage"
        if index is not None and not model.control.is_family:
            name, latex = f"{name}[{index.value}]", f"{latex}_{{{index.value}}}"
        return Symbol(name, latex, meaning, shape, symmetric=role.removesuffix(self.suffix) == "P" and bool(shape))

    def __call__(self, role: str, *indices: Term | None, as_matrices: bool = False) -> Term:
        own = [each for each in indices if each is not None][: self.index_count(role)]
        symbol = self._symbol(role, own[0] if own else None, as_matrices=as_matrices)
        return Call("member", symbol, *own) if own and self.model.control.is_family else symbol

    def symbols(self, role: str, *, as_matrices: bool = True) -> list[Symbol]:
        """The one symbol of a quantity or of its family; or one for each player, if the controls are listed."""
        is_listed = self.index_count(role) and not self.model.control.is_family
        indices = [each.index for each in self.model.players] if is_listed else [None]
        return [self._symbol(role, index, as_matrices=as_matrices) for index in indices]

    def variables(self, role: str) -> Iterator[Variable]:
        """The quantity as variables of a statement."""
        for symbol in self.symbols(role):
            kind = "symmetric" if symbol.symmetric else ("real", "vector", "matrix")[len(symbol.shape)]
            indices = self.model.indices[: self.index_count(role)] if self.model.control.is_family else ()
            loops = [Loop("for", each, self.model.everyone) for each in indices]
            yield Variable(symbol, kind, members=generator(loops, Call("member", symbol, *indices)) if loops else None)

    def declare(self, elaborator: Elaborator) -> None:
        """Adds all the `roles` to a statement's variables. Pass it to `read_lines` as `prepare`."""
        for role in (each for each in self.roles if self.name(each) not in elaborator.declared):
            elaborator.declared |= {each.symbol.name: each for each in self.variables(role)}
            if self.index_count(role) and not self.model.control.is_family:
                elaborator.declared[self.name(role)] = SplitFamily(self.name(role), (0,), 1)
                elaborator.labels |= set(range(1, len(self.model.players) + 1))

    def in_variables(self, term: Term) -> Term:
        """A formula in the symbols of derivations, unfolded and written in the `variables`."""
        wider = {
            symbol: (other, role)
            for role in (*self.roles, "reaction")
            for symbol, other in zip(self.symbols(role, as_matrices=False), self.symbols(role), strict=True)
            if symbol != other
        }
        has_axis = {"x": bool(self.model.state.symbols[0].shape), "1": bool(self.model.control.symbols[0].shape)}

        def picked(part: Term) -> Term:
            is_member = is_call(part, "member")
            symbol = part.operands[0] if is_member else part
            if not isinstance(symbol, Symbol) or symbol not in wider:
                return part
            (other, role), axes = wider[symbol], self.record(wider[symbol][1]).axes
            if not is_member and self.model.control.is_family and self.index_count(role):
                return part
            whole = Call("member", other, *part.operands[1:]) if is_member else other
            if len(axes) == 2 and symbol.shape:
                return Call("row" if has_axis[axes[1]] else "column", whole, 1)
            return Call("matrix_entry", whole, 1, 1) if len(axes) == 2 else Call("entry", whole, 1)

        return self.model.judged(rewriter(picked)(term))
