"""What every solver that needs no training must survive."""

import pkgutil

import gymnasium
import numpy as np
import pytest

from srcloc_envs.maps.base import RadioMap
from srcloc_envs.maps.simulator import simulate_gain
from srcloc_envs.msl.actions import positions_from_action
from srcloc_envs.msl.options import MSLOptions
from srcloc_envs.msl.scenes import compose_scene
from srcloc_localizers.msl.catalog import SOLVERS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SIZE_M = 64
BLOCKS = np.zeros((SIZE_M, SIZE_M), bool)
BLOCKS[10:25, 8:30] = BLOCKS[38:54, 30:56] = True


def make(**options):
    return gymnasium.make("srcloc_envs:MSLStatic-v0", split="val", **options).unwrapped


def observe(sources_m, buildings=BLOCKS, n_readings=None, **options):
    maps = [RadioMap(buildings, simulate_gain(buildings, at), at) for at in sources_m]
    options = MSLOptions.build(interval_s=2, **options)
    observation = compose_scene(np.random.default_rng(0), maps, options).observation()
    if n_readings is not None:
        observation["sampled"].flat[np.flatnonzero(observation["sampled"])[n_readings:]] = False
    return observation


def answer(name, observation):
    task = make(size_m=SIZE_M, sources=1, max_sources=2).task()
    action = pkgutil.resolve_name(SOLVERS[name].target)(task).act(observation)
    assert action in task.action_space
    return positions_from_action(action, BLOCKS.shape)


@pytest.mark.parametrize("name", SOLVERS)
def test_no_readings_or_only_silence_give_no_source(name):
    assert len(answer(name, observe([(5, 5)], n_readings=0))) == 0
    silent = {**observe([(5, 5)]), "rss_dbm": np.full(BLOCKS.shape, -113, np.float32)}
    assert len(answer(name, silent)) == 0


@pytest.mark.parametrize("n_readings", [1, 2, 3])
@pytest.mark.parametrize("name", SOLVERS)
def test_a_few_readings_give_at_most_one_source(name, n_readings):
    assert len(answer(name, observe([(5, 5)], n_readings=n_readings))) <= 1


@pytest.mark.parametrize(
    ("sources_m", "options", "within_m"),
    [
        ([(30, 30)], {"buildings": np.zeros_like(BLOCKS), "sampling": "uniform"}, 5),
        ([(63, 40)], {}, 10),
        ([(28, 20), (28, 22)], {}, 4),
        ([(6, 10), (29, 28), (57, 52), (45, 26)], {}, 5),
    ],
    ids=["no buildings", "at the edge", "2 m apart", "more than max_sources"],
)
@pytest.mark.parametrize("name", SOLVERS)
def test_the_first_guess_is_near_a_source(name, sources_m, options, within_m):
    first_m = answer(name, observe(sources_m, **options))[0]
    assert np.linalg.norm(first_m - sources_m, axis=1).min() <= within_m


def test_the_largest_map_of_the_benchmark_needs_under_2_gb(run_alone):
    script = """
import gymnasium, pkgutil
from srcloc_localizers.msl.catalog import SOLVERS
env = gymnasium.make("srcloc_envs:MSLStatic-v0", split="val", size_m=800, sources=1, interval_s=1)
for name in SOLVERS:
    solver = pkgutil.resolve_name(SOLVERS[name].target)(env.unwrapped.task())
    info = env.step(solver.act(env.reset(seed=0)[0]))[-1]
print(name, info["ospa_m"])
"""
    (name, ospa_m), peak_gb = run_alone(script)
    assert name == "physics-fit"
    assert float(ospa_m) < 1
    assert peak_gb < 2
