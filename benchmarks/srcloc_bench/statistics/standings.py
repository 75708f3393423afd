"""Who is compared with whom: runs become entries, and entries on the same episodes a board."""

import json
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from srcloc_bench.planning.suites import installed_suites
from srcloc_bench.statistics.intervals import Estimate, Score
from srcloc_bench.statistics.summary import MIN_SITES, Summary
from srcloc_bench.store.folder import Run
from srcloc_bench.store.manifest import RETRAINED, Manifest
from srcloc_envs.description import Metric
from srcloc_envs.suites import Condition

MIN_TRAININGS = 3
_LENGTH_TOLERANCE = 0.01
"""Trainings end on a whole rollout, so those of one length differ a little."""
_ORIGINS = ("measured", "computed", "external", "simulated")
"""In the order in which their boards are shown."""

log = logging.getLogger("srcloc")


class Entry:
    """A solver's line: one run, or the runs of three or more trainings of one method."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        self.summaries = summaries
        self.manifest = summaries[0].manifest
        solver = self.manifest.solver
        method = min((each.manifest.solver.method for each in summaries), key=len)
        self.name = solver.name if len(summaries) == 1 else method
        self.privileged = any(each.manifest.solver.privileged for each in summaries)
        self.training_seeds = 0 if solver.training_seed is None else len(summaries)
        self.unrepeatable = {label for each in summaries for label in each.manifest.unrepeatable}
        self._scores: dict[tuple[str, ...], Score] = {}

    def score(self, metric: str, conditions: Sequence[Condition]) -> Score:
        """Pool the conditions within each training, then combine the trainings."""
        labels = _labels(conditions)
        if (key := (metric, *labels)) not in self._scores:
            scores = [summary.score(metric, labels) for summary in self.summaries]
            self._scores[key] = Score.of_trainings(scores)
        return self._scores[key]

    def estimate(self, metric: str, conditions: Sequence[Condition]) -> Estimate:
        return self.score(metric, conditions).estimate()

    def failures(self, conditions: Sequence[Condition]) -> int:
        return sum(summary.failures(_labels(conditions)) for summary in self.summaries)

    def sites(self, conditions: Sequence[Condition]) -> int:
        return self.summaries[0].sites(_labels(conditions))

    def interval(self, conditions: Sequence[Condition]) -> str:
        """Say what the intervals allow for."""
        sites = "across sites" if self.sites(conditions) >= MIN_SITES else "within one site"
        return sites if len(self.summaries) == 1 else f"across training seeds and {sites}"

    def outcomes(self, conditions: Sequence[Condition]) -> Counter[float]:
        total: Counter[float] = Counter()
        for summary in self.summaries:
            for label in _labels(conditions):
                total.update(summary.outcomes[label])
        return total

    def records(self) -> list[dict[str, Any]]:
        manifest = self.manifest
        metrics = manifest.task.timed_metrics
        return [
            {
                "suite": manifest.suite_name,
                "solver": self.name,
                "dataset": manifest.dataset.name,
                "simulated": manifest.dataset.origin == "simulated",
                "origin": manifest.dataset.origin,
                "split": manifest.split,
                "seed": manifest.seed,
                "condition": dict(condition.key),
                "episodes": manifest.count(condition),
                "failed": self.failures([condition]),
                "clusters": self.sites([condition]),
                "training_seeds": self.training_seeds,
                "interval": self.interval([condition]),
                "privileged": self.privileged,
                "repeatable": condition.label not in self.unrepeatable,
                "metrics": {name: self.estimate(name, [condition])._asdict() for name in metrics},
            }
            for condition in manifest.conditions
        ]


class Record(dict[str, Any]):
    """A record that remembers its entry, since pairing needs the sites behind the figures."""

    entry: Entry


def records_of(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    for entry in entries:
        for record in map(Record, entry.records()):
            record.entry = entry
            records.append(record)
    return records


@dataclass(frozen=True)
class Board:
    """Entries that met the very same episodes in the conditions that are ranked."""

    entries: list[Entry]
    conditions: list[Condition]

    @property
    def manifest(self) -> Manifest:
        """One of the manifests, for what they all share."""
        return self.entries[0].manifest

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Give all that any entry has: the one that ranks first, and the time last."""
        known = {k: v for entry in self.entries for k, v in entry.manifest.task.metrics.items()}
        timed = self.manifest.task.timed_metrics
        return {self.ranked_by: known[self.ranked_by]} | known | timed

    @property
    def ranked_by(self) -> str:
        return self.manifest.task.ranked_by

    @cached_property
    def ranking(self) -> list[tuple[int | None, Entry]]:
        """Give places, best first. Equal scores share one. A bound or no score takes none."""
        sign = 1 if self.metrics[self.ranked_by].best == "lowest" else -1
        values = {each: each.score(self.ranked_by, self.conditions).value for each in self.entries}
        losses = {k: math.inf if math.isnan(v) else round(sign * v, 9) for k, v in values.items()}
        rivals = {k: loss for k, loss in losses.items() if not k.privileged and loss < math.inf}
        return [
            (1 + sum(rival < losses[entry] for rival in rivals.values()), entry)
            if self.conditions[0].ranked and entry in rivals
            else (None, entry)
            for entry in sorted(losses, key=lambda entry: (losses[entry], entry.name))
        ]

    def difference(self, entry: Entry, other: Entry) -> Score:
        """Give `entry` less `other` in the metric that ranks, paired site by site."""
        mine, theirs = (each.score(self.ranked_by, self.conditions) for each in (entry, other))
        return mine - theirs


