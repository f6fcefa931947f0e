"""The README and the manual, run from their own code blocks.

Pages that need a server or data of their own are run beside the tests of their subject.
"""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import polars as pl
import pytest

import ogive
from ogive.engine.questions import question_faults
from tests.support import ROOT, blocks_of, status_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(line):
    assert status_of(*shlex.split(line, comments=True)[1:]) == 0, line


def follow(*pages):
    """Do as the pages say. A TOML block is a named design file, or tables for the example's."""
    names = {}
    for language, code in (block for page in pages for block in blocks_of(page)):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.splitlines():
                run(line)
        elif language == "toml" and code.startswith("# "):
            Path(code.split()[1]).write_text(code, "utf-8")
            ogive.read_design(code.split()[1])
        elif language == "toml":
            ogive.read_design("demo/design.toml").replace(**tomllib.loads(code))
    return names


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_readme_runs():
    assert follow("README.md")["session"].stop_reason in ("se", "max_items")
    assert Path("study/report.html").exists()


def test_the_reference_pages_run():
    run("ogive init demo")
    follow("docs/designs.md")
    follow("docs/serving.md")
    assert follow("docs/scores.md")["scores"].theta[0] == pytest.approx(0.315, abs=1e-3)
    assert "three_wrong" in ogive.simulate(follow("docs/python.md")["gentle"], 200).stop_reason


def test_the_walk_through_finds_what_was_put_into_its_data():
    found = follow("docs/health.md", "docs/analysis.md")
    assert found["dependent"]["id", "other"].rows() == [("R1", "R2")]
    assert found["biased"]["id"].to_list() == ["R9"]
    assert found["table"]["sum"].to_list() == list(range(8, 41))
    assert {"R2", "R9"}.isdisjoint(found["final"].bank.ids)
    survey = ogive.read_design("survey.toml")
    assert [*question_faults(survey), *survey.marking_faults] == []
    assert [answer.item for answer in survey.run(lambda item: 5).answers] == list(found["form"])


def test_the_walk_through_agrees_with_r_mirt_on_the_published_sample(real):
    shutil.copy(real / "anxiety_responses.csv", "anxiety.csv")
    expected = json.loads((real / "analysis_mirt.json").read_text())["anxiety_graded"]
    exec("".join(code for _, code in blocks_of("docs/health.md")[1:6]), names := {})
    assert names["fit"].log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.01)
    assert names["found"]["m2"] == pytest.approx(expected["c2"]["M2"], abs=0.05)
    assert (names["found"]["factors"], len(names["form"]), names["table"].height) == (1, 8, 33)


def test_the_page_on_models_runs():
    assert follow("docs/models.md")["fit"].factors.ecv == pytest.approx(0.68, abs=0.05)


def test_the_page_on_multistage_tests_runs():
    names = {}
    for language, code in blocks_of("docs/multistage.md"):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.splitlines():
                run(line)
        elif code.startswith("# "):
            Path(code.split()[1]).write_text(code, "utf-8")
        else:
            ogive.read_design("panel/design.toml").changed(**tomllib.loads(code))
    assert len(names["session"].answers) == 24
    lines = names["plots"].route_information(names["design"]).lines
    first = names["design"].bank.select([a.item for a in names["session"].answers])
    assert lines[0].get_ydata() == pytest.approx(first.information(lines[0].get_xdata()).sum(1))


def test_the_page_on_files_runs():
    Path("bank.csv").write_text("id,a,b\nA1,1,-1\nA2,1,0\nC4,1,1\n")
    Path("answers.csv").write_text("id,A1,A2,C4\n007,1,1,0\n")
    (_, commands), (_, code), *_ = blocks_of("docs/files.md")
    for line in commands.splitlines():
        run(line)
    exec(code, names := {})
    assert f"007,{names['scores'].theta.item():.5f}"[:-1] in Path("scores.csv").read_text()


def test_the_advice_on_choosing_shows_what_its_program_prints(capsys):
    follow("docs/choosing.md")
    page = (ROOT / "docs/choosing.md").read_text("utf-8")
    rows = capsys.readouterr().out.splitlines()
    assert len(rows) == 17
    assert [row for row in rows if row not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`!\[.*?`", "", page.read_text("utf-8"))  # Examples of Markdown lead nowhere.
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_walk_throughs_survey_keeps_reversed_items_and_merged_categories():
    generate, *steps = (code for language, code in blocks_of("docs/health.md")[:7])
    exec(generate, names := {})
    ratings = pl.read_csv("anxiety.csv")
    ratings.with_columns(-pl.col("^R.*$").clip(1, 4) + 6).write_csv("anxiety.csv")
    reverse = '"highest": 5, "reversed": [f"R{n}" for n in range(1, 30)]'
    exec("".join(steps).replace('"highest": 5', reverse).replace("b4", "b3"), names)
    survey = ogive.read_design("survey.toml")
    assert [*question_faults(survey), *survey.marking_faults] == []
    for item in names["form"]:
        assert [option.category for option in survey.marking.options(item)] == [3, 3, 2, 1, 0]
