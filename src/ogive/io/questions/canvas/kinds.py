"""An item's responses as a kind of question, with its options and key."""

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive.io.questions import keys
from ogive.io.questions.canvas.conditions import Conditions, required
from ogive.io.questions.collector import Draft
from ogive.io.questions.keys import Picks
from ogive.io.questions.trees import Element, is_true, number
from ogive.io.questions.wording import Fragment

_RESPONSES = ("response_lid", "response_str", "response_num", "response_xy", "response_grp")
_INEXACT = re.compile("Contains|CloseEnough|Regex")
_ALL_OR_NOTHING = ("AllOrNothing", "DeepEquals")
#: Shares of 100 that differ by no more than this are equal, but for their rounding.
_ROUNDING = Fraction(1, 10)


class CanvasItem(NamedTuple):
    """`type` and `algorithm` are Canvas's words, or blank. `content` converts `material`s."""

    element: Element
    type: str
    algorithm: str
    content: Callable[[Iterable[Element]], Fragment]


def read_responses(item: CanvasItem, draft: Draft) -> set[Element]:
    """Fill in the options and the key. Returns the `material`s that the options took."""
    responses = list(item.element.find("presentation").iter(*_RESPONSES))
    for each in item.element.iter("render_hotspot", "render_slider", "response_xy", "response_grp"):
        raise InputError(f"its {each.tag} cannot be delivered.")
    if _INEXACT.search(item.algorithm):
        raise InputError(f"it is marked by {item.algorithm}, which cannot be followed.")
    are_lists = all(each.tag == "response_lid" for each in responses)
    has_sides = (
        are_lists and len(responses) > 1 and all(e.find("material") is not None for e in responses)
    )
    if (
        responses
        and are_lists
        and (item.type == "matching_question" or (has_sides and not item.type))
    ):
        _match(item, responses, Conditions(item.element), draft)
        return {material for each in responses for material in each.iter("material")}
    if len(responses) != 1:
        raise InputError(f"it takes {len(responses) or 'no'} responses, and a question has one.")
    response, conditions = responses[0], Conditions(item.element)
    (_choices if are_lists else _entry)(item, response, conditions, draft)
    return {
        material for label in response.iter("response_label") for material in label.iter("material")
    }


def _entry(item: CanvasItem, response: Element, conditions: Conditions, draft: Draft) -> None:
    if len(list(response.iter("response_label"))) > 1:
        raise InputError("it has several blanks, and a question has one.")
    kinds = {box.get("fibtype") for box in response.iter("render_fib")}
    is_number = kinds & {"Decimal", "Integer", "Scientific"} or response.tag == "response_num"
    if is_number or item.type == "numerical_question":
        bounds = set(map(number, conditions.values()))
        draft.cells, draft.points = keys.number_cells(conditions.score, bounds, "Integer" in kinds)
    else:
        draft.cells, draft.points = keys.text_cells(conditions.score, conditions.values())


def _choices(item: CanvasItem, response: Element, conditions: Conditions, draft: Draft) -> None:
    labels = list(response.iter("response_label"))
    ids = [label.get("ident", "") for label in labels]
    if not ids or len(set(ids)) < len(ids) or len(ids) > keys.MAX_ACCEPTED:
        raise InputError(
            f"it needs from 1 to {keys.MAX_ACCEPTED} options, each with its own ident."
        )
    draft.options = [item.content(label.iter("material")) for label in labels]
    cardinality = response.get("rcardinality", "Single")
    if cardinality == "Single":
        credit = [conditions.score((id,)) for id in ids]
        draft.cells, draft.points = keys.choice_cells(credit), max(credit)
    else:
        wanted = [id for tests, _ in conditions.rewards for _, id in required(tests)]
        key = _numbers(list(dict.fromkeys(wanted)), ids)
        (_order if cardinality == "Ordered" else _multiple)(item, key, ids, conditions, draft)
    if any(is_true(each.get("shuffle")) for each in response.iter()):
        draft.shuffle(
            [is_true(e.get("lock")) or not is_true(e.get("rshuffle", "Yes")) for e in labels]
        )


def _multiple(
    item: CanvasItem, key: Picks, ids: list[str], conditions: Conditions, draft: Draft
) -> None:
    is_one_rule = len(conditions.rewards) == 1 and not conditions.penalises
    if item.type == "multiple_answers_question" and is_one_rule:
        # The export reads as all or nothing, but Canvas gives right picks less wrong ones.
        scoring = "all" if item.algorithm in _ALL_OR_NOTHING else "partial"
        draft.cells = {"kind": "multiple", "key": keys.joined(sorted(key)), "scoring": scoring}
        return
    answers, is_all = keys.possible_answers("multiple", tuple(sorted(key)), len(ids), 0)
    if not is_all and not is_one_rule:
        raise InputError("it has rules of its own, and too many answers to check them on.")
    scores = {picks: conditions.score(frozenset(ids[n - 1] for n in picks)) for picks in answers}
    draft.cells, draft.points = keys.fitted_cells({"kind": "multiple"}, len(ids), scores)


def _order(
    item: CanvasItem, key: Picks, ids: list[str], conditions: Conditions, draft: Draft
) -> None:
    tests = conditions.rewards[0][0]
    is_plain = all(each.tag in ("and", "varequal") for each in tests.iterdescendants())
    if len(conditions.rewards) > 1 or conditions.penalises or not is_plain or len(key) < len(ids):
        raise InputError("it is not scored by one order of all its options.")
    places = [number(each.get("index", "0")) for each in tests.iter("varequal")]
    order = [pick for _, pick in sorted(zip(places, key, strict=False), key=lambda pair: pair[0])]
    draft.cells = {"kind": "order", "key": keys.joined(order), "scoring": "all"}


def _match(
    item: CanvasItem, responses: list[Element], conditions: Conditions, draft: Draft
) -> None:
    """Each left side lists the right sides again. Equal ones are one match."""
    draft.options = [item.content(each.iterfind("material")) for each in responses]
    offered = {
        (response.get("ident"), label.get("ident")): item.content(label.iter("material"))
        for response in responses
        for label in response.iter("response_label")
    }
    draft.matches = matches = list(dict.fromkeys(offered.values()))
    groups = [required(tests) for tests, _ in conditions.rewards]
    pairs, shares = (
        dict(pair for group in groups for pair in group),
        [v for _, v in conditions.rewards],
    )
    wanted = [(each.get("ident"), pairs.get(each.get("ident"))) for each in responses]
    if sum(map(len, groups)) != len(responses) or not all(pair in offered for pair in wanted):
        raise InputError("its key does not give each option exactly one match.")
    is_even = len(groups) == len(responses) and max(shares) - min(shares) <= _ROUNDING
    if conditions.penalises or not (is_even or len(groups) == 1):
        raise InputError("its pairs are not all worth the same.")
    is_partial = is_even and item.algorithm not in _ALL_OR_NOTHING
    key = keys.joined(matches.index(offered[pair]) + 1 for pair in wanted)
    draft.cells = {"kind": "match", "key": key, "scoring": "partial" if is_partial else "all"}


def _numbers(wanted: Sequence[str], ids: list[str]) -> Picks:
    if not wanted or set(wanted) - set(ids):
        raise InputError("its key does not name its options.")
    return tuple(ids.index(id) + 1 for id in wanted)
