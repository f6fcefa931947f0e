"""An item has one key, wherever it is written and whoever asks for a mark."""

from pathlib import Path

import pytest

from ogive import Design, InputError, bank_table, read_bank, read_design, read_responses
from ogive.engine.questions import question_faults

pytestmark = pytest.mark.filterwarnings("error")

CASES = Path(__file__).with_name("cases") / "keys"
WORDING = {"id": ["x", "y"], "b": 0, "text": "?"}
WORDING |= {"option1": ["red", "7"], "option2": ["blue", "9"], "Option 3": [None, "8"]}


def quiz(*keys, **responses):
    return Design(read_bank(WORDING | ({"key": keys} if keys else {})), responses=responses)


def marks(design, item):
    return [option.category for option in design.marking.options(item)]


def matrix(design, text):
    responses = read_responses(text.encode(), design.bank, design.responses)
    return responses.matrix(range(len(responses))).tolist()


@pytest.mark.parametrize(
    "design",
    [
        lambda: quiz(2, 3),
        lambda: quiz("blue", "8"),
        lambda: quiz("B", "c"),
        lambda: quiz(key={"x": 2, "y": "C", "absent": "A"}),
        lambda: quiz(key={"x": "blue", "y": 8}, recorded="texts"),
        lambda: quiz(key={"x": 1, "y": 2}, choices=[0, 1, 2]),
        lambda: quiz(2, 3, key={"x": "B", "y": "C"}),
    ],
)
def test_however_a_key_is_given_the_page_a_session_and_a_file_agree(design):
    design = design()
    assert design.marking.keyed.tolist() == [True, True]
    assert (marks(design, "x"), marks(design, "y")) == ([0, 1], [0, 0, 1])
    for _, mark, code in design.marking.options("y"):
        assert design.start().as_answer(("y", code)).response == mark
        assert matrix(design, f"id,y\np,{code}") == [[-1, mark]]


def test_the_banks_key_marks_choices_or_texts_once_the_answers_are_said_to_be_those():
    assert matrix(quiz(2, 3), "id,x,y\np,1,0") == [[1, 0]]
    with pytest.raises(InputError, match='set recorded = "choices"'):
        matrix(quiz(2, 3), "id,x,y\np,1,3")
    assert matrix(quiz(2, 3, recorded="choices"), "id,x,y\np,1,3\nq,B,a") == [[0, 1], [1, 0]]
    with pytest.raises(InputError, match=r'set recorded to .*"texts"'):
        matrix(quiz(2, 3, recorded="choices"), "id,x,y\np,red,8")
    assert matrix(quiz(2, 3, recorded="texts"), "id,x,y\np,red,8") == [[0, 1]]
    with pytest.raises(InputError, match="3 is not a category"):
        matrix(quiz(2, 3, recorded="choices"), "id,x\np,3")


def test_codes_from_one_are_not_assumed_to_be_marks():
    with pytest.raises(InputError, match="could be marks or choices"):
        matrix(quiz(1, 3, lowest=1), "id,x\np,1")
    assert matrix(quiz(1, 3, lowest=1, recorded="choices"), "id,x\np,1") == [[1, -1]]
    assert matrix(quiz(1, 3, lowest=1, recorded="marks"), "id,x\np,1") == [[0, -1]]


def test_several_options_may_be_right():
    assert marks(quiz("B", "A|C"), "y") == marks(quiz(key={"x": 1, "y": [1, 3]}), "y") == [1, 0, 1]


def test_a_trial_item_is_marked_as_a_scored_one_is():
    bank = read_bank(WORDING | {"model": ["2pl", "trial"], "b": [0, None], "key": [2, 3]})
    with pytest.raises(InputError, match="3 is not a category"):
        Design(bank).marking.category("y", 3)
    assert Design(bank, responses={"recorded": "choices"}).marking.category("y", 3) == 1


def test_two_keys_that_differ_are_refused():
    design = quiz(2, 3, key={"x": "A", "y": "C"})
    for use in (design.start, lambda: matrix(design, "id,x\np,A")):
        with pytest.raises(InputError, match="item x has two keys: option 2 in the bank, and 'A'"):
            use()


def test_a_key_that_names_no_option_is_refused():
    with pytest.raises(InputError, match=r"row 1 \(item x\): key is '3', which names no"):
        quiz(3, 3)
    with pytest.raises(InputError, match="item x: the key 'C' names none of its options"):
        quiz(key={"x": "C", "y": "C"}).start()


def test_a_key_needs_only_the_files_items_and_may_list_others():
    bank = read_bank({"id": ["Item01", "Item02"], "b": 0})
    design = Design(bank, responses={"key": {"Item01": 2, "Item2": 1, "Other": 4}})
    assert matrix(design, "id,Item01\np,1") == [[0, -1]]
    for use in (design.start, lambda: matrix(design, "id,Item01,Item02\np,2,1")):
        with pytest.raises(InputError, match=r"Item02 has no key.*lists 'Item2'.*unkeyed"):
            use()
    design = Design(bank, responses={"key": {"Item01": 2}, "unkeyed": "*2"})
    assert matrix(design, "id,Item01,Item02\np,2,0") == [[1, 0]]


