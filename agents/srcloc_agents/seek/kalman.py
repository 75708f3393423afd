"""A Kalman filter for every candidate at once, over one model's law and the shadowing.

It is a two-stage filter (Friedland, 1969). The shadowing at a reading is taken to depend on one
earlier reading, the nearest. For each, a `trace` keeps what the shadowing would be under any
coefficients: a row for each term, then the level, the prior variance and the posterior variance.
Every array is float32 with a column for each candidate, so that the loops vectorise.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from srcloc_agents.seek.models import Model
from srcloc_agents.seek.paths import Paths
from srcloc_envs.compiled import compiled

MAX_SURPRISE = np.float32(2.5)
"""In sigmas: no reading pulls the predictions of later ones by more."""
DOUBT_DISTANCE_M = 120.0
"""An error in the walls' gain lasts about this far, much longer than shadowing."""
_ZERO, _HALF, _ONE, _TINY = map(np.float32, (0, 0.5, 1, 1e-12))


class Forecast(NamedTuple):
    mean_db: np.ndarray
    sigma_db: np.ndarray
    trace: np.ndarray
    """Carried over from the nearest reading."""
    terms: np.ndarray
    """Less what that reading explains."""
    leverage: np.ndarray
    """The covariance of the coefficients with the reading."""
    fitted_db: np.ndarray


class KalmanBank:
    def __init__(self, model: Model, weight: np.ndarray, remembered: int) -> None:
        self.model, self.weight = model, weight
        self._mean, covariance = model.prior()
        sigmas = (model.walls[0], model.shadowing_db, model.noise_db)
        self._variances = np.square(sigmas, dtype=np.float32)
        self._coefficients = np.zeros((len(covariance), len(weight)), np.float32)
        """Less the prior's mean."""
        self._covariance = covariance[..., None].repeat(len(weight), axis=-1)
        self._untraced = np.zeros((len(covariance) + 3, len(weight)), np.float32)
        self._untraced[-2:] = 1
        self._traces: deque[tuple[tuple[int, int], np.ndarray]] = deque(maxlen=remembered)

    def look_ahead(
        self, paths: Paths, positions: np.ndarray, cells: np.ndarray, step_m: float
    ) -> Forecast:
        """Predict a reading a step from each position, for each of `cells`, in that order."""
        traces = [self._nearest(tuple(at))[1].take(cells, axis=1) for at in positions.tolist()]
        cells = np.tile(cells, len(positions))
        state = (each.take(cells, axis=-1) for each in (self._coefficients, self._covariance))
        return self._predict(paths, step_m, np.hstack(traces), *state)

    def _nearest(self, position: tuple[int, int]) -> tuple[float, np.ndarray]:
        apart_m, trace = math.inf, self._untraced
        for read_at, earlier in self._traces:
            if (away_m := math.dist(read_at, position)) <= apart_m:
                apart_m, trace = away_m, earlier
        return apart_m, trace

    def _predict(self, paths: Paths, apart_m: float, *state: np.ndarray) -> Forecast:
        model = self.model
        distances_m = (DOUBT_DISTANCE_M, model.shadowing_distance_m)
        parts = forecast_reading(
            paths.in_sight_db + self._mean @ paths.terms,
            paths.terms,
            paths.doubt_db2,
            self._variances,
            np.array([math.exp(-apart_m / each) for each in distances_m], np.float32),
            *state,
        )
        return Forecast(*parts)

    def compare(self, paths: Paths, position: tuple[int, int], rss_db: float) -> np.ndarray:
        """Sum, by weight, the density of a reading and the chance of a weaker one."""
        state = (self._coefficients, self._covariance)
        self._position, self._forecast = (
            position,
            self._predict(paths, *self._nearest(position), *state),
        )
        self._fit = student(np.float32(rss_db), self._forecast.mean_db, self._forecast.sigma_db)
        return self._fit[1:] @ self.weight

    def update(self, if_equal: float, if_weaker: float, regardless: float) -> None:
        """Take in the reading just compared, with a likelihood that is a sum of these three cases.

        The signal made the reading; it was lost under something else; or it played no part.
        """
        cases = np.array([if_equal, if_weaker, regardless], np.float32)
        state = (self.weight, self._coefficients, self._covariance)
        take_in(cases, self._fit, tuple(self._forecast), self._variances[-1], *state)
        self._traces.append((self._position, self._forecast.trace))

    def diffuse(self, shape: tuple[int, ...], kernel: np.ndarray, leaving: np.ndarray) -> None:
        """Spread the weights, and with them each candidate's coefficients and shadowing."""

        def spread(values: np.ndarray | np.float32) -> np.ndarray:
            grid = (values * moving).reshape(shape)
            return cv2.sepFilter2D(grid, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT).ravel()

        moving, count = self.weight * leaving, len(self._coefficients)
        self.weight = spread(_ONE)
        before = self._coefficients
        self._coefficients = np.array([spread(each) for each in before]) / self.weight
        for _, trace in self._traces:
            shadow_db = trace[count] - (trace[:count] * before).sum(axis=0)
            explained_db = (trace[:count] * self._coefficients).sum(axis=0)
            trace[count] = spread(shadow_db) / self.weight + explained_db


