"""Panels as a picture."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lemmalab.verify.engine.curves import Panel
from lemmalab.verify.report.text import plain

_COLOURS = {
    "observed": ("#0b5cad", "#7b3fa0", "#c98a00", "#0f9aa8", "#666666"),
    "reference": ("#1b7f4b",),
    "bound": ("#b3441c",),
}


def _literal(text: str, width: int = 58) -> str:
    """Between dollar signs, matplotlib would read a user's text as mathematics."""
    return textwrap.fill(plain(text)[: 3 * width], width).replace("$", r"\$")


def _draw(axes: Axes, case: str, panel: Panel) -> None:
    # A logarithmic axis needs something positive to show.
    panel = replace(panel, log_y=panel.log_y and any(0 < y < np.inf for each in panel.series for y in each.y))

    def shown(values: Sequence[float]) -> Any:
        """What the axis cannot show is left as a gap."""
        array = np.array(values, dtype=float)
        return np.where(np.isfinite(array) & ((array > 0) | (not panel.log_y)), array, np.nan)

    dashes, colours = cycle(("--", ":", "-.")), {role: cycle(each) for role, each in _COLOURS.items()}
    for series in panel.series:
        colour, bound = next(colours[series.role]), series.role == "bound"
        style: dict[str, Any] = {"linestyle": next(dashes)} if bound else {"marker": "o", "markersize": 3}
        axes.plot(series.x, shown(series.y), color=colour, label=_literal(series.label), **style)
        if series.low is not None and series.high is not None:
            axes.fill_between(series.x, shown(series.low), shown(series.high), color=colour, alpha=0.2, linewidth=0)
    axes.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
    axes.set(
        xlabel=_literal(panel.x_label), title=_literal(f"{case}: {panel.title}"), ylabel=_literal(panel.y_label, 40)
    )
    highest = np.nanmax([0, *(value for series in panel.series for value in shown(series.y))])
    if panel.log_y and axes.get_ylim()[0] < panel.floor < highest:
        axes.set_ylim(panel.floor, 2 * highest)
    axes.grid(alpha=0.25)
    axes.legend(fontsize=8, framealpha=0.9)


def figure(rows: Sequence[tuple[str, Sequence[Panel]]]) -> bytes:
    """A PNG with one row of panels for each named case."""
    columns, picture = max(len(panels) for _, panels in rows), io.BytesIO()
    with rc_context({"font.size": 9, "axes.titlesize": 10}), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about glyphs that the font lacks, and curves with nothing to show
        page = Figure(figsize=(5.2 * columns, 3.5 * len(rows)), layout="constrained")
        for row, (case, panels) in enumerate(rows):
            for column, panel in enumerate(panels):
                _draw(page.add_subplot(len(rows), columns, row * columns + column + 1), case, panel)
        page.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
