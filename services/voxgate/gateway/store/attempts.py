"""Attempts. One row is first a lease, then a decision, and for a while a mark against its user."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, delete, select, update

from voxgate.gateway.levels import Factors
from voxgate.gateway.lockout import COUNTS_FOR, Mark, Standing, standing
from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store.database import insert_new
from voxgate.gateway.store.schema import attempts, now, users
from voxgate.gateway.store.users import User
from voxgate.runtime.errors import AlreadyExists, NotFound, Unavailable
from voxgate.v1.authentication_pb2 import OUTCOME_ACCEPT, Level, Outcome


@dataclass(frozen=True)
class Attempt:
    tenant: str
    id: str
    level: Level.ValueType
    factors: Factors
    audience: str = ""
    transaction_id: str = ""

    @property
    def is_login(self) -> bool:
        """Logins and voice-only verification are counted apart."""
        return self.factors != Factors.NONE


@dataclass(frozen=True)
class Verdict:
    attempt: Attempt
    user_name: str
    outcome: Outcome.ValueType
    problem: int
    time: datetime


_COUNTING = attempts.c.counts_until > bindparam("now")
_MARKS = select(*attempts.c["owner", "factors", "outcome", "time"]).where(
    attempts.c.owner.in_(bindparam("owners", expanding=True)), _COUNTING
)
_THIS = (attempts.c.tenant == bindparam("of_tenant")) & (attempts.c.id == bindparam("attempt"))
_UNSETTLED = _THIS & attempts.c.outcome.is_(None)
_SETTLE = update(attempts).where(_UNSETTLED, _COUNTING)
_CLEAR = (
    update(attempts)
    .where(attempts.c.owner == bindparam("user"), attempts.c.outcome.is_not(None), _COUNTING)
    .where(attempts.c.factors.in_(bindparam("covered", expanding=True)))
    .values(counts_until=bindparam("now"))
)


def standings(
    tx: Connection, rules: GatewaySettings, owners: Sequence[User]
) -> dict[tuple[str, bool], Standing]:
    """Keyed by the user's row id, and by whether it is for logins."""
    time = now()
    marks = defaultdict(list)
    for row in tx.execute(_MARKS, {"owners": [user.id for user in owners], "now": time}):
        marks[row.owner, bool(row.factors)].append(Mark(row.outcome, row.time))
    keys = [(user.id, login) for user in owners for login in (True, False)]
    return {key: standing(marks[key], rules, time) for key in keys}


def standing_of(tx: Connection, rules: GatewaySettings, user: User, login: bool) -> Standing:
    return standings(tx, rules, [user])[user.id, login]


def reserve(tx: Connection, attempt: Attempt, user: User, lease: timedelta) -> None:
    """A lease that runs out counts for nothing: only a gateway that died leaves one, and it told nobody."""
    time = now()
    columns = vars(attempt) | {"factors": int(attempt.factors), "time": time, "counts_until": time + lease}
    if not insert_new(tx, attempts, owner=user.id, **columns):
        raise AlreadyExists("REQUEST_ID_REUSED", "A verification has been made under this request id.")


def release(tx: Connection, attempt: Attempt) -> None:
    tx.execute(delete(attempts).where(_UNSETTLED), _identity(attempt))


def settle(tx: Connection, verdict: Verdict, user: User) -> None:
    attempt, time = verdict.attempt, verdict.time
    result = {"outcome": verdict.outcome, "problem": verdict.problem, "time": time, "now": time}
    result["counts_until"] = time + COUNTS_FOR[verdict.outcome]
    if not tx.execute(_SETTLE, _identity(attempt) | result).rowcount:
        raise Unavailable("UNAVAILABLE", "The attempt outlasted its lease.")
    if verdict.outcome == OUTCOME_ACCEPT:
        # Passing an easy level must not wipe out guesses at a harder one.
        asked = int(attempt.factors)
        covered = [some for some in range(attempt.is_login, asked + 1) if some & asked == some]
        tx.execute(_CLEAR, {"user": user.id, "covered": covered, "now": time})


def clear(tx: Connection, user: User) -> None:
    tx.execute(_CLEAR, {"user": user.id, "covered": list(range(int(~Factors.NONE) + 1)), "now": now()})


def verdict_of(tx: Connection, tenant: str, attempt_id: str) -> Verdict:
    query = select(attempts, users.c.name).select_from(attempts.join(users)).where(_THIS)
    row = tx.execute(query, {"of_tenant": tenant, "attempt": attempt_id}).first()
    if row is None or row.outcome is None:
        raise NotFound("NOT_FOUND", "No decision has been made under this id.")
    attempt = Attempt(row.tenant, row.id, row.level, Factors(row.factors), row.audience, row.transaction_id)
    return Verdict(attempt, row.name, row.outcome, row.problem, row.time)


def _identity(attempt: Attempt) -> dict[str, object]:
    return {"of_tenant": attempt.tenant, "attempt": attempt.id}
