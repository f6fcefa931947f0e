"""The tables as they are now. Any change here needs a migration in `migrations/versions`.

Times are seconds since 1970. Columns of text that hold a structure hold it as JSON; a session's
log has a line of it for each answer, and is only ever added to.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

banks = Table(
    "banks",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("content", Text, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("bank", Text, ForeignKey("banks.hash"), nullable=False),
    Column("content", Text, nullable=False),
    Column("stored_at", Double, nullable=False),
)

# A bank names its pictures and sounds by the SHA-256 of their content.
media = Table(
    "media",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

exposure = Table(
    "exposure",
    metadata,
    Column("version", Text, ForeignKey("versions.hash"), primary_key=True),
    Column("counts", LargeBinary, nullable=False),
)

# A session is one row, log and all, so that an answer is one atomic statement.
sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("examinee", Text, nullable=False, index=True),
    Column("design", Text, nullable=False),
    Column("version", Text, ForeignKey("versions.hash"), nullable=False),
    Column("state", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("prior_group", Text),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("shown_at", Double),
    Column("deadline", Double, index=True),
    Column("ended_at", Double),
    Column("item", Text),
    Column("stop_reason", Text),
    Column("band", Integer, nullable=False),
    Column("seen", Text, nullable=False),
    Column("estimate", Text, nullable=False),
    Column("log", Text, nullable=False),
    Column("saved", Text),
    Index("ix_sessions_tally", "design", "version", "state"),
)

rescores = Table(
    "rescores",
    metadata,
    Column("session", Text, ForeignKey("sessions.id"), primary_key=True),
    Column("version", Text, ForeignKey("versions.hash"), primary_key=True),
    Column("scored_at", Double, nullable=False),
    Column("estimate", Text, nullable=False),
    Column("left_out", Text, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("role", Text, primary_key=True),
    Column("hash", Text, nullable=False),
)
