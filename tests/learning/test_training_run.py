import json
import shutil
from pathlib import Path

import filelock
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from srcloc_envs.errors import OptionError, SrclocError
from srcloc_envs.options import Options
from srcloc_localizers.learning.archive import read_archive, write_archive
from srcloc_localizers.learning.devices import fast_precision
from srcloc_localizers.learning.folders import (
    CHECKPOINT_NAME,
    WEIGHTS_NAME,
    WeightsError,
    solver_of,
)
from srcloc_localizers.learning.optimisers import Descent
from srcloc_localizers.learning.run import TrainingRun
from srcloc_localizers.learning.weights import load_weights


class LineSettings(Options):
    size: str = "compact"
    width: int = 2
    rate: float = 0.05
    bias: bool = True
    pair: tuple[int, ...] = (1, 2)


def fit_line(killed_at=None, scores=None, shipped=None):
    def train(run):
        settings = run.settings(LineSettings, {"compact": {}, "paper": {"width": 5}})
        network = torch.nn.Linear(settings.width, 1)
        optimiser = torch.optim.Adam(network.parameters(), settings.rate)

        def error():
            return (network(torch.eye(settings.width)) - 3).square().mean()

        run.begin(
            network,
            solver="line",
            steps=20,
            keep={"optimiser": optimiser},
            validate=lambda: {"error": scores[run.step] if scores else error()},
            minimise="error",
            validate_every=5,
            shipped=shipped,
        )
        while not run.finished:
            if run.step == killed_at:
                raise KeyboardInterrupt
            optimiser.zero_grad()
            (loss := error()).backward()
            optimiser.step()
            run.advance(1, loss=loss.item())

    return train


def run_line(out, recipe=None, **given):
    return TrainingRun("line", out, **given).execute(recipe or fit_line())


@pytest.fixture
def trained(tmp_path):
    run_line(tmp_path / "trained", seed=3)
    return tmp_path / "trained"


def test_card_says_how_the_weights_were_made(tmp_path):
    card = run_line(tmp_path, steps=7, seed=4, changes={"size": "paper", "rate": 0.01})
    assert (card.recipe, card.seed, card.steps, solver_of(tmp_path)) == ("line", 4, 7, "line")
    assert load_weights(tmp_path).settings(LineSettings) == LineSettings(
        size="paper", width=5, rate=0.01
    )


def test_seed_decides_the_weights(tmp_path, trained):
    first = load_weights(trained).tensors["weight"]
    for seed in (3, 4):
        run_line(tmp_path / str(seed), seed=seed)
        assert first.equal(load_weights(tmp_path / str(seed)).tensors["weight"]) == (seed == 3)


def test_resumed_run_ends_where_an_unbroken_one_does(tmp_path, trained):
    out = tmp_path / "killed"
    with pytest.raises(KeyboardInterrupt):
        run_line(out, fit_line(killed_at=13), seed=3)
    assert read_archive(out / CHECKPOINT_NAME, "checkpoint")["card"]["steps"] == 10
    assert run_line(out, resume=True).seed == 3
    assert load_weights(out).tensors["weight"].equal(load_weights(trained).tensors["weight"])
    curves = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [point.step for point in curves.Scalars("train/loss")] == list(range(1, 21))


def fit_kernels(optimiser, killed_at=None):
    def train(run):
        run.settings(LineSettings)
        layers = torch.nn.Conv2d(3, 4, 3), torch.nn.Tanh(), torch.nn.Conv2d(4, 2, 1)
        network = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)
        descent = Descent(network, optimiser, 0.02, 0.01)
        images = torch.arange(150.0).square().sin().reshape(2, 3, 5, 5)
        run.begin(
            network,
            solver="line",
            steps=12,
            keep=descent.optimisers,
            validate=lambda: {"left": run.steps - run.step},
            minimise="left",
            validate_every=4,
        )
        while not run.finished:
            if run.step == killed_at:
                raise KeyboardInterrupt
            descent.step((network(images) - 1).square().mean(), run.progress)
            run.advance(1)

    return train


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_channels_last_kernels_step_after_a_resume_as_in_an_unbroken_run(tmp_path, optimiser):
    run_line(tmp_path / "unbroken", fit_kernels(optimiser))
    with pytest.raises(KeyboardInterrupt):
        run_line(tmp_path / "killed", fit_kernels(optimiser, killed_at=5))
    run_line(tmp_path / "killed", fit_kernels(optimiser), resume=True)
    ends = (load_weights(tmp_path / name).tensors for name in ("unbroken", "killed"))
    torch.testing.assert_close(*ends, rtol=0, atol=0)


def test_a_run_that_version_0_1_left_unfinished_opens_and_resumes(tmp_path):
    """It ran `fit_kernels("adamw", killed_at=5)`, and `unbroken` holds its weights at step 12."""
    released = Path(__file__).with_name("released")
    out = shutil.copytree(released / "killed", tmp_path / "run")
    assert load_weights(out).card.steps == 4
    assert load_weights(out).settings(LineSettings) == LineSettings(pair=(3, 4))
    assert run_line(out, fit_kernels("adamw"), resume=True).steps == 12
    expected = load_weights(released / "unbroken").tensors
    torch.testing.assert_close(load_weights(out).tensors, expected)


@pytest.mark.parametrize("steps", [3, 10])
def test_resuming_with_a_length_already_passed_leaves_the_plan_alone(tmp_path, steps):
    with pytest.raises(KeyboardInterrupt):
        run_line(tmp_path, fit_line(killed_at=13))
    with pytest.raises(OptionError, match="at step 10 of 20"):
        run_line(tmp_path, resume=True, steps=steps)
    assert run_line(tmp_path, resume=True).steps == 20
    assert run_line(tmp_path, resume=True, steps=20).steps == 20


