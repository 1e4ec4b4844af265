"""Converts CAM++ to 8-bit ONNX: python -m voxgate.models.convert.campplus SOURCE_DIR OUT_DIR

The graph is that of `campplus_network`, up to the frames that statistics pooling takes. It departs
from it in form only: batch norms are folded into the weights, and the context is computed once for
each segment from a matrix that the caller supplies, which holds at any length.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from voxgate.models.convert.campplus_integers import Array, Bytes, Graph, Levels
from voxgate.models.convert.campplus_network import CamPlusPlus, dense_layers

RANGES = Path(__file__).with_name("campplus_ranges.npz")
"""Each channel's peak and mean on speech, from `python -m voxgate.lab.campplus_ranges`."""

_FBANK_PEAK = 14.0
# The fast convolution kernel needs four input channels, so neighbouring bands stand in for them.
_BANDS = 4


class Conversion:
    def __init__(self, network: CamPlusPlus, ranges: dict[str, Array], signed_weights: bool) -> None:
        self._network, self._graph = network, Graph(signed_weights)
        self._peaks = {name: rows[0] for name, rows in ranges.items()}
        self._means = {name: rows[1] for name, rows in ranges.items()}

    def model(self) -> onnx.ModelProto:
        graph = self._graph
        x = self._first_layer()
        for stage in ("head.layer1", "head.layer2"):
            x = self._residual_stage(x, stage)
        x = self._time_delay(self._plane(x, "head.conv2", "head.bn2", stride=2))
        for block in (1, 2, 3):
            for layer, dilation in dense_layers(block):
                x = graph.join(x, self._dense_layer(x, layer, dilation))
            transit = f"xvector.transit{block}"
            x = self._activate(x, f"{transit}.nonlinear.batchnorm")
            if block < 3:
                weight = self._weight(f"{transit}.linear")
                x = graph.convolve(x, weight, np.zeros(len(weight)), self._levels(transit, signed=True))
        x = self._pointwise(x, "xvector.transit3.linear", "xvector.out_nonlinear.batchnorm")
        inputs: dict[str, tuple[int, list[str | int]]] = {
            "fbank": (onnx.TensorProto.FLOAT, ["time", 80]),
            "averages": (onnx.TensorProto.FLOAT, ["segments", "frames"]),
            "segment": (onnx.TensorProto.INT64, ["frames"]),
        }
        return graph.model(inputs, graph.add("Mul", graph.steps(x), x.levels.step.astype(np.float32)))

    def projection(self) -> dict[str, Array]:
        """The last layer, from pooled statistics to the embedding."""
        weight, bias = self._folded("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm")
        return {"weight": weight[..., 0].astype(np.float32), "bias": bias.astype(np.float32)}

    def _first_layer(self) -> Bytes:
        """(time, 80) -> (1, time, 80, 32)"""
        graph, levels = (
            self._graph,
            Levels.reaching(np.full(_BANDS, _FBANK_PEAK), np.zeros(_BANDS), signed=True),
        )
        grouped = graph.add("Reshape", "fbank", np.array([1, -1, 80 // _BANDS, _BANDS]))
        x = graph.round(graph.add("Div", grouped, np.float32(levels.step[0])), levels)
        weight, bias = self._folded("head.conv1", "head.bn1")
        wide = np.zeros((_BANDS, 32, 3, 3 * _BANDS))
        for band in range(_BANDS):
            wide[band, ..., _BANDS + band - 1 : _BANDS + band + 2] = weight[:, 0].swapaxes(1, 2)
        wide = wide.reshape(-1, 3, 3, _BANDS).transpose(0, 3, 1, 2)
        to = self._levels("head.bn1")
        x = graph.convolve(x, wide, np.tile(bias, _BANDS), to.tiled(_BANDS), pads=[1] * 4)
        return Bytes(graph.add("Reshape", x.name, np.array([1, -1, 80, 32])), to)

    def _residual_stage(self, x: Bytes, stage: str) -> Bytes:
        shape = np.maximum(self._peaks[f"{stage}.0"], self._peaks[f"{stage}.1"])
        for name in ("0.shortcut.1", "0.bn2", "1.bn2"):
            shape = np.maximum(shape, self._peaks[f"{stage}.{name}"] / 2)

        def shared(name: str, signed: bool) -> Levels:
            return Levels.reaching(shape * np.max(self._peaks[name] / shape), self._means[name], signed)

        norm = f"{stage}.0.shortcut.1"
        shortcut = self._plane(x, f"{stage}.0.shortcut.0", norm, 2, shared(norm, True))
        for unit, stride in ((f"{stage}.0", 2), (f"{stage}.1", 1)):
            x = self._plane(x, f"{unit}.conv1", f"{unit}.bn1", stride)
            x = self._plane(x, f"{unit}.conv2", f"{unit}.bn2", 1, shared(f"{unit}.bn2", True))
            x = shortcut = self._graph.sum(x, shortcut, shared(unit, False))
        return x

    def _plane(self, x: Bytes, layer: str, norm: str, stride: int, to: Levels | None = None) -> Bytes:
        """A convolution over time and frequency, which strides over frequency alone."""
        weight, bias = self._folded(layer, norm)
        pads = [weight.shape[2] // 2] * 4
        to = to or self._levels(norm)
        return self._graph.convolve(x, weight.swapaxes(2, 3), bias, to, strides=[1, stride], pads=pads)

    def _time_delay(self, x: Bytes) -> Bytes:
        """(1, time, 10, 32) -> (1, time / 2, 128)"""
        graph, norm = self._graph, "xvector.tdnn.nonlinear.batchnorm"
        weight, bias = self._folded("xvector.tdnn.linear", norm)
        weight = weight.reshape(128, 32, 10, 5).swapaxes(1, 2).reshape(128, 320, 5)
        flat = graph.add("Reshape", x.name, np.array([1, -1, 320]))
        x = Bytes(flat, x.levels.tiled(10))
        x = graph.convolve(x, weight, bias, self._levels(norm), strides=[2], pads=[2, 2])
        # The same bytes around the zero of the signed channels that will join them.
        return Bytes(x.name, replace(x.levels, zero=128))

    def _dense_layer(self, x: Bytes, layer: str, dilation: int) -> Bytes:
        graph, cam = self._graph, f"{layer}.cam_layer"
        x = self._activate(x, f"{layer}.nonlinear1.batchnorm")
        x = self._pointwise(x, f"{layer}.linear1", f"{layer}.nonlinear2.batchnorm")
        reach: dict[str, Any] = {"dilations": [dilation], "pads": [dilation] * 2}
        weight = self._weight(f"{cam}.linear_local")
        local = graph.convolve(x, weight, np.zeros(32), self._levels(cam, signed=True), **reach)

        def linear(values: str, name: str, step: Array | float = 1) -> str:
            matrix = (self._weight(name)[..., 0] * step).T.astype(np.float32)
            return graph.add("Gemm", values, matrix, self._network.weights[f"{name}.bias"].numpy())

        context = graph.add("Flatten", graph.add("MatMul", "averages", graph.steps(x)), axis=2)
        hidden = graph.add("Relu", linear(context, f"{cam}.linear1", x.levels.step))
        to = self._levels(layer, signed=True)
        mask = graph.add("Sigmoid", linear(hidden, f"{cam}.linear2"))
        mask = graph.add("Mul", mask, (local.levels.step / to.step).astype(np.float32))
        return graph.round(graph.add("Mul", graph.steps(local), graph.add("Gather", mask, "segment")), to)

    def _activate(self, x: Bytes, norm: str) -> Bytes:
        """Batch norm and ReLU in one pass over the bytes."""
        scale, shift = (part.double().numpy() for part in self._network.norm(norm))
        if norm.startswith(("xvector.block1", "xvector.transit1")):
            # Undoes the zero that `_time_delay` gave to its channels.
            shift[:128] += scale[:128] * 128 * x.levels.step[:128]
        return self._graph.convolve(x, scale[:, None, None], shift, self._levels(norm), group=len(scale))

    def _pointwise(self, x: Bytes, layer: str, norm: str) -> Bytes:
        return self._graph.convolve(x, *self._folded(layer, norm), self._levels(norm))

    def _folded(self, layer: str, norm: str) -> tuple[Array, Array]:
        scale, shift = (part.double().numpy() for part in self._network.norm(norm))
        return (self._weight(layer).T * scale).T, shift

    def _weight(self, layer: str) -> Array:
        return self._network.weights[f"{layer}.weight"].double().numpy()

    def _levels(self, name: str, signed: bool = False) -> Levels:
        return Levels.reaching(self._peaks[name], self._means[name], signed)


def convert(source: Path, out: Path) -> None:
    network = CamPlusPlus(source)
    with np.load(RANGES) as stored:
        ranges = {name: values.astype(np.float64) for name, values in stored.items()}
    for name, signed in (("signed", True), ("unsigned", False)):
        conversion = Conversion(network, ranges, signed)
        onnx.save(conversion.model(), out / f"{name}.onnx")
    np.savez(out / "projection.npz", allow_pickle=False, **conversion.projection())


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
