"""What a testing programme needs: rosters, corrections, named keys, and exposure by design name."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

from ogive.service.storage.search import searchable

revision = "2"
down_revision = "1"

_BATCH = 1000


def upgrade() -> None:
    _add_tables()
    _keep_every_rescore()
    _extend_sessions()
    _count_by_name()
    op.drop_index("ix_sessions_examinee")
    op.drop_index("ix_sessions_tally")
    op.create_index("ix_sessions_examinee", "sessions", ["examinee", "design"])
    op.create_index("ix_sessions_list", "sessions", ["design", "number", "state", "search"])
    op.create_index(
        "ix_sessions_counts", "sessions", ["design", "version", "state", "rescored_under"]
    )


def _required(name: str, kind: Any = sa.Text, *links: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *map(sa.ForeignKey, links), nullable=False, **options)


def _add_tables() -> None:
    op.create_table(
        "media", _required("hash", primary_key=True), _required("content", sa.LargeBinary)
    )
    op.create_table(
        "designs",
        _required("name", primary_key=True),
        sa.Column("opens_at", sa.Double),
        sa.Column("closes_at", sa.Double),
        _required("retakes_avoid", server_default="keyed"),
        _required("roster_columns", server_default="[]"),
        _required("item_ids", server_default="[]"),
    )
    op.create_table(
        "open_links",
        _required("id", primary_key=True),
        _required("token_hash", unique=True),
        _required("design"),
        *(_required(name, sa.Integer) for name in ("max_sessions", "sessions")),
        _required("created_at", sa.Double),
        sa.Column("closed_at", sa.Double),
    )
    op.create_table(
        "named_keys",
        _required("name", primary_key=True),
        _required("role"),
        _required("hash", unique=True),
        _required("created_at", sa.Double),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "audit_log",
        _required("number", sa.Integer, primary_key=True),
        _required("at", sa.Double),
        *map(_required, ("actor", "action")),
        *(sa.Column(name, sa.Text) for name in ("design", "subject", "detail")),
    )
    op.create_table("idempotency_keys", _required("hash", primary_key=True), _required("request"))


def _keep_every_rescore() -> None:
    """Earlier rescores hold no marks, so they stay in the history and replace no result."""
    op.create_table(
        "rescore_history",
        _required("number", sa.Integer, primary_key=True),
        _required("session", sa.Text, "sessions.id", index=True),
        _required("version", sa.Text, "versions.hash"),
        _required("scored_at", sa.Double),
        *map(_required, ("estimate", "left_out")),
        _required("responses", server_default="{}"),
    )
    columns = "session, version, scored_at, estimate, left_out"
    op.execute(
        f"INSERT INTO rescore_history ({columns}) SELECT {columns} FROM rescores ORDER BY scored_at"
    )
    op.drop_table("rescores")


def _extend_sessions() -> None:
    for column in (
        _required("attributes", server_default="{}"),
        _required("search", server_default=""),
        _required("extra_time_percent", sa.Integer, server_default="0"),
        _required("is_counted", sa.Boolean, server_default=sa.false()),
        *(sa.Column(name, sa.Text) for name in ("draft", "rescore", "rescored_under")),
    ):
        op.add_column("sessions", column)


def _count_by_name() -> None:
    """Count exposure afresh from the sessions, and fill in their new columns on the way."""
    connection, (item_ids, capped) = op.get_bind(), _versions()
    versions: dict[str, set[str]] = defaultdict(set)
    counts: dict[str, Counter[tuple[int, str | None]]] = defaultdict(Counter)
    update = sa.text(
        "UPDATE sessions SET search = :search, is_counted = :is WHERE number = :number"
    )
    for batch in _sessions():
        changes = []
        for row in batch:
            versions[row.design].add(row.version)
            is_counted = bool(row.has_begun and (row.stop_reason or row.version in capped))
            changes.append(
                {"number": row.number, "search": searchable([row.examinee]), "is": is_counted}
            )
            if is_counted:
                shown = {json.loads(line)[0] for line in row.log.split("\n")[:-1]} | {row.item}
                counts[row.design].update((row.band, item) for item in shown | {None})
        connection.execute(update, changes)

    op.drop_table("exposure")
    exposure = op.create_table(
        "exposure",
        _required("design", sa.Text, "designs.name", primary_key=True),
        _required("bands", sa.Integer),
        _required("counts", sa.LargeBinary),
    )
    add_design = sa.text("INSERT INTO designs (name, item_ids) VALUES (:name, :ids)")
    for name, own in versions.items():
        ids = list(dict.fromkeys(item for version in sorted(own) for item in item_ids[version]))
        bands = 1 + max((band for band, _ in counts[name]), default=0)
        # The first column, under None, is the number of tests.
        table = [[counts[name][band, item] for item in (None, *ids)] for band in range(bands)]
        packed = zlib.compress(np.array(table, "<i4").tobytes(), 1)
        connection.execute(add_design, {"name": name, "ids": json.dumps(ids)})
        connection.execute(sa.insert(exposure), {"design": name, "bands": bands, "counts": packed})


def _versions() -> tuple[dict[str, list[str]], set[str]]:
    """Each version's items, and the versions under which a test counts before it ends."""
    item_ids, capped = {}, set()
    query = "SELECT v.hash, v.content, b.content FROM versions v JOIN banks b ON b.hash = v.bank"
    for version, design, bank in op.get_bind().execute(sa.text(query)):
        item_ids[version] = json.loads(bank)["ids"]
        cap = json.loads(design)["settings"].get("exposure", {})
        if cap.get("max_rate") and cap.get("method", "eligibility") == "eligibility":
            capped.add(version)
    return item_ids, capped


def _sessions() -> Iterator[Any]:
    query = sa.text(
        "SELECT number, examinee, design, version, stop_reason, band, item, log, saved IS NOT NULL "
        f"AS has_begun FROM sessions WHERE number > :last ORDER BY number LIMIT {_BATCH}"
    )
    last = 0
    while batch := op.get_bind().execute(query, {"last": last}).all():
        yield batch
        last = batch[-1].number
