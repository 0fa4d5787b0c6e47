"""Derive, certify and check the results of theory papers.

The public names are imported when first used: pytest loads this package in every project that has it installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lemmalab.verify.version import __version__ as __version__

if TYPE_CHECKING:
    from lemmalab.verify.assertions import Solved, assert_holds, case, check, solve, statement
    from lemmalab.verify.convex.enclosure import Enclosure, enclose
    from lemmalab.verify.engine.check import Result
    from lemmalab.verify.equations import Equation, Equations, derive
    from lemmalab.verify.errors import InvalidInput, LemmalabError, NoSolution, Unresolved
    from lemmalab.verify.kernel.verdict import Verdict
    from lemmalab.verify.statistical import always, in_expectation, of_order, with_probability
    from lemmalab.verify.sympy_bridge.api import to_sympy

__all__ = [
    "Enclosure",
    "Equation",
    "Equations",
    "InvalidInput",
    "LemmalabError",
    "NoSolution",
    "Result",
    "Solved",
    "Unresolved",
    "Verdict",
    "always",
    "assert_holds",
    "case",
    "check",
    "derive",
    "enclose",
    "in_expectation",
    "of_order",
    "solve",
    "statement",
    "to_sympy",
    "with_probability",
]

_MODULES = {
    **dict.fromkeys(("Solved", "assert_holds", "case", "check", "solve", "statement"), "assertions"),
    **dict.fromkeys(("always", "in_expectation", "of_order", "with_probability"), "statistical"),
    **dict.fromkeys(("Enclosure", "enclose"), "convex.enclosure"),
    **dict.fromkeys(("Equation", "Equations", "derive"), "equations"),
    "to_sympy": "sympy_bridge.api",
    "Result": "engine.check",
    **dict.fromkeys(("InvalidInput", "LemmalabError", "NoSolution", "Unresolved"), "errors"),
    "Verdict": "kernel.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lemmalab' has no attribute {name!r}")
    return getattr(import_module(f"lemmalab.verify.{_MODULES[name]}"), name)
