import dataclasses
import pkgutil

import numpy as np
import pytest
from scipy.stats import multivariate_normal, t

from srcloc_bench.speed import dfl as speed
from srcloc_envs.dfl.conditions import STRESSES
from srcloc_envs.dfl.env import DFLGridEnv
from srcloc_envs.errors import OptionError, SrclocError
from srcloc_localizers.dfl.catalog import SOLVERS
from srcloc_localizers.dfl.link_bayes import LinkBayes, _student, _with_offsets
from srcloc_localizers.dfl.nearest_centroid import NearestCentroid
from srcloc_localizers.dfl.node_offsets import OFFSET_DB
from srcloc_localizers.dfl.rti import RTI


def load(name):
    return pkgutil.resolve_name(SOLVERS[name].target)


def play(kind, episodes, dataset="sim", split="test", **options):
    """Give the accuracy and the mean error."""
    env = DFLGridEnv(dataset, split, **options)
    solver, scores = kind(env.task()), []
    for episode in range(episodes):
        observation, _ = env.reset(seed=episode, options={"episode": episode})
        info = env.step(solver.act(observation))[4]
        scores.append((info["accuracy"], info["ale_m"]))
    return np.mean(scores, axis=0)


def as_sweeps(observation):
    return np.where(observation["heard"], observation["rss_dbm"], np.nan)


@pytest.mark.parametrize("name", SOLVERS)
class TestEverySolver:
    def test_it_finds_one_person_and_two(self, name):
        assert play(load(name), 12)[0] == 1
        assert play(load(name), 12, n_targets=2)[1] < 0.3

    def test_it_ignores_what_an_unheard_link_reads(self, name):
        env = DFLGridEnv(split="test", dead_share=0.25)
        solver, (observation, _) = load(name)(env.task()), env.reset(seed=0)
        observation["rss_dbm"][~observation["heard"]] = np.inf
        assert env.step(solver.act(observation))[1] == 1

    @pytest.mark.parametrize(("dataset", "n_targets"), [("sim", 1), ("sim-indoor", 2)])
    def test_it_answers_when_nothing_or_next_to_nothing_is_heard(self, name, dataset, n_targets):
        env = DFLGridEnv(dataset, preset="field", n_targets=n_targets, train_sweeps=1)
        solver, (observation, _) = load(name)(env.task()), env.reset(seed=0)
        rss_dbm, heard = observation["rss_dbm"], observation["heard"]
        only_one = heard & (heard.cumsum() == 2)
        with np.errstate(over="raise", divide="raise"):
            for readings, mask in [
                (rss_dbm, heard & False),
                (rss_dbm * np.nan, heard),
                (rss_dbm, only_one),
            ]:
                assert solver.act({"rss_dbm": readings, "heard": mask}) in env.action_space

    def test_it_refuses_a_wrong_number_of_links_and_an_infinite_reading(self, name):
        solver = load(name)(DFLGridEnv("sim-indoor").task())
        with pytest.raises(SrclocError, match=r"expected \(sweeps, 256\)"):
            solver.act({"rss_dbm": np.zeros((1, 784)), "heard": np.ones((1, 784), bool)})
        with pytest.raises(SrclocError, match="a reading is inf"):
            solver.act({"rss_dbm": np.full((1, 256), np.inf), "heard": np.ones((1, 256), bool)})


def test_nearest_centroid_on_a_case_worked_by_hand():
    task = dataclasses.replace(
        DFLGridEnv().task(),
        nodes_m=np.eye(2),
        train_rss_dbm=np.array([[0, -50, -60, 0], [0, -54, -100, 0], [0, -57, -70, 0]]),
        train_heard=np.array([[0, 1, 1, 0], [0, 1, 0, 0], [0, 1, 1, 0]], bool),
        train_cells=np.array([4, 4, 9]),
    )
    # The centroids are (-52, -60) and (-57, -70).
    locate = NearestCentroid(task).locate
    assert locate(np.array([[np.nan, -56, -63, np.nan]])) == [4]
    assert locate(np.array([[np.nan, -56, np.nan, np.nan]])) == [9]


