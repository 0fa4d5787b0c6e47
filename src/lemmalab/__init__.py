"""Derive, certify and check the results of theory papers.

The public names are imported when first used: pytest loads this package in every project that has it installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lemmalab.verify.assertions import assert_holds, check, statement
    from lemmalab.verify.engine.check import Result
    from lemmalab.verify.engine.errors import InvalidInput, LemmalabError
    from lemmalab.verify.kernel.verdict import Verdict
    from lemmalab.verify.statistical import always, in_expectation, of_order, with_probability

__version__ = "0.1.0"
__all__ = [
    "InvalidInput",
    "LemmalabError",
    "Result",
    "Verdict",
    "always",
    "assert_holds",
    "check",
    "in_expectation",
    "of_order",
    "statement",
    "with_probability",
]

_MODULES = {
    **dict.fromkeys(("assert_holds", "check", "statement"), "assertions"),
    **dict.fromkeys(("always", "in_expectation", "of_order", "with_probability"), "statistical"),
    "Result": "engine.check",
    "InvalidInput": "engine.errors",
    "LemmalabError": "engine.errors",
    "Verdict": "kernel.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lemmalab' has no attribute {name!r}")
    return getattr(import_module(f"lemmalab.verify.{_MODULES[name]}"), name)
