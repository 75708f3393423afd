"""`lrm-msl` and its learned rivals, as solvers of MSLStatic-v0."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srcloc_envs.errors import OptionError
from srcloc_envs.options import check_integer, check_number
from srcloc_envs.task import Task
from srcloc_localizers.learning.folders import read_card, weights_file
from srcloc_localizers.msl.base import Localizer
from srcloc_localizers.msl.learned.detectors import DETECTORS
from srcloc_localizers.msl.learned.first_stage import MAX_LOOKS, FirstStage
from srcloc_localizers.msl.learned.passes import find_sources
from srcloc_localizers.msl.learned.second_stage import (
    FIRST_STAGE_NAME,
    SecondStage,
    is_second_stage,
)
from srcloc_localizers.msl.learned.separation import PAPER_THRESHOLD, RULES, LocalArea, separate


class _Learned(Localizer):
    """Reads sources off a first stage's map, then takes them out and looks again."""

    def __init__(
        self, task: Task, first_stage: FirstStage, threshold: float, looks: int | None
    ) -> None:
        super().__init__(task)
        self.looks = first_stage.settings.looks if looks is None else looks
        check_integer("looks", self.looks, 1, MAX_LOOKS)
        self.first_stage, self.threshold = first_stage, threshold
        shown = ("size", "network", "widths", "inputs", "target", "radius_m")
        self.settings: dict[str, Any] = {
            name: getattr(first_stage.settings, name) for name in shown
        }
        self.settings |= {"threshold": threshold, "looks": self.looks}
        self.training_seed = first_stage.weights.card.seed
        self.training_steps = first_stage.weights.card.steps
        self.training_curve = first_stage.weights.card.curve
        self.weights_sha256 = first_stage.weights.sha256

    @abstractmethod
    def read(self, drawn: np.ndarray) -> np.ndarray:
        """Give the (N, 2) positions that a first stage's map shows, the surest first."""

    def locate(self, buildings: np.ndarray, sampled: np.ndarray, rss_dbm: np.ndarray) -> np.ndarray:
        seen = {"buildings": buildings, "sampled": sampled, "rss_dbm": rss_dbm}
        return find_sources(self.first_stage, self.read, seen, self.first_stage(**seen), self.looks)


class LrmMsl(_Learned):
    """LRM-MSL: draw a local radio map, split it into connected areas, and place a source in each.

    Args:
        weights: A training output folder, or None for the stages that ship. A second stage's
            folder holds both stages. A first stage's is run with the centre of mass.
        threshold: The grey level above which a pixel belongs to a local area.
        second_stage: Replaces the second stage with `argmax`, `centre-of-mass`, or a folder's.
        looks: The most maps to draw. The paper draws 1. None is the first stage's own setting.
    """

    def __init__(
        self,
        task: Task,
        weights: Path | str | None = None,
        threshold: float = PAPER_THRESHOLD,
        second_stage: Path | str | None = None,
        looks: int | None = None,
    ) -> None:
        check_number("threshold", threshold, 0, 255)
        if weights is not None and is_second_stage(read_card(weights)):
            second_stage = second_stage or weights
            weights = weights_file(weights).with_name(FIRST_STAGE_NAME)
        elif weights is not None:
            second_stage = second_stage or "centre-of-mass"
        super().__init__(task, FirstStage.load(weights), threshold, looks)
        self.second_stage: Callable[[Sequence[LocalArea]], np.ndarray]
        if isinstance(second_stage, str) and second_stage in RULES:
            self.second_stage = RULES[second_stage]
            self.settings["second_stage"] = second_stage
        elif second_stage is None or Path(second_stage).exists():
            self.second_stage = stage = SecondStage.load(second_stage)
            self.settings["second_stage"] = stage.settings.network
            self.settings["attention"] = stage.settings.attention
            both = self.weights_sha256 + stage.weights.sha256
            self.weights_sha256 = hashlib.sha256(both.encode()).hexdigest()
        else:
            raise OptionError(
                f"unknown second_stage {str(second_stage)!r}: "
                f"expected {', '.join(RULES)} or a training output folder"
            )

    def read(self, drawn: np.ndarray) -> np.ndarray:
        return self.second_stage(separate(drawn, self.threshold))


class _MapAndDetector(_Learned):
    """A first stage, then its detector. The threshold is by default the one tuned in training."""

    trained_as: str

    def __init__(
        self,
        task: Task,
        weights: Path | str | None = None,
        threshold: float | None = None,
        looks: int | None = None,
    ) -> None:
        stage = FirstStage.load(weights, self.trained_as)
        if threshold is None:
            threshold = stage.weights.card.validation["threshold"]
        check_number("threshold", threshold, -255, 255)
        super().__init__(task, stage, threshold, looks)
        self.settings["detector"] = stage.settings.detector

    def read(self, drawn: np.ndarray) -> np.ndarray:
        return DETECTORS[self.first_stage.settings.detector](drawn).above(self.threshold)


class LrmPeak(_MapAndDetector):
    """The local radio map of `lrm-msl`, then its most persistent peaks."""

    trained_as = "lrm-msl"


class LrmField(_MapAndDetector):
    """`lrm-peak`, trained under the stresses of `msl-field`."""

    trained_as = "lrm-field"


class Tldl(_MapAndDetector):
    """TL;DL: a U-Net draws a 3 x 3 patch at each source. Its answers are whole pixels."""

    trained_as = "tldl"


class CganPeak(_MapAndDetector):
    """A conditional GAN draws the whole radio map, and its most persistent peaks are sources."""

    trained_as = "cgan-peak"


class ImNet(_MapAndDetector):
    """A network draws the whole radio map, and a CFAR detector picks whole pixels from it."""

    trained_as = "imnet"
