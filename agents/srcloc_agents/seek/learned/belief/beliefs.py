"""From `raw` observations to the policy's input, for a batch of teams."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from srcloc_agents.seek.learned.belief import features
from srcloc_agents.seek.learned.belief.cells import (
    EDGE,
    MASS,
    MODELS,
    N_CELL,
    PLACES,
    describe_cells,
    first_places,
)
from srcloc_agents.seek.learned.belief.features import MOVES, N_ALONG, N_PLACE
from srcloc_agents.seek.learned.belief.filters import Filters, finish_step
from srcloc_agents.seek.learned.belief.ground import Ground, look_round, take_room
from srcloc_agents.seek.learned.belief.guesses import draw_guesses, routes_to
from srcloc_agents.seek.learned.belief.history import (
    TRAIL,
    History,
    actions_taken,
    count_finds,
    take_readings,
)
from srcloc_agents.seek.posterior import priors
from srcloc_agents.seek.walker import bump
from srcloc_envs.compiled import compiled
from srcloc_envs.radio.law import DEFAULT_LAW, Propagation
from srcloc_envs.seek.observations import Observation
from srcloc_envs.task import Rules

N_NEWS, N_RULES = 8, 5
N_TEAM = N_NEWS + N_RULES
N_OWN = N_PLACE + 1 + N_TEAM

Correction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From `cells` and `team` to the chance of each cell, (teams, cells)."""


class Sight(NamedTuple):
    """The networks' inputs. They are zero for an agent that is not heard."""

    along: np.ndarray
    """(teams, agents, moves, N_ALONG)"""
    own: np.ndarray
    """(teams, agents, N_OWN)"""
    guesses: np.ndarray
    """Draws from the posterior, (teams, guesses, 2), which only a critic reads."""
    cells: np.ndarray
    """(teams, N_CELL, cells)"""
    team: np.ndarray
    """(teams, N_TEAM)"""


class Beliefs:
    """In decentralised play, a row is one agent's knowledge of its team."""

    def __init__(
        self,
        rows: int,
        n_agents: int,
        shape: tuple[int, ...],
        rules: Rules,
        cell_m: int,
        n_guesses: int,
        law: Propagation = DEFAULT_LAW,
    ) -> None:
        self._rules, self._n_guesses = rules, n_guesses
        self._limits = float(rules["success_radius_m"]), float(rules.sight_m or 0)
        self.ground = Ground.empty(rows, n_agents, shape, cell_m, rules["stride_m"])
        self.filters = Filters.empty(self.ground, rules, law)
        shapes = (TRAIL, 2), (), (), (n_agents,), (n_agents, 2), (), ()
        counts = (np.zeros((rows, *each), np.int64) for each in shapes)
        places = np.zeros((rows, N_CELL - PLACES, self.ground.room.shape[1]), np.float32)
        self._history = History._make([*counts, np.zeros(rows), places])
        self._is_new = np.ones(rows, bool)
        self._challenge = (
            rules.sight_m is not None,
            rules.link_range_m is not None,
            bool(rules.source_speed_m),
            1 - (rules.duty_cycle or 1),
            bool(rules.random_law),
        )

    def forget(self, rows: np.ndarray) -> None:
        """Take the next observation of each of these as the first of an episode."""
        self._is_new[rows] = True

    def observe(self, rows: np.ndarray, seen: Observation, correct: Correction) -> Sight:
        seen = {key: np.ascontiguousarray(values) for key, values in seen.items()}
        positions, rss_db = seen["position"], seen["rss_db"]
        for index in np.flatnonzero(self._is_new[rows]).tolist():
            self._begin(rows[index], seen["buildings"][index], positions[index])
        sight = Sight(
            np.zeros((*rss_db.shape, MOVES, N_ALONG), np.float32),
            np.zeros((*rss_db.shape, N_OWN), np.float32),
            np.zeros((len(rows), self._n_guesses, 2), np.int64),
            np.zeros((len(rows), N_CELL, self.ground.room.shape[1]), np.float32),
            np.zeros((len(rows), N_TEAM), np.float32),
        )
        sight.team[:, N_NEWS:] = self._challenge
        linked = seen.get("linked", np.ones(rss_db.shape, np.int8))
        found = seen.get("found", np.zeros(rss_db.shape, np.int64))
        state = rows, positions, linked, self.ground, self.filters, self._history, sight
        _update(*state, rss_db, seen["action_mask"], found, seen["buildings"], *self._limits)
        _describe(*state, correct(sight.cells, sight.team), self._limits[0])
        sight.own[..., N_PLACE] = (np.maximum(rss_db, -130) + 105) / 20
        sight.own[..., -N_TEAM:] = sight.team[:, None]
        return sight

    def misplace_starts(self, row: int, starts: np.ndarray) -> None:
        """For training: describe the cells as if the team had begun elsewhere."""
        places = first_places(self.ground.pixels[row], starts, self.ground.terrain.shape[1:])
        self._history.places[row, :EDGE] = places[:EDGE]

    def _begin(self, row: int, buildings: np.ndarray, positions: np.ndarray) -> None:
        rules, history = self._rules, self._history
        candidates = self.ground.begin(row, buildings, positions, rules.sight_m is None)
        first = priors(candidates, buildings.shape, rules.n_sources or 1)
        self.filters.begin(row, first, self.ground.room[row])
        for values in history:
            values[row] = 0
        history.position[row], history.loudest_db[row] = positions, rules.floor_db
        history.places[row] = first_places(candidates.pixels, positions, buildings.shape)
        self._is_new[row] = False


