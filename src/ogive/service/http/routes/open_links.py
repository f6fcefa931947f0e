"""Open links: making and closing them, and what their visitors call."""

from typing import Any

from fastapi import FastAPI, Request
from pydantic import Field, StrictInt

from ogive._core.errors import InputError
from ogive.service.auth.rate_limits import RateLimit
from ogive.service.http.dependencies import PROCTORS, BaseUrl, Creating, Logged
from ogive.service.http.messages import ForDesign, Label, with_timestamps
from ogive.service.http.middleware import address_of
from ogive.service.programme import open_links
from ogive.service.programme.enrolment import with_page
from ogive.service.sessions.manager import SessionManager

#: Every visitor has the link's token, so only this keeps one from being given another's session.
_SHORTEST_IDEMPOTENCY_KEY = 22


class NewOpenLink(ForDesign):
    max_sessions: StrictInt = Field(ge=1, le=10**6)


def add_to(app: FastAPI, manager: SessionManager) -> None:
    database = manager.database
    # A lecture hall behind one address can all come at once.
    visits = RateLimit(300, 2, "Too many people have come from this address.", manager.clock)

    @app.post("/v1/open-links", status_code=201, openapi_extra=PROCTORS)
    def make_open_link(body: NewOpenLink, operation: Creating, url: BaseUrl) -> dict[str, str]:
        """One link that starts a new session for each visitor. Its token is shown only here."""
        name = with_page(manager.catalog, body.design)
        link_id, token = open_links.make(database, name, body.max_sessions, operation)
        return {"id": link_id, "token": token, "url": f"{url}/join#{token}"}

    @app.get("/v1/open-links", openapi_extra=PROCTORS)
    def list_open_links(design: Label | None = None) -> list[dict[str, Any]]:
        rows = open_links.of_design(database, manager.catalog.known(design))
        return list(map(with_timestamps, rows))

    @app.delete("/v1/open-links/{id}", status_code=204, openapi_extra=PROCTORS)
    def close_open_link(id: str, operation: Logged) -> None:
        """Take no more visitors. Those who have a session can finish it."""
        open_links.close(database, id, operation)

    @app.post("/v1/taker/join", status_code=201)
    def join(request: Request, operation: Creating, url: BaseUrl) -> dict[str, str]:
        """With an open link's token: a new session, and its own token."""
        token_hash, once = request.state.bearer_hash, operation.idempotency
        name = open_links.design_of(database, token_hash)
        if once and len(once.key) < _SHORTEST_IDEMPOTENCY_KEY:
            raise InputError("Idempotency-Key must be random here, such as a UUID.")
        visits.spend((token_hash, address_of(request.scope)))
        token = open_links.join(manager, name, token_hash, operation)
        return {"token": token, "url": f"{url}/take#{token}"}
