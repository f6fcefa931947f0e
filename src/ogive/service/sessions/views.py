"""Sittings as the operator's routes report them. `messages` describes each shape."""

from typing import Any

from ogive.service.sessions.audit import Rescore
from ogive.service.sessions.sitting import Entry, Estimate, Sitting, timestamp
from ogive.service.storage.catalog import Catalog

View = dict[str, Any]

_NO_ESTIMATE: View = {"theta": None, "se": None, "status": None, "report": {}}


def score(catalog: Catalog, version: str, estimate: Estimate | None) -> View:
    figures = estimate._asdict() if estimate else _NO_ESTIMATE
    return {"version": version, "traits": catalog.outline(version).traits, **figures}


def summary(catalog: Catalog, sitting: Sitting) -> View:
    return {
        "id": sitting.id,
        "examinee": sitting.examinee,
        "design": sitting.design,
        "state": sitting.state,
        "item": sitting.pending,
        "stop_reason": sitting.stop_reason,
        **score(catalog, sitting.version, sitting.estimate),
    }


def session(catalog: Catalog, sitting: Sitting) -> View:
    answers = [{"item": entry.item, "response": entry.given} for entry in sitting.log]
    return summary(catalog, sitting) | {"answers": answers}


def listed(catalog: Catalog, sitting: Sitting) -> View:
    times = {name: getattr(sitting, name) for name in ("created_at", "started_at", "ended_at")}
    stamps = {name: timestamp(time) for name, time in times.items()}
    return summary(catalog, sitting) | {"items": len(sitting.log)} | stamps


def logged(entry: Entry) -> View:
    view = entry._asdict() | {"answered_at": timestamp(entry.answered_at)}
    del view["estimate"]
    return view | {"theta": entry.estimate.theta, "se": entry.estimate.se}


def rescored(catalog: Catalog, rescore: Rescore) -> View:
    details = {"scored_at": timestamp(rescore.scored_at), "left_out": rescore.left_out}
    return score(catalog, rescore.version, rescore.estimate) | details


def link(base_url: str, sitting: Sitting, token: str) -> View:
    # Browsers never send what follows the #, so no proxy can log the token.
    url = f"{base_url.rstrip('/')}/take#{token}"
    return {"id": sitting.id, "examinee": sitting.examinee, "token": token, "url": url}
