"""`ogive take`."""

from math import isnan
from pathlib import Path
from string import ascii_uppercase
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ogive._core.errors import InputError
from ogive.cli import options
from ogive.cli.terminal import show, tell

if TYPE_CHECKING:
    from ogive.content.kinds.base import ShownOrder
    from ogive.engine.questions import ShownQuestion
    from ogive.engine.session import Answer, Session

_HINTS = {
    "multiple": "Type the numbers of all that apply, as in 1 3.",
    "number": "Type a number.",
    "text": "Type your answer; here /s skips and /q quits.",
    "order": "Type all the numbers in the right order, as in 2 3 1.",
    "match": "Type a letter for each number in turn, as in B A C.",
}


def take(
    design: options.DesignOrBank,
    seed: Annotated[int | None, Option(help="Makes any random choices repeatable.")] = None,
    save: Annotated[
        Path | None, Option(help="A file that keeps the test after each answer, and resumes it.")
    ] = None,
    rescore: Annotated[
        bool, Option("--rescore", help="Carry the saved answers over to a design that has changed.")
    ] = False,
) -> None:
    """Take a test in the terminal."""
    from ogive._core.stored import reopening
    from ogive.engine.questions import question_faults
    from ogive.engine.session import Session
    from ogive.engine.session.saving import is_earlier
    from ogive.io.designs import read_design_or_bank
    from ogive.io.output import write_text
    from ogive.io.problems import within
    from ogive.io.tables.files import read_text

    if save and save.exists():
        text = read_text(save)
        with within(str(save)):
            earlier = is_earlier(text) and not rescore
        with reopening(earlier):
            chosen = read_design_or_bank(design, {})
        with within(str(save)):
            session = Session.from_json(chosen, text, rescore=rescore)
    elif rescore:
        raise InputError("--rescore needs --save to name a test that was saved.")
    else:
        chosen = read_design_or_bank(design, {})
        session = chosen.start(seed, exposure=chosen.exposure_counts())
    for fault in question_faults(session.design):
        raise InputError(f"{design}: {fault}")
    if chosen.exposure.follows_counts:
        tell("The terminal keeps no counts of exposure. `ogive serve` holds a design to its cap.")
    show("Type an answer and press Enter; s skips, q quits.")
    while session.item is not None and (answer := _ask(session, session.item)):
        session = session.record_in_time(answer)
        if session.answers[-1:] != (answer,):
            tell("That answer came too late to count.")
        if save:
            write_text(session.to_json(), save)
    _show_result(session)


def _ask(session: "Session", item: str) -> "Answer | None":
    """The answer to the pending item, or None to quit."""
    from ogive.engine.questions import presentation
    from ogive.engine.session import Answer

    marking, shown, asked = session.design.marking, presentation(session.design), monotonic()
    question = shown[item].question
    _show_question(len(session.answers) + 1, shown[item], shown.order(item, session.seed))
    skip, leave = ("/s", "/q") if question.kind == "text" else ("s", "q")
    while True:
        try:
            typed = input("> ").strip()
        except EOFError:
            return None
        try:
            if typed.lower() in (leave, "/q"):
                return None
            if typed.lower() in (skip, "/s"):
                answer = Answer(item, None, "skipped")
            elif question.kind == "choice" and not _is_choice(typed, len(question.options)):
                wanted = f"1 to {len(question.options)}" if question.options else "a code"
                raise InputError(f"Type {wanted}, s or q.")
            elif question.options or question.scores:
                given = shown.answer_for(item, session.seed, typed)
                answer = Answer(item, marking.mark(item, given).category)
            else:
                answer = session.as_answer((item, typed))
            return answer._replace(seconds=monotonic() - asked)
        except InputError as error:
            tell(str(error))


def _is_choice(typed: str, count: int) -> bool:
    return typed in map(str, range(1, count + 1)) if count else bool(typed)


def _show_question(number: int, shown: "ShownQuestion", order: "ShownOrder") -> None:
    question = shown.question
    if shown.passage:
        show(f"\n{shown.passage.text}")
    show(f"\n{number}. {shown.text.text or f'Item {question.item}: what was the response?'}")
    for position, option in enumerate(order.options, 1):
        show(f"   {position}) {shown.options[option - 1].text}")
    for position, match in enumerate(order.matches, 1):
        letter = ascii_uppercase[position - 1 : position] or position
        show(f"      {letter}) {shown.matches[match - 1].text}")
    if question.kind in _HINTS:
        show(f"   {_HINTS[question.kind]}")


def _show_result(session: "Session") -> None:
    from ogive.engine.decisions import NO_DECISION

    ending = f"Finished ({session.stop_reason})" if session.stop_reason else "Left unfinished"
    if session.design.pilot:
        show(f"\n{ending} after {len(session.answers)} items. A pilot gives no score.")
        return
    show(f"\n{ending} after {len(session.answers)} items; status {session.status}.")
    scores = session.scores
    for trait, theta, se in zip(scores.traits, scores.theta[0], scores.se[0], strict=True):
        if not isnan(theta):
            show(f"  {trait}: {theta:.3f} (SE {se:.3f})")
    for name, value in session.report.items():
        if name == "no_decision" and value:
            show(f"  No decision: {NO_DECISION[value]}.")
        elif isinstance(value, float) and not isnan(value):
            digits = 2 if name.startswith(("lower", "upper", "accuracy")) else 1
            show(f"  {name}: {value:.{digits}f}")
        elif isinstance(value, str) and value:
            show(f"  {name}: {value}")
