"""Derive, certify and check the results of theory papers.

The public names are imported when first used: pytest loads this package in every project that has it installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lemmalab.verify.assertions import assert_holds, check
    from lemmalab.verify.engine.check import Result
    from lemmalab.verify.engine.errors import InvalidInput, LemmalabError
    from lemmalab.verify.kernel.verdict import Verdict

__version__ = "0.1.0"
__all__ = ["InvalidInput", "LemmalabError", "Result", "Verdict", "assert_holds", "check"]

_MODULES = {
    "assert_holds": "assertions",
    "check": "assertions",
    "Result": "engine.check",
    "InvalidInput": "engine.errors",
    "LemmalabError": "engine.errors",
    "Verdict": "kernel.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lemmalab' has no attribute {name!r}")
    return getattr(import_module(f"lemmalab.verify.{_MODULES[name]}"), name)
