"""`ogive take`."""

from math import isnan
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive._core.errors import InputError
from ogive.cli.terminal import show, tell

if TYPE_CHECKING:
    from ogive.engine.session import Answer, Session


def take(
    design: Annotated[Path, Argument(metavar="DESIGN", help="A design file.")],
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
    from ogive.io.designs import read_design
    from ogive.io.output import write_text
    from ogive.io.problems import within
    from ogive.io.tables.files import read_text

    if save and save.exists():
        text = read_text(save)
        with within(str(save)):
            earlier = is_earlier(text) and not rescore
        with reopening(earlier):
            chosen = read_design(design)
        with within(str(save)):
            session = Session.from_json(chosen, text, rescore=rescore)
    elif rescore:
        raise InputError("--rescore needs --save to name a test that was saved.")
    else:
        chosen = read_design(design)
        session = chosen.start(seed, exposure=chosen.exposure_counts())
    for fault in question_faults(session.design):
        raise InputError(f"{design}: {fault}")
    if chosen.exposure.follows_counts:
        tell("The terminal keeps no counts of exposure. `ogive serve` holds a design to its cap.")
    show("Type an answer and press Enter; s skips, q quits.")
    while session.item is not None and (answer := _ask(session, session.item)):
        late = session.cohort.seconds[0] + answer.seconds > (chosen.stop.seconds or float("inf"))
        session = session.end("time_limit") if late else session.record(answer)
        if late or session.answers[-1].outcome != answer.outcome:
            tell("That answer came too late to count.")
        if save:
            write_text(session.to_json(), save)
    _show_result(session)


def _ask(session: "Session", item: str) -> "Answer | None":
    """The answer to the pending item, or None to quit."""
    from ogive.engine.session import Answer

    marking, asked = session.design.marking, monotonic()
    choices, text = marking.options(item), marking.questions[item].text
    if passage := session.design.passage_texts.get(item):
        show(f"\n{passage}")
    show(f"\n{len(session.answers) + 1}. {text or f'Item {item}: what was the response?'}")
    for number, choice in enumerate(choices, 1):
        show(f"   {number}) {choice.text}")
    categories = {str(number): choice.category for number, choice in enumerate(choices, 1)}
    while True:
        try:
            typed = input("> ").strip()
        except EOFError:
            return None
        try:
            if typed.lower() == "q":
                return None
            if typed.lower() == "s":
                answer = Answer(item, None, "skipped")
            elif typed in categories:
                answer = Answer(item, categories[typed])
            elif choices or not typed:
                raise InputError(f"Type {f'1 to {len(choices)}' if choices else 'a code'}, s or q.")
            else:
                answer = session.as_answer((item, typed))
            return answer._replace(seconds=monotonic() - asked)
        except InputError as error:
            tell(str(error))


def _show_result(session: "Session") -> None:
    from ogive.engine.decisions import NO_DECISION

    ending = f"Finished ({session.stop_reason})" if session.stop_reason else "Left unfinished"
    show(f"\n{ending} after {len(session.answers)} items; status {session.status}.")
    scores = session.scores
    for trait, theta, se in zip(scores.traits, scores.theta[0], scores.se[0], strict=True):
        if not isnan(theta):
            show(f"  {trait}: {theta:.3f} (SE {se:.3f})")
    for name, value in session.report.items():
        if name == "no_decision" and value:
            show(f"  No decision: {NO_DECISION[value]}.")
        elif isinstance(value, float) and not isnan(value):
            show(f"  {name}: {value:.{2 if name.startswith(('lower', 'upper')) else 1}f}")
        elif isinstance(value, str) and value:
            show(f"  {name}: {value}")
