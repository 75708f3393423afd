"""Turning what researchers train into solvers."""

import hashlib
import os
import pickle
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import spaces

from srcloc_bench.errors import SolverError
from srcloc_envs.seek.observations import TEAM_NEWS, Observation, per_agent_rows, split_team
from srcloc_envs.task import Task

_LAYOUT_OF_KEY = {"buildings": "raw", "compact": "compact"}
_CLIPPED_AT = 10
"""The most that VecNormalize lets through by default."""

AgentPolicy = Callable[[Observation], Any]


def from_sb3(
    model: Any,
    vec_normalize: Any = None,
    *,
    deterministic: bool = True,
    observation: str | None = None,
) -> type:
    """Make a solver of a Stable-Baselines3 or sb3-contrib model as it is now, for any task.

    The model may drive a whole team or, trained on per-agent rows, each agent in turn. Action
    masks, recurrent state, `VecNormalize` and `FlattenObservation` are applied as in training.
    A loaded model that was trained under `VecNormalize` needs that, or the file that it saved.
    `observation` is needed only for a seek model on flattened observations other than `views`.
    """
    import torch
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    trained_space, trained_actions = model.observation_space, model.action_space
    trained_keys = list(trained_space) if isinstance(trained_space, spaces.Dict) else []
    layouts = (name for key, name in _LAYOUT_OF_KEY.items() if key in trained_keys)
    layout = observation or next(layouts, "views")
    settings = {"algorithm": type(model).__name__, "deterministic": deterministic}
    training_seed, training_steps = model.seed, model.num_timesteps
    frozen_policy = cloudpickle.dumps(model.policy)
    frozen_normalizer = _frozen_normalizer(model, vec_normalize)
    weights = hashlib.sha256()
    for tensor in model.policy.state_dict().values():
        weights.update(tensor.cpu().numpy().tobytes())
    weights_sha256 = weights.hexdigest()

    class Trained:
        def __init__(self, task: Task) -> None:
            self._policy, self._normalizer = map(pickle.loads, (frozen_policy, frozen_normalizer))
            self.settings, self.training_seed = settings, training_seed
            self.training_steps, self.weights_sha256 = training_steps, weights_sha256
            is_team = "action_mask" in task.observation_space.spaces
            self._per_agent = is_team and trained_actions == task.action_space[0]
            if not self._per_agent and trained_actions != task.action_space:
                raise SolverError(
                    f"the model acts in {trained_actions}, and this task in {task.action_space}"
                )

        def reset(self, seed: int) -> None:
            self._state, self._rng = None, np.random.default_rng(seed)

        def reset_batch(self, seeds: list[int]) -> None:
            self._state = None

        def act(self, observation: Observation) -> np.ndarray:
            return self._decide({key: values[None] for key, values in observation.items()})[0]

        def act_batch(self, observations: Observation, playing: np.ndarray) -> np.ndarray:
            return self._decide(observations)

        def _decide(self, rows: Observation) -> np.ndarray:
            count = len(next(iter(rows.values())))
            if self._per_agent:
                rows = per_agent_rows(rows)
            masks = {}
            if isinstance(self._policy, MaskableActorCriticPolicy) and "action_mask" in rows:
                masks["action_masks"] = _flat(rows["action_mask"]).astype(bool)
            inputs = _as_trained(rows, trained_space)
            if self._normalizer is not None:
                inputs = self._normalizer.normalize_obs(inputs)
            with torch.random.fork_rng(devices=[], enabled=not deterministic):
                if not deterministic:
                    torch.manual_seed(self._rng.integers(2**63))
                actions, self._state = self._policy.predict(
                    inputs, self._state, deterministic=deterministic, **masks
                )
            return actions.reshape(count, -1) if self._per_agent else actions

    members: dict[str, Any] = {"observation": layout}
    if not deterministic or hasattr(model.policy, "lstm_actor"):
        members["act_batch"] = None  # Its draws or its state belong to one episode.
    return type(type(model).__name__, (Trained,), members)


