"""Scores are worked out by hand from the QTI specification."""

import re

import pytest

PNG = b"\x89PNG picture"
RESPONSE = '<variable identifier="R"/>'
KEY = '<correct identifier="R"/>'


def item(body, declaration, rules="match_correct", version="v2p2", id="q", more=""):
    if "<" in rules:
        processing = f"<responseProcessing>{rules}</responseProcessing>"
    else:
        processing = f'<responseProcessing template="http://example.org/rptemplates/{rules}"/>'
    return (
        f'<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_{version}" identifier="{id}">'
        f'{declaration}<outcomeDeclaration identifier="SCORE" baseType="float"/>{more}'
        f"<itemBody>{body}</itemBody>{processing}</assessmentItem>"
    )


def declared(*key, kind="identifier", cardinality="single", mapping=None, bounds=""):
    values = "".join(f"<value>{value}</value>" for value in key)
    entries = "".join(
        f'<mapEntry mapKey="{k}" mappedValue="{v}"/>' for k, v in (mapping or {}).items()
    )
    return (
        f'<responseDeclaration identifier="R" cardinality="{cardinality}" baseType="{kind}">'
        f"<correctResponse>{values}</correctResponse><mapping {bounds}>{entries}</mapping>"
        "</responseDeclaration>"
    )


def choices(ids="ABC", tag="choiceInteraction", settings='maxChoices="0"'):
    options = "".join(f'<simpleChoice identifier="{id}">{id}!</simpleChoice>' for id in ids)
    return f'<{tag} responseIdentifier="R" {settings}><prompt>Which?</prompt>{options}</{tag}>'


def value(number):
    return f'<baseValue baseType="float">{number}</baseValue>'


def when(condition, score=1, outcome="SCORE"):
    rule = f'<setOutcomeValue identifier="{outcome}">'
    rule += f"{value(score) if isinstance(score, int) else score}</setOutcomeValue>"
    return f"<responseCondition><responseIf>{condition}{rule}</responseIf></responseCondition>"


def has(id):
    return f'<member><baseValue baseType="identifier">{id}</baseValue>{RESPONSE}</member>'


ADD_ONE = f'<sum><variable identifier="SCORE"/>{value(1)}</sum>'
ENTRY = '<p>It is <textEntryInteraction responseIdentifier="R"/> km.</p>'
SINGLE = item(choices(), declared("B"))


def in_version_3(xml):
    def hyphenated(name):
        return re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", name)

    xml = re.sub(r"(</?)(?!p\b|img|audio)(\w+)", lambda m: f"{m[1]}qti-{hyphenated(m[2])}", xml)
    xml = re.sub(r" (\w+)=", lambda m: f" {hyphenated(m[1])}=", xml)
    return re.sub(r"(rptemplates/\w+)", r"\1.xml", xml).replace("imsqti_v2p2", "imsqtiasi_v3p0")


def matching(left="AB", right="XYZ", most=1):
    sets = (
        "".join(
            f'<simpleAssociableChoice identifier="{i}" matchMax="{n}">{i}</simpleAssociableChoice>'
            for i in side
        )
        for side, n in ((left, most), (right, 1))
    )
    sets = "".join(f"<simpleMatchSet>{each}</simpleMatchSet>" for each in sets)
    return f'<p>Match.</p><matchInteraction responseIdentifier="R">{sets}</matchInteraction>'


def pairs(*key, **settings):
    return declared(*key, kind="directedPair", cardinality="multiple", **settings)


def several(*key, **settings):
    return declared(*key, cardinality="multiple", **settings)


def near(settings, key=100, tag="equal", operands=RESPONSE + KEY):
    return item(ENTRY, declared(key, kind="float"), when(f"<{tag} {settings}>{operands}</{tag}>"))


