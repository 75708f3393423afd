"""RadioSeek as a Gymnasium environment: one controller for the whole team."""

from typing import Any

import numpy as np

from srcloc_envs.seek import observations
from srcloc_envs.seek.batch import SeekBatch
from srcloc_envs.seek.core import SeekCore
from srcloc_envs.seek.observations import Observation
from srcloc_envs.seek.options import SeekOptions
from srcloc_envs.seek.viewer import METADATA, Viewer, check_render_mode, draw_team
from srcloc_envs.task import ScoredEnv, Task, episode_of


class RadioSeekEnv(ScoredEnv[np.ndarray]):
    """A team walks through a city to a hidden transmitter, reading its signal on the way.

    ## Observation

    A flat `Dict`, for `n` agents on an H x W map. Positions are (row, col) in metres.

    | key | shape | meaning |
    |---|---|---|
    | `position` | (n, 2) int64 | each agent's pixel |
    | `rss_db` | (n,) float32 | each agent's reading: the path gain, from `floor_db` to 0 |
    | `action_mask` | (n, 9) int8 | 1 for each action that is not blocked |
    | `views` | (n, 4, 11, 11) float32 | only with `observation="views"` |
    | `compact` | (n, 5, 11, 11) uint8 | only with `observation="compact"` |
    | `buildings` | (H, W) uint8 | only with `observation="raw"`: 1 on a building |
    | `linked` | (n,) int8 | only with `link_range_m` or `n_failures`: 1 for each agent heard now |
    | `found` | (n,) int64 | only with several transmitters: how many each agent has found |

    The four views show the whole team's history:

    0. Samples, cropped round the agent at 1 m a cell. 0 is no sample, and -147 to -47.84 dB is
       scaled into (0, 1]. Where a dataset or law can be stronger, so can a sample: up to 1.48.
    1. Buildings (-1) and visited pixels (1), cropped likewise. Beyond the map is building.
    2. Samples, downsized from the whole map. A cell keeps its strongest reading.
    3. Buildings downsized: minus a cell's built share, 0.5 once visited, 1 where the agent is.

    `compact` is centred on the agent's cell. Channels 0 to 2 hold the strongest sample in cells of
    5, 13 and 39 m: 0 for none, and 255 for the team's strongest. Channels 3 and 4 hold the built
    area of the 5 m and 13 m cells, with 255 beyond the map.

    ## Action

    `MultiDiscrete([9] * n)`: 0 stays, and 1 to 8 go clockwise from north (row - 1). A move covers
    `stride_m` pixels, in both row and col if diagonal, and needs them all free and on the map. A
    blocked move leaves the agent in place but counts as a move. Agents do not collide.

    ## Reward

    Shared. `progress` is -1 a step, plus the fall in the team's fewest moves to the goal, so that
    returns order episodes as the leaderboard does. The paper's two charge for the m agents that
    chose to move. `dense`: -m + 1 if those fewest moves fell, else -m - 1. `sparse`: -m, and 100
    more on success. Only the agents' own moves count, towards the nearest transmitter still to be
    found. To a moving one, the moves are the straight line in strides.

    ## Episode end

    Terminated once an agent has been within `success_radius_m` of each transmitter, and truncated
    after `step_limit` steps. Every agent starts inside the first transmitter's zone, on a pixel
    from which it can reach any one's start in time.

    ## Info

    `success` (0.0 or 1.0), `steps`, `moves`, and `moves_to_goal` of the best-placed agent. The last
    is privileged: solvers in a benchmark get no info.

    ## Arguments

    | name | default (`field` preset) | meaning |
    |---|---|---|
    | `dataset` | `"sim"` | a name, a path, or any `MapDataset` |
    | `split` | `"train"` | `train`, `val`, `test` or `all` |
    | `preset` | `"paper"` | `paper` or `field`; other arguments override it |
    | `n_agents` | 4 | 1 to 16 |
    | `zone` | `"100+"` | start distance in metres: any range, such as `"50-100"` |
    | `observation` | `"views"` | `compact` or `raw` |
    | `reward` | `"progress"` | `dense`, `sparse`, or a function of a `rewards.Transition` |
    | `step_limit`, `stride_m`, `success_radius_m` | 100, 5, 5 | the rules above |
    | `shadowing_db` | 0 (6) | sigma of shadowing, fixed in space for an episode |
    | `shadowing_distance_m` | 20 | distance at which its correlation is 1/e |
    | `fading_db` | 0 (4) | sigma of fresh Gaussian noise on each reading |
    | `power_spread_db` | 0 (10) | the transmit power is off by up to this much, either way |
    | `floor_db` | -147 (-127) | weaker readings read as this |
    | `missing_buildings` | 0 (0.1) | share of buildings that block moves but are not shown |
    | `sight_m` | `None` | the map starts blank, and gains the true buildings this near an agent |
    | `link_range_m` | `None` | agents share only within this range, directly or through others |
    | `n_failures`, `fail_by_step` | 0, 40 | so many agents stop for good, each by this step |
    | `n_sources` | 1 | up to 5, whose powers add; each falls silent when found |
    | `source_speed_m` | 0 | transmitters walk this far a step, turning a little, and at walls |
    | `duty_cycle`, `burst_steps` | 1, 2 | each one's share of steps on air, and mean burst |
    | `random_law` | `False` | each transmitter has its own exponent, wall loss and antenna |
    | `pool_gb` | 3 | the most memory for the pool; scenes that do not fit are prepared again |
    | `n_scenes` | 500 | size of the resident pool; `None` draws from the whole split |
    | `episodes_per_scene` | 1 | a team starts so many episodes in a scene before it draws another |
    | `placement` | `"central"` (`"anywhere"`) | where simulated transmitters lie |
    | `size_m` | 256 | side of simulated maps |
    | `law`, `frequency_ghz` | fitted, 5.9 | the propagation law of simulated maps |
    | `gain_model` | DPM | which of RadioMapSeer's models to read |
    | `render_mode`, `viewer` | `None`, `draw_team` | `rgb_array`, and the function that draws it |

    ## Version history

    - v0: since srcloc 0.2 the default reward is `progress`. Pass `reward="dense"` for the former.
    """

    metadata = METADATA

    def __init__(
        self, render_mode: str | None = None, viewer: Viewer = draw_team, **options: Any
    ) -> None:
        check_render_mode(render_mode)
        self.render_mode, self._viewer = render_mode, viewer
        self.options = SeekOptions.build(**options)
        self.core = SeekCore(self.options)
        self.dataset = self.core.dataset
        self.observation_space: Any = observations.team_space(self.core)
        self.action_space = observations.team_action_space(self.core)
        self.state_space = observations.state_space(self.core)
        self.n_controllers = self.options.n_agents if self.core.links else 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.begin(seed, options)
        return self._observe()

    def begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """Reset without observing."""
        episode = episode_of(options)
        super().reset(seed=seed)
        if self.core.rngs[0] is not self.np_random:
            self.core.seed(0, self.np_random)
        self.core.reset(episode=episode)
        self.site = self.core.scenes[0].layout

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.core.step([action])
        observation, info = self._observe()
        return observation, reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        return self._viewer(self.core, 0) if self.render_mode else None

    def action_masks(self) -> np.ndarray:
        """Give the agents' masks end to end, as `MaskablePPO` reads them."""
        return self.core.action_mask.ravel().astype(bool)

    def state(self) -> np.ndarray:
        """Give positions, readings, moves to the goal, the source and the time, all in [0, 1]."""
        return observations.states(self.core)[0]

    def resample_pool(self, seed: int) -> None:
        """Replace the resident scenes with another draw. The episode ends, so reset next."""
        self.core.resample_pool(seed)

    def task(self, seed: int = 0) -> Task:
        spaces = observations.team_space(self.core), observations.team_action_space(self.core)
        spaces[1].seed(seed)
        return Task(*spaces, seed, self.options.rules)

    def local_observations(self) -> dict[int, Observation]:
        core = self.core
        if core.links is None:
            return {0: self._observe()[0]}
        heard = observations.observe_as_heard(core, core.links, np.zeros(1, np.int64))
        working = np.flatnonzero(core.working[0]).tolist()
        return {agent: observations.row_of(heard, agent) for agent in working}

    def tallies(self, forfeit: bool = False) -> dict[str, float]:
        core = self.core
        if forfeit:
            # As if all had walked until time ran out, so that failing never scores better.
            unspent = (core.step_limit - core.steps.item()) * self.options.n_agents
            return {"success": 0.0, "steps": core.step_limit, "moves": core.moves.item() + unspent}
        return observations.tallies(core, 0)

    def batch(self, size: int) -> SeekBatch | None:
        return None if self.core.links else SeekBatch(self.options, size)

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        team = observations.row_of(observations.observe(self.core), 0)
        return team, observations.info_of(observations.infos(self.core), 0)
