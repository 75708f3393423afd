"""MAPPO (Yu et al., 2022): PPO with one recurrent actor for all agents, and a central critic.

It learns from the environment's own `compact` observation, state and `progress` reward. Beyond
PPO it has only what that paper recommends: normalised values, clipped value updates, orthogonal
weights and action masks. The file reads from settings to networks, training and the solver.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from srcloc_agents.seek.learned.playing import TrainedSolver, shipped
from srcloc_envs.options import Options
from srcloc_envs.seek import compact
from srcloc_envs.seek.core import SeekCore
from srcloc_envs.seek.moves import N_ACTIONS
from srcloc_envs.seek.observations import observe_by_agent, per_agent_rows, states
from srcloc_envs.seek.scaling import scaled_inputs
from srcloc_envs.task import Task
from srcloc_localizers.learning.devices import fast_precision
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.learning.settings import Count, NonNegative, Positive, Share
from srcloc_localizers.seek.teams import open_teams, restart

NAME = "mappo"
STEPS = 50_000_000
_N_INPUTS = compact.BYTES + len(compact.CELLS_M) * compact.SIDE**2 + 2 + N_ACTIONS + 1
_TYPICAL_DB, _SPREAD_DB = -100.0, 20.0
_BLOCKED_LOGIT = -1e4


class Settings(Options):
    dataset: str = "sim"
    preset: str = "field"
    zone: str = "100+"
    n_agents: int = 4
    n_scenes: int | None = None
    """None draws from the whole split."""
    episodes_per_scene: Positive = 30
    width: int = Field(128, ge=1, le=4096)
    n_envs: Count = 128
    rollout_steps: Count = 8
    """Also how far back gradients flow through the GRU."""
    epochs: Count = 1
    minibatches: Count = 4
    learning_rate: NonNegative = 1e-3
    """It falls to 0 over the run."""
    gamma: Share = 0.9
    gae_lambda: Share = 0.3
    """Both are far below the paper's: `progress` pays at once, so a long horizon adds noise."""
    clip: NonNegative = 0.2
    entropy_weight: NonNegative = 0.01
    gradient_clip: NonNegative = 10.0
    validate_every: Positive = 500_000
    validation_episodes: int = Field(256, ge=1, le=5000)

    def teams(self, count: int, split: str, **more: Any) -> SeekCore:
        shared = {name: getattr(self, name) for name in ("dataset", "preset", "zone", "n_agents")}
        return open_teams(count, **shared, split=split, observation="compact", **more)


