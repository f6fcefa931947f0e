import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ogive import Design, InputError, score
from ogive.content.marking import Marking
from ogive.io.banks.reading import read_bank
from ogive.io.output import write_table
from ogive.io.problems import Problems
from ogive.io.responses.reading import ResponseStream, read_responses
from ogive.irt import SparseResponses
from ogive.irt.coding import Coding

pytestmark = pytest.mark.filterwarnings("error")

BANK = read_bank(b"id,model,b1,b2\nM01,,0,\nM02,,0,\nL01,graded,0,1")
EXPECTED = [[1, 0, 2], [0, -1, 1], [-1, 1, -1]]
IDS = ["007", "7", "c"]
COLUMNS = {"id": IDS, "L01": [2, 1, None], "M01": [1, 0, None], "M02": [False, None, True]}
FLOATS = np.where(np.array(EXPECTED) < 0, np.nan, EXPECTED)


def matrix(source, bank=BANK, **coding):
    responses = read_responses(source, bank, coding)
    return responses.matrix(range(len(responses))).tolist()


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    "source",
    [
        b"id,M01,M02,L01\n007,1,0,2\n7,0,,1\nc,NA,1,.",
        b"l01,Student ID,m02,m01\n2.0,007,FALSE,1.0e+00\n1.0,7,nan,0.0\n,c,TRUE,",
        b'"",id,M01,M02,L01\n"1","007",1,0,2\n"2","7",0,NA,1\n"3","c",NA,1,NA',
        b"007,1,0,2\n7,0,,1\nc,,1,",
        b"person,item,response,seconds\n007,L01,2,3\n7,M01,0,4\n007,M01,1,5\nc,M02,1,6\n"
        b"7,L01,1,7\n007,M02,0,8\n7,M02,NA,9",
        b'{"subject_id": "007", "responses": {"M01": 1, "M02": 0, "L01": 2}}\n\n'
        b'{"subject_id": 7, "responses": {"M01": false, "M02": null, "L01": 1.0}}\n'
        b'{"subject_id": "c", "responses": {"M02": true}}\n',
        b'{"id": "007", "M01": 1, "M02": 0, "L01": 2}\n{"id": 7, "M01": 0, "L01": 1}\n'
        b'{"id": "c", "M02": 1}',
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes().set_index("id"),
    ],
)
def test_every_layout_gives_the_same_answers(source):
    assert matrix(source) == EXPECTED
    assert read_responses(source, BANK).ids == IDS


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.xlsx", "r.parquet"])
def test_every_container_gives_the_same_answers(tmp_path, name):
    write_table(COLUMNS | {"group": ["=x", "01", None]}, tmp_path / name)
    responses = read_responses(tmp_path / name, BANK)
    assert (responses.ids, responses.extras) == (IDS, {"group": ["=x", "01", None]})
    assert responses.matrix(range(3)).tolist() == EXPECTED


@pytest.mark.parametrize(
    "source",
    [
        b"1,0,2\n0,,1\n,1,",
        b"Pilot\n\n1,0,2,\n0,NA,1,\nNA,1,NA,",
        FLOATS,
        FLOATS.tolist(),
        np.ma.masked_less(EXPECTED, 0),
        pd.DataFrame(FLOATS),
    ],
)
def test_answers_with_no_header_are_in_bank_order(source):
    assert matrix(source) == matrix(source, lowest=0) == EXPECTED


@pytest.mark.parametrize("source", [b"1,0,2\nNA,NA,NA\n0,1,1", [[1, 0, 2], [None] * 3, [0, 1, 1]]])
def test_a_person_with_no_answers_keeps_their_place(source):
    with pytest.warns(UserWarning, match="no answers for '2'"):
        assert matrix(source) == [[1, 0, 2], [-1, -1, -1], [0, 1, 1]]


