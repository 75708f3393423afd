"""Play a learned policy: in a benchmark as a solver, and in training for validation."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from srcloc_envs.seek.memory import SeekMemory
from srcloc_envs.task import Task
from srcloc_localizers.learning.weights import Weights, load_weights
from srcloc_localizers.seek.teams import TeamSettings, open_teams, restart

Policy = Callable[[SeekMemory, np.ndarray, np.random.Generator], np.ndarray]
"""From what teams remember and their action masks to their actions, (envs, n_agents)."""


def shipped(name: str) -> Path:
    return Path(__file__).with_name("weights") / f"{name}.safetensors"


class TrainedSolver:
    """Tells a benchmark how its weights were trained, and plays one episode as a batch of one."""

    name: str

    def open_weights(self, weights: Path | None) -> Weights:
        trained = load_weights(weights or shipped(self.name), self.name)
        self.weights_sha256, self.training_seed = trained.sha256, trained.card.seed
        self.settings, self.training_steps = trained.card.settings, trained.card.steps
        self.training_curve = trained.card.curve
        return trained

    def reset(self, seed: int) -> None:
        self.reset_batch([seed])

    def act(self, observation: dict[str, Any]) -> np.ndarray:
        rows = {key: values[None] for key, values in observation.items()}
        return self.act_batch(rows, np.zeros(1, int))[0]

    def reset_batch(self, seeds: Sequence[int]) -> None:
        raise NotImplementedError

    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class LearnedSolver(TrainedSolver):
    """Keeps the team's memory, and asks the policy that a subclass loads what to do."""

    observation = "raw"

    def __init__(self, task: Task, weights: Path | None = None) -> None:
        self._policy = self.load(self.open_weights(weights))
        self._sizes = len(task.action_space.nvec), task.observation_space["buildings"].shape
        self.reset(task.seed)

    def load(self, weights: Weights) -> Policy:
        raise NotImplementedError

    def reset_batch(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._memory, self._playing = SeekMemory(len(seeds), *self._sizes), np.arange(len(seeds))

    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        memory = self._memory
        if len(playing) < len(self._playing):
            memory.keep(self._playing.searchsorted(playing))
            self._playing = playing
        if memory.count[0] == 0:
            for team, buildings in enumerate(observations["buildings"]):
                memory.begin(team, buildings)
        memory.record(observations["position"], observations["rss_db"])
        rngs: Any = _GeneratorPerTeam([self._rngs[episode] for episode in playing])
        with torch.inference_mode():
            return self._policy(memory, observations["action_mask"], rngs)


class _GeneratorPerTeam:
    """Draws each team's row from its own generator, so that no episode depends on its batch."""

    def __init__(self, rngs: list[np.random.Generator]) -> None:
        self._rngs = rngs

    def __getattr__(self, law: str) -> Callable[..., np.ndarray]:
        def draw(*arguments: Any, size: tuple[int, ...]) -> np.ndarray:
            return np.array([getattr(rng, law)(*arguments, size=size[1:]) for rng in self._rngs])

        return draw


def validator(settings: TeamSettings, policy: Policy) -> Callable[[], dict[str, float]]:
    """Give a function that plays the same episodes, on unseen layouts, each time it is called."""
    episodes = settings.validation_episodes
    core = open_teams(episodes, **settings.options("val", n_scenes=episodes))

    def validate() -> dict[str, float]:
        restart(core, 0)
        rng = np.random.default_rng(0)
        while core.running.any():
            core.step(policy(core.memory, core.action_mask, rng), core.running.copy())
        totals = {"steps": core.steps, "success_rate": core.success, "moves": core.moves}
        return {name: float(values.mean()) for name, values in totals.items()}

    return validate
