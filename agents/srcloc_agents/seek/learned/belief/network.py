"""The policy, which scores each move with the same weights, and the critic that trains it."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from srcloc_agents.seek.learned.belief.beliefs import N_OWN, N_TEAM
from srcloc_agents.seek.learned.belief.cells import MASS, N_CELL, N_MASSES
from srcloc_agents.seek.learned.belief.features import GAIN, MOVES, N_ALONG

TRUST = 8.0
"""Before any training, the logits are `bayes`'s gains, from -1 to 0, times this."""
FORBIDDEN = -1e4

Arrays = dict[str, Any]
"""A network's weights, in the array library `xp`: torch or NumPy."""


class Corrector(nn.Module):
    """Reweighs the filters' posterior cell by cell, with the same weights for every cell."""

    def __init__(self, width: int = 24) -> None:
        super().__init__()
        last = nn.Linear(64, 3 * width + 1)
        self.team = nn.Sequential(nn.Linear(N_TEAM, 64), nn.ReLU(), last)
        self.first, self.second = (nn.Linear(size, width, bias=False) for size in (N_CELL, width))
        for untrained in last.parameters():  # It begins by changing nothing.
            nn.init.zeros_(untrained[2 * width :])

    def forward(self, cells: Tensor, team: Tensor) -> Tensor:
        """Give each cell's log chance."""
        return _cell_logits(torch, dict(self.named_parameters()), cells, team).log_softmax(dim=-1)

    def chances(self, cells: np.ndarray, team: np.ndarray) -> np.ndarray:
        inputs = (torch.from_numpy(each).to(self.first.weight.device) for each in (cells, team))
        with torch.no_grad():
            return self(*inputs).clamp(min=-60).exp().cpu().numpy()


class Networks(nn.Module):
    """What a weights file holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.corrector, self.policy = Corrector(), Policy(width)


class Policy(nn.Module):
    """Moves hear their neighbours on both sides alike, so it has the square's symmetries."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.along, self.own = nn.Linear(N_ALONG, width), nn.Linear(N_OWN, width)
        self.beside, self.all_round = nn.Linear(2 * width, width), nn.Linear(width, width)
        self.head = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self, along: Tensor, own: Tensor, action_mask: Tensor) -> Tensor:
        """Give the logits of moves 1 to 8. Staying teaches nothing."""
        return _move_logits(torch, dict(self.named_parameters()), along, own, action_mask)


class Frozen:
    """Both networks in NumPy, for play.

    It starts an operation faster than torch, and multiplies each team's matrices on their own, so
    that no rounding depends on the batch.
    """

    def __init__(self, networks: Networks) -> None:
        self._corrector, self._policy = (
            {name: values.numpy() for name, values in part.state_dict().items()}
            for part in (networks.corrector, networks.policy)
        )

    def chances(self, cells: np.ndarray, team: np.ndarray) -> np.ndarray:
        logits = _cell_logits(np, self._corrector, cells, team)
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
        return odds / odds.sum(axis=1, keepdims=True)

    def logits(self, along: np.ndarray, own: np.ndarray, action_mask: np.ndarray) -> np.ndarray:
        return _move_logits(np, self._policy, along, own, action_mask)


class Critic(nn.Module):
    """Values a team of any size, from what each agent knows and how near that is to the truth."""

    def __init__(self, n_truths: int, width: int = 128) -> None:
        super().__init__()
        self.agent = nn.Sequential(
            nn.Linear(N_OWN + n_truths, width), nn.ReLU(), nn.Linear(width, width // 2)
        )
        self.team = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, own: Tensor, truths: Tensor) -> Tensor:
        agents = self.agent(torch.cat([own, truths], dim=-1))
        return self.team(torch.cat([agents.mean(-2), agents.amax(-2)], dim=-1)).squeeze(-1).float()


def _cell_logits(xp: ModuleType, weights: Arrays, cells: Any, team: Any) -> Any:
    logs = xp.log(cells[:, :N_MASSES] * cells.shape[-1] + 1e-30)
    floored = logs.clip(min=-16)
    hidden = xp.concatenate([floored / 4, cells[:, N_MASSES:]], axis=1)
    of_team = _linear(weights, "team.2", _relu(_linear(weights, "team.0", team[:, None])))
    *biases, head = (of_team[..., :-1].reshape(len(team), 3, -1)[:, at, None] for at in range(3))
    for layer, bias in zip(("first.weight", "second.weight"), biases, strict=True):
        matrices = xp.broadcast_to(weights[layer], (len(team), *weights[layer].shape))
        hidden = matrices @ hidden
        hidden += bias.mT
        hidden = _relu(hidden)
    return logs[:, MASS] + of_team[..., -1] * floored[:, MASS] + (head @ hidden)[:, 0]


def _move_logits(xp: ModuleType, weights: Arrays, along: Any, own: Any, action_mask: Any) -> Any:
    layer = partial(_linear, weights)
    first = _relu(layer("along", along) + layer("own", own[..., None, :]))
    beside = xp.concatenate([first, xp.roll(first, 1, -2) + xp.roll(first, -1, -2)], axis=-1)
    all_round = layer("all_round", first.mean(axis=-2, keepdims=True))
    second = _relu(layer("beside", beside) + all_round)
    logits = TRUST * (along[..., GAIN] + layer("head", first + second)[..., 0])
    return xp.where(action_mask[..., -MOVES:] == 0, FORBIDDEN, logits)


def _linear(weights: Arrays, name: str, inputs: Any) -> Any:
    weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    if isinstance(inputs, Tensor):
        return nn.functional.linear(inputs, weight, bias)
    return inputs @ weight.T if bias is None else inputs @ weight.T + bias


def _relu(values: Any) -> Any:
    return values.relu_() if isinstance(values, Tensor) else np.maximum(values, 0, out=values)
