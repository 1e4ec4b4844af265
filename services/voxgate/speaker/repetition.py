"""Finds audio that is a copy of earlier audio, as opposed to the same words said again.

Two takes of a word share their formants but not their fine detail, which is breath and the exact
path of the pitch. A copy keeps that detail through changes of gain, codec and frame alignment.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from voxgate.runtime.speech import Floats, Speech

# Bands that a telephone carries too.
_BANDS = slice(6, 56)
_WINDOW = 32
# A fixed number of samples keeps the cost linear in the length of the speech.
_SAMPLES = 64
# Separate takes reach about 0.25, and copies 0.6 or more.
_COPY_CORRELATION = 0.34


def repeated_share(speech: Speech) -> float:
    """The share of the speech that was already heard: a half for a clip played twice."""
    return float(np.mean(earlier_matches(speech) >= _COPY_CORRELATION))


def earlier_matches(speech: Speech) -> Floats:
    """For evenly spread windows of speech, the best correlation with any window before each."""
    starts = len(speech) - _WINDOW + 1
    spoken = np.flatnonzero(speech.voiced[_WINDOW // 2 :][: max(starts, 0)])
    if not len(spoken):
        return np.zeros(1, np.float32)
    sampled = spoken[np.linspace(0, len(spoken) - 1, _SAMPLES).astype(int)]
    detail = speech.fbank[:, _BANDS]
    detail = detail - uniform_filter1d(detail, 7, axis=1)
    detail -= uniform_filter1d(detail, 9, axis=0)
    # Every frame counts alike, but for digital silence, which has no detail and matches nothing.
    detail /= np.maximum(np.linalg.norm(detail, axis=1, keepdims=True), 0.5)
    sums = np.zeros((_SAMPLES, starts), np.float32)
    for offset in range(_WINDOW):
        sums += detail[sampled + offset] @ detail[offset : offset + starts].T
    sums[np.arange(starts) > sampled[:, None] - _WINDOW // 2] = 0
    best: Floats = sums.max(axis=1) / _WINDOW
    return best
