"""Whisper's encoder, run on the speech alone instead of on a window of 30 s."""

from pathlib import Path

import numpy as np

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

FRAMES_PER_STATE = 2
_PADDING = 8
MAX_FRAMES = 3000 - _PADDING
"""Just under 30 s: the encoder knows no later position."""

# In log10 power: where the loudest band is put, and how far below it Whisper hears.
_PEAK, _RANGE = 1.0, 8.0


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._network = open_network(folder / "encoder.onnx")

    def encode(self, mel: Floats) -> Floats:
        """(time, 80), at most MAX_FRAMES -> (about time / 2, width)."""
        states: Floats = self._network.run(None, {"mel": levelled(mel)[None]})[0][0]
        return states


def levelled(mel: Floats) -> Floats:
    """Whisper's clamp and scaling, after undoing the recording's gain, and a little silence at the end."""
    frames = len(mel) + _PADDING
    heard = np.full((frames + -frames % FRAMES_PER_STATE, 80), -_RANGE, np.float32)
    np.maximum(mel - mel.max(initial=-np.inf), -_RANGE, out=heard[: len(mel)])
    return (heard + (_PEAK + 4)) / 4
