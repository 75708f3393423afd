import pkgutil
import shutil
from itertools import islice

import numpy as np
import pytest
import torch

from srcloc_envs.errors import OptionError, SrclocError
from srcloc_envs.msl.conditions import FIELD_STRESSES
from srcloc_localizers.learning.folders import solver_of
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.msl.learned.catalog import RECIPES, TRAINED_SOLVERS
from srcloc_localizers.msl.learned.first_stage import FirstStageSettings
from srcloc_localizers.msl.learned.solvers import LrmMsl
from srcloc_localizers.msl.learned.training import scenes, second_stage
from srcloc_localizers.msl.learned.training.crops import CropPool
from srcloc_localizers.msl.learned.training.first_stage import crop_side_px, map_loss
from srcloc_localizers.msl.learned.training.scenes import training_scenes, validation_scenes


@pytest.fixture(autouse=True)
def few_first_scenes(monkeypatch):
    monkeypatch.setattr(second_stage, "FIRST_SCENES", 2)


def train(recipe, out, steps=2, start=None, resume=False, **changes):
    changes = {"batch": 2, "validation_scenes": 1, **changes}
    run = TrainingRun(
        recipe, out, steps=steps, device="cpu", changes=changes, start=start, resume=resume
    )
    run.execute(pkgutil.resolve_name(RECIPES[recipe].target))
    return run


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        *((recipe, {}) for recipe in RECIPES),
        ("m2snet", {"size": "paper"}),
        ("sourcenet", {"size": "paper", "window_px": 64}),
    ],
)
def test_a_recipes_folder_is_a_solver(recipe, changes, tmp_path, task):
    train(recipe, tmp_path, steps=1, **changes)
    solver = pkgutil.resolve_name(TRAINED_SOLVERS[solver_of(tmp_path)].target)(task, tmp_path)
    observation = next(validation_scenes("sim", 1)).observation()
    assert task.action_space.contains(solver.act(observation))


def test_a_second_stages_folder_keeps_its_first_stage(tmp_path, task):
    first, second = tmp_path / "first", tmp_path / "second"
    train("m2snet", first, start="shipped", learning_rate=1e-6, radius_m=2.1)
    assert LrmMsl(task, first).settings["second_stage"] == "centre-of-mass"
    train("sourcenet", second, first_stage=str(first))
    shutil.rmtree(first)
    assert train("sourcenet", second, steps=3, resume=True).step == 3
    settings = LrmMsl(task, second).settings
    assert (settings["radius_m"], settings["second_stage"]) == (2.1, "sourcenet")


def test_a_first_stage_that_finds_nothing_is_named(tmp_path):
    train("m2snet", tmp_path / "first", steps=1)
    with pytest.raises(SrclocError, match="train that first stage for longer"):
        train("sourcenet", tmp_path / "second", first_stage=str(tmp_path / "first"))
    assert not (tmp_path / "second").exists()


def test_a_rival_begins_where_m2snet_ended(tmp_path, task):
    train("tldl", tmp_path, learning_rate=1e-6)
    solver = pkgutil.resolve_name(TRAINED_SOLVERS["tldl"].target)(task, tmp_path)
    scene = next(validation_scenes("sim", 1))
    assert len(solver.locate(**scene.observation())) == len(scene.sources_m)


@pytest.mark.parametrize("recipe", ["m2snet", "lrm-field"])
def test_recipes_train_on_real_maps(recipe, tmp_path, real_data):
    dataset = str(real_data("winprop-calibration"))
    assert train(recipe, tmp_path, dataset=dataset).step == 2


def test_field_scenes_take_the_stresses_in_turn():
    drawn = islice(scenes.field_scenes(np.random.default_rng(0), "sim"), len(FIELD_STRESSES))
    for these in (drawn, validation_scenes("sim", len(FIELD_STRESSES), "field")):
        named = dict(zip(FIELD_STRESSES, these, strict=True))
        assert [k for k, scene in named.items() if scene.unmapped.any()] == [
            "wrong-map",
            "everything",
        ]
        assert named["uncalibrated"].rss_dbm[named["uncalibrated"].sampled].min() > -105


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("m2snet", {"radius_m": 0}, "radius_m"),
        ("m2snet", {"crop_px": 40}, "crop_px"),
        ("m2snet", {"late_crop_px": 256}, "do not fit maps of"),
        ("m2snet", {"target": "whole", "loss": "squared"}, "target"),
        ("imnet", {"loss": "cross-entropy"}, "a whole map is in dB"),
        ("sourcenet", {"network": "vgg"}, "network"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(recipe, changes, message, tmp_path):
    with pytest.raises(OptionError, match=message):
        train(recipe, tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_crops_keep_inputs_and_targets_in_register():
    rng = np.random.default_rng(0)
    settings = FirstStageSettings(inputs="raw", target="whole", loss="squared")
    pool = CropPool(rng, training_scenes(rng, "sim", roughen=False), settings)
    pool.add_scene()
    for _ in range(12):
        inputs, targets = pool.batch(8, 32)
        readings, field = inputs[:, 1], targets[:, 0]
        heard = readings > 0.25
        assert torch.allclose(-113 + 99.16 * readings[heard], -30 + 6 * field[heard], atol=0.1)
        assert heard.any()


def test_crops_grow_to_their_late_size():
    sides = [crop_side_px(FirstStageSettings(), progress) for progress in (0, 0.45, 0.6, 0.9, 1)]
    assert sides == [32, 32, 48, 64, 64]


def test_pixels_at_a_source_weigh_more():
    settings = FirstStageSettings(target="whole", loss="squared", source_weight=3)
    loss = map_loss(torch.tensor([0.0, 0.0]), torch.tensor([2.0, -1.0]), settings)
    assert loss.item() == pytest.approx((3 * 4 + 1) / 4)


def test_a_remainders_readings_are_those_of_the_sources_left(monkeypatch):
    monkeypatch.setattr(scenes, "REMAINDER_SHARE", 1.0)
    drawn = training_scenes(np.random.default_rng(0), "sim", roughen=False, remainders=True)
    excesses_db = []
    for scene in islice(drawn, 12):
        assert 1 <= len(scene.sources_m) <= 3
        strong = scene.sampled & (scene.field_dbm > -45)
        excesses_db += list((scene.rss_dbm - scene.field_dbm)[strong])
    assert len(excesses_db) > 50
    assert np.median(np.abs(excesses_db)) < 0.3
