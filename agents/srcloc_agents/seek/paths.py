"""What the map says of the paths from a reading's position to candidate transmitters."""

from typing import NamedTuple

import numpy as np

from srcloc_envs.compiled import compiled
from srcloc_envs.maps.simulator import Simulator
from srcloc_envs.radio.law import Propagation

OPEN, BUILT, UNSEEN = range(3)
RAYS = 192
_ONE = np.float32(1)
RAY_STEP_M = 2.0
_TURNS = np.linspace(-np.pi, np.pi, RAYS + 1)
_FAN = np.array([np.cos(_TURNS), np.sin(_TURNS)], np.float32)


class Shade(NamedTuple):
    """The loss to buildings on a straight line, as `tune_seek.py shade` fits it to `sim`."""

    least_db: float = 6.7
    more_db: float = 33.0
    half_m: float = 43.0
    """So many metres of building cost half of `more_db`."""
    sigma_db: float = 6.0
    built_share: float = 0.21
    """Of ground that nobody has seen."""
    clear_m: float = 97.0
    """Half of the lines that run this far through such ground meet no building."""


SHADE = Shade()
MISSING_DB2_PER_M = 1.0
"""The variance that a path would gain if all the buildings were missing from the map."""
LIT_SIGMA_DB = 2.5
"""A ray can miss the edge of a shadow."""


class Paths(NamedTuple):
    """float32, with a column for each path."""

    in_sight_db: np.ndarray
    terms: np.ndarray
    """What a law weighs: 1, -log10 of the length, the walls' gain in dB, and the bearing's cosine
    and sine."""
    doubt_db2: np.ndarray
    """The variance of the walls' gain."""


class PathFinder:
    """Gain is reciprocal, so one simulation from a reading's position serves all candidates."""

    def __init__(self, law: Propagation, missing_buildings: float = 0) -> None:
        self._law, self._missing_buildings = law, missing_buildings
        self._simulator: Simulator | None = None
        self.terrain = np.zeros((0, 0), np.uint8)
        """`OPEN`, `BUILT` or `UNSEEN` on each pixel."""

    def begin(self, terrain: np.ndarray) -> None:
        if not np.array_equal(terrain, self.terrain):
            self._simulator = None
        self.terrain = terrain

    def fan(self, position: np.ndarray, pixels: np.ndarray, exact: np.ndarray) -> Paths:
        """Simulate the paths to `pixels[exact]`, and guess the rest from a fan of straight rays."""
        starts = position[None].repeat(RAYS + 1, axis=0)
        paths, length_m = self._in_sight(starts, pixels, False)
        turns = np.arctan2(paths.terms[4], paths.terms[3])
        rays = (turns * (RAYS / 2 / np.pi) + (RAYS + 1) / 2).astype(np.uint32)
        shade_paths(*trace_rays(self.terrain, starts, _FAN, rays, length_m), SHADE, paths)
        if len(exact):
            self._simulator = self._simulator or Simulator(self.terrain == BUILT, self._law)
            gain_db = self._simulator.gain_db_at(position, pixels.take(exact, axis=0))
            paths.terms[2][exact], paths.doubt_db2[exact] = gain_db - paths.in_sight_db[exact], 0
        paths.doubt_db2[:] += MISSING_DB2_PER_M * self._missing_buildings * length_m
        return paths

    def between(self, starts: np.ndarray, pixels: np.ndarray) -> Paths:
        """Guess the path from each start to the pixel of the same row, by a straight ray."""
        paths, length_m = self._in_sight(starts, pixels, True)
        rays = np.arange(len(pixels), dtype=np.uint32)
        shade_paths(
            *trace_rays(self.terrain, starts, paths.terms[3:], rays, length_m), SHADE, paths
        )
        return paths

    def _in_sight(
        self, starts: np.ndarray, pixels: np.ndarray, is_paired: bool
    ) -> tuple[Paths, np.ndarray]:
        terms, squared_m2, length_m = geometry(starts, pixels, is_paired)
        np.negative(np.log10(length_m), out=terms[1])
        return Paths(self._law.in_sight_db(squared_m2), terms, np.empty_like(length_m)), length_m


