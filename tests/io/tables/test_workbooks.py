"""LibreOffice wrote the .ods and .xls samples; saved.* is formatted_options.xlsx and one sheet."""

import io
import re
import zipfile
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from ogive import InputError, read_bank, read_responses
from ogive._core.stored import reopening
from ogive.content.questions import Questions
from ogive.io.tables.workbooks import elements
from ogive.io.tables.workbooks.number_formats import shown
from tests.io.support import read_table

pytestmark = pytest.mark.filterwarnings("error")

CASES = Path(__file__).parents[1] / "cases" / "workbooks"


def workbook(**sheets):
    """A cell may be (value, format), or for a formula (formula, format, value)."""
    stream = io.BytesIO()
    with Workbook(stream) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows, 1):
                for column, cell in enumerate(row, 1):
                    value, code, *result = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(at, column, value, book.add_format({"num_format": code}), *result)
    return stream.getvalue()


def rewritten(book, change, part="xl/worksheets/sheet1.xml"):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(stream, "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == part else old.read(name))
    return stream.getvalue()


def test_a_workbook_keeps_its_digits_and_its_text():
    rows = [["Pilot"], ["id", "a", "intercept"], ["007", (1.23456789012345, "0.00"), 1e-12]]
    rows += [[1234567890123456, 1, "0.5"], [(9, '"Q"00'), (1, "0%"), 0]]
    bank = read_bank(workbook(Notes=[["Read me"], ["first"]], Items=rows))
    assert bank.ids == ("007", "1234567890123456", "Q09")
    assert bank.slopes[:, 0].tolist() == [1.23456789012345, 1, 1]
    assert bank.intercepts[:, 0].tolist() == [1e-12, 0.5, 0]


@pytest.mark.parametrize("name", ["formatted_options.xlsx", "saved.ods", "saved.xls"])
def test_wording_is_read_as_it_is_shown(name):
    bank = read_bank(CASES / name)
    assert [list(Questions(bank)[item].options) for item in bank.ids] == [
        ["1/3", "1/2", "3/4", "1 1/2"],
        ["0.5", "0.50", "0.05", "5.0"],
        ["7", "70", "007", "700"],
        ["TRUE", "FALSE", "None", "NA"],
    ]


@pytest.mark.parametrize("name", ["saved.ods", "saved.xls"])
def test_errors_and_dates_in_other_formats_do_not_pass_for_numbers(name):
    assert read_table(f"{CASES / name}#Hidden").rows()[0][:3] == ("x", "#DIV/0!", "1.23456789")
    with pytest.raises(InputError, match=r"row 2 \(item x\): .* is '(#DIV|2024-05-01)"):
        read_bank(f"{CASES / name}#Hidden")


@pytest.mark.parametrize("name", ["scripts.xlsx", "scripts.ods", "scripts.xls"])
def test_raised_and_lowered_text_stays_so(name):
    assert read_table(CASES / name)["text"].to_list() == ["10³ m", "H₂O", "2^(Q/2)", "bold word"]


def test_a_stored_session_finds_its_bank_as_it_was_read_then():
    with reopening():
        bank = read_bank(CASES / "typed_options.xlsx")
    assert bank.fingerprint == "d07de7ad4499feb9568a854f1ae212a62b46c0ae91f93e1d3458cf743a46a07c"


def test_typing_that_turned_into_a_date_is_refused_by_its_cell():
    with pytest.raises(InputError, match=r"row 3: option1 \(D3\) is a date.*as Text"):
        read_bank(CASES / "typed_options.xlsx")
    with pytest.raises(InputError, match="a is '2024-05-01 00:00:00', which is not a number"):
        read_bank(workbook(Items=[["a", "b"], [(45413, "d-mmm"), 0]]))


@pytest.mark.parametrize(
    ("number", "code", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.25, "0%", "25%"),
        (2.675, "0.00", "2.68"),
        (0.5, "0.0#", "0.5"),
        (-0.001, "0.00", "0.00"),
        (-1234567.891, "#,##0", "-1,234,568"),
        (4.5, "[$$-409]#,##0.00;[RED]\\-[$$-409]#,##0.00", "$4.50"),
        (-4.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($4.50)"),
        (4.5, "#,##0.00\\ [$€-407]", "4.50 €"),
        (999.9996, "0.00E+00", "1.00E+03"),
        (1.5, "?/?", "3/2"),
        (0.5, "# ?/8", "4/8"),
        (3.5 / 24, "h:mm", "3:30"),
        (15.5 / 24, "hh:mm:ss\\ AM/PM", "03:30:00 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (0, '"TRUE";"TRUE";"FALSE"', "FALSE"),
        *((0.3, code, None) for code in ("# ?/8", "000-00", "#,##0,", "[>5]0.0;0", "mm/dd/yy")),
    ],
)
def test_number_formats_give_what_libreoffice_shows_or_nothing(number, code, expected):
    assert shown(number, code) == expected


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_ids_and_chosen_texts_in_responses_are_read_as_shown(layout):
    options = {"option1": "0.5", "option2": "50%", "key": 2}
    bank = read_bank({"id": ["01"], "b": 0} | options)
    person, item, answer = (7, '"S"000'), (1, "00"), (0.5, "0%")
    wide, long = [["student", item], [person, answer]], [["student", "item", "response"]]
    rows = wide if layout == "wide" else [*long, [person, item, answer]]
    responses = read_responses(workbook(Answers=rows), bank, {"recorded": "texts"})
    assert (responses.ids, responses.matrix(range(1)).tolist()) == (["S007"], [[1]])


def test_a_failed_formula_is_not_a_blank():
    failed = ("=1/0", "General", "#DIV/0!")
    with pytest.raises(InputError, match=r"row 3 \(item x\): lower is '#DIV/0!'"):
        read_bank(workbook(Items=[["id", "b", "lower"], ["x", 0, failed]]))
    with pytest.raises(InputError, match=r"row 3: text \(D3\) shows #DIV/0!"):
        read_bank(workbook(Items=[["id", "b", "text"], ["x", 0, failed]]))


@pytest.mark.parametrize("stored", ["<v>0</v>", "<v></v>", ""])
def test_a_formula_that_was_never_worked_out_is_refused(stored):
    book = workbook(Items=[["id", "b", "lower"], ["x", 1, "=1/5"]])
    with pytest.raises(InputError, match=r"row 3: lower \(D3\) holds a formula, but not its value"):
        read_bank(
            rewritten(book, lambda xml: xml.replace("<v>0</v></c></row>", f"{stored}</c></row>"))
        )


def test_a_formulas_stored_value_is_read_and_other_sheets_do_not_matter():
    rows = [["id", "b", "lower"], ["x", 0, ("=1/5", "General", 0.2)]]
    assert read_bank(workbook(Items=rows, Sums=[["Sum"], ["=1+1"]])).lower[0] == 0.2


def test_cells_need_not_say_where_they_are():
    book = workbook(Items=[["id", "b", "text"], ["x", 0.5, "a < b_x000D_"], ["y", 1, "é"]])
    bare = rewritten(book, lambda xml: re.sub(r'<c r="[CD]\d"', "<c", xml))
    assert read_table(bare).rows() == [("x", "0.5", "a < b_x000D_"), ("y", "1", "é")]


def test_one_of_several_likely_sheets_must_be_named(save):
    path = save(workbook(Old=[["id", "b"], ["x", 0]], New=[["id", "b"], ["y", 0]]), "b.xlsx")
    with pytest.raises(InputError, match=r"b\.xlsx#Old, .*b\.xlsx#New"):
        read_bank(path)
    assert read_bank(f"{path}#New").ids == ("y",)


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml[:-40],
        lambda xml: xml.replace("<v>0</v>", "<v>99</v>"),
        lambda xml: xml.replace('r="B2"', 'r="2B"'),
        lambda xml: xml.replace('<row r="2"', '<row r="-2"'),
        lambda xml: xml.replace("<worksheet", '<!DOCTYPE x [<!ENTITY a "b">]><worksheet'),
    ],
)
def test_a_damaged_workbook_is_refused(change):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_bank(rewritten(workbook(Items=[["id", "b"], ["x", 1]]), change))


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r"<(/?)(\w)", r"<\1x:\2", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r'<(c|row) (r="\w+")([^>]*)>', r"<\1\3\n\2 >", xml).replace('"', "'"),
        lambda xml: re.sub(r' r="\w+"', "", xml).replace("<row", "<row><c/></row><row", 1),
        lambda xml: xml.replace("</row>", '<!-- <c r="Z9"><v>1</v></c> -->\r\n</row>'),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode("utf-16"),
    ],
)
def test_a_sheet_reads_alike_however_its_xml_is_spelt(change):
    book = workbook(Items=[["id", "a", "b"], ["x", 1, 1], ["y", 1, 0.5]])
    assert read_table(rewritten(book, change)).rows() == [("x", "1", "1"), ("y", "1", "0.5")]