@compiled
def _update(
    rows: np.ndarray,
    positions: np.ndarray,
    linked: np.ndarray,
    ground: Ground,
    filters: Filters,
    history: History,
    sight: Sight,
    rss_db: np.ndarray,
    action_masks: np.ndarray,
    found: np.ndarray,
    buildings: np.ndarray,
    radius_m: float,
    sight_m: float,
) -> None:
    is_still, cols = filters.radio.walk_m == 0, ground.possible.shape[2] // ground.cell_m
    for index, row in enumerate(rows):
        at, heard = positions[index], np.flatnonzero(linked[index])
        for agent in heard:
            look_round(ground, row, at[agent], sight_m, buildings[index])
            node = at[agent] // ground.stride_m
            bump(ground.legal[row, agent], node, action_masks[index, agent])
        count_finds(ground, filters, history, row, at, found[index])
        take_readings(ground, filters, history, row, at, rss_db[index], heard)
        room = ground.room[row] if is_still else ground.room[row].copy()
        for agent in heard:
            take_room(ground, row, at[agent], radius_m, room, is_still)
        finish_step(filters, ground, row, room)
        cells = sight.cells[index]
        describe_cells(cells, filters, row, history.places[row], cols, ground.cell_m)
        _describe_team(sight.team[index], filters, history, row, cells, len(heard))


@compiled
def _describe(
    rows: np.ndarray,
    positions: np.ndarray,
    linked: np.ndarray,
    ground: Ground,
    filters: Filters,
    history: History,
    sight: Sight,
    chances: np.ndarray,
    radius_m: float,
) -> None:
    stride_m = ground.stride_m
    for index, row in enumerate(rows):
        at, heard, guesses = positions[index], np.flatnonzero(linked[index]), sight.guesses[index]
        if not len(heard):
            continue
        draw_guesses(ground, row, chances[index], guesses)
        moves = routes_to(ground, row, at, heard, guesses, radius_m)
        along, own = sight.along[index], sight.own[index]
        last_actions = actions_taken(history.position[row], at)
        is_one_still = filters.is_live[row].sum() == 1 and filters.radio.walk_m == 0
        features.describe_guesses(
            along, own, heard, at, last_actions, guesses, moves, stride_m, is_one_still
        )
        trail, shape = history.trail[row, : history.n_read[row]], ground.terrain.shape[1:]
        for agent in heard:
            legal = ground.legal[row, agent]
            features.describe_ground(along[agent], at[agent], legal, shape, stride_m, trail)
            features.describe_mates(along[agent], own[agent], int(agent), at, linked[index])


@compiled(fastmath=True)
def _describe_team(
    team: np.ndarray, filters: Filters, history: History, row: int, cells: np.ndarray, heard: int
) -> None:
    team[0] = 1 / max(heard, 1)
    team[1] = (max(history.loudest_db[row], -130) + 100) / 20
    team[2] = math.log1p(history.silent_for[row]) / 2
    team[3] = math.log1p(history.steps[row]) / 2 - 1
    team[4] = (filters.is_live[row].sum() - 1) / 2
    team[5] = (len(filters.is_live[row]) - 1) / 2
    team[6] = cells[MODELS + 2].sum()
    team[7] = math.log((cells[MASS] * cells[MASS]).sum()) / 3 + 1
