"""The headings that rosters usually have, in a few languages."""

import re
from collections.abc import Sequence

from ogive.service.storage.search import folded

_WHO = "examinee student pupil learner participant candidate respondent patient person user".split()  # noqa: SIM905
_IDS = [
    "examinee",
    *(f"{who} {what}" for who in _WHO for what in ("id", "number", "no", "code")),
    *("id", "id number", "sis user id", "subject id", "record id", "username", "login id", "login"),
    *("matrikelnummer", "matrícula", "identifiant"),
]
_NAMES = ["full name", *(f"{who} name" for who in _WHO), "name", *_WHO, "nom", "nome", "naam"]
_FIRST_NAMES = ["first name", "given name", "forename", "vorname", "prénom", "nombre", "voornaam"]
_LAST_NAMES = [
    *("last name", "family name", "surname", "nachname", "apellido", "apellidos", "cognome"),
    "achternaam",
]
_EMAILS = ["email", "email address", "mail", "courriel", "correo", "e-mail-adresse"]
_GROUPS = ["class", "group", "section", "school", "klasse", "classe", "clase", "klas", "gruppe"]
_EXTRA_TIME = ["extra time", "extended time", "additional time", "time extension"]
#: Under these a bare number is a percentage. Under "Extra time (minutes)" it is not.
PERCENT_EXTRA = [*_EXTRA_TIME, *(f"{heading} percent" for heading in _EXTRA_TIME)]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", folded(heading))


_KNOWN = set(
    map(_plain, _IDS + _NAMES + _FIRST_NAMES + _LAST_NAMES + _EMAILS + _GROUPS + PERCENT_EXTRA)
)


def is_known(heading: str) -> bool:
    return _plain(heading) in _KNOWN


def find(columns: Sequence[str], wanted: Sequence[str]) -> str | None:
    """The column with the first of these headings that any has."""
    by_heading = {_plain(column): column for column in reversed(columns)}
    return next((by_heading[name] for name in map(_plain, wanted) if name in by_heading), None)


def extra_time_column(columns: Sequence[str]) -> str | None:
    """Any that speaks of extra time, so that nobody's is dropped for the way it is headed."""
    near = (c for c in columns if any(_plain(usual) in _plain(c) for usual in _EXTRA_TIME))
    return find(columns, PERCENT_EXTRA) or next(near, None)


def examinee_columns(columns: Sequence[str]) -> list[str]:
    """Those that best name a person: an id, else a name or its parts, else the first."""
    if column := find(columns, _IDS):
        return [column]
    first, last, name = (find(columns, usual) for usual in (_FIRST_NAMES, _LAST_NAMES, _NAMES))
    # Beside a first name alone, "name" is the last; beside a last name alone, the first.
    parts = [first, last] if first and last else [first, name, last]
    return [part for part in parts if part] or list(columns[:1])
