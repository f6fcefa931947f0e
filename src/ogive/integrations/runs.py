"""One model's adaptive test, whichever harness gives the items. It is kept on disk as it goes."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.engine import step
from ogive.engine.design import Design
from ogive.engine.session import Answer, Session
from ogive.io.designs import read_design_or_bank
from ogive.io.harnesses import journals
from ogive.io.harnesses.logs import read_marks
from ogive.io.harnesses.marks import LoggedMark, check_unchanged, item_id
from ogive.io.problems import warn, within
from ogive.irt import UNANSWERED
from ogive.irt.coding import TASK
from ogive.rules.stopping.reasons import CONTINUES

DesignSource = Design | str | os.PathLike[str]

USUAL_MARGIN = 0.03
_MARKING = {"metric", "filter", "scorer", "pass_mark"}
#: Settings that change how a model is reached, and not what it answers.
_TRANSPORT = re.compile(
    r"api_key|token|device|batch(_size)?|cache(_prompt)?|num_concurrent|max_retries"
    r"|\w*connections|\w*timeout"
)


def evaluation_design(source: DesignSource, margin: float | None, max_items: int | None) -> Design:
    """The design, aimed at accuracy wherever it does not say otherwise."""
    design = source if isinstance(source, Design) else read_design_or_bank(Path(source), {})
    design.check_calibrated()
    tables = design.settings()
    limits = {"accuracy_margin": margin, "max_items": max_items}
    stop = tables.get("stop", {}) | {name: at for name, at in limits.items() if at is not None}
    design = design.replace(
        select=tables.get("select") or {"criterion": "accuracy"},
        stop=stop or {"accuracy_margin": USUAL_MARGIN},
        report=tables.get("report", {}) | {"accuracy": True, "interval": design.report.level},
        responses=tables.get("responses", {}) | {"tasks": ()},  # The harness says which are run.
        unanswered={"skipped": "ignore"},  # An error says nothing about the model.
    )
    design.accuracy.warn_if_unmeasured()
    return design


def for_tasks(design: Design, tasks: Collection[str], offered: Mapping[str, str]) -> Design:
    """The design without the items of other tasks.

    `offered` has the digest of each of the harness's items. All that are left must be there,
    unchanged, since even those that are never run count towards the accuracy.
    """
    bank = design.bank
    owners = bank.attributes.get(TASK, [None] * len(bank))
    items = [item for item, task in zip(bank.ids, owners, strict=True) if task in (None, *tasks)]
    if not items:
        known = listing(list(map(str, dict.fromkeys(owners))))
        raise InputError(f"the bank has no items of {listing(list(tasks))}. It has {known}.")
    if missing := [item for item in items if item not in offered]:
        raise InputError(
            f"{len(missing):,} of the bank's items are not in {listing(list(tasks))}: "
            f"{listing(missing)}. Use the whole data set on which it was calibrated."
        )
    for item in items:
        check_unchanged(bank, item, offered[item])
    if others := [item for item in offered if item not in bank]:
        warn(f"The accuracy leaves out {len(others):,} that the bank lacks: {listing(others)}.")
    return design if len(items) == len(bank) else Design(bank.select(items), **design.settings())


class AdaptiveRun:
    """It goes on from the marks in `folder`, if those came from the same model and `setup`."""

    def __init__(
        self,
        design: Design,
        folder: Path,
        model: str,
        tasks: Collection[str],
        setup: Mapping[str, Any],
    ) -> None:
        self.design, self.model, self._path = design, model, journals.path_for(folder, model)
        marking = design.responses.model_dump(include=_MARKING)
        answering = {key: value for key, value in setup.items() if not _TRANSPORT.fullmatch(key)}
        text = json.dumps([answering, marking], sort_keys=True, default=lambda _: None)
        self._setup = hashlib.sha256(text.encode()).hexdigest()[:16]
        self._responses: dict[str, int | None] = {}
        folder.mkdir(parents=True, exist_ok=True)
        for mark in read_marks(self._path, design.responses):
            if mark.task in tasks:
                with within(os.fspath(self._path)):
                    self._remember(mark)

    @property
    def session(self) -> Session:
        answers = (
            Answer(item, response, "skipped" if response is None else "answered")
            for item, response in self._responses.items()
        )
        return Session.from_answers(self.design, answers, seed=0)

    def next_items(self, count: int) -> list[str]:
        """The best few at the present estimate, or none once the test is over."""
        design, session = self.design, self.session
        items, cohort = [session.item] if session.item else [], session.cohort.copy()
        while 0 < len(items) < count:
            cohort.record(design.bank.positions(items[-1:]), np.array([UNANSWERED], np.int8))
            if step.stop_reasons(design, cohort)[0] != CONTINUES:
                break
            items.append(design.bank.ids[step.next_items(design, cohort)[0]])
        return items

    def record(self, mark: LoggedMark) -> None:
        """An error is unanswered in this run. It is not saved, so a later run may try again."""
        mark = mark._replace(setup=self._setup)
        self._remember(mark)
        if mark.response is not None:
            journals.append(self._path, mark)

    def _remember(self, mark: LoggedMark) -> None:
        if mark.setup != self._setup:
            raise InputError(
                f"{self.model} was run here with other settings, or marked in another way. Give "
                "this run a folder or a name of its own."
            )
        if (item := item_id(mark.task, mark.sample, self.design.bank)) in self.design.bank:
            check_unchanged(self.design.bank, item, mark.digest)
            self._responses[item] = mark.response


def check_batch(batch: int) -> None:
    if batch < 1:
        raise InputError(f"batch is {batch}, but must be at least 1.")