def test_no_private_function_of_torch_is_needed(monkeypatch):
    for name in [name for name in vars(torch.cpu) if name.startswith("_is_")]:
        monkeypatch.delattr(torch.cpu, name)
    with fast_precision(torch.device("cpu")):
        assert (torch.ones(1, 3) @ torch.ones(3, 1)).item() == 3


def test_checkpoints_also_follow_the_clock(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_line(tmp_path, fit_line(killed_at=13), checkpoint_s=0)
    assert TrainingRun("line", tmp_path, resume=True).step == 13


def test_best_weights_survive_worse_ones_and_a_longer_run(tmp_path):
    recipe = fit_line(scores={5: 4, 10: 1, 15: 2, 20: float("nan"), 25: 3})
    assert run_line(tmp_path, recipe).steps == 10
    assert run_line(tmp_path, recipe, resume=True, steps=25).validation == {"error": 1}


def test_the_best_weights_carry_the_curve_of_the_whole_run_across_a_kill(tmp_path):
    scores = {5: 4, 10: 1, 15: float("nan"), 20: 2, 25: 3}
    with pytest.raises(KeyboardInterrupt):
        run_line(tmp_path, fit_line(killed_at=13, scores=scores))
    best = load_weights(tmp_path).tensors
    card = run_line(tmp_path, fit_line(scores=scores), resume=True, steps=25)
    points = {"steps": [5, 10, 20, 25], "scores": [4, 1, 2, 3]}
    assert (card.steps, card.curve) == (10, {"metric": "error", "planned_steps": 25, **points})
    torch.testing.assert_close(load_weights(tmp_path).tensors, best, rtol=0, atol=0)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_stage_goes_on_from_earlier_weights(tmp_path, trained, by_name):
    before = load_weights(trained).card
    recipe = fit_line(shipped=trained / WEIGHTS_NAME)
    card = run_line(tmp_path / "next", recipe, steps=2, start="shipped" if by_name else trained)
    assert card.validation["error"] < before.validation["error"]
    assert card.started_from["steps"] == before.steps


def test_existing_output_is_left_alone(trained):
    before = (trained / WEIGHTS_NAME).read_bytes()
    for out in (trained, trained / WEIGHTS_NAME):
        with pytest.raises(SrclocError, match="never overwritten"):
            run_line(out)
    with filelock.FileLock(trained / ".lock"), pytest.raises(SrclocError, match="another"):
        run_line(trained, resume=True, steps=30)
    assert (trained / WEIGHTS_NAME).read_bytes() == before


@pytest.mark.parametrize("given", [{"seed": 0}, {"changes": {"rate": 0.1}}, {"start": "shipped"}])
def test_resuming_cannot_change_the_run(trained, given):
    with pytest.raises(OptionError, match="--start"):
        run_line(trained, resume=True, **given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"changes": {"wdth": 3}}, "unknown setting 'wdth'"),
        ({"changes": {"width": 2.5}}, "width is 2.5: expected a whole number"),
        ({"changes": {"bias": "no"}}, "bias is 'no': expected a boolean"),
        ({"changes": {"pair": ["a"]}}, "pair is 'a'"),
        ({"changes": {"size": "huge"}}, "compact, paper"),
        ({"steps": 0}, "steps is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"device": "abacus"}, "device 'abacus'"),
        ({"device": "cuda:99"}, "device 'cuda:99'"),
        ({"start": "shipped"}, "no weights ship"),
        ({"resume": True}, "is missing"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(tmp_path, given, message):
    with pytest.raises(SrclocError, match=message):
        run_line(tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()


def test_divergence_stops_the_run(tmp_path):
    with pytest.raises(SrclocError, match="diverged"):
        run_line(tmp_path, changes={"rate": 1e30})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[:50], "cut short"),
        (lambda data: data[:-3], "cut short"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: safetensors.torch.save({"a": torch.ones(1)}), "not a weights file"),
        (
            lambda data: safetensors.torch.save(
                {"a": torch.ones(1)}, {"srcloc_weights": json.dumps({"format_version": 3})}
            ),
            "upgrade srcloc",
        ),
    ],
)
def test_spoilt_weights_are_refused(trained, spoil, message):
    path = trained / WEIGHTS_NAME
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(WeightsError, match=message):
        load_weights(trained)


def test_missing_and_mismatched_weights_are_refused(tmp_path, trained):
    with pytest.raises(WeightsError, match="is missing"):
        load_weights(tmp_path)
    with pytest.raises(WeightsError, match="for line: expected curve"):
        load_weights(trained, "curve")
    with pytest.raises(WeightsError, match=r"weight is \(1, 2\) in the file and \(1, 5\)"):
        load_weights(trained).load_into(torch.nn.Linear(5, 1))


def test_archive_keeps_integer_keys_and_tensor_types(tmp_path):
    content = {"state": {0: {"step": torch.tensor(3)}}, "half": [torch.ones(2).bfloat16(), None]}
    write_archive(tmp_path / "file", "checkpoint", content)
    restored = read_archive(tmp_path / "file", "checkpoint")
    assert restored["half"].pop() is content["half"].pop()
    torch.testing.assert_close(restored, content)


def test_archive_stores_a_shared_tensor_once_and_keeps_other_views_apart(tmp_path):
    square = torch.arange(10_000.0).reshape(100, 100)
    content = {"a": square, "b": square.detach(), "turned": square.T, "row": square[0]}
    write_archive(tmp_path / "file", "checkpoint", content)
    torch.testing.assert_close(read_archive(tmp_path / "file", "checkpoint"), content)
    assert (tmp_path / "file").stat().st_size < 2.1 * square.nbytes
