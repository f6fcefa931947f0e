"""Launches from learning platforms, and the grades that go back to them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table("lti_platforms", _key("id"), *_texts("settings"))
    op.create_table(
        "lti_keys",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("private_key"),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("published_until", sa.Double),
    )
    op.create_table(
        "lti_tickets",
        _key("hash"),
        *_texts("kind", "content"),
        sa.Column("expires_at", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "lti_activities",
        _key("id"),
        *_texts("platform", "title", "design"),
        sa.Column("line_item", sa.Text),
    )
    op.create_table(
        "lti_attempts",
        _key("session", sa.ForeignKey("sessions.id", ondelete="CASCADE")),
        sa.Column("activity", sa.Text, sa.ForeignKey("lti_activities.id"), nullable=False),
        *_texts("user_id"),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("grade_state", sa.Text),
        *(sa.Column(name, sa.Double) for name in ("graded_at", "due_at")),
        sa.Column("tries", sa.Integer),
        sa.Column("detail", sa.Text),
        sa.Column("was_posted", sa.Boolean, nullable=False),
        sa.Column("sent_grade", sa.Double),
        sa.Index("ix_lti_attempts_number", "activity", "user_id", "number", unique=True),
        sa.Index("ix_lti_attempts_queue", "grade_state", "due_at", "graded_at"),
    )
    op.create_table(
        "lti_leases",
        _key("platform"),
        *_texts("holder"),
        sa.Column("expires_at", sa.Double, nullable=False),
    )


def _key(name: str, *links: sa.ForeignKey) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, *links, primary_key=True)


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]
