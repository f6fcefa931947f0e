"""What is kept under a design's name, whichever version is served."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

import sqlalchemy as sa

from ogive.service.storage.database import Database
from ogive.service.storage.schema import designs

#: Which of the items that an examinee has seen are left out of their next test.
RetakesAvoid = Literal["keyed", "all", "none"]
#: The columns that hold a list of names, which is only ever added to.
NameList = Literal["item_ids", "roster_columns"]


class ProgrammeSettings(NamedTuple):
    """Set by the operator, and not in the design's file."""

    opens_at: float | None
    closes_at: float | None
    retakes_avoid: RetakesAvoid


_NAMED = designs.c.name == sa.bindparam("wanted")
_SETTINGS = sa.select(*(designs.c[name] for name in ProgrammeSettings._fields)).where(_NAMED)


def settings(database: Database, name: str) -> ProgrammeSettings:
    return ProgrammeSettings(*database.rows(_SETTINGS, wanted=name)[0])


def change_settings(connection: sa.Connection, name: str, changes: dict[str, object]) -> None:
    connection.execute(sa.update(designs).where(_NAMED), {"wanted": name, **changes})


def known_names(database: Database) -> list[str]:
    """Every name that was ever served from this database."""
    return [row.name for row in database.rows(sa.select(designs.c.name))]


def read_list(database: Database, name: str, column: NameList) -> list[str]:
    query = sa.select(designs.c[column]).where(_NAMED)
    return list(json.loads(database.rows(query, wanted=name)[0][0]))


def extend_list(
    connection: sa.Connection, name: str, column: NameList, more: Iterable[str]
) -> None:
    query = sa.select(designs.c[column]).where(_NAMED).with_for_update(key_share=True)
    known = json.loads(connection.execute(query, {"wanted": name}).scalar_one())
    if (longer := list(dict.fromkeys([*known, *more]))) != known:
        change_settings(connection, name, {column: json.dumps(longer)})