def test_numbered_items_are_told_from_answers():
    bank = read_bank({"b": [0, 0, 0]})
    assert matrix(b"3,2,1\n0,1,1", bank) == [[1, 1, 0]]
    assert matrix(b"1,0,1\n0,1,1", bank) == [[1, 0, 1], [0, 1, 1]]
    likert = read_bank({"b1": [0, 0, 0], "b2": 1}, model="graded")
    with pytest.raises(InputError, match="could be a header or a person's answers"):
        matrix(b"1,2,3\n3,3,1", likert, lowest=1)
    assert matrix(b"1,2,3\n3,3,1", likert, lowest=1, layout="wide") == [[2, 2, 0]]
    with pytest.raises(InputError, match="column '0' looks like an item"):
        matrix(b"id,0,1,2\np,0,1,1", bank)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,M01,L01\np,0,1\n\nq,1,3", "row 4 (item L01): 3 is not a category; the codes are from"),
        ("id,M01\np,0\nq,2", "set lowest = 1 if codes start at 1"),
        ("id,M01\np,-128", "-128 is not a category"),
        ("id,M01\np,256", "256 is not a category"),
        ("id,M01\np,0.5", "0.5 is not a category"),
        ("id,M01\np,yes", "'yes' is not a category"),
        (
            "id,M01,MO2\np,0,1",
            "'MO2' looks like an item, but is not in the bank. Did you mean 'M02'",
        ),
        ("id,M01,M02,L01,M17\np,0,1,1,1", "'M17' looks like an item"),
        ("id,M01,m01\np,0,1", "columns M01 and m01 are the same item"),
        ("id,V1,V2\np,0,1", "no column is named after an item"),
        ("id,M01\np,0\nq,1\nr,1\ns,0\nt,0\nu,1\np,1", "row 8: 'p' is also in row 2"),
        ("id,M01\np,0\n,1", "row 3: id is blank"),
        ("id,M01\n", "no people"),
        ("1,0\n0,0", "a column for each of the bank's 3 items, in order, but it has 2"),
        ("1,0,1,0\n0,0,1,1", "but it has 4"),
        ("person,item,response\np,M01,1\nq,M01,0\np,m01,1", "row 4: 'p' has already answered"),
        ("person,item,response\np,M03,1", "row 2: item 'M03' is not in the bank. Did you mean"),
        ("person,item,response\np,M01,0\np,M02,9", "row 3 (item M02): 9 is not a category"),
        ("person,item,answer,score\np,M01,0,1", "any of answer, score could hold the answers"),
        ("id,person,item,response\n1,p,M01,0\n2,p,M02,1", "Set id to the right column"),
        ('{"id": 1, "responses": {"M01": 0, "M01": 1}}', "row 1: 'M01' is given twice"),
        ('{"id": 1, "responses": {"M01": 0}}\n\n{"id": 2,', "row 3: Expecting"),
        ('{"id": 1, "responses": {"M01": 0}}\n\n{"id": 2, "responses": {"M01": 5}}', "row 3 (item"),
    ],
)
def test_a_fault_is_named_by_row_item_and_value(save, text, message):
    path = save(text)
    with pytest.raises(InputError, match=re.escape(message)) as error:
        read_responses(path, BANK)
    assert str(error.value).startswith(str(path))


def test_every_fault_is_found_at_once(small_batches):
    with pytest.raises(Problems) as error:
        matrix(b"id,M01,M2,L01\np,9,0,0\nq,9,0,0\nr,0,0,0\ns,0,0,0\nt,0,0,7\np,0,0,0")
    wanted = ["'M2'", "row 2 (item M01): 9", "row 6 (item L01): 7", "row 7: 'p'"]
    assert all(part in found for part, found in zip(wanted, error.value.messages, strict=True))


def test_declared_codes():
    text = b"id,M01,M02,L01\np,2,1,1\nq,-99,2,3\nr,1,skip,9"
    found = matrix(text, lowest=1, reversed=["L01"], missing=[9, -99, "Skip"])
    assert found == [[1, 0, 2], [-1, 1, 0], [0, -1, -1]]
    recode = {"L01": {"Never": 0, "rarely": 0, "often": 2}}
    assert matrix(b"id,L01\np,never\nq,Often", recode=recode) == [[-1, -1, 0], [-1, -1, 2]]


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("coding", [{}, {"reversed": "L01"}, {"key": {"M01": 1}}])
def test_many_ratings_with_no_zero_are_refused_whatever_stands_beside_them(layout, coding):
    people = pl.DataFrame({"id": range(30), "M01": [1, 0] * 15, "L01": [1, 2] * 15})
    people = people.with_columns(pl.col("M01") + ("key" in coding))
    if layout == "long":
        people = people.unpivot(index="id", variable_name="item", value_name="response")
    with pytest.raises(InputError, match=r"no 0 among 30 answers.*lowest = 1"):
        matrix(people, **coding)
    assert matrix(people, lowest=0, **coding)[0][2] == 1


def test_the_column_that_picks_a_prior_is_known_not_to_be_an_item():
    design = Design(BANK, prior={"by": "site", "groups": {"1": {"mean": 1}}})
    assert score(design, b"id,site,M01\np,1,0").extras == {"site": ["1"]}


