"""Trained `belief-policy` teams as a solver."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from srcloc_agents.seek.learned.belief.beliefs import Beliefs
from srcloc_agents.seek.learned.belief.network import Networks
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
        self._networks = Networks(self._settings.width)
        trained.load_into(self._networks)
        # Rounding depends on the size of a batch, and in float32 it would now and then tip a move.
        self._networks.double()
        self._rows = 0
        self.reset(task.seed)

    def reset_batch(self, seeds: Sequence[int]) -> None:
        task, settings = self._task, self._settings
        if len(seeds) > self._rows:
            self._rows, shape = len(seeds), task.observation_space["buildings"].shape
            sizes = self._rows, len(task.action_space.nvec), shape
            cell_m = max(settings.cell_m, max(shape) // MOST_CELLS_A_SIDE)
            self.beliefs = Beliefs(*sizes, task.rules, cell_m, settings.n_guesses, self._law)
        self.beliefs.forget(np.arange(len(seeds)))

    @torch.inference_mode()
    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        sight = self.beliefs.observe(playing, observations, self._networks.corrector.chances)
        action_mask = observations["action_mask"]
        along, own = (torch.from_numpy(each).double() for each in (sight.along, sight.own))
        logits = self._networks.policy(along, own, torch.tensor(action_mask))
        return (1 + logits.argmax(dim=-1).numpy()) * action_mask[..., 1:].any(axis=-1)
