"""Ways to make a case's data smaller, for a family's `Instances.reduce`."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np


def holds_tables(node: Any) -> bool:
    """Whether it is a table, or an array of tables."""
    return isinstance(node, dict) or (isinstance(node, list) and all(isinstance(each, dict) for each in node))


def without(node: Any, position: int, rows: Collection[str], columns: Collection[str]) -> Any:
    """In all tables, the matrices at the keys in `rows` lose that row, and those in `columns` that column."""
    if isinstance(node, list):
        return [without(table, position, rows, columns) for table in node]

    def cut(key: str, value: Any) -> Any:
        if holds_tables(value):
            return without(value, position, rows, columns)
        value = np.delete(value, position, 0).tolist() if key in rows else value
        return np.delete(value, position, 1).tolist() if key in columns else value

    return {key: cut(key, value) for key, value in node.items()}


def one_fewer(document: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """The data without each table of an array in turn."""
    tables = document.get(key, [])
    return (document | {key: tables[:i] + tables[i + 1 :]} for i in range(len(tables)) if len(tables) > 1)
