"""Trains the adapter: a small correction to the encoder's states and the prompt, through the frozen decoder.

Whisper was trained on fluent, punctuated speech in windows of 30 s. The adapter teaches its decoder
short windows, bare words, accents and 8-bit states, without touching a weight of Whisper's own.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from voxgate.keyword.text import plain
from voxgate.keyword.whisper.decoder import PROMPT, Decoder, adapter_part_for
from voxgate.keyword.whisper.encoder import Encoder
from voxgate.lab.hmm.network import seeded
from voxgate.lab.training_set import Example
from voxgate.lab.whisper.distortion import distort
from voxgate.models.convert.whisper import HEAD_WIDTH, Network, read_weights
from voxgate.models.download import fetch
from voxgate.models.engines import Models

_MAX_WORDS, _MAX_FRAMES, _MAX_SENTENCES = 16, 1000, 10_000
_DISTORTED_SHARE = 0.25
_WIDTH, _DROPOUT, _PROMPT_SCALE = 256, 0.1, 0.1
_BATCH, _EPOCHS, _RATE = 16, 3, 2e-3
_MASKED, _NO_TARGET = -1e4, -100

Sentence = tuple[Tensor, list[int]]
"""The encoder's states and the text's tokens."""


def train_adapter(examples: Sequence[Example], models: Models, seed: int) -> None:
    """From the short English sentences among `examples`. Writes nothing if there are none."""
    rng, folder = np.random.default_rng(seed), models.prepared("whisper")
    encoder, speller = Encoder(folder), Decoder(folder)
    sentences: list[Sentence] = []
    for example in examples:
        words = plain(example.utterance.text, "en") if example.utterance.language == "en" else ()
        if 0 < len(words) <= _MAX_WORDS and len(sentences) < _MAX_SENTENCES:
            mel = example.speech().mel
            if len(mel) < _MAX_FRAMES:
                states = encoder.encode(distort(mel, rng) if rng.random() < _DISTORTED_SHARE else mel)
                tokens = [token for word in words for token, _ in speller.spell(word)]
                sentences.append((torch.from_numpy(states).bfloat16(), tokens))
    if not sentences:
        return
    weights = read_weights(fetch(models.checkpoint("whisper"), models.folder))
    rivals = sorted(speller.rivals.union(*(tokens for _, tokens in sentences)))
    with seeded(seed):
        adapter = _Adapter(_FrozenDecoder(weights), rivals)
        _fit(adapter, sentences, rng)
    learnt = {f"adapter.{name}": value.numpy() for name, value in adapter.state_dict().items()}
    network = np.frombuffer(Network(weights | learnt).adapter().SerializeToString(), np.uint8)
    arrays = {"network": network, "prompt": learnt["adapter.prompt"] * _PROMPT_SCALE}
    models.bundle.write_arrays(adapter_part_for(models.whisper_size), arrays)


class _FrozenDecoder:
    """The decoder of models/convert/whisper.py once more, in torch, for its gradients."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        own = (name for name in weights if name.startswith("decoder."))
        self._weights = {
            name.removeprefix("decoder."): torch.tensor(weights[name]).bfloat16() for name in own
        }
        self.embeddings = self._weights["embed_tokens.weight"]

    def __call__(self, x: Tensor, audio: Tensor, padding: Tensor) -> Tensor:
        length = x.shape[1]
        x = x + self._weights["embed_positions.weight"][:length]
        future = torch.full((length, length), _MASKED).triu(1).bfloat16()
        for layer in (name.removesuffix("fc1.bias") for name in self._weights if name.endswith("fc1.bias")):
            normed = self._norm(x, f"{layer}self_attn_")
            x = x + self._attend(normed, normed, f"{layer}self_attn", future)
            x = x + self._attend(
                self._norm(x, f"{layer}encoder_attn_"), audio, f"{layer}encoder_attn", padding
            )
            wide = self._linear(self._norm(x, f"{layer}final_"), f"{layer}fc1")
            x = x + self._linear(functional.gelu(wide), f"{layer}fc2")
        return self._norm(x, "")

    def _attend(self, x: Tensor, source: Tensor, name: str, mask: Tensor) -> Tensor:
        query, key, value = (
            self._linear(rows, f"{name}.{part}_proj").view(*rows.shape[:2], -1, HEAD_WIDTH).transpose(1, 2)
            for rows, part in ((x, "q"), (source, "k"), (source, "v"))
        )
        mixed = (query @ key.transpose(2, 3) / HEAD_WIDTH**0.5 + mask).softmax(-1) @ value
        return self._linear(mixed.transpose(1, 2).flatten(2), f"{name}.out_proj")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias"))

    def _norm(self, x: Tensor, prefix: str) -> Tensor:
        gain, bias = (self._weights[f"{prefix}layer_norm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, x.shape[-1:], gain, bias)


class _Adapter(nn.Module):
    """Starts as no correction at all."""

    def __init__(self, decoder: _FrozenDecoder, rivals: list[int]) -> None:
        super().__init__()
        width = decoder.embeddings.shape[1]
        self.inner, self.outer = nn.Linear(width, _WIDTH), nn.Linear(_WIDTH, width)
        self.prompt = nn.Parameter(torch.zeros(len(PROMPT), width))
        for parameter in self.outer.parameters():
            nn.init.zeros_(parameter)
        self._decoder, self._rivals = decoder, decoder.embeddings[rivals]
        self._column = {token: column for column, token in enumerate(rivals)}

    def forward(self, batch: Sequence[Sentence]) -> Tensor:
        """The cross-entropy of the batch's texts."""
        audio = _padded([states for states, _ in batch], 0, 32)
        padding = _padded([torch.zeros(len(states)) for states, _ in batch], _MASKED, 32).bfloat16()
        with torch.autocast("cpu", torch.bfloat16):
            audio = audio + self.outer(functional.dropout(self.inner(audio).relu(), _DROPOUT))
        read = _padded([torch.tensor([*PROMPT, *tokens[:-1]]) for _, tokens in batch], 0, 4)
        unscored = [_NO_TARGET] * (len(PROMPT) - 1)
        columns = [torch.tensor(unscored + [self._column[token] for token in tokens]) for _, tokens in batch]
        targets = _padded(columns, _NO_TARGET, 4)
        prompt = functional.pad(
            self.prompt * _PROMPT_SCALE, (0, 0, 0, read.shape[1] - len(PROMPT))
        ).bfloat16()
        states = self._decoder(self._decoder.embeddings[read] + prompt, audio, padding[:, None, None])
        return functional.cross_entropy(
            (states[targets >= 0] @ self._rivals.T).float(), targets[targets >= 0]
        )


def _fit(adapter: _Adapter, sentences: list[Sentence], rng: np.random.Generator) -> None:
    ordered = sorted(sentences, key=lambda sentence: len(sentence[0]))
    batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(_EPOCHS)])
    optimiser = torch.optim.AdamW(adapter.parameters(), _RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, max(len(order), 20), pct_start=0.1)
    for index in track(order, "Whisper adapter"):
        optimiser.zero_grad()
        adapter(batches[index]).backward()
        nn.utils.clip_grad_norm_(adapter.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _padded(rows: list[Tensor], value: float, multiple: int) -> Tensor:
    """To a round length, since torch prepares its kernels anew for each shape."""
    longest = -(-max(map(len, rows)) // multiple) * multiple
    return pad_sequence([*rows, rows[0].new_zeros(longest, *rows[0].shape[1:])], True, value)[:-1]
