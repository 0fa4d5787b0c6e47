"""A sweep as CSV."""

import csv
import io
from collections.abc import Sequence

from lemmalab.verify.report import records
from lemmalab.verify.report.text import plain
from lemmalab.verify.runs.sweep import Trend

_SIDES = ("observed", "bound", "ratio", "simulated")


def _text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{plain(text)}" if text.lstrip().startswith(("=", "+", "-", "@")) else plain(text)


def sweep_table(key: str, trends: Sequence[Trend]) -> str:
    """One row for each relation and value. Every text is quoted, so that no separator in it starts a cell."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["claim", "relation", "key", "value", "verdict", *_SIDES, "observed_is", "vacuous", "reason"])
    for trend in trends:
        for point in trend.points:
            found = records.comparison(point.comparison)
            names = map(_text, (trend.claim, trend.label, key))
            remarks = found["observed_is"], int(point.vacuous), _text(point.reason)
            writer.writerow([*names, float(point.value), point.verdict, *map(found.get, _SIDES), *remarks])
    return "\ufeff" + file.getvalue()  # with no byte-order mark, Excel would misread accented names
