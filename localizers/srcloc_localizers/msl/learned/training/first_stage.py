"""Recipes for first stages: LRM-MSL's M2SNet, its alternatives, and the rivals' networks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from srcloc_envs.msl.metrics import summarize, tally
from srcloc_envs.msl.scenes import Scene
from srcloc_envs.options import check_choice
from srcloc_localizers.learning.devices import fast_precision
from srcloc_localizers.learning.optimisers import Descent
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.msl.learned.detectors import DETECTORS
from srcloc_localizers.msl.learned.first_stage import (
    CROP_STEP_PX,
    SHIPPED,
    FirstStage,
    FirstStageSettings,
)
from srcloc_localizers.msl.learned.inputs import INPUT_CHANNELS
from srcloc_localizers.msl.learned.networks.first_stages import PatchCritic
from srcloc_localizers.msl.learned.passes import find_sources
from srcloc_localizers.msl.learned.separation import centres_of_mass, separate
from srcloc_localizers.msl.learned.training.crops import CropPool
from srcloc_localizers.msl.learned.training.scenes import (
    field_scenes,
    training_scenes,
    validation_scenes,
)
from srcloc_localizers.msl.tuning import best_threshold

VALIDATE_EVERY = 10_000
FIRST_SCENES = 36
ADVERSARIAL_WEIGHT = 0.002

PAPER = {
    "pretrained": "none",
    "fold": 1,
    "inputs": "raw",
    "looks": 1,
    "loss": "squared",
    "source_weight": 20.0,
    "optimiser": "adamw",
    "learning_rate": 1e-3,
    "weight_decay": 1e-4,
    "batch": 32,
    "crop_px": 64,
    "late_crop_px": 128,
    "steps_per_scene": 1,
}
CLASSIC_UNET = {"network": "unet", "widths": (64, 128, 256, 512, 1024)}
SMALL_UNET = {"network": "unet", "widths": (16, 32, 64)}


@dataclass(frozen=True)
class Recipe:
    """Called with a `TrainingRun`. `paper` changes the settings further than `compact` does."""

    solver: str
    steps: int
    compact: Mapping[str, Any] = field(default_factory=dict)
    paper: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[str, Mapping[str, Any]]:
        return {"compact": self.compact, "paper": {**self.compact, **PAPER, **self.paper}}

    def __call__(self, run: TrainingRun) -> None:
        settings = run.settings(FirstStageSettings, self.sizes)
        own_target = self.compact.get("target", "local")
        check_choice(f"target of {run.recipe}", settings.target, [own_target])
        train(run, settings, self.solver, self.steps)


# A rival begins where M2SNet ended, which costs far less than as long a run of its own.
RIVAL_STEPS = 6_000
_RIVAL = {"pretrained": "shipped", "learning_rate": 1.5e-3, "crop_px": 48, "batch": 16}
_WHOLE = {**_RIVAL, "target": "whole", "source_weight": 30.0}
m2snet = Recipe("lrm-msl", 40_000, paper={"widths": (64, 64, 64, 64), "dropout": 0.5})
radiounet = Recipe("lrm-msl", 10_000, SMALL_UNET, CLASSIC_UNET)
pmnet = Recipe(
    "lrm-msl",
    10_000,
    {"network": "pmnet", "widths": (16, 32, 64)},
    {"widths": (64, 128, 320, 608)},
)
rme_gan = Recipe(
    "lrm-msl", 10_000, {**SMALL_UNET, "critic_width": 8}, {**CLASSIC_UNET, "critic_width": 64}
)
tldl = Recipe(
    "tldl", RIVAL_STEPS, {**_RIVAL, "target": "patches", "detector": "maxima"}, CLASSIC_UNET
)
cgan_peak = Recipe(
    "cgan-peak",
    RIVAL_STEPS,
    {**_WHOLE, "detector": "persistence", "loss": "absolute", "critic_width": 8},
    {**CLASSIC_UNET, "loss": "absolute", "critic_width": 64},
)
imnet = Recipe(
    "imnet", RIVAL_STEPS, {**_WHOLE, "detector": "cfar", "loss": "squared"}, CLASSIC_UNET
)
# A source in the field is known to some metres at best, so its area and the crops are wider.
# Cancelling it needs the law and the gain, so there is no second look.
_FIELD = {"scenes": "field", "radius_m": 4.0, "late_crop_px": 96, "batch": 12, "looks": 1}
lrm_field = Recipe("lrm-field", 20_000, {**_RIVAL, **_FIELD, "steps_per_scene": 4})


def train(run: TrainingRun, settings: FirstStageSettings, solver: str, steps: int) -> None:
    stage = FirstStage(settings)
    if settings.pretrained != "none" and run.step == 0:
        named = None if settings.pretrained == "shipped" else settings.pretrained
        FirstStage.load(named).weights.load_into(stage.network)
    network = stage.network.to(run.device).train()
    descent = Descent(network, settings.optimiser, settings.learning_rate, settings.weight_decay)
    adversary = Adversary(settings, run.device) if settings.critic_width else None
    if settings.scenes == "field":
        scenes = field_scenes(run.rng, settings.dataset)
    else:
        scenes = training_scenes(run.rng, settings.dataset, settings.roughen, settings.looks > 1)
    pool = CropPool(run.rng, scenes, settings)
    pool.add_scene()  # A dataset that cannot serve fails here, before a folder is made.

    @cache
    def held_out() -> list[Scene]:
        return list(
            validation_scenes(settings.dataset, settings.validation_scenes, settings.scenes)
        )

    run.begin(
        network,
        solver=solver,
        steps=steps,
        keep={**descent.optimisers, **(adversary.parts if adversary else {})},
        validate=lambda: validate(stage, solver, held_out()),
        minimise="ospa_m",
        validate_every=VALIDATE_EVERY,
        shipped=SHIPPED / f"{run.recipe}.safetensors",
    )
    for _ in range(min(FIRST_SCENES, run.steps - run.step) - 1):
        pool.add_scene()
    while not run.finished:
        if run.step % settings.steps_per_scene == 0:
            pool.add_scene()
        crop_px = crop_side_px(settings, run.progress)
        count = max(2, round(settings.batch * settings.crop_px / crop_px))
        inputs, targets = (part.to(run.device) for part in pool.batch(count, crop_px))
        with fast_precision(run.device):
            outputs = network(inputs)
        outputs = outputs.float()
        loss = map_loss(outputs, targets, settings)
        if adversary:
            maps = outputs if settings.target == "whole" else outputs.sigmoid()
            loss = loss + ADVERSARIAL_WEIGHT * adversary.contest(inputs, maps, targets)
        descent.step(loss, run.progress)
        run.advance(1, loss=loss.item())


def crop_side_px(settings: FirstStageSettings, progress: float) -> int:
    """Small crops teach fastest, but a network that saw no others expects a source in each."""
    growth_px = (settings.late_crop_px - settings.crop_px) * progress**2
    return settings.crop_px + CROP_STEP_PX * round(growth_px / CROP_STEP_PX)


def map_loss(outputs: Tensor, targets: Tensor, settings: FirstStageSettings) -> Tensor:
    """Average the error over pixels, counting those at a source `source_weight` times."""
    is_whole = settings.target == "whole"
    # A whole map passes 0 about 4 m from a source.
    weights = torch.where(targets > 0, settings.source_weight, 1.0)
    if settings.loss == "cross-entropy":
        return functional.binary_cross_entropy_with_logits(outputs, targets, weights)
    errors = (outputs if is_whole else outputs.sigmoid()) - targets
    errors = errors.square() if settings.loss == "squared" else errors.abs()
    return (weights * errors).sum() / weights.sum()


def validate(stage: FirstStage, solver: str, scenes: list[Scene]) -> dict[str, float]:
    """Tune the detector's threshold on first looks, and score the stage as its solver uses it."""
    detect = DETECTORS[stage.settings.detector]
    maps = [stage(**scene.observation()) for scene in scenes]
    truths_m = [scene.sources_m for scene in scenes]
    threshold, _ = best_threshold([detect(drawn) for drawn in maps], truths_m)

    def read(drawn: np.ndarray) -> np.ndarray:
        if solver == "lrm-msl":
            return centres_of_mass(separate(drawn))
        return detect(drawn).above(threshold)

    found_m = [
        find_sources(stage, read, scene.observation(), drawn, stage.settings.looks)
        for scene, drawn in zip(scenes, maps, strict=True)
    ]
    metrics = summarize([tally(*pair) for pair in zip(truths_m, found_m, strict=True)])
    shown = {name: metrics[name] for name in ("ospa_m", "mle_m", "far", "mdr")}
    return {name: value for name, value in shown.items() if value is not None} | {
        "threshold": threshold
    }


class Adversary:
    """The critic of a conditional GAN, with its optimiser."""

    def __init__(self, settings: FirstStageSettings, device: torch.device) -> None:
        self._device = device
        self._critic = PatchCritic(INPUT_CHANNELS[settings.inputs], settings.critic_width)
        self._critic.to(device)
        self._optimiser = torch.optim.Adam(self._critic.parameters(), 2e-4, betas=(0.5, 0.999))
        self.parts = {"critic": self._critic, "critic_optimiser": self._optimiser}

    def contest(self, inputs: Tensor, drawn: Tensor, true: Tensor) -> Tensor:
        """Train the critic for a step, and give the generator's loss against it."""
        self._optimiser.zero_grad()
        (self._doubt(inputs, true, 1.0) + self._doubt(inputs, drawn.detach(), 0.0)).backward()
        self._optimiser.step()
        return self._doubt(inputs, drawn, 1.0)

    def _doubt(self, inputs: Tensor, maps: Tensor, label: float) -> Tensor:
        with fast_precision(self._device):
            logits = self._critic(inputs, maps).float()
        return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))
