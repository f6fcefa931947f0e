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
    "parts": "Parts: {total}",
    "parts_are_timed": "Each part has its own time limit.",
    "may_return": "You can go back and change your answers until you submit them.",
    "part": "Part {number} of {total}",
    "module_time_left": "This part: {time}",
    "previous": "Previous",
    "clear": "Clear answer",
    "mark": "Mark for review",
    "questions": "Questions",
    "is_answered": "answered",
    "is_blank": "not answered",
    "is_marked": "marked for review",
    "check_answers": "Check and submit",
    "confirm": "Submit these answers?",
    "tally": "Not answered: {blank}. Marked for review: {marked}.",
    "no_change": "You cannot change them afterwards.",
    "back": "Go back",
    "submit": "Submit",
    "answer_all": "Answer every question first.",
    "module_closed": "The previous part has closed. The answers that arrived in time count.",
    "choose": "Choose an answer first.",
    "choose_all": "Choose all that apply.",
    "choose_up_to": "Choose up to {count}.",
    "too_many": "You can choose {count} at most.",
    "your_answer": "Your answer",
    "number_hint": "Type a number, such as 12, 0.5 or 3/4.",
    "type_first": "Type an answer first.",
    "not_a_number": "That is not a number. Type only the number, with no units or words.",
    "not_accepted": "That answer could not be read. Please check it.",
    "order_hint": "Use the arrows to put these in order.",
    "move_up": "Move up",
    "move_down": "Move down",
    "moved": "Now in place {number} of {total}",
    "match_hint": "Choose a match for each.",
    "no_match": "Choose…",
    "match_first": "Choose a match for each first.",
    "match_overused": "Each match can be used for {count} at most.",
    "moved_on": "The last question had already closed.",
    "offline": "No connection. Keep this page open; it will try again.",
    "blocked": "Your network blocked this (error {status}). Keep this page open, and ask for help.",
    "not_open": "This test opens on {time}.",
    "closed": "This test closed on {time}.",
    "begun_here": "This test has already been started on this device.",
    "taken_here": "This test has already been taken on this device.",
    "resume": "That was me: continue",
    "anew": "Start a new test",
    "finished": "You have finished",
    "time_up": "Time is up",
    "saved": "Your answers are saved. You can close this page.",
    "ended": "This test was ended early",
    "not_taken": "This test was closed before you started it",
    "saved_in_time": "Only answers that arrived in time count. You can close this page.",
    "too_late": "Your last answer arrived too late to count.",
    "score": "Score",
    "range": "Likely range",
    "span": "{low} to {high}",
    "about_range": "No test is exact. Your true level is very likely to be within the range shown.",
    "about_scale": "The average score is {mean}, and two in three people score {low} to {high}.",
    "high_score": "Your score is higher than most people's.",
    "middle_score": "Your score is in that middle range.",
    "low_score": "Your score is lower than most people's.",
    "about_percentile": "About {percentile} in 100 people score lower than you.",
    "pass_mark": "The pass mark is {cut}.",
    "passed": "You reached the pass mark.",
    "not_passed": "You did not reach the pass mark.",
    "cuts": "Results are divided at: {cuts}.",
    "above_cut": "Your result is at or above {cut}.",
    "below_cut": "Your result is below {cut}.",
    "between_cuts": "Your result is between {low} and {high}.",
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
    format: Literal["plain", "markdown"] = "plain"
    shuffle: bool = False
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
