"""The bodies of requests and replies, as the OpenAPI document describes them."""

from typing import Annotated, Any, Self

from fastapi import Path, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator
from pydantic_core import to_json

from ogive.engine.session import Outcome
from ogive.service.programme.enrolment import MAX_ATTRIBUTES, MAX_EXTRA_TIME, MAX_LABEL, Enrollee
from ogive.service.storage.records import State, timestamp

#: One line that is not blank.
LINE = r"^[^\x00-\x1f\x7f]*[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$"
HASH = "^[0-9a-f]{64}$"
_TEXT = r"^[^\x00-\x1f\x7f]*$"
# Polars would take * or ^ for a pattern that selects other columns.
_COLUMN = r"^[^\x00-\x20\x7f*^][^\x00-\x1f\x7f]*$"
_KEY_NAME = r"^\w([\w .@'-]*\w)?$"
PATTERNS = {
    LINE: "one line of text, and not blank",
    HASH: "all 64 characters of a version",
    _TEXT: "one line of text",
    _COLUMN: "one line of text that does not begin with a space, * or ^",
    _KEY_NAME: "letters and digits, with at most spaces, dots, hyphens or @ between them",
}

Label = Annotated[str, Field(max_length=MAX_LABEL, pattern=LINE)]
Text = Annotated[str, Field(max_length=MAX_LABEL, pattern=_TEXT)]
ColumnName = Annotated[str, Field(max_length=MAX_LABEL, pattern=_COLUMN)]
KeyName = Annotated[str, Field(max_length=100, pattern=_KEY_NAME)]
Cursor = Annotated[int, Field(ge=1, le=2**31 - 1)]
ExtraTime = Annotated[StrictInt, Field(ge=0, le=MAX_EXTRA_TIME)]
ItemId = Annotated[str, Field(max_length=1000)]
Code = StrictInt | Annotated[str, Field(max_length=100)]
# Only where it has a length to check does pydantic refuse half a surrogate pair.
Typed = Annotated[str, Field(max_length=1000)]
Version = Annotated[str, Path(pattern=HASH)]


def reply(content: Any, status: int = 200) -> Response:
    """JSON that skips FastAPI's checking and copying, which cost as much as a step."""
    return Response(to_json(content), status, media_type="application/json")


def with_timestamps(row: Any) -> dict[str, Any]:
    """A stored row or a named tuple, with its times in ISO 8601 and without its hashes."""
    return {
        name: timestamp(value) if name == "at" or name.endswith("_at") else value
        for name, value in row._asdict().items()
        if not name.endswith("hash")
    }


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ForDesign(RequestBody):
    design: Label | None = Field(None, description="Needed if several designs are served.")


class Person(RequestBody):
    examinee: Label
    group: Label | None = Field(None, description="One of the design's [prior] groups.")
    attributes: dict[ColumnName, Text] = Field(
        {}, max_length=MAX_ATTRIBUTES, description="Such as email and class. Results carry them."
    )
    extra_time_percent: ExtraTime = 0

    def enrollee(self) -> Enrollee:
        return Enrollee(self.examinee, self.group, self.attributes, self.extra_time_percent)


class NewSession(ForDesign, Person):
    seed: StrictInt | None = Field(None, ge=0, lt=2**53)
    seen: list[ItemId] = Field([], description="Items that must never be given.")


class ItemResponse(RequestBody):
    item: ItemId
    response: Code | None = Field(description="In the design's codes. Null is no answer.")


class NewAnswer(ItemResponse):
    seconds: float | None = Field(None, ge=0, le=10**7, description="If you timed it yourself.")
    timed_out: bool = Field(False, description="Whether a null response ran out of time.")


class ResponsePattern(ForDesign):
    answers: list[ItemResponse]
    group: Label | None = None


class TakerAnswer(RequestBody):
    number: StrictInt = Field(ge=1, description="The question's, counted from 1.")
    option: StrictInt | None = Field(None, ge=1, description="Counted from 1. Null skips.")
    answer: Typed | list[StrictInt] | None = Field(
        None,
        description="In place of option: the typed text; the chosen options; every option, in "
        "order; or each option's match. Options and matches count from 1, as they are shown.",
    )

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if len(self.model_fields_set & {"option", "answer"}) != 1:
            raise ValueError("give either option or answer.")
        return self

    @property
    def action(self) -> str | list[int] | None:
        return [self.option] if self.option else self.answer


class ErrorReply(BaseModel):
    detail: str


class Score(BaseModel):
    version: str
    traits: list[str]
    theta: list[float | None] | None
    se: list[float | None] | None
    status: str | None
    report: dict[str, Any] = Field(description="The design's [report] columns, at the end.")


class TraitScore(BaseModel):
    trait: str | None
    scale: dict[str, float] | None = Field(description="Its mean and sd. Null if it is θ.")
    score: float
    se: float | None
    lower: float | None
    upper: float | None
    percentile: float | None


class ReportedScore(Score):
    scores: list[TraitScore] = Field(description="On the reported scale.")


class SessionOverview(Score):
    id: str
    examinee: str
    design: str
    state: State
    item: str | None = Field(description="The pending item. Null at the end.")
    stop_reason: str | None
    original: ReportedScore | None = Field(description="The first result, once it is rescored.")


class SessionReply(SessionOverview):
    answers: list[ItemResponse]


class PersonalLink(BaseModel):
    id: str
    examinee: str
    attributes: dict[str, str]
    token: str | None = Field(
        description="Shown only here. It opens this session's taker routes. A repeated request "
        "gets null if the link has since been replaced or deleted."
    )
    url: str | None


class CreatedSession(SessionReply, PersonalLink):
    pass


class ListedSession(SessionOverview, ReportedScore):
    group: str | None
    attributes: dict[str, str]
    extra_time_percent: int
    items: int
    out_of_date: bool = Field(description="Whether it needs rescoring, now or when it ends.")
    rescored_at: str | None
    created_at: str
    started_at: str | None
    active_at: str | None = Field(description="When the taker last did anything.")
    ended_at: str | None


class SessionList(BaseModel):
    sessions: list[ListedSession]
    next: int | None = Field(description="Pass this as `before` for the next page.")


class ExamineeReport(BaseModel):
    examinee: str
    sessions: list[ListedSession]
    titles: dict[str, str] = Field(description="Of those of their designs that are served.")


class LoggedAnswer(BaseModel):
    item: str
    response: int | str | None
    original_response: int | str | None
    option: int | None
    entered: str | None
    outcome: Outcome
    seconds: float
    answered_at: str
    theta: list[float | None]
    se: list[float | None]


class Rescored(Score):
    scored_at: str
    left_out: list[str] = Field(description="Answered items that this version lacks.")


class SessionLog(ListedSession):
    seed: int
    seen: list[str]
    notes: dict[str, int] = Field(description="How often any rule had to give way.")
    log: list[LoggedAnswer]
    replay: Score | None = Field(description="The log scored again, once the test is over.")
    rescores: list[Rescored]


class Rescoring(BaseModel):
    original: Score
    rescored: Rescored


class ChangedResult(BaseModel):
    id: str
    examinee: str
    before: ReportedScore
    after: ReportedScore
    decision_changed: bool


class FailedRescore(BaseModel):
    id: str
    examinee: str
    detail: str


class RescoreOutcome(BaseModel):
    version: str
    rescored: int
    marks_changed: int = Field(description="How many answers get another mark.")
    changes: list[ChangedResult]
    failed: list[FailedRescore]
    next: int | None = Field(description="If a limit left some out, pass this as `after`.")
