"""Patterns in a statement that random points would miss: gains that must stabilise, and variables close to others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import is_call, mentioned, subterms
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched_linear import Batch, T, frobenius, inverse
from lemmalab.verify.numerics.values.control import continuous_riccati, stabilising_gain

_NEEDS_STABLE, _NEEDS_HURWITZ = ("spectral_radius", "dlyap"), ("spectral_abscissa", "lyap")


@dataclass(frozen=True)
class Feedback:
    """A formula needs `drift` - `sign` `inputs` `gain` to be stable, or the same with the product reversed."""

    gain: Symbol
    drift: Term
    inputs: Term
    sign: int
    reversed: bool
    continuous: bool

    def near_optimal(self, walk: Walker, weight: Batch, decay: Batch) -> Batch:
        """Returns the LQR gain for Q = I and R = `weight` I, perturbed by the gain's own value.

        In continuous time, every mode is made to decay at a rate of at least `decay` times the size of the drift.
        """
        A, B = walk(self.drift), walk(self.inputs)
        A, B = (T(A), T(B) if self.inputs.shape[1:] else B) if self.reversed else (A, B)
        unit, R = np.abs(B).max(axis=(1, 2), keepdims=True) + 1e-300, weight * np.eye(B.shape[2])
        if self.continuous:
            one = np.eye(A.shape[1])[None]
            best = inverse(R) @ T(B / unit) @ continuous_riccati(A + decay * frobenius(A) * one, B / unit, one, R)
        else:
            best = stabilising_gain(A, B / unit, weight)
        best = best if self.gain.shape[1:] and not self.reversed else T(best)
        return (self.sign * best + walk(self.gain) / 8) / unit


def _is_unconstrained(variable: Variable) -> bool:
    return variable.kind in ("vector", "matrix") and variable.interval == Interval()


def feedbacks(statement: Statement) -> Iterator[Feedback]:
    free = {each.symbol for each in statement.variables if _is_unconstrained(each)}
    known = {each.symbol for each in statement.variables}
    for part in subterms(*statement.sides):
        if not is_call(part, *_NEEDS_STABLE, *_NEEDS_HURWITZ):
            continue
        loop = part.operands[0]
        while is_call(loop, "transpose", "times"):
            loop = next(each for each in loop.operands if each.shape)
        if not is_call(loop, "add") or not free_symbols(loop) <= known:
            continue
        *others, last = loop.operands
        pushed, sign = (last.operands[0], 1) if is_call(last, "negate") else (last, -1)
        for place in (1, 0) if is_call(pushed, "matmul", "outer") else ():
            gain, inputs, drift = pushed.operands[place], pushed.operands[1 - place], Call("add", *others)
            if isinstance(gain, Symbol) and gain in free and gain not in mentioned(drift) | mentioned(inputs):
                free.remove(gain)
                yield Feedback(gain, drift, inputs, sign, not place, part.operation in _NEEDS_HURWITZ)
                break


def perturbations(statement: Statement) -> Iterator[tuple[Variable, Symbol]]:
    """Vectors and matrices of convex kinds, each with an earlier one that it may be close to.

    That is one from which the formulas subtract it, or if they subtract no variables, the last one of its kind.
    """
    sums = (part.operands for part in subterms(*statement.sides) if is_call(part, "add") and len(part.operands) > 1)
    pairs = {frozenset((x, y.operands[0])) for x, y, *_ in sums if is_call(y, "negate")}
    pairs = {pair for pair in pairs if all(isinstance(x, Symbol) and x.shape for x in pair)}
    for place, each in enumerate(statement.variables):
        earlier = [x for x in statement.variables[max(0, place - 8) : place] if x.symbol.shape == each.symbol.shape]
        alike = [x for x in earlier if (x.kind, x.interval) == (each.kind, each.interval)]
        compared = [x for x in (earlier if _is_unconstrained(each) else alike) if {x.symbol, each.symbol} in pairs]
        if each.symbol.shape and each.kind not in ("stable", "hurwitz") and (bases := compared if pairs else alike):
            yield each, bases[-1].symbol
