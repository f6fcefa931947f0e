"""`ogive calibrate`, and the loop from a served test to the next one."""

import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import ogive
from ogive.calibration.diagnostics.flags import KINDS
from ogive.cli import main
from tests.calibration.simulated import Items, correlated, errors, pilot
from tests.service.support import Service
from tests.support import ROOT, blocks_of, status_of


def test_long_and_wide_files_give_one_bank(tmp_path, command):
    answers = pilot(people=300, count=8)[2]
    answers[::3, 2] = np.nan
    wide = pl.DataFrame(answers, list("abcdefgh"), nan_to_null=True).cast(int).with_row_index("id")
    wide.write_csv(tmp_path / "wide.csv")
    wide.unpivot(index="id", variable_name="item").drop_nulls().write_csv(tmp_path / "long.csv")
    for name in ("wide", "long"):
        shown = command("calibrate", tmp_path / f"{name}.csv", "--out", tmp_path / name)
        assert "300 people gave 2,300 answers. Converged" in shown
    first, second = (ogive.read_bank(tmp_path / name / "bank.csv") for name in ("wide", "long"))
    assert first.fingerprint == second.fingerprint == ogive.calibrate(wide).bank.fingerprint
    assert (tmp_path / "long" / "problems.csv").read_text() == "item,kind,message\n"


@pytest.mark.parametrize(
    "structure",
    [
        {"Trait": ["x+y", "y", "x", "y", "x", "y", "x", "y", "x"]},
        {"a_x": [1, 0, 1, None, 1, 0, 1, 0, 1], "a_y": [1, 1, 0, 1, 0, 1, 0, 1, 0]},
    ],
)
def test_a_table_of_items_gives_models_traits_and_attributes(structure):
    rng = np.random.default_rng(0)
    theta = rng.multivariate_normal([0, 0], correlated(2, 0.3), 300)
    answers = pl.DataFrame(Items.draw("2pl", 8, rng, 2).answers(theta, rng), list("abcdefgh"))
    items = {"id": list("abcdefghi"), "model": [None] * 7 + ["rasch", None], "area": ["sums"] * 9}
    bank = ogive.calibrate(answers, items=pl.DataFrame(items | structure)).bank
    assert bank.traits == ("x", "y")
    assert (bank.slopes[:3] != 0).tolist() == [[True, True], [False, True], [True, False]]
    assert (bank.slopes[7, 1], bank.models[8], bank.attribute("area")[0]) == (1, "trial", "sums")


def test_a_refused_calibration_writes_nothing(tmp_path, capsys):
    (tmp_path / "likert.csv").write_text("id,a,b\nx,0,3\ny,1,2\n")
    with pytest.raises(SystemExit, match="2"):
        main(["calibrate", str(tmp_path / "likert.csv"), "--out", str(tmp_path / "fit")])
    assert "item b has answers up to category 3" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["likert.csv"]


def test_scoring_loads_none_of_calibration():
    script = "import ogive, sys; ogive.score; assert 'ogive.calibration' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_trial_items_are_served_exported_calibrated_and_then_scored(tmp_path, command):
    rng = np.random.default_rng(0)
    truth, theta = Items.draw("graded", 10, rng), rng.normal(0.4, 1, 120)
    codes, ids = truth.answers(theta, rng).astype(int) + 1, [f"q{item}" for item in range(10)]
    codes[:, 9] = 5 - codes[:, 9]
    trial = np.arange(10) >= 8
    words = {f"option{code}": [str(code)] * 10 for code in range(1, 5)} | {"text": ids}
    bank = ogive.Bank(
        truth.slopes,
        np.where(trial[:, None], np.nan, truth.intercepts),
        ids=ids,
        models=np.where(trial, "trial", "graded").tolist(),
        attributes=words,
    )
    coding = {"lowest": 1, "highest": 4, "reversed": ["q9"]}
    live = ogive.Design(bank, responses=coding, stop={"max_items": 3}, trial={"count": 2})
    ogive.write_bank(bank, tmp_path / "bank.csv")
    ogive.write_design(live, tmp_path / "live.toml")

    def sit(design, people):
        with Service(f"sqlite:///{tmp_path}/{len(people)}.db", {"test": design}) as service:
            for person in people:
                session = service.create(str(person))
                while session["item"]:
                    code = int(codes[person, ids.index(session["item"])])
                    session = service.answer(session, code)
            exports = [service.export(table) for table in ("responses", "wide")]
        service.manager.database.close()
        return session, exports

    _, (long, wide) = sit(live, range(120))
    banks = []
    for name, export in (("long", long), ("wide", wide)):
        (tmp_path / f"{name}.csv").write_text(export)
        given = "--anchors", tmp_path / "live.toml", "--model", "graded", "-o", tmp_path / name
        command("calibrate", tmp_path / f"{name}.csv", *given)
        banks.append(ogive.read_bank(tmp_path / name / "bank.csv"))
    new = ogive.read_design(tmp_path / "long" / "design.toml")
    np.testing.assert_allclose(banks[0].slopes, banks[1].slopes, atol=1e-6)
    assert (new.bank.intercepts[:8] == truth.intercepts[:8]).all()
    assert np.abs((new.bank.slopes - truth.slopes) / errors(new.bank, "a"))[8:].max() < 2.5
    assert new.prior.mean[0] == pytest.approx(theta.mean(), abs=0.15)
    assert new.bank.attribute("text") == tuple(ids)

    session, (long, _) = sit(new.replace(stop={"max_items": 10}), [0])
    assert {answer["item"] for answer in session["answers"]} == set(ids)
    assert session["theta"] == pytest.approx(
        ogive.score(new, pl.read_csv(io.StringIO(long))).theta[0]
    )
    without_new = ogive.score(live, codes[:1], prior=new.prior)
    assert session["se"][0] < without_new.se[0, 0]


def test_the_page_on_calibration_runs_as_written(tmp_path, monkeypatch, command):
    page, names = (ROOT / "docs/calibration.md").read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for language, code in blocks_of("docs/calibration.md"):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                command(*line.split()[1:], "--no-report")
    assert len(names["bank"]) == 16
    assert names["prior"].mean[0] == pytest.approx(0.5, abs=0.15)
    assert all(f"`{kind}`" in page for kind in KINDS)


def test_a_calibration_that_does_not_converge_fails_but_leaves_its_files(tmp_path, capsys):
    pl.DataFrame(pilot()[2].astype(int)).write_csv(tmp_path / "answers.csv")
    given = tmp_path / "answers.csv", "--max-cycles", 3, "--no-report", "--no-analysis"
    assert status_of("calibrate", *given, "--out", tmp_path / "fit") == 1
    assert capsys.readouterr().out.startswith("Do not use this bank")
    assert "not_converged" in (tmp_path / "fit" / "problems.csv").read_text()
