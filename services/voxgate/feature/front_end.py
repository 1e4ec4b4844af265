"""Cuts samples into frames and computes the features that the models in use need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgate.feature import spectra
from voxgate.models.engines import Models
from voxgate.runtime.speech import CEPSTRA_RATE, FRAME_RATE, SAMPLE_RATE, Floats, Speech

HOP = SAMPLE_RATE // FRAME_RATE
# The shortest run that holds whole frames at both frame rates.
BLOCK = 640
FRAMES_PER_BLOCK = BLOCK // HOP
# Samples on each side that the outermost frames and their differences reach.
CONTEXT = 800


@dataclass(frozen=True)
class FrontEnd:
    """Which of the optional features to compute."""

    mel: bool = True
    cepstra: bool = False

    @classmethod
    def needed_by(cls, models: Models) -> Self:
        return cls(mel="whisper" in models.engines, cepstra=models.bundle.document("manifest")["cepstra"])

    def describe(self, samples: Floats, voiced: NDArray[np.bool_], recording: int) -> Speech:
        """`samples` is whole blocks with CONTEXT on each side, and `voiced` has one value a frame."""
        frames = _frames(samples, 400, HOP)
        power = 10 * np.log10(np.einsum("ij,ij->i", frames, frames) / 400 + np.float32(1e-14))
        reach = spectra.DIFFERENCE_CONTEXT
        mel, cepstra = np.empty((0, 80), np.float32), np.empty((0, 60), np.float32)
        if self.mel:
            mel = spectra.whisper_mel(frames)
        if self.cepstra:
            cepstra = spectra.mfcc(_frames(samples, 512, SAMPLE_RATE // CEPSTRA_RATE, reach), 20, 40)
        return Speech(
            voiced=voiced,
            recording=np.full(len(voiced), recording, np.uint8),
            power=power,
            fbank=spectra.kaldi_fbank(frames),
            mfcc=spectra.mfcc(_frames(samples, 256, HOP, reach), 15, 26),
            mel=mel,
            cepstra=cepstra,
        )

    def nothing(self) -> Speech:
        return self.describe(np.zeros(2 * CONTEXT, np.float32), np.zeros(0, np.bool_), 0)


def _frames(samples: Floats, size: int, hop: int, extra: int = 0) -> Floats:
    """Frames centred on each hop between the contexts, and `extra` more on each side."""
    first = CONTEXT - size // 2 - extra * hop
    count = (len(samples) - 2 * CONTEXT) // hop + 2 * extra
    return sliding_window_view(samples, size)[first::hop][:count]
