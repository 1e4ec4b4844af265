"""Other voices, rooms, noises and telephone lines, imitated on Whisper's log10 mel power.

Working on the features makes a fresh copy cost far less than encoding it.
"""

import numpy as np
from scipy import signal

from voxgate.runtime.speech import Floats

SILENCE = -16.0
_BANDS = np.arange(80)
# The bands at about 300 Hz and 3.7 kHz.
_LINE_LOW, _LINE_HIGH = 7, 60


def distort(mel: Floats, rng: np.random.Generator) -> Floats:
    """(time, 80) -> (time, 80)."""
    mel = _warp(mel, rng)
    power = 10 ** (mel + _curve(rng, knots=7, spread=0.35))
    if rng.random() < 0.15:
        decay = rng.uniform(0.6, 0.88)
        power = power + signal.lfilter([0, rng.uniform(0.05, 0.5) * (1 - decay)], [1, -decay], power, axis=0)
    if rng.random() < 0.35:
        power = power + _noise(power, rng)
    if rng.random() < 0.35:
        power = _telephone(power, rng)
    return np.asarray(np.log10(power + 10**SILENCE), np.float32)


def _warp(mel: Floats, rng: np.random.Generator) -> Floats:
    """A longer or shorter vocal tract."""
    shifts = (rng.uniform(-2.5, 2.5) + rng.normal(0, 0.6, 5)) * np.array([0, 0.7, 1, 1, 0])
    sources = _BANDS + np.interp(_BANDS, np.linspace(0, 79, 5), shifts)
    warped: Floats = mel @ np.maximum(0, 1 - np.abs(_BANDS[:, None] - sources)).astype(np.float32)
    return warped


def _noise(power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    colour = 10 ** (_curve(rng, knots=8, spread=0.6) - rng.uniform(0, 3) * _BANDS / 80)
    knots = np.arange(0, len(power) + 60, rng.integers(5, 60))
    swell = np.exp(rng.normal(0, rng.choice([0, 1, 2.5]), len(knots)))
    noise: np.ndarray = (
        _flutter(power, rng) * colour * np.interp(np.arange(len(power)), knots, swell)[:, None]
    )
    noise *= power.mean() / noise.mean() / 10 ** rng.uniform(0.3, 3)
    return noise


def _telephone(power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    bass = np.minimum(1, (_BANDS + 1) / (_LINE_LOW + 1)) ** rng.choice([0, 4, 10])
    treble = 10 ** -(np.maximum(0, _BANDS - _LINE_HIGH + rng.integers(4)) * rng.uniform(0.4, 1.5))
    carried: np.ndarray = power * bass * treble
    # A codec's noise follows the signal's level, and ends with the band at 4 kHz.
    carried += _flutter(power, rng) * carried.mean(axis=1, keepdims=True) * 10 ** -rng.uniform(2.8, 4.5)
    carried[:, _LINE_HIGH + rng.integers(2, 4) :] = 0
    return carried


def _flutter(like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How the power of steady noise varies from frame to frame: less in the wide upper bands."""
    bins = np.maximum(1.3, _BANDS / 18)
    return np.asarray(rng.standard_gamma(bins, like.shape) / bins)


def _curve(rng: np.random.Generator, knots: int, spread: float) -> np.ndarray:
    return np.interp(_BANDS, np.linspace(0, 79, knots), rng.normal(0, spread, knots))
