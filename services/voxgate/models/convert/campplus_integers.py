"""Builds an ONNX graph whose activations are bytes, with channels last.

ONNX Runtime gives a tensor one scale. Here each channel has its own step, which is folded into the
weights on both sides of it, so that a quiet channel keeps all of its 8 bits.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxgate.models.convert.writer import CONTRIB, GraphWriter

Array = NDArray[Any]


@dataclass(frozen=True)
class Levels:
    """How a byte stands for a value: (byte - zero) * step. With a zero of 0, rounding is also a ReLU."""

    step: Array
    """(channels,)"""
    zero: int
    mean: Array
    """(channels,): the usual value, at which the next layer's rounding errors are made to cancel."""

    @classmethod
    def reaching(cls, peak: Array, mean: Array, signed: bool) -> "Levels":
        return cls(peak / 127, 128, mean) if signed else cls(peak / 255, 0, mean)

    def tiled(self, times: int) -> "Levels":
        return Levels(np.tile(self.step, times), self.zero, np.tile(self.mean, times))


@dataclass(frozen=True)
class Bytes:
    name: str
    levels: Levels


class Graph(GraphWriter):
    def __init__(self, signed_weights: bool) -> None:
        """Both kinds of weight give the same sums. Signed ones overflow on x86 without VNNI."""
        super().__init__()
        self._weight_zero = np.int8(0) if signed_weights else np.uint8(128)
        self._names: dict[tuple[object, ...], str] = {}

    def round(self, steps: str, levels: Levels) -> Bytes:
        """`steps` holds floats that are already counted in steps."""
        return Bytes(self.add("QuantizeLinear", steps, *_unit(levels)), levels)

    def steps(self, x: Bytes) -> str:
        """The floats `x / step`."""
        return self.add("DequantizeLinear", x.name, *_unit(x.levels))

    def convolve(self, x: Bytes, weight: Array, bias: Array, to: Levels, **attributes: Any) -> Bytes:
        """`weight` is (out, in, *kernel), or (channels, 1, 1) with as many groups as channels."""
        spread = [1] * (weight.ndim - 2)
        incoming = x.levels.step.reshape(-1, weight.shape[1], *spread)
        weight, bias = weight * incoming / to.step.reshape(-1, 1, *spread), bias / to.step
        # The floor keeps the bias of a channel with next to no weights within 32 bits.
        scale = np.maximum(np.abs(weight).reshape(len(weight), -1).max(1) / 127, (np.abs(bias) + 1) * 1e-8)
        exact = weight / scale.reshape(-1, 1, *spread)
        whole = _round_kernels(exact)
        usual = x.levels.mean.reshape(incoming.shape) / incoming
        drift = ((whole - exact) * usual).reshape(len(weight), -1).sum(1)
        stored = (whole + self._weight_zero).astype(self._weight_zero.dtype)
        weights = stored, scale.astype(np.float32), self._weight_zero
        offsets = np.rint(bias / scale - drift).astype(np.int32)
        inputs = x.name, *_unit(x.levels), *weights, *_unit(to), offsets
        return Bytes(self.add("QLinearConv", *inputs, domain=CONTRIB, channels_last=1, **attributes), to)

    def sum(self, a: Bytes, b: Bytes, to: Levels) -> Bytes:
        """The three sets of steps must be multiples of each other."""
        terms = [
            item
            for x in (a, b)
            for item in (x.name, np.float32(x.levels.step[0] / to.step[0]), np.uint8(x.levels.zero))
        ]
        return Bytes(self.add("QLinearAdd", *terms, *_unit(to), domain=CONTRIB), to)

    def join(self, a: Bytes, b: Bytes) -> Bytes:
        """The channels of `a`, then those of `b`, which has the same zero."""
        levels = Levels(
            np.r_[a.levels.step, b.levels.step], a.levels.zero, np.r_[a.levels.mean, b.levels.mean]
        )
        return Bytes(self.add("Concat", a.name, b.name, axis=-1), levels)

    def _constant(self, value: Array) -> str:
        """Equal constants are stored once."""
        key = (value.dtype, value.shape, value.tobytes())
        if key not in self._names:
            self._names[key] = super()._constant(value)
        return self._names[key]


def _unit(levels: Levels) -> tuple[np.generic, np.generic]:
    return np.float32(1), np.uint8(levels.zero)


def _round_kernels(exact: Array) -> Array:
    """Rounds so that each kernel keeps its sum, since neighbouring inputs move together."""
    taps = exact.reshape(*exact.shape[:2], -1)
    floors = np.floor(taps)
    rank = np.argsort(np.argsort(floors - taps))
    raised = rank < np.rint((taps - floors).sum(axis=-1, keepdims=True))
    rounded: Array = np.clip(floors + raised, -127, 127).reshape(exact.shape)
    return rounded
