"""Keeping approximations out of rigorous values.

A solver's result is a `Candidate`, which has no arithmetic: only a checker makes a value of it. Anywhere else, a
conversion between floats and matrices, or a call of an approximate solver, is noted. The engine then treats the
quantity being computed as a floating-point result, so that it supports a claim at most, whatever it declares.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Generic, ParamSpec, TypeVar

APPROXIMATE = "an unchecked approximation"  # stands among the names that a value has read
T = TypeVar("T")
V = TypeVar("V")
P = ParamSpec("P")
_reads: ContextVar[set[str] | None] = ContextVar("reads", default=None)
_in_checker: ContextVar[bool] = ContextVar("in a checker", default=False)


@contextmanager
def noting_approximations(reads: set[str]) -> Iterator[None]:
    """Adds `APPROXIMATE` to `reads` if the block uses an approximation outside a solver or a checker."""
    token, outer = _reads.set(reads), _in_checker.set(False)
    try:
        yield
    finally:
        _reads.reset(token)
        _in_checker.reset(outer)


def note_approximation() -> None:
    """Says that what is being computed is not an enclosure, unless a checker follows."""
    if not _in_checker.get():
        note(APPROXIMATE)


def note(remark: str) -> None:
    """Adds a remark on how a formula's value was computed to the names that it has read.

    It does so inside a solver too: the walker keeps that value, and may give it to the kernel later.
    """
    if (reads := _reads.get()) is not None:
        reads.add(remark)


def is_noting_approximations() -> bool:
    """Whether a remark would be noted here. If not, an approximation could pass for an enclosure."""
    return _reads.get() is not None


def checker(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a trusted function whose result is proved, however poor the approximations that it uses inside."""

    @wraps(function)
    def trusted(*arguments: P.args, **keywords: P.kwargs) -> T:
        token = _in_checker.set(True)
        try:
            return function(*arguments, **keywords)
        finally:
            _in_checker.reset(token)

    return trusted


class Candidate(Generic[V]):
    """What a solver proposed, or a certificate stored."""

    __slots__ = ("_proposal",)

    def __init__(self, proposal: V) -> None:
        self._proposal = proposal

    @staticmethod
    def from_solver(solve: Callable[[], T]) -> "Candidate[T]":
        """The solver may use any approximation, since its result cannot be used unchecked."""
        return Candidate(checker(solve)())

    def checked_by(self, check: Callable[[V], T]) -> T:
        """What `check` proves from the proposal. It must be right for every proposal, or raise `NoValue`."""
        result = checker(check)(self._proposal)
        if result is self._proposal:
            raise TypeError("a checker must return what it has proved, and not the candidate itself")
        return result
