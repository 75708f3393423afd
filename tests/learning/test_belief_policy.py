"""`belief-policy`, against the planners' own posterior, brute force and the square's symmetries."""

import gymnasium
import numpy as np
import pytest
import torch
from bench.stored import read_rows

import srcloc
from srcloc_agents.seek import posterior
from srcloc_agents.seek.learned.belief import training
from srcloc_agents.seek.learned.belief.beliefs import N_OWN, N_TEAM, Beliefs
from srcloc_agents.seek.learned.belief.cells import MASS, N_CELL
from srcloc_agents.seek.learned.belief.diffusion import diffuse
from srcloc_agents.seek.learned.belief.features import FINDS, GAIN, N_ALONG, RUN
from srcloc_agents.seek.learned.belief.ground import Ground, look_round
from srcloc_agents.seek.learned.belief.network import Frozen, Networks, Policy
from srcloc_agents.seek.learned.belief.settings import WORLDS, BeliefSettings
from srcloc_agents.seek.learned.belief.solver import BeliefPolicy
from srcloc_agents.seek.learned.belief.teams import Teams
from srcloc_agents.seek.paths import PathFinder
from srcloc_envs.errors import OptionError, UnavailableError
from srcloc_envs.radio.law import DEFAULT_LAW
from srcloc_envs.seek.description import CHALLENGES
from srcloc_envs.seek.moves import legal_moves
from srcloc_envs.task import Rules
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.seek.turned_actions import TURNED_ACTIONS

ONLY = np.zeros(1, int)
TINY = {"teams_per_share": 1, "validation_episodes": 1, "rollout_steps": 4, "width": 8}


def uncorrected(cells, team):
    return cells[:, MASS].copy()


def seen_at(buildings, positions, rss_db):
    bits = legal_moves(buildings, 5)[tuple(np.transpose(positions))].astype(int) << 1 | 1
    seen = {
        "buildings": buildings,
        "position": np.array(positions),
        "rss_db": np.array(rss_db, np.float32),
        "action_mask": (bits[:, None] >> np.arange(9) & 1).astype(np.int8),
    }
    return {key: values[None] for key, values in seen.items()}


@pytest.mark.parametrize("more", [{}, {"n_sources": 2}, {"duty_cycle": 0.3, "burst_steps": 2}])
def test_on_open_ground_the_filters_are_the_planners_posterior(more, monkeypatch):
    monkeypatch.setattr(posterior, "AWAKE_FROM", 0)
    rules = Rules("field", 100, 5, 5, -127, 6, 20, 4, 10, **more)
    buildings, finder = np.zeros((96, 96), np.uint8), PathFinder(DEFAULT_LAW)
    finder.begin(buildings)
    planners = posterior.Posterior(finder, buildings, rules, 2)
    monkeypatch.setattr(posterior, "SIMULATED_FROM", 2)
    beliefs, rng = Beliefs(1, 2, buildings.shape, rules, 4, 16), np.random.default_rng(0)
    for step in range(5):
        positions = np.array([(10, 10 + 10 * step), (85 - 10 * step, 80)])
        rss_db = DEFAULT_LAW.in_sight_db(np.square(positions - (30, 60)).sum(axis=1))
        rss_db = (rss_db + rng.normal(0, 4, 2)).astype(np.float32)
        for agent in np.argsort(-rss_db):
            planners.update(positions[agent], float(rss_db[agent]))
        planners.finish_step(positions)
        sight = beliefs.observe(ONLY, seen_at(buildings, positions, rss_db), uncorrected)
    expected = np.mean([belief.mass() for belief in planners.beliefs], axis=0)
    assert expected.max() > 2 * expected.mean()
    assert np.abs(sight.cells[0, MASS] - expected).sum() < 0.02


def test_a_wall_shades_the_same_cells_as_it_does_for_the_planners():
    rules, buildings = Rules("paper", 100, 5, 5, -147), np.zeros((96, 96), np.uint8)
    buildings[20:28, 56:80] = 1
    beliefs = Beliefs(1, 1, buildings.shape, rules, 4, 16)
    sight = beliefs.observe(ONLY, seen_at(buildings, [(50, 40)], [-115]), uncorrected)
    row, col = beliefs.ground.pixels[0, sight.cells[0, MASS].argmax()]
    assert row < 20
    assert col > 56


