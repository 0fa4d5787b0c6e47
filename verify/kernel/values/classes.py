"""The values and properties of a function, an operator or a set that a witness gives."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from lemmalab.theory.core.terms import Term
from lemmalab.theory.operations.classes import QUERIES
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.classes.answers import answer
from lemmalab.verify.kernel.evaluate import Lazy, Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar


def _unsettled(walk: Walker, term: Term) -> NoReturn:
    raise GaveUp("a gradient is needed at a kink, or a property of a function can be neither shown nor refuted")


def _settled(walk: Walker, term: Term) -> Any:
    with suppress(NoValue):
        if walk.certain(term.operands[0]):
            return walk.arithmetic.truth(True)
    return _unsettled(walk, term) if walk.certain(term.operands[1]) else walk.arithmetic.truth(False)


def _proximal(y: Matrix, margin: Scalar) -> Matrix:
    scalars.require(scalars.less(0, margin), "a proximal point whose problem is not strongly convex")
    return y


VALUES: Mapping[str, Callable[..., Any]] = {"proximal": _proximal}
LAZY: Mapping[str, Lazy] = {
    **dict.fromkeys((record.name for record in QUERIES), answer),
    "settled": _settled,
    "unsettled": _unsettled,
}
