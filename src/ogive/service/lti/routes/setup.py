"""What a platform calls to set Ogive up: its public keys, and dynamic registration."""

from typing import Any

from fastapi import APIRouter, Request, Response

from ogive.service.auth.keys import hashed
from ogive.service.auth.operations import Operation
from ogive.service.errors import Conflict, Forbidden, RequestError
from ogive.service.http.dependencies import BaseUrl
from ogive.service.lti.registration import Invitation, register
from ogive.service.lti.routes.pages import Fields, allow_framing, render
from ogive.service.lti.tool import LtiTool


def add_to(router: APIRouter, tool: LtiTool) -> None:
    database = tool.manager.database

    @router.get("/lti/keys")
    def read_keys() -> dict[str, Any]:
        return {"keys": tool.keys.public()}

    @router.get("/lti/register")
    def register_platform(request: Request, fields: Fields, base: BaseUrl) -> Response:
        secret = fields.get("invitation", "")
        spent = Forbidden("This link was used already, or has expired. Ask for a new one.")
        invitation = tool.tickets.read(Invitation, hashed(secret))
        if not invitation or invitation.expires_at <= tool.manager.clock():
            raise spent
        allow_framing(request, invitation.origins)
        if not (url := fields.get("openid_configuration")):
            raise RequestError("Paste this link into your platform's form for registering a tool.")
        if not tool.tickets.use_up(Invitation, hashed(secret)):
            raise spent
        try:
            platform = register(invitation, base, url, fields.get("registration_token", ""))
            with database.transaction() as connection:
                if not tool.platforms.add(connection, platform):
                    raise Conflict("A platform with this issuer and client id is registered.")
                operation = Operation(database, invitation.actor, tool.manager.clock())
                operation.log(connection, "register_platform", None, platform.id)
        except Exception:
            tool.tickets.issue(invitation, secret)  # A failure does not cost the link.
            raise
        return render("registered")
