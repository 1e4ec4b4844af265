"""Voice activity, by Silero's network (github.com/snakers4/silero-vad, MIT)."""

from enum import IntEnum
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

WINDOW = 512
_LOOKBACK = 64
_START, _STOP, _CLEAR = 0.5, 0.3, 0.9
_TARGET_PEAK = 0.5
_MAX_GAIN = 300
# On a line that is digitally silent between words, Silero's state drifts until it misses half of them.
# A faint noise floor, and a fresh state every 2 s, prevent that.
_DITHER = np.random.default_rng(0).normal(0, 0.001, _LOOKBACK + WINDOW).astype(np.float32)
_MEMORY = 64
_BLANK = np.zeros((1, 1, 128), np.float32)


@cache
def _network() -> onnxruntime.InferenceSession:
    # Importing the package would import torch.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return open_network(Path(str(path)))


class Label(IntEnum):
    SILENCE = 0
    LIKELY_SPEECH = 1
    CLEAR_SPEECH = 2


class VoiceActivity:
    """Labels one recording's windows of 32 ms in order, the same however they are batched."""

    def __init__(self) -> None:
        self._hidden = self._cell = _BLANK
        self._unread = np.zeros(_LOOKBACK, np.float32)
        self._peak = _TARGET_PEAK / _MAX_GAIN
        self.labels: list[Label] = []

    def feed(self, samples: Floats) -> None:
        """Adds a label for each window that these samples complete."""
        self._unread = np.concatenate([self._unread, samples])
        if len(self._unread) < _LOOKBACK + WINDOW:
            return
        windows = sliding_window_view(self._unread, _LOOKBACK + WINDOW)[::WINDOW]
        self._unread = self._unread[len(windows) * WINDOW :]
        # Silero misses quiet speech, so it hears each window relative to the loudest so far.
        peaks = np.maximum(np.maximum.accumulate(np.abs(windows).max(axis=1)), self._peak)
        self._peak = float(peaks[-1])
        levelled = windows * (_TARGET_PEAK / peaks[:, None]) + _DITHER
        while len(levelled):
            remembered = len(self.labels) % _MEMORY
            if not remembered:
                self._hidden = self._cell = _BLANK
            self._label(levelled[: _MEMORY - remembered])
            levelled = levelled[_MEMORY - remembered :]

    def _label(self, windows: Floats) -> None:
        probabilities, self._hidden, self._cell = _network().run(
            None, {"input": windows, "h": self._hidden, "c": self._cell}
        )
        for probability in probabilities.tolist():
            speaking = probability >= (_STOP if self.labels and self.labels[-1] else _START)
            self.labels.append(Label(speaking + (probability >= _CLEAR)))
