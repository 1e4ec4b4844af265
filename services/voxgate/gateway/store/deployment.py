"""What holds for the whole deployment, and the filling of an empty database."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, insert, select, update

from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import api_keys, audit, signing_keys, tenants
from voxgate.gateway.store.schema import deployment
from voxgate.gateway.store.sealing import Keyring, new_master_key
from voxgate.runtime.errors import SetupError
from voxgate.runtime.folders import FIRST_KEY_FILE

FIRST_TENANT = "default"
_SHORTEST_API_KEY = 24


def set_up(tx: Connection, keyring: Keyring, settings: GatewaySettings) -> None:
    """Fills an empty database, or checks that this gateway can open a used one."""
    if key_id := tx.scalar(select(deployment.c.master_key_id)):
        keyring.master(key_id)
        return
    given = settings.api_key.get_secret_value() if settings.api_key else None
    if given and (len(given) < _SHORTEST_API_KEY or not given.isascii()):
        raise SetupError(f"VOXGATE_API_KEY must have at least {_SHORTEST_API_KEY} ASCII characters.")
    if not (settings.master_keys or settings.master_keys_file or keyring.file.exists()):
        write_secret(keyring.file, new_master_key())
    tx.execute(insert(deployment).values(id=1, master_key_id=keyring.newest()))
    tenants.create(tx, FIRST_TENANT, tenants.Policy())
    signing_keys.rotate(tx, keyring, FIRST_TENANT)
    secret = create_operator_key(tx, given)
    if not given:
        write_secret(settings.data_dir / FIRST_KEY_FILE, secret)


def create_operator_key(tx: Connection, secret: str | None = None) -> str:
    key = api_keys.create(tx, FIRST_TENANT, "operator", api_keys.EVERY_SCOPE, secret=secret)
    audit.record(tx, audit.Actor(FIRST_TENANT), "key.created", key=key.id)
    return key.secret


def engines_in_use(tx: Connection) -> list[str] | None:
    """None until a model version has been activated."""
    engines: list[str] | None = tx.scalar(select(deployment.c.engines))
    return engines


def activate(tx: Connection, actor: audit.Actor, version: str, engines: Iterable[str]) -> None:
    changed = update(deployment).where(deployment.c.model_version.is_distinct_from(version))
    if tx.execute(changed.values(model_version=version, engines=sorted(engines))).rowcount:
        audit.record(tx, actor, "model.activated", version=version)


def activate_first(tx: Connection, version: str, engines: Iterable[str]) -> str:
    """Activates a version unless another gateway has just activated one, and returns the active one."""
    active: str | None = tx.scalar(select(deployment.c.model_version).with_for_update())
    if active is None:
        activate(tx, audit.Actor(FIRST_TENANT), version, engines)
    return active or version


def use_master_key(tx: Connection, actor: audit.Actor, key_id: str) -> None:
    tx.execute(update(deployment).values(master_key_id=key_id))
    audit.record(tx, actor, "master_key.rotated", master_key=key_id)


def write_secret(path: Path, text: str) -> None:
    """Readable by its owner alone, and on disk before the database comes to depend on it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
