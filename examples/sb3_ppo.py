"""Train Stable-Baselines3's PPO on an environment, then score it.

python examples/sb3_ppo.py RadioSeek-v0 --steps 100000
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import srcloc

SUITES = {"RadioSeek-v0": "seek-paper", "MSLStatic-v0": "msl-paper", "DFLGrid-v0": "dfl-paper"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("env_id", nargs="?", choices=SUITES, default="RadioSeek-v0")
parser.add_argument("--steps", type=int, default=256)
parser.add_argument("--episodes", type=int, default=2, help="to score, for each condition")
arguments = parser.parse_args()

is_seek = arguments.env_id == "RadioSeek-v0"
scenes = {"n_scenes": None, "episodes_per_scene": 20} if is_seek else {}
env = VecNormalize(srcloc.sb3_vec_env(num_envs=1, seed=0, env_id=arguments.env_id, **scenes))
model = PPO("MultiInputPolicy", env, n_steps=64, n_epochs=4, seed=0, verbose=1)
model.learn(arguments.steps)

solver = srcloc.from_sb3(model)
for record in srcloc.evaluate(solver, SUITES[arguments.env_id], episodes=arguments.episodes):
    print(record["condition"], {name: cell["value"] for name, cell in record["metrics"].items()})
