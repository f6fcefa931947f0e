"""Scores are worked out by hand from Canvas's rules."""

import re
from fractions import Fraction
from html import escape

import pytest


def material(text, kind="plain"):
    return f'<material><mattext texttype="text/{kind}">{escape(text)}</mattext></material>'


def item(kind, response, *conditions, id="q", stem="Why?", **fields):
    fields = "".join(
        f"<qtimetadatafield><fieldlabel>{name}</fieldlabel>"
        f"<fieldentry>{value}</fieldentry></qtimetadatafield>"
        for name, value in ({"question_type": kind and f"{kind}_question"} | fields).items()
    )
    return (
        f'<item ident="{id}" title="Question"><itemmetadata><qtimetadata>{fields}</qtimetadata>'
        f"</itemmetadata><presentation>{material(stem, 'html')}{response}</presentation>"
        f"<resprocessing>{''.join(conditions)}</resprocessing></item>"
    )


def options(ids="abc", cardinality="Single", id="r", left=""):
    labels = "".join(
        f'<response_label ident="{each}">{material(each)}</response_label>' for each in ids
    )
    side = left and material(left)
    return (
        f'<response_lid ident="{id}" rcardinality="{cardinality}">{side}'
        + f"<render_choice>{labels}</render_choice></response_lid>"
    )


def equal(value, id="r", test="varequal"):
    return f'<{test} respident="{id}">{value}</{test}>'


def sets(tests, score=100, action="Set"):
    return (
        f"<respcondition><conditionvar>{tests}</conditionvar>"
        f'<setvar action="{action}">{score}</setvar></respcondition>'
    )


def quiz(*items, holder="assessment", id="z"):
    return f'<questestinterop><{holder} ident="{id}">{"".join(items)}</{holder}></questestinterop>'


def choice(**settings):
    return item("multiple_choice", options(), sets(equal("b")), **settings)


BOX = '<response_str ident="r"><render_fib><response_label ident="x"/></render_fib></response_str>'
FEEDBACK = (
    f'<respcondition continue="Yes"><conditionvar>{equal("a")}</conditionvar></respcondition>'
)
TWO_OF_THREE = (
    options(cardinality="Multiple"),
    sets(f"<and>{equal('a')}<not>{equal('b')}</not>{equal('c')}</and>"),
)
SIDES = "".join(options("wxyz", id=left, left=left) for left in "abc")
SHARES = [sets(equal(right, left), 33.33, "Add") for left, right in ("ax", "bw", "cx")]
HALF = Fraction(1, 2)
SCORED = [
    (
        item("", options(), FEEDBACK, sets(equal("c"), 0, "Add"), sets(equal("b"))),
        {"1": 0, "2": 1, "3": 0},
    ),
    (item("multiple_answers", *TWO_OF_THREE), {"1|3": 1, "1": HALF, "1|2|3": HALF, "1|2": 0}),
    (item("multiple_answers", *TWO_OF_THREE, scoring_algorithm="AllOrNothing"), {"1|3": 1, "1": 0}),
    (item("", *TWO_OF_THREE), {"1|3": 1, "1": 0}),
    (
        item("short_answer", BOX, sets(equal("Rome") + equal("Roma*"))),
        {" ROME ": 1, "roma*": 1, "Roman": 0},
    ),
    (
        item(
            "numerical",
            BOX,
            sets(
                f"<or>{equal(10)}<and>{equal(9.5, test='vargt')}"
                f"{equal(10.5, test='varlte')}</and></or>"
            ),
            sets(equal(-3, test="vargte") + equal(-1, test="varlte")),
        ),
        {"9.5": 0, "9.51": 1, "10.5": 1, "10.6": 0, "-3": 1, "0": 0},
    ),
    (item("matching", SIDES, *SHARES), {"2|1|2": 1, "2|4|4": Fraction(1, 3)}),
    (
        item("ordering", options(cardinality="Ordered"), sets("".join(map(equal, "cab")))),
        {"3|1|2": 1, "1|2|3": 0},
    ),
]


@pytest.mark.parametrize(("xml", "shares"), SCORED, ids=range(len(SCORED)))
def test_each_answer_earns_canvass_share(convert, xml, shares):
    assert convert(quiz(xml)).shares(*shares) == list(shares.values())


REFUSED = {
    "type essay_question": item("essay", BOX),
    "may be an essay": item("", BOX),
    "2 responses": item("", BOX * 2, sets(equal("a"))),
    "varsubstring": item("", BOX, sets(equal("a", test="varsubstring"))),
    "TextRegex": item("short_answer", BOX, sets(equal("a+")), scoring_algorithm="TextRegex"),
    "exactly one match": item("matching", SIDES, *SHARES[:2]),
    "worth the same": item("matching", SIDES, *SHARES[:2], SHARES[2].replace("33.33", "50")),
    "lacks its passage": choice(parent_stimulus_item_ident="gone"),
    "not in the export": '<section ident="q"><selection_ordering><selection>'
    "<sourcebank_ref>b</sourcebank_ref></selection></selection_ordering></section>",
}


@pytest.mark.parametrize(("cause", "xml"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_delivered_is_named_and_the_rest_is_imported(convert, cause, xml):
    found = convert(quiz(xml, choice(id="good")))
    assert found.ids == ("good",)
    assert re.search(f"export.xml: q.*: .*{cause}", found.messages)


def test_a_course_export_has_each_question_once_with_its_media(convert):
    stem = (
        '<img src="%24IMS-CC-FILEBASE%24/My%20Art/a.png?canvas_download=1" alt="a">'
        '<img class="equation_image" src="https://example.org/x" data-equation-content="x &lt; 2">'
        '<iframe data-media-type="audio" src="$IMS-CC-FILEBASE$/b.mp3"></iframe>'
    )
    copy = {"assessment_question_identifierref": "banked"}
    own = (
        choice(id="same", stem=stem, **copy),
        choice(id="edited", stem="Why not?", **copy),
        item("text_only", "", id="story", stem="Once."),
        choice(id="edited", parent_stimulus_item_ident="story", points_possible=2.5),
    )
    found = convert(
        {
            "non_cc_assessments/a.xml.qti": quiz(*own, id="a"),
            "non_cc_assessments/b.xml.qti": quiz(
                choice(id="banked", stem=stem), holder="objectbank"
            ),
            "a/assessment_qti.xml": quiz(choice(id="cut short")),
            "a/assessment_meta.xml": '<quiz identifier="a">'
            "<shuffle_answers>true</shuffle_answers></quiz>",
            "web_resources/My Art/a.png": b"picture",
            "b.mp3": b"sound",
        }
    )
    assert found.ids == ("banked", "edited", "edited-2")
    assert all(part in found.html() for part in ('<img src="media/', "<mo>&lt;</mo>", "<audio"))
    assert [found.cell(name, 2) for name in ("passage_text", "points", "shuffle")] == [
        "Once.",
        "2.5",
        "yes",
    ]


def test_cells_and_titles_are_easy_to_read_in_a_spreadsheet(convert):
    essay = item("essay", BOX, id="e", stem="<p>Discuss <i>rivers</i> &amp; lakes.</p>")
    found = convert(quiz(choice(stem="<div><p>Is it <b>so</b>?</p></div>"), essay))
    assert [found.cell(name) for name in ("title", "text", "option1")] == [
        "Is it so?",
        "<div><p>Is it <b>so</b>?</p></div>",
        "a",
    ]
    assert "e (Discuss rivers & lakes.)" in found.messages
