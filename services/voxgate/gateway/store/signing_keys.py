"""The keys that sign tokens. Each tenant has its own, so that no tenant can vouch for another's users."""

import json
import secrets
from dataclasses import dataclass
from functools import lru_cache

from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm
from sqlalchemy import Connection, bindparam, delete, insert, select

from voxgate.gateway.store.schema import AnyRow, now, signing_keys
from voxgate.gateway.store.sealing import Keyring

_NEWEST_FIRST = (
    select(signing_keys)
    .where(signing_keys.c.tenant == bindparam("tenant"))
    .order_by(signing_keys.c.created_at.desc())
)


@dataclass(frozen=True)
class SigningKey:
    id: str
    private: ec.EllipticCurvePrivateKey


def rotate(tx: Connection, keyring: Keyring, tenant: str) -> None:
    """Makes a new key and keeps the one before it, whose tokens are still in use."""
    older = [row.id for row in tx.execute(_NEWEST_FIRST, {"tenant": tenant}).all()[1:]]
    tx.execute(delete(signing_keys).where(signing_keys.c.id.in_(older)))
    key_id = secrets.token_hex(8)
    key, columns = keyring.new_key(tx, signing_keys, tenant, key_id)
    scalar = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
    columns |= {"id": key_id, "tenant": tenant, "created_at": now()}
    tx.execute(insert(signing_keys), columns | {"sealed_private_key": key.seal(scalar.to_bytes(32))})


def current(tx: Connection, keyring: Keyring, tenant: str) -> SigningKey:
    return _open(keyring, tx.execute(_NEWEST_FIRST, {"tenant": tenant}).all()[0])


def published(tx: Connection, keyring: Keyring, tenant: str) -> str:
    """The tenant's JSON Web Key Set."""
    keys = [_open(keyring, row) for row in tx.execute(_NEWEST_FIRST, {"tenant": tenant}).all()]
    use = {"use": "sig", "alg": "ES256"}
    public = [
        ECAlgorithm.to_jwk(key.private.public_key(), as_dict=True) | use | {"kid": key.id} for key in keys
    ]
    return json.dumps({"keys": public})


@lru_cache(maxsize=1024)
def _open(keyring: Keyring, row: AnyRow) -> SigningKey:
    scalar = int.from_bytes(keyring.key_of(signing_keys, row).open(row.sealed_private_key))
    return SigningKey(row.id, ec.derive_private_key(scalar, ec.SECP256R1()))
