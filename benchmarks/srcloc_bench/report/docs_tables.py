"""Rewriting the tables in Markdown pages from run folders.

A page asks for one with two comments. Each `paper:` line quotes a paper's figures:

    <!-- results: msl-paper sim metrics=mle_m,far
    paper: lrm-msl | 0.213 | 0.21
    -->
    <!-- /results -->

    winprop-test,sim          several datasets, side by side
    metrics=, solvers=        these columns and lines
    by=zone                   a table for each metric, across a condition key
    against=bayes             paired differences from these solvers; with `by`, from the first
    zone=200+, episodes=50    these conditions and first episodes only
    from=main,ablations       the entries of these collections
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from srcloc_bench.errors import RunError
from srcloc_bench.planning.suites import check_only
from srcloc_bench.report import tables
from srcloc_bench.report.export import markdown_grid
from srcloc_bench.statistics.standings import Board, Entry, gather_boards, gather_entries
from srcloc_bench.store.folder import Run, finished_runs
from srcloc_bench.text import markdown_text
from srcloc_envs.errors import OptionError
from srcloc_envs.options import check_choice
from srcloc_envs.suites import axes_of

MAIN_COLLECTION = "main"
_OPTIONS = ("metrics", "by", "against", "solvers", "episodes", "from")
_CLOSING = "<!-- /results -->"
# A code block comes first among the choices, so that a page can show the syntax.
_TABLE = re.compile(
    rf"^```.*?^```|^(?P<opening><!-- results:(?P<request>.*?)-->\n)"
    rf"(?:(?:(?!<!--).)*(?P<closing>{_CLOSING}))?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Request:
    suite: str
    datasets: list[str]
    options: dict[str, list[str]]
    quotes: list[list[str]]
    """Lines of a paper's figures: a name, then a cell for each column."""

    @classmethod
    def parse(cls, text: str) -> "Request":
        head, *quotes = re.split(r"\n\s*paper:", text)
        words = head.split()
        if len(words) < 2 or not all("=" in word for word in words[2:]):
            raise OptionError("expected SUITE DATASET [KEY=VALUE]...")
        options = {key: value.split(",") for key, value in (w.split("=", 1) for w in words[2:])}
        if not re.fullmatch("[1-9][0-9]*", ",".join(options.get("episodes", ["1"]))):
            raise OptionError("episodes: expected a whole number of at least 1")
        cells = [[cell.strip() for cell in quote.split("|")] for quote in quotes]
        return cls(words[0], words[1].split(","), options, cells)


class TableWriter:
    def __init__(self, results: Path) -> None:
        self._results, self._collections = results, dict[str, list[Run]]()
        for run in finished_runs(results):
            # Below a collection, a run is at SUITE/DATASET/SOLVER.
            name = "/".join(run.folder.relative_to(results).parts[:-3]) or MAIN_COLLECTION
            self._collections.setdefault(name, []).append(run)

    def rewrite(self, page: str) -> str:
        return _TABLE.sub(self._fill, page)

    def _fill(self, found: re.Match[str]) -> str:
        if not found["opening"]:
            return found[0]
        try:
            if not found["closing"]:
                raise OptionError(f"expected {_CLOSING} after it")
            request = Request.parse(found["request"])
            body = _write([self._board(request, name) for name in request.datasets], request)
        except (OptionError, RunError) as error:
            raise OptionError(
                f"the table {' '.join(found['request'].split())!r}: {error}"
            ) from error
        return f"{found['opening']}{body}{_CLOSING}"

    def _board(self, request: Request, dataset: str) -> Board:
        options, suite = request.options, request.suite
        runs = []
        for collection in options.get("from", [MAIN_COLLECTION]):
            if collection not in self._collections and (self._results / ".." / collection).is_dir():
                self._collections[collection] = finished_runs(self._results / ".." / collection)
            check_choice("collection", collection, self._collections)
            runs += [
                run
                for run in self._collections[collection]
                if (run.manifest.suite_name, run.manifest.dataset.name) == (suite, dataset)
            ]
        if not runs:
            raise RunError(f"there is no run of {suite} on {dataset}")
        conditions = runs[0].manifest.suite_conditions
        only = {key: values for key, values in options.items() if key not in _OPTIONS}
        check_only(only, conditions)
        for axis in options.get("by", []):
            check_choice("condition key", axis, axes_of(conditions))
        if "solvers" in options:
            known = dict.fromkeys(name for run in runs for name in _names(run))
            for name in options["solvers"]:
                check_choice("solver", name, known)
            runs = [run for run in runs if set(_names(run)) & set(options["solvers"])]
        count = int(options["episodes"][0]) if "episodes" in options else None
        parts = [
            run.part([each for each in conditions if each.matches(only)], count) for run in runs
        ]
        boards = gather_boards(gather_entries(parts))
        if len(boards) != 1:
            groups = [", ".join(entry.name for entry in board.entries) for board in boards]
            raise RunError(
                f"expected runs on the same episodes, and found {' | '.join(groups) or 'none'}. "
                "Choose with solvers=, episodes= or a condition key."
            )
        for metric in options.get("metrics", []):
            check_choice("metric", metric, boards[0].metrics)
        return boards[0]


