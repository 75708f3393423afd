"""Teams in one world, with their beliefs, as training and validation play them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from srcloc_agents.seek.learned.belief.beliefs import Beliefs, Correction
from srcloc_agents.seek.learned.belief.features import GAIN
from srcloc_agents.seek.learned.belief.settings import TEAM, BeliefSettings, World
from srcloc_envs.compiled import compiled
from srcloc_envs.seek.observations import observe, observe_as_heard
from srcloc_localizers.seek.teams import open_teams, restart

N_TRUTHS = 10
_NEAR_M = (8.0, 25.0, 80.0)


class State(NamedTuple):
    """Arrays are indexed by team and agent."""

    along: np.ndarray
    own: np.ndarray
    action_mask: np.ndarray
    is_working: np.ndarray
    truths: np.ndarray
    """For the critic alone."""

    def filled(self) -> "State":
        """Repeat a small team's agents, as idle ones, so that all worlds share one batch."""
        agents, size = np.arange(TEAM), self.is_working.shape[1]
        if size == TEAM:
            return self
        state = State(*(values[:, agents % size] for values in self))
        return state._replace(is_working=state.is_working & (agents < size))


class Examples(NamedTuple):
    """For the corrector: its inputs, and the share of the live transmitters in each cell."""

    cells: np.ndarray
    team: np.ndarray
    truth: np.ndarray


class Teams:
    def __init__(self, world: World, settings: BeliefSettings, split: str, count: int) -> None:
        self.core = core = open_teams(
            count,
            **{"n_agents": TEAM} | world.options,
            dataset=settings.dataset,
            split=split,
            observation="raw",
            n_scenes=None,
            episodes_per_scene=settings.episodes_per_scene,
        )
        self._beliefs = Beliefs(
            count * (core.options.n_agents if core.links else 1),
            core.options.n_agents,
            core.dataset.shape,
            replace(core.options.rules, **world.told or {}),
            settings.cell_m,
            settings.n_guesses,
        )

    def restart(self, seed: int) -> None:
        restart(self.core, seed)
        self._beliefs.forget(self._rows(np.arange(self.core.n_envs)))

    def observe(self, correct: Correction) -> State:
        """Give the state of the teams that are playing."""
        core, envs = self.core, np.flatnonzero(self.core.running)
        rows, agents = self._rows(envs), np.arange(core.options.n_agents)
        seen = observe_as_heard(core, core.links, envs) if core.links else observe(core, envs)
        self._sight = self._beliefs.observe(rows, seen, correct)
        along, own, guesses = self._sight[:3]
        knower = np.arange(len(rows)).reshape(len(envs), -1) + 0 * agents
        along, own = along[knower, agents], own[knower, agents]
        truths = np.zeros((*knower.shape, N_TRUTHS), np.float32)
        moves, sources = core.moves_to_goal_after()[envs], core.sources
        planned = 1 + (along[..., GAIN] + 2 * core.action_mask[envs, :, 1:]).argmax(axis=-1)
        saved = moves[..., 0] - np.take_along_axis(moves, planned[..., None], -1)[..., 0]
        way = np.minimum(moves[..., 0], 100)
        truths[..., 0], truths[..., 1] = way / 20 - 1, np.exp(-way / 4)
        truths[..., 2], truths[..., 3] = saved, core.working[envs]
        truths[..., 4] = np.minimum(way - self.moves_left()[envs, None], 40) / 10
        truths[..., 5] = sources.sending[envs].mean(axis=1, keepdims=True)
        _compare(truths[..., 6:], guesses, knower, sources.position[envs], sources.live[envs])
        return State(along, own, core.action_mask[envs], core.working[envs], truths)

    def examples(self, share: float, rng: np.random.Generator) -> Examples:
        """Take them from a share of the teams last observed, and one agent of each."""
        core, sight, ground = self.core, self._sight, self._beliefs.ground
        picked = rng.permutation(core.running.sum())[: math.ceil(share * core.running.sum())]
        envs, rows = np.flatnonzero(core.running)[picked], picked
        if core.links:
            working = core.working[envs]
            rows = picked * working.shape[1] + (working * rng.random(working.shape)).argmax(axis=1)
        top, left = np.rint(core.sources.position[envs]).astype(int).T // ground.cell_m
        cells, live = (
            top * (ground.possible.shape[2] // ground.cell_m) + left,
            core.sources.live[envs].T,
        )
        truth = np.zeros((len(envs), sight.cells.shape[-1]), np.float32)
        np.add.at(truth, (np.arange(len(envs)), cells), live / live.sum(axis=0))
        return Examples(sight.cells[rows], sight.team[rows], truth)

    def misplace_starts(self, share: float, rng: np.random.Generator) -> None:
        """Mislead a share of the new teams, so that their starts alone never rule a place out."""
        core = self.core
        for env in np.flatnonzero((core.steps == 0) & (rng.random(core.n_envs) < share)):
            shift = rng.integers(core.dataset.shape)
            for row in self._rows(np.array([env])):
                self._beliefs.misplace_starts(
                    row, (core.position[env] + shift) % core.dataset.shape
                )

    def moves_left(self) -> np.ndarray:
        """Give the fewest moves in which each team could reach its farthest transmitter."""
        core = self.core
        way = core.sources.way.min(axis=2, where=core.working[:, None], initial=100)
        return way.max(axis=1, where=core.sources.live, initial=0) * ~core.success

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give (reward, terminated, truncated), and start again the teams that have ended."""
        core, before = self.core, self.moves_left()
        _, terminated, truncated = core.step(actions[:, : core.options.n_agents])
        reward, ended = before - self.moves_left() - 1, np.flatnonzero(terminated | truncated)
        core.reset(ended)
        self._beliefs.forget(self._rows(ended))
        return reward, terminated, truncated

    def _rows(self, envs: np.ndarray) -> np.ndarray:
        return self.core.links.listeners(envs) if self.core.links else envs


@compiled(fastmath=True)
def _compare(
    fits: np.ndarray, guesses: np.ndarray, knower: np.ndarray, sources: np.ndarray, live: np.ndarray
) -> None:
    """Give the share of guesses near a transmitter, at three scales, and near the worst known."""
    for team in range(len(knower)):
        for agent, row in enumerate(knower[team]):
            if agent and row == knower[team, 0]:
                fits[team, agent] = fits[team, 0]
                continue
            worst = 1.0
            for source in np.flatnonzero(live[team]):
                (top, left), shares = sources[team, source], np.zeros(len(_NEAR_M))
                for guess in range(guesses.shape[1]):
                    apart_m2 = (guesses[row, guess, 0] - top) ** 2 + (
                        guesses[row, guess, 1] - left
                    ) ** 2
                    for scale, near_m in enumerate(_NEAR_M):
                        shares[scale] += 1 / (1 + apart_m2 / near_m**2) ** 2 / guesses.shape[1]
                worst = min(worst, shares[1])
                for scale, share in enumerate(shares):
                    fits[team, agent, scale] += 2 * np.sqrt(share) / live[team].sum()
            fits[team, agent, -1] = np.log(worst + 1e-4) / 4