def test_rti_is_regularised_least_squares_on_the_heard_links():
    env = DFLGridEnv(preset="field", dead_share=0.5)
    task, sweeps_dbm = env.task(), as_sweeps(env.reset(seed=0)[0])
    rti = RTI(task, excess_m=0.1, correlation_m=0.5, regularisation=2)
    loss_db = np.ma.masked_invalid(task.empty_rss_dbm.mean(axis=0) - sweeps_dbm).reshape(28, 28)
    first, second = np.triu_indices(28, 1)
    loss_db = np.ma.stack([loss_db[first, second], loss_db[second, first]]).mean(axis=0)

    away_m = np.linalg.norm(task.nodes_m[:, None] - rti.pixels_m, axis=2)
    length_m = np.linalg.norm(task.nodes_m[first] - task.nodes_m[second], axis=1, keepdims=True)
    weights = (away_m[first] + away_m[second] - length_m < 0.1) / np.sqrt(length_m)
    prior = np.exp(-np.linalg.norm(rti.pixels_m[:, None] - rti.pixels_m, axis=2) / 0.5)
    noise = 2 * (weights @ prior * weights).sum(axis=1).mean()
    # At the minimum, the pull of the links balances that of the prior.
    image, weights = rti.image(sweeps_dbm), weights[~loss_db.mask]
    pull = weights.T @ (loss_db.compressed() - weights @ image) / noise
    np.testing.assert_allclose(prior @ pull, image, atol=1e-5)


def test_rti_needs_no_labelled_sweep():
    def untaught(task):
        none = {name: getattr(task, name)[:0] for name in vars(task) if name.startswith("train")}
        return RTI(dataclasses.replace(task, **none))

    assert play(untaught, 12)[0] == 1


def test_link_bayes_likelihood_is_students():
    rng = np.random.default_rng(0)
    miss_db, variance_db2, tail = rng.normal(0, 3, (6, 1)), *rng.uniform(4, 30, (2, 6, 1))
    expected = t.logpdf(miss_db, tail, scale=np.sqrt(variance_db2))[:, 0] + np.log(2 * np.pi) / 2
    np.testing.assert_allclose(_student(miss_db, variance_db2, tail), expected, atol=1e-3)


def test_with_gaussian_links_the_offsets_are_integrated_out_exactly():
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(5, 1)
    miss_db, variance_db2 = rng.normal(0, 5, (3, 10)), rng.uniform(1, 9, (3, 10))
    touches = np.eye(5)[first] + np.eye(5)[second]
    shared_db2 = OFFSET_DB**2 * touches @ touches.T
    expected = [
        multivariate_normal.logpdf(miss, cov=np.diag(own) + shared_db2) + 5 * np.log(2 * np.pi)
        for miss, own in zip(miss_db, variance_db2, strict=True)
    ]
    found = _with_offsets(miss_db, variance_db2, np.full((3, 10), 1e9), first, second)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_link_bayes_shrugs_off_node_offsets_and_a_few_wild_links():
    env, rng = DFLGridEnv(split="test", preset="field", drift_db=15), np.random.default_rng(0)
    solver = LinkBayes(env.task())
    for episode in range(10):
        observation, _ = env.reset(seed=episode)
        observation["rss_dbm"][0, rng.choice(784, 15)] -= 40
        assert env.step(solver.act(observation))[1] == 1


def test_link_bayes_is_unsure_when_nothing_is_heard():
    posterior = LinkBayes(DFLGridEnv().task()).posterior(np.full((1, 784), np.nan))
    np.testing.assert_allclose(posterior, 1 / 35)


@pytest.mark.parametrize("kind", [RTI, LinkBayes])
def test_a_bad_setting_is_named(kind):
    setting = dataclasses.fields(kind(DFLGridEnv("sim-indoor").task()).settings)[0].name
    with pytest.raises(OptionError, match=f"{setting} is -1"):
        kind(DFLGridEnv("sim-indoor").task(), **{setting: -1})


@pytest.mark.parametrize("name", ["springback", "springback-transform", "nearest-centroid"])
def test_the_papers_curve_is_reproduced_on_the_real_matrices(name, real_data):
    for snr_db, paper in [(0, 0.45), (5, 0.89)]:
        accuracy, _ = play(load(name), 525, real_data("span-outdoor-matrices"), snr_db=snr_db)
        assert accuracy == pytest.approx(paper, abs=0.06)


@pytest.mark.parametrize(("stress", "most_m"), [("harsh", 0.3), ("unseen-cells", 0.1)])
def test_link_bayes_holds_on_real_sweeps_where_fingerprints_fail(stress, most_m, real_data):
    options = {"dataset": real_data("span-outdoor-raw"), "split": "val", "preset": "field"}
    assert play(LinkBayes, 140, **options, **STRESSES[stress])[1] < most_m
    assert play(NearestCentroid, 140, **options, **STRESSES[stress])[1] > 0.5


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [("sim", ("35 x 35", "784 x 875")), ("sim-indoor", ("36 x 36", "60 x 900"))],
)
def test_the_speed_benchmark_solves_the_same_batch_as_lasso(monkeypatch, dataset, sizes):
    def count_signals(jobs, seconds):
        return {name: jobs[name]() for name in ("springback", speed.LASSO)}

    monkeypatch.setattr(speed, "rates", count_signals)
    figures = speed.measure(dataset=dataset)
    for size in sizes:
        assert figures[f"springback, {size}: times as fast as Lasso"] == 1
