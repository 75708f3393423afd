"""The planners' posterior made cheap, for a batch of teams.

Its cells are coarser, and its paths are all straight rays.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from srcloc_agents.seek import paths
from srcloc_agents.seek.kalman import DOUBT_DISTANCE_M, forecast_reading, student, take_in
from srcloc_agents.seek.learned.belief.diffusion import diffuse
from srcloc_agents.seek.learned.belief.ground import Ground
from srcloc_agents.seek.models import Model, models_for
from srcloc_agents.seek.noise_floor import NoiseFloor
from srcloc_agents.seek.paths import MISSING_DB2_PER_M, Paths, geometry, shade_paths, trace_rays
from srcloc_agents.seek.posterior import (
    IDLE_BELOW,
    LEAST_WEIGHT,
    REMEMBERED,
    WALK_SPREAD,
    associate,
)
from srcloc_envs.compiled import compiled
from srcloc_envs.radio.law import Propagation
from srcloc_envs.seek.options import burst_chances
from srcloc_envs.task import Rules

RAYS = 96
_FAR_M = 10**6
# Even steps round a diamond, not a circle, so that finding a path's ray needs no arctangent.
_ROUND = np.linspace(-2, 2, RAYS + 1)
_DIAMOND = np.array([1 - np.abs(_ROUND), np.sign(_ROUND) * (1 - np.abs(1 - np.abs(_ROUND)))])
_FAN = (_DIAMOND / np.hypot(*_DIAMOND)).astype(np.float32)


class Bank(NamedTuple):
    """One model's Kalman filters. The state is indexed by team, transmitter, ... and cell."""

    chance: float
    mean: np.ndarray
    variances: np.ndarray
    shadowing_distance_m: float
    first_covariance: np.ndarray
    weight: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray
    traces: np.ndarray

    @classmethod
    def empty(cls, model: Model, rows: tuple[int, int], remembered: int, cells: int) -> "Bank":
        mean, covariance = model.prior()
        count, sigmas = len(covariance), (model.walls[0], model.shadowing_db, model.noise_db)
        inner = (), (count,), (count, count), (remembered, count + 3)
        return cls(
            float(model.chance),
            mean,
            np.square(sigmas, dtype=np.float32),
            float(model.shadowing_distance_m),
            covariance,
            *(np.zeros((*rows, *shape, cells), np.float32) for shape in inner),
        )


class Radio(NamedTuple):
    """What the rules and the solver's law say of the transmitters."""

    at_1m_db: float
    slope_db: float
    missing_buildings: float
    floor_db: float
    duty_cycle: float
    switching: tuple[float, float]
    walk_m: float
    shade: paths.Shade
    noise: np.ndarray
    """The levels, sigmas and prior of a receiver's own noise."""


class Filters(NamedTuple):
    """Arrays have a row for each team."""

    radio: Radio
    banks: tuple[Bank, ...]
    noise_weight: np.ndarray
    is_live: np.ndarray
    sending: np.ndarray
    traced_at: np.ndarray
    n_traced: np.ndarray
    room: np.ndarray
    """Each cell's when the weights last took account of it."""

    @classmethod
    def empty(cls, ground: Ground, rules: Rules, law: Propagation) -> "Filters":
        (rows, cells), n_agents = ground.room.shape, ground.origin.shape[1]
        sources, noise = (rows, rules.n_sources or 1), NoiseFloor(rules)
        radio = Radio(
            -float(law.direct_db),
            float(law.direct_slope_db),
            float((rules.sight_m is None) * (rules.missing_buildings or 0)),
            float(rules["floor_db"]),
            float(rules.duty_cycle or 1),
            burst_chances(rules.duty_cycle or 1, rules.burst_steps or 1),
            WALK_SPREAD * (rules.source_speed_m or 0.0),
            paths.SHADE,
            np.array([noise.level_db, noise.sigma_db, noise.weight], np.float32),
        )
        models = models_for(rules)
        remembered = n_agents if rules.source_speed_m else max(REMEMBERED, n_agents)
        if rules.random_law:
            # A law may be drawn that is like the simulator's, and another count would compile anew.
            models.insert(0, replace(models_for(replace(rules, random_law=False))[0], chance=0.05))
        return cls(
            radio,
            tuple(Bank.empty(model, sources, remembered, cells) for model in models),
            noise_weight=np.zeros((rows, len(noise.weight)), np.float32),
            is_live=np.zeros(sources, bool),
            sending=np.zeros(sources),
            traced_at=np.zeros((rows, remembered, 2), np.int64),
            n_traced=np.zeros(rows, np.int64),
            room=np.zeros_like(ground.room),
        )

    def begin(self, row: int, priors: np.ndarray, room: np.ndarray) -> None:
        total = priors.sum(axis=1, keepdims=True) * sum(bank.chance for bank in self.banks)
        for bank in self.banks:
            bank.weight[row], bank.coefficients[row] = priors / total * bank.chance, 0
            bank.covariance[row] = bank.first_covariance[..., None]
            bank.traces[row, :, 0, :-2], bank.traces[row, :, 0, -2:] = 0, 1
        self.noise_weight[row], self.traced_at[row] = self.radio.noise[2], _FAR_M
        self.n_traced[row] = 0
        self.is_live[row], self.sending[row], self.room[row] = True, self.radio.duty_cycle, room


