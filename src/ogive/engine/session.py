"""One person's test: a cohort of one."""

import json
import math
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ogive._core.arguments import checked, shown
from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.draws import check_seed, examinee_keys
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.cohort import Cohort
from ogive.engine import saving, step
from ogive.engine.decisions import Ending
from ogive.engine.scores import Scores
from ogive.estimation import STATUSES, Estimates, Estimator
from ogive.irt import TIMED_OUT
from ogive.irt.bank import listed_ids
from ogive.irt.coding import OUTCOMES
from ogive.irt.priors import Prior
from ogive.rules.constraints.exposure import ExposureCounts

if TYPE_CHECKING:
    from ogive.engine.design import Design

Outcome = Literal["answered", "skipped", "timed_out"]

_NUMBER = (float, int, np.floating, np.integer)


class Answer(NamedTuple):
    """`response` is a category counted from 0, or None if the item was not answered."""

    item: str
    response: int | None
    outcome: Outcome = "answered"
    seconds: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Session(Viewable):
    """A test in progress. It never changes: each answer returns a new session.

    `item` is the id of the pending item, None once `stop_reason` is set. Estimates are the running
    estimator's during the test, and the final one's after it.
    """

    design: "Design"
    seed: int
    examinee: int
    seen: tuple[str, ...]
    cohort: Cohort
    answers: tuple[Answer, ...] = ()
    item: str | None = None
    stop_reason: str | None = None

    @classmethod
    @checked
    def start(cls, design: "Design", seed: int | None = None, **who: Any) -> "Session":
        """Begin a test. `who` takes the keywords of `blank`."""
        design.check_marking()
        return cls.blank(design, seed, **who)._advanced()

    @classmethod
    @checked
    def blank(
        cls,
        design: "Design",
        seed: int | None = None,
        *,
        examinee: int = 0,
        prior: Prior | None = None,
        group: str | float | None = None,
        seen: str | Iterable[str] = (),
        exposure: ExposureCounts | None = None,
    ) -> "Session":
        """A session that has not yet chosen an item.

        It draws as simulee number `examinee` does under the same seed. `prior` or `group` replaces
        the design's prior, `seen` items are left out, and a cap needs the `exposure` counts.
        """
        seed = secrets.randbits(63) if seed is None else check_seed(seed)
        seen, allowed, chances = listed_ids(seen), None, design.fixed_chances
        if seen:
            allowed = np.ones((1, len(design.bank)), bool)
            allowed[0, design.bank.positions(seen)] = False
        if design.exposure.follows_counts:
            if exposure is None and design.exposure.max_rate != 1:
                raise InputError(_UNCOUNTED)
            counts = exposure or design.exposure_counts()
            counts.check(design.exposure, design.bank)
            chances = design.exposure.chances(counts, 1)
        prior = design.prior_for(1, prior, None if group is None else [group])
        keys = examinee_keys(seed, check_seed(examinee), 1)
        return cls(design, seed, examinee, seen, step.begin(design, keys, prior, allowed, chances))

    @classmethod
    @checked
    def from_answers(
        cls, design: "Design", answers: Iterable[Any], seed: int | None = None, **who: Any
    ) -> "Session":
        """The session after these (item, response) pairs or `Answer`s, whoever chose the items."""
        design.check_marking()
        session = cls.blank(design, seed, **who)
        given = map(session._in_time, map(session.as_answer, answers))
        return session.with_answers(given)._advanced()

    @classmethod
    @checked
    def from_json(cls, design: "Design", text: str, *, rescore: bool = False) -> "Session":
        """The session that `to_json` saved, with the same pending item. Nothing is chosen anew.

        To `rescore` is to carry its answers over to this design, whichever it was saved under.
        """
        with saving.reading(text) as saved:
            design = design if rescore else saving.design_of(design, saved)
            session = cls.blank(design, saved["seed"], **saving.identity(design, saved))
            session = session.with_answers(Answer(*answer) for answer in saved["answers"])
            reason = saved["stop_reason"]
            if rescore:
                return session.end(reason) if reason else session._advanced()
            saving.restore_rules(session.cohort, saved)
            if saved["item"] is not None:
                design.bank.position(saved["item"])
            return replace(session, item=saved["item"], stop_reason=reason)

    def to_json(self) -> str:
        return json.dumps(saving.state(self), ensure_ascii=False)

    @checked
    def answer(self, item: str, response: Any, *, seconds: float = 0.0) -> "Session":
        """Answer the pending item, in the design's response codes. None skips it.

        An answer that took longer than `[delivery] item_seconds` has timed out.
        """
        self._require_pending(item)
        answer = self.as_answer((item, response))._replace(seconds=seconds)
        return self.with_answers([self._in_time(answer)])._advanced()

    @checked
    def skip(self, item: str, *, seconds: float = 0.0) -> "Session":
        return self.record(Answer(item, None, "skipped", seconds))

    @checked
    def time_out(self, item: str, *, seconds: float = 0.0) -> "Session":
        return self.record(Answer(item, None, "timed_out", seconds))

    @checked
    def record(self, answer: Answer) -> "Session":
        """Answer the pending item with a category, whatever the design's codes."""
        self._require_pending(answer.item)
        return self.with_answers([self._in_time(answer)])._advanced()

    @checked
    def end(self, reason: str = "ended") -> "Session":
        """Stop now, leaving the pending item unanswered."""
        return self if self.stop_reason else replace(self, item=None, stop_reason=reason)

    @checked
    def run(self, answer: Callable[[str], Any]) -> "Session":
        """Finish the test, asking `answer` for each item's id and timing it. None skips."""
        session = self
        while session.item is not None:
            asked = monotonic()
            response = answer(session.item)
            session = session.answer(session.item, response, seconds=monotonic() - asked)
        return session

    @checked
    def count_in(self, exposure: ExposureCounts) -> None:
        """Add this test to the exposure counts. Call it once, when the test is over."""
        exposure.check(self.design.exposure, self.design.bank)
        items = self.cohort.items[:, : self.cohort.length]
        exposure.add(self.design.exposure.band_of(self.cohort.theta), items)

    def merits(self) -> dict[str, float]:
        """The merit of every item that could come next, best first."""
        merit, eligible = step.candidates(self.design, self.cohort.copy())
        order = np.argsort(-merit[0], kind="stable")
        return {self.design.bank.ids[i]: float(merit[0, i]) for i in order[eligible[0, order]]}

    @lazy
    def scores(self) -> Scores:
        design, reason = self.design, self.stop_reason
        finished = reason in design.stop_reasons and reason not in step.CUT_SHORT
        doubtful = self._entries(self.answers)[2] if design.decider else None
        ending = Ending(finished, None if doubtful is None else doubtful[None])
        found = self.estimates.take(np.arange(1))
        return design.scores(self.cohort.copy(), self._estimator, found, ending)

    @property
    def _estimator(self) -> Estimator:
        return self.design.final if self.stop_reason else self.design.estimate

    @lazy
    def estimates(self) -> Estimates:
        """The `scores` without their report, which can cost more than a step."""
        is_running = self._estimator is self.design.estimate
        cohort = self.cohort if is_running else self.cohort.copy()
        return step.estimates(self.design, cohort, self._estimator)

    @lazy
    def position(self) -> Estimates:
        """The `estimates`; or until the first item is dealt with, where the test starts from."""
        if self.answers or self.stop_reason:
            return self.estimates
        return self.design.estimate.estimate(self.cohort.copy()).reported()

    @property
    def theta(self) -> Floats:
        return np.array(self.position.theta[0])

    @property
    def se(self) -> Floats:
        return self.position.se[0]  # type: ignore[no-any-return]

    @property
    def covariance(self) -> Floats:
        return np.array(self.position.covariance[0])

    @property
    def status(self) -> str:
        return str(STATUSES[self.estimates.status[0]])

    @property
    def report(self) -> dict[str, Any]:
        """What the design reports beside the estimate, such as `decision` or `score`."""
        return {name: column[0].item() for name, column in self.scores.report.items()}

    @property
    def notes(self) -> dict[str, int]:
        """How often any rule had to give way."""
        return {event: int(count[0]) for event, count in self.cohort.notes.items() if count[0]}

    def __repr__(self) -> str:
        state = f"stopped ({self.stop_reason})" if self.stop_reason else f"at item {self.item}"
        estimate = f"theta {self.theta.round(3)}, se {self.se.round(3)}"
        return f"<Session {state} after {len(self.answers)} answers: {estimate}>"

    def as_answer(self, given: Any) -> Answer:
        """An `Answer` from an (item, response) pair in the design's codes."""
        if isinstance(given, Answer):
            return given
        try:
            item, code = [given] if isinstance(given, str) else given
        except (TypeError, ValueError):
            mend = "must be an (item, response) pair"
            raise InputError(f"an answer is {shown(given)}, but {mend}.") from None
        self.design.bank.position(item)
        category = self.design.marking.category(item, code)
        if category < 0:
            return Answer(item, None, "timed_out" if category == TIMED_OUT else "skipped")
        return Answer(item, category)

    def with_answers(self, answers: Iterable[Answer]) -> "Session":
        """This session after more answers, with nothing chosen or decided."""
        design, cohort, new = self.design, self.cohort.copy(), tuple(answers)
        entries = [self._entry(answer) for answer in new]
        if any(code < 0 for _, code in entries):
            entries = list(zip(*self._entries(new)[:2], strict=True))
        scored = [
            i for i, (item, code) in enumerate(entries) if code >= 0 and design.bank.scored[item]
        ]
        # An estimate depends on the answers alone, and rules look back by one at most.
        first_needed = scored[-2] if len(scored) > 1 else 0
        given = {answer.item for answer in self.answers}
        for at, (answer, (item, code)) in enumerate(zip(new, entries, strict=True)):
            if answer.item in given:
                raise InputError(f"item {answer.item} is answered twice.")
            given.add(answer.item)
            items, responses = np.array([item], np.int32), np.array([code], np.int8)
            if at < first_needed:
                cohort.record(items, responses)
            else:
                step.absorb(design, cohort, items, responses)
            cohort.seconds[0] += answer.seconds
        return Session(design, self.seed, self.examinee, self.seen, cohort, self.answers + new)

    def _in_time(self, answer: Answer) -> Answer:
        if (limit := self.design.delivery.item_seconds) is None:
            return answer
        self._entry(answer)  # Bad input is refused, however late.
        is_late = answer.seconds > limit
        return answer._replace(response=None, outcome="timed_out") if is_late else answer

    def _entries(self, answers: Sequence[Answer]) -> tuple[Ints, Ints, Mask | None]:
        """Bank positions, the categories to score under the design's policy, and any in doubt."""
        entries = np.array(list(map(self._entry, answers)), np.int32).reshape(-1, 2)
        items, responses = entries[:, 0].copy(), entries[:, 1].astype(np.int8)
        return items, *self.design.unanswered.scored(self.design.marking, items, responses)

    def _entry(self, answer: Answer) -> tuple[int, int]:
        bank, (item, response, outcome, seconds) = self.design.bank, answer
        position = bank.position(item)
        if not (isinstance(seconds, _NUMBER) and 0 <= seconds < math.inf):
            raise InputError(f"item {item}: seconds is {seconds!r}, but must be 0 or more.")
        if outcome in tuple(OUTCOMES) and response is None:
            return position, OUTCOMES[outcome]
        if outcome != "answered" or response not in range(bank.categories[position]):
            top = bank.categories[position] - 1
            raise InputError(f"item {item}: {response!r} is not a category from 0 to {top}.")
        return position, int(response or 0)

    def _require_pending(self, item: str) -> None:
        if self.item is None:
            raise InputError(f"item {item} is not pending: the test is over ({self.stop_reason}).")
        if item != self.item:
            raise InputError(f"item {item!r} is not pending; item {self.item!r} is.")

    def _advanced(self) -> "Session":
        """With the next item chosen, or the test stopped. It may change this session's cohort."""
        design, item, reason = self.design, None, None
        if (verdict := step.verdicts(design, self.cohort)[0]) == step.GOES_ON:
            item = design.bank.ids[step.choose(design, self.cohort)[0]]
        else:
            reason = design.stop_reasons[verdict]
        return Session(
            design, self.seed, self.examinee, self.seen, self.cohort, self.answers, item, reason
        )


_UNCOUNTED = (
    "[exposure] max_rate needs counts that sessions share. Make counts = design.exposure_counts() "
    "once, pass exposure=counts to each session, and call session.count_in(counts) when it ends. "
    'Or set method = "sympson-hetter", which needs none.'
)
