"""Learned solvers that are told nothing by the radio, to show how much they rely on it.

srcloc bench seek-paper --solver benchmarks/studies/blanked_readings.py:BlankedRoLocMe
"""

from dataclasses import replace
from typing import Any

import numpy as np

from srcloc_agents.seek.learned.belief.solver import BeliefPolicy
from srcloc_agents.seek.learned.mdrl.solver import MdrlDense
from srcloc_agents.seek.learned.playing import LearnedSolver
from srcloc_agents.seek.learned.rolocme.solver import RoLocMe
from srcloc_envs.task import Task

BLANK_DB = -110.0
"""A reading typical of a team's start, so that the networks' inputs stay in their usual range."""
DEAF_FLOOR_DB = -10.0


class Blanked(LearnedSolver):
    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        blank_db = np.full_like(observations["rss_db"], BLANK_DB)
        return super().act_batch({**observations, "rss_db": blank_db}, playing)


class BlankedRoLocMe(Blanked, RoLocMe):
    pass


class BlankedMdrl(Blanked, MdrlDense):
    pass


class BlankedBeliefPolicy(BeliefPolicy):
    """Its filters would believe a constant level, so it gets a floor that no signal passes."""

    def __init__(self, task: Task) -> None:
        super().__init__(replace(task, rules=replace(task.rules, floor_db=DEAF_FLOOR_DB)))

    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        silence_db = np.full_like(observations["rss_db"], DEAF_FLOOR_DB)
        return super().act_batch({**observations, "rss_db": silence_db}, playing)
