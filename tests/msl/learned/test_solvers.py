"""The solvers with the weights that ship. Scenes come from validation and calibration data."""

import pkgutil

import numpy as np
import pytest
import torch

from srcloc_envs import simulate_gain
from srcloc_envs.errors import OptionError
from srcloc_envs.maps.base import RadioMap
from srcloc_envs.msl.actions import positions_from_action
from srcloc_envs.msl.metrics import summarize, tally
from srcloc_envs.msl.options import MSLOptions
from srcloc_envs.msl.scenes import SceneBuilder, compose_scene
from srcloc_localizers.learning.folders import WeightsError
from srcloc_localizers.msl.learned.catalog import SOLVERS
from srcloc_localizers.msl.learned.first_stage import SHIPPED, FirstStage
from srcloc_localizers.msl.learned.second_stage import SecondStage
from srcloc_localizers.msl.learned.solvers import LrmMsl, Tldl
from srcloc_localizers.msl.learned.training.scenes import validation_scenes


@pytest.fixture(scope="module", params=SOLVERS)
def solver(request, task):
    return pkgutil.resolve_name(SOLVERS[request.param].target)(task)


@pytest.fixture(scope="module")
def scenes():
    return list(validation_scenes("sim", 8))


def score(solver, scenes):
    return summarize([tally(s.sources_m, solver.locate(**s.observation())) for s in scenes])


def street(sources_m, shape=(61, 75), with_buildings=True):
    buildings = np.zeros(shape, bool)
    buildings[8:18, 10:60] = buildings[42:52, 10:60] = with_buildings
    maps = [RadioMap(buildings, simulate_gain(buildings, at), at) for at in sources_m]
    options = MSLOptions(interval_s=2, sampling="route" if with_buildings else "uniform")
    return compose_scene(np.random.default_rng(0), maps, options)


def answer(solver, observation, task):
    action = solver.act(observation)
    assert task.action_space.contains(action)
    return positions_from_action(action, observation["buildings"].shape)


def test_every_solver_finds_most_sources(solver, scenes):
    metrics = score(solver, scenes)
    assert min(metrics["precision"], metrics["recall"]) > 0.8


def test_lrm_msl_carries_over_to_winprop(task, real_data):
    builder = SceneBuilder(real_data("winprop-calibration"), "all", MSLOptions(sources=1))
    scenes = [builder.build(np.random.default_rng(index), index) for index in range(15)]
    metrics = score(LrmMsl(task), scenes)
    assert min(metrics["precision"], metrics["recall"]) > 0.9
    assert metrics["mle_m"] < 0.6


def test_sourcenet_is_finer_than_a_pixel(task, scenes):
    errors_m = score(LrmMsl(task), scenes)["mle_m"]
    assert errors_m < 0.38  # What rounding the true positions to pixels would cost.
    assert errors_m < score(LrmMsl(task, second_stage="argmax"), scenes)["mle_m"]


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(lambda: street([(30.3, 33.6)], with_buildings=False), id="no buildings"),
        pytest.param(lambda: street([(24.2, 0.0)]), id="at the edge"),
        pytest.param(lambda: street([(26.0, 33.0), (26.0, 35.0)]), id="2 m apart"),
    ],
)
def test_odd_scenes_get_an_answer_beside_a_source(solver, scene, task):
    scene = scene()
    found_m = answer(solver, scene.observation(), task)
    assert tally(scene.sources_m, found_m)["matched"] >= 1


@pytest.mark.parametrize("with_buildings", [True, False])
def test_no_samples_give_no_sources(solver, task, with_buildings):
    observation = street([(30.0, 30.0)], with_buildings=with_buildings).observation()
    observation["sampled"][:] = False
    assert len(answer(solver, observation, task)) == 0


def test_one_sample_beside_a_source_finds_it(solver, task):
    observation = street([(30.0, 30.0)]).observation()
    observation["sampled"][:] = False
    observation["sampled"][30, 30], observation["rss_dbm"][30, 30] = True, -13.9
    found_m = answer(solver, observation, task)
    # One sample does not fix the pixel, so TL;DL's peak may stay under its threshold.
    is_silent = isinstance(solver, Tldl) and len(found_m) == 0
    assert is_silent or tally([(30, 30)], found_m)["matched"] == 1


def test_more_sources_than_an_action_holds_fill_it(task):
    scene = street([(row, col) for row in (4.0, 22.0, 38.0, 56.0) for col in range(10, 65, 12)])
    solver = LrmMsl(task)
    assert len(solver.locate(**scene.observation())) > 16
    assert tally(scene.sources_m, answer(solver, scene.observation(), task))["matched"] == 16


def test_an_800_m_map_needs_under_2_gb(run_alone):
    script = """
import gymnasium
from srcloc_localizers.msl.learned.solvers import LrmMsl
env = gymnasium.make("srcloc_envs:MSLStatic-v0", split="val", size_m=800, sources=7, interval_s=2)
*_, info = env.step(LrmMsl(env.unwrapped.task()).act(env.reset(seed=0)[0]))
print(info["matched"])
"""
    (matched,), peak_gb = run_alone(script)
    assert float(matched) >= 6
    assert peak_gb < 2


def test_building_a_solver_leaves_torchs_random_numbers_alone(task):
    before = torch.get_rng_state()
    LrmMsl(task)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_wrong_weights_are_refused(task):
    with pytest.raises(WeightsError, match="holds weights for lrm-msl: expected tldl"):
        Tldl(task, weights=SHIPPED / "m2snet.safetensors")
    with pytest.raises(WeightsError, match="expected a first stage"):
        FirstStage.load(SHIPPED / "sourcenet.safetensors")
    with pytest.raises(WeightsError, match="expected a second stage"):
        SecondStage.load(SHIPPED / "m2snet.safetensors")


@pytest.mark.parametrize("options", [{"second_stage": "centre"}, {"threshold": 300}, {"looks": 0}])
def test_bad_options_are_refused(task, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        LrmMsl(task, **options)