@compiled(fastmath=True)
def forecast_reading(
    prior_db: np.ndarray,
    terms: np.ndarray,
    doubt_db2: np.ndarray,
    variances: np.ndarray,
    correlations: np.ndarray,
    earlier: np.ndarray,
    coefficients: np.ndarray,
    covariance: np.ndarray,
) -> tuple[np.ndarray, ...]:
    count, size = coefficients.shape
    trace, carried = np.empty_like(earlier), np.empty_like(prior_db)
    fresh, leverage = np.empty_like(coefficients), np.zeros_like(coefficients)
    mean_db, sigma_db, fitted_db = (
        np.empty_like(carried),
        np.empty_like(carried),
        np.zeros_like(carried),
    )
    was_db2, left_db2, now_db2 = earlier[count + 1], earlier[count + 2], trace[count + 2]
    doubt_scale, shadow_db2, noise_db2 = variances
    doubt_kept, shadow_kept = correlations
    whole_db2 = doubt_scale * doubt_db2 + shadow_db2
    for c in range(size):
        common_db2 = max(min(whole_db2[c], was_db2[c]) - shadow_db2, _ZERO)
        carried[c] = (shadow_kept * shadow_db2 + doubt_kept * common_db2) / was_db2[c]
    for c in range(size):
        known_db2 = carried[c] * carried[c] * (was_db2[c] - left_db2[c])
        now_db2[c] = max(whole_db2[c] - known_db2, _ZERO)
    for c in range(size):
        trace[count + 1, c], sigma_db[c] = whole_db2[c], now_db2[c] + noise_db2
    for i in range(count + 1):
        for c in range(size):
            trace[i, c] = carried[c] * earlier[i, c]
    for i in range(count):
        for c in range(size):
            fresh[i, c] = terms[i, c] - trace[i, c]
            fitted_db[c] += fresh[i, c] * coefficients[i, c]
    for i in range(count):
        for j in range(count):
            shared = covariance[max(i, j), min(i, j)]  # Only the lower triangle is kept.
            for c in range(size):
                leverage[i, c] += shared[c] * fresh[j, c]
        for c in range(size):
            sigma_db[c] += leverage[i, c] * fresh[i, c]
    for c in range(size):
        mean_db[c] = prior_db[c] + trace[count, c] + fitted_db[c]
        sigma_db[c] = np.sqrt(max(sigma_db[c], noise_db2))
    return mean_db, sigma_db, trace, fresh, leverage, fitted_db


@compiled(fastmath=True)
def student(rss_db: np.float32, mean_db: np.ndarray, sigma_db: np.ndarray) -> np.ndarray:
    """Give the surprise, density and CDF under Student's t, which is algebraic at 4 degrees.

    Readings across a misplaced shadow's edge are tens of dB off.
    """
    fit = np.empty((3, len(mean_db)), np.float32)
    for c in range(len(mean_db)):
        fit[0, c] = surprise = (rss_db - mean_db[c]) / sigma_db[c]
        inverse = _ONE / np.sqrt(np.float32(4) + surprise * surprise)
        fit[1, c] = (
            np.float32(12) * (inverse * inverse) * (inverse * inverse) * inverse / sigma_db[c]
        )
        rise = _ONE + surprise * inverse
        fit[2, c] = max(rise * rise * (np.float32(3) - rise) / np.float32(4), np.float32(1e-8))
    return fit


@compiled(fastmath=True)
def take_in(
    cases: np.ndarray,
    fit: np.ndarray,
    forecast: tuple[np.ndarray, ...],
    noise_db2: np.float32,
    weight: np.ndarray,
    coefficients: np.ndarray,
    covariance: np.ndarray,
) -> None:
    _, sigma_db, trace, fresh, leverage, fitted_db = forecast
    count, size = coefficients.shape
    if_equal, if_weaker, regardless = cases
    # Matching moments: the reading moves by `shift_db`, and counts as `worth` of an exact one.
    shift_db, worth = np.empty_like(weight), np.empty_like(weight)
    for c in range(size):
        equal, weaker = if_equal * fit[1, c], if_weaker * fit[2, c]
        likelihood = equal + weaker + regardless + _TINY
        weight[c] = max(weight[c] * likelihood, _TINY * _TINY)
        mills = fit[1, c] * sigma_db[c] / fit[2, c]
        surprise = min(max(fit[0, c], -MAX_SURPRISE), MAX_SURPRISE)
        shift_db[c] = sigma_db[c] * (equal * surprise - weaker * mills) / likelihood
        bounded = min(max(mills * (mills + fit[0, c]), np.float32(0)), _HALF)
        worth[c] = (equal + weaker * bounded) / likelihood
    gain, left_db2 = np.empty_like(weight), trace[count + 2]
    for c in range(size):
        gain[c] = left_db2[c] / (left_db2[c] + noise_db2)
        left_db2[c] *= _ONE - worth[c] * gain[c]
    for c in range(size):
        trace[count, c] += gain[c] * (shift_db[c] + worth[c] * fitted_db[c])
    for c in range(size):
        precision = _ONE / (sigma_db[c] * sigma_db[c])
        gain[c] *= worth[c]
        shift_db[c] *= precision
        worth[c] *= precision
    for i in range(count):
        for c in range(size):
            trace[i, c] += gain[c] * fresh[i, c]
            coefficients[i, c] += shift_db[c] * leverage[i, c]
        for j in range(i + 1):
            for c in range(size):
                covariance[i, j, c] -= worth[c] * leverage[i, c] * leverage[j, c]