def _names(run: Run) -> tuple[str, str]:
    return run.manifest.solver.name, run.manifest.solver.method


def _write(boards: Sequence[Board], request: Request) -> str:
    options = request.options
    if "by" in options:
        metrics, axis = options.get("metrics", [tables.headline(boards[0])]), options["by"][0]
        groups = [
            [tables.breakdown_table(b, metric, axis, *_rivals(b, options)[:1]) for b in boards]
            for metric in metrics
        ]
        intervals = len(groups[0][0].columns) if "against" in options else 0
    elif "against" in options:
        metrics, intervals = [], len(options["against"])
        groups = [[tables.paired_table(board, _rivals(board, options)) for board in boards]]
    else:
        metrics, intervals = options.get("metrics", list(boards[0].metrics)), 1
        groups = [[tables.ranking_table(board, metrics) for board in boards]]
    grids = [_grid(group, request, intervals) for group in groups]
    notes = [_note(board, timed="act_s" in metrics) for board in boards]
    notes += dict.fromkeys(caveat for board in boards for caveat in tables.caveats(board))
    return "\n".join([*grids, f"<sub>{markdown_text(' '.join(notes))}</sub>\n"])


def _rivals(board: Board, options: dict[str, list[str]]) -> list[Entry]:
    entries = {entry.name: entry for entry in board.entries}
    for name in options.get("against", []):
        check_choice("solver", name, entries)
    return [entries[name] for name in options.get("against", [])]


def _note(board: Board, timed: bool) -> str:
    where = tables.heading(board)
    processors = ", ".join(sorted({entry.manifest.hardware.cpu for entry in board.entries}))
    return f"{where}: {tables.method_note(board)}{f'; timed on {processors}' if timed else ''}."


def _grid(side_by_side: Sequence[tables.Table], request: Request, intervals: int) -> str:
    """Lay out a table per dataset, ranked by the first. `intervals` columns of each show theirs."""
    first = side_by_side[0]
    columns = [
        f"{dataset}: {column}" if len(side_by_side) > 1 else column
        for dataset, table in zip(request.datasets, side_by_side, strict=True)
        for column in table.columns
    ]
    rows = {}
    for line in first.lines:
        cells = [text for table in side_by_side for text in _cells(table, line, intervals)]
        rows[line.entry] = [[str(line.place or ""), markdown_text(line.marked_name), *cells]]
    for name, *figures in request.quotes:
        if len(figures) != len(columns):
            raise OptionError(f"the paper's line {name!r}: expected {len(columns)} figures")
        namesake = next((entry for entry in rows if entry.name == name), first.lines[-1].entry)
        texts = [f"{name}, as in the paper", *figures]
        rows[namesake].append(["", *(text and f"*{markdown_text(text)}*" for text in texts)])
    header = [markdown_text(text) for text in ("", first.title or "solver", *columns)]
    return markdown_grid(header, [row for group in rows.values() for row in group])


def _cells(table: tables.Table, like: tables.Line, intervals: int) -> list[str]:
    namesakes = [line for line in table.lines if line.entry.name == like.entry.name]
    if not namesakes:
        return [tables.UNDEFINED] * len(table.columns)
    line = next((each for each in namesakes if each is like), namesakes[0])
    return [
        cell.with_interval if column < intervals else cell.text
        for column, cell in enumerate(line.cells)
    ]
