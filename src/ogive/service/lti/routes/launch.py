"""The login and the launch, which together show who has come, and in which browser.

A login gives the browser a secret, in a cookie and in the platform's storage if it has one. The
launch must bring it back, or else anyone could finish their own login in another's browser.
"""

from typing import ClassVar
from urllib.parse import urlencode, urlsplit

import httpx2
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ogive.service.auth.keys import hashed, new_secret
from ogive.service.auth.rate_limits import RateLimit
from ogive.service.errors import RequestError
from ogive.service.http.dependencies import BaseUrl
from ogive.service.http.messages import reply
from ogive.service.http.middleware import address_of
from ogive.service.lti.claims import OPEN_AGAIN, invalid
from ogive.service.lti.platforms import Platform, origin_of
from ogive.service.lti.routes import visits
from ogive.service.lti.routes.pages import Fields, allow_framing, render
from ogive.service.lti.tickets import Ticket
from ogive.service.lti.tool import LtiTool

_HINTS = ("login_hint", "lti_message_hint")
_MAX_HINT = 8000  # characters


class _Login(Ticket):
    """Its secret is the `state`. `storage` names the frame that holds the platform's storage."""

    kind: ClassVar = "login"
    seconds: ClassVar = 600

    nonce: str
    proof_hash: str
    hints: dict[str, str]
    storage: str | None


def add_to(router: APIRouter, tool: LtiTool) -> None:
    # A whole school behind one address can come at once.
    logins = RateLimit(2000, 0.1, "Too many have come from this address.", tool.manager.clock)

    def pending(request: Request, state: str) -> tuple[Platform, _Login]:
        """A state begins with its platform's id, so even a spent one's refusal can be framed."""
        if platform := tool.platforms.get(state.partition("-")[0]):
            allow_framing(request, platform.all_origins)
        if not platform or not (login := tool.tickets.read(_Login, hashed(state))):
            raise _spent()
        return platform, login

    @router.api_route("/lti/login", methods=["GET", "POST"])
    def begin_login(request: Request, fields: Fields, base: BaseUrl) -> Response:
        if not (fields.get("iss") and fields.get("login_hint")):
            raise RequestError(f"This address is for learning platforms. {OPEN_AGAIN}")
        deployment = fields.get("lti_deployment_id") or fields.get("deployment_id")
        # An unknown platform's address is unknown too, and its refusal has nothing to press.
        allow_framing(request, ["*"])
        platform = tool.platforms.find(fields["iss"], fields.get("client_id"), deployment)
        allow_framing(request, platform.all_origins)
        logins.spend(address_of(request.scope))
        hints = {name: fields[name] for name in _HINTS if name in fields}
        storage = fields.get("lti_storage_target")
        if len("".join([*hints.values(), storage or ""])) > _MAX_HINT:
            raise invalid(f"Its hints have over {_MAX_HINT:,} characters")
        proof = new_secret()
        login = _Login(nonce=new_secret(), proof_hash=hashed(proof), hints=hints, storage=storage)
        state = tool.tickets.issue(login, f"{platform.id}-{new_secret()}")
        onward, check = _authorization_url(platform, login, state, base), f"check?state={state}"
        if storage:
            task = _storage(platform, login, state) | {"value": proof}
            response = render("wait", task="store", data=task | {"stored": onward, "failed": check})
        else:
            # A platform's hint works once, so in a frame the cookie is tried before it is spent.
            is_framed = request.headers.get("sec-fetch-dest") in ("iframe", "frame")
            response = RedirectResponse(check if is_framed else onward, 302)
        _set_cookie(response, base, state, proof, _Login.seconds)
        return response

    @router.get("/lti/check")
    def check_cookie(request: Request, fields: Fields, base: BaseUrl) -> Response:
        platform, login = pending(request, state := fields.get("state", ""))
        if _has_cookie(request, state, login):
            return RedirectResponse(_authorization_url(platform, login, state, base), 302)
        return render("new_window", url=_login_url(platform, login, base))

    @router.api_route("/lti/launch", methods=["GET", "POST"])
    def launch(request: Request, fields: Fields, base: BaseUrl) -> Response:
        platform, login = pending(request, state := fields.get("state", ""))
        if "error" in fields:
            said = f"{fields['error']} {fields.get('error_description', '')}".strip()
            raise invalid(f"The platform refused it, and said: {said[:300]}")
        claims = tool.verifier.verify(platform, fields.get("id_token", ""), login.nonce)
        if not f"{claims.target.partition('?')[0]}/".startswith(f"{base}/"):
            raise invalid(f"Its target is not under Ogive's address, {base}")
        if not tool.platforms.accepts(platform, claims.deployment_id):
            raise invalid(f"Its deployment, {claims.deployment_id}, is not registered with Ogive")
        # Only a script of this origin can send the proof as a header.
        by_script = request.state.bearer_hash == login.proof_hash
        if not (by_script or _has_cookie(request, state, login)):
            again = _login_url(platform, login, base)
            if not login.storage or request.state.bearer or "no_proof" in fields:
                return render("new_window", 400, url=again)
            form = {"state": state, "id_token": fields["id_token"]}
            return render("wait", task="prove", data=_storage(platform, login, state) | form)
        if not tool.tickets.use_up(_Login, hashed(state)):
            raise _spent()
        visit = visits.admit(tool, platform, claims)
        secret = tool.tickets.issue(visit)
        response = reply({"ticket": secret}) if by_script else visits.show(tool, visit, secret)
        _set_cookie(response, base, state, "", 0)
        return response


def _spent() -> RequestError:
    return RequestError(f"This launch was used already, or has expired. {OPEN_AGAIN}")


def _authorization_url(platform: Platform, login: _Login, state: str, base: str) -> str:
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": f"{base}/lti/launch",
        "state": state,
        "nonce": login.nonce,
    }
    return str(httpx2.URL(platform.auth_url).copy_merge_params(query | login.hints))


def _login_url(platform: Platform, login: _Login, base: str) -> str:
    """The same login again, for a window of its own."""
    query = {"iss": platform.issuer, "client_id": platform.client_id} | login.hints
    return f"{base}/lti/login?{urlencode(query)}"


def _storage(platform: Platform, login: _Login, state: str) -> dict[str, str | None]:
    return {"frame": login.storage, "origin": origin_of(platform.auth_url), "key": _name(state)}


def _name(state: str) -> str:
    """Each login has its own cookie, so that two activities can open at once."""
    return f"ogive-{hashed(state)[:16]}"


def _has_cookie(request: Request, state: str, login: _Login) -> bool:
    found = (request.cookies.get(_name(state) + ending, "") for ending in ("", "-http"))
    return login.proof_hash in map(hashed, found)


def _set_cookie(response: Response, base: str, state: str, proof: str, seconds: int) -> None:
    """A partitioned cookie gets through in browsers that block the other third-party ones."""
    kinds = {"": "Secure; SameSite=None; Partitioned"}
    if base.startswith("http:"):  # On loopback, where not every client takes a secure cookie.
        kinds["-http"] = "SameSite=Lax"
    for ending, rules in kinds.items():
        place = f"Path={urlsplit(base).path}/lti; Max-Age={seconds}; HttpOnly"
        response.headers.append("Set-Cookie", f"{_name(state)}{ending}={proof}; {place}; {rules}")
