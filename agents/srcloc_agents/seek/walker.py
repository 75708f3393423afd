"""Route planning for one agent, from what it has been shown and what it has bumped into."""

import numpy as np

from srcloc_envs.compiled import compiled
from srcloc_envs.seek.moves import DIRECTIONS, N_ACTIONS, UNREACHABLE, legal_moves, moves_to
from srcloc_envs.seek.observations import Observation

Node = tuple[int, int]


class Walker:
    """Every move is a whole stride, so an agent stays on a lattice, and plans on that alone."""

    def __init__(self, legal: np.ndarray, start: np.ndarray, stride_m: int) -> None:
        self._stride_m = stride_m
        self._origin = start % stride_m
        self.lattice = tuple(slice(offset, None, stride_m) for offset in self._origin)
        """Cuts the lattice's pixels out of a map."""
        self._legal = legal[self.lattice].copy()
        self.node: Node = (0, 0)

    def arrive(self, position: np.ndarray, action_mask: np.ndarray) -> None:
        """Note where the agent is, and any wall there that the map left out."""
        node = position // self._stride_m
        self.node = tuple(node)
        bump(self._legal, node, action_mask)

    def forbid(self, legal: np.ndarray) -> None:
        """Keep to the moves that a newer map allows too."""
        self._legal &= legal[self.lattice]

    def pixel(self, node: Node | np.ndarray) -> np.ndarray:
        return self._origin + np.multiply(node, self._stride_m)

    def moves_from(self, node: Node) -> np.ndarray:
        """Count the moves between a node and every other."""
        goal = np.zeros(self._legal.shape, bool)
        goal[node] = True
        return moves_to(goal, self._legal, 1)

    def nodes_round(self, points: np.ndarray, radius_m: float) -> tuple[np.ndarray, ...]:
        """Give the rows and cols of nodes round each point, and which are within the radius."""
        offsets_m = np.subtract(points, self._origin, dtype=float)
        return nodes_round(offsets_m, float(radius_m), self._stride_m, self._legal.shape)

    def moves_after_actions(self, points: np.ndarray, radius_m: float) -> np.ndarray:
        """Count the moves to within a radius of each point (columns) after each action (rows)."""
        rows, cols, within = self.nodes_round(points, radius_m)
        width = self._legal.shape[1]
        start = self.node[0] * width + self.node[1]
        return moves_after_actions(self._legal.ravel(), width, start, rows * width + cols, within)

    def nearest(self, point: np.ndarray, among: np.ndarray) -> Node:
        nodes = np.argwhere(among)
        return tuple(nodes[np.square(self.pixel(nodes) - point).sum(axis=1).argmin()])

    def options(self) -> tuple[np.ndarray, np.ndarray]:
        """List the legal actions, staying first, and the nodes that they lead to."""
        actions = np.flatnonzero((int(self._legal[self.node]) << 1 | 1) >> np.arange(9) & 1)
        return actions, self.node + DIRECTIONS[actions]

    def action_toward(self, target: Node) -> int:
        """Take a shortest route to a node, and the straightest of those."""
        actions, nodes = self.options()
        moves = self.moves_from(target)[nodes[:, 0], nodes[:, 1]]
        return actions[np.lexsort((np.square(nodes - target).sum(axis=1), moves))[0]]


class Walkers:
    """A walker for each agent, kept up to date from `raw` observations."""

    def __init__(self, first: Observation, stride_m: int) -> None:
        legal = legal_moves(first["buildings"], stride_m)
        self._stride_m = stride_m
        self.walkers = [Walker(legal, start, stride_m) for start in first["position"]]

    def add_buildings(self, buildings: np.ndarray) -> None:
        legal = legal_moves(buildings, self._stride_m)
        for walker in self.walkers:
            walker.forbid(legal)

    def arrive(self, observation: Observation) -> list[Walker]:
        for agent, walker in enumerate(self.walkers):
            walker.arrive(observation["position"][agent], observation["action_mask"][agent])
        return self.walkers


