"""Voice activity, by Silero's network (github.com/snakers4/silero-vad, MIT)."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

WINDOW = 512
_LOOKBACK = 64
_START, _STOP = 0.5, 0.3
_TARGET_PEAK = 0.5
_MAX_GAIN = 300


@cache
def _network() -> onnxruntime.InferenceSession:
    # Importing the package would import torch.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return open_network(Path(str(path)))


class VoiceActivity:
    """Labels one recording's windows of 32 ms in order, the same however they are batched."""

    def __init__(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._unread = np.zeros(_LOOKBACK, np.float32)
        self._peak = _TARGET_PEAK / _MAX_GAIN
        self._speaking = False

    def feed(self, samples: Floats) -> NDArray[np.bool_]:
        """One label for each window that these samples complete."""
        self._unread = np.concatenate([self._unread, samples])
        if len(self._unread) < _LOOKBACK + WINDOW:
            return np.zeros(0, np.bool_)
        windows = sliding_window_view(self._unread, _LOOKBACK + WINDOW)[::WINDOW]
        self._unread = self._unread[len(windows) * WINDOW :]
        # Silero misses quiet speech, so it hears each window relative to the loudest so far.
        peaks = np.maximum(np.maximum.accumulate(np.abs(windows).max(axis=1)), self._peak)
        self._peak = float(peaks[-1])
        levelled = windows * (_TARGET_PEAK / peaks[:, None])
        probabilities, self._hidden, self._cell = _network().run(
            None, {"input": levelled, "h": self._hidden, "c": self._cell}
        )
        labels = []
        for probability in probabilities.tolist():
            self._speaking = probability >= (_STOP if self._speaking else _START)
            labels.append(self._speaking)
        return np.array(labels)
