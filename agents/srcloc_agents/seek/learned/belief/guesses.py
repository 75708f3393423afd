"""Draws from the posterior, and the routes to them."""

import numpy as np

from srcloc_agents.seek.candidates import pixels_in
from srcloc_agents.seek.learned.belief.features import MOVES
from srcloc_agents.seek.learned.belief.ground import Ground, rule_out
from srcloc_agents.seek.walker import moves_after_actions, nodes_round
from srcloc_envs.compiled import compiled
from srcloc_envs.seek.moves import UNREACHABLE


@compiled
def draw_guesses(ground: Ground, row: int, chances: np.ndarray, guesses: np.ndarray) -> None:
    """Draw at evenly spaced quantiles, which needs no random numbers."""
    cells, drawn, total = np.zeros(len(guesses), np.int64), 0, 0.0
    for cell, chance in enumerate(chances):
        total += chance * len(cells)
        while drawn < len(cells) and drawn + 0.5 < total:
            cells[drawn], drawn = cell, drawn + 1
    pixels = pixels_in(cells, ground.pixels[row], ground.possible[row], ground.cell_m)
    for guess in range(len(guesses)):
        guesses[guess, 0], guesses[guess, 1] = pixels[guess, 0], pixels[guess, 1]


@compiled
def routes_to(
    ground: Ground,
    row: int,
    at: np.ndarray,
    heard: np.ndarray,
    guesses: np.ndarray,
    radius_m: float,
) -> np.ndarray:
    """Count the moves to each guess after each action, and rule out where nobody can go."""
    stride_m, shape = ground.stride_m, ground.legal.shape[2:]
    moves = np.empty((len(heard), MOVES + 1, len(guesses)), np.int32)
    for index, agent in enumerate(heard):
        offsets_m = np.empty(guesses.shape)
        for guess in range(len(guesses)):
            for axis in range(2):
                offsets_m[guess, axis] = guesses[guess, axis] - ground.origin[row, agent, axis]
        rows, cols, within = nodes_round(offsets_m, radius_m, stride_m, shape)
        start = at[agent, 0] // stride_m * shape[1] + at[agent, 1] // stride_m
        legal = ground.legal[row, agent].ravel()
        moves[index] = moves_after_actions(legal, shape[1], start, rows * shape[1] + cols, within)
    for guess in range(len(guesses)):
        if moves[:, 0, guess].min() == UNREACHABLE:
            rule_out(ground, row, guesses[guess], 2.0)
    return moves
