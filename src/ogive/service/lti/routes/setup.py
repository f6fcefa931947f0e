"""What a platform calls to set Ogive up: its public keys, and dynamic registration."""

from typing import Any

from fastapi import APIRouter, Request, Response

from ogive.service.auth.keys import hashed
from ogive.service.auth.operations import Operation
from ogive.service.errors import Conflict, Forbidden, RequestError
from ogive.service.http.dependencies import BaseUrl
from ogive.service.lti.client import PlatformFailure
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
        digest = hashed(fields.get("invitation", ""))
        spent = Forbidden("This link was used already, or has expired. Ask for a new one.")
        if invitation := tool.tickets.read(Invitation, digest):
            allow_framing(request, invitation.origins)
        if not invitation or invitation.expires_at <= tool.manager.clock():
            raise spent
        if not (url := fields.get("openid_configuration")):
            raise RequestError("Paste this link into your platform's form for registering a tool.")
        used = invitation.model_copy(update={"expires_at": 0.0})
        if not tool.tickets.replace(digest, invitation, used):
            raise spent
        try:
            platform = register(invitation, base, url, fields.get("registration_token", ""))
            with database.transaction() as connection:
                if not tool.platforms.add(connection, platform):
                    raise Conflict("A platform with this issuer and client id is registered.")
                operation = Operation(database, invitation.actor, tool.manager.clock())
                operation.log(connection, "register_platform", None, platform.id)
        except Exception as error:
            tool.tickets.replace(digest, used, invitation)  # A failure does not cost the link.
            if isinstance(error, PlatformFailure):
                advice = "Correct the cause in the platform, and use the same link again."
                raise PlatformFailure(f"Ogive is not registered ({error}). {advice}") from None
            raise
        return render("registered")
