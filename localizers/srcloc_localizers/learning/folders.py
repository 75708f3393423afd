"""What a training output folder holds. Nothing here imports torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from srcloc_envs.errors import SrclocError, needs_extra

FORMAT_VERSION = 2
"""Version 1 had no learning curve in its card."""
WEIGHTS_NAME = "weights.safetensors"
CHECKPOINT_NAME = "checkpoint.safetensors"
CURVES_NAME = "tensorboard"


class WeightsError(SrclocError):
    """Weights or a checkpoint that are missing, damaged or meant for something else."""


class Curve(TypedDict):
    """The validation score that chose the weights, each time it was taken."""

    metric: str
    planned_steps: int
    steps: list[int]
    scores: list[float]


@dataclass(frozen=True)
class Card:
    """How a set of weights came to be. Steps and times are those of its last stage."""

    recipe: str
    solver: str
    settings: dict[str, Any]
    seed: int
    steps: int
    cpu_s: float
    wall_s: float
    hardware: str
    validation: dict[str, float]
    started_from: dict[str, Any] | None
    """The card of the stage before, if training began from its weights."""
    curve: Curve | None = None
    """Of the whole run, so it may go on past `steps`."""


def weights_file(weights: Path | str) -> Path:
    """Accept a training output folder or the weights file itself."""
    path = Path(weights)
    return path / WEIGHTS_NAME if path.is_dir() else path


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """Read what srcloc wrote beside the tensors of a `weights` or `checkpoint` file."""
    with needs_extra("learn", "Reading trained weights"):
        from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise WeightsError(f"{path} is missing: expected a {kind} file from `srcloc train`")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})[f"srcloc_{kind}"])
        is_newer = header["format_version"] > FORMAT_VERSION
    except (SafetensorError, OSError, ValueError) as error:
        raise WeightsError(f"{path} is cut short or damaged ({error})") from error
    except (KeyError, TypeError) as error:
        raise WeightsError(f"{path} is not a {kind} file from `srcloc train`") from error
    if is_newer:
        raise WeightsError(
            f"{path} has format version {header['format_version']}, and this srcloc reads "
            f"1 to {FORMAT_VERSION}: upgrade srcloc"
        )
    return header


def read_card(weights: Path | str) -> Card:
    path = weights_file(weights)
    header = read_header(path, "weights")
    try:
        return Card(**header["content"]["card"])
    except (KeyError, TypeError) as error:
        raise WeightsError(f"{path} is damaged: its description is incomplete") from error


def solver_of(folder: Path | str) -> str:
    """Name the built-in solver that runs the weights in a training output folder."""
    return read_card(folder).solver
