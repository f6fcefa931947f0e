"""Changing a test's settings, and people's extra time, while tests are running."""

from collections.abc import Callable, Mapping
from typing import Any

from ogive._core.errors import InputError
from ogive.service.auth.operations import Operation
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage import designs
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import SessionRecord, timestamp


def change_settings(
    manager: SessionManager, name: str, changes: Mapping[str, Any], operation: Operation
) -> None:
    settings = designs.settings(manager.database, name)._replace(**changes)
    if settings.opens_at and settings.closes_at and settings.closes_at <= settings.opens_at:
        raise InputError("the test must close after it opens.")
    if not changes:
        return
    shown = {k: timestamp(v) if isinstance(v, float) else v for k, v in changes.items()}
    detail = ", ".join(f"{setting} {value or 'none'}" for setting, value in shown.items())
    with manager.database.transaction() as connection:
        designs.change_settings(connection, name, dict(changes))
        operation.log(connection, "change_settings", name, detail=detail)
    if "closes_at" in changes:
        running = manager.store.each(Selection(design=name, state="running"))
        manager.change_each([record.id for record in running], Transition.reset_deadline)


def give_extra_time(
    manager: SessionManager,
    name: str,
    examinee: str | None,
    is_wanted: Callable[[SessionRecord], bool],
    percent: int,
    operation: Operation,
) -> int:
    """To the sessions that are not over. Returns how many there are."""
    manager.close_overdue()
    wanted = {
        record.id  # A session that starts meanwhile is met twice, and never missed.
        for state in ("waiting", "running")
        for record in manager.store.each(Selection(design=name, state=state, examinee=examinee))
        if is_wanted(record)
    }
    if not wanted:
        raise InputError("nobody who matches has a test that is waiting or running.")
    subject = min(wanted) if len(wanted) == 1 else f"{len(wanted):,} sessions"
    operation.log_now("give_extra_time", name, subject, f"{percent}%")
    manager.change_each(list(wanted), lambda it: it.give_extra_time(percent))
    return len(wanted)
