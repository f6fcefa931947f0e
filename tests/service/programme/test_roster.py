"""Rosters as they are pasted and saved."""

import io

import pytest
import xlsxwriter

import ogive
from ogive.service.programme.roster import read_roster
from tests.service.support import accepted, rows_of, three_items

PLAIN = three_items()
GROUPED = three_items(prior={"by": "year", "groups": {"6": {"mean": 1}, "7": {"mean": 2}}})
ANA, BO = ("Ana García", {"Class": "7b"}), ("Bo Li", {"Class": "7a"})


def people(content, design=PLAIN, **choices):
    lines = read_roster(
        content if isinstance(content, bytes) else content.encode(), design, **choices
    ).lines
    return [line.problem or (line.person.examinee, line.person.attributes) for line in lines]


@pytest.mark.parametrize(
    "content",
    [
        "Name\tClass\nAna García\t7b\nBo Li\t7a",
        "\ufeffClass;Name\r\n7b;Ana Garci\u0301a\r\n\r\n7a; Bo  Li \r\n;\r\n",
        'Name,Class\n"Ana García",7b\nBo Li,7a\n'.encode("utf-16"),
    ],
)
def test_any_way_of_saving_gives_the_same_people(content):
    assert people(content) == [ANA, BO]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ana García", [("Ana García", {})]),
        ("007\n008\nNA", [("007", {}), ("008", {}), ("NA", {})]),
        ("Student\nAna García", [("Ana García", {})]),
        ("Ana\ta@x.org\nBo\t", [("Ana", {"email": "a@x.org"}), ("Bo", {})]),
        ("Class,7b\nName,Class\nAna García,7b", ["is above the header", ANA]),
        (
            "Ana\tteacher\nBo\tstudent\n---",
            [
                ("Ana", {"column 2": "teacher"}),
                ("Bo", {"column 2": "student"}),
                "has nothing under column 1",
            ],
        ),
        ("Li, Bo", [("Li Bo", {"column 1": "Li", "column 2": "Bo"})]),
        ("Bo Li, blue", [("Bo Li", {"column 2": "blue"})]),
        ("Bo, 7a", [("Bo", {"column 2": "7a"})]),
        ("*Name,*Class\nAna García,7b", [ANA]),
        ("Name,Student ID\nAna,007", [("007", {"Name": "Ana"})]),
        ("Name;Vorname\nLi;Bo", [("Bo Li", {"Name": "Li", "Vorname": "Bo"})]),
        ("Nimi,Luokka\nAna,7b\nBo,7a", [("Ana", {"Luokka": "7b"}), ("Bo", {"Luokka": "7a"})]),
        ("Spring term\nName,Class\nAna García,7b", ["is above the header", ANA]),
        ("Name,Class\n,7b\nName,Class", ["has nothing under Name", "repeats the header"]),
    ],
)
def test_the_header_and_who_is_who_are_recognised(content, expected):
    assert people(content) == expected


def test_what_was_guessed_can_be_overruled():
    assert people("Student\nAna", has_header=False) == [("Student", {}), ("Ana", {})]
    assert people("Nimi\nAna", has_header=True) == [("Ana", {})]
    assert people("Name,Mail\nAna,a@x.org", examinee=["Mail"]) == [("a@x.org", {"Name": "Ana"})]
    assert "quotes" in people("Ana\nLi, Bo\nCy")[1]
    with pytest.raises(ogive.InputError, match="no people"):
        people("Name,Class")
    with pytest.raises(ogive.InputError, match="over 5,000"):
        people("a\n" * 5001)


def test_groups_and_extra_time_are_read_and_checked():
    text = "Name,Year,Extra time\nAna,6,25%\nBo,,50\nCy,8,\nDi,7,1.5\nEd,7,2"
    ana, bo, *bad = read_roster(text.encode(), GROUPED).lines
    assert [line.person[:4] for line in (ana, bo)] == [("Ana", "6", {}, 25), ("Bo", None, {}, 50)]
    assert [line.problem.split("'")[1] for line in bad] == ["8", "1.5", "2"]
    assert read_roster(b"Ana\t6\nBo\t7", GROUPED).lines[1].person.group == "7"


@pytest.mark.parametrize("heading", ["Extra time (minutes)", "Extended time allowed"])
def test_extra_time_under_another_heading_is_not_dropped(heading):
    ana, bo, cy = read_roster(f"Name,{heading}\nAna,25%\nBo,No\nCy,15".encode(), PLAIN).lines
    assert [(it.person.extra_time_percent, it.problem) for it in (ana, bo)] == [
        (25, None),
        (0, None),
    ]
    assert "must be a percentage" in cy.problem


def test_a_second_roster_fills_the_columns_of_the_first(serve):
    service = serve(PLAIN)
    service.create(attributes={"Class": "7b"})
    [line] = accepted(service.post("/v1/rosters/check", content="name,CLASS\nBo,7b"))["lines"]
    assert line["person"]["attributes"] == {"Class": "7b"}


def test_a_workbook_is_read_as_it_is_shown():
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["ID", "Extra time", "Born"])
        for column, (value, shown) in enumerate([(7, "000"), (0.25, "0%"), (40180, "d/m/yy")]):
            sheet.write(1, column, value, book.add_format({"num_format": shown}))
    [line] = read_roster(stream.getvalue(), PLAIN).lines
    assert line.person[:4] == ("007", None, {"Born": "2010-01-02"}, 25)


def test_duplicates_are_shown_first_and_columns_reach_links_and_results(serve):
    service = serve(PLAIN)
    service.taker("Cy")
    service.taker("Di").take(1, 1, 1)
    text = "Name,Email\nAna,a@x.org\nANA,b@x.org\nCy,\nDi,d@x.org"
    lines = accepted(service.post("/v1/rosters/check", content=text))["lines"]
    assert [(line["duplicate"], line["is_retake"]) for line in lines] == [
        (None, False),
        ("is also on line 2", False),
        ("has an unused link", False),
        (None, True),
    ]
    assert len(service.listed()) == 2
    wanted = [line["person"] for line in lines if not line["duplicate"]]
    links = accepted(service.post("/v1/links", json={"examinees": wanted}), 201)
    assert [link["attributes"] for link in links] == [{"Email": "a@x.org"}, {"Email": "d@x.org"}]
    assert [row["Email"] for row in rows_of(service.export("results"))] == [
        "",
        "",
        "a@x.org",
        "d@x.org",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "a@x.org, b@x.org, A@x.org",
        "a@x.org;b@x.org;",
        "a@x.org b@x.org",
        'Lee, Ann <a@x.org>; "Wu, Bo" <b@x.org>',
    ],
)
def test_a_line_of_addresses_is_a_list_of_people(line):
    assert people(line) == [("a@x.org", {}), ("b@x.org", {})]


def test_addresses_are_split_only_where_there_is_nothing_else():
    assert len(people(", ".join(f"p{n}@x.org" for n in range(40)))) == 40
    assert len(people("Ann, a@x.org, parent@x.org")) == 1
    assert len(people("a@x.org, parent@x.org\nb@x.org, other@x.org")) == 2


def test_an_empty_column_of_ids_names_nobody():
    assert people("Name,ID number,Class\nAna García,,7b\nBo Li,,7a") == [ANA, BO]
