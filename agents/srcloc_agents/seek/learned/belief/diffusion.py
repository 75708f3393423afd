"""How a belief spreads while its transmitter walks."""

import math

import numpy as np

from srcloc_agents.seek.learned.belief.ground import Ground
from srcloc_envs.compiled import compiled


@compiled(fastmath=True)
def diffuse(
    weight: np.ndarray, coefficients: np.ndarray, ground: Ground, row: int, sigma_m: float
) -> None:
    """Let weight flow between neighbouring cells that have room, and the coefficients with it."""
    cols, variance = ground.possible.shape[2] // ground.cell_m, (sigma_m / ground.cell_m) ** 2
    passes, room = math.ceil(2 * variance), ground.room[row]
    rate = np.float32(variance / passes / 2 / ground.cell_m**2)
    forth, back = np.zeros_like(weight), np.zeros_like(weight)
    for _ in range(passes):
        for shift in (1, cols):
            pairs = len(weight) - shift
            for cell in range(pairs):
                forth[cell] = rate * weight[cell] * room[cell + shift]
                back[cell] = rate * weight[cell + shift] * room[cell]
            if shift == 1:
                forth[cols - 1 :: cols] = back[cols - 1 :: cols] = 0
            _flow(weight, forth[:pairs], back[:pairs], coefficients)


@compiled(fastmath=True)
def _flow(weight: np.ndarray, forth: np.ndarray, back: np.ndarray, carried: np.ndarray) -> None:
    pairs = len(forth)
    near, far = weight[:pairs], weight[-pairs:]
    for pair in range(pairs):
        near[pair] += back[pair] - forth[pair]
    for pair in range(pairs):
        far[pair] += forth[pair] - back[pair]
    for values in carried:
        here, there = values[:pairs], values[-pairs:]
        gap = there - here
        for pair in range(pairs):
            here[pair] += gap[pair] * back[pair] / (near[pair] + np.float32(1e-30))
        for pair in range(pairs):
            there[pair] -= gap[pair] * forth[pair] / (far[pair] + np.float32(1e-30))
