"""A report on how a design, its bank and some responses are read, and of all their faults."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive._core.workers import spans
from ogive.content.marking import Marking
from ogive.engine.attainable_se import attainable_se
from ogive.engine.design import Design
from ogive.engine.questions import question_faults
from ogive.engine.settings.tables import TABLES
from ogive.io.banks.reading import BankReading, inspect_bank
from ogive.io.designs import is_design_file, read_design, read_tables, tables_for_bank
from ogive.io.problems import Problems, within
from ogive.io.responses.keys import load_key
from ogive.io.responses.reading import ResponseStream
from ogive.irt import Responses
from ogive.irt.coding import Coding

_USUAL_TARGET = 0.3
_SHOWN_EVERY = 10  # points of an `AttainableSE`: one prior SD
_BLANKS_UNDECLARED = (
    "scored as not given, with no decision where counting them wrong would lower it. Declare NA "
    "as skipped if those items were given, or as missing if they were not"
)


class FileCheck:
    """`lines` is the report. Each file is checked as far as the faults of the others allow."""

    def __init__(
        self,
        path: Path,
        responses: Path | None,
        overrides: Mapping[str, Any],
        target: float | None = None,
    ) -> None:
        self.lines: list[str] = []
        self.problems: list[str] = []
        is_design = is_design_file(path)
        source, tables = (read_tables if is_design else tables_for_bank)(path, overrides)
        folder = path.parent if is_design else Path()
        bank = coding = None
        with self._noting():
            reading = inspect_bank(folder / source.file, **source.model_dump(exclude={"file"}))
            bank = reading.bank
            self._section(f"Bank: {folder / source.file}", _bank_summary(reading))
        for name in (name for name in tables if name in TABLES and name != "responses"):
            with self._noting(), within(str(path)):
                TABLES[name].of(tables[name], name)
        with self._noting(), within(str(path)):
            coding = load_key(Coding.of(tables.get("responses"), "responses"), folder)
        if bank and not self.problems:
            with self._noting():
                tables["responses"] = coding
                design = read_design(path, overrides) if is_design else Design(bank, **tables)
                coding = design.file_coding
                self.lines += () if design.pilot else _reach_summary(design, target)
                # A bank that is only used to score a file needs keys for that file's items alone.
                faults = design.marking_faults if is_design or not responses else ()
                faults = tuple(dict.fromkeys([*faults, *question_faults(design)]))
                self.problems += [f"{source.file}: {fault}" for fault in faults]
        if bank and coding and responses:
            with self._noting():
                self._check_responses(ResponseStream(responses, bank, coding))
        elif responses:
            self.lines.append(f"{responses} can be checked once the problems below are fixed.")

    def _check_responses(self, stream: ResponseStream) -> None:
        reader, coding = stream.reader, stream.coding
        summary = {
            "Read as": reader.table.description,
            "Layout": ", from ".join(filter(None, [stream.layout, stream.export.program])),
            "Ids": "numbered from 1" if reader.person is None else reader.person or "row names",
            "Codes": _codes_summary(stream.marking),
            "Missing": ", ".join(["blank", "NA", ".", *map(str, coding.missing)]),
        }
        people, answers = 0, np.zeros(len(reader.item_ids), int)
        try:
            for batch in stream:
                people += len(batch)
                answers += _answer_counts(batch)
                if batch.if_skipped:
                    summary["Blanks"] = _BLANKS_UNDECLARED
            summary["People"] = f"{people:,}, with {answers.sum():,} answers"
            unused = [reader.item_ids[at] for at in np.flatnonzero(answers == 0).tolist()]
            summary["Unused items"] = listing(unused)
            summary["Carried"] = listing(reader.extras, 20)
        finally:
            self._section(f"Responses: {reader.table.name}", summary)

    def _section(self, title: str, summary: Mapping[str, str]) -> None:
        self.lines += [title, *(f"  {k:<13}{text}" for k, text in summary.items() if text), ""]

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += error.messages if isinstance(error, Problems) else [str(error)]


def _bank_summary(reading: BankReading) -> dict[str, str]:
    bank = reading.bank
    models = ", ".join(f"{count:,} {model}" for model, count in Counter(bank.models).most_common())
    falling = np.flatnonzero((bank.slopes <= 0).all(axis=1) & bank.slopes.any(axis=1))
    return {
        "Read as": reading.container,
        "Layout": f"{reading.layout.name}: {reading.layout.meaning}",
        "Items": f"{len(bank):,}: {models}",
        "Assumed": reading.assumed,
        "Categories": " or ".join(map(str, np.unique(bank.categories[bank.scored]))),
        "Traits": ", ".join(bank.traits),
        "D": f"{bank.D:g}",
        "Population": ", ".join(f"{k} {v}" for k, v in (bank.population or {}).items()),
        "Attributes": listing(list(bank.attributes), 20),
        "Negative a": listing([bank.ids[at] for at in falling]),
    }


def _answer_counts(responses: Responses) -> Ints:
    """How many answers each item has."""
    counts = np.zeros(len(responses.item_ids), int)
    for people in spans(0, len(responses), 1 + 2**20 // max(responses.longest, 1)):
        items, values = responses.block(people)
        counts += np.bincount(items[values >= 0], minlength=len(counts))
    return counts


def _codes_summary(marking: Marking) -> str:
    coding, keyed = marking.coding, marking.keys.stated
    parts = [f"from {coding.lowest}"]
    for what, items in (
        ("reversed", coding.reversed),
        ("choices, marked by their key", list(filter(marking.takes_choices, keyed))),
        ("marked already", list(filterfalse(marking.takes_choices, keyed))),
        ("recoded", coding.recode),
    ):
        if items:
            parts.append(f"{what}: {listing(list(items), 10)}")
    return "; ".join(parts)


def _reach_summary(design: Design, chosen: float | None) -> Iterator[str]:
    traits = design.bank.traits
    targets = np.broadcast_to(chosen or design.stop.se or _USUAL_TARGET, len(traits))
    yield f"Smallest SE possible with {design.longest:,} items"
    for trait, (name, target) in enumerate(zip(traits, targets, strict=True)):
        found = attainable_se(design, trait)
        shown = (f"{se:7.2f}" if se < 100 else "      -" for se in found.se[::_SHOWN_EVERY])
        yield f"  {name:<12}" + "".join(f"{theta:7.1f}" for theta in found.theta[::_SHOWN_EVERY])
        yield f"  {'SE':<12}" + "".join(shown)
        gaps = " and ".join(f"from {low:.1f} to {high:.1f}" for low, high in found.gaps(target))
        yield f"  An SE of {target:g} is " + (f"out of reach {gaps}." if gaps else "not ruled out.")
    yield ""
