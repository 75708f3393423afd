"""What the network that corrects the posterior is told of each cell."""

import math

import numpy as np

from srcloc_agents.seek.learned.belief.filters import Filters
from srcloc_envs.compiled import compiled

# Rows. The first are the filters' mass in all, blurred, and under each model.
MASS, BLURRED, MODELS = range(3)
N_MASSES = MODELS + 3
ROOM, COEFFICIENTS = N_MASSES, N_MASSES + 1
_FITTED = ((0, 0, 10.0), (1, 0, 10.0), (1, 1, 6.0), (1, 2, 0.25), (2, 1, 7.0))
"""The model, coefficient and scale of each of those rows."""
PLACES = COEFFICIENTS + len(_FITTED)
NEAREST_START, FARTHEST_START, EDGE, NEAREST_READING = range(4)
N_CELL = PLACES + 4


def first_places(pixels: np.ndarray, starts: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Give the rows from `PLACES` on, before any reading."""
    apart_m = np.abs(pixels @ (1, 1j) - (starts @ (1, 1j))[:, None])
    inside_m = np.minimum(pixels, np.subtract(shape, 1) - pixels).min(axis=1)
    distances = np.minimum([apart_m.min(axis=0), apart_m.max(axis=0)], 360) / 50 - 2
    return np.array([*distances, 1 / (1 + inside_m / 10), 0 * inside_m])


@compiled(fastmath=True)
def note_reading(places: np.ndarray, pixels: np.ndarray, position: np.ndarray) -> None:
    nearness, (top, left) = places[NEAREST_READING], position
    for cell in range(len(pixels)):
        apart_m2 = np.float32((pixels[cell, 0] - top) ** 2 + (pixels[cell, 1] - left) ** 2)
        nearness[cell] = max(nearness[cell], 2 / (1 + math.sqrt(apart_m2) / 20))


@compiled(fastmath=True)
def describe_cells(
    cells: np.ndarray, filters: Filters, row: int, places: np.ndarray, cols: int, cell_m: int
) -> None:
    """Fill `cells`, (N_CELL, cells), which begins as zeros."""
    sources, size = np.flatnonzero(filters.is_live[row]), cells.shape[1]
    mass, share = cells[MASS], np.float32(1 / len(sources))
    for source in sources:
        for model, bank in enumerate(filters.banks):
            weight, own = bank.weight[row, source], cells[MODELS + model]
            for cell in range(size):
                own[cell] += share * weight[cell]
                mass[cell] += share * weight[cell]
        for index, (model, term, scale) in enumerate(_FITTED):
            bank, fitted = filters.banks[model], cells[COEFFICIENTS + index]
            weight, values = bank.weight[row, source], bank.coefficients[row, source, term]
            for cell in range(size):
                fitted[cell] += np.float32(share / scale) * weight[cell] * values[cell]
    for index, (model, _, _) in enumerate(_FITTED):
        fitted, own = cells[COEFFICIENTS + index], cells[MODELS + model]
        for cell in range(size):
            fitted[cell] /= max(own[cell], np.float32(1e-30))
    for shift in (1, cols):
        _add_quarter(mass[shift:], cells[BLURRED, : size - shift])
        _add_quarter(mass[: size - shift], cells[BLURRED, shift:])
    for cell in range(size):
        cells[ROOM, cell] = filters.room[row, cell] * np.float32(1 / cell_m**2)
    for index in range(len(places)):
        for cell in range(size):
            cells[PLACES + index, cell] = places[index, cell]


@compiled(fastmath=True)
def _add_quarter(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] += np.float32(0.25) * source[index]
