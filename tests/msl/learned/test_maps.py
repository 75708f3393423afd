"""The targets, the separation and the detectors, on maps worked by hand."""

import numpy as np
import pytest
from scipy import ndimage

from srcloc_envs import simulate_gain
from srcloc_envs.errors import SrclocError
from srcloc_localizers.msl.learned.detectors import cfar_peaks, field_peaks, local_maxima
from srcloc_localizers.msl.learned.first_stage import without_spikes
from srcloc_localizers.msl.learned.separation import argmaxes, centres_of_mass, separate
from srcloc_localizers.msl.learned.targets import FLOOR_DBM, PEAK_DBM, local_radio_map, patch_map


@pytest.mark.parametrize(("radius_m", "pixels"), [(1, 5), (2, 13), (3, 29)])
def test_a_local_area_is_a_disc(radius_m, pixels):
    grey = local_radio_map(np.full((20, 30), -30.0), np.array([[8.0, 21.0]]), radius_m)
    assert np.count_nonzero(grey) == pixels
    assert np.argwhere(grey).mean(axis=0).tolist() == [8, 21]


def test_local_areas_span_200_to_255():
    field_dbm = np.array([[-200, FLOOR_DBM, (FLOOR_DBM + PEAK_DBM) / 2, PEAK_DBM, 50, 50]])
    grey = local_radio_map(field_dbm, np.array([[0.0, 2.0]]), 2)
    assert grey[0] == pytest.approx([200, 200, 227.5, 255, 255, 0])


def test_patches_are_cut_at_the_edge_and_keep_their_centres():
    patches = patch_map((3, 5), np.array([[0.2, 0.4], [1.1, 0.9]]))
    assert patches.tolist() == [[1, 0.5, 0.5, 0, 0], [0.5, 1, 0.5, 0, 0], [0.5, 0.5, 0.5, 0, 0]]


def test_separation_by_hand():
    grey = np.zeros((6, 9))
    grey[0, 0], grey[1, 1] = 150, 250
    grey[4, 5:8] = 200, 240, 127
    areas = separate(grey)
    assert argmaxes(areas).tolist() == [[4, 6], [1, 1]]
    assert centres_of_mass(areas) == pytest.approx(np.array([[4, 5 + 240 / 440], [0.625, 0.625]]))
    assert areas[1].window(np.array([-1, 0]), 3).tolist() == [[0, 0, 0], [150, 0, 0], [0, 250, 0]]
    assert len(separate(grey, threshold=245)) == 1
    assert centres_of_mass(separate(grey, threshold=255)).shape == (0, 2)


def test_separation_agrees_with_scipy():
    grey = np.random.default_rng(0).uniform(0, 170, (40, 70))
    labels, count = ndimage.label(grey > 127, np.ones((3, 3)))
    expected = ndimage.center_of_mass(grey, labels, range(1, count + 1))
    found = centres_of_mass(separate(grey))
    assert np.sort(found, axis=0) == pytest.approx(np.sort(expected, axis=0), abs=1e-4)


@pytest.mark.parametrize(("gap_m", "count"), [(3, 1), (6, 2)])
def test_overlapping_areas_merge(gap_m, count):
    sources_m = np.array([[10.0, 5.0], [10.0, 5.0 + gap_m]])
    assert len(separate(local_radio_map(np.zeros((20, 20)), sources_m, 2))) == count


@pytest.mark.parametrize("grey", [np.zeros(5), np.zeros((0, 4)), np.full((3, 3), np.nan)])
def test_separation_refuses_what_is_no_map(grey):
    with pytest.raises(SrclocError, match="finite grey levels"):
        separate(grey)


def test_a_plateau_is_one_maximum():
    surface = np.zeros((5, 9))
    surface[1, 1:3], surface[3, 6], surface[3, 7] = 0.4, 0.9, 0.5
    found = local_maxima(surface)
    assert found.positions_m.tolist() == [[3, 6], [1, 1]]
    assert found.scores.tolist() == [0.9, 0.4]


def test_cfar_scores_a_peak_against_its_ring():
    field_dbm = np.full((21, 21), -25.0)
    field_dbm[10, 10], field_dbm[10, 11] = -15, -16  # The second lies among the guard cells.
    found = cfar_peaks(field_dbm)
    assert found.positions_m.tolist() == [[10, 10]]
    assert found.scores[0] == pytest.approx(10 - 10 * np.log10(1.01))


def test_a_bright_alley_in_deep_shadow_is_no_source():
    field_dbm = np.full((21, 41), -90.0)
    field_dbm[10, 8], field_dbm[10, 30] = -55, -20
    assert field_peaks(field_dbm).above(3) == pytest.approx(np.array([[10, 30]]))
    assert cfar_peaks(field_dbm).above(3).tolist() == [[10, 30]]


def test_a_spike_is_cut_and_a_sources_peak_is_not():
    field_dbm = simulate_gain(np.zeros((21, 41), bool), (10.0, 10.0)) + 34
    spiked_dbm = field_dbm.copy()
    spiked_dbm[10, 30] += 30
    cut_dbm = without_spikes(spiked_dbm)
    assert cut_dbm[:, :29] == pytest.approx(field_dbm[:, :29])
    assert cut_dbm[10, 30] == pytest.approx(field_dbm[10, 30] + 5, abs=0.1)
