"""The policy's input: the posterior as each agent sees it along each of its eight moves.

No value names a compass direction, so turning or mirroring the map only reorders the moves.
"""

import math

import numpy as np

from srcloc_agents.seek.bayes import (
    ALIGNMENT,
    HEADINGS,
    HORIZON_MOVES,
    HORIZON_PER_SPREAD,
    MOMENTUM,
    SCOUTING_WEIGHT,
    STRAIGHTNESS,
    share_out,
    worth_of_guesses,
)
from srcloc_envs.compiled import compiled
from srcloc_envs.seek.moves import DIRECTIONS, UNREACHABLE

MOVES = 8
REACHES = (2.0, 6.0, 18.0, 100.0)
"""Guesses are summed with weights that fall by e over so many moves."""
LONGEST_RUN = 8

# Columns along a move. The first is what `bayes` would gain by it, less its best gain.
GAIN, IS_BEST, IS_DIAGONAL, ONWARD, FINDS, RUN, EDGE, TRODDEN = range(8)
MATES = 8
TOWARD = MATES + 4
N_ALONG = TOWARD + 5 * len(REACHES)

# Columns of an agent, whichever way it moves.
SPREAD, WAY, TEAM_WAY, GAIN_SPAN, NEAREST_MATE = range(5)
MASS = 5
N_PLACE = MASS + 2 * len(REACHES)


@compiled(fastmath=True)
def describe_guesses(
    along: np.ndarray,
    own: np.ndarray,
    heard: np.ndarray,
    positions: np.ndarray,
    last_actions: np.ndarray,
    guesses: np.ndarray,
    moves: np.ndarray,
    stride_m: int,
    is_one_still: bool,
) -> None:
    """Fill the rows of the agents that are `heard`. `moves` has a row for each of those."""
    n_guesses = len(guesses)
    spread = math.sqrt(guesses[:, 0].var() + guesses[:, 1].var()) / stride_m
    offsets, bonus = np.empty((len(heard), n_guesses, 2)), np.empty((len(heard), MOVES + 1))
    for index, agent in enumerate(heard):
        for guess in range(n_guesses):
            for axis in range(2):
                offsets[index, guess, axis] = guesses[guess, axis] - positions[agent, axis]
        for action in range(MOVES + 1):
            bonus[index, action] = 1 + MOMENTUM * ALIGNMENT[last_actions[agent], action]
    offsets /= stride_m
    horizon = HORIZON_MOVES + is_one_still * HORIZON_PER_SPREAD * spread
    worth = worth_of_guesses(moves, offsets, horizon, STRAIGHTNESS)
    gains = share_out(worth, bonus, SCOUTING_WEIGHT)
    for index, agent in enumerate(heard):
        view, place = along[agent], own[agent]
        best = least = gains[index].max()
        for gain in gains[index]:
            least = min(least, gain if gain > 0 else best)
        span = max(best - least, 1e-30)
        for move in range(MOVES):
            view[move, GAIN] = max((gains[index, move + 1] - best) / span, -1)
            view[move, IS_BEST] = gains[index, move + 1] == best
            view[move, ONWARD] = ALIGNMENT[last_actions[agent], move + 1]
        place[SPREAD], place[GAIN_SPAN] = math.log1p(spread) - 2, span / max(best, 1e-20)
        _sum_guesses(view, place, index, moves, offsets[index])


