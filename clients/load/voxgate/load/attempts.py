"""One enrolment, verification or login, and what came of it."""

import asyncio
import random
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, TypeVar

from voxgate.client import ApiError, AsyncClient, Level, pcm16
from voxgate.load.microphone import Microphone
from voxgate.load.population import ANSWER, Member, Population, enroll
from voxgate.load.voices import Clip, Voice, joined

Result = TypeVar("Result")

ENROLLED = "ENROLLED"

_PAUSE_SECONDS = 0.5
_OPEN_LINE_SECONDS = 4


class Scenario(StrEnum):
    ENROLL = auto()
    VERIFY = auto()
    LOGIN = auto()


@dataclass(frozen=True)
class Workload:
    scenario: Scenario
    rate: float
    """Arrivals a second."""
    seconds: float
    stream: bool = False
    impostors: float = 0.1
    """The share of attempts that are made in another speaker's voice."""
    think_seconds: float = 0
    """Between a challenge and its reply."""
    speed: float = 1
    chunk_seconds: float = 0.02
    seed: int = 0


@dataclass(frozen=True)
class Sample:
    user_id: str
    arrived: float
    ended: float
    """Both in seconds since the run began."""
    latency: float
    """Seconds from the end of speech."""
    genuine: bool
    outcome: str | None
    error: str | None

    @property
    def right(self) -> bool:
        return self.outcome in (("ACCEPT", ENROLLED) if self.genuine else ("REJECT",))


class Attempt:
    def __init__(self, client: AsyncClient, population: Population, workload: Workload, number: int) -> None:
        """Users take turns, so that none has many attempts under way."""
        self._client, self._workload = client, workload
        self._rng = random.Random(f"{workload.seed} {number}")
        if workload.scenario is Scenario.ENROLL:
            self._member, others = population.newcomer(), list[Voice]()
        else:
            self._member = population.members[number % len(population.members)]
            others = [voice for voice in population.voices if voice is not self._member.voice]
        impostor = others and self._rng.random() < workload.impostors
        self._voice = self._rng.choice(others) if impostor else self._member.voice
        self._speech_end = 0.0

    async def make(self, start: float, due: float) -> Sample:
        """Time runs from when the attempt was `due`, so a client that falls behind hides no delay."""
        self._speech_end, outcome, error = due, None, None
        acts = {Scenario.ENROLL: self._enroll, Scenario.VERIFY: self._verify, Scenario.LOGIN: self._log_in}
        try:
            outcome = await acts[self._workload.scenario](self._member)
        except ApiError as failure:
            error = failure.reason
        except TimeoutError:
            error = "DEADLINE_EXCEEDED"
        now, genuine = time.monotonic(), self._voice is self._member.voice
        latency = now - self._speech_end
        return Sample(self._member.user_id, due - start, now - start, latency, genuine, outcome, error)

    async def _enroll(self, member: Member) -> str:
        if self._workload.stream:
            await self._streamed(
                self._client.enroll_stream,
                member.user_id,
                joined(member.voice.enrollment, _PAUSE_SECONDS),
                consent=True,
                questions=member.questions,
                language=member.voice.language,
            )
        else:
            await enroll(self._client, member)
        return ENROLLED

    async def _verify(self, member: Member) -> str:
        probe = self._rng.choice(self._voice.probes)
        if self._workload.stream:
            return (await self._streamed(self._client.verify_stream, member.user_id, probe)).outcome
        return (await self._client.verify(member.user_id, probe.audio())).outcome

    async def _log_in(self, member: Member) -> str:
        late = time.monotonic() - self._speech_end
        challenge = await self._client.challenge(member.user_id, level=Level.STANDARD)
        if think := self._workload.think_seconds:
            await asyncio.sleep(think)
        parts = [self._voice.say(digits, self._rng) for digits in (ANSWER, challenge.rounds[0].digits)]
        reply = joined(parts, _PAUSE_SECONDS)
        if self._workload.stream:
            # The line stays open, so the wait includes noticing that the person has finished.
            call = self._client.authenticate_stream
            return (await self._streamed(call, challenge.id, reply, _OPEN_LINE_SECONDS)).outcome
        self._speech_end = time.monotonic() - late
        return (await self._client.authenticate(challenge.id, reply.audio())).outcome

    async def _streamed(
        self,
        call: Callable[..., Coroutine[Any, Any, Result]],
        subject: str,
        clip: Clip,
        silence_seconds: float = 0,
        **options: object,
    ) -> Result:
        speed, patience = self._workload.speed, self._client.timeout
        microphone = Microphone(clip, self._workload.chunk_seconds, speed, silence_seconds)
        async with asyncio.timeout(patience and patience + clip.seconds / speed):
            result = await call(subject, microphone.chunks(), format=pcm16(clip.rate), **options)
        self._speech_end = microphone.speech_end
        return result
