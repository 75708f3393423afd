"""`belief-policy`'s settings, and the worlds that it trains in."""

from typing import Any, NamedTuple

from pydantic import Field

from srcloc_envs.options import Options
from srcloc_envs.seek.description import CHALLENGES, ZONES
from srcloc_localizers.learning.settings import Count, NonNegative, Positive, Share

STEPS = 4_000_000


class World(NamedTuple):
    share: int
    """Of the teams in training."""
    options: dict[str, Any]
    told: dict[str, Any] | None = None
    """Rules that the team is told in place of the true ones."""


WORLDS = {
    **{f"field-{zone}": World(1, {"preset": "field", "zone": zone}) for zone in ZONES},
    "untold-law": World(
        2,
        {"preset": "field", "zone": "50+", "random_law": True, "missing_buildings": 0},
        {"random_law": False, "shadowing_db": 0, "fading_db": 0, "power_spread_db": 0},
    ),
    **{name: World(1 if name == "everything" else 3, each) for name, each in CHALLENGES.items()},
}


class BeliefSettings(Options):
    dataset: str = "sim"
    worlds: tuple[str, ...] = tuple(WORLDS)
    n_agents: int = Field(4, ge=2, le=16)
    cell_m: int = Field(8, ge=2, le=32)
    n_guesses: Count = 64
    width: Count = 64
    teams_per_share: Count = 10
    example_share: Share = 0.1
    """Of the teams, from which the corrector learns at each step."""
    misled_share: Share = 0.05
    corrector_rate: NonNegative = 3e-3
    episodes_per_scene: Positive = 12
    rollout_steps: Count = 32
    minibatch: Positive = 1024
    epochs: Count = 2
    gamma: Share = 0.98
    trace_decay: Share = 0.85
    learning_rate: NonNegative = 1e-3
    critic_rate: NonNegative = 2e-3
    clip: Share = 0.2
    entropy_weight: NonNegative = 0.003
    validate_every: Positive = 1_000_000
    validation_episodes: int = Field(64, ge=1, le=5000)
