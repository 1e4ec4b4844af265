"""Request ids, which make a retried write return its first reply and change nothing."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from google.protobuf.message import Message
from sqlalchemy import Connection, select, update

from voxgate.gateway.store.audit import Actor
from voxgate.gateway.store.database import insert_new
from voxgate.gateway.store.schema import now, requests
from voxgate.gateway.store.sealing import Keyring
from voxgate.runtime.errors import AlreadyExists

Reply = TypeVar("Reply", bound=Message)


@dataclass(frozen=True)
class Write(Generic[Reply]):
    """One request. Its reply is stored sealed, since it may hold a new secret."""

    keyring: Keyring
    actor: Actor
    request_id: str
    request: Message
    reply_type: type[Reply]
    user_name: str = ""

    def earlier_reply(self, tx: Connection) -> Reply | None:
        row = self.request_id and tx.execute(select(requests).where(requests.c.id == self._row_id)).first()
        if not row:
            return None
        stored, fingerprint = self.keyring.key_of(requests, row).open(row.sealed_reply), self._fingerprint()
        if not stored.startswith(fingerprint):
            raise AlreadyExists("REQUEST_ID_REUSED", "This request id was used for a different request.")
        return self.reply_type.FromString(stored.removeprefix(fingerprint))

    def once(self, tx: Connection, change: Callable[[Connection], Reply]) -> Reply:
        if not self.request_id:
            return change(tx)
        key, columns = self.keyring.new_key(tx, requests, self.actor.tenant, self._row_id)
        columns |= {"id": self._row_id, "tenant": self.actor.tenant, "time": now()}
        # Claimed first, so that a retry which overtakes the original waits for its reply.
        if not insert_new(tx, requests, user_name="", sealed_reply=b"", **columns):
            earlier = self.earlier_reply(tx)
            assert earlier is not None
            return earlier
        reply = change(tx)
        sealed = key.seal(self._fingerprint() + reply.SerializeToString())
        stored = {"sealed_reply": sealed, "user_name": self.user_name}
        tx.execute(update(requests).where(requests.c.id == self._row_id), stored)
        return reply

    @property
    def _row_id(self) -> str:
        """Per key, so that a weaker key cannot fetch a stronger one's reply."""
        return hashlib.sha256(json.dumps([self.actor.key_id, self.request_id]).encode()).hexdigest()

    def _fingerprint(self) -> bytes:
        content = self.request.SerializeToString(deterministic=True)
        return hashlib.sha256(self.request.DESCRIPTOR.full_name.encode() + content).digest()
