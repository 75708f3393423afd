"""The `compact` observation as a network's input."""

from collections.abc import Mapping

from srcloc_envs.errors import needs_extra
from srcloc_envs.seek.compact import CELLS_M

with needs_extra("learn", "Scaling an observation for a network"):
    import torch


def scaled_inputs(
    observation: Mapping[str, torch.Tensor], side_m: float, white: int = 255
) -> torch.Tensor:
    """Flatten each row's image, position and action mask, at scales that learn fast.

    The samples come twice: where there are any, and sharpened, so that the loudest stand out.
    """
    samples, walls = (observation["compact"] / white).split(len(CELLS_M), dim=-3)
    parts = (
        2 * samples.square().square().square(),
        0.5 * samples.sign(),
        0.3 * walls,
        4 * observation["position"] / side_m - 2,
        observation["action_mask"] - 0.5,
    )
    return torch.cat([part.flatten(1) for part in parts], dim=1)
