"""The rules are axioms, so the search is run against each. The provers are not: they would cite the rule itself.

`LEMMALAB_SEEDS=3 pytest tests/rules` runs the whole search, at all sizes, with so many seeds.
"""

import os
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from flint import ctx

import lemmalab
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.rules.table import read_entry, rules
from lemmalab.verify.engine.instance import Instance, Options
from lemmalab.verify.search.stages import search_statement
from lemmalab.verify.search.witnesses import violation

ROOT = Path(__file__).parents[2]
TABLES = sorted((ROOT / "theory" / "rules").glob("*.toml"))
SEEDS = int(os.environ.get("LEMMALAB_SEEDS") or 0)
CASE = lemmalab.statement(vars=["x: real"], claim="x == x")


def with_few_sizes(entry):
    """The first size is 2 or 3, and the others are 2."""
    ranges = iter(["[2, 3]"])
    lines = []
    for line in entry["vars"]:
        sizes = re.fullmatch(r"(.*): integer in \[1, inf\)", line)
        lines += [f"{x}: integer in {next(ranges, '[2, 2]')}" for x in sizes[1].split(", ")] if sizes else [line]
    return {**entry, "vars": lines}


def searched(entry, seed=0):
    """What the search found, and the points at which the kernel confirms a violation."""
    statement = read_entry(entry if SEEDS else with_few_sizes(entry))
    view = Instance(CASE, Options(seed=seed, budget=60_000 if SEEDS else 4000)).view
    with ctx.workprec(128):
        # The search stops after its first rounds if it is told that the statement is proved.
        trials = search_statement(statement, view, lambda: not SEEDS)
    return trials, [each for each in trials.points if violation(statement, each, view, Budget())]


@pytest.mark.parametrize("name", rules())
def test_a_rule_has_admissible_points_and_no_violation(name):
    for seed in range(SEEDS or 1):
        trials, violations = searched(rules()[name].entry, seed)
        assert (violations, trials.suspicion) == ([], "")
        assert trials.points, trials.doubt
        assert "violation" not in trials.doubt


@pytest.mark.parametrize(
    ("name", "key", "right", "wrong"),
    [
        ("stein", "vars", "stable(n)", "matrix(n, n)"),
        ("norm-bounds-products", "claim", "^2 * eye(n)", "^2 * 0.99 * eye(n)"),
        ("monotone-inverse", "vars", "pd(n)", "symmetric(n)"),
        ("monotone-root", "assume", "Z @ Z << Y @ Y", "Y @ Y << Z @ Z"),
        ("stein-solution-is-unique", "assume", "A @ X @ A.T", "A.T @ X @ A"),
        ("square-is-monotone", "vars", "real in [0, inf)", "real"),
    ],
)
def test_a_damaged_rule_is_caught(name, key, right, wrong):
    entry = rules()[name].entry
    assert searched({**entry, key: [line.replace(right, wrong) for line in entry[key]]})[1]


def test_names_are_unique_across_the_files():
    names = Counter(name for table in TABLES for name in tomllib.loads(table.read_text(encoding="utf-8")))
    assert names == dict.fromkeys(rules(), 1)


def test_the_wheel_takes_the_table():
    """Hatch packs every file of the listed folders that is not excluded. `.ci/run` reads the installed table."""
    build = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["hatch"]["build"]
    wheel = build["targets"]["wheel"]
    excluded = [*build.get("exclude", []), *wheel.get("exclude", []), *(ROOT / ".gitignore").read_text().split()]
    assert "theory" in wheel.get("only-include", build["only-include"])
    assert wheel["sources"]["theory"] == "lemmalab/theory"
    assert TABLES
    assert not [x for x in excluded for table in TABLES if table.match(x) or table.parent.match(x)]
