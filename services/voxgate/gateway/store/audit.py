"""The audit trail. An event is written in the transaction that it tells of."""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from voxgate.client.times import timestamp
from voxgate.gateway.store.schema import audit_events, now
from voxgate.v1.audit_pb2 import AuditEvent

_INSERT = insert(audit_events)


@dataclass(frozen=True)
class Actor:
    """Who is acting: an API key, or with no key Voxgate itself."""

    tenant: str
    key_id: str = ""


def record(tx: Connection, actor: Actor, action: str, user: str = "", **details: object) -> None:
    event = {
        "tenant": actor.tenant,
        "time": now(),
        "action": action,
        "key_id": actor.key_id,
        "user_name": user,
    }
    tx.execute(_INSERT, event | {"details": {name: str(value) for name, value in details.items()}})


def newest(tx: Connection, tenant: str, user: str, before: int | None, limit: int | None) -> list[AuditEvent]:
    query = select(audit_events).where(audit_events.c.tenant == tenant)
    if user:
        query = query.where(audit_events.c.user_name == user)
    if before is not None:
        query = query.where(audit_events.c.id < before)
    return [
        AuditEvent(
            id=row.id,
            time=timestamp(row.time),
            action=row.action,
            key_id=row.key_id,
            user_id=row.user_name,
            details=row.details,
        )
        for row in tx.execute(query.order_by(audit_events.c.id.desc()).limit(limit))
    ]
