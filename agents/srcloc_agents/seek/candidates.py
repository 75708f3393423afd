"""The places where a transmitter may be: square cells, less the pixels that are ruled out."""

import cv2
import numpy as np

from srcloc_envs.compiled import compiled

LEAST_SHARE = 1e-9
"""No cell is ruled out for good: a map can be wrong."""


class Candidates:
    def __init__(self, buildings: np.ndarray, cell_m: int) -> None:
        self.cell_m = cell_m
        self.shape = tuple(-(-side // cell_m) for side in buildings.shape)
        self.possible = np.zeros(np.multiply(self.shape, cell_m), np.uint8)
        """1 on each pixel that may hold a transmitter. Change it freely."""
        self.possible[: len(buildings), : buildings.shape[1]] = buildings == 0
        self.pixels = _central_pixels(self.possible, cell_m, buildings.shape)
        """The pixel that stands for each cell."""

    def shares(self) -> np.ndarray:
        """Give the share of each cell that is possible."""
        size = self.shape[::-1]
        shares = cv2.resize(self.possible * np.uint8(240), size, interpolation=cv2.INTER_AREA)
        return np.maximum(shares.ravel() / np.float32(240), np.float32(LEAST_SHARE))

    def pixels_in(self, cells: np.ndarray) -> np.ndarray:
        """Pick a possible pixel of each cell, spreading out those of one cell."""
        return pixels_in(cells, self.pixels, self.possible, self.cell_m)


@compiled
def paint_discs(image: np.ndarray, centres: np.ndarray, radius_m: float, value: int) -> None:
    for centre in centres:
        for row, left, right in disc_rows(centre, radius_m, image.shape):
            image[row, left:right] = value


@compiled
def disc_rows(
    centre: np.ndarray, radius_m: float, shape: tuple[int, ...]
) -> list[tuple[int, int, int]]:
    """Give each row of a disc that lies on a map, with its first column and the one after it."""
    (row, col), reach, rows = centre, int(radius_m), []
    for i in range(max(row - reach, 0), min(row + reach + 1, shape[0])):
        half = int(np.sqrt(radius_m**2 - (i - row) ** 2))
        rows.append((i, max(col - half, 0), max(min(col + half + 1, shape[1]), 0)))
    return rows


@compiled
def _central_pixels(possible: np.ndarray, cell_m: int, shape: tuple[int, int]) -> np.ndarray:
    cols, middle = possible.shape[1] // cell_m, (cell_m - 1) / 2
    pixels = np.empty((possible.size // cell_m**2, 2), np.int64)
    for cell in range(len(pixels)):
        top, left, least = cell // cols * cell_m, cell % cols * cell_m, np.inf
        for i in range(min(cell_m, shape[0] - top)):
            for j in range(min(cell_m, shape[1] - left)):
                cost = (i - middle) ** 2 + (j - middle) ** 2 - 1e6 * possible[top + i, left + j]
                if cost < least:
                    least, pixels[cell, 0], pixels[cell, 1] = cost, top + i, left + j
    return pixels


@compiled
def pixels_in(
    cells: np.ndarray, central: np.ndarray, possible: np.ndarray, cell_m: int
) -> np.ndarray:
    pixels, free = np.empty((len(cells), 2), np.int64), np.empty(cell_m**2, np.int64)
    for index, cell in enumerate(cells):
        row, col = central[cell, 0], central[cell, 1]
        top, left, count = row - row % cell_m, col - col % cell_m, 0
        for inside in range(cell_m**2):
            free[count] = inside
            count += possible[top + inside // cell_m, left + inside % cell_m]
        if count:
            inside = free[int(index * 0.618034 % 1 * count)]
            row, col = top + inside // cell_m, left + inside % cell_m
        pixels[index, 0], pixels[index, 1] = row, col
    return pixels
