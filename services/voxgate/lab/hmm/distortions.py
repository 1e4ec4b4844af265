"""Cheap changes to log filter banks, drawn anew each time that the network meets a recording."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from voxgate.keyword.hmm.features import BANDS, FRAMES_PER_STEP
from voxgate.keyword.hmm.graph import Ints
from voxgate.runtime.speech import Floats

# The first band above 4 kHz.
_TELEPHONE_BANDS = 30
_DIGITAL_SILENCE = -16.0
_PLACES = np.arange(BANDS)


def new_voice(bands: Floats, rng: np.random.Generator) -> Floats:
    """Another length of vocal tract, and another microphone."""
    shifts = (rng.uniform(-1.2, 1.2) + rng.normal(0, 0.3, 5)) * np.array([0, 0.8, 1, 1, 0])
    weights = np.maximum(0, 1 - np.abs(_PLACES[:, None] - _PLACES - _curve(shifts))).astype(np.float32)
    changed: Floats = bands @ weights + _curve(rng.normal(0, 0.8, 7))
    return changed


def new_room(bands: Floats, places: Ints, rng: np.random.Generator) -> tuple[Floats, NDArray[np.bool_]]:
    """Sometimes an echo, a hiss, a narrow band or a noise gate. Also says which frames the gate removed.

    `places` tells the units apart, and is negative in pauses.
    """
    if rng.random() < 0.25:
        power, decay = np.exp(bands), rng.uniform(0.6, 0.88)
        echo = signal.lfilter([0, rng.uniform(0.03, 0.5) * (1 - decay)], [1, -decay], power, axis=0)
        bands = np.log(power + echo.astype(np.float32))
    if rng.random() < 0.15:
        level = bands.max() - rng.uniform(5, 10) + _curve(rng.normal(0, 0.7, 4) + np.linspace(-2, 0, 4))
        hiss = level + rng.standard_normal(bands.shape, np.float32) * np.float32(0.5)
        bands = np.log(np.exp(bands) + np.exp(hiss))
    if rng.random() < 0.2:
        bands[:, _TELEPHONE_BANDS + rng.integers(-1, 2) :] = _DIGITAL_SILENCE
    gated = np.zeros(len(bands), np.bool_)
    if rng.random() < 0.3:
        pauses = np.flatnonzero(np.diff(places < 0, prepend=False, append=False)).reshape(-1, 2)
        for start, end in pauses:
            # A gate closes late, and often opens late too: all but the end of the first sound may go.
            onset = int(np.argmax(places[end:] != places[end])) if end < len(places) else 0
            late = rng.integers(-4, max(onset - FRAMES_PER_STEP, 0) + 1)
            gated[start + rng.integers(12) * (start > 0) : max(end + late, 0)] = True
        bands[gated] = _DIGITAL_SILENCE
    return bands, gated


def mask(inputs: Floats, rng: np.random.Generator) -> None:
    """Hides a few bands and moments, as SpecAugment does."""
    frames = inputs.reshape(len(inputs), -1, BANDS)[:, :FRAMES_PER_STEP]
    start = rng.integers(BANDS)
    frames[:, :, start : start + rng.integers(6)] = 0
    frames[rng.random(len(frames)) < 0.02] = 0


def _curve(knots: NDArray[np.float64]) -> Floats:
    return np.interp(_PLACES, np.linspace(0, BANDS - 1, len(knots)), knots).astype(np.float32)
