"""The premises of an argument that certifies a tie, as yes-or-no quantities."""

from collections.abc import Callable, Sequence

from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Finding


def premises(fact: Symbol, about: Sequence[Term], test: Callable[[View], bool], *cites: str) -> Quantity:
    """The fact that the terms have values, and that `test` establishes what an argument about them needs.

    An argument speaks of the model's own definitions. So the fact is false if a claim's setting has replaced any
    quantity that the terms or the test read, as a wrong twin's does.
    """

    def rule(view: View) -> Finding:
        with view.instance.recording() as reads:
            for each in about:
                view[each]
            established = test(view)
        return Finding(established and all(reads.isdisjoint(layer.rules) for layer in view.layers[1:]))

    return Quantity(fact, rule, cites=cites)
