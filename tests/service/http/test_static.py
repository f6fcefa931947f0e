"""The pages' own files."""

import mimetypes

from tests.service.support import (
    three_items,
)


def test_media_types_do_not_come_from_the_system(serve, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("take.js")[0] == "text/plain"
    service = serve(three_items())
    for path, expected in {
        "/take": "text/html",
        "/favicon.ico": "image/svg+xml",
        "/assets/take.js": "text/javascript",
        "/assets/style.css": "text/css",
        "/docs/assets/swagger-ui-bundle.js": "text/javascript",
    }.items():
        assert service.get(path).headers["content-type"].partition(";")[0] == expected
