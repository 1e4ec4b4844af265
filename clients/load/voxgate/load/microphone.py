"""Plays a clip into a stream, as a caller's microphone would."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from voxgate.load.voices import Clip


@dataclass
class Microphone:
    clip: Clip
    chunk_seconds: float
    speed: float
    """1 is speaking pace, and infinity is as fast as the stream takes it."""
    silence_seconds: float = 0
    """How long the line stays open after the speech."""
    speech_end: float = 0
    """When the latest chunk of speech was due, on the monotonic clock. A stalled stream does not move it."""

    async def chunks(self) -> AsyncIterator[bytes]:
        data, size = self.clip.data, self.clip.size_of(self.chunk_seconds)
        due = time.monotonic()
        for start in range(0, len(data) + self.clip.size_of(self.silence_seconds), size):
            due += self.chunk_seconds / self.speed
            await asyncio.sleep(due - time.monotonic())
            if start < len(data):
                self.speech_end = due
            yield data[start : start + size] or bytes(size)
