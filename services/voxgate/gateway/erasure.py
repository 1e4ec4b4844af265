"""Erases users on request, and by itself whatever has outlived its time."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection, Executable, delete, select, tuple_

from voxgate.gateway.gateway import Gateway
from voxgate.gateway.store import audit, schema, tenants, users, voices
from voxgate.gateway.store.sealing import Keyring, Tampered
from voxgate.gateway.store.tenants import Policy
from voxgate.gateway.voiceprints import claim_among
from voxgate.gateway.workers.fleet import Workers
from voxgate.internal.v1.speech_pb2 import Voiceprint
from voxgate.runtime.errors import VoxgateError
from voxgate.runtime.logs import log_fault

_BATCH = 500
_USERS_AT_ONCE = 10
_FORGET_SECONDS = 2


def erase(tx: Connection, keyring: Keyring, tenant: str, name: str) -> list[Voiceprint]:
    """Returns the voiceprints, for `forget` to clear what was derived from them. Damaged data goes too."""
    voiceprints = []
    with suppress(Tampered):
        voiceprints = voices.voiceprints_of(tx, users.get(tx, keyring, tenant, name, lock=True))
    users.erase(tx, tenant, name)
    return voiceprints


async def forget(gateway: Gateway, voiceprints: list[Voiceprint]) -> None:
    """Clears the caches. Erasure does not wait on a worker that is down: cache entries also expire."""
    if not voiceprints:
        return
    await gateway.database.scrub()
    for version in gateway.fleet.versions():
        workers = Workers(gateway.fleet, version, time.monotonic() + _FORGET_SECONDS)
        with suppress(VoxgateError):
            if claim := claim_among(voiceprints, await workers.voiceprint_models()):
                await workers.forget(claim)


async def keep_house(gateway: Gateway) -> None:
    """Every gateway runs this, and it is safe for them to run it at once."""
    while True:
        try:
            for tenant, policy in (await gateway.database.read(tenants.after, "", None)).items():
                await _expire_idle_users(
                    gateway, tenant, schema.now() - timedelta(days=policy.idle_expiry_days)
                )
                await _purge(gateway, _old_events(tenant, policy))
            for statement in _old_records():
                await _purge(gateway, statement)
        except Exception as error:
            log_fault("housekeeping failed", error)
        await asyncio.sleep(gateway.settings.housekeeping_seconds)


async def _expire_idle_users(gateway: Gateway, tenant: str, since: datetime) -> None:
    def expire_some(tx: Connection) -> list[list[Voiceprint]]:
        names = users.idle_names(tx, tenant, since, _USERS_AT_ONCE)
        for name in names:
            audit.record(tx, audit.Actor(tenant), "user.expired", name)
        return [erase(tx, gateway.keyring, tenant, name) for name in names]

    while erased := await gateway.database.write(expire_some):
        for voiceprints in erased:
            await forget(gateway, voiceprints)


def _old_events(tenant: str, policy: Policy) -> Executable:
    events, since = schema.audit_events, schema.now() - timedelta(days=policy.audit_retention_days)
    old = select(events.c.id).where(events.c.tenant == tenant, events.c.time < since).limit(_BATCH)
    return delete(events).where(events.c.id.in_(old))


def _old_records() -> Iterator[Executable]:
    kept = {schema.challenges.c.expires_at: 1, schema.requests.c.time: 1, schema.attempts.c.time: 30}
    for column, days in kept.items():
        key = column.table.primary_key.columns
        old = select(*key).where(column < schema.now() - timedelta(days=days)).limit(_BATCH)
        yield delete(column.table).where(tuple_(*key).in_(old))


async def _purge(gateway: Gateway, batch: Executable) -> None:
    """In short transactions, so that logins go on meanwhile."""
    while await gateway.database.write(lambda tx: tx.execute(batch).rowcount):
        pass
