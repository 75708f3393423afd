"""manifest.json: all that fixes a run's rows, how they are scored, and where they were made."""

import json
import os
import platform
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from srcloc_bench.errors import RunError
from srcloc_bench.store import format1
from srcloc_envs.datasets.base import Origin
from srcloc_envs.description import Metric, TaskSpec
from srcloc_envs.options import first_fault
from srcloc_envs.storage import atomic_path
from srcloc_envs.suites import MAX_CONDITIONS, MAX_EPISODES, Condition
from srcloc_localizers.hardware import processor_name

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
RETRAINED = "@retrained"
"""Marks the method of a built-in solver that ran a training folder."""
TIME = Metric("", "ms/decision", per="decisions")
"""`act_s`, which the runner adds to every task's metrics."""

Count = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
_LARGEST = 10**15
Steps = Annotated[int, Field(ge=0, le=_LARGEST)]


class _Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class DatasetCard(_Card):
    name: str
    fingerprint: str
    origin: Origin
    note: str = ""


class CurveCard(_Card):
    """A validation score against the steps of one training."""

    metric: str
    planned_steps: Steps
    steps: list[Steps] = Field(min_length=1)
    scores: list[Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]]

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if len(self.steps) != len(self.scores) or self.steps != sorted(self.steps):
            raise ValueError("a training curve needs rising steps, and one score for each")
        return self


class SolverCard(_Card):
    name: str
    method: str
    """The name that several trainings of one solver share."""
    privileged: bool
    settings: Any
    arguments: dict[str, Any] = {}
    """What `--set` gave its constructor."""
    caveat: str = ""
    training_seed: int | None
    training_steps: int | None
    training_curve: CurveCard | None = None
    weights_sha256: str | None
    source_sha256: str | None
    files: dict[str, str] = {}
    """The SHA-256 of each local module that it imported, and of the weights that it read."""

    @property
    def training_length(self) -> int | None:
        """How long the training ran, whichever checkpoint it kept and however far it overshot."""
        curve = self.training_curve
        return min(curve.planned_steps, curve.steps[-1]) if curve else self.training_steps


class TaskCard(_Card):
    """As much of a `TaskSpec` as a report needs."""

    site: str
    metrics: dict[str, Metric]
    ranked_by: str
    headline: str | None
    axis_titles: dict[str, str]

    @classmethod
    def of(cls, task: TaskSpec) -> Self:
        return cls.model_validate(task, from_attributes=True)

    @property
    def tallies(self) -> list[str]:
        pairs = (metric.tallies(name) for name, metric in self.metrics.items())
        return list(dict.fromkeys(name for pair in pairs for name in pair if name != "episodes"))

    @property
    def timed_metrics(self) -> dict[str, Metric]:
        return {**self.metrics, "act_s": TIME}


class Hardware(_Card):
    cpu: str
    cores: int | None
    system: str
    python: str

    @classmethod
    def detect(cls) -> Self:
        system, python = platform.system(), platform.python_version()
        return cls(cpu=processor_name(), cores=os.cpu_count(), system=system, python=python)


class Manifest(_Card):
    package_version: str
    env_id: str
    suite_name: str
    suite_version: int
    dataset: DatasetCard
    split: str
    seed: int = Field(ge=0)
    episodes: Count | None
    """The count that was asked of each condition. None is all that there are."""
    timeout_s: float | None
    solver: SolverCard
    config_hashes: dict[str, str]
    """For the label of each condition that was planned, a hash of what fixes its episodes."""
    counts: dict[str, Count] = {}
    """The conditions that have another count than `episodes`, since their test set is finite."""
    hardware: Hardware
    complete: bool = False
    skipped: list[str] = []
    """Conditions that the solver declined, or that the dataset could not finish."""
    unrepeatable: list[str] = []
    """Conditions in which a fresh solver acted differently."""
    seeds_by_condition: bool = True
    """Whether each condition gave the solver seeds of its own."""
    task: TaskCard
    suite_summary: str
    suite_conditions: list[Condition] = Field(max_length=MAX_CONDITIONS)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        known = {condition.label for condition in self.suite_conditions}
        for label in [*self.config_hashes, *self.counts, *self.skipped, *self.unrepeatable]:
            if label not in known:
                raise ValueError(f"it names {label!r}: expected a condition of {self.suite_name}")
        if self.episodes is None and self.config_hashes.keys() - self.counts.keys():
            raise ValueError("a condition has no count of episodes")
        for name in filter(None, [self.task.ranked_by, self.task.headline]):
            if name not in self.task.metrics:
                raise ValueError(f"it ranks or charts {name!r}: expected one of its metrics")
        return self

    @property
    def conditions(self) -> list[Condition]:
        """List the conditions that have rows."""
        labels = self.config_hashes.keys() - self.skipped
        return [condition for condition in self.suite_conditions if condition.label in labels]

    def count(self, condition: Condition) -> int:
        return self.counts.get(condition.label, self.episodes or 0)

    def check_resumes(self, found: Self, folder: Path) -> None:
        """Refuse to add to, or stand for, the run that is `found` unless these are its settings."""
        there, here = found._settings(), self._settings()
        # A solver may import a module late, or keep a cache of its own, so new files are no change.
        for settings, other in ((there, self), (here, found)):
            for name in settings["solver"]["files"].keys() - other.solver.files.keys():
                del settings["solver"]["files"][name]
        if not (found.solver.source_sha256 and self.solver.source_sha256):
            here["solver"]["source_sha256"] = found.solver.source_sha256
        if difference := _first_difference(there, here):
            raise RunError(
                f"{folder} holds a run with other settings: {difference}. "
                "Repeat its command to resume it, or choose another folder."
            )

    def write(self, folder: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **self.model_dump(mode="json")}
        with atomic_path(folder / MANIFEST_FILE) as draft:
            draft.write_text(json.dumps(content, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST_FILE
        try:
            content = json.loads(path.read_bytes())
            version = content.get("format_version") if isinstance(content, dict) else None
            if version not in (1, FORMAT_VERSION):
                raise ValueError(
                    f"it has format version {version!r}, and this srcloc reads 1 to "
                    f"{FORMAT_VERSION}. A newer format needs a newer srcloc."
                )
            content = format1.upgraded(content) if version == 1 else content
            return cls.model_validate_json(json.dumps(content), strict=True)
        except ValidationError as error:
            raise RunError(f"{path}: {first_fault(error)}") from None
        except (ValueError, RecursionError) as error:
            raise RunError(f"{path} cannot be read: {error}") from error

    def _settings(self) -> dict[str, Any]:
        fixed = {"env_id", "suite_name", "suite_version", "split", "seed", "episodes", "solver"}
        settings = self.model_dump(include=fixed, exclude={"solver": {"caveat", "training_curve"}})
        return settings | {
            "dataset": self.dataset.model_dump(include={"name", "fingerprint"}),
            "conditions": list(self.config_hashes),
            "config_hashes": self.config_hashes,
        }


def _first_difference(there: dict[str, Any], here: dict[str, Any], within: str = "") -> str | None:
    for name in {**here, **there}:
        old, new = there.get(name), here.get(name)
        if old != new:
            if isinstance(old, dict) and isinstance(new, dict):
                return _first_difference(old, new, f"{within}{name}.")
            return f"{within}{name} is {old!r} there and {new!r} here"
    return None
