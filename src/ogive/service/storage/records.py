"""A session as it is stored: who took it, when, and what was answered."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import isfinite
from typing import Any, Literal, NamedTuple

from ogive.engine.design import Design
from ogive.engine.session import Module, Outcome, Session
from ogive.irt.coding import Code

State = Literal["waiting", "running", "finished"]

#: The fields of a session or a rescore that are stored as JSON.
STRUCTURES = frozenset({"seen", "estimate", "attributes", "rescore", "left_out", "responses"})


class Estimate(NamedTuple):
    """A score as plain data, with None where there is no finite number."""

    theta: list[float | None]
    se: list[float | None]
    status: str
    report: dict[str, Any]

    @classmethod
    def of(cls, session: Session) -> "Estimate":
        found, report = session.estimates, session.report if session.stop_reason else {}
        return cls(
            list(map(_finite, found.theta[0].tolist())),
            list(map(_finite, found.se[0].tolist())),
            session.status,
            {name: _finite(value) for name, value in report.items()},
        )


class LogEntry(NamedTuple):
    """One answer, and the estimate after it. It is stored by position: add fields at the end.

    `response` is in the design's codes. With no answer, it is what an export should hold.
    `option` is what was chosen on the taker's page, counted from 1. `entered` is what was done
    there for any other kind of question, as text.
    """

    item: str
    response: Code | None
    option: int | None
    outcome: Outcome
    seconds: float
    answered_at: float
    estimate: Estimate
    entered: str | None = None

    @property
    def answer(self) -> str | None:
        """What was done on the taker's page, as `Question` writes answers."""
        return self.entered if self.option is None else str(self.option)

    @property
    def given(self) -> Code | None:
        return self.response if self.outcome == "answered" else None


class Rescore(NamedTuple):
    """A finished session, scored again under `version`. It is stored by position.

    `left_out` lists the answered items that this version's bank lacks, and `responses` has the new
    code of each item whose code changed.
    """

    version: str
    scored_at: float
    estimate: Estimate
    left_out: list[str]
    responses: dict[str, Code | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class SessionRecord:
    """`item` was chosen at `shown_at` and has no answer; it stays there if the test is cut short.

    `saved` is the engine's own state, from the first item on. `live` is that state restored, which
    is never stored. `band` is the ability band in which the session's exposure is counted, once it
    `is_counted`. `version`, `estimate` and `log` stay as the test was taken; see `corrected`.
    `draft` is an answer that was picked but not yet confirmed.
    """

    id: str
    token_hash: str
    examinee: str
    design: str
    version: str
    seed: int
    prior_group: str | None
    seen: tuple[str, ...]
    created_at: float
    attributes: dict[str, str]
    search: str
    extra_time_percent: int
    number: int = 0
    revision: int = 0
    state: State = "waiting"
    started_at: float | None = None
    shown_at: float | None = None
    deadline: float | None = None
    ended_at: float | None = None
    item: str | None = None
    stop_reason: str | None = None
    band: int = 0
    is_counted: bool = False
    estimate: Estimate | None = None
    log: Sequence[LogEntry] = ()
    saved: str | None = None
    draft: str | None = None
    rescore: Rescore | None = None
    rescored_under: str | None = None
    live: Session | None = field(default=None, repr=False)

    @property
    def pending(self) -> str | None:
        return None if self.stop_reason else self.item

    @property
    def shown(self) -> list[str]:
        return [entry.item for entry in self.log] + ([self.item] if self.item else [])

    @property
    def is_unused_link(self) -> bool:
        return not self.saved and not self.stop_reason

    @property
    def time_factor(self) -> float:
        return 1 + self.extra_time_percent / 100

    @property
    def active_at(self) -> float | None:
        """When the taker last did anything."""
        return self.log[-1].answered_at if self.log else self.started_at

    def session(self, design: Design) -> Session:
        return self.live or Session.from_json(design, self.saved or "")

    def module(self, design: Design) -> Module | None:
        """The module that is open to review, if there is one."""
        is_open = design.panel and design.multistage.review and self.saved and not self.stop_reason
        return self.session(design).module if is_open else None

    def is_out_of_date(self, served: str | None) -> bool:
        """Whether its result is, or will be, under another version than the one that is served."""
        scored_under = self.rescored_under or self.version
        return not self.is_unused_link and served not in (None, scored_under)

    def corrected(self) -> "SessionRecord":
        """With the version, the score and the codes of its latest rescore."""
        if self.rescore is None:
            return self
        version, _, estimate, _, codes = self.rescore
        log = tuple(e._replace(response=codes[e.item]) if e.item in codes else e for e in self.log)
        return self.replace(version=version, estimate=estimate, log=log)

    def is_overdue(self, now: float) -> bool:
        return self.deadline is not None and now >= self.deadline

    def replace(self, **changes: Any) -> "SessionRecord":
        """`dataclasses.replace`, at a tenth of its cost."""
        other = object.__new__(SessionRecord)
        vars(other).update(vars(self), **changes)
        return other

    def as_of(self, answers: int) -> "SessionRecord":
        """What a platform saw of this session just after that many answers."""
        if answers == len(self.shown):
            return self
        return self.replace(
            log=self.log[:answers],
            estimate=self.log[answers - 1].estimate,
            item=self.shown[answers],
            state="running",
            stop_reason=None,
            ended_at=None,
            rescore=None,
        )


def timestamp(seconds: float | None) -> str | None:
    """ISO 8601, in UTC."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not isfinite(value) else value
