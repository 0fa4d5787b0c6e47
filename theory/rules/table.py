"""The table of rules. They are axioms: a proof may cite them, and the tests run the search against each.

An entry has the keys `vars`, `let`, `assume` and `claim` of a statement, and these:

- `title` is the reason that a printed proof gives, and `source` a citation or a proof in one line;
- `about` lists formulas in the rule's variables. The provers try the rule wherever all of them occur;
- `chain = true` has them try it on a norm of the form of the left side of a claim;
- `ranges` is a formula on which they try it, with `a` and `b` the known ends of the entries of `x`;
- `backward = true` has them try it on a goal of the form of its claim;
- `routine = true` leaves it out of a printed proof.

A stored proof cites a rule by its name and gives its variables in order, so neither may ever change.
"""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.resources import files
from typing import Any

from lemmalab.theory.language.conditions import prepared
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.statement import Statement


@dataclass(frozen=True, eq=False)
class Rule:
    """A statement that holds wherever it is defined. `entry` is its entry in the table, if it has one."""

    name: str
    title: str
    source: str
    read: Callable[[], Statement]
    entry: Mapping[str, Any]

    @cached_property
    def statement(self) -> Statement:
        """It is read at first use."""
        return self.read()


def read_entry(entry: Mapping[str, Any], claim: Any = None) -> Statement:
    """The statement of an entry, or that with another claim."""
    variables, let, assume = (entry.get(key, []) for key in ("vars", "let", "assume"))
    return prepared(read_statement(variables, let, assume, claim or entry["claim"]))


@cache
def rules() -> Mapping[str, Rule]:
    """Every rule by its name."""
    tables = sorted((each for each in files(__package__).iterdir() if each.name.endswith(".toml")), key=str)
    entries = (pair for table in tables for pair in tomllib.loads(table.read_text(encoding="utf-8")).items())
    return {name: Rule(name, x["title"], x["source"], partial(read_entry, x), x) for name, x in entries}
