"""Recipes for the second stage of LRM-MSL: SourceNet, and ResNets in its place."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from srcloc_envs.errors import SrclocError
from srcloc_envs.msl.metrics import MATCH_RADIUS_M
from srcloc_envs.msl.scenes import Scene
from srcloc_envs.storage import atomic_path
from srcloc_localizers.learning.optimisers import Descent
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.msl.learned.first_stage import SHIPPED, FirstStage
from srcloc_localizers.msl.learned.second_stage import (
    FIRST_STAGE_NAME,
    SecondStage,
    SecondStageSettings,
)
from srcloc_localizers.msl.learned.separation import LocalArea, centres_of_mass, separate
from srcloc_localizers.msl.learned.targets import local_radio_map
from srcloc_localizers.msl.learned.training.scenes import training_scenes, validation_scenes

STEPS = 1_000
POOL_AREAS = 20_000
FIRST_SCENES = 24

PAPER = {
    "widths": (32, 64, 128, 256, 512, 512),
    "hidden": (256, 128),
    "pool_all": False,
    "window_px": 200,
    "centred": False,
    "maps": "true",
    "loss": "squared",
    "optimiser": "adamw",
    "learning_rate": 1e-3,
    "weight_decay": 1e-4,
    "batch": 32,
    "steps_per_scene": 1,
}

Example = tuple[LocalArea, np.ndarray]
"""A local area, and where its source is."""


@dataclass(frozen=True)
class Recipe:
    """Called with a `TrainingRun`. `paper` changes the settings further than `compact` does."""

    compact: Mapping[str, Any] = field(default_factory=dict)
    paper: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[str, Mapping[str, Any]]:
        return {"compact": self.compact, "paper": {**self.compact, **PAPER, **self.paper}}

    def __call__(self, run: TrainingRun) -> None:
        train(run, run.settings(SecondStageSettings, self.sizes))


sourcenet = Recipe()
resnet18 = Recipe({"network": "resnet18", "widths": (8,)}, {"widths": (64,)})
resnet34 = Recipe({"network": "resnet34", "widths": (8,)}, {"widths": (64,)})
resnet50 = Recipe({"network": "resnet50", "widths": (8,)}, {"widths": (64,)})


def train(run: TrainingRun, settings: SecondStageSettings) -> None:
    kept = run.out / FIRST_STAGE_NAME
    named = None if settings.first_stage == "shipped" else settings.first_stage
    first = FirstStage.load(kept if kept.exists() else named)
    first.network.to(run.device)
    stage = SecondStage(settings)
    network = stage.network.to(run.device).train()
    descent = Descent(network, settings.optimiser, settings.learning_rate, settings.weight_decay)
    scenes = training_scenes(run.rng, settings.dataset, settings.roughen, first.settings.looks > 1)
    pool: deque[Example] = deque(maxlen=POOL_AREAS)
    for _ in range(FIRST_SCENES):
        pool += examples_in(next(scenes), first, settings.maps)
    _check_any(len(pool), first, "training")

    @cache
    def examples() -> list[Example]:
        held_out = validation_scenes(settings.dataset, settings.validation_scenes)
        found = [pair for scene in held_out for pair in examples_in(scene, first, settings.maps)]
        _check_any(len(found), first, "validation")
        return found

    run.begin(
        network,
        solver="lrm-msl",
        steps=STEPS,
        keep=descent.optimisers,
        validate=lambda: validate(stage, examples()),
        minimise="error_m",
        validate_every=STEPS // 4,
        shipped=SHIPPED / f"{run.recipe}.safetensors",
    )
    with atomic_path(kept) as draft:
        draft.write_bytes(first.weights.path.read_bytes())
    while not run.finished:
        if run.step % settings.steps_per_scene == 0:
            pool += examples_in(next(scenes), first, settings.maps)
        loss = batch_loss(stage, pool, run.rng)
        descent.step(loss, run.progress)
        run.advance(1, loss=loss.item())


def batch_loss(stage: SecondStage, pool: Sequence[Example], rng: np.random.Generator) -> Tensor:
    picks = rng.integers(len(pool), size=stage.settings.batch)
    areas, sources_m = zip(*(pool[at] for at in picks), strict=True)
    windows, origins_m = stage.frame(areas)
    windows, offsets_m = turn(rng, windows, torch.from_numpy(sources_m - origins_m).float())
    guessed_m = stage.offsets_m(windows)
    errors_m = (guessed_m - offsets_m.to(guessed_m.device)).norm(dim=1)
    return (errors_m if stage.settings.loss == "distance" else errors_m.square()).mean()


def examples_in(scene: Scene, first: FirstStage, maps: str) -> list[Example]:
    """Pair each local area with its source, leaving out false alarms."""
    if maps == "drawn":
        local_map = first(**scene.observation())
    else:
        local_map = local_radio_map(scene.field_dbm, scene.sources_m, first.settings.radius_m)
    areas = separate(local_map)
    return [
        (area, scene.sources_m[gaps_m.argmin()])
        for area, gaps_m in zip(areas, cdist(centres_of_mass(areas), scene.sources_m), strict=True)
        if gaps_m.min() <= MATCH_RADIUS_M
    ]


def turn(rng: np.random.Generator, windows: Tensor, offsets_m: Tensor) -> tuple[Tensor, Tensor]:
    """Apply one of a square's eight symmetries to windows and their offsets alike."""
    *mirrored, transposed = (rng.random(3) < 0.5).tolist()
    windows = windows.flip([axis for axis, on in zip((2, 3), mirrored, strict=True) if on])
    offsets_m = torch.where(torch.tensor(mirrored), -offsets_m, offsets_m)
    return (windows.mT, offsets_m.flip(1)) if transposed else (windows, offsets_m)


def validate(stage: SecondStage, examples: list[Example]) -> dict[str, float]:
    areas, sources_m = zip(*examples, strict=True)
    return {
        name: float(np.linalg.norm(place(areas) - np.array(sources_m), axis=1).mean())
        for name, place in (("error_m", stage), ("centre_of_mass_error_m", centres_of_mass))
    }


def _check_any(count: int, first: FirstStage, purpose: str) -> None:
    if count == 0:
        raise SrclocError(
            f"{first.weights.path} finds no source in the {purpose} scenes: "
            "train that first stage for longer"
        )
