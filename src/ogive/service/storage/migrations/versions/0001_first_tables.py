"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    def key(name: str, *refers_to: str) -> sa.Column[str]:
        return sa.Column(name, sa.Text, *map(sa.ForeignKey, refers_to), primary_key=True)

    def text(name: str, *refers_to: str, unique: bool = False) -> sa.Column[str]:
        links = map(sa.ForeignKey, refers_to)
        return sa.Column(name, sa.Text, *links, nullable=False, unique=unique)

    op.create_table("banks", key("hash"), text("content"))
    op.create_table(
        "versions",
        key("hash"),
        text("bank", "banks.hash"),
        text("content"),
        sa.Column("stored_at", sa.Double, nullable=False),
    )
    op.create_table(
        "exposure",
        key("version", "versions.hash"),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("number", sa.Integer, primary_key=True),
        *(text(name, unique=True) for name in ("id", "token_hash")),
        *map(text, ("examinee", "design", "state")),
        text("version", "versions.hash"),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("revision", "band")),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        *(sa.Column(f"{name}_at", sa.Double) for name in ("started", "shown", "ended")),
        sa.Column("deadline", sa.Double),
        *(sa.Column(name, sa.Text) for name in ("prior_group", "item", "stop_reason")),
        *map(text, ("seen", "estimate", "log")),
        sa.Column("saved", sa.Text),
    )
    op.create_index("ix_sessions_examinee", "sessions", ["examinee"])
    op.create_index("ix_sessions_deadline", "sessions", ["deadline"])
    op.create_index("ix_sessions_tally", "sessions", ["design", "version", "state"])
    op.create_table(
        "rescores",
        key("session", "sessions.id"),
        key("version", "versions.hash"),
        sa.Column("scored_at", sa.Double, nullable=False),
        *map(text, ("estimate", "left_out")),
    )
    op.create_table("keys", key("role"), text("hash"))
