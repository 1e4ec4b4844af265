"""The one place where bytes become mono samples."""

import io
from pathlib import Path

import av
import numpy as np

from voxgate.runtime.speech import Floats


def read_file(path: Path) -> tuple[Floats, int]:
    """The samples of a whole file, and their rate."""
    with av.open(io.BytesIO(path.read_bytes()), "r") as container:
        resampler = av.AudioResampler("fltp")
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate([f.to_ndarray() for f in frames], axis=1).mean(axis=0), frames[0].sample_rate