@compiled
def listen(
    filters: Filters, ground: Ground, row: int, position: np.ndarray, rss_db: np.float32
) -> None:
    radio, sources = filters.radio, np.flatnonzero(filters.is_live[row])
    sending, is_silent = np.append(filters.sending[row][sources], 1.0), rss_db <= radio.floor_db
    if is_silent and sending[:-1].max() < IDLE_BELOW:
        return
    fan = _fan(radio, ground.terrain[row], position, ground.pixels[row])
    traced_at, nearest, apart_m = filters.traced_at[row], 0, np.inf
    for other in range(len(traced_at)):
        down, across = traced_at[other, 0] - position[0], traced_at[other, 1] - position[1]
        away_m = math.sqrt(down**2 + across**2)
        if away_m < apart_m:
            nearest, apart_m = other, away_m
    slot = filters.n_traced[row] % len(traced_at)
    fits, compared = np.zeros((len(sending), 2)), []
    for index, source in enumerate(sources):
        for bank in filters.banks:
            kept = np.empty(2, np.float32)
            kept[0] = math.exp(-apart_m / DOUBT_DISTANCE_M)
            kept[1] = math.exp(-apart_m / bank.shadowing_distance_m)
            forecast = forecast_reading(
                _expected_db(fan, bank.mean),
                fan.terms,
                fan.doubt_db2,
                bank.variances,
                kept,
                bank.traces[row, source, nearest],
                bank.coefficients[row, source],
                bank.covariance[row, source],
            )
            fit = student(rss_db, forecast[0], forecast[1])
            _add_weighted(fits[index], fit, bank.weight[row, source])
            compared.append((fit, forecast))
    noise, noise_fit = filters.noise_weight[row], student(rss_db, radio.noise[0], radio.noise[1])
    _add_weighted(fits[-1], noise_fit, noise)
    cases, stray, _ = associate(fits, sending, bool(is_silent))
    for index, source in enumerate(sources):
        on, (if_equal, if_weaker) = sending[index], cases[index]
        likelihoods = np.empty(3, np.float32)
        likelihoods[0], likelihoods[1] = on * if_equal, on * if_weaker
        likelihoods[2] = (1 - on) * if_weaker + stray
        for model, bank in enumerate(filters.banks):
            fit, forecast = compared[index * len(filters.banks) + model]
            weight, covariance = bank.weight[row, source], bank.covariance[row, source]
            coefficients = bank.coefficients[row, source]
            take_in(likelihoods, fit, forecast, bank.variances[2], weight, coefficients, covariance)
            _copy(forecast[2].ravel(), bank.traces[row, source, slot].ravel())
        if on < 1:
            if_on = if_equal * fits[index, 0] + if_weaker * fits[index, 1] + stray
            filters.sending[row, source] = min(on * if_on, 1)
    for level in range(len(noise)):
        likelihood = cases[-1, 0] * noise_fit[1, level] + cases[-1, 1] * noise_fit[2, level] + stray
        noise[level] = max(noise[level] * likelihood, 1e-20)
    _copy(position, traced_at[slot])
    filters.n_traced[row] += 1


