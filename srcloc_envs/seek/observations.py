"""Spaces, observations and info, as every interface reads them off the core."""

from typing import Any

import numpy as np
from gymnasium import spaces

from srcloc_envs.seek import compact
from srcloc_envs.seek.core import SeekCore
from srcloc_envs.seek.layouts import VIEW
from srcloc_envs.seek.links import Links
from srcloc_envs.seek.moves import N_ACTIONS
from srcloc_envs.seek.receiver import CEILING_DB

Observation = dict[str, np.ndarray]
TEAM_NEWS = ("linked", "found")
"""Keys that only some options add. Every agent gets them whole."""


def team_space(core: SeekCore) -> spaces.Dict:
    return _space(core, own=(core.options.n_agents,), team=(core.options.n_agents,))


def team_action_space(core: SeekCore) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([N_ACTIONS] * core.options.n_agents)


def agent_space(core: SeekCore) -> spaces.Dict:
    if core.options.observation != "raw":
        return _space(core, own=(), team=())
    n_agents = core.options.n_agents
    return _space(core, own=(), team=(n_agents,), index=spaces.Discrete(n_agents))


def state_space(core: SeekCore) -> spaces.Box:
    return spaces.Box(0, 1, states(core).shape[1:], np.float32)


def observe(core: SeekCore, envs: np.ndarray | None = None) -> Observation:
    """Give the observations of all teams, or of those indexed, in new arrays."""
    links, layout = core.links, core.options.observation
    if links is None or layout == "raw":
        return _map(core, core, envs) | _reports(core, core, envs)
    rows = links.listeners(np.arange(core.n_envs) if envs is None else envs)
    own = getattr(links.memory, layout)(rows, rows)
    return {layout: own.reshape(-1, core.options.n_agents, *own.shape[2:])} | _reports(
        core, core, envs
    )


def observe_as_heard(core: SeekCore, links: Links, envs: np.ndarray) -> Observation:
    """Give, in a row for each agent, its team's observation as far as it has heard it."""
    rows = links.listeners(envs)
    return _map(core, links, rows) | _reports(core, links, rows)


def observe_by_agent(core: SeekCore, envs: np.ndarray | None = None) -> Observation:
    """Give observations of `agent_space`, with a row for each agent."""
    links = core.links
    if links is None:
        return per_agent_rows(observe(core, envs))
    rows = links.listeners(np.arange(core.n_envs) if envs is None else envs)
    heard, agents = _reports(core, links, rows), rows % core.options.n_agents
    own = np.arange(len(rows)), agents
    heard["action_mask"] = heard["action_mask"][own]
    if core.options.observation == "raw":
        return heard | _map(core, links, rows) | {"index": agents}
    return heard | {
        core.options.observation: getattr(links.memory, core.options.observation)(rows, agents)[
            :, 0
        ],
        "position": heard["position"][own],
        "rss_db": heard["rss_db"][own][:, None],
    }


def per_agent_rows(teams: Observation) -> Observation:
    """Turn observations with a row per team into ones of `agent_space`, with a row per agent."""
    n_teams, n_agents = teams["rss_db"].shape
    shared = ("buildings", "position", "rss_db") * ("buildings" in teams) + TEAM_NEWS
    rows = {
        # A lone reading keeps an axis of length 1: several libraries fail on a Box of shape ().
        key: each.repeat(n_agents, 0) if key in shared else each.reshape(-1, *each.shape[2:] or [1])
        for key, each in teams.items()
    }
    return (
        rows
        if "buildings" not in teams
        else rows | {"index": np.tile(np.arange(n_agents), n_teams)}
    )


def split_team(team: Observation) -> list[Observation]:
    """Give each agent of one team its own observation."""
    rows = per_agent_rows({key: values[None] for key, values in team.items()})
    return [row_of(rows, agent) for agent in range(len(team["rss_db"]))]


def row_of(batch: Observation, index: int) -> Observation:
    return {key: values[index] for key, values in batch.items()}


def infos(core: SeekCore) -> dict[str, np.ndarray]:
    """Give the live arrays: copy what you keep."""
    success = core.success.astype(np.float64)
    return {
        "success": success,
        "steps": core.steps,
        "moves": core.moves,
        "moves_to_goal": core.nearest,
    }


def tallies(core: SeekCore, env: int) -> dict[str, float]:
    return {key: float(getattr(core, key)[env]) for key in ("success", "steps", "moves")}


def info_of(batch: dict[str, np.ndarray], env: int) -> dict[str, Any]:
    return {key: values.item(env) for key, values in batch.items()}


def states(core: SeekCore) -> np.ndarray:
    """Give what a centralised critic may know, scaled to [0, 1]."""
    shape, floor_db = np.array(core.dataset.shape), core.options.floor_db
    parts = [
        (core.position + 0.5) / shape,
        (core.rss_db - floor_db) / (CEILING_DB - floor_db),
        core.moves_to_goal / core.options.step_limit,
        (core.sources.position + 0.5) / shape,
        core.steps / core.step_limit,
    ]
    if not core.options.is_plain_source:
        parts += [core.sources.live, core.sources.sending]
    if core.options.n_failures:
        parts.append(core.working)
    flat = np.hstack([part.reshape(core.n_envs, -1) for part in parts])
    return flat.clip(0, 1).astype(np.float32)


def _news_spaces(core: SeekCore) -> dict[str, spaces.Space]:
    options = core.options
    news: dict[str, spaces.Space] = {}
    if "linked" in options.news:
        news["linked"] = spaces.Box(0, 1, (options.n_agents,), np.int8)
    if "found" in options.news:
        news["found"] = spaces.Box(0, options.n_sources, (options.n_agents,), np.int64)
    return news


def _reports(core: SeekCore, heard: SeekCore | Links, rows: np.ndarray | None) -> Observation:
    keys = core.report_keys
    if rows is None:
        return {key: getattr(heard, key).copy() for key in keys}
    return {key: getattr(heard, key)[rows] for key in keys}


def _map(core: SeekCore, heard: SeekCore | Links, rows: np.ndarray | None) -> Observation:
    memory, layout = heard.memory, core.options.observation
    if layout != "raw":
        return {layout: getattr(memory, layout)(rows)}
    slots = memory.layout if rows is None else memory.layout[rows]
    return {"buildings": memory.layouts.buildings(slots)}


def _space(
    core: SeekCore, own: tuple[int, ...], team: tuple[int, ...], **extra: spaces.Space
) -> spaces.Dict:
    shape = core.dataset.shape
    if core.options.observation == "views":
        extra["views"] = spaces.Box(-1, core.memory.ceiling, (*own, 4, VIEW, VIEW), np.float32)
    elif core.options.observation == "compact":
        extra["compact"] = spaces.Box(0, 255, (*own, *compact.SHAPE), np.uint8)
    else:
        extra["buildings"] = spaces.Box(0, 1, shape, np.uint8)
    last_pixel = np.broadcast_to(np.array(shape) - 1, (*team, 2))
    return spaces.Dict(
        {
            "position": spaces.Box(0, last_pixel, dtype=np.int64),
            "rss_db": spaces.Box(core.options.floor_db, CEILING_DB, team or (1,), np.float32),
            "action_mask": spaces.Box(0, 1, (*own, N_ACTIONS), np.int8),
            **_news_spaces(core),
            **extra,
        }
    )