SCORED = {
    "choice": (SINGLE, {"1": 0, "2": 1}),
    "negative": (
        item(choices(), declared(mapping={"A": 2, "B": -1}), "map_response"),
        {"1": 2, "2": -1, "3": 0},
    ),
    "all of two": (item(choices(), several("A", "C")), {"1|3": 1, "1": 0, "1|2|3": 0}),
    "no lower bound": (
        item(
            choices(),
            several(mapping={"A": 1, "B": 0.5}, bounds='defaultValue="-2"'),
            "map_response",
        ),
        {"1|2": 1.5, "2": 0.5, "3": -2, "1|3": -1},
    ),
    "many options": (
        item(
            choices("ABCDEFGHIJKLM"),
            several(mapping={"A": 1, "M": 2}, bounds='defaultValue="-1" lowerBound="0"'),
            "map_response",
        ),
        {"1|13": 3, "2": 0, "2|13": 1},
    ),
    "own sums": (
        item(choices(), several("A"), when(has("B"), ADD_ONE) + when(has("C"), ADD_ONE)),
        {"1": 0, "2": 1, "1|2|3": 2},
    ),
    "rules, not the key": (item(choices(), declared("A"), when(has("C"), 5)), {"1": 0, "3": 5}),
    "order": (
        item(choices(tag="orderInteraction"), declared(*"CAB", cardinality="ordered")),
        {"3|1|2": 1, "3|2|1": 0},
    ),
    "match": (item(matching(), pairs("A Z", "B X")), {"3|1": 1, "3|2": 0}),
    "pairs": (
        item(matching(), pairs(mapping={"A Z": 0.5, "B X": 0.5}), "map_response"),
        {"3|1": 1, "3|2": 0.5, "0|1": 0.5},
    ),
    "turned round": (item(matching(most=0), pairs("A X", "B Y", "A Z")), {"1|2|1": 1, "1|2|2": 0}),
    "exact text": (item(ENTRY, declared("a|B*", kind="string")), {"a|B*": 1, "a|b*": 0, "a|Bc": 0}),
    "mapped text": (
        item(ENTRY, declared(kind="string", mapping={"York": 2, "Leeds": 1}), "map_response"),
        {"york": 2, "LEEDS": 1, "Hull": 0},
    ),
    "exact number": (item(ENTRY, declared("0.5", kind="float")), {"1/2": 1, "0.51": 0}),
    "two tolerances": (
        near(
            'toleranceMode="absolute" tolerance="1 2" includeUpperBound="false"',
            operands=KEY + RESPONSE,
        ),
        {"98.99": 0, "99": 1, "101.99": 1, "102": 0},
    ),
    "percent of the key": (
        near('toleranceMode="relative" tolerance="5"', operands=KEY + RESPONSE),
        {"94.9": 0, "95": 1, "105": 1, "105.1": 0},
    ),
    "percent of the answer": (
        near('toleranceMode="relative" tolerance="20"'),
        {"83.3": 0, "83.4": 1, "125": 1, "125.1": 0},
    ),
    "places": (
        near('roundingMode="decimalPlaces" figures="2"', 3.14159, "equalRounded"),
        {"3.1349": 0, "3.135": 1, "3.1449": 1, "3.145": 0},
    ),
    "figures": (
        near('roundingMode="significantFigures" figures="2"', 100, "equalRounded"),
        {"99.4": 0, "99.5": 1, "104.9": 1, "105": 0},
    ),
    "whole numbers": (
        item(
            ENTRY,
            declared(kind="integer"),
            when(f"<and><gt>{RESPONSE}{value(1)}</gt><lte>{RESPONSE}{value(3)}</lte></and>"),
        ),
        {"1": 0, "2": 1, "2.5": 0, "3": 1},
    ),
    "feedback apart": (
        item(
            ENTRY,
            declared(7, kind="float"),
            when("<patternMatch/>", outcome="FEEDBACK") + when(f"<gte>{RESPONSE}{KEY}</gte>"),
        ),
        {"6.9": 0, "7": 1, "1e9": 1},
    ),
}


@pytest.mark.parametrize("version", [str, in_version_3])
@pytest.mark.parametrize(("xml", "scores"), SCORED.values(), ids=SCORED)
def test_each_answer_earns_what_the_items_rules_give(convert, xml, scores, version):
    assert convert(version(xml)).points(*scores) == pytest.approx(list(scores.values()))


def test_a_mappings_case_counts_in_version_2_1(convert):
    xml = item(ENTRY, declared(kind="string", mapping={"York": 1}), "map_response", "v2p1")
    found = convert(xml)
    assert found.points("York", "york") == [1, 0]
    assert (found.cell("text"), found.cell("format")) == ("It is ______ km.", "plain")


