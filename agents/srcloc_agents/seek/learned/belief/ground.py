"""What a batch of teams knows of its ground: walls, routes, and where a transmitter may be."""

from typing import NamedTuple

import numpy as np

from srcloc_agents.seek.candidates import Candidates, disc_rows
from srcloc_agents.seek.paths import BUILT, OPEN, UNSEEN
from srcloc_agents.seek.walker import close_move
from srcloc_envs.compiled import compiled
from srcloc_envs.seek.moves import DIRECTIONS, legal_moves


class Ground(NamedTuple):
    """Arrays have a row for each team."""

    cell_m: int
    stride_m: int
    terrain: np.ndarray
    possible: np.ndarray
    """1 on each pixel that may hold a transmitter."""
    room: np.ndarray
    """How many such pixels each cell has."""
    pixels: np.ndarray
    """The pixel that stands for each cell."""
    origin: np.ndarray
    """The first pixel of each agent's lattice."""
    legal: np.ndarray
    """The moves from each node of that lattice, as bits."""

    @classmethod
    def empty(
        cls, rows: int, n_agents: int, shape: tuple[int, ...], cell_m: int, stride_m: int
    ) -> "Ground":
        cells, nodes = (-(-np.array(shape) // side_m) for side_m in (cell_m, stride_m))
        return cls(
            cell_m,
            stride_m,
            terrain=np.zeros((rows, *shape), np.uint8),
            possible=np.zeros((rows, *cells * cell_m), np.uint8),
            room=np.zeros((rows, cells.prod()), np.float32),
            pixels=np.zeros((rows, cells.prod(), 2), np.int64),
            origin=np.zeros((rows, n_agents, 2), np.int64),
            legal=np.zeros((rows, n_agents, *nodes), np.uint8),
        )

    def begin(
        self, row: int, buildings: np.ndarray, positions: np.ndarray, is_shown: bool
    ) -> Candidates:
        candidates = Candidates(buildings, self.cell_m)
        unknown = np.uint8(OPEN if is_shown else UNSEEN)
        self.terrain[row] = np.where(buildings, np.uint8(BUILT), unknown)
        self.possible[row], self.pixels[row] = candidates.possible, candidates.pixels
        self.room[row] = np.rint(candidates.shares() * self.cell_m**2)
        self.origin[row], self.legal[row] = positions % self.stride_m, 0
        legal = legal_moves(buildings, self.stride_m)
        for agent, (top, left) in enumerate(self.origin[row]):
            lattice = legal[top :: self.stride_m, left :: self.stride_m]
            self.legal[row, agent, : len(lattice), : lattice.shape[1]] = lattice
        return candidates


@compiled
def rule_out(ground: Ground, row: int, centre: np.ndarray, radius_m: float) -> None:
    take_room(ground, row, centre, radius_m, ground.room[row], True)


@compiled
def take_room(
    ground: Ground, row: int, centre: np.ndarray, radius_m: float, room: np.ndarray, lasts: bool
) -> None:
    possible, cell_m = ground.possible[row], ground.cell_m
    cols = possible.shape[1] // cell_m
    for i, left, right in disc_rows(centre, radius_m, possible.shape):
        for j in range(left, right):
            cell = i // cell_m * cols + j // cell_m
            if possible[i, j] and room[cell]:
                possible[i, j] = not lasts
                room[cell] -= 1


@compiled
def look_round(
    ground: Ground, row: int, centre: np.ndarray, sight_m: float, buildings: np.ndarray
) -> None:
    """Take in the ground that an agent sees, and close the moves that cross its buildings."""
    terrain, pixel = ground.terrain[row], np.zeros(2, np.int64)
    for i, left, right in disc_rows(centre, sight_m, terrain.shape):
        for j in range(left, right):
            if terrain[i, j] == UNSEEN:
                terrain[i, j] = BUILT if buildings[i, j] else OPEN
                if buildings[i, j]:
                    pixel[0], pixel[1] = i, j
                    rule_out(ground, row, pixel, 0.0)
                    _close_through(ground.legal[row], ground.origin[row], ground.stride_m, i, j)


@compiled
def _close_through(legal: np.ndarray, origin: np.ndarray, stride_m: int, i: int, j: int) -> None:
    for agent in range(len(legal)):
        down, across = i - origin[agent, 0], j - origin[agent, 1]
        off_row, off_col = down % stride_m, across % stride_m
        if off_row and off_col and off_row != off_col and off_row + off_col != stride_m:
            continue
        for bit, (d_row, d_col) in enumerate(DIRECTIONS[1:]):
            along = (off_row * d_row if d_row else off_col * d_col) % stride_m
            top, left = down - along * d_row, across - along * d_col
            if top % stride_m == 0 and left % stride_m == 0:
                close_move(legal[agent], top // stride_m, left // stride_m, bit)
