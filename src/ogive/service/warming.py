"""Running everything that a design can need, so that no request waits for the compiler."""

from collections.abc import Callable
from itertools import count

from ogive.engine.design import Design
from ogive.engine.session import Answer, Outcome, Session
from ogive.service import audit, paper
from ogive.service.sitting import Estimate

_STEPS = 8


def warm(design: Design) -> None:
    paper.obstacle(design)
    turns = count()
    _sit(design, lambda top: next(turns) % (top + 1), design.longest + _STEPS)
    for respond in (lambda top: 0, lambda top: top, lambda top: None):
        _sit(design, respond, _STEPS)
    audit.score(design, [])


def _sit(design: Design, respond: Callable[[int], int | None], steps: int) -> None:
    bank, session = design.bank, design.start(0, exposure=design.exposure_counts())
    while session.item is not None and len(session.answers) < steps:
        category = respond(int(bank.categories[bank.position(session.item)]) - 1)
        outcome: Outcome = "skipped" if category is None else "answered"
        Estimate.of(session)
        session = session.record(Answer(session.item, category, outcome))
    Estimate.of(Session.from_json(design, session.to_json()).end())
