"""Deep Linking: the reply that tells a platform which test a teacher chose."""

from typing import Any

from ogive.service.auth.keys import new_secret
from ogive.service.lti.attempts import CANVAS_PARAMETERS, OWN_LIMIT, attempt_limit
from ogive.service.lti.claims import CLAIM, SPEC, DeepLinking
from ogive.service.lti.platforms import Platform
from ogive.service.programme.enrolment import with_page
from ogive.service.storage.catalog import Catalog


def content_item(
    catalog: Catalog, asked: DeepLinking, fields: dict[str, str], base: str
) -> dict[str, Any]:
    """The link that the picker's `fields` describe."""
    name, limit = with_page(catalog, fields.get("design")), fields.get("attempts", "").strip()
    attempt_limit(limit)
    item = {
        "type": "ltiResourceLink",
        "title": fields.get("title", "").strip() or catalog[catalog.served[name]].delivery.title,
        "url": f"{base}/lti/launch",
        "custom": {"design": name, **CANVAS_PARAMETERS} | ({OWN_LIMIT: limit} if limit else {}),
    }
    return item if asked.accept_lineitem is False else item | {"lineItem": {"scoreMaximum": 100}}


def reply_claims(
    platform: Platform, deployment_id: str, asked: DeepLinking, items: list[dict[str, Any]]
) -> dict[str, Any]:
    claims = {
        "iss": platform.client_id,
        "aud": platform.issuer,
        "nonce": new_secret(),
        f"{CLAIM}version": "1.3.0",
        f"{CLAIM}message_type": "LtiDeepLinkingResponse",
        f"{CLAIM}deployment_id": deployment_id,
        f"{SPEC}lti-dl/claim/content_items": items,
    }
    return claims if asked.data is None else claims | {f"{SPEC}lti-dl/claim/data": asked.data}
