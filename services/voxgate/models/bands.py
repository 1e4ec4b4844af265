"""The two bandwidths that the papers' systems have models for, and an i-vector tagged with its own."""

from typing import Literal

import numpy as np

from voxgate.runtime.speech import Floats

Band = Literal["wide", "narrow"]
BANDS: tuple[Band, ...] = ("wide", "narrow")


def write_ivector(band: Band, ivector: Floats) -> bytes:
    return bytes([BANDS.index(band)]) + ivector.astype("<f4").tobytes()


def read_ivector(data: bytes) -> tuple[Band, Floats]:
    """Raises ValueError for bytes that `write_ivector` cannot have written."""
    if not data or data[0] >= len(BANDS):
        raise ValueError("not an i-vector")
    return BANDS[data[0]], np.frombuffer(data[1:], "<f4")
