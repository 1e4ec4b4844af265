"""Challenges: stored flows that work once and expire."""

import secrets
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, exists, func, insert, select, update

from voxgate.gateway.levels import Factors, factors_of
from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import users
from voxgate.gateway.store.schema import attempts, challenges, now
from voxgate.gateway.store.schema import users as users_table
from voxgate.gateway.store.sealing import Keyring
from voxgate.gateway.store.users import Question, User
from voxgate.runtime.errors import FailedPrecondition, NotFound, ResourceExhausted
from voxgate.v1.authentication_pb2 import Level

CODE_LENGTH = 6
ID_PREFIX = "challenge-"
"""No verification may take such an id, so none can stand in for a login's decision."""

_WINDOW = timedelta(hours=1)


@dataclass(frozen=True)
class Round:
    question: Question | None
    digits: str


@dataclass(frozen=True)
class Challenge:
    id: str
    owner: str
    revision: int
    level: Level.ValueType
    first_question: int
    digits: str
    """Every round's code, end to end."""
    requires_totp: bool
    audience: str
    transaction_id: str
    expires_at: datetime
    used: bool

    @property
    def factors(self) -> Factors:
        return factors_of(self.level, self.requires_totp)

    def rounds(self, user: User) -> list[Round]:
        asks, questions = Factors.ANSWER in self.factors, user.questions
        return [
            Round(
                questions[(self.first_question + index) % len(questions)] if asks else None,
                self.digits[index * CODE_LENGTH : (index + 1) * CODE_LENGTH],
            )
            for index in range(self.factors.rounds)
        ]

    def require_valid(self, user: User) -> None:
        if self.revision != user.revision:
            raise NotFound("CHALLENGE_NOT_FOUND", "The user's credentials have changed since this challenge.")
        if self.used:
            raise _already_used()
        if self.expires_at <= now():
            raise FailedPrecondition("CHALLENGE_EXPIRED", "The challenge has expired. Ask for a new one.")


_FIELDS = [field.name for field in fields(Challenge)]
_WITH_USER = (
    select(users_table, *(challenges.c[name].label(f"challenge_{name}") for name in _FIELDS))
    .select_from(challenges.join(users_table))
    .where(challenges.c.id == bindparam("id"), users_table.c.tenant == bindparam("tenant"))
)
# A challenge that was used but never judged, as when its audio proved unreadable, is unanswered too.
_UNANSWERED = (challenges.c.owner == bindparam("user")) & ~exists().where(
    attempts.c.tenant == bindparam("of_tenant"), attempts.c.id == challenges.c.id
)
_COUNT_UNANSWERED = select(func.count()).where(_UNANSWERED, challenges.c.expires_at > bindparam("since"))
_USE = (
    update(challenges).where(challenges.c.id == bindparam("challenge"), ~challenges.c.used).values(used=True)
)
_INSERT = insert(challenges)


def create(
    tx: Connection,
    user: User,
    rules: GatewaySettings,
    level: Level.ValueType,
    requires_totp: bool,
    audience: str,
    transaction_id: str,
) -> Challenge:
    """The question changes only after an ACCEPT, so asking again never finds an easier one."""
    factors = factors_of(level)
    if Factors.ANSWER in factors and len(user.questions) < factors.rounds:
        message = (
            f"This level asks {factors.rounds} of the user's questions, and they have {len(user.questions)}."
        )
        raise FailedPrecondition("QUESTIONS_REQUIRED", message)
    if requires_totp and not user.totp_secret:
        raise FailedPrecondition(
            "TOTP_NOT_PROVISIONED", "A TOTP code is demanded, and the user has no secret."
        )
    expires_at = now() + timedelta(seconds=rules.challenge_seconds)
    recent = {"user": user.id, "of_tenant": user.tenant, "since": expires_at - _WINDOW}
    unused = tx.execute(_COUNT_UNANSWERED, recent).scalar_one()
    if unused >= rules.unused_challenges:
        raise ResourceExhausted(
            "RATE_LIMITED", f"The user has left {unused} challenges unanswered in an hour."
        )
    length = CODE_LENGTH * factors.rounds
    challenge = Challenge(
        id=ID_PREFIX + secrets.token_hex(16),
        owner=user.id,
        revision=user.revision,
        level=level,
        first_question=user.next_question,
        digits=f"{secrets.randbelow(10**length):0{length}}" if Factors.CODE in factors else "",
        requires_totp=requires_totp,
        audience=audience,
        transaction_id=transaction_id,
        expires_at=expires_at,
        used=False,
    )
    tx.execute(_INSERT, vars(challenge))
    return challenge


def get(tx: Connection, keyring: Keyring, tenant: str, challenge_id: str) -> tuple[Challenge, User]:
    row = tx.execute(_WITH_USER, {"id": challenge_id, "tenant": tenant}).first()
    if row is None:
        raise NotFound("CHALLENGE_NOT_FOUND", "There is no such challenge.")
    return Challenge(*row[-len(_FIELDS) :]), users.opened(keyring, row)


def use(tx: Connection, challenge: Challenge) -> None:
    """Of any number of calls at once, on any gateways, one gets past this."""
    if not tx.execute(_USE, {"challenge": challenge.id}).rowcount:
        raise _already_used()


def excuse(tx: Connection, challenge: Challenge) -> None:
    """Keeps a challenge that was lost to a fault of ours from counting as unanswered."""
    long_ago = challenge.expires_at - _WINDOW
    tx.execute(update(challenges).where(challenges.c.id == challenge.id).values(expires_at=long_ago))


def forget_unanswered(tx: Connection, user: User) -> None:
    tx.execute(challenges.delete().where(_UNANSWERED), {"user": user.id, "of_tenant": user.tenant})


def _already_used() -> FailedPrecondition:
    return FailedPrecondition("CHALLENGE_USED", "The challenge has been answered before. Ask for a new one.")
