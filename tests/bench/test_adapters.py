"""An adapted model must act as it does in its own library's loop."""

from itertools import permutations

import gymnasium
import numpy as np
import pytest
from gymnasium import Wrapper
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import srcloc_envs
from srcloc_bench import evaluate, from_sb3, per_agent
from srcloc_bench.errors import SolverError

SMALL = {"n_steps": 8, "batch_size": 8, "seed": 3, "policy_kwargs": {"net_arch": [8]}}
NEAR = {"only": {"zone": "50-100"}, "episodes": 2}


def make(env_id, **options):
    return gymnasium.make(env_id, split="test", **options).unwrapped


def walk(adapted, env, steps=5):
    solver, (observation, _) = adapted(env.task()), env.reset(seed=0)
    solver.reset(0)
    for _ in range(steps):
        action = solver.act(observation)
        yield observation, action
        observation = env.step(action)[0]


@pytest.mark.parametrize(("env_id", "steps"), [("RadioSeek-v0", 5), ("DFLGrid-v0", 1)])
def test_a_model_acts_as_it_predicts(env_id, steps):
    env = make(env_id)
    model = PPO("MultiInputPolicy", env, **SMALL)
    for observation, action in walk(from_sb3(model), env, steps):
        assert np.array_equal(action, model.predict(observation, deterministic=True)[0])


def test_flattening_and_normalising_are_applied_as_in_training():
    env = make("RadioSeek-v0", n_scenes=1)
    flat = FlattenObservation(env)
    normalized = VecNormalize(DummyVecEnv([lambda: flat]))
    model = PPO("MlpPolicy", normalized, **SMALL).learn(8)
    for observation, action in walk(from_sb3(model), env):
        inputs = normalized.normalize_obs(flat.observation(observation))
        assert np.array_equal(action, model.predict(inputs, deterministic=True)[0])


@pytest.mark.parametrize("trained_on", [{}, {"n_sources": 2}, {"n_failures": 1}])
def test_a_flattened_model_is_not_shown_the_keys_that_a_challenge_adds(trained_on):
    flat = FlattenObservation(make("RadioSeek-v0", **trained_on))
    model = PPO("MlpPolicy", flat, **SMALL)
    challenge = make("RadioSeek-v0", n_sources=3, n_failures=1)
    for observation, action in walk(from_sb3(model), challenge):
        assert {"found", "linked"} < set(observation)
        assert np.array_equal(
            action, model.predict(flat.observation(observation), deterministic=True)[0]
        )


@pytest.mark.parametrize(
    ("trained_on", "task"), permutations([{"n_sources": 2}, {"n_failures": 1}])
)
def test_a_flattened_model_is_not_given_one_key_for_another(trained_on, task):
    model = PPO("MlpPolicy", FlattenObservation(make("RadioSeek-v0", **trained_on)), **SMALL)
    with pytest.raises(SolverError, match="flat observations"):
        list(walk(from_sb3(model), make("RadioSeek-v0", **task)))


@pytest.mark.parametrize(
    ("wrap", "policy", "message"),
    [
        (FlattenObservation, "MlpPolicy", "flat observations"),
        (Wrapper, "MultiInputPolicy", "found"),
    ],
)
def test_a_model_that_reads_what_the_task_lacks_is_told_so(wrap, policy, message):
    model = PPO(policy, wrap(make("RadioSeek-v0", n_sources=3)), **SMALL)
    with pytest.raises(SolverError, match=message):
        list(walk(from_sb3(model), make("RadioSeek-v0")))


def test_a_shared_masked_policy_drives_any_team_with_legal_moves():
    rows = srcloc_envs.sb3_vec_env(1, per_agent=True, n_scenes=1)
    adapted = from_sb3(MaskablePPO("MultiInputPolicy", rows, **SMALL), deterministic=False)
    for observation, action in walk(adapted, make("RadioSeek-v0", n_agents=16), 20):
        assert observation["action_mask"][np.arange(16), action].all()
    (record,) = evaluate(adapted, "seek-paper", **NEAR)
    assert (record["failed"], record["repeatable"], record["training_seeds"]) == (0, True, 1)


def test_a_model_of_another_task_is_refused():
    model = PPO("MultiInputPolicy", make("DFLGrid-v0"), **SMALL)
    with pytest.raises(SolverError, match="the model acts in Discrete"):
        evaluate(from_sb3(model), "seek-paper", **NEAR)


@pytest.mark.parametrize("layout", ["views", "raw"])
def test_per_agent_sees_what_a_pettingzoo_agent_sees(layout):
    seen = []
    policies = {f"seeker_{k}": lambda own, k=k: seen.append(own) or k for k in range(4)}
    adapted = per_agent(policies, observation=layout)
    ((_, action),) = walk(adapted, make("RadioSeek-v0", observation=layout), 1)
    parallel = srcloc_envs.parallel_env(split="test", observation=layout)
    assert action == [0, 1, 2, 3]
    np.testing.assert_equal(seen, list(parallel.reset(seed=0)[0].values()))


def test_per_agent_names_what_is_missing():
    with pytest.raises(SolverError, match="no function for seeker_1, seeker_2, seeker_3"):
        evaluate(per_agent({"seeker_0": lambda own: 0}), "seek-paper", **NEAR)
    with pytest.raises(SolverError, match="this task has no agents"):
        evaluate(per_agent(lambda own: 0), "dfl-paper", episodes=1)


@pytest.mark.parametrize("env_id", ["RadioSeek-v0", "DFLGrid-v0"])
def test_a_loaded_model_needs_and_takes_its_statistics(tmp_path, env_id):
    env = VecNormalize(srcloc_envs.sb3_vec_env(1, seed=0, env_id=env_id))
    model = PPO("MultiInputPolicy", env, **SMALL).learn(16)
    model.save(tmp_path / "model")
    env.save(tmp_path / "statistics.pkl")
    untrained = VecNormalize(env.venv)
    for given in (None, env.venv, untrained):
        with pytest.raises(SolverError, match="trained under VecNormalize"):
            from_sb3(PPO.load(tmp_path / "model", given))
    adapted = from_sb3(PPO.load(tmp_path / "model"), tmp_path / "statistics.pkl")
    for seen, action in walk(adapted, make(env_id), 1):
        assert np.array_equal(action, model.predict(env.normalize_obs(seen), deterministic=True)[0])


def test_a_model_whose_rewards_alone_were_normalised_needs_none(tmp_path):
    env = VecNormalize(srcloc_envs.sb3_vec_env(1, seed=0, n_scenes=1), norm_obs=False)
    model = PPO("MultiInputPolicy", env, **SMALL).learn(16)
    model.save(tmp_path / "model")
    for seen, action in walk(from_sb3(PPO.load(tmp_path / "model")), make("RadioSeek-v0")):
        assert np.array_equal(action, model.predict(seen, deterministic=True)[0])


@pytest.mark.parametrize(
    "options",
    [{}, {"per_agent": True}, {"env_id": "MSLStatic-v0", "size_m": 64}, {"env_id": "DFLGrid-v0"}],
    ids=str,
)
def test_the_learner_stores_what_its_policy_saw(options):
    env = VecNormalize(srcloc_envs.sb3_vec_env(2, seed=0, **options))
    model, seen = PPO("MultiInputPolicy", env, **SMALL), []
    model.policy.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.train = lambda: None
    model.learn(8 * env.num_envs)
    for key, stored in model.rollout_buffer.observations.items():
        np.testing.assert_array_equal(stored, [each[key] for each in seen])