def gather_entries(runs: Iterable[Run | Summary]) -> list[Entry]:
    methods = defaultdict(list)
    for run in runs:
        manifest, solver = run.manifest, run.manifest.solver
        if manifest.conditions:
            method = (
                solver.method.replace(RETRAINED, ""),
                json.dumps(solver.settings, sort_keys=True),
            )
            summary = Summary(run) if isinstance(run, Run) else run
            methods[method, _episodes_of(manifest, manifest.conditions)].append(summary)
    groups = (group for summaries in methods.values() for group in _by_length(summaries))
    return [entry for group in groups for entry in _combined(group)]


def _by_length(summaries: list[Summary]) -> list[list[Summary]]:
    groups: dict[int, list[Summary]] = defaultdict(list)
    lengths = {summary: summary.manifest.solver.training_length or 0 for summary in summaries}
    for summary, length in lengths.items():
        alike = (k for k in sorted(lengths.values()) if length - k <= _LENGTH_TOLERANCE * abs(k))
        groups[next(alike)].append(summary)
    return list(groups.values())


def _combined(summaries: list[Summary]) -> list[Entry]:
    seeds = {summary.manifest.solver.training_seed for summary in summaries} - {None}
    if len(seeds) == len(summaries) >= MIN_TRAININGS:
        return [Entry(summaries)]
    retrained = [each for each in summaries if RETRAINED in each.manifest.solver.method]
    if 0 < len(retrained) < len(summaries):
        # The shipped weights' seed may have been trained again, and must not count twice.
        others = [each for each in summaries if each not in retrained]
        return _combined(others) + _combined(retrained)
    return [Entry([summary]) for summary in summaries]


def gather_boards(entries: Iterable[Entry]) -> list[Board]:
    groups = defaultdict(list)
    for entry in entries:
        groups[_episodes_of(entry.manifest, _ranked(entry.manifest.conditions))].append(entry)
    boards = [Board(group, _ranked(group[0].manifest.conditions)) for group in groups.values()]
    places = Counter((board.manifest.suite_name, board.manifest.dataset.name) for board in boards)
    for (suite, dataset), count in places.items():
        if count > 1:
            log.warning(
                "%s on %s: refusing to rank runs whose episodes differ; they stand in %d tables",
                *(suite, dataset, count),
            )
    return sorted(boards, key=_board_order)


def _labels(conditions: Sequence[Condition]) -> list[str]:
    return [condition.label for condition in conditions]


def _ranked(conditions: list[Condition]) -> list[Condition]:
    return [condition for condition in conditions if condition.ranked] or conditions


def _episodes_of(manifest: Manifest, conditions: list[Condition]) -> tuple[Any, ...]:
    hashes = [(k.label, manifest.config_hashes[k.label], manifest.count(k)) for k in conditions]
    return manifest.suite_name, manifest.dataset.fingerprint, manifest.split, manifest.seed, *hashes


def _board_order(board: Board) -> tuple[Any, ...]:
    name, dataset = board.manifest.suite_name, board.manifest.dataset
    place = [*installed_suites(), name].index(name)
    return place, name, _ORIGINS.index(dataset.origin), dataset.name, -len(board.entries)


def warn_of_faults(entries: Iterable[Entry]) -> bool:
    """Log failed episodes and solvers that do not repeat, and tell whether any episode failed."""
    any_failed = False
    for entry in entries:
        where = f"{entry.name} on {entry.manifest.suite_name}"
        if failures := entry.failures(entry.manifest.conditions):
            first = next(filter(None, (each.first_error for each in entry.summaries)), "")
            log.warning("%s failed %d episodes. The first: %s", where, failures, first)
            any_failed = True
        if entry.unrepeatable:
            log.warning(
                "%s is not repeatable: a fresh instance acted differently on the same episodes "
                "(%s). It must keep nothing between episodes, and seed itself in reset(seed).",
                *(where, "; ".join(sorted(entry.unrepeatable))),
            )
    return any_failed
