import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ogive
from tests.studies import summary_in


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_simulate_writes_what_python_finds(project, command, design, monkeypatch):
    monkeypatch.setattr("ogive.simulation.batches.BATCH", 1000)
    out, err = command("simulate design.toml --examinees 2500 --seed 4 --out study --rmse 0.5")
    study, rows = ogive.simulate(design, 2500, seed=4), pl.read_csv("study/examinees.csv")
    assert names_in("study") == ["examinees.csv", "report.html", "summary.json"]
    assert rows["id"].to_list() == list(range(1, 2501))
    assert (rows["theta"].to_numpy() == study.theta[:, 0]).all()
    assert (rows["true_theta"].to_numpy() == study.true_theta[:, 0]).all()
    assert rows["stop_reason"].to_list() == study.stop_reason.tolist()
    for row, items, answers in zip(
        rows.iter_rows(named=True), study.items, study.responses, strict=True
    ):
        assert row["items"].split() == [design.bank.ids[item] for item in items[items >= 0]]
        assert row["answers"].split() == [str(answer) for answer in answers[items >= 0]]
    summary = summary_in(project / "study")
    assert summary.pop("format_version") == 1
    assert summary.pop("run")["versions"]["ogive"] == ogive.__version__
    assert summary == study.summary(0.5).to_dict()
    for word in ("Bias", "RMSE", "coverage", "items on average", "max_items", "exposure"):
        assert word in out
    assert "2,500 of 2,500 tests" in err


def test_the_recorded_command_repeats_the_run(project, command):
    options = "--population-mean 1 --population-sd 0.5 --set stop.max_items=5 --no-report"
    command(f"simulate design.toml -n 2000 --out study {options}")
    first, rows = summary_in(project / "study"), pl.read_csv("study/examinees.csv")
    assert (rows["true_theta"].mean(), rows["true_theta"].std()) == pytest.approx(
        (1, 0.5), abs=0.04
    )
    assert rows["length"].max() == 5
    command("", *shlex.split(first["run"]["command"])[1:])
    assert summary_in(project / "study") == first


def test_large_runs_write_parquet_and_replace_an_earlier_runs_files(project, command, monkeypatch):
    command("simulate design.toml -n 50 --out study")
    rows = pl.read_csv("study/examinees.csv")
    (project / "study" / "notes.txt").write_text("mine")
    monkeypatch.setattr("ogive.reports.folder.MOST_CSV_ROWS", 49)
    command("simulate design.toml -n 50 --out study --no-report")
    assert names_in("study") == ["examinees.parquet", "notes.txt", "summary.json"]
    assert pl.read_parquet("study/examinees.parquet").equals(rows)
    command("simulate design.toml -n 50 --out study --no-report --rows none")
    assert names_in("study") == ["notes.txt", "summary.json"]


@pytest.mark.parametrize("name", ["simulate", "compare --baseline"])
def test_a_calibrations_folder_is_not_written_over(project, command, name):
    rng = np.random.default_rng(1)
    answers = rng.logistic(size=(200, 4)) < rng.normal(size=(200, 1))
    ogive.write_calibration(ogive.calibrate(answers.astype(int)), "fit", analysis=False)
    before = {path: path.read_bytes() for path in Path("fit").iterdir()}
    _, err = command(f"{name} fit/design.toml -n 20 --out fit", status=2)
    assert "summary.json is not from a study, and would be lost" in err
    assert {path: path.read_bytes() for path in Path("fit").iterdir()} == before


@pytest.mark.parametrize(
    ("first", "names"),
    [("design.toml", ["design", "demo"]), ("demo.toml", ["demo.toml", "demo/design.toml"])],
)
def test_a_written_design_is_named_by_its_folder(project, command, first, names):
    Path("demo").mkdir()
    for name in ("bank.csv", "design.toml"):
        shutil.copy(name, "demo")
    shutil.copy("design.toml", "demo.toml")
    command(f"compare {first} demo/design.toml -n 20 --out both --no-report")
    assert pl.read_csv("both/comparison.csv")["design"].to_list() == names


def test_a_run_that_fails_leaves_nothing_new(project, command, monkeypatch):
    command("simulate design.toml -n 20 --out old --no-report")
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("ogive.reports.html.page.page_of", fail)
    for folder in ("old", "new"):
        assert "No space left" in command(f"simulate design.toml -n 30 --out {folder}", status=2)[1]
    assert {path: path.read_bytes() for path in project.rglob("*") if path.is_file()} == before
    assert names_in(project) == ["bank.csv", "design.toml", "old"]


def test_a_replay_carries_ids_and_extra_columns(project, command, design, monkeypatch):
    monkeypatch.setattr("ogive.simulation.batches.BATCH", 2)
    answers = np.random.default_rng(1).integers(2, size=(5, 60))
    people = {"id": ["007", "=1+1", "c", "d", "e"], "site": list("vwxyz"), "length": list("ABCDE")}
    columns = dict(zip(design.bank.ids, answers.T, strict=True))
    pl.DataFrame(people | columns).write_csv("answers.csv")
    out, _ = command("simulate design.toml --responses answers.csv --extras site,length -o replay")
    rows = pl.read_csv("replay/examinees.csv", schema_overrides={"id": pl.String})
    assert rows["id"].to_list() == ["007", "'=1+1", "c", "d", "e"]
    assert (rows["site"].to_list(), rows["given_length"].to_list()) == (
        list("vwxyz"),
        list("ABCDE"),
    )
    for theta, row in zip(rows["theta"], answers, strict=True):
        session = design.run(dict(zip(design.bank.ids, row.tolist(), strict=True)).get)
        assert theta == pytest.approx(session.theta[0])
    assert "true_theta" not in rows.columns
    assert summary_in(project / "replay")["traits"]["theta"]["coverage"] is None
    assert "no bias, RMSE or coverage" in out


