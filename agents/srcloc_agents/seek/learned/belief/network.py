"""The policy, which scores each move with the same weights, and the critic that trains it."""

import numpy as np
import torch
from torch import Tensor, nn

from srcloc_agents.seek.learned.belief.beliefs import N_OWN, N_TEAM
from srcloc_agents.seek.learned.belief.cells import MASS, N_CELL, N_MASSES
from srcloc_agents.seek.learned.belief.features import GAIN, MOVES, N_ALONG

TRUST = 8.0
"""Before any training, the logits are `bayes`'s gains, from -1 to 0, times this."""
FORBIDDEN = -1e4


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
        logs = (cells[:, :N_MASSES] * cells.shape[-1] + 1e-30).log()
        hidden = torch.cat([logs.clamp(min=-16) / 4, cells[:, N_MASSES:]], dim=1)
        *biases, head, temper = self.team(team)[..., None].split(self.second.in_features, dim=1)
        for layer, bias in zip((self.first, self.second), biases, strict=True):
            hidden = torch.baddbmm(bias, layer.weight.expand(len(cells), -1, -1), hidden).relu_()
        logits = logs[:, MASS] + temper[:, 0] * logs[:, MASS].clamp(min=-16)
        return (logits + (head.mT @ hidden)[:, 0]).log_softmax(dim=-1)

    def chances(self, cells: np.ndarray, team: np.ndarray) -> np.ndarray:
        inputs = (torch.from_numpy(each).to(self.first.weight) for each in (cells, team))
        with torch.no_grad():
            return self(*inputs).clamp(min=-60).exp().float().cpu().numpy()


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
        first = (self.along(along) + self.own(own).unsqueeze(-2)).relu()
        beside = torch.cat([first, first.roll(1, -2) + first.roll(-1, -2)], dim=-1)
        second = (self.beside(beside) + self.all_round(first.mean(-2, keepdim=True))).relu()
        logits = TRUST * (along[..., GAIN] + self.head(first + second).squeeze(-1).float())
        return logits.masked_fill(action_mask[..., -MOVES:] == 0, FORBIDDEN)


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
