"""A session's time limits, with its extra time and its test's opening and closing times."""

from ogive.engine.design import Design
from ogive.engine.session.review import seconds_on_final_answers
from ogive.service.errors import Forbidden
from ogive.service.storage.designs import ProgrammeSettings
from ogive.service.storage.records import SessionRecord, timestamp

#: A test with no time limit shows its clock only this near to its closing time.
_WARNING_SECONDS = 3600


def allowed(seconds: float | None, record: SessionRecord) -> float | None:
    """One of the design's limits, as it is for this taker."""
    return seconds and seconds * record.time_factor


def deadline(design: Design, record: SessionRecord, closes_at: float | None) -> float | None:
    """When a started test must end. Extra time runs past the closing time too."""
    usual = design.stop.seconds or 0.0
    own = usual * record.time_factor
    ends = [closes_at and closes_at + own - usual, own and (record.started_at or 0.0) + own]
    return min(filter(None, ends), default=None)


def seconds_left(design: Design, record: SessionRecord, now: float) -> float | None:
    if record.deadline is None:
        return None
    left = max(record.deadline - now, 0.0)
    return left if design.stop.seconds or left <= _WARNING_SECONDS else None


def item_seconds_left(design: Design, record: SessionRecord, now: float) -> float | None:
    limit = allowed(design.delivery.item_seconds, record)
    if limit is None or record.shown_at is None:
        return None
    return max(record.shown_at + limit - now, 0.0)


def module_seconds_left(design: Design, record: SessionRecord, now: float) -> float | None:
    if not (design.multistage.seconds and (module := record.module(design)) and module.seconds):
        return None
    left = module.seconds - seconds_on_final_answers(record.session(design), module.name)
    began = record.shown_at if record.state == "running" else None
    return max(left * record.time_factor - (now - (began or now)), 0.0)


def require_open(settings: ProgrammeSettings, now: float) -> None:
    require_not_closed(settings, now)
    if settings.opens_at and now < settings.opens_at:
        raise _refusal("opens", "not_open", settings.opens_at)


def require_not_closed(settings: ProgrammeSettings, now: float) -> None:
    if settings.closes_at and now >= settings.closes_at:
        raise _refusal("closed", "closed", settings.closes_at)


def _refusal(verb: str, reason: str, at: float) -> Forbidden:
    stamp = str(timestamp(at))
    message = f"This test {verb} on {stamp[:10]} at {stamp[11:16]} UTC."
    return Forbidden(message, reason=reason, at=stamp)
