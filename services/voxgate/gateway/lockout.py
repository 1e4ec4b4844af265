"""How many tries a user has left, worked out from the attempts that still count against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from voxgate.gateway.settings import GatewaySettings
from voxgate.runtime.errors import FailedPrecondition, ResourceExhausted
from voxgate.v1.authentication_pb2 import OUTCOME_ACCEPT, OUTCOME_INCONCLUSIVE, OUTCOME_REJECT, Outcome

COUNTS_FOR = {
    OUTCOME_ACCEPT: timedelta(0),
    OUTCOME_INCONCLUSIVE: timedelta(hours=1),
    OUTCOME_REJECT: timedelta(days=30),
}


@dataclass(frozen=True)
class Mark:
    """An attempt that counts. It has no outcome while it is under way."""

    outcome: Outcome.ValueType | None
    time: datetime


@dataclass(frozen=True)
class Standing:
    locked_until: datetime | None
    tries_left: int

    def require_unlocked(self) -> None:
        if self.locked_until:
            until = self.locked_until.isoformat(timespec="seconds")
            message = f"Too many failed or unusable attempts. The user is locked until {until}."
            raise FailedPrecondition("USER_LOCKED", message, locked_until=until)

    def require_a_try(self) -> None:
        self.require_unlocked()
        if self.tries_left < 1:
            raise ResourceExhausted(
                "ATTEMPT_IN_PROGRESS", "Every attempt that the user has left is under way."
            )


def standing(marks: Sequence[Mark], rules: GatewaySettings, now: datetime) -> Standing:
    """Attempts under way are taken as failures to come, so that parallel guesses gain nothing."""
    failures = sorted(mark.time for mark in marks if mark.outcome == OUTCOME_REJECT)
    unusable = sorted(mark.time for mark in marks if mark.outcome == OUTCOME_INCONCLUSIVE)
    under_way = sum(mark.outcome is None for mark in marks)
    locks = []
    if (beyond := len(failures) - rules.max_failures) >= 0:
        seconds = min(rules.first_lock_seconds * 2 ** min(beyond, 64), rules.longest_lock_seconds)
        locks.append(failures[-1] + timedelta(seconds=seconds))
    if len(unusable) >= rules.max_inconclusive:
        locks.append(unusable[-rules.max_inconclusive] + COUNTS_FOR[OUTCOME_INCONCLUSIVE])
    # Once a lock has run out there is one try before the next.
    allowed = min(max(rules.max_failures - len(failures), 1), rules.max_inconclusive - len(unusable))
    return Standing(max((until for until in locks if until > now), default=None), allowed - under_way)
