"""The CAM++ speaker embedding, served in 8 bits by ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_features

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

_SEGMENT = 100
_FLOOR_BELOW_SPEECH = 15.5


def network_input(fbank: Floats) -> Floats:
    """Floored and mean-subtracted, whatever the gain.

    At a usual level the floor is about that of Kaldi's features on samples from -1 to 1. Without it,
    digital silence and the empty bands of a telephone would swamp the mean.
    """
    floored: Floats = np.maximum(fbank, np.log(np.exp(fbank).mean()) - _FLOOR_BELOW_SPEECH)
    floored -= floored.mean(axis=0)
    return floored


def has_byte_products() -> bool:
    """Whether the processor multiplies unsigned by signed bytes with no overflow."""
    features = get_host_cpu_features()
    return any(features.get(name) for name in ("avx512vnni", "avxvnni"))


class Embedder:
    """Works in two steps, so that stretches that passed through the network apart can be pooled together."""

    def __init__(self, converted: Path, signed: bool | None = None) -> None:
        signed = has_byte_products() if signed is None else signed
        self._network = open_network(converted / ("signed.onnx" if signed else "unsigned.onnx"))
        with np.load(converted / "projection.npz") as stored:
            self._weight, self._bias = stored["weight"], stored["bias"]

    def frames(self, fbank: Floats) -> Floats:
        """(time, 80) -> (time / 2, 512). One frame is enough."""
        segment = np.arange((len(fbank) + 1) // 2) // _SEGMENT
        members = segment == np.arange(segment[-1] + 1)[:, None]
        averages = members / members.sum(axis=1, keepdims=True) + 1 / len(segment)
        inputs = {
            "fbank": network_input(fbank),
            "averages": averages.astype(np.float32),
            "segment": segment,
        }
        frames: Floats = self._network.run(None, inputs)[0][0]
        return frames

    def pool(self, stretches: Sequence[Floats]) -> Floats:
        """The embedding of some results of `frames`: (192,), of length 1."""
        frames = np.concatenate(stretches)
        mean = frames.mean(axis=0)
        frames -= mean
        deviation = np.sqrt(np.einsum("ij,ij->j", frames, frames) / max(len(frames) - 1, 1))
        embedding: Floats = self._weight @ np.concatenate([mean, deviation]) + self._bias
        return embedding / np.linalg.norm(embedding)

    def embed(self, fbank: Floats) -> Floats:
        return self.pool([self.frames(fbank)])