def test_items_may_be_headed_by_numbers():
    folder = Path(__file__).parents[1] / "cases" / "numeric_header"
    likert = read_responses(folder / "likert.csv", coding={"lowest": 1})
    assert (len(likert), likert.item_ids, likert.extras["Name"][0]) == (300, list("12345"), "p0")
    assert likert.values[0].tolist() == [3, 2, 3, 4, 2]
    from_r = read_responses(folder / "answers.csv")
    assert (from_r.item_ids, from_r.ids[:2]) == (list("123456"), ["m0", "m1"])
    assert from_r.values[0].tolist() == [0, 1, 1, 1, 0, 1]
    with pytest.raises(InputError, match="'Total' looks like a summary"):
        read_responses(b"Name,1,2\nAnn,0,1\nBo,1,1\nTotal,1,2")
    bank = read_bank({"b": [0, 0]})
    assert matrix(b'"","1","2"\n"1",0,1\n"2",1,1\n"3",1,0', bank) == [[0, 1], [1, 1], [1, 0]]


@pytest.mark.parametrize("ids", [None, ["1", "2", "3"], ["x", "y", "z"]])
def test_numbers_that_could_be_a_header_or_answers_are_refused(ids):
    bank = ids and read_bank({"id": ids, "model": "graded", "b1": 0, "b2": 1})
    with pytest.raises(InputError, match="could be a header or a person's answers"):
        matrix(b"Pupil,1,2,3\np,3,3,1", bank, lowest=1)
    assert matrix(b"Pupil,1,2,3\np,3,3,1", bank, lowest=1, layout="headerless")[0] == [0, 1, 2]


def test_a_perfect_score_is_not_taken_for_codes_that_start_at_one():
    assert matrix(b"id,M01,M02\np,1,1") == [[1, 1, -1]]
    with pytest.raises(InputError, match="no 0 among 500 answers"):
        matrix({"M01": [1] * 250, "M02": 1})


def test_what_looks_undeclared_is_not_passed_over():
    with pytest.warns(UserWarning, match="set lowest = 1"):
        matrix(b"id,L01\np,1\nq,2")
    with pytest.raises(InputError, match=r"'anxious' could hold answers.*lacks M02, L01"):
        matrix(b"id,M01,anxious\np,0,1")
    with pytest.raises(InputError, match="'second' could hold answers"):
        matrix(b"id,M01,second\np,A,B", key={"M01": "A", "M02": "B"})
    with pytest.raises(InputError, match="row 3 is empty, and people have no ids"):
        matrix(b"M01,M02\n0,1\n,\n1,1")
    with pytest.warns(UserWarning, match="no answers for '2'"):
        assert len(matrix(b"M01,M02\n0,1\nNA,\n1,1")) == 3
    assert matrix(b"id,examinee,group,M01\np,1,2,0") == [[0, -1, -1]]
    assert matrix(b"id,M01,M17,anxious\np,0,1,1", extras=["m1*", "anxious"]) == [[0, -1, -1]]


@pytest.mark.parametrize("key", ["item,key\nM01,B\nM02,a\nM02,C", {"M01": "b", "M02": ["A", "C"]}])
def test_choices_are_scored_by_their_key(save, key):
    key = save(key) if isinstance(key, str) else key
    text = b"id,M01,M02,L01\np,B,c,2\nq,D,A,\nr,,E,0"
    assert matrix(text, key=key) == [[1, 1, 2], [0, 1, -1], [-1, 0, 0]]
    with pytest.raises(InputError, match=r"row 4 \(item M02\): 'E' is not a category"):
        matrix(text, key=key, choices=list("ABCD"))
    with pytest.raises(InputError, match="'X' is not a category"):
        matrix(text.replace(b"D", b"X"), key=key)


def test_a_key_may_be_one_row(save):
    assert matrix(b"3,2,1\n3,3,0", key=save("M01,M02\n3,2"), layout="headerless") == [
        [1, 1, 1],
        [1, 0, 0],
    ]


@pytest.mark.parametrize(
    ("coding", "message"),
    [
        ({"reversed": ["L1"]}, "unknown item 'L1'. Did you mean 'L01'"),
        ({"key": {"L01": 1, "M01": 1}}, "item L01 has 3 categories"),
        ({"key": {"M01": 9}, "missing": 9}, "blank or a missing code"),
        ({"recode": {"M01": {1: 2}}}, "from 0 to 1"),
        ({"reversed": "L01", "highest": 4}, "span 5 codes"),
        ({"lowset": 1}, "Did you mean 'lowest'"),
    ],
)
def test_a_coding_that_does_not_fit_is_refused(coding, message):
    with pytest.raises(InputError, match=message):
        matrix(b"id,M01,L01\np,0,0", **coding)