def test_a_key_file_may_give_several_choices_in_a_cell_but_not_none_at_all(save):
    bank, answers = read_bank({"id": ["x"], "b": 0}), b"id,x\np,A\nq,B\nr,C"
    found = read_responses(answers, bank, {"key": save("id,key\nx,A|C")})
    assert found.values.ravel().tolist() == [1, 0, 1]
    with pytest.raises(InputError, match="gives no item a key"):
        read_responses(answers, bank, {"key": save("id,key\nx,\ny,")})


def test_a_forgotten_key_is_refused_and_a_real_mix_is_declared(ogive, save):
    status, _, errors = ogive("check", CASES / "forgotten.csv")
    assert status == 2
    assert "item M2 has no key" in errors
    assert ogive("check", CASES / "forgotten.csv", "--unkeyed", "M2")[0] == 0
    design = save(f"[bank]\nfile = '{CASES / 'forgotten.csv'}'", "design.toml")
    database = design.with_name("sessions.db")
    for command in (["take"], ["serve", "--database", database]):
        status, _, errors = ogive(*command, design)
        assert (status, "item M2 has no key" in errors, database.exists()) == (2, True, False)
    bank = read_bank(CASES / "forgotten.csv")
    with pytest.raises(InputError, match="item M2 has no key"):
        Design(bank).start()
    mixed = Design(bank, responses={"unkeyed": ["M2"]})
    assert [marks(mixed, item) for item in bank.ids] == [[1, 0], [0, 1], [0, 1]]
    assert mixed.marking.keyed.tolist() == [True, False, True]


def test_true_is_an_options_text():
    design = Design(read_bank(CASES / "true_false.csv"))
    assert (marks(design, "K1"), marks(design, "K2")) == ([0, 1, 0, 0], [0, 1])
    with pytest.raises(InputError, match="set recorded to what the answers are"):
        matrix(design, "id,K2\np,FALSE")
    with pytest.raises(InputError, match="set recorded to what the answers are"):
        matrix(design.replace(responses={"recorded": "choices"}), "id,K2\np,TRUE")
    as_texts = design.replace(responses={"recorded": "texts"})
    assert matrix(as_texts, "id,K1,K2\np,42,false\nq,36,TRUE") == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="the key 'True' names none"):
        design.replace(responses={"key": {"K1": 2, "K2": True}}).start()


def test_true_and_false_as_the_keys_of_items_with_no_options():
    design = Design(read_bank({"b": [0, 0]}), responses={"key": {"1": "TRUE", "2": "TRUE"}})
    assert matrix(design, "id,1,2\np,true,FALSE") == [[1, 0]]
    with pytest.raises(InputError, match="2 is not a category"):
        matrix(design, "id,1,2\np,1,2")


@pytest.mark.parametrize(("header", "expected"), [("key_number", [0, 1]), ("key_text", [1, 0])])
def test_keys_that_could_be_numbers_or_texts_are_settled_by_their_header(header, expected):
    options = {"b": 0, "option1": 2, "option2": 1}
    with pytest.raises(InputError, match="Rename the column key_number or key_text"):
        read_bank(options | {"key": 2})
    bank = read_bank(options | {header: 2})
    assert marks(Design(bank), "1") == marks(Design(read_bank(bank_table(bank))), "1") == expected


def test_identical_options_are_refused_only_where_they_are_shown(ogive, save):
    bank = save("id,b,text,option1,option2,option3,key\nx,0,?,a b,c,a  b,1")
    design = save('[bank]\nfile = "file.csv"', "design.toml")
    for command in ("check", "take"):
        status, _, errors = ogive(command, design)
        assert status == 2
        assert "item x: option1 and option3 are both 'a b'" in errors
    assert ogive("score", bank, save("id,x\np,0", "answers.csv"))[0] == 0


@pytest.mark.parametrize(
    "content", ["", 'passages = { P1 = { text = "Once" }, P2 = { words = "0" } }']
)
def test_an_item_whose_passage_has_no_text_cannot_be_shown(save, content):
    save("id,b,passage,text,option1,option2,key\nx,0,P1,?,a,b,1\ny,0,P2,?,a,b,1\nz,0,,?,a,b,1")
    design = read_design(save(f'[bank]\nfile = "file.csv"\n[content]\n{content}', "design.toml"))
    faults = list(question_faults(design))
    assert len(faults) == (1 if content else 2)
    assert "the passage 'P2' has no text" in faults[-1]


def test_check_names_a_passage_with_no_text_once(ogive, save):
    rows = (f"0,P{item // 5},?,a,b,1\n" for item in range(10))
    status, _, errors = ogive("check", save("b,passage,text,option1,option2,key\n" + "".join(rows)))
    assert status == 2
    assert (errors.count("'P0' has no text"), errors.count("'P1' has no text")) == (1, 1)
    assert "2 problems found" in errors