def test_odd_item_ids_and_trial_items_can_be_read_back():
    ids = ["-plain", 'two "words"', "größe", "new"]
    bank = ogive.Bank([1] * 4, [0, 0.1, 0.2, np.nan], ids=ids, models=["logistic"] * 3 + ["trial"])
    study = ogive.simulate(ogive.Design(bank, stop={"max_items": 3}, trial={"count": 1}), 5)
    for row, items in zip(study.to_frame().iter_rows(named=True), study.items, strict=True):
        assert shlex.split(row["items"]) == [ids[item] for item in items]
        assert [answer == "." for answer in row["answers"].split()] == (items == 3).tolist()


def test_compare_writes_each_designs_rows_and_their_differences(project, command, design):
    ogive.write_design(design.replace(report={"scale": "t"}, select={"randomesque": 9}), "b.toml")
    options = "--vary stop.se=0.4,0.5 --baseline-length 6 -n 300 --rmse 0.47 --out found"
    out, _ = command(f"compare design.toml b.toml {options}")
    names = [f"{name} stop.se={se}" for name in ("design", "b") for se in (0.4, 0.5)]
    summary, table = summary_in(project / "found"), pl.read_csv("found/comparison.csv")
    assert list(summary["designs"]) == table["design"].to_list() == [*names, "fixed form of 6"]
    rows = pl.read_csv("found/examinees.csv", infer_schema_length=None)
    assert rows.group_by("id").agg(pl.col("true_theta").n_unique())["true_theta"].max() == 1
    lengths = dict(rows.group_by("design").agg(pl.col("length").mean()).rows())
    squares = rows.group_by("design").agg((pl.col("theta") - pl.col("true_theta")).pow(2).mean())
    best = min((name for name, square in squares.rows() if square <= 0.47**2), key=lengths.get)
    assert summary["best"] == best
    assert f"is “{best}”" in out.splitlines()[0]
    assert len(summary["differences"]) == 10
    for gap in summary["differences"]:
        assert gap["length"]["value"] == pytest.approx(
            lengths[gap["design"]] - lengths[gap["less"]]
        )


@pytest.mark.parametrize(
    ("vary", "values"),
    [
        ("select.criterion=random,information", ["random", "information"]),
        ("stop.cuts=[0],[-1,1]", ["[0]", "[-1, 1]"]),
        ("stop.se=.5,0.6", ["0.5", "0.6"]),
        ("bank.D=1,1.7", ["1", "1.7"]),
    ],
)
def test_any_setting_can_vary(project, command, vary, values):
    command(f"compare design.toml --vary {vary} -n 50 --out found --no-report")
    designs = summary_in(project / "found")["designs"]
    assert list(designs) == [f"{vary.split('=')[0]}={value}" for value in values]
    assert len({found["rmse"] for found in designs.values()}) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate design.toml -n 0", "examinees is 0"),
        ("simulate design.toml --seed -1", "seed"),
        ("simulate design.toml -n 5 --responses bank.csv", "leave out --examinees"),
        ("simulate design.toml --rmse 0.3 --responses bank.csv", "a replay has none"),
        ("simulate design.toml --rows parket", "Did you mean 'parquet'?"),
        ("simulate design.toml --population-sd 0", "must be a number above 0"),
        ("simulate design.toml --population-mean 1,2", "one for each trait"),
        ("simulate design.toml --set se=0.3", "must name a table, a key and a value"),
        ("simulate design.toml --out bank.csv", "must name a folder"),
        ("simulate absent.toml", "absent.toml"),
        ("compare design.toml", "needs a second design"),
        ("compare design.toml design.toml", "design.toml is given twice"),
        ("compare design.toml --vary stpo.se=1,2", "Did you mean 'stop'?"),
    ],
)
def test_bad_input_gets_one_message(project, command, line, message):
    out, err = command(line if "--out" in line else f"{line} --out study", status=2)
    assert message in err
    assert (out, len(err.splitlines())) == ("", 1)
    assert names_in(project) == ["bank.csv", "design.toml"]


def test_a_missing_extra_gives_the_install_command(project, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[report]"' in command("simulate design.toml -n 9 --out study")[1]
    assert names_in("study") == ["examinees.csv", "summary.json"]
    assert 'pip install ".[report]"' in command("simulate design.toml -o x --report", status=2)[1]
    assert 'pip install ".[dask]"' in command("simulate design.toml --scheduler x", status=2)[1]
    with pytest.raises(ogive.InputError, match=r"pip install \"\.\[report\]\""):
        ogive.write_report(None, "report.html")


def test_statistics_and_displays_load_no_plotting_or_cluster_library(project):
    script = """
import sys, ogive, ogive.cli
ogive.simulate(ogive.read_design("design.toml"), 5)._repr_html_()
print(*{"matplotlib", "jinja2", "dask", "distributed", "fastapi"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""


def test_published_banks_simulate_and_replay(real, tmp_path, command):
    command("simulate -n 200 --no-report --out", tmp_path / "tcals", real / "tcals.txt")
    assert summary_in(tmp_path / "tcals")["rmse"] < 0.5
    fatigue = real / "fatigue_bank.csv"
    command("simulate", fatigue, "--responses", real / "fatigue_responses.csv", "-o", tmp_path)
    rows = pl.read_csv(tmp_path / "examinees.csv")
    whole = ogive.score(ogive.read_bank(fatigue), real / "fatigue_responses.csv")
    assert rows["id"].to_list() == list(whole.ids)
    assert np.corrcoef(rows["theta"], whole.theta[:, 0])[0, 1] > 0.95