REFUSED = {
    "templateDeclaration": item(choices(), declared("A"), more="<templateDeclaration/>"),
    "adaptive": SINGLE.replace('identifier="q"', 'identifier="q" adaptive="true"'),
    "extendedTextInteraction": item("<extendedTextInteraction/>", declared()),
    "2 interactions": item(ENTRY * 2, declared()),
    "no interactions": item("<p>Read.</p>", declared()),
    "sets no SCORE": item(choices(), declared("A"), when(has("A"), outcome="OTHER")),
    "uses patternMatch": item(ENTRY, declared(kind="string"), when("<patternMatch/>")),
    "template mine": item(choices(), declared("A"), "mine"),
    "depends on duration": item(
        choices(), declared("A"), when(has("A"), '<variable identifier="duration"/>')
    ),
    "calculates with the answer": near("", operands=f"<sum>{RESPONSE}</sum>{KEY}"),
    "wrong values": item(choices(), declared("A"), when(f"<lt>{RESPONSE}{value(1)}</lt>")),
    "no key": item(choices(), declared("Z")),
    "cannot have": item(matching(), pairs(mapping={"A Z": 1, "B X": 2}), "map_response"),
    "kind multiple cannot": item(
        choices(),
        several(),
        when(f"<or>{has('A')}<and>{has('B')}{has('C')}</and></or>")
        + when(has("C"), ADD_ONE)
        + when(f"<not>{has('B')}</not>", ADD_ONE)
        + when(f"<and>{has('A')}{has('B')}{has('C')}</and>", 9),
    ),
    "too many answers": item(choices("ABCDEFGHIJKLM"), several(), when(has("A"))),
    "only some of its options": item(
        choices(tag="orderInteraction"), declared(*"CA", cardinality="ordered")
    ),
    "neither side": item(matching(most=0), pairs("A X", "A Y")),
    "are both": SINGLE.replace("B!", "A!"),
    "lacks a.png, b c.png": item(
        '<img src="a.png"/><img src="b%20c.png"/>' + choices(), declared("A")
    ),
    "lacks its passage": item(
        choices(), declared("A"), more='<assessmentStimulusRef href="p.xml"/>'
    ),
}


@pytest.mark.parametrize(("cause", "xml"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_delivered_is_named_and_the_rest_is_imported(convert, cause, xml):
    found = convert({"a.xml": xml, "b.xml": SINGLE.replace('"q"', '"good"')})
    assert found.ids == ("good",)
    assert re.search(f"a.xml: q: .*{cause}", found.messages)


def test_only_what_a_candidate_sees_is_shown(convert):
    body = (
        '<rubricBlock view="scorer">secret</rubricBlock>'
        '<rubricBlock view="candidate">Read.</rubricBlock>'
        '<feedbackBlock outcomeIdentifier="F" identifier="x" showHide="show">secret'
        "</feedbackBlock>"
    ) + choices(settings='shuffle="true"').replace('"C">', '"C" fixed="true">').replace(
        "A!",
        'A<feedbackInline outcomeIdentifier="F" identifier="A" showHide="show">secret'
        "</feedbackInline>",
    )
    found = convert(item(body, declared("A")))
    assert (found.question().text, found.question().options) == ("Read.\nWhich?", ("A", "B!", "C!"))
    assert (found.cell("shuffle"), found.cell("fixed_options")) == ("yes", "3")


@pytest.mark.parametrize("version", [str, in_version_3])
def test_a_package_brings_its_passages_media_and_templates(convert, version):
    body = '<p><img src="../art/a%20b.png" alt="A map"/></p><audio src="say.mp3"/>' + choices()
    reference = '<assessmentStimulusRef href="../text/p.xml"/>'
    located = SINGLE.replace(
        'template="http://example.org/rptemplates/match_correct"', 'templateLocation="rp.xml"'
    )
    files = {
        "items/1.xml": item(body, declared("A"), id="one", more=reference),
        "items/2.xml": item(choices(), declared("A"), id="two", more=reference),
        "items/3.xml": located,
        "items/rp.xml": f"<responseProcessing>{when(has('C'))}</responseProcessing>",
        "items/stale.xml": item(choices(), declared("A"), id="stale"),
        "text/p.xml": '<assessmentStimulus identifier="P">'
        "<stimulusBody><p>Once.</p></stimulusBody></assessmentStimulus>",
        "test.xml": '<assessmentTest><assessmentSection identifier="S">'
        '<rubricBlock view="candidate"><p>Twice.</p>'
        '</rubricBlock><assessmentItemRef href="items/3.xml"/>'
        "</assessmentSection></assessmentTest>",
    }
    names = ["items/1.xml", "items/2.xml", "items/gone.xml", "test.xml"]
    listed = "".join(f'<resource type="imsqti_item_xmlv2p2" href="{name}"/>' for name in names)
    files = {name: version(xml) for name, xml in files.items()}
    files |= {"imsmanifest.xml": f"<manifest><resources>{listed}</resources></manifest>"}
    files |= {"art/A B.png": PNG, "items/say.mp3": b"sound"}
    found = convert({f"export/{name}": content for name, content in files.items()})
    assert found.ids == ("one", "two", "q")
    assert "it lists items/gone.xml, which the export lacks" in found.messages
    assert sorted(file.read() for file in found.design.bank.media.values()) == [b"sound", PNG]
    assert 'alt="A map"' in found.html()
    assert "<audio" in found.html()
    passages = [found.design.marking.questions.passage(id).source for id in found.ids]
    assert ["Once." in passages[0], passages[1] == passages[0], passages[2]] == [
        True,
        True,
        "Twice.",
    ]
    assert found.points("2", "3", at=2) == [0, 1]
