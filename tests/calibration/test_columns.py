"""A study's file holds much besides the items."""

import io

import numpy as np
import polars as pl
import pyreadstat
import pytest

import ogive
from tests.calibration.simulated import pilot

IDS = [f"Q{item}" for item in range(1, 7)]
RATINGS = pl.DataFrame(pilot("graded", 200, 6)[2] + 1, IDS)
STUDY = RATINGS.select(
    pl.int_range(1000, 1200).alias("PatID"),
    pl.Series("sex", [1.0, 2.0] * 100),
    *IDS,
    pl.Series("site", ["north", "south"] * 100),
)


def calibrate(source, coding=None, **options):
    coding = {"lowest": 1, "highest": 4} | (coding or {})
    return ogive.calibrate(source, "graded", coding=coding, priors="never", **options)


@pytest.mark.parametrize(
    "keep", [["Q1:Q4"], ["q4:q2", "Q1"], ["Q[1-4]*"], IDS[:4]], ids=lambda keep: keep[0]
)
def test_keep_names_the_items_and_the_design_scores_the_same_file(keep):
    fit = calibrate(io.StringIO(STUDY.write_csv()), keep=keep)
    assert fit.bank.ids == tuple(IDS[:4])
    assert fit.log_likelihood == pytest.approx(calibrate(RATINGS[IDS[:4]]).log_likelihood)
    assert list(ogive.score(fit.design, STUDY).extras) == ["PatID", "sex", "Q5", "Q6", "site"]


def test_keep_applies_to_long_files_and_listed_items_but_not_to_anchors():
    long = RATINGS.with_row_index("id").unpivot(index="id", variable_name="item")
    assert calibrate(long, keep="Q2:Q5").bank.ids == tuple(IDS[1:5])
    first = calibrate(STUDY, items={"id": IDS, "text": "How often?"}, keep="Q1:Q4")
    assert first.bank.ids == tuple(IDS[:4])
    linked = calibrate(STUDY, anchors=first.design, keep="Q6")
    assert linked.bank.ids == (*IDS[:4], "Q6")
    assert calibrate(STUDY, anchors=linked.design, keep="Q5").bank.ids[-1] == "Q5"
    assert linked.answers == 5 * len(STUDY)


def test_columns_that_are_no_items_are_named_together():
    with pytest.raises(ogive.InputError, match=r"'PatID' holds many.*1000.*site.*--keep"):
        calibrate(STUDY)
    with pytest.raises(ogive.InputError, match="keep names the unknown item 'Q9'"):
        calibrate(STUDY, keep="Q1:Q9")
    with pytest.raises(ogive.InputError, match=r"Q1\): 9 is.*And 5 more\. If .* in keep"):
        calibrate(pl.concat([RATINGS, RATINGS.head(1).select(pl.all() * 0 + 9)]))


def test_groups_go_by_their_spss_labels_and_a_prior_by_either(tmp_path):
    path = tmp_path / "study.sav"
    pyreadstat.write_sav(STUDY, path, variable_value_labels={"sex": {1: "Male", 2: "Female"}})
    fit = calibrate(path, keep="Q*", group="sex")
    assert list(fit.groups) == ["Female", "Male"]

    def scores(source, first, second):
        groups = {first: {"mean": -1}, second: {"mean": 1}}
        return ogive.score(fit.design.replace(prior={"by": "sex", "groups": groups}), source).theta

    expected = scores(STUDY, "1", "2")
    assert scores(path, "Male", "Female") == pytest.approx(expected)
    assert scores(path, "1", "2") == pytest.approx(expected)


def test_a_design_that_names_the_pilots_ids_reads_the_services_export():
    design = calibrate(STUDY, {"id": "PatID"}, keep="Q*").design
    sessions = pl.Series("id", [f"s{n:020x}" for n in range(len(STUDY))])
    export = RATINGS.select(sessions, pl.lit("visitor").alias("examinee"), *IDS)
    assert ogive.score(design, export).ids == sessions.to_list()
    assert calibrate(export, anchors=design).people == len(STUDY)


def test_choices_in_letters_are_marked_by_the_keys_of_the_listed_items():
    marks = pilot("2pl", 200, 6)[2]
    choices = pl.DataFrame(np.where(marks, "A", "B"), IDS)
    fit = ogive.calibrate(choices, items={"id": IDS, "key": "A"}, coding={"recorded": "choices"})
    assert fit.items["mean"].to_list() == pytest.approx(marks.mean(axis=0))
