"""Failures that are reported to the user, each with its kind and its exit code."""

import os
import traceback
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, ClassVar

CONTRADICTED, BAD_INPUT, UNDECIDED, INTERNAL, INTERRUPTED, TERMINATED = 1, 2, 3, 4, 130, 143


class LemmalabError(Exception):
    """A failure with a message for the user. `details` holds JSON values that back it."""

    kind: ClassVar[str] = "internal"
    exit_code: ClassVar[int] = INTERNAL

    def __init__(self, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = dict(details or {})


class InvalidInput(LemmalabError):
    """A file or an argument is malformed."""

    kind, exit_code = "invalid-input", BAD_INPUT


class NoSolution(LemmalabError):
    """The data are valid, but the model has no answer, or several where it needs one."""

    kind, exit_code = "no-solution", CONTRADICTED


class Contradicted(LemmalabError):
    """A case has a solution where it expects none."""

    kind, exit_code = "contradicted", CONTRADICTED


class Unresolved(LemmalabError):
    """Neither an answer nor its absence could be certified."""

    kind, exit_code = "gave-up", UNDECIDED


class Interrupted(LemmalabError):
    """The user pressed Ctrl-C."""

    kind, exit_code = "gave-up", INTERRUPTED


class Terminated(LemmalabError):
    """The process was sent SIGTERM."""

    kind, exit_code = "gave-up", TERMINATED


def internal(error: Exception, during: str) -> LemmalabError:
    """A crash, as a failure to report. It is never a verdict."""
    if os.environ.get("LEMMALAB_TRACEBACK"):
        traceback.print_exception(error)
    return LemmalabError(f"{during}: internal error, which is a fault of lemmalab: {type(error).__name__}: {error}")


def whole_argument(name: str, value: Any, least: int) -> int:
    """The argument of a public function as an integer. It may be written as 1e6."""
    if not isinstance(value, Integral | float) or value % 1 != 0 or (whole := int(value)) < least:
        raise InvalidInput(f"{name} must be a whole number from {least} up, but is {value!r:.40}")
    return whole


def worst(codes: Iterable[int]) -> int:
    """The exit code that takes precedence."""
    return min(codes, key=(TERMINATED, INTERRUPTED, INTERNAL, BAD_INPUT, CONTRADICTED, UNDECIDED, 0).index, default=0)
