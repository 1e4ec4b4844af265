"""Whisper (Radford et al. 2022, arxiv.org/abs/2212.04356) as ONNX networks that score known texts.

Run as `python -m voxgate.models.convert.whisper SOURCE_DIR OUT_DIR`. It departs from the paper thus:

- The encoder takes any even number of frames up to 30 s, instead of exactly 30 s.
- The decoder reads a whole text in one pass, and keeps no cache, since it never generates.
- The vocabulary projection covers only the tokens that can compete with an English word.
- Matrix products are in 8-bit integers.
"""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from voxgate.models.convert.whisper_vocabulary import END_OF_TEXT, vocabulary
from voxgate.models.convert.writer import CONTRIB, GraphWriter, Shape
from voxgate.runtime.speech import Floats

HEAD_WIDTH = 64


class Network:
    """Builds one ONNX graph. Values are named by strings, and are (1, time, width) unless said otherwise."""

    def __init__(self, weights: Mapping[str, Floats], quantised: bool = True) -> None:
        self._weights, self._quantised = weights, quantised
        self._writer = GraphWriter()
        self._op = self._writer.add
        self._inputs: dict[str, tuple[int, Shape]] = {}
        self._width = len(weights["encoder.conv1.bias"])

    def encoder(self) -> onnx.ModelProto:
        """`mel` (1, 2 * time, 80) -> (1, time, width)."""
        x = self._input("mel", ["frames", 80])
        x = self._convolution(x, "encoder.conv1", stride=1)
        x = self._convolution(x, "encoder.conv2", stride=2)
        x = self._with_positions(x, "encoder")
        for layer in self._layers("encoder"):
            x = self._attention(x, f"{layer}.self_attn")
            x = self._feed_forward(x, layer)
        return self._model(self._final_norm(x, "encoder"))

    def decoder(self) -> onnx.ModelProto:
        """`embedded` text and `audio` -> the state after each token."""
        x = self._input("embedded", ["length", self._width])
        audio = self._input("audio", ["time", self._width])
        x = self._with_positions(x, "decoder")
        for layer in self._layers("decoder"):
            x = self._attention(x, f"{layer}.self_attn", causal=True)
            x = self._attention(x, f"{layer}.encoder_attn", audio=audio)
            x = self._feed_forward(x, layer)
        return self._model(self._final_norm(x, "decoder"))

    def projection(self, tokens: Sequence[int]) -> onnx.ModelProto:
        """The decoder's `states` -> the logits of `tokens`."""
        x = self._input("states", ["length", self._width])
        embeddings = self._weights["decoder.embed_tokens.weight"][tokens]
        return self._model(self._linear(x, embeddings, np.zeros(len(tokens), np.float32)))

    def adapter(self) -> onnx.ModelProto:
        """`audio` -> the same, corrected for the decoder. Its weights come from `voxgate train`."""
        x = self._input("audio", ["time", self._width])
        inner = self._op("Relu", self._linear(x, *self._parameters("adapter.inner")))
        return self._model(self._op("Add", x, self._linear(inner, *self._parameters("adapter.outer"))))

    def _with_positions(self, x: str, half: str) -> str:
        table, length = self._weights[f"{half}.embed_positions.weight"], self._op("Shape", x, start=1, end=2)
        return self._op("Add", x, self._op("Slice", table, [0], length))

    def _convolution(self, x: str, name: str, stride: int) -> str:
        """Three frames side by side and a matrix product, which is quicker than Conv and can be quantised."""
        padded = self._op("Pad", x, [0, 1, 0, 0, 1, 0])
        taps = [self._op("Slice", padded, [k], [k - 2 or 2**31], [1], [stride]) for k in range(3)]
        kernel, bias = self._parameters(name)
        flat = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
        return self._gelu(self._linear(self._op("Concat", *taps, axis=2), flat, bias))

    def _attention(self, x: str, name: str, causal: bool = False, audio: str = "") -> str:
        norm, normed = f"{name}_layer_norm", self._normalise(x)
        query, key, value = (
            self._linear(audio, *self._parameters(f"{name}.{part}_proj"))
            if audio and part != "q"
            else self._linear(normed, *self._after_norm(norm, f"{name}.{part}_proj"))
            for part in "qkv"
        )
        shape = {"num_heads": self._width // HEAD_WIDTH, "unidirectional": int(causal)}
        mixed = self._op("MultiHeadAttention", query, key, value, domain=CONTRIB, **shape)
        return self._op("Add", x, self._linear(mixed, *self._parameters(f"{name}.out_proj")))

    def _feed_forward(self, x: str, layer: str) -> str:
        wide = self._linear(
            self._normalise(x), *self._after_norm(f"{layer}.final_layer_norm", f"{layer}.fc1")
        )
        active, (matrix, bias) = self._gelu(wide), self._parameters(f"{layer}.fc2")
        # A few frames reach values thirty times the rest, so each frame is quantised on its own scale.
        peaks = self._op("Add", self._op("ReduceMax", active, axes=[2]), np.float32(0.2))
        scaled = self._op("Mul", active, self._op("Reciprocal", peaks))
        change = self._op("Mul", self._linear(scaled, matrix, np.zeros_like(bias)), peaks)
        return self._op("Add", x, self._op("Add", change, bias))

    def _gelu(self, x: str) -> str:
        return self._op("Gelu", x, domain=CONTRIB)

    def _normalise(self, x: str) -> str:
        return self._op("LayerNormalization", x, np.ones(self._width, np.float32))

    def _final_norm(self, x: str, half: str) -> str:
        return self._op("LayerNormalization", x, *self._parameters(f"{half}.layer_norm"))

    def _after_norm(self, norm: str, linear: str) -> tuple[Floats, Floats]:
        """Moves a layer norm's gain and bias into the next matrix, whose input then quantises better."""
        (gain, shift), (matrix, bias) = self._parameters(norm), self._parameters(linear)
        return matrix * gain, bias + matrix @ shift

    def _linear(self, x: str, matrix: Floats, bias: Floats) -> str:
        """`matrix` is (outputs, inputs)."""
        if not self._quantised:
            return self._op("Add", self._op("MatMul", x, matrix.T), bias)
        # Without VNNI, x86 adds neighbouring products in 16 bits, so the sums of pairs must fit as well.
        reach = np.abs(np.hstack([matrix, matrix[:, ::2] + matrix[:, 1::2]])).max(axis=1)
        steps = np.maximum(reach, 1e-12) / 127
        levels = np.round(matrix.T / steps).astype(np.int8)
        return self._op("DynamicQuantizeMatMul", x, levels, steps, "", bias, domain=CONTRIB)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        weight = self._weights[f"{name}.weight"]
        return weight, self._weights.get(f"{name}.bias", np.zeros(len(weight), np.float32))

    def _layers(self, half: str) -> list[str]:
        count = sum(name.startswith(half) and name.endswith("fc1.bias") for name in self._weights)
        return [f"{half}.layers.{index}" for index in range(count)]

    def _input(self, name: str, shape: Shape) -> str:
        self._inputs[name] = onnx.TensorProto.FLOAT, [1, *shape]
        return name

    def _model(self, output: str) -> onnx.ModelProto:
        return self._writer.model(self._inputs, output)


def read_weights(source: Path) -> dict[str, Floats]:
    stored = load_file(source / "model.safetensors")
    return {
        name.removeprefix("model."): array.astype(np.float32, copy=False) for name, array in stored.items()
    }


def convert(source: Path, out: Path, quantised: bool = True) -> None:
    weights, tokenizer = read_weights(source), Tokenizer.from_file(str(source / "tokenizer.json"))
    words = vocabulary(tokenizer.decode_batch([[token] for token in range(END_OF_TEXT)]))
    (out / "vocabulary.json").write_text(json.dumps(words))
    shutil.copyfile(source / "tokenizer.json", out / "tokenizer.json")
    onnx.save(Network(weights, quantised).encoder(), out / "encoder.onnx")
    onnx.save(Network(weights, quantised).decoder(), out / "decoder.onnx")
    tokens = words["punctuation"] + words["rivals"]
    onnx.save(Network(weights, quantised).projection(tokens), out / "projection.onnx")
    # Served by memory map, so only the rows that are looked up are ever loaded.
    np.save(out / "embeddings.npy", weights["decoder.embed_tokens.weight"].astype(np.float16))


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