@compiled(fastmath=True)
def geometry(
    starts: np.ndarray, pixels: np.ndarray, is_paired: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    terms = np.empty((5, len(pixels)), np.float32)
    squared_m2, length_m = np.empty_like(terms[0]), np.empty_like(terms[0])
    for path in range(len(pixels)):
        start = np.uint64(path * is_paired)
        terms[3, path] = pixels[path, 0] - starts[start, 0]
        terms[4, path] = pixels[path, 1] - starts[start, 1]
    down, across = terms[3], terms[4]
    for path in range(len(pixels)):
        squared_m2[path] = down[path] * down[path] + across[path] * across[path]
        length_m[path] = np.sqrt(squared_m2[path] + _ONE)
        down[path] /= length_m[path]
        across[path] /= length_m[path]
    terms[0] = 1
    return terms, squared_m2, length_m


@compiled
def trace_rays(
    terrain: np.ndarray,
    starts: np.ndarray,
    directions: np.ndarray,
    rays: np.ndarray,
    length_m: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Walk each ray as far as its longest path, and give each path's built and unseen metres."""
    steps, longest = np.empty_like(rays), np.zeros(len(starts), np.uint32)
    for path in range(len(rays)):
        steps[path] = max(int(length_m[path] * (1 / RAY_STEP_M) - 0.5), 0)
    for path in range(len(rays)):
        longest[rays[path]] = max(longest[rays[path]], steps[path])
    # Positions are in 16.16 fixed point, and a count has built steps in its low half.
    counts = np.empty((len(starts), longest.max() + 1), np.uint32)
    pixels, width = terrain.ravel(), terrain.shape[1]
    for ray in range(len(starts)):
        row, col = (starts[ray, 0] << 16) + (1 << 15), (starts[ray, 1] << 16) + (1 << 15)
        d_row = int(RAY_STEP_M * 2**16 * directions[0, ray])
        d_col = int(RAY_STEP_M * 2**16 * directions[1, ray])
        count = np.int64(0)
        for step in range(longest[ray] + 1):
            counts[ray, np.uint64(step)] = count
            row, col = row + d_row, col + d_col
            if np.uint64(row >> 16) < np.uint64(len(terrain)) and np.uint64(col >> 16) < np.uint64(
                width
            ):
                kind = np.int64(pixels[np.uint64((row >> 16) * width + (col >> 16))])
                count += (kind & BUILT) + ((kind & UNSEEN) << 15)
    built_m, unseen_m = np.empty_like(length_m), np.empty_like(length_m)
    for path in range(len(rays)):
        count = counts[rays[path], steps[path]]
        built_m[path], unseen_m[path] = (count & 0xFFFF) * RAY_STEP_M, (count >> 16) * RAY_STEP_M
    return built_m, unseen_m


@compiled(fastmath=True)
def shade_paths(built_m: np.ndarray, unseen_m: np.ndarray, shade: Shade, paths: Paths) -> None:
    least_db, more_db, half_m, sigma_db, built_share, clear_m = np.array(shade[:], np.float32)
    gain_db, doubt_db2 = paths.terms[2], paths.doubt_db2
    for path in range(len(built_m)):
        through_m = built_m[path] + built_share * unseen_m[path]
        loss_db = least_db + more_db * through_m / (through_m + half_m)
        clear = clear_m / (clear_m + unseen_m[path]) * np.float32(built_m[path] == 0)
        gain_db[path] = (clear - _ONE) * loss_db
        spread_db2 = (_ONE - clear) * (sigma_db * sigma_db + clear * loss_db * loss_db)
        doubt_db2[path] = spread_db2 + clear * np.float32(LIT_SIGMA_DB**2)
