import re

import numpy as np
import pytest
import torch

from srcloc_agents.seek.learned import catalog
from srcloc_bench import evaluate
from srcloc_bench.errors import SolverError
from srcloc_bench.report import charts
from srcloc_bench.report.building import report
from srcloc_bench.statistics.standings import gather_boards, gather_entries
from srcloc_bench.store.folder import finished_runs
from srcloc_localizers.learning.folders import Card
from srcloc_localizers.learning.weights import save_weights
from srcloc_localizers.listing import Listing


class Still:
    def __init__(self, task, weights=None):
        self.n_agents = len(task.action_space.nvec)

    def act(self, observation):
        return np.zeros(self.n_agents, int)


def play(solver, out, **given):
    evaluate(solver, "seek-paper", episodes=1, only={"zone": "50-100"}, out=out, **given)
    return out


@pytest.fixture
def trained(tmp_path, monkeypatch):
    """Benchmark a folder whose run was to take 1000 steps."""
    listing = Listing("bench.test_learning_curves:Still", "")
    monkeypatch.setitem(catalog.TRAINED_SOLVERS, "net", listing)

    def benchmark(seed, kept=500, last=1100):
        curve = {
            "metric": "loss",
            "planned_steps": 1000,
            "steps": [500, last],
            "scores": [10, seed],
        }
        card = Card("net", "net", {}, seed, kept, 1, 1, "cpu", {}, None, curve)
        folder = tmp_path / f"weights/{seed}"
        save_weights(folder / "weights.safetensors", torch.nn.Linear(1, 1), card)
        return play(folder, tmp_path / f"runs/{seed}")

    return benchmark


def lines(*folders):
    return {each.name: each.training_seeds for each in gather_entries(finished_runs(folders))}


def test_trainings_combine_whichever_checkpoint_they_kept_unless_one_was_cut_short(trained):
    runs = trained(0), trained(1, kept=1300, last=1300), trained(2, last=1000), trained(3, last=900)
    assert lines(*runs) == {"net@retrained": 3, "net@3": 1}


def test_shipped_weights_without_a_curve_count_as_a_seed_but_never_twice(trained, tmp_path):
    told = {"training_seed": 0, "training_steps": 1004, "settings": {}}
    runs = play(type("net", (Still,), told), tmp_path / "shipped"), trained(1), trained(2)
    assert lines(*runs) == {"net": 3}
    assert lines(*runs, trained(0)) == {"net": 1, "net@retrained": 3}


def test_report_draws_a_line_for_each_training(trained, tmp_path):
    runs = [trained(seed, last=1000) for seed in (0, 5, 10)] + [play(Still, tmp_path / "still")]
    (board,) = gather_boards(gather_entries(finished_runs(runs)))
    chart = charts.board_charts(board)[-1]
    start = ((charts.LEFT + charts.RIGHT) / 2, charts.TOP)
    ends = (charts.TOP, (charts.TOP + charts.BOTTOM) / 2, charts.BOTTOM)
    assert sorted(each.line for each in chart.series) == [[start, (charts.RIGHT, y)] for y in ends]
    page = report(runs, tmp_path / "page.html", figures=tmp_path / "figures").read_text()
    assert re.search(r"<figcaption>validation score \(loss\) against training steps", page)
    (figure,) = (tmp_path / "figures").glob("*learning-loss.svg")
    assert figure.read_text().count("net@retrained") == 1


def test_a_curve_that_cannot_be_drawn_is_refused(tmp_path):
    curve = {"metric": "loss", "planned_steps": 2, "steps": [1, 2], "scores": [1.0]}
    with pytest.raises(SolverError, match=r"training_curve .* one score for each"):
        play(type("Odd", (Still,), {"training_curve": curve}), tmp_path)
