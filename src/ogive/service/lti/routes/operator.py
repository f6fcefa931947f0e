"""The operator's routes: platforms, registration links, the signing key and the queue of grades."""

import json
from typing import Annotated, Any

from fastapi import FastAPI, Query
from pydantic import Field

from ogive.service.http.dependencies import ANY_ROLE, PROCTORS, BaseUrl, Creating, Logged
from ogive.service.http.messages import Cursor, Label, RequestBody, with_timestamps
from ogive.service.lti import grades
from ogive.service.lti.platforms import Name, Names, Origins, Platform
from ogive.service.lti.registration import Invitation
from ogive.service.lti.tool import LtiTool
from ogive.service.storage.grade_queue import GradeState
from ogive.service.storage.records import timestamp

_SCHOOL = [["https://lms.example.org"]]


class NewInvitation(RequestBody):
    origins: Origins = Field(
        min_length=1, max_length=20, examples=_SCHOOL, description="Where people open the platform."
    )


class PlatformChanges(RequestBody):
    deployment_ids: Names = Field((), min_length=1, examples=[["1"]])
    origins: Origins = Field((), max_length=20, examples=_SCHOOL)
    token_audience: Name | None = Field(None, examples=[None])


class KeyRotation(RequestBody):
    keep_old: bool = Field(True, description="Publish the old key for a day. False if it leaked.")


class Resend(RequestBody):
    session: Label | None = Field(
        None, examples=[None], description="Or else all that are waiting or were refused."
    )


def add_to(app: FastAPI, tool: LtiTool) -> None:
    database, platforms = tool.manager.database, tool.platforms

    def described(platform: Platform) -> dict[str, Any]:
        in_file = platform.id in platforms.in_file
        return {"id": platform.id, "in_file": in_file} | platform.model_dump()

    @app.get("/v1/lti/platforms")
    def list_platforms() -> list[dict[str, Any]]:
        return list(map(described, platforms.all()))

    @app.patch("/v1/lti/platforms/{id}")
    def change_platform(id: str, body: PlatformChanges, operation: Logged) -> dict[str, Any]:
        """For one that registered itself. What is left out stays as it is."""
        platform, changes = platforms.changeable(id), body.model_dump(exclude_unset=True)
        with database.transaction() as connection:
            operation.log(connection, "change_platform", None, id, ", ".join(changes))
            return described(platforms.change(connection, platform, **changes))

    @app.delete("/v1/lti/platforms/{id}", status_code=204)
    def remove_platform(id: str, operation: Logged) -> None:
        """It can launch nothing more. Its sessions are kept."""
        platform = platforms.changeable(id)
        with database.transaction() as connection:
            platforms.remove(connection, platform)
            operation.log(connection, "remove_platform", None, id)

    @app.post("/v1/lti/invitations", status_code=201)
    def invite_platform(body: NewInvitation, operation: Creating, url: BaseUrl) -> dict[str, Any]:
        """A link with which one platform can register itself. It is shown only here."""
        secret, expiry = operation.secret("invitation"), operation.at + Invitation.link_seconds
        invitation = Invitation(origins=body.origins, actor=operation.actor, expires_at=expiry)
        with database.transaction() as connection:
            if operation.is_new(connection):
                tool.tickets.add(connection, invitation, secret)
                operation.log(connection, "invite_platform", None, " ".join(body.origins))
        return {"url": f"{url}/lti/register?invitation={secret}", "expires_at": timestamp(expiry)}

    @app.post("/v1/lti/keys", status_code=201)
    def rotate_key(body: KeyRotation, operation: Creating) -> dict[str, Any]:
        """Sign with a new key from now on. Platforms fetch it by themselves."""
        tool.keys.rotate(body.keep_old, operation)
        return {"keys": tool.keys.public()}

    @app.get("/v1/lti/grades", openapi_extra=ANY_ROLE)
    def list_grades(
        state: Annotated[list[GradeState], Query()] = ["waiting", "refused"],  # noqa: B006
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        before: Annotated[Cursor | None, Query(description="The `next` of the last reply.")] = None,
    ) -> dict[str, Any]:
        """How many grades are in each state, and the newest in the states that are asked for."""
        rows = grades.list_grades(database, state, limit + 1, before)
        listed = [with_timestamps(row) | {"attributes": json.loads(row.attributes)} for row in rows]
        return {
            "counts": grades.count_grades(database),
            "grades": listed[:limit],
            "next": rows[limit - 1].number if len(rows) > limit else None,
        }

    @app.post("/v1/lti/grades/resend", openapi_extra=PROCTORS)
    def resend_grades(body: Resend, operation: Logged) -> dict[str, int]:
        return {"queued": grades.send_again(database, body.session, operation)}
