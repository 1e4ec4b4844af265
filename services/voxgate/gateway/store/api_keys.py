"""API keys. They are long and random, so one fast hash is enough to protect them."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, or_, select, true, update

from voxgate.client.times import timestamp
from voxgate.gateway.store.schema import AnyRow, api_keys, deployment, now, tenants
from voxgate.runtime.errors import NotFound
from voxgate.v1.admin_pb2 import SCOPE_OPERATOR, ApiKey, Scope

DEFAULT_CALLS_PER_SECOND = 200
EVERY_SCOPE = frozenset(scope for scope in Scope.values() if scope)
TENANT_SCOPES = EVERY_SCOPE - {SCOPE_OPERATOR}

_BY_HASH = (
    select(*api_keys.c["id", "scopes", "calls_per_second", "expires_at"], tenants, deployment.c.model_version)
    .select_from(api_keys.join(tenants).join(deployment, true()))
    .where(api_keys.c.hash == bindparam("hash"))
)


def create(
    tx: Connection,
    tenant: str,
    name: str,
    scopes: Iterable[Scope.ValueType],
    calls_per_second: int = DEFAULT_CALLS_PER_SECOND,
    secret: str | None = None,
) -> ApiKey:
    secret = secret or f"vxg_{secrets.token_urlsafe(32)}"
    key_id = secrets.token_hex(8)
    values = {"id": key_id, "tenant": tenant, "name": name, "hash": _hash(secret), "created_at": now()}
    tx.execute(
        insert(api_keys), values | {"scopes": sorted(set(scopes)), "calls_per_second": calls_per_second}
    )
    key = get(tx, tenant, key_id)
    key.secret = secret
    return key


def find(tx: Connection, secret: str) -> AnyRow | None:
    """A live key with its tenant's policy and the active model version: all that a call starts from."""
    row = tx.execute(_BY_HASH, {"hash": _hash(secret)}).first()
    return row if row and (row.expires_at is None or row.expires_at > now()) else None


def get(tx: Connection, tenant: str, key_id: str) -> ApiKey:
    row = tx.execute(select(api_keys).where(api_keys.c.tenant == tenant, api_keys.c.id == key_id)).first()
    if row is None:
        raise NotFound("NOT_FOUND", "The tenant has no such key.")
    return _message(row)


def after(tx: Connection, tenant: str, key_id: str, limit: int) -> list[ApiKey]:
    query = select(api_keys).where(api_keys.c.tenant == tenant, api_keys.c.id > key_id)
    return [_message(row) for row in tx.execute(query.order_by(api_keys.c.id).limit(limit))]


def expire(tx: Connection, key_id: str, time: datetime) -> None:
    """Never gives a key longer than it had."""
    later = or_(api_keys.c.expires_at.is_(None), api_keys.c.expires_at > time)
    tx.execute(update(api_keys).where(api_keys.c.id == key_id, later).values(expires_at=time))


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _message(row: AnyRow) -> ApiKey:
    return ApiKey(
        id=row.id,
        name=row.name,
        scopes=row.scopes,
        calls_per_second=row.calls_per_second,
        create_time=timestamp(row.created_at),
        expire_time=timestamp(row.expires_at),
    )
