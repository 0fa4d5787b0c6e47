"""The data and quantities of a model's case that a statement mentions. For the search they are constants."""

from dataclasses import replace

import numpy as np

from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.vocabulary import QuantityAt
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.search.scales import Constants


def with_case(constants: Constants, statement: Statement, view: View) -> Constants:
    """The constants, with the case's values as doubles."""
    values = dict(constants.values)
    for symbol in symbols(*statement.sides):
        if isinstance(view.instance.quantities.get(symbol.name), QuantityAt):
            value = view[symbol]
            values[symbol] = np.array([(value if isinstance(value, Matrix) else Matrix.of([[value]])).floats])
    return replace(constants, values=values)
