"""Makes the site show the pages as GitHub does."""

import re


def on_page_markdown(markdown: str, **_: object) -> str:
    """GitHub needs a bar in a table's code escaped, and MkDocs would show the backslash."""
    return re.sub(r"^\|.*", lambda row: row[0].replace(r"\|", "|"), markdown, flags=re.M)
