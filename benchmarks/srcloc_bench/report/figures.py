"""The page's charts as PDF and SVG files, for a paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from srcloc_bench.report import charts
from srcloc_bench.statistics.standings import Board
from srcloc_bench.text import folder_name, one_line
from srcloc_envs.storage import SIGNATURE, atomic_path

_STYLE = {"text.parse_math": False, "pdf.fonttype": 42, "svg.fonttype": "none", "font.size": 8}


def plan_figures(boards: Sequence[Board], folder: Path) -> dict[Path, charts.Chart]:
    planned: dict[Path, charts.Chart] = {}
    for board in boards:
        for chart in charts.board_charts(board):
            names = board.manifest.suite_name, board.manifest.dataset.name, chart.name
            stem = "_".join(folder_name(name)[:60] for name in names)
            while folder / f"{stem}.pdf" in planned:
                stem += "+"
            planned |= {folder / f"{stem}.{suffix}": chart for suffix in ("pdf", "svg")}
    return planned


def write_figure(chart: charts.Chart, path: Path) -> None:
    with mpl.rc_context(_STYLE), atomic_path(path) as draft:  # type: ignore[arg-type]
        _draw(chart).savefig(draft, metadata={"Creator": SIGNATURE}, bbox_inches="tight")


def _draw(chart: charts.Chart) -> Figure:
    figure = Figure(figsize=(3.4, 2.4))
    axes = figure.add_subplot(xlim=(charts.LEFT, charts.RIGHT), ylim=(charts.BOTTOM, charts.TOP))
    colours, handles = mpl.colormaps["tab10"], {}
    for series in chart.series:
        style: dict[str, Any] = {"color": colours(series.number % 10), "clip_on": False}
        marker = "os^D"[series.number // 10 % 4]
        dashes = "--" if series.dashed else "-"
        axes.plot(*zip(*series.line, strict=True), linestyle=dashes, **style)
        axes.plot([dot[0] for dot in series.dots], [dot[1] for dot in series.dots], marker, **style)
        for x, low, high in series.whiskers:
            axes.plot([x, x], [low, high], alpha=0.5, **style)
        (handles[series.number],) = axes.plot([], [], marker=marker, linestyle=dashes, **style)
    for line in axes.lines:
        line.set(markersize=3, linewidth=1)
    for axis, scale in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        axis.set_ticks([place for place, _ in scale.ticks], [text for _, text in scale.ticks])
        axis.set_label_text(one_line(scale.title))
    if chart.slanted:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right")
    axes.spines[["top", "right"]].set_visible(False)
    # Without the space, `_name` would be left out.
    names = {series.number: f" {one_line(series.name)}" for series in chart.series}
    axes.legend(
        handles.values(), names.values(), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )
    return figure
