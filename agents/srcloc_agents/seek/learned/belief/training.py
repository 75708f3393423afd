"""The recipe of `belief-policy`: PPO, from a policy that begins as `bayes`'s own rule.

A step is one move of one team. The reward is -1, plus the fall in `Teams.moves_left`.
"""

from collections.abc import Sequence
from statistics import fmean, geometric_mean

import numpy as np
import torch
from torch import Tensor

from srcloc_agents.seek.learned.belief.network import Critic, Networks
from srcloc_agents.seek.learned.belief.settings import STEPS, WORLDS, BeliefSettings
from srcloc_agents.seek.learned.belief.teams import N_TRUTHS, Teams
from srcloc_agents.seek.learned.mappo import advantages_of
from srcloc_agents.seek.learned.playing import shipped
from srcloc_envs.errors import UnavailableError
from srcloc_localizers.learning.devices import fast_precision
from srcloc_localizers.learning.run import TrainingRun

VALUE_SCALE = 10.0
CRITIC_FIRST = 0.02
"""The share of the run over which the policy's rate rises, while the critic finds its feet."""


def train(run: TrainingRun) -> None:
    settings = _with_supplied_worlds(run.settings(BeliefSettings))
    learner = Learner(settings, run.device, run.rng)
    run.begin(
        learner.networks,
        solver="belief-policy",
        steps=STEPS,
        keep={"critic": learner.critic, "optimiser": learner.optimiser},
        validate=lambda: validate(learner.networks, settings, run.device),
        minimise="steps",
        validate_every=settings.validate_every,
        shipped=shipped("belief-policy"),
    )
    while not run.finished:
        steps, curves = learner.iterate(run.progress)
        run.advance(steps, **curves)


def _with_supplied_worlds(settings: BeliefSettings) -> BeliefSettings:
    """Stored maps have one law, and transmitters that cannot move."""
    supplied, refusals = [], []
    for name in settings.worlds:
        try:
            for split in ("train", "val"):
                Teams(WORLDS[name], settings, split, 1).restart(0)
            supplied.append(name)
        except UnavailableError as refusal:
            refusals.append(refusal)
    if not supplied:
        raise refusals[0]
    return settings.model_copy(update={"worlds": tuple(supplied)})


def validate(
    networks: Networks, settings: BeliefSettings, device: torch.device
) -> dict[str, float]:
    """Give the worlds' geometric mean of steps, on the same episodes each time."""
    steps, success = [], []
    for name in settings.worlds:
        teams = Teams(WORLDS[name], settings, "val", settings.validation_episodes)
        teams.restart(0)
        core, actions = teams.core, np.zeros(teams.core.rss_db.shape, np.int64)
        while core.running.any():
            state = teams.observe(networks.corrector.chances)
            logits = networks.policy(*_tensors(state[:3], device))
            actions[core.running] = 1 + logits.argmax(dim=-1).cpu().numpy()
            core.step(actions, core.running.copy())
        steps.append(core.steps.mean())
        success.append(core.success.mean())
    return {"steps": geometric_mean(steps), "success_rate": fmean(success)}


