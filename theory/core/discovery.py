"""Tables that the modules of one package fill between them."""

import pkgutil
from importlib import import_module
from typing import Any


def parts_of(package: str, table: str) -> list[Any]:
    """The table of this name in each module of the package that has one."""
    found = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
    modules = [import_module(each.name) for each in found]
    return [getattr(module, table) for module in modules if hasattr(module, table)]


def gathered(package: str, table: str) -> dict[str, Any]:
    """The same for mappings, as one."""
    return {name: value for part in parts_of(package, table) for name, value in part.items()}
