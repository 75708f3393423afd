"""One run of a recipe: its folder, progress, curves, validation and checkpoints.

def train(run: TrainingRun) -> None:
    settings = run.settings(Settings, SIZES)
    network, optimiser = ...
    run.begin(network, solver="mine", steps=10_000, keep={"optimiser": optimiser},
              validate=lambda: {"error_m": ...}, minimise="error_m", validate_every=500)
    while not run.finished:
        run.advance(1, loss=...)
"""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from srcloc_envs.errors import OptionError, SrclocError
from srcloc_envs.options import check_integer
from srcloc_localizers.learning.archive import read_archive, write_archive
from srcloc_localizers.learning.devices import describe_device, open_device
from srcloc_localizers.learning.folders import (
    CHECKPOINT_NAME,
    CURVES_NAME,
    WEIGHTS_NAME,
    Card,
    Curve,
    read_card,
)
from srcloc_localizers.learning.optimisers import match_memory_layout
from srcloc_localizers.learning.settings import Settings, Sizes, as_stored, build_settings
from srcloc_localizers.learning.weights import load_weights, save_weights


class TrainingRun:
    """What a recipe is given. `execute(recipe)` runs it.

    Args:
        steps: The length of the run. None is the recipe's own, or on resuming the run's own.
        seed: None is 0, or on resuming the run's own.
        changes: Settings that differ from the recipe's.
        start: Weights to begin from: an output folder, or "shipped".
        checkpoint_s: The longest wait between checkpoints, in seconds.
    """

    def __init__(
        self,
        recipe: str,
        out: Path | str,
        *,
        steps: int | None = None,
        seed: int | None = None,
        device: str = "auto",
        changes: Mapping[str, Any] | None = None,
        start: Path | str | None = None,
        resume: bool = False,
        checkpoint_s: float = 60.0,
    ) -> None:
        if steps is not None:
            check_integer("steps", steps, 1)
        if seed is not None:
            check_integer("seed", seed, 0, 2**32 - 1)
        self.recipe, self.out, self.device = recipe, Path(out), open_device(device)
        self.seed = seed or 0
        self.step = 0
        self._asked_steps, self._changes, self._start = steps, dict(changes or {}), start
        self._checkpoint_s = checkpoint_s
        self._saved = read_archive(self.out / CHECKPOINT_NAME, "checkpoint") if resume else None
        if self._saved is None:
            self._refuse_used_folder()
        else:
            self._resume(self._saved, seed)
        self.rng = np.random.default_rng([self.seed, self.step])
        """The recipe's random numbers. A resumed run draws new ones, not the same again."""

    def execute(self, train: Callable[["TrainingRun"], None]) -> Card:
        """Run a recipe to its end, and give the card of the best weights."""
        with ExitStack() as self._open:
            self._began_cpu_s, self._began_wall_s = time.process_time(), time.monotonic()
            torch.manual_seed(int(self.rng.integers(2**63)))
            train(self)
        return read_card(self.out)

    def settings(self, settings_class: type[Settings], sizes: Sizes | None = None) -> Settings:
        """Build the recipe's settings, a subclass of `Options`, with the user's changes."""
        settings = build_settings(settings_class, self._changes, sizes)
        self._settings = as_stored(settings)
        return settings

    def load_part(self, part: nn.Module, recipe: str, weights: str, shipped: Path) -> None:
        """Fill a frozen part of the network with what another recipe trained.

        A run that is resumed, or started from weights, keeps the part that those hold.
        """
        if self._start is not None and weights != "shipped":
            raise OptionError(f"--start brings its own {recipe}, so {weights} cannot be used")
        if self._start is None and self._saved is None:
            load_weights(shipped if weights == "shipped" else weights, recipe).load_into(part)

    def begin(
        self,
        network: nn.Module,
        *,
        solver: str,
        steps: int,
        keep: Mapping[str, Any],
        validate: Callable[[], Mapping[str, float]],
        minimise: str,
        validate_every: int,
        shipped: Path | None = None,
    ) -> None:
        """Restore what there is to restore, and open the output folder.

        Args:
            network: What the weights file holds.
            solver: The built-in solver that can run those weights.
            steps: The recipe's own length.
            keep: All else that a checkpoint holds. Each has `state_dict` and `load_state_dict`.
            validate: Scores the network. The weights with the lowest `minimise` are kept.
            shipped: The file that `start="shipped"` means.
        """
        self.steps = self._asked_steps or steps
        self._network, self._solver, self._keep = network, solver, {**keep, "network": network}
        self._validate, self._minimise, self._validate_every = validate, minimise, validate_every
        self._best = math.inf
        self._history: dict[int, float] = {}
        self._started_from: dict[str, Any] | None = None
        if self._saved is not None:
            self._restore(self._saved)
        elif self._start is not None:
            self._load_start(self._start, shipped)
        self._open_folder()
        if self._saved is None and self._start is not None:
            self._keep_if_best()  # A stage never ends worse than it began.
        self._checkpoint()

    @property
    def finished(self) -> bool:
        return self.step >= self.steps

    @property
    def progress(self) -> float:
        """From 0 to 1, for schedules."""
        return min(1.0, self.step / self.steps)

    def advance(self, steps: int, **curves: float) -> None:
        """Count steps taken and plot `curves`. Validate and checkpoint when it is time."""
        for name, value in curves.items():
            if not math.isfinite(value):
                raise SrclocError(
                    f"training diverged: {name} is {value} after {self.step} steps. "
                    f"{self.out} is as it was at the last checkpoint. Try a lower learning rate"
                )
        validations_before = self.step // self._validate_every
        self.step += steps
        self._plot("train", curves)
        self._bar.update(self._bar.task_ids[0], completed=self.step, note=_in_words(curves))
        is_due = self.finished or self.step // self._validate_every > validations_before
        if is_due:
            self._keep_if_best()
        if is_due or time.monotonic() - self._checkpointed_s >= self._checkpoint_s:
            self._checkpoint()

    def _refuse_used_folder(self) -> None:
        if self.out.is_file() or any(self.out.glob("[!.]*")):
            raise SrclocError(
                f"{self.out} already exists and is never overwritten: "
                "give another --out, or --resume to continue a run there"
            )

    def _resume(self, saved: dict[str, Any], seed: int | None) -> None:
        if self._start is not None:
            raise OptionError("--start begins a new run, so it cannot go with --resume")
        card = Card(**saved["card"])
        held = {**card.settings, "recipe": card.recipe, "seed": card.seed}
        asked = {
            **self._changes,
            "recipe": self.recipe,
            "seed": card.seed if seed is None else seed,
        }
        for name, value in asked.items():
            if (list(value) if isinstance(value, tuple) else value) != held.get(name):
                raise OptionError(
                    f"{self.out} was begun with {name} {held.get(name)!r}, not {value!r}: "
                    "to change it, begin a new run from its weights with --start"
                )
        planned = saved["planned_steps"]
        self.seed, self.step, self._changes = card.seed, card.steps, card.settings
        self._asked_steps = self._asked_steps or planned
        if self._asked_steps != planned and self._asked_steps <= self.step:
            raise OptionError(
                f"{self.out} is at step {self.step:,} of {planned:,}, and --steps "
                f"{self._asked_steps} is the whole run's length: give a larger one, or none"
            )

    def _restore(self, saved: dict[str, Any]) -> None:
        for name, part in self._keep.items():
            part.load_state_dict(saved["state"][name])
            if isinstance(part, torch.optim.Optimizer):
                match_memory_layout(part)
        self._started_from = saved["card"]["started_from"]
        if curve := saved["card"].get("curve"):
            self._history = dict(zip(curve["steps"], curve["scores"], strict=True))
        self._began_cpu_s -= saved["card"]["cpu_s"]
        self._began_wall_s -= saved["card"]["wall_s"]
        # The weights may be newer than the checkpoint, so they say what is best.
        if (self.out / WEIGHTS_NAME).exists():
            self._best = read_card(self.out).validation[self._minimise]

    def _load_start(self, start: Path | str, shipped: Path | None) -> None:
        if start == "shipped":
            if shipped is None or not shipped.exists():
                raise OptionError(f"no weights ship for {self.recipe}: give --start a folder")
            start = shipped
        weights = load_weights(start)
        weights.load_into(self._network)
        self._started_from = asdict(weights.card)

    def _open_folder(self) -> None:
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            self._open.enter_context(filelock.FileLock(self.out / ".lock", timeout=0))
        except filelock.Timeout as error:
            raise SrclocError(f"another training run is writing to {self.out}") from error
        except OSError as error:
            raise SrclocError(f"cannot write to {self.out}: {error.strerror}") from error
        if self._saved is None:
            self._refuse_used_folder()
        # Purging hides what a killed run plotted after its last checkpoint.
        curves = SummaryWriter(str(self.out / CURVES_NAME), purge_step=self.step + 1)
        self._curves = self._open.enter_context(curves)
        note = TextColumn("{task.fields[note]}")
        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), note)
        self._bar = self._open.enter_context(Progress(*columns, console=Console(stderr=True)))
        self._bar.add_task(self.recipe, total=self.steps, completed=self.step, note="")

    def _keep_if_best(self) -> None:
        was_training = self._network.training
        self._network.eval()
        with torch.no_grad():
            scores = {name: float(score) for name, score in self._validate().items()}
        self._network.train(was_training)
        self._plot("validation", scores)
        if math.isfinite(scores[self._minimise]):
            self._history[self.step] = scores[self._minimise]
        is_best = scores[self._minimise] < self._best
        if is_best:
            self._best = scores[self._minimise]
            save_weights(self.out / WEIGHTS_NAME, self._network, self._card(scores))
        elif (self.out / WEIGHTS_NAME).exists():
            best = read_archive(self.out / WEIGHTS_NAME, "weights")
            best["card"]["curve"] = self._curve()
            write_archive(self.out / WEIGHTS_NAME, "weights", best)
        line = f"step {self.step}: {_in_words(scores)}{' (best)' if is_best else ''}"
        self._bar.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def _checkpoint(self) -> None:
        state = {name: part.state_dict() for name, part in self._keep.items()}
        content = {"card": asdict(self._card({})), "planned_steps": self.steps, "state": state}
        write_archive(self.out / CHECKPOINT_NAME, "checkpoint", content)
        self._curves.flush()
        self._checkpointed_s = time.monotonic()

    def _plot(self, group: str, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._curves.add_scalar(f"{group}/{name}", value, self.step)

    def _card(self, validation: dict[str, float]) -> Card:
        return Card(
            recipe=self.recipe,
            solver=self._solver,
            settings=self._settings,
            seed=self.seed,
            steps=self.step,
            cpu_s=round(time.process_time() - self._began_cpu_s, 1),
            wall_s=round(time.monotonic() - self._began_wall_s, 1),
            hardware=describe_device(self.device),
            validation=validation,
            started_from=self._started_from,
            curve=self._curve(),
        )

    def _curve(self) -> Curve:
        steps, scores = list(self._history), list(self._history.values())
        return Curve(metric=self._minimise, planned_steps=self.steps, steps=steps, scores=scores)


def _in_words(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())
