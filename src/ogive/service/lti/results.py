"""One activity's results, as its instructor sees and downloads them."""

from collections.abc import Iterator
from typing import Any

from ogive.irt.bank import UNNAMED_TRAIT, trait_columns
from ogive.service.lti.attempts import Activity
from ogive.service.lti.grades import grade_of
from ogive.service.lti.tool import LtiTool
from ogive.service.programme.downloads import Download
from ogive.service.sessions import views
from ogive.service.storage.records import timestamp

Row = dict[str, Any]

_BEFORE_SCORES = ("name", "email", "lti_user", "attempt", "state", "stop_reason", "items")
_AFTER_SCORES = ("decision", "grade", "grade_state", "detail", "ended_at")


def results_of(tool: LtiTool, activity: Activity) -> Iterator[Row]:
    catalog = tool.manager.catalog
    for attempt, record in tool.attempts.results(activity):
        current = record.rescore or record
        estimate = current.estimate if record.stop_reason else None
        found = views.reported(catalog, current.version, estimate)
        yield {
            "name": record.attributes.get("name"),
            "email": record.attributes.get("email"),
            "lti_user": attempt.user_id,
            "attempt": attempt.number,
            "state": record.state,
            "stop_reason": record.stop_reason,
            "items": len(record.log),
            "scores": found["scores"],
            "decision": found["report"].get("decision"),
            "grade": grade_of(catalog, record).percent,
            "grade_state": attempt.grade_state,
            "detail": attempt.detail,
            "ended_at": timestamp(record.ended_at),
        }


def as_download(rows: list[Row]) -> Download:
    """Each score and each standard error is a number in its own column."""
    figures = [dict(_figures(row["scores"])) for row in rows]
    names = dict.fromkeys(name for own in figures for name in own)
    cells = (
        {name: row[name] for name in _BEFORE_SCORES + _AFTER_SCORES} | own
        for row, own in zip(rows, figures, strict=True)
    )
    return Download([*_BEFORE_SCORES, *names, *_AFTER_SCORES], cells)


def _figures(scores: list[Row]) -> Iterator[tuple[str, float | None]]:
    for score in scores:
        for figure in ("score", "se"):
            [name] = trait_columns(figure, [score["trait"] or UNNAMED_TRAIT])
            yield name, score[figure]
