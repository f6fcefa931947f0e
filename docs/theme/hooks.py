"""Makes the site show the pages as GitHub does."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files


def on_files(files: Files, config: MkDocsConfig) -> None:
    """The changelog lies outside docs/, so its links start there."""
    changelog = Path("CHANGELOG.md").read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "changelog.md", content=changelog))


def on_page_markdown(markdown: str, **_: object) -> str:
    """GitHub needs a bar in a table's code escaped, and MkDocs would show the backslash."""
    return re.sub(r"^\|.*", lambda row: row[0].replace(r"\|", "|"), markdown, flags=re.M)
