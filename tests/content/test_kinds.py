"""Each kind's marking, with expected points worked out from the rules in docs/questions.md."""

from collections import Counter
from itertools import permutations

import pytest

from ogive import Design, InputError, bank_table, read_bank, read_responses
from ogive.content.marking import Marking
from ogive.content.questions import Questions
from ogive.irt.coding import Coding

COLOURS = {"option1": "red", "option2": "green", "option3": "blue", "option4": "grey"}
MULTIPLE, ORDER = COLOURS | {"kind": "multiple"}, COLOURS | {"kind": "order"}
MATCH = {"kind": "match", "option1": "cat", "option2": "dog", "option3": "cow"}
MATCH |= {"match1": "purr", "match2": "bark", "match3": "moo", "match4": "hoot"}
NUMBER, TEXT = {"kind": "number"}, {"kind": "text"}


def bank_of(*rows):
    columns = dict.fromkeys(name for row in rows for name in row)
    usual = [{"id": f"q{n}", "model": "trial", "text": "?"} for n in range(1, len(rows) + 1)]
    return read_bank([columns | each | row for each, row in zip(usual, rows, strict=True)])


def question(cells):
    return Questions(bank_of(cells))["q1"]


@pytest.mark.parametrize(
    ("cells", "points"),
    [
        (COLOURS | {"credit": "2|1|0|-1"}, {"1": 2, "B": 1, "4": -1}),
        (MULTIPLE | {"key": "A|C"}, {"1|3": 1, "3, 1": 1, "1": 0, "1|2|3": 0}),
        (MULTIPLE | {"key": "1|3", "scoring": "partial"}, {"1|3": 2, "1|2|3": 1, "2|4": 0}),
        (MULTIPLE | {"credit": "1|2|5|-1", "max_credit": "6"}, {"2|3": 6, "3|4": 4, "4": 0}),
        (NUMBER | {"key": "0.3", "tolerance": "0.1"}, {"0.4": 1, "1/5": 1, "0,41": 0}),
        (NUMBER | {"key": "-200", "tolerance": "5%"}, {"-210": 1, "-190": 1, "-189": 0, "200": 0}),
        (NUMBER | {"key": "1<..2|5..<6|9.."}, {"1": 0, "2": 1, "5": 1, "6": 0, "1e9": 1}),
        (NUMBER | {"key": "1/3|1500"}, {"2/6": 1, "0.333": 0, "1,500": 1, "1.500": 0}),
        (
            NUMBER | {"key": "3|2|2", "tolerance": "0|0|1", "credit": "0|2|1"},
            {"2": 2, "2.5": 1, "3": 0, "4": 0},
        ),
        (
            TEXT | {"key": "São Paulo|o'clock"},
            {" SA\u0303O  paulo ": 1, "o’clock": 1, "Sao Paulo": 0},
        ),
        (TEXT | {"key": "CO|co2", "case_sensitive": "yes|no"}, {"CO": 1, "Co": 0, "CO2": 1}),
        (TEXT | {"key": r"2*3|\|x\||[a]?"}, {"2*3": 1, "2+3": 0, "|x|": 1, "[a]?": 1, "ab": 0}),
        (TEXT | {"key": r"*cat*|a\*", "wildcards": "yes"}, {"a cat!": 1, "a*": 1, "ab": 0}),
        (ORDER, {"1|2|3|4": 1, "2|1|3|4": 0}),
        (ORDER | {"key": "4|1|2|3", "scoring": "partial"}, {"4|1|2|3": 4, "4|2|1|3": 2}),
        (ORDER | {"scoring": "adjacent"}, {"3|4|1|2": 2, "4|3|2|1": 0}),
        (ORDER | {"scoring": "pairs"}, {"3|4|1|2": 2, "2|1|3|4": 5}),
        (MATCH, {"1|2|3": 1, "1|2|4": 0, "1|0|0": 0}),
        (MATCH | {"key": "4|4|1", "scoring": "partial"}, {"4|4|1": 3, "4|0|2": 1}),
    ],
)
def test_answers_earn_their_points(cells, points):
    asked = question(cells)
    assert {answer: asked.points(asked.read(answer)) for answer in points} == points
    assert set(points.values()) <= set(asked.scores)


