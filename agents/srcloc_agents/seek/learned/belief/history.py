"""What each team remembers of its episode, and how a new report changes it."""

import math
from typing import NamedTuple

import numpy as np

from srcloc_agents.seek.learned.belief.cells import note_reading
from srcloc_agents.seek.learned.belief.features import MOVES
from srcloc_agents.seek.learned.belief.filters import Filters, forget_found, listen
from srcloc_agents.seek.learned.belief.ground import Ground
from srcloc_agents.seek.planner import CROWDED
from srcloc_envs.compiled import compiled

TRAIL = 256
"""So many of a team's latest readings have their places remembered."""


class History(NamedTuple):
    """Arrays have a row for each team."""

    trail: np.ndarray
    n_read: np.ndarray
    news_from: np.ndarray
    """Readings before this one are of other transmitters, or of where one was before."""
    found: np.ndarray
    position: np.ndarray
    steps: np.ndarray
    silent_for: np.ndarray
    loudest_db: np.ndarray
    places: np.ndarray


@compiled
def count_finds(
    ground: Ground, filters: Filters, history: History, row: int, at: np.ndarray, found: np.ndarray
) -> None:
    for agent in range(len(found)):
        for _ in range(found[agent] - history.found[row, agent]):
            forget_found(filters, ground, row, at[agent])
            history.news_from[row] = history.n_read[row]
            history.loudest_db[row] = filters.radio.floor_db
        history.found[row, agent] = found[agent]


@compiled
def take_readings(
    ground: Ground,
    filters: Filters,
    history: History,
    row: int,
    at: np.ndarray,
    rss_db: np.ndarray,
    heard: np.ndarray,
) -> None:
    radio, trail, waiting = filters.radio, history.trail[row], list(heard)
    if radio.walk_m or radio.duty_cycle < 1:
        history.news_from[row] = history.n_read[row]
    history.steps[row] += 1
    history.silent_for[row] += 1
    while waiting:
        # The strongest first, since it best tells whether a transmitter is sending.
        agent = waiting[0]
        for other in waiting:
            agent = other if rss_db[other] > rss_db[agent] else agent
        waiting.remove(agent)
        count, crowd = history.n_read[row], 0
        for earlier in range(max(history.news_from[row], count - TRAIL), count):
            top, left = trail[earlier % TRAIL]
            apart_m2 = (top - at[agent, 0]) ** 2 + (left - at[agent, 1]) ** 2
            crowd += (apart_m2 < (1.5 * ground.stride_m) ** 2) + CROWDED * (apart_m2 == 0)
        if crowd < CROWDED:
            listen(filters, ground, row, at[agent], rss_db[agent])
            note_reading(history.places[row], ground.pixels[row], at[agent])
            trail[count % TRAIL, 0], trail[count % TRAIL, 1] = at[agent, 0], at[agent, 1]
            history.n_read[row] += 1
        history.silent_for[row] *= rss_db[agent] <= radio.floor_db
        history.loudest_db[row] = max(history.loudest_db[row], rss_db[agent])


@compiled
def actions_taken(was_at: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Tell which way each agent went, and remember where it is."""
    actions = np.zeros(len(at), np.int64)
    for agent in range(len(at)):
        down, across = at[agent, 0] - was_at[agent, 0], at[agent, 1] - was_at[agent, 1]
        if down or across:
            actions[agent] = 1 + round(math.atan2(across, -down) / (2 * np.pi) * MOVES) % MOVES
        was_at[agent, 0], was_at[agent, 1] = at[agent, 0], at[agent, 1]
    return actions
