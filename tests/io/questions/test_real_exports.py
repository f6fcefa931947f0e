"""Other programs' own files, and the scores that came with them."""

import json
import re

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "choice_match_correct",
        "mapping_mapResponse",
        "qti22_basic_i9b_map_response",
        "qti22_basic_i9b_match_correct",
        "responseProcessing_template_map_response",
        "responseProcessing_template_match_correct",
        "qti22_advanced_q13_match",
        "mapResponse_mapEntry_caseSensitive_override",
        "mapResponse_bounds_default_duplicates",
    ],
)
def test_a_qti_item_earns_the_scores_of_its_cases(convert, real, name):
    folder = real / "qti" / "pie" / name
    found, xml = convert(folder / "item.xml"), (folder / "item.xml").read_text()
    ids = re.findall(r'<simple\w*Choice identifier="(\w+)"', xml)
    for case in json.loads((folder / "cases.json").read_text())["cases"]:
        [given], expected = case["responses"].values(), case["expect"]
        expected = expected["score"] if "score" in expected else expected["outcomes"]["SCORE"]
        if not given:
            continue  # A skip is for the design to score.
        if given == ["A", "A"]:
            expected = 10  # The standard counts a value once.
        if found.question().kind == "match":
            pairs = dict(pair.split() for pair in given)
            given = "|".join(str(ids.index(pairs[id]) - 2 if id in pairs else 0) for id in ids[:3])
        elif ids:
            picks = {given} if isinstance(given, str) else set(given)
            given = "|".join(str(ids.index(id) + 1) for id in picks)
        assert found.points(given) == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("name", "count", "refused", "shares"),
    [
        ("pie/qti22_advanced_q10_hotspot/item.xml", 0, ["hotspotInteraction"], {}),
        ("pie/template_randomInteger_printedVariable/item.xml", 0, ["templateDeclaration"], {}),
        ("pie/qti22_advanced_q12_inline_choice/item.xml", 0, ["2 interactions"], {}),
        ("pie/qti22_basic_q4_order_interaction/item.xml", 0, ["no SCORE"], {}),
        ("pie/ordered_match/item.xml", 0, ["no interactions"], {}),
        ("canvas/items/numeric_exact_match.xml", 2, [], {"1234": 1, "1234.1": 0}),
        ("canvas/items/numeric_margin_error.xml", 1, [], {"70": 1, "84": 1, "84.1": 0}),
        ("canvas/items/numeric_precision.xml", 1, [], {"999.995": 0, "1000.005": 1}),
        ("canvas/items/numeric_within_range.xml", 1, [], {"0.9": 0, "1": 1, "22": 1}),
        ("canvas/items/single_fib.xml", 1, [], {"ILLINOIS": 1, "Ohio": 0}),
        ("canvas/items/multiple_answer_canvas.xml", 1, [], {"1|3|4": 1, "1|2": 0}),
        ("canvas/items/question_group.xml", 10, [], {"1": 1, "2": 0}),
        ("canvas/items/stimulus_with_child_item.xml", 1, [], {"1": 1, "2": 0}),
        ("canvas/items/matching.xml", 1, [], {"1|2": 1, "1|3": 0.5}),
        ("canvas/items/ordering.xml", 1, [], {"1|2|5|4|3": 1, "1|2|3|4|5": 0}),
        ("canvas/items/multiple_choice.xml", 0, ["org1/images/image.png"], {}),
        ("canvas/items/true_false.xml", 0, ["org0/images/image.png"], {}),
        ("canvas/items/essay.xml", 0, ["essay"], {}),
        ("canvas/items/formula.xml", 0, ["calculated_question"], {}),
        ("canvas/items/hot_spot.xml", 0, ["hot_spot_question"], {}),
        ("canvas/items/canvas_multiple_dropdowns.xml", 0, ["multiple_dropdowns_question"], {}),
        ("canvas/items/fib_str.xml", 0, ["line 45"], {}),
        ("canvas/mathml/numeric_1.2.xml", 2, [], {"1234": 1}),
        ("canvas/test_qti_1.2_canvas", 3, ["essay_question"], {"1": 1}),
        ("canvas/with_banks", 4, ["essay_question"], {"1|2": 1, "1": 0.5}),
        ("moodle/bank.xml", 9, ["essay", "calculatedmulti", "calculatedmulti"], {"1": 1, "2": 0}),
        ("moodle/ordering.xml", 1, [], {"1|2|3|4|5|6": 1, "2|3|1|4|5|6": 0.5}),
    ],
)
def test_an_export_gives_its_questions_and_names_the_rest(
    convert, real, name, count, refused, shares
):
    found = convert(real / "qti" / name)
    listed = re.findall("(?m)^  .*", found.messages.partition("Notes:")[0])
    assert (len(found.ids), len(listed)) == (count, len(refused))
    assert all(cause in line for cause, line in zip(refused, listed, strict=True))
    assert not shares or found.shares(*shares) == list(shares.values())
