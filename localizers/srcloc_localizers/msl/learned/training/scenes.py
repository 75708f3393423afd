"""Scenes to learn from and to validate on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.spatial.distance import cdist

from srcloc_envs.maps.base import MAX_GAIN_DB, NO_SIGNAL_DB, MapDataset, RadioMap
from srcloc_envs.maps.simulated import SimulatedMaps
from srcloc_envs.msl.conditions import FIELD_STRESSES, INTERVALS_S
from srcloc_envs.msl.options import MIN_GAP_M, NO_SIGNAL_DBM, POWER_DBM, MSLOptions
from srcloc_envs.msl.scenes import Scene, SceneBuilder, compose_scene
from srcloc_localizers.msl.learned.cancellation import cancel_sources
from srcloc_localizers.msl.line_of_sight import gain_in_sight_db, room_to_walls_m

MAPS_PER_VISIT, SCENES_PER_VISIT, NEIGHBOURS_PER_VISIT = 12, 12, 2
SOURCE_COUNTS = (1, 2, 3, 4, 5, 5, 6, 7, 7, 7, 8, 10)
# Sparse scenes are both the harder and the cheaper.
TRAINING_INTERVALS_S = (*INTERVALS_S, 3, 4, 6, 8, 10, 10)
GREY_LEVEL_DB = (MAX_GAIN_DB - NO_SIGNAL_DB) / 255
CROWDED_SHARE, CROWD_M, OPEN_GROUND_M = 0.5, 50.0, 20.0
"""In that share of visits, transmitters stand about so far from one of them, and off the walls."""
REMAINDER_SHARE = 0.3


def validation_scenes(dataset: str, count: int, scenes: str = "paper") -> Iterator[Scene]:
    """Give the same scenes of the validation split every time, as `msl-SCENES` mixes them."""
    builders = _stressed(dataset, "val") if scenes == "field" else [SceneBuilder(dataset, "val")]
    for episode, builder in zip(range(count), cycle(builders)):
        yield builder.build(np.random.default_rng([0, episode]), episode)


def field_scenes(rng: np.random.Generator, dataset: str) -> Iterator[Scene]:
    """Give scenes without end, under each stress of `msl-field` in turn."""
    return (builder.build(rng) for builder in cycle(_stressed(dataset, "train")))


def _stressed(dataset: str, split: str) -> list[SceneBuilder]:
    """Give a builder for each stress that the dataset can supply: stored maps have one law."""
    maps = SceneBuilder(dataset, split).maps
    stresses = (MSLOptions.build(**options) for options in FIELD_STRESSES.values())
    return [
        SceneBuilder(maps, split, options)
        for options in stresses
        if isinstance(maps, SimulatedMaps) or not options.random_law
    ]


def training_scenes(
    rng: np.random.Generator, dataset: str, roughen: bool, remainders: bool = False
) -> Iterator[Scene]:
    """Give scenes without end. Each visit to a layout sums a few maps in many ways.

    With `remainders`, some scenes are what a second look meets.
    """
    builder = SceneBuilder(dataset, "train")
    while True:
        maps = _visit(rng, builder.maps, builder.layout(rng))
        for _ in range(SCENES_PER_VISIT):
            chosen = [maps[at] for at in rng.permutation(len(maps))[: rng.choice(SOURCE_COUNTS)]]
            if roughen:
                chosen, scene = _rough_scene(rng, chosen)
            else:
                scene = compose_scene(rng, chosen, MSLOptions.build())
            if remainders and len(chosen) > 1 and rng.random() < REMAINDER_SHARE:
                scene = _after_first_look(rng, scene, chosen)
            yield scene


def _visit(rng: np.random.Generator, dataset: MapDataset, layout: int) -> list[RadioMap]:
    """Load maps of well-spaced transmitters, a few with their nearest neighbour: the hard case."""
    transmitters = rng.permutation(dataset.transmitters(layout))
    sources_m = np.array([dataset.source(layout, int(each)) for each in transmitters])
    if rng.random() < CROWDED_SHARE:
        order = _crowd_first(rng, dataset.buildings(layout), sources_m)
        transmitters, sources_m = transmitters[order], sources_m[order]
    gaps_m = cdist(sources_m, sources_m)
    neighbours = np.where(gaps_m < MIN_GAP_M, np.inf, gaps_m).argmin(axis=1)
    taken: list[int] = []
    for at in [*neighbours[:NEIGHBOURS_PER_VISIT], *range(len(transmitters))]:
        if len(taken) < MAPS_PER_VISIT and (gaps_m[at, taken] >= MIN_GAP_M).all():
            taken.append(at)
    return [dataset.radio_map(layout, int(transmitters[at])) for at in taken]


def _crowd_first(
    rng: np.random.Generator, buildings: np.ndarray, sources_m: np.ndarray
) -> np.ndarray:
    """Order sources at random, favouring those that drown each other far from any sample."""
    room_m = room_to_walls_m(buildings)[tuple(np.rint(sources_m).astype(int).T + 1)]
    openness = np.log(2 + room_m.clip(max=OPEN_GROUND_M))
    centre_m = sources_m[np.argmax(openness + rng.gumbel(size=len(openness)))]
    nearness = -np.square((sources_m - centre_m) / CROWD_M).sum(axis=1) / 2
    return np.argsort(-(openness + nearness + rng.gumbel(size=len(openness))))


def _after_first_look(rng: np.random.Generator, scene: Scene, maps: list[RadioMap]) -> Scene:
    """Take out most sources, the well-sampled first, misplaced about as a network would."""
    gaps_m = cdist(scene.sources_m, np.argwhere(scene.sampled)).min(axis=1, initial=OPEN_GROUND_M)
    hardest_first = np.argsort(-np.log(1 + gaps_m) - rng.gumbel(size=len(maps)))
    left, found = np.split(hardest_first, [min(rng.choice([1, 1, 2, 2, 3]), len(maps) - 1)])
    errors_m = rng.normal(size=(len(found), 2)) * (0.1 + gaps_m[found, None] / 30)
    sampled, rss_dbm = cancel_sources(
        **scene.observation(), sources_m=scene.sources_m[found] + errors_m
    )
    options = MSLOptions.build(powers_dbm=tuple(scene.powers_dbm[left]), sampling="uniform")
    rest = compose_scene(rng, [maps[at] for at in left], options)
    return replace(rest, sampled=sampled, rss_dbm=rss_dbm)


def _rough_scene(rng: np.random.Generator, maps: list[RadioMap]) -> tuple[list[RadioMap], Scene]:
    """Compose a scene, at times with the flaws of real data, so that no network needs exactness."""
    flawed, shifted, noisy, uneven, scattered = rng.random(5) < (0.4, 0.2, 0.12, 0.12, 0.04)
    if flawed:
        maps = [_another_model(rng, radio_map) for radio_map in maps]
    if shifted:
        top, left = rng.integers(3, size=2)
        height, width = maps[0].buildings.shape
        walls = np.pad(maps[0].buildings, 1, "edge")[top : top + height, left : left + width]
        maps = [replace(radio_map, buildings=walls) for radio_map in maps]
    weakening_db = rng.uniform(-4, 13, len(maps)).clip(0, 12) * uneven
    options = MSLOptions.build(
        interval_s=TRAINING_INTERVALS_S,
        powers_dbm=tuple(POWER_DBM - weakening_db),
        noise_db=rng.uniform(0, 3.2) * noisy,
        sampling="uniform" if scattered else "route",
    )
    scene = compose_scene(rng, maps, options)
    if flawed:
        readings_dbm = scene.rss_dbm[scene.sampled]
        faded = rng.random(len(readings_dbm)) < 0.005
        readings_dbm -= faded * rng.uniform(0, 60, len(readings_dbm))
        scene.rss_dbm[scene.sampled] = readings_dbm.clip(min=NO_SIGNAL_DBM)
    return maps, scene


def _another_model(rng: np.random.Generator, radio_map: RadioMap) -> RadioMap:
    """Make the shadows deeper or lighter, move the level a little, and round to grey levels."""
    height, width = radio_map.gain_db.shape
    rows = np.arange(height, dtype=np.float32)[:, None] - radio_map.source[0]
    cols = np.arange(width, dtype=np.float32) - radio_map.source[1]
    shadow_db = (gain_in_sight_db(np.sqrt(rows**2 + cols**2)) - radio_map.gain_db).clip(0, 20)
    gain_db = radio_map.gain_db + shadow_db * rng.uniform(-0.25, 0.35) + rng.normal(0, 0.15)
    gain_db = NO_SIGNAL_DB + np.rint((gain_db - NO_SIGNAL_DB) / GREY_LEVEL_DB) * GREY_LEVEL_DB
    heard = radio_map.gain_db > NO_SIGNAL_DB
    return replace(radio_map, gain_db=np.where(heard, gain_db, NO_SIGNAL_DB))
