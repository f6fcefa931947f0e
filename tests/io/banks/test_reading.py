import re

import pytest

from ogive import InputError, read_bank
from ogive.content.marking import Marking
from ogive.io.problems import Problems
from ogive.irt.coding import Coding

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a1,d,g,u\nM07,1,0,-0.9,1", "row 2 (item M07): g is -0.9, but must be in [0, 1). Is"),
        ("Title\n\nid,a,b\nx,1,0\n\ny,1,oops", "row 6 (item y): b is 'oops', which is not a"),
        ("id,a,b\nx,,0", "row 2 (item x): a is blank"),
        ("id,a,b\nx,1,", "row 2 (item x): b is blank"),
        ("id,b,lower\nx,1,#N/A", "lower is '#N/A', which is not a number"),
        ("id,a,b\nx,1,inf", "b is 'inf', which is not a number"),
        ("id,a,b\nx,1,0\nx,1,1", "row 3 (item x): id is used by an earlier item"),
        ("id,a,b\nx,1,0\nTotal,1,0", "row 3: 'Total' looks like a summary"),
        ("id,a,b\nx,1,2,0.5", "row 2: '0.5' is in column 4, which has no header"),
        ("a,b,c,d\n1,0,0.7,0.6", "c is 0.7, but must be below upper"),
        ("alphaj,betaj1,betaj2\n1,1,0", "betaj2 is out of order"),
        ("alphaj,deltaj1,deltaj2,deltaj3\n1,1,,0", "deltaj3 follows a blank one"),
        ("id,model,a,b\nx,gradded,1,0", "model 'gradded' is unknown. Did you mean 'graded'?"),
        ("id,model,a,b,lower\nx,2pl,1,0,0.2", "the item's model has no lower asymptote"),
        ("id,model,a,b\nx,trial,1,0", "trial takes no parameters"),
        ("id,a,b,intercept\nx,1,0,0", "b is given as well as an intercept"),
        ("id,a_x,a_y,b\nx,1,1,0", "b needs one trait"),
        ("id,a_x,a_y,intercept\nx,1,,0", "a_y is blank"),
        (",a1,a2,d\nx,1,NA,0", "a2 is blank"),
        ("id,a,a_x,intercept\nx,1,1,0", "a and a_x both look like slopes"),
        ("id,a,A,b\nx,1,1,0", "differ only in case"),
        ("ID,MODEL,PAR1,PAR2,PAR3\nx,3PL,1,0,", "PAR3 is blank"),
        ("ID,MODEL,PAR1,PAR2,PAR3\nx,2PL,1,0,0.2", "PAR3 is given, but this item's model has 2"),
        ("ID,MODEL,PAR1,PAR2,PAR3\nx,GR,1,1,0", "PAR3 is out of order"),
        ("ID,MODEL,PAR1,PAR2\nx,4PL,1,0", "MODEL must be 1PL"),
        ("itemID,a,CB1,CB2,NCAT\nx,1,0,1,5", "NCAT must be one more"),
        ("1\tx\t1\t1\t4\t3\t1\t0\t1\t1", "row 1 (item x): model number must be 1"),
        ("1\tx\t1\t1\t2\t2\t0\t1\n1\ty\t2\t1\t2\t2\t0\t1", "groups 1, 2"),
        (",a1,d0\nx,1,0", "is blank"),
        ("id,area\nx,y", "no column holds item parameters"),
        ("id,a,b\n", "no items"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named_in_the_files_own_terms(save, text, message):
    path = save(text)
    with pytest.raises(InputError, match=re.escape(message)) as error:
        read_bank(path)
    assert str(error.value).startswith(str(path))


@pytest.mark.parametrize(
    "header",
    [
        "guess",
        "slope",
        "disc",
        "a2",
        "Gussng2",
        "a_se",
        "b_se",
        "b_2",
        "lowr",
        "difficulty",
        "irt_c",
        "c1",
    ],
)
def test_a_column_like_a_parameter_never_becomes_an_attribute(header):
    with pytest.raises(InputError, match="looks like a parameter"):
        read_bank(f"id,a,b,{header}\nx,1,0,0.2".encode())


def test_every_fault_is_found_at_once():
    with pytest.raises(Problems, match="And 2 more") as error:
        read_bank(b"id,a,b,lower\nw,1,0,0\nx,one,0,0\ny,1,,0\nz,1,0,2")
    places = [message.split(": ")[0] for message in error.value.messages]
    assert places == [f"the file, row {at} (item {n})" for at, n in zip("345", "xyz", strict=True)]


def test_settings_are_checked():
    for settings, message in [
        ({"D": 0}, "D is 0"),
        ({"layout": "mrit"}, "Did you mean 'mirt'"),
        ({"model": "grade"}, "Did you mean 'graded'"),
        ({"layout": "jscat"}, "no place beside the others in the jscat layout"),
    ]:
        with pytest.raises(InputError, match=message):
            read_bank({"a": [1], "b": [0]}, **settings)
    with pytest.raises(InputError, match="none is partial_credit"):
        read_bank(b"alphaj,betaj1,betaj2\n1,0,1", model="partial_credit")


def test_attributes_stay_as_written():
    text = b"id,b,Code,discipline,difficulty,region,se_b\nx,0,007,maths,easy,NA,0.1\ny,0,1.10,,,EU,"
    assert read_bank(text, model="rasch").attributes == {
        "code": ("007", "1.10"),
        "discipline": ("maths", None),
        "difficulty": ("easy", None),
        "region": ("NA", "EU"),
        "se_b": (0.1, None),
    }


@pytest.mark.parametrize(
    "text", [b"name,b\nx,0", b",item,b\n0,x,0", b",label,b\nx,other,0", b"X,id,b\nother,x,0"]
)
def test_ids_come_from_the_column_that_names_the_items(text):
    assert read_bank(text).ids == ("x",)


def test_standard_errors_follow_their_parameters_scale():
    bank = read_bank({"a": [1], "b": [0], "se_a": [0.1], "se_b": [0.2]}, D=2)
    assert bank.attributes == {"se_a": (0.2,), "se_b": (0.2,)}


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("a,b", 200_001, "more than 200,000 items"),
        (",".join(f"a_t{k}" for k in range(51)), 1, "51 traits"),
        ("a,b100", 1, "101 categories"),
        ("a1,a999999999999,d", 1, "traits, but the limit is 50"),
    ],
)
def test_a_bank_past_the_limits_is_refused(header, rows, message):
    row = ",".join("1" * (header.count(",") + 1))
    with pytest.raises(InputError, match=message):
        read_bank((header + f"\n{row}" * rows).encode())


def test_a_bank_at_the_limits_of_traits_and_categories_loads():
    columns = {f"a_t{k}": [1] for k in range(50)} | {f"intercept{k}": [-k] for k in range(1, 100)}
    bank = read_bank(columns, model="graded")
    assert (len(bank.traits), bank.categories[0]) == (50, 100)


def test_likert_options_follow_the_coding():
    scale = {"option1": "never", "option2": "at times", "option3": "often"}
    models = {"id": ["x", "y", "z"], "model": ["graded", "graded", "trial"]}
    bank = read_bank(models | {"b1": [0, 0, None], "b2": [1, None, None]} | scale)

    def scores(item, **coding):
        return [
            option.category for option in Marking(bank, Coding(lowest=1, **coding)).options(item)
        ]

    assert scores("x") == [0, 1, 2]
    assert scores("x", reversed="x") == scores("z", reversed="z") == [2, 1, 0]
    assert scores("y", recode={"y": {1: 0, 2: 0, 3: 1}}) == [0, 0, 1]
    with pytest.raises(InputError, match="3 options for 2 categories"):
        scores("y")