@pytest.mark.parametrize("scoring", ["all", "partial", "adjacent", "pairs"])
def test_an_orders_categories_are_the_scores_that_can_be_earned(scoring):
    asked = question(ORDER | {"scoring": scoring})
    assert asked.scores == tuple(sorted(set(map(asked.points, permutations([1, 2, 3, 4])))))


def test_a_limit_on_choices_limits_the_scores():
    assert question(MULTIPLE | {"credit": "1|2|4|8", "max_choices": 2}).scores == (
        *(0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12),
    )


@pytest.mark.parametrize(
    ("cells", "answer", "cause"),
    [
        (NUMBER | {"key": "1"}, "one", "not a number"),
        (TEXT | {"key": "a"}, " ", "1 to 200 characters"),
        (TEXT | {"key": "a"}, "a\0", "1 to 200 characters"),
        (MULTIPLE | {"key": "1", "max_choices": "2"}, "1|2|3", "at most 2"),
        (MULTIPLE | {"key": "1"}, "1|1", "named twice"),
        (MULTIPLE | {"key": "1"}, "5", "from 1 to 4"),
        (ORDER, "1|2|3", "all 4"),
        (MATCH, "1|2", "each of the 3"),
        (MATCH, "0|0|0", "each of the 3"),
        (MATCH | {"max_choices": "1"}, "1|1|2", "at most 1"),
    ],
)
def test_what_is_no_answer_is_refused_and_not_marked(cells, answer, cause):
    with pytest.raises(InputError, match=cause):
        question(cells).read(answer)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (NUMBER, "key is blank"),
        (NUMBER | {"key": "1,500"}, "could mean 1.500 or 1500"),
        (NUMBER | {"key": "1", "tolerance": "-1"}, "tolerance is '-1'"),
        (NUMBER | {"key": "1|2|3", "credit": "1|2"}, "one for each of the key's 3"),
        (NUMBER | {"key": "1", "credit": "0"}, "different scores"),
        (TEXT | {"key": "a|"}, "accepted answers"),
        (ORDER | {"key": "1|2|2|3"}, "each option once"),
        (MULTIPLE | {"kind": "multipel", "key": "1"}, "kind is 'multipel'"),
        (COLOURS | {"format": "markdwn"}, "one of plain, markdown"),
        (ORDER | {"shuffle": "maybe"}, "yes or no"),
    ],
)
def test_a_faulty_question_names_its_item_and_column(cells, cause):
    with pytest.raises(InputError, match=f"item q1: .*{cause}"):
        question(cells)


def test_a_banks_own_kind_and_format_columns_are_left_alone():
    rows = [COLOURS | {"key": "1", "kind": kind, "format": "MC"} for kind in ("number", "verbal")]
    asked = Questions(bank_of(*rows))["q1"]
    assert (asked.kind, asked.format) == ("choice", "plain")


def test_shuffling_is_repeatable_even_and_keeps_fixed_options():
    asked = question(COLOURS | {"kind": "choice", "shuffle": "yes", "fixed_options": "4"})
    orders = Counter(asked.shown_order(seed).options for seed in range(1200))
    assert set(orders) == {(*first, 4) for first in permutations([1, 2, 3])}
    assert min(orders.values()) > 150  # 200 are expected, with an SD of 13.
    assert asked.shown_order(7) == question(COLOURS | {"fixed_options": "4"}).shown_order(7, True)
    assert all(question(ORDER).shown_order(seed).options != (1, 2, 3, 4) for seed in range(50))


@pytest.mark.parametrize("seed", range(5))
def test_what_is_done_on_a_shuffled_page_is_stored_in_the_banks_numbers(seed):
    asked = question(MATCH | {"shuffle": "yes", "key": "2|4|1"})
    order = asked.shown_order(seed)
    action = [order.matches.index([2, 4, 1][option - 1]) + 1 for option in order.options]
    assert asked.answer_for(action, order) == "2|4|1"


