"""The tables. A column named `sealed_*` is encrypted, and `migrations/` must follow every change here."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

AnyRow = Row[*tuple[Any, ...]]


class Instant(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no zone, so it is put back on reading."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


def _tenant(primary_key: bool = False) -> Column[str]:
    owner = ForeignKey("tenants.name", ondelete="CASCADE")
    return Column("tenant", Text, owner, nullable=False, primary_key=primary_key)


def _owner(primary_key: bool = False) -> Column[str]:
    return Column(
        "owner", Text, ForeignKey("users.id", ondelete="CASCADE"), nullable=False, primary_key=primary_key
    )


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

deployment = Table(
    "deployment",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("master_key_id", Text, nullable=False),
    Column("model_version", Text),
    Column("engines", JSON),
)

tenants = Table(
    "tenants",
    metadata,
    Column("name", Text, primary_key=True),
    Column("minimum_level", Integer, nullable=False),
    Column("require_totp", Boolean, nullable=False),
    Column("false_accept_rate", Double, nullable=False),
    Column("keep_audio", Boolean, nullable=False),
    Column("idle_expiry_days", Integer, nullable=False),
    Column("audit_retention_days", Integer, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _tenant(),
    Column("name", Text, nullable=False),
    Column("hash", LargeBinary, nullable=False, unique=True),
    Column("scopes", JSON, nullable=False),
    Column("calls_per_second", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _tenant(),
    Column("master_key_id", Text, nullable=False),
    Column("wrapped_key", LargeBinary, nullable=False),
    Column("sealed_private_key", LargeBinary, nullable=False),
    Column("created_at", Instant, nullable=False),
    Index(None, "tenant", "created_at"),
)

users = Table(
    "users",
    metadata,
    Column("id", Text, primary_key=True),
    _tenant(),
    Column("name", Text, nullable=False),
    Column("master_key_id", Text, nullable=False),
    Column("wrapped_key", LargeBinary, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("language", Text, nullable=False),
    Column("consented_at", Instant),
    Column("consent_reference", Text, nullable=False),
    Column("enrolled_at", Instant),
    Column("active_at", Instant),
    Column("speech_seconds", Double, nullable=False),
    Column("sealed_questions", LargeBinary),
    Column("next_question", Integer, nullable=False),
    Column("sealed_totp", LargeBinary),
    Column("totp_step", BigInteger, nullable=False),
    UniqueConstraint("tenant", "name"),
    Index(None, "tenant", "active_at"),
)

voiceprints = Table(
    "voiceprints",
    metadata,
    _owner(primary_key=True),
    Column("scorer", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("sealed_data", LargeBinary, nullable=False),
)

recordings = Table(
    "recordings",
    metadata,
    _owner(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sealed_audio", LargeBinary, nullable=False),
)

challenges = Table(
    "challenges",
    metadata,
    Column("id", Text, primary_key=True),
    _owner(),
    Column("revision", Integer, nullable=False),
    Column("level", Integer, nullable=False),
    Column("first_question", Integer, nullable=False),
    Column("digits", Text, nullable=False),
    Column("requires_totp", Boolean, nullable=False),
    Column("audience", Text, nullable=False),
    Column("transaction_id", Text, nullable=False),
    Column("expires_at", Instant, nullable=False, index=True),
    Column("used", Boolean, nullable=False),
    Index(None, "owner", "used", "expires_at"),
)

attempts = Table(
    "attempts",
    metadata,
    _tenant(primary_key=True),
    Column("id", Text, primary_key=True),
    _owner(),
    Column("level", Integer, nullable=False),
    Column("factors", Integer, nullable=False),
    Column("audience", Text, nullable=False),
    Column("transaction_id", Text, nullable=False),
    Column("outcome", Integer),
    Column("problem", Integer),
    Column("time", Instant, nullable=False, index=True),
    Column("counts_until", Instant, nullable=False),
    Index(None, "owner", "counts_until"),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    _tenant(),
    Column("user_name", Text, nullable=False),
    Column("master_key_id", Text, nullable=False),
    Column("wrapped_key", LargeBinary, nullable=False),
    Column("sealed_reply", LargeBinary, nullable=False),
    Column("time", Instant, nullable=False, index=True),
    Index(None, "tenant", "user_name"),
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _tenant(),
    Column("time", Instant, nullable=False),
    Column("action", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("user_name", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "tenant", "id"),
    Index(None, "tenant", "time"),
    Index(None, "tenant", "user_name", "id"),
    sqlite_autoincrement=True,
)
