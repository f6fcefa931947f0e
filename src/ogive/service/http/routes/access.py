"""Named keys, and the log of what was done with them."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request

from ogive.service.auth.named_keys import KeyRing, Role
from ogive.service.auth.operations import latest_operations
from ogive.service.http.dependencies import ANY_ROLE, Creating, Logged
from ogive.service.http.messages import Cursor, KeyName, RequestBody, with_timestamps
from ogive.service.storage.database import Database


class NewKey(RequestBody):
    name: KeyName
    role: Role


def add_to(app: FastAPI, database: Database, keys: KeyRing) -> None:
    @app.get("/v1/me", openapi_extra=ANY_ROLE)
    async def read_own_key(request: Request) -> dict[str, str | bool]:
        """The name and the role of the key that asks, and `lti` if the server has --lti."""
        lti = {"lti": True} if request.app.state.has_lti else {}
        return dict(request.state.caller._asdict()) | lti

    @app.post("/v1/keys", status_code=201)
    def make_key(body: NewKey, operation: Creating) -> dict[str, str]:
        """The key itself is shown only here."""
        return body.model_dump() | {"key": keys.make(body.name, body.role, operation)}

    @app.get("/v1/keys")
    def list_keys() -> list[dict[str, Any]]:
        return list(map(with_timestamps, keys.listed()))

    @app.delete("/v1/keys/{name}", status_code=204)
    def revoke_key(name: KeyName, operation: Logged) -> None:
        """Within a second, no worker accepts it."""
        keys.revoke(name, operation)

    @app.get("/v1/audit")
    def read_audit_log(
        limit: Annotated[int, Query(ge=1, le=1000)] = 100, before: Cursor | None = None
    ) -> dict[str, Any]:
        """Who changed, downloaded or deleted what, newest first. Pass `next` as `before`."""
        rows = latest_operations(database, limit + 1, before)
        entries = list(map(with_timestamps, rows[:limit]))
        return {"entries": entries, "next": rows[-2].number if rows[limit:] else None}
