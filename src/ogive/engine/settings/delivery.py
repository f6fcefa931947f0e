"""The [delivery] table: how a test is put to people."""

import re
from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from ogive._core.errors import suggestion
from ogive._core.settings import Settings

#: Every phrase of the taker's page. The page fills in what is in braces.
WORDING = {
    "start": "Start",
    "next": "Next",
    "skip": "Skip",
    "length": "Questions: {total}",
    "varying_length": "Questions: at most {total}",
    "time_limit": "Time limit: {time}",
    "item_time_limit": "Time for each question: {time}",
    "no_return": "You cannot go back to an earlier question.",
    "progress": "Question {number} of {total}",
    "varying_progress": "Question {number} of at most {total}",
    "time_left": "Time left: {time}",
    "item_time_left": "This question: {time}",
    "choose": "Choose an answer first.",
    "moved_on": "The last question had already closed.",
    "offline": "No connection. Keep this page open; it will try again.",
    "finished": "You have finished",
    "time_up": "Time is up",
    "saved": "Your answers are saved. You can close this page.",
    "score": "Score",
    "error": "Standard error",
    "percentile": "Percentile",
    "decision": "Result",
    "no_answers": "No questions were answered, so there is no score or result.",
    "no_score": "No score could be worked out from these answers.",
    "no_decision": "There is no result, because too many questions were left unanswered.",
}


class Delivery(Settings):
    """`item_seconds` binds every live session; the rest is about the taker's page."""

    title: str = Field("Test", min_length=1)
    instructions: str = ""
    show_result: bool = False
    allow_skip: bool = False
    item_seconds: PositiveFloat | None = None
    language: str = "en"
    direction: Literal["auto", "ltr", "rtl"] = "auto"
    wording: dict[str, str] = {}  # noqa: RUF012

    @field_validator("language")
    @classmethod
    def _is_tag(cls, language: str) -> str:
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*", language):
            raise ValueError(f"{language!r} is not a language tag, such as 'de' or 'pt-BR'.")
        return language

    @field_validator("wording")
    @classmethod
    def _known_phrases(cls, wording: dict[str, str]) -> dict[str, str]:
        for name in wording:
            if name not in WORDING:
                raise ValueError(f"{name} is not a phrase of the page.{suggestion(name, WORDING)}")
        return wording
