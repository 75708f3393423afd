"""The docs' tables, and the entries that they come from."""

import re
import shutil
from pathlib import Path

import pytest
from bench.guessers import Guess

from srcloc_bench import evaluate
from srcloc_bench.planning.tasks import solvers_of, tasks
from srcloc_bench.running.verification import verify_run
from srcloc_bench.store.folder import find_runs
from srcloc_envs.datasets.fetching import downloads

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "benchmarks"
ENTRIES = PUBLISHED / "results"
CLOSING = "<!-- /results -->"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("results")
    scratch = tmp_path_factory.mktemp("scratch")
    runs = [
        ("nearest-centroid", "centroid", "sim", 8, [0, 35], root),
        (Guess, "a|b", "sim", 8, [0, 35], root),
        ("nearest-centroid", "centroid", "sim-indoor", 8, [0, 35], root),
        (Guess, "short", "sim", 3, [35], root / "ablations"),
    ]
    for number, (solver, name, dataset, episodes, snrs_db, collection) in enumerate(runs):
        options = {"dataset": dataset, "episodes": episodes, "only": {"snr_db": snrs_db}}
        evaluate(solver, "dfl-paper", **options, name=name, out=scratch / str(number))
        shutil.copytree(scratch / str(number), collection, dirs_exist_ok=True)
    return root


@pytest.fixture
def table(srcloc, results):
    """Give the cells of a requested table, or the error."""

    def fill(request):
        Path("page.md").write_text(f"<!-- results: {request} -->\n{CLOSING}\n")
        code, _, err = srcloc("tables", "page.md", "--results", results)
        lines = re.findall(r"^\| (.*) \|$", Path("page.md").read_text(), re.MULTILINE)
        return err if code else [line.split(" | ") for line in lines if "--:" not in line]

    return fill


def test_a_breakdown_shows_the_records(table):
    records = evaluate(Guess, "dfl-paper", episodes=8, only={"snr_db": [0, 35]})
    errors_m = [f"{record['metrics']['ale_m']['value']:.2f}" for record in records]
    header, _, second = table("dfl-paper sim by=snr_db metrics=ale_m")
    assert (header[2:], second) == (["0", "35"], ["2", r"a\|b", *errors_m])


def test_a_breakdown_against_a_rival_is_the_paired_table_of_each_value(table):
    *_, by_snr = table("dfl-paper sim by=snr_db against=centroid metrics=ale_m")
    each = [table(f"dfl-paper sim snr_db={snr} against=centroid")[-1][2] for snr in (0, 35)]
    assert by_snr[2:] == each
    assert " to " in each[0]


def test_datasets_and_a_papers_figures_stand_side_by_side(table):
    header, first, quoted, second = table(
        "dfl-paper sim,sim-indoor metrics=accuracy snr_db=35\npaper: centroid | 99.9 |\n"
    )
    assert header[2:] == ["sim: accuracy %", "sim-indoor: accuracy %"]
    assert first[:3] == ["1", "centroid", "100.0 (58.9 to 100.0)"]
    assert quoted[1:3] == ["*centroid, as in the paper*", "*99.9*"]
    assert second[3] == "n/a"


def test_long_runs_are_cut_to_the_episodes_of_a_short_one(table):
    request = "dfl-paper sim from=main,ablations metrics=ale_m"
    assert "expected runs on the same episodes" in table(request)
    *_, cut, short = table(f"{request} snr_db=35 episodes=3")
    assert (cut[1], short[1]) == (r"a\|b", "short")
    assert cut[2] == short[2]


@pytest.mark.parametrize(
    ("request_text", "message"),
    [
        ("dfl-paper", "expected SUITE DATASET"),
        ("dfl-field sim", "no run of dfl-field on sim"),
        ("dfl-paper sim solvers=short", "unknown solver 'short'"),
        ("dfl-paper sim against=short", "unknown solver 'short'"),
        ("dfl-paper sim metrics=steps", "unknown metric 'steps'"),
        ("dfl-paper sim episodes=all", "expected a whole number"),
        ("dfl-paper sim\npaper: x | 1", "expected 3 figures"),
    ],
)
def test_a_bad_request_is_named(table, request_text, message):
    assert re.match(f"error: page.md: the table .*{message}", table(request_text))


def test_check_notices_an_edited_figure_and_prose_is_left_alone(srcloc, results):
    page, command = Path("page.md"), ("tables", "page.md", "--results", results)
    before, after = "Before é\n```\n<!-- results: shown -->\n```\n", f"{CLOSING}\nAfter\n"
    page.write_text(f"{before}<!-- results: dfl-paper sim by=snr_db -->\nold\n{after}", "utf-8")
    assert srcloc(*command).code == srcloc(*command, "--check").code == 0
    fresh = page.read_text("utf-8")
    assert fresh.startswith(before) and fresh.endswith(after)  # noqa: PT018
    page.write_text(fresh.replace("100.0", "99.0"), "utf-8")
    assert srcloc(*command, "--check").code == 1
    page.write_text(fresh.replace(CLOSING, "") + fresh, "utf-8")
    assert f"expected {CLOSING}" in srcloc(*command).err


def test_the_docs_agree_with_the_entries(srcloc):
    code, _, err = srcloc(
        "tables", ROOT / "README.md", ROOT / "docs", "--results", ENTRIES, "--check"
    )
    assert code == 0, err


def test_every_built_in_solver_has_an_entry_on_real_data():
    manifests = [run.manifest for run in find_runs([ENTRIES])]
    entered = {(k.env_id, k.solver.name) for k in manifests if k.dataset.origin != "simulated"}
    listed = {(env_id, name) for env_id, task in tasks().items() for name in solvers_of(task)}
    assert listed - entered == set()


def test_entries_are_finished_small_and_hold_no_data_or_paths():
    for run in find_runs([ENTRIES]):
        files = {path.name for path in run.folder.iterdir()}
        picture = {"episode.webp"} if run.manifest.dataset.origin == "simulated" else set()
        assert run.manifest.complete
        assert files <= {"manifest.json", "episodes.csv.gz"} | picture
        assert not re.search(r'"(/|[A-Z]:\\\\)', (run.folder / "manifest.json").read_text())
    assert max(path.stat().st_size for path in ENTRIES.rglob("*")) < 5e6


@pytest.mark.parametrize("name", sorted({f.parts[-3] for f in PUBLISHED.rglob("manifest.json")}))
def test_anyone_can_check_every_entry(real_data, public_data, name):
    """Replay each entry's first episode. `srcloc verify` replays them all."""
    # SPAN's lawn is fetched as it is, and tests/datasets holds its checksums to these files.
    dataset = real_data(name) if name.startswith("span-outdoor") else name
    if name in downloads() and dataset == name:
        dataset = public_data(name)
    for run in find_runs(PUBLISHED.rglob(name)):
        verify_run(run.part(run.manifest.conditions[:1], episodes=1), [dataset])
