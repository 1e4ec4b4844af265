"""Voice activity: which windows of a recording hold speech."""

from enum import IntEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgate.feature.silero import LOOKBACK, STATE, WINDOW, silero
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
        if len(self._unread) < LOOKBACK + WINDOW:
            return
        windows = sliding_window_view(self._unread, LOOKBACK + WINDOW)[::WINDOW]
        self._unread = self._unread[len(windows) * WINDOW :]
        # Silero misses quiet speech, so it hears each window relative to the loudest so far.
        peaks = np.maximum(np.maximum.accumulate(np.abs(windows).max(axis=1)), self._peak)
        self._peak = float(peaks[-1])
        levelled = np.asarray(windows * (_TARGET_PEAK / peaks[:, None]) + _DITHER, np.float32)
        fresh = (len(self.labels) + np.arange(len(windows))) % _MEMORY == 0
        for probability in silero().probabilities(levelled, self._state, fresh).tolist():
            speaking = probability >= (_STOP if self.labels and self.labels[-1] else _START)
            self.labels.append(speaking + (probability >= _CLEAR))
