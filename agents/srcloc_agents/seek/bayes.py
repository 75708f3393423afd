"""A planner that keeps a posterior over the transmitter's position, and walks toward its mass."""

import numpy as np

from srcloc_agents.seek.planner import Guesses, Planner, Team
from srcloc_envs.compiled import compiled
from srcloc_envs.seek.moves import DIRECTIONS, UNREACHABLE

HORIZON_MOVES = 6.0
"""A guess's worth falls by e for so many moves that the nearest agent needs to reach it."""
HORIZON_PER_SPREAD = 2.0
"""Vague guesses of one still transmitter lengthen it: the signal will lead in from afar."""
STRAIGHTNESS = 0.05
"""The share of the straight line in those moves, which prefers the more direct of equal routes."""
SETTLED_M = 10.0
"""Once the guesses lie this close together, agents who cannot be first stop scouting."""
SCOUTING_WEIGHT = 0.08
MOMENTUM = 0.01
"""The gain for going straight on, and the loss for turning back to where the readings are known."""
HEADINGS = DIRECTIONS / np.maximum(np.hypot(*DIRECTIONS.T), 1)[:, None]
ALIGNMENT = HEADINGS @ HEADINGS.T


class Bayes(Planner):
    """Draws guesses from the posterior, and moves each agent to reach them soonest as a team."""

    def choose(self, team: Team, guesses: Guesses, moves: np.ndarray) -> np.ndarray:
        rules, pixels = self.rules, guesses.pixels.reshape(-1, 2)
        spread_m = np.sqrt(pixels.var(axis=0).sum())
        is_one_still = len(guesses.cells) == 1 and not rules.source_speed_m
        horizon = HORIZON_MOVES + is_one_still * HORIZON_PER_SPREAD * spread_m / self.stride_m
        offsets = (pixels - team.positions[:, None]) / self.stride_m
        worth = worth_of_guesses(moves, offsets, horizon, STRAIGHTNESS)
        can_be_stopped = rules.n_failures or rules.sight_m is not None
        is_settled = is_one_still and spread_m < SETTLED_M and not can_be_stopped
        bonus = 1 + MOMENTUM * ALIGNMENT[team.last_actions]
        return share_out(worth, bonus, 0.0 if is_settled else SCOUTING_WEIGHT).argmax(axis=1)


@compiled(fastmath=True)
def worth_of_guesses(
    moves: np.ndarray, offsets: np.ndarray, horizon: float, straightness: float
) -> np.ndarray:
    worth = np.zeros(moves.shape)
    for agent in range(len(moves)):
        for action, (d_row, d_col) in enumerate(DIRECTIONS):
            for guess, left in enumerate(moves[agent, action]):
                if left != UNREACHABLE:
                    down, across = (
                        offsets[agent, guess, 0] - d_row,
                        offsets[agent, guess, 1] - d_col,
                    )
                    distance = left + straightness * (np.sqrt(down**2 + across**2) - left)
                    worth[agent, action, guess] = np.exp(-distance / horizon)
    return worth


@compiled
def share_out(worth: np.ndarray, bonus: np.ndarray, scouting: float) -> np.ndarray:
    """Give what each action adds to the team's worth, as agents choose, the best placed first."""
    n_agents, n_actions, n_guesses = worth.shape
    claimed, gains = np.zeros(n_guesses), np.zeros((n_agents, n_actions))
    standing = np.array([worth[agent, 0].sum() for agent in range(n_agents)])
    for _ in range(n_agents):
        chosen = np.argmax(standing)
        standing[chosen] = -1
        # Staying teaches nothing, so it is only for those who have nothing to add.
        for action in range(1, n_actions):
            gain = 0.0
            for guess, each in enumerate(worth[chosen, action]):
                gain += max(each - claimed[guess], 0) + scouting * each
            gains[chosen, action] = gain * bonus[chosen, action]
        for guess, each in enumerate(worth[chosen, np.argmax(gains[chosen])]):
            claimed[guess] = max(claimed[guess], each)
    return gains
