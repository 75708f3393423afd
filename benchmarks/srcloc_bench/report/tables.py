"""A board's tables as text, which the terminal, the docs and the page each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass

from srcloc_bench.statistics.comparison import Comparison
from srcloc_bench.statistics.intervals import Estimate
from srcloc_bench.statistics.standings import Board, Entry
from srcloc_bench.store.manifest import TIME
from srcloc_bench.text import counted, plural
from srcloc_envs.description import Metric
from srcloc_envs.suites import Condition, axes_of

UNDEFINED = "n/a"
_SMALLEST_P_SHOWN = 0.001


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    estimate: Estimate = Estimate(None)  # noqa: RUF009

    @property
    def with_interval(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass(frozen=True)
class Line:
    place: int | None
    entry: Entry
    marks: list[str]
    cells: list[Cell]

    @property
    def marked_name(self) -> str:
        return self.entry.name + "".join(f" ({mark})" for mark in self.marks)


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    lines: list[Line]


def ranking_table(board: Board, metrics: Sequence[str]) -> Table:
    lines = [
        _line(board, place, entry, [_score(board, entry, k, board.conditions) for k in metrics])
        for place, entry in board.ranking
    ]
    return Table("", [board.metrics[name].heading for name in metrics], lines)


def headline(board: Board) -> str:
    """Name the metric to show against the condition."""
    return board.manifest.task.headline or board.ranked_by


def axis_title(board: Board, axis: str) -> str:
    return board.manifest.task.axis_titles.get(axis, axis)


def varied_axes(board: Board) -> list[str]:
    return [axis for axis, values in axes_of(_shown_conditions(board)).items() if len(values) > 1]


def breakdowns(board: Board) -> list[tuple[str, str]]:
    """List the metric and condition key of each breakdown that the page tabulates and charts."""
    metrics = dict.fromkeys([headline(board), board.ranked_by])
    return [(metric, axis) for axis in varied_axes(board) for metric in metrics]


def breakdown_table(board: Board, metric: str, axis: str, rival: Entry | None = None) -> Table:
    """Give one metric, or the gap to a rival, at each value of a key, pooled over the others."""
    shown, lines = _shown_conditions(board), []
    values = axes_of(shown)[axis]
    for place, entry in board.ranking:
        labels = {condition.label for condition in entry.manifest.conditions}
        played = [each for each in shown if each.label in labels]
        groups = [[each for each in played if each.key.get(axis) == value] for value in values]
        cells = [
            _gap(board, entry, rival, metric, k) if rival and k else _score(board, entry, metric, k)
            for k in groups
        ]
        lines.append(_line(board, place, entry, cells))
    less = f", less {rival.name}'s," if rival else ""
    title = f"{board.metrics[metric].heading}{less} by {axis_title(board, axis)}"
    return Table(title, list(map(str, values)), lines)


def paired_table(board: Board, rivals: Sequence[Entry]) -> Table:
    """Give each solver less each rival, in the metric that ranks."""
    metric, conditions = board.ranked_by, board.conditions
    lines = [
        _line(board, place, entry, [_gap(board, entry, k, metric, conditions) for k in rivals])
        for place, entry in board.ranking
    ]
    title = f"{board.metrics[metric].heading}, row less column on the same episodes"
    return Table(title, [rival.name for rival in rivals], lines)


def comparison_table(comparison: Comparison) -> Table:
    board, reference, standings = comparison
    metric, lines = board.metrics[board.ranked_by], []
    for rank, entry, score, difference, p_value in standings:
        paired = [_cell(difference, metric, sign="+"), _p_cell(p_value)]
        cells = [_cell(score, metric), *([Cell("")] * 2 if entry is reference else paired)]
        lines.append(_line(board, rank, entry, cells))
    return Table(
        "", [metric.heading, f"paired difference from {reference.name}", "p (Holm)"], lines
    )


def heading(board: Board) -> str:
    manifest = board.manifest
    return f"{manifest.suite_name} on {manifest.dataset.name} ({manifest.dataset.origin})"


def method_note(board: Board) -> str:
    manifest, site = board.manifest, board.manifest.task.site
    counts = [manifest.count(condition) for condition in board.conditions]
    conditions = counted(len(counts), "condition")
    extent = f"{conditions} x {counted(counts[0], 'episode')}"
    if len(set(counts)) > 1:
        extent = f"{counted(sum(counts), 'episode')} in {conditions}"
    kinds = {entry.interval(board.conditions) for entry in board.entries}
    interval = min(kinds, key=len) + ", and across seeds where a line has several" * (
        len(kinds) > 1
    )
    return (
        f"{extent} on {counted(board.entries[0].sites(board.conditions), site)}, "
        f"split {manifest.split}, seed {manifest.seed}; "
        f"95% intervals {interval.replace('sites', plural(site))}"
    )


def caveats(board: Board) -> list[str]:
    """List what must be said under a table of this dataset, these conditions and these solvers."""
    notes = [entry.manifest.dataset.note for entry in board.entries]
    notes += [condition.note for condition in _shown_conditions(board)]
    by_caveat: dict[str, list[str]] = {}
    for _, entry in board.ranking:
        if caveat := entry.manifest.solver.caveat:
            by_caveat.setdefault(caveat, []).append(entry.name)
    notes += [f"{', '.join(names)}: {caveat}" for caveat, names in by_caveat.items()]
    return list(filter(None, dict.fromkeys(notes)))


def _shown_conditions(board: Board) -> list[Condition]:
    """List the ranked conditions, and any others that an entry played."""
    played = {each.label for entry in board.entries for each in entry.manifest.conditions}
    return [each for each in board.manifest.suite_conditions if each.label in played]


def _line(board: Board, place: int | None, entry: Entry, cells: list[Cell]) -> Line:
    failures = entry.failures(board.conditions)
    marks = {
        "privileged": entry.privileged,
        f"{failures:,} failed": failures,
        "not repeatable": entry.unrepeatable,
        f"{entry.training_seeds} seeds": entry.training_seeds > 1,
    }
    return Line(place, entry, [mark for mark, applies in marks.items() if applies], cells)


def _score(board: Board, entry: Entry, metric: str, conditions: list[Condition]) -> Cell:
    if not conditions:
        return Cell(UNDEFINED)
    return _cell(entry.estimate(metric, conditions), board.metrics[metric])


def _gap(
    board: Board, entry: Entry, rival: Entry, metric: str, conditions: Sequence[Condition]
) -> Cell:
    played = {each.label for each in rival.manifest.conditions}
    if entry is rival or any(each.label not in played for each in conditions):
        return Cell("")
    gap = entry.score(metric, conditions) - rival.score(metric, conditions)
    return _cell(gap.estimate(), board.metrics[metric], sign="+")


def _cell(estimate: Estimate, metric: Metric, sign: str = "") -> Cell:
    if estimate.value is None:
        return Cell(UNDEFINED)
    scale, digits = metric.scale, metric.digits + (bool(sign) and metric.digits > 1)
    if metric is TIME:
        return Cell(f"{float(f'{estimate.value * scale:.2g}'):,g}", "", estimate)
    text = f"{estimate.value * scale:{sign}z.{digits}f}"
    if estimate.low is None or estimate.high is None:
        return Cell(text, "", estimate)
    low, high = (f"{bound * scale:z.{digits}f}" for bound in (estimate.low, estimate.high))
    return Cell(text, f"{low} to {high}", estimate)


def _p_cell(p_value: float | None) -> Cell:
    if p_value is None:
        return Cell(UNDEFINED)
    return Cell(f"{p_value:.3f}" if p_value >= _SMALLEST_P_SHOWN else f"<{_SMALLEST_P_SHOWN}")
