"""A Stable-Baselines3 feature extractor for the `compact` observation."""

from typing import Any

from srcloc_envs.errors import OptionError, needs_extra

with needs_extra("learn", "CompactExtractor"):
    import torch
    from stable_baselines3.common.preprocessing import is_image_space
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    from srcloc_envs.seek.scaling import scaled_inputs


class CompactExtractor(BaseFeaturesExtractor):
    """SB3's `features_extractor_class` for `observation="compact"`, too small for its own CNN.

    One dense layer reads the image, the position and the action mask, which it scales itself. It
    sees the samples twice: where there are any, and sharpened, so that the loudest stand out.
    """

    def __init__(self, observation_space: Any, features_dim: int = 128) -> None:
        if "compact" not in getattr(observation_space, "spaces", ()):
            raise OptionError('CompactExtractor needs an environment with observation="compact"')
        super().__init__(observation_space, features_dim)
        image, position = observation_space["compact"], observation_space["position"]
        # SB3 has scaled what it takes for an image: an agent's, but not a whole team's.
        self._white, self._side_m = 1 if is_image_space(image) else 255, float(position.high.max())
        blank = {key: torch.zeros(1, *space.shape) for key, space in observation_space.items()}
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(self._inputs(blank).shape[1], features_dim),
            torch.nn.LayerNorm(features_dim),
            torch.nn.ReLU(),
        )

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.layers(self._inputs(observation))

    def _inputs(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        return scaled_inputs(observation, self._side_m, self._white)
