"""How objects print, and what a notebook shows of them. It needs no plotting library."""

from typing import Any

from ogive.engine.session import Session
from ogive.reports.findings.comparison import comparison_view
from ogive.reports.findings.study import study_view
from ogive.reports.findings.view import View, frame_table
from ogive.reports.frames import frame_of
from ogive.simulation.comparison import Comparison
from ogive.simulation.statistics.summary import Summary
from ogive.simulation.study import Study

__all__ = ["frame_of", "html_of", "text_of"]

_ROWS, _SESSION_ROWS = 10, 60


def text_of(thing: Any) -> str:
    return _view_of(thing).text()


def html_of(thing: Any) -> str:
    return _view_of(thing).html()


def _view_of(thing: Any) -> View:
    if isinstance(thing, Study | Summary):
        return study_view(thing.summary() if isinstance(thing, Study) else thing)
    if isinstance(thing, Comparison):
        return comparison_view(thing)
    table = frame_table(frame_of(thing), _SESSION_ROWS if isinstance(thing, Session) else _ROWS)
    return View([repr(thing).strip("<>")], tables=[table])
