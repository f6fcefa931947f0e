"""The tables as they are now. Any change here needs a migration in `migrations/versions`.

Times are seconds since 1970. Columns of text that hold a structure hold it as JSON; a session's
log has a line of it for each answer, and is only ever added to.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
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

# What is kept under a design's name across its versions.
designs = Table(
    "designs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("opens_at", Double),
    Column("closes_at", Double),
    Column("retakes_avoid", Text, nullable=False, server_default="keyed"),
    Column("roster_columns", Text, nullable=False, server_default="[]"),
    Column("item_ids", Text, nullable=False, server_default="[]"),
)

# `counts` is compressed 32-bit integers. Each band has its tests, then one for each of `item_ids`.
exposure = Table(
    "exposure",
    metadata,
    Column("design", Text, ForeignKey("designs.name"), primary_key=True),
    Column("bands", Integer, nullable=False),
    Column("counts", LargeBinary, nullable=False),
)

# A session is one row, log and all, so that an answer is one atomic statement.
sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("examinee", Text, nullable=False),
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
    Column("attributes", Text, nullable=False),
    Column("search", Text, nullable=False),
    Column("extra_time_percent", Integer, nullable=False),
    Column("is_counted", Boolean, nullable=False),
    Column("draft", Text),
    Column("rescore", Text),
    Column("rescored_under", Text),
    Index("ix_sessions_examinee", "examinee", "design"),
    # Rows are wide, so lists, searches and counts are answered from these alone.
    Index("ix_sessions_list", "design", "number", "state", "search"),
    Index("ix_sessions_counts", "design", "version", "state", "rescored_under"),
)

rescore_history = Table(
    "rescore_history",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("session", Text, ForeignKey("sessions.id"), nullable=False, index=True),
    Column("version", Text, ForeignKey("versions.hash"), nullable=False),
    Column("scored_at", Double, nullable=False),
    Column("estimate", Text, nullable=False),
    Column("left_out", Text, nullable=False),
    Column("responses", Text, nullable=False),
)

open_links = Table(
    "open_links",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("design", Text, nullable=False),
    Column("max_sessions", Integer, nullable=False),
    Column("sessions", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("closed_at", Double),
)

# The operator's own key.
keys = Table(
    "keys",
    metadata,
    Column("role", Text, primary_key=True),
    Column("hash", Text, nullable=False),
)

named_keys = Table(
    "named_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("hash", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# It names sessions and never examinees, so an erasure leaves nothing here.
audit_log = Table(
    "audit_log",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("design", Text),
    Column("subject", Text),
    Column("detail", Text),
)

# Both columns are hashes keyed by the caller's secret.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("request", Text, nullable=False),
)

# Platforms that registered themselves. Those in the file for --lti are not stored.
lti_platforms = Table(
    "lti_platforms",
    metadata,
    Column("id", Text, primary_key=True),
    Column("settings", Text, nullable=False),
)

# The key with the highest number signs.
lti_keys = Table(
    "lti_keys",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("private_key", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("published_until", Double),
)

# What a short-lived secret stands for: a login, a launch, a trial or a registration link.
lti_tickets = Table(
    "lti_tickets",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
)

# `line_item` is the URL of its column in the platform's gradebook.
lti_activities = Table(
    "lti_activities",
    metadata,
    Column("id", Text, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("design", Text, nullable=False),
    Column("line_item", Text),
)

# A session that was launched from a platform, and how far its grade has got.
lti_attempts = Table(
    "lti_attempts",
    metadata,
    Column("session", Text, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("activity", Text, ForeignKey("lti_activities.id"), nullable=False),
    Column("user_id", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("grade_state", Text),
    Column("graded_at", Double),
    Column("due_at", Double),
    Column("tries", Integer),
    Column("detail", Text),
    Column("was_posted", Boolean, nullable=False),
    Column("sent_grade", Double),
    Index("ix_lti_attempts_number", "activity", "user_id", "number", unique=True),
    Index("ix_lti_attempts_queue", "grade_state", "due_at", "graded_at"),
)

# Which worker may post to a platform now.
lti_leases = Table(
    "lti_leases",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
