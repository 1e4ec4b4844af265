"""What the acoustic network hears: mean-subtracted filter banks, three frames to a step."""

import numpy as np
from numpy.typing import NDArray

from voxgate.runtime.speech import FRAME_RATE, Floats

BANDS = 40
FRAMES_PER_STEP = 3
STEP_SECONDS = FRAMES_PER_STEP / FRAME_RATE
INPUTS = (FRAMES_PER_STEP + 1) * BANDS

# In nats. What lies 55 dB under the speech is the line's or the codec's doing, not the speaker's.
_RANGE = np.float32(12.5)
_SCALE = np.float32(0.4)


def bands_of(fbank: Floats) -> Floats:
    """(time, 80) -> (time, 40)"""
    return (fbank[:, 0::2] + fbank[:, 1::2]) * np.float32(0.5)


def steps_of(bands: Floats, voiced: NDArray[np.bool_]) -> Floats:
    """(time, 40) -> (time // 3, 160), whatever the gain.

    The mean that was taken away comes along: over a single word it is the vowel as much as the channel.
    """
    rows = voiced if voiced.any() else ~voiced
    level = np.log(np.exp(bands[rows].max(axis=1) / 2).mean()) * 2
    floored = np.maximum(bands - level, -_RANGE) * _SCALE
    mean = floored[rows].mean(axis=0)
    count = len(bands) // FRAMES_PER_STEP
    steps = np.empty((count, INPUTS), np.float32)
    steps[:, :-BANDS] = (floored[: count * FRAMES_PER_STEP] - mean).reshape(count, INPUTS - BANDS)
    steps[:, -BANDS:] = (mean + _RANGE * _SCALE / 2) / 2
    return steps
