"""Harder copies of a recording at 16 kHz, drawn from a seeded generator."""

import numpy as np
import soxr
from scipy import fft, signal

from voxgate.feature.telephone import through_telephone
from voxgate.runtime.speech import SAMPLE_RATE, Floats


def add_noise(samples: Floats, rng: np.random.Generator, snr_db: tuple[float, float] = (0, 18)) -> Floats:
    """Noise of a random colour, steady or coming in bursts."""
    size = fft.next_fast_len(len(samples), real=True)
    octaves = np.log2(fft.rfftfreq(size, 1 / SAMPLE_RATE) / 60 + 1)
    colour_db = np.interp(octaves, np.arange(8), rng.normal(0, 7, 8)) - rng.uniform(0, 6) * octaves
    white = rng.standard_normal(size, np.float32)
    noise = fft.irfft(fft.rfft(white) * 10 ** (colour_db / 20), size)[: len(samples)]
    knots = np.arange(0, len(samples), int(SAMPLE_RATE * rng.uniform(0.05, 0.6)))
    swell = np.exp(rng.normal(0, rng.choice([0, 0.5, 1.5]), len(knots)))
    noise *= np.interp(np.arange(len(samples)), knots, swell)
    gain = np.sqrt(np.mean(samples**2) / np.mean(noise**2) / 10 ** (rng.uniform(*snr_db) / 10))
    return _within_full_scale(samples + gain * noise)


def add_telephone(samples: Floats, rng: np.random.Generator) -> Floats:
    """A line with its own band and tilt, and sometimes a noisy room before it."""
    if rng.random() < 0.3:
        samples = add_noise(samples, rng, (10, 30))
    tilted = signal.lfilter([1, rng.uniform(-0.6, 0.6)], [1], samples)
    if rng.random() < 0.3:
        # Plain 8 kHz sampling, which keeps the bass.
        narrow = soxr.resample(tilted, SAMPLE_RATE, 8000)
        return _within_full_scale(soxr.resample(narrow, 8000, SAMPLE_RATE))
    edges = [rng.uniform(80, 350), rng.uniform(3200, 3900)]
    band = signal.butter(int(rng.integers(2, 8)), edges, "bandpass", fs=SAMPLE_RATE, output="sos")
    return _within_full_scale(through_telephone(signal.sosfilt(band, tilted).astype(np.float32)))


def change_speed(samples: Floats, factor: float) -> Floats:
    """Tempo and pitch move together, so the result sounds like another person."""
    return _within_full_scale(soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE))


def _within_full_scale(samples: np.ndarray) -> Floats:
    return np.asarray(samples / max(1.0, 1.1 * np.abs(samples).max()), np.float32)