@pytest.mark.parametrize("stride_m", [1, 4, 5])
def test_buildings_seen_bit_by_bit_close_the_moves_that_the_whole_map_does(stride_m):
    rng = np.random.default_rng(stride_m)
    buildings = (rng.random((43, 38)) < 0.05).astype(np.uint8)
    starts = rng.choice(np.argwhere(buildings == 0), 3)
    ground = Ground.empty(1, 3, buildings.shape, 8, stride_m)
    ground.begin(0, 0 * buildings, starts, is_shown=False)
    for centre in np.argwhere(np.ones((6, 5))) * 8:
        look_round(ground, 0, centre, 9.0, buildings)
    for legal, (top, left) in zip(ground.legal[0], starts % stride_m, strict=True):
        expected = legal_moves(buildings, stride_m)[top::stride_m, left::stride_m]
        np.testing.assert_array_equal(legal[: len(expected), : expected.shape[1]], expected)
    assert ground.room.sum() == (buildings == 0).sum()


@pytest.mark.parametrize("sigma_m", [4.2, 12.0])
def test_a_walk_spreads_weight_by_its_variance_and_keeps_the_coefficients(sigma_m):
    ground = Ground.empty(1, 1, (168, 168), 8, 5)
    ground.begin(0, np.zeros((168, 168), np.uint8), np.zeros((1, 2), int), is_shown=True)
    weight, coefficients = np.zeros(21 * 21, np.float32), np.zeros((1, 21 * 21), np.float32)
    weight[220], coefficients[0, 220] = 1, 3
    diffuse(weight, coefficients, ground, 0, sigma_m)
    assert weight.sum() == pytest.approx(1)
    offsets_m = ground.pixels[0] - ground.pixels[0, 220]
    np.testing.assert_allclose(weight @ offsets_m**2, sigma_m**2, rtol=1e-4)
    np.testing.assert_allclose(coefficients[0, weight > 0], 3, rtol=1e-4)


def test_the_features_point_at_a_known_transmitter():
    rules, buildings = Rules("paper", 100, 5, 5, -147), np.zeros((64, 64), np.uint8)
    buildings[:, :18] = 1

    def just_east(cells, team):
        return np.eye(32 * 32, dtype=np.float32)[[15 * 32 + 19]]

    beliefs = Beliefs(1, 1, buildings.shape, rules, 2, 8)
    along = beliefs.observe(ONLY, seen_at(buildings, [(30, 30)], [-70]), just_east).along[0, 0]
    assert along[:, GAIN].argmax() == 2
    # The cell is rows 30 and 31 of cols 38 and 39. South-east ends 5 m from just one of these.
    assert along[:, FINDS].tolist() == [0, 0, 2, 1, 0, 0, 0, 0]
    assert ((along[:, RUN] + 0.5) * 8).tolist() == [6, 6, 6, 6, 6, 2, 2, 2]


@pytest.mark.parametrize("turned", TURNED_ACTIONS)
def test_turning_or_mirroring_the_moves_does_the_same_to_their_logits(turned):
    torch.manual_seed(0)
    policy, order = Policy(16), turned[1:] - 1
    torch.nn.init.normal_(policy.head.weight)
    along, own, mask = torch.randn(3, 8, N_ALONG), torch.randn(3, N_OWN), torch.ones(3, 9)
    torch.testing.assert_close(
        policy(along[:, order], own, mask), policy(along, own, mask)[:, order], atol=1e-4, rtol=0
    )


def test_an_episodes_rewards_sum_to_the_steps_that_it_wasted():
    teams = Teams(WORLDS["three-sources"], BeliefSettings(), "val", 1)
    teams.restart(0)
    least, rewards, is_over = teams.moves_left().item(), [], False
    while not is_over:
        state = teams.observe(uncorrected)
        moves = (state.along[..., GAIN] + 2 * state.action_mask[..., 1:]).argmax(axis=-1)
        reward, is_over, _ = teams.step(1 + moves)
        rewards.append(reward.item())
    assert 0 < least < len(rewards) < 200
    assert sum(rewards) == least - len(rewards)


