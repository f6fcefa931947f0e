"""One link for everyone, as for a survey: each visitor gets a new session, up to a limit."""

import sqlalchemy as sa

from ogive.service.auth.keys import hashed
from ogive.service.auth.operations import Operation
from ogive.service.errors import Conflict, Forbidden, NotFound, Unauthorized
from ogive.service.programme.enrolment import Enrollee, enrol
from ogive.service.sessions import clocks
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.database import Database, Rows
from ogive.service.storage.schema import open_links

_IS_OPEN = open_links.c.closed_at.is_(None)


def make(database: Database, name: str, max_sessions: int, operation: Operation) -> tuple[str, str]:
    """The link's id and its token."""
    link_id, token = f"o{operation.secret('id')[:20]}", operation.secret("token")
    row = {"id": link_id, "token_hash": hashed(token), "design": name, "created_at": operation.at}
    with database.transaction() as connection:
        if operation.is_new(connection):
            connection.execute(
                sa.insert(open_links).values(max_sessions=max_sessions, sessions=0), row
            )
            operation.log(connection, "make_open_link", name, link_id, f"at most {max_sessions:,}")
    return link_id, token


def of_design(database: Database, name: str) -> Rows:
    query = sa.select(open_links).where(open_links.c.design == name)
    return database.rows(query.order_by(open_links.c.created_at.desc()))


def close(database: Database, link_id: str, operation: Operation) -> None:
    """Those who have a session already can finish it."""
    own = open_links.c.id == link_id
    found = database.rows(sa.select(open_links.c.design).where(own)) if link_id.isalnum() else ()
    if not found:
        raise NotFound("no open link has this id.")
    closing = sa.update(open_links).where(own, _IS_OPEN).values(closed_at=operation.at)
    with database.transaction() as connection:
        if connection.execute(closing).rowcount:
            operation.log(connection, "close_open_link", found[0].design, link_id)


def design_of(database: Database, token_hash: str) -> str:
    query = sa.select(open_links.c.design).where(open_links.c.token_hash == token_hash)
    for row in database.rows(query):
        return str(row.design)
    raise Unauthorized("This link is not valid. Check that you have all of it.")


def join(manager: SessionManager, name: str, token_hash: str, operation: Operation) -> str:
    """The token of a new session for a visitor."""
    link = open_links.c
    if name not in manager.catalog.served:
        raise Forbidden("This test is no longer available.", reason="closed")
    clocks.require_open(designs.settings(manager.database, name), operation.at)

    def take_a_place(connection: sa.Connection, _: object) -> None:
        has_room = link.token_hash == token_hash, _IS_OPEN, link.sessions < link.max_sessions
        taking = sa.update(open_links).where(*has_room).values(sessions=link.sessions + 1)
        if not connection.execute(taking).rowcount:
            raise Forbidden("This link takes no more people.", reason="full")

    visitor = Enrollee(f"visitor-{operation.secret('name')[:12]}")
    [(_, token)] = enrol(manager, name, [visitor], operation, take_a_place)
    if token is None:
        raise Conflict("this visit's link was replaced or deleted. Send a new Idempotency-Key.")
    return token
