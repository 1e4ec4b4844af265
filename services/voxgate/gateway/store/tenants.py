"""Tenants and their rules."""

import re
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from sqlalchemy import Connection, delete, exists, select, update

from voxgate.gateway.store.database import insert_new
from voxgate.gateway.store.schema import AnyRow, recordings, tenants, users
from voxgate.runtime.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from voxgate.v1.authentication_pb2 import LEVEL_ANSWER_ONLY, LEVEL_HIGH, LEVEL_STANDARD, Level

_RANGES = {
    "minimum_level": (LEVEL_ANSWER_ONLY, LEVEL_HIGH),
    "false_accept_rate": (0.0001, 0.05),
    "idle_expiry_days": (1, 36_500),
    "audit_retention_days": (1, 36_500),
}


@dataclass(frozen=True)
class Policy:
    """A tenant's rules. admin.proto says what each means."""

    minimum_level: Level.ValueType = LEVEL_STANDARD
    require_totp: bool = False
    false_accept_rate: float = 0.001
    keep_audio: bool = True
    idle_expiry_days: int = 3 * 365
    audit_retention_days: int = 365

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise InvalidArgument("INVALID_REQUEST", f"{name} must be from {low} to {high}.")

    @classmethod
    def of(cls, row: AnyRow) -> Self:
        return cls(*(getattr(row, field.name) for field in fields(cls)))


def create(tx: Connection, name: str, policy: Policy) -> None:
    if not re.fullmatch(r"[a-z0-9-]{1,63}", name):
        raise InvalidArgument(
            "INVALID_REQUEST", "A tenant's name is 1 to 63 lower-case letters, digits and hyphens."
        )
    if not insert_new(tx, tenants, name=name, **asdict(policy)):
        raise AlreadyExists("TENANT_EXISTS", f"There is a tenant named {name}.")


def change(tx: Connection, name: str, changes: dict[str, Any]) -> Policy:
    if changes:
        tx.execute(update(tenants).where(tenants.c.name == name), changes)
    policy = Policy.of(tx.execute(select(tenants).where(tenants.c.name == name)).one())
    if not policy.keep_audio:
        owners = select(users.c.id).where(users.c.tenant == name)
        tx.execute(delete(recordings).where(recordings.c.owner.in_(owners)))
    return policy


def keeps_audio(tx: Connection, name: str) -> bool:
    """The answer holds until the transaction ends."""
    return bool(
        tx.scalar(select(tenants.c.keep_audio).where(tenants.c.name == name).with_for_update(read=True))
    )


def after(tx: Connection, name: str, limit: int | None) -> dict[str, Policy]:
    rows = tx.execute(select(tenants).where(tenants.c.name > name).order_by(tenants.c.name).limit(limit))
    return {row.name: Policy.of(row) for row in rows}


def erase(tx: Connection, name: str) -> None:
    if not tx.execute(select(tenants.c.name).where(tenants.c.name == name).with_for_update()).first():
        raise NotFound("NOT_FOUND", "There is no such tenant.")
    if tx.scalar(select(exists().where(users.c.tenant == name, users.c.enrolled_at.is_not(None)))):
        raise FailedPrecondition("UNSAFE_CHANGE", "The tenant has enrolled users. Delete them first.")
    tx.execute(delete(tenants).where(tenants.c.name == name))
