"""The bodies of requests and replies, as the OpenAPI document describes them."""

from typing import Annotated, Any

from fastapi import Path, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from pydantic_core import to_json

from ogive.engine.session import Outcome
from ogive.service.storage.records import State

MAX_LINKS = 5000

#: One line that is not blank.
LINE = r"^[^\x00-\x1f\x7f]*[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$"
HASH = "^[0-9a-f]{64}$"
PATTERNS = {LINE: "one line of text, and not blank", HASH: "all 64 characters of a version"}

Label = Annotated[str, Field(max_length=200, pattern=LINE)]
ItemId = Annotated[str, Field(max_length=1000)]
Code = StrictInt | Annotated[str, Field(max_length=100)]
Version = Annotated[str, Path(pattern=HASH)]


def reply(content: Any, status: int = 200) -> Response:
    """JSON that skips FastAPI's checking and copying, which cost as much as a step."""
    return Response(to_json(content), status, media_type="application/json")


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ForDesign(RequestBody):
    design: Label | None = Field(None, description="Needed if several designs are served.")


class Person(RequestBody):
    examinee: Label = Field(examples=["007"])
    group: Label | None = Field(None, description="One of the design's [prior] groups.")


class NewSession(ForDesign, Person):
    seed: StrictInt | None = Field(None, ge=0, lt=2**53)
    seen: list[ItemId] = Field([], description="Items to leave out, as on a retake.")


class NewLinks(ForDesign):
    examinees: list[Label | Person] = Field(min_length=1, max_length=MAX_LINKS)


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
    option: StrictInt | None = Field(ge=1, description="Counted from 1. Null skips.")


class ErrorReply(BaseModel):
    detail: str


class Score(BaseModel):
    version: str
    traits: list[str]
    theta: list[float | None] | None
    se: list[float | None] | None
    status: str | None
    report: dict[str, Any] = Field(description="The design's [report] columns, at the end.")


class SessionState(Score):
    id: str
    examinee: str
    design: str
    state: State
    item: str | None = Field(description="The pending item. Null at the end.")
    stop_reason: str | None


class SessionReply(SessionState):
    answers: list[ItemResponse]


class Link(BaseModel):
    id: str
    examinee: str
    token: str = Field(description="Shown only here. It opens this session's taker routes.")
    url: str


class CreatedSession(SessionReply, Link):
    pass


class ListedSession(SessionState):
    items: int
    created_at: str
    started_at: str | None
    ended_at: str | None


class SessionList(BaseModel):
    sessions: list[ListedSession]
    next: int | None = Field(description="Pass this as `before` for the next page.")


class LoggedAnswer(BaseModel):
    item: str
    response: int | str | None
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
    group: str | None
    seen: list[str]
    notes: dict[str, int] = Field(description="How often any rule had to give way.")
    log: list[LoggedAnswer]
    replay: Score | None = Field(description="The log scored again, once the test is over.")
    rescores: list[Rescored]


class Rescoring(BaseModel):
    original: Score
    rescored: Rescored
