"""A pilot's responses, to items that no bank need hold yet."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ogive._core.errors import InputError
from ogive.calibration.analysis.classical import Choices
from ogive.calibration.banks import as_trials, overlaid, trial_bank, without_keys
from ogive.content.marking import Marking
from ogive.io.harnesses.logs import Logs
from ogive.io.paths import local_path
from ogive.io.problems import Problems
from ogive.io.responses.columns import (
    ITEM_HEADERS,
    ItemNames,
    columns_called,
)
from ogive.io.responses.items import chosen_items, new_items, possible_items
from ogive.io.responses.reading import ResponseStream, read_responses
from ogive.io.tables.containers import Source
from ogive.irt import Bank, Responses
from ogive.irt.coding import Coding


def read_pilot(
    source: Source, known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Responses:
    """Answers to the `known` items, in their categories, and to any others that the source names.

    An array's columns are the known items in order, or with none are called 1, 2, …. The named
    `columns` describe the people.
    """
    if isinstance(source, Responses):
        return source
    if isinstance(source, list | tuple | np.ndarray):
        width = np.array(source[0] if np.iterable(source) and len(source) else (), object).shape
        if len(width) != 1:
            raise InputError("responses must have one row per person and one column per item.")
        numbered = trial_bank([str(column + 1) for column in range(width[0])])
        return read_responses(source, known or numbered, coding)
    coding = coding.with_extras(columns)
    if known:
        stream = ResponseStream(source, None, coding)
        source, new = stream.grid, _new_items(stream, known.ids)
        known = overlaid(known, trial_bank(new, known.traits)) if new else known
    try:
        return read_responses(source, known, coding)
    except Problems as problems:
        # `ogive check` cannot list the rest, as there is no bank yet.
        first, *rest = problems.messages
        advice = "If some columns are not items, name those that are in keep."
        raise InputError(first + f" (And {len(rest):,} more. {advice})" * bool(rest)) from None


def items_not_kept(source: Source, keep: Sequence[str], coding: Coding) -> tuple[Source, list[str]]:
    """The source, now open, and those of its possible items that `keep` does not name."""
    if isinstance(source, Responses):
        items = source.item_ids
    else:
        stream = ResponseStream(source, None, coding)
        if stream.layout == "headerless":
            raise InputError(f"keep names columns, but {stream.table.name} has no header.")
        source, is_wide = stream.grid, stream.layout == "wide"
        table, coding = stream.table, stream.marking.coding
        items = possible_items(table, coding, stream.export) if is_wide else _listed(stream)
    kept = chosen_items(keep, items)
    return source, [item for item in items if item not in kept]


def read_logged_pilot(
    source: str | os.PathLike[str], known: Bank | None, coding: Coding
) -> tuple[Responses, Bank]:
    """The answers in a harness's logs, and the `known` items with what the logs say of theirs."""
    logs = Logs(source, coding, known)
    attributes = logs.attributes()
    bank = trial_bank(attributes.pop("id"), known.traits if known else None, attributes)
    bank = overlaid(overlaid(known, bank), known) if known else bank
    return read_responses(logs.table(bank), bank, coding), bank


def choice_reader(
    source: Source, read: Responses, known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Callable[[], Choices] | None:
    """How to get the choices that were marked to give `read`, if the source can be read again."""
    if not (coding.keys or coding.recorded in ("choices", "texts")):
        return None
    if isinstance(source, str | os.PathLike):
        source = local_path(source).absolute()
    if isinstance(source, Responses | Iterator):
        return None
    return partial(_read_choices, source, read.item_ids, known, coding, columns)


def _read_choices(
    source: Source, items: Sequence[str], known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Choices:
    """Each keyed item's options are read as if they were its categories."""
    bank = overlaid(as_trials(known, None), trial_bank(items)) if known else trial_bank(items)
    marking, options, recode = Marking(bank, coding), {}, dict(coding.recode)
    for item in filter(marking.takes_choices, items):
        if not marking.takes_entries(item):
            key = marking.keys.for_answers(item)
            valid = {word: to for word, to in key.choices.items() if word not in coding.absences}
            offered = list(dict.fromkeys(valid.values()))
            options[item] = {choice.upper(): choice in key.right for choice in offered}
            recode[item] = {word: offered.index(choice) for word, choice in valid.items()}
    if not options:
        raise InputError("no item's responses are choices of one option.")
    unmarked = Coding.of(coding.given() | {"recode": recode, "key": None}, "responses")
    with warnings.catch_warnings(action="ignore"):  # They were given at the first reading.
        return Choices(options, read_pilot(source, without_keys(bank, options), unmarked, columns))


def _new_items(stream: ResponseStream, known: Sequence[str]) -> list[str]:
    if stream.layout == "wide":
        return new_items(stream.table, stream.marking.coding, stream.export, known)
    return ItemNames(known).lacking(_listed(stream))


def _listed(stream: ResponseStream) -> list[str]:
    """The items that a long table names."""
    if stream.layout != "long":
        return []
    table = stream.table
    column = columns_called(ITEM_HEADERS, table.columns)[0]
    labels = (batch[column].drop_nulls().unique(maintain_order=True) for batch in table.batches())
    return list(dict.fromkeys(label for batch in labels for label in batch))
