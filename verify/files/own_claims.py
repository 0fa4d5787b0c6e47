"""`[[claim]]` tables: a user's own relations over a case's data and quantities."""

from collections.abc import Sequence
from functools import partial, reduce

from flint import ctx
from pydantic import Field

from lemmalab.theory.core.claim import Claim, Hypothesis
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.language import conditions
from lemmalab.theory.language.statement import StatementError, read_statement
from lemmalab.theory.latex.text import escape
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.family import Quantity, Reported, Written
from lemmalab.verify.engine.instance import Instance, View
from lemmalab.verify.files.fields import Name, Table
from lemmalab.verify.kernel.scalars import NoValue

MOST_CLAIMS = 200


class OwnClaim(Table):
    """One `[[claim]]`."""

    id: Name
    claim: str
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()


class OwnClaims(Table):
    """All of a case's."""

    claim: list[OwnClaim] = Field(default_factory=list, max_length=MOST_CLAIMS)


class _Vocabulary:
    """A case's names. Each use becomes a quantity of its own, with its members and its sizes fixed."""

    def __init__(self, case: Case) -> None:
        self._view, self._bits = Instance(case).view, case.family.precisions[0]
        self._items = {
            item.name: item for item in (*(Reported(x.name, x) for x in case.family.data), *case.family.reported)
        }
        self._data = {symbol.name for symbol in case.family.data}
        self.quantities: dict[Symbol, Quantity] = {}
        self.solved: set[Symbol] = set()

    def names(self) -> Sequence[str]:
        return list(self._items)

    def value(self, name: str, members: tuple[str, ...]) -> Term:
        item, view = self._items[name], self._view
        indices = item.symbol.indices
        if len(members) > len(indices) or (indices and not members):
            example = ", ".join(repr(view[indices[0].members][0]) for _ in indices)
            raise ValueError(
                f"write it as {name}[{example}]" if indices else f"{name} is one value; write it with no [...]"
            )
        members += members[-1:] * (len(indices) - len(members))
        for index, member in zip(indices, members, strict=True):
            if member not in view[index.members]:
                raise ValueError(unknown("name", member, view[index.members]))
            view = view.at(index, member)
        latex = item.symbol.latex
        for place, member in enumerate(members, start=1):
            latex = latex.replace(f"#{place}", rf"{{{',' * (place > 1)}\text{{{escape(member).replace('#', '# ')}}}}}")
        try:
            with ctx.workprec(self._bits):
                shape = tuple(map(view.size, item.symbol.shape))
        except NoValue as error:
            raise ValueError(f"{name} has no value in this case: {error}") from None
        symbol = Symbol(f"{name}{list(members)}", latex, "", shape, symmetric=item.symbol.symmetric)

        def rule(at: View) -> object:
            placed = reduce(lambda each, pair: each.at(*pair), zip(indices, members, strict=True), at)
            return placed.given(item.setting or {})[item.symbol]

        self.quantities[symbol] = Quantity(symbol, rule)
        if name not in self._data:
            self.solved.add(symbol)
        return symbol


def read_own_claims(case: Case, tables: OwnClaims) -> tuple[Written, ...]:
    """Raises `StatementError` for the first line that is at fault."""
    found: dict[str, Written] = {}
    for position, table in enumerate(tables.claim):
        if table.id in found or any(table.id == claim.id for claim in case.family.claims):
            raise StatementError(("claim", position, "id"), f"'{table.id}' is already a claim's id; choose another")
        try:
            found[table.id] = _written(case, table)
        except StatementError as error:
            raise StatementError(("claim", position, *error.location), str(error)) from None
    return tuple(found.values())


def _written(case: Case, table: OwnClaim) -> Written:
    vocabulary = _Vocabulary(case)
    read = partial(read_statement, (), table.let, table.assume, table.claim, vocabulary)
    statement = conditions.prepared(read())
    hypotheses = [
        Hypothesis(" ".join(text.split()), conditions.conclusion(line))
        for text, line in zip(table.assume, statement.assumptions, strict=True)
    ]
    links = [link for line in (*statement.assumptions, statement.claim) for link in line]
    solvable = case.family.solvable
    if solvable and not vocabulary.solved.isdisjoint(symbols(*(x for link in links for x in (link.left, link.right)))):
        hypotheses.insert(0, Hypothesis(solvable.meaning, Fact(solvable)))
    text, conclusion = " ".join(table.claim.split()), conditions.conclusion(statement.claim, width_allowed=True)
    claim = Claim(table.id, "your own claim", text, "property", "yours", None, tuple(hypotheses), conclusion, ())
    return Written(claim, tuple(vocabulary.quantities.values()), statement, partial(read, as_written=True))
