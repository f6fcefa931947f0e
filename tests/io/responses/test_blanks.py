"""Leaving blank what would be wrong must not pass, whatever a file's blanks turn out to mean."""

import polars as pl
import pytest

from ogive import (
    Design,
    read_bank,
    read_design,
    read_responses,
    score,
    simulate,
    write_bank,
    write_design,
)

pytestmark = pytest.mark.filterwarnings("error")

ITEMS = [f"q{k}" for k in range(12)]
BANK = read_bank({"id": ITEMS, "a": 2, "b": 0.1})
HEADER = ",".join(["id", *ITEMS])
SHEETS = f"""{HEADER}
full,A,A,A,A,A,A,A,A,A,A,A,A
weak,A,A,A,A,B,B,B,B,B,B,B,B
blanks,A,A,A,A,A,,,,,,,
strong,A,A,A,A,A,A,A,A,A,A,A,
low,B,B,B,B,B,B,B,B,,,,
"""


def design(**responses):
    stop = {"cuts": [0], "labels": ["fail", "pass"], "min_items": 4, "max_items": 12}
    return Design(BANK, stop=stop, responses={"key": dict.fromkeys(ITEMS, "A")} | responses)


def decisions(scores):
    return [
        a or b for a, b in zip(*map(scores.report.get, ["decision", "no_decision"]), strict=True)
    ]


@pytest.mark.parametrize(
    ("declared", "outcome"),
    [
        ({}, "blank_answers"),
        ({"missing": 9}, "blank_answers"),
        ({"skipped": "NA"}, "fail"),
        ({"missing": "NA"}, "pass"),
    ],
)
def test_a_pass_that_rests_on_blanks_waits_until_they_are_declared(
    small_batches, declared, outcome
):
    found = score(design(**declared), SHEETS.encode())
    assert decisions(found) == ["pass", "fail", outcome, "pass", "fail"]


def test_a_replay_withholds_such_a_pass_too():
    sheets = f"{HEADER}\nfull{',A' * 12}\nblanks{',' * 7}{',A' * 5}\n".encode()
    assert decisions(simulate(design(), responses=sheets).scores) == ["pass", "blank_answers"]
    assert decisions(simulate(design(missing="NA"), responses=sheets).scores) == ["pass", "pass"]


def test_scores_stand_and_sources_whose_gaps_were_not_given_are_decided():
    frame = pl.read_csv(SHEETS.encode())
    long = frame.unpivot(index="id", variable_name="item", value_name="response")
    sessions = pl.Series("id", [f"s{n:020x}" for n in range(len(frame))])
    export = frame.select(sessions, pl.lit("x").alias("examinee"), *ITEMS)
    marks = SHEETS.replace("A", "1").replace("B", "0").encode()
    theta = score(design(), SHEETS.encode()).theta
    for found in (
        score(design(), frame),
        score(design(), long.write_csv().encode()),
        score(design(), export.write_csv().encode()),
        score(design(recorded="marks"), marks),
        score(design(missing=9), SHEETS.replace("A,,,,,,,", "A" + ",9" * 7).encode()),
    ):
        assert found.theta == pytest.approx(theta)
        assert decisions(found)[2] == "pass"


def test_a_sheet_that_is_only_headed_like_the_services_export_is_not_trusted():
    sheet = pl.read_csv(SHEETS.encode()).select("id", pl.lit("x").alias("examinee"), *ITEMS)
    assert decisions(score(design(), sheet.write_csv().encode()))[2] == "blank_answers"


def test_score_and_check_name_both_settings(ogive, save, tmp_path):
    write_bank(BANK, tmp_path / "bank.csv")
    write_design(design(), tmp_path / "design.toml")
    files = tmp_path / "design.toml", save(SHEETS)
    message = ogive("score", *files)[2]
    assert all(part in message for part in ("No decision for 1:", "--skipped NA", "--missing NA"))
    assert "Blanks       scored as not given" in ogive("check", *files)[1]
    assert "Blanks" not in ogive("check", *files, "--missing", "NA")[1]


def test_the_advice_on_an_omit_code_leads_to_a_design_that_counts_it_wrong(ogive, save, tmp_path):
    people = "".join(
        f"p{n},{n % 2},{n // 2 % 2},{8 if n == 0 else n // 4 % 2}\n" for n in range(40)
    )
    pilot = save("id,x,y,z\n" + people)
    assert "as skipped" in ogive("score", save("id,b\nx,0\ny,0\nz,0", "b.csv"), pilot)[2]
    options = "--model", "rasch", "--skipped", "8", "--no-report", "--out", tmp_path / "fit"
    assert ogive("calibrate", pilot, *options)[0] == 0
    assert read_design(tmp_path / "fit/design.toml").responses.skipped == ("8",)


def test_someone_who_skipped_all_that_they_were_given_is_not_warned_of():
    assert read_responses(b"id,q0,q1\np,skipped,\nq,0,1", BANK).ids == ["p", "q"]
