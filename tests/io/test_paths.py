"""Paths that begin with ~, and paths that name a sheet."""

import pytest

import ogive
from tests.support import status_of

PICTURE = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def test_a_bank_and_its_pictures_are_read_from_home_and_written_there(home):
    (home / "bank.csv").write_text("id,b,format,text\nq1,0,markdown,![x](x.png)\n")
    (home / "x.png").write_bytes(PICTURE)
    bank = ogive.read_bank("~/bank.csv")
    assert (list(bank.media), bank.files) == (["x.png"], (home / "bank.csv",))
    ogive.write_bank(bank, "~/copy/bank.csv")
    ogive.write_design(ogive.Design(bank), "~/copy/design.toml")
    assert (home / "copy/x.png").read_bytes() == PICTURE
    assert list(ogive.read_design("~/copy/design.toml").bank.media) == ["x.png"]
    assert list(home.parent.iterdir()) == [home]


def test_a_name_that_only_begins_with_a_tilde_is_a_name(home):
    (home.parent / "~$bank.csv").write_text("id,b\nq1,0\n")
    assert ogive.read_bank("~$bank.csv").ids == ("q1",)


def test_a_workbook_is_not_replaced_by_what_was_read_from_its_sheet(tmp_path, capsys):
    book = tmp_path / "book.xlsx"
    ogive.write_bank(ogive.read_bank({"b": [0.0, 1.0]}), book)
    before = book.read_bytes()
    assert status_of("convert", f"{book}#Sheet1", "--out", tmp_path / "bank.csv") == 0
    assert status_of("convert", f"{book}#Sheet1", "--out", book) != 0
    assert "is also an input" in capsys.readouterr().err
    assert book.read_bytes() == before
