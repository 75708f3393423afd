import gymnasium
import numpy as np
import pytest
import torch
from bench.stored import read_rows

import srcloc_bench
from srcloc_agents.seek.learned import mappo
from srcloc_envs.seek.description import CHALLENGES
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.seek.teams import open_teams

TINY = {"n_envs": 8, "n_scenes": 2, "validation_episodes": 2, "width": 16}


class OneByOne(mappo.Mappo):
    act_batch_of_parent, act_batch = mappo.Mappo.act_batch, None

    def act(self, observation):
        teams = {key: values[None] for key, values in observation.items()}
        return self.act_batch_of_parent(teams, np.zeros(1, int))[0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """So high a rate makes the moves depend on what the actor sees and remembers."""
    out = tmp_path_factory.mktemp("mappo")
    changes = {**TINY, "learning_rate": 0.02}
    TrainingRun("mappo", out, steps=256, changes=changes, device="cpu").execute(mappo.train)
    return out


@pytest.fixture
def learner(tiny_task, monkeypatch):
    def teams(self, count, split, **more):
        return open_teams(count, **tiny_task | {"observation": "compact", "n_scenes": 1})

    monkeypatch.setattr(mappo.Settings, "teams", teams)
    torch.manual_seed(0)
    settings = mappo.Settings(n_envs=32, n_agents=2, width=32)
    return mappo.Learner(settings, torch.device("cpu"), np.random.default_rng(0))


def test_advantages_stop_at_an_end_and_bootstrap_only_a_truncated_one():
    rewards, values = torch.tensor([1.0, 2, 3, 4]), torch.tensor([2.0, 4, 6, 8])
    next_values = torch.tensor([4.0, 100, 10, 12])
    terminated, ended = torch.tensor([[0, 1, 0, 0], [0, 1, 1, 0]]).bool()
    advantages = mappo.advantages_of(rewards, values, next_values, terminated, ended, 0.5, 0.5)
    # The errors are 1 + 2 - 2, 2 - 4, 3 + 5 - 6 and 4 + 6 - 8. Only the first sees its successor.
    assert advantages.tolist() == [1 - 2 / 4, -2, 2, 2]


def test_draws_follow_the_probabilities():
    shares = torch.tensor([0.1, 0.0, 0.6, 0.3])
    actions = mappo.draw(shares.log(), np.random.default_rng(0).random((20_000, 4)))
    np.testing.assert_allclose(np.bincount(actions) / 20_000, shares, atol=0.01)


def test_an_update_sees_the_probabilities_that_were_played_across_episode_ends(learner):
    torch.nn.init.normal_(learner.actor.head[-1].weight, std=0.3)
    learner._play()
    hidden, rollout = learner.hidden, learner._play()
    assert rollout.ended[:-1].any()
    seen = rollout.inputs.flatten(1, 2), rollout.allowed.flatten(1, 2)
    log_probs, _ = learner.actor(*seen, hidden, rollout.ended.repeat_interleave(2, dim=1))
    again = log_probs.view(rollout.allowed.shape).gather(-1, rollout.actions[..., None])
    torch.testing.assert_close(again[..., 0], rollout.log_probs, rtol=0, atol=0.1)


def test_it_learns_to_walk_to_a_corner(learner):
    core = learner.settings.teams(64, "val")
    assert mappo.validate(learner.actor, core)["success_rate"] < 0.3
    for _ in range(40):
        learner.iterate(0)
    assert mappo.validate(learner.actor, core)["success_rate"] > 0.9


def test_a_batch_plays_as_single_episodes_do(trained, tmp_path):
    only, rows = {"zone": "50-100"}, []
    for name, solver in [("batch", trained), ("single", lambda task: OneByOne(task, trained))]:
        out = tmp_path / name
        options = {"success_radius_m": 40}
        given = {"episodes": 6, "only": only, "split": "val", "options": options, "out": out}
        srcloc_bench.evaluate(solver, "seek-field", **given)
        rows.append([row["actions"] for row in read_rows(out)])
    assert len({len(actions) for actions in rows[0]}) > 1, "some must leave the batch early"
    assert rows[0] == rows[1]


@pytest.mark.parametrize(
    "options", [{"n_agents": 1}, {"n_agents": 16, "size_m": 200}, CHALLENGES["everything"]]
)
def test_any_team_moves_legally_and_repeats_from_its_seed(trained, options):
    env = gymnasium.make("RadioSeek-v0", observation="compact", split="val", **options).unwrapped
    solver = mappo.Mappo(env.task(), trained)

    def play(seed):
        solver.reset(seed)
        observation, actions = env.reset(seed=0)[0], []
        for _ in range(10):
            actions.append(solver.act(observation).tolist())
            assert observation["action_mask"][np.arange(len(actions[-1])), actions[-1]].all()
            observation = env.step(actions[-1])[0]
        return actions

    assert play(1) != play(2)
    assert play(1) == play(1)
