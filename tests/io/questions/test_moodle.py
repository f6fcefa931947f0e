"""Scores are worked out by hand from Moodle's rules."""

import base64
import re
from fractions import Fraction

import pytest


def question(kind, inside, name="q", text="Why?", format="html", files=""):
    return (
        f'<question type="{kind}"><name><text>{name}</text></name><questiontext format="{format}">'
        f"<text><![CDATA[{text}]]></text>{files}</questiontext>{inside}</question>"
    )


def answers(*given):
    """Each is a text, a percentage, and perhaps a tolerance."""
    return "".join(
        f'<answer fraction="{percent}"><text>{text}</text>'
        + "".join(f"<tolerance>{each}</tolerance>" for each in tolerance)
        + "</answer>"
        for text, percent, *tolerance in given
    )


def quiz(*questions):
    return f"<quiz>{''.join(questions)}</quiz>"


def choice(text="Why?", **settings):
    return question("multichoice", answers(("yes", 100), ("no", 0)), text=text, **settings)


def file(name, content):
    encoded = base64.b64encode(content).decode()
    return f'<file name="{name}" path="/" encoding="base64">{encoded}</file>'


def ordering(rule, more=""):
    return "ordering", f"<gradingtype>{rule}</gradingtype>{more}" + answers(
        *zip("abcd", "1234", strict=True)
    )


PAIRS = "".join(
    f"<subquestion><text>{left}</text><answer><text>{right}</text></answer></subquestion>"
    for left, right in [("cat", "mammal"), ("", "fish"), ("hen", "bird"), ("dog", "mammal")]
)
THIRD, HALF = Fraction(1, 3), Fraction(1, 2)
SCORED = [
    ("multichoice", answers(("a", 100), ("b", 0), ("c", 100)), {"1": 1, "2": 0, "3": 1}),
    ("multichoice", answers(("a", 100), ("b", 50), ("c", -50)), {"1": 1, "2": HALF, "3": -HALF}),
    (
        "multichoice",
        "<single>0</single>" + answers(*((text, 33.33333) for text in "abc"), ("d", -100)),
        {"1|2|3": 1, "1": THIRD, "1|4": 0},
    ),
    ("truefalse", answers(("true", 0), ("false", 100)), {"1": 0, "2": 1}),
    (
        "shortanswer",
        answers(("not *", 0), ("*red*", 100), (r"2\*3|", 50), ("*", 0)),
        {"Dark RED": 1, "not red": 0, "2*3|": HALF, "2x3|": 0},
    ),
    ("shortanswer", "<usecase>1</usecase>" + answers(("NA", 100)), {"NA": 1, "Na": 0}),
    (
        "numerical",
        answers((3, 0, 0), ("3.1e0", 100, 0.2), (3.1, 50, 1), ("*", 10)),
        {"3": 0, "2,9": 1, "3.3": 1, "4.1": HALF, "-7": Fraction(1, 10)},
    ),
    ("matching", PAIRS, {"1|3|1": 1, "1|2|3": THIRD}),
    (*ordering("ALL_OR_NOTHING"), {"1|2|3|4": 1, "2|1|3|4": 0}),
    (*ordering("ABSOLUTE_POSITION"), {"2|1|3|4": HALF}),
    (*ordering("RELATIVE_NEXT_EXCLUDE_LAST"), {"2|3|4|1": 2 * THIRD}),
    (*ordering("RELATIVE_ALL_PREVIOUS_AND_NEXT"), {"2|3|4|1": HALF}),
]


