"""The bookkeeping of one attempt: reserved before it is scored, and settled before it is answered."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from time import monotonic

from sqlalchemy import Connection

from voxgate.gateway import tokens, totp
from voxgate.gateway.decision import Findings, decide
from voxgate.gateway.gateway import Caller, Gateway
from voxgate.gateway.levels import Factors, name_of
from voxgate.gateway.store import attempts, audit, challenges, signing_keys, users
from voxgate.gateway.store.attempts import Attempt, Verdict
from voxgate.gateway.store.challenges import Challenge
from voxgate.gateway.store.schema import now
from voxgate.gateway.store.users import User
from voxgate.runtime import metrics
from voxgate.runtime.errors import DeadlineExceeded, InvalidArgument, Unavailable
from voxgate.v1.authentication_pb2 import OUTCOME_ACCEPT, Outcome

# gRPC may end a call this many seconds before the deadline that it was given.
_CLOCK_SLACK = 0.05


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    token: str = ""
    rounds: Sequence[Findings] = ()
    totp_passed: bool = False
    model_version: str = ""


@dataclass
class Ledger:
    gateway: Gateway
    caller: Caller
    user: User
    attempt: Attempt
    challenge: Challenge | None = None
    totp_code: str = field(default="", repr=False)
    _reservation: asyncio.Task[None] | None = None

    @property
    def reserved(self) -> bool:
        return self._reservation is not None

    async def reserve(self, lease_seconds: float) -> None:
        """Uses up the challenge and one of the user's tries, the first time that it is called."""
        if self._reservation is None:
            lease = timedelta(seconds=lease_seconds)
            self._reservation = asyncio.create_task(self.gateway.database.write(self._reserve, lease))
        # A transaction runs on after a cancellation, and `release` must learn how it ended.
        await asyncio.shield(self._reservation)

    async def release(self, cause: BaseException) -> None:
        """Gives back a try that was not judged. If the database is down, the lease runs out instead."""
        callers_fault = (
            isinstance(cause, InvalidArgument | DeadlineExceeded)
            or monotonic() > self.caller.deadline - _CLOCK_SLACK
        )
        if self._reservation:
            await asyncio.wait([self._reservation])
            if not self._reservation.exception():
                with suppress(Unavailable):
                    await self.gateway.database.write(self._release, callers_fault)

    async def settle(self, rounds: Sequence[Findings], model_version: str) -> Result:
        result = await self.gateway.database.write(self._settle, rounds, model_version)
        outcome = Outcome.Name(result.verdict.outcome).removeprefix("OUTCOME_")
        metrics.DECISIONS.labels(name_of(self.attempt.level), outcome).inc()
        return result

    def _reserve(self, tx: Connection, lease: timedelta) -> None:
        user = self._lock_user(tx)
        if self.challenge:
            self.challenge.require_valid(user)
            challenges.use(tx, self.challenge)
        attempts.standing_of(tx, self.gateway.settings, user, self.attempt.is_login).require_a_try()
        attempts.reserve(tx, self.attempt, user, lease)

    def _release(self, tx: Connection, callers_fault: bool) -> None:
        attempts.release(tx, self.attempt)
        if self.challenge and not callers_fault:
            challenges.excuse(tx, self.challenge)

    def _settle(self, tx: Connection, rounds: Sequence[Findings], model_version: str) -> Result:
        user, attempt, time = self._lock_user(tx), self.attempt, now()
        step = totp.matching_step(user, self.totp_code, time) if Factors.TOTP in attempt.factors else None
        outcome = decide(attempt.factors, rounds, totp_passed=step is not None)
        problem = next((found.quality.problem for found in rounds if found.quality.problem), 0)
        verdict = Verdict(attempt, user.name, outcome, int(problem), time)
        attempts.settle(tx, verdict, user)
        audit.record(
            tx,
            self.caller,
            "login.decided" if attempt.is_login else "verification.decided",
            user.name,
            decision=attempt.id,
            outcome=Outcome.Name(outcome).removeprefix("OUTCOME_"),
            level=name_of(attempt.level),
            transaction=attempt.transaction_id,
            model=model_version,
        )
        if outcome == OUTCOME_ACCEPT:
            asked = attempt.factors.rounds if Factors.ANSWER in attempt.factors else 0
            next_question = (user.next_question + asked) % max(len(user.questions), 1)
            users.change(
                tx, user, active_at=time, next_question=next_question, totp_step=step or user.totp_step
            )
        return Result(verdict, token_for(tx, self.gateway, verdict), rounds, step is not None, model_version)

    def _lock_user(self, tx: Connection) -> User:
        user = users.get_enrolled(tx, self.gateway.keyring, self.user.tenant, self.user.name, lock=True)
        if (user.revision, user.key) != (self.user.revision, self.user.key):
            raise Unavailable(
                "UNAVAILABLE", "The user's credentials changed during the attempt. Start again."
            )
        return user


def token_for(tx: Connection, gateway: Gateway, verdict: Verdict) -> str:
    if verdict.outcome != OUTCOME_ACCEPT or not verdict.attempt.is_login:
        return ""
    key = signing_keys.current(tx, gateway.keyring, verdict.attempt.tenant)
    return tokens.sign(verdict, key, gateway.settings.token_seconds)
