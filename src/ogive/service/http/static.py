"""The pages' own files, with fixed media types.

Python would ask the system, and Windows's registry can call a script text/plain. Browsers then
refuse to run it.
"""

from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

PAGES = Path(__file__).parents[1] / "pages"

_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}


def page(name: str) -> Response:
    return FileResponse(PAGES / name, media_type=_media_type(name))


class Assets(StaticFiles):
    def file_response(self, full_path: Any, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(full_path, *args, **kwargs)
        response.headers["content-type"] = _media_type(full_path)
        return response


def _media_type(file: str) -> str:
    return _MEDIA_TYPES.get(Path(file).suffix, "application/octet-stream")