def _linear(n_inputs: int, n_outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _dense(n_inputs: int, width: int) -> nn.Module:
    return nn.Sequential(_linear(n_inputs, width), nn.ReLU(), nn.LayerNorm(width))


class Actor(nn.Module):
    """Sees one agent's observations, so it plays in a team of any size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder, self.gru = _dense(_N_INPUTS, width), nn.GRUCell(width, width)
        self.head = nn.Sequential(nn.LayerNorm(width), _linear(width, N_ACTIONS, 0.01))
        nn.init.orthogonal_(self.gru.weight_ih)
        nn.init.orthogonal_(self.gru.weight_hh)

    def forward(
        self, inputs: Tensor, allowed: Tensor, hidden: Tensor, ended: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Give log-probabilities, (steps, agents, 9), and the hidden state after the last step."""
        outputs = []
        for step, features in enumerate(self.encoder(inputs)):
            hidden = self.gru(features, hidden)
            outputs.append(hidden)
            if ended is not None:
                hidden = hidden * ~ended[step, :, None]
        logits = self.head(torch.stack(outputs)).to(hidden.dtype)
        return logits.where(allowed, _BLOCKED_LOGIT).log_softmax(-1), hidden

    def blank(self, n_agents: int) -> Tensor:
        return self.gru.weight_hh.new_zeros(n_agents, self.gru.hidden_size)

    def read(self, rows: Mapping[str, np.ndarray], side_m: float) -> tuple[Tensor, Tensor]:
        """Turn observations with a row for each agent into one step's `inputs` and `allowed`."""
        like = self.gru.weight_hh
        seen = {key: torch.tensor(values, device=like.device) for key, values in rows.items()}
        reading = (seen["rss_db"] - _TYPICAL_DB) / _SPREAD_DB
        inputs = torch.cat([scaled_inputs(seen, side_m), reading], dim=1)
        return inputs[None].to(like.dtype), seen["action_mask"][None].bool()


class Critic(nn.Module):
    """Values a team's true state, in units of the returns' running mean and deviation."""

    moments: Tensor

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        layers = _dense(n_inputs, width), _dense(width, width), _linear(width, 1, 1.0)
        self.layers = nn.Sequential(*layers)
        # Running means of 1, the return and its square. The first undoes the start's bias.
        self.register_buffer("moments", torch.tensor([1.0, 0.0, 1.0]) * 1e-6)

    def forward(self, state: Tensor) -> Tensor:
        return self.layers(4 * state - 2).squeeze(-1)

    def track(self, returns: Tensor) -> None:
        self.moments.lerp_(torch.stack([returns.pow(power).mean() for power in range(3)]), 0.01)

    def scale(self) -> tuple[Tensor, Tensor]:
        mean, square = self.moments[1:] / self.moments[0]
        return mean, (square - mean**2).clamp(min=0.01).sqrt()


def draw(log_probs: Tensor, uniform: np.ndarray) -> np.ndarray:
    """Sample by the Gumbel trick, so that a row's action depends on its own numbers alone."""
    return (log_probs.cpu().numpy() - np.log(-np.log(uniform))).argmax(-1)


def advantages_of(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    ended: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Give GAE along the first axis. An episode that was cut short keeps its last state's value."""
    advantages = rewards + gamma * next_values * ~terminated - values
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += gamma * gae_lambda * ~ended[step] * advantages[step + 1]
    return advantages


class Rollout(NamedTuple):
    """Each is (steps, teams, ...). The first four have an axis of agents next."""

    inputs: Tensor
    allowed: Tensor
    actions: Tensor
    log_probs: Tensor
    states: Tensor
    next_states: Tensor
    rewards: Tensor
    terminated: Tensor
    ended: Tensor


class Learner:
    def __init__(self, settings: Settings, device: torch.device, rng: np.random.Generator) -> None:
        self.settings, self.device, self.rng = settings, device, rng
        scenes = {"n_scenes": settings.n_scenes, "episodes_per_scene": settings.episodes_per_scene}
        self.core = settings.teams(settings.n_envs, "train", **scenes)
        restart(self.core, int(rng.integers(2**63)))
        self.actor = Actor(settings.width).to(device)
        self.critic = Critic(states(self.core).shape[1], settings.width).to(device)
        parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)
        self.hidden = self.actor.blank(settings.n_envs * settings.n_agents)

    def iterate(self, progress: float) -> dict[str, float]:
        """Play one rollout and learn from it. Give the values to plot."""
        settings = self.settings
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)
        first_hidden = self.hidden.unflatten(0, (settings.n_envs, -1))
        rollout = self._play()
        targets = self._targets(rollout)
        for _ in range(settings.epochs):
            order = torch.as_tensor(self.rng.permutation(settings.n_envs), device=self.device)
            for teams in order.chunk(settings.minibatches):
                batch = Rollout(*(part.index_select(1, teams) for part in rollout))
                curves = self._update(batch, first_hidden[teams], *targets[:, :, teams])
        return {"reward": rollout.rewards.mean().item(), **curves}

    @torch.no_grad()
    def _play(self) -> Rollout:
        core, steps = self.core, []
        for _ in range(self.settings.rollout_steps):
            inputs, allowed = self.actor.read(observe_by_agent(core), _side_m(core))
            with fast_precision(self.device):
                log_probs, hidden = self.actor(inputs, allowed, self.hidden)
            actions, state = draw(log_probs, self.rng.random(log_probs.shape)), states(core)
            reward, terminated, truncated = core.step(actions.reshape(core.n_envs, -1))
            outcome = state, states(core), reward.astype("f"), terminated, terminated | truncated
            core.reset(terminated | truncated)
            taken, *of_teams = (torch.as_tensor(k, device=self.device) for k in (actions, *outcome))
            self.hidden = hidden * ~of_teams[-1].repeat_interleave(self.settings.n_agents)[:, None]
            of_agents = inputs, allowed, taken, _chosen(log_probs, taken)
            steps.append([k[0].unflatten(0, (core.n_envs, -1)) for k in of_agents] + of_teams)
        return Rollout(*map(torch.stack, zip(*steps, strict=True)))

    @torch.no_grad()
    def _targets(self, rollout: Rollout) -> Tensor:
        """Stack the advantages, the old values and the returns, each of them normalised."""
        mean, deviation = self.critic.scale()
        both = torch.stack([rollout.states, rollout.next_states])
        values, next_values = mean + deviation * self.critic(both)
        ends = rollout.terminated, rollout.ended
        discounts = self.settings.gamma, self.settings.gae_lambda
        advantages = advantages_of(rollout.rewards, values, next_values, *ends, *discounts)
        returns = values + advantages
        self.critic.track(returns)
        mean, deviation = self.critic.scale()
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-5)
        return torch.stack([advantages, (values - mean) / deviation, (returns - mean) / deviation])

    def _update(
        self, batch: Rollout, hidden: Tensor, advantages: Tensor, old: Tensor, returns: Tensor
    ) -> dict[str, float]:
        settings, clip = self.settings, self.settings.clip
        seen = batch.inputs.flatten(1, 2), batch.allowed.flatten(1, 2)
        ended = batch.ended.repeat_interleave(settings.n_agents, dim=1)
        with fast_precision(self.device):
            log_probs, _ = self.actor(*seen, hidden.flatten(0, 1), ended)
        log_probs = log_probs.view(batch.allowed.shape)
        ratio = (_chosen(log_probs, batch.actions) - batch.log_probs).exp()
        shared = advantages[..., None]
        gain = torch.min(ratio * shared, ratio.clamp(1 - clip, 1 + clip) * shared).mean()
        entropy = -(log_probs.exp() * log_probs).sum(-1).mean()

        values = self.critic(batch.states)
        held = old + (values - old).clamp(-clip, clip)
        value_loss = torch.max((values - returns).square(), (held - returns).square()).mean() / 2

        self.optimiser.zero_grad()
        (value_loss - gain - settings.entropy_weight * entropy).backward()
        for network in (self.actor, self.critic):
            nn.utils.clip_grad_norm_(network.parameters(), settings.gradient_clip, foreach=True)
        self.optimiser.step()
        return {"entropy": entropy.item(), "value_loss": value_loss.item()}


