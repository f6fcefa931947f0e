"""Sessions as the operator's routes report them. `messages` describes each shape."""

from typing import Any

from ogive.service.sessions.scoring import Rescore
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.records import Estimate, LogEntry, SessionRecord, timestamp

View = dict[str, Any]

_NO_ESTIMATE: View = {"theta": None, "se": None, "status": None, "report": {}}


def score(catalog: Catalog, version: str, estimate: Estimate | None) -> View:
    figures = estimate._asdict() if estimate else _NO_ESTIMATE
    return {"version": version, "traits": catalog.columns_of(version).traits, **figures}


def _state(catalog: Catalog, record: SessionRecord) -> View:
    return {
        "id": record.id,
        "examinee": record.examinee,
        "design": record.design,
        "state": record.state,
        "item": record.pending,
        "stop_reason": record.stop_reason,
        **score(catalog, record.version, record.estimate),
    }


def session(catalog: Catalog, record: SessionRecord) -> View:
    answers = [{"item": entry.item, "response": entry.given} for entry in record.log]
    return _state(catalog, record) | {"answers": answers}


def listed(catalog: Catalog, record: SessionRecord) -> View:
    times = {name: getattr(record, name) for name in ("created_at", "started_at", "ended_at")}
    stamps = {name: timestamp(time) for name, time in times.items()}
    return _state(catalog, record) | {"items": len(record.log)} | stamps


def logged(entry: LogEntry) -> View:
    view = entry._asdict() | {"answered_at": timestamp(entry.answered_at)}
    del view["estimate"]
    return view | {"theta": entry.estimate.theta, "se": entry.estimate.se}


def rescored(catalog: Catalog, rescore: Rescore) -> View:
    details = {"scored_at": timestamp(rescore.scored_at), "left_out": rescore.left_out}
    return score(catalog, rescore.version, rescore.estimate) | details


def link(base_url: str, record: SessionRecord, token: str) -> View:
    # Browsers never send what follows the #, so no proxy can log the token.
    url = f"{base_url.rstrip('/')}/take#{token}"
    return {"id": record.id, "examinee": record.examinee, "token": token, "url": url}
