"""Challenges: stored flows that work once and expire."""

import secrets
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, insert, select, update

from voxgate.gateway.levels import Factors, factors_of
from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import users
from voxgate.gateway.store.schema import challenges, now
from voxgate.gateway.store.schema import users as users_table
from voxgate.gateway.store.sealing import Keyring
from voxgate.gateway.store.users import Question, User
from voxgate.runtime.errors import FailedPrecondition, NotFound, ResourceExhausted
from voxgate.v1.authentication_pb2 import Level

CODE_LENGTH = 6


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
_UNUSED = select(func.count()).where(
    challenges.c.owner == bindparam("owner"), ~challenges.c.used, challenges.c.expires_at > bindparam("since")
)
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
    unused = tx.execute(_UNUSED, {"owner": user.id, "since": expires_at - timedelta(hours=1)}).scalar_one()
    if unused >= rules.unused_challenges:
        raise ResourceExhausted(
            "RATE_LIMITED", f"The user has left {unused} challenges unanswered in an hour."
        )
    length = CODE_LENGTH * factors.rounds
    challenge = Challenge(
        id=secrets.token_hex(16),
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


def forget_unused(tx: Connection, user: User) -> None:
    tx.execute(challenges.delete().where(challenges.c.owner == user.id, ~challenges.c.used))


def _already_used() -> FailedPrecondition:
    return FailedPrecondition("CHALLENGE_USED", "The challenge has been answered before. Ask for a new one.")
