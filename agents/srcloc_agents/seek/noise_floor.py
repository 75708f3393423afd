"""A receiver's own noise, which in measured maps lies far above the floor that the rules give."""

import math

import numpy as np
from scipy.special import ndtr

from srcloc_envs.task import Rules

CHANCE = 0.05
"""That there is such noise at all."""
HIGHEST_DB = -90
SIGMAS_DB = (0.6, 1.0, 1.7)


class NoiseFloor:
    """A weight on each level and spread. Its two methods are those of a `KalmanBank`."""

    def __init__(self, rules: Rules) -> None:
        floor_db, added_db = rules["floor_db"], (rules.shadowing_db or 0, rules.fading_db or 0)
        levels_db = np.arange(floor_db, max(HIGHEST_DB, floor_db + 1), 0.5)
        sigmas_db = [math.hypot(sigma_db, *added_db) for sigma_db in SIGMAS_DB]
        grid = np.meshgrid(levels_db, sigmas_db)
        # The last is no noise to speak of.
        self.level_db, self.sigma_db = np.append(grid[0], -1000), np.append(grid[1], 1)
        self.weight = np.append(np.full(grid[0].size, CHANCE / grid[0].size), 1 - CHANCE)

    def compare(self, rss_db: float) -> np.ndarray:
        surprise = (rss_db - self.level_db) / self.sigma_db
        density = np.exp(-(surprise**2) / 2) / (self.sigma_db * math.sqrt(2 * math.pi))
        self._fit = np.array([density, ndtr(surprise)])
        return self._fit @ self.weight

    def update(self, if_equal: float, if_weaker: float, regardless: float) -> None:
        self.weight *= (if_equal, if_weaker) @ self._fit + regardless
        self.weight /= self.weight.sum()
