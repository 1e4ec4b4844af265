"""CAM++ in torch, at full precision: what the served network is measured against.

Wang, Zheng, Chen, Cheng and Chen, "CAM++: A Fast and Efficient Network for Speaker Verification
Using Context-Aware Masking", Interspeech 2023. Layers are named by the checkpoint's keys. For
inference only, so each batch norm is a fixed scale and shift.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from voxgate.models.catalog import CAMPPLUS

# The number of layers and their dilation, in each dense block.
BLOCKS = ((12, 1), (24, 2), (16, 2))
SEGMENT = 100
_EPSILON = 1e-5

Watcher = Callable[[str, Tensor], None]


def dense_layers(block: int) -> Iterator[tuple[str, int]]:
    """The name and dilation of each layer of a block, which count from 1."""
    count, dilation = BLOCKS[block - 1]
    return ((f"xvector.block{block}.tdnnd{layer}", dilation) for layer in range(1, count + 1))


class CamPlusPlus:
    def __init__(self, folder: Path, watch: Watcher = lambda name, values: None) -> None:
        """`watch` is shown each activation that the served network rounds, with channels on axis 1."""
        self.weights: dict[str, Tensor] = torch.load(folder / CAMPPLUS.files[0].filename, weights_only=True)
        self._watch = watch

    def norm(self, name: str) -> tuple[Tensor, Tensor]:
        """The scale and shift of a batch norm. The last one has no learned part."""
        weights = self.weights
        scale = weights.get(f"{name}.weight", 1) / torch.sqrt(weights[f"{name}.running_var"] + _EPSILON)
        return scale, weights.get(f"{name}.bias", 0) - scale * weights[f"{name}.running_mean"]

    def embed(self, fbank: Tensor) -> Tensor:
        """Mean-subtracted filter banks (time, 80) -> (192,)"""
        x = self._head(fbank.T[None, None]).flatten(1, 2)
        x = functional.conv1d(x, self.weights["xvector.tdnn.linear.weight"], stride=2, padding=2)
        x = self._activate(x, "xvector.tdnn.nonlinear.batchnorm")
        for block in (1, 2, 3):
            for layer, dilation in dense_layers(block):
                x = torch.cat([x, self._dense_layer(x, layer, dilation)], 1)
            transit = f"xvector.transit{block}"
            x = self._activate(x, f"{transit}.nonlinear.batchnorm")
            x = self._seen(transit, functional.conv1d(x, self.weights[f"{transit}.linear.weight"]))
        x = self._activate(x, "xvector.out_nonlinear.batchnorm")
        pooled = torch.cat([x.mean(2), x.std(2)], 1)[..., None]
        x = functional.conv1d(pooled, self.weights["xvector.dense.linear.weight"])
        return self._normalise(x, "xvector.dense.nonlinear.batchnorm").flatten()

    def _head(self, x: Tensor) -> Tensor:
        """The front-end convolution module: (1, 1, 80, time) -> (1, 32, 10, time)."""

        def convolve(x: Tensor, name: str, stride: int = 1) -> Tensor:
            weight = self.weights[f"{name}.weight"]
            return functional.conv2d(x, weight, stride=(stride, 1), padding=weight.shape[2] // 2)

        x = self._activate(convolve(x, "head.conv1"), "head.bn1")
        for stage in ("head.layer1", "head.layer2"):
            shortcut = self._normalise(convolve(x, f"{stage}.0.shortcut.0", 2), f"{stage}.0.shortcut.1")
            self._seen(f"{stage}.0.shortcut.1", shortcut)
            for unit, stride in ((f"{stage}.0", 2), (f"{stage}.1", 1)):
                x = self._activate(convolve(x, f"{unit}.conv1", stride), f"{unit}.bn1")
                x = self._seen(f"{unit}.bn2", self._normalise(convolve(x, f"{unit}.conv2"), f"{unit}.bn2"))
                x = shortcut = self._seen(unit, torch.relu(x + shortcut))
        return self._activate(convolve(x, "head.conv2", 2), "head.bn2")

    def _dense_layer(self, x: Tensor, layer: str, dilation: int) -> Tensor:
        """32 new channels, masked by the context of the whole input and of each segment."""

        def linear(x: Tensor, name: str) -> Tensor:
            return functional.conv1d(x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

        x = linear(self._activate(x, f"{layer}.nonlinear1.batchnorm"), f"{layer}.linear1")
        x = self._activate(x, f"{layer}.nonlinear2.batchnorm")
        cam = f"{layer}.cam_layer"
        weight = self.weights[f"{cam}.linear_local.weight"]
        local = self._seen(cam, functional.conv1d(x, weight, padding=dilation, dilation=dilation))
        context = self._segment_means(x) + x.mean(2, keepdim=True)
        mask = torch.sigmoid(linear(torch.relu(linear(context, f"{cam}.linear1")), f"{cam}.linear2"))
        return self._seen(layer, local * mask)

    def _segment_means(self, x: Tensor) -> Tensor:
        """For each frame, the mean of its segment."""
        return torch.cat(
            [part.mean(2, keepdim=True).expand_as(part) for part in torch.split(x, SEGMENT, 2)], 2
        )

    def _normalise(self, x: Tensor, name: str) -> Tensor:
        scale, shift = (part.reshape(-1, *[1] * (x.ndim - 2)) for part in self.norm(name))
        return x * scale + shift

    def _activate(self, x: Tensor, norm: str) -> Tensor:
        return self._seen(norm, torch.relu(self._normalise(x, norm)))

    def _seen(self, name: str, x: Tensor) -> Tensor:
        self._watch(name, x)
        return x