@compiled
def bump(legal: np.ndarray, node: np.ndarray, action_mask: np.ndarray) -> None:
    """Close the moves from an agent's node that a wall missing from the map forbids."""
    for bit in range(8):
        if not action_mask[bit + 1]:
            close_move(legal, node[0], node[1], bit)


@compiled
def close_move(legal: np.ndarray, row: int, col: int, bit: int) -> None:
    """Forbid a move from a node of the lattice, and the move back."""
    if 0 <= row < len(legal) and 0 <= col < legal.shape[1] and legal[row, col] >> bit & 1:
        d_row, d_col = DIRECTIONS[bit + 1]
        legal[row, col] ^= 1 << bit
        legal[row + d_row, col + d_col] &= 255 ^ 1 << (bit + 4) % 8


@compiled
def nodes_round(
    offsets_m: np.ndarray, radius_m: float, stride_m: int, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    side = int(2 * radius_m // stride_m) + 1
    rows = np.empty((len(offsets_m), side * side), np.int64)
    cols, within = np.empty_like(rows), np.empty(rows.shape, np.bool_)
    for point, (down_m, across_m) in enumerate(offsets_m):
        top = int(np.ceil((down_m - radius_m) / stride_m))
        left = int(np.ceil((across_m - radius_m) / stride_m))
        for i in range(side):
            for j in range(side):
                row, col = min(max(top + i, 0), shape[0] - 1), min(max(left + j, 0), shape[1] - 1)
                apart_m2 = (row * stride_m - down_m) ** 2 + (col * stride_m - across_m) ** 2
                at = point, i * side + j
                rows[at], cols[at], within[at] = row, col, apart_m2 <= radius_m**2
    return rows, cols, within


@compiled
def moves_after_actions(
    legal: np.ndarray, width: int, start: int, goals: np.ndarray, within: np.ndarray
) -> np.ndarray:
    """Search once for all actions, since a move changes the distance to a node by at most one.

    Each node has a bit for each move that brings it nearer, and one for each that loses nothing.
    """
    offsets = DIRECTIONS[1:, 0] * width + DIRECTIONS[1:, 1]
    moves, queue = np.full(len(legal), UNREACHABLE, np.int32), np.empty(len(legal), np.int64)
    nearer, no_farther = np.zeros_like(legal), np.zeros_like(legal)
    moves[start], queue[0], head, end = 0, start, 0, 1
    is_goal, unmet = np.zeros(len(legal), np.bool_), 0
    for goal in range(len(goals)):
        for index, node in enumerate(goals[goal]):
            unmet += within[goal, index] > is_goal[node]
            is_goal[node] |= within[goal, index]
    while head < end and unmet:
        node = queue[head]
        head += 1
        unmet -= is_goal[node]
        # All nodes one nearer have been expanded, so this level's `nearer` is complete.
        depth, keeps = moves[node], nearer[node]
        for bit in range(8):
            if legal[node] >> bit & 1:
                other = np.uint64(node + offsets[bit])
                if moves[other] == UNREACHABLE:
                    moves[other], queue[end] = depth + 1, other
                    end += 1
                nearer[other] |= (nearer[node] if depth else 1 << bit) * (moves[other] > depth)
                keeps |= nearer[other] * (moves[other] == depth)
                keeps |= no_farther[other] * (moves[other] < depth)
        no_farther[node] = keeps
    left = np.full((N_ACTIONS, len(goals)), UNREACHABLE, np.int32)
    for goal in range(len(goals)):
        for index, node in enumerate(goals[goal]):
            if within[goal, index] and moves[node] != UNREACHABLE:
                left[0, goal] = min(left[0, goal], moves[node])
                for bit in range(8):
                    if legal[start] >> bit & 1:
                        saved = (nearer[node] >> bit & 1) + (no_farther[node] >> bit & 1)
                        left[bit + 1, goal] = min(left[bit + 1, goal], moves[node] + 1 - saved)
    return left
