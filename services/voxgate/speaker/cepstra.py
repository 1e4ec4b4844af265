"""The frames that the papers' systems model. Each function returns the voiced ones, whatever the gain.

The narrow band reads only the filter banks that a telephone carries, so a good microphone and a
telephone give comparable frames. No mean is subtracted but the level: a short reply's mean is
mostly its words, and it would carry one voice into the frames of another spliced to it.
"""

from functools import cache

import numpy as np
from scipy import fft

from voxgate.models.bands import Band
from voxgate.runtime.speech import CEPSTRA_RATE, FRAME_RATE, Floats, Speech

# Part of every voiceprint's model hash. Raise it when the values below change.
VERSION = 1

_FILTERS: dict[Band, slice] = {"wide": slice(0, 80), "narrow": slice(10, 56)}  # 0.3 to 3.4 kHz
_UBM_SIZES: dict[Band, tuple[int, int]] = {"wide": (24, 12), "narrow": (20, 10)}
# 35 dB below the speech: what lies lower is the room, the line or the codec.
_FLOOR = np.float32(10**-3.5)


def cohort_frames(speech: Speech, band: Band) -> Floats:
    """(voiced, 45): in the wide band, those of Chiu et al."""
    return _levelled(speech.mfcc[speech.voiced]) if band == "wide" else _from_fbank(speech, band, 15, 15)


def ubm_frames(speech: Speech, band: Band, paper_framing: bool) -> tuple[Floats, np.ndarray]:
    """The rows, and the frame that each belongs to. `paper_framing` takes Su et al.'s in the wide band."""
    if paper_framing and band == "wide":
        frames = np.minimum(np.arange(len(speech.cepstra)) * FRAME_RATE // CEPSTRA_RATE, len(speech) - 1)
        return _levelled(speech.cepstra[speech.voiced[frames]]), frames[speech.voiced[frames]]
    return _from_fbank(speech, band, *_UBM_SIZES[band]), np.flatnonzero(speech.voiced)


def _levelled(rows: Floats) -> Floats:
    rows[:, 0] -= rows[:, 0].sum() / max(len(rows), 1)
    return rows


def _from_fbank(speech: Speech, band: Band, coefficients: int, accelerations: int) -> Floats:
    if not speech.voiced.any():
        return np.zeros((0, 2 * coefficients + accelerations), np.float32)
    energies = np.exp(speech.fbank[:, _FILTERS[band]])
    energies *= 1 / energies[speech.voiced].mean()
    statics = np.log(energies + _FLOOR) @ _cosines(energies.shape[1], coefficients)
    slopes = _slopes(statics)
    return np.hstack([statics, slopes, _slopes(slopes[:, :accelerations])])[speech.voiced]


def _slopes(rows: Floats) -> Floats:
    padded = np.concatenate([rows[:1], rows[:1], rows, rows[-1:], rows[-1:]])
    near, far = padded[3:-1] - padded[1:-3], padded[4:] - padded[:-4]
    return np.asarray(near * np.float32(0.1) + far * np.float32(0.2), np.float32)


@cache
def _cosines(filters: int, coefficients: int) -> Floats:
    return fft.dct(np.eye(filters, dtype=np.float32), norm="ortho")[:, :coefficients].astype(np.float32)
