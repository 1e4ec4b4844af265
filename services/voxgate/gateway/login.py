"""A login or a verification, from its first check to its settled result."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from voxgate.gateway.checks import invalid
from voxgate.gateway.gateway import Caller, Gateway
from voxgate.gateway.intake import Intake, Piece
from voxgate.gateway.ledger import Ledger, Result
from voxgate.gateway.levels import Factors
from voxgate.gateway.scoring import score_round
from voxgate.gateway.store import attempts, challenges, users, voices
from voxgate.gateway.store.attempts import Attempt
from voxgate.gateway.voiceprints import claim_of
from voxgate.gateway.workers.fleet import Workers
from voxgate.internal.v1.feature_pb2 import BOUNDARY_END
from voxgate.internal.v1.keyword_pb2 import Expected
from voxgate.internal.v1.speech_pb2 import Voiceprint
from voxgate.runtime.speech import Seconds
from voxgate.v1.authentication_pb2 import LEVEL_VOICE_ONLY

_SCORING_SECONDS = 15


@dataclass(frozen=True)
class Observer:
    """Hears how listening goes, and nothing of how scoring does."""

    on_turn: Callable[[int], object] = int
    on_speech: Callable[[Seconds], object] = float


@dataclass(frozen=True)
class Login:
    ledger: Ledger
    voiceprints: Sequence[Voiceprint]
    expected: Sequence[Expected | None]
    """For each round. None checks the voice alone."""

    @classmethod
    def answering(
        cls, tx: Connection, gateway: Gateway, caller: Caller, challenge_id: str, totp_code: str
    ) -> Self:
        challenge, user = challenges.get(tx, gateway.keyring, caller.tenant, challenge_id)
        challenge.require_valid(user)
        if challenge.requires_totp and not totp_code:
            raise invalid("This challenge requires totp_code.")
        attempt = Attempt(
            caller.tenant,
            challenge.id,
            challenge.level,
            challenge.factors,
            challenge.audience,
            challenge.transaction_id,
        )
        expected = [
            Expected(
                language=user.language,
                answers=asked.question.answers if asked.question else (),
                code=asked.digits,
            )
            for asked in challenge.rounds(user)
        ]
        return cls._of(tx, Ledger(gateway, caller, user, attempt, challenge, totp_code), expected)

    @classmethod
    def verifying(
        cls, tx: Connection, gateway: Gateway, caller: Caller, user_name: str, request_id: str
    ) -> Self:
        user = users.get_enrolled(tx, gateway.keyring, caller.tenant, user_name)
        attempt = Attempt(caller.tenant, request_id or secrets.token_hex(16), LEVEL_VOICE_ONLY, Factors.NONE)
        return cls._of(tx, Ledger(gateway, caller, user, attempt), [None])

    @classmethod
    def _of(cls, tx: Connection, ledger: Ledger, expected: Sequence[Expected | None]) -> Self:
        # Only to refuse before the person speaks. The reservation makes the check that counts.
        attempts.standing_of(
            tx, ledger.gateway.settings, ledger.user, ledger.attempt.is_login
        ).require_unlocked()
        return cls(ledger, voices.voiceprints_of(tx, ledger.user), expected)

    async def decide(self, intake: Intake, observer: Observer = Observer()) -> Result:
        """A caller who hangs up after speaking is judged on what they said. Before that it costs nothing."""
        judging = asyncio.create_task(self._judge(intake, observer))
        try:
            return await asyncio.shield(judging)
        except asyncio.CancelledError:
            if not self.ledger.reserved or self.ledger.gateway.stopping:
                judging.cancel()
            intake.close()
            await asyncio.shield(asyncio.gather(judging, return_exceptions=True))
            raise

    async def _judge(self, intake: Intake, observer: Observer) -> Result:
        ledger = self.ledger
        workers = await ledger.gateway.workers(ledger.caller, intake.plan.wall_seconds + _SCORING_SECONDS)
        claim = await claim_of(ledger.gateway, workers, ledger.user, self.voiceprints)
        rate, rounds = ledger.caller.policy.false_accept_rate, []
        try:
            for index, expected in enumerate(self.expected):
                async with aclosing(self._listen(workers, intake, index, observer)) as pieces:
                    rounds.append(await score_round(workers, pieces, claim, expected, rate))
            return await ledger.settle(rounds, workers.version)
        except BaseException as cause:
            await ledger.release(cause)
            raise

    async def _listen(
        self, workers: Workers, intake: Intake, index: int, observer: Observer
    ) -> AsyncGenerator[Piece]:
        first_turn = index * len(intake.plan.turns)
        observer.on_turn(first_turn)
        async with aclosing(intake.pieces(workers, index)) as pieces:
            async for piece in pieces:
                if piece.has_speech or piece.last:
                    await self.ledger.reserve(intake.plan.wall_seconds + 2 * _SCORING_SECONDS)
                observer.on_speech(piece.heard.quality.speech_seconds)
                if piece.heard.boundary == BOUNDARY_END and not piece.last:
                    observer.on_turn(first_turn + piece.turn + 1)
                yield piece
