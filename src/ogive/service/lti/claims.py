"""What a platform's launch says, and the checks that it must pass."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import Annotated, Any, Literal

from joserfc import jws, jwt
from joserfc.errors import ClaimError, InvalidKeyIdError, JoseError
from joserfc.jwk import GuestProtocol, Key, KeySet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ogive.service.auth.rate_limits import RateLimit
from ogive.service.errors import Forbidden, RequestError, TooManyRequests
from ogive.service.lti.client import PlatformFailure, call
from ogive.service.lti.platforms import Name, Platform, SecureUrl
from ogive.service.lti.signing import ALGORITHM
from ogive.service.lti.tickets import HOUR

SPEC = "https://purl.imsglobal.org/spec/"
CLAIM = f"{SPEC}lti/claim/"
SCORE_SCOPE = f"{SPEC}lti-ags/scope/score"
OPEN_AGAIN = "Go back to your course, and open the activity again."
TELL_ADMINISTRATOR = "If this happens again, show this page to your administrator."

_COURSE_ROLES = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_LEEWAY = 60  # seconds
_SIGNATURES = jws.JWSRegistry(algorithms=[ALGORITHM], strict_check_header=False)
_CAUSES = {
    "iss": "It comes from another issuer than the registered one",
    "aud": "It is meant for another tool (its audience)",
    "azp": "It is meant for another tool (its authorized party)",
    "nonce": "Its nonce is not the one of this login",
    "exp": "It has expired, or a server's clock is wrong",
    "iat": "Its time of issue is missing or in the future, so a server's clock may be wrong",
}

#: PostgreSQL cannot store a NUL.
_Stored = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class _Claim(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Titled(_Claim):
    id: Name
    title: str | None = None


class _GradeService(_Claim):
    scope: list[str] = []
    lineitem: _Stored | Literal[""] | None = None


class DeepLinking(_Claim):
    deep_link_return_url: SecureUrl
    accept_types: list[str]
    accept_lineitem: bool | None = None
    data: Any = None


class Launch(_Claim):
    sub: _Stored
    name: str | None = None
    email: str | None = None
    version: Literal["1.3.0"] = Field(validation_alias=f"{CLAIM}version")
    message_type: Literal["LtiResourceLinkRequest", "LtiDeepLinkingRequest"] = Field(
        validation_alias=f"{CLAIM}message_type"
    )
    deployment_id: Name = Field(validation_alias=f"{CLAIM}deployment_id")
    target: str = Field(validation_alias=f"{CLAIM}target_link_uri")
    roles: list[str] = Field(validation_alias=f"{CLAIM}roles")
    resource_link: _Titled | None = Field(None, validation_alias=f"{CLAIM}resource_link")
    context: _Titled | None = Field(None, validation_alias=f"{CLAIM}context")
    # PHP writes an empty table as a list.
    custom: dict[str, Any] | tuple[()] | None = Field(None, validation_alias=f"{CLAIM}custom")
    grades: _GradeService | None = Field(None, validation_alias=f"{SPEC}lti-ags/claim/endpoint")
    deep_linking: DeepLinking | None = Field(
        None, validation_alias=f"{SPEC}lti-dl/claim/deep_linking_settings"
    )

    @property
    def course_roles(self) -> set[str]:
        """Such as Learner. A sub-role counts as its role, and an institution's role as none."""
        own = (role for role in self.roles if role.startswith(_COURSE_ROLES) or role.isalpha())
        return {role.removeprefix(_COURSE_ROLES).strip("#/").partition("#")[0] for role in own}

    @property
    def line_item(self) -> str | None:
        """The gradebook's column, if there is one and scores may be sent to it."""
        may_post = self.grades and SCORE_SCOPE in self.grades.scope
        return (self.grades.lineitem or None) if self.grades and may_post else None

    def parameter(self, name: str) -> str | None:
        """A custom one. A variable that the platform does not know comes back as it was written."""
        value = dict(self.custom or {}).get(name)
        text = "" if value is None else str(value).strip()
        return text if text and not text.startswith("$") else None


def invalid(cause: str) -> RequestError:
    return RequestError(f"This launch is not valid. {cause}. {OPEN_AGAIN} {TELL_ADMINISTRATOR}")


@dataclass
class _CachedKeys:
    keys: KeySet = field(default_factory=lambda: KeySet([]))
    expires_at: float = -math.inf
    lock: Lock = field(default_factory=Lock)

    def find(self, kid: str | None, now: float) -> Key | None:
        with suppress(InvalidKeyIdError):
            return self.keys.get_by_kid(kid) if now < self.expires_at else None
        return None


class LaunchVerifier:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._cache = clock, dict[str, _CachedKeys]()
        self._fetches = RateLimit(3, 10, "The platform's keys could not be read.", clock)

    def verify(self, platform: Platform, id_token: str, nonce: str) -> Launch:
        try:
            token = jwt.decode(id_token, lambda it: self._key(platform, it), registry=_SIGNATURES)
        except (JoseError, ValueError, TypeError, RecursionError):
            raise invalid("Its signature is not the platform's") from None
        has_several_audiences = isinstance(aud := token.claims.get("aud"), list) and len(aud) > 1
        checks = jwt.JWTClaimsRegistry(
            now=int(self._clock()),
            leeway=_LEEWAY,
            iss={"essential": True, "value": platform.issuer},
            aud={"essential": True, "value": platform.client_id},
            azp={"essential": has_several_audiences, "value": platform.client_id},
            nonce={"essential": True, "value": nonce},
            exp={"essential": True},
            iat={"essential": True},
        )
        if not token.claims.get("sub"):
            raise Forbidden("Guests cannot take this test. Sign in to your course, and try again.")
        try:
            checks.validate(token.claims)
            return Launch.model_validate(token.claims)
        except ClaimError as error:
            claim = error.claim
        except ValidationError as error:
            claim = str(error.errors()[0]["loc"][0]).rpartition("/")[2]
        raise invalid(_CAUSES.get(claim, f"Its claim {claim} is missing or wrong"))

    def _key(self, platform: Platform, token: GuestProtocol) -> Key:
        """An unknown key may be a new one, so the set is fetched again, at a limited rate."""
        kid = token.headers().get("kid")
        cached = self._cache.setdefault(platform.keys_url, _CachedKeys())
        if key := cached.find(kid, self._clock()):
            return key
        with cached.lock:  # A whole class shares one fetch.
            if key := cached.find(kid, self._clock()):
                return key
            try:
                self._fetches.spend(platform.keys_url)
                cached.keys, cached.expires_at = _fetch_keys(platform), self._clock() + HOUR
            except TooManyRequests:
                if self._clock() >= cached.expires_at:
                    raise
            return cached.keys.get_by_kid(kid)


def _fetch_keys(platform: Platform) -> KeySet:
    try:
        content: Any = call(platform.all_origins, "GET", platform.keys_url).content()
        return KeySet.import_key_set(content)
    except (PlatformFailure, JoseError, ValueError, TypeError, KeyError) as error:
        raise PlatformFailure(
            f"The platform's keys could not be read ({error}). {OPEN_AGAIN} {TELL_ADMINISTRATOR}"
        ) from None
