"""The records that the feature service hands to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Seconds = float

SAMPLE_RATE = 16_000
FRAME_RATE = 100
CEPSTRA_RATE = 125


class Span(NamedTuple):
    """Frames `start` to `end`, the latter not included."""

    start: int
    end: int


@dataclass(frozen=True)
class Speech:
    """Features at 100 frames a second, with silence dropped but for 0.2 s around each stretch of speech.

    Nothing is normalised, so a frame's values do not depend on the frames before it.
    """

    voiced: NDArray[np.bool_]
    """(time,): false in the margins."""
    recording: NDArray[np.uint8]
    """(time,): which recording of a stream the frame came from."""
    power: Floats
    """(time,): dB below full scale."""
    fbank: Floats
    """(time, 80): Kaldi's natural-log filter banks of 16-bit-scaled samples, 20 Hz to 8 kHz."""
    mfcc: Floats
    """(time, 45): c0 to c14 with first and second differences (Chiu et al.). Gain moves c0 alone."""
    mel: Floats
    """(time, 80): Whisper's log10 mel power, before its clamp and scaling. No rows unless asked for."""
    cepstra: Floats
    """(1.25 * time, 60): c0 to c19 with differences, framed as Su et al. do. No rows unless asked for."""

    def __len__(self) -> int:
        return len(self.voiced)

    @property
    def speech_seconds(self) -> Seconds:
        return int(self.voiced.sum()) / FRAME_RATE

    def within(self, span: Span) -> "Speech":
        frames = slice(*span)
        rows = slice(*(frame * CEPSTRA_RATE // FRAME_RATE for frame in span))
        return Speech(
            self.voiced[frames],
            self.recording[frames],
            self.power[frames],
            self.fbank[frames],
            self.mfcc[frames],
            self.mel[frames],
            self.cepstra[rows],
        )

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        """One or more pieces, end to end."""
        if len(pieces) == 1:
            return pieces[0]
        return cls(*(np.concatenate([getattr(piece, f.name) for piece in pieces]) for f in fields(cls)))


def level_db(power: Floats) -> float:
    """The mean of powers that are in dB."""
    return float(10 * np.log10(np.mean(10 ** (power / 10))))


class Problem(IntEnum):
    """Why audio cannot be judged. The numbers are those of AudioProblem in the API."""

    NO_SPEECH = 1
    TOO_SHORT = 2
    TOO_NOISY = 3
    CLIPPED = 4


@dataclass(frozen=True)
class Quality:
    """How good the audio is, whoever spoke and whatever they said."""

    speech_seconds: Seconds
    snr_db: float
    clipped_share: float
    narrowband: bool
    problem: Problem | None
