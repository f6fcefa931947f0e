"""Making sessions, and replacing their links."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from secrets import randbits
from typing import NamedTuple

import sqlalchemy as sa

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.rules.constraints.pilot import FORMS
from ogive.service.auth.keys import hashed
from ogive.service.auth.operations import Operation
from ogive.service.errors import Conflict
from ogive.service.sessions import taker_view
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.search import searchable

MAX_PEOPLE = 5000
MAX_ATTRIBUTES = 30
MAX_LABEL = 200  # characters
MAX_EXTRA_TIME = 1000  # percent

_log = logging.getLogger("ogive.service")


class Enrollee(NamedTuple):
    """`attributes` are the other columns of their row in a roster."""

    examinee: str
    group: str | None = None
    attributes: Mapping[str, str] = {}
    extra_time_percent: int = 0
    seed: int | None = None
    seen: Sequence[str] = ()


def with_page(catalog: Catalog, name: str | None) -> str:
    """The name of a served design that links can be made for."""
    name, version = catalog.current(name)
    if problem := taker_view.page_problem(catalog[version]):
        raise InputError(f"design {name} has no taker's page: {problem}")
    return name


def enrol(
    manager: SessionManager,
    name: str | None,
    people: Sequence[Enrollee],
    operation: Operation,
    also: Callable[[sa.Connection, list[SessionRecord]], object] | None = None,
) -> list[tuple[SessionRecord, str | None]]:
    """A waiting session and its token for each person, or else for none.

    A repeated operation gets the same ids and tokens, and stores nothing. A token that has been
    replaced or deleted since is None.
    """
    name, version = manager.catalog.current(name)
    design = manager.catalog[version]
    design.bank.positions({item for person in people for item in person.seen})
    for group in {person.group for person in people} - {None}:
        design.prior_for(1, None, [group])
    tokens = [operation.secret(f"token {at}") for at in range(len(people))]
    seeds = _seeds(manager, name, design, len(people))
    records = [
        SessionRecord(
            # The letter keeps spreadsheets from reading an id as a number.
            id=f"s{operation.secret(f'id {at}')[:20]}",
            token_hash=hashed(tokens[at]),
            examinee=person.examinee,
            design=name,
            version=version,
            seed=seeds[at] if person.seed is None else person.seed,
            prior_group=person.group,
            seen=tuple(person.seen),
            created_at=operation.at,
            attributes=dict(person.attributes),
            search=searchable([person.examinee, *person.attributes.values()]),
            extra_time_percent=person.extra_time_percent,
        )
        for at, person in enumerate(people)
    ]
    with manager.database.transaction() as connection:
        if operation.is_new(connection):
            manager.store.add(connection, records)
            if also:
                also(connection, records)
            if columns := [column for person in people for column in person.attributes]:
                designs.extend_list(connection, name, "roster_columns", columns)
            subject = records[0].id if len(records) == 1 else f"{len(records):,} sessions"
            operation.log(connection, "make_sessions", name, subject)
            _log.info("sessions made for %s: %d", name, len(records))
            return list(zip(records, tokens, strict=True))
    valid = manager.store.tokens_in_use([record.token_hash for record in records])
    return [
        (record, token if record.token_hash in valid else None)
        for record, token in zip(records, tokens, strict=True)
    ]


def _seeds(manager: SessionManager, name: str, design: Design, count: int) -> list[int]:
    """Random, and exact in JavaScript. In a pilot they also deal out the forms in turn."""
    seeds = [randbits(53) for _ in range(count)]
    if not design.pilot:
        return seeds
    first = sum(each.sessions for each in manager.store.counts(Selection(design=name)))
    return [seed - seed % FORMS + (first + at) % FORMS for at, seed in enumerate(seeds)]


class _Repeated(Exception):
    pass


def replace_link(
    manager: SessionManager, session_id: str, operation: Operation
) -> tuple[SessionRecord, str]:
    record, token = manager.read(session_id), operation.secret("token")

    def once(connection: sa.Connection) -> None:
        if not operation.is_new(connection):
            raise _Repeated  # A late repeat must not bring back a link that was replaced since.
        operation.log(connection, "replace_link", record.design, record.id)

    with suppress(_Repeated):
        manager.change(("id", session_id), lambda it: it.replace_token(hashed(token)), once)
        return record, token
    if not manager.store.tokens_in_use([hashed(token)]):
        raise Conflict("the link that this request made was replaced. Send a new Idempotency-Key.")
    return record, token
