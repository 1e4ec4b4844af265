"""Envelope encryption: each owner's data under a key of its own, and that key under a master key."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass, field
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection, Table, select, update

from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import schema
from voxgate.gateway.store.schema import AnyRow
from voxgate.runtime.errors import SetupError, VoxgateError
from voxgate.runtime.logs import log

_NONCE = 12
_KEY_BYTES = 32
WRAPPING_TABLES = (schema.users, schema.signing_keys, schema.requests)


class Tampered(VoxgateError):
    pass


@dataclass(frozen=True)
class DataKey:
    """AES-256-GCM. A ciphertext opens only with the labels that it was sealed with, so it cannot be moved."""

    secret: bytes = field(repr=False)

    def seal(self, plain: bytes, *labels: str) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + AESGCM(self.secret).encrypt(nonce, plain, json.dumps(labels).encode())

    def open(self, sealed: bytes, *labels: str) -> bytes:
        try:
            return AESGCM(self.secret).decrypt(sealed[:_NONCE], sealed[_NONCE:], json.dumps(labels).encode())
        except InvalidTag:
            log.error("stored data does not decrypt", labels=labels)
            raise Tampered("INTERNAL", "Stored data does not decrypt: it was damaged or moved.") from None


def new_master_key() -> str:
    return base64.b64encode(os.urandom(_KEY_BYTES)).decode()


class Keyring:
    """The master keys. The database names the one in use, so every gateway changes over at once."""

    def __init__(self, settings: GatewaySettings) -> None:
        self._given = settings.master_keys
        self.file = settings.master_keys_file or settings.data_dir / "master.keys"
        self._keys: dict[str, DataKey] = {}

    def newest(self) -> str:
        """Reads the keys afresh, and returns the id of the last."""
        if not self._given and not self.file.exists():
            raise SetupError(f"There are no master keys in {self.file}, and the database needs them.")
        text = self._given.get_secret_value() if self._given else self.file.read_text("utf-8-sig")
        secrets = [_decode(word) for word in text.replace(",", " ").split() or [""]]
        self._keys |= {_fingerprint(secret): DataKey(secret) for secret in secrets}
        return _fingerprint(secrets[-1])

    def master(self, key_id: str) -> DataKey:
        if key_id not in self._keys:
            self.newest()
        if key_id not in self._keys:
            raise SetupError(
                f"The database needs master key {key_id}, which this gateway has not been given."
            )
        return self._keys[key_id]

    def new_key(
        self, tx: Connection, table: Table, tenant: str, row_id: str
    ) -> tuple[DataKey, dict[str, Any]]:
        """A key for a new row, and the columns that store it."""
        # The shared lock makes a rotation wait for this row.
        current = select(schema.deployment.c.master_key_id).with_for_update(read=True)
        key = DataKey(os.urandom(_KEY_BYTES))
        return key, self._wrap(key, tx.execute(current).scalar_one(), table, tenant, row_id)

    def key_of(self, table: Table, row: AnyRow) -> DataKey:
        return DataKey(self.master(row.master_key_id).open(row.wrapped_key, table.name, row.tenant, row.id))

    def rewrap(self, tx: Connection, table: Table, key_id: str, limit: int) -> int:
        """Moves up to `limit` rows to a master key. The data under their own keys is not touched."""
        columns = (table.c.id, table.c.tenant, table.c.master_key_id, table.c.wrapped_key)
        stale = select(*columns).where(table.c.master_key_id != key_id).limit(limit).with_for_update()
        rows = tx.execute(stale).all()
        for row in rows:
            wrapped = self._wrap(self.key_of(table, row), key_id, table, row.tenant, row.id)
            tx.execute(update(table).where(table.c.id == row.id), wrapped)
        return len(rows)

    def _wrap(self, key: DataKey, key_id: str, table: Table, tenant: str, row_id: str) -> dict[str, Any]:
        wrapped = self.master(key_id).seal(key.secret, table.name, tenant, row_id)
        return {"master_key_id": key_id, "wrapped_key": wrapped}


def _decode(word: str) -> bytes:
    try:
        secret = base64.b64decode(word, validate=True)
    except ValueError:
        secret = b""
    if len(secret) != _KEY_BYTES:
        raise SetupError("A master key must be 32 bytes in base64, as `voxgate master-key new` prints.")
    return secret


def _fingerprint(secret: bytes) -> str:
    return hashlib.sha256(b"voxgate master key" + secret).hexdigest()[:16]
