"""Dynamic registration: a platform's administrator pastes in a link that the operator made."""

from typing import Any, ClassVar
from urllib.parse import urlsplit

from ogive._core.errors import InputError, prefixed
from ogive.service.errors import Forbidden
from ogive.service.lti.attempts import CANVAS_PARAMETERS
from ogive.service.lti.claims import SCORE_SCOPE, SPEC
from ogive.service.lti.client import bearer, call
from ogive.service.lti.platforms import Platform, is_loopback, origin_of
from ogive.service.lti.tickets import HOUR, Ticket

_TOOL = f"{SPEC}lti-tool-configuration"
_ENDPOINTS = {
    "auth_url": "authorization_endpoint",
    "token_url": "token_endpoint",
    "keys_url": "jwks_uri",
}


class Invitation(Ticket):
    """`origins` are where people open the platform. `actor` made the link.

    The link works until `expires_at`, which using it sets to 0. The ticket lasts longer, so that
    the platform can still frame the page that says so.
    """

    kind: ClassVar = "invitation"
    seconds: ClassVar = 90 * 24 * HOUR
    link_seconds: ClassVar = 7 * 24 * HOUR

    origins: tuple[str, ...]
    actor: str | None
    expires_at: float


def register(invitation: Invitation, base_url: str, configuration_url: str, token: str) -> Platform:
    """Tell the platform about Ogive. Returns what Ogive must know of the platform."""
    source, headers = _callable(invitation, configuration_url), bearer(token) if token else {}
    found = call([source], "GET", configuration_url, headers=headers).content()
    issuer, endpoint = str(found.get("issuer")), str(found.get("registration_endpoint"))
    if source not in (origin_of(issuer), *invitation.origins):
        raise Forbidden(f"The configuration at {source} names another site as its issuer.")
    settings: dict[str, Any] = {"issuer": issuer, "origins": invitation.origins}
    for name, theirs in _ENDPOINTS.items():
        settings[name] = str(found.get(theirs))
        _callable(invitation, settings[name])
    # Canvas gives a bare host here, yet expects the token URL.
    if "://" in (audience := str(found.get("authorization_server"))):
        settings["token_audience"] = audience
    origin, request = _callable(invitation, endpoint), _tool_description(base_url)
    made = call([origin], "POST", endpoint, headers=headers, json=request).content()
    deployment = tool.get("deployment_id") if isinstance(tool := made.get(_TOOL), dict) else None
    settings |= {"client_id": made.get("client_id"), "deployment_ids": deployment or ()}
    with prefixed("In the platform's reply,"):
        return Platform(**settings)


def _callable(invitation: Invitation, url: str) -> str:
    """The URL's origin. A platform elsewhere must not be able to aim calls at this machine."""
    origin = origin_of(url)
    if not origin or (is_loopback(url) and not any(map(is_loopback, invitation.origins))):
        raise InputError(f"The platform gave the address {url[:200]!a}, but it must be on https.")
    return origin


def _tool_description(base_url: str) -> dict[str, Any]:
    launch = f"{base_url}/lti/launch"
    picker = {
        "type": "LtiDeepLinkingRequest",
        "target_link_uri": launch,
        "label": "Ogive",
        "placements": ["assignment_selection", "link_selection"],  # Moodle ignores them.
    }
    tool = {
        "domain": urlsplit(base_url).netloc,
        "target_link_uri": launch,
        "description": "Adaptive tests",
        "claims": ["iss", "sub", "name"],
        "messages": [picker],
        "custom_parameters": CANVAS_PARAMETERS,
        "https://canvas.instructure.com/lti/privacy_level": "name_only",
    }
    return {
        "application_type": "web",
        "grant_types": ["client_credentials", "implicit"],
        "response_types": ["id_token"],
        "token_endpoint_auth_method": "private_key_jwt",
        "client_name": "Ogive",
        "initiate_login_uri": f"{base_url}/lti/login",
        "redirect_uris": [launch],
        "jwks_uri": f"{base_url}/lti/keys",
        "scope": SCORE_SCOPE,
        _TOOL: tool,
    }
