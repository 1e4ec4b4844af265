"""Carries a caller's audio, whole or live, to the feature service, and hands back what was heard."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any, Self

from voxgate.gateway.checks import invalid
from voxgate.gateway.workers.calls import Outbox
from voxgate.gateway.workers.fleet import Workers
from voxgate.internal.v1.feature_pb2 import (
    BOUNDARY_END,
    BOUNDARY_PAUSE,
    ExtractConfig,
    ExtractRequest,
    ExtractResponse,
    Recording,
)
from voxgate.runtime.errors import DeadlineExceeded, InvalidArgument, VoxgateError
from voxgate.runtime.limits import MAX_AUDIO_BYTES
from voxgate.runtime.speech import Seconds
from voxgate.v1.audio_pb2 import AUDIO_PROBLEM_NO_SPEECH, ENCODING_PCM_S16LE, Audio, AudioFormat

_SILENCE = AudioFormat(encoding=ENCODING_PCM_S16LE, sample_rate=16_000)


@dataclass(frozen=True)
class Plan:
    """What audio a call takes."""

    max_seconds: Seconds
    """Of audio, in each round."""
    wall_seconds: Seconds
    turns: Sequence[Seconds] = (0,)
    """For each turn of a round, the silence that ends it, or 0 if only the caller does."""
    rounds: int = 1
    turn_seconds: Seconds = 0
    enough_speech: Seconds = 0
    batch_seconds: Seconds = 0.3
    """Callers send 20 ms at a time, and waking the feature service costs far more than that audio does."""
    enrolling: bool = False
    """The turns are optional, their audio is kept, and their telephone copy is wanted."""


@dataclass(frozen=True)
class Piece:
    heard: ExtractResponse
    turn: int
    last: bool
    may_be_last: bool
    """The person has paused in the round's last turn."""

    @property
    def has_speech(self) -> bool:
        return self.heard.quality.problem != AUDIO_PROBLEM_NO_SPEECH


class Intake:
    def __init__(self, plan: Plan, live: bool = True) -> None:
        self.plan, self._live = plan, live
        self._outboxes = [Outbox[ExtractRequest]() for _ in range(plan.rounds)]
        self._turn, self._size = -1, 0
        self._pending, self._unsent = ExtractRequest(), list[bytes]()
        self._timer: asyncio.TimerHandle | None = None
        self._sent_at = monotonic()
        self._kept: list[tuple[AudioFormat, list[bytes]]] = []
        self._error: VoxgateError | None = None
        self._closed = False

    @classmethod
    def of(cls, plan: Plan, recordings: Sequence[Audio]) -> Self:
        intake = cls(plan, live=False)
        for recording in recordings:
            intake._begin(recording.format)
            intake._add(recording.content)
        intake.close()
        return intake

    @contextmanager
    def fed_by(self, first: Any, rest: AsyncIterator[Any], idle_seconds: Seconds) -> Iterator[None]:
        """Takes audio from a stream's requests, which have `format` and `audio`, while the block runs."""
        self._begin(first.format)
        self._add(first.audio)
        task = asyncio.create_task(self._follow(rest, idle_seconds))
        try:
            yield
        finally:
            task.cancel()
            self.close()

    async def pieces(self, workers: Workers, round_index: int = 0) -> AsyncGenerator[Piece]:
        turns, turn = len(self.plan.turns), 0
        with workers.extract(self._outboxes[round_index]) as stream:
            async for heard in stream:
                final_turn, ended = turn == turns - 1, heard.boundary == BOUNDARY_END
                last = (final_turn and ended) or 0 < self.plan.enough_speech <= heard.quality.speech_seconds
                piece = Piece(heard, turn, last, final_turn and heard.boundary == BOUNDARY_PAUSE)
                # A line that sends nothing while it is silent has still given its reply.
                replied = (
                    isinstance(self._error, DeadlineExceeded) and piece.has_speech and not self.plan.enrolling
                )
                if self._error and not replied:
                    raise self._error
                yield piece
                turn += ended
        if self._error:
            raise self._error

    def recordings(self) -> list[Audio]:
        return [Audio(format=form, content=b"".join(chunks)) for form, chunks in self._kept]

    def close(self) -> None:
        """There is no more audio. A reply's missing turns count as silence."""
        if not self._closed:
            while not self.plan.enrolling and self._turn + 1 < self._planned:
                self._begin(_SILENCE)
            self._end_turn()
            for outbox in self._outboxes:
                outbox.close()
            self._closed = True

    @property
    def _planned(self) -> int:
        return self.plan.rounds * len(self.plan.turns)

    async def _follow(self, requests: AsyncIterator[Any], idle_seconds: Seconds) -> None:
        now = asyncio.get_running_loop().time
        end = now() + self.plan.wall_seconds
        try:
            async with asyncio.timeout(idle_seconds) as patience:
                async for request in requests:
                    if request.HasField("config"):
                        raise invalid("Only a stream's first message has a config.")
                    if self._closed:
                        return
                    if request.HasField("format"):
                        self._begin(request.format)
                    if not self._timer:
                        patience.reschedule(min(now() + self.plan.batch_seconds + idle_seconds, end))
                    self._add(request.audio)
        except TimeoutError:
            limits = f"sent nothing for {idle_seconds:g} s, or stayed open past {self.plan.wall_seconds:g} s"
            self._error = DeadlineExceeded("STREAM_TIMEOUT", f"The stream {limits}.")
        except VoxgateError as error:
            self._error = error
        finally:
            self.close()

    def _begin(self, form: AudioFormat) -> None:
        plan = self.plan
        if self._turn + 1 == self._planned:
            raise invalid(f"This call takes at most {self._planned} recordings.")
        if self._turn >= 0:
            self._end_turn()
        self._turn += 1
        turn = self._turn % len(plan.turns)
        if turn == 0:
            self._pending.config.CopyFrom(
                ExtractConfig(max_seconds=plan.max_seconds, telephone_copy=plan.enrolling)
            )
        self._pending.recording.CopyFrom(
            Recording(format=form, live=self._live, end_silence=plan.turns[turn], end_after=plan.turn_seconds)
        )
        self._kept.append((form, []))

    def _add(self, audio: bytes) -> None:
        self._size += len(audio)
        if self._size > MAX_AUDIO_BYTES:
            raise InvalidArgument(
                "AUDIO_OVER_LIMIT", f"The audio is larger than {MAX_AUDIO_BYTES >> 20} MiB."
            )
        self._unsent.append(audio)
        if self._live and not self._timer:
            # Counted from the last batch, so that a caller who batches too is not made to wait twice.
            wait = self._sent_at + self.plan.batch_seconds - monotonic()
            self._timer = asyncio.get_running_loop().call_later(max(wait, 0), self._send)

    def _end_turn(self) -> None:
        self._pending.end_of_recording = True
        self._send()

    def _send(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._pending.audio = audio = b"".join(self._unsent)
        if self.plan.enrolling:
            self._kept[-1][1].append(audio)
        self._outboxes[self._turn // len(self.plan.turns)].put(self._pending)
        self._pending, self._unsent, self._timer, self._sent_at = ExtractRequest(), [], None, monotonic()