def test_one_code_at_a_time():
    coding = Coding(lowest=1, missing=9, reversed="y")
    steps = {"id": ["x", "y"], "model": "graded", "b1": 0, "b2": 1, "b3": 2, "b4": 3}
    marking = Marking(read_bank(steps), coding)
    assert [marking.category("x", code) for code in (1, "5", 5.0, 9, None)] == [0, 4, 4, -1, -1]
    assert (marking.category("y", 5), marking.code("y", 0)) == (0, 5)
    for code in (0, 6):
        with pytest.raises(InputError, match="the codes are from 1 to 5"):
            marking.category("x", code)
    assert Coding(**coding.given()) == coding


def test_with_no_bank_the_file_names_the_items():
    text = b"id,group,site,q1,q2\np,1,north,1,5\nq,2,south,2,4"
    with pytest.raises(InputError, match="'site' holds no numbers"):
        read_responses(text)
    coding = {"extras": "site", "lowest": 1, "reversed": "q2"}
    with pytest.raises(InputError, match="needs highest"):
        read_responses(text, None, coding)
    responses = read_responses(text, None, coding | {"highest": 6})
    assert list(responses.item_ids) == ["q1", "q2"]
    assert responses.extras == {"group": ["1", "2"], "site": ["north", "south"]}
    assert responses.matrix(range(2)).tolist() == [[0, 1], [1, 2]]


def test_long_data_may_name_people_by_row_names():
    assert read_responses(b",item,response\np,M01,0\np,M02,1", BANK).ids == ["p"]


def test_an_item_may_be_called_x():
    assert list(read_responses(b"id,x,y\np,0,1").item_ids) == ["x", "y"]


def test_long_data_stay_sparse_and_in_order():
    text = b"person,group,item,response,time\np,a,z,1,3\nq,b,y,0,4\np,,y,0,5"
    responses = read_responses(text)
    assert isinstance(responses, SparseResponses)
    assert (responses.item_ids, responses.extras) == (("z", "y"), {"group": ["a", "b"]})
    assert responses.offsets.tolist() == [0, 2, 3]
    assert (responses.items.tolist(), responses.values.tolist()) == ([0, 1, 1], [1, 0, 0])


def test_a_short_form_of_a_large_bank_is_held_sparsely():
    responses = read_responses(b"id,900,17\np,1,0\nq,,1", read_bank({"b": np.zeros(1000)}))
    assert (responses.items.tolist(), responses.values.tolist()) == ([899, 16, 16], [1, 0, 1])
    assert responses.offsets.tolist() == [0, 2, 3]


def test_a_stream_yields_batches_before_it_has_read_the_end(small_batches):
    stream = iter(ResponseStream(b"M01,M02\n" + b"0,1\n" * 50 + b"0,7\n", BANK))
    assert 0 < len(next(stream)) < 50
    with pytest.raises(InputError, match="row 52"):
        list(stream)


def test_long_rows_in_any_order_come_back_by_person(small_batches, monkeypatch):
    monkeypatch.setattr("ogive.io.tables.spool._BYTES_IN_MEMORY", 1)
    rng, bank = np.random.default_rng(3), read_bank({"id": list("wxyz"), "b": 0})
    rows = [(f"p{p}", item, int(rng.integers(2))) for p in range(7) for item in bank.ids]
    rows = [rows[at] for at in rng.permutation(len(rows))[:22]]
    # The site is given in some of a person's rows, and the time starts to vary only late.
    text = "person,item,response,site,time\n" + "".join(
        f"{p},{item},{x},{p.upper() * (item == 'w')},{at // 21}\n"
        for at, (p, item, x) in enumerate(rows)
    )
    found = read_responses(text.encode(), bank)
    assert found.ids == list(dict.fromkeys(p for p, _, _ in rows))
    for at, person in enumerate(found.ids):
        own = slice(*found.offsets[at : at + 2])
        answers = [
            (bank.ids[i], x) for i, x in zip(found.items[own], found.values[own], strict=True)
        ]
        assert answers == [(item, x) for p, item, x in rows if p == person]
    assert found.extras == {"site": [p.upper() if f"{p},w" in text else None for p in found.ids]}
    with pytest.raises(InputError, match=f"row 24: '{rows[0][0]}' has already answered"):
        read_responses(f"{text}{rows[0][0]},{rows[0][1]},0,,".encode(), bank)
