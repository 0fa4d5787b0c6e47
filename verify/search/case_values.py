"""The data and quantities of a model's case that a statement mentions. For the search they are constants."""

from dataclasses import replace

from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.vocabulary import case_values
from lemmalab.verify.search.scales import Constants


def with_case(constants: Constants, statement: Statement, view: View) -> Constants:
    """The constants, with each of the case's values as a batch of one."""
    values = dict(constants.values)
    values.update((symbol, value[None]) for symbol, value in case_values(statement, view).items())
    return replace(constants, values=values)
