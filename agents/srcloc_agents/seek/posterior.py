"""Where the transmitters may be, given the readings so far."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import chain

import cv2
import numpy as np
from scipy.special import ive

from srcloc_agents.seek.candidates import Candidates, paint_discs
from srcloc_agents.seek.kalman import KalmanBank
from srcloc_agents.seek.models import models_for
from srcloc_agents.seek.noise_floor import NoiseFloor
from srcloc_agents.seek.paths import PathFinder
from srcloc_envs.compiled import subroutine
from srcloc_envs.seek.options import burst_chances
from srcloc_envs.task import Rules

CELL_M = 4
DROPOUT_CHANCE = 0.03
"""Real maps have no signal at all on some pixels along walls."""
STRAY_DENSITY = 1e-5
"""Per dB, of a reading that nothing explains."""
SIMULATED_FROM = 1e-4
"""A candidate that weighs less gets a straight ray in place of the simulator."""
AWAKE_FROM = 1e-4
"""A model that weighs less skips readings, until the others do worse than `VAGUE_DENSITY`."""
VAGUE_DENSITY = 0.02
LEAST_WEIGHT = 1e-8
"""However badly a candidate has done, it can come back."""
REMEMBERED = 16
"""A reading's shadowing is predicted from the nearest of so many before it."""
IDLE_BELOW = 0.03
"""Silence is passed over if no transmitter is as likely as this to be sending."""
SECTOR_PULL = 1.5
"""Several transmitters' priors each lean to a side of the map, or they would stay alike."""
WALK_SPREAD = 1.4
"""A moving one diffuses with this sigma a step, as a multiple of its speed: it keeps a heading."""


@dataclass(eq=False)
class Belief:
    """About one transmitter. The weights of all its banks sum to 1."""

    banks: list[KalmanBank]
    sending: float
    """The chance that it is on the air."""

    def mass(self) -> np.ndarray:
        return reduce(np.add, [bank.weight for bank in self.banks])

    def awake(self) -> list[KalmanBank]:
        return [bank for bank in self.banks if bank.weight.sum() > AWAKE_FROM]

    def reweigh(self, factor: np.ndarray) -> None:
        factor = factor / (self.mass() @ factor)
        for bank in self.banks:
            bank.weight *= factor


