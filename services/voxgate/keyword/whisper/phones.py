"""The phone head: a small network that reads the HMMs' state scores off Whisper's encoder.

The decoder spells, so it stumbles on names, homophones and scripts that the encoder heard well enough.
"""

import numpy as np

from voxgate.keyword.hmm.features import FRAMES_PER_STEP
from voxgate.keyword.hmm.graph import STATES
from voxgate.keyword.whisper.encoder import FRAMES_PER_STATE
from voxgate.models.bundle import Bundle
from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats


class PhoneHead:
    def __init__(self, bundle: Bundle, whisper_size: str) -> None:
        self._network = open_network(bundle.arrays(part_for(whisper_size))["network"].tobytes())

    def score(self, states: Floats, frames: int) -> Floats:
        """(steps, units, 3), as the HMM engine's own network gives. `frames` is at least one step."""
        (outputs,) = self._network.run(None, {"input": head_inputs(states, frames)})
        scores: Floats = outputs.reshape(len(outputs), -1, STATES)
        return scores


def head_inputs(states: Floats, frames: int) -> Floats:
    """The two states nearest to each of the HMMs' steps: (frames // 3, 2 * width)."""
    first = np.arange(frames // FRAMES_PER_STEP) * FRAMES_PER_STEP // FRAMES_PER_STATE
    return np.hstack([states[first], states[first + 1]])


def part_for(whisper_size: str) -> str:
    return f"phones_whisper_{whisper_size}"
