import csv
import io
import zipfile

import numpy as np
import pytest

from ogive import InputError
from ogive.io.output import csv_bytes, whole_folder, write_batches, write_table
from tests.io.support import read_table

RISKY = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\tx", "\rx", "'=x"]
HARMLESS = ["007", "-0.5", "a=b", "'tis", "1e5", "http://example.org", 'é, "q"\nr']


def test_csv_escapes_only_what_a_spreadsheet_would_run():
    text = csv_bytes({"=name": RISKY + HARMLESS, "theta": np.full(14, -1.5)}).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'=name", "theta"]
    assert rows == [["'" + cell, "-1.5"] for cell in RISKY] + [[cell, "-1.5"] for cell in HARMLESS]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx", "t.parquet"])
def test_our_own_output_reads_back_unchanged(tmp_path, name):
    # Only in CSV does the apostrophe keep a leading tab from being a stray space.
    ids = [cell for cell in RISKY + HARMLESS if name.endswith("sv") or cell == cell.strip()]
    write_table({"id": ids, "@x": np.resize([0.25, np.nan], len(ids))}, tmp_path / name)
    table = read_table(tmp_path / name)
    assert table["id"].to_list() == ids
    assert table["@x"][:2].to_list() == ["0.25", None]


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    write_table({"id": ["=1+1", "{=A1}", "http://example.org"]}, tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def failing_batches():
    yield {"x": [1]}
    raise InputError("a fault in the second batch")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_failed_write_leaves_the_old_file(save, name):
    path = save("old", name)
    with pytest.raises(InputError, match="second batch"):
        write_batches(failing_batches(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_failed_write_prints_nothing(capsys):
    with pytest.raises(InputError):
        write_batches(failing_batches(), None)
    assert not capsys.readouterr().out


def test_a_folders_files_appear_together_or_not_at_all(tmp_path):
    def write(name, batches):
        with whole_folder(tmp_path / "study") as folder:
            (folder / name).write_text("text")
            write_batches(batches, folder / "t.csv")

    def names():
        return sorted(path.name for path in tmp_path.rglob("*"))

    with pytest.raises(InputError):
        write("first", failing_batches())
    assert names() == []
    write("second", [{"x": [1]}])
    with pytest.raises(InputError):
        write("third", failing_batches())
    write("fourth", [{"x": [2]}, {"x": [3]}])
    assert names() == ["fourth", "second", "study", "t.csv"]
    assert (tmp_path / "study" / "t.csv").read_text() == "x\n2\n3\n"


def test_a_bad_destination_is_refused(save):
    with pytest.raises(InputError, match=r"only as \.csv, \.tsv, \.txt, \.xlsx, \.parquet\.$"):
        write_table({"x": [1]}, save("", "t.sav"))
    with pytest.raises(InputError, match=r"Did you mean '\.xlsx'"):
        write_table({"x": [1]}, save("", "t.xls"))
    with pytest.raises(InputError, match="cannot be written"):
        write_table({"x": [1]}, save("") / "t.csv")
