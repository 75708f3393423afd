"""The first stage of every learned solver: from samples and buildings to an intermediate map."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from srcloc_envs.errors import OptionError
from srcloc_envs.options import check_choice, check_integer, check_number
from srcloc_localizers.learning.folders import WeightsError
from srcloc_localizers.learning.weights import Weights, load_weights
from srcloc_localizers.msl.learned.detectors import DETECTORS
from srcloc_localizers.msl.learned.inputs import INPUT_CHANNELS, input_channels
from srcloc_localizers.msl.learned.networks.first_stages import M2SNet, PMNet, UNet

SHIPPED = Path(__file__).with_name("weights")
TARGETS = ("local", "patches", "whole")
WHOLE_MAP_DBM, WHOLE_MAP_DB_PER_UNIT = -30.0, 6.0
"""A network's output for a whole map is the field less the first, over the second."""

SHARPEST_PEAK_DB = 5.0
"""A source stands 4 dB above the median of its 3 x 3 pixels. More is overshoot at a wall's step."""

MAX_LOOKS = 8
CROP_STEP_PX = 16
_TILE_PX, _HALO_PX = 448, 64


@dataclass(frozen=True)
class FirstStageSettings:
    """A first stage and its training."""

    size: str = "compact"
    network: str = "m2snet"
    widths: tuple[int, ...] = (32, 64, 64)
    """The channels at each level."""
    fold: int = 2
    """The side of the blocks of pixels that M2SNet folds into channels."""
    dropout: float = 0.0
    """At M2SNet's deepest level."""
    inputs: str = "backprojected"
    """`raw` is the paper's two channels."""
    target: str = "local"
    """The map to draw, which the recipe fixes."""
    radius_m: float = 2.0
    """Of a local area."""
    detector: str = "persistence-local"
    """The one whose threshold is tuned."""
    looks: int = 2
    """The solver's default. Above 1, training includes what a first look leaves."""
    critic_width: int = 0
    """Above 0, a patch critic makes the training adversarial."""
    pretrained: str = "none"
    """`shipped` or a folder: an LRM-MSL first stage of the same shape to begin from."""
    dataset: str = "sim"
    scenes: str = "paper"
    """`field` trains and validates under the stresses of `msl-field`."""
    roughen: bool = True
    """Add noise, unequal powers and the flaws of real maps to some of the `paper` scenes."""
    loss: str = "cross-entropy"
    source_weight: float = 2.0
    """Of the pixels at a source, in the loss."""
    optimiser: str = "muon"
    learning_rate: float = 3e-3
    weight_decay: float = 0.02
    batch: int = 24
    crop_px: int = 32
    late_crop_px: int = 64
    """Crops grow from `crop_px` to this, and the batch shrinks as they do."""
    steps_per_scene: int = 3
    """Steps between new scenes."""
    validation_scenes: int = 240
    """These choose the checkpoint and the threshold."""

    def __post_init__(self) -> None:
        check_choice("network", self.network, ("m2snet", "unet", "pmnet"))
        check_choice("inputs", self.inputs, INPUT_CHANNELS)
        check_choice("target", self.target, TARGETS)
        check_choice("scenes", self.scenes, ("paper", "field"))
        check_choice("detector", self.detector, DETECTORS)
        check_choice("loss", self.loss, ("cross-entropy", "squared", "absolute"))
        check_choice("optimiser", self.optimiser, ("muon", "adamw"))
        if self.target == "whole" and self.loss == "cross-entropy":
            raise OptionError("a whole map is in dB: expected the squared or absolute loss")
        check_integer("the count of widths", len(self.widths), 2, 5)
        for width in self.widths:
            check_integer("a width", width, 4, 2048)
        check_integer("fold", self.fold, 1, 2)
        check_integer("looks", self.looks, 1, MAX_LOOKS)
        check_integer("critic_width", self.critic_width, 0, 256)
        check_number("dropout", self.dropout, 0, 0.9)
        check_number("radius_m", self.radius_m, 0.75, 10)
        check_number("source_weight", self.source_weight, 1, 10_000)
        check_number("learning_rate", self.learning_rate, 1e-8, 1)
        check_number("weight_decay", self.weight_decay, 0, 1)
        check_integer("batch", self.batch, 2, 4096)
        check_choice("crop_px", self.crop_px, range(32, 257, CROP_STEP_PX))
        check_choice("late_crop_px", self.late_crop_px, range(self.crop_px, 257, CROP_STEP_PX))
        check_integer("steps_per_scene", self.steps_per_scene, 1)
        check_integer("validation_scenes", self.validation_scenes, 1, 1000)