def test_an_answer_follows_options_that_have_moved():
    moved = MATCH | {"option1": "dog", "option2": "cat", "match1": "hoot", "match4": "purr"}
    assert question(moved).carried_over("1|2|0", question(MATCH)) == "2|4|0"
    with pytest.raises(InputError, match="was answered as kind match"):
        question(TEXT | {"key": "a"}).carried_over("1|2|0", question(MATCH))


def test_partial_credit_must_fit_the_items_categories():
    graded = MULTIPLE | {"key": "1|3", "model": "graded", "a": 1, "b1": -1, "b2": 1}
    marking = Design(bank_of(graded)).marking
    assert [marking.mark("q1", answer).category for answer in ("2", "1", "1|3")] == [0, 1, 2]
    bank = bank_of(graded | {"key": "1|2|3"})
    with pytest.raises(InputError, match="3 categories, but its answers can earn 4"):
        Design(bank).start()
    merged = Design(bank, responses={"recode": {"q1": {0: 0, 1: 1, 2: 1, 3: 2}}}).marking
    assert [merged.mark("q1", answer) for answer in ("1|2", "1|2|3")] == [(1, 2), (2, 3)]


EVERY_KIND = [
    COLOURS | {"key": "2"},
    MULTIPLE | {"key": "1|3", "scoring": "partial"},
    NUMBER | {"key": "2.5"},
    TEXT | {"key": "Na|007"},
    ORDER,
    MATCH | {"key": "4|2|3"},
]


def test_a_bank_of_every_kind_is_written_and_read_back():
    bank = bank_of(*EVERY_KIND)
    assert read_bank(bank_table(bank)).fingerprint == bank.fingerprint


def test_files_are_marked_as_the_page_is(tmp_path):
    bank, rows = bank_of(*EVERY_KIND), ["B;1|3;5/2;Na;1|2|3|4;4|2|3", "1;3;2,4;NA;2|1|3|4;"]
    expected = [[1, 2, 1, 1, 1, 1], [0, 1, 0, -1, 0, -1]]
    wide, long = tmp_path / "wide.csv", tmp_path / "long.csv"
    wide.write_text("id;q1;q2;q3;q4;q5;q6\n" + "".join(f"p{n};{r}\n" for n, r in enumerate(rows)))
    cells = [(n, *cell) for n, row in enumerate(rows) for cell in enumerate(row.split(";"), 1)]
    long.write_text("id;item;response\n" + "".join("p{};q{};{}\n".format(*c) for c in cells))
    for file in (wide, long):
        assert (
            read_responses(file, bank, {"recorded": "choices"}).matrix(range(2)).tolist()
            == expected
        )
    wide.write_text("id,q3\np,two\n")
    with pytest.raises(InputError, match=r"row 2 \(item q3\): 'two': this is not a number"):
        read_responses(wide, bank, {"recorded": "choices"})
    wide.write_text("id,q4\np,007\nq,7\n")
    assert read_responses(wide, bank, {"recorded": "choices"}).matrix(range(2))[:, 3].tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize("recorded", ["marks", "choices", "texts"])
def test_an_answers_code_reads_back_as_its_category(recorded):
    marking = Marking(bank_of(*EVERY_KIND), Coding(recorded=recorded))
    answers = [("q2", "3"), ("q3", "2,5"), ("q4", "na"), ("q4", "skipped"), ("q6", "4|2|0")]
    marks = [marking.mark(item, answer) for item, answer in answers]
    assert [mark.category for mark in marks] == [1, 1, 1, 0, 0]
    for (item, _), mark in zip(answers, marks, strict=True):
        assert marking.category(item, mark.code) == mark.category


def test_a_typed_key_stays_as_written_among_the_numbers_of_options(tmp_path):
    rows = ["kind;text;option1;option2;key_number", "choice;?;a;b;1", "text;?;;;NA", "text;?;;;2,4"]
    (tmp_path / "bank.csv").write_text("\n".join(rows))
    assert read_bank(tmp_path / "bank.csv").attribute("key") == ("1", "NA", "2,4")
