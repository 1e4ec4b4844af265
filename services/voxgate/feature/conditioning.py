"""Brings mono samples of any rate to 16 kHz with no DC offset."""

import numpy as np
import soxr

from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import SAMPLE_RATE, Floats

_DC_CUTOFF_HZ = 15


class Conditioner:
    """Works on one recording in order, the same however it is chunked."""

    def __init__(self, rate: int) -> None:
        self._pole = 1 - 2 * np.pi * _DC_CUTOFF_HZ / rate
        self._offset: float | None = None
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        if len(samples):
            # Starting as if the first value had always been there keeps an offset from making a click.
            offset = float(samples[0]) if self._offset is None else self._offset
            samples, self._offset = _without_offset(np.array(samples, np.float32), offset, self._pole)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        return samples


@compiled
def _without_offset(samples: Floats, offset: float, pole: float) -> tuple[Floats, float]:
    """A one-pole high-pass filter, in place."""
    for index in range(len(samples)):
        sample = samples[index]
        samples[index] = sample - offset
        offset = pole * offset + (1 - pole) * sample
    return samples, offset
