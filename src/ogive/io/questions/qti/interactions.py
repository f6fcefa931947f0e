"""Each interaction that can be delivered, as a kind of question with its options and key."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive.io.questions import keys
from ogive.io.questions.collector import Draft
from ogive.io.questions.keys import Cells, Picks
from ogive.io.questions.qti.operators import Entered, Multiple, Value
from ogive.io.questions.qti.processing import Processor
from ogive.io.questions.trees import Element, is_true, number
from ogive.io.questions.wording import Fragment


class Interaction(NamedTuple):
    """`content` converts what one of its elements holds. `choices` is `maxChoices` by default."""

    element: Element
    processor: Processor
    content: Callable[[Element], Fragment]
    choices: int


def _choice(interaction: Interaction, draft: Draft) -> None:
    element, processor = interaction.element, interaction.processor
    choices = list(element.iter("simpleChoice", "inlineChoice"))
    ids = _offer(interaction, choices, draft)
    if processor.declaration.get("cardinality") == "single":
        credit = list(map(processor.score, ids))
        draft.cells |= keys.choice_cells(credit)
        draft.points = max(credit)
        return
    key = _numbers(_right_values(processor), ids)
    usual = interaction.choices if len(key) <= interaction.choices else 0
    limit = _count(element, "maxChoices", usual)

    def response(picks: Picks) -> Value:
        return Multiple(ids[pick - 1] for pick in picks)

    limit = limit if limit < len(ids) else 0
    _fit(processor, draft, "multiple", key, len(ids), limit, response, _mapped(processor, ids))


def _mapped(processor: Processor, ids: list[str]) -> list[Cells]:
    """A mapping has no lower bound unless it says so, whereas a bank's credit stops at 0."""
    if (mapping := processor.declaration.find("mapping")) is None:
        return []
    values = {key: value for key, value, _ in reversed(processor.entries())}
    credit = [values.get(id, number(mapping.get("defaultValue", "0"))) for id in ids]
    lowest = mapping.get("lowerBound") or keys.written(
        sum((c for c in credit if c < 0), Fraction(0))
    )
    bounds = {"min_credit": lowest, "max_credit": mapping.get("upperBound", "")}
    return [{"credit": keys.joined(credit)} | bounds]


def _order(interaction: Interaction, draft: Draft) -> None:
    element, processor = interaction.element, interaction.processor
    ids = _offer(interaction, list(element.iter("simpleChoice")), draft)
    key = _numbers(processor.correct or ids, ids)
    if sorted(key) != list(range(1, len(ids) + 1)) or 0 < _count(element, "maxChoices") < len(ids):
        raise InputError("only some of its options are to be put in order.")
    _fit(
        processor, draft, "order", key, len(ids), 0, lambda picks: tuple(ids[n - 1] for n in picks)
    )


def _match(interaction: Interaction, draft: Draft) -> None:
    """One side needs exactly one match each. If only the second has that, it goes on the left."""
    element, processor = interaction.element, interaction.processor
    sides = [each.findall("simpleAssociableChoice") for each in element.iter("simpleMatchSet")]
    pairs = [str(pair).split() for pair in _right_values(processor)]
    if len(sides) != 2 or not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError("it needs two sets to match, and their right pairs.")
    ids = [[choice.get("identifier") for choice in side] for side in sides]
    fitting = [
        at for at in (0, 1) if sorted(pair[at] for pair in pairs) == sorted(map(str, ids[at]))
    ]
    if not fitting or 0 < _count(element, "maxAssociations") < len(pairs):
        raise InputError("on neither side does each option have exactly one match.")
    left, right = fitting[0], 1 - fitting[0]
    options = _offer(interaction, sides[left], draft)
    draft.matches = list(map(interaction.content, sides[right]))
    if any(_count(choice, "matchMax") != 1 for choice in sides[left]):
        draft.converter.notes.append("each option now takes one match, as in its key.")
    uses = [_count(choice, "matchMax") or len(options) for choice in sides[right]]
    match_of = {pair[left]: pair[right] for pair in pairs}
    key = _numbers([match_of[option] for option in options], ids[right])

    def response(picks: Picks) -> Value:
        chosen = (
            (option, ids[right][n - 1]) for option, n in zip(options, picks, strict=True) if n
        )
        return Multiple(f"{pair[left]} {pair[right]}" for pair in chosen)

    limit = max(uses) if max(uses) < len(options) else 0
    _fit(processor, draft, "match", key, len(uses), limit, response)


def _text_entry(interaction: Interaction, draft: Draft) -> None:
    processor = interaction.processor
    kind = processor.declaration.get("baseType")
    if processor.declaration.get("cardinality") != "single" or kind not in (
        "string",
        "float",
        "integer",
    ):
        raise InputError("what is typed in it is neither one text nor one number.")
    if _count(interaction.element, "base", 10) != 10:
        raise InputError("its number is not typed in base 10.")
    draft.cells, draft.points = (
        keys.text_cells(processor.score, processor.texts())
        if kind == "string"
        else keys.number_cells(
            lambda x: processor.score(Entered(x)), processor.bounds, kind == "integer"
        )
    )


def _offer(interaction: Interaction, choices: list[Element], draft: Draft) -> list[str]:
    """Make these the question's options, and return their identifiers."""
    ids = [choice.get("identifier", "") for choice in choices]
    if not ids or len(set(ids)) < len(ids) or len(ids) > keys.MAX_ACCEPTED:
        raise InputError(
            f"it needs from 1 to {keys.MAX_ACCEPTED} options, each with its own identifier."
        )
    draft.options = list(map(interaction.content, choices))
    if is_true(interaction.element.get("shuffle")):
        draft.shuffle([is_true(choice.get("fixed")) for choice in choices])
    return ids


def _fit(
    processor: Processor,
    draft: Draft,
    kind: str,
    key: Picks,
    size: int,
    limit: int,
    response: Callable[[Picks], Value],
    stated: Sequence[Cells] = (),
) -> None:
    answers, is_all = keys.possible_answers(kind, key, size, limit)
    if not is_all and not processor.sees_only_the_whole():
        raise InputError("it has rules of its own, and too many answers to check them on.")
    scores = {picks: processor.score(response(picks)) for picks in answers}
    fixed = {"kind": kind, "max_choices": str(limit or "")}
    cells, draft.points = keys.fitted_cells(fixed, size, scores, stated)
    draft.cells |= cells


def _right_values(processor: Processor) -> Sequence[Value]:
    """The key may be absent, where a mapping gives the credit."""
    return processor.correct or [key for key, credit, _ in processor.entries() if credit > 0]


def _numbers(values: Sequence[Value], ids: list[str]) -> Picks:
    for value in values:
        if value not in ids:
            raise InputError(f"its key names {value}, which is not among its options.")
    return tuple(ids.index(value) + 1 for value in values)


def _count(element: Element, name: str, default: int = 0) -> int:
    return max(int(number(element.get(name, str(default)))), 0)


INTERACTIONS: dict[str, Callable[[Interaction, Draft], None]] = {
    "choiceInteraction": _choice,
    "inlineChoiceInteraction": _choice,
    "orderInteraction": _order,
    "matchInteraction": _match,
    "textEntryInteraction": _text_entry,
}
