"""The seek recipes as users run them: through `srcloc train`, and then as solvers."""

import shutil
from dataclasses import dataclass, field

import pytest
from typer.testing import CliRunner

import srcloc_bench
from srcloc.cli import app
from srcloc_agents.seek.learned.catalog import TRAINED_SOLVERS
from srcloc_agents.seek.learned.playing import shipped
from srcloc_bench.speed.training import measure
from srcloc_envs.errors import OptionError
from srcloc_localizers.learning.folders import WEIGHTS_NAME, WeightsError, read_card
from srcloc_localizers.learning.weights import load_weights
from srcloc_localizers.seek.skipnet import load_skipnet
from srcloc_localizers.seek.teams import TeamSettings, train_on_pools

FEW_SCENES = ["n_scenes=2", "validation_episodes=2"]
FEW_TEAMS = [*FEW_SCENES, "n_envs=8", "rollout_steps=2"]


def train(recipe, out, *arguments, changes=FEW_TEAMS, steps=16):
    sets = [part for change in changes for part in ("--set", change)]
    command = ["train", recipe, "--steps", steps, "--out", out, *sets, *arguments]
    CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    return out


def part_of(weights, prefix):
    tensors = load_weights(weights).tensors.items()
    return [tensor.tolist() for name, tensor in sorted(tensors) if name.startswith(prefix)]


# belief-policy has settings of its own, and this test beside them.
@pytest.mark.parametrize("recipe", [name for name in TRAINED_SOLVERS if name != "belief-policy"])
def test_an_output_folder_is_resumed_and_scored(recipe, tmp_path):
    train(recipe, tmp_path / "run", "--seed", 3)
    train(recipe, tmp_path / "run", "--resume", changes=[], steps=32)
    card = read_card(tmp_path / "run")
    assert (card.solver, card.seed, card.settings["n_envs"]) == (recipe, 3, 8)
    only = {"zone": "50-100"}
    (record,) = srcloc_bench.evaluate(tmp_path / "run", "seek-paper", episodes=1, only=only)
    assert record["metrics"]["moves"]["value"] > 0


@pytest.mark.parametrize(("recipe", "part"), [("rolocme", "q_network"), ("mdrl-dc", "actor")])
def test_the_seed_decides_the_weights(recipe, part, tmp_path):
    first, again, other = (
        part_of(train(recipe, tmp_path / name, "--seed", seed), part)
        for name, seed in [("first", 0), ("again", 0), ("other", 1)]
    )
    assert first == again != other


def test_rolocme_keeps_the_skipnet_it_is_given_frozen(tmp_path):
    skipnet = train("skipnet", tmp_path / "skipnet", changes=[*FEW_SCENES, "batch=4"])
    team = train("rolocme", tmp_path / "team", changes=[*FEW_TEAMS, f"skipnet_weights={skipnet}"])
    assert part_of(team, "skipnet") == part_of(skipnet, "")
    assert load_skipnet(skipnet).head.bias.tolist() != load_skipnet().head.bias.tolist()


def test_mdrl_keeps_its_encoder_frozen_and_needs_an_expert_with_the_same(tmp_path):
    encoder = train("layout-autoencoder", tmp_path / "encoder", changes=["n_layouts=2"])
    changes = [*FEW_TEAMS, f"encoder_weights={encoder}"]
    expert = train("mdrl-expert", tmp_path / "expert", changes=changes)
    student = train("mdrl-dc", tmp_path / "dc", changes=[*changes, f"expert_weights={expert}"])
    assert part_of(student, "encoder") == part_of(encoder, "encoder")
    with pytest.raises(WeightsError, match="another layout encoder"):
        train("mdrl-dc", tmp_path / "mismatched", changes=changes)


@pytest.mark.parametrize(
    ("recipe", "change", "error", "message"),
    [
        ("rolocm", "gamma=0.9", OptionError, "unknown recipe"),
        ("rolocme", "gamma", OptionError, "NAME=VALUE"),
        ("rolocme", "gamma=2", OptionError, "gamma is 2.*less than or equal to 1"),
        ("rolocme", "n_agents=17", OptionError, "n_agents is 17"),
        ("rolocme", "skipnet_weights=absent", WeightsError, "is missing"),
        ("rolocme", "skipnet_size=paper", WeightsError, "does not fit"),
        ("mdrl-dc", "views=paper", WeightsError, "centred views"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(tmp_path, recipe, change, error, message):
    with pytest.raises(error, match=message):
        train(recipe, tmp_path / "out", changes=[change])
    assert not (tmp_path / "out").exists()


def test_a_folder_with_cut_weights_is_refused(tmp_path):
    shutil.copy(shipped("rolocme"), tmp_path / WEIGHTS_NAME)
    with (tmp_path / WEIGHTS_NAME).open("r+b") as file:
        file.truncate(500_000)
    with pytest.raises(WeightsError, match="cut short"):
        srcloc_bench.evaluate(tmp_path, "seek-paper", episodes=1)


def test_pools_change_on_time_and_the_near_zone_comes_first():
    @dataclass
    class Counter:
        step: int = 0
        steps: int = 10
        entered: list = field(default_factory=list)
        finished = property(lambda self: self.step >= self.steps)
        progress = 0

        def enter(self, options):
            self.entered.append((self.step, options["zone"], options.get("success_radius_m")))

        def iterate(self, progress):
            return 1, {}

        def advance(self, steps):
            self.step += steps

    counter = Counter()
    train_on_pools(counter, TeamSettings(near_share=0.5, first_radius_m=30, pool_steps=3), counter)
    near, far = [(0, "50-100", 30), (3, "50-100", 15)], [(5, "100+", None), (8, "100+", None)]
    assert counter.entered == near + far


def test_speed_is_measured_for_each_loop():
    figures = measure(0.001, n_envs=8, rollout_steps=2)
    assert [name.split()[0] for name in figures] == ["rolocme", "mdrl-sr-dense", "skipnet"]
    assert min(figures.values()) > 0
