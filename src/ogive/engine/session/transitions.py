"""The ways in which a session moves on: answers, drafts, and the end."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Any, Self

import numpy as np

from ogive._core.arguments import checked
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.session.answers import (
    Answer,
    DraftAnswer,
    Outcome,
    as_scored,
    encoded,
    marked,
    timed,
)
from ogive.engine.session.review import Module, final_answers, module_of
from ogive.engine.session.state import SessionData
from ogive.rules.stopping.reasons import CONTINUES

_CODE = itemgetter(1)


class SessionTransitions(SessionData):
    """The methods of a `Session` that each return the next one."""

    @checked
    def answer(self, item: str, response: Any, *, seconds: float = 0.0) -> Self:
        """Answer the pending item.

        Parameters
        ----------
        item : str
            Its id.
        response
            In the design's `[responses]` codes, by default a category from 0. None skips the item.
        seconds : float
            How long it took. Past `[delivery] item_seconds`, the item has timed out. Past
            `[stop] seconds` in all, the test ended before the answer, which does not count.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start().answer("3", 0).item
        '2'
        """
        self._require_pending(item)
        return self.record_in_time(marked(self.design, (item, response), seconds))

    @checked
    def skip(self, item: str, *, seconds: float = 0.0) -> Self:
        """Skip the pending item. `[unanswered]` says how that is scored.

        Parameters
        ----------
        item : str
            Its id.
        seconds : float
            How long was spent on it.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start().skip("3").answers[0].outcome
        'skipped'
        """
        return self.record_in_time(Answer(item, None, "skipped", seconds))

    @checked
    def time_out(self, item: str, *, seconds: float = 0.0) -> Self:
        """Record that time ran out on the pending item.

        Parameters
        ----------
        item : str
            Its id.
        seconds : float
            How long was spent on it.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start().time_out("3").answers[0].outcome
        'timed_out'
        """
        return self.record_in_time(Answer(item, None, "timed_out", seconds))

    @checked
    def record(self, answer: Answer) -> Self:
        """Answer the pending item with a category, whatever the design's codes."""
        self._require_pending(answer.item)
        return self._recorded(answer)

    def _recorded(self, answer: Answer) -> Self:
        new = (timed(self.design, answer),)
        session = self._at_next_item(self._cohort_after(new), self.answers + new)
        return session._with_open(self.drafts) if self.drafts else session

    def record_in_time(self, answer: Answer) -> Self:
        """`record`, unless the time for the test or the module ran out before this answer."""
        self._require_pending(answer.item)
        if self.design.stop.seconds or self.design.routing:
            encoded(self.design.bank, answer)  # Bad input is refused, however late.
            if late := self._if_late(answer.seconds):
                return late
            if earlier := self.drafts.get(answer.item):
                answer = answer._replace(seconds=answer.seconds + earlier.seconds)
        return self._recorded(answer)

    @lazy
    def module(self) -> Module | None:
        return module_of(self)

    @checked
    def draft(self, item: str, response: Any, *, seconds: float = 0.0) -> Self:
        """Give, change or withdraw an answer to any item of the module, to count once submitted.

        Parameters
        ----------
        item : str
            One of `module.items`.
        response
            As for `answer`. None leaves the item blank.
        seconds : float
            The time since the last change. If that passes a time limit, this change does not
            count, and the module is submitted as it stood.

        Returns
        -------
        Session

        Examples
        --------
        >>> bank = ogive.read_bank({"b": [0, 0, -1, 1], "module": ["1", "1", "2E", "2H"]})
        >>> session = ogive.Design(bank, multistage={}).start()
        >>> session.draft("2", 0).draft("2", 1).module.responses
        {'2': 1}
        """
        earlier, answer = self.open_draft(item), self.as_answer((item, response))
        encoded(self.design.bank, answer._replace(seconds=seconds))
        code = response.item() if isinstance(response, np.generic) else response
        code = code if isinstance(code, str | int | float) and answer.response is not None else None
        changed = DraftAnswer(
            item, code, answer.response, earlier.seconds + float(seconds), earlier.marked
        )
        return self._if_late(seconds) or self.with_draft(changed)

    @checked
    def mark(self, item: str, marked: bool = True) -> Self:
        """Mark an item of the module for review. That has no effect on its score.

        Parameters
        ----------
        item : str
            One of `module.items`.
        marked : bool
            False removes the mark.

        Returns
        -------
        Session

        Examples
        --------
        >>> bank = ogive.read_bank({"b": [0, 0, -1, 1], "module": ["1", "1", "2E", "2H"]})
        >>> session = ogive.Design(bank, multistage={}).start()
        >>> session.mark("2").module.marked
        ('2',)
        """
        return self.with_draft(self.open_draft(item)._replace(marked=bool(marked)))

    @checked
    def submit(self) -> Self:
        """Leave the module for good. Its drafts become answers, and its blanks are skips.

        Returns
        -------
        Session
            In the next module, or finished.

        Examples
        --------
        >>> bank = ogive.read_bank({"b": [0, 0, -1, 1], "module": ["1", "1", "2E", "2H"]})
        >>> session = ogive.Design(bank, multistage={}).start()
        >>> session.draft("1", 1).draft("2", 1).submit().module.name
        '2H'
        """
        self.open_draft(self.item or "")
        return self._submitted("skipped")

    def open_draft(self, item: str) -> DraftAnswer:
        """What has been done so far to an item that is open to review."""
        if self.item is None:
            raise InputError(f"no module is open: the test is over ({self.stop_reason}).")
        if not (self.module and self.design.multistage.review):
            raise InputError("only a [multistage] design with review has drafts. Use answer.")
        if item not in self.module.items:
            raise InputError(f"item {item!r} is not open in module {self.module.name}.")
        return self.drafts.get(item, DraftAnswer(item))

    def with_draft(self, draft: DraftAnswer) -> Self:
        return replace(self, drafts={**self.drafts, draft.item: draft})

    def _with_open(self, drafts: Mapping[str, DraftAnswer]) -> Self:
        items = self.module.items if drafts and self.module else ()
        kept = {item: draft for item, draft in drafts.items() if item in items}
        return replace(self, drafts=kept) if kept else self

    def _submitted(self, blank: Outcome) -> Self:
        assert self.module is not None
        session, (*answers, last) = self, final_answers(self, self.module, blank)
        for answer in answers:
            session = session.with_answers([answer])
            step.next_items(self.design, session.cohort)  # for what it notes
        return session.with_answers([last])._advanced()

    def _if_late(self, seconds: float) -> Self | None:
        """What becomes of this session if so much more time passes a limit."""
        spent = self.cohort.seconds[0] + sum(draft.seconds for draft in self.drafts.values())
        for_test = (self.design.stop.seconds or np.inf) - spent
        is_timed = self.design.routing and self.design.routing.seconds
        for_module = self.module.seconds_left if is_timed and self.module else None
        if for_module is not None and for_module < min(seconds, for_test):
            pending = self.open_draft(str(self.item))
            used_up = self.with_draft(pending._replace(seconds=pending.seconds + for_module))
            return used_up._submitted("timed_out")
        return self.end("time_limit") if seconds > for_test else None

    @checked
    def end(self, reason: str = "ended") -> Self:
        """Stop now, leaving the pending item unanswered. A module with drafts is submitted first.

        Parameters
        ----------
        reason : str
            The `stop_reason` to record.

        Returns
        -------
        Session

        Examples
        --------
        >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
        >>> design.start().end().stop_reason
        'ended'
        """
        if self.stop_reason:
            return self
        if not (self.drafts and self.module and self.module.responses):
            return self.stopped(reason)
        session = self._submitted("timed_out" if reason == "time_limit" else "skipped")
        return session if session.stop_reason and self.module.is_full else session.stopped(reason)

    def stopped(self, reason: str) -> Self:
        return replace(self, item=None, stop_reason=reason, drafts={})

    def as_answer(self, given: Any) -> Answer:
        """An `Answer` from an (item, response) pair in the design's codes."""
        return marked(self.design, given)

    def with_answers(self, answers: Iterable[Answer]) -> Self:
        """This session after more answers, with nothing chosen or decided."""
        cohort = self._cohort_after(new := tuple(answers))
        identity = self.design, self.seed, self.examinee, self.seen
        return type(self)(*identity, cohort, self.answers + new)

    def _cohort_after(self, new: tuple[Answer, ...]) -> Cohort:
        design, cohort = self.design, self.cohort.copy()
        entries = [encoded(design.bank, answer) for answer in new]
        if entries and min(map(_CODE, entries)) < 0:
            entries = list(zip(*as_scored(design, new)[:2], strict=True))
        # An estimate depends on the answers alone, and rules look back by one at most.
        first_needed, scored = len(new), 0
        while first_needed and scored < 2:
            item, code = entries[first_needed := first_needed - 1]
            scored += bool(code >= 0 and design.bank.scored[item])
        given = {answer.item for answer in self.answers}
        for at, answer in enumerate(new):
            item, code = entries[at]
            if answer.item in given:
                raise InputError(f"item {answer.item} is answered twice.")
            given.add(answer.item)
            items, responses = np.array([item], np.int32), np.array([code], np.int8)
            if at < first_needed:
                cohort.record(items, responses)
            else:
                step.record_responses(design, cohort, items, responses)
            if answer.seconds:
                cohort.seconds[0] += answer.seconds
        return cohort

    def _require_pending(self, item: str) -> None:
        if self.item is None:
            raise InputError(f"item {item} is not pending: the test is over ({self.stop_reason}).")
        if item != self.item:
            raise InputError(f"item {item!r} is not pending; item {self.item!r} is.")

    def _advanced(self) -> Self:
        """With the next item chosen, or the test stopped. It may change this session's cohort."""
        return self._at_next_item(self.cohort, self.answers)

    def _at_next_item(self, cohort: Cohort, answers: tuple[Answer, ...]) -> Self:
        design, item, reason = self.design, None, None
        if (code := step.stop_reasons(design, cohort).item()) == CONTINUES:
            item = design.bank.ids[step.next_items(design, cohort).item()]
        else:
            reason = design.stop_reasons[code]
        return type(self)(
            design, self.seed, self.examinee, self.seen, cohort, answers, item, reason
        )
