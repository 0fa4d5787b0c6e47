"""Where each operation is defined, as comparisons that could stand under `assume`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language import limits
from lemmalab.theory.language.spelled import spelled
from lemmalab.theory.language.statement import Link, Sign


@dataclass(frozen=True)
class Requirement:
    """A comparison that an operation needs. If it says that something is not zero, it tends to fail on a `thin` set."""

    link: Link
    thin: bool = False

    @property
    def closure(self) -> Link:
        """The comparison with its boundary allowed. Wherever this fails, it also fails at all points nearby."""
        return replace(self.link, sign="<=") if self.link.sign == "<" else self.link

    def text(self, names: Mapping[Term, str]) -> str:
        """As a line of `assume`."""
        left, right = (spelled(side, names) for side in (self.link.left, self.link.right))
        if is_call(self.link.left, "ceil"):
            return f"{right} is a whole number"
        if is_call(self.link.right, "stabilizable"):
            return right
        if isinstance(self.link.left, Zero):
            return f"{right} {self.link.sign.replace('<', '>')} {left}"
        return f"{left} {self.link.sign} {right}"


def _above_zero(value: Term, sign: Sign, *, thin: bool = False) -> Requirement:
    return Requirement(Link(Zero(*value.shape), sign, value, ""), thin)


def _not_zero(value: Term) -> Requirement:
    return _above_zero(Call("entrywise_abs" if value.shape else "abs", value), "<", thin=True)


def _of_power(base: Term, exponent: Term) -> Iterator[Requirement]:
    number = limits.constant(exponent)
    if number is None or number.denominator > 1:
        yield _above_zero(base, "<=")
    if number is None or number < 0:
        yield _not_zero(base)


def _of_count(count: Term) -> list[Requirement]:
    if isinstance(count, Number):
        return []
    return [_above_zero(count, "<="), Requirement(Link(fn.ceil(count), "==", count, ""), thin=True)]


_REQUIRED: Mapping[str, Callable[..., list[Requirement] | Iterator[Requirement]]] = {
    "sqrt": lambda x: [_above_zero(x, "<=")],
    "log": lambda x: [_above_zero(x, "<")],
    "divide": lambda top, bottom: [_not_zero(bottom)],
    "power": _of_power,
    "inverse": lambda A: [_not_zero(Call("det", A))],
    "symmetric": lambda S: [Requirement(Link(S, "==", S.T, ""))],
    "semidefinite": lambda S: [_above_zero(S, "<<")],
    "definite": lambda S: [_above_zero(fn.lambda_min(S), "<")],
    "dlyap": lambda A, Q: [Requirement(Link(Call("spectral_radius", A), "<", Number(1), ""))],
    "dare": lambda A, B, Q, R: [
        _above_zero(Call("stabilizable", A, B), "<", thin=True),
        _above_zero(Call("stabilizable", A.T, Q), "<", thin=True),
    ],
    "entropy": lambda p: [_above_zero(p, "<=")],
    "kl": lambda p, q: [_above_zero(p, "<="), _above_zero(q, "<")],
    "mpow": lambda A, count: _of_count(count),
    "iterate": lambda *operands: _of_count(operands[-1]),
}


def requirements(term: Term) -> list[Requirement]:
    """Comparisons under which the outermost operation has a value, if its operands have."""
    rule = _REQUIRED.get(term.operation.removeprefix("entrywise_")) if isinstance(term, Call) else None
    return list(rule(*term.operands)) if rule else []
