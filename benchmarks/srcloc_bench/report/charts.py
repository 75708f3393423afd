"""The geometry of the page's charts. The template draws them as SVG."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from srcloc_bench.report import tables
from srcloc_bench.statistics.standings import Board
from srcloc_bench.store.manifest import CurveCard

WIDTH, HEIGHT = 360, 240
LEFT, RIGHT, TOP, BOTTOM = 38, 348, 10, 200
_MAX_CDF_POINTS = 120
_MAX_LEVEL_LABEL_CHARS = 48
_STEP_UNITS = ((10**6, " (millions)"), (10**3, " (thousands)"), (1, ""))

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: list[tuple[float, str]]
    """Places in the picture, with their labels."""
    place: Callable[[float], float]


@dataclass
class Series:
    number: int
    """The entry's line in the ranking."""
    name: str
    dashed: bool
    label: str | None = None
    """Written in a large dot."""
    line: list[Point] = field(default_factory=list)
    dots: list[tuple[float, float, str]] = field(default_factory=list)
    whiskers: list[tuple[float, float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    name: str
    """For its file."""
    title: str
    x: Axis
    y: Axis
    series: list[Series]

    @property
    def slanted(self) -> bool:
        return sum(len(label) + 1 for _, label in self.x.ticks) > _MAX_LEVEL_LABEL_CHARS


def board_charts(board: Board) -> list[Chart]:
    by_condition = [
        _condition_chart(board, metric, axis) for metric, axis in tables.breakdowns(board)
    ]
    return [*by_condition, _distribution_chart(board), _cost_chart(board), *_learning_charts(board)]


def _condition_chart(board: Board, metric: str, axis: str) -> Chart:
    table, scale = tables.breakdown_table(board, metric, axis), board.metrics[metric].scale
    step = (RIGHT - LEFT) / len(table.columns)

    def place(column: float) -> float:
        return LEFT + step * (column + 0.5)

    ticks = [(place(number), column) for number, column in enumerate(table.columns)]
    x = Axis(tables.axis_title(board, axis), ticks, place)
    bounds = [bound for line in table.lines for cell in line.cells for bound in cell.estimate]
    y = _linear_axis(board.metrics[metric].heading, [scale * (k or 0) for k in bounds], BOTTOM, TOP)
    is_ordered = all(column.lstrip("-")[:1].isdigit() for column in table.columns)
    series = _blank_series(board)
    for each, line in zip(series, table.lines, strict=True):
        # Solvers stand a little apart, so that equal scores do not hide one another.
        nudge = ((each.number + 0.5) / len(series) - 0.5) * (0.15 if is_ordered else 0.7)
        for column, cell in enumerate(line.cells):
            value, low, high = cell.estimate
            if value is None:
                continue
            point = place(column + nudge), y.place(value * scale)
            each.dots.append((*point, f"{table.columns[column]}: {cell.text}"))
            if is_ordered:
                each.line.append(point)
            if low is not None and high is not None:
                each.whiskers.append((point[0], y.place(low * scale), y.place(high * scale)))
    return Chart(f"{metric}-by-{axis}", table.title, x, y, series)


def _distribution_chart(board: Board) -> Chart:
    outcomes = [entry.outcomes(board.conditions) for _, entry in board.ranking]
    title = board.metrics[board.ranked_by].heading
    x = _linear_axis(title, [value for counts in outcomes for value in counts], LEFT, RIGHT)
    y = _linear_axis("episodes %", [100], BOTTOM, TOP)
    series = _blank_series(board)
    for each, counts in zip(series, outcomes, strict=True):
        if not (values := sorted(counts)):
            continue
        shares = 100 * np.cumsum([counts[value] for value in values]) / counts.total()
        each.line.append((LEFT, BOTTOM))
        for index in np.unique(np.linspace(0, len(values) - 1, _MAX_CDF_POINTS, dtype=int)):
            across = x.place(values[index])
            each.line += [(across, each.line[-1][1]), (across, y.place(shares[index]))]
        each.line.append((RIGHT, TOP))
    return Chart("distribution", f"{title}: cumulative % of episodes", x, y, series)


def _cost_chart(board: Board) -> Chart:
    table = tables.ranking_table(board, [board.ranked_by, "act_s"])
    scale = board.metrics[board.ranked_by].scale
    scores = [scale * (line.cells[0].estimate.value or 0) for line in table.lines]
    times_ms = [1000 * (line.cells[1].estimate.value or 0) for line in table.lines]
    x = _log_axis(table.columns[1], [time_ms for time_ms in times_ms if time_ms > 0] or [1])
    y = _linear_axis(table.columns[0], scores, BOTTOM, TOP)
    series = _blank_series(board)
    for each, line, score, time_ms in zip(series, table.lines, scores, times_ms, strict=True):
        if time_ms > 0 and line.cells[0].estimate.value is not None:
            each.label = str(line.place or "")
            text = f"{line.cells[0].text} in {line.cells[1].text} ms"
            each.dots.append((x.place(time_ms), y.place(score), text))
    return Chart("time", f"{table.columns[0]} against time, numbered by place", x, y, series)


def _learning_charts(board: Board) -> list[Chart]:
    """Give a chart for each score that trainings were validated by."""
    curves = defaultdict(list)
    for blank, (_, entry) in zip(_blank_series(board), board.ranking, strict=True):
        for summary in entry.summaries:
            if curve := summary.manifest.solver.training_curve:
                curves[curve.metric].append((blank, curve))
    return [_learning_chart(metric, drawn) for metric, drawn in curves.items()]


def _learning_chart(metric: str, curves: list[tuple[Series, CurveCard]]) -> Chart:
    longest = max(curve.steps[-1] for _, curve in curves)
    unit, words = next(each for each in _STEP_UNITS if each[0] <= max(longest, 1))
    x = _linear_axis(f"training steps{words}", [longest / unit], LEFT, RIGHT)
    scores = [score for _, curve in curves for score in curve.scores]
    y = _linear_axis(f"validation {metric}", scores, BOTTOM, TOP)
    series = []
    for blank, curve in curves:
        points = zip(curve.steps, curve.scores, strict=True)
        line = [(x.place(step / unit), y.place(score)) for step, score in points]
        end = (*line[-1], f"{curve.scores[-1]:.4g} after {curve.steps[-1]:,} steps")
        series.append(replace(blank, line=line, dots=[end]))
    title = f"validation score ({metric}) against training steps"
    return Chart(f"learning-{metric}", title, x, y, series)


def _blank_series(board: Board) -> list[Series]:
    entries = [entry for _, entry in board.ranking]
    return [Series(number, entry.name, entry.privileged) for number, entry in enumerate(entries)]


def _linear_axis(title: str, shown: Sequence[float], start: float, end: float) -> Axis:
    """Span 0 and all that is shown, in about five round steps."""
    least, most = round(min([0, *shown]), 9), round(max([0, *shown]), 9)
    least_step = (most - least or 1) / 5
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(decade * digit for digit in (1, 2, 5, 10) if decade * digit >= least_step)
    first = math.floor(least / step)
    values = step * np.arange(first, max(math.ceil(most / step), first + 1) + 1)

    def place(value: float) -> float:
        return float(start + (end - start) * (value - values[0]) / np.ptp(values))

    return Axis(title, [(place(value), f"{value:g}") for value in values], place)


def _log_axis(title: str, values: Sequence[float]) -> Axis:
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(value) - low) / (high - low)

    decades = [10.0**power for power in range(low, high + 1)]
    return Axis(title, [(place(value), f"{value:g}") for value in decades], place)