def per_agent(
    policy: AgentPolicy | Mapping[str, AgentPolicy], *, observation: str = "views"
) -> type:
    """Make a seek solver of a function from one PettingZoo agent's observation to its action.

    All agents share `policy`, unless it is a dict with one for `seeker_0`, `seeker_1` and so on. A
    policy that has `reset(seed)` is reset before each episode.
    """

    class PerAgent:
        def __init__(self, task: Task) -> None:
            if "action_mask" not in task.observation_space.spaces:
                raise SolverError("per_agent makes seek solvers: this task has no agents")
            agents = [f"seeker_{index}" for index in range(len(task.action_space))]
            policies = policy if isinstance(policy, Mapping) else dict.fromkeys(agents, policy)
            if missing := [agent for agent in agents if not callable(policies.get(agent))]:
                raise SolverError(f"per_agent has no function for {', '.join(missing)}")
            self._policies = [policies[agent] for agent in agents]

        def reset(self, seed: int) -> None:
            for offset, each in enumerate({id(each): each for each in self._policies}.values()):
                if hasattr(each, "reset"):
                    each.reset(seed + offset)

        def act(self, observation: Observation) -> list[Any]:
            pairs = zip(self._policies, split_team(observation), strict=True)
            return [np.asarray(each(own)).item() for each, own in pairs]

    name = getattr(policy, "__name__", "per-agent")
    return type(name, (PerAgent,), {"observation": observation})


def _as_trained(rows: Observation, space: spaces.Space) -> Any:
    """Give a model its own inputs, without the keys of challenges that it never met."""
    if isinstance(space, spaces.Dict):
        if missing := sorted(set(space) - set(rows)):
            raise SolverError(f"the model reads {', '.join(missing)}, which this task lacks")
        return {key: rows[key] for key in space}
    for left_out in ((), ("linked",), ("found",), TEAM_NEWS):
        parts = {key: _flat(rows[key]) for key in sorted(rows) if key not in left_out}
        if _fill(parts, space):
            return np.hstack(list(parts.values()))
    raise SolverError(
        f"the model reads flat observations of shape {space.shape}, which this task's "
        f"{', '.join(sorted(rows))} do not make: check the team's size, the options and "
        "from_sb3's `observation`"
    )


def _fill(parts: Observation, space: Any) -> bool:
    """`linked` and `found` are as long as each other: only `found` counts past 1."""
    ends = dict(zip(parts, accumulate(part.shape[1] for part in parts.values()), strict=True))
    return space.shape == (max(ends.values()),) and all(
        (space.high[ends[key] - 1] > 1) == (key == "found") for key in TEAM_NEWS if key in ends
    )


def _frozen_normalizer(model: Any, given: Any) -> bytes:
    if isinstance(given, str | os.PathLike):
        frozen = Path(given).read_bytes()
    else:
        frozen = pickle.dumps(model.get_vec_normalize_env() if given is None else given)
    normalizer = pickle.loads(frozen)
    if normalizer is not None and normalizer.observation_space != model.observation_space:
        raise SolverError("vec_normalize is of other observations than the model's")
    statistics = _by_key(getattr(normalizer, "obs_rms", {})).values()
    if _was_normalized(model) and not any(each.count >= 1 for each in statistics):
        raise SolverError(
            "the model was trained under VecNormalize, whose statistics its own file lacks: save "
            'them with env.save("vecnormalize.pkl"), and call from_sb3(model, "vecnormalize.pkl")'
        )
    return frozen


def _was_normalized(model: Any) -> bool:
    """Read it off the two observations that a model keeps: one raw, and one as it saw it."""
    if model._last_original_obs is None:
        return False
    if model._last_obs is None:  # Loading with an environment drops it.
        normalizer = model.get_vec_normalize_env()
        return normalizer is None or normalizer.norm_obs
    raw, seen = _by_key(model._last_original_obs), _by_key(model._last_obs)
    return any(
        ((seen[key] < space.low) | (seen[key] > space.high)).any()
        or np.abs(raw[key]).max() > 2 * _CLIPPED_AT >= 2 * np.abs(seen[key]).max()
        for key, space in _by_key(model.observation_space).items()
        if isinstance(space, spaces.Box)
    )


def _by_key(values: Any) -> Any:
    return values if isinstance(values, Mapping) else {"": values}


def _flat(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(len(rows), -1)
