"""RoLocMe's settings. The defaults are the compact size."""

from typing import Literal, Self

from pydantic import model_validator

from srcloc_envs.options import check_integer
from srcloc_localizers.learning.settings import Count, NonNegative, Share, Sizes
from srcloc_localizers.seek.teams import TeamSettings


class RoLocMeSettings(TeamSettings):
    # The paper's four ablations turn off one of these each.
    lambda_returns: bool = True
    layer_norm: bool = True
    dueling: bool = True
    skipnet: bool = True

    skipnet_size: Literal["compact", "paper"] = "compact"
    skipnet_weights: str = "shipped"
    views: Literal["paper", "centred"] = "centred"
    trunk: Literal["convolutional", "dense"] = "dense"
    n_envs: Count = 128
    rollout_steps: Count = 16
    minibatch_envs: int = 8
    epochs: Count = 2
    gamma: Share = 0.95
    trace_decay: Share = 0.65
    """Lambda."""
    learning_rate: NonNegative = 1e-3
    anneal: bool = True
    """Whether the learning rate falls linearly to nothing."""
    gradient_clip: NonNegative = 5.0
    first_epsilon: Share = 0.5
    last_epsilon: Share = 0.01
    exploring_share: Share = 0.3
    """The share of the run over which epsilon falls."""
    augment: bool = True
    """Whether each minibatch is turned or mirrored at random."""
    progress_weight: NonNegative = 5.0
    """The weight of a side task: telling which of an agent's moves shorten its way to the goal."""
    move_cost: NonNegative = 0.01
    """What each mover after the first costs in training. The paper's reward says 1."""
    reward_scale: NonNegative = 1.0

    @model_validator(mode="after")
    def _fits_the_rollout(self) -> Self:
        check_integer("minibatch_envs", self.minibatch_envs, 1, self.n_envs)
        return self


SIZES: Sizes = {
    "compact": {"pool_steps": 200_000, "validate_every": 500_000},
    "paper": {
        "skipnet_size": "paper",
        "views": "paper",
        "trunk": "convolutional",
        "rollout_steps": 100,
        "minibatch_envs": 16,
        "learning_rate": 5e-4,
        "anneal": False,
        "first_epsilon": 0.99,
        "exploring_share": 2 / 3,
        "augment": False,
        "progress_weight": 0.0,
        "move_cost": 1.0,
    },
}
SPARSE_SIZES: Sizes = {
    # The side task needs the distances to the goal that a sparse reward does without.
    "compact": {
        "progress_weight": 0.0,
        "reward_scale": 0.1,
        "near_share": 0.4,
        "first_radius_m": 20.0,
        "pool_steps": 100_000,
        "n_scenes": 250,
    },
    "paper": SIZES["paper"],
}
FIELD_SIZES: Sizes = {size: {**changes, "preset": "field"} for size, changes in SIZES.items()}
STEPS = {"compact": 8_000_000, "paper": 50_000_000}
SPARSE_STEPS = {**STEPS, "compact": 1_500_000}
FIELD_STEPS = {**STEPS, "compact": 14_000_000}
