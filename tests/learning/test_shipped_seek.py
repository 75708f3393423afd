"""The weights that ship: where they came from, and that they do their job on real maps."""

import pkgutil

import gymnasium
import numpy as np
import pytest

import srcloc_bench
from srcloc_agents.seek.learned.catalog import RECIPES, SOLVERS
from srcloc_agents.seek.learned.playing import shipped
from srcloc_agents.seek.learned.rolocme.solver import RoLocMe
from srcloc_localizers.learning.folders import WeightsError
from srcloc_localizers.learning.weights import load_weights
from srcloc_localizers.seek.skipnet import SHIPPED


def seek_env(observation="raw", **options):
    return gymnasium.make("RadioSeek-v0", observation=observation, split="val", **options).unwrapped


def first_actions(solver, env, seed):
    solver.reset(0)
    observation, actions = env.reset(seed=seed)[0], []
    for _ in range(4):
        actions.append(solver.act(observation).tolist())
        assert observation["action_mask"][np.arange(len(actions[-1])), actions[-1]].all()
        observation = env.step(actions[-1])[0]
    return actions


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_ships_whole_weights_trained_on_sim(recipe):
    is_skipnet = recipe.startswith("skipnet")
    path = SHIPPED.with_stem(recipe) if is_skipnet else shipped(recipe)
    card = load_weights(path, "skipnet" if is_skipnet else recipe).card
    assert (card.recipe, card.settings["dataset"]) == (recipe, "sim")
    assert path.stat().st_size < 5_000_000


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(("n_agents", "size_m"), [(1, 256), (16, 200)])
def test_any_team_moves_legally_and_carries_nothing_between_episodes(name, n_agents, size_m):
    solver_class = pkgutil.resolve_name(SOLVERS[name].target)
    env = seek_env(solver_class.observation, n_agents=n_agents, size_m=size_m)
    solver = solver_class(env.task())
    fresh = first_actions(solver, env, seed=1)
    assert first_actions(solver, env, seed=2) != fresh
    assert first_actions(solver, env, seed=1) == fresh


def test_another_solvers_weights_are_refused():
    with pytest.raises(WeightsError, match="for mdrl-dc: expected rolocme"):
        RoLocMe(seek_env().task(), weights=shipped("mdrl-dc"))


class Deaf(RoLocMe):
    def act(self, observation):
        return super().act({**observation, "rss_db": np.full(4, -110.0)})


def test_rolocme_finds_real_transmitters_by_their_signal(real_data):
    def metrics(solver):
        where = {"dataset": real_data("winprop-calibration"), "split": "all"}
        only = {"zone": "100-150"}
        (record,) = srcloc_bench.evaluate(solver, "seek-paper", episodes=15, only=only, **where)
        return {name: metric["value"] for name, metric in record["metrics"].items()}

    hearing, deaf = metrics("rolocme"), metrics(Deaf)
    assert hearing["success_rate"] >= 0.9
    assert hearing["steps"] < 0.5 * deaf["steps"]
