"""The platforms that may launch a test: those in the settings file, and those that registered."""

import ipaddress
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import httpx2
import sqlalchemy as sa
from pydantic import AfterValidator, BeforeValidator, Field

from ogive._core.errors import InputError, prefixed
from ogive._core.settings import Settings, listed
from ogive.io import toml_text
from ogive.io.problems import within
from ogive.io.tables.files import read_text
from ogive.service.auth.keys import hashed
from ogive.service.errors import NotFound
from ogive.service.storage.database import Database
from ogive.service.storage.schema import lti_platforms


def is_loopback(url: str) -> bool:
    host = httpx2.URL(url).host
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def origin_of(url: str) -> str | None:
    """None unless it is https, or http on loopback. An origin is safe to write into a header."""
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        is_secure = parsed.scheme == "https" or (parsed.scheme == "http" and is_loopback(url))
        place = parsed.netloc.decode()
        if is_secure and not parsed.userinfo and re.fullmatch(r"[\w.:\[\]-]+", place):
            return f"{parsed.scheme}://{place}"
    return None


def _secure(url: str) -> str:
    if not origin_of(url):
        raise ValueError(f"{url[:200]!r} must be like https://HOST. Only loopback may use http.")
    return url


def identifier(*parts: str) -> str:
    return hashed(json.dumps(parts))[:20]


SecureUrl = Annotated[str, Field(max_length=2000), AfterValidator(_secure)]
Origins = Annotated[
    tuple[Annotated[SecureUrl, AfterValidator(origin_of)], ...], BeforeValidator(listed)
]
Name = Annotated[str, Field(min_length=1, max_length=255)]
Names = Annotated[tuple[Name, ...], BeforeValidator(listed)]


class Platform(Settings):
    """One registration. `origins` are the addresses of the platform that its URLs do not show."""

    issuer: Name
    client_id: Name
    deployment_ids: Names
    auth_url: SecureUrl
    token_url: SecureUrl
    keys_url: SecureUrl
    origins: Origins = ()
    token_audience: Name | None = None

    @property
    def id(self) -> str:
        return identifier(self.issuer, self.client_id)

    @property
    def all_origins(self) -> list[str]:
        """Those that may frame its pages, and the only ones that are ever called."""
        urls = (*self.origins, self.issuer, self.auth_url, self.token_url, self.keys_url)
        return list(dict.fromkeys(filter(None, map(origin_of, urls))))


def read_platforms(path: Path) -> list[Platform]:
    text, found = read_text(path), dict[str, Platform]()
    with within(str(path)):
        tables = toml_text.parse(text)
        entries = tables.pop("platform", [])
        if tables or not isinstance(entries, list):
            raise InputError("the file may hold only tables that are headed [[platform]].")
        for number, entry in enumerate(entries, 1):
            platform = Platform.of(entry, f"platform {number}")
            with prefixed(f"[platform {number}]"):
                if not platform.deployment_ids:
                    raise InputError("deployment_ids is empty. Copy one from the platform.")
                if found.setdefault(platform.id, platform) is not platform:
                    raise InputError("an earlier one has the same issuer and client_id.")
    return list(found.values())


class PlatformRegistry:
    """An entry in the file takes the place of a registration with its issuer and client id."""

    def __init__(self, database: Database, in_file: Sequence[Platform]) -> None:
        self._database, self.in_file = database, {each.id: each for each in in_file}

    def all(self) -> list[Platform]:
        return list((self._registered(sa.true()) | self.in_file).values())

    def get(self, platform_id: str) -> Platform | None:
        # PostgreSQL refuses even to look for a NUL.
        if platform_id in self.in_file or not platform_id.isalnum():
            return self.in_file.get(platform_id)
        return self._registered(lti_platforms.c.id == platform_id).get(platform_id)

    def find(self, issuer: str, client_id: str | None, deployment_id: str | None) -> Platform:
        """Every hosted Canvas has one issuer, and an older Moodle sends no client id."""
        if client_id:
            found = list(filter(None, [self.get(identifier(issuer, client_id))]))
        else:
            found = [each for each in self.all() if each.issuer == issuer]
        if len(found) > 1:
            found = [each for each in found if deployment_id in each.deployment_ids]
        if len(found) != 1:
            raise NotFound(
                f"No one platform is registered with the issuer {issuer[:200]!r} and the client id "
                f"{(client_id or '')[:200]!r}. Ask your administrator to register it with Ogive."
            )
        return found[0]

    def add(self, connection: sa.Connection, platform: Platform) -> bool:
        """False if it is known already. A newcomer must never take over another's learners."""
        adding = self._database.insert_if_new(lti_platforms).returning(lti_platforms.c.id)
        row = {"id": platform.id, "settings": json.dumps(platform.given())}
        return platform.id not in self.in_file and bool(connection.execute(adding, row).all())

    def changeable(self, platform_id: str) -> Platform:
        if platform_id in self.in_file:
            raise InputError("this platform is in the file for --lti. Edit that, and restart.")
        if not (platform := self.get(platform_id)):
            raise NotFound("no platform has this id.")
        return platform

    def change(self, connection: sa.Connection, platform: Platform, **changes: Any) -> Platform:
        """Returns it as it is now stored. If it changed since it was read, that change stands."""
        own = lti_platforms.c.id == platform.id
        query = sa.select(lti_platforms.c.settings).where(own).with_for_update()
        stored = connection.scalar(query)
        if (current := Platform(**json.loads(stored)) if stored else platform) != platform:
            return current
        changed = Platform(**platform.changed(changes))
        connection.execute(
            sa.update(lti_platforms).where(own).values(settings=json.dumps(changed.given()))
        )
        return changed

    def accepts(self, platform: Platform, deployment_id: str) -> bool:
        """Canvas names no deployment at registration, so the first signed launch does."""
        if not platform.deployment_ids:
            with self._database.transaction() as connection:
                platform = self.change(connection, platform, deployment_ids=[deployment_id])
        return deployment_id in platform.deployment_ids

    def remove(self, connection: sa.Connection, platform: Platform) -> None:
        connection.execute(sa.delete(lti_platforms).where(lti_platforms.c.id == platform.id))

    def _registered(self, condition: sa.ColumnElement[bool]) -> dict[str, Platform]:
        rows = self._database.rows(sa.select(lti_platforms).where(condition))
        return {row.id: Platform(**json.loads(row.settings)) for row in rows}
