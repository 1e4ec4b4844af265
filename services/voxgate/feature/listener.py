"""Follows one recording as it arrives: keeps the speech, drops the silence, and notices pauses."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from voxgate.feature.activity import Label, VoiceActivity
from voxgate.feature.conditioning import Conditioner
from voxgate.feature.front_end import BLOCK, CONTEXT, FRAMES_PER_BLOCK, FrontEnd
from voxgate.feature.quality import QualityMeter
from voxgate.feature.silero import WINDOW
from voxgate.feature.telephone import through_telephone
from voxgate.runtime.speech import SAMPLE_RATE, Floats, Quality, Seconds, Speech

# All in blocks of 40 ms.
_MARGIN = 5
_PIECE = 50
_FULL_SCALE = 0.97


class Boundary(IntEnum):
    """What follows a piece of speech. The numbers are those of feature.proto."""

    NONE = 0
    PAUSE = 1
    END = 2


@dataclass(frozen=True)
class Listening:
    """How to listen. The default takes in a whole recording and reports once."""

    front_end: FrontEnd
    telephone_copy: bool = False
    live: bool = False
    end_silence: Seconds = 0
    end_after: Seconds = 0


@dataclass(frozen=True)
class Heard:
    """A piece of speech, with the quality of everything up to its end."""

    speech: Speech
    telephone: Speech | None
    quality: Quality
    boundary: Boundary


class Listener:
    """Every choice is made block by block, so chunking changes neither the pieces nor their features."""

    def __init__(self, listening: Listening, rate: int, meter: QualityMeter, recording: int = 0) -> None:
        self._listening, self._rate, self._meter, self._recording = listening, rate, meter, recording
        self._conditioner, self._activity = Conditioner(rate), VoiceActivity()
        self._samples, self._clipped = _Tape(np.float32), _Tape(np.bool_)
        self._samples.append(np.zeros(CONTEXT, np.float32))
        self._labels: list[int] = []
        self._last_voiced: int | None = None
        self._kept: list[int] = []
        self._kept_until = 0
        self.ended = False

    def feed(self, samples: Floats, last: bool = False) -> list[Heard]:
        """Takes mono samples at the recording's own rate. After the end it ignores them."""
        if self.ended:
            return []
        self._clipped.append(np.abs(samples) >= _FULL_SCALE)
        conditioned = self._conditioner.feed(samples, last)
        available = len(self._samples) + len(conditioned) - CONTEXT
        if last:
            conditioned = np.pad(conditioned, (0, CONTEXT + BLOCK))
        self._samples.append(conditioned)
        self._activity.feed(conditioned)
        # A block is labelled once its context is here, which is longer than a window.
        blocks = -(-available // BLOCK) if last else (available - CONTEXT) // BLOCK
        heard = [self._report(boundary) for boundary in self._advance(blocks)]
        if last and not self.ended:
            self.ended = True
            heard.append(self._report(Boundary.END))
        return heard

    def _advance(self, blocks: int) -> Iterator[Boundary]:
        listening = self._listening
        for block in range(len(self._labels), blocks):
            self._labels.append(self._activity.labels[(block * BLOCK + BLOCK // 2) // WINDOW])
            if self._labels[-1]:
                self._last_voiced = block
            silence = None if self._last_voiced is None else block - self._last_voiced
            if silence is not None and silence <= _MARGIN:
                self._kept += range(max(self._kept_until, block - _MARGIN), block + 1)
                self._kept_until = block + 1
            if _reached(silence or 0, listening.end_silence) or _reached(block + 1, listening.end_after):
                self.ended = True
                yield Boundary.END
                return
            if listening.live and silence == _MARGIN:
                yield Boundary.PAUSE
            elif listening.live and len(self._kept) >= _PIECE:
                yield Boundary.NONE

    def _report(self, boundary: Boundary) -> Heard:
        front_end = self._listening.front_end
        kept, self._kept = np.array(self._kept, int), []
        pieces, copies = [], []
        for run in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1) if len(kept) else []:
            start, end = int(run[0]), int(run[-1]) + 1
            samples = self._samples.read(start * BLOCK, end * BLOCK + 2 * CONTEXT)
            labels = np.repeat(self._labels[start:end], FRAMES_PER_BLOCK)
            voiced = labels != Label.SILENCE
            pieces.append(front_end.describe(samples, voiced, self._recording))
            if self._listening.telephone_copy:
                copies.append(front_end.describe(through_telephone(samples), voiced, self._recording))
            clipped = self._clipped.read(*(edge * BLOCK * self._rate // SAMPLE_RATE for edge in (start, end)))
            self._meter.add(pieces[-1], labels == Label.CLEAR_SPEECH, clipped)
        speech = Speech.join(pieces or [front_end.nothing()])
        telephone = Speech.join(copies or [speech]) if self._listening.telephone_copy else None
        return Heard(speech, telephone, self._meter.read(), boundary)


def hear(samples: Floats, rate: int, front_end: FrontEnd, telephone_copy: bool = False) -> Heard:
    """One whole recording, exactly as the service hears it."""
    (heard,) = Listener(Listening(front_end, telephone_copy), rate, QualityMeter()).feed(samples, last=True)
    return heard


def _reached(blocks: int, limit: Seconds) -> bool:
    return 0 < limit <= blocks * BLOCK / SAMPLE_RATE


class _Tape:
    """An array that grows at its end in amortised constant time."""

    def __init__(self, dtype: type[np.generic]) -> None:
        self._bytes, self._dtype = bytearray(), np.dtype(dtype)

    def __len__(self) -> int:
        return len(self._bytes) // self._dtype.itemsize

    def append(self, values: NDArray[np.generic]) -> None:
        self._bytes += values.data

    def read(self, start: int, end: int) -> np.ndarray:
        size = self._dtype.itemsize
        return np.frombuffer(self._bytes[start * size : end * size], self._dtype)
