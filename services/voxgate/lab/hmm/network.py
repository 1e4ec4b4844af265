"""A residual time-delay network, for sounds and for letters, and its optimiser."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from voxgate.keyword.hmm.features import BANDS
from voxgate.lab.hmm.export import quantised
from voxgate.models.convert.writer import GraphWriter
from voxgate.runtime.speech import Floats

# Empty rows between the sequences of a batch: as far as the widest layer reaches.
GAP = 2

_INPUT = "input"
_WARM_UP = 0.03
_DECAY = 0.6


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch, and leaves the caller's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


class Tdnn(nn.Module):
    """Each layer sees three rows, `dilation` apart. A batch is its sequences end to end, GAP rows apart."""

    def __init__(self, inputs: int, width: int, dilations: tuple[int, ...], outputs: int, dropout: float):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self._layers = [nn.Linear(3 * width, width) for _ in dilations]
        self.layers = nn.ModuleList(self._layers)
        self.inputs = inputs
        self._width, self._dilations = width, dilations
        # Drawing a new mask for each layer would cost a quarter of a training step.
        self._masks = functional.dropout(torch.ones(1 << 22, dtype=torch.bfloat16), dropout)

    def forward(self, rows: Tensor, filled: Tensor) -> Tensor:
        """(time, inputs) -> (time, outputs). `filled` is false in the gaps."""
        width, keep = self._width, filled[:, None].bfloat16()
        with torch.autocast("cpu", torch.bfloat16):
            hidden = self.first(self._front(rows))
            for layer, dilation in zip(self._layers, self._dilations, strict=True):
                # These views are channels-last, so the convolution copies nothing.
                image = (functional.layer_norm(hidden, [width]) * keep)[None, None].permute(0, 3, 1, 2)
                kernel = layer.weight.view(width, 1, 3, width).permute(0, 3, 1, 2)
                change = functional.conv2d(image, kernel, layer.bias, 1, (0, dilation), (1, dilation))
                change = change.permute(0, 2, 3, 1).reshape(-1, width).relu()
                start = int(torch.randint(len(self._masks) - change.numel(), ()))
                hidden = hidden + change * self._masks[start : start + change.numel()].view_as(change)
            scores: Tensor = self.last(functional.layer_norm(hidden, [width]))
        return scores.float()

    def export(self, offsets: Floats) -> bytes:
        """An 8-bit ONNX network for one sequence, giving the first `len(offsets)` outputs plus those."""
        writer = GraphWriter()
        apply = writer.add

        def linear(rows: str, layer: nn.Module, shift: Floats) -> str:
            weight, bias = (array[: len(shift)] for array in _arrays(layer))
            return apply("Add", apply("MatMul", rows, weight.T), bias + shift)

        zeros = np.zeros(self._width, np.float32)
        hidden = linear(self._export_front(writer), self.first, zeros)
        for layer, dilation in zip(self._layers, self._dilations, strict=True):
            normal = apply("LayerNormalization", hidden, zeros + 1)
            padded = apply("Pad", normal, np.array([dilation, 0, dilation, 0]))
            earlier = apply("Slice", padded, np.array([0]), np.array([-2 * dilation]))
            later = apply("Slice", padded, np.array([2 * dilation]), np.array([2**31]))
            change = linear(apply("Concat", earlier, normal, later, axis=1), layer, zeros)
            hidden = apply("Add", hidden, apply("Relu", change))
        scores = linear(apply("LayerNormalization", hidden, zeros + 1), self.last, offsets)
        inputs = {_INPUT: (onnx.TensorProto.FLOAT, ("time", self.inputs))}
        return quantised(writer.model(inputs, scores, ("time", len(offsets))))

    def _front(self, rows: Tensor) -> Tensor:
        return rows

    def _export_front(self, writer: GraphWriter) -> str:
        return _INPUT


class SpectralTdnn(Tdnn):
    """Adds two convolutions along the bands, so that a formant looks the same wherever a voice puts it."""

    _FILTERED = 48 * BANDS // 4

    def __init__(self, inputs: int, width: int, dilations: tuple[int, ...], outputs: int, dropout: float):
        super().__init__(inputs + self._FILTERED, width, dilations, outputs, dropout)
        self.inputs = inputs
        self._filters = [
            nn.Conv2d(inputs // BANDS, 32, (3, 5), stride=(1, 2), padding=(1, 2)),
            nn.Conv2d(32, 48, (1, 5), stride=(1, 2), padding=(0, 2)),
        ]
        self.filters = nn.ModuleList(self._filters)
        for layer in self._filters:
            nn.init.kaiming_normal_(layer.weight)

    def _front(self, rows: Tensor) -> Tensor:
        rows = rows.bfloat16()
        image = rows.view(1, len(rows), -1, BANDS).permute(0, 2, 1, 3)
        image = image.contiguous(memory_format=torch.channels_last)
        for layer in self._filters:
            image = layer(image).relu()
        return torch.cat([rows, image.permute(0, 2, 3, 1).reshape(len(rows), -1)], 1)

    def _export_front(self, writer: GraphWriter) -> str:
        apply = writer.add
        image = apply("Reshape", _INPUT, np.array([1, -1, self.inputs // BANDS, BANDS]))
        image = apply("Transpose", image, perm=[0, 2, 1, 3])
        for layer in self._filters:
            image = apply("Conv", image, *_arrays(layer), strides=layer.stride, pads=layer.padding * 2)
            image = apply("Relu", image)
        rows = apply("Reshape", apply("Transpose", image, perm=[0, 2, 3, 1]), np.array([-1, self._FILTERED]))
        return apply("Concat", _INPUT, rows, axis=1)


class Descent:
    """Muon for the hidden layers and AdamW for the rest, warming up, holding, then falling to zero."""

    def __init__(self, network: Tdnn, rate: float, steps: int) -> None:
        hidden = [p for p in network.layers.parameters() if p.ndim == 2]
        rest = [p for p in network.parameters() if all(p is not other for other in hidden)]
        self._network = network
        self._optimisers = [
            torch.optim.Muon(hidden, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]

        def share(step: int) -> float:
            return min(1, (step + 1) / (_WARM_UP * steps), (steps - step) / (_DECAY * steps))

        self._schedules = [torch.optim.lr_scheduler.LambdaLR(each, share) for each in self._optimisers]

    def step(self) -> None:
        """Uses up the gradients."""
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for optimiser, schedule in zip(self._optimisers, self._schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()


def _arrays(layer: nn.Module) -> list[Floats]:
    return [parameter.detach().numpy() for parameter in layer.parameters()]
