"""Voice activity: which windows of a recording hold speech."""

from enum import IntEnum

import numpy as np

from voxgate.feature.silero import LOOKBACK, STATE, WINDOW, silero
from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats

_START, _STOP, _CLEAR = 0.5, 0.3, 0.9
_TARGET_PEAK = 0.5
_MAX_GAIN = 300
# On a line that is digitally silent between words, Silero's state drifts until it misses half of them.
# A faint noise floor, and a fresh state every 2 s, prevent that.
_DITHER = np.random.default_rng(0).normal(0, 0.001, LOOKBACK + WINDOW).astype(np.float32)
_MEMORY = 64


class Label(IntEnum):
    SILENCE = 0
    LIKELY_SPEECH = 1
    CLEAR_SPEECH = 2


class VoiceActivity:
    """Labels one recording's windows of 32 ms in order, the same however they are batched."""

    def __init__(self) -> None:
        self._state = np.zeros((2, STATE), np.float32)
        self._unread = np.zeros(LOOKBACK, np.float32)
        self._peak = _TARGET_PEAK / _MAX_GAIN
        self.labels: list[int] = []

    def feed(self, samples: Floats) -> None:
        """Adds a Label for each window that these samples complete."""
        self._unread = np.concatenate([self._unread, samples])
        count = (len(self._unread) - LOOKBACK) // WINDOW
        if not count:
            return
        windows, self._peak = _levelled(self._unread, count, self._peak)
        self._unread = self._unread[count * WINDOW :]
        fresh = np.arange(len(self.labels), len(self.labels) + count) % _MEMORY == 0
        for probability in silero().probabilities(windows, self._state, fresh).tolist():
            speaking = probability >= (_STOP if self.labels and self.labels[-1] else _START)
            self.labels.append(speaking + (probability >= _CLEAR))


@compiled
def _levelled(samples: Floats, count: int, peak: float) -> tuple[Floats, float]:
    """Silero misses quiet speech, so it hears each window relative to the loudest so far."""
    windows = np.empty((count, LOOKBACK + WINDOW), np.float32)
    for row in range(count):
        window = samples[row * WINDOW : (row + 1) * WINDOW + LOOKBACK]
        for sample in window:
            if abs(sample) > peak:
                peak = abs(sample)
        gain = np.float32(_TARGET_PEAK / peak)
        for index in range(len(window)):
            windows[row, index] = window[index] * gain + _DITHER[index]
    return windows, peak
