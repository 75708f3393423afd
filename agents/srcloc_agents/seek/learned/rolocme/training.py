"""The recipes of `rolocme` and its variants. A step is one move of one team.

This is PQN: many teams play a short rollout, the network learns from it, and it is thrown away.
There is no replay buffer and no target network.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from srcloc_agents.seek.learned.playing import shipped, validator
from srcloc_agents.seek.learned.rewards import repriced
from srcloc_agents.seek.learned.rolocme.losses import Rollout, progress_loss, vdn_loss
from srcloc_agents.seek.learned.rolocme.network import QNetworks, allowed_actions
from srcloc_agents.seek.learned.rolocme.settings import (
    FIELD_SIZES,
    FIELD_STEPS,
    SIZES,
    SPARSE_SIZES,
    SPARSE_STEPS,
    STEPS,
    RoLocMeSettings,
)
from srcloc_envs.radio.symmetry import SYMMETRIES, turned
from srcloc_localizers.learning.devices import fast_precision
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.learning.settings import Sizes
from srcloc_localizers.seek import skipnet
from srcloc_localizers.seek.teams import open_teams, renew_pool, train_on_pools
from srcloc_localizers.seek.turned_actions import TURNED_ACTIONS


def train(run: TrainingRun) -> None:
    _train(run, "rolocme", "dense", SIZES)


def train_sparse(run: TrainingRun) -> None:
    _train(run, "rolocme-sparse", "sparse", SPARSE_SIZES, SPARSE_STEPS)


def train_field(run: TrainingRun) -> None:
    _train(run, "rolocme-field", "dense", FIELD_SIZES, FIELD_STEPS, skipnet.SHIPPED_FIELD)


def _train(
    run: TrainingRun,
    solver: str,
    reward: str,
    sizes: Sizes,
    steps: dict[str, int] = STEPS,
    shipped_skipnet: Path = skipnet.SHIPPED,
) -> None:
    settings = run.settings(RoLocMeSettings, sizes)
    learner = Learner(settings, reward, run.device, run.rng)
    team = learner.team
    if team.skipnet is not None:
        run.load_part(team.skipnet, "skipnet", settings.skipnet_weights, shipped_skipnet)
    run.begin(
        team,
        solver=solver,
        steps=steps[settings.size],
        keep={"optimiser": learner.optimiser},
        validate=fast_precision(run.device)(validator(settings, team.policy)),
        minimise="steps",
        validate_every=settings.validate_every,
        shipped=shipped(solver),
    )
    train_on_pools(run, settings, learner)


class Learner:
    def __init__(
        self, settings: RoLocMeSettings, reward: str, device: torch.device, rng: np.random.Generator
    ) -> None:
        self.settings, self._reward, self._device, self._rng = settings, reward, device, rng
        self.team = QNetworks(settings).to(device)
        self.optimiser = torch.optim.RAdam(self.team.q_network.parameters(), foreach=True)

    def enter(self, options: dict[str, Any]) -> None:
        reward = repriced(self._reward, self.settings.move_cost, self.settings.reward_scale)
        self._core = open_teams(self.settings.n_envs, **options, reward=reward)
        renew_pool(self._core, self._rng)
        self._state = self._observe()

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        settings = self.settings
        epsilons = (settings.first_epsilon, settings.last_epsilon)
        epsilon = float(np.interp(progress, (0, settings.exploring_share), epsilons))
        rollout = self.play(epsilon)
        loss = self.learn(rollout, 1 - progress if settings.anneal else 1)
        curves = {"loss": loss, "reward": rollout.reward.mean().item(), "epsilon": epsilon}
        return int(rollout.played.sum()), curves

    def play(self, epsilon: float) -> Rollout:
        core, states, steps = self._core, [self._state], []
        for _ in range(self.settings.rollout_steps):
            with fast_precision(self._device):
                actions = self.team.choose(*states[-1], epsilon, self._rng)
            played = core.running.copy()
            shortens = core.moves_to_goal_after()[..., 1:] < core.moves_to_goal[..., None]
            reward, terminated, truncated = core.step(actions, played)
            core.reset(~played)
            steps.append((actions, shortens, np.float32(reward), terminated, truncated, played))
            states.append(self._observe())
        self._state = states[-1]
        views, allowed = zip(*states, strict=True)
        columns = (np.stack(column) for column in (allowed, *zip(*steps, strict=True)))
        return Rollout(torch.stack(views), *(torch.from_numpy(c).to(self._device) for c in columns))

    def learn(self, rollout: Rollout, rate_share: float) -> float:
        """Take gradient steps on minibatches of whole trajectories, and give their mean loss."""
        settings, network, losses = self.settings, self.team.q_network, []
        trace_decay = settings.trace_decay if settings.lambda_returns else 0.0
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * rate_share
        for _ in range(settings.epochs):
            for envs in torch.randperm(settings.n_envs).split(settings.minibatch_envs):
                batch = Rollout(*(column[:, envs] for column in rollout))
                symmetry = int(self._rng.integers(SYMMETRIES)) if settings.augment else 0
                with fast_precision(self._device):
                    values, logits = network(turned(batch.views, symmetry))
                action = TURNED_ACTIONS[symmetry]
                loss = vdn_loss(values[..., action], batch, settings.gamma, trace_decay)
                losses.append(loss.item())
                if settings.progress_weight:
                    side_loss = progress_loss(logits[..., action[1:] - 1], batch)
                    loss = loss + settings.progress_weight * side_loss
                self.optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.gradient_clip)
                self.optimiser.step()
        return float(np.mean(losses))

    def _observe(self) -> tuple[torch.Tensor, np.ndarray]:
        core = self._core
        with fast_precision(self._device):
            return self.team.observe(core.memory), allowed_actions(core.memory, core.action_mask)
