"""Print SourceNet's error on the maps of several first stages: the LRM-MSL paper's Table VIII.

python benchmarks/studies/global_or_local.py FIRST_STAGE...

Every scene has one source. Each first stage gets a SourceNet of its own, trained on its maps.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer

from srcloc_envs.msl.options import MSLOptions
from srcloc_envs.msl.scenes import SceneBuilder
from srcloc_localizers.learning.folders import solver_of
from srcloc_localizers.learning.optimisers import Descent
from srcloc_localizers.msl.learned.first_stage import FirstStage
from srcloc_localizers.msl.learned.inputs import input_channels
from srcloc_localizers.msl.learned.second_stage import SecondStage, SecondStageSettings
from srcloc_localizers.msl.learned.separation import LocalArea, separate
from srcloc_localizers.msl.learned.targets import FLOOR_DBM, PEAK_DBM
from srcloc_localizers.msl.learned.training.second_stage import STEPS, Example, batch_loss

SETTINGS = SecondStageSettings(window_px=21)


def main(
    first_stages: list[Path], train_scenes: int = 1000, test_scenes: int = 400, steps: int = STEPS
) -> None:
    stages = [FirstStage.load(path, solver_of(path)) for path in first_stages]
    training, tests = examples(stages, "train", train_scenes), examples(stages, "test", test_scenes)
    print("| map | mLE m | median m | empty maps |\n|---|--:|--:|--:|")
    for stage, pool, test in zip(stages, training, tests, strict=True):
        areas, sources_m = zip(*test, strict=True)
        errors_m = np.linalg.norm(trained(pool, steps)(areas) - sources_m, axis=1)
        is_global = stage.settings.target == "whole"
        name = "global" if is_global else f"local, {stage.settings.radius_m:g} m"
        empty = test_scenes - len(test)
        print(f"| {name} | {errors_m.mean():.3f} | {np.median(errors_m):.3f} | {empty} |")


def examples(stages: Sequence[FirstStage], split: str, count: int) -> list[list[Example]]:
    """Give each stage's examples from the same scenes. An empty map gives none."""
    builder = SceneBuilder("sim", split, MSLOptions.build(sources=1))
    found: list[list[Example]] = [[] for _ in stages]
    for episode in range(count):
        scene = builder.build(np.random.default_rng([0, episode]), episode)
        channels = input_channels("backprojected", **scene.observation())
        for stage, pool in zip(stages, found, strict=True):
            drawn = stage.draw(channels)
            areas = [round_the_peak(drawn)] if stage.settings.target == "whole" else separate(drawn)
            pool += [(area, scene.sources_m[0]) for area in areas[:1]]
    return found


def round_the_peak(field_dbm: np.ndarray) -> LocalArea:
    """Fill SourceNet's window with a whole map's grey levels."""
    side = SETTINGS.window_px
    corner = np.subtract(np.unravel_index(field_dbm.argmax(), field_dbm.shape), side // 2)
    pixels = np.argwhere(np.ones((side, side))) + corner
    pixels = pixels[((pixels >= 0) & (pixels < field_dbm.shape)).all(axis=1)]
    grey = np.interp(field_dbm[tuple(pixels.T)], (FLOOR_DBM, PEAK_DBM), (1, 255))
    return LocalArea(pixels, grey, field_dbm.shape)


def trained(pool: Sequence[Example], steps: int) -> SecondStage:
    torch.manual_seed(0)
    stage, rng = SecondStage(SETTINGS), np.random.default_rng(0)
    network = stage.network.train()
    descent = Descent(network, SETTINGS.optimiser, SETTINGS.learning_rate, SETTINGS.weight_decay)
    for step in range(steps):
        descent.step(batch_loss(stage, pool, rng), step / steps)
    network.eval()
    return stage


if __name__ == "__main__":
    typer.run(main)
