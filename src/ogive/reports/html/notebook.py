"""What a notebook shows. It needs no plotting library."""

from typing import Any

from ogive.engine.session import Session
from ogive.reports.comparison import Comparison
from ogive.reports.findings.comparison import comparison_view
from ogive.reports.findings.study import study_view
from ogive.reports.findings.view import View, frame_table
from ogive.reports.frames import frame_of
from ogive.simulation.statistics.summary import Summary, summarize
from ogive.simulation.study import Study

_ROWS, _SESSION_ROWS = 10, 60


def html_of(thing: Any) -> str:
    if isinstance(thing, Study | Summary):
        return study_view(summarize(thing) if isinstance(thing, Study) else thing).html()
    if isinstance(thing, Comparison):
        return comparison_view(thing).html()
    table = frame_table(frame_of(thing), _SESSION_ROWS if isinstance(thing, Session) else _ROWS)
    return View([repr(thing).strip("<>")], tables=[table]).html()
