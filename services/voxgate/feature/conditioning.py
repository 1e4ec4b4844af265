"""Brings mono samples of any rate to 16 kHz with no DC offset."""

import numpy as np
import soxr
from scipy import signal

from voxgate.runtime.speech import SAMPLE_RATE, Floats

_DC_CUTOFF_HZ = 15


class Conditioner:
    """Works on one recording in order, the same however it is chunked."""

    def __init__(self, rate: int) -> None:
        self._pole = 1 - 2 * np.pi * _DC_CUTOFF_HZ / rate
        self._state: np.ndarray | None = None
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        if len(samples):
            if self._state is None:
                # Starting as if the first value had always been there keeps an offset from making a click.
                self._state = -samples[:1].astype(np.float64)
            filtered, self._state = signal.lfilter([1, -1], [1, -self._pole], samples, zi=self._state)
            samples = filtered.astype(np.float32)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        return samples