@compiled(fastmath=True)
def finish_step(filters: Filters, ground: Ground, row: int, room: np.ndarray) -> None:
    """Keep to the `room` that is left in each cell now, and look ahead to the next step."""
    radio, was = filters.radio, filters.room[row]
    starts, stops = radio.switching
    least = np.float32(1e-6)
    for source in np.flatnonzero(filters.is_live[row]):
        total = 0.0
        for bank in filters.banks:
            weight, floor = bank.weight[row, source], np.float32(LEAST_WEIGHT * bank.chance / 50)
            for cell in range(len(weight)):
                left = weight[cell] / (was[cell] + least)
                weight[cell] = max(left, floor) * (room[cell] + least)
                total += weight[cell]
        for bank in filters.banks:
            weight = bank.weight[row, source]
            weight *= np.float32(1 / total)
            if radio.walk_m:
                diffuse(weight, bank.coefficients[row, source], ground, row, radio.walk_m)
        on = filters.sending[row, source]
        filters.sending[row, source] += (1 - on) * starts - on * stops
    _copy(ground.room[row], was)


@compiled
def _mass_of(filters: Filters, row: int, source: np.integer) -> np.ndarray:
    mass = np.zeros(filters.room.shape[1], np.float32)
    for bank in filters.banks:
        mass += bank.weight[row, source]
    return mass


@compiled
def forget_found(filters: Filters, ground: Ground, row: int, position: np.ndarray) -> None:
    """Drop the belief that best fits a find here, unless it is the last."""
    sources = np.flatnonzero(filters.is_live[row])
    fits = np.zeros(len(sources))
    for index, source in enumerate(sources):
        for cell, mass in enumerate(_mass_of(filters, row, source)):
            top, left = ground.pixels[row, cell]
            fits[index] += mass / ((top - position[0]) ** 2 + (left - position[1]) ** 2 + 100) ** 2
    filters.is_live[row, sources[fits.argmax()]] = len(sources) == 1


@compiled(fastmath=True)
def _fan(radio: Radio, terrain: np.ndarray, position: np.ndarray, pixels: np.ndarray) -> Paths:
    starts = np.empty((RAYS + 1, 2), np.int64)
    for ray in range(RAYS + 1):
        starts[ray, 0], starts[ray, 1] = position[0], position[1]
    terms, in_sight_db, length_m = geometry(starts, pixels, False)
    rays, down, across = np.empty(len(pixels), np.uint32), terms[3], terms[4]
    for path in range(len(pixels)):
        terms[1, path] = -np.log10(length_m[path])
    for path in range(len(pixels)):
        in_sight_db[path] = radio.at_1m_db + radio.slope_db * terms[1, path]
        turn = 1 - down[path] / (abs(down[path]) + abs(across[path]) + np.float32(1e-9))
        rays[path] = np.int32(math.copysign(turn, across[path]) * (RAYS / 4) + (RAYS + 1) / 2)
    fan = Paths(in_sight_db, terms, np.empty_like(length_m))
    built_m, unseen_m = trace_rays(terrain, starts, _FAN, rays, length_m)
    shade_paths(built_m, unseen_m, radio.shade, fan)
    doubt_db2 = fan.doubt_db2
    for path in range(len(pixels)):
        doubt_db2[path] += MISSING_DB2_PER_M * radio.missing_buildings * length_m[path]
    return fan


@compiled(fastmath=True)
def _expected_db(fan: Paths, mean: np.ndarray) -> np.ndarray:
    in_sight_db, terms = fan.in_sight_db, fan.terms
    expected_db = np.empty_like(in_sight_db)
    for path in range(len(expected_db)):
        law_db = mean[0] + mean[1] * terms[1, path] + mean[2] * terms[2, path]
        expected_db[path] = in_sight_db[path] + law_db
    return expected_db


@compiled(fastmath=True)
def _add_weighted(totals: np.ndarray, fit: np.ndarray, weight: np.ndarray) -> None:
    equal = weaker = np.float32(0)
    for cell in range(len(weight)):
        equal += fit[1, cell] * weight[cell]
        weaker += fit[2, cell] * weight[cell]
    totals[0] += equal
    totals[1] += weaker


@compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """numba's slice assignment is several times slower."""
    for index in range(len(source)):
        target[index] = source[index]
