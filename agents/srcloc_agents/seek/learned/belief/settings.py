"""`belief-policy`'s settings, and the worlds that it trains in."""

from typing import Any, NamedTuple

from pydantic import Field, field_validator

from srcloc_envs.options import Options, check_choice
from srcloc_envs.seek.description import CHALLENGES, ZONES
from srcloc_localizers.learning.settings import Count, NonNegative, Positive, Share

STEPS = 3_000_000
TEAM = 4
"""The largest team in training."""


class World(NamedTuple):
    share: int
    """Of the teams in training."""
    options: dict[str, Any]
    told: dict[str, Any] | None = None
    """Rules that the team is told in place of the true ones."""


_FIELD = {"preset": "field", "zone": "50+"}
_SHARES = {"three-sources": 4, "everything": 1}
WORLDS = {
    "field": World(2, {"preset": "field"}),
    **{f"field-{zone}": World(1, _FIELD | {"zone": zone}) for zone in ZONES},
    "alone": World(1, _FIELD | {"n_agents": 1}),
    "pair": World(1, _FIELD | {"n_agents": 2}),
    "exact": World(1, {"placement": "anywhere", "zone": "50+"}),
    "untold-law": World(
        2,
        _FIELD | {"random_law": True, "missing_buildings": 0},
        {"random_law": False, "shadowing_db": 0, "fading_db": 0, "power_spread_db": 0},
    ),
    **{name: World(_SHARES.get(name, 2), options) for name, options in CHALLENGES.items()},
}


class BeliefSettings(Options):
    dataset: str = "sim"
    worlds: tuple[str, ...] = Field(tuple(WORLDS), min_length=1)
    cell_m: int = Field(8, ge=2, le=32)
    n_guesses: Count = 64
    width: Count = 64
    teams_per_share: Count = 10
    example_share: Share = 0.1
    """Of the teams, from which the corrector learns at each step."""
    misled_share: Share = 0.12
    """Of the episodes, in which the corrector is told of false starts."""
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
    validate_every: Positive = 500_000
    validation_episodes: int = Field(32, ge=1, le=5000)

    @field_validator("worlds")
    @classmethod
    def _check_worlds(cls, worlds: tuple[str, ...]) -> tuple[str, ...]:
        for name in worlds:
            check_choice("world", name, WORLDS)
        return worlds
