"""The four kinds of features, each a pure function of frames of 16 kHz samples."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import SAMPLE_RATE, Floats

PREEMPHASIS = np.float32(0.97)
INT16_SCALE = 32768
# Frames on each side that first and second differences reach together.
DIFFERENCE_CONTEXT = 4

_POVEY = (np.hanning(400) ** 0.85 * INT16_SCALE).astype(np.float32)
_HANN = np.hanning(401)[:-1].astype(np.float32)


def kaldi_fbank(frames: Floats) -> Floats:
    """(time, 400) -> (time, 80), as Kaldi's compute-fbank-feats gives without dither."""
    energies = _power(_shaped(frames, _POVEY, 512, True)) @ _htk_filters(80, 512)
    logs: Floats = np.log(np.maximum(energies, np.finfo(np.float32).eps))
    return logs


def whisper_mel(frames: Floats) -> Floats:
    """(time, 400) -> (time, 80). The floor is far below Whisper's, so that gain can be undone later."""
    logs: Floats = np.log10(np.maximum(_power(frames * _HANN) @ _slaney_filters(), np.float32(1e-16)))
    return logs


def mfcc(frames: Floats, coefficients: int, filters: int) -> Floats:
    """(time + 8, size) -> (time, 3 * coefficients): the outer frames only feed the differences."""
    size = frames.shape[1]
    energies = _power(_shaped(frames, _hamming(size), size, False)) @ _htk_filters(filters, size)
    # A floor that follows the frame keeps empty bands, as above a telephone's, from filling with
    # rounding noise, and leaves gain in c0 alone.
    energies += energies.max(axis=1, keepdims=True) * np.float32(1e-6) + np.float32(1e-2)
    statics = np.log(energies) @ _cosines(filters, coefficients)
    first = _difference(statics)
    return np.hstack([statics[4:-4], first[2:-2], _difference(first)])


def _difference(rows: Floats) -> Floats:
    """The regression slope over five rows: (time + 4, n) -> (time, n)."""
    slopes: Floats = (rows[3:-1] - rows[1:-3] + 2 * (rows[4:] - rows[:-4])) / 10
    return slopes


def _shaped(frames: Floats, window: Floats, size: int, centred: bool) -> Floats:
    """Pre-emphasised, windowed and padded to `size`, and if `centred` without their means."""
    shaped = np.zeros((len(frames), size), np.float32)
    shaped[:, : len(window)] = frames
    _shape_in_place(shaped, window, centred)
    return shaped


@compiled
def _shape_in_place(frames: Floats, window: Floats, centred: bool) -> None:
    plain = np.empty(len(window) + 1, np.float32)
    for row in range(len(frames)):
        frame, total = frames[row], np.float32(0)
        for index in range(len(window) * centred):
            total += frame[index]
        for index in range(len(window)):
            plain[index + 1] = frame[index] - total / np.float32(len(window))
        plain[0] = plain[1]
        for index in range(len(window)):
            frame[index] = (plain[index + 1] - PREEMPHASIS * plain[index]) * window[index]


def _power(frames: Floats) -> Floats:
    parts = np.square(fft.rfft(frames).view(np.float32))
    power: Floats = parts[:, 0::2] + parts[:, 1::2]
    return power


@cache
def _hamming(size: int) -> Floats:
    return (np.hamming(size) * INT16_SCALE).astype(np.float32)


@cache
def _cosines(filters: int, coefficients: int) -> Floats:
    return np.ascontiguousarray(fft.dct(np.eye(filters), norm="ortho")[:, :coefficients], np.float32)


def _triangles(bins: NDArray[np.float64], edges: NDArray[np.float64]) -> NDArray[np.float64]:
    rising = (bins[:, None] - edges[:-2]) / np.diff(edges)[:-1]
    falling = (edges[2:] - bins[:, None]) / np.diff(edges)[1:]
    triangles: NDArray[np.float64] = np.maximum(0, np.minimum(rising, falling))
    return triangles


@cache
def _htk_filters(count: int, size: int) -> Floats:
    mels = np.log1p(np.fft.rfftfreq(size, 1 / SAMPLE_RATE) / 700)
    return _triangles(mels, np.linspace(np.log1p(20 / 700), mels[-1], count + 2)).astype(np.float32)


@cache
def _slaney_filters() -> Floats:
    """Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    triangles = _triangles(np.fft.rfftfreq(400, 1 / SAMPLE_RATE).astype(np.float64), edges)
    return np.asarray(triangles * 2 / (edges[2:] - edges[:-2]), np.float32)