@pytest.mark.parametrize(("kind", "inside", "shares"), SCORED)
def test_each_answer_earns_moodles_share(convert, kind, inside, shares):
    assert convert(quiz(question(kind, inside))).shares(*shares) == list(shares.values())


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (question("cloze", ""), "type cloze"),
        (question("numerical", "<unitgradingtype>1</unitgradingtype>"), "unit is graded"),
        (question("numerical", answers(("1e999999999", 100))), "where a number should"),
        (question(*ordering("LONGEST_ORDERED_SUBSET")), "LONGEST_ORDERED_SUBSET"),
        (question(*ordering("ALL_OR_NOTHING", "<selecttype>RANDOM</selecttype>")), "only some"),
        (question("multichoice", answers(("a", 0), ("b", 0))), "no key"),
        (question("multichoice", answers(("a", 100), ("", 0))), "option2 is empty"),
        (choice('<video src="@@PLUGINFILE@@/a.mp4"></video>'), "<video>"),
        (choice('<iframe src="https://example.org/x"></iframe>'), "embeds https://example.org/x"),
        (choice('<img src="https://example.org/a.png">'), "another site"),
        (choice('<a href="@@PLUGINFILE@@/data.pdf">data</a>'), "links to"),
        (choice('<img src="@@PLUGINFILE@@/a.bmp">', files=file("a.bmp", b"x")), "a.bmp is not one"),
        (choice("<math><mlongdiv></mlongdiv></math>"), "mlongdiv"),
        (choice(r"\(\nosuchcommand\)"), "cannot be read"),
        (choice("<b>" * 200), "levels deep"),
    ],
)
def test_what_cannot_be_delivered_is_named_and_the_rest_is_imported(convert, xml, cause):
    found = convert(quiz(xml, choice(name="good")))
    assert found.ids == ("good",)
    assert re.search(f"Not imported:\n  export.xml: q: .*{cause}", found.messages)


@pytest.mark.parametrize(
    ("format", "text", "shown"),
    [
        (
            "html",
            "<p>$5 * 3 and $4 * <b>2</b></p>\n\n<p># 1</p>",
            "<p>$5 * 3 and $4 * <b>2</b></p>",
        ),
        ("html", r"\(a &lt; b\)", "<mo>&lt;</mo>"),
        ("markdown", r"*So* $5, $6 and \(a_1 * b_1 * c\)", "<em>So</em> $5, $6 and <math"),
        ("moodle_auto_format", "one\ntwo <i>three</i>", "one<br>two"),
        (
            "html",
            "<math><mfenced><mi>a</mi><mi>b</mi></mfenced></math>",
            "<mo>(</mo><mi>a</mi><mo>,</mo>",
        ),
        ("html", "«math xmlns=¨x¨»«mn»2«/mn»«/math»", "<mn>2</mn>"),
        ("html", '<font color="red">a</font><i hidden>b</i><script>c</script>.', 'red">a</span>.'),
        ("html", '<img src="data:image/png;base64,AAAA" alt="dot">', 'src="media/'),
    ],
)
def test_wording_shows_as_in_moodle(convert, format, text, shown):
    assert shown in convert(quiz(choice(text, format=format))).html()


def test_simple_wording_stays_plain(convert):
    found = convert(
        quiz(choice("=a < *b*\n2", format="plain_text"), choice("<p>a&amp;\n b</p><p>c</p>"))
    )
    assert [found.question(at).text for at in (0, 1)] == ["=a < *b*\n2", "a& b\nc"]
    assert {found.question(at).format for at in (0, 1)} == {"plain"}


def test_files_of_one_name_stay_apart_and_ids_become_distinct(convert, tmp_path):
    picture = '<img src="@@PLUGINFILE@@/../a%20b.png" alt="x">'
    category = (
        '<question type="category"><category><text>$course$/top/Maps</text></category></question>'
    )
    names, contents = ["Q", "q", "id", "Mean"], [b"one", b"two", b"one", b"one"]
    given = zip(names, contents, strict=True)
    found = convert(
        quiz(category, *(choice(picture, name=n, files=file("../a b.png", c)) for n, c in given))
    )
    assert found.ids == ("Q", "q-2", "id-1", "Mean-1")
    assert found.cell("category") == "Maps"
    assert found.html(at=0) == found.html(at=2) != found.html(at=1)
    assert sorted(path.read_bytes() for path in tmp_path.rglob("*.png")) == [b"one", b"two"]
    assert {path.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "out" / "media"}