class Learner:
    def __init__(
        self, settings: BeliefSettings, device: torch.device, rng: np.random.Generator
    ) -> None:
        self._settings, self._device, self._rng = settings, device, rng
        self.networks, self.critic = (
            Networks(settings.width).to(device),
            Critic(N_TRUTHS).to(device),
        )
        self.policy, self.corrector = self.networks.policy, self.networks.corrector
        parts = self.policy, self.critic, self.corrector
        groups = [{"params": part.parameters()} for part in parts]
        self.optimiser = torch.optim.Adam(groups, fused=True)
        worlds = [WORLDS[name] for name in settings.worlds]
        self._sizes = [world.share * settings.teams_per_share for world in worlds]
        self._teams = [
            Teams(world, settings, "train", size)
            for world, size in zip(worlds, self._sizes, strict=True)
        ]
        for teams in self._teams:
            teams.restart(int(rng.integers(2**63)))
        self._state = self._observe()

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        settings = self._settings
        policy_rate = settings.learning_rate * min(progress / CRITIC_FIRST, 1)
        rates = policy_rate, settings.critic_rate, settings.corrector_rate
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - progress)
        rollout, curves = self._play()
        losses = [
            self._learn(*(column[rows] for column in rollout))
            for _ in range(settings.epochs)
            for rows in torch.randperm(len(rollout[0])).split(settings.minibatch)
        ]
        value_loss, entropy = np.mean(losses, axis=0)
        return len(rollout[0]), curves | {"value_loss": value_loss, "entropy": entropy}

    @torch.no_grad()
    def _play(self) -> tuple[list[Tensor], dict[str, float]]:
        """Give the columns that `_learn` takes. The corrector learns on the way."""
        settings, steps, outcomes, surprises = self._settings, [], [], []
        for _ in range(settings.rollout_steps):
            with fast_precision(self._device):
                log_chances = self.policy(*self._state[:3]).log_softmax(dim=-1)
            moves = (log_chances - torch.empty_like(log_chances).exponential_().log()).argmax(-1)
            steps.append([*self._state, moves, log_chances.gather(-1, moves[..., None])[..., 0]])
            shares = (moves + 1).cpu().split(self._sizes)
            played = [each.step(own.numpy()) for each, own in zip(self._teams, shares, strict=True)]
            outcomes.append(np.concatenate(played, axis=1, dtype=np.float32))
            self._state = self._observe()
            surprises.append(self._learn_to_correct())
        columns = [torch.stack(column) for column in zip(*steps, strict=True)]
        own, truths = (torch.cat([columns[at], self._state[at][None]]) for at in (1, 4))
        values = VALUE_SCALE * self.critic(own, truths)
        reward, *ends = torch.tensor(np.stack(outcomes, 1), device=self._device)
        terminated, truncated = (each.bool() for each in ends)
        # The state in which time ran out is not seen, and is taken to be as good as the one before.
        ahead, ended = torch.where(truncated, values[:-1], values[1:]), terminated | truncated
        discounts = settings.gamma, settings.trace_decay
        advantages = advantages_of(reward, values[:-1], ahead, terminated, ended, *discounts)
        returns = (advantages + values[:-1]) / VALUE_SCALE
        for world in advantages.split(self._sizes, dim=1):
            world.sub_(world.mean()).div_(world.std() + 1e-6)
        curves = {"reward": reward.mean().item(), "surprise": fmean(surprises)}
        return [each.flatten(0, 1) for each in (*columns, advantages, returns)], curves

    def _learn(self, *batch: Tensor) -> tuple[float, float]:
        along, own, action_mask, is_working, truths, moves, was, advantages, returns = batch
        settings = self._settings
        with fast_precision(self._device):
            log_chances = self.policy(along, own, action_mask).log_softmax(dim=-1)
            value_loss = (self.critic(own, truths) - returns).square().mean()
        ratio = (log_chances.gather(-1, moves[..., None])[..., 0] - was).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * advantages[:, None], clipped * advantages[:, None])
        entropy = -(log_chances.exp() * log_chances).sum(dim=-1)
        loss = value_loss - ((gain + settings.entropy_weight * entropy) * is_working).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return value_loss.item(), entropy[is_working].mean().item()

    @torch.enable_grad()
    def _learn_to_correct(self) -> float:
        examples = [
            teams.examples(self._settings.example_share, self._rng) for teams in self._teams
        ]
        cells, team, truth = self._joined(examples)
        # A transmitter on a wall of the map that the team was shown must not rule the loss.
        surprise = -(self.corrector(cells, team).clamp(min=-16) * truth).sum(dim=1).mean()
        self.optimiser.zero_grad()
        surprise.backward()
        torch.nn.utils.clip_grad_norm_(self.corrector.parameters(), 1.0)
        self.optimiser.step()
        return surprise.item()

    def _observe(self) -> list[Tensor]:
        states = [teams.observe(self.corrector.chances).filled() for teams in self._teams]
        for teams in self._teams:
            teams.misplace_starts(self._settings.misled_share, self._rng)
        return self._joined(states)

    def _joined(self, parts: Sequence[tuple[np.ndarray, ...]]) -> list[Tensor]:
        return _tensors([np.concatenate(each) for each in zip(*parts, strict=True)], self._device)


def _tensors(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(each).to(device) for each in arrays]
