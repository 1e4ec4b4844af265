"""The recordings of one call, from bytes to features."""

import numpy as np

from voxgate.feature.decoding import Decoder
from voxgate.feature.listener import Heard, Listener, Listening
from voxgate.feature.quality import QualityMeter
from voxgate.runtime.speech import SAMPLE_RATE


class Extraction:
    """One recording. `meter` is shared by the recordings of a call, and `index` is its place among them."""

    def __init__(self, decoder: Decoder, listening: Listening, meter: QualityMeter, index: int) -> None:
        self._decoder, self._listening, self._meter, self._index = decoder, listening, meter, index
        self._listener: Listener | None = None

    def feed(self, data: bytes, last: bool) -> list[Heard]:
        if self._listener and self._listener.ended:
            return []
        decoded = self._decoder.feed(data, last)
        if decoded is None and not last:
            return []
        samples, rate = decoded or (np.zeros(0, np.float32), SAMPLE_RATE)
        # Only the first samples tell the rate.
        self._listener = self._listener or Listener(self._listening, rate, self._meter, self._index)
        return self._listener.feed(samples, last)

    def close(self) -> None:
        self._decoder.close()
