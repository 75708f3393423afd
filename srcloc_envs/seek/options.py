"""The options and presets of RadioSeek."""

import math
import re
from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from srcloc_envs.datasets.base import Split
from srcloc_envs.maps.base import NO_SIGNAL_DB, RECEIVER_FLOOR_DB
from srcloc_envs.options import check_choice
from srcloc_envs.radio.law import RadioOptions
from srcloc_envs.seek.rewards import REWARDS
from srcloc_envs.task import Rules

MAX_STEP_LIMIT = 10_000
MAX_SOURCES = 5
_ZONE = re.compile(r"(\d+\.?\d*)(?:\+|-(\d+\.?\d*))")

Spread = Annotated[float, Field(ge=0, le=100)]


class SeekOptions(RadioOptions):
    """The arguments of `RadioSeekEnv`, which documents them."""

    presets = {  # noqa: RUF012
        "paper": {},
        "field": {
            "placement": "anywhere",
            "shadowing_db": 6.0,
            "fading_db": 4.0,
            "power_spread_db": 10.0,
            "floor_db": RECEIVER_FLOOR_DB,
            "missing_buildings": 0.1,
        },
    }

    dataset: Any = "sim"
    split: Split = "train"
    preset: str = "paper"
    n_agents: int = Field(4, ge=1, le=16)
    zone: str = "100+"
    observation: Literal["views", "compact", "raw"] = "views"
    reward: Any = "progress"
    step_limit: int = Field(100, ge=1, le=MAX_STEP_LIMIT)
    stride_m: int = Field(5, ge=1, le=50)
    success_radius_m: float = Field(5.0, ge=1, le=49)
    shadowing_db: Spread = 0.0
    shadowing_distance_m: float = Field(20.0, ge=1)
    fading_db: Spread = 0.0
    power_spread_db: Spread = 0.0
    floor_db: float = Field(NO_SIGNAL_DB, ge=NO_SIGNAL_DB, le=-1)
    missing_buildings: float = Field(0.0, ge=0, le=1)
    sight_m: float | None = Field(None, ge=0, le=500)
    link_range_m: float | None = Field(None, ge=0)
    n_failures: int = Field(0, ge=0)
    fail_by_step: int = Field(40, ge=1, le=MAX_STEP_LIMIT)
    n_sources: int = Field(1, ge=1, le=MAX_SOURCES)
    source_speed_m: float = Field(0.0, ge=0, le=50)
    duty_cycle: float = Field(1.0, gt=0, le=1)
    burst_steps: float = Field(2.0, ge=1)
    random_law: bool = False
    pool_gb: float = Field(3.0, gt=0)
    n_scenes: int | None = Field(500, ge=1, le=100_000)
    episodes_per_scene: int = Field(1, ge=1, le=10**9)
    placement: Literal["central", "anywhere"] = "central"
    size_m: int | None = None
    gain_model: str | None = None

    @property
    def zone_m(self) -> tuple[float, float]:
        """The straight-line distances at which agents start, the lower bound included."""
        return _bounds_m(self.zone)

    @property
    def rules(self) -> Rules:
        """The options that a solver is told."""
        return Rules(**self.model_dump(include={rule.name for rule in fields(Rules)}))

    @property
    def burst_chances(self) -> tuple[float, float]:
        return burst_chances(self.duty_cycle, self.burst_steps)

    @property
    def is_plain_source(self) -> bool:
        """Whether there is one transmitter, which stands still and always sends."""
        return self.n_sources == 1 and not self.source_speed_m and self.duty_cycle == 1

    @property
    def news(self) -> tuple[str, ...]:
        """The keys that these options add to an observation."""
        can_lose_touch = self.link_range_m is not None or self.n_failures > 0
        return ("linked",) * can_lose_touch + ("found",) * (self.n_sources > 1)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.n_failures >= self.n_agents:
            raise ValueError(
                f"n_failures is {self.n_failures}: expected fewer than n_agents, {self.n_agents}"
            )
        if self.n_scenes is not None and self.n_scenes < self.n_sources:
            raise ValueError(
                f"n_scenes is {self.n_scenes}: expected at least n_sources, {self.n_sources}"
            )
        if self.burst_chances[0] > 1 + 1e-9:
            raise ValueError(
                f"burst_steps is {self.burst_steps:g}: a duty_cycle of {self.duty_cycle:g} needs "
                f"bursts of at least {self.duty_cycle / (1 - self.duty_cycle):.3g} steps"
            )
        return self

    @field_validator("zone", mode="before")
    @classmethod
    def _check_zone(cls, zone: Any) -> str:
        text = "-".join(map(str, zone)).replace("-inf", "+") if type(zone) is tuple else str(zone)
        near_m, far_m = _bounds_m(text := text.replace(" ", ""))
        if not near_m < far_m:
            raise ValueError(
                f"zone is {zone!r}: expected metres from near to far, as 30-60 or 100+"
            )
        return text

    @field_validator("reward")
    @classmethod
    def _check_reward(cls, reward: Any) -> Any:
        if not callable(reward):
            check_choice("reward", reward, REWARDS)
        return reward


def burst_chances(duty_cycle: float, burst_steps: float) -> tuple[float, float]:
    """Give the chances in a step that a silent transmitter starts, and that a sending one stops."""
    if duty_cycle == 1:
        return 1.0, 0.0
    return duty_cycle / (1 - duty_cycle) / burst_steps, 1 / burst_steps


def _bounds_m(zone: str) -> tuple[float, float]:
    match = _ZONE.fullmatch(zone)
    return (float(match[1]), float(match[2] or math.inf)) if match else (0.0, 0.0)
