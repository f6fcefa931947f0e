"""Blueprints from files, and those that are refused."""

import re
import subprocess
import sys

import pytest

import ogive
from tests.assembly import made_up
from tests.assembly.made_up import PASSAGES, passage_design, plain_design

TABLE = """CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB,ONOFF
C1,Number,Item,,5,5,
C2,COUNT,Stimulus,,2,2,ON
C3,number,item,Per Stimulus,2,3,
C4,Number,Item,AREA,1,,
C5,Sum,Item,WORDS,0,500,
C6,Average,Item,"WORDS, AREA == ""x""\",10,90,
C7,Mean,Set,LINES[LINES > 1],NA,"30.5",
C8,XOR,Item,"ID %in% c(""01"", ""02"")",,,
C9,IIF,Item,"ID %in% c(""04"", ""05"")",,,
C10,Not,Item,WORDS > 75,,,
C11,Include,Testlet,"STID == ""B""\",,,
C12,Order,Passage,LINES,,,
C13,Number,Item,,99,99,OFF
"""


@pytest.fixture
def folder(tmp_path):
    items = [(f"0{n}", "ABC"[(n - 1) // 3], "xy"[n % 2], n) for n in range(1, 10)]
    files = {
        "bank.csv": "id,a,b\n" + "".join(f"{i},1.{n},0.{n}\n" for i, _, _, n in items),
        "items.csv": "ID,STID,AREA,WORDS\n"
        + "".join(f"{i},{p},{a},{n}0\n" for i, p, a, n in items),
        "passages.csv": "STID,LINES,LB,UB\nA,20,,\nB,12,2,2\nC,30,,\n",
        "constraints.csv": TABLE,
        "design.toml": '[bank]\nfile = "bank.csv"\n[content]\nconstraints = "constraints.csv"\n'
        'attributes = "items.csv"\npassages = "passages.csv"\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_testdesign_tables_become_plain_settings(folder):
    edit(folder / "constraints.csv", '""02"")",,,', '""02"")",,,OFF')
    design = ogive.read_design(folder / "design.toml")
    content = design.settings()["content"]
    stated = {entry.pop("name"): entry for entry in content["constraints"]}
    count, mean = {"type": "count", "what": "items"}, {"type": "mean", "what": "items"}
    assert "C13" not in stated
    assert stated["C3"] == count | {"per": "passage", "min": 2, "max": 3}
    assert stated["C4"] == count | {"per": "AREA", "min": 1}
    assert stated["C6"] == mean | {
        "attribute": "WORDS",
        "where": 'AREA == "x"',
        "min": 10,
        "max": 90,
    }
    assert stated["C7"]["where"] == "LINES > 1"
    assert content["passages"]["B"] == {"lines": "12", "min_items": "2", "max_items": "2"}
    given = [answer.item for answer in design.run(lambda item: 1).answers]
    assert [set(given[:2]), set(given[2:])] == [{"04", "05"}, {"01", "02", "03"}]
    ogive.write_bank(design.bank, folder / "whole.csv")
    ogive.write_design(design, folder / "whole.toml", "whole.csv")
    assert ogive.read_design(folder / "whole.toml").fingerprint == design.fingerprint


def test_a_conflict_in_tables_is_named_by_their_ids(folder):
    with pytest.raises(ogive.InputError, match=r"design.toml: \[content\] no test") as refusal:
        ogive.read_design(folder / "design.toml")
    assert {"C8", "passage B"} <= set(re.findall(r"(C\d+|passage \w) \(", str(refusal.value)))


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("constraints.csv", "Sum,", "Summ,", "constraints.csv, row 6: TYPE is Summ"),
        ("constraints.csv", "Stimulus,,2", "Stimuli,,2", "row 3: WHAT is Stimuli"),
        ("constraints.csv", ",5,5", ",five,5", "row 2: LB is 'five', but must be a number"),
        ("constraints.csv", ",5,5", ",6,5", "row 2: min is 6, but max is 5"),
        ("constraints.csv", "2,ON", "2,maybe", "ONOFF is maybe"),
        ("constraints.csv", "CONDITION", "RULE", "has no column CONDITION"),
        ("constraints.csv", "WORDS > 75", "WORDS > 750", "C10 (exclude"),
        ("items.csv", "09,", "9,", "items.csv has no row for item 09"),
        ("items.csv", "09,", "08,", "items.csv, row 10: 08 is listed twice"),
        ("items.csv", ",90", ",", "item 09 has no WORDS"),
        ("passages.csv", "C,30", "D,30", "no entry for 'C'"),
        ("passages.csv", "12,2,2", "12,3,2", "passage B (3 to 2 items): min_items is above"),
        ("design.toml", "items.csv", "absent.csv", "absent.csv"),
    ],
)
def test_faults_in_tables(folder, name, old, new, complaint):
    edit(folder / name, old, new)
    with pytest.raises(ogive.InputError, match=re.escape(complaint)):
        ogive.read_design(folder / "design.toml")


def test_a_conflict_names_only_its_culprits():
    harmless = [{"where": f"words > {words}", "max": 12} for words in range(20, 70)]
    constraints = [
        {"name": "length", "exactly": 12},
        *harmless[:25],
        {"name": "algebra", "where": "area == 'algebra'", "min": 7},
        *harmless[25:],
        {"where": "area == 'number'", "min": 6},
    ]
    with pytest.raises(ogive.InputError) as refusal:
        plain_design(content={"constraints": constraints})
    named = re.findall(r"[:;] ([\w ]+) \(count", str(refusal.value))
    assert named == ["length", "algebra", "constraint 53"]


def test_a_conflict_that_only_whole_items_reveal():
    pairs = [f"id in ('q{one}', 'q{other}')" for one, other in ((0, 1), (1, 2), (2, 0))]
    with pytest.raises(ogive.InputError, match=r"constraint 1 .*constraint 2 .*constraint 3"):
        plain_design(content={"constraints": [{"where": pair, "exactly": 1} for pair in pairs]})


def only(*constraints):
    return {"content": {"constraints": constraints}}


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"stop": {"max_items": 5}}, "[stop] max_items = 5"),
        ({"stop": {"min_items": 20, "se": 0.3}}, "[stop] min_items = 20"),
        ({"select": {"opening": ["q0", "q50"]}}, "[select] opening"),
        ({"select": {"opening": ["q0", "q6", "q1"]}}, "opening splits a passage or breaks"),
        ({"select": {"criterion": "fixed", "order": ["q1"]}}, "the items that [select] may give"),
        ({"content": PASSAGES | {"attribute": "area", "proportions": {"number": 1}}}, "cannot go"),
        ({"content": {"constraints": "constraints.csv"}}, "only a design file can name a file"),
        ({"content": {"time_limit": 1}}, "there are no constraints"),
        (only({"exactly": 61}), "can meet constraint 1 (count of items, exactly 61)"),
        (only({"exactly": 5}, {"wher": "x"}), "entry 2] wher is not a setting. Did you mean"),
        (only({"min": 1.5}), "a count must be a whole number"),
        (only({"where": "area == 'x'", "max": 3}), "no item matches"),
        (only({"type": "sum", "max": 3}), "sum needs an attribute"),
        (only({"type": "sum", "attribute": "area", "max": 3}), "holds text such as 'algebra'"),
        (only({"type": "include"}), "include needs where"),
        (only({"type": "enemies", "per": "area", "max": 2}), "enemies takes no min"),
        (only(*[{"type": "order", "attribute": "level"}] * 2), "another order already applies"),
        (only({"type": "order", "attribute": "level"}, {"per": "passage", "min": 1}), "differ in"),
        (only(*[{"min": 1}] * 5001), "at most 5,000"),
    ],
)
def test_what_cannot_work_is_refused_on_loading(tables, complaint):
    with pytest.raises(ogive.InputError, match=re.escape(complaint)):
        passage_design(**tables)


def test_passages_need_an_attribute_that_names_them():
    with pytest.raises(ogive.InputError, match="set passage_attribute"):
        passage_design(made_up.bank())


def test_the_solver_is_loaded_only_for_a_blueprint():
    code = "import ogive, sys; ogive.Design(ogive.Bank([1], [0])); exit('highspy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