def test_repeated_cells_and_rows_of_opendocument_are_written_out():
    def row(*cells, times=1):
        spelt = "".join(
            f'<table:table-cell table:formula="1>0" table:number-columns-repeated="{count}">'
            f"<text:p>{text}</text:p></table:table-cell>"
            for text, count in cells
        )
        return f'<table:table-row table:number-rows-repeated="{times}">{spelt}</table:table-row>'

    rows = f"<table:table-header-rows>{row(*zip('abc', (1, 1, 1), strict=True))}"
    rows += f"</table:table-header-rows>{row(('x', 2), ('y', 1), times=2)}{row(('', 2), ('z', 1))}"
    book = rewritten(
        (CASES / "scripts.ods").read_bytes(),
        lambda xml: re.sub("(?s)<table:table-row.*</table:table-row>", rows, xml),
        "content.xml",
    )
    assert read_table(book).rows() == [("x", "x", "y"), ("x", "x", "y"), (None, None, "z")]


@pytest.mark.parametrize("name", ["formatted_options.xlsx", "saved.ods", "scripts.ods"])
def test_a_sheet_reads_alike_in_many_batches(name, monkeypatch):
    def spaced(xml):
        bare = re.sub(r'<row r="\d+"', "<row", xml)
        return re.sub("(?=<(row|table:table|table:table-row) )", " " * 20_000, bare)

    part = "content.xml" if name.endswith("ods") else "xl/worksheets/sheet1.xml"
    whole = read_table(CASES / name)
    monkeypatch.setattr(elements, "_CHARACTERS_AT_ONCE", 50)
    assert read_table(rewritten((CASES / name).read_bytes(), spaced, part)).equals(whole)
