"""A file gives the clean file's result however it was saved."""

import pytest

from ogive import InputError
from ogive.io.banks.reading import read_bank
from ogive.io.designs import read_design
from ogive.io.responses.reading import read_responses
from ogive.io.tables.files import read_text
from ogive.io.tables.table import open_table
from tests.io.support import read_table

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*was read as windows-")

BANK = "id,a,b,area,pvalue\n007,1.25,-0.5,Größe,0.45\nM02,0.8,1.125,café,0.5\nM03,2,0,Müller,NA\n"
ANSWERS = "id,007,M02,M03\n001,1,0,1\nJosé Müller,0,,1\np3,NA,1,0\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text.split("\n", 1)[0]) + "\n" + text.split("\n", 1)[1]


SAVED = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "Windows line ends": lambda t: t.replace("\n", "\r\n"),
    "doubled returns": lambda t: t.replace("\n", "\r\r\n"),
    "old Mac line ends": lambda t: t.replace("\n", "\r"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 2),
    "no last line end": str.rstrip,
    "byte-order mark": lambda t: t.encode("utf-8-sig"),
    "UTF-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "UTF-16 unmarked": lambda t: t.encode("utf-16-le"),
    "Windows-1252": lambda t: t.encode("cp1252"),
    "decomposed accents": lambda t: t.replace("é", "e\u0301"),
    "capitals": header(str.upper),
    "stray spaces": lambda t: t.replace(",", " ,\xa0 "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces round quotes": each_line(lambda line: '"' + line.replace(",", '" , "') + '"'),
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n  \n,,,\n"),
    "empty columns": each_line(lambda line: f",{line},,"),
    "title": lambda t: "Spring pilot, 2026\n\n" + t,
    "export details": lambda t: "Model:,2PL\nExported:,2026-01-02\n,,,\n" + t,
    "separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "typographic minus": lambda t: t.replace("-", "−"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_bank_is_the_same_bank(save, how):
    clean = {"id": ["007", "M02", "M03"], "a": [1.25, 0.8, 2], "b": [-0.5, 1.125, 0]}
    clean |= {"area": ["Größe", "café", "Müller"], "pvalue": ["0.45", "0.5", None]}
    assert read_bank(save(SAVED[how](BANK))).fingerprint == read_bank(clean).fingerprint


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("batched", [False, True])
def test_saved_responses_are_the_same_responses(request, save, how, batched):
    if batched:
        request.getfixturevalue("small_batches")
    responses = read_responses(save(SAVED[how](ANSWERS)), read_bank(BANK.encode()))
    assert responses.ids == ["001", "José Müller", "p3"]
    assert responses.matrix(range(3)).tolist() == [[1, 0, 1], [0, -1, 1], [-1, 1, 0]]
    assert not responses.extras


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_saved_design_is_the_same_design(save, encoding):
    save(BANK, "Größe.csv")
    text = '# Für die Prüfung\r\n[bank]\r\nfile = "Größe.csv"\r\n[stop]\r\nse = 0.25\r\n'
    design = read_design(save(text, "design.toml", encoding))
    assert (len(design.bank), design.stop.se) == (3, (0.25,))


def test_a_guessed_code_page_is_named():
    with pytest.warns(UserWarning, match="read as windows-1251"):
        assert read_text("Иван Петров".encode("cp1251")) == "Иван Петров"


def test_quoted_cells_survive_the_edges_of_blocks(small_batches):
    text = 'id,text\n1,"two\nlines, and ""quotes"""\n2,a 5" disk\n3,"\n\nx\ny"\n4,a 3" disk\n5,e\n'
    table = open_table(text.encode()).read()
    assert table.rows() == [
        ("1", 'two\nlines, and "quotes"', 2),
        ("2", 'a 5" disk', 3),
        ("3", "x\ny", 4),
        ("4", 'a 3" disk', 5),
        ("5", "e", 6),
    ]


def test_a_table_with_no_expected_names_is_found_under_its_title():
    assert read_table(b"Rules\n\nkind,low,high\nx,1,2\ny,,3\n").rows() == [
        ("x", "1", "2"),
        ("y", None, "3"),
    ]


def test_rs_own_text_format_is_read(save):
    table = read_table(save('"a" "b c"\n"x" 1.5 "two words"\n"y" 2 NA\n', "table.txt"))
    assert table.to_dict(as_series=False) == {
        "": ["x", "y"],
        "a": ["1.5", "2"],
        "b c": ["two words", "NA"],
    }


def test_a_row_that_stops_short_is_warned_of():
    with pytest.warns(UserWarning, match="row 3 has 3 of 4 cells"):
        read_bank(b"id,a,b,lower\nx,1,0,0.2\ny,1,0")


def test_a_gap_between_spaces_cannot_be_placed(save):
    with pytest.raises(InputError, match=r"row 3 has 3 of 4 cells\. Write NA"):
        read_bank(save("id a b lower\nx 1 0 0.2\ny   1 0.2", "bank.txt"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'id,a\nx,"open\ny,2\n', "row 2: a quoted cell does not close"),
        (b"id,a,a\nx,1,2\n", "two columns called 'a'"),
        (b"id,^a$\nx,1\n", "cannot be called"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        (b"PAR1\x15\x00 cut short", "Parquet"),
        (b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03", "Save it"),
    ],
)
def test_a_broken_file_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


def test_a_path_that_cannot_be_read_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)
