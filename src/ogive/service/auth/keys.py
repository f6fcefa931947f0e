"""Keys and takers' tokens. Only their hashes are ever stored."""

import hashlib
import re
import secrets

import sqlalchemy as sa

from ogive.service.storage import schema
from ogive.service.storage.database import Database


def new_secret() -> str:
    # In hexadecimal it survives mail programs and double clicks, and is never a formula.
    return secrets.token_hex(20)


def looks_generated(secret: str) -> bool:
    """Any other key was chosen by a person, and so might be guessed."""
    return re.fullmatch("[0-9a-f]{40}", secret) is not None


def hashed(secret: str) -> str:
    """A fast hash is enough, as nobody can search 160 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


def stored_key(database: Database, renew: bool = False) -> tuple[str, str | None]:
    """The hash of the database's own key, and the key itself if it was made just now."""
    key = new_secret()
    with database.transaction() as connection:
        if renew:
            connection.execute(sa.delete(schema.keys))
        row = {"role": "operator", "hash": hashed(key)}
        connection.execute(database.insert_if_new(schema.keys), row)
        kept = connection.execute(sa.select(schema.keys.c.hash)).scalar_one()
    return kept, key if kept == row["hash"] else None
