"""The scripts behind published figures and tuned constants, each run at a small size."""

import re
import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from srcloc import evaluate
from srcloc_localizers.msl.learned.first_stage import SHIPPED

ROOT = Path(__file__).parents[1]
STUDIES = ROOT / "benchmarks/studies"


def main_of(name, **sizes):
    main = runpy.run_path(str(STUDIES / f"{name}.py"))["main"]
    assert sizes.keys() <= main.__globals__.keys()
    main.__globals__.update(sizes)
    return main


def test_each_study_is_run_by_some_test():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert [path.stem for path in STUDIES.glob("*.py") if path.stem not in tests] == []


@pytest.mark.parametrize(
    ("name", "blanked"), [("rolocme", "BlankedRoLocMe"), ("belief-policy", "BlankedBeliefPolicy")]
)
def test_blanked_readings_slow_an_agent(name, blanked):
    solvers = [name, f"{STUDIES}/blanked_readings.py:{blanked}"]
    records = evaluate(solvers, "seek-paper", episodes=4, only={"zone": "50-100"})
    hearing, deaf = (record["metrics"]["steps"]["value"] for record in records)
    assert hearing < deaf


def test_the_planner_that_is_told_the_zone_keeps_the_transmitter_and_drops_the_starts():
    env = gymnasium.make("RadioSeek-v0", observation="raw", preset="field", split="val").unwrapped
    solver = runpy.run_path(str(STUDIES / "told_zone.py"))["ToldZone"](env.task())
    first, _ = env.reset(seed=0)
    solver._begin(first)
    mass, pixels = solver.posterior.beliefs[0].mass(), solver.posterior.candidates.pixels

    def near(point):
        return mass[np.linalg.norm(pixels - point, axis=1) < 20].sum()

    assert near(env.core.source[0]) > mass.mean() * 40
    assert max(map(near, first["position"])) < 1e-5


def test_dataset_scale(capsys, monkeypatch):
    monkeypatch.setenv("SRCLOC_CACHE", "restored afterwards")
    main_of("dataset_scale", N_TRANSMITTERS=2, RESETS=3)(4)
    assert capsys.readouterr().out.startswith("8 maps open in")


def test_global_or_local(capsys):
    stages = [SHIPPED / "imnet.safetensors", SHIPPED / "m2snet.safetensors"]
    main_of("global_or_local")(stages, train_scenes=2, test_scenes=3, steps=2)
    errors_m = dict(re.findall(r"\| (global|local, 2 m) \| (\S+)", capsys.readouterr().out))
    assert float(errors_m["global"]) < 5
    assert float(errors_m["local, 2 m"]) < 1


def test_interval_coverage(capsys, monkeypatch):
    entries = ROOT / "benchmarks/results/dfl-field/sim/rti"
    monkeypatch.setattr(sys, "argv", ["study", str(entries), "--trials", "100"])
    main_of("interval_coverage")()
    assert re.search(r"35 sites \[ ?(9\d|100)", capsys.readouterr().out)


@pytest.mark.parametrize(("name", "sizes"), [("plot_dfl", {}), ("plot_msl", {"N_SCENES": 1})])
def test_pictures(tmp_path, name, sizes):
    main_of(name, **sizes)(tmp_path / "picture.png")
    with Image.open(tmp_path / "picture.png") as picture:
        assert picture.width > picture.height > 200


def test_skipnet_error(capsys):
    main_of("skipnet_error", EPISODES=2)("sim", "val")
    (row,) = re.findall(r"\| SkipNet \|(.*)\|", capsys.readouterr().out)
    assert all(1 < float(error_db) < 30 for error_db in row.split("|"))


def test_tune_dfl(capsys):
    few = {"RTI_EPISODES": {"clean": 3}, "LINK_BAYES_EPISODES": {"harsh": 3}}
    grids = {"RTI_GRID": {"regularisation": (1, 4)}, "LINK_BAYES_GRID": {"tail": (4, 10)}}
    main_of("tune_dfl", PAPER_EPISODES=2, **few, **grids)("sim-indoor", "sim-indoor")
    assert capsys.readouterr().out.count("the first gives") == 11


def test_tune_msl(capsys):
    main_of("tune_msl", N_SCENES=2, RADII_M=(12,), COVARIANCES=((1.5, 20, 0.05),))()
    assert [0 < float(k) < 20 for k in re.findall(r"ospa_m=(\S+)", capsys.readouterr().out)] == [
        True
    ] * 4
