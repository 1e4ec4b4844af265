"""Users, their questions and their TOTP secrets."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from voxgate.gateway.store.database import insert_new
from voxgate.gateway.store.schema import AnyRow, requests, users
from voxgate.gateway.store.sealing import DataKey, Keyring
from voxgate.runtime.errors import FailedPrecondition, NotFound

_BY_ID = select(users).where(users.c.id == bindparam("id"))
_LOCKED_BY_ID = _BY_ID.with_for_update()
_UPDATE = update(users).where(users.c.id == bindparam("user"))


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True)
class User:
    """A user's row, with the key that opens their data. One who has opted out has no `enrolled_at`."""

    id: str
    tenant: str
    name: str
    key: DataKey
    revision: int
    """Rises whenever a credential changes, which voids the challenges and attempts made before."""
    language: str
    consented_at: datetime | None
    consent_reference: str
    enrolled_at: datetime | None
    active_at: datetime | None
    speech_seconds: float
    questions: tuple[Question, ...]
    next_question: int
    totp_secret: str | None = field(repr=False)
    totp_step: int


def row_id(tenant: str, name: str) -> str:
    """Derived from both names, so that the user's key is bound to them."""
    return hashlib.sha256(json.dumps([tenant, name]).encode()).hexdigest()[:32]


def find(tx: Connection, keyring: Keyring, tenant: str, name: str, lock: bool = False) -> User | None:
    """`lock` makes other writers of this user wait until the transaction ends."""
    row = tx.execute(_LOCKED_BY_ID if lock else _BY_ID, {"id": row_id(tenant, name)}).first()
    return None if row is None else opened(keyring, row)


def get(tx: Connection, keyring: Keyring, tenant: str, name: str, lock: bool = False) -> User:
    user = find(tx, keyring, tenant, name, lock)
    if user is None:
        raise NotFound("USER_NOT_FOUND", f"There is no user {name!r}. Enrol them first.")
    return user


def get_enrolled(tx: Connection, keyring: Keyring, tenant: str, name: str, lock: bool = False) -> User:
    user = get(tx, keyring, tenant, name, lock)
    if user.enrolled_at is None:
        raise FailedPrecondition("USER_OPTED_OUT", f"User {name!r} has opted out of voice authentication.")
    return user


def create(tx: Connection, keyring: Keyring, tenant: str, name: str) -> bool:
    """Adds a user with no credentials. False if there is one of that name."""
    user_id = row_id(tenant, name)
    _, columns = keyring.new_key(tx, users, tenant, user_id)
    columns |= {"id": user_id, "tenant": tenant, "name": name, "language": "en", "consent_reference": ""}
    return insert_new(tx, users, revision=0, speech_seconds=0, next_question=0, totp_step=0, **columns)


def change(tx: Connection, user: User, **columns: Any) -> None:
    tx.execute(_UPDATE, {"user": user.id} | columns)


def set_questions(tx: Connection, user: User, questions: Sequence[Question]) -> None:
    plain = json.dumps([[question.text, question.answers] for question in questions]).encode()
    # Padded, so that the ciphertext's length says nothing of an answer's.
    sealed = user.key.seal(plain + b" " * (-len(plain) % 256), "questions")
    change(tx, user, sealed_questions=sealed, next_question=0, revision=user.revision + 1)


def set_totp_secret(tx: Connection, user: User, secret: str) -> None:
    change(
        tx, user, sealed_totp=user.key.seal(secret.encode(), "totp"), totp_step=0, revision=user.revision + 1
    )


def after(
    tx: Connection, keyring: Keyring, tenant: str, name: str, limit: int, idle_since: datetime | None = None
) -> list[User]:
    query = select(users).where(users.c.tenant == tenant, users.c.name > name)
    if idle_since:
        query = query.where(users.c.active_at < idle_since)
    return [opened(keyring, row) for row in tx.execute(query.order_by(users.c.name).limit(limit)).all()]


def idle_names(tx: Connection, tenant: str, since: datetime, limit: int) -> Sequence[str]:
    """They stay locked, so none can log in between being found idle and being erased."""
    idle = select(users.c.name).where(users.c.tenant == tenant, users.c.active_at < since)
    return tx.scalars(idle.limit(limit).with_for_update(skip_locked=True)).all()


def erase(tx: Connection, tenant: str, name: str) -> None:
    """The user's key goes with the row, and every row that they own follows."""
    tx.execute(delete(users).where(users.c.id == row_id(tenant, name)))
    tx.execute(delete(requests).where(requests.c.tenant == tenant, requests.c.user_name == name))


def opened(keyring: Keyring, row: AnyRow) -> User:
    key = keyring.key_of(users, row)
    questions = json.loads(key.open(row.sealed_questions, "questions")) if row.sealed_questions else []
    return User(
        id=row.id,
        tenant=row.tenant,
        name=row.name,
        key=key,
        revision=row.revision,
        language=row.language,
        consented_at=row.consented_at,
        consent_reference=row.consent_reference,
        enrolled_at=row.enrolled_at,
        active_at=row.active_at,
        speech_seconds=row.speech_seconds,
        questions=tuple(Question(text, tuple(answers)) for text, answers in questions),
        next_question=row.next_question,
        totp_secret=key.open(row.sealed_totp, "totp").decode() if row.sealed_totp else None,
        totp_step=row.totp_step,
    )