@pytest.mark.parametrize("challenge", ["short-range", "everything"])
def test_training_shows_each_agent_what_a_benchmark_would(challenge):
    teams = Teams(WORLDS[challenge], BeliefSettings(), "val", 1)
    options = CHALLENGES[challenge] | {"split": "val", "n_scenes": None, "observation": "raw"}
    env = gymnasium.make("RadioSeek-v0", **options).unwrapped
    teams.restart(3)
    env.reset(seed=0)
    env.core.seed(0, np.random.SeedSequence(3).spawn(1)[0])
    env.core.reset()
    alone = [Beliefs(1, 4, (256, 256), env.task().rules, 8, 64) for _ in range(4)]
    for _ in range(5):
        state = teams.observe(uncorrected)
        for agent, seen in env.local_observations().items():
            rows = {key: values[None] for key, values in seen.items()}
            sight = alone[agent].observe(ONLY, rows, uncorrected)
            np.testing.assert_array_equal(sight.along[0, agent], state.along[0, agent])
        actions = 1 + state.along[..., GAIN].argmax(axis=-1)
        teams.step(actions)
        env.step(actions[0])


def test_a_short_run_resumes_and_its_folder_is_a_solver(tmp_path):
    changes = TINY | {"worlds": ["field-50-100", "short-range"]}
    first = TrainingRun("belief-policy", tmp_path, steps=32, changes=changes)
    first.execute(training.train)
    TrainingRun("belief-policy", tmp_path, steps=64, resume=True).execute(training.train)
    only = {"zone": "50-100"}
    (record,) = srcloc.evaluate(tmp_path, "seek-field", split="val", episodes=3, only=only)
    assert record["metrics"]["success_rate"]["value"] == 1


def test_stored_maps_train_in_the_worlds_that_they_can_supply(tmp_path, real_data):
    changes = TINY | {"dataset": str(real_data("winprop-calibration"))}
    run = TrainingRun("belief-policy", tmp_path / "all", steps=32, changes=changes)
    assert run.execute(training.train).validation["steps"] > 0
    changes["worlds"] = ["moving"]
    run = TrainingRun("belief-policy", tmp_path / "none", steps=32, changes=changes)
    with pytest.raises(UnavailableError, match="source_speed_m needs sim"):
        run.execute(training.train)


def test_the_frozen_networks_are_torchs_and_round_alike_in_any_batch():
    networks, rng = Networks(16), np.random.default_rng(0)
    for values in networks.parameters():
        values.data = torch.from_numpy(rng.normal(0, 0.2, values.shape)).float()
    cells, team, along, own, action_mask = (
        rng.random((7, *shape), np.float32)
        for shape in ((N_CELL, 130), (N_TEAM,), (3, 8, N_ALONG), (3, N_OWN), (3, 9))
    )
    frozen, sights = Frozen(networks), (along, own, action_mask.round())
    logits = networks.policy(*map(torch.from_numpy, sights)).detach().numpy()
    for play, inputs, expected in (
        (frozen.chances, (cells, team), networks.corrector.chances(cells, team)),
        (frozen.logits, sights, logits),
    ):
        together = play(*inputs)
        np.testing.assert_allclose(together, expected, rtol=1e-3, atol=1e-5)
        alone = [play(*(each[row, None] for each in inputs))[0] for row in range(7)]
        assert np.array_equal(together, alone)


def test_an_unknown_world_is_refused_by_name():
    with pytest.raises(OptionError, match="no-maps"):
        BeliefSettings.build(worlds=("no-maps",))


class OneByOne(BeliefPolicy):
    act_batch = None

    def act(self, observation):
        rows = {key: values[None] for key, values in observation.items()}
        return BeliefPolicy.act_batch(self, rows, ONLY)[0]


@pytest.mark.parametrize(("challenge", "episodes"), [("no-map", 4), ("bursts", 6)])
def test_a_batch_plays_as_single_episodes_do(challenge, episodes, tmp_path):
    where = {"split": "val", "episodes": episodes, "only": {"challenge": challenge}}
    played = []
    for solver in (BeliefPolicy, OneByOne):
        out = tmp_path / solver.__name__
        srcloc.evaluate(solver, "seek-hard", out=out, **where)
        played.append([row["actions"] for row in read_rows(out)])
    assert played[0] == played[1]
