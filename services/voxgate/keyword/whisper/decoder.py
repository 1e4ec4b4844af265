"""Whisper's decoder, made to read the expected English words in one pass instead of transcribing."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

# Start of transcript, English, transcribe, no timestamps.
PROMPT = (50258, 50259, 50359, 50363)
MAX_TOKENS = 448 - len(PROMPT)
FLOOR = -40.0
# A comma is never heard, so Whisper's wish for one counts little against the next word.
_PUNCTUATION_WEIGHT = 0.1


class Reading(NamedTuple):
    """How Whisper took one word."""

    log_probability: float
    """Of any spelling that sounds like it, given the audio and the words before."""
    rarity: float
    """About how unlikely the word is without the audio, in nats."""


class Decoder:
    def __init__(self, folder: Path, adapter: Mapping[str, np.ndarray] | None = None) -> None:
        self._network = open_network(folder / "decoder.onnx")
        self._projection = open_network(folder / "projection.onnx")
        self._adapter = adapter and (open_network(adapter["network"].tobytes()), adapter["prompt"])
        self._embeddings = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        vocabulary = json.loads((folder / "vocabulary.json").read_bytes())
        self._spellings: dict[str, list[int]] = vocabulary["spellings"]
        self._sound_alikes: dict[str, list[int]] = vocabulary["sound_alikes"]
        self._punctuation, self.rivals = len(vocabulary["punctuation"]), frozenset(vocabulary["rivals"])
        # Only for `compare`, whose words are few. Answers are secret, and are not kept.
        self._ways = cache(self._embed_ways)
        self._token = cache(lambda word: self.spell(word)[0][0])

    def read(self, audio: Floats, words: Sequence[str]) -> list[Reading]:
        """`audio` is the encoder's states. `words` are in lower case, and may not be empty."""
        spelt = [self.spell(word) for word in words]
        tokens = [token for pieces in spelt for token, _ in pieces]
        if len(tokens) > MAX_TOKENS:
            return [Reading(FLOOR, 0.0)] * len(words)
        states = self.follow(audio, tokens[:-1], adapted=True)
        logits = self.logits(states)
        logits[:, : self._punctuation] += np.log(_PUNCTUATION_WEIGHT)
        tops = logits.max(axis=1)
        totals = np.exp(logits - tops[:, None]).sum(axis=1)
        readings, start = [], 0
        for word, pieces in zip(words, spelt, strict=True):
            rows = slice(start, start := start + len(pieces))
            probability = self._probability(word, pieces, states[rows], tops[rows], totals[rows])
            rarity = sum(np.log(token + 1) for token, _ in pieces)
            readings.append(Reading(np.log(probability + np.exp(FLOOR)), rarity))
        return readings

    def compare(self, audio: Floats, words: Sequence[str], choices: Sequence[tuple[str, ...]]) -> list[float]:
        """The log odds of each word against the `choices` that it is not one of. A choice is one or more
        names for the same thing, and every word is a single token."""
        states = self.follow(audio, [self._token(word) for word in words[:-1]])
        groups = (*choices, *sorted({(word,) for word in words if not any(word in each for each in choices)}))
        embeddings, starts = self._ways(groups)
        logits = (embeddings @ states.T).T.astype(np.float64)
        scores = np.log(np.add.reduceat(np.exp(logits - logits.max(axis=1, keepdims=True)), starts, axis=1))
        own = np.array([[word in each for each in groups] for word in words])
        odds: list[float] = (
            scores[own] - np.logaddexp.reduce(np.where(own, -np.inf, scores), axis=1)
        ).tolist()
        return odds

    def follow(self, audio: Floats, tokens: Sequence[int], adapted: bool = False) -> Floats:
        """The decoder's state before each token and after the last."""
        embedded, audio = self._embeddings[[*PROMPT, *tokens]].astype(np.float32), audio[None]
        if adapted and self._adapter:
            network, prompt = self._adapter
            (audio,) = network.run(None, {"audio": audio})
            embedded[: len(PROMPT)] += prompt
        states: Floats = self._network.run(None, {"embedded": embedded[None], "audio": audio})[0]
        return states[0, len(PROMPT) - 1 :]

    def logits(self, states: Floats) -> Floats:
        """Of the punctuation, then the rivals."""
        logits: Floats = self._projection.run(None, {"states": states[None]})[0][0]
        return logits

    def spell(self, word: str) -> list[tuple[int, int]]:
        """The word's tokens and where each ends, with a capital if Whisper knows it better so."""
        lower, capital = (
            self._tokenizer.encode(f" {text}", add_special_tokens=False) for text in (word, word.capitalize())
        )
        chosen = min(lower, capital, key=lambda spelling: (len(spelling), spelling.ids[0]))
        return [(token, end) for token, (_, end) in zip(chosen.ids, chosen.offsets, strict=True)]

    def _embed_ways(self, groups: tuple[tuple[str, ...], ...]) -> tuple[Floats, np.ndarray]:
        """The embeddings of every token that Whisper may write for each group, and where each starts."""
        spellings, alike = self._spellings, self._sound_alikes
        ways = [
            sorted({token for name in names for token in (*spellings[f" {name}"], *alike.get(name, ()))})
            for names in groups
        ]
        return self._embeddings[np.concatenate(ways)].astype(np.float32), np.cumsum([0, *map(len, ways[:-1])])

    def _probability(
        self, word: str, pieces: list[tuple[int, int]], states: Floats, tops: Floats, totals: Floats
    ) -> float:
        """Sums over the ways to write the word: at each token Whisper may go on as forced, or finish it."""
        text, start, reached, finished = f" {word}", 0, 1.0, 0.0
        for (_, end), state, top, total in zip(pieces, states, tops, totals, strict=True):
            ends = range(max(start + 1, min(end, 3)), len(text))
            onward = [token for stop in ends for token in self._spellings.get(text[start:stop], ())]
            whole = self._spellings.get(text[start:], [])
            if start == 0:
                whole = list({*whole, *self._spellings.get(word, ()), *self._sound_alikes.get(word, ())})
            tokens = whole + onward
            weights = np.exp(self._embeddings[tokens].astype(np.float32) @ state - top, dtype=np.float64)
            weights /= total + sum(
                w for token, w in zip(tokens, weights, strict=True) if token not in self.rivals
            )
            finished += reached * weights[: len(whole)].sum()
            reached *= weights[len(whole) :].sum()
            start = end
        return min(finished + reached, 1.0)


def adapter_part_for(whisper_size: str) -> str:
    return f"adapter_whisper_{whisper_size}"
