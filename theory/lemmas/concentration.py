"""How far the mean of a batch of bounded, independent vectors lies from its expectation."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.scalars import Scalars
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.proof.builder import Proof

_EXCESS = Symbol("excess", "t", "")


def batch_deviation(proof: Proof, deviation: Term, size: Term, batch: Term, odds: Term) -> Step:
    """A bound on `deviation` that fails with probability at most 1/`odds`, for vectors of norm at most `size`.

    The deviation has mean at most size/sqrt(batch), and changing one vector moves it by at most 2 size/batch. So by
    McDiarmid's inequality it exceeds its mean by t with probability at most exp(-exponent), as below.
    """
    exponent = 2 * _EXCESS**2 / (batch * (2 * size / batch) ** 2)
    scalars = Scalars((*proof.positive, size, fn.log(odds)))
    excess = scalars.solve(exponent, fn.log(odds), _EXCESS)
    proof.bound(exponent.xreplace({_EXCESS: excess}), "=", fn.log(odds), "the exponent of the tail, solved for")
    return proof.cite(deviation, "<=", size / fn.sqrt(batch) + excess, "McDiarmid's inequality")
