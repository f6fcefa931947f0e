"""Answers as SPSS, Stata, Qualtrics and REDCap export them."""

import io
import sys

import pandas as pd
import pyreadstat
import pytest

from ogive import InputError, read_bank, read_responses
from ogive.irt import SKIPPED
from tests.io.tables.test_workbooks import workbook

pytestmark = pytest.mark.filterwarnings("error")

BANK = read_bank({"id": ["Q1", "Q2", "Q3"], "b": 0})


def matrix(responses):
    return responses.matrix(range(len(responses))).tolist()


@pytest.fixture
def sav(tmp_path):
    frame = pd.DataFrame({"id": ["007", "8", "9"], "Q1": [1, 8, 0], "Q2": [-1, 9.5, None]})
    declared = {"Q1": [8], "Q2": [{"lo": 9, "hi": 99}, -1], "Q3": ["X"]}
    labels = {"Q1": {0: "wrong", 1: "right"}}
    path = tmp_path / "answers.sav"
    frame = frame.assign(Q3=["X", "1", "0"])
    pyreadstat.write_sav(frame, path, missing_ranges=declared, variable_value_labels=labels)
    return path


def test_spss_missing_values_are_blank_unless_they_are_declared_as_skips(sav):
    found = read_responses(sav, BANK)
    assert (found.ids, matrix(found)) == (["007", "8", "9"], [[1, -1, -1], [-1, -1, 1], [0, -1, 0]])
    assert matrix(read_responses(sav.read_bytes(), BANK, {"skipped": 8}))[1] == [SKIPPED, -1, 1]


@pytest.mark.parametrize("version", [10, 15])
def test_statas_extended_missing_values(tmp_path, version):
    frame, path = pd.DataFrame({"id": [1, 2, 3], "Q1": [0, "a", "b"], "Q2": 1}), tmp_path / "a.dta"
    pyreadstat.write_dta(frame, path, version=version, missing_user_values={"Q1": ["a", "b"]})
    found = read_responses(path, coding={"skipped": ".b"})
    assert (found.ids, matrix(found)) == (["1", "2", "3"], [[0, 1], [-1, 1], [SKIPPED, 1]])


def test_a_damaged_file_and_a_missing_extra_are_named(sav, monkeypatch):
    for length in (10, 300, -20):
        with pytest.raises(InputError, match="cannot be read as SPSS data"):
            read_responses(sav.read_bytes()[:length], BANK)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"ogive\[spss\]"):
        read_responses(sav, BANK)


NAMES = ["StartDate", "Status", "Finished", "ResponseId", "Q1", "Q2", "Q2_2_TEXT"]
WORDING = ["Start Date", "Response Type", "Finished", "Response ID", "2, or\n3?", "Why?", "Other"]
IDS = ["startDate", "status", "finished", "_recordId", "QID1", "QID2", "QID2_2_TEXT"]
PEOPLE = [["2020-01-01", 0, 1, "R_1", 1, 0, "no"], ["2020-01-02", 0, 0, "R_2", 0, "", "yes"]]
ROWS = [WORDING, [f'{{"ImportId":"{name}"}}' for name in IDS], *PEOPLE]
QUALTRICS = pd.DataFrame(ROWS, columns=NAMES).to_csv(index=False)


@pytest.mark.parametrize(
    "source",
    [
        QUALTRICS.encode(),
        f"sep=,\n{QUALTRICS}".encode(),
        pd.DataFrame(ROWS, columns=NAMES).to_csv(index=False, sep="\t").encode("utf-16"),
        pd.read_csv(io.StringIO(QUALTRICS)),
        workbook(Sheet0=[NAMES[:-1], WORDING[:-1], *(row[:-1] for row in PEOPLE)]),
        pd.DataFrame(PEOPLE, columns=NAMES).iloc[:, :-1],
    ],
    ids=["csv", "titled", "tsv", "frame", "excel", "one header"],
)
@pytest.mark.parametrize("bank", [None, BANK])
def test_qualtrics_headers_and_metadata_are_not_answers(source, bank):
    found = read_responses(source, bank)
    assert found.item_ids == (bank.ids if bank else ["Q1", "Q2"])
    assert (found.ids, [row[:2] for row in matrix(found)]) == (["R_1", "R_2"], [[1, 0], [0, -1]])
    assert found.extras["Finished"] == ["1", "0"]


def test_a_fault_in_a_qualtrics_file_has_its_own_row():
    with pytest.raises(InputError, match=r"row 5 \(item Q1\): 7 is not"):
        read_responses(QUALTRICS.replace("R_2,0", "R_2,7").encode(), BANK)


@pytest.mark.parametrize("bank", [None, BANK])
def test_redcap_names_people_by_record_and_may_have_a_row_for_each_event(bank):
    text = "record_id,redcap_event_name,Q1,Q2,quiz_complete\n1,pre,0,1,2\n1,post,1,1,2\n2,pre,0,0,0"
    found = read_responses(text.encode(), bank)
    assert found.ids == ["1", "1", "2"]
    assert list(found.extras) == ["redcap_event_name", "quiz_complete"]
    with pytest.raises(InputError, match="row 3: '1' is also in row 2"):
        read_responses(text.replace("post", "pre").encode(), bank)


def test_real_exports(real):
    bank = read_bank({"id": ["Q1"], "b": 0})
    found = read_responses(real / "layouts/qualtrics_sample.csv", bank, {"lowest": 1})
    assert (found.ids, matrix(found)) == (["R_2YPOQ602ER1jkf1"], [[1]])
    bank = read_bank({"id": ["demographics_complete"], "b": 0})
    assert read_responses(real / "layouts/redcap_dag.csv", bank).ids == ["331-1", "331-2", "332-3"]