@compiled(fastmath=True)
def _sum_guesses(
    view: np.ndarray, place: np.ndarray, index: int, moves: np.ndarray, offsets: np.ndarray
) -> None:
    n_guesses, count = len(offsets), len(REACHES)
    # By reach: for all guesses, then for those to which this agent is the nearest.
    weights = np.zeros((2 * count, n_guesses), np.float32)
    down, across = np.empty(n_guesses, np.float32), np.empty(n_guesses, np.float32)
    way = team_way = 0.0
    for guess in range(n_guesses):
        left, rival = moves[index, 0, guess], 100
        for other in range(len(moves)):
            rival = rival if other == index else min(rival, moves[other, 0, guess])
        way, team_way = way + min(left, 100), team_way + min(left, rival)
        if left != UNREACHABLE:
            share = min(max(0.5 + (rival - left) / 8, 0), 1)
            for reach in range(count):
                weight = math.exp(-left / REACHES[reach]) / n_guesses
                weights[reach, guess], weights[count + reach, guess] = weight, weight * share
        length = math.sqrt(offsets[guess, 0] ** 2 + offsets[guess, 1] ** 2 + 0.1)
        down[guess], across[guess] = offsets[guess, 0] / length, offsets[guess, 1] / length
    place[WAY], place[TEAM_WAY] = way / n_guesses / 20 - 1, team_way / n_guesses / 15 - 1
    for kind in range(2 * count):
        mass = weights[kind].sum()
        place[MASS + kind] = 2 * math.sqrt(mass)
        weights[kind] /= mass + 0.01
    saved, cosine = np.empty_like(down), np.empty_like(down)
    for move in range(MOVES):
        finds = 0
        for guess in range(n_guesses):
            left = moves[index, move + 1, guess]
            finds += left == 0
            saved[guess] = max(moves[index, 0, guess] - left, -1)
            cosine[guess] = (
                down[guess] * HEADINGS[move + 1, 0] + across[guess] * HEADINGS[move + 1, 1]
            )
        view[move, FINDS] = 2 * math.sqrt(finds / n_guesses)
        for kind in range(2 * count):
            by_route = by_line = in_line = np.float32(0)
            for guess in range(n_guesses):
                by_route += weights[kind, guess] * saved[guess]
                by_line += weights[kind, guess] * cosine[guess]
                in_line += weights[kind, guess] * cosine[guess] * cosine[guess]
            view[move, TOWARD + kind], view[move, TOWARD + 2 * count + kind] = by_route, by_line
            if kind < count:
                view[move, TOWARD + 4 * count + kind] = 2 * in_line - 0.5


@compiled(fastmath=True)
def describe_ground(
    view: np.ndarray,
    position: np.ndarray,
    legal: np.ndarray,
    shape: tuple[int, int],
    stride_m: int,
    trail: np.ndarray,
) -> None:
    for move in range(MOVES):
        d_row, d_col = DIRECTIONS[move + 1]
        row, col, run = position[0] // stride_m, position[1] // stride_m, 0
        while run < LONGEST_RUN and legal[row + run * d_row, col + run * d_col] >> move & 1:
            run += 1
        inside_m = 128
        for at, step, side in ((position[0], d_row, shape[0]), (position[1], d_col, shape[1])):
            if step:
                inside_m = min(inside_m, side - 1 - at if step > 0 else at)
        top, left, near = position[0] + d_row * stride_m, position[1] + d_col * stride_m, 0
        for visit in range(len(trail)):
            near += (trail[visit, 0] - top) ** 2 + (trail[visit, 1] - left) ** 2 < 2 * stride_m**2
        view[move, IS_DIAGONAL], view[move, RUN] = move % 2 - 0.5, run / LONGEST_RUN - 0.5
        view[move, EDGE], view[move, TRODDEN] = 1 - inside_m / 64, math.log1p(near) - 0.5


@compiled(fastmath=True)
def describe_mates(
    view: np.ndarray, place: np.ndarray, agent: int, positions: np.ndarray, linked: np.ndarray
) -> None:
    """Those who are heard count apart from those who were last heard there."""
    for mate in range(len(positions)):
        if mate != agent:
            down, across = positions[mate] - positions[agent]
            apart_m, first = math.sqrt(down**2 + across**2 + 1), MATES + 2 * (not linked[mate])
            near, far = math.exp(-apart_m / 20), math.exp(-apart_m / 100)
            place[NEAREST_MATE] = max(place[NEAREST_MATE], far * linked[mate])
            for move in range(MOVES):
                cosine = (down * HEADINGS[move + 1, 0] + across * HEADINGS[move + 1, 1]) / apart_m
                view[move, first] += 2 * near * cosine
                view[move, first + 1] += 3 * far * cosine / (len(positions) - 1)
