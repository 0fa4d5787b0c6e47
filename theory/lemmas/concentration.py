"""How far the mean of a batch of bounded, independent vectors lies from its expectation."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.proof.builder import Proof


def batch_deviation(
    proof: Proof, deviation: Term, size: Symbol, batch: Term, odds: Term, excess: Symbol, *using: Step
) -> Step:
    """A bound on `deviation` that fails with probability at most 1/`odds`, for vectors of norm at most `size`.

    The deviation has mean at most size/sqrt(batch), and changing one vector moves it by at most 2 size/batch. So by
    McDiarmid's inequality it exceeds its mean by `excess`, a new symbol, with probability at most exp(-exponent).
    """
    exponent = 2 * excess**2 / (batch * (2 * size / batch) ** 2)
    solved = proof.define(excess, proof.scalars().solve(exponent, fn.log(odds), excess), "solve for the excess")
    tail = proof.bound(exponent, "==", fn.log(odds), "exponent of the tail", solved)
    return proof.cite(deviation, "<=", size / fn.sqrt(batch) + excess, "McDiarmid's inequality", tail, *using)