class Posterior:
    """A weight on every pair of a candidate and a model, for each transmitter.

    A reading is taken to be the strongest of the signals and the receiver's own noise. Each of
    these is updated with the others averaged out, as in probabilistic data association.
    """

    def __init__(
        self, finder: PathFinder, buildings: np.ndarray, rules: Rules, n_agents: int
    ) -> None:
        self.finder, self._rules = finder, rules
        self._radius_m, self._floor_db = float(rules["success_radius_m"]), rules["floor_db"]
        self.candidates = Candidates(buildings, min(CELL_M, int(self._radius_m) + 1))
        self._shares = self.candidates.shares()
        self._switching = burst_chances(rules.duty_cycle or 1, rules.burst_steps or 1)
        models, count = models_for(rules), rules.n_sources or 1
        remembered = n_agents if rules.source_speed_m else max(REMEMBERED, n_agents)
        self.beliefs = []
        for prior in priors(self.candidates, buildings.shape, count):
            prior /= prior.sum() * sum(model.chance for model in models)
            banks = [KalmanBank(m, prior.astype(np.float32) * m.chance, remembered) for m in models]
            self.beliefs.append(Belief(banks, rules.duty_cycle or 1))
        self._noise = NoiseFloor(rules)

    def update(self, position: np.ndarray, rss_db: float) -> None:
        is_silent, beliefs = rss_db <= self._floor_db, self.beliefs
        sending = np.array([*(belief.sending for belief in beliefs), 1])
        if is_silent and sending[:-1].max() < IDLE_BELOW:
            return
        awake = [belief.awake() for belief in beliefs]
        is_worth_it = self._rules.sight_m is None and (not is_silent or sending[:-1].max() > 0.5)
        walled = [bank.weight for bank in chain(*awake) if bank.model.walls[0] and is_worth_it]
        exact = np.flatnonzero(sum(walled) > SIMULATED_FROM)
        paths = self.finder.fan(position, self.candidates.pixels, exact)
        at = tuple(position.tolist())
        fits = [np.sum([bank.compare(paths, at, rss_db) for bank in each], 0) for each in awake]
        cases, stray, evidence = associate(
            np.array([*fits, self._noise.compare(rss_db)]), sending, is_silent
        )
        for belief, banks, case, fit in zip(beliefs, awake, cases, fits, strict=False):
            on = belief.sending
            for bank in belief.banks:
                if bank in banks:
                    bank.update(on * case[0], on * case[1], (1 - on) * case[1] + stray)
                elif evidence < VAGUE_DENSITY:
                    bank.weight *= min(VAGUE_DENSITY / evidence, 100)
            belief.sending = on if on == 1 else min(on * (case @ fit + stray), 1)
        self._noise.update(cases[-1, 0], cases[-1, 1], stray)

    def forget_found(self, position: np.ndarray | None) -> None:
        """Drop the belief that best fits a find here, or the vaguest if nobody knows where."""
        if position is None:
            fit = [-(belief.mass() ** 2).sum() for belief in self.beliefs]
        else:
            nearness = 1 / (np.square(self.candidates.pixels - position).sum(axis=1) + 100.0) ** 2
            fit = [belief.mass() @ nearness for belief in self.beliefs]
        if len(fit) > 1:
            del self.beliefs[int(np.argmax(fit))]

    def keep_to(self, allowed: np.ndarray) -> None:
        """Rule out the other pixels of the map, at the next `finish_step`."""
        self.candidates.possible[: len(allowed), : allowed.shape[1]] &= allowed

    def finish_step(self, positions: np.ndarray) -> None:
        """Rule out what the agents would have found, and look ahead to the next step."""
        candidates, speed_m = self.candidates, self._rules.source_speed_m
        streets = candidates.possible.copy() if speed_m else candidates.possible
        paint_discs(candidates.possible, positions, self._radius_m, 0)
        shares = candidates.shares()
        starts, stops = self._switching
        for belief in self.beliefs:
            belief.reweigh(shares / self._shares)
            for bank in belief.banks:
                np.maximum(bank.weight, LEAST_WEIGHT * bank.model.chance * shares, out=bank.weight)
            belief.sending += (1 - belief.sending) * starts - belief.sending * stops
        candidates.possible = streets
        self._shares = candidates.shares() if speed_m else shares
        if speed_m:
            self._diffuse(WALK_SPREAD * speed_m / candidates.cell_m)

    def _diffuse(self, sigma_cells: float) -> None:
        reach, shape = math.ceil(2 * sigma_cells), self.candidates.shape
        # The discrete Gaussian, which keeps its variance when that is below a cell.
        kernel = ive(np.arange(-reach, reach + 1), sigma_cells**2).astype(np.float32)
        grid = self._shares.reshape(shape)
        room = cv2.sepFilter2D(grid, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT).ravel()
        for belief in self.beliefs:
            for bank in belief.banks:
                bank.diffuse(shape, kernel, 1 / room)
            belief.reweigh(self._shares)


def priors(candidates: Candidates, shape: tuple[int, ...], count: int) -> np.ndarray:
    """Give each of so many transmitters a weight on the candidates, not yet normalised."""
    bearing = np.arctan2(*(candidates.pixels - np.divide(shape, 2)).T)
    sectors = np.arange(count)[:, None] * 2 * np.pi / count
    return candidates.shares() * np.exp((count > 1) * SECTOR_PULL * np.cos(bearing - sectors))


@subroutine
def associate(
    fits: np.ndarray, sending: np.ndarray, is_silent: bool
) -> tuple[np.ndarray, float, float]:
    """Share a reading out among its causes, given each one's density and chance of being weaker.

    Give each cause's likelihood if it made the reading and if it was weaker, and the likelihood
    that none did, all divided by their total. Then give that total, the evidence.
    """
    equal, weaker = fits[:, 0] * sending, fits[:, 1] * sending + (1 - sending + 1e-12)
    others_weaker, odds = weaker.prod() / weaker, equal / weaker
    cases, stray = np.zeros(fits.shape), DROPOUT_CHANCE if is_silent else STRAY_DENSITY
    if is_silent:
        cases[:, 1] = others_weaker
    else:
        cases[:, 0], cases[:, 1] = others_weaker, others_weaker * (odds.sum() - odds)
    evidence = float(cases[0, 0] * equal[0] + cases[0, 1] * weaker[0] + stray)
    return cases / evidence, stray / evidence, evidence