def _chosen(log_probs: Tensor, actions: Tensor) -> Tensor:
    return log_probs.gather(-1, actions[..., None]).squeeze(-1)


def _side_m(core: SeekCore) -> float:
    return max(core.dataset.shape) - 1


@torch.no_grad()
def validate(actor: Actor, core: SeekCore) -> dict[str, float]:
    """Play one episode with each team, the same one at every call."""
    restart(core, 0)
    rng, hidden = np.random.default_rng(0), actor.blank(core.rss_db.size)
    while core.running.any():
        log_probs, hidden = actor(*actor.read(observe_by_agent(core), _side_m(core)), hidden)
        actions = draw(log_probs, rng.random(log_probs.shape))
        core.step(actions.reshape(core.n_envs, -1), core.running.copy())
    totals = {"steps": core.steps, "success_rate": core.success, "moves": core.moves}
    return {name: float(values.mean()) for name, values in totals.items()}


def train(run: TrainingRun) -> None:
    settings = run.settings(Settings)
    learner = Learner(settings, run.device, run.rng)
    episodes = settings.validation_episodes
    unseen = settings.teams(episodes, "val", n_scenes=episodes)
    run.begin(
        learner.actor,
        solver=NAME,
        steps=STEPS,
        keep={"critic": learner.critic, "optimiser": learner.optimiser},
        validate=lambda: validate(learner.actor, unseen),
        minimise="steps",
        validate_every=settings.validate_every,
        shipped=shipped(NAME),
    )
    while not run.finished:
        run.advance(settings.n_envs * settings.rollout_steps, **learner.iterate(run.progress))


class Mappo(TrainedSolver):
    """Each agent draws its move from the shared actor, given only its own row of observations."""

    name, observation = NAME, "compact"

    def __init__(self, task: Task, weights: Path | None = None) -> None:
        trained = self.open_weights(weights)
        self._actor = Actor(trained.settings(Settings).width)
        trained.load_into(self._actor)
        # Rounding depends on the size of a batch, and in float32 it would now and then tip a draw.
        self._actor.double()
        self._n_agents = len(task.action_space.nvec)
        self._side_m = float(task.observation_space["position"].high.max())
        self.reset(task.seed)

    def reset_batch(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._hidden = self._actor.blank(len(seeds) * self._n_agents).unflatten(0, (len(seeds), -1))

    @torch.no_grad()
    def act_batch(self, observations: dict[str, Any], playing: np.ndarray) -> np.ndarray:
        seen = self._actor.read(per_agent_rows(observations), self._side_m)
        log_probs, hidden = self._actor(*seen, self._hidden[playing].flatten(0, 1))
        self._hidden[playing] = hidden.unflatten(0, (len(playing), -1))
        uniform = np.array([self._rngs[k].random((self._n_agents, N_ACTIONS)) for k in playing])
        return draw(log_probs.view(uniform.shape), uniform)
