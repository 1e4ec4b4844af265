"""A plain telephone channel, so that a voice enrolled on a good microphone is also known by phone."""

import numpy as np
import soxr
from scipy import signal

from voxgate.runtime.speech import SAMPLE_RATE, Floats

_BAND = signal.butter(4, [250, 3600], "bandpass", fs=SAMPLE_RATE, output="sos")
_MU = 255


def through_telephone(samples: Floats) -> Floats:
    """Band limit, 8 kHz and 8-bit mu-law, then back to as many samples at 16 kHz."""
    narrow = soxr.resample(signal.sosfilt(_BAND, samples), SAMPLE_RATE, 8000)
    # A line carries speech at about a third of full scale, whatever the microphone's gain was.
    scale = 3 * np.abs(narrow).max(initial=1e-9)
    levels = np.round(np.log1p(_MU * np.abs(narrow) / scale) / np.log1p(_MU) * 127) / 127
    carried = np.sign(narrow) * np.expm1(levels * np.log1p(_MU)) / _MU * scale
    wide: Floats = soxr.resample(carried, 8000, SAMPLE_RATE).astype(np.float32)
    return np.pad(wide, (0, 1))[: len(samples)]
