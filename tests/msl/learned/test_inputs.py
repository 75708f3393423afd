import numpy as np
import pytest

from srcloc_envs.errors import SrclocError
from srcloc_localizers.msl.learned.backprojection import REACH_M, backproject
from srcloc_localizers.msl.learned.inputs import INPUT_CHANNELS, input_channels

SEEN, CONFLICT, SUPPORT, POWER_FIT_VOTES, RANGE_FIT_VOTES = 0, 2, 4, 8, 12


def ring_round(source, radius_m=12):
    angles = np.arange(9) * 0.7
    pixels = np.rint(source + radius_m * np.c_[np.sin(angles), np.cos(angles)]).astype(int)
    return pixels, -48.04 - 25 * np.log10(np.linalg.norm(pixels - source, axis=1))


def top(channel):
    return [int(index) for index in np.unravel_index(channel.argmax(), channel.shape)]


# Columns are summed in strips of 256, so the second source lies on a seam.
@pytest.mark.parametrize("source", [[20, 31], [30, 256]])
def test_the_evidence_peaks_at_the_source(source):
    channels = backproject(np.zeros((50, 300), bool), *ring_round(np.array(source)))
    assert [top(channels[at]) for at in (SUPPORT, POWER_FIT_VOTES, RANGE_FIT_VOTES)] == [source] * 3
    assert channels[CONFLICT][tuple(source)] == pytest.approx(0, abs=1e-3)
    assert channels[CONFLICT][source[0], source[1] + 6] > 0.5


def test_the_power_fit_finds_a_weaker_source():
    pixels, gain_db = ring_round(np.array([20, 31]))
    channels = backproject(np.zeros((50, 60), bool), pixels, gain_db - 8)
    assert top(channels[POWER_FIT_VOTES]) == [20, 31]


def test_a_sample_says_nothing_behind_a_wall_or_beyond_its_reach():
    buildings = np.zeros((41, 170), bool)
    buildings[:, 60:62] = True
    seen = backproject(buildings, np.array([[20, 70]]), np.array([-95.0]))[SEEN] > 0
    assert seen[:, 63:110].all()
    assert not seen[:, :60].any()
    assert not seen[:, 71 + REACH_M :].any()


def test_the_evidence_moves_with_the_scene():
    buildings = np.zeros((40, 400), bool)
    buildings[5:15, 100:104] = True
    pixels, gain_db = ring_round(np.array([20.3, 90.6]))
    here = backproject(buildings, pixels, gain_db)
    there = backproject(np.roll(buildings, 160, 1), pixels + np.array([0, 160]), gain_db)
    assert np.roll(here, 160, 2) == pytest.approx(there, abs=1e-4)


@pytest.mark.parametrize("kind", INPUT_CHANNELS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (33, 21)])
def test_any_readings_anywhere_give_finite_channels(kind, shape):
    rng = np.random.default_rng(0)
    sampled = rng.random(shape) < 0.7
    rss_dbm = np.where(sampled, rng.uniform(-300, 100, shape), np.nan)
    channels = input_channels(kind, rng.random(shape) < 0.3, sampled, rss_dbm)
    assert channels.shape == (INPUT_CHANNELS[kind], *shape)
    assert channels.dtype == np.float32
    assert np.abs(channels).max() < 100


@pytest.mark.parametrize(
    ("shapes", "reading_dbm", "message"),
    [
        ([(4, 5), (5, 4), (4, 5)], -50, "expected the same"),
        ([(4,)] * 3, -50, "expected the same"),
        ([(4, 5)] * 3, np.nan, "not finite"),
        ([(1, 2049)] * 3, -50, "at most 2048"),
    ],
)
def test_bad_arrays_are_refused(shapes, reading_dbm, message):
    arrays = np.zeros(shapes[0]), np.ones(shapes[1]), np.full(shapes[2], reading_dbm)
    with pytest.raises(SrclocError, match=message):
        input_channels("backprojected", *arrays)
