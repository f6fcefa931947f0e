"""Sessions as the operator's routes report them. `messages` describes each shape."""

from typing import Any

from ogive.irt.bank import UNNAMED_TRAIT, trait_columns
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.records import Estimate, Rescore, SessionRecord, timestamp

Json = dict[str, Any]

_NO_ESTIMATE: Json = {"theta": None, "se": None, "status": None, "report": {}}
_TIMES = ("created_at", "started_at", "active_at", "ended_at")


def score(catalog: Catalog, version: str, estimate: Estimate | None) -> Json:
    figures = estimate._asdict() if estimate else _NO_ESTIMATE
    return {"version": version, "traits": catalog.columns_of(version).traits, **figures}


def reported(catalog: Catalog, version: str, estimate: Estimate | None) -> Json:
    """`score`, with each trait's figures on the scale that the taker sees."""
    traits, _, scales = catalog.columns_of(version)
    scores = []
    for at, (trait, scale) in enumerate(zip(traits, scales, strict=True)):
        if estimate is None or (theta := estimate.theta[at]) is None:
            continue
        (mean, sd), se, prefix = scale or (0, 1), estimate.se[at], "score_" if scale else ""
        named = {"lower": f"{prefix}lower", "upper": f"{prefix}upper", "percentile": "percentile"}
        scores.append(
            {
                "trait": None if trait == UNNAMED_TRAIT else trait,
                "scale": scale and {"mean": mean, "sd": sd},
                "score": mean + sd * theta,
                "se": se and sd * se,
            }
            | {k: estimate.report.get(trait_columns(name, traits)[at]) for k, name in named.items()}
        )
    return score(catalog, version, estimate) | {"scores": scores}


def session(catalog: Catalog, record: SessionRecord) -> Json:
    answers = [{"item": entry.item, "response": entry.given} for entry in record.corrected().log]
    return _state(catalog, record) | {"answers": answers}


def listed(catalog: Catalog, record: SessionRecord) -> Json:
    current = record.corrected()
    return _state(catalog, record) | {
        **reported(catalog, current.version, current.estimate),
        "group": record.prior_group,
        "attributes": record.attributes,
        "extra_time_percent": record.extra_time_percent,
        "items": len(record.log),
        "out_of_date": record.is_out_of_date(catalog.served.get(record.design)),
        "rescored_at": record.rescore and timestamp(record.rescore.scored_at),
        **{name: timestamp(getattr(record, name)) for name in _TIMES},
    }


def _state(catalog: Catalog, record: SessionRecord) -> Json:
    current = record.rescore or record
    return {
        "id": record.id,
        "examinee": record.examinee,
        "design": record.design,
        "state": record.state,
        "item": record.pending,
        "stop_reason": record.stop_reason,
        **score(catalog, current.version, current.estimate),
        "original": record.rescore and reported(catalog, record.version, record.estimate),
    }


def logged(record: SessionRecord) -> list[Json]:
    """The estimate after each answer is the one that steered the test, whatever was corrected."""
    return [
        {name: value for name, value in entry._asdict().items() if name != "estimate"}
        | {
            "answered_at": timestamp(entry.answered_at),
            "original_response": original.response,
            "theta": entry.estimate.theta,
            "se": entry.estimate.se,
        }
        for entry, original in zip(record.corrected().log, record.log, strict=True)
    ]


def rescored(catalog: Catalog, rescore: Rescore) -> Json:
    details = {"scored_at": timestamp(rescore.scored_at), "left_out": rescore.left_out}
    return score(catalog, rescore.version, rescore.estimate) | details


def link(base_url: str, record: SessionRecord, token: str | None) -> Json:
    # Browsers never send what follows the #, so no proxy can log the token.
    url = token and f"{base_url.rstrip('/')}/take#{token}"
    who = {"id": record.id, "examinee": record.examinee, "attributes": record.attributes}
    return who | {"token": token, "url": url}
