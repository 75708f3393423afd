"""Trained `belief-policy` teams as a solver."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srcloc_agents.seek.learned.belief.beliefs import Beliefs
from srcloc_agents.seek.learned.belief.network import Frozen, Networks
from srcloc_agents.seek.learned.belief.settings import BeliefSettings
from srcloc_agents.seek.learned.playing import TrainedSolver
from srcloc_envs.radio.law import RadioOptions, as_law
from srcloc_envs.task import Task

MOST_CELLS_A_SIDE = 100
"""Cells grow on the largest maps: each takes over a kilobyte in every episode of a batch."""


class BeliefPolicy(TrainedSolver):
    """Each agent takes its likeliest move. No random numbers are drawn."""

    name, observation = "belief-policy", "raw"

    def __init__(self, task: Task, weights: Path | None = None, **radio: Any) -> None:
        trained = self.open_weights(weights)
        self._task, self._settings = task, trained.settings(BeliefSettings)
        self._law = as_law(RadioOptions.build(**radio).propagation)
        networks = Networks(self._settings.width)
        trained.load_into(networks)
        self._networks, self._rows = Frozen(networks), 0
        self.reset(task.seed)

    def reset_batch(self, seeds: Sequence[int]) -> None:
        task, settings = self._task, self._settings
        if len(seeds) > self._rows:
            self._rows, shape = len(seeds), task.observation_space["buildings"].shape
            sizes = self._rows, len(task.action_space.nvec), shape
            cell_m = max(settings.cell_m, max(shape) // MOST_CELLS_A_SIDE)
            self.beliefs = Beliefs(*sizes, task.rules, cell_m, settings.n_guesses, self._law)
        self.beliefs.forget(np.arange(len(seeds)))

    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        sight = self.beliefs.observe(playing, observations, self._networks.chances)
        action_mask = observations["action_mask"]
        logits = self._networks.logits(sight.along, sight.own, action_mask)
        return (1 + logits.argmax(axis=-1)) * action_mask[..., 1:].any(axis=-1)