class FirstStage:
    """A network with the settings that say what it reads and draws. Maps can be of any size.

    Called with an observation's arrays, it gives a float32 (H, W) map: grey levels of 0 to 255
    for the target `local`, 0 to 1 for `patches`, and dBm for `whole`.
    """

    weights: Weights
    """Present once loaded."""

    def __init__(self, settings: FirstStageSettings) -> None:
        self.settings = settings
        inputs = INPUT_CHANNELS[settings.inputs]
        self.network: M2SNet | UNet | PMNet
        if settings.network == "m2snet":
            self.network = M2SNet(inputs, settings.widths, settings.fold, settings.dropout)
        else:
            self.network = (UNet if settings.network == "unet" else PMNet)(inputs, settings.widths)
        # Nearly every pixel is background, so begin by saying so.
        self.network.head.state_dict()["bias"].fill_(-4.0)
        self.network.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @classmethod
    def load(cls, weights: Path | str | None = None, solver: str = "lrm-msl") -> Self:
        """Load a training output folder, or else the first stage that ships for `solver`."""
        name = "m2snet" if solver == "lrm-msl" else solver
        held = load_weights(weights or SHIPPED / f"{name}.safetensors", solver)
        if "target" not in held.card.settings:
            raise WeightsError(f"{held.path} holds a second stage: expected a first stage")
        # Building draws initial weights, which must not move the caller's random numbers.
        with torch.random.fork_rng(devices=[]):
            stage = cls(held.settings(FirstStageSettings))
        held.load_into(stage.network)
        stage.weights = held
        return stage

    def __call__(
        self, buildings: np.ndarray, sampled: np.ndarray, rss_dbm: np.ndarray
    ) -> np.ndarray:
        return self.draw(input_channels(self.settings.inputs, buildings, sampled, rss_dbm))

    @torch.no_grad()
    def draw(self, channels: np.ndarray) -> np.ndarray:
        """Draw the map from (C, H, W) input channels, in tiles so that memory stays bounded."""
        inputs = torch.from_numpy(channels)[None]
        output = torch.empty(channels.shape[1:])
        for top, left in product(*(range(0, side, _TILE_PX) for side in output.shape)):
            above, before = min(top, _HALO_PX), min(left, _HALO_PX)
            bottom, right = top + _TILE_PX, left + _TILE_PX
            tile = inputs[..., top - above : bottom + _HALO_PX, left - before : right + _HALO_PX]
            drawn = self._forward(tile)[above : above + _TILE_PX, before : before + _TILE_PX]
            output[top:bottom, left:right] = drawn
        if self.settings.target == "whole":
            return without_spikes((WHOLE_MAP_DBM + WHOLE_MAP_DB_PER_UNIT * output).numpy())
        return (output.sigmoid() * (255 if self.settings.target == "local" else 1)).numpy()

    def _forward(self, tile: Tensor) -> Tensor:
        height, width = tile.shape[2:]
        multiple, device = self.network.multiple, self.network.head.weight.device
        padded = functional.pad(tile.float(), (0, -width % multiple, 0, -height % multiple))
        padded = padded.to(device, memory_format=torch.channels_last)
        return self.network(padded)[0, 0, :height, :width].cpu()


def without_spikes(field_dbm: np.ndarray) -> np.ndarray:
    return np.minimum(field_dbm, cv2.medianBlur(field_dbm, 3) + SHARPEST_PEAK_DB)
